"""Reading back what a run's folder holds."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import yaml

from drop7 import SettingError
from experiments.rows import Rows
from experiments.run_folder import Run
from experiments.statistics import ADJUSTED, REQUIRED_COLUMNS


def saved_config(run: Run) -> dict[str, Any]:
    """As written. No model is loaded, and none of a user's code."""
    file = run.folder / "config.yaml"
    try:
        return dict(yaml.safe_load(file.read_bytes()))
    except OSError as error:
        raise SettingError(str(file), f"cannot be read: {error.strerror}") from None
    except (yaml.YAMLError, TypeError, ValueError):
        raise SettingError(str(file), "is not the config of a run") from None


def saved_games(run: Run, *, with_columns: bool = False) -> dict[str, Rows]:
    """By arm, checked against the summary. The columns played are most of the file."""
    import pandas as pd

    file = run.folder / "games.csv"
    numbers = [*REQUIRED_COLUMNS, *[ADJUSTED] * ("adjusted" in run.summary["candidate"])]
    kinds: dict[Any, Any] = {name: float if name == "seconds" else np.int64 for name in numbers}
    kinds |= dict.fromkeys(["arm", "seed", *["columns"] * with_columns], object)
    try:
        table = pd.read_csv(file, usecols=list(kinds), dtype=kinds, na_filter=False)
        table["seed"] = np.array([int(seed, 16) for seed in table["seed"]], np.uint32)
    except OSError as error:
        raise SettingError(str(file), f"cannot be read: {error.strerror}") from None
    except (ValueError, OverflowError) as error:
        raise SettingError(str(file), f"is not the games of a run: {error}") from None
    games: dict[str, Rows] = {}
    for arm in ("candidate", "baseline"):
        if block := run.summary[arm]:
            own = table[table["arm"] == arm]
            games[arm] = rows = {name: own[name].to_numpy() for name in kinds if name != "arm"}
            seeds = int(run.summary["seeds"]["start"], 16) + np.arange(block["games"])
            if not np.array_equal(rows["seed"], seeds) or not math.isclose(
                rows["score"].mean(), block["mean_score"], rel_tol=1e-12
            ):
                raise SettingError(str(file), f"does not hold the {arm}'s games of summary.json")
            if with_columns:
                digits = [played.replace(" ", "") for played in rows["columns"]]
                rows["columns"] = np.array(digits, object)
    return games


@contextmanager
def reading(run: Run) -> Iterator[None]:
    """A summary or config that was edited into something else is bad input, and no crash."""
    try:
        yield
    except (KeyError, TypeError) as error:
        problem = f"has a damaged summary.json or config.yaml ({type(error).__name__}: {error})"
        raise SettingError(str(run.folder), problem) from None
