"""Linear algebra on many small matrices at once.

Arrays have shape (row, column, lane), with one person in each lane. The innermost loops run over
lanes, so they vectorise however small the matrices are.
"""

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.kernels import kernel


@kernel
def add_product(out: Floats, a: Floats, b: Floats, flip_a: bool, flip_b: bool) -> None:
    """Add ``a @ b`` to ``out``, with either factor transposed. Only ``out``'s extent is read."""
    inner = min(a.shape[0] if flip_a else a.shape[1], b.shape[1] if flip_b else b.shape[0])
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(inner):
                ai, ak = (k, i) if flip_a else (i, k)
                bk, bj = (j, k) if flip_b else (k, j)
                for n in range(out.shape[2]):
                    out[i, j, n] += a[ai, ak, n] * b[bk, bj, n]


@kernel
def times(a: Floats, b: Floats, flip_a: bool) -> Floats:
    """Give ``a @ b``, or ``a.T @ b``."""
    out = np.zeros((a.shape[1] if flip_a else a.shape[0], b.shape[1], b.shape[2]))
    add_product(out, a, b, flip_a, np.bool_(False))
    return out


@kernel
def shared_times(shared: Floats, b: Floats, flip: bool, flip_b: bool) -> Floats:
    """Multiply each lane by one sparse square matrix, which reads the leading rows of ``b``."""
    out = np.zeros((len(shared), b.shape[0] if flip_b else b.shape[1], b.shape[2]))
    for i in range(len(shared)):
        for k in range(len(shared)):
            value = shared[k, i] if flip else shared[i, k]
            for j in range(out.shape[1] if value != 0.0 else 0):
                bk, bj = (j, k) if flip_b else (k, j)
                for n in range(out.shape[2]):
                    out[i, j, n] += value * b[bk, bj, n]
    return out


@kernel
def less_times(start: Floats, matrix: Floats, vector: Floats) -> Floats:
    """Give ``start - matrix @ vector`` for one shared vector; ``start`` is (row, lane)."""
    out = np.empty((len(matrix), 1, matrix.shape[2]))
    for i in range(len(matrix)):
        for n in range(matrix.shape[2]):
            out[i, 0, n] = start[i, n]
        for k in range(len(vector)):
            for n in range(matrix.shape[2]):
                out[i, 0, n] -= matrix[i, k, n] * vector[k]
    return out


@kernel
def whitener(matrix: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """For ``I + scale * matrix = L @ L.T``, give the inverse of L, and log det L."""
    size, lanes = len(matrix), len(scale)
    lower, inverse = np.empty((size, size, lanes)), np.zeros((size, size, lanes))
    determinant = np.ones(lanes)
    for i in range(size):
        for j in range(i + 1):
            for n in range(lanes):
                lower[i, j, n] = scale[n] * matrix[i, j, n] + (i == j)
            for k in range(j):
                for n in range(lanes):
                    lower[i, j, n] -= lower[i, k, n] * lower[j, k, n]
            if j < i:
                for n in range(lanes):
                    lower[i, j, n] *= inverse[j, j, n]
        for n in range(lanes):
            inverse[i, i, n] = 1.0 / np.sqrt(lower[i, i, n])
            determinant[n] *= inverse[i, i, n]
        for j in range(i):
            for k in range(j, i):
                for n in range(lanes):
                    inverse[i, j, n] -= lower[i, k, n] * inverse[k, j, n]
            for n in range(lanes):
                inverse[i, j, n] *= inverse[i, i, n]
    for n in range(lanes):
        determinant[n] = -np.log(determinant[n])
    return inverse, determinant


@kernel
def squared_norm(a: Floats) -> Floats:
    """Give each lane's sum of squares."""
    out = np.zeros(a.shape[2])
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            for n in range(a.shape[2]):
                out[n] += a[i, j, n] * a[i, j, n]
    return out
