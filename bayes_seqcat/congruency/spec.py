"""The ``[congruency]`` table of an analysis: trials, models and priors."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bayes_seqcat.data.spec import Accuracy
from bayes_seqcat.inference.spec import ModelSpec, check_names
from bayes_seqcat.spec import Label, Labels, Positive, Probability, Spec
from bayes_seqcat.theories.spec import Network, SequenceDesign, SrnPriors

ERRORS, NO_REPETITIONS = "error rates", "without repetitions"
ACCOUNTS = {
    "none": "no sequence effect",
    "control": "control",
    "threshold": "threshold",
    "associative": "associative",
    "srn": "SRN",
}
ACCOUNT_BINS = 5
ABSENT, TIED, FREE = range(3)

type Account = Literal["none", "control", "threshold", "associative", "srn"]
type Family = Literal["lognormal", "normal", "shifted-lognormal", "ex-gaussian"]
type Sequence = Label | tuple[Label, ...]
type NonNegative = Annotated[float, Field(ge=0)]


class TrialType(Spec):
    """Which trials are congruent (T, for training) and which incongruent (C, for control).

    Parameters
    ----------
    column, congruent, incongruent
        A column, and its values for each type. Any other value is a neutral trial.
    sequence, sequence_column
        In place of those: the training sequence, as one character per location or as a list. Give
        one for everyone, a table by participant, or the column that holds each person's.
    order
        How many earlier locations determine the next one. By default, the fewest that do.
    """

    column: str | None = None
    congruent: Labels = ()
    incongruent: Labels = ()
    sequence: Sequence | dict[str, Sequence] | None = None
    sequence_column: str | None = None
    order: Literal[1, 2] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(bool(source) for source in (self.column, self.sequence, self.sequence_column)) != 1:
            raise ValueError("Give one of `column`, `sequence` and `sequence_column`.")
        if self.column and not (self.congruent and self.incongruent):
            raise ValueError("With `column`, give its `congruent` and `incongruent` values.")
        if {v.casefold() for v in self.congruent} & {v.casefold() for v in self.incongruent}:
            raise ValueError("A value cannot be both congruent and incongruent.")
        return self


class RTPriors(Spec):
    """SDs of zero-centred normal priors, in units of the typical SD of a person's RTs.

    Parameters
    ----------
    effect
        The main effects, and the terms of a formula.
    interaction
        Current by previous, which the Bayes factor tests. Halved for each change over time.
    person
        The half-normal prior of an effect's SD across people. Four times this for the intercept.
    correlation
        The parameter of the LKJ prior on the correlations of person effects.
    scale
        The typical RT and that typical SD, in logs for a lognormal family. By default, measured.
    """

    effect: Positive = 1.0
    interaction: Positive = 0.5
    person: Positive = 0.5
    correlation: Annotated[float, Field(ge=1)] = 2.0
    scale: tuple[float, Positive] | None = None


class CongruencyModel(ModelSpec):
    """One model of the RTs.

    Parameters
    ----------
    family
        The distribution of a trial's RT.
    time
        How the three effects change over training: ``"none"``, by ``"halves"``, over a number of
        equal bins, over bins that end at the listed trials, or as a ``"smooth"`` curve.
    formula
        More terms, such as ``"~ group * current * previous + repetition"``.
    interaction
        Whether there is a sequence effect at all.
    account
        Ties the population's sequence effect to its learning effect, as that account does.
    practice
        Whether RT follows a practice curve, which differs between people.
    persons
        The person effects on the four terms of the 2 x 2, or on the ``"intercept"`` alone.
    residual
        Whether each ``"person"`` has their own residual SD, or one is ``"shared"``.
    """

    family: Family = "lognormal"
    time: (
        Literal["none", "halves", "smooth"]
        | Annotated[int, Field(ge=2, le=12)]
        | Annotated[tuple[Annotated[int, Field(ge=1)], ...], Field(min_length=1, max_length=12)]
    ) = "halves"
    formula: str = ""
    interaction: bool = True
    account: Account | None = None
    practice: bool = True
    persons: Literal["correlated", "uncorrelated", "intercept"] = "correlated"
    residual: Literal["person", "shared"] = "person"
    priors: RTPriors = RTPriors()

    @property
    def freedom(self) -> int:
        """Whether the population's sequence effect is ``ABSENT``, ``TIED`` or ``FREE``."""
        if not self.interaction or self.account == "none":
            return ABSENT
        return TIED if self.account else FREE

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.account and not self.interaction:
            raise ValueError("An `account` lets people differ in the interaction, so keep that.")
        if self.account in ("threshold", "associative") and self.time == "none":
            raise ValueError("This `account` is about change over training, so it needs `time`.")
        if isinstance(self.time, tuple) and list(self.time) != sorted(set(self.time)):
            raise ValueError("The last trials of the bins in `time` must rise.")
        return self


class RTSimulation(Spec):
    """RTs to simulate: effects that add in ms, with ex-Gaussian noise.

    Parameters
    ----------
    participants, blocks, trials
        ``trials`` is per block.
    congruent
        The probability of a congruent trial.
    design
        A probabilistic sequence, in place of ``blocks``, ``trials`` and ``congruent``.
    mean_ms, current_ms, previous_ms
        The mean of the four cells after practice, and the two main effects (C minus T).
    sequence_ms
        The sequence effect. This and ``current_ms`` may give the first and the last trial's.
    account, proportion, threshold_ms
        In place of ``sequence_ms``. ``current_ms`` is then the learning effect, TC - TT.
    srn_ms, network
        Adds this much for each unit of one minus the Luce ratio of each person's own network.
    practice_ms
        How much slower the first trial is. The excess decays exponentially.
    person_sd_ms, effect_sd_ms
        SDs across people of the mean, and of each of the three effects.
    noise_ms, tail_ms, autocorrelation
        The SD of the normal noise, the mean of the exponential noise, and the lag-1 correlation
        of the normal part.
    error_rate
        On congruent and on incongruent trials.
    """

    participants: Annotated[int, Field(ge=1, le=10_000)]
    blocks: Annotated[int, Field(ge=1, le=1000)] = 12
    trials: Annotated[int, Field(ge=3, le=100_000)] = 100
    congruent: Annotated[float, Field(gt=0, lt=1)] = 0.85
    design: SequenceDesign | None = None
    mean_ms: Positive = 450.0
    current_ms: float | tuple[float, float] = 25.0
    previous_ms: float = 5.0
    sequence_ms: float | tuple[float, float] = 0.0
    account: Literal["control", "threshold", "associative"] | None = None
    proportion: float = 0.5
    threshold_ms: Positive = 20.0
    srn_ms: NonNegative = 0.0
    network: Network = Network()
    practice_ms: float = 80.0
    person_sd_ms: NonNegative = 50.0
    effect_sd_ms: NonNegative = 10.0
    noise_ms: Positive = 45.0
    tail_ms: NonNegative = 70.0
    autocorrelation: Annotated[float, Field(gt=-1, lt=1)] = 0.0
    error_rate: tuple[Probability, Probability] = (0.03, 0.06)
    seed: Annotated[int, Field(ge=0)] = 1

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = {name for name, value in self if value != type(self).model_fields[name].default}
        if self.design and given & {"blocks", "trials", "congruent"}:
            raise ValueError("`design` sets `blocks`, `trials` and `congruent`. Remove those.")
        if self.srn_ms and not self.design:
            raise ValueError("`srn_ms` needs a `design` for the networks to learn.")
        if self.account and self.sequence_ms:
            raise ValueError("Give `account` or `sequence_ms`, not both.")
        return self


class Congruency(Spec):
    """An analysis of the sequential congruency effect.

    Parameters
    ----------
    rt, correct, type
        The RT column, the accuracy column if there is one, and the type of each trial.
    stimulus
        The column or columns that identify the stimulus: its location, in a sequence task.
    rt_limits, rt_unit
        The RTs to keep, in ms and inclusive, and the data's unit if it is not to be inferred.
    exclude_errors, exclude_post_error
        Whether the RT models leave out errors, and the trials after them.
    negligible_ms
        An effect smaller than this, in either direction, counts as negligible.
    accounts
        Adds one model for each account of the sequence effect, in the form of the first model.
    srn
        Priors for a check against the Simple Recurrent Network, trained on ``stimulus``.
    models, simulation
        The models, by default one; and optionally simulated data in place of files.
    """

    rt: str
    correct: Accuracy | None = None
    type: TrialType
    stimulus: Labels = ()
    rt_limits: tuple[Positive, Positive] = (150.0, 5000.0)
    rt_unit: Literal["ms", "s"] | None = None
    exclude_errors: bool = True
    exclude_post_error: bool = True
    negligible_ms: Positive = 5.0
    accounts: bool = False
    srn: SrnPriors | None = None
    models: tuple[CongruencyModel, ...] = ()
    simulation: RTSimulation | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that these options name, apart from those in formulas."""
        named = [
            self.rt,
            self.correct.column if self.correct else None,
            self.type.column,
            self.type.sequence_column,
        ]
        return [*filter(None, named), *self.stimulus]

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """The values that these options name, by column."""
        kind = self.type
        return {kind.column: kind.congruent + kind.incongruent} if kind.column else {}

    @property
    def expanded(self) -> list[CongruencyModel]:
        """The models to fit."""
        models = list(self.models) or [CongruencyModel()]
        first = max(models, key=lambda model: model.freedom)
        time = ACCOUNT_BINS if first.time in ("none", "halves") else first.time
        common = {"time": time, "interaction": True, "extends": ()}
        return models + [
            first.model_copy(update={**common, "name": name, "account": account})
            for account, name in ACCOUNTS.items()
            if self.accounts and (account != "srn" or self.srn)
        ]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rt_limits[0] >= self.rt_limits[1]:
            raise ValueError("`rt_limits` is the lower limit and then the upper, in ms.")
        if not self.type.column and len(self.stimulus) != 1:
            raise ValueError("With a sequence, `stimulus` must name the one column of locations.")
        if (self.srn or any(m.account == "srn" for m in self.models)) and len(self.stimulus) != 1:
            raise ValueError("For the SRN, `stimulus` must name the one column of locations.")
        for model in self.models:
            if model.name.casefold() in (ERRORS, NO_REPETITIONS):
                raise ValueError(
                    f'The name "{model.name}" is kept for a fit that is added by itself.'
                )
        check_names(self.expanded)
        return self
