"""Runs shell commands in bash, with each `drop7` among them answered by the test's own process.

Quotes, variables, pipes and `$(...)` are bash's own, and no command pays for starting Python.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from experiments import cli

_PRELUDE = """\
set -e -o pipefail
drop7() {{
    {cat} > "$EXCHANGE/input"
    printf '%s\\0' "$PWD" "$@" > "$EXCHANGE/words"
    echo >&{asks}
    read -r <&{answers}
    {cat} "$EXCHANGE/output"
}}
cat() {{ {cat} "$@"; }}
"""


def run_in_bash(script, capfd, amend=lambda words: words):
    """What the script printed. It fails the test at the first command that fails.

    `amend` may change the words of each `drop7` command. The script finds no other program than
    `drop7`, `cat` and bash's builtins, so it can install nothing and reach no network.
    """
    asks, asking = os.pipe()
    answered, answers = os.pipe()
    prelude = _PRELUDE.format(cat=shutil.which("cat"), asks=asking, answers=answered)
    with tempfile.TemporaryDirectory() as exchange, tempfile.TemporaryFile("w+") as printed:
        bash = subprocess.Popen(
            [shutil.which("bash"), "-c", prelude + script],
            env={"PATH": exchange, "EXCHANGE": exchange, "HOME": str(Path.home())},
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=printed,
            pass_fds=(asking, answered),
        )
        os.close(asking)
        os.close(answered)
        with bash, os.fdopen(asks) as questions, os.fdopen(answers, "w", buffering=1) as replies:
            for _ in questions:
                _answer(Path(exchange), capfd, amend)
                print(file=replies)
        printed.seek(0)
        output = printed.read()
    assert bash.returncode == 0, output
    return output


def _answer(exchange, capfd, amend):
    folder, *words = (exchange / "words").read_text().split("\0")[:-1]
    typed = io.TextIOWrapper(io.BytesIO((exchange / "input").read_bytes()))
    capfd.readouterr()
    with chdir(folder), patch.object(sys, "stdin", typed):
        status = cli.main(amend(words))
    out, err = capfd.readouterr()
    assert status == 0, f"drop7 {' '.join(words)}\n{out}{err}"
    (exchange / "output").write_text(out)
