"""What a printed t or F value says about the standardised effect behind it.

For n people, t is noncentral t with n - 1 degrees of freedom and noncentrality d * sqrt(n), and
F(1, n - 1) is its square. With a Cauchy prior on d, the posterior is computed on a grid.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import stats
from scipy.special import ndtr

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.summaries import INTERVAL

DEFAULT_SCALE = np.sqrt(0.5)
STEP = 0.002
GRID = np.arange(-1500, 1501) * STEP


@cache
def _sample_sds(n: int) -> tuple[Floats, Floats]:
    """Give a grid over the ratio of a sample's SD to the true one, and its weights."""
    ratio = stats.chi(n - 1, scale=(n - 1) ** -0.5)
    values = np.linspace(ratio.ppf(1e-14), ratio.isf(1e-14), 200)
    return values, ratio.pdf(values) / ratio.pdf(values).sum()


def _below(bound: float, d: Floats, n: int) -> Floats:
    """Give the probability that t lies within the bound, on either side of zero."""
    (sds, weights), centre = _sample_sds(n), np.abs(d)[..., None] * np.sqrt(n)
    return np.asarray((ndtr(bound * sds - centre) - ndtr(-bound * sds - centre)) @ weights)


def power(d: Floats | float, n: int) -> Floats:
    """Give the power of a two-sided paired t test at the .05 level."""
    return 1 - _below(stats.t.isf(0.025, n - 1), np.asarray(d), n)


@dataclass(frozen=True)
class PrintedT:
    """A t value from ``n`` people, or ``None`` if it is only known to be less than 1 in size."""

    t: float | None
    n: int

    @cached_property
    def likelihood(self) -> Floats:
        """The likelihood on ``GRID``."""
        if self.t is None:
            return _below(1.0, GRID, self.n)
        sds, weights = _sample_sds(self.n)
        return np.asarray(
            stats.norm.pdf(self.t * sds - GRID[:, None] * np.sqrt(self.n)) @ (sds * weights)
        )

    def _joint(self, scale: float) -> Floats:
        return (
            self.likelihood
            * np.diff(stats.cauchy.cdf([GRID - STEP / 2, GRID + STEP / 2], 0, scale), axis=0)[0]
        )

    def bayes_factor(self, scale: float = DEFAULT_SCALE) -> float:
        """Give the evidence for an effect, against none."""
        return float(self._joint(scale).sum() / self.likelihood[len(GRID) // 2])

    @cached_property
    def posterior(self) -> Floats:
        """The probability of each point of ``GRID``, under the default prior."""
        joint = self._joint(DEFAULT_SCALE)
        return np.asarray(joint / joint.sum())

    def summary(self, values: Floats = GRID) -> dict[str, float]:
        """Give the posterior mean and 95% interval of d, or of a function of it on ``GRID``."""
        lower, upper = np.quantile(values, INTERVAL, weights=self.posterior, method="inverted_cdf")
        return {
            "mean": float(values @ self.posterior),
            "lower": float(lower),
            "upper": float(upper),
        }
