"""The training trials that lie between a study's transfer blocks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_seqcat.data.labels import NUMBER, canonical
from bayes_seqcat.data.measures import accuracy, milliseconds
from bayes_seqcat.data.reading import read
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError, choices, quoted
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.spec import MarkovModel
from bayes_seqcat.markov.training_spec import Training


def read_training(
    data: Data, training: Training, frame: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Give one row per trial, in time order within participants.

    The columns are ``participant``, ``block``, ``correct``, ``rt`` in ms (NaN on an error or
    outside the limits) and, with an item column, ``item`` and ``seen``: its presentations so far.
    """
    if not data.participant:
        raise InputError("Training trials need `participant` under [data].")
    if frame is None and not training.files:
        raise InputError(
            "There are no training trials. Give `files` under [markov.training], or a DataFrame."
        )
    source = Data(
        files=training.files,
        participant=data.participant,
        sheet=training.sheet,
        file_name=training.file_name,
        missing=training.missing,
        decimal=data.decimal,
        encoding=data.encoding,
    )
    table = read(
        source,
        list(filter(None, [training.block, training.rt, training.correct.column, training.item])),
        frame,
    )
    codes, names = table.identifiers(data.participant)
    table.refuse(training.block, table.absent(training.block), "so the trial has no place in time")
    correct, rt = accuracy(table, training.correct), milliseconds(table, training.rt)[0]
    usable = (correct == 1) & (rt >= training.rt_limits[0]) & (rt <= training.rt_limits[1])
    if not usable.any():
        raise InputError("No correct training trial has an RT within `rt_limits`, which are in ms.")
    columns = {
        "participant": np.array(names)[codes],
        "block": table.numbers(training.block),
        "correct": correct,
    }
    trials = pd.DataFrame({**columns, "rt": np.where(usable, rt, np.nan)})
    if training.item:
        table.require(
            training.item,
            [item for items in training.exceptions.values() for item in items],
            "exceptions",
        )
        codes, items = table.ranks(training.item, in_time=False)
        trials["item"] = np.array([canonical(item) for item in items])[codes]
    trials = trials.sort_values(["participant", "block"], kind="stable", ignore_index=True)
    trials.attrs["simulated"] = table.simulated
    return (
        trials.assign(seen=trials.groupby(["participant", "item"]).cumcount() + 1)
        if training.item
        else trials
    )


def _recent_errors(training: Training, trials: pd.DataFrame) -> pd.Series:
    from_end = trials.groupby("participant")["block"].rank(method="dense", ascending=False)
    return 1 - trials[from_end <= training.last_blocks].groupby("participant")["correct"].mean()


def of_good_learners(training: Training, trials: pd.DataFrame) -> pd.DataFrame:
    """Drop the trials of those whom ``max_error`` excludes."""
    limit = 1.0 if training.max_error is None else training.max_error
    poor = _recent_errors(training, trials) > limit + 1e-12
    return trials[~trials["participant"].isin(poor.index[poor])]


def without_poor_learners(
    table: Table, data: Data, training: Training, trials: pd.DataFrame
) -> Table:
    """Drop those who make more than ``max_error`` errors in their last blocks of training."""
    if training.max_error is None or not data.participant:
        return table
    errors = _recent_errors(training, trials)
    codes, names = table.identifiers(data.participant)
    if lacking := [name for name in names if name not in errors.index]:
        raise InputError(
            "`max_error` needs everyone's training trials, and there are none for"
            f" {quoted(lacking)}."
        )
    poor = (errors[names] > training.max_error + 1e-12).to_numpy()
    if poor.all():
        raise InputError("`max_error` excludes every participant. Check the `correct` column.")
    return replace(table.take(~poor[codes]), poor_learners=int(poor.sum()))


def check_training(
    training: Training, trials: pd.DataFrame, seen: Observations, models: list[MarkovModel]
) -> None:
    """Check that training trials can be placed among the occasions, and the strategies exist."""
    if (
        not seen.timed
        or len(seen.lengths) > len(seen.participants)
        or not all(map(NUMBER.fullmatch, seen.steps))
    ):
        raise InputError(
            "Training trials need one series per person, and one `order` column that everyone"
            " shares, giving the number of training blocks before each occasion."
        )
    if not trials["participant"].isin(seen.participants).any():
        raise InputError(
            "No participant of the training trials is in the data. Check how they are spelt."
        )
    valid = dict.fromkeys(
        n
        for model in models
        for name, s in model.named_states.items()
        for n in (name, s.strategy or name)
    )
    for name in [*(training.shift or ()), *training.exceptions]:
        if name not in valid:
            raise InputError(
                f'[markov.training] names "{name}", which is no state or strategy.'
                f" {choices(name, valid)}"
            )
