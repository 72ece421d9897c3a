import numpy as np
import pandas as pd
import pytest

from cellmig.inference.study.places import arrange
from cellmig.spheroid import growth_curves
from cellmig.spheroid.curves import split_curves, tidy_readings
from cellmig.spheroid.preparation import prepare
from cellmig.spheroid.shapes import shrinkage, wild_readings

DAYS = np.arange(0, 21.0, 2)


def growing(days):
    return growth_curves("gompertz", np.maximum(days, 0), {"r0": 100, "alpha_g": 0.6, "beta_g": 0.12})


def prepared(groups, days, control=None, count=3):
    rng = np.random.default_rng(1)
    sizes = pd.concat(
        pd.DataFrame({"group": group, "spheroid": index, "time": days, "radius": radii + rng.normal(0, 2, len(days))})
        for group, radii in groups.items()
        for index in range(count)
    )
    curves = split_curves(tidy_readings(sizes, None))
    return prepare(curves, arrange([each.place for each in curves], control).controls, None, keep_forming=False)


@pytest.mark.parametrize("count", [7, 11, 40])
@pytest.mark.parametrize("factor", [0.1, 0.5, 1.6, 2, 10])
def test_one_wild_reading_is_found_anywhere(count, factor):
    days, rng = np.linspace(0, 20, count), np.random.default_rng(1)
    for index in range(0, count, 3 if count == 40 else 1):
        radii = (growing(days) + rng.normal(0, 3, count)) * np.where(np.arange(count) == index, factor, 1)
        assert [each.time for each in wild_readings(days, radii)] == [days[index]]


@pytest.mark.parametrize(("count", "noise", "most"), [(6, 3, 2), (11, 4, 2), (11, 15, 5), (40, 10, 2)])
def test_clean_curves_keep_their_readings(count, noise, most):
    days, rng = np.linspace(0, 20, count), np.random.default_rng(1)
    assert sum(bool(wild_readings(days, growing(days) + rng.normal(0, noise, count))) for _ in range(100)) <= most


@pytest.mark.parametrize("end", [3, 8, 14])
@pytest.mark.parametrize("swells", [False, True])
@pytest.mark.parametrize("count", [1, 3])
def test_compaction_is_found_wherever_it_ends(end, swells, count):
    days = np.arange(26.0)
    radii = np.where(days < end, 125 - 25 * days / end, growing(days - end)) * np.where(swells & (days == 0), 0.5, 1)
    curves, notes, _ = prepared({"a": 2 * radii}, days, count=count)
    assert all(abs(each.start - end) <= 1 for each in curves) and "forming" in notes[0]


@pytest.mark.parametrize("day", [0, 2, 6])
@pytest.mark.parametrize("control", ["control", None])
def test_a_treatments_shrinkage_is_not_taken_for_forming(day, control):
    days = np.arange(21.0)
    dip = np.where(days <= day, growing(days), growing(np.array([day])) * np.exp(0.08 * (abs(days - day - 4) - 4)))
    curves, notes, parts = prepared({"control": growing(days), "drug": dip}, days, control)
    assert {each.start for each in curves} == {0} and not notes
    assert shrinkage(curves[-1].times, curves[-1].radii).share == pytest.approx(1 - np.exp(-0.32), abs=0.04)
    assert parts is None if day == 0 else parts == pytest.approx(day, abs=1)


def test_groups_that_differ_from_the_start_do_not_part_later():
    slower = growth_curves("gompertz", DAYS, {"r0": 100, "alpha_g": 0.4, "beta_g": 0.12})
    assert prepared({"control": growing(DAYS), "drug": slower}, DAYS, "control")[2] is None


def test_shrinking_is_told_from_noise():
    days, rng = np.arange(0, 30.0, 1.5), np.random.default_rng(1)
    assert sum(bool(shrinkage(days, rng.normal(200, 5, len(days)))) for _ in range(200)) <= 10
    assert shrinkage(np.arange(3.0), np.array([300, 280, 200.0])).share > 0.3
    assert shrinkage(DAYS, np.interp(DAYS, [0, 4, 20], [150, 200, 120])) == pytest.approx((0.4, 4, 20))


def test_errors_on_the_volume_do_not_make_small_radii_wild():
    volumes = np.linspace(160, 400, 30) ** 3 + np.random.default_rng(1).normal(0, 8e5, (20, 30))
    days, radii = np.arange(30.0), np.cbrt(volumes)
    assert not any(wild_readings(days, each, by_volume=True) for each in radii)
    assert wild_readings(days, radii[0] * np.where(days == 20, 2, 1), by_volume=True)[0].time == 20
