"""Ex-Gaussian RTs and error rates, which have no sufficient statistics.

Every person's parameters are sampled, in coordinates that a quadratic approximation to that
person's likelihood makes nearly standard normal, whatever the population's values. The
approximation only changes coordinates: the likelihood is evaluated exactly, trial by trial.
Arguments and results are as in ``collapsed``, and further:

``curvature`` (varying, parameter, lane), ``tilt`` (varying, lane)
    The approximation: the likelihood's gradient is about ``tilt - curvature @ parameters``.
``spans`` (5, lane)
    Where each lane's trials of each cell begin, and where the last end.
``design`` (term, trial), ``y`` (1, trial) or, for errors, their count and the number of trials.
"""

from functools import cache

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.special import erfcx

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.congruency.collapsed import NO, YES, Terms
from bayes_seqcat.congruency.lanes import (
    add_product,
    less_times,
    shared_times,
    squared_norm,
    times,
    whitener,
)
from bayes_seqcat.congruency.trials import CELL_CODES
from bayes_seqcat.inference.kernels import kernel

LOWEST, HIGHEST, KNOTS_PER_UNIT = -32.0, 8.0, 32.0
LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@cache
def tail_table() -> Floats:
    """Tabulate ``log Phi(x) + x**2 / 2`` as cubic pieces, shape (piece, 4), to within 1e-8."""
    knots = np.arange(LOWEST * KNOTS_PER_UNIT, HIGHEST * KNOTS_PER_UNIT + 1) / KNOTS_PER_UNIT
    values = np.log(erfcx(-knots / np.sqrt(2)) / 2)
    slopes = knots + np.exp(-values - LOG_ROOT_TWO_PI)
    return np.ascontiguousarray(CubicHermiteSpline(knots, values, slopes).c.T)


@kernel
def _ex_gaussian(
    log_sigma: float, log_tau: float, y: Floats, predictor: Floats, table: Floats
) -> tuple[float, float, float]:
    """Sum the log densities, with derivatives by the two logs; those by ``predictor`` replace it.

    With k = sigma / tau and e the standardised distance from the normal part's mean, the log
    density is ``-log tau - e**2 / 2 + tail(e - k)``, in which nothing cancels however small tau is.
    """
    precision, k = np.exp(-log_sigma), np.exp(log_sigma - log_tau)
    lead, by_mean = 1.0 / k, 0.0
    total, by_sigma, by_k = 0.0, 0.0, 0.0
    for t in range(len(y)):
        e = (y[t] - predictor[t]) * precision + lead
        x = e - k
        if LOWEST < x < HIGHEST:
            piece = np.uint64((x - LOWEST) * KNOTS_PER_UNIT - 1e-9)
            d = x - LOWEST - piece / KNOTS_PER_UNIT
            a, b, c = table[piece, 0], table[piece, 1], table[piece, 2]
            tail, slope = (
                ((a * d + b) * d + c) * d + table[piece, 3],
                (3.0 * a * d + 2.0 * b) * d + c,
            )
        elif x > 0.0:
            tail, slope = 0.5 * x * x, x
        else:
            r = 1.0 / (x * x)
            tail = -np.log(-x) - LOG_ROOT_TWO_PI - r * (1.0 - r * (2.5 - r * 37.0 / 3.0))
            slope = -(1.0 - r * (2.0 - r * (10.0 - 74.0 * r))) / x
        total += tail - 0.5 * e * e
        by_sigma += e * (e - slope)
        by_k += slope
        by_mean += e - slope
        predictor[t] = (e - slope) * precision
    d_log_tau = k * by_k - len(y) - lead * by_mean
    return float(total - len(y) * log_tau), float(by_sigma - k * by_k), float(d_log_tau)


@kernel
def _logistic(errors: Floats, trials: Floats, predictor: Floats) -> float:
    """Sum the log probabilities, and overwrite ``predictor`` with their derivatives by it."""
    total = 0.0
    for t in range(len(errors)):
        log_right = -np.logaddexp(0.0, predictor[t])
        total += errors[t] * predictor[t] + trials[t] * log_right
        predictor[t] = errors[t] - trials[t] * np.exp(predictor[t] + log_right)
    return total


@kernel
def exact(
    persons: Floats, spans: Ints, design: Floats, y: Floats, table: Floats
) -> tuple[Floats, Floats]:
    """Give each lane's log-likelihood and gradient, at parameters of shape (parameter, lane)."""
    size, lanes = persons.shape
    extras = size - len(design)
    value, gradient = np.zeros(lanes), np.zeros((size, 1, lanes))
    for n in range(lanes):
        start, end = spans[0, n], spans[4, n]
        predictor = np.zeros(end - start)
        for k in range(len(design)):
            column, coefficient = design[k, start:end], persons[extras + k, n]
            for t in range(len(predictor)):
                predictor[t] += coefficient * column[t]
        for cell in range(4 if extras else 0):
            low, high, log_tau = spans[cell, n], spans[cell + 1, n], persons[1, n]
            for k in range(3):
                log_tau += CELL_CODES[cell, k] * persons[2 + k, n]
            part = predictor[low - start : high - start]
            total, d_log_sigma, d_log_tau = _ex_gaussian(
                persons[0, n], log_tau, y[0, low:high], part, table
            )
            value[n] += total
            gradient[0, 0, n] += d_log_sigma
            gradient[1, 0, n] += d_log_tau
            for k in range(3):
                gradient[2 + k, 0, n] += CELL_CODES[cell, k] * d_log_tau
        if not extras:
            value[n] = _logistic(y[0, start:end], y[1, start:end], predictor)
        for k in range(len(design)):
            column, total = design[k, start:end], 0.0
            for t in range(len(predictor)):
                total += column[t] * predictor[t]
            gradient[extras + k, 0, n] = total
    return value, gradient


@kernel
def whitened(
    mean: Floats,
    factor: Floats,
    latent: Floats,
    _noise: Floats,
    curvature: Floats,
    tilt: Floats,
    spans: Ints,
    design: Floats,
    y: Floats,
    table: Floats,
) -> Terms:
    """Give each lane's joint density of trials and parameters, over the density of ``latent``."""
    size, lanes = latent.shape
    z = latent.reshape(size, 1, lanes)
    pull = less_times(tilt, curvature, mean)
    scaled_curvature = shared_times(factor, curvature, YES, NO)
    inverse, log_det = whitener(shared_times(factor, scaled_curvature, YES, YES), np.ones(lanes))
    mode = times(inverse, times(inverse, shared_times(factor, pull, YES, NO), NO), YES)
    u = mode.copy()
    add_product(u, inverse, z, YES, NO)
    deviation, persons = shared_times(factor, u, NO, NO), np.empty((len(mean), lanes))
    for i in range(len(mean)):
        for n in range(lanes):
            persons[i, n] = mean[i] + (deviation[i, 0, n] if i < size else 0.0)
    value, gradient = exact(persons, spans, design, y, table)
    proposal, prior = squared_norm(z), squared_norm(u)
    for n in range(lanes):
        value[n] += 0.5 * (proposal[n] - prior[n]) - log_det[n]

    # Backward: to u, and from there through the mode and the Cholesky factor.
    d_u = shared_times(factor, gradient, YES, NO)
    for i in range(size):
        for n in range(lanes):
            d_u[i, 0, n] -= u[i, 0, n]
    d_z = times(inverse, d_u, NO)
    d_pull = times(inverse, d_z, YES)
    d_cholesky = np.empty((size, size, lanes))
    for i in range(size):
        for j in range(size):
            for n in range(lanes):
                d_cholesky[i, j, n] = z[max(i, j), 0, n] * d_z[min(i, j), 0, n] + (i == j)
    d_precision = times(inverse, times(d_cholesky, inverse, NO), YES)
    add_product(d_precision, d_pull, mode, NO, YES)
    add_product(d_precision, mode, d_pull, NO, YES)
    gained, lost = np.zeros((size, size, lanes)), np.zeros((size, size, lanes))
    add_product(gained, gradient, u, NO, YES)
    add_product(gained, pull, d_pull, NO, YES)
    add_product(lost, scaled_curvature, d_precision, YES, NO)
    d_mean, d_latent = np.empty(persons.shape), np.empty(latent.shape)
    shifted_mode = times(scaled_curvature, d_pull, YES)
    for i in range(len(mean)):
        for n in range(lanes):
            d_mean[i, n] = gradient[i, 0, n] - shifted_mode[i, 0, n]
    for i in range(size):
        for n in range(lanes):
            d_latent[i, n] = d_z[i, 0, n] + latent[i, n]
        for j in range(size):
            for n in range(lanes):
                gained[i, j, n] -= lost[i, j, n]
    return value, d_mean, gained, d_latent, persons[:size]
