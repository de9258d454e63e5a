"""Reports of an audit. Text, Markdown and HTML show the same sections."""
