"""Scoring by rubrics, which are data in `rules/rubrics/`."""
