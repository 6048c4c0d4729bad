"""Passes in log probabilities, which no response can underflow. Arguments are as in ``kernel``."""

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.kernels import kernel


@kernel
def _log_sum(terms: Floats) -> float:
    peak, total = -1e300, 0.0
    for term in terms:
        peak = max(peak, term)
    for term in terms:
        total += np.exp(term - peak)
    return float(peak + np.log(total))


@kernel
def _logs(transition: Floats) -> Floats:
    # A loop compiles several times faster than the array expression.
    result = np.empty(transition.shape)
    for m in range(transition.shape[0]):
        for i in range(transition.shape[1]):
            for j in range(transition.shape[2]):
                result[m, i, j] = np.log(transition[m, i, j])
    return result


@kernel
def log_forward(
    initial: Floats,
    transition: Floats,
    log_emission: Floats,
    initial_at: Ints,
    transition_at: Ints,
    emission_at: Ints,
    steps: Ints,
    series: Ints,
) -> tuple[Floats, Floats, Floats]:
    """Give each series' log-likelihood, and the log filtered and predicted probabilities."""
    n_states = len(log_emission)
    log_transition, terms = _logs(transition), np.empty(n_states)
    filtered = np.empty((len(emission_at), n_states))
    predicted = np.empty((len(emission_at), n_states))
    log_likelihood = np.zeros(len(series))
    for t in range(len(steps) - 1):
        for n in range(steps[t + 1] - steps[t]):
            here = steps[t] + n
            for j in range(n_states):
                if t == 0:
                    predicted[here, j] = np.log(initial[initial_at[n], j])
                    continue
                for i in range(n_states):
                    move = log_transition[transition_at[here], i, j]
                    terms[i] = filtered[steps[t - 1] + n, i] + move
                predicted[here, j] = _log_sum(terms)
            for j in range(n_states):
                terms[j] = predicted[here, j] + log_emission[j, emission_at[here]]
            scale = _log_sum(terms)
            log_likelihood[series[n]] += scale
            for j in range(n_states):
                filtered[here, j] = terms[j] - max(scale, -1e300)
    return log_likelihood, filtered, predicted


@kernel
def log_backward(tables: tuple[Floats, ...], results: tuple[Floats, ...]) -> None:
    """Do the work of ``kernel.backward`` from the results of ``log_forward``."""
    moves, transition_at, emission_at, steps, series, filtered, predicted, weights = tables
    (smoothed, d_moves, d_emission), last = results, len(steps) - 2
    for t in range(last, -1, -1):
        for n in range(steps[t + 1] - steps[t]):
            here, after = steps[t] + n, steps[t + 1] + n
            continues = t < last and after < steps[t + 2]
            for i in range(filtered.shape[1]):
                share = 0.0 if continues else weights[series[n]] * np.exp(filtered[here, i])
                for j in range(filtered.shape[1] if continues else 0):
                    move = moves[transition_at[after], j, i]
                    if move > 0.0 and smoothed[after, j] != 0.0:
                        flow = np.exp(filtered[here, i] - predicted[after, j]) * smoothed[after, j]
                        share += flow * move
                        d_moves[transition_at[after], j, i] += flow
                smoothed[here, i] = share
                d_emission[emission_at[here], i] += share


@kernel
def held_out(
    transition: Floats,
    log_emission: Floats,
    transition_at: Ints,
    emission_at: Ints,
    steps: Ints,
    log_predicted: Floats,
) -> Floats:
    """Give log p(an occasion's responses | all other occasions of its series), shape (column,)."""
    n_states = len(log_emission)
    log_transition, terms = _logs(transition), np.empty(n_states)
    future, ahead = np.zeros((steps[1], n_states)), np.empty(n_states)
    result = np.empty(len(emission_at))
    for t in range(len(steps) - 2, -1, -1):
        for n in range(steps[t + 1] - steps[t]):
            here = steps[t] + n
            for j in range(n_states):
                terms[j] = log_predicted[here, j] + future[n, j]
            without = _log_sum(terms)
            for j in range(n_states):
                terms[j] += log_emission[j, emission_at[here]]
                ahead[j] = future[n, j] + log_emission[j, emission_at[here]]
            including = _log_sum(terms)
            result[here] = including - without
            for i in range(n_states):
                for j in range(n_states):
                    terms[j] = log_transition[transition_at[here], i, j] + ahead[j]
                future[n, i] = _log_sum(terms) - including
    return result


@kernel
def viterbi(
    initial: Floats,
    transition: Floats,
    log_emission: Floats,
    initial_at: Ints,
    transition_at: Ints,
    emission_at: Ints,
    steps: Ints,
) -> Ints:
    """Give the most probable path of each series, shape (column,)."""
    n_states, last = len(log_emission), len(steps) - 2
    log_transition = _logs(transition)
    score = np.empty((len(emission_at), n_states))
    origin = np.zeros((len(emission_at), n_states), np.int64)
    for t in range(last + 1):
        for n in range(steps[t + 1] - steps[t]):
            here = steps[t] + n
            for j in range(n_states):
                best = np.log(initial[initial_at[n], j]) if t == 0 else -np.inf
                for i in range(n_states if t else 0):
                    via = score[steps[t - 1] + n, i] + log_transition[transition_at[here], i, j]
                    if via > best:
                        best, origin[here, j] = via, i
                score[here, j] = best + log_emission[j, emission_at[here]]

    path = np.zeros(len(emission_at), np.int64)
    for t in range(last, -1, -1):
        for n in range(steps[t + 1] - steps[t]):
            here, after = steps[t] + n, steps[t + 1] + n
            if t < last and after < steps[t + 2]:
                path[here] = origin[after, path[after]]
                continue
            for j in range(n_states):
                if score[here, j] > score[here, path[here]]:
                    path[here] = j
    return path
