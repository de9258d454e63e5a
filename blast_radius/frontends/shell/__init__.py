"""Lowers shell scripts, and the install scripts of a `package.json`."""
