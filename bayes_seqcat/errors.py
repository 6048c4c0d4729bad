"""The error that users can put right themselves."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_LISTED = 12


class InputError(ValueError):
    """The data or the specification cannot be used. The message gives place, cause and remedy."""


def quoted(names: Iterable[object]) -> str:
    """List names for a message, cutting a long list short."""
    texts = [f'"{name}"' for name in names]
    rest = f" and {len(texts) - MOST_LISTED} more" if len(texts) > MOST_LISTED else ""
    return ", ".join(texts[:MOST_LISTED]) + rest


def choices(name: str, valid: Iterable[object]) -> str:
    """Say what could have been written in place of ``name``."""
    texts = [str(option) for option in valid]
    by_lower_case = {text.lower(): text for text in texts}
    close = get_close_matches(name.lower(), by_lower_case, n=1)
    guess = f'Did you mean "{by_lower_case[close[0]]}"? ' if close else ""
    return f"{guess}The choices are {quoted(texts)}."
