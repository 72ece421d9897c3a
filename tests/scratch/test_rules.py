"""Hop rules as values: the built-in ones, and users' own."""

import math

import numpy as np
import pytest
from scipy import stats

from cellmig import Assay, HopRule, InputError, simulate_summaries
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
