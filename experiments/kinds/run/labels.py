"""Labels runs by what tells them apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from experiments.kinds.run.record import Run
from experiments.utils.nested import flatten

# The parts of a config that can tell two runs apart, the most telling first.
_SECTIONS = (
    "candidate",
    "baseline",
    "rules",
    "tape",
    "tags",
    "seeds",
    "gate",
    "luck_adjust",
    "luck",
    "baseline_factor",
)


def short_name(setting: str) -> str:
    """Shorten a setting's name for a label: `candidate.depth` becomes `depth`."""
    return setting.removesuffix(".policy").removeprefix("candidate.")


def settings_label(settings: Mapping[str, Any], among: Iterable[str] = ()) -> str:
    """Write settings as a label, such as `tapes=14 confidence=0.9`.

    A setting of the candidate goes by its last word, unless another of `settings` or of `among`
    ends in the same one.
    """
    last_words = Counter(short_name(key).rpartition(".")[2] for key in {*settings, *among})

    def name(key: str) -> str:
        last = short_name(key).rpartition(".")[2]
        return last if key.startswith("candidate.") and last_words[last] == 1 else short_name(key)

    return " ".join(f"{name(key)}={value}" for key, value in settings.items())


def run_labels(runs: Sequence[Run], *, of_one_sweep: bool) -> list[str]:
    """Give each run a label of its own.

    A run goes by its name, and a variant by its swept settings. Runs that would then be alike
    also get the settings and tags in which they differ. True repeats go by their folders.
    """

    def label(run: Run) -> str:
        sweep = run.summary["sweep"]
        varied = settings_label(sweep["varied"]) if sweep else ""
        return varied if of_one_sweep else f"{run.summary['name']} {varied}".strip()

    labels, alike = list(map(label, runs)), defaultdict(list)
    for index, each in enumerate(labels):
        alike[each].append(index)
    for shared, indices in alike.items():
        if len(indices) > 1:
            telling = _telling_settings([runs[index].config for index in indices])
            for index, settings in zip(indices, telling, strict=True):
                own = settings_label(settings)
                labels[index] = own if own and len(alike) == 1 else f"{shared} {own}".strip()
    for fallback in ([run.folder.name for run in runs], [str(run.folder) for run in runs]):
        counts = Counter(labels)
        labels = [a if counts[a] == 1 else b for a, b in zip(labels, fallback, strict=True)]
    return labels


def _telling_settings(configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Pick, for each config, only those of its settings that separate configs not yet apart."""
    flat = [flatten({name: each.get(name) for name in _SECTIONS}) for each in configs]
    for each in flat:  # a user's own policy goes by its label
        for key in [key for key in each if key.endswith(".label") and key[:5] != "tags."]:
            each[key.removesuffix("label") + "policy"] = each.pop(key)
    keys = dict.fromkeys(key for each in flat for key in each)
    chosen: list[str] = []
    groups = 1
    for key in sorted(keys, key=lambda key: _SECTIONS.index(key.partition(".")[0])):
        apart = len({repr([each.get(k) for k in (*chosen, key)]) for each in flat})
        if apart > groups:
            chosen, groups = [*chosen, key], apart
    return [{key: each[key] for key in chosen if key in each} for each in flat]
