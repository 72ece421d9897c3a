import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cellmig
from cellmig import InputError, fit_wounds

DATA = Path(__file__).parents[2] / "data"
TIMES = np.arange(0.0, 37, 2)


def wound(name="A1", *, speed=15, lag=3, start=700, times=TIMES, seed=1, **place):
    widths = start - 2 * speed * np.maximum(times - lag, 0)
    noisy = np.maximum(widths + np.random.default_rng(seed).normal(0, 5, len(times)), 0)
    return pd.DataFrame({"replicate": name, "time": times, "width": np.where(widths > 0, noisy, 0), **place})


def fit(*tables, **options):
    return fit_wounds(pd.concat(tables), seed=1, workers=1, **options)


def found(table):
    return fit(table).to_dict()["wells"][0]["quantities"]


@pytest.mark.parametrize("first_time", [0, 48])
def test_a_well_gives_one_front_s_speed_its_lag_and_its_half_time(first_time):
    quantities = found(wound().assign(time=TIMES + first_time))
    for name, truth, slack in (("speed", 15, 0.8), ("lag", 3, 1), ("half_time", 3 + 350 / 30, 0.6)):
        assert truth - slack < quantities[name]["q05"] < quantities[name]["q95"] < truth + slack


@pytest.mark.parametrize(
    "failures",
    [{0: 0}, {0: 1400}, {0: 350}, {1: 0}, {5: 0, 6: 0, 7: 0}, {4: 1400, 5: 1400}, {9: 700}, {6: 200, 16: 700}],
)
def test_failed_masks_are_named_and_change_little(failures):
    table = wound()
    table.loc[list(failures), "width"] = list(failures.values())
    (well,) = fit(table).details["wells"]
    assert well["quantities"]["speed"]["median"] == pytest.approx(15, rel=0.03)
    assert well["left_out"] == [TIMES[index] for index in failures if index < 12]


def test_readings_of_a_closed_wound_do_not_enter_the_slope():
    assert found(wound(speed=40, lag=0, times=np.arange(0.0, 200, 2)))["speed"]["median"] == pytest.approx(40, rel=0.03)


def test_two_readings_give_a_speed_and_no_lag():
    quantities = found(wound(lag=0, times=np.array([0.0, 12])))
    assert quantities["speed"]["median"] == pytest.approx(15, rel=0.05) and "lag" not in quantities


def test_two_readings_a_well_are_enough_to_compare_groups():
    times = np.array([0.0, 12])
    wells = [wound(f"{v}{n}", speed=v + n / 4, lag=0, times=times, seed=n, group=v) for v in (10, 8) for n in range(3)]
    effect = fit(*wells, control=10).to_dict()["differences"]["8"]["speed"]
    assert effect["differs"] and effect["ratio"]["median"] == pytest.approx(8.25 / 10.25, abs=0.02)


def test_a_wound_that_closed_before_the_second_reading_has_only_a_least_speed():
    result = fit(wound(speed=30, lag=0, times=np.array([0.0, 24])))
    speed = result.parameters()["speed"]
    assert 700 / 48 < speed["q05"] < 30 < speed["q95"] and "Take images sooner" in result.warnings[0]


def test_a_wound_that_stands_still_has_no_half_time_and_is_a_clear_effect():
    wells = [wound(f"{g}{n}", speed=v, seed=n + v, group=g) for g, v in (("a", 15), ("b", 0)) for n in range(3)]
    answer = fit(*wells, control="a").to_dict()
    assert answer["wells"][-1]["quantities"]["half_time"]["q95"] > 1000
    assert answer["differences"]["b"]["speed"]["differs"]
    assert answer["differences"]["b"]["speed"]["ratio"]["q95"] < 0.05


def test_slowing_fronts_do_not_seem_slower_in_wider_wounds():
    def slowing(group, start, number):
        widths = start - 120 * np.sqrt(TIMES) * (1 + 0.02 * number) + np.random.default_rng(number).normal(0, 3, 19)
        return pd.DataFrame({"replicate": f"{group}{number}", "group": group, "time": TIMES, "width": widths.clip(0)})

    result = fit(*(slowing(g, w, n) for g, w in (("narrow", 450), ("wide", 900)) for n in range(4)), control="narrow")
    speeds = result.wells().groupby("group")["speed"].mean()
    assert speeds["wide"] < 0.7 * speeds["narrow"]
    assert not any(each["differs"] for each in result.to_dict()["differences"]["wide"].values())


@pytest.mark.parametrize(
    "bad",
    [
        wound("bad")[:1],
        wound("bad").assign(width=0.0),
        wound("bad").assign(width=np.nan),
        wound("bad").assign(time=0.0),
        wound("bad").assign(width=1e300),
    ],
)
def test_one_bad_well_loses_no_other(bad):
    result = fit(bad, wound("good"))
    assert "error" in result.to_dict()["wells"][0] and "bad" in result.warnings[0]
    assert result.parameters()["speed"]["median"] == pytest.approx(15, rel=0.03)


def test_identical_wells_are_named_and_count_once():
    result = fit(wound("A1", group="a"), wound("A2", group="a"), wound("B1", seed=2, group="b"))
    assert "A1 and A2 have identical readings" in result.warnings[0]
    assert result.to_dict()["groups"]["a"]["units"] == 1 and result.parameters() == {}


def test_closure_and_area_give_times_but_no_speed():
    table = wound()
    for other in (table.assign(closure=100 - table["width"] / 7), table.assign(area=1000 * table["width"])):
        quantities = found(other.drop(columns="width"))
        assert "speed" not in quantities and quantities["half_time"]["median"] == pytest.approx(14.67, rel=0.03)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (wound().rename(columns={"width": "x"}).assign(y=1), {}, "cellmig scratch"),
        (wound().assign(area=1), {}, "one of width, area and closure"),
        (wound().rename(columns={"width": "width (pixels)"}), {}, "--pixel-size"),
        (wound().assign(time=60 * TIMES), {}, "minutes"),
        (wound().assign(width=wound()["width"] / 1000), {}, "their unit"),
        (wound()[:1], {}, "No well could be fitted"),
        (wound(), {"doubling_time": 1}, "in hours"),
        (wound(), {"doubling_time": 24, "proliferation": False}, "not both"),
        (wound().rename(columns={"width": "area"}), {"doubling_time": 24}, "--image-height"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(InputError, match=message):
        fit(table, **options)


def test_the_example_s_effect_is_found_reported_saved_and_planned_from(cli):
    done = cli("wound", "fit", DATA / "wounds.csv", "--control", "control", "--out", "out", "--json")
    answer = json.loads(done.stdout)
    effect = answer["differences"]["treated"]["speed"]
    assert effect["differs"] and 0.45 < effect["ratio"]["q05"] < 0.6 < effect["ratio"]["q95"] < 0.75
    assert "diffusivity" not in answer["parameters"] and Path("out/ridge.svg").exists()
    assert cellmig.load("out/result.nc").to_dict()["parameters"] == answer["parameters"]
    plan = json.loads(cli("power", "out/result.nc", "--change", "speed=0.8", "--json").stdout)
    assert plan["units_per_group"] == 3 * plan["blocks"] and plan["power"] >= 0.8


def test_erlotinib_slows_pc9(public_data):
    wounds = cellmig.datasets.pc9_wounds()
    effect = fit(wounds[wounds["group"].str.startswith("PC9")], control="UT").to_dict()["differences"]["PC9 E"]["speed"]
    assert effect["differs"] and effect["ratio"]["q95"] < 1
