"""When two labels mean the same, and how labels sort."""

import re
import unicodedata

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


def canonical(label: str) -> str:
    """Give one spelling for labels such as ``1`` and ``1.0``, or ``TRUE`` and ``true.``."""
    label = unicodedata.normalize("NFKC", label).strip()
    return (
        f"{float(label) + 0.0:.15g}"
        if NUMBER.fullmatch(label)
        else label.casefold().rstrip(".") or label
    )


def natural(label: str) -> tuple[object, ...]:
    """A sort key that puts numbers in order of size, and ``block 2`` before ``block 10``."""
    if NUMBER.fullmatch(label):
        return 0, float(label), label
    parts = re.split(r"([0-9]+)", label.casefold())
    return 1, [float(part) if i % 2 else part for i, part in enumerate(parts)], label


def sort_in_time(labels: list[str]) -> bool:
    """Tell whether ``natural`` is sure to be time order: numbers, ISO dates or numbered words."""
    if len(labels) < 2 or all(NUMBER.fullmatch(label) for label in labels):
        return True
    if all(re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", label) for label in labels):
        return True
    return len({re.sub(r"[0-9]+", "0", label.casefold(), count=1) for label in labels}) == 1
