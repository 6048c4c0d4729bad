"""The numbers that describe a fit, as they are stored with it and written to ``results.json``."""

from math import log
from typing import Literal

from pydantic import BaseModel, ConfigDict, computed_field

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_PARETO_K = 0.7


class Record(BaseModel):
    """A frozen set of results."""

    model_config = ConfigDict(frozen=True)


class Diagnostics(Record):
    """How well the chains mixed, and the settings of the run that was kept.

    R-hat and ESS are ``None`` for a model with no free parameter.
    """

    max_rhat: float | None
    min_ess_bulk: float | None
    divergences: int
    worst: str | None
    chains: int
    tune: int
    draws: int
    target_accept: float
    runs: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def converged(self) -> bool:
        """Whether all the convergence criteria are met."""
        return not self.misses

    @property
    def misses(self) -> list[str]:
        """The criteria that were missed, in words."""
        misses = []
        if self.max_rhat is not None and self.max_rhat > MAX_RHAT:
            misses.append(f"R-hat is {self.max_rhat:.3f} for {self.worst}")
        if self.min_ess_bulk is not None and self.min_ess_bulk < MIN_ESS:
            misses.append(f"the smallest bulk ESS is {self.min_ess_bulk:.0f}")
        if self.divergences:
            misses.append(f"{self.divergences} of the draws diverged")
        return misses


class MaximumLikelihood(Record):
    """The maximum of the marginal likelihood. Where there is none, ``reason`` says why."""

    log_likelihood: float | None
    parameters: int
    n: int
    participants: int
    reason: str | None = None

    def _penalised(self, cost: float) -> float | None:
        if self.log_likelihood is None:
            return None
        return -2 * self.log_likelihood + cost * self.parameters

    @computed_field  # type: ignore[prop-decorator]
    @property
    def aic(self) -> float | None:
        """Akaike's criterion."""
        return self._penalised(2)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def bic(self) -> float | None:
        """BIC with N = ``n``, the number of occasions or trials."""
        return self._penalised(log(self.n))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def bic_participants(self) -> float | None:
        """BIC with N = the number of participants, if there are several."""
        return self._penalised(log(self.participants)) if self.participants > 1 else None


class Loo(Record):
    """Leave-one-out cross-validation.

    ``max_pareto_k`` and ``unreliable`` cover the units that were not refitted.
    """

    unit: Literal["participant", "occasion", "trial"]
    elpd: float
    se: float
    p: float
    units: int
    max_pareto_k: float
    refitted: int
    unreliable: int
    method: str = "PSIS"


class Note(Record):
    """Something that a reader should know about a fit.

    A serious note bears on trusting the fit, and a fatal one keeps it out of any verdict.
    """

    text: str
    serious: bool = False
    fatal: bool = False
