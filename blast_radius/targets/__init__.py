"""Turns a target into the list of files that hold its code."""

from blast_radius.targets.discovery import discover

__all__ = ["discover"]
