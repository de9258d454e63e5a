"""What one run keeps for the next, in the user's cache folder."""

from blast_radius.cache.store import Store, open_store

__all__ = ["Store", "open_store"]
