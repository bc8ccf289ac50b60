from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from drop7 import Position
from experiments.viewer import tree_page
from policies import MctsSettings
from tests.experiments.pages import check_readable
from tests.samples import RULES

pytestmark = pytest.mark.slow

POSITION = Position("0061400/0011700/2773100/2221139/8989888", 4, 2)  # is not canonical
ITERATIONS = 80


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

    before, root = box(), box('[data-node="0"]')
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


def test_a_long_search_is_drawn_in_part_and_in_few_steps(explained, monkeypatch):
    monkeypatch.setattr(tree_page, "MAX_NODES", 30)
    monkeypatch.setattr(tree_page, "MAX_STEPS", 50)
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
