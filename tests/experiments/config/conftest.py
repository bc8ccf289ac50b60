from pathlib import Path

import pytest


@pytest.fixture
def save(monkeypatch, tmp_path):
    """Saves files, by path, in an empty folder that the test works in."""
    monkeypatch.chdir(tmp_path)

    def saved(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text.encode() if isinstance(text, str) else text)

    return saved
