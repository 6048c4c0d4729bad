"""Random paths through the states, from uniform numbers. Arguments are as in ``kernel``."""

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.kernels import kernel


@kernel
def _pick(weights: Floats, uniform: float) -> int:
    """Choose an index in proportion to the weights, and never one whose weight is zero."""
    left, chosen = 0.0, 0
    for weight in weights:
        left += weight * uniform
    for j in range(len(weights)):
        if weights[j] > 0.0:
            chosen = j
            left -= weights[j]
            if left < 0.0:
                break
    return chosen


@kernel
def walk(
    initial: Floats,
    transition: Floats,
    initial_at: Ints,
    transition_at: Ints,
    steps: Ints,
    uniforms: Floats,
) -> tuple[Floats]:
    """Run the chain forward, knowing no responses. Gives the state of each column."""
    path = np.empty(len(uniforms))
    for t in range(len(steps) - 1):
        for n in range(steps[t + 1] - steps[t]):
            here = steps[t] + n
            if t == 0:
                path[here] = _pick(initial[initial_at[n]], uniforms[here])
            else:
                moves = transition[transition_at[here], int(path[steps[t - 1] + n])]
                path[here] = _pick(moves, uniforms[here])
    return (path,)


@kernel
def sample_path(
    transition: Floats,
    transition_at: Ints,
    steps: Ints,
    filtered: Floats,
    predicted: Floats,
    in_logs: Floats,
    uniforms: Floats,
) -> Ints:
    """Draw each series' path given its responses, backward from the results of ``forward``."""
    n_states, last = transition.shape[1], len(steps) - 2
    path, weights = np.empty(len(uniforms), np.int64), np.empty(n_states)
    for t in range(last, -1, -1):
        for n in range(steps[t + 1] - steps[t]):
            here, after = steps[t] + n, steps[t + 1] + n
            continues = t < last and after < steps[t + 2]
            for i in range(n_states):
                move = transition[transition_at[after], i, path[after]] if continues else 1.0
                if in_logs[0] > 0:
                    reference = predicted[after, path[after]] if continues else 0.0
                    weights[i] = np.exp(filtered[here, i] + np.log(move) - reference)
                else:
                    weights[i] = filtered[here, i] * move
            path[here] = _pick(weights, uniforms[here])
    return path
