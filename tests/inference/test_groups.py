import numpy as np
import pytest
from scipy import stats

from cellmig.inference.groups import FALSE_ALARM_RATE, compare_groups, describe_differences

SPLITS = 400
MOST_ALARMS = stats.binom.ppf(0.999, SPLITS, FALSE_ALARM_RATE)


def difference(control, treated, width=0.01, **options):
    draws = [{"q": value + np.array([-width, width])} for value in [*control, *treated]]
    groups = ["control"] * len(control) + ["treated"] * len(treated)
    return compare_groups(draws, groups, control="control", **options)


def test_equal_groups_with_equal_scatter_give_the_t_test():
    control, treated = np.array([1.0, 2, 4]), np.array([8.0, 10, 11])
    found = difference(control, treated)["differences"]["treated"]["q"]
    expected = stats.ttest_ind(treated, control)
    assert (found["q05"], found["q95"]) == pytest.approx(tuple(expected.confidence_interval(0.9)))
    assert found["probability_greater"] == pytest.approx(1 - expected.pvalue / 2)
    assert found["differs"]


@pytest.mark.parametrize("outlier", [0, 10])
@pytest.mark.parametrize(("first", "second"), [(2, 2), (3, 3), (2, 12)])
def test_untreated_units_split_in_two_seldom_differ(first, second, outlier):
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(SPLITS):
        units = rng.standard_normal(first + second)
        units[rng.integers(len(units))] += outlier
        alarms += difference(units[:first], units[first:])["differences"]["treated"]["q"]["differs"]
    assert alarms <= MOST_ALARMS


def test_treating_draws_as_replicates_would_be_caught():
    units = np.random.default_rng(1).standard_normal((100, 2, 3))
    alarms = sum(difference(*np.repeat(each, 20, axis=1))["differences"]["treated"]["q"]["differs"] for each in units)
    assert alarms / 100 > MOST_ALARMS / SPLITS


def test_units_that_agree_by_chance_keep_their_own_uncertainty():
    assert not difference([0, 0, 0], [1, 1, 1], width=2)["differences"]["treated"]["q"]["differs"]


def test_logarithmic_quantities_give_ratios():
    compared = difference([90, 100, 110], [45, 50, 55], logarithmic=["q"])
    assert compared["differences"]["treated"]["q"]["ratio"]["median"] == pytest.approx(0.5)
    assert compared["groups"]["control"]["q"]["median"] == pytest.approx(stats.gmean([90, 100, 110]))
    [sentence] = describe_differences(compared["differences"], "control", {"q": ("size", "µm")})
    assert sentence.startswith("Group treated clearly differs") and "size is 0.5 times the control's" in sentence


def test_no_difference_is_claimed_without_one():
    for treated, lead in (([0.9, 1.2, 1], "shows no clear difference"), ([50], "cannot be compared")):
        compared = difference([1, 1.1, 0.9], treated)
        assert lead in describe_differences(compared["differences"], "control", {"q": ("size", "µm")})[0]


def test_one_unit_is_never_a_difference():
    compared = difference([1, 1.1, 0.9], [50])
    assert not compared["differences"]["treated"]["q"]["differs"]
    assert "treated has one unit" in compared["warnings"][0]
