"""The Simple Recurrent Network of Beesley, Jones and Shanks (2012), Appendix A."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.kernels import exp, inlined, kernel
from bayes_seqcat.inference.vectors import of_size, store, total
from bayes_seqcat.theories.spec import Network

ACTIVE, INACTIVE = 0.9, 0.1
# Updates that wait, hidden units that are handled together, and the bytes of a cache line.
WAITING, STRIP, LINE = 8, 32, 64
load, spread, same = of_size(STRIP)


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

    ``inputs`` (location + 1, unit) ends in the hidden biases, ``recurrent`` is (strip, context,
    unit), and ``outputs`` (location, unit) has each bias after the last hidden unit's weight.
    """
    real, (locations, units) = inputs.dtype.type, outputs.shape
    one, scores = real(1), np.full(len(stimuli), np.nan)
    vectors, fresh, waiting = _aligned(2, units, inputs), True, 0
    context, net = vectors[0], vectors[1]
    contexts, steps = _aligned(WAITING, units, inputs), _aligned(WAITING, units, inputs)
    overlaps = np.empty(WAITING, inputs.dtype)
    output, errors = np.empty(locations, inputs.dtype), np.empty(locations, inputs.dtype)
    for t in range(1, len(stimuli)):
        cue, target = stimuli[t - 1], stimuli[t]
        if cue < 0 or target < 0:
            fresh = True
            continue
        if fresh:
            context[:hidden], fresh = first_context, False

        # A.1. The context weights take nearly all the time, so their updates (A.8) wait until
        # there are eight. One that waits adds its step, times the overlap of the two contexts.
        if waiting == WAITING:
            _update(recurrent, contexts, steps)
            waiting = 0
        for k in range(waiting):
            overlaps[k] = _dot(contexts, k, context)
        for s in range(len(recurrent)):
            # Going up and down in turn starts on the weights that are still in the nearest cache.
            strip = s if t % 2 else len(recurrent) - 1 - s
            h = strip * STRIP
            summed = load(inputs, cue * units + h) + load(inputs, locations * units + h)
            for k in range(waiting):
                summed += spread(overlaps, k) * load(steps, k * units + h)
            store(net, h, summed + _product(recurrent, strip, context))
            store(contexts, waiting * units + h, load(context, h))
        for h in range(units):
            context[h] = one / (one + real(exp(-net[h]))) if h < hidden else real(0)  # A.2
        context[hidden] = one

        for o in range(locations):
            output[o] = one / (one + np.exp(-_dot(outputs, o, context)))  # A.3, A.4
        scores[t] = 1.0 - output[target] / output.sum()
        for o in range(locations):
            goal = real(ACTIVE if o == target else INACTIVE)
            errors[o] = (goal - output[o]) * (one - output[o]) * output[o]  # A.5

        for h in range(0, units, STRIP):
            active, back = load(context, h), same(real(0))
            for o in range(locations):
                before, error = load(outputs, o * units + h), spread(errors, o)
                after = before + same(real(rate)) * error * active  # A.7, A.9
                store(outputs, o * units + h, after)
                back += error * (after if errors_after else before)
            step = same(real(rate)) * back * (same(one) - active) * active  # A.6
            store(steps, waiting * units + h, step)
            for row in (cue, locations):  # A.8, A.10
                store(inputs, row * units + h, load(inputs, row * units + h) + step)
        context[hidden], waiting = 0, waiting + 1
    return scores


@inlined
def _dot(rows: Floats, row: int, vector: Floats) -> float:
    summed = same(vector.dtype.type(0))
    for h in range(0, len(vector), STRIP):
        summed += load(rows, row * len(vector) + h) * load(vector, h)
    return total(summed)


@inlined
def _product(recurrent: Floats, strip: int, context: Floats) -> Any:
    """Multiply the context by one strip of weights, in four sums that run side by side."""
    a = b = c = d = same(context.dtype.type(0))
    for j in range(0, recurrent.shape[1], 4):
        at = (strip * recurrent.shape[1] + j) * STRIP
        a += spread(context, j) * load(recurrent, at)
        b += spread(context, j + 1) * load(recurrent, at + STRIP)
        c += spread(context, j + 2) * load(recurrent, at + 2 * STRIP)
        d += spread(context, j + 3) * load(recurrent, at + 3 * STRIP)
    return a + b + (c + d)


@inlined
def _update(recurrent: Floats, contexts: Floats, steps: Floats) -> None:
    units = steps.shape[1]
    for strip in range(len(recurrent)):
        h, n = strip * STRIP, units
        held = (  # a tuple stays in registers
            *(load(steps, h), load(steps, h + n), load(steps, h + 2 * n), load(steps, h + 3 * n)),
            *(
                load(steps, h + 4 * n),
                load(steps, h + 5 * n),
                load(steps, h + 6 * n),
                load(steps, h + 7 * n),
            ),
        )
        for j in range(recurrent.shape[1]):
            at = (strip * recurrent.shape[1] + j) * STRIP
            weights = load(recurrent, at)
            for k in range(WAITING):
                weights += spread(contexts, k * units + j) * held[k]
            store(recurrent, at, weights)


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
    strips, rows = hidden // STRIP + 1, -(-hidden // 4) * 4

    def padded(values: Floats, count: int) -> Floats:
        array: Floats = _aligned(count, strips * STRIP, values)
        array[: len(values), : values.shape[1]] = values
        return array

    inputs, outputs = (padded(values, len(values)) for values in weights[::2])
    recurrent = _aligned(strips * rows, STRIP, inputs).reshape(strips, rows, STRIP)
    recurrent[:] = padded(weights[1], rows).reshape(rows, strips, STRIP).swapaxes(0, 1)
    options = hidden, network.learning_rate, network.context, network.errors_from == "after"
    return np.asarray(_train(stimuli.astype(np.int64), inputs, recurrent, outputs, *options))


def run(network: Network, series: Sequence[Ints] | Ints, seed: Sequence[int]) -> list[Floats]:
    """Train a new network on each series of stimuli, on all cores. Each has its own seed."""
    locations = max(int(stimuli.max()) for stimuli in series) + 1

    def one(i: int) -> Floats:
        weights = initial_weights(network.hidden, locations, np.random.default_rng([*seed, i]))
        return train(network, series[i], weights)

    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(one, range(len(series))))
