"""The default ABC against problems whose answers are known."""

import numpy as np
import pytest
from scipy import stats

from cellmig import InputError
from cellmig.inference import Candidate, Prior, abc_mcmc, abc_rejection, learned_abc
from cellmig.inference.predictive import predictive_p_value

DESIGN = np.column_stack([np.ones(30), np.linspace(0, 3, 30)])


def line(design):
    return lambda parameters, rng: parameters @ design.T + rng.normal(size=(len(parameters), len(design)))


def normal_prior(**scales):
    return Prior({name: stats.norm(0, scale) for name, scale in scales.items()})


def test_a_narrow_posterior_in_a_broad_prior_matches_the_conjugate_answer():
    data = line(DESIGN)(np.array([[20.0, -35.0]]), np.random.default_rng(1))[0]
    found = learned_abc({"line": Candidate(normal_prior(a=30, b=30), line(DESIGN))}, data, seed=1)["line"]
    covariance = np.linalg.inv(DESIGN.T @ DESIGN + np.eye(2) / 30**2)
    spread = np.sqrt(np.diag(covariance))
    assert (found.draws.mean(axis=0) - covariance @ DESIGN.T @ data) / spread == pytest.approx(0, abs=0.2)
    assert found.draws.std(axis=0) == pytest.approx(spread, rel=0.1)
    assert np.corrcoef(found.draws.T)[0, 1] == pytest.approx(covariance[0, 1] / spread.prod(), abs=0.04)


@pytest.mark.parametrize("slope", [0, 0.5, 0.75])
def test_model_probabilities_match_the_exact_evidence(slope):
    data = 1 + slope * DESIGN[:, 1] + np.sin(np.arange(30) * 2.0)
    designs = {"flat": DESIGN[:, :1], "sloped": DESIGN}
    priors = {"flat": normal_prior(a=3), "sloped": normal_prior(a=3, b=3)}
    candidates = {name: Candidate(priors[name], line(each)) for name, each in designs.items()}
    # At even odds the default number leaves an error of 0.04, which is too near the tolerance.
    found = learned_abc(candidates, data, simulations=200_000 if slope == 0.5 else None, seed=1)
    evidence = {name: stats.multivariate_normal(cov=np.eye(30) + 9 * x @ x.T).pdf(data) for name, x in designs.items()}
    assert found["flat"].probability == pytest.approx(evidence["flat"] / sum(evidence.values()), abs=0.06)


def test_intervals_cover_on_a_curved_problem_and_halved_ones_would_not():
    prior = Prior({"rate": stats.loguniform(0.01, 10), "level": stats.uniform(0, 5)})

    def decay(parameters, rng):
        return rng.poisson(10 * parameters[:, 1:] * np.exp(-parameters[:, :1] * np.linspace(0, 4, 12)))

    rng, ranks = np.random.default_rng(1), []
    for truth in prior.sample(120, rng):
        found = learned_abc({"": Candidate(prior, decay)}, decay(truth[None], rng), simulations=3000, seed=rng)[""]
        assert ((found.draws >= [0.01, 0]) & (found.draws <= [10, 5])).all()
        halved = (found.draws + np.median(found.draws, axis=0)) / 2
        ranks.append([(draws < truth).mean(axis=0) for draws in (found.draws, halved)])
    honest, overconfident = (np.abs(np.array(ranks) - 0.5) < 0.45).sum(axis=0)
    least, most = stats.binom.interval(0.999, 120, 0.9)
    assert ((least <= honest) & (honest <= most)).all()
    assert (overconfident < least).all()


def test_predictive_p_values_are_uniform_for_data_like_the_simulations():
    rng = np.random.default_rng(1)
    p_values = [predictive_p_value([rng.normal(size=300), rng.exponential(size=300)]) for _ in range(400)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.001
    assert predictive_p_value([rng.normal(size=300), np.append(rng.exponential(size=299), 20)]) == 1 / 300


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (1.0, "no variance")])
def test_a_useless_simulator_is_named(value, message):
    candidate = Candidate(normal_prior(a=1), lambda parameters, rng: np.full((len(parameters), 2), value))
    with pytest.raises(InputError, match=message):
        learned_abc({"": candidate}, [0, 0], seed=1)


@pytest.mark.parametrize("data", [(0, 0), (-0.64, 0.16)])
def test_the_draws_lie_on_both_of_two_moons(data):
    def centre(parameters):
        return np.column_stack([0.25 - np.abs(parameters.sum(axis=1)) / 2**0.5, parameters @ [-1, 1] / 2**0.5])

    def moons(parameters, rng):
        angle, radius = rng.uniform(-np.pi / 2, np.pi / 2, len(parameters)), rng.normal(0.1, 0.01, len(parameters))
        return centre(parameters) + radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])

    prior = Prior(dict.fromkeys("ab", stats.uniform(-1, 2)))
    draws = learned_abc({"": Candidate(prior, moons)}, data, seed=1)[""].draws
    across, along = (data - centre(draws)).T
    assert ((np.abs(np.hypot(across, along) - 0.1) < 0.03) & (across > -0.01)).mean() > 0.85
    assert along.std() == pytest.approx(0.1 / 2**0.5, rel=0.15)  # the whole arc, and not one end
    assert (draws.sum(axis=1) > 0).mean() == pytest.approx(0.5, abs=0.1)


def test_two_modes_keep_their_weights_and_their_model_its_evidence():
    prior = Prior({"a": stats.norm(0.5, 1.2)})
    simulators = {
        "square": lambda a, rng: rng.normal(a**2, 0.2),
        "line": lambda a, rng: rng.normal(2 * a, 0.2),
    }
    found = learned_abc({name: Candidate(prior, each) for name, each in simulators.items()}, [4], seed=1)
    left, right = stats.norm(0.5, 1.2).pdf([-2, 2]) / 4
    draws = found["square"].draws
    assert (draws < 0).mean() == pytest.approx(left / (left + right), abs=0.05)
    assert np.quantile(np.abs(draws), [0.05, 0.95]) == pytest.approx([1.91, 2.08], abs=0.02)
    assert found["square"].probability == pytest.approx((left + right) / (left + 3 * right), abs=0.08)


def test_data_beyond_every_simulation_get_no_confident_answer():
    candidate = Candidate(Prior({"a": stats.uniform(0, 1)}), lambda a, rng: rng.normal(a, 0.05))
    with pytest.warns(UserWarning, match="beyond every simulation"):
        found = learned_abc({"": candidate}, [5], simulations=4000, seed=1)[""]
    assert found.widened
    assert found.draws.std() == pytest.approx(12**-0.5, rel=0.15)


@pytest.mark.parametrize(
    "sampler",
    [
        lambda simulate, prior: abc_rejection(simulate, prior, [1], draws=100_000, keep=1000, seed=1),
        lambda simulate, prior: abc_mcmc(simulate, prior, [1], steps=100_000, acceptance=0.05, seed=1),
        lambda simulate, prior: learned_abc({"": Candidate(prior, simulate)}, [1], seed=1)[""],
    ],
    ids=["rejection", "chains", "learned"],
)
def test_a_simulator_may_write_to_its_argument(sampler):
    def simulate(state, rng):
        state += 0.5 * rng.standard_normal(state.shape)
        return state

    draws = sampler(simulate, Prior({"a": stats.uniform(-5, 10)})).draws
    assert np.quantile(draws, [0.05, 0.95]) == pytest.approx(stats.norm(1, 0.5).interval(0.9), abs=0.12)
