"""Runs and sweeps as a kind of job: they are played, reproduced and compared."""

from dataclasses import replace
from functools import partial

from experiments.kinds.run.comparison import compare_runs
from experiments.kinds.run.reproduction import reproduce_record
from experiments.kinds.run.runner import PLAYING

KIND = replace(
    PLAYING, reproduce=lambda *given: partial(reproduce_record, *given), compare=compare_runs
)
