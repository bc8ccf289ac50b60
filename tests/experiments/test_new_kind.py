"""The steps of docs/architecture.md, taken in a copy of the project, give a whole kind of job."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
JOURNEY = """
from pathlib import Path
import experiments
from experiments.cli import main

where = ["workers=1", "tracking.enabled=false"]
job = ["lengths", "-m", "candidate=random,centre", "seeds.games=6", *where]
assert main(job) == 0
folders = sorted(map(str, Path("results/lengths").iterdir()))
assert main(["compare", *folders, "--out", "both.csv"]) == 0
assert main(["reproduce", *folders, *where]) == 0
run = experiments.run_experiment("candidate=centre", "baseline=none", *job[3:])
assert experiments.load_run(folders[0]).table()["moves"][0] == run.games()["moves"].mean()

Path("fickle.py").write_text("import random\\ndef pick(p): return random.choice(p.legal_columns)")
fickle = ["candidate=python", "candidate.target=fickle.py:pick"]
for bad in (["seeds.start=0x7d000000"], ["workers=0"], fickle):
    assert main(["lengths", "candidate=random", *where, *bad]) == 2, bad
"""


@pytest.mark.slow
def test_the_example_kind_has_every_guarantee(tmp_path):
    for package in ("drop7", "policies", "experiments", "conf"):
        shutil.copytree(PROJECT / package, tmp_path / package)
    kinds = tmp_path / "experiments/kinds"
    shutil.copytree(PROJECT / "examples/lengths", kinds / "lengths")
    (kinds / "lengths/lengths.yaml").rename(tmp_path / "conf/lengths.yaml")
    table = (kinds / "__init__.py").read_text()
    (kinds / "__init__.py").write_text(table.replace("KINDS = {", 'KINDS = {"lengths": "",'))

    done = subprocess.run(
        [sys.executable, "-c", JOURNEY], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert len((tmp_path / "both.csv").read_text().splitlines()) == 3
    for refusal in ("protected seeds", "workers: must be", "depends on earlier calls"):
        assert refusal in done.stderr
