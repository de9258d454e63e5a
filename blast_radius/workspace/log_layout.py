"""Where the log lies and how it is laid out. The hook waits for this file, so it imports nothing."""

FOLDER = ".blast-radius"
FILE = "log.sqlite"
FORMAT = 1
"""SQLite's `user_version`. A later release must still open each earlier one."""
TERMS = "terms"
"""The key, among the verdicts, of what holds for the whole workspace."""
