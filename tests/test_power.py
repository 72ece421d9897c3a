from types import SimpleNamespace

import numpy as np
import pytest

from cellmig import InputError, plan_power
from cellmig.inference.study import Unit, compare
from cellmig.parameters import Parameter


def pilot(count, *, blocks=False, logarithmic=True):
    """Two groups whose units have a standard deviation of 0.2."""
    signs = {"a": np.resize([-0.2, 0.2], count), "b": np.resize([-0.2, -0.2, 0.2, 0.2], count)}
    scale = np.exp if logarithmic else lambda value: 2 + value
    units = [
        Unit("", {"speed": [scale(value + blocks * index)]}, group, str(index) if blocks else None)
        for group, values in signs.items()
        for index, value in enumerate(values)
    ]
    study = compare(units, [Parameter("speed", "speed", logarithmic=logarithmic)], control="a", noun="well")
    return SimpleNamespace(kind="fit", details={"study": study, "seed": 1})


@pytest.mark.parametrize(("size", "power", "needed"), [(0.8, 0.8, 26), (1.0, 0.8, 17), (1.0, 0.9, 23)])
def test_a_large_pilot_gives_the_sizes_in_cohen_s_tables(size, power, needed):
    plan = plan_power(pilot(400), "speed", np.exp(-0.2 * size), power=power).to_dict()
    assert plan["units_per_group"] == needed and plan["blocks"] is None
    assert power <= plan["power"] < power + 0.03


def test_a_plain_quantity_changes_by_a_share_of_the_control_s_mean():
    assert plan_power(pilot(400, logarithmic=False), "speed", 1.1).details["units_per_group"] == 17


def test_blocks_are_planned_as_pairs_whatever_their_own_levels():
    # Differences with a standard deviation of 0.2 √2 need 10 pairs to show a change as large.
    plan = plan_power(pilot(100, blocks=True), "speed", np.exp(0.2 * np.sqrt(2)))
    assert plan.details["blocks"] in (10, 11) and "separate blocks" in plan.verdict()[0]


def test_a_small_pilot_or_more_treatments_ask_for_more():
    small = plan_power(pilot(2), "speed", 0.8)
    assert small.details["units_per_group"] > 1.5 * small.details["units_if_exact"] and small.warnings
    assert plan_power(pilot(400), "speed", np.exp(0.2), treatments=5).details["units_per_group"] in (24, 25)


@pytest.mark.parametrize(
    ("count", "quantity", "ratio", "message"),
    [
        (4, "size", 0.5, "Choose from: speed"),
        (4, "speed", 1, "cannot be 1"),
        (4, "speed", 1.0001, "so small"),
        (1, "speed", 2, "has two"),
    ],
)
def test_what_cannot_be_planned_is_refused(count, quantity, ratio, message):
    with pytest.raises(InputError, match=message):
        plan_power(pilot(count), quantity, ratio)
