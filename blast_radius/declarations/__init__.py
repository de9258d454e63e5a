"""Reads manifests and policies into one record, and writes the manifest for `init`."""

from blast_radius.declarations.discovery import load_declarations
from blast_radius.declarations.render import render_manifest
from blast_radius.declarations.tightest import tightest_bounds

__all__ = ["load_declarations", "render_manifest", "tightest_bounds"]
