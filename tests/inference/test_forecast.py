"""The forecast of an experiment's information, where the answer is known."""

import numpy as np
import pytest
from scipy import special, stats

from cellmig.inference import Belief, Scale
from cellmig.inference.priors import Prior

GAUSSIAN = Prior({"a": stats.norm(1, 2), "b": stats.norm(0, 0.5)})
SCALES = [Scale(2), Scale(2)]
SLOPES = np.random.default_rng(0).normal(0, 0.3, (2, 60))
NOISE = 0.7 * np.eye(60) + 0.3
FISHER = SLOPES @ np.linalg.solve(NOISE, SLOPES.T)


def linear(parameters, rng):
    return parameters @ SLOPES + rng.standard_normal((len(parameters), 60)) @ np.linalg.cholesky(NOISE).T


def forecast(simulator, known, replicates, truths=128):
    """The expected gain, and each parameter's expected width."""
    rng = np.random.default_rng(1)
    points = known.truths(truths, rng)
    result = known.forecast(points, replicates * known.information(simulator, points, rng), rng)
    return result.gain.mean(), [result.width(values).mean() for values in np.moveaxis(result.draws, -1, 0)]


@pytest.mark.parametrize("replicates", [1, 100, 10**6])
def test_a_linear_model_gains_its_exact_information_however_precise(replicates):
    exact = np.linalg.inv(np.diag([1 / 4, 4]) + replicates * FISHER)
    gain, widths = forecast(linear, Belief.build(GAUSSIAN, SCALES), replicates)
    assert gain == pytest.approx(-np.linalg.slogdet(exact)[1] / 2, abs=0.1)
    assert widths == pytest.approx(np.sqrt(np.diag(exact)), rel=0.04)


def test_a_pilot_leaves_less_to_gain():
    pilot = np.array([[0.04, 0.01], [0.01, 0.01]])
    draws = np.random.default_rng(3).multivariate_normal([2, 0.3], pilot, 100_000)
    gain, _ = forecast(linear, Belief.build(GAUSSIAN, SCALES, draws), 20)
    assert gain == pytest.approx(np.linalg.slogdet(np.eye(2) + 20 * pilot @ FISHER)[1] / 2, abs=0.1)


def test_a_rate_on_the_log_scale_gains_the_entropy_of_its_prior_less_that_of_its_error():
    known = Belief.build(Prior({"rate": stats.loguniform(1, 1000)}), [Scale(1, logarithmic=True)])
    gain, _ = forecast(lambda rate, rng: rng.normal(np.log(rate), 0.5), known, 10_000)
    assert gain == pytest.approx(np.log(np.log(1000)) - stats.norm(scale=0.005).entropy(), abs=0.05)


def test_noise_is_not_taken_for_information():
    def useless(parameters, rng):
        return np.hstack([rng.standard_normal((len(parameters), 100)), np.ones((len(parameters), 1))])

    # Squaring one estimate of the slope would give these summaries ½ ln(1 + 100/768) = 0.06 nats from `a` alone.
    assert forecast(useless, Belief.build(GAUSSIAN, SCALES), 1, truths=8)[0] < 0.01


@pytest.mark.parametrize("replicates", [1, 10, 100])
def test_a_curved_model_under_a_flat_prior_agrees_with_quadrature(replicates):
    prior = Prior({"height": stats.uniform(1, 2), "rate": stats.uniform(0.2, 1)})

    def decay(parameters):
        return parameters[..., :1] * np.exp(-parameters[..., 1:] * np.arange(4))

    rng, noise = np.random.default_rng(4), 0.3 / np.sqrt(replicates)
    cells = (np.arange(100) + 0.5) / 100
    grid = np.stack(np.meshgrid(1 + 2 * cells, 0.2 + cells), axis=-1).reshape(-1, 2)
    data = rng.normal(decay(prior.sample(1000, rng)), noise)
    mass = special.softmax((data @ decay(grid).T - (decay(grid) ** 2).sum(axis=1) / 2) / noise**2, axis=1)

    known = Belief.build(prior, [Scale(0.5, low=0), Scale(0.25, low=0)])
    gain, widths = forecast(lambda theta, rng: rng.normal(decay(theta), 0.3), known, replicates)
    assert gain == pytest.approx(special.rel_entr(mass, 1 / len(grid)).sum(axis=1).mean(), abs=0.1)
    assert widths == pytest.approx(np.sqrt(mass @ grid**2 - (mass @ grid) ** 2).mean(axis=0), rel=0.1)
