"""Reads manifests and policies into one record, and writes the manifest for `init`."""

from blast_radius.declarations.discovery import load_declarations
from blast_radius.declarations.policies import load_policies, policy_file, ready_made_policies
from blast_radius.declarations.render import render_manifest

__all__ = ["load_declarations", "load_policies", "policy_file", "ready_made_policies", "render_manifest"]
