"""Scans a list of targets, each in a process that may fail without harm to the rest."""
