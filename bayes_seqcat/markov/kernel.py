"""The forward and backward passes: pure functions of arrays that know no response family.

Every pass takes three tables and the indices from ``Packing.indices``:

``initial``       (entry, state)             starting probabilities
``transition``    (entry, state, state)      ``[m, i, j]`` is the probability of moving from i to j
``log_emission``  (state, entry)             log density of an occasion's responses

A table has one entry where everyone shares it, and one per person or occasion where it varies.
Inside, impossible states are added up to a *width* that is a multiple of four.
"""

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.kernels import exp, inlined, kernel, log
from bayes_seqcat.inference.vectors import of_size, smaller, store, total
from bayes_seqcat.markov.logspace import log_backward, log_forward

# While every move is at least this likely, a state lost to underflow could not have mattered.
LIKELY_ENOUGH = 1e-100
SMALLEST_EXACT = 1e-290
NEARLY_ZERO = 1e-306
QUAD = 4
load, spread, same = of_size(QUAD)


@kernel
def forward(
    initial: Floats,
    transition: Floats,
    log_emission: Floats,
    initial_at: Ints,
    transition_at: Ints,
    emission_at: Ints,
    steps: Ints,
    series: Ints,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Sum the states out.

    Returns
    -------
    log_likelihood : (series,)
    filtered, predicted : (column, width)
        State probabilities given the responses up to an occasion, and up to the one before.
    in_logs : (1,)
        1 if scaling could have lost a state that matters. The pass was then redone in logs, and
        ``filtered`` and ``predicted`` hold logs.
    """
    n_states, columns = len(log_emission), len(emission_at)
    width = -(-n_states // QUAD) * QUAD
    emission, peak = _relative_densities(log_emission, width)
    filtered, predicted = np.empty((columns, width)), np.empty((columns, width))
    for j in range(width):
        for n in range(len(series)):
            predicted[n, j] = initial[initial_at[n], j] if j < n_states else 0.0
    scale, floor = np.empty(columns), max(_underflow_floor(initial), _underflow_floor(transition))
    tables = _widened(transition, width, False), emission, transition_at, emission_at, steps
    results = filtered, predicted, scale
    # With the usual width written out, the compiler unrolls every loop over states.
    if width == QUAD:
        lost = _filter(QUAD, floor, tables, results)
    else:
        lost = _filter(width, floor, tables, results)
    if lost:
        exact = log_forward(
            initial, transition, log_emission, initial_at, transition_at, emission_at, steps, series
        )
        return exact[0], exact[1], exact[2], np.ones(1)

    for c in range(columns):
        scale[c] = log(scale[c])
    log_likelihood = np.zeros(len(series))
    for t in range(len(steps) - 1):
        now = steps[t]
        for n in range(steps[t + 1] - now):
            log_likelihood[series[n]] += scale[now + n] + peak[emission_at[now + n]]
    return log_likelihood, filtered, predicted, np.zeros(1)


@inlined
def _filter(
    width: int, floor: float, tables: tuple[Floats, ...], results: tuple[Floats, ...]
) -> bool:
    """Fill in the results, and tell whether a possible state fell below ``floor``."""
    moves, emission, transition_at, emission_at, steps = tables
    filtered, predicted, scale = results
    margin = same(0.0)
    for t in range(len(steps) - 1):
        back = np.int64(steps[t] - steps[t - 1]) * width
        for c in range(steps[t], steps[t + 1]):
            here, summed = np.int64(c) * width, same(0.0)
            move = np.int64(transition_at[c]) * width * width
            entry = np.int64(emission_at[c]) * width
            for j in range(0, width, QUAD):
                if t > 0:
                    ahead = same(0.0)
                    for i in range(width):
                        ahead += spread(filtered, here - back + i) * load(
                            moves, move + i * width + j
                        )
                    store(predicted, here + j, ahead)
                ahead = load(predicted, here + j)
                joint = ahead * load(emission, entry + j)
                store(filtered, here + j, joint)
                margin = smaller(joint - smaller(same(floor), ahead + ahead), margin)
                summed += joint
            scale[c] = total(summed)
            share = same(1.0 / (total(summed) + NEARLY_ZERO))
            for j in range(0, width, QUAD):
                store(filtered, here + j, load(filtered, here + j) * share)
    return bool(total(margin) < 0.0)


@kernel
def backward(
    initial: Floats,
    transition: Floats,
    log_emission: Floats,
    initial_at: Ints,
    transition_at: Ints,
    emission_at: Ints,
    steps: Ints,
    series: Ints,
    filtered: Floats,
    predicted: Floats,
    in_logs: Floats,
    weights: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Smooth the states, and differentiate the weighted sum of the series' log-likelihoods.

    With ``ratio = smoothed / predicted`` at an occasion, the derivative for the move into it is
    ``filtered[i] * ratio[j]``, and that for its log density is ``smoothed``.

    Returns
    -------
    d_initial, d_transition, d_log_emission
        Shaped as the tables.
    smoothed : (column, width)
        State probabilities given the whole series, times that series' weight.
    """
    (n_states, entries), width = log_emission.shape, filtered.shape[1]
    moves = _widened(transition, width, True)
    smoothed, d_moves = np.empty(filtered.shape), np.zeros(moves.shape)
    d_emission = np.zeros((entries, width))
    tables = moves, transition_at, emission_at, steps, series, filtered, predicted, weights
    results = smoothed, d_moves, d_emission
    if in_logs[0] > 0:
        log_backward(tables, results)
    elif width == QUAD:
        _smooth(QUAD, tables, results)
    else:
        _smooth(width, tables, results)

    d_initial, d_transition = np.zeros(initial.shape), np.empty(transition.shape)
    d_log_emission = np.empty(log_emission.shape)
    for n in range(len(series)):
        for i in range(n_states):
            d_initial[initial_at[n], i] += smoothed[n, i]
    for i in range(n_states):
        for u in range(entries):
            d_log_emission[i, u] = d_emission[u, i]
        for m in range(len(initial)):
            d_initial[m, i] /= initial[m, i] + NEARLY_ZERO
        for j in range(n_states):
            for m in range(len(transition)):
                d_transition[m, i, j] = d_moves[m, j, i]
    return d_initial, d_transition, d_log_emission, smoothed


@inlined
def _smooth(width: int, tables: tuple[Floats, ...], results: tuple[Floats, ...]) -> None:
    """Fill in the results. ``moves`` and ``d_moves`` are (entry, to, from)."""
    moves, transition_at, emission_at, steps, series, filtered, predicted, weights = tables
    (smoothed, d_moves, d_emission), ratio, last = results, np.empty(width), len(steps) - 2
    for t in range(last, -1, -1):
        now, after = steps[t], steps[t + 1]
        continuing = steps[t + 2] - after if t < last else np.uint64(0)
        for n in range(after - now):
            here, ahead = np.int64(now + n) * width, np.int64(after + n) * width
            continues = n < continuing
            for j in range(0, width if continues else 0, QUAD):
                expected = load(predicted, ahead + j) + same(NEARLY_ZERO)
                store(ratio, j, load(smoothed, ahead + j) / expected)
            for i in range(0, width, QUAD):
                so_far = load(filtered, here + i)
                if continues:
                    share, move = same(0.0), np.int64(transition_at[after + n]) * width * width + i
                    for j in range(width):
                        flow, cell = so_far * spread(ratio, j), move + j * width
                        share += flow * load(moves, cell)
                        store(d_moves, cell, load(d_moves, cell) + flow)
                else:
                    share = so_far * same(weights[series[n]])
                entry = np.int64(emission_at[now + n]) * width + i
                store(smoothed, here + i, share)
                store(d_emission, entry, load(d_emission, entry) + share)


@kernel
def _widened(transition: Floats, width: int, transposed: bool) -> Floats:
    moves = np.zeros((len(transition), width, width))
    for i in range(transition.shape[1]):
        for j in range(transition.shape[1]):
            row, column = (j, i) if transposed else (i, j)
            for m in range(len(transition)):
                moves[m, row, column] = transition[m, i, j]
    return moves


@kernel
def _relative_densities(log_emission: Floats, width: int) -> tuple[Floats, Floats]:
    """Divide each entry's densities by its largest, and give the log of that divisor."""
    n_states, entries = log_emission.shape
    peak, one_state = np.full(entries, -1e300), np.empty(entries)
    relative = np.zeros((entries, width))
    for j in range(n_states):
        for u in range(entries):
            peak[u] = max(peak[u], log_emission[j, u])
    for j in range(n_states):
        for u in range(entries):
            one_state[u] = exp(log_emission[j, u] - peak[u])
        for u in range(entries):
            relative[u, j] = one_state[u]
    return relative, peak


@kernel
def _underflow_floor(probabilities: Floats) -> float:
    """Give the joint probability below which scaled arithmetic may lose a state for good."""
    flat, unlikely, floor = probabilities.ravel(), 0, 0.0
    for i in range(len(flat)):
        unlikely += flat[i] < LIKELY_ENOUGH
    for i in range(len(flat) if unlikely else 0):
        if flat[i] < LIKELY_ENOUGH:
            floor = max(
                floor, SMALLEST_EXACT / (float(flat[i]) if flat[i] > 0.0 else LIKELY_ENOUGH)
            )
    return floor
