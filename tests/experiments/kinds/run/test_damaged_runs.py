"""A damaged run is named, with its cure, and the others still open."""

import json
import re
from pathlib import Path

import pytest

from drop7 import SettingError
from experiments import load_run, load_runs
from experiments.kinds.run.record import Run
from tests.experiments.kinds.run.unhashed import unhash

SWEEP = ("-m", "name=caps", "rules.max_moves=7,8,9", "workers=1", "--json")
QUIET = ("tracking.enabled=false", "workers=1")
DAMAGE = {
    "an empty summary": ("summary.json", lambda data: b""),
    "a cut summary": ("summary.json", lambda data: data[:300]),
    "another file as the summary": ("summary.json", lambda data: b'{"format": 1}'),
    "no summary": ("summary.json", None),
    "games cut between rows": ("games.csv", lambda data: b"".join(data.splitlines(True)[:6])),
    "games cut in the last cell": ("games.csv", lambda data: data[:-3]),
    "no games": ("games.csv", None),
    "a cut config": ("config.yaml", lambda data: data[:100]),
}


@pytest.fixture
def folders(run):
    return [Path(each["run_dir"]) for each in run(*SWEEP).summaries]


def damage(folder, kind):
    name, change = DAMAGE[kind]
    if change:
        (folder / name).write_bytes(change((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    return folder / name


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "is_hashed"),
    [("no summary", False), ("games cut between rows", False), ("a cut config", True)],
)
def test_commands_name_the_damage_and_the_sweep_mends_it(command, run, folders, kind, is_hashed):
    games = load_run(folders[1] if is_hashed else unhash(folders[1])).games()
    file = damage(folders[1], kind)
    left = contents(folders[1])
    for words in (["compare", "caps"], ["compare", *folders], ["report", "caps"]):
        done = command(*words)
        assert (done.status, done.err.count(f"{file}: ")) == (0, 1), done.err
        assert sorted(re.findall(r"(?m)(?:^#\d +\S*|max_moves-)(\d)(?: |/report)", done.out)) == [
            "7",
            "9",
        ]
    done = command("reproduce", "caps", *QUIET, "--games", 1)
    assert (done.status, "2 of 3 reproduced" in done.out) == (1, True)
    for name in ("compare", "report", "reproduce"):
        done = command(name, folders[1])
        assert (done.status, done.err.count("\n"), str(file) in done.err) == (2, 1, True)

    again = run(*SWEEP)
    (aside,) = Path("results/damaged").resolve().iterdir()
    assert (again.status, str(aside) in again.err, contents(aside)) == (0, True, left)
    assert [each["games_played"] for each in again.summaries] == [0, 0, 0]
    assert load_run(folders[1]).games().equals(games)


def test_a_run_without_hashes_is_checked_by_reading_it(folders):
    sound = contents(unhash(folders[0]))
    for kind in DAMAGE:
        Run.open(folders[0]).check()
        file = damage(folders[0], kind)
        with pytest.raises(SettingError, match=re.escape(str(file))):
            Run.open(folders[0]).check()
        file.write_bytes(sound[file.name])


def test_load_runs_warns_of_a_damaged_summary(folders):
    file = damage(folders[0], "a cut summary")
    for sweep in (None, "caps"):
        with pytest.warns(UserWarning, match=re.escape(str(file))):
            assert [run.folder for run in load_runs(sweep=sweep)] == folders[1:]


@pytest.mark.parametrize("kind", [kind for kind in DAMAGE if "games" in kind])
def test_games_that_are_cut_short_are_never_given_in_silence(folders, kind):
    file = damage(unhash(folders[0]), kind)
    with pytest.raises(SettingError, match=re.escape(str(file))):
        load_run(folders[0]).games()
    with pytest.warns(UserWarning, match=re.escape(str(file))):
        assert len(load_runs().games()) == 32


@pytest.mark.parametrize("name", ["summary.json", "games.csv", "config.yaml"])
def test_any_changed_digit_is_noticed(folders, name):
    file = folders[0] / name
    sound = file.read_bytes()
    for digit in re.finditer(rb"\d", sound):
        if digit.start() % 7 == 0:
            other = b"2" if digit[0] == b"1" else b"1"
            file.write_bytes(sound[: digit.start()] + other + sound[digit.end() :])
            try:  # a float's last digit may not change its value
                Run.open(folders[0]).check()
            except SettingError:
                continue
            assert name == "summary.json" and json.loads(file.read_bytes()) == json.loads(sound)


def test_a_run_of_a_newer_format_is_not_taken_for_damage(run, folders):
    file = folders[0] / "summary.json"
    file.write_text(file.read_text().replace('"format": 2', '"format": 99'))
    done = run(*SWEEP)
    assert (done.status, "upgrade drop7" in done.err, file.exists()) == (2, True, True)
