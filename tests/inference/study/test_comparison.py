import numpy as np
import pytest
from scipy import stats

from cellmig.inference import compare_groups
from cellmig.inference.study import (
    FALSE_ALARM_RATE,
    Unit,
    compare,
    describe,
    effect_table,
    json_keys,
    quoted_rows,
    rows,
)
from cellmig.parameters import Parameter

PLATES = 100
MOST_ALARMS = stats.binom.ppf(0.999, PLATES, FALSE_ALARM_RATE)
PLAIN, SIZE = Parameter("q", "gain"), Parameter("q", "size", "µm", logarithmic=True)


def units(values, group, blocks=None, width=0.001, **place):
    blocks = [None] * len(values) if blocks is None else blocks
    draws = [{"q": value + np.array([-width, width])} for value in values]
    return [Unit("", each, group, block, **place) for each, block in zip(draws, blocks, strict=True)]


def study(*groups, quantity=PLAIN, control="control"):
    return compare([unit for group in groups for unit in group], [quantity], control=control, noun="well")


def effect(*groups, **options):
    return study(*groups, **options)["differences"]["treated"]["q"]


def test_two_groups_give_the_t_test():
    control, treated = [1.0, 2, 4], [8.0, 10, 11, 9]
    found, expected = effect(units(control, "control"), units(treated, "treated")), stats.ttest_ind(treated, control)
    assert (found["q05"], found["q95"]) == pytest.approx(tuple(expected.confidence_interval(0.9)))
    assert found["probability_greater"] == pytest.approx(1 - expected.pvalue / 2)
    assert found["differs"]


def test_blocks_give_the_paired_t_test_on_their_means():
    control, treated = np.array([[1.0, 2], [20, 22], [50, 49]]), np.array([[6.0, 5], [26, 27], [55, 57]])
    found = effect(units(control.ravel(), "control", "aabbcc"), units(treated.ravel(), "treated", "aabbcc"))
    expected = stats.ttest_rel(treated.mean(axis=1), control.mean(axis=1))
    assert (found["q05"], found["q95"]) == pytest.approx(tuple(expected.confidence_interval(0.9)))
    assert found["differs"]
    assert not effect(units(control.ravel(), "control"), units(treated.ravel(), "treated"))["differs"]


@pytest.mark.parametrize(("first", "second", "outlier"), [(2, 2, 0), (3, 3, 10), (2, 12, 0), (2, 12, 10)])
def test_untreated_units_split_in_two_seldom_differ(first, second, outlier):
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(PLATES):
        values = rng.standard_normal(first + second)
        values[rng.integers(len(values))] += outlier
        alarms += effect(units(values[:first], "control"), units(values[first:], "treated"))["differs"]
    assert alarms <= MOST_ALARMS


@pytest.mark.parametrize(("known", "safe"), [(True, True), (False, False)])
def test_unbalanced_days_raise_false_alarms_only_if_they_are_ignored(known, safe):
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(PLATES):
        day = dict(zip("abc", rng.normal(0, 5, 3), strict=True))
        groups = [
            units([day[block] + rng.normal() for block in blocks], group, blocks if known else None)
            for group, blocks in (("control", "aaaaaabc"), ("treated", "abcccccc"))
        ]
        alarms += effect(*groups)["differs"]
    assert (alarms <= MOST_ALARMS) == safe


def test_units_that_agree_by_chance_keep_their_own_uncertainty():
    assert not effect(units([0, 0, 0], "control", width=2), units([1, 1, 1], "treated", width=2))["differs"]


def test_blocks_that_agree_by_chance_keep_the_scatter_of_their_units():
    control = np.array([-3.0, 3, 7, 13, 17, 23])
    assert not effect(units(control, "control", "aabbcc"), units(control + 1, "treated", "aabbcc"))["differs"]


def test_a_unit_that_knows_little_counts_for_little():
    vague = units([30], "treated", width=50)
    found = effect(units([0.9, 1, 1.1], "control"), units([1.9, 2, 2.1], "treated"), vague)
    assert found["median"] == pytest.approx(1, abs=0.01)


def test_a_wild_group_hides_no_other_effect():
    quiet = [units([0.9, 1, 1.1], "control"), units([1.9, 2, 2.1], "treated"), units([1.1, 0.9, 1], "other")]
    assert effect(*quiet, units([-30, -5, -60], "killed"))["differs"]


def test_logarithmic_quantities_give_ratios():
    found = study(units([90, 100, 110], "control"), units([45, 50, 55], "treated"), quantity=SIZE)
    assert found["differences"]["treated"]["q"]["ratio"]["median"] == pytest.approx(0.5)
    assert json_keys(found)["groups"]["control"]["q"]["median"] == pytest.approx(stats.gmean([90, 100, 110]))
    assert describe(found)[0].startswith("Group treated clearly differs from group control: its size is 0.5 times")
    assert [row["verdict"] for row in rows(found) if row["kind"] == "ratio"] == ["lower"]


def test_no_clear_difference_says_what_could_have_been_seen():
    found = study(units(np.tile([-1, 1], 8), "control"), units(np.tile([-1, 1], 8), "treated"))
    # Lehr's rule: 16 units a group show a difference of one standard deviation.
    assert found["differences"]["treated"]["q"]["detectable"] == pytest.approx(1, abs=0.07)
    assert "no clear difference" in describe(found)[0] and "would usually show a change of 1.0" in describe(found)[0]


@pytest.mark.parametrize(
    ("control", "treated", "cause"),
    [
        (units([1, 1.1, 0.9], "control"), units([50], "treated"), "treated has one well"),
        (units([1, 1.1, 0.9], "control", "aaa"), units([50, 51, 52], "treated", "bbb"), "confounded"),
        (units([1, 1.1, 0.9], "control", "abc"), units([50, 51, 52], "treated", "ddd"), "confounded"),
        (units([1, 1.1, 0.9], "control", well="A1"), units([50, 51, 52], "treated", well="A2"), "one well"),
    ],
)
def test_what_is_not_replication_is_never_a_difference(control, treated, cause):
    found = study(control, treated)
    assert not found["differences"]["treated"]["q"]["differs"]
    assert cause in found["warnings"][0] and "cannot be compared" in describe(found)[0]


def test_without_a_control_each_group_has_its_own_answer():
    found = study(units([490, 510], "a"), units([120, 130], "b"), control=None)
    assert list(json_keys(found)) == ["groups"]
    assert "is 500 (" in describe(found)[0] and "and 125 (" in describe(found)[0]


def test_many_groups_get_one_sentence_and_a_table():
    found = study(units([0.9, 1, 1.1], "control"), *(units([n + 1.9, n + 2, n + 2.1], f"g{n}") for n in range(15)))
    assert len(describe(found)) == 1 and describe(found)[0].startswith("Of 15 groups, 15 clearly differ")
    assert effect_table(found).loc["g0", "effect on gain"].endswith("higher")


def test_the_first_release_s_function_keeps_its_answer():
    draws = [{"q": [value]} for value in (90, 100, 110, 45, 50, 55)]
    found = compare_groups(draws, list("aaabbb"), control="a", logarithmic=["q"])
    assert found["groups"]["a"]["units"] == 3 and found["warnings"] == []
    assert found["differences"]["b"]["q"]["median"] == pytest.approx(-stats.gmean([45, 50, 55]))


def test_every_one_of_many_groups_has_a_row_to_quote_and_long_names_stay_out_of_the_headline():
    rng, speed = np.random.default_rng(1), Parameter("speed", "speed", "µm/h", logarithmic=True)
    groups = [f"a long name for clone number {each}" for each in range(16)]
    units = [
        Unit(f"{group} {well}", {"speed": rng.lognormal(rng.normal(-place, 0.05), 0.01, 100)}, group)
        for place, group in enumerate(groups)
        for well in range(3)
    ]
    found = compare(units, [speed], control=groups[0], noun="well")
    quoted = [rows(found)[place] for place in quoted_rows(found)]
    assert [(row["kind"], row["group"]) for row in quoted] == [*(("ratio", g) for g in groups[1:]), ("mean", groups[0])]
    assert describe(found)[0].endswith("speed is lower in 15 of them.")
