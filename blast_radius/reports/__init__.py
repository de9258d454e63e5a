"""Renderers that turn a report into text. None of them judges anything."""
