"""Values that are part of a name: a participant in a file's, or an occasion in a column's."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath

import pandas as pd

from bayes_seqcat.data.spec import FIELD
from bayes_seqcat.errors import InputError, quoted


def fields(template: str) -> list[str]:
    """List the names in braces."""
    return FIELD.findall(template)


def match(template: str, text: str) -> dict[str, str] | None:
    """Give each field's value, if the whole text follows the template."""
    pattern = "([^/]+?)".join(map(re.escape, FIELD.split(template)[::2]))
    found = re.fullmatch(pattern, text, re.IGNORECASE)
    return found and dict(zip(fields(template), found.groups(), strict=True))


def from_file_name(template: str, path: PurePath) -> dict[str, str]:
    """Match the end of a path, with or without the file's extensions."""
    name = PurePath(*path.parts[-1 - template.count("/") :]).as_posix()
    bare = name.removesuffix(".gz").removesuffix(PurePath(name.removesuffix(".gz")).suffix)
    if not (found := match(template, bare) or match(template, name)):
        raise InputError(f'The name of {name} does not follow `file_name`, which is "{template}".')
    return found


def wide_columns(
    wide: Mapping[str, str], header: Sequence[str], taken: Sequence[int], source: str
) -> dict[int, tuple[str, dict[str, str]]]:
    """Give, by position, the response that a wide column holds and its occasion."""
    found: dict[int, tuple[str, dict[str, str]]] = {}
    for name, template in wide.items():
        matches = {i: match(template, title) for i, title in enumerate(header) if i not in taken}
        own = {i: (name, keys) for i, keys in matches.items() if keys}
        if not own:
            raise InputError(f'{source} has no column like "{template}". It has {quoted(header)}.')
        titles = [header[i].casefold() for i in own]
        if twice := [
            header[i] for i in own if i in found or titles.count(header[i].casefold()) > 1
        ]:
            raise InputError(f'In {source}, `wide` matches the column "{twice[0]}" twice.')
        found |= own
    return found


def lengthen(
    fixed: pd.DataFrame, values: pd.DataFrame, about: list[tuple[str, dict[str, str]]]
) -> pd.DataFrame:
    """Give one row per occasion, in the order of the wide rows. ``about`` describes ``values``."""
    occasions: dict[tuple[tuple[str, str], ...], dict[str, object]] = {}
    for k, (name, keys) in enumerate(about):
        occasions.setdefault(tuple(sorted(keys.items())), dict(keys))[name] = values.iloc[:, k]
    parts = [fixed.assign(**columns).astype(object) for columns in occasions.values()]
    return pd.concat(parts).sort_index(kind="stable")
