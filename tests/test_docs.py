import json
import re
import tomllib
from pathlib import Path

import pytest

from docs import make_api
from docs.figures import strength
from experiments import cli

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def python_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(python_of, PAGES)), ids=lambda page: page.name)
def test_a_pages_python_runs(page, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    exec(python_of(page), {"__name__": "__main__"})
    assert capsys.readouterr().out


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def resolves(target, folder, page=None):
    """Whether the file exists, and has the heading that GitHub would make the #anchor from."""
    path, _, anchor = target.partition("#")
    file = folder / path if path else page
    if not (anchor and file.exists()):
        return file.exists()
    headings = re.findall(r"^#+ (.*)", prose_of(file), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links_of(page):
    return re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose_of(page))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_links_only_to_files_and_headings_that_exist(page):
    assert [link for link in links_of(page) if not resolves(link, page.parent, page)] == []


def test_a_link_to_a_missing_page_or_heading_does_not_resolve():
    links = "docs/rules.md#chance", "docs/rules.md#chances", "docs/rule.md#chance", "docs/rule.md"
    assert [resolves(link, PROJECT) for link in links] == [True, False, False, False]


def test_the_source_names_only_pages_that_exist():
    """In comments, configs, templates and the messages that drop7 prints."""
    named = {
        (str(file.relative_to(PROJECT)), link)
        for folder in ("drop7", "policies", "experiments", "conf", "examples", "docs")
        for file in (PROJECT / folder).rglob("*")
        if file.suffix in (".py", ".yaml", ".html", ".js", ".ipynb")
        for link in re.findall(r"\bdocs/[\w/-]+\.\w+(?:#[\w-]+)?", file.read_text())
    }
    assert named
    assert [(file, link) for file, link in named if not resolves(link, PROJECT)] == []


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert {f"docs/{page.name}" for page in pages} - set(links_of(readme)) == set()


def test_the_architecture_names_only_paths_that_exist():
    paths = re.findall(
        r"`(?:python )?([\w.-]*/[\w./-]*)`", prose_of(PROJECT / "docs/architecture.md")
    )
    assert len(paths) > 50
    assert [path for path in paths if not (PROJECT / path).exists()] == []


@pytest.mark.parametrize("package", ["experiments", "policies"])
def test_the_architecture_has_the_layers_that_are_enforced(package):
    linter = tomllib.loads((PROJECT / "pyproject.toml").read_text())["tool"]["importlinter"]
    (contract,) = (each for each in linter["contracts"] if each.get("containers") == [package])
    page = prose_of(PROJECT / "docs/architecture.md")
    rows = page.partition(f"| In `{package}/` |")[2].partition("\n\n")[0].splitlines()[2:]
    shown = [set(re.findall(r"\w+", row.split("|")[1])) for row in rows]
    enforced = [set(re.findall(r"\w+", layer)) for layer in contract["layers"]]
    assert shown == enforced, "update the table of layers in docs/architecture.md"


def test_the_api_reference_is_what_the_docstrings_say():
    is_current = (PROJECT / "docs/api.md").read_text(encoding="utf-8") == make_api.page()
    assert is_current, "docs/api.md is out of date. Write it again with: python docs/make_api.py"


def test_the_readmes_results_are_those_of_the_manual():
    results = re.findall(r"[+-]?[\d,]+ ± [\d,]*\d", (PROJECT / "README.md").read_text())
    manual = (PROJECT / "docs/policies.md").read_text()
    assert results
    assert [result for result in results if result not in manual] == []


@pytest.mark.slow
def test_the_diagram_shows_the_decision_that_its_page_explains(capsys):
    page = (PROJECT / "docs/how-it-works.md").read_text()
    assert (
        cli.main([*re.search(r"^drop7 (explain .*)", page, re.MULTILINE)[1].split(), "--json"]) == 0
    )
    decision = json.loads(capsys.readouterr().out)
    assert (decision["base_column"], decision["column"]) == (4, 5)
    values, bound = decision["reasons"]["values"], decision["reasons"]["bounds"][5]
    diagram = (PROJECT / "docs/decision.svg").read_text()
    assert all(f"{each:,.0f}<" in diagram for each in (*values, values[5] - values[4], bound))


def test_the_tables_of_policies_name_each_and_give_the_scores_of_its_run():
    page = "".join((PROJECT / "docs" / name).read_text() for name in strength.PAGES)
    names = {file.stem for file in PROJECT.glob("conf/policy/*.yaml")}
    assert names - set(re.findall(r"`(\w+)`", page)) == set()
    rows = re.findall(r"\| ([\d,]+ ± .+) \| [\d.]+ \| `(\w+)` \|$", page, re.MULTILINE)
    assert len(rows) == len(re.findall(r"\| [\d,]+ ± ", page)) == len(strength.ROW.findall(page))
    for cells, run in rows:
        summary = json.loads((PROJECT / "results/findings" / run / "summary.json").read_text())
        assert cells in map(scores_of, filter(None, map(summary.get, ("candidate", "baseline"))))


def scores_of(arm):
    best = arm.get("adjusted", arm)
    mean, bound = best["mean_score"], best["upper"] - best["mean_score"]
    return f"{mean:,.0f} ± {bound:,.0f} | {arm['mean_score']:,.0f} | {arm['games']:,}"
