"""Compares two versions of a server. Nothing is told apart by its file or line, so moving code is no change."""
