"""Bayes factors for the interaction coefficient, by the Savage-Dickey ratio."""

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.density import Density
from bayes_seqcat.inference.loo import log_mean_exp
from bayes_seqcat.inference.records import Record
from bayes_seqcat.inference.summaries import thinned

PRIOR_MULTIPLES = (0.25, 1.0, 4.0)
DRAWS = 1000
# Beyond this, the density at zero rests on a few draws in a tail.
LARGEST = 1000.0


class BayesFactor(Record):
    """Evidence that the population's coefficient is not zero, with people's variation kept.

    ``prior_sd`` is on the family's own scale. If ``bound``, the factor is at least ``value``.
    """

    prior_sd: float
    value: float
    bound: bool


def bayes_factors(
    density: Density, points: Floats, index: int, prior_sd: float, unit: float
) -> list[BayesFactor]:
    """Give the Bayes factor at three prior scales, from one posterior.

    Given a draw of all other parameters, the likelihood of the coefficient is very nearly normal,
    and two gradients give its mean and precision. Densities at zero, and the change to another
    prior, then average over the draws in closed form.
    """
    likelihood, normals = density.weighted(prior=0.0), []
    for point in points[thinned(len(points), DRAWS)]:
        at_zero = point.copy()
        at_zero[index] = 0.0
        # The secant from zero to the draw spans the range that matters, unless it is too short.
        point[index] = np.copysign(max(abs(point[index]), 1e-3), point[index])
        slope = likelihood(at_zero)[1][index]
        normals.append((slope, (slope - likelihood(point)[1][index]) / point[index]))
    slope, precision = np.array(normals).T

    def log_factor(sd: float) -> Floats:
        """The log Bayes factor of each draw, were the other parameters known."""
        total = precision.clip(0) + sd**-2
        return 0.5 * (slope**2 / total - np.log(total * sd**2))

    factors = []
    for sd in prior_sd * np.array(PRIOR_MULTIPLES):
        log_value = log_mean_exp(log_factor(sd) - log_factor(prior_sd)) - log_mean_exp(
            -log_factor(prior_sd)
        )
        value = float(np.exp(min(float(log_value), np.log(LARGEST))))
        factors.append(
            BayesFactor(
                prior_sd=sd * unit, value=round(value, 9), bound=bool(log_value > np.log(LARGEST))
            )
        )
    return factors
