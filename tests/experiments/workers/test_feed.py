import operator
from types import SimpleNamespace

import pytest

from experiments.errors import RunError
from experiments.workers.backends import LocalBackend
from experiments.workers.feed import Feed
from experiments.workers.pool import InlineWorker, WorkerLost


def feed_of(work):
    return Feed(work, 2, "divided", lambda: None, has_user_code=False)


def test_what_tasks_share_is_sent_once_to_a_worker_and_again_to_its_replacement():
    sent = []

    def worker(handle, answers):
        def ask(request):
            sent.append(request[0])
            if len(sent) > answers:
                raise WorkerLost
            return InlineWorker(handle).ask(request)

        return SimpleNamespace(ask=ask, whereabouts="")

    def run(pool):
        with pytest.raises(WorkerLost):
            pool.employ(worker(pool.handler(1), answers=2))
        pool.employ(worker(pool.handler(1), answers=9))

    backend = SimpleNamespace(run=run, close=lambda: None)
    with feed_of(operator.floordiv).running(backend, print) as feed:
        tasks = [feed.submit(*pair) for pair in [(12, 1), (12, 2), (12, 3), (0, 4), (0, 5)]]
        assert [task.result() for task in tasks] == [12, 6, 4, 0, 0]
    assert sent == [[12], [], [], [12], [0], []]


def test_a_fault_reaches_every_task_that_waits_and_every_later_one():
    with feed_of(operator.floordiv).running(LocalBackend(1), print) as feed:
        with pytest.raises(RunError, match="ZeroDivisionError"):
            [feed.submit(12, by) for by in (0, 1)][-1].result()
        with pytest.raises(RunError, match="ZeroDivisionError"):
            feed.submit(12, 1)
