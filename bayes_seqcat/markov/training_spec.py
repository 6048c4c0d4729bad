"""The ``[markov.training]`` table of an analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bayes_seqcat.data.spec import Accuracy, Template
from bayes_seqcat.spec import Label, Labels, Positive, Probability, Spec


class Training(Spec):
    """Training trials, for the costs and benefits of each strategy.

    Parameters
    ----------
    files, sheet, file_name, missing
        As under ``[data]``, whose participant column they share.
    block, rt, correct, item
        The columns. Blocks are numbered as the ``order`` column of the occasions is.
    rt_limits
        The RTs to keep, in ms.
    state_from
        Whether a trial takes the state of the ``"next"`` occasion or the ``"previous"`` one.
    shift
        The two states or strategies of the shift to align on. By default, the commonest shift.
    exceptions
        By state or strategy, the items that its rule gets wrong.
    max_error, last_blocks
        Excludes, before any fit, those with more errors than this in their last blocks.
    """

    files: Labels = ()
    sheet: Label | None = None
    file_name: Template | None = None
    missing: dict[str, Labels] | Labels = ()
    block: str
    rt: str
    correct: Accuracy
    item: str | None = None
    rt_limits: tuple[Positive, Positive] = (150.0, 30_000.0)
    state_from: Literal["next", "previous"] = "next"
    shift: tuple[str, str] | None = None
    exceptions: dict[str, Labels] = {}
    max_error: Probability | None = None
    last_blocks: Annotated[int, Field(ge=1)] = 4

    @model_validator(mode="after")
    def _exceptions_are_items(self) -> Self:
        if self.exceptions and not self.item:
            raise ValueError("`exceptions` needs `item`, the column that names them.")
        return self


class StateInTraining(Spec):
    """What a state adds: a share of RT on block 1, to the exponent, and to the accuracy."""

    slower: Annotated[float, Field(gt=-1)] = 0.0
    exponent: float = 0.0
    accuracy: float = 0.0


class TrainingSimulation(Spec):
    """Training trials to simulate: lognormal RTs that follow a power law, and rising accuracy.

    Parameters
    ----------
    items
        Each is shown once a block.
    rt_ms, exponent, noise, person_sd
        The median RT on block 1, its exponent, and the SDs of log RT within and between people.
    accuracy
        On the first and the last block.
    states
        What each state adds to these.
    exception_slower, exception_errors
        What an exception to the current rule adds: a share of RT, and to the error rate.
    poor_learners, poor_accuracy
        How many more people fail ``max_error``, and their accuracy.
    """

    items: Annotated[Labels, Field(min_length=1)]
    rt_ms: Positive = 1800.0
    exponent: float = 0.15
    noise: Positive = 0.3
    person_sd: Positive = 0.2
    accuracy: tuple[Probability, Probability] = (0.65, 0.9)
    states: dict[str, StateInTraining] = {}
    exception_slower: Annotated[float, Field(gt=-1)] = 0.0
    exception_errors: float = 0.0
    poor_learners: Annotated[int, Field(ge=0, le=100_000)] = 0
    poor_accuracy: Probability = 0.6
