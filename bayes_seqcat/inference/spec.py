"""The ``[sampling]`` table of an analysis, and what all model specifications share."""

import re
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from bayes_seqcat.errors import choices
from bayes_seqcat.spec import Labels, Spec

MOST_DRAWS = 200_000


class Sampling(Spec):
    """How the posterior is found. The defaults suit nearly all analyses.

    Parameters
    ----------
    seed
        The same data and seed give the same results, whatever the number of cores.
    chains, tune, draws, target_accept
        Settings of the first run of NUTS. ``tune`` and ``draws`` are per chain.
    retries
        How often a fit that misses the convergence criteria is rerun with stricter settings.
    starts
        Random starts of the search for modes. Up to four times as many are run when few agree.
    refits
        The most units that LOO refits without, because their Pareto k is too high.
    """

    seed: Annotated[int, Field(ge=0)] = 1
    chains: Annotated[int, Field(ge=2, le=64)] = 4
    tune: Annotated[int, Field(ge=100, le=100_000)] = 300
    draws: Annotated[int, Field(ge=50, le=100_000)] = 1000
    target_accept: Annotated[float, Field(ge=0.5, lt=1)] = 0.8
    retries: Annotated[int, Field(ge=0, le=5)] = 3
    starts: Annotated[int, Field(ge=1, le=10_000)] = 50
    refits: Annotated[int, Field(ge=0)] = 10

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.chains * self.draws > MOST_DRAWS:
            raise ValueError(f"`chains` times `draws` is at most {MOST_DRAWS:,}.")
        return self


class ModelSpec(Spec):
    """A model's ``name``, and in ``extends`` the names of the models that are nested in it."""

    name: str = "default"
    extends: Labels = ()

    @field_validator("name")
    @classmethod
    def _usable_as_file_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w([\w .+-]{0,58}[\w+])?", name):
            raise ValueError(
                "A model's name is also a file name: use up to 60 letters, digits, spaces and ."
                " + - _"
            )
        return name


def check_names(models: Sequence[ModelSpec]) -> None:
    """Check that names are distinct, and that ``extends`` names other models of the analysis."""
    names = [model.name for model in models]
    for model in models:
        if [name.casefold() for name in names].count(model.name.casefold()) > 1:
            raise ValueError(f'Two models are named "{model.name}". Give each its own `name`.')
        others = [name for name in names if name != model.name]
        for name in model.extends:
            if name not in others:
                raise ValueError(
                    f'Model "{model.name}" extends "{name}", which is not another model of this '
                    f"analysis. {choices(name, others)}"
                )
