"""Lowers Python to the IR and resolves its imports."""
