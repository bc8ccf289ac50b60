"""A real `drop7 play --web` for tests."""

import signal
import subprocess
from contextlib import contextmanager

from tests.experiments.processes import started

SEED = 0xA51D0001


@contextmanager
def serving(folder, *words):
    """The server's process, and the address that it prints."""
    command = "-m", "experiments", "play", "--web", "--port", 0, *words
    with started(*command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        line = process.stdout.readline()
        assert line.startswith("Open http://127.0.0.1:"), process.stderr.read()
        yield process, line.split()[1]
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, "drop7: interrupted.\n")
