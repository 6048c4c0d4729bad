"""The Simple Recurrent Network of Beesley, Jones and Shanks (2012), Appendix A."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.kernels import exp, inlined, kernel
from bayes_seqcat.theories.spec import Network

ACTIVE, INACTIVE = 0.9, 0.1
# Context rows that one pass handles, and the multiple of units at which its loop has no remainder.
ROWS, LANES = 8, 32
LINE = 64


@kernel
def _train(
    stimuli: Ints,
    inputs: Floats,
    recurrent: Floats,
    outputs: Floats,
    hidden: int,
    rate: float,
    first_context: float,
    errors_after: bool,
) -> Floats:
    """Train one network in place, and give one minus its Luce ratio for each stimulus.

    ``inputs`` (location + 1, unit) ends in the hidden biases, ``recurrent`` is (context, unit),
    and ``outputs`` (location, unit) has each bias after the last hidden unit's weight.
    """
    real, (locations, units) = inputs.dtype.type, outputs.shape
    one, scores = real(1), np.full(len(stimuli), np.nan)
    vectors = _aligned(4, units, inputs)
    context, last, net, step = vectors[0], vectors[1], vectors[2], vectors[3]
    output, fresh = np.empty(locations, inputs.dtype), True
    for t in range(1, len(stimuli)):
        cue, target = stimuli[t - 1], stimuli[t]
        if cue < 0 or target < 0:
            fresh = True
            continue
        if fresh:
            context[:hidden], fresh = first_context, False

        # A.1. The context weights take nearly all the time, so the last trial's update to them
        # (A.8) waits for this pass, which then reads each weight once.
        for h in range(units):
            net[h] = inputs[cue, h] + inputs[locations, h]
        for first in range(0, len(recurrent), ROWS):
            # Going up and down in turn starts on the rows that are still in the nearest cache.
            row = first if t % 2 else len(recurrent) - ROWS - first
            _update_and_add(recurrent, row, last, context, step, net)
        context, last = last, context
        for h in range(units):
            context[h] = one / (one + real(exp(-net[h]))) if h < hidden else real(0)  # A.2
        context[hidden] = one

        total = real(0)
        for o in range(locations):
            summed = real(0)
            for h in range(units):
                summed += outputs[o, h] * context[h]  # A.3
            output[o] = one / (one + np.exp(-summed))  # A.4
            total += output[o]
        scores[t] = 1.0 - output[target] / total

        step[:] = 0
        for o in range(locations):
            goal = real(ACTIVE if o == target else INACTIVE)
            error = (goal - output[o]) * (one - output[o]) * output[o]  # A.5
            for h in range(units):
                before = outputs[o, h]
                outputs[o, h] = before + real(rate) * error * context[h]  # A.7, A.9
                step[h] += error * (outputs[o, h] if errors_after else before)
        for h in range(units):
            step[h] *= real(rate) * (one - context[h]) * context[h]  # A.6
            inputs[cue, h] += step[h]  # A.8
            inputs[locations, h] += step[h]  # A.10
        context[hidden] = 0
    return scores


@inlined
def _update_and_add(
    weights: Floats, j: int, last: Floats, context: Floats, step: Floats, net: Floats
) -> None:
    """Update eight rows, and add their products to ``net``. Tuples stay in registers."""
    a, c, rows = last[j : j + ROWS], context[j : j + ROWS], weights[j : j + ROWS]
    old = (a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7])
    new = (c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7])
    for h in range(len(net)):
        total, change = net[h], step[h]
        for k in range(ROWS):
            weight = rows[k, h] + old[k] * change
            rows[k, h] = weight
            total += weight * new[k]
        net[h] = total


@kernel
def _aligned(rows: int, columns: int, like: Floats) -> Floats:
    """Give zeros that begin on a cache line, so that no vector has to be read from two."""
    room = np.zeros(rows * columns + LINE, like.dtype)
    start = (LINE - np.int64(room.ctypes.data) % LINE) // like.itemsize
    return room[start : start + rows * columns].reshape(rows, columns)


def initial_weights(hidden: int, locations: int, rng: np.random.Generator) -> list[Floats]:
    """Draw input weights over their biases, context weights, and output weights beside theirs."""
    shapes = (locations + 1, hidden), (hidden, hidden), (locations, hidden + 1)
    return [rng.random(shape, np.float32) - np.float32(0.5) for shape in shapes]


def train(network: Network, stimuli: Ints, weights: Sequence[Floats]) -> Floats:
    """Give one minus the Luce ratio of each stimulus, computed in the weights' precision.

    A stimulus of -1 is a break: it and the next have no score, and the context starts afresh.
    """
    hidden = network.hidden
    rows = [len(weights[0]), -(-hidden // ROWS) * ROWS, len(weights[2])]
    padded = [_aligned(n, (hidden // LANES + 1) * LANES, weights[0]) for n in rows]
    for array, values in zip(padded, weights, strict=True):
        array[: len(values), : values.shape[1]] = values
    options = hidden, network.learning_rate, network.context, network.errors_from == "after"
    return np.asarray(_train(stimuli, padded[0], padded[1], padded[2], *options))


def run(network: Network, series: Sequence[Ints] | Ints, seed: Sequence[int]) -> list[Floats]:
    """Train a new network on each series of stimuli, on all cores. Each has its own seed."""
    locations = max(int(stimuli.max()) for stimuli in series) + 1

    def one(i: int) -> Floats:
        weights = initial_weights(network.hidden, locations, np.random.default_rng([*seed, i]))
        return train(network, series[i], weights)

    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(one, range(len(series))))
