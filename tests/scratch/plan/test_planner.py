import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cellmig
from cellmig import Assay, HopRule, InputError, ScratchFit, plan_scratch
from cellmig.scratch import paper
from cellmig.scratch.plan import alike
from cellmig.scratch.plan.designs import Template

PAPER = {"model": "B", "proliferation": False, "priors": paper.prior("B").distributions}


@pytest.fixture(autouse=True)
def few_truths(monkeypatch):
    monkeypatch.setattr(alike, "_SECONDS", 0)


def by_size(plan):
    return {(each["rows"], each["replicates"]): each for each in plan.designs}


def test_information_follows_the_imaged_area_and_never_saturates():
    plan = plan_scratch(rows=[23, 184], replicates=[5, 40, 500, 50_000], target_sd={"adhesion": 0.012}, **PAPER, seed=1)
    gain = {size: each["information_gain"] for size, each in by_size(plan).items()}
    assert gain[184, 5] == pytest.approx(gain[23, 40], abs=0.2)
    # With two parameters, k times the area gains ln k.
    assert gain[23, 500] - gain[23, 40] == pytest.approx(np.log(12.5), abs=0.15)
    assert gain[23, 50_000] - gain[23, 500] == pytest.approx(np.log(100), abs=0.15)
    assert list(gain.values()) == sorted(gain.values(), reverse=True)
    assert (plan.cheapest["rows"], plan.cheapest["replicates"]) == (184, 5)  # 40 small wells cost as much
    assert plan.cheapest["imaged_area"] == pytest.approx(0.598**2 * 40 * 4)


def test_rare_divisions_are_counted_with_poisson_error():
    priors = {"motility": stats.uniform(1e-4, 1e-4), "proliferation": stats.uniform(0.03, 0.02)}
    plan = plan_scratch(rows=[48], replicates=[1000], times=[(1,)], densities=[0.05], model="B", priors=priors, seed=2)
    cells, unblocked = 1000 * 48 * 7.2174 * 0.05 / 0.78, 0.95
    exact = np.sqrt(0.04 / (cells * unblocked))
    assert plan.designs[0]["expected_sd"]["proliferation"] == pytest.approx(exact, rel=0.1)
    # Cells that never hop say nothing of adhesion, however many wells there are.
    assert plan.designs[0]["expected_sd"]["adhesion"] == pytest.approx(4 / 3 / np.sqrt(12), rel=0.1)


def test_the_error_bar_is_the_scatter_between_seeds():
    options = {"rows": [8], "columns": [10], "times": [(0.2,)], **PAPER}
    plans = [plan_scratch(**options, seed=seed).designs[0] for seed in range(6)]
    gains, errors = np.transpose([(each["information_gain"], each["error"]) for each in plans])
    low, high = np.sqrt(stats.f(5, 42).ppf([0.001, 0.999]))
    assert low < gains.std(ddof=1) / np.sqrt(np.mean(errors**2)) < high
    assert plan_scratch(**options, seed=0, workers=1).designs[0] == plans[0]


@pytest.mark.parametrize("template", [Assay.realisable(), Assay.ideal(columns=40)])
@pytest.mark.parametrize("columns", [41, 60])
@pytest.mark.parametrize(("sides", "edges"), [(1, "reservoir"), (2, "wall")])
def test_a_candidate_has_the_size_density_and_fronts_that_were_asked_for(template, columns, sides, edges):
    wanted = Template(template).design._replace(columns=columns, rows=200, replicates=1, density=0.5, sides=sides)
    made = Template(template).well(wanted, 0, np.random.default_rng(3))
    profile = made.wells[0].start.mean(axis=1)
    assert made.wells[0].start.shape == (columns, 200) and made.edges == edges
    assert profile[[0, -1]] == pytest.approx([0.5, 0.5 * (sides - 1)], abs=0.04)
    assert profile.min() == 0


def test_the_command_ranks_fields_given_in_micrometres_and_saves_its_plan(cli, tmp_path):
    fields = ["--field", "400x200", "--field", "400x4000", "--spacing", 20, "--times", "0,0.2"]
    done = cli("scratch", "design", *fields, "--target-sd", "adhesion=1e-6", "--out", "plan", "--json")
    result = json.loads(done.stdout)
    assert [(each["columns"], each["rows"], each["times"]) for each in result["designs"]] == [
        (20, 200, [0.2]),
        (20, 10, [0.2]),
    ]
    best = result["designs"][0]
    assert set(best["expected_sd"]) == {"motility", "diffusivity", "contact_factor", "proliferation"}
    assert best["expected_sd"]["diffusivity"] == pytest.approx(100 * best["expected_sd"]["motility"])
    assert best["replicates"] == 5 and best["error"] > 0 and result["cheapest"] is None
    saved = cellmig.load(tmp_path / "plan/result.nc")
    assert saved.to_dict() == result
    assert "No design reaches adhesion 1e−6" in (tmp_path / "plan/report.html").read_text("utf-8")
    assert pd.read_csv(tmp_path / "plan/summary.csv")["rows"].tolist() == [200, 10]


def test_repeating_a_pilot_doubles_its_precision(cli, tmp_path):
    assay = Assay.ideal(columns=30, rows=24, replicates=6, times=(6, 12))
    cells = cellmig.simulate(assay, model="B", motility=2, adhesion=0.2, seed=4).positions()
    cells.rename(columns={"x": "y", "y": "x"}).assign(time=cells["time"] + 3).to_csv(
        tmp_path / "pilot.csv", index=False
    )
    fitting = ["pilot.csv", "--spacing", 26, "--model", "B", "--no-proliferation", "--simulations", 12_000, "--seed", 1]
    fitting.append("--error-free")
    cli("scratch", "fit", *fitting, "--out", "pilot")
    done = cli("scratch", "design", *fitting, "--json")
    [again] = json.loads(done.stdout)["designs"]
    assert (again["columns"], again["rows"], again["replicates"], again["times"], again["sides"]) == (
        30,
        24,
        6,
        [6, 12],
        2,
    )
    assert again["information_gain"] == pytest.approx(np.log(2), abs=0.25)
    pilot = cellmig.load(tmp_path / "pilot/result.nc").draws().std()
    assert again["expected_sd"]["adhesion"] == pytest.approx(pilot["adhesion"] / np.sqrt(2), rel=0.2)
    saved = cli("scratch", "design", "--pilot-fit", "pilot/result.nc", "--field", "624x780", "--seed", 1, "--json")
    assert json.loads(saved.stdout)["designs"] == [again]


def test_wells_that_differ_count_by_their_number_and_not_their_area():
    released = cellmig.load(Path(__file__).parents[2] / "released/scratch/result.nc")
    details, unit = released.details, {"q05": 1.0, "median": 1.0, "q95": 1.0}
    details["fits"][details["main"]]["spread"] = {"motility": unit, "proliferation": unit}
    groups = {name: group.to_dataset() for name, group in released.tree.children.items()}
    pilot = ScratchFit.build(groups, details | {"error_free": False, "model_probabilities": {"B": 1.0}})
    logs = np.log(pilot.draws("B")["diffusivity"])
    scale, known = np.exp(logs.mean()), 1 / logs.var()
    plan = plan_scratch(pilot, rows=[400, 1600], replicates=[50, 200], target_sd={"diffusivity": 0.03 * scale}, seed=1)
    # A large well gives its own ln D nearly exactly, and so adds 1/spread² to the precision of the typical one.
    for (_, wells), design in by_size(plan).items():
        assert design["expected_sd"]["diffusivity"] == pytest.approx(scale / np.sqrt(known + wells), rel=0.1)
    assert plan.details["wells_needed"] == pytest.approx(1 / 0.03**2 - known, rel=0.2)


def test_a_users_rule_is_planned_by_its_own_parameters():
    rule = HopRule("step", lambda neighbours, drop: 1 - drop * (neighbours > 0), {"drop": stats.uniform(0, 1)})
    options = {"priors": {"motility": stats.uniform(2, 2)}, "proliferation": False, "times": [(2,)], "seed": 1}
    plan = plan_scratch(model=[rule, "B"], replicates=[200], target_sd={"drop": 0.1}, **options)
    within = plan.cheapest["models"]["step"]["expected_sd"]
    assert within["drop"] == pytest.approx(within["contact_factor"])  # which is 1 − drop
    assert {"sd_drop_step", "sd_adhesion_B"} < set(plan.summary())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rows 23,many", "Write --rows as numbers"),
        ("--rows 2", "at least 2 columns and 3 rows"),
        ("--rows 23.5", "whole number"),
        ("--rows inf", "whole number"),
        ("--replicates 0", "whole number from 1"),
        ("--times 0", "hours after the first frame"),
        ("--times 4,-8", "hours after the first frame"),
        ("--times nan", "hours after the first frame"),
        ("--times 1e9", "hours of one core"),
        ("--density 80", "at most 1"),
        ("--density 1e-9", "no cells"),
        ("--sides 3", "from 1 to 2"),
        ("--field 0.6x0.6", "two lengths in µm"),
        ("--field 1e6x1e6", "beyond the limit"),
        ("--spacing 0.026", "cell's width in µm"),
        ("--target-sd speed=1", "one of motility"),
        ("--target-sd proliferation=1 --no-proliferation", "one of motility"),
        ("--target-sd motility", "NAME=SD"),
        ("--target-sd motility=0", "above 0"),
        ("--across y", "need a pilot"),
        ("--edges reservoir --floor 2", "floor is a density"),
        (f"--rows {','.join(map(str, range(10, 50)))} --replicates {','.join(map(str, range(1, 50)))}", "at a time"),
    ],
)
def test_impossible_choices_are_named_and_nothing_is_written(cli, tmp_path, options, message):
    done = cli("scratch", "design", *options.split(), "--out", "plan")
    assert done.returncode == 2 and message in done.stderr
    assert not list(tmp_path.iterdir())


def test_one_schedule_is_not_mistaken_for_several():
    with pytest.raises(InputError, match="list of schedules"):
        plan_scratch(times=[4, 8, 12])
