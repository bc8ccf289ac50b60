"""Cuts text to fit MLflow's columns. SQLite takes any length, but other databases refuse."""

from experiments.tracking.view import short_key

NAME = 250  # of a run
EXPERIMENT_NAME = 240  # the column holds 256, and " (2)" may be added
PARAM = 6000
TAG = 8000
_KEY = 250


def fit(text: str, limit: int) -> str:
    """Cut text to `limit` characters, ending it with dots if it was longer."""
    text = text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # PostgreSQL cannot store it
    return text if len(text) <= limit else text[: limit - 3] + "..."


def fit_key(key: str) -> str:
    """Cut a key, and end it with a hash, so that long keys which begin alike stay different."""
    if len(key) <= _KEY:
        return key
    ending = f"_{short_key(key)}"
    return key[: _KEY - len(ending)] + ending


def fit_tags(tags: dict[str, str]) -> dict[str, str]:
    """Cut the keys and values of tags."""
    return {
        fit_key(key): fit(value, NAME if key == "mlflow.runName" else TAG)
        for key, value in tags.items()
    }
