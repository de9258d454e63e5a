"""The one error that callers are expected to catch."""


class GateError(Exception):
    """The gate cannot give a verdict: a missing target, or an invalid manifest, policy or rule file."""
