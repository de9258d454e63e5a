"""The MCP server. `server` speaks the protocol; `worker` answers one call in a process of its own."""
