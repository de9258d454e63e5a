"""Compares an inventory with what was declared."""

from blast_radius.divergence.blind_spots import judge_blind_spots
from blast_radius.divergence.compare import find_divergences
from blast_radius.divergence.shortfall import find_shortfall

__all__ = ["find_divergences", "find_shortfall", "judge_blind_spots"]
