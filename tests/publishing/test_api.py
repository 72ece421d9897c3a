"""Every public function has its arguments described, and an example."""

import inspect

import pytest

import cellmig
from publishing import api

FUNCTIONS = {name: each for name, each in api.documented().items() if not inspect.isclass(each)}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_documented(name):
    lacking = [each.name for each in api.undescribed(FUNCTIONS[name]) if not api.meaning(name, each.name)]
    assert not lacking, "describe these in the docstring, or in chapters/reference/arguments.toml"
    assert FUNCTIONS[name] in api.examples(), "call it in a python block of a how-to page, or of reference/examples.md"


def test_the_reference_covers_the_top_level():
    assert FUNCTIONS["cellmig.fit_scratch"] is cellmig.fit_scratch


def test_an_argument_that_nothing_describes_is_noticed():
    def grow(radius, haste):
        """Grow.

        Args:
            radius: In µm.
        """

    assert [each.name for each in api.undescribed(grow)] == ["haste"] and api.meaning("cellmig.grow", "haste") is None


def test_functions_of_one_name_are_told_apart():
    code = "from cellmig import plots, spheroid\nplots.spheroid.live_fraction(fit, '1')\nfit.summary()"
    assert list(api.called(code, {})) == [cellmig.plots.spheroid.live_fraction]
