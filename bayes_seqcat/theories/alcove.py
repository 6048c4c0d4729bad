"""ALCOVE (Kruschke, 1992): an exemplar model that learns associations and attention."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.theories.spec import AlcovePriors, Structure

PARAMETERS = ("specificity", "determinism", "learning_rate", "attention_rate")


@dataclass(frozen=True)
class Learners:
    """Simulated learners.

    Attributes
    ----------
    first : (learner, test, item)
        The probability of choosing the first category.
    errors : (learner, block)
        The expected share of errors in training.
    """

    parameters: dict[str, Floats]
    first: Floats
    errors: Floats


def learn(structure: Structure, parameters: dict[str, Floats], order: Ints) -> Learners:
    """Train all learners at once, on items in the given ``order`` (learner, block, trial).

    Each training item has a hidden node. Similarity falls exponentially with city-block distance,
    teachers are humble, and attention stays at or above zero.
    """
    features, trained = np.array([list(item) for item in structure.items.values()]), order.shape[2]
    differs = (features[:, None] != features[:trained]).astype(float)  # (item, node, dimension)
    sign = np.where(np.arange(trained) < len(next(iter(structure.categories.values()))), 1.0, -1.0)
    c, phi, rate, attention_rate = (parameters[name][:, None] for name in PARAMETERS)
    attention = np.full((len(order), features.shape[1]), 1 / features.shape[1])
    # The two category nodes are mirror images throughout, so the first's weights stand for both.
    weights, errors, tests = np.zeros((len(order), trained)), np.zeros(order.shape[:2]), []
    for block in range(order.shape[1]):
        for item in order[:, block].T:
            hidden = np.exp(-c * np.einsum("lnd,ld->ln", differs[item], attention))
            output, correct = (weights * hidden).sum(axis=1, keepdims=True), sign[item, None]
            errors[:, block] += expit(-2 * phi * correct * output)[:, 0] / trained
            error = correct * np.maximum(1 - correct * output, 0)
            blame = np.einsum("ln,lnd->ld", 2 * error * weights * hidden * c, differs[item])
            attention = np.maximum(attention - attention_rate * blame, 0)
            weights = weights + rate * error * hidden
        if block + 1 in structure.tests:
            hidden = np.exp(-c[..., None] * np.einsum("ind,ld->lin", differs, attention))
            tests.append(expit(2 * phi * np.einsum("lin,ln->li", hidden, weights)))
    return Learners(parameters, np.stack(tests, axis=1), errors)


def simulate(priors: AlcovePriors, seed: int) -> Learners:
    """Draw each learner's parameters from the priors, and train them in their own random order."""
    rng, structure = np.random.default_rng([seed, 12]), priors.structure
    low, high = np.log([getattr(priors, name) for name in PARAMETERS]).T
    drawn = np.exp(rng.uniform(low, high, (priors.learners, len(low))))
    parameters = dict(zip(PARAMETERS, drawn.T, strict=True))
    shape = priors.learners, max(structure.tests), len(structure.training)
    return learn(structure, parameters, rng.random(shape).argsort(axis=-1))


def pattern_probabilities(first: Floats, categories: list[str]) -> dict[str, Floats]:
    """Give each pattern's probability, from those of the first category on the last axis."""
    joint = "" if all(len(name) == 1 for name in categories) else " "
    return {
        joint.join(categories[i] for i in pattern): np.where(pattern, 1 - first, first).prod(-1)
        for pattern in product((0, 1), repeat=first.shape[-1])
    }
