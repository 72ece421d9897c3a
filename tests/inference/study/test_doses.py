import numpy as np
import pytest

from cellmig.inference.study import Unit, compare, describe
from cellmig.parameters import Parameter


def plate(ec50, *, logarithmic=True, noise=0.03, full=0.8, confounded=False):
    rng, units = np.random.default_rng(1), []
    for block, day in enumerate([0.5, 1, 2]):
        for dose in (0, 0.1, 0.3, 1, 3, 10, 30):
            left = 1 - full * dose**1.5 / (dose**1.5 + ec50**1.5)
            value = day * left * rng.lognormal(0, noise) if logarithmic else day + left + rng.normal(0, noise)
            units.append(Unit("", {"q": [value]}, None, str(dose if confounded else block), dose))
    return compare(units, [Parameter("q", "speed", logarithmic=logarithmic)])


@pytest.mark.parametrize("logarithmic", [True, False])
@pytest.mark.parametrize("ec50", [0.5, 4])
def test_the_ec50_is_where_half_the_effect_comes_in_the_quantity_s_own_unit(ec50, logarithmic):
    found = plate(ec50, logarithmic=logarithmic, noise=0.01)["dose_response"]["all"]["q"]
    assert found["trend"] and not found["rises"]
    assert found["ec50"]["median"] == pytest.approx(ec50, rel=0.06)
    assert 1.01 < found["ec50"]["q95"] / found["ec50"]["q05"] < 1.15
    assert found["hill_slope"]["median"] == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize("ec50", [0.02, 60])
def test_doses_that_do_not_bracket_the_ec50_give_none(ec50):
    study = plate(ec50)
    assert study["dose_response"]["all"]["q"]["trend"] and study["dose_response"]["all"]["q"]["ec50"] is None
    assert "do not bracket" in describe(study)[0]


@pytest.mark.parametrize("options", [{"full": 0}, {"confounded": True}])
def test_no_effect_or_a_plate_for_each_dose_gives_no_trend(options):
    found = plate(1, **options)["dose_response"]["all"]["q"]
    assert not found["trend"] and found["ec50"] is None
