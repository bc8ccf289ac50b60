import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", ["rules", "policies"])
def test_a_pages_python_runs(name, capsys):
    blocks = re.findall(
        r"```python\n(.*?)```", (PROJECT / f"docs/{name}.md").read_text(), re.DOTALL
    )
    exec("\n".join(blocks), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_links_only_to_files_that_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
