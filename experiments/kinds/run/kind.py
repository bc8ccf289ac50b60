"""Runs and sweeps as a kind of job: they are played, reproduced and compared."""

from dataclasses import replace

from experiments.kinds.run.comparison import compare_runs
from experiments.kinds.run.reproduction import reproduce_record
from experiments.kinds.run.runner import PLAYING

KIND = replace(PLAYING, reproduce=reproduce_record, compare=compare_runs)
