"""Opening stored fits."""

from pathlib import Path

from pydantic import ValidationError

from bayes_seqcat.congruency.fit import CongruencyFit
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference import storage
from bayes_seqcat.inference.fit import Fit
from bayes_seqcat.markov.fit import MarkovFit

FAMILIES: dict[str, type[Fit]] = {kind.family: kind for kind in (MarkovFit, CongruencyFit)}


def load(path: str | Path) -> Fit:
    """Open a fit that ``run`` or ``Fit.save`` stored. No code in the file is executed."""
    try:
        family, tree, record, table, seconds = storage.read(Path(path))
        kind = FAMILIES[family]
        return kind(tree, kind.record_type.model_validate_json(record), table, seconds)
    except (KeyError, ValidationError):
        raise InputError(
            f"{path} is damaged: a part of the fit is missing or unreadable."
        ) from None
