"""Says what an MCP server can touch, from its source alone."""
