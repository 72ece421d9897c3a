import numpy as np

from cellmig.inference.averaging import averaged_draws

FIRST, SECOND = np.arange(50.0), 1000 + np.arange(700.0)
DRAWS = {
    "first": {"rate": FIRST, "table": np.outer(FIRST, [1, 2])},
    "second": {"rate": SECOND, "table": np.outer(SECOND, [1, 2]), "own": -SECOND},
}


def test_models_supply_whole_draws_in_proportion_and_in_random_order():
    found = averaged_draws(DRAWS, {"first": 0.3, "second": 0.7}, 1000, np.random.default_rng(1))
    from_first = found["rate"] < 1000
    assert from_first.sum() == 300
    assert 120 < from_first[:500].sum() < 180
    assert np.array_equal(found["table"], np.outer(found["rate"], [1, 2]))


def test_a_quantity_comes_from_the_models_that_have_it_however_unlikely():
    found = averaged_draws(DRAWS, {"first": 1.0, "second": 0.0}, 700, np.random.default_rng(1))
    assert set(found["rate"]) == set(FIRST)
    assert set(found["own"]) == set(-SECOND)
