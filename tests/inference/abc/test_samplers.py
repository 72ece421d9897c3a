"""Rejection ABC and ABC-MCMC, on models whose ABC posteriors are known."""

import numpy as np
import pytest
from scipy import stats

from cellmig import InputError
from cellmig.inference import abc_mcmc, abc_rejection, accept, l1_distances
from cellmig.inference.priors import Prior

NORMAL = Prior({"mean": stats.norm(0, 1)})
FLAT = Prior({"mean": stats.uniform(-10, 20)})
SQUARE = Prior({"slope": stats.uniform(0, 1), "offset": stats.uniform(0, 1)})
LINE_DATA = [0.3, 0.5, 0.7]
LINE_TOLERANCE = [0.1, 0.15, 0.2]


def noisy_mean(parameters, rng):
    return parameters + 0.5 * rng.standard_normal(parameters.shape)


def sisson_mixture(parameters, rng):
    return parameters + rng.choice([1, 0.1], parameters.shape) * rng.standard_normal(parameters.shape)


def noisy_line(parameters, rng):
    return parameters @ [[1, 2, 3], [1, 1, 1]] + 0.2 * rng.standard_normal((len(parameters), 3))


def errors_away(values, expected):
    """Standard errors between the mean of independent values and `expected`."""
    return abs(np.mean(values) - expected) / stats.sem(values)


def without_repeats(chain):
    return chain[1:][(np.diff(chain, axis=0) != 0).any(axis=1)]


def conjugate_moments(tolerance):
    """Given y = 1 the posterior is N(0.8, 0.2). A tolerance mixes that over the values of y that it lets in."""
    spread = np.sqrt(1.25)
    y = stats.truncnorm((1 - tolerance) / spread, (1 + tolerance) / spread, scale=spread)
    return 0.8 * y.mean(), 0.2 + 0.64 * y.var()


@pytest.mark.parametrize("rule", [{"keep": 4000}, {"tolerance": 0.05}])
def test_rejection_recovers_the_conjugate_normal_posterior(rule):
    result = abc_rejection(noisy_mean, NORMAL, [1.0], draws=200_000, seed=1, **rule)
    mean, variance = conjugate_moments(result.tolerance[0])
    assert errors_away(result.draws[:, 0], mean) < 4
    assert errors_away((result.draws[:, 0] - mean) ** 2, variance) < 4
    assert result.acceptance == len(result.draws) / 200_000
    assert errors_away(result.draws[:, 0], 1.0) > 10  # where a sampler that ignored the prior would centre


def test_mcmc_recovers_the_conjugate_normal_posterior():
    result = abc_mcmc(noisy_mean, NORMAL, [1.0], seed=1)
    mean, variance = conjugate_moments(result.tolerance[0])
    assert errors_away(result.states.mean(axis=(1, 2)), mean) < 4
    assert errors_away(((result.states - mean) ** 2).mean(axis=(1, 2)), variance) < 4
    assert errors_away(result.states.mean(axis=(1, 2)), 1.0) > 8
    assert 0.007 < result.acceptance < 0.013
    assert not result.warnings


@pytest.mark.parametrize("tolerance", [0.1, 1.0])
def test_rejection_recovers_the_variance_of_sissons_mixture(tolerance):
    draws = abc_rejection(sisson_mixture, FLAT, [0.0], draws=500_000, tolerance=tolerance, seed=2).draws[:, 0]
    assert errors_away(draws**2, 0.505 + tolerance**2 / 3) < 4


def test_mcmc_recovers_the_variance_of_sissons_mixture_only_with_its_repeats():
    states = abc_mcmc(sisson_mixture, FLAT, [0.0], tolerance=0.1, steps=640_000, chains=128, seed=2).states
    exact = 0.505 + 0.1**2 / 3
    assert errors_away([np.mean(chain**2) for chain in states], exact) < 4
    assert errors_away([np.mean(without_repeats(chain) ** 2) for chain in states], exact) > 6


def test_mcmc_equals_rejection_at_the_same_tolerance_only_with_its_repeats():
    settings = {"times": 3, "seed": 3}
    exact = abc_rejection(noisy_line, SQUARE, LINE_DATA, draws=2_000_000, tolerance=LINE_TOLERANCE, **settings).draws
    chains = abc_mcmc(noisy_line, SQUARE, LINE_DATA, tolerance=LINE_TOLERANCE, chains=128, **settings).states

    def largest_gap(samples):
        """Between the two samplers' distribution functions, at each parameter's deciles, in standard errors."""
        levels = np.arange(1, 10)[:, None] / 10
        deciles = np.quantile(exact, levels.ravel(), axis=0)
        shares = np.array([(sample[:, None] <= deciles).mean(axis=0) for sample in samples])
        error = np.sqrt(stats.sem(shares) ** 2 + levels * (1 - levels) / len(exact))
        return np.max(np.abs(shares.mean(axis=0) - levels) / error)

    assert largest_gap(chains) < 4
    assert largest_gap(map(without_repeats, chains)) > 6


def test_the_effective_sample_size_predicts_the_scatter_between_chains():
    result = abc_mcmc(noisy_line, SQUARE, LINE_DATA, times=3, chains=250, seed=4)
    from_scatter = result.draws.var(axis=0) / stats.sem(result.states.mean(axis=1)) ** 2
    assert np.abs(np.log(result.ess / from_scatter)).max() < 3 * np.sqrt(2 / 249)
    assert result.draws.shape == (1_000_000, 2)
    assert 0.007 < result.acceptance < 0.013
    assert (result.draws >= 0).all() and (result.draws <= 1).all()


def test_chains_that_are_too_short_say_so():
    result = abc_mcmc(noisy_mean, NORMAL, [1.0], steps=10_000, seed=5)
    assert result.rhat[0] > 1.05
    assert "Take more steps" in result.warnings[0]


def test_tuning_finds_a_posterior_that_is_a_speck_in_the_prior():
    prior = Prior({"x": stats.uniform(-1000, 2000), "y": stats.uniform(-1000, 2000)})
    result = abc_mcmc(noisy_mean, prior, [3.0, -7.0], steps=200_000, seed=6)
    assert result.draws.mean(axis=0) == pytest.approx([3, -7], abs=0.1)
    assert result.draws.std(axis=0) == pytest.approx(0.5, rel=0.15)


def test_a_tolerance_of_zero_gives_the_exact_posterior_of_counts():
    def heads(parameters, rng):
        return rng.binomial(10, parameters)

    result = abc_mcmc(heads, Prior({"bias": stats.uniform(0, 1)}), [3], steps=50_000, seed=7)
    assert result.tolerance == [0]
    assert errors_away(result.states.mean(axis=(1, 2)), stats.beta(4, 8).mean()) < 4


def test_distances_are_summed_within_each_time():
    distances = l1_distances([[1, 2, 3, 4], [0, 0, 0, 9], [0, 1, 0, 1]], [0, 0, 0, 1], times=2)
    assert distances.tolist() == [[3, 6], [0, 8], [1, 0]]
    parameters = np.array([[10.0], [20.0], [30.0]])
    assert accept(parameters, distances, keep=2).draws.tolist() == [[30], [10]]
    assert accept(parameters, distances, tolerance=[1, 8]).draws.tolist() == [[20], [30]]


SAMPLERS = {
    "rejection": lambda *model, tolerance=0.1: abc_rejection(*model, draws=3_000_000, tolerance=tolerance, seed=8),
    "mcmc": lambda *model, tolerance=0.1: abc_mcmc(*model, steps=10_000_000, tolerance=tolerance, seed=8),
}


def counted(simulator):
    def wrapper(parameters, rng):
        wrapper.simulations += len(parameters)
        return simulator(parameters, rng)

    wrapper.simulations = 0
    return wrapper


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(
    ("simulator", "message"),
    [
        (lambda theta, rng: noisy_mean(theta, rng) + 100, "None of .* Raise the tolerance to about"),
        (lambda theta, rng: np.ones_like(theta), "no variance.* Choose a statistic"),
        (lambda theta, rng: np.where(theta > 2, np.nan, theta), r"NaN .* mean = [23]\..* narrow the prior"),
        (lambda theta, rng: theta[:, 0], "one row of summaries for each draw"),
        (lambda theta, rng: np.hstack([theta, theta]), "Summarise both in the same way"),
    ],
)
def test_a_hopeless_run_ends_early_and_says_what_to_change(sampler, simulator, message):
    simulator = counted(simulator)
    with pytest.raises(InputError, match=message):
        SAMPLERS[sampler](simulator, NORMAL, [1.0])
    assert simulator.simulations < 200_000


def test_a_stuck_chain_ends_early_and_says_what_to_change():
    @counted
    def breaks_down(parameters, rng):
        return noisy_mean(parameters, rng) + 100 * (breaks_down.simulations > 100_000)

    with pytest.raises(InputError, match=r"stuck.* Raise the tolerance"):
        SAMPLERS["mcmc"](breaks_down, NORMAL, [1.0])
    assert breaks_down.simulations < 300_000


@pytest.mark.parametrize(
    ("sampler", "options", "message"),
    [
        (abc_rejection, {}, "either `keep`"),
        (abc_rejection, {"keep": 5, "tolerance": 1}, "either `keep`"),
        (abc_rejection, {"keep": 20, "draws": 10}, "`keep` must be"),
        (abc_rejection, {"tolerance": -1}, "none negative"),
        (abc_rejection, {"keep": 5, "times": 2}, "split evenly"),
        (abc_mcmc, {"tolerance": [1, 2]}, "one for each of the 1 times"),
        (abc_mcmc, {"chains": 1}, "2 or more chains"),
        (abc_mcmc, {"acceptance": 0}, "target acceptance"),
    ],
)
def test_impossible_settings_are_named(sampler, options, message):
    with pytest.raises(InputError, match=message):
        sampler(noisy_mean, NORMAL, [1.0], **options)
