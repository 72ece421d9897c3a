"""Hop rules as values: the built-in ones, and users' own."""

import math

import numpy as np
import pytest
from scipy import stats

from cellmig import Assay, HopRule, InputError, fit_scratch, load, simulate, simulate_summaries
from cellmig.scratch.priors import scratch_prior
from cellmig.scratch.rules import chosen_rules, rates_of

STEP = HopRule("step", lambda neighbours, drop: 1 - drop * (neighbours > 0), {"drop": stats.uniform(0, 1)})


@pytest.mark.parametrize(
    ("model", "own", "expected"),
    [
        ("A", {"adhesion": 0.25}, [8, 6, 4, 2]),
        ("B", {"adhesion": 0.5}, [8, 4, 2, 1]),
        (STEP, {"drop": 0.75}, [8, 2, 2, 2]),
        (HopRule("blind", lambda neighbours: 1), {}, [8, 8, 8, 8]),
    ],
)
def test_rates_are_motility_times_the_weight(model, own, expected):
    assert rates_of(model, {"motility": 8, "proliferation": 0.1, **own}).tolist() == [[*expected, 0.1]]


def test_model_b_typed_by_a_user_runs_exactly_as_ours():
    typed = HopRule("mine", lambda neighbours, a: (1 - a) ** neighbours, {"a": stats.uniform(0, 1)})
    options = {"motility": np.linspace(1, 5, 300), "statistics": ["contacts"], "seed": 1, "workers": 1}
    ours = simulate_summaries(Assay.realisable(replicates=1), model="B", adhesion=0.3, **options)
    assert np.array_equal(simulate_summaries(Assay.realisable(replicates=1), model=typed, a=0.3, **options), ours)


def test_model_b_typed_by_a_user_recovers_a_simulated_truth_and_is_saved(tmp_path):
    typed = HopRule("mine", lambda neighbours, a: (1 - a) ** neighbours, {"a": stats.uniform(-0.2, 1.2)})
    assay = Assay.from_profile([0.5] * 8 + [0] * 10 + [0.5] * 8, rows=40, replicates=3, times=[6])
    cells = simulate(assay, model="B", motility=2, adhesion=0.4, seed=1).positions()
    options = {"priors": {"motility": stats.uniform(0, 6)}, "proliferation": False, "error_free": True}
    fit_scratch(cells, spacing=26, model=typed, **options, simulations=6000, seed=1).save(tmp_path / "fit.nc")
    draws = load(tmp_path / "fit.nc").draws("mine")
    for name, truth, prior_sd in [("a", 0.4, 0.35), ("motility", 2, 1.73)]:
        assert abs(draws[name].mean() - truth) < 3 * draws[name].std() < 0.75 * prior_sd


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (lambda neighbours, a: 1 - neighbours * a, "weight of -.* at neighbours = [23], a = "),
        (lambda neighbours, a: a / neighbours, "weight of inf at neighbours = 0"),
        (lambda neighbours, a: np.sqrt(a - neighbours), "weight of nan"),
        (lambda neighbours, a: math.exp(-a * neighbours), "np.exp for math.exp"),
        (lambda neighbours, a: a if neighbours else 1, "np.where for if"),
        (lambda neighbours, b: b, r"function of \(neighbours, a\)"),
    ],
)
def test_a_faulty_weight_is_refused_before_any_simulation(weight, message):
    with pytest.raises(InputError, match=message):
        scratch_prior(HopRule("faulty", weight, {"a": stats.uniform(0, 1)}))


def test_rules_are_chosen_by_name_or_as_values():
    assert [rule.name for rule in chosen_rules([STEP, "both"])] == ["A", "B", "step"]
    with pytest.raises(InputError, match="name of its own"):
        chosen_rules(["B", HopRule("B", lambda neighbours: 1)])
    with pytest.raises(InputError, match="must be A or B"):
        chosen_rules("C")
