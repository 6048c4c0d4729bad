"""Normal and lognormal trials, from each person's sufficient statistics.

Given a person's residual SD, their effects integrate out exactly. The SD itself goes by
Gauss-Hermite quadrature, centred where that person's data and the prior agree.

The kernels here and in ``trialwise`` share their leading arguments and their results. A person's
parameters are the family's extras (log SD first) and then the coefficients.

``mean``    (parameter,)        the population's values
``factor``  (varying, varying)  Cholesky factor of the covariance of the leading parameters
``latent``  (latent, lane)      standardised values of whatever is not integrated out
``noise``   (varying, lane)     standard normals for one draw of the rest, or no rows for none

Each gives the log-likelihood of every lane, its derivatives by ``mean``, ``factor`` and
``latent`` with lanes on the last axis, and the leading parameters of each person.
"""

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.lanes import (
    less_times,
    shared_times,
    squared_norm,
    times,
    whitener,
)
from bayes_seqcat.inference.kernels import kernel

type Terms = tuple[Floats, Floats, Floats, Floats, Floats]

YES, NO = np.bool_(True), np.bool_(False)
# The shift's statistics are tabulated until it is this many log units short of the fastest RT.
GAP_RANGE = 8.0
MOST_CORRELATED = 4


@kernel
def _integrate(
    mean: Floats,
    factor: Floats,
    noise: Floats,
    gram: Floats,
    moments: Floats,
    counts: Floats,
    nodes: Floats,
) -> Terms:
    """Integrate out the effects and the SD. In place of ``latent``, differentiate by ``moments``.

    ``gram`` is X'X; ``moments`` has the rows X'y, y'y, and an estimate of the log SD; ``counts``
    has the number of trials, and that estimate's precision; ``nodes`` has nodes and log weights.
    """
    n_terms, lanes = len(gram), gram.shape[2]
    extras = len(mean) - n_terms
    beta, q, tau = mean[extras:], len(factor) - extras, factor[0, 0]
    scaling = factor[extras:, extras:].copy()
    residual = less_times(moments, gram, beta)
    rss = moments[n_terms].copy()
    for k in range(n_terms):
        for n in range(lanes):
            rss[n] -= beta[k] * (moments[k, n] + residual[k, 0, n])
    scaled_gram = shared_times(scaling, gram, YES, NO)
    inner = shared_times(scaling, scaled_gram, YES, YES)
    pull = shared_times(scaling, residual, YES, NO)

    n_nodes = nodes.shape[1]
    at, precision = np.empty((n_nodes, lanes)), np.empty((n_nodes, lanes))
    height, slope = np.empty((n_nodes, lanes)), np.empty((n_nodes, lanes))
    whiteners, modes = [], []
    for g in range(n_nodes):
        for n in range(lanes):
            narrowing = 1.0 / (1.0 + tau * tau * counts[1, n])
            centre = tau * counts[1, n] * (moments[n_terms + 1, n] - mean[0]) * narrowing
            at[g, n] = centre + nodes[0, g] * np.sqrt(narrowing)
            precision[g, n] = np.exp(-2.0 * (mean[0] + tau * at[g, n]))
        inverse, log_det = whitener(inner, precision[g])
        white = times(inverse, pull, NO)
        mode = times(inverse, white, YES)
        explained, size, trace = squared_norm(white), squared_norm(mode), squared_norm(inverse)
        for n in range(lanes):
            p, u = precision[g, n], at[g, n]
            misfit = p * (rss[n] - p * explained[n])
            prior = nodes[1, g] + 0.5 * (nodes[0, g] ** 2 - u * u)
            height[g, n] = prior - counts[0, n] * (mean[0] + tau * u) - log_det[n] - 0.5 * misfit
            slope[g, n] = misfit - counts[0, n] - p * p * size[n] + q - trace[n]
        whiteners.append(inverse)
        modes.append(mode)

    value, persons = np.empty(lanes), np.zeros((len(factor), lanes))
    d_mean, d_factor = np.zeros((len(mean), lanes)), np.zeros((len(factor), len(factor), lanes))
    d_moments, spread = np.zeros(moments.shape), np.empty(lanes)
    for n in range(lanes):
        peak, total, first, second = -1e300, 0.0, 0.0, 0.0
        for g in range(n_nodes):
            peak = max(peak, height[g, n])
        for g in range(n_nodes):
            height[g, n] = np.exp(height[g, n] - peak)
            total += height[g, n]
        h = counts[1, n]
        narrowing = 1.0 / (1.0 + tau * tau * h)
        value[n] = peak + np.log(total * np.sqrt(narrowing))
        d_factor[0, 0, n] = -tau * h * narrowing
        for g in range(n_nodes):
            weight, u = height[g, n] / total, at[g, n]
            along = weight * (tau * slope[g, n] - u)  # the nodes move with the parameters
            du_dtau = (
                h
                * narrowing
                * (
                    moments[n_terms + 1, n]
                    - mean[0]
                    - tau * (2.0 * u - nodes[0, g] * np.sqrt(narrowing))
                )
            )
            d_moments[n_terms + 1, n] += along * tau * h * narrowing
            d_mean[0, n] += weight * slope[g, n]
            d_factor[0, 0, n] += weight * slope[g, n] * u + along * du_dtau
            first, second = first + weight * u, second + weight * u * u
            height[g, n] = weight * precision[g, n]
            d_moments[n_terms, n] -= 0.5 * height[g, n]
        d_mean[0, n] -= d_moments[n_terms + 1, n]
        persons[0, n], spread[n] = (
            mean[0] + tau * first,
            tau * np.sqrt(max(second - first * first, 0.0)),
        )

    # Posterior moments of the standardised effects, each weighted by the precision.
    first_moment, second_moment = np.zeros((q, 1, lanes)), np.zeros((q, q, lanes))
    for g in range(n_nodes):
        inverse, mode = whiteners[g], modes[g]
        for i in range(q):
            for n in range(lanes):
                mode[i, 0, n] *= precision[g, n]
                first_moment[i, 0, n] += height[g, n] * mode[i, 0, n]
            for j in range(i + 1):
                for n in range(lanes):
                    second_moment[i, j, n] -= height[g, n] * mode[i, 0, n] * mode[j, 0, n]
                for k in range(i, q):
                    for n in range(lanes):
                        second_moment[i, j, n] -= height[g, n] * inverse[k, i, n] * inverse[k, j, n]
    effects, taken = (
        shared_times(scaling, first_moment, NO, NO),
        times(scaled_gram, first_moment, YES),
    )
    for k in range(n_terms):
        for n in range(lanes):
            expected_precision = -2.0 * d_moments[n_terms, n]
            d_mean[extras + k, n] = expected_precision * residual[k, 0, n] - taken[k, 0, n]
            d_moments[k, n] = expected_precision * beta[k] + (effects[k, 0, n] if k < q else 0.0)
    for i in range(q):
        for j in range(i + 1):
            if i == j or i < MOST_CORRELATED:  # other entries are always zero
                for n in range(lanes):
                    d_factor[extras + i, extras + j, n] = residual[i, 0, n] * first_moment[j, 0, n]
                for k in range(q):
                    for n in range(lanes):
                        d_factor[extras + i, extras + j, n] += (
                            scaled_gram[k, i, n] * second_moment[max(j, k), min(j, k), n]
                        )

    if len(noise):
        for n in range(lanes):
            persons[0, n] += spread[n] * noise[0, n]
            spread[n] = np.exp(-2.0 * persons[0, n])
        inverse = whitener(inner, spread)[0]
        white = times(inverse, pull, NO)
        for i in range(q):
            for n in range(lanes):
                white[i, 0, n] = spread[n] * white[i, 0, n] + noise[extras + i, n]
        effects = shared_times(scaling, times(inverse, white, YES), NO, NO)
        for i in range(q):
            for n in range(lanes):
                persons[extras + i, n] = beta[i] + effects[i, 0, n]
    return value, d_mean, d_factor, d_moments, persons


@kernel
def gaussian(
    mean: Floats,
    factor: Floats,
    latent: Floats,
    noise: Floats,
    gram: Floats,
    moments: Floats,
    counts: Floats,
    nodes: Floats,
) -> Terms:
    """Normal trials. Nothing is left to sample, so ``latent`` has no rows."""
    value, d_mean, d_factor, _, persons = _integrate(
        mean, factor, noise, gram, moments, counts, nodes
    )
    return value, d_mean, d_factor, np.zeros(latent.shape), persons


@kernel
def distance(log_share: float, k: float) -> tuple[float, float]:
    """Give k times the distance in logits from the share 1 - k to another, and its derivative.

    Where people hardly differ, everyone's shift has to follow the population's this exactly. Past
    half the remaining gap it goes on in a line, since the population's may pass a fastest RT.
    """
    bent = min(log_share, np.log1p(-k / 2))
    slope = -k / np.expm1(bent)
    return k * (bent + np.log(slope / (1.0 - k))) + slope * (log_share - bent), slope


@kernel
def shifted(
    mean: Floats,
    factor: Floats,
    latent: Floats,
    noise: Floats,
    gram: Floats,
    tables: Floats,
    counts: Floats,
    guess: Floats,
    nodes: Floats,
) -> Terms:
    """Lognormal trials above a shift, whose log is normal across people and is the second extra.

    The shift is a share of the person's fastest RT, and ``latent`` is that share's logit,
    standardised by a normal approximation to its conditional posterior. This only changes
    coordinates: the prior knows nothing of the fastest RT.

    ``tables`` (degree, statistic, lane) are Chebyshev series, in the log of the gap between shift
    and fastest RT, for the ``moments`` and the log Jacobian. ``guess`` has the log fastest RT, a
    logit, and the likelihood's slope and precision there.
    """
    lanes, centre, tau = latent.shape[1], mean[1], factor[1, 1]
    share, log_shift, prior = np.empty(lanes), np.empty(lanes), np.empty(lanes)
    sd, d_logit = np.empty(lanes), np.empty((3, lanes))
    position, d_position = np.empty(lanes), np.empty(lanes)
    for n in range(lanes):
        # Near the guess, the log shift is linear in the logit with this slope.
        k = 1.0 / (1.0 + np.exp(guess[1, n]))
        ahead, d_ahead = distance(centre - guess[0, n], k)
        total = tau * tau * guess[3, n] + k * k
        sd[n] = tau / np.sqrt(total)
        offset = (k * ahead + tau * tau * guess[2, n]) / total
        logit = guess[1, n] + offset + sd[n] * latent[0, n]
        d_logit[2, n] = k * k / (tau * total)  # the derivative of log |sd| by tau
        d_logit[0, n] = k * d_ahead / total
        d_logit[1, n] = (
            2.0 * tau * (guess[2, n] - offset * guess[3, n]) / total
            + sd[n] * latent[0, n] * d_logit[2, n]
        )
        log_gap = -np.logaddexp(0.0, logit)
        share[n], log_shift[n] = np.exp(logit + log_gap), guess[0, n] + logit + log_gap
        prior[n] = log_gap - 0.5 * (
            np.log(total) + ((log_shift[n] - centre) / tau) ** 2 - latent[0, n] ** 2
        )
        position[n] = max(1.0 + 2.0 * log_gap / GAP_RANGE, -1.0)
        d_position[n] = -2.0 * share[n] / GAP_RANGE if log_gap > -GAP_RANGE else 0.0

    statistics, slopes = _chebyshev(tables, position)
    value, d_mean, d_factor, d_moments, persons = _integrate(
        mean, factor, noise, gram, statistics[:-1], counts, nodes
    )
    d_latent = np.empty(latent.shape)
    for n in range(lanes):
        z, along = (log_shift[n] - centre) / tau, slopes[-1, n]
        for s in range(len(d_moments)):
            along += d_moments[s, n] * slopes[s, n]
        along = along * d_position[n] - share[n] - z / tau * (1.0 - share[n])
        value[n] += statistics[-1, n] + prior[n]
        d_mean[1, n] = along * d_logit[0, n] + z / tau
        d_factor[1, 1, n] = along * d_logit[1, n] + d_logit[2, n] + (z * z - 1.0) / tau
        d_latent[0, n], persons[1, n] = along * sd[n] + latent[0, n], log_shift[n]
    return value, d_mean, d_factor, d_latent, persons


@kernel
def _chebyshev(tables: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Evaluate each lane's series and their derivatives at that lane's ``x``."""
    degrees, rows, lanes = tables.shape
    basis, d_basis = np.ones((degrees, lanes)), np.zeros((degrees, lanes))
    values, slopes = np.zeros((rows, lanes)), np.zeros((rows, lanes))
    for d in range(degrees):
        for n in range(lanes if d == 1 else 0):
            basis[1, n], d_basis[1, n] = x[n], 1.0
        for n in range(lanes if d > 1 else 0):
            basis[d, n] = 2.0 * x[n] * basis[d - 1, n] - basis[d - 2, n]
            d_basis[d, n] = 2.0 * (basis[d - 1, n] + x[n] * d_basis[d - 1, n]) - d_basis[d - 2, n]
        for s in range(rows):
            for n in range(lanes):
                values[s, n] += tables[d, s, n] * basis[d, n]
                slopes[s, n] += tables[d, s, n] * d_basis[d, n]
    return values, slopes
