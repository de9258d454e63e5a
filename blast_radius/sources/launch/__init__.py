"""Reads the command that starts a server, without running it."""

from blast_radius.sources.launch.commands import parse_launch, parse_line
from blast_radius.sources.launch.record import Launch

__all__ = ["Launch", "parse_launch", "parse_line"]
