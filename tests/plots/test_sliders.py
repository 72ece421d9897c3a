import pytest
from bs4 import BeautifulSoup

from cellmig import InputError, plots
from cellmig.plots.style import panels


def line(slope):
    figure, [[axis]] = panels(height=1)
    axis.plot([0, 1], [0, slope])
    return figure


def test_a_slider_shows_its_start_and_keeps_text_as_text():
    page = BeautifulSoup(plots.slider(line, [-1, 2], start=2, label='<i>"b" = {}', alt="a <line>").html, "html.parser")
    frames = page.select("img")
    assert [frame["title"] for frame in frames] == ['<i>"b" = −1', '<i>"b" = 2']
    assert ["display: none" in frame["style"] for frame in frames] == [True, False]
    assert frames[0]["src"] != frames[1]["src"] and not page.select("i, line")
    assert (page.input["value"], page.input["max"]) == ("1", "1")


@pytest.mark.parametrize(("values", "start"), [([], None), ([1, 2], 3)])
def test_a_start_that_is_no_stop_is_refused(values, start):
    with pytest.raises(InputError, match="among them"):
        plots.slider(line, values, start=start, label="{}", alt="")
