"""Turns a saved run into one of format 1, whose files have no hashes and so can be altered."""

import json
from pathlib import Path


def unhash(folder, edit=lambda summary: None):
    file = Path(folder, "summary.json")
    summary = json.loads(file.read_text()) | {"format": 1}
    for key in ("files", "check"):
        summary.pop(key, None)
    edit(summary)
    file.write_text(json.dumps(summary))
    return Path(folder)
