"""The built book in headless Chromium, with no network. Run `make book` first."""

import re
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from cellmig.plots.style import STYLE, WIDTH
from publishing import sources

pytestmark = pytest.mark.browser
HTML = sources.ROOT / "_build" / "html"
PAGES = list(map(sources.page_name, sources.pages()))
NOTEBOOKS = [sources.page_name(page) for page in sources.pages() if sources.is_notebook(page)]
SLIDERS = [
    sources.page_name(page)
    for page in sources.pages()
    if sources.is_notebook(page) and "plots.slider(" in page.read_text("utf-8")
]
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

    with browser.new_context(viewport={"width": 375, "height": 800}, has_touch=True) as context:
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
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("name", PAGES)
def test_links_within_the_book_lead_somewhere(name):
    source = HTML / f"{name}.html"
    for link in BeautifulSoup(source.read_text("utf-8"), "html.parser").select("article a[href]"):
        url = urlsplit(link["href"])
        if not url.scheme:
            target = (source.parent / url.path if url.path else source).read_bytes()
            assert not url.fragment or f'id="{unquote(url.fragment)}"'.encode() in target, link


@pytest.mark.parametrize("width", [390, 940])
def test_the_menu_leads_to_a_chapter(page, address, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{address}/chapters/introduction.html")
    page.locator(".primary-toggle:visible").tap()
    page.locator("#pst-primary-sidebar-modal").get_by_role("link", name="Adhesion and repulsion").tap()
    expect(page.locator("article h1")).to_contain_text("Adhesion and repulsion")


@pytest.mark.parametrize(
    ("word", "chapter"),
    [("Gillespie", "lattice-model"), ("necrosis", "live-fraction"), ("necrotic", "growth-equations")],
)
def test_search_finds_a_chapter_and_quotes_no_tex(page, address, word, chapter):
    page.goto(f"{address}/chapters/introduction.html")
    page.locator(".bd-header-article .search-button__button").tap()
    page.keyboard.type(f"{word}\n")
    found = page.locator(f"#search-results li:has(a[href*='/{chapter}'], a[href^='{chapter}']) .context").first
    expect(found).to_contain_text(re.compile(word, re.IGNORECASE))
    assert "\\" not in page.locator("#search-results").inner_text()


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_chapter_downloads_as_a_notebook_with_its_results(page, address, name):
    page.goto(f"{address}/{name}.html")
    page.get_by_role("button", name="Download this page").tap()
    with page.expect_download() as download:
        page.get_by_role("link", name=".ipynb").tap()
    assert download.value.suggested_filename == f"{name.rpartition('/')[2]}.ipynb"
    cells = nbformat.read(download.value.path(), as_version=4).cells
    assert any("image/png" in output.get("data", {}) for cell in cells for output in cell.get("outputs", []))


def test_the_site_carries_the_package(page, address):
    page.goto(f"{address}/chapters/how-to/install.html")
    with page.expect_download() as download:
        page.get_by_role("link", name=".whl").tap()
    assert "cellmig/__init__.py" in zipfile.ZipFile(download.value.path()).namelist()


def test_a_solution_and_a_folded_cell_open(page, address):
    page.goto(f"{address}/chapters/live-fraction.html")
    answer, code = page.get_by_text("needs a root finder"), page.locator("details.hide .cell_input").first
    expect(code).to_be_hidden()
    page.locator("details.hide summary").first.tap()
    expect(code).to_be_visible()
    solution = page.locator(".solution", has=answer)
    folded = solution.bounding_box()["height"]
    solution.locator(".toggle-button").tap()
    expect(answer).to_be_visible()
    assert solution.bounding_box()["height"] > 2 * folded


def test_a_figures_labels_can_be_read_on_a_phone_and_a_tap_shows_it_whole(page, address):
    page.goto(f"{address}/chapters/live-fraction.html")
    figure, label_inches = page.locator("#fig-live-fraction img"), STYLE["font.size"] / 72
    assert figure.bounding_box()["width"] * label_inches / WIDTH >= 11
    page.locator("#fig-live-fraction .zoom").tap()
    assert figure.bounding_box()["width"] <= 375


@pytest.mark.parametrize("name", SLIDERS)
@pytest.mark.parametrize("theme", ["light", "dark"])
def test_sliders_answer_to_the_keyboard(page, address, name, theme):
    page.emulate_media(color_scheme=theme)
    page.goto(f"{address}/{name}.html")
    assert page.locator(".slider").count()
    for slider in page.locator(".slider").all():
        seen = []
        for key in ("Home", "ArrowRight", "End"):
            slider.get_by_role("slider").press(key)
            frame = slider.locator("img:visible")
            assert frame.get_attribute("title") == slider.locator("label").inner_text().strip()
            seen.append(frame.get_attribute("src"))
        assert len(set(seen)) == 3 and slider.bounding_box()["width"] <= 375
