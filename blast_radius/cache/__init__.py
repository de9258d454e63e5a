"""What one run keeps for the next, in the user's cache folder."""

from blast_radius.cache.store import Store, lies_within, open_store

__all__ = ["Store", "lies_within", "open_store"]
