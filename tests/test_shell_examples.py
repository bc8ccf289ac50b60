"""Runs the shell examples of the README, of the docs, and of each command's --help.

For whoever writes a page:

- A page's shell blocks run in order, in one folder, and every command must succeed. A shell block
  is fenced as `sh` or `bash`, or as nothing with a line that starts with a command of `drop7`. Of a
  `console` block, only the lines that start with `$ ` run. A `text` block is output.
- The folder starts with the project's `examples/`, the files of `READERS_FILES`, and one saved run.
  It has no `results/findings`, since an install has none.
- A fenced block whose first line is a comment with only a file's name, such as `# mine.py`, is
  saved as that file before the commands run.
- The word `RUN` stands for the folder of the run that was saved last.
- A command is made short by the settings of `SCALED_DOWN`. So a run has only its first 4 seeds, and
  a game its first 8 moves.
- A command that cannot run here must be listed in `NOT_RUN`, with the reason. Any program other
  than `drop7`, `cat` and bash's builtins is not found, and so fails until it is listed.

In a --help, the examples are the indented lines under the heading `examples`. Commands in
backquotes in that heading run first.
"""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from drop7.rounds import Round
from experiments import cli
from tests.shell import run_in_bash

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]

# By a pattern that is searched for in the command.
NOT_RUN = {
    r"^(make|pip|uv|git|source) ": "sets up or tests the project itself",
    r"^(dask|sbatch|kubectl) |backend=dask": "needs a cluster; test_cluster.py starts its own",
    r"tracking\.uri=|^export MLFLOW_": "names a server of the reader's",
    r"^drop7 ui\b": "serves until it is stopped; test_printed_commands.py runs it",
    r"^drop7 play .*--web": "serves until it is stopped; tests/experiments/viewer/web runs it",
    r"^drop7 bench\b|^python ": "a measurement, which takes minutes",
    r"^drop7 reproduce all\b": "plays for half an hour",
    r"gate=million": "the protocol allows no shorter run; test_seeds.py goes through it",
    r"\bNAME\b|\./engine\b": "the reader has to supply a name or a program",
}
# Added to each command that the pattern is found in. Of two values for a setting, the last counts.
SCALED_DOWN = {
    r"^(run|plan|train|play|audit|tune)\b(?!.*--effect \d+$| RUN audit\.)": "rules.max_moves=8",
    r"^(run|plan|train|reproduce|audit|tune)\b": "workers=1 tracking.enabled=false",
    r"^(audit|tune)\b": "seeds.games=4",
    r"^(audit|tune)\b(?!.*by=games)": "audit.positions=4 audit.judge.tapes=4 audit.judge.horizon=3",
    r"^tune\b": "tune.budget=0.5 tune.max_ms_per_move=null",
    r"^run\b(?!.*tape\.rounds)": "seeds.games=4",
    r"^run\b.*sequential": "seeds.games=32",  # the least that such a gate takes
    r"^run\b.*candidate=mcts": "candidate.iterations=8",
    r"^plan\b(?!.*--effect \d+$)": "--pilot 4",
    r"^export\b(?!.*RUN)": "seeds.games=4 rules.max_moves=8 workers=1",
    r"^train\b": "laps=1 trial_games=4 method.samples=512 method.shards=1 method.games=16",
    r"^train\b.*method=expert": "method.teacher_games=1",
}
READERS_FILES = {
    "mine.py": (PROJECT / "examples/my_policy.py").read_bytes(),
    "my_experiment.yaml": (PROJECT / "examples/deeper_search.yaml").read_bytes(),
    "mine.json": Round.from_seed(1).to_bytes(),
}

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(rf"^ *drop7 ({'|'.join(cli.COMMANDS)})\b", re.MULTILINE)


def shell_of(page):
    lines = []
    for language, block in _FENCED.findall(page):
        if language == "console":
            lines += re.findall(r"^ *\$ (.*)", block, re.MULTILINE)
        elif language in ("sh", "bash") or (not language and _COMMAND.search(block)):
            lines += block.splitlines()
    return lines


def runnable(lines):
    """The commands that are not in `NOT_RUN`. A backslash or an open quote joins two lines."""
    commands, begun = [], ""
    for line in lines:
        begun += line
        try:
            words = shlex.split(begun, comments=True)
        except ValueError:
            begun += "\n"
            continue
        if words and not any(re.search(pattern, " ".join(words)) for pattern in NOT_RUN):
            commands.append(begun)
        begun = ""
    assert not begun, "the last command is unfinished"
    return commands


def scaled_down(words):
    saved = Path("results/runs").glob("*/summary.json")
    latest = max(saved, key=lambda file: file.stat().st_mtime_ns, default=Path()).parent
    command = " ".join(words)
    added = [more for pattern, more in SCALED_DOWN.items() if re.search(pattern, command)]
    return [str(latest) if word == "RUN" else word for word in words] + " ".join(added).split()


@pytest.fixture
def follow(capfd, monkeypatch, tmp_path):
    """Runs a page's commands in a reader's folder."""
    monkeypatch.chdir(tmp_path)
    # For an example whose D7P engine is `drop7 serve`.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(PROJECT / "examples", "examples")
    for name, content in READERS_FILES.items():
        Path(name).write_bytes(content)

    def followed(commands, page=""):
        for _, block in _FENCED.findall(page):
            if named := re.match(r"# ([\w/-]+\.\w+)\n", block):
                Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
                Path(named[1]).write_text(block)
        first = "drop7 run candidate=random baseline=centre"
        return run_in_bash("\n".join([first, *commands]), capfd, scaled_down)

    return followed


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if shell_of(page.read_text())], ids=lambda page: page.name
)
def test_a_pages_shell_examples_run(follow, page):
    text = page.read_text()
    if not (commands := runnable(shell_of(text))):
        pytest.skip("every command is in NOT_RUN")
    follow(commands, text)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["--help", *cli.COMMANDS])
def test_the_examples_in_a_commands_help_run(follow, capfd, name):
    assert cli.main([name, "--help"]) == 0
    found = re.search(r"^examples(.*):\n((?:  .*\n?)+)", capfd.readouterr().out, re.MULTILINE)
    assert found, "has no examples"
    if not (commands := runnable([*re.findall("`(.*?)`", found[1]), *found[2].splitlines()])):
        pytest.skip("every command is in NOT_RUN")
    follow(commands)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "failure"),
    [
        ("```sh\ndrop7 list\ndrop7 run \\\n  candidate.dept=2\n```", "candidate.dept"),
        ("```\ndrop7 report results/findings/rollout_gain\n```", "only with a clone"),
        ("```console\n$ echo q | drop7 play --coch\n```", "--coch"),
        ("```sh\nunlisted --flag\ndrop7 list\n```", "unlisted: command not found"),
    ],
)
def test_a_wrong_example_fails(follow, page, failure):
    with pytest.raises(AssertionError, match=failure):
        follow(runnable(shell_of(page)))
