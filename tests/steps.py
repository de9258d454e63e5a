"""Lets a test count the evaluator's steps, where a timing would depend on the machine."""

import pytest

from blast_radius.engine.machine import Machine


@pytest.fixture
def machines(monkeypatch):
    """The evaluators that scans have made."""
    made = []

    def make(*arguments, **keywords):
        made.append(Machine(*arguments, **keywords))
        return made[-1]

    monkeypatch.setattr("blast_radius.inventory.building.Machine", make)
    return made
