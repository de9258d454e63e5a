- id: blast-radius-gate
  name: blast-radius-gate
  description: Fails if an MCP server's source can touch more than its manifest declares.
  entry: mcp-blast-radius-gate
  language: python
  # A change to any file, a deletion too, can alter what the others reach.
  pass_filenames: false
  always_run: true
