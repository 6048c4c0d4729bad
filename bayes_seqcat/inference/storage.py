"""Fits as netCDF files: ArviZ's groups, the input columns, and one JSON record."""

import os
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from uuid import uuid4

import numpy as np
import pandas as pd
import xarray as xr

from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.records import Record

FORMAT = 1
PACKAGES = ("bayes-seqcat", "pymc", "pytensor", "nutpie", "numba", "arviz-stats", "numpy", "scipy")


@cache
def versions() -> dict[str, str]:
    """Give the versions that results depend on."""
    return {"python": python_version(), **{name: version(name) for name in PACKAGES}}


@cache
def code_hash() -> str:
    """Identify this package's source, and the versions of its libraries."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest() + str(versions())


def write(
    path: Path, family: str, tree: xr.DataTree, record: Record, table: Table, seconds: float | None
) -> None:
    """Write a fit so that the file appears whole or not at all."""
    stored = tree.copy()
    stored["input"] = _table_to_arrays(table)
    stored.attrs = {"seqcat_format": FORMAT, "family": family, "record": record.model_dump_json()}
    stored.attrs["seconds"] = np.nan if seconds is None else seconds
    checksums = {
        node.path: {
            name: {"fletcher32": True}
            for name, v in node.data_vars.items()
            if v.ndim and v.size and v.dtype.kind in "fi"
        }
        for node in stored.subtree
    }
    partial = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        # HDF5 does not survive a full disk, so the file is made in memory.
        partial.write_bytes(stored.to_netcdf(engine="h5netcdf", encoding=checksums))
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path) -> tuple[str, xr.DataTree, str, Table, float | None]:
    """Give a stored fit's family, draws, record as JSON, table, and the seconds it took."""
    try:
        with xr.open_datatree(path, engine="h5netcdf") as opened:
            tree = opened.load().map_over_datasets(xr.Dataset.drop_encoding)
    except (OSError, ValueError, KeyError, RuntimeError):
        problem = "is not a netCDF file, or is damaged" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}.") from None
    found = tree.attrs.get("seqcat_format")
    if found is None:
        raise InputError(f"{path} is a netCDF file, but not a fit that bayes_seqcat stored.")
    if found > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this version reads up to {FORMAT}. Upgrade"
            " bayes_seqcat."
        )
    attributes, table = dict(tree.attrs), _arrays_to_table(tree["input"].to_dataset())
    tree = tree.drop_nodes("input")
    tree.attrs = {}
    seconds = float(attributes.get("seconds", np.nan))
    return (
        attributes["family"],
        tree,
        attributes["record"],
        table,
        seconds if seconds >= 0 else None,
    )


def _table_to_arrays(table: Table) -> xr.Dataset:
    # Columns are stored by number, because netCDF forbids some characters in names.
    sources = pd.Series(table.cells.index.get_level_values("source"), name="", dtype="category")
    lines = table.cells.index.get_level_values("line").to_numpy(dtype=np.int32)
    arrays = {"line": xr.Variable("row", lines)}
    for i, column in enumerate([sources, *(table.cells[name] for name in table.cells)]):
        about = {"column": column.name, "ordered": int(bool(column.cat.ordered))}
        arrays[f"codes_{i}"] = xr.Variable("row", column.cat.codes.to_numpy(), about)
        arrays[f"labels_{i}"] = xr.Variable(
            f"label_{i}", np.array(column.cat.categories, dtype=str)
        )
    about = {
        "rows_read": table.rows_read,
        "simulated": int(table.simulated),
        "credit": table.credit,
        "poor_learners": table.poor_learners,
    }
    return xr.Dataset(arrays, attrs=about)


def _arrays_to_table(arrays: xr.Dataset) -> Table:
    columns = {}
    for i in range(len(arrays) // 2):
        codes, labels = arrays[f"codes_{i}"], arrays[f"labels_{i}"].to_numpy().tolist()
        values = pd.Categorical.from_codes(codes.to_numpy(), labels, bool(codes.attrs["ordered"]))
        columns[codes.attrs["column"] if i else ""] = values
    index = pd.MultiIndex.from_arrays(
        [columns.pop(""), arrays["line"].to_numpy()], names=["source", "line"]
    )
    about = arrays.attrs
    cells = pd.DataFrame(columns, index=index)
    return Table(
        cells,
        int(about["rows_read"]),
        bool(about["simulated"]),
        about["credit"] or "",
        int(about["poor_learners"]),
    )
