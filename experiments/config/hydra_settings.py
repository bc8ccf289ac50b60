"""Answers a setting of Hydra's own, such as `hydra.run.dir`, with drop7's way to do the same."""

import re
from collections.abc import Mapping
from typing import Any

from drop7.errors import SettingError
from experiments.utils.nested import flatten

_OUR_WAYS = {
    "launcher": "for parallel games, set workers=N, or backend=dask backend.address=HOST:PORT",
    "sweeper|mode": "to sweep, add -m and KEY=a,b, or sweep: {KEY: [a, b]}; to search, drop7 tune",
    "run|sweep|output|output_subdir": "to choose where runs are saved, set results_dir=PATH",
    "job.name": "to name a run, set name=TEXT",
    "searchpath": "to add a config folder, use --config-dir DIR",
}


def refuse_hydra_settings(layer: Mapping[str, Any]) -> None:
    """Raise `SettingError` if `layer` has any key under `hydra`."""
    own = {key: value for key, value in layer.items() if re.match(r"hydra($|[./])", key)}
    if not own:
        return
    keys = list(flatten(own) or own)
    ways = [
        way
        for sections, way in _OUR_WAYS.items()
        if any(re.match(rf"hydra[./]({sections})\b", key) for key in keys)
    ]
    advice = "; ".join(ways) or "leave it out"
    raise SettingError(keys[0], f"drop7 has none of Hydra's own settings; {advice}")
