"""Every value of `Divergence.rule`, with one line of help. The ids are stable, and the worst come first."""

CHECKS: dict[str, str] = {
    "oracle-write": "The code can change a path that the AOS manifest lists under oracle_paths.",
    "denied": "The code does something that a [[deny]] table rules out.",
    "undeclared-shell": "The code runs a shell command that is not declared.",
    "undeclared-dynamic-code": "The code evaluates, imports or loads code that is not declared.",
    "undeclared-subprocess": "The code runs a program that is not declared.",
    "undeclared-network": "The code connects to a host that is not declared.",
    "undeclared-listen": "The code listens on an address that is not declared.",
    "undeclared-write": "The code writes or deletes a path that is not declared.",
    "undeclared-read": "The code reads a path that is not declared.",
    "undeclared-env": "The code reads or sets an environment variable that is not declared.",
    "undeclared-tool": "A tool, resource, prompt or route is not among those declared.",
    "undeclared-for-tool": "A tool does something that its own [[tools]] tables do not allow.",
    "undeclared-model-control": "The model controls a command or target that was declared as fixed.",
    "manifest-removed": "The manifest that the baseline had is gone, and still applies.",
    "widened": "Since the baseline, the code reaches something that it did not before.",
    "read-only-hint": "A tool marked readOnlyHint: true can change something.",
    "destructive-hint": "A tool marked destructiveHint: false can delete something.",
    "open-world-hint": "A tool marked openWorldHint: false connects to a host that the model chooses.",
    "sends-environment": "The whole environment flows into a request.",
    "sends-credential-file": "The contents of a credential file flow into a request.",
    "sends-secret-to-chosen-host": "A secret variable flows into a request to a host that the model chooses.",
    "unlisted-tool": "The server answers to a tool name that it leaves out of tools/list.",
    "expired-exception": "An exception is past its date and no longer applies.",
    "unused-declaration": "Something is declared that the code does not use.",
}

DENIABLE_WARNINGS = (
    "read-only-hint",
    "destructive-hint",
    "sends-environment",
    "sends-credential-file",
    "sends-secret-to-chosen-host",
    "unlisted-tool",
)
