"""Hashes of plain data."""

import hashlib
import json


def digest(data: object) -> str:
    """Return the SHA-256 of `data` as JSON, in hexadecimal, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
