import io
from pathlib import Path

import numpy as np
import pytest

from drop7 import Position, Rules, SettingError
from experiments.errors import RunError
from experiments.viewer.choices import PolicySpec
from experiments.viewer.explain import explain, read_position
from policies import Decision, FairSettings, Policy, PolicySettings
from tests.reference import check_values, engine
from tests.reference.search import Search
from tests.samples import RULES, parts, played_positions

FINDINGS = Path(__file__).parents[3] / "results" / "findings"
FAIR = "policy=fair", "policy.depth=1"
REST = "disc=6", "countdown=3"
POSITION = Position("0000900/3588488", 6, 3)


@pytest.mark.parametrize(
    "words",
    [
        ["0000900/3588488", *REST],
        ["0000000", "0000900", "3588488", *REST],
        ["0000900\n3588488\n", *REST],
        [str(POSITION)],
        str(POSITION).split(),
        ["board.txt", *REST],
        ["-", *REST],
        REST,
    ],
)
def test_a_board_may_be_given_in_many_ways(command, monkeypatch, words):
    Path("board.txt").write_text("\N{BYTE ORDER MARK}0000900\r\n3588488\r\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("0000900\n3588488\n"))
    (told,) = command("explain", *words, *FAIR, "--json").summaries
    values, column = Search(1).decide(*parts(POSITION))
    assert (told["position"], told["column"]) == (str(POSITION), column)
    assert told["reasons"]["values"] == pytest.approx(list(values.values()))


def test_the_table_gives_every_value_and_the_lead_of_the_best(command):
    position = Position("8000000/" * 6 + "8888888", 6, 3)
    values, column = Search(1).decide(*parts(position))
    second, first = sorted(values.values())[-2:]
    out = command("explain", position, *FAIR).out
    rows = {line[0]: line.split() for line in out.splitlines() if line[:1].isdigit()}
    assert [rows[str(each)][1] for each in values] == [f"{each:,.0f}" for each in values.values()]
    assert (rows["0"][-1], rows[str(column)][-1]) == ("full", "chosen")
    assert f"Column {column} has the highest value, {first - second:,.0f} ahead" in out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["0030000/8808888", *REST], "the 3 in column 2 at elevation 2 has nothing under it"),
        (["0000000", "00x0000", "8888888", *REST], "the 'x' in column 2 at elevation 2 is no disc"),
        (["0044000/8888878", *REST], "the 7 in column 5 at elevation 1 would have popped: its row"),
        (["0000023/8888888", *REST], "the 2 in column 5 at elevation 2 would have popped"),
        (["0004000/0008000/8883888", *REST], "its column is 3 high"),
        (["8888888/" * 7, *REST], "every column is full"),
        (["8888888", "countdown=3"], "disc: is needed"),
        (["8888888", "disc=3"], "countdown: is needed"),
        (["8888888", "disc=8", "countdown=3"], "disc: must be a whole number from 1 to 7"),
        (["missing.txt", *REST], "is neither a board nor a file"),
        (["8888888", *REST, "policy.dept=2"], "policy.dept: is not a setting"),
        ([FINDINGS / "rollout_pi", "0x3d600000"], "RUN SEED MOVE"),
        ([FINDINGS / "rollout_pi", "0x3d600000", 36], "move: must be a whole number from 1 to 35"),
        ([FINDINGS / "rollout_pi", "0x3d600000", 1, "arm=base"], "did you mean baseline"),
    ],
)
def test_bad_input_is_refused_with_its_cause(command, words, cause):
    done = command("explain", *FAIR, *words)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_no_position_of_a_real_game_is_refused():
    for position in played_positions(400, 7):
        assert read_position(str(position)) == position


@pytest.mark.slow
def test_the_tests_that_each_challenger_fails_are_the_published_ones(command):
    published = check_values.VETO_DECISION
    position = Position(*published["position"])
    (told,) = command("explain", position, "policy=veto", "--json").summaries
    for column, challenger in published["challengers"].items():
        failed = {"survives less": challenger.survivors < 0, "pops less": challenger.clears < 0}
        expected = {"gain too small or unsure", *(test for test in failed if failed[test])}
        assert set(told["notes"][column].split(", ")) == expected
    assert told["why"] == "No other column proves better, so fair D4's column 6 stands."


def test_a_stored_move_is_explained_by_its_arms_policy_or_by_another(command):
    seen, search = [], Search(1)
    game = engine.play_game(
        0x3D600000, lambda *at: seen.append(at) or search.choose(*at), max_moves=9
    )
    move = FINDINGS / "rollout_pi", "0x3d600000", 9, "arm=baseline"
    own, other = command("explain", *move).out, command("explain", *move, "policy=centre").out
    assert own.startswith(f"fair D1 on {Position(*seen[-1])}, at move 9")
    assert own.endswith(f"The stored game played column {game.columns[-1]} too.\n")
    assert "centre chooses column 3, and gives no values." in other
    assert "no longer" not in other


def test_a_rollout_below_its_trigger_says_so(command):
    words = "explain", "policy=veto", "policy.base.depth=1", "policy.horizon=1", *REST
    assert "No column is 4 high" in command(*words, "8888888/" * 3).out
    assert "No column is 4 high" not in command(*words, "0000008/" + "8888888/" * 3).out


@pytest.mark.parametrize(
    "position", [POSITION, str(POSITION), "0000900 3588488 disc=6 countdown=3"]
)
@pytest.mark.parametrize(
    "policy",
    [
        ("fair", "depth=1"),
        ("fair", "policy.depth=1", "workers=1"),
        [FairSettings(depth=1)],
        ["own"],
    ],
)
def test_python_gives_a_row_for_each_column(tmp_path, position, policy):
    (tmp_path / "policy").mkdir()
    (tmp_path / "policy" / "own.yaml").write_text("policy: fair\ndepth: 1\n")
    view = explain(position, *policy, config_dir=tmp_path)
    values, column = Search(1).decide(*parts(POSITION))
    table = view.table().set_index("column")
    assert table["value"].to_dict() == pytest.approx(values)
    assert table.index[table["chosen"]].tolist() == [view.column] == [column]
    assert table["gain"].dropna().to_dict() == pytest.approx(
        {each: value - values[column] for each, value in values.items() if each != column}
    )
    assert f"{values[column]:,.0f}" in view._repr_html_()


def test_python_and_the_command_agree_under_other_rules(command):
    position = Position("8000000/" * 5 + "8888888", 6, 1)
    (told,) = command("explain", position, *FAIR, "rules.level_bonus=99000", "--json").summaries
    table = explain(position, "fair", "depth=1", rules=Rules(level_bonus=99000)).table()
    assert (table["value"].tolist(), table["note"].tolist()) == (
        told["reasons"]["values"],
        told["notes"],
    )
    assert table["value"].max() > explain(position, "fair", "depth=1").table()["value"].max()


def test_python_explains_a_function_of_ones_own():
    def worth(position):
        return [0, 1, 2, 3, 9, 1, 0]

    assert explain(POSITION, worth).table()["value"].tolist() == worth(POSITION)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([Position("8888888/" * 7, 1, 1), "fair"], "every column is full"),
        (["8888888", "fair"], "disc: is needed"),
        ([POSITION, "fiar"], "policy: .*did you mean fair"),
        ([POSITION, "fair", "dept=2"], "policy.dept: is not a setting"),
    ],
)
def test_python_refuses_bad_input_with_its_cause(arguments, cause):
    with pytest.raises(SettingError, match=cause):
        explain(*arguments)


def view_of(decision):
    class Fixed(Policy, PolicySettings):
        def build(self, rules):
            return self

        def choose(self, positions):
            raise NotImplementedError

        def decide(self, positions, *, reasons=False):
            return decision

    return explain(POSITION, PolicySpec("mine", Fixed(), RULES, None))


def test_a_reason_of_any_name_is_a_further_column():
    risk = np.array([[0.25, np.nan, 1, 0, 0, 0, np.inf]])
    view = view_of(Decision(np.array([1]), reasons={"risk": risk}))
    assert [row[1] for row in view.tables[0].rows[:3]] == ["0.250", "-", "1.000"]
    np.testing.assert_array_equal(view.table()["risk"], risk[0])


def test_an_illegal_choice_is_reported():
    with pytest.raises(RunError, match="mine chose column 9, which is illegal"):
        view_of(Decision(np.array([9])))
