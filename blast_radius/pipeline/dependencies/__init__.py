"""`--deps`: brings in the packages that have no rules, so that the engine follows calls into them."""

from blast_radius.pipeline.dependencies.following import follow_dependencies

__all__ = ["follow_dependencies"]
