"""How covariates and person effects move probabilities and means away from their baseline.

Each value of ``baseline`` is a *cell*, and ``slopes`` (term, cell) has each design column's effect.
Entry e has the design row ``x[e]``, whose last columns are multiplied by ``effects[person[e]]``.
``rule`` (cell,) says what the summed shift does to a cell:

0, 1, ...    Adds to its log, within the probabilities that have the same number and keep their sum.
``FIXED``    Nothing.
``ADDED``    Adds to it.
``LINEAR``   Draws a line from x = -1/2 to 1/2 that rises by ``tanh(slope)`` of its range, and whose
             middle is moved just enough to stay inside. ``bounds`` has its middle and width.
"""

from typing import Any, cast

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.kernels import exp, kernel
from bayes_seqcat.inference.ops import KernelOp

FIXED, ADDED, LINEAR = -1, -2, -3
LARGEST_SHIFT = 300.0


@kernel
def _amounts(x: Floats, person: Ints, effects: Floats) -> Floats:
    """Give the design with the person effects multiplied in, shape (term, entry)."""
    amounts, first = np.empty((x.shape[1], len(x))), x.shape[1] - effects.shape[1]
    for t in range(x.shape[1]):
        for e in range(len(x)):
            amounts[t, e] = x[e, t] * (effects[person[e], t - first] if t >= first else 1.0)
    return amounts


@kernel
def _masses(base: Floats, rule: Ints) -> Floats:
    mass = np.full(len(base), 1e-300)
    for c in range(len(base)):
        if rule[c] >= 0:
            mass[rule[c]] += base[c]
    return mass


@kernel
def tilt(
    baseline: Floats,
    slopes: Floats,
    effects: Floats,
    x: Floats,
    person: Ints,
    rule: Ints,
    bounds: Floats,
) -> tuple[Floats]:
    """Give every cell at every entry, shape (entry, *baseline). Inner loops run over entries."""
    (n_terms, cells), n, base = slopes.shape, len(x), baseline.ravel()
    amounts, mass = _amounts(x, person, effects), _masses(base, rule)
    values, total = np.empty((cells, n)), np.zeros((cells, n))
    factor, factor_of = np.empty(n), -1
    for c in range(cells):
        moved, as_before = False, factor_of >= 0
        for t in range(n_terms):
            moved |= slopes[t, c] != 0.0
            as_before &= slopes[t, c] == slopes[t, factor_of]
        for e in range(n):
            values[c, e] = base[c]
        if rule[c] >= 0 and moved:
            if not as_before:  # a shared effect repeats from cell to cell
                factor_of = c
                for e in range(n):
                    factor[e] = 0.0
                for t in range(n_terms):
                    slope = slopes[t, c]
                    for e in range(n):
                        factor[e] += amounts[t, e] * slope
                for e in range(n):
                    factor[e] = exp(min(max(factor[e], -LARGEST_SHIFT), LARGEST_SHIFT))
            for e in range(n):
                values[c, e] *= factor[e]
        for e in range(n if rule[c] >= 0 else 0):
            total[rule[c], e] += values[c, e]
        for t in range(n_terms if rule[c] in (ADDED, LINEAR) else 0):
            level, slope = 0.0, slopes[t, c]
            if rule[c] == LINEAR:
                rise = np.tanh(slope)
                level, slope = abs(rise) * (bounds[0, c] - base[c]), rise * bounds[1, c]
            for e in range(n):
                values[c, e] += level + slope * amounts[t, e]
    out = np.empty((n, cells))
    for c in range(cells):
        group = rule[c]
        for e in range(n if group >= 0 else 0):
            values[c, e] *= mass[group] / (total[group, e] + 1e-300)
        for e in range(n):
            out[e, c] = values[c, e]
    return (out.reshape(n, *baseline.shape),)


@kernel
def _tilt_gradient(
    baseline: Floats,
    slopes: Floats,
    effects: Floats,
    x: Floats,
    person: Ints,
    rule: Ints,
    bounds: Floats,
    table: Floats,
    d_table: Floats,
) -> tuple[Floats, Floats, Floats]:
    (n_terms, cells), n, base = slopes.shape, len(x), baseline.ravel()
    out, d_out = table.reshape(n, cells), d_table.reshape(n, cells)
    amounts, mass = _amounts(x, person, effects), _masses(base, rule)
    d_base, d_slopes, d_amounts = np.zeros(cells), np.zeros(slopes.shape), np.zeros(amounts.shape)
    average, values, d_values = np.zeros((cells, n)), np.empty((cells, n)), np.empty((cells, n))
    for c in range(cells):
        group, share = rule[c], 1.0 / mass[max(rule[c], 0)]
        for e in range(n):
            values[c, e], d_values[c, e] = out[e, c], d_out[e, c]
        for e in range(n if group >= 0 else 0):
            average[group, e] += d_values[c, e] * values[c, e] * share
    for c in range(cells):
        group, summed, through_mass, d_shift = rule[c], 0.0, 0.0, d_values[c]
        for e in range(n if group >= 0 else 0):
            d_shift[e] = values[c, e] * (d_shift[e] - average[group, e])
            through_mass += average[group, e]
        for e in range(n):
            summed += d_shift[e]
        d_base[c] = summed / max(base[c], 1e-300) + through_mass if group >= 0 else summed
        for t in range(n_terms if group != FIXED else 0):
            along, slope = 0.0, slopes[t, c]
            for e in range(n):
                along += amounts[t, e] * d_shift[e]
                d_amounts[t, e] += slope * d_shift[e]
            if group == LINEAR:
                rise = np.tanh(slope)
                d_base[c] -= summed * abs(rise)
                along = (
                    summed * np.sign(rise) * (bounds[0, c] - base[c]) + along * bounds[1, c]
                ) * (1.0 - rise * rise)
            d_slopes[t, c] = along
    d_effects, first = np.zeros(effects.shape), n_terms - effects.shape[1]
    for t in range(first, n_terms):
        for e in range(n):
            d_effects[person[e], t - first] += x[e, t] * d_amounts[t, e]
    return d_base.reshape(baseline.shape), d_slopes, d_effects


_gradient = KernelOp(_tilt_gradient, (2, 2, 2))
tilt_op = KernelOp(
    tilt, (3,), lambda inputs, outputs, d_out: cast(Any, _gradient(*inputs, *outputs, *d_out))
)
