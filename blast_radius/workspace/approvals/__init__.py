"""The log of what was scanned and approved, and the state that follows from it."""
