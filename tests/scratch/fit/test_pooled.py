"""The default fit, on simulated wells that break the paper's assumptions, and on real ones."""

import json

import numpy as np
import pandas as pd
import pytest

import cellmig
from cellmig import Assay, Conditions, fit_scratch, simulate
from cellmig.scratch.fit.model import drifted

QUICK = {"spacing": 24, "model": "B", "simulations": 3500, "seed": 1}
TRUTH = {"motility": 3.0, "adhesion": 0.2, "proliferation": 0.03}
TWO_FRONTS = [0.45] * 13 + [0] * 18 + [0.45] * 13


def plate(wells, profile=TWO_FRONTS, rows=32, times=(12, 24), seed=1, prefix="W", **shared):
    """`wells` holds each one's departures from the truth."""
    rng, assay = np.random.default_rng(seed), Assay.from_profile(profile, rows=rows, times=times, spacing=24)
    runs = [simulate(assay, model="B", **TRUTH | shared | own, seed=rng) for own in wells]
    return pd.concat([each.positions().assign(replicate=f"{prefix}{place}") for place, each in enumerate(runs)])


def groups(**tables):
    return pd.concat([table.assign(group=name, replicate=name + table["replicate"]) for name, table in tables.items()])


def holds(found, truth, *, factor):
    """The interval holds the truth, and its ends are no more than a factor apart."""
    return found["q05"] < truth < found["q95"] < factor * found["q05"]


def test_wells_that_differ_give_the_typical_one_their_spread_and_each_their_own():
    motilities = 3 * np.exp(0.8 * np.array([-1.4, -0.7, -0.2, 0.2, 0.7, 1.4]))
    answer = fit_scratch(plate([{"motility": each} for each in motilities]), **QUICK).to_dict()
    motility, logs = answer["parameters"]["motility"], np.log(motilities)
    # Student's interval from the true values, which a fit can hardly better.
    student = 2 * 2.015 * logs.std(ddof=1) / np.sqrt(6)
    assert motility["q05"] < 3 < motility["q95"]
    assert 0.65 * student < np.log(motility["q95"] / motility["q05"]) < 1.3 * student
    assert holds(answer["spread"]["diffusivity"], logs.std(ddof=1), factor=5)
    assert answer["spread"]["proliferation"]["median"] < 0.15
    each = [well["parameters"]["motility"]["median"] for well in answer["wells"]]
    assert np.sqrt(np.mean((np.log(each) - logs) ** 2)) < 0.3
    assert answer["fit_check"]["passed"] and 0.8 < answer["held_out"]["coverage"] < 0.99
    assert max(answer["mechanisms"].values()) < 0.5


def test_one_well_speaks_for_itself_alone(near):
    fit = fit_scratch(plate([{}]), **QUICK)
    assert near(fit, "motility", 3, sd=1.5)
    assert fit.to_dict()["spread"] == {} and fit.to_dict()["held_out"]["coverage"] is None
    assert any("that well alone" in sentence for sentence in fit.verdict())


def test_missed_cells_do_not_pass_for_a_lack_of_adhesion():
    cells = plate([{}] * 4, rows=48)
    occupied = pd.MultiIndex.from_frame(cells[["replicate", "time", "x", "y"]])
    steps = [(24, 0), (-24, 0), (0, 24), (0, -24)]
    beside = [cells.assign(x=cells["x"] + x, y=cells["y"] + y)[["replicate", "time", "x", "y"]] for x, y in steps]
    neighbours = sum(pd.MultiIndex.from_frame(each).isin(occupied) for each in beside)
    seen = cells[np.random.default_rng(1).random(len(cells)) < 0.9**neighbours]
    assert holds(fit_scratch(seen, **QUICK).parameters()["contact_factor"], 0.8**2, factor=3.5)
    assert fit_scratch(seen, **QUICK, error_free=True).parameters()["contact_factor"]["q05"] > 0.8**2


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_drifting_stage_does_not_pass_for_motility(mirrored):
    world = plate([{}] * 3, [0.45] * 26 + [0] * 22, motility=1)
    cells = world.assign(x=world["x"] + 3 * world["time"] - 96).query("0 < x < 1000")
    cells = cells.assign(x=1008 - cells["x"]) if mirrored else cells
    options = QUICK | {"field": (1008, 768), "edges": "wall"}
    fit = fit_scratch(cells, **options)
    assert holds(fit.parameters()["motility"], 1, factor=6)
    assert fit.to_dict()["effects"]["drift"]["median"] == pytest.approx(-36 if mirrored else 36, abs=15)
    assert fit_scratch(cells, **options, error_free=True).parameters()["motility"]["q05"] > 1


def test_a_shift_moves_counts_and_mirrors_the_edge():
    counts = np.array([1.0, 2, 4, 8])[None, :, None] * np.ones(3)
    moved = drifted(counts, np.array([[0, 1.5, -2]]))[0].T
    np.testing.assert_allclose(moved, [[1, 2, 4, 8], [1.5, 1, 1.5, 3], [4, 8, 8, 4]])


@pytest.mark.parametrize(
    ("name", "size", "conditions"),
    [
        ("crowding", 0.8, Conditions(crowding=0.8)),
        ("motility_rise", 5, Conditions(changes=[12], hop_pace=[1 / 3, 5 / 3])),
        ("division_rise", 3, Conditions(changes=[12], division_pace=[0.5, 1.5])),
    ],
)
def test_a_mechanism_is_chosen_where_it_acts_and_the_others_are_not(name, size, conditions):
    cells = plate([{}] * 4, rows=96, adhesion=0, motility=0.6 if name == "crowding" else 3, conditions=conditions)
    answer = fit_scratch(cells, **QUICK).to_dict()
    assert [each for each, weight in answer["mechanisms"].items() if weight > 0.5] == [name]
    assert answer["effects"][name]["median"] == pytest.approx(size, rel=0.4)


def test_tracks_settle_what_a_closed_wound_cannot(near):
    film = plate([{}], [0.3] * 18 + [0] * 4 + [0.3] * 18, rows=60, times=(5, 24), adhesion=0, proliferation=0)
    cells, options = film[film["time"] != 5].drop(columns="track"), QUICK | {"proliferation": False, "across": "x"}
    tracks = film[(film["time"] <= 5) & (film["track"] % 8 == 0) & film["y"].between(200, 1200)]
    followed = fit_scratch(cells, tracks=tracks, **options)
    assert near(followed, "motility", 3, sd=1)
    without, beside = (np.log(fit.draws()["motility"]).std() for fit in (fit_scratch(cells, **options), followed))
    assert without > 1.5 * beside


def test_cells_lost_at_random_from_many_frames_still_fit(near):
    cells = plate([{}] * 2, times=np.linspace(0.4, 24, 60), proliferation=0)
    rng = np.random.default_rng(1)
    lost = rng.uniform(0, 0.05, 61)[pd.factorize(cells["time"])[0]]
    fit = fit_scratch(cells[rng.random(len(cells)) > lost], **QUICK, proliferation=False)
    assert near(fit, "motility", 3, sd=1) and fit.details["fit_check"]["passed"]
    assert any("cells are missed" in note for note in fit.notes)


def test_cells_that_do_not_divide_get_a_rate_near_zero():
    fit = fit_scratch(plate([{}] * 3, proliferation=0), **QUICK)
    assert 0 <= fit.parameters()["proliferation"]["q05"] < fit.parameters()["proliferation"]["q95"] < 0.005
    assert any("may not be dividing" in warning for warning in fit.warnings)


def test_a_treatment_is_told_from_a_second_control(near):
    motilities = {"drug": 0.75, "control": 3, "mock": 3, "stimulant": 12}
    tables = {name: plate([{}] * 3, seed=seed, motility=each) for seed, (name, each) in enumerate(motilities.items())}
    fit = fit_scratch(groups(**tables), **QUICK, control="control")
    differences = {group: found["motility"] for group, found in fit.to_dict()["differences"].items()}
    assert {group for group, found in differences.items() if found["differs"]} == {"drug", "stimulant"}
    assert holds(differences["drug"]["ratio"], 0.25, factor=4) and holds(differences["stimulant"]["ratio"], 4, factor=4)
    assert near(fit, "motility", 3, sd=1) and fit.assay().wells[0].name == "controlW0"
    summary = fit.summary()
    assert not summary.duplicated(["quantity", "median"]).any()
    assert [each.name for each in cellmig.plots.scratch.report_figures(fit)][:2] == ["groups", "wells"]


def test_groups_with_no_control_are_never_pooled():
    fit = fit_scratch(groups(fast=plate([{}] * 3), slow=plate([{}] * 3, seed=2, motility=0.75)), **QUICK)
    answer = fit.to_dict()
    assert holds(answer["groups"]["fast"]["motility"], 3, factor=3)
    assert holds(answer["groups"]["slow"]["motility"], 0.75, factor=3)
    assert answer["main_group"] == "fast" and answer["parameters"]["motility"] == answer["groups"]["fast"]["motility"]
    assert "in group fast" in fit.finding()[0] and "in group slow" in fit.finding()[0]


def test_a_miss_in_treated_wells_names_their_group_and_spares_the_control(near):
    # These cells leave the sheet's rear and pile up behind the fronts, which no random walk does.
    treated = plate([{}] * 3, seed=2, motility=0.5)
    towards_wound = (
        np.sign(528 - treated["x"]) * 0.4 * (np.abs(528 - treated["x"]) - 200).clip(0) * (treated["time"] > 0)
    )
    cells = groups(control=plate([{}] * 3), treated=treated.assign(x=treated["x"] + towards_wound))
    fit = fit_scratch(cells, **QUICK, control="control")
    check = fit.to_dict()["fit_check"]
    assert not check["passed"] and check["misses"] and all("group treated" in miss for miss in check["misses"])
    assert "group treated" in fit.warnings[0] and "group treated" in fit.trust().reason
    assert fit.details["fits"]["control"]["fit_check"]["passed"] and near(fit, "motility", 3, sd=1)


def test_the_pc3_wells_differ_tenfold_and_predict_each_other(cli, public_data):
    files = sorted((public_data / "pc3_scratch").glob("*.csv"))
    options = ["--spacing", 24, "--model", "B", "--simulations", 2000, "--seed", 1, "--json"]
    answer = json.loads(cli("scratch", "fit", *files, *options).stdout)
    # An independent prototype gave 93 to 131 µm²/h, 0.047 per hour, and a spread of 1.0 ± 0.3.
    assert holds(answer["parameters"]["diffusivity"], 124, factor=5)
    assert holds(answer["parameters"]["proliferation"], 0.047, factor=1.6)
    assert holds(answer["spread"]["diffusivity"], 1, factor=3)
    assert 0.85 <= answer["held_out"]["coverage"] <= 0.95
    assert not answer["fit_check"]["passed"] and not answer["adheres"]
