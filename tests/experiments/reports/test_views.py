"""What holds for the view of any kind of result: its charts, its files and its pages."""

import csv
import io
import re
from itertools import combinations, pairwise
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image

from drop7 import SettingError
from experiments.reports.chart import Axis, Chart, Scale
from experiments.reports.figures import draw
from experiments.reports.output import ENDINGS, as_latex, page
from experiments.reports.view import Section, Table, Text, View


def view_of(*charts, **parts):
    return View(name="a $name$ <b>", sections=lambda: [Section("Charts", charts)], **parts)


def crowded():
    chart = Chart("Cost", Axis("ms", log=True), Axis("score"), name="candidate.cost")
    for place, (x, y) in enumerate(np.random.default_rng(1).normal(5, 0.1, (16, 2))):
        chart.dot(x, y, "candidate", "tip", f"#{place}")
    chart.dot(1, 1, "baseline", "tip", "learned_v1 D1")
    chart.dot(9, 9, "baseline", "tip", "a text in the corner, too long for a line")
    return chart


def overlapping(boxes):
    """List the pairs of boxes (left, low, right, high) that share more than a pixel each way."""
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if all(min(a[i + 2], b[i + 2]) - max(a[i], b[i]) > 1 for i in (0, 1))
    ]


@pytest.mark.parametrize("log", [False, True])
def test_a_dot_stands_at_the_ticks_that_name_its_values(log):
    chart = Chart("title", Axis(log=log), Axis())
    for x, y in ((100, 20_000), (1, -35_000), (420, 55_000)):
        chart.dot(x, y, "raw", "tip")
    svg = str(chart.svg())
    x, y = re.search(r'cx="(.*?)" cy="(.*?)"', svg).groups()
    assert re.search(rf'd="M{x},\d+V\d+"/><text[^>]*>100<', svg)
    assert re.search(rf'd="M\d+,{y}H\d+"/><text[^>]*>20k<', svg)


def test_a_logarithmic_axis_has_several_ticks_that_say_their_values_whatever_its_range():
    for low, decades in np.random.default_rng(2).uniform((-4, 0), (3, 2.5), (300, 2)):
        ticks = Scale(Axis(log=True), [10 ** np.array([low, low + decades**2])]).ticks(48)
        assert len(ticks) >= 3
        for value, text in ticks:
            said = float(text.replace(",", "").replace("k", "e3").replace("M", "e6"))
            assert said == pytest.approx(value)


@pytest.mark.parametrize("settings", [1, 9])
def test_long_names_lose_no_value_and_do_not_cover_one_another(settings):
    same = " confidence=0.9" * settings
    names = [f"{same} tapes={place}{same}".strip() for place in range(12)]
    chart = Chart("The runs in order", Axis("difference"), Axis(names=names))
    for place in range(len(names)):
        chart.dot(place, place, "candidate", "")
    figure = draw([chart])
    figure.draw_without_rendering()
    labels = figure.axes[0].get_yticklabels()
    assert [label.get_text().replace("\n", " ") for label in labels] == names
    assert all(a.y1 <= b.y0 for a, b in pairwise(label.get_window_extent() for label in labels))
    lines = [each.text for each in ElementTree.fromstring(chart.svg()).iter("text")]
    assert " ".join(names) in " ".join(lines)


def test_the_texts_of_crowded_dots_stand_apart_in_a_figure():
    figure = draw([crowded()])
    figure.draw_without_rendering()
    boxes = [text.get_window_extent().extents for text in figure.axes[0].texts]
    assert (len(boxes), overlapping(boxes)) == (18, [])


@pytest.mark.parametrize(
    "add",
    [
        lambda chart: chart.band([1, 3], [1, 1], [2, 3], "adjusted"),
        lambda chart: chart.bins(np.array([1, 2, 3]), np.array([2, 3]), "baseline"),
        lambda chart: chart.rule(x=2.2, style="fail dashed"),
        lambda chart: chart.line([1, 3], [1, 3], "zero dashed"),
        lambda chart: chart.dot(2, 2, "none hollow", "tip"),
    ],
)
def test_a_figure_shows_every_kind_of_mark(add):
    chart = Chart("title", Axis(ticks=[0, 4]), Axis(ticks=[0, 4]))
    empty = draw([chart])._repr_png_()
    add(chart)
    assert draw([chart])._repr_png_() != empty


def test_a_view_is_saved_by_the_ending_of_a_file(tmp_path):
    rows = [{"lap": 1}, {"lap": 2, "score": 0.25}]
    view = view_of(crowded(), rows=rows, tables=[Table(["lap"], [["1"], ["2"]])])
    files = {ending: view.save(tmp_path / f"a{ending}").read_bytes() for ending in ENDINGS}
    table = list(csv.reader(files[".csv"].decode().splitlines()))
    assert table == [["lap", "score"], ["1", ""], ["2", "0.25"]]
    assert b"| 2 |" in files[".md"] and rb"2 \\" in files[".tex"]
    assert b"learned_v1 D1" in files[".svg"] and b"learned_v1 D1" in files[".html"]
    assert Image.open(io.BytesIO(files[".png"])).width > 800
    with mpl.rc_context({"pdf.fonttype": 3}):  # matplotlib's default
        view.figure("cost").savefig(tmp_path / "own.pdf")
    assert (tmp_path / "own.pdf").read_bytes() == files[".pdf"]
    assert b"Type3" not in files[".pdf"]
    for file, problem in (("a.docx", "must end in"), ("a.tex", "no table"), ("a.pdf", "no charts")):
        with pytest.raises(SettingError, match=problem):
            view_of().save(tmp_path / file)


def test_latex_spells_any_label_in_ascii():
    table = Table(["run"], [["λ=0.7 Δ≥1 cafe\u0301 Ž 雪"]], 1)
    expected = r"$\lambda$=0.7 $\Delta$$\geq$1 caf\'{e} \v{Z} {[}U+96EA{]} \\"
    assert expected in as_latex(table).splitlines()


def test_latex_escapes_text_and_sets_signs():
    table = Table(["run", "gain"], [[r"[a]_b & 5% \c--d <", "-1,200"]], 1, ["one\nline"])
    lines = as_latex(table).splitlines()
    assert lines[1:3] == [r"% one\nline", r"\begin{tabular}{lr}"]
    assert lines[6] == r"{[}a{]}\_b \& 5\% \textbackslash{}c-{}-d \textless{} & $-$1,200 \\"


@pytest.mark.slow
def test_a_page_keeps_texts_apart_and_shows_which_way_a_table_scrolls(open_page, tmp_path):
    wide = Table(["a long heading"] * 12, [["1"] * 12], id="wide")
    narrow = Table(["a"], [["1"]], id="narrow")
    (file := tmp_path / "a.html").write_text(
        page(view_of(crowded(), tables=[wide, narrow])), "utf-8"
    )
    opened = open_page(file)
    boxes = opened.locator("svg > text").evaluate_all(
        """all => all.map(text => text.getBBox())
            .map(b => [b.x, b.y + 1, b.x + b.width, b.y + b.height - 1])"""
    )
    assert len(boxes) > 18 and overlapping(boxes) == []

    def shaded_edges(name):
        image = Image.open(io.BytesIO(opened.locator(f"#{name} .scroll").screenshot())).convert("L")
        return [image.getpixel((x, 2)) < 200 for x in (2, image.width - 3)]

    opened.set_viewport_size({"width": 390, "height": 800})
    assert (shaded_edges("narrow"), shaded_edges("wide")) == ([False, False], [False, True])
    opened.locator("#wide .scroll").evaluate("each => each.scrollLeft = 9999")
    assert shaded_edges("wide") == [True, False]


@pytest.mark.slow
def test_a_view_in_a_notebook_styles_nothing_but_itself(open_page, tmp_path):
    table = Table(["run", "verdict"], [["<img src=x>", "pass"]], notes=["A note."])
    view = view_of(tables=[table], conclusion=[Text("Good.", "pass")], confirm="drop7 run")
    own = '<p class="pass note">a</p><pre>b</pre><table class="table"><tr><td class=text>c</table>'
    looks = """all => all.map(each =>
        ["color", "font", "margin", "padding", "textAlign", "background"]
        .map(name => getComputedStyle(each)[name]))"""
    seen = []
    for name, shown in (("without", ""), ("with", view._repr_html_())):
        (file := tmp_path / f"{name}.html").write_text(f"<main>{own}</main>{shown}", "utf-8")
        opened = open_page(file)
        seen.append(opened.locator("body, main *").evaluate_all(looks))
    assert seen[0] == seen[1]
    text = opened.locator(".drop7-view").inner_text()
    assert all(each in text for each in (view.name, "<img src=x>", "A note.", "Good.", "drop7 run"))
