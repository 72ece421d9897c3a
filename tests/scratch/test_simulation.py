"""Running one well under conditions."""

import numpy as np
import pytest

from cellmig import Assay, Conditions, InputError
from cellmig.scratch.assay import Well
from cellmig.scratch.simulation import run_well
from cellmig.scratch.statistics import spacing, tally

WELL = Assay.realisable(columns=12, rows=8, times=[1, 2]).wells[0]


@pytest.mark.parametrize("runs", [3, 700])
def test_each_run_keeps_its_own_rates_and_pace(runs):
    start = (np.arange(12)[:, None] < 4) * np.ones(8)
    rates = np.outer(np.arange(runs) % 3 > 0, [40.0, 40, 40, 40, 0])
    late = np.column_stack([np.arange(runs) % 3 == 1, np.ones(runs)])
    conditions = Conditions(changes=[1], hop_pace=late)
    tallies = run_well(Well("1", start, (0.0, 1.0, 2.0)), 0, rates, conditions, ["spacing"], np.random.default_rng(1))
    moved = tallies.counts[:, 4:].any(axis=1)
    assert np.array_equal(moved, [np.arange(runs) % 3 == 1, np.arange(runs) % 3 > 0])
    assert spacing(tallies).shape == (2, 3, 12, runs)


def test_spacing_of_a_chequerboard():
    # In 4 rows, each column has 2 cells. By chance they make 2/3 of a pair within it, and 1 with another at each step.
    board = np.indices((3, 4)).sum(axis=0) % 2
    adjacent, diagonal, two_apart = spacing(tally(np.array([board, board])))[0, :, :, 0]
    assert adjacent == pytest.approx([-5 / 3, -5 / 3, -2 / 3])
    assert diagonal == pytest.approx([2, 2, 0])
    assert two_apart == pytest.approx([4 / 3 + 1, 4 / 3, 4 / 3])


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (Conditions(missed=0.9), "missed must be finite and from 0 to 0.5"),
        (Conditions(crowding=np.nan), "crowding must be finite"),
        (Conditions(changes=[2, 1]), "rising times"),
        (Conditions(changes=[1], hop_pace=[1, 2, 3]), "hop_pace must be a number, or an array that fits"),
        (Conditions(division_pace=-1), "division_pace must be finite"),
    ],
)
def test_conditions_without_meaning_are_refused(conditions, message):
    with pytest.raises(InputError, match=message):
        run_well(WELL, 0, np.ones((4, 5)), conditions, [], np.random.default_rng(1))
