"""Reading RT and accuracy columns."""

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.data.spec import Accuracy
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError

RIGHT, WRONG = (
    ("1", "true", "yes", "correct", "right"),
    (
        "0",
        "false",
        "no",
        "incorrect",
        "error",
        "wrong",
    ),
)
LARGEST_MEDIAN_IN_SECONDS = 20


def milliseconds(table: Table, column: str, unit: str | None = None) -> tuple[Floats, str]:
    """Give RTs in ms, and the unit they were read in: ``unit``, or else what their size implies."""
    rt = table.numbers(column)
    if not (rt > 0).any():
        raise InputError(f'Column "{column}" holds no RT above zero.')
    unit = unit or ("s" if np.median(rt[rt > 0]) < LARGEST_MEDIAN_IN_SECONDS else "ms")
    # Rounding makes 0.2 s fall on the same side of a limit as 200 ms.
    return (rt * (1000 if unit == "s" else 1)).round(6), unit


def accuracy(table: Table, spec: Accuracy) -> Floats:
    """Give 1 for a correct trial, 0 for an error, and NaN where it is not known."""
    column = spec.column
    if spec.value is not None:
        table.require(column, [spec.value], "correct")
        right = table.match(column, [spec.value]) == 0
    else:
        codes = table.match(column, [*RIGHT, *WRONG])
        remedy = (
            f'Say which value is right, as in `correct = {{ column = "{column}", value = 1 }}`.'
        )
        table.refuse(
            column, (codes < 0) & ~table.absent(column), "which is neither right nor wrong", remedy
        )
        right = (codes >= 0) & (codes < len(RIGHT))
    return np.where(table.absent(column), np.nan, right)
