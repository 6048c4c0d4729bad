"""Designs for the process models, and priors over their parameters."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bayes_seqcat.errors import choices
from bayes_seqcat.spec import Label, Positive, Probability, Spec

MOST_HIDDEN, MOST_LOCATIONS = 1000, 100


def _rising(ends: tuple[Any, Any]) -> tuple[Any, Any]:
    if ends[0] > ends[1]:
        raise ValueError("A range is its lower end and then its upper.")
    return ends


def _split(given: Any) -> Any:
    return locations(given) if isinstance(given, str) else given


def locations(sequence: str) -> list[str]:
    """Read a sequence that has one character per location, or separators between them."""
    separated = re.search(r"[\s,;-]", sequence)
    return re.split(r"[\s,;-]+", sequence.strip()) if separated else list(sequence)


type Cycle = Annotated[tuple[Label, ...], BeforeValidator(_split), Field(min_length=2)]
type Range = Annotated[tuple[Positive, Positive], AfterValidator(_rising)]
type Hidden = Annotated[int, Field(ge=1, le=MOST_HIDDEN)]


class SequenceDesign(Spec):
    """A probabilistic sequence. The name of a built-in design stands for its table.

    Parameters
    ----------
    training, control
        Sequences that repeat. Without ``control``, an irregular trial goes to any location that
        is neither the regular one nor a repetition.
    order
        How many earlier locations determine the next one. By default, the fewest that do.
    probability
        For each block, the probability of a transition from the training sequence.
    trials, participants
        Trials per block, and the study's sample size.
    """

    training: Cycle
    control: Cycle | None = None
    order: Literal[1, 2] | None = None
    probability: Annotated[tuple[Probability, ...], Field(min_length=1, max_length=1000)]
    trials: Annotated[int, Field(ge=5, le=100_000)]
    participants: Annotated[int, Field(ge=2, le=100_000)] = 100

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if isinstance(given, str) and given not in DESIGNS:
            raise ValueError(f'"{given}" is not a built-in design. {choices(given, DESIGNS)}')
        return DESIGNS[given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _same_locations(self) -> Self:
        if self.control and set(self.control) != set(self.training):
            raise ValueError("`training` and `control` must use the same locations.")
        if not 3 - bool(self.control) <= len(self.labels) <= MOST_LOCATIONS:
            raise ValueError(
                f"A design has up to {MOST_LOCATIONS} locations, and at least 3 without `control`."
            )
        return self

    @property
    def labels(self) -> list[str]:
        """The locations."""
        return sorted(set(self.training))

    @property
    def length(self) -> int:
        """The number of trials."""
        return self.trials * len(self.probability)


# Beesley et al. quote six transitions of their sequences. This pair, which later studies use,
# fits all six.
_PAIR = {"training": "121432413423", "control": "323412431421"}
DESIGNS: dict[str, dict[str, Any]] = {
    "jimenez2009": {
        **_PAIR,
        "probability": [0.9] * 9 + [0.2, 0.2, 0.9],
        "trials": 120,
        "participants": 39,
    },
    "shanks2003": {**_PAIR, "probability": [0.85] * 12, "trials": 100, "participants": 100},
}


class Network(Spec):
    """A Simple Recurrent Network. The defaults are those of Beesley et al. (2012).

    Parameters
    ----------
    learning_rate, hidden
        The step size, and the number of hidden units.
    context, errors_from
        What their appendix leaves open: the context units' first activation, and whether hidden
        errors use the output weights from ``"before"`` that trial's update or ``"after"`` it.
    """

    learning_rate: Annotated[float, Field(ge=0, le=100)] = 0.3
    hidden: Hidden = 150
    context: Probability = 0.0
    errors_from: Literal["before", "after"] = "before"


class SrnPriors(Spec):
    """What is believed of the network, and of its link to RT, before any data are seen.

    A trial's RT is the person's baseline, plus their slope times one minus the Luce ratio, plus
    skewed noise.

    Parameters
    ----------
    learning_rate, hidden
        The ends of uniform priors.
    baseline_ms, slope_ms, noise_ms
        The median, and the SD of the log, of lognormal priors. The noise is an SD.
    settings
        How many networks' settings are drawn. Each runs on every participant.
    links
        How many links are drawn for each setting.
    network
        The network whose predictions are the regressor of the ``"srn"`` account.
    """

    learning_rate: Range = (0.1, 0.5)
    hidden: Annotated[tuple[Hidden, Hidden], AfterValidator(_rising)] = (50, 150)
    baseline_ms: tuple[Positive, Positive] = (350.0, 0.25)
    slope_ms: tuple[Positive, Positive] = (150.0, 0.7)
    noise_ms: tuple[Positive, Positive] = (100.0, 0.3)
    settings: Annotated[int, Field(ge=2, le=1000)] = 40
    links: Annotated[int, Field(ge=1, le=100)] = 10
    network: Network = Network()


class Structure(Spec):
    """A binary category structure and its schedule. By default, the 5-4 task.

    Parameters
    ----------
    categories
        For each of two categories, its training items: a name, and one character per dimension.
    transfer
        Items that are never trained.
    tests
        The training blocks after which all items are judged. A block shows each item once.
    """

    categories: Annotated[dict[str, dict[str, Label]], Field(min_length=2, max_length=2)] = {
        "A": {"A1": "1112", "A2": "1212", "A3": "1211", "A4": "1121", "A5": "2111"},
        "B": {"B1": "1122", "B2": "2112", "B3": "2221", "B4": "2222"},
    }
    transfer: dict[str, Label] = {
        "T1": "1221",
        "T2": "1222",
        "T3": "1111",
        "T4": "2212",
        "T5": "2121",
        "T6": "2211",
        "T7": "2122",
    }
    tests: Annotated[tuple[Annotated[int, Field(ge=1, le=1000)], ...], Field(min_length=1)] = (
        2, 4, 8, 16, 24, 32,
    )  # fmt: skip

    @property
    def training(self) -> dict[str, str]:
        """The training items, the first category's first."""
        return {name: item for items in self.categories.values() for name, item in items.items()}

    @property
    def items(self) -> dict[str, str]:
        """The training items, and then the transfer items."""
        return self.training | self.transfer

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        groups = [*self.categories.values(), self.transfer]
        if not all(self.categories.values()) or len(self.items) < sum(map(len, groups)):
            raise ValueError("Each category needs items, and each item a name of its own.")
        if len(set(map(len, self.items.values()))) > 1:
            raise ValueError("Every item needs one character for each dimension.")
        if any(len(set(values)) > 2 for values in zip(*self.items.values(), strict=True)):
            raise ValueError("A dimension has at most two values.")
        return self


class AlcovePriors(Spec):
    """Log-uniform priors over ALCOVE's parameters, for a check of one state's prior.

    Parameters
    ----------
    state
        The exemplar state.
    specificity, determinism, learning_rate, attention_rate
        Kruschke's c, phi, lambda_w and lambda_alpha. Attention starts equal, and sums to 1.
    structure, learners
        The task, and how many learners are simulated, each with their own parameters.
    """

    state: str = "E"
    specificity: Range = (1.0, 20.0)
    determinism: Range = (1.0, 6.0)
    learning_rate: Range = (0.01, 0.3)
    attention_rate: Range = (0.001, 0.3)
    structure: Structure = Structure()
    learners: Annotated[int, Field(ge=100, le=100_000)] = 2000
