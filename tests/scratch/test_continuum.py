import numpy as np
import pytest

from cellmig import Assay, InputError, simulate
from cellmig.scratch.conditions import Conditions
from cellmig.scratch.continuum import LATTICE, compare_models, solve

X = 10 * (np.arange(200) + 0.5)  # µm


def test_a_cosine_between_walls_decays_at_each_draws_own_rate():
    wave, diffusivities, hours = np.cos(3 * np.pi * X / 2000), np.array([0, 100, 3000]), np.array([5, 24])
    found = solve(0.5 + 0.3 * wave, hours, spacing=10, diffusivity=diffusivities)
    decay = np.exp(-np.outer(hours, diffusivities) * (3 * np.pi / 2000) ** 2)
    np.testing.assert_allclose(found, 0.5 + 0.3 * wave[:, None] * decay[:, None], atol=2e-5)


@pytest.mark.parametrize("porous", [False, True])
@pytest.mark.parametrize("start", [0.05, 0.9])
def test_an_even_sheet_grows_or_thins_logistically(start, porous):
    found = solve([start] * 5, [30], spacing=24, diffusivity=500, proliferation=0.06, capacity=0.7, porous=porous)
    np.testing.assert_allclose(found, 0.7 / (1 + (0.7 / start - 1) * np.exp(-1.8)))


def fisher_wave(hours):
    """Ablowitz and Zeppetella's, for D = 50, λ = 0.1 and K = 0.8."""
    return 0.8 / (1 + np.exp((X - 800 - 5 * np.sqrt(50 * 0.1 / 6) * hours) * np.sqrt(0.1 / 6 / 50))) ** 2


def porous_wave(hours):
    """The sharp wave, for DK = 400, λ = 0.1 and K = 0.8."""
    return 0.8 * np.maximum(1 - np.exp((X - 800 - np.sqrt(400 * 0.1 / 2) * hours) * np.sqrt(0.1 / 2 / 400)), 0)


@pytest.mark.parametrize(("wave", "diffusivity", "porous"), [(fisher_wave, 50, False), (porous_wave, 500, True)])
def test_each_equation_carries_its_own_exact_wave_and_the_other_does_not(wave, diffusivity, porous):
    rates = {"spacing": 10, "diffusivity": diffusivity, "proliferation": 0.1, "capacity": 0.8}
    own, other = (solve(wave(0), [48], **rates, porous=each)[0, :, 0] for each in (porous, not porous))
    assert np.abs(own - wave(48)).max() < 0.02 < 0.05 < np.abs(other - wave(48)).max()


@pytest.mark.parametrize(
    "wrong", [{"diffusivity": -1}, {"proliferation": np.nan}, {"capacity": 0}, {"hours": [2, 1]}, {"spacing": 0}]
)
def test_impossible_values_are_refused(wrong):
    with pytest.raises(InputError):
        solve([0.5, 0], **{"hours": [1], "spacing": 24, "diffusivity": 100} | wrong)


def plate(replicates, crowding):
    assay = Assay.from_profile(
        [0.6] * 9 + [0] * 22 + [0.6] * 9, rows=120, replicates=replicates, times=[30], spacing=24
    )
    rates = {"motility": 2 * np.exp(-2.5 * crowding), "adhesion": 0, "proliferation": 0.03}
    return simulate(assay, model="B", **rates, conditions=Conditions(crowding), seed=1, workers=1).positions()


def test_the_plain_lattice_is_fisher_kpp_with_its_own_rates():
    found = compare_models(plate(4, 0), spacing=24, field=(960, 2880), simulations=2000, seed=1, workers=1)
    scores, typical = found.scores.sum(), found.typical.droplevel("group")
    assert list(scores.index) == [LATTICE, "Fisher–KPP", "porous-Fisher"]  # two frames cannot show a lag
    assert min(scores[LATTICE], scores["Fisher–KPP"]) > scores["porous-Fisher"] + 5
    assert typical.loc["Fisher–KPP", "diffusivity"] == pytest.approx(2 * 24**2 / 4, rel=0.25)
    assert typical.loc["Fisher–KPP", "proliferation"] == pytest.approx(0.03, rel=0.4)
    assert found.coverage.mean() > 0.75


def test_crowding_makes_the_porous_equation_the_better_one():
    found = compare_models(plate(4, 1), spacing=24, field=(960, 2880), simulations=2000, seed=1, workers=1)
    assert found.scores["porous-Fisher"].sum() > found.scores["Fisher–KPP"].sum() + 3


def test_a_lone_well_cannot_be_left_out():
    with pytest.raises(InputError, match="two or more"):
        compare_models(plate(1, 0), spacing=24)
