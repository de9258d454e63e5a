"""Reads manifests and policies into one record, and writes the manifest for `init`."""

from blast_radius.declarations.discovery import load_declarations
from blast_radius.declarations.policies import ready_made_policies
from blast_radius.declarations.render import render_manifest
from blast_radius.declarations.tightest import tightest_bounds

__all__ = ["load_declarations", "ready_made_policies", "render_manifest", "tightest_bounds"]
