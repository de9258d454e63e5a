"""The commands. They import the scanner only after parsing arguments, so that `--help` is instant."""
