"""Compares an inventory with what was declared."""

from blast_radius.divergence.blind_spots import judge_blind_spots
from blast_radius.divergence.compare import find_divergences

__all__ = ["find_divergences", "judge_blind_spots"]
