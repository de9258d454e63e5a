"""Python packages, and plain downloads, which use the same client."""
