"""The files of `drop7 compare --out`, read back by other programs."""

import csv
import html
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from experiments import load_runs
from tests.experiments.pages import check_readable

pytestmark = pytest.mark.slow
ODD = r"=1+1, a|b_c *d* $e$ <i>&amp; 50% \f{g} é"
ROLLOUT = ("candidate=rollout", "candidate.horizon=2", "seeds.games=4", "rules.max_moves=20")
AXES = ("candidate.switch.confidence=0.6,0.9", "candidate.switch.threshold=0,500")


@pytest.fixture
def sweep(run):
    return run("-m", "name=grid", "workers=1", *ROLLOUT, *AXES, "--json").summaries


def svg_texts(file):
    return ["".join(each.itertext()) for each in ElementTree.parse(file).iterfind(".//{*}text")]


def test_json_and_csv_hold_the_ranking_unrounded(sweep, command):
    record = json.loads(command("compare", "grid", "--json", "--out", "r.csv").out)
    best_first = sorted(sweep, key=lambda each: -each["paired"]["score_diff"])
    rows = list(csv.DictReader(Path("r.csv").read_text().splitlines()))
    for summary, entry, row in zip(best_first, record["ranking"], rows, strict=True):
        assert entry["run"] == row["run"] == summary["id"]
        assert entry["difference"] == float(row["difference"]) == summary["paired"]["score_diff"]
        assert entry["lower"] == summary["paired"]["lower"]
        assert summary["sweep"]["varied"].items() <= entry.items()
    assert len(record["pairs"]) == 6


def test_figures_are_written_in_each_format_and_repeat_exactly(sweep, command):
    outs = [word for kind in ("pdf", "png", "svg") for word in ("--out", f"f.{kind}")]
    assert command("compare", "grid", *outs, "--chart", "switch.confidence").status == 0
    pdf = Path("f.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"Type3" not in pdf
    assert Image.open("f.png").width > 800
    assert {"Effect against confidence", "threshold=500.0"} <= set(svg_texts("f.svg"))
    assert "Strength against cost" not in svg_texts("f.svg")
    command("compare", "grid", "--out", "f.pdf", "--chart", "candidate.switch.confidence")
    assert Path("f.pdf").read_bytes() == pdf


def test_latex_has_a_column_for_each_factor(sweep, command):
    command("compare", "grid", "--out", "t.tex")
    lines = [x.split(" & ") for x in Path("t.tex").read_text().splitlines() if " & " in x]
    assert lines[0][1:4] == ["confidence", "threshold", "games"]
    varied = [list(map(str, each["sweep"]["varied"].values())) for each in sweep]
    assert sorted(line[1:3] for line in lines[1:]) == varied


@pytest.mark.parametrize("place", ["audits", "tunings", "models"])
def test_a_result_of_any_kind_is_written_as_every_file(command, place):
    (folder,) = (Path(__file__).parents[3] / "formats" / "2" / place).iterdir()
    outs = [word for kind in ("html", "csv", "tex", "svg") for word in ("--out", f"t.{kind}")]
    done = command("compare", folder, *outs, "--json")
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert len(rows) == len(json.loads(done.out)["ranking"]) > 0
    assert r"\midrule" in Path("t.tex").read_text()
    titles = re.findall("<figcaption>(.*)", html.unescape(Path("t.html").read_text("utf-8")))
    assert titles and all(title in " ".join(svg_texts("t.svg")) for title in titles)


def test_a_name_stays_text_in_every_file(run, command):
    Path("odd.yaml").write_text(json.dumps({"name": ODD}))
    folders = [run(word, "--json").summaries[0]["run_dir"] for word in ("odd.yaml", "name=b")]
    outs = [word for kind in ("csv", "md", "svg") for word in ("--out", f"t.{kind}")]
    assert command("compare", *folders, *outs).status == 0
    labels = [row["label"] for row in csv.DictReader(Path("t.csv").read_text("utf-8").splitlines())]
    assert labels == [f"'{ODD}", "b"]
    page = MarkdownIt("commonmark").enable("table").render(Path("t.md").read_text("utf-8"))
    assert ODD in [cell.text for cell in ElementTree.fromstring(f"<p>{page}</p>").iter("td")]
    assert f"#1 {ODD}" in " ".join(svg_texts("t.svg"))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--out", "a.docx"], "end in .html, .csv"),
        (["--out", "a.pdf", "--chart", "costs"], "did you mean cost?"),
        (["--chart", "cost"], "needs an --out"),
        (["--out", "RUN/games.csv"], "holds the games of a run"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_written(run, command, words, said):
    folder = run("--json").summaries[0]["run_dir"]
    done = command("compare", folder, "--out", "ok.md", *(w.replace("RUN", folder) for w in words))
    assert (done.status, said in done.err, Path("ok.md").exists()) == (2, True, False)


def test_runs_of_one_name_are_labelled_by_what_differs(run, command):
    for words in (
        ["candidate.tapes=7"],
        ["candidate.tapes=14"],
        ["candidate.tapes=14", "tags.by=x"],
    ):
        run("name=app", "workers=1", *ROLLOUT, *words)
    ranking = json.loads(command("compare", *(r.folder for r in load_runs()), "--json").out)
    labels = {entry["label"] for entry in ranking["ranking"]}
    assert labels == {"tapes=7", "tapes=14", "tapes=14 tags.by=x"}


@pytest.mark.parametrize("width", [390, 720])
def test_pages_are_readable_on_a_narrow_screen_and_in_the_dark(sweep, command, open_page, width):
    command("compare", "grid", "--out", "c.html")
    for file in (Path("c.html").resolve(), Path(sweep[0]["run_dir"], "report.html")):
        page = open_page(file)
        check_readable(page, width)
        tallest = "Math.max(...[...document.querySelectorAll('td')].map((c) => c.offsetHeight))"
        assert page.evaluate(tallest) < 110  # no name or command is squeezed into a ribbon
