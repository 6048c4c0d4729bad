"""Quick regressions with people as clusters, for analyses that are repeated over sampled paths."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from bayes_seqcat.arrays import Floats, Ints


@dataclass(frozen=True)
class Regressed:
    """Coefficients with their cluster-robust covariance, and each person's log-likelihood."""

    coefficients: Floats
    covariance: Floats
    log_likelihood: Floats


def _by_person(a: Floats, b: Floats, person: Ints) -> Floats:
    """Give each person's ``a.T @ b``. Rows are sorted by person."""
    return np.add.reduceat(
        a[:, :, None] * b[:, None, :], np.flatnonzero(np.diff(person, prepend=-1))
    )


def _solved(products: Floats, counts: Ints, log_det: Floats) -> Regressed:
    """Finish a regression from each person's weighted products of the columns and the response."""
    total = products.sum(axis=0)
    bread = np.linalg.pinv(total[:-1, :-1], hermitian=True)
    coefficients = bread @ total[:-1, -1]
    residual = np.append(-coefficients, 1.0)
    scores, people = (products @ residual)[:, :-1], len(products)
    squares = products @ residual @ residual
    variance = max(squares.sum() / counts.sum(), 1e-300)
    log_likelihood = -0.5 * (counts * np.log(2 * np.pi * variance) + log_det + squares / variance)
    return Regressed(
        coefficients,
        bread @ scores.T @ scores @ bread * people / max(people - 1, 1),
        log_likelihood,
    )


def least_squares(y: Floats, x: Floats, person: Ints) -> Regressed:
    """Regress y on the columns of x."""
    both, counts = np.column_stack([x, y]), np.unique(person, return_counts=True)[1]
    return _solved(_by_person(both, both, person), counts, np.zeros(len(counts)))


def mixed(y: Floats, x: Floats, slope: Floats, person: Ints) -> Regressed:
    """Regress by maximum likelihood, with correlated person intercepts and slopes."""
    both, counts = np.column_stack([x, y]), np.unique(person, return_counts=True)[1]
    own = np.column_stack([np.ones(len(y)), (slope - slope.mean()) / (slope.std() or 1.0)])
    crossed, inner, total = (
        _by_person(own, both, person),
        _by_person(own, own, person),
        both.T @ both,
    )

    def whitened(entries: Floats) -> tuple[Floats, Floats]:
        factor = np.array([[entries[0], 0.0], [entries[1], entries[2]]])
        [[a, b], [_, d]] = (np.eye(2) + factor.T @ inner @ factor).transpose(1, 2, 0)
        determinant = a * d - b * b
        # The inverse Cholesky factor of each 2 x 2 matrix, written out.
        inverse = np.array([[np.sqrt(determinant), 0 * a], [-b, a]]) / np.sqrt(a * determinant)
        return inverse.transpose(2, 0, 1) @ factor.T @ crossed, np.log(determinant)

    def deviance(entries: Floats) -> float:
        explained, log_det = whitened(entries)
        flat = explained.reshape(-1, both.shape[1])
        left = total - flat.T @ flat
        rss = left[-1, -1] - left[-1, :-1] @ np.linalg.solve(
            left[:-1, :-1] + 1e-9 * np.eye(x.shape[1]), left[:-1, -1]
        )
        return float(len(y) * np.log(max(rss, 1e-300)) + log_det.sum())

    best = minimize(
        deviance, np.array([1.0, 0.0, 0.3]), method="L-BFGS-B", options={"ftol": 1e-6, "eps": 1e-5}
    ).x
    explained, log_det = whitened(best)
    starts = np.cumsum(counts)[:-1]
    products = np.array([rows.T @ rows for rows in np.split(both, starts)])
    return _solved(products - explained.transpose(0, 2, 1) @ explained, counts, log_det)
