"""Loads and checks `rules/`: all that the gate knows of libraries."""
