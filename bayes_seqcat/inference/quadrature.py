"""Nodes for integrating over standard normal person effects."""

from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtri
from scipy.stats import qmc

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.records import Note

# One log unit is well below any difference between models that LOO or BIC could act on.
TOLERABLE_ERROR = 1.0


def gauss_hermite(count: int, dimensions: int = 1) -> tuple[Floats, Floats]:
    """Give a product rule's nodes, shape (dimension, node), and their log weights."""
    nodes, weights = hermegauss(count)
    index = np.array(list(product(range(count), repeat=dimensions)), dtype=int).T
    return nodes[index], np.log(weights / weights.sum())[index].sum(axis=0)


def sobol(count: int, dimensions: int, people: int, seed: int) -> tuple[Floats, Floats]:
    """Give quasi-random nodes and their mirror images, shape (dimension, node, person).

    Each person's are shifted independently, so that their errors do not add up.
    """
    rng = np.random.default_rng([seed, 5])
    points = qmc.Sobol(dimensions, rng=rng).random(count // 2).T[..., None]
    half = ndtri(((points + rng.random((dimensions, 1, people))) % 1).clip(1e-12))
    return np.concatenate([half, -half], axis=1), np.full(count, -np.log(count))


def integration_notes(error: float) -> list[Note]:
    """Warn if the error of a summed log-likelihood could sway a comparison."""
    text = (
        f"Integrating out each person's parameters is uncertain by about {error:.1f} log units, "
        "so smaller differences in elpd, or twice that in BIC, mean nothing."
    )
    return [Note(text=text, serious=True)] if error > TOLERABLE_ERROR else []
