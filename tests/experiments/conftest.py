import random

import pytest

from experiments import seeds


@pytest.fixture(autouse=True)
def repeatable_fresh_seeds(monkeypatch):
    """Fresh blocks are drawn at random, and a test must play the same games every time."""
    monkeypatch.setattr(seeds, "_random", random.Random(0))
