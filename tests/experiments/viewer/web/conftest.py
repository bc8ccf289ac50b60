import pytest

from tests.experiments.viewer.web.serving import serving


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    """Of a server with rollouts for hints, and a rival and judge that the reference can check."""
    cheap = "rival=fair", "rival.depth=1", "judge=fair", "judge.depth=1"
    with serving(tmp_path_factory.mktemp("web"), "hints=rollout", *cheap) as (_, address):
        yield address


@pytest.fixture
def open_tab(browser):
    """Opens tabs of one browser. The test fails on a script's error, or a request to elsewhere."""
    context, faults = browser.new_context(reduced_motion="reduce"), []
    context.set_default_timeout(30_000)  # a policy may have to be compiled

    def opened(url):
        page, own = context.new_page(), url.partition("?")[0]
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(url)
        page.wait_for_selector("#game[aria-busy=false]")
        return page

    yield opened
    context.close()
    assert faults == []
