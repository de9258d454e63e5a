"""The steps between a target and its reports."""
