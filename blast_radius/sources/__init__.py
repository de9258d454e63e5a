"""Turns what the user names as a target into a folder, and runs none of it."""

from blast_radius.sources.opening import name_of, open_baseline, open_target

__all__ = ["name_of", "open_baseline", "open_target"]
