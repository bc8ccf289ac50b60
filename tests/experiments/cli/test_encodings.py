import os
import subprocess
import sys

import pytest


@pytest.mark.slow
def test_a_name_that_the_terminal_cannot_encode_is_spelt_out(tmp_path):
    words = "run", "name=λ≥1", "candidate=random", "baseline=centre", "tracking.enabled=false"
    done = subprocess.run(
        [sys.executable, "-m", "experiments", *words, "seeds.games=4"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        cwd=tmp_path,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(rb"\u03bb\u22651")
