"""The page of `drop7 play --web` in a real browser, against the reference engine."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from drop7 import Position
from experiments import load_run
from tests.experiments.pages import check_readable
from tests.experiments.processes import is_running, wait_for
from tests.experiments.viewer.web.serving import SEED, serving
from tests.reference import engine
from tests.reference.search import Search

pytestmark = pytest.mark.slow


def reference(seed, columns):
    """The reference's game with these columns, and the position before each move and after all."""
    positions, left = [], iter(map(int, columns))

    def choose(*position):
        positions.append(position)
        return next(left, engine.legal_columns(position[0])[0])

    engine.play_game(seed, choose, max_moves=len(columns) + 1)
    left, seen = iter(map(int, columns)), list(positions)
    return engine.play_game(seed, choose, max_moves=len(columns)), seen


def settle(page):
    page.wait_for_selector("#game[aria-busy=false]")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def query(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def figure(page, selector):
    return int(page.inner_text(selector).replace(",", ""))


def check_shows(page, seed, columns):
    settle(page)
    game, positions = reference(seed, columns)
    board, disc, _ = positions[-1]
    assert (int(query(page)["seed"], 16), query(page).get("moves", "")) == (seed, columns)
    assert (page.get_attribute("#grid", "data-board"), figure(page, "#next")) == (board, disc)
    assert figure(page, "#score") == game.score


def test_a_whole_game_by_keyboard_on_a_phone_and_its_review(address, open_tab, run):
    yours = engine.play_game(SEED, lambda b, *_: engine.centre_first(engine.legal_columns(b))[0])
    page = open_tab(f"{address}?seed={SEED}")
    check_readable(page, 390)
    press(page, "Enter", *yours.columns[1:])
    page.wait_for_selector("#reviewing", state="hidden")
    assert (page.inner_text("#ending"), query(page)["moves"]) == ("Game over", yours.columns)
    assert figure(page, "#score") == figure(page, "#yours") == yours.score
    assert figure(page, "#theirs") == engine.play_game(SEED, Search(1).choose).score

    luck = "luck_adjust=true", "luck.discs=0.4", "luck.reveals=0.4", "workers=1", "--json"
    words = "candidate=centre", "baseline=none", f"seeds.start={SEED}", "seeds.games=2"
    games = load_run(run(*words, *luck).summaries[0]["run_dir"]).games()
    assert figure(page, "#adjusted") == games["adjusted_score"][0] != yours.score

    costs = {}
    for at, position in enumerate(reference(SEED, yours.columns)[1]):
        values, best = Search(1).decide(*position)
        costs[at + 1] = round(values[best] - values[int(yours.columns[at])])
    worst = sorted(costs, key=costs.get, reverse=True)[:3]
    shown = page.locator("#costliest b").all_inner_texts()
    assert shown == [f"Move {number} cost {costs[number]:,}." for number in worst]
    check_readable(page, 390)

    page.locator("#costliest button").first.press("Space")
    check_shows(page, SEED, yours.columns[: worst[0] - 1])
    assert page.is_hidden("#review")


def test_two_tabs_keep_their_own_games_through_undo_reload_and_back(address, open_tab):
    one, other = open_tab(f"{address}?seed={SEED}"), open_tab(address)
    seed = int(query(other)["seed"], 16)
    for mine, theirs in zip("3324156", "0615243", strict=True):
        one.locator("#columns button").nth(int(mine)).click()
        other.keyboard.press(theirs)
    one.click("#undo")
    check_shows(one, SEED, "332415")
    check_shows(other, seed, "0615243")

    press(other, "n")
    assert query(other).keys() == {"seed"} and int(query(other)["seed"], 16) != seed
    one.reload()
    check_shows(one, SEED, "332415")
    other.go_back()
    other.wait_for_selector("#move:text('Move 8')")
    check_shows(other, seed, "0615243")

    other.fill("#seed", "0x7d000001")
    press(other, "Enter")
    assert "protected" in other.inner_text("#problem")
    check_shows(other, seed, "0615243")


def test_a_cascade_is_shown_wave_by_wave(address, open_tab):
    columns = engine.play_game(SEED, Search(1).choose, max_moves=20).columns
    chains = [reference(SEED, columns[: at + 1])[0].max_chain for at in range(len(columns))]
    at = next(at for at, waves in enumerate(chains) if waves > 1)
    page = open_tab(f"{address}?seed={SEED}&moves={columns[:at]}")
    page.evaluate("""() => {
      window.waves = [];
      const note = () => document.querySelector(".popping") && waves.push(byId("event").innerText);
      new MutationObserver(note).observe(byId("grid"), {childList: true});
    }""")
    press(page, columns[at])
    waves = [text.partition(":")[0] for text in page.evaluate("waves")]
    assert waves == [f"Wave {number + 1}" for number in range(chains[at])]
    check_shows(page, SEED, columns[: at + 1])


def test_a_hint_explains_a_switch_and_autoplay_follows_the_hints(address, open_tab, run, command):
    words = "candidate=rollout", "baseline=learned", f"seeds.start={SEED}", "seeds.games=2"
    done = run(*words, "rules.max_moves=40", "workers=1", "--json")
    games = load_run(done.summaries[0]["run_dir"]).games().groupby("arm").first()
    rollout, base = (games["columns"][arm].replace(" ", "") for arm in ("candidate", "baseline"))
    at = next(at for at in range(40) if rollout[at] != base[at])
    position = Position(*reference(SEED, rollout[:at])[1][-1])
    (told,) = command("explain", position, "policy=rollout", "--json").summaries

    page = open_tab(f"{address}?seed={SEED}&moves={rollout[:at]}")
    press(page, "h")
    assert page.inner_text(".hinted") == rollout[at]
    assert re.match(f"A switch .* {base[at]} to column {rollout[at]}", page.inner_text("#why"))
    for name in ("values", "bounds"):
        assert f"{told['reasons'][name][told['column']]:,.0f}" in page.inner_text("tr.chosen")
    for width in (390, 720):
        check_readable(page, width)

    page.keyboard.press("a")
    page.wait_for_function(f"() => game.moves.length >= {at + 2}")
    press(page, "a")
    played = query(page)["moves"]
    page.wait_for_timeout(800)  # in which it would play on
    assert (rollout.startswith(played), page.inner_text("#auto")) == (True, "Autoplay")
    check_shows(page, SEED, played)


def test_the_tree_follows_the_position_and_the_controls(address, open_tab, command):
    page = open_tab(f"{address}?seed={SEED}")
    page.select_option("#policy", "mcts")
    press(page, "3", "2")
    search = {"iterations": "60", "playouts": "2", "exploration": "0.5"}
    for name, value in search.items():
        page.fill(f"#{name}", value)
        press(page, "Tab")
    page.reload()
    page.check("#uct")
    position = Position(*reference(SEED, "32")[1][-1])
    words = (f"policy.{name}={value}" for name, value in search.items())
    (told,) = command("explain", position, "policy=mcts", *words, "--json").summaries
    rows = [row.split("\t") for row in page.locator("#children tr").all_inner_texts()[1:]]
    assert [int(row[1]) for row in rows] == told["reasons"]["visits"]
    assert page.locator("#labels .uct").count() >= 7
    for width in (390, 1280):
        check_readable(page, width)

    page.locator("#columns button").nth(5).click()
    page.wait_for_selector(f"#board[data-board='{reference(SEED, '325')[1][-1][0]}']")
    page.wait_for_selector("#where:text('Iteration 60 of 60')")
    page.focus("#canvas")
    press(page, "ArrowRight", "Enter")  # are the tree's keys now, and not the game's
    assert "column" in page.inner_text("#path")
    check_shows(page, SEED, "325")

    page.set_viewport_size({"width": 390, "height": 600})
    page.fill("#iterations", "2001")
    press(page, "Enter")
    box = page.wait_for_selector("#problem:text('must be from 7 to 2,000')").bounding_box()
    assert page.evaluate("scrollY") > 100 and 0 <= box["y"] <= 600 - box["height"]


def test_keys_go_to_the_list_while_it_is_typed_in_and_otherwise_to_the_game(address, open_tab):
    page = open_tab(f"{address}?seed={SEED}")
    press(page, "Enter")
    check_shows(page, SEED, "3")
    page.focus("#policy")
    press(page, *"learned_v2")
    assert (page.input_value("#policy"), page.inner_text("#auto")) == ("learned_v2", "Autoplay")
    check_shows(page, SEED, "3")

    page.click("#policy")
    page.select_option("#policy", "centre")
    press(page, "Escape", "5", "1")
    page.click("#undo")
    press(page, "Enter")
    page.check("#coach")
    press(page, "Enter")
    check_shows(page, SEED, "3511")
    page.focus("#undo")
    press(page, "Enter")
    check_shows(page, SEED, "351")


# Starts a program that never ends, says so in a file, and holds the GIL for good.
STUCK = """
import ctypes, os, pathlib, subprocess

def pick(position):
    child = subprocess.Popen(["sleep", "600"])
    pathlib.Path("marks", f"{os.getpid()} {child.pid}").touch()
    ctypes.PyDLL(None).sleep(600)
"""


def test_a_policy_that_never_answers_holds_up_neither_the_page_nor_ctrl_c(tmp_path, open_tab):
    (marks := tmp_path / "marks").mkdir()
    (tmp_path / "stuck.py").write_text(STUCK)

    def running():
        pids = [int(pid) for mark in marks.iterdir() for pid in mark.name.split()]
        return sum(map(is_running, pids))

    words = "hints=python", "hints.target=stuck.py:pick", f"seed={SEED}"
    with serving(tmp_path, *words) as (_, address):
        page = open_tab(address)
        press(page, "h")
        page.wait_for_selector("#waited:text('is thinking')")
        wait_for(running)
        page.click("#stop")
        wait_for(lambda: not running())

        tabs = [page, *(open_tab(address) for _ in range(3))]
        for tab in tabs:
            press(tab, "h")
        wait_for(lambda: running() == 2 * len(tabs))
        refused = page.request.post(address.partition("?")[0] + "hint", data="{}")
        assert (refused.status, "at most 4" in refused.json()["error"]) == (429, True)
        press(page, "3", "4")
        check_shows(page, SEED, "34")
        assert running()
    wait_for(lambda: not running())
    press(page, "5")
    assert "The server does not answer" in page.inner_text("#problem")
