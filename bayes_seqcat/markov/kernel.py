"""The forward and backward passes: pure functions of arrays that know no response family.

Every pass takes three tables and the indices from ``Packing.indices``:

``initial``       (entry, state)             starting probabilities
``transition``    (entry, state, state)      ``[m, i, j]`` is the probability of moving from i to j
``log_emission``  (state, entry)             log density of an occasion's responses

A table has one entry where everyone shares it, and one per person or occasion where it varies.
"""

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.ops import kernel
from bayes_seqcat.markov.logspace import log_forward

# While every move is at least this likely, a state lost to underflow could not have mattered.
LIKELY_ENOUGH = 1e-100
SMALLEST_EXACT = 1e-290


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
    filtered, predicted : (state, column)
        State probabilities given the responses up to an occasion, and up to the one before.
    in_logs : (1,)
        1 if scaling could have lost a state that matters. The pass was then redone in logs, and
        ``filtered`` and ``predicted`` hold logs.
    """
    n_states, lanes = len(log_emission), len(series)
    emission, peak = _relative_densities(log_emission)
    filtered = np.empty((n_states, len(emission_at)))
    predicted = np.empty((n_states, len(emission_at)))
    scale, product, total = np.empty(lanes), np.ones(lanes), np.zeros(lanes)
    floor = max(_underflow_floor(initial), _underflow_floor(transition))
    lost = 0

    for t in range(len(steps) - 1):
        now, active = steps[t], steps[t + 1] - steps[t]
        for n in range(active):
            scale[n] = 0.0
        for j in range(n_states):
            if t == 0:
                for n in range(active):
                    predicted[j, n] = initial[initial_at[n], j]
            else:
                before = steps[t - 1]
                for n in range(active):
                    predicted[j, now + n] = 0.0
                for i in range(n_states):
                    if len(transition) == 1:
                        move = transition[0, i, j]
                        for n in range(active):
                            predicted[j, now + n] += filtered[i, before + n] * move
                    else:
                        for n in range(active):
                            move = transition[transition_at[now + n], i, j]
                            predicted[j, now + n] += filtered[i, before + n] * move
            for n in range(active):
                filtered[j, now + n] = emission[j, emission_at[now + n]]
            for n in range(active):
                joint = predicted[j, now + n] * filtered[j, now + n]
                lost += (joint < floor) & (predicted[j, now + n] > 0.0)
                filtered[j, now + n] = joint
                scale[n] += joint
        for n in range(active):
            # One log per run of scaling factors, taken long before their product can underflow.
            product[n] *= scale[n]
            total[n] += peak[emission_at[now + n]]
            if product[n] < 1e-15:
                total[n] += np.log(product[n])
                product[n] = 1.0
            scale[n] = 1.0 / max(scale[n], SMALLEST_EXACT)
        for j in range(n_states):
            for n in range(active):
                filtered[j, now + n] *= scale[n]

    if lost:
        exact = log_forward(
            initial, transition, log_emission, initial_at, transition_at, emission_at, steps, series
        )
        return exact[0], exact[1], exact[2], np.ones(1)
    log_likelihood = np.empty(lanes)
    for n in range(lanes):
        log_likelihood[series[n]] = total[n] + np.log(product[n])
    return log_likelihood, filtered, predicted, np.zeros(1)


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
    smoothed : (state, column)
        State probabilities given the whole series, times that series' weight.
    """
    n_states, last = len(log_emission), len(steps) - 2
    d_initial, d_transition = np.zeros(initial.shape), np.zeros(transition.shape)
    d_log_emission = np.zeros(log_emission.shape)
    smoothed, ratio = np.zeros(filtered.shape), np.empty(len(series))
    logs = in_logs[0] > 0

    for t in range(last, -1, -1):
        now, active = steps[t], steps[t + 1] - steps[t]
        continuing = steps[t + 2] - steps[t + 1] if t < last else np.uint64(0)
        for j in range(n_states):
            for n in range(continuing, active):
                final = np.exp(filtered[j, now + n]) if logs else filtered[j, now + n]
                smoothed[j, now + n] = weights[series[n]] * final
        for n in range(active):
            for j in range(n_states):
                d_log_emission[j, emission_at[now + n]] += smoothed[j, now + n]
        if t == 0:
            break
        before = steps[t - 1]
        for j in range(n_states):
            if not logs:
                for n in range(active):
                    ratio[n] = smoothed[j, now + n] / max(predicted[j, now + n], SMALLEST_EXACT)
            for i in range(n_states):
                if len(transition) == 1 and not logs:
                    move, slope = transition[0, i, j], 0.0
                    for n in range(active):
                        flow = filtered[i, before + n] * ratio[n]
                        smoothed[i, before + n] += flow * move
                        slope += flow
                    d_transition[0, i, j] += slope
                    continue
                for n in range(active):
                    entry = transition_at[now + n]
                    if not logs:
                        flow = filtered[i, before + n] * ratio[n]
                    elif transition[entry, i, j] > 0.0 and smoothed[j, now + n] != 0.0:
                        odds = np.exp(filtered[i, before + n] - predicted[j, now + n])
                        flow = odds * smoothed[j, now + n]
                    else:
                        continue
                    smoothed[i, before + n] += flow * transition[entry, i, j]
                    d_transition[entry, i, j] += flow

    for n in range(len(series)):
        for j in range(n_states):
            if initial[initial_at[n], j] > 0.0:
                d_initial[initial_at[n], j] += smoothed[j, n] / initial[initial_at[n], j]
    return d_initial, d_transition, d_log_emission, smoothed


@kernel
def _relative_densities(log_emission: Floats) -> tuple[Floats, Floats]:
    """Divide each entry's densities by its largest, and give the log of that divisor."""
    n_states, entries = log_emission.shape
    peak = np.full(entries, -1e300)
    relative = np.empty((n_states, entries))
    for j in range(n_states):
        for u in range(entries):
            peak[u] = max(peak[u], log_emission[j, u])
    for j in range(n_states):
        for u in range(entries):
            relative[j, u] = np.exp(log_emission[j, u] - peak[u])
    return relative, peak


@kernel
def _underflow_floor(probabilities: Floats) -> float:
    """Give the joint probability below which scaled arithmetic may lose a state for good."""
    floor = 0.0
    for p in probabilities.flat:
        if p < LIKELY_ENOUGH:
            floor = max(floor, SMALLEST_EXACT / (float(p) if p > 0.0 else LIKELY_ENOUGH))
    return floor
