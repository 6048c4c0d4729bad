"""What every table of an analysis file has in common. Imports nothing heavier than pydantic."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bayes_seqcat.errors import choices


def as_list(value: Any) -> Any:
    """Let one value stand for a list of one."""
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _as_label(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


type Label = Annotated[str, BeforeValidator(_as_label)]
type Labels = Annotated[tuple[Label, ...], BeforeValidator(as_list)]
type Probability = Annotated[float, Field(ge=0, le=1)]
type Positive = Annotated[float, Field(gt=0)]


class Spec(BaseModel):
    """A frozen, validated set of options, in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(
                    f'"{key}" is not a key here. {choices(str(key), cls.model_fields)}'
                )
        return given

    def __repr_args__(self) -> list[tuple[str, Any]]:
        """Show only what was set, so that a specification reads as it was written."""
        return [(name, value) for name, value in self if name in self.model_fields_set]
