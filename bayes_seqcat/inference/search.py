"""Finding the modes of a compiled density from many starts."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.density import Density

# A trace of the prior keeps a climb off the flat boundaries, where it would stall.
EXPLORING_PRIOR = 0.05
SAME_HEIGHT = 0.05
ENOUGH_AGREE = 3
MOST_ROUNDS = 4
MOST_POLISHED = 12


@dataclass(frozen=True)
class Peak:
    """A local maximum."""

    height: float
    point: Floats


@dataclass(frozen=True)
class Mode:
    """The maxima of the likelihood and of the posterior that some ``starts`` led to."""

    likelihood: Peak
    posterior: Peak
    starts: int


def climb(
    density: Density, prior: float, tolerance: float, start: Floats, rescale: bool = False
) -> Peak:
    """Go uphill until a step gains less than about ``tolerance``.

    With ``rescale``, parameters are measured in their conditional SDs, which are found again on
    the way. That pays where some are known far more precisely than others.
    """
    function = density.weighted(prior)
    if not density.size:
        return Peak(float(function(start)[0]), start)
    if rescale:
        start = _climb(function, density.spread(start), max(tolerance, 0.1), start).point
    return _climb(
        function, density.spread(start) if rescale else np.ones(len(start)), tolerance, start
    )


def _climb(
    function: Callable[[Floats], Any], scale: Floats, tolerance: float, start: Floats
) -> Peak:
    def downhill(x: Floats) -> tuple[float, Floats]:
        value, gradient = function(x * scale)
        return (
            (-value, -gradient * scale)
            if np.isfinite(value + gradient.sum())
            else (1e100, np.zeros(len(x)))
        )

    size = max(abs(downhill(start / scale)[0]), 1.0)
    options = {"ftol": tolerance / size, "gtol": 1e-6, "maxiter": 5000, "maxcor": 20}
    found = minimize(downhill, start / scale, jac=True, method="L-BFGS-B", options=options)
    return Peak(-float(found.fun), found.x * scale)


def search(
    density: Density,
    random_start: Callable[[], Floats],
    relabel: Callable[[Floats], Floats],
    alike: Callable[[Floats, Floats], bool],
    starts: int,
) -> tuple[list[Mode], int]:
    """Give the highest distinct modes, best first, and the number of starts that were run.

    ``relabel`` picks one of the points that the likelihood cannot tell apart, and ``alike`` tells
    whether two points of the same height are the same solution.
    """

    def explore(start: Floats) -> Peak:
        point = relabel(climb(density, EXPLORING_PRIOR, 1e-4, start).point)
        return Peak(float(np.fmax(density.weighted(EXPLORING_PRIOR)(point)[0], -1e100)), point)

    def polish(group: list[Peak]) -> Mode:
        point = group[0].point
        return Mode(climb(density, 0.0, 1e-9, point), climb(density, 1.0, 1e-7, point), len(group))

    def grouped[T](found: Sequence[T], peak_of: Callable[[T], Peak]) -> list[list[T]]:
        groups: list[list[T]] = []
        for one in sorted(found, key=lambda one: -peak_of(one).height):
            peak = peak_of(one)
            level = (g for g in groups if peak_of(g[0]).height - peak.height < SAME_HEIGHT)
            home = next((g for g in level if alike(peak_of(g[0]).point, peak.point)), [])
            groups += [] if home else [home]
            home.append(one)
        return groups

    peaks: list[Peak] = []
    with ThreadPoolExecutor(density.useful_threads(random_start(), overhead=50e-6)) as pool:
        for _ in range(MOST_ROUNDS):
            peaks += pool.map(explore, [random_start() for _ in range(starts)])
            heights = np.array([peak.height for peak in peaks])
            if (heights > heights.max() - SAME_HEIGHT).sum() >= min(ENOUGH_AGREE, starts):
                break
        modes = list(pool.map(polish, grouped(peaks, lambda peak: peak)[:MOST_POLISHED]))
    merged = []
    for same in grouped(modes, lambda mode: mode.likelihood):
        posterior = max((mode.posterior for mode in same), key=lambda peak: peak.height)
        merged.append(Mode(same[0].likelihood, posterior, sum(mode.starts for mode in same)))
    return merged, len(peaks)
