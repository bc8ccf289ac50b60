"""A user's own policy or evaluator, from a file."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from drop7 import Position, Positions, Rules, SettingError
from experiments.config.load import load_job
from experiments.config.models import model_copies
from experiments.storage.fingerprint import fingerprint, may_reuse
from policies import PythonSettings, PythonValueSettings
from policies.user.adapters import UserCodeError

EXAMPLES = Path(__file__).parents[2] / "examples"
RULES = Rules()
FIRST_IS_FULL = "8000000/" * 6 + "8888888 disc 5 countdown 5"
BATCH = Positions.of([Position.parse(FIRST_IS_FULL), Position.parse("8888888 disc 2 countdown 3")])
CENTRE = "def pick(p):\n    return next(c for c in (3, 2, 4, 1, 5, 0, 6) if c in p.legal_columns)\n"
FROM_HELPER = "import helper\ndef pick(p):\n    return helper.COLUMN\n"
QUICK = ("seeds.games=3", "rules.max_moves=6", "workers=1", "--json")


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def policy(source, **settings):
    write("mine.py", source)
    return PythonSettings(target="mine.py:pick", **settings)


def columns(settings):
    return settings.build(RULES).choose(BATCH).tolist()


def played(summary, arm="candidate"):
    rows = [
        line.split(",") for line in Path(summary["run_dir"], "games.csv").read_text().split("\n")
    ]
    return [row[rows[0].index("columns")] for row in rows if row[0] == arm]


def test_a_function_plays_as_the_shipped_policy_that_it_copies_in_parallel(run):
    write("mine.py", "print('loading')\n" + CENTRE)
    (summary,) = run(
        "candidate=python", "candidate.target=mine.py:pick", "workers=2", "--json"
    ).summaries
    assert len(played(summary)) == 8
    assert played(summary) == played(summary, "baseline")


def test_it_serves_as_a_base_and_a_continuation():
    write("mine.py", CENTRE)
    rollout = {"policy": "rollout", "tail": "fair", "tapes": 7, "switch": {"rule": "mean"}}
    mine = {"policy": "python", "target": "mine.py:pick"}
    arms = {
        arm: rollout | {"base": part, "continuation": part}
        for arm, part in (("candidate", mine), ("baseline", "centre"))
    }
    built = (each.build(RULES) for each in load_job(settings=arms).common.arms.values())
    ours, theirs = (each.decide(BATCH, reasons=True) for each in built)
    np.testing.assert_equal((ours.columns, ours.reasons), (theirs.columns, theirs.reasons))


def test_an_evaluator_class_and_function_search_alike():
    write(
        "v.py",
        "def value(p): return -100 * sum((7 - p.board[c::7].count('0')) ** 2 for c in range(7))",
    )
    function = {"evaluator": "python", "target": "v.py:value", "death_value": -1e6}
    baseline = {"policy": "search", "evaluator": function}
    job = load_job(
        EXAMPLES / "my_evaluator.yaml", ["candidate.depth=1"], settings={"baseline": baseline}
    )
    ours, theirs = (
        each.build(RULES).decide(BATCH, reasons=True) for each in job.common.arms.values()
    )
    assert np.isfinite(ours.reasons["values"]).sum() == 13
    np.testing.assert_equal(ours.reasons, theirs.reasons)


def test_args_are_typed_swept_and_fingerprinted():
    words = ["candidate=python", f"candidate.target='{EXAMPLES}/my_policy.py:Match'"]
    job = load_job(None, [*words, "candidate.args.bonus=-0.5,3"], multirun=True)
    low, high = (variant.config.candidate for variant in job.variants)
    assert (low.args, high.args) == ({"bonus": -0.5}, {"bonus": 3})
    assert fingerprint(low, RULES).games != fingerprint(high, RULES).games
    args = "candidate.args={a: '1e3', b: [0x10, true], c: none, model: no}"
    read = load_job(None, [*words, args]).common.candidate.args
    assert read == {"a": 1000.0, "b": [16, True], "c": None, "model": "no"}


def test_a_target_that_takes_the_rules_is_given_them():
    source = "def pick(p, rules, add):\n    return rules.max_moves // 1000 + add"
    assert columns(policy(source, args={"add": 1})) == [3, 3]


def test_an_edit_to_a_local_import_is_never_served_old_games(run):
    write("mine.py", FROM_HELPER)
    words = ("candidate=python", "candidate.target=mine.py:pick", "baseline=none", *QUICK)
    for column, reused in ((1, False), (2, False), (1, True)):
        write("helper.py", f"COLUMN = {column}")
        (summary,) = run(*words, "rules.max_moves=3").summaries
        assert played(summary) == [f"{column} {column} {column}"] * 3
        assert (summary["games_reused"] > 0) == reused
    assert "helper" not in sys.modules


def test_files_of_one_name_in_two_folders_do_not_clash():
    for column in (1, 2):
        write(f"{column}/mine.py", "def pick(p):\n    from lib.a import COLUMN\n    return COLUMN")
        write(f"{column}/lib/a.py", "from .b import COLUMN")
        write(f"{column}/lib/b.py", f"COLUMN = {column}")
    one, two = (PythonSettings(target=f"{column}/mine.py:pick") for column in (1, 2))
    assert (columns(one), columns(two)) == ([1, 1], [2, 2])


def test_a_comment_makes_new_games_but_not_a_new_player():
    before, after = (fingerprint(policy(text), RULES) for text in (CENTRE, "# why\n" + CENTRE))
    assert (before.games != after.games, before.player == after.player) == (True, True)


@pytest.mark.parametrize(
    ("line", "reusable"),
    [("import numpy, json", True), ("import importlib", False), ("import far", False)],
)
def test_code_that_cannot_all_be_seen_is_never_reused(monkeypatch, line, reusable):
    write("elsewhere/far.py", "")
    monkeypatch.syspath_prepend("elsewhere")
    assert may_reuse(policy(f"{line}\n{CENTRE}")) == reusable


@pytest.mark.parametrize(
    ("source", "data"),
    [
        ("def pick(p): return 4", []),
        (FROM_HELPER, []),
        (
            "from pathlib import Path\n"
            "def pick(p): return int((Path(__file__).parent / 'd/n').read_text())",
            ["d/n"],
        ),
    ],
    ids=["alone", "import", "data"],
)
def test_a_run_folder_repeats_without_the_original_files(run, command, tmp_path, source, data):
    write("a b/my policy.v2.py", source)
    write("a b/helper.py", "COLUMN = 4")
    write("a b/d/n", "4")
    mine = {"policy": "python", "target": "my policy.v2.py:pick", "data": data}
    write(
        "a b/e.yaml",
        yaml.safe_dump({"candidate": mine, "baseline": "none", "tags": {"target": "x"}}),
    )
    options = (*QUICK, "rules.max_moves=3", "tracking.enabled=false")
    (first,) = command("run", tmp_path / "a b/e.yaml", *options).summaries
    shutil.rmtree("a b")
    saved = Path(shutil.move(first["run_dir"], "moved"), "config.yaml")
    assert "a b" not in saved.read_text()
    (again,) = command("run", saved, *options, "results_dir=other").summaries
    assert played(again) == ["4 4 4"] * 3
    ((name, content),) = model_copies(load_job(saved).common).items()
    assert Path("moved", name).read_bytes() == content


@pytest.mark.parametrize(
    "answer", ["None", "7", "-1", "2.5", "2.0", "True", "'3'", "259", "0", "[3]"]
)
def test_an_answer_that_is_no_legal_column_is_never_played(answer):
    as_class = (
        "from policies import Policy\nclass pick(Policy):\n"
        f"    def choose(self, positions): return [{answer}, 3]"
    )
    for source in (f"def pick(p): return {answer}", as_class):
        with pytest.raises(UserCodeError, match=r"pick \(mine.py, line \d\) returned") as fault:
            columns(policy(source))
        assert f"returned {answer}, not" in str(fault.value)


@pytest.mark.parametrize("answer", ["None", "nan", "True", "'1'"])
def test_a_value_that_is_no_finite_number_is_refused(answer):
    write("v.py", f"from math import nan\ndef value(p): return {answer}")
    with pytest.raises(UserCodeError, match=f"returned {answer}, not a finite number"):
        PythonValueSettings(target="v.py:value", death_value=0).build(RULES).values(BATCH)


def test_a_fault_in_play_names_the_file_line_cause_and_seed(run):
    write("mine.py", "import helper\ndef pick(p):\n    return helper.f()")
    write("helper.py", "def f():\n    return 1 // 0")
    done = run("candidate=python", "candidate.target=mine.py:pick")
    assert done.status == 1
    assert " helper.py, line 2, in f: ZeroDivisionError" in done.err
    assert "at seed 0x1000000" in done.err  # whichever worker met it first


@pytest.mark.parametrize(
    ("source", "word", "message"),
    [
        (CENTRE, "target=mine.py", "must be FILE.py:NAME"),
        (CENTRE, "target=mien.py:pick", "did you mean mine.py?"),
        (CENTRE, "target=mine.py:pik", "did you mean pick?"),
        (CENTRE, "target=mine.zip:pick", "cannot read"),
        (CENTRE, "data=../x", "within the folder"),
        ("def pick(p, size=1): ...", "args.sise=2", "did you mean args.size?"),
        ("def pick(): ...", "data=none", "one position"),
        ("class pick: ...", "data=none", "subclass of policies.Policy"),
        ("\ndef pick(:", "data=none", "mine.py, line 2: SyntaxError"),
        ("\nimport absent", "data=none", "mine.py, line 2, in <module>: ModuleNotFoundError"),
        ("raise SystemExit(0)", "data=none", "mine.py, line 1, in <module>: SystemExit"),
        ("open(__file__ + '.txt')", "data=none", "in the setting `data`"),
    ],
)
def test_a_file_that_cannot_play_is_bad_input(run, source, word, message):
    write("mine.py", source)
    done = run("candidate=python", "candidate.target=mine.py:pick", f"candidate.{word}")
    assert (done.status, message in done.err) == (2, True), done.err


def test_reading_a_config_runs_none_of_its_code():
    settings = policy("open('ran', 'w').close()\n" + CENTRE)
    load_job(settings={"candidate": settings})
    assert not Path("ran").exists()
    settings.build(RULES)
    assert Path("ran").exists()


def test_an_evaluator_must_say_what_death_is_worth():
    with pytest.raises(SettingError, match="death_value: is needed"):
        PythonValueSettings(target=lambda position: 0).build(RULES)


def test_a_class_keeps_its_counters_if_their_names_are_plain():
    source = (
        "from policies import Decision, Policy\nclass pick(Policy):\n    counters = ('odd',)\n"
        "    def choose(self, p): return [3] * len(p)\n"
        "    def decide(self, p, reasons): return Decision(self.choose(p), {'odd': p.discs % 2})"
    )
    assert policy(source).build(RULES).decide(BATCH).counters["odd"].tolist() == [1, 0]
    with pytest.raises(SettingError, match="counters of pick"):
        policy(source.replace("odd", "=1,2")).build(RULES)
