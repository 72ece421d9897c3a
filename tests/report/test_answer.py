import pandas as pd
import pytest
import xarray as xr

from cellmig.cli.common import deliver
from cellmig.report import write_report
from cellmig.result import Result, Trust


class NewKind(Result):
    kind = "made up"

    def summary(self):
        return pd.DataFrame({"quantity": "speed", "median": [1001.0 + each for each in range(12)]})

    def verdict(self):
        return ["Found first.", "Found second.", "The reason.", "A detail."]

    def trust(self):
        return Trust(self.details["level"], "The reason.")

    def methods(self):
        return "By hand."

    def to_dict(self):
        return {}


def result(level):
    details = {"seed": 1, "warnings": ["A caveat."], "notes": ["An assumption."], "level": level}
    return NewKind.build({"posterior": xr.Dataset()}, details)


@pytest.mark.parametrize("level", ["passed", "failed"])
def test_a_page_says_everything_once_and_offers_nothing_from_a_failed_fit(level, tmp_path):
    made = result(level)
    page = write_report(made, tmp_path).read_text("utf-8")
    texts = [*made.verdict(), "A caveat.", "An assumption.", *(f"1,{each:03}" for each in range(1, 13))]
    for html in (page, made._repr_html_()):
        assert [html.count(text) for text in texts] == [1] * len(texts)
    assert page.index("Found second.") < page.index("The reason.") < page.index("A caveat.") < page.index("A detail.")
    assert ("What to quote" in page) == (page.index("1,001") < page.index("A caveat.")) == (level == "passed")


def test_what_was_assumed_is_printed(capsys):
    deliver(result("caution"), None, overwrite=False, as_json=False)
    printed, remarks = capsys.readouterr()
    assert printed.startswith("Found first.\nFound second.\n\nUse with care. The reason.\n\nquantity  median\n")
    assert remarks == "Note: An assumption.\nWarning: A caveat.\n"
    assert "Note: An assumption." in repr(result("caution"))
