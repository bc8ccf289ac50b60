from types import SimpleNamespace

import pytest

from experiments.config.load import load_job
from experiments.errors import RunError
from experiments.workers import backends as tasks
from experiments.workers.pool import InlineWorker, WorkerLost


def run(function, given, **options):
    config = load_job(None, ["workers=2"]).common
    return tasks.run_tasks(function, given, config, print, activity="divided", **options)


def test_results_come_in_order_and_each_is_kept():
    kept = {}
    assert run(lambda x: 12 // x, [1, 2, 3, 4], keep=kept.update) == [12, 6, 4, 3]
    assert kept == {0: 12, 1: 6, 2: 4, 3: 3}
    assert run(abs, []) == []


@pytest.mark.parametrize("in_a_process", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_fault_in_a_worker_is_reported(in_a_process):
    with pytest.raises(RunError, match="ZeroDivisionError"):
        run(lambda x: 12 // x, [1, 0, 3], has_user_code=in_a_process)


def test_another_worker_takes_over_the_task_of_one_that_is_lost(monkeypatch):
    def lost(task):
        raise WorkerLost

    class Backend:
        def run(self, pool):
            with pytest.raises(WorkerLost):
                pool.employ(SimpleNamespace(ask=lost, whereabouts=""))
            pool.employ(InlineWorker(pool.handler(1)))

        def close(self):
            pass

    monkeypatch.setattr(tasks, "backend_of", lambda *_: Backend())
    assert run(abs, [-1, -2]) == [1, 2]
