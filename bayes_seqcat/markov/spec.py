"""The ``[markov]`` table of an analysis: responses, models, states and priors."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from bayes_seqcat.errors import choices
from bayes_seqcat.inference.spec import ModelSpec, check_names
from bayes_seqcat.markov.training_spec import Training, TrainingSimulation
from bayes_seqcat.spec import Label, Labels, Positive, Probability, Spec
from bayes_seqcat.theories.spec import AlcovePriors

MOST_STATES = 20

type Family = Literal["bernoulli", "binomial", "categorical", "normal", "lognormal"]
type Count = Annotated[int, Field(ge=1, le=MOST_STATES)]
type Pattern = str | tuple[Label, ...] | dict[str, Label]
type Formula = Annotated[str, Field(pattern=r"^\s*~")]
# A probability, a probability for each level, or `mu` and `sigma`.
type Value = Probability | dict[str, float]


class Response(Spec):
    """One response column. A bare family name stands for ``{family = name}``.

    Parameters
    ----------
    family
        The distribution of the response within a state.
    trials
        For a binomial count: the column that holds the number of trials, or that number.
    levels
        The possible values. A Bernoulli response models the probability of the second.
    """

    family: Family
    trials: str | Annotated[int, Field(ge=1)] | None = None
    levels: Labels = ()

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"family": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _fits_family(self) -> Self:
        if (self.family == "binomial") != (self.trials is not None):
            raise ValueError(
                'A binomial response, and no other, needs `trials`, as in {family = "binomial",'
                ' trials = "n"}.'
            )
        if self.levels and self.family not in ("bernoulli", "categorical"):
            raise ValueError("Only bernoulli and categorical responses have `levels`.")
        distinct = len({level.casefold() for level in self.levels})
        if self.levels and (
            distinct < max(2, len(self.levels)) or (self.family == "bernoulli" and distinct > 2)
        ):
            raise ValueError(
                "`levels` must be distinct: two for bernoulli, or more for categorical."
            )
        return self


class State(Spec):
    """A named state. With nothing set, all its parameters are free.

    Parameters
    ----------
    like
        A pattern that the state leans toward through its prior; item probabilities stay free.
        A pattern is one character per item (``"AABBB"``), a list, or a table by item. In a table,
        a continuous response takes its typical value.
    pattern
        A pattern that the state follows, with one error rate below .5 for all items.
    error, same_error_as
        Fix the error rate of ``pattern``, or tie it to another state's. ``error`` may be a formula,
        also with ``like``, whose items then move from their pattern together.
    error_scale
        Whether that formula acts on the ``"logit"``, or the probability is ``"linear"`` in it.
    fixed
        One probability for all binary items, or a table of values by item.
    start
        Fixes the probability of starting here; 0 forbids it.
    moves
        Fixes the probability of moving to each state that is named; 0 forbids the move.
    absorbing
        The state is never left.
    strategy
        States with the same strategy count as one in pathways. By default, the state's name.
    """

    like: Pattern | None = None
    pattern: Pattern | None = None
    error: Annotated[float, Field(ge=0, le=0.5)] | Formula | None = None
    error_scale: Literal["logit", "linear"] = "logit"
    same_error_as: str | None = None
    fixed: Probability | dict[str, Value] = {}
    start: Probability | None = None
    moves: dict[str, Probability] = {}
    absorbing: bool = False
    strategy: str | None = None

    @property
    def fixed_error(self) -> float | None:
        """The error rate, if it is fixed."""
        return None if isinstance(self.error, str) else self.error

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        leans = self.like is not None and isinstance(self.error, str)
        if self.error_scale == "linear" and not isinstance(self.error, str):
            raise ValueError('`error_scale` needs a formula in `error`, such as "~ block".')
        if self.pattern is None and not leans and (self.error is not None or self.same_error_as):
            raise ValueError("An error rate needs a `pattern` to depart from.")
        if self.error is not None and self.same_error_as:
            raise ValueError("Give `error` or `same_error_as`, not both.")
        if self.absorbing and self.moves:
            raise ValueError("An absorbing state has no `moves`.")
        return self


class Priors(Spec):
    """Priors. Dirichlet and Beta parameters count as observations seen beforehand.

    Parameters
    ----------
    start
        Dirichlet parameter of each starting probability.
    stay, move
        Dirichlet parameters of staying in a state, and of each move out of it.
    level
        Beta or Dirichlet parameter of each level of a free response.
    like
        Takes the place of ``level`` for the level that a state leans toward.
    error
        Beta parameters of twice an error rate.
    mu, sigma
        By continuous response: mean and SD of a state's ``mu``; median, and SD of the log, of its
        ``sigma``. For a lognormal response, ``mu`` and ``sigma`` describe its log. By default
        they follow the response's centre and spread.
    coefficient
        The SD of a coefficient, in logits per two SDs of its covariate. For a continuous response
        the unit is half that response's SD.
    person, correlation
        The half-normal scale of a person effect's SD, in logits or the response's SDs, and the
        parameter of the LKJ prior on correlations.
    """

    start: Positive = 1.0
    stay: Positive = 4.0
    move: Positive = 1.0
    level: Positive = 1.0
    like: Positive = 4.0
    error: tuple[Positive, Positive] = (1.0, 1.0)
    mu: dict[str, tuple[float, Positive]] = {}
    sigma: dict[str, tuple[Positive, Positive]] = {}
    coefficient: Positive = 2.5
    person: Positive = 1.0
    correlation: Annotated[float, Field(ge=1)] = 2.0


def _kind_of_states(given: Any) -> str:
    return (
        "<named>"
        if isinstance(given, dict)
        else "<count>"
        if isinstance(given, int)
        else "<counts>"
    )


def _check_probabilities(fixed: dict[str, float], names: list[str], what: str) -> None:
    total = sum(fixed.values())
    if total > 1 + 1e-6 or (len(fixed) == len(names) and total < 1 - 1e-6):
        raise ValueError(f"The fixed probabilities of {what} add up to {total:g}, not 1.")


class MarkovModel(ModelSpec):
    """One latent Markov model, or one for each of several numbers of states.

    Parameters
    ----------
    name, extends
        The model's name, and the names of models nested in it, for likelihood-ratio tests.
    states
        A count, a list of counts (giving models ``NAME-1``, ``NAME-2``, ...), or named states.
    initial, transition, emission
        A formula for all states or moves, or a table of formulas for named ones.
    move_covariate
        Whether the row being ``"entered"`` drives a move, or the row being ``"left"``.
    priors
        Overrides the analysis's priors, key by key.
    """

    states: Annotated[
        Annotated[Count, Tag("<count>")]
        | Annotated[tuple[Count, ...], Field(min_length=1), Tag("<counts>")]
        | Annotated[dict[str, State], Field(min_length=1, max_length=MOST_STATES), Tag("<named>")],
        Discriminator(_kind_of_states),
    ]
    initial: Formula | dict[str, Formula] = {}
    transition: Formula | dict[str, Formula] = {}
    emission: Formula | dict[str, Formula] = {}
    move_covariate: Literal["entered", "left"] = "entered"
    priors: Priors = Priors()

    @property
    def formulas(self) -> list[str]:
        """Every formula of the model."""
        parts = [self.initial, self.transition, self.emission]
        given = [f for part in parts for f in (part.values() if isinstance(part, dict) else [part])]
        states = self.states.values() if isinstance(self.states, dict) else ()
        return given + [state.error for state in states if isinstance(state.error, str)]

    @property
    def named_states(self) -> dict[str, State]:
        """The states by name; exploratory ones are ``S1``, ``S2``, ..."""
        if isinstance(self.states, tuple):
            raise TypeError("A list of counts is several models; see Markov.expanded.")
        if isinstance(self.states, int):
            return {f"S{k + 1}": State() for k in range(self.states)}
        return self.states

    @model_validator(mode="after")
    def _states_agree(self) -> Self:
        if not isinstance(self.states, dict):
            return self
        names = list(self.states)
        rated = [n for n, s in self.states.items() if s.pattern is not None and not s.same_error_as]
        for name, state in self.states.items():
            for target in state.moves:
                if target not in names:
                    raise ValueError(
                        f'"{name}" moves to "{target}", which is no state. {choices(target, names)}'
                    )
            if state.same_error_as and state.same_error_as not in rated:
                raise ValueError(
                    f'"{name}" takes its error rate from "{state.same_error_as}", which has none '
                    f"of its own. {choices(state.same_error_as, rated)}"
                )
            _check_probabilities(state.moves, names, f'moving from "{name}"')
        starts = {
            name: state.start for name, state in self.states.items() if state.start is not None
        }
        _check_probabilities(starts, names, "starting")
        return self


class Simulation(Spec):
    """Data to simulate from stated parameters.

    Parameters
    ----------
    participants, occasions
        How many people, and how many occasions or their values, such as ``[2, 4, 8]``.
    states
        States whose ``start``, ``moves`` and responses are all fixed. Probability that is left
        over must have one place to go: leave out one start, and one move of each state.
    last_error
        By state, the error rate on the last occasion, reached from ``error`` in equal steps.
    training
        Training trials to simulate too, in the columns of the analysis's ``training``.
    """

    participants: Annotated[int, Field(ge=1, le=100_000)]
    occasions: (
        Annotated[int, Field(ge=1, le=100_000)] | Annotated[tuple[int, ...], Field(min_length=1)]
    )
    states: dict[str, State]
    last_error: dict[str, Annotated[float, Field(ge=0, le=0.5)]] = {}
    training: TrainingSimulation | None = None
    seed: Annotated[int, Field(ge=0)] = 1

    @property
    def truth(self) -> MarkovModel:
        """The generating model."""
        return MarkovModel(name="simulation", states=self.states)

    @model_validator(mode="after")
    def _states_agree(self) -> Self:
        self.truth  # noqa: B018 - building it checks the states
        rated = [name for name, state in self.states.items() if state.error is not None]
        trained = self.training.states if self.training else {}
        for names, valid in [(list(self.last_error), rated), (list(trained), list(self.states))]:
            if wrong := [name for name in names if name not in valid]:
                raise ValueError(f'State "{wrong[0]}" cannot take this. {choices(wrong[0], valid)}')
        return self


class Markov(Spec):
    """A latent Markov analysis: the responses, and the models to fit to them.

    Parameters
    ----------
    responses
        The family of each response column.
    item, items
        For data with one row per trial: the column that names the item, and the items to model,
        in the order that patterns use. By default all items, sorted.
    gaps
        Whether a row that is absent from a grid shared by participants is a ``"missing"``
        occasion, or the rows around it are ``"consecutive"``.
    loo
        What cross-validation leaves out. By default a participant or, below ten, an occasion.
    priors, models, simulation
        Priors for all models, the models, and optionally simulated data in place of files.
    training
        Training trials, for the costs and benefits of each strategy.
    alcove
        Priors for a check of the exemplar state against ALCOVE.
    """

    responses: Annotated[dict[str, Response], Field(min_length=1)]
    item: str | None = None
    items: Labels = ()
    gaps: Literal["missing", "consecutive"] = "missing"
    loo: Literal["participant", "occasion"] | None = None
    priors: Priors = Priors()
    models: tuple[MarkovModel, ...] = ()
    simulation: Simulation | None = None
    training: Training | None = None
    alcove: AlcovePriors | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that these options name."""
        trials = [r.trials for r in self.responses.values() if isinstance(r.trials, str)]
        return [*self.responses, *trials, *([self.item] if self.item else [])]

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """The values that these options name, by column."""
        items = {self.item: self.items} if self.item else {}
        return {name: response.levels for name, response in self.responses.items()} | items

    @property
    def expanded(self) -> list[MarkovModel]:
        """One specification per model to fit, with all its priors. By default, 1 to 3 states."""
        models = []
        for model in self.models or [MarkovModel(name="free", states=(1, 2, 3))]:
            priors = self.priors.model_copy(update=model.priors.model_dump(exclude_unset=True))
            several = model.states if isinstance(model.states, tuple) else ()
            variants = [{"name": f"{model.name}-{count}", "states": count} for count in several]
            models += [model.model_copy(update={**v, "priors": priors}) for v in variants or [{}]]
        return models

    @model_validator(mode="after")
    def _models_agree(self) -> Self:
        if self.items and not self.item:
            raise ValueError("`items` needs `item`, the column that names them.")
        if len({item.casefold() for item in self.items}) < len(self.items):
            raise ValueError("`items` lists an item twice.")
        check_names(self.expanded)
        if self.simulation and self.simulation.training and not self.training:
            raise ValueError("Simulated training needs `training`, which names its columns.")
        states = {state: None for model in self.expanded for state in model.named_states}
        if self.alcove and self.models and self.alcove.state not in states:
            raise ValueError(
                f"`alcove` must name the exemplar `state`. {choices(self.alcove.state, states)}"
            )
        return self
