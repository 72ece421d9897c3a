"""The built book in headless Chromium, with no network. Run `make book` first."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parents[1]
HTML = ROOT / "_build" / "html"
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [CONTENTS["root"], *(chapter["file"] for part in CONTENTS["parts"] for chapter in part["chapters"])]
PROSE = """() => {
    const article = document.querySelector('article').cloneNode(true);
    article.querySelectorAll('pre, code, script, style, mjx-container').forEach(each => each.remove());
    return article.textContent;
}"""


@pytest.fixture(scope="module")
def address():
    assert HTML.exists(), "run `make book` first"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=HTML)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, address):
    """A phone's page. It may ask nothing of any other host, and none of its requests or scripts may fail."""
    faults = []

    def local_only(route):
        if route.request.url.startswith(address):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with browser.new_context(viewport={"width": 375, "height": 800}) as context:
        context.route("**/*", local_only)
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error.message))
        tab.on("response", lambda response: response.status >= 400 and faults.append(response.url))
        yield tab
    assert not faults


@pytest.mark.parametrize("name", PAGES)
def test_the_page_renders_whole(page, address, name):
    page.goto(f"{address}/{name}.html")
    page.wait_for_function("[...document.querySelectorAll('.math')].every(each => each.querySelector('mjx-container'))")
    assert page.locator("mjx-merror, .stderr, .traceback, .problematic").count() == 0
    prose = page.evaluate(PROSE)
    assert not [mark for mark in ("$", "\\", "{eval}", "{ref}", "np.float", "\x1b", "Alias for") if mark in prose]
    for image in page.locator("article .cell_output img:not(.animation img)").all():
        assert " " in image.get_attribute("alt") and image.evaluate("image => image.naturalWidth")
    edges = page.locator("article img").evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
    assert max(edges, default=0) <= 375
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("name", PAGES)
def test_links_within_the_book_lead_somewhere(name):
    source = HTML / f"{name}.html"
    for link in BeautifulSoup(source.read_text("utf-8"), "html.parser").select("article a[href]"):
        url = urlsplit(link["href"])
        if not url.scheme:
            target = (source.parent / url.path if url.path else source).read_text("utf-8")
            assert not url.fragment or f'id="{unquote(url.fragment)}"' in target, link


def test_search_finds_a_chapter(page, address):
    page.goto(f"{address}/search.html?q=Gillespie")
    page.locator("#search-results a[href*='lattice-model']").first.wait_for()
