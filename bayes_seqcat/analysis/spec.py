"""An analysis, and reading one from its TOML file."""

import glob
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator

from bayes_seqcat.analysis.plan_spec import Plan
from bayes_seqcat.congruency.spec import Congruency
from bayes_seqcat.data.spec import Data
from bayes_seqcat.errors import InputError, choices
from bayes_seqcat.inference.spec import Sampling
from bayes_seqcat.markov.spec import Markov
from bayes_seqcat.markov.training_spec import Training
from bayes_seqcat.spec import Spec


def shipped(folder: str) -> Path:
    """Find a folder of the repository, which a wheel carries inside the package."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def ready() -> dict[str, Path]:
    """Give the analyses of ``models/``."""
    return {path.stem: path for path in sorted(shipped("models").glob("*.toml"))}


class Analysis(Spec):
    """Data, and the models to fit to them. The same keys make up an analysis file.

    Parameters
    ----------
    title
        The report's title.
    feature
        The model that the report describes in detail. By default, the one that LOO prefers.
    plan
        The experiments that ``seqcat plan`` simulates.
    """

    title: str = "Analysis"
    feature: str | None = None
    data: Data = Data()
    sampling: Sampling = Sampling()
    markov: Markov | None = None
    congruency: Congruency | None = None
    plan: Plan | None = None

    @property
    def family(self) -> Markov | Congruency:
        """The table that describes the observations and the models."""
        family = self.markov or self.congruency
        if family is None or (self.markov and self.congruency):
            raise ValueError("An analysis has either a `markov` table or a `congruency` table.")
        return family

    @property
    def simulates(self) -> bool:
        """Whether the data come from the ``simulation`` table, which any real source overrides."""
        return bool(self.family.simulation) and not (self.data.files or self.data.dataset)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [model.name for model in self.family.expanded]
        if self.feature and self.feature not in names:
            raise ValueError(f"`feature` names no model. {choices(self.feature, names)}")
        return self

    @classmethod
    def read(cls, source: str | Path) -> Self:
        """Read an analysis file, or the ready analysis of that name."""
        path = Path(source) if Path(source).is_file() else ready().get(str(source))
        if path is None:
            raise InputError(
                f'"{source}" is neither a file nor a ready analysis.'
                f" {choices(str(source), ready())}"
            )
        analysis = read_toml(cls, path)
        located: dict[str, Any] = {"data": _located(analysis.data, path.resolve().parent)}
        if analysis.markov and analysis.markov.training:
            training = _located(analysis.markov.training, path.resolve().parent)
            located["markov"] = analysis.markov.model_copy(update={"training": training})
        if analysis.plan and analysis.plan.fit:
            fit = str(path.resolve().parent / analysis.plan.fit)
            located["plan"] = analysis.plan.model_copy(update={"fit": fit})
        return analysis.model_copy(update=located)


def read_toml[T: Spec](kind: type[T], path: Path) -> T:
    """Read a TOML file as a specification, or say in one message what is wrong with it."""
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not an analysis file in TOML: {error}") from None
    return checked(kind, given, path.name)


def checked[T: Spec](kind: type[T], given: Any, source: str) -> T:
    """Validate a specification that ``source`` gave."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise InputError(_explain(error, given, source)) from None


def _located[T: (Data, Training)](source: T, folder: Path) -> T:
    """Make files start from a folder, whose own name is never taken for a glob."""
    escaped, files = (
        Path(glob.escape(str(folder))),
        (Path(file).expanduser() for file in source.files),
    )
    paths = [folder / file if (folder / file).is_file() else escaped / file for file in files]
    return source.model_copy(update={"files": tuple(map(str, paths))})


def _explain(error: ValidationError, given: Any, file: str) -> str:
    """Put the most specific of pydantic's errors into one message."""
    places = [(_place(given, problem["loc"]), problem) for problem in error.errors()]
    related = [(place, p) for place, p in places if place.startswith(places[0][0])]
    place, problem = max(
        related, key=lambda one: (len(one[0]), not one[1]["type"].endswith("_type"))
    )
    if problem["type"] == "missing" and isinstance(problem["loc"][-1], str):
        message = f"`{problem['loc'][-1]}` is missing."
    elif problem["type"] == "value_error":
        message = problem["msg"].removeprefix("Value error, ")
    else:
        expected = (
            problem["msg"]
            .replace("tuple", "list")
            .replace("Tuple", "List")
            .replace("dictionary", "table")
        )
        message = f"{expected}; found {str(problem['input'])[:80]!r}."
    return f"{file}{f', at {place}' if place else ''}: {message}"


def _place(given: Any, location: tuple[int | str, ...]) -> str:
    """Follow a location through the file, passing over the names that pydantic gives to types."""
    place = ""
    for key in location:
        if isinstance(given, dict) and key in given:
            given, place = given[key], f"{place}.{key}"
        elif isinstance(given, list) and isinstance(key, int) and key < len(given):
            given = given[key]
            place += (
                f'["{given["name"]}"]'
                if isinstance(given, dict) and "name" in given
                else f"[{key + 1}]"
            )
    return place.removeprefix(".")
