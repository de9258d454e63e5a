"""The JavaScript and TypeScript front end, on tree-sitter."""
