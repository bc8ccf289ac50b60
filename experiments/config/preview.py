"""Shows what a command would run, for `--cfg job`."""

import json

import yaml

from experiments.config.load import FRESH
from experiments.config.sources import Variants, label_of
from experiments.config.written import with_paths
from experiments.utils.text import printable


def preview(job: Variants, *, as_json: bool = False) -> str:
    """Return every setting of each variant, as YAML that can be run or as a line of JSON."""
    documents = []
    for variant in job.variants:
        settings = with_paths(variant.config, variant.written)
        if getattr(variant, "wants_fresh_seeds", False):
            settings["seeds"] = settings["seeds"] | {"start": FRESH}
        if as_json:
            documents.append(json.dumps(settings) + "\n")
            continue
        heading = f"--- # {printable(label_of(variant.varied))}\n" if job.swept else ""
        documents.append(
            heading + yaml.dump(settings, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
        )
    return "".join(documents)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True  # two settings with one value are each written out
