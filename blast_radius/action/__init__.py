"""What the GitHub Action does beyond a scan: find the base, and tell GitHub the result."""
