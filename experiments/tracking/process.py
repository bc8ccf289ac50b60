"""The process behind a `Tracker`: python -m experiments.tracking.process.

It reads a line of JSON with the Tracker's settings, then one `[method, arguments]` of `Recorder`
a line. It answers each line with `{"result": ...}` or `{"fault": ...}`, and stops at the end of its
input, which also comes if the command is killed.
"""

import contextlib
import gc
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

from experiments.tracking.store import is_listening, locate_store, without_passwords


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    answers, sys.stdout = sys.stdout, sys.stderr  # MLflow prints links of its own

    def answer(**fields: Any) -> None:
        print(json.dumps(fields), file=answers, flush=True)

    settings = json.loads(sys.stdin.readline())
    results_dir = Path(settings["results_dir"])
    store = locate_store(results_dir, settings["uri"])

    def has_gone() -> bool:
        gone = store.is_server and not is_listening(store.address)
        if gone:
            answer(fault="the server does not answer")
        return gone

    try:
        if has_gone():
            return
        store.folder.mkdir(parents=True, exist_ok=True)
        os.chdir(store.folder)
        gc.disable()  # loading makes no garbage, and looking for some takes a seventh of its time
        from experiments.tracking.recorder import open_recorder

        recorder = open_recorder(store, settings["experiment"], results_dir)
    except Exception as error:
        answer(fault=_describe(error))
        return
    gc.freeze()
    gc.enable()
    answer(result=None)

    try:
        for line in sys.stdin:
            method, arguments = json.loads(line)
            try:
                answer(result=getattr(recorder, method)(*arguments))
            except Exception as error:
                if has_gone():
                    return
                answer(fault=_describe(error))
    finally:
        recorder.abandon()


def _describe(error: Exception) -> str:
    return without_passwords(" ".join(f"{type(error).__name__}: {error}".split()))[:600]


if __name__ == "__main__":
    with contextlib.suppress(SystemExit):
        main()
    os._exit(0)  # all is written, and tearing MLflow down would keep the command waiting
