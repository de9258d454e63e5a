"""Frozen records that the stages of a scan hand to each other."""
