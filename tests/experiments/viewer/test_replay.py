import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from experiments import cli
from experiments.kinds.run.record import Run
from experiments.viewer.choices import InspectedPolicy
from tests.experiments.pages import check_readable
from tests.reference import engine
from tests.reference.search import Search
from tests.reference.streams import game_reveals

pytestmark = pytest.mark.slow

SEED = 0x10000002
VETO = (
    *("candidate=veto", "candidate.base.depth=1", "candidate.continuation.depth=1"),
    *(
        "candidate.horizon=3",
        "candidate.switch.confidence=0.6",
        "baseline=fair",
        "baseline.depth=1",
    ),
)

# In pixels, between the texts of two cells that are side by side.
NARROWEST_GAP = """() => Math.min(...[...document.querySelectorAll("tr")].flatMap((row) => {
  const boxes = [...row.querySelectorAll(":scope > :not(.note, .gain-bar)")].map((cell) => {
    const range = new Range();
    range.selectNodeContents(cell);
    return range.getBoundingClientRect();
  });
  return boxes.slice(1).map((box, at) => Math.round(box.left - boxes[at].right));
}))"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    seeds = f"seeds.start={SEED}", "seeds.games=1", "name=<b>a</script>"
    assert cli.main(["run", *VETO, *seeds, "tracking.enabled=false", f"results_dir={folder}"]) == 0
    return folder


@pytest.fixture
def stored(results, tmp_path):
    """A copy of a run of a cheap veto against its base."""
    return Path(shutil.copytree(Run.saved_in(results)[0], tmp_path / "stored"))


def rows(folder):
    with (folder / "games.csv").open() as file:
        return {row["arm"]: row for row in csv.DictReader(file)}


def positions_of(row):
    """(board, disc, countdown) and the column, of each move, by the reference engine."""
    seen, columns = [], map(int, row["columns"].split())
    engine.play_game(
        int(row["seed"], 16), lambda *at: seen.append((at, next(columns))) or seen[-1][1]
    )
    return seen


def first_difference(folder):
    games = zip(*(row["columns"].split() for row in rows(folder).values()), strict=False)
    return next(at for at, (one, other) in enumerate(games) if one != other)


def page_data(file):
    return json.loads(re.search(r"const DATA = (.*);\n", Path(file).read_text())[1])


def edit(file, old, new):
    """Change a run's file and its hash, as if the run had been saved so."""
    assert old in file.read_text()
    run = Run.open(file.parent)
    run.update(run.summary, {file.name: [file.read_text().replace(old, new, 1)]})


@pytest.mark.parametrize("ask", ["all", "switches"])
def test_the_switches_are_where_the_reference_base_differs(command, stored, ask):
    done = command("replay", stored, SEED, "--ask", ask, "--out", "page.html")
    row, arm = rows(stored)["candidate"], page_data("page.html")["arms"][0]
    played = positions_of(row)
    switches = [at for at, (seen, column) in enumerate(played) if Search(1).choose(*seen) != column]
    assert (done.status, "warning" in done.err) == (0, False)
    assert arm["switches"] == switches
    assert len(switches) == int(row["rollout_switches"]) > 1
    assert [move["board"] for move in arm["moves"]] == [seen[0] for seen, _ in played]
    for at in switches:
        explanation = arm["moves"][at]["explanation"]
        assert explanation["bounds"][str(played[at][1])] > 0


def test_a_slow_game_is_rolled_out_again_only_at_its_switches(command, stored, monkeypatch):
    row, asked, ask = rows(stored)["candidate"], [], InspectedPolicy.ask
    edit(stored / "games.csv", row["seconds"], "60.0")

    def counting(self, positions):
        asked.extend(self.spec.label for _ in positions)
        return ask(self, positions)

    monkeypatch.setattr(InspectedPolicy, "ask", counting)
    done = command("replay", stored, SEED)
    assert asked.count("veto") == int(row["rollout_switches"])
    assert f"asking veto again at {row['rollout_switches']} of {row['moves']} moves" in done.err
    asked.clear()
    assert (command("replay", stored, SEED, "--ask", "none").status, asked) == (0, [])


def test_a_run_is_found_by_the_start_of_its_id(command, results):
    name = Run.saved_in(results)[0].name
    assert command("replay", name[:8], hex(SEED), f"results_dir={results}").status == 0
    assert len(list((results / "pages").glob("replay-*-0x10000002.html"))) == 1


@pytest.mark.parametrize("cell", ["score", "columns"])
def test_a_game_that_contradicts_its_row_gets_no_page(command, stored, cell):
    value = rows(stored)["candidate"][cell]
    edit(stored / "games.csv", value, "3 " * 40 + "3" if cell == "columns" else f"{value}0")
    done = command("replay", stored, SEED, "--out", "page.html")
    assert (done.status, Path("page.html").exists()) == (1, False)
    assert "does not replay as games.csv has it" in done.err


@pytest.mark.parametrize("name", ["games.csv", "config.yaml"])
def test_a_damaged_file_is_refused_by_name(command, stored, name):
    with (stored / name).open("a") as file:
        file.write("\n")
    for done in (command("replay", stored, SEED), command("explain", stored, SEED, 1)):
        assert (done.status, f"{name}: does not match its hash" in done.err) == (2, True)


def test_a_policy_that_has_changed_is_reported(command, stored, open_page):
    edit(stored / "config.yaml", "threshold: 0.0", "threshold: 1000000000")
    done = command("replay", stored, SEED, "--out", "page.html")
    warning = "Today's veto no longer makes the candidate's stored move"
    assert (done.status, warning in done.err) == (0, True)
    page = open_page(Path("page.html").resolve())
    page.keyboard.press("n")
    assert warning in page.inner_text(".warning")
    assert "differs today" in page.inner_text("#candidate .badges")
    move = first_difference(stored) + 1
    assert "no longer makes the stored move" in command("explain", stored, SEED, move).out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["0x10000003"], "no game on 0x10000003; it played 0x10000002"),
        (["seven"], "seed: must be a whole number"),
        ([], "needs a run and a seed"),
        (["another", "0x10000000"], "needs a run and a seed, not 2 runs"),
        ([SEED, "workers=2"], "workers: is not a setting"),
        ([SEED, "--out", "stored/games.csv"], "--out"),
    ],
)
def test_bad_input_is_refused(command, stored, words, cause):
    done = command("replay", stored, *words)
    assert (done.status, cause in done.err) == (2, True)


def test_the_page_steps_through_moves_waves_and_switches(command, stored, open_page):
    command("replay", stored, SEED, "--out", "page.html")
    page, games = open_page(Path("page.html").resolve()), rows(stored)
    played, parted = (
        {arm: positions_of(row) for arm, row in games.items()},
        first_difference(stored),
    )

    def board(arm="candidate"):
        return page.get_attribute(f"#{arm} .board", "data-board")

    assert page.inner_text("h1").startswith("<b>a</script>")
    page.keyboard.press("p")
    assert page.inner_text("#where").startswith(f"Move {parted + 1} of")
    assert board() == board("baseline") == played["candidate"][parted][0][0]
    assert "A switch from fair D1" in page.inner_text("#candidate .why")
    assert "bound" in page.inner_text("#candidate table")
    page.keyboard.press("ArrowRight")
    assert [board(arm) for arm in played] == [each[parted + 1][0][0] for each in played.values()]
    page.keyboard.press("b")
    assert page.input_value("#slider") == str(parted + 1)

    moves = [
        engine.play(*seen, column, game_reveals(SEED, number))
        for number, (seen, column) in enumerate(played["candidate"], 1)
    ]
    longest = max(range(len(moves)), key=lambda at: moves[at].waves)
    page.fill("#slider", str(longest + 1))
    popping = []
    while page.input_value("#slider") == str(longest + 1):
        popping.append(page.locator("#candidate .popping").count())
        page.keyboard.press("ArrowDown")
    assert (sum(map(bool, popping)), sum(popping)) == (moves[longest].waves, moves[longest].clears)

    page.keyboard.press("End")
    for arm, row in games.items():
        assert page.inner_text(f"#{arm} .score") == f"{int(row['score']):,}"
    page.keyboard.press("Space")
    page.wait_for_function("() => at > 0 && at < END", timeout=60_000)


def test_the_page_keeps_its_move_and_reads_plainly_at_any_width(command, stored, open_page):
    command("replay", stored, SEED, "--out", "page.html")
    page, move = open_page(Path("page.html").resolve()), first_difference(stored) + 1
    page.focus("#parting")
    page.keyboard.press("Space")
    assert (page.input_value("#slider"), page.inner_text("#play")) == (str(move), "Play")
    page.reload()
    assert page.inner_text("#where").startswith(f"Move {move} of")
    table = page.inner_text("#candidate table")
    assert ("gain too small or unsure" in table, "failed" in table) == (True, False)
    for width in (390, 720):
        check_readable(page, width)
    for width in (320, 390, 1000):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(NARROWEST_GAP) >= 8
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.eval_on_selector(".figures", "(it) => it.scrollWidth <= it.clientWidth")


def test_a_run_with_one_arm_and_a_move_cap_replays(run, command, open_page):
    (summary,) = run("baseline=none", "rules.max_moves=7", "--json").summaries
    done = command("replay", summary["run_dir"], "0x10000001", "--out", "page.html")
    page = open_page(Path("page.html").resolve())
    page.keyboard.press("End")
    assert "7 moves, stopped by the move cap" in done.out
    assert page.inner_text("#candidate .countdown") == "Stopped after move 7"
    assert (page.locator(".arm").count(), page.is_visible("#parting")) == (1, False)
