"""Learned summaries: a few numbers that keep what many summaries say about the parameters."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from ..arrays import Array

_VARIATES = 8
_FEW_SUMMARIES = 4  # so few can be compared as they are
_TELLING = 0.1  # the least variance of an estimated spread, over that of its error, that is worth an axis
# Penalties per simulation. The least keeps a direction in which simulations never vary from being magnified, since
# real data do vary there.
_PENALTIES = np.logspace(-5, 1, 19)


def monomials(values: Array, degree: int) -> Array:
    """All products of up to `degree` of the columns, shape (rows, products)."""
    products: dict[tuple[int, ...], Array] = {(): np.ones(len(values))}
    columns = np.ascontiguousarray(values.T)
    for count in range(1, degree + 1):
        for chosen in combinations_with_replacement(range(len(columns)), count):
            products[chosen] = products[chosen[:-1]] * columns[chosen[-1]]
    return np.array(list(products.values())[1:]).T


@dataclass(frozen=True)
class Linear:
    """The map `inputs @ slopes + intercepts`."""

    slopes: Array
    intercepts: Array

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.slopes + self.intercepts

    @classmethod
    def ridge(cls, inputs: Array, targets: Array) -> Self:
        """Ridge regression, with each target's penalty chosen by generalised cross-validation.

        scikit-learn's `RidgeCV` decomposes the whole table; working from its Gram matrix is several times faster.
        """
        count, centre, mean = len(inputs), inputs.mean(axis=0), targets.mean(axis=0)
        centred = inputs - centre
        gram = centred.T @ centred / count
        spread = np.sqrt(np.diag(gram))
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-9 * np.abs(centre) + 1e-300)
        variances, axes = np.linalg.eigh(gram * np.outer(scale, scale))
        axes *= scale[:, None]
        covariances = axes.T @ (centred.T @ (targets - mean)) / count
        gains = 1 / (variances + _PENALTIES[:, None])
        unexplained = targets.var(axis=0) - (gains * (2 - gains * variances)) @ covariances**2
        freedom = np.maximum(count - 1 - gains @ variances, 1e-9)
        best = np.argmin(np.maximum(unexplained, 1e-12 * targets.var(axis=0)) / freedom[:, None] ** 2, axis=0)
        slopes = axes @ (gains[best].T * covariances)
        return cls(slopes, mean - centre @ slopes)

    @classmethod
    def variates(cls, summaries: Array, targets: Array) -> Self:
        """The few combinations of summaries that best follow the targets, best first.

        Each has its correlation with the targets as its standard deviation, so that weak ones count for little.
        """
        centred = targets - targets.mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(targets))
        kept = variances > 1e-10 * variances[-1]
        # The second pass gives each variate a penalty of its own: strong ones need little, and weak ones much.
        white = centred @ (axes[:, kept] / np.sqrt(variances[kept]))
        predicted = cls.ridge(summaries, white)(summaries)
        strongest = np.linalg.eigh(predicted.T @ predicted)[1][:, ::-1][:, :_VARIATES]
        return cls.ridge(summaries, white @ strongest)


@dataclass(frozen=True)
class LearnedSummaries:
    """Estimates of the parameters from summaries: a cubic polynomial of a few linear variates.

    The best summary for estimating a parameter is its posterior mean (Fearnhead and Prangle, 2012), which is what
    a regression of the parameter on simulated summaries approximates.
    """

    variates: Linear
    limits: Array
    polynomial: Linear

    @classmethod
    def fit(cls, summaries: Array, parameters: Array) -> Self:
        """Learn from simulations, shapes (draws, summaries) and (draws, parameters). Test on other simulations."""
        standard = (parameters - parameters.mean(axis=0)) / parameters.std(axis=0)
        variates = Linear.variates(summaries, monomials(standard, 3))
        values = variates(summaries)
        limits = np.quantile(values, [0.001, 0.999], axis=0)
        return cls(variates, limits, Linear.ridge(_terms(values, limits), parameters))

    def __call__(self, summaries: Array) -> Array:
        return self.polynomial(_terms(self.variates(summaries), self.limits))


@dataclass(frozen=True)
class Locator:
    """Coordinates in which simulations that lie close together have the same posterior.

    The first are the estimates of the parameters. A posterior with two modes has its mean between them, wherever they
    are, so estimates of its spread follow, in the directions in which that varies. Both are in units of their own
    errors. Summaries that are few come last, since they lose nothing.

    Attributes:
        error: The standard error of each parameter's estimate.
    """

    learned: LearnedSummaries
    term_slopes: Array
    summary_slopes: Array
    error: Array

    @classmethod
    def fit(cls, summaries: Array, parameters: Array) -> Self:
        """Learn from simulations, shapes (draws, summaries) and (draws, parameters)."""
        learned = LearnedSummaries.fit(summaries, parameters)
        terms, count = _terms(learned.variates(summaries), learned.limits), parameters.shape[1]
        errors = parameters - learned.polynomial(terms)
        whitening = _whitening(errors)
        products = monomials(errors @ whitening, 2)[:, count:]
        spreads = Linear.ridge(terms, products)
        estimated = spreads(terms)
        axes = _whitening(products - estimated)
        variances, turned = np.linalg.eigh(np.atleast_2d(np.cov(estimated @ axes, rowvar=False)))
        telling = (axes @ turned)[:, variances > _TELLING][:, -count:]
        slopes = np.hstack([learned.polynomial.slopes @ whitening, spreads.slopes @ telling])
        scatter = summaries.std(axis=0)
        kept = (scatter > 0) & (len(scatter) <= _FEW_SUMMARIES)
        plain = np.eye(len(scatter))[:, kept] / scatter[kept]
        return cls(learned, slopes, plain, errors.std(axis=0))

    def __call__(self, summaries: Array) -> Array:
        terms = _terms(self.learned.variates(summaries), self.learned.limits)
        return np.hstack([terms @ self.term_slopes, summaries @ self.summary_slopes])


def _whitening(errors: Array) -> Array:
    covariance = np.atleast_2d(np.cov(errors, rowvar=False))
    return np.linalg.cholesky(np.linalg.inv(covariance + 1e-12 * np.eye(len(covariance))))


def _terms(variates: Array, limits: Array) -> Array:
    bounded = np.clip(variates, *limits)  # a polynomial is wild beyond the simulations
    leading = min(4, bounded.shape[1])
    return np.hstack([monomials(bounded, 2), monomials(bounded[:, :leading], 3)[:, leading * (leading + 3) // 2 :]])
