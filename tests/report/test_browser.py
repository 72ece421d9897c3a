"""Real reports in headless Chromium, with names that would act if they were not kept as text."""

import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import cellmig
from cellmig.formatting import number
from cellmig.report import write_report

pytestmark = pytest.mark.browser

CONTROL, TREATED = "<img src=x onerror=alert(1)>", "=$a^$ & </td><script>alert(2)</script>"
SCROLLS = "each => each.tagName != 'IMG' && getComputedStyle(each).overflow != 'visible'"


def scratch_fit():
    assay = cellmig.Assay.realisable(rows=30, replicates=4)
    cells = cellmig.simulate(assay, model="B", motility=20, adhesion=0.2, seed=1).positions()
    wells = pd.factorize(cells["replicate"])[0]
    cells["group"] = [(CONTROL, TREATED)[well % 2] for well in wells]
    cells["replicate"] = cells["group"] + wells.astype(str)
    cells.attrs["notes"] = [f"{TREATED} is simulated."]
    return cellmig.fit_scratch(cells, spacing=26, control=CONTROL, simulations=6000, seed=1)


def spheroid_fit():
    sizes = cellmig.read_sizes(Path(__file__).parents[2] / "data" / "spheroids.csv")
    sizes["group"] = sizes["group"].map({"control": CONTROL, "treated": TREATED})
    sizes["spheroid"] = sizes["group"] + sizes["spheroid"]
    return cellmig.fit_spheroids(sizes, control=CONTROL, seed=1)


@pytest.mark.parametrize("fit", [scratch_fit, spheroid_fit])
def test_the_report_opens_alone_and_offline(fit, tmp_path):
    result = fit()
    alone = Path(shutil.copy(write_report(result, tmp_path / "out"), tmp_path))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True).new_page()
        events = []
        for event in ("request", "dialog", "pageerror", "console"):
            page.on(event, lambda what: events.append(getattr(what, "url", what)))
        page.goto(alone.as_uri())

        assert events == [alone.as_uri()]
        assert page.locator("#answer p").all_inner_texts() == result.finding()
        assert all(sentence in page.locator("main").text_content() for sentence in result.verdict())
        assert page.locator("#caveats li").all_text_contents() == result.warnings
        cells = Counter(" ".join(page.locator("td").all_text_contents()).replace(";", " ").split())
        assert not Counter(result.summary()["median"].dropna().map(number)) - cells
        assert TREATED in page.locator("#quote").text_content()
        assert page.locator("script").count() == 0
        widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
        assert len(widths) == len(list((tmp_path / "out").glob("*.svg"))) >= 3
        assert all(widths)
        tops = [page.locator(part).first.bounding_box()["y"] for part in ("#answer", "#trust", "#assumed", "figure")]
        assert tops == sorted(tops)
        methods = page.locator("#methods").inner_text()
        assert all(word in methods for word in ("rior", "seed was 1", "cellmig 0.", "numpy"))
        quoted = page.locator("#quote tbody tr").first.bounding_box()
        assert quoted["y"] + quoted["height"] < page.viewport_size["height"]
        for width, medium in ((1280, "screen"), (375, "screen"), (700, "print")):
            page.emulate_media(media=medium)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert not page.locator("main *").evaluate_all(f"all => all.filter({SCROLLS}).map(each => each.tagName)")
