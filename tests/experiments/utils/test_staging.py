import subprocess
import sys

from experiments.utils.files import staging_folder

WRITER = """
import pathlib, sys
from experiments.utils.files import staging_folder
with staging_folder(pathlib.Path(sys.argv[1])) as draft:
    (draft / "games.csv").write_text("half")
    print(draft.name, flush=True)
    input()
"""


def test_a_draft_is_kept_while_its_writer_lives_and_cleared_once_it_is_killed(tmp_path):
    command, pipe = [sys.executable, "-c", WRITER, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as writer:
        theirs = tmp_path / ".drafts" / writer.stdout.readline().strip()
        with staging_folder(tmp_path):
            assert (theirs / "games.csv").read_text() == "half"
        writer.kill()
    assert theirs.exists()
    with staging_folder(tmp_path) as mine:
        mine.rename(tmp_path / "whole")
    assert [each.name for each in theirs.parent.iterdir() if each.name != "turn.lock"] == []
    assert (tmp_path / "whole").is_dir()
