from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from drop7 import Position
from experiments.viewer import explain
from policies import MctsSettings
from tests.experiments.pages import check_readable
from tests.samples import RULES

pytestmark = pytest.mark.slow

POSITION = Position("0061400/0011700/2773100/2221139/8989888", 4, 2)  # is not canonical
ITERATIONS = 80
ROOT = '[data-node="0"]'


@pytest.fixture
def explained(command, open_page):
    def opened():
        words = "policy=mcts", f"policy.iterations={ITERATIONS}", "--out", "tree.html", "--json"
        (told,) = command("explain", POSITION, *words).summaries
        return told, open_page(Path("tree.html").resolve())

    return opened


def table(page):
    return [row.split("\t") for row in page.locator("#children tr").all_inner_texts()[1:]]


def test_the_page_shows_the_tree_as_it_was_after_any_iteration(explained):
    told, page = explained()
    policy = MctsSettings(iterations=ITERATIONS).build(RULES)
    assert page.inner_text("#children .best").startswith(f"column {told['column']}")
    assert page.locator("#labels .uct").count() == 0
    page.check("#uct")
    for iterations in (ITERATIONS, 1, 33):
        page.fill("#slider", str(iterations - 1))
        tree = policy.tree(POSITION, iterations)
        tried = sorted(np.flatnonzero(tree.parents == 0), key=lambda node: tree.columns[node])
        assert page.locator(".node").count() == len(tree)
        assert page.locator("#labels .uct").count() >= len(tried)
        for node, (name, visits, value, score) in zip(tried, table(page), strict=True):
            assert (name, int(visits)) == (f"column {tree.columns[node]}", tree.visits[node])
            assert float(value.replace(",", "")) == pytest.approx(tree.values[node], abs=0.6)
            assert float(score) == pytest.approx(tree.scores[node], abs=0.001)


def test_the_tree_can_be_zoomed_panned_and_clicked(explained):
    told, page = explained()

    def box(selector=".node.best"):
        return page.locator(selector).first.bounding_box()

    before, root = box(), box(ROOT)
    assert before["width"] > box(".chance:not(.best)")["width"]
    page.mouse.move(root["x"] - 200, root["y"])
    page.mouse.down()
    page.mouse.move(root["x"] - 160, root["y"] + 30)
    page.mouse.up()
    assert (box()["x"] - before["x"], box()["y"] - before["y"]) == pytest.approx((40, 30), abs=0.1)
    spread = "Math.max(...[...document.querySelectorAll('.node')].map((n) => n.getBBox().x))"
    unzoomed = page.evaluate(spread)
    page.mouse.wheel(0, -300)
    page.wait_for_function(f"(least) => {spread} > least", arg=1.5 * unzoomed)
    page.click("#fit")
    assert box() == pytest.approx(before)
    page.click(".node.best")
    assert page.inner_text("#path").endswith(f"column {told['column']}")
    assert sum(int(row[1]) for row in table(page)) == max(told["reasons"]["visits"])


def drag(page, *fingers):
    """Move real touches, each from one point to another. Playwright itself can only tap."""
    session = page.context.new_cdp_session(page)
    for share in np.linspace(0, 1, 6):
        points = [(start + share * (end - start)).tolist() for start, end in fingers]
        touches = [{"id": at, "x": x, "y": y} for at, (x, y) in enumerate(points)]
        kind = "touchMove" if share else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
    page.wait_for_timeout(200)  # or it is a fling, and the next tap only stops that
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def centre(page, selector):
    box = page.locator(selector).first.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_the_tree_can_be_panned_zoomed_and_walked_by_keyboard(explained):
    told, page = explained()
    page.set_viewport_size({"width": 1280, "height": 500})  # so that a key could scroll the page

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.inner_text("#path").split(" \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ")

    def offset(selector):
        return centre(page, selector) - centre(page, "#canvas")

    page.focus("#fit")
    press("Tab")
    scrolled, best = page.evaluate("scrollY"), offset(".node.best")
    press("ArrowRight", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp")
    assert offset(ROOT) == pytest.approx([-48, -96], abs=0.5)
    press("Home", "+", "+", "-")
    assert offset(".node.best") == pytest.approx(1.5 * best, abs=0.5)
    assert page.evaluate("scrollY") == scrolled

    column = told["column"]
    assert press("Enter") == ["root", f"column {column}"]
    assert press("Shift+ArrowRight")[-1] == f"column {(column + 1) % 7}"
    assert press("Shift+ArrowLeft", "Shift+ArrowLeft")[-1] == f"column {(column - 1) % 7}"
    assert len(press(*"++++++", "Enter")) == 3
    box = page.locator("#canvas").bounding_box()
    assert (abs(offset(".node.selected")) <= [box["width"] / 2, box["height"] / 2]).all()
    assert press("Backspace", "Backspace", "Backspace") == ["root"]

    assert press("Tab", "Tab", "Enter") == ["root", "column 1"]  # by the table's buttons
    assert len(press("Enter")) == 3
    page.focus("#up")
    assert press("Enter", "Enter", "Enter") == ["root", "column 0"]


def test_the_tree_can_be_dragged_pinched_and_tapped_on_a_phone(explained, browser):
    told, _ = explained()
    phone = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
    with browser.new_context(offline=True, **phone) as context:
        page = context.new_page()
        page.goto(Path("tree.html").resolve().as_uri())
        root = centre(page, ROOT)
        drag(page, (root, root - [0, 90]))
        assert centre(page, ROOT) == pytest.approx(root - [0, 90], abs=1)
        assert (page.evaluate("scrollY"), page.inner_text("#path")) == (0, "root")

        page.tap("#fit")
        assert centre(page, ROOT) == pytest.approx(root, abs=1)
        reach, apart = centre(page, ".node.best") - root, np.array([30, 0])
        drag(page, (root - apart, root - 2 * apart), (root + apart, root + 2 * apart))
        assert centre(page, ".node.best") - root == pytest.approx(2 * reach, abs=2)
        assert (page.evaluate("visualViewport.scale"), page.inner_text("#path")) == (1, "root")
        page.touchscreen.tap(*centre(page, ".node.best"))
        assert page.inner_text("#path").endswith(f"column {told['column']}")
        page.touchscreen.tap(root[0] + page.locator(ROOT).bounding_box()["width"] / 2 + 4, root[1])
        assert page.inner_text("#path") == "root"  # a near miss

        beside = centre(page, "#board")
        drag(page, (beside, beside - [0, 150]))
        page.wait_for_function("() => scrollY > 0")


def test_a_long_search_is_drawn_in_part_and_in_few_steps(explained, monkeypatch):
    monkeypatch.setattr(explain, "MAX_NODES", 30)
    monkeypatch.setattr(explain, "MAX_STEPS", 50)
    _, page = explained()
    assert page.locator(".node").count() == 30
    assert "least visited nodes are not drawn" in page.inner_text("body")
    assert page.inner_text("#where") == f"Iteration {ITERATIONS} of {ITERATIONS}"
    assert int(page.get_attribute("#slider", "max")) < 20


def test_only_a_tree_is_written(command):
    done = command("explain", POSITION, "policy=centre", "--out", "tree.html")
    assert (done.status, "policy=mcts" in done.err) == (2, True)


def test_no_label_covers_another_at_any_width_or_iteration(explained):
    _, page = explained()
    page.check("#uct")
    for width in (390, 720, 1280):
        check_readable(page, width)
        for step in (6, 30, ITERATIONS - 1):
            page.fill("#slider", str(step))
            boxes = page.eval_on_selector_all(
                "#labels text", "(all) => all.map((each) => each.getBoundingClientRect().toJSON())"
            )
            assert page.locator("#labels .uct").count() >= 7
            for a, b in combinations(boxes, 2):
                across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                assert min(across, down) <= 0
