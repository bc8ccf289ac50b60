"""Runs and sweeps as a kind of job. `api.results` reproduces them, as it does findings."""

from experiments.config.load import load_job
from experiments.config.schema import Config
from experiments.jobs import Kind
from experiments.kinds.run.comparison import compare_runs
from experiments.kinds.run.record import Run, Sweep
from experiments.kinds.run.runner import Runner

KIND = Kind[Config](
    records=(Run, Sweep),
    load=lambda x: load_job(x.file, x.overrides, multirun=x.multirun, settings=x.settings),
    work=lambda job, workspace: Runner(job, workspace).records(),
    compare=compare_runs,
)
