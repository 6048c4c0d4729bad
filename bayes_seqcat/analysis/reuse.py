"""Keeping each fit as soon as it is finished, so that a rerun need not repeat it."""

from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_seqcat.analysis.folder import PRIVATE
from bayes_seqcat.analysis.loading import load
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.fit import Fit, Study
from bayes_seqcat.inference.spec import Sampling
from bayes_seqcat.inference.storage import code_hash


def fingerprint(study: Study, name: str, sampling: Sampling) -> str:
    """Hash everything that one model's fit depends on: code, options, and the cells it reads."""
    (specs, names), table = study.inputs(name), study.table
    data = study.data.model_copy(update={"files": ()})
    cells = table.cells[list(dict.fromkeys([*data.columns, *names]))]
    described = [
        code_hash(),
        *(spec.model_dump_json() for spec in (data, sampling, *specs)),
        [list(column.cat.categories) for _, column in cells.items() if column.cat.ordered],
        table.rows_read > len(table),
    ]
    rows = pd.util.hash_pandas_object(cells, index=False).to_numpy()
    # Lines that lie apart in a file can mark a gap between trials.
    gaps = np.diff(table.cells.index.get_level_values("line"))
    return sha256(repr(described).encode() + rows.tobytes() + gaps.tobytes()).hexdigest()


class Finished:
    """The fits in an output folder: those of its last report, and those kept since."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._kept = folder, list[Path]()
        self.written: dict[str, Path] = {}

    def _path(self, key: str) -> Path:
        self._kept.append(self.folder / PRIVATE / f"{key}.nc")
        return self._kept[-1]

    def find(self, study: Study, name: str, key: str) -> Fit | None:
        """Give the fit with this fingerprint, if a sound copy is there."""
        for path in (self._path(key), self.folder / "fits" / f"{name}.nc"):
            try:
                fit = load(path)
            except InputError:
                continue
            if fit.record.fingerprint == key:
                return type(fit)(fit.tree, fit.record, study.table, fit.seconds)
        return None

    def keep(self, fit: Fit) -> None:
        """Store a fit until the report is written."""
        (self.folder / PRIVATE).mkdir(parents=True, exist_ok=True)
        fit.save(path := self._path(fit.record.fingerprint))
        self.written[fit.name] = path

    def release(self) -> None:
        """Remove the kept copies, now that ``fits/`` has them."""
        for path in self._kept:
            path.unlink(missing_ok=True)
