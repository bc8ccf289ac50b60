"""Runs and sweeps as a kind of job. `api.results` reproduces them, as it does findings."""

from dataclasses import replace

from experiments.kinds.run.comparison import compare_runs
from experiments.kinds.run.runner import PLAYING

KIND = replace(PLAYING, compare=compare_runs)
