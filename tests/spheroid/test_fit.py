import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cellmig import InputError, datasets, fit_spheroids, load
from cellmig.inference import evidence_category
from cellmig.inference.study import compare
from cellmig.plots import spheroid as plots
from cellmig.spheroid import LAWS, PAPER_LAWS, simulate_spheroids, verdict
from cellmig.spheroid.curves import split_curves, tidy_readings

DAYS = np.arange(0, 30.0, 1.5)
TRUTH = {"r0": 100, "alpha_g": 0.6, "beta_g": 0.15, "sigma": 3, "tau": 1}
GROWING = simulate_spheroids("gompertz", DAYS, TRUTH, seed=1)["radius"].to_numpy()


def table(radii, times=DAYS, name="a"):
    return pd.DataFrame({"spheroid": name, "time": times, "radius": radii})


def curves(sizes):
    return split_curves(tidy_readings(sizes, None))


def quick(sizes, **options):
    return fit_spheroids(sizes, **{"laws": ["gompertz"], "cohort": False, "seed": 1, "workers": 1} | options)


def judged(name, odds, swing):
    """Findings in which the laws have these `odds`, and other priors move each ln B by `swing`."""
    best, *others = sorted(odds, key=odds.get, reverse=True)
    logs = {law: np.log(odds[best] / odds[law]) for law in others}
    against = {
        law: {
            "log_bayes_factor": log,
            "kass_raftery": evidence_category(log),
            "other_priors": [log - swing, log + swing],
        }
        for law, log in logs.items()
    }
    return {
        "id": name,
        "start": 0,
        "verdict": {"law": best, "against": against},
        "log_evidence": {law: {"value": np.log(each)} for law, each in odds.items()},
        "model_probabilities": {law: each / sum(odds.values()) for law, each in odds.items()},
        "quantities": {key: {"q05": 1, "median": 2, "q95": 3} for key in ["doubling_time", "final_radius"]},
        "uninformed": {"gompertz": [], "constant": [], "variable": ["lambda1", "zeta"]},
    }


def said(*spheroids, swing=1):
    laws = ["gompertz", "constant", "variable"]
    found = [judged(str(name), dict(zip(laws, odds, strict=True)), swing) for name, odds in enumerate(spheroids, 1)]
    details = {"laws": laws, "study": compare([], []), "cohort": None, "forecast_day": None}
    return verdict.verdict(details, found, LAWS)


@pytest.fixture(scope="module")
def mixed():
    noise = np.random.default_rng(1).normal(0, 3, len(DAYS))
    tables = {
        "$growing$": table(GROWING),
        "flat": table(200 + noise),
        "shrinking": table(300 - 4 * DAYS + noise),
        "three": table([100, 180, 240], [0, 4, 11]),
        "millimetres": table(GROWING / 1000),
    }
    return quick(pd.concat(each.assign(spheroid=name) for name, each in tables.items()), laws=PAPER_LAWS)


@pytest.mark.parametrize(
    ("errors", "expected"), [("correlated", [-193.60, -194.34, -193.2]), ("independent", [-244.27, -242.44, -233.3])]
)
def test_wm983b_has_the_reference_evidences(public_data, errors, expected):
    sizes = datasets.wm983b_spheroids().query("group == '5000'")
    fit = fit_spheroids(
        sizes[sizes["spheroid"] == sizes["spheroid"].unique()[3]], laws=PAPER_LAWS, errors=errors, seed=1
    )
    # The reference for variable λ is itself good to about 0.1.
    assert (np.abs(fit.log_evidence().iloc[0] - expected) < [0.04, 0.05, 0.15]).all()


def test_quoted_quantities_hold_the_truth(mixed):
    found = mixed.summary().query("spheroid == '$growing$'").set_index("quantity")
    for name, truth in {"doubling_time": np.log(2) / 0.6, "final_radius": 100 * np.exp(0.6 / 0.45)}.items():
        assert found.loc[name, "median"] == pytest.approx(truth, rel=0.1)
    assert found.filter(like="probability", axis=0)["median"].sum() == pytest.approx(1)


def test_one_verdict_leads_with_the_law_its_odds_and_the_priors():
    headline, priors, *_, figures = said((1, 8, 44.4))
    assert headline.startswith("Spheroid 1 supports the thinning-rind law, with odds of 5.5 to 1 over the fixed-rind")
    assert "44 to 1 over Gompertz's law (the evidence is strong)" in headline
    assert "stays ahead" in priors and "over Gompertz, ln B = 3.8, and 2.8 to 4.8" in figures
    assert "would put the fixed-rind law ahead" in said((1, 8, 44.4), swing=2)[1]


@pytest.mark.parametrize(
    ("odds", "words"),
    [
        (2.99, "does not single out one growth law. The likeliest is Gompertz's law, with odds of 2.9 to 1"),
        (3.01, "supports Gompertz's law, with odds of 3 to 1"),
        (123_456, "odds of 120,000 to 1"),
        (1e300, "odds of more than a million to 1"),
    ],
)
def test_odds_are_rounded_to_agree_with_the_verdict(odds, words):
    assert words in said((odds, 1, 1))[0]


def test_a_cohorts_verdict_leads_with_its_commonest_outcome():
    tally, priors, *_ = said((9.05, 1, 1), (1, 1, 2), *[(1, 1, odds) for odds in (5, 12.5, 400)])
    first, second, third = tally.split(";")
    assert "the thinning-rind law for 3 of 5 spheroids, with typical odds of 12 to 1" in first
    assert "Gompertz's law for 1 of 5 spheroids, with odds of 9 to 1" in second
    assert "do not single out one growth law for 1 of 5" in third
    assert "would change the likeliest law for 1 of the 5" in priors


@pytest.mark.parametrize("count", [1, 3])
def test_symbols_come_only_after_their_meanings(count):
    *plain, figures = said(*[(1, 2, 30)] * count)
    assert "the radius over which the rind thins (zeta)" in " ".join(plain) and "ln B" in figures
    assert not re.search(r"ln B|Bayes|λ|lambda|zeta", re.sub(r"\(.*?\)", "", " ".join(plain)))


def test_residuals_are_the_readings_less_the_curve(mixed):
    drawn = plots.residuals(mixed, ["$growing$"]).axes[0].lines[-1].get_ydata()
    errors = GROWING - 100 * np.exp(0.6 / 0.45 * (1 - np.exp(-0.15 * DAYS)))
    assert np.sqrt(np.mean((drawn - errors) ** 2)) < TRUTH["sigma"] and np.corrcoef(drawn, errors)[0, 1] > 0.5


def test_a_shrinking_spheroid_gets_no_verdict(mixed):
    found = mixed.spheroids["shrinking"]
    assert found["verdict"] is None
    assert set(found["model_probabilities"].values()) == {None}
    assert "shrinks" in found["warnings"][0]
    assert "shrinking" not in mixed.log_bayes_factors("constant", "gompertz")


def test_flat_and_short_curves_get_modest_answers(mixed):
    assert "no clear growth" in mixed.spheroids["flat"]["warnings"][0] and mixed.spheroids["flat"]["verdict"] is None
    assert mixed.spheroids["flat"]["quantities"]["final_radius"]["median"] == pytest.approx(200, abs=15)
    assert mixed.probabilities().loc["three"].max() < 0.6
    assert "lambda1" in mixed.spheroids["three"]["uninformed"]["variable"]


def test_one_bad_spheroid_does_not_lose_the_others(mixed):
    [failed] = [each for each in mixed.to_dict()["spheroids"] if "error" in each]
    assert failed["id"] == "millimetres"
    assert "Check the unit" in failed["error"] and failed["error"] in mixed.warnings[0]
    assert len(mixed.spheroids) == 4


def test_a_saved_fit_says_and_predicts_the_same(mixed, tmp_path):
    mixed.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc")
    assert (loaded.verdict(), loaded.methods()) == (mixed.verdict(), mixed.methods())
    band = loaded.predict("$growing$", "variable", [*DAYS, 40])
    pd.testing.assert_frame_equal(band, mixed.predict("$growing$", "variable", [*DAYS, 40]))
    assert ((band["q05"][:-1] < GROWING) & (band["q95"][:-1] > GROWING)).mean() >= 0.8
    assert loaded.live_fraction("$growing$", "constant", DAYS)["median"].is_monotonic_decreasing


def test_the_report_shows_data_then_posterior_then_fit(mixed):
    plates = plots.report_figures(mixed)
    assert [plate.name for plate in plates] == [
        "sizes",
        "model-odds",
        "bayes-factors",
        "quantities",
        "posterior",
        "fit",
    ]
    assert plates[-1].figure.axes[0].get_title().startswith(r"\$growing\$")
    heights = [bar.get_height() for bar in plates[1].figure.axes[0].patches]
    assert sum(heights) == pytest.approx(3)


def test_constant_readings_give_finite_evidence():
    fit = quick(table(np.full(8, 200.0), np.arange(8)), laws=["gompertz", "constant"])
    assert np.isfinite(fit.log_evidence()).all(axis=None)
    assert "no clear growth" in fit.warnings[0]


def test_row_order_repeats_and_faulty_readings_change_nothing_but_the_warnings():
    repeated = table([GROWING[3] - 2, GROWING[3] + 2, 0, -5, np.nan], [4.5, 4.5, 5, 7, 8])
    [messy] = curves(pd.concat([table(GROWING).drop(3), repeated]).sample(frac=1, random_state=1))
    np.testing.assert_allclose([messy.times, messy.radii], [DAYS, GROWING])
    missing, impossible, averaged = messy.warnings
    assert "day 8" in missing and "zero or negative" in impossible and "averaged (day 4.5)" in averaged


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        (table(GROWING).drop(columns="time"), {}, "no column named time"),
        (table(GROWING).assign(core=1.5 * GROWING), {}, "On day 0, spheroid a has a core of"),
        (table(GROWING), {"treated_from": 40}, "the readings run from day 0 to day 28.5"),
        (table(GROWING), {"treated_from": -1}, "the readings run from day 0 to day 28.5"),
        (table(GROWING), {"forecast": -1}, "before the first reading"),
        (table(GROWING), {"forecast": np.nan}, "number of days"),
        (table(GROWING * 1000), {}, "Check the unit"),
        (table(-GROWING), {}, "zero or negative"),
        (table(GROWING), {"from_day": 27}, "2 times, too few"),
        (table(GROWING), {"priors": {"omega": stats.expon()}}, "'omega'"),
        (table(GROWING), {"priors": {"alpha_g": stats.norm()}}, "negative"),
        (table(GROWING), {"control": "none"}, "column named group"),
        (table(GROWING).assign(group="x"), {"control": "y"}, "The groups are: x"),
        (table(GROWING), {"errors": "white"}, "correlated, independent"),
        (table("big"), {}, "number"),
    ],
)
def test_bad_input_is_named(sizes, options, message):
    with pytest.raises(InputError, match=message):
        quick(sizes, **options)


def test_numbering_that_restarts_in_each_group_is_not_pooled():
    sizes = pd.concat(table(GROWING, name=1).assign(group=group) for group in "xy")
    assert [each.name for each in curves(sizes)] == ["x/1", "y/1"]


def test_forming_days_are_left_out_unless_the_user_chooses_the_day():
    sizes = table([20, 160, 130, 110, *GROWING], [-2, -1.5, -1, -0.5, *DAYS])
    assert "--from-day 0 " in " ".join(quick(sizes, from_day=-2).warnings)
    assert "until day 0" in quick(sizes).notes[0]
    assert quick(sizes, from_day=0).spheroids == quick(table(GROWING)).spheroids
    assert quick(sizes).log_evidence().equals(quick(table(GROWING)).log_evidence())


def test_users_priors_are_used_and_reported():
    fit = quick(table(GROWING), priors={"beta_g": stats.uniform(0.2, 0.1)})
    assert fit.draws("a", "gompertz")["beta_g"].between(0.2, 0.3).all()
    assert "beta_g, uniform(0.2, 0.1)" in fit.methods()


def test_the_result_is_the_same_on_any_workers():
    class Pickling(ThreadPoolExecutor):
        def submit(self, *task):
            return super().submit(*pickle.loads(pickle.dumps(task)))

    sizes = simulate_spheroids("gompertz", DAYS, TRUTH, spheroids=2, seed=1)
    with Pickling(2) as executor:
        assert quick(sizes, workers=executor).tree.identical(quick(sizes).tree)


def test_the_command_line_compares_groups(cli):
    groups = {"control": TRUTH, "drug": TRUTH | {"alpha_g": 0.3}}
    sizes = pd.concat(
        simulate_spheroids("gompertz", DAYS, p, spheroids=3, variation=0.03, seed=1).assign(group=name)
        for name, p in groups.items()
    )
    sizes.to_csv("sizes.csv", index=False)
    run = cli("spheroid", "fit", "sizes.csv", "--laws", "gompertz", "--control", "control", "--seed", 1, "--json")
    answer = json.loads(run.stdout)
    slowed = answer["differences"]["drug"]["growth_rate"]
    assert slowed["differs"] and slowed["q05"] < -0.3 < slowed["q95"]
    assert answer["groups"]["drug"]["units"] == 3
    assert {"value", "error", "thermodynamic"} <= set(answer["spheroids"][0]["log_evidence"]["gompertz"])
    assert cli("spheroid", "fit", "sizes.csv", "--from-day", 99).returncode == 2
