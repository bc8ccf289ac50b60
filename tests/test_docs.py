import json
import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def python_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.mark.parametrize("page", list(filter(python_of, PAGES)), ids=lambda page: page.name)
def test_a_pages_python_runs(page, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    exec(python_of(page), {"__name__": "__main__"})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_links_only_to_files_that_exist(page):
    targets = re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]+)', page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_policies_names_each_and_gives_the_scores_of_its_run():
    page = (PROJECT / "docs/policies.md").read_text()
    names = {file.stem.removesuffix("_v1") for file in PROJECT.glob("conf/policy/*.yaml")}
    assert set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) >= names
    rows = re.findall(r"\| ([\d,]+ ± .+) \| [\d.]+ \| `(\w+)` \|$", page, re.MULTILINE)
    assert len(rows) == page.count(" ± ") - 1  # the other is in the legend
    for cells, run in rows:
        summary = json.loads((PROJECT / "results/findings" / run / "summary.json").read_text())
        assert cells in map(scores_of, filter(None, map(summary.get, ("candidate", "baseline"))))


def scores_of(arm):
    best = arm.get("adjusted", arm)
    mean, bound = best["mean_score"], best["upper"] - best["mean_score"]
    return f"{mean:,.0f} ± {bound:,.0f} | {arm['mean_score']:,.0f} | {arm['games']:,}"
