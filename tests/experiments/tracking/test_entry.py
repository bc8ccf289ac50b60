"""What MLflow is told of a view."""

from dataclasses import replace

from experiments.reports.view import Table
from experiments.tracking.entry import NOTE_TAG, entries_of
from tests.experiments.tracking.made_up import single, sweep


def entry_of(view):
    return list(entries_of(view, "drop7"))[-1]


def test_a_description_has_all_that_the_terminal_shows_as_plain_text(tmp_path):
    whole = sweep(tmp_path, failed={"tapes=0": "no\ntapes"}, reproduce="drop7 reproduce it")[-1]
    whole = replace(whole, tracked=replace(whole.tracked, notes="![](x)\r# big"))
    assert entry_of(whole).tags[NOTE_TAG].splitlines() == [
        "    drop7 reproduce it",
        "",
        "    variant     gain",
        "    tapes=49  +3,333",
        "    tapes=7   +1,111",
        "    tapes=21  -2,222",
        "",
        "    tapes=0 failed: no tapes",
        "    To confirm it on fresh seeds:",
        "      drop7 run best.yaml",
        "    ![](x)",
        "    # big",
    ]


def test_a_long_table_gives_way_to_the_command_after_it(tmp_path):
    table = Table(["variant"], [[f"variant {n}"] for n in range(1000)])
    note = entry_of(sweep(tmp_path, tables=[table])[-1]).tags[NOTE_TAG]
    assert "variant 23\n    ... and 976 more" in note and note.endswith("drop7 run best.yaml")


def test_only_the_leading_figures_are_rounded_and_an_undefined_one_is_left_out(tmp_path):
    metrics = {"answer/a": 1234.56, "answer/b": -0.00012345, "c": 1234.56, "d": None}
    logged = entry_of(single(tmp_path, metrics=metrics)).metrics
    assert logged == {"answer/a": 1235, "answer/b": -0.000123, "c": 1234.56}


def test_a_users_tag_takes_no_name_that_is_in_use(tmp_path):
    mine = {"who@where": "me", "..": 1, "verdict": "mine", "mlflow.runName": "other"}
    tags = entry_of(single(tmp_path, user_tags=mine)).tags
    safe = {"who_where": "me", "_.": "1", "_verdict": "mine", "_mlflow.runName": "other"}
    assert tags.items() >= (safe | {"verdict": "pass"}).items()
