"""Writing a report: HTML, Markdown, figures and CSV tables."""

import re
import warnings
from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import matplotlib as mpl
import pandas as pd
import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined
from pandas.api.types import is_float_dtype, is_numeric_dtype

from bayes_seqcat.data.labels import NUMBER
from bayes_seqcat.data.reading import SIMULATED_MARK
from bayes_seqcat.report.document import Block, Document, Picture, Section

DPI = 200


def write_report(document: Document, folder: Path, page: str = "report") -> None:
    """Write the self-contained ``report.html``, ``report.md``, ``figures/`` and ``tables/``."""
    (folder / "figures").mkdir(exist_ok=True)
    (folder / "tables").mkdir(exist_ok=True)
    images = {
        p.name: _write_figure(p, folder / "figures")
        for p in _pictures([document.lead, *document.sections])
    }
    for name, frame in document.files.items():
        labelled = frame.assign(**{SIMULATED_MARK: True}) if document.simulated else frame
        _inert(labelled).to_csv(
            folder / "tables" / f"{name}.csv", index=False, encoding="utf-8-sig"
        )

    for name in ("report.html", "report.md"):
        templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=name.endswith("html"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters |= {
            "kind": lambda block: type(block).__name__,
            "md": _markdown,
            "url": quote,
            "numeric": _numeric,
        }
        text = templates.get_template(f"{name}.jinja").render(document=document, images=images)
        (folder / name).with_stem(page).write_text(text, encoding="utf-8")


def _pictures(blocks: Sequence[Block | None]) -> Iterator[Picture]:
    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Section):
            yield from _pictures(block.blocks)


def _write_figure(picture: Picture, folder: Path) -> str:
    """Write a PNG and an SVG, and give the SVG as a data address."""
    svg = folder / f"{picture.name}.svg"
    with mpl.rc_context({"svg.hashsalt": "seqcat"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture.figure.savefig(folder / f"{picture.name}.png", dpi=DPI)
        picture.figure.set_layout_engine("none")  # the layout is settled, and is half the cost
        picture.figure.savefig(svg, dpi=DPI, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.read_bytes()).decode()}"


def _inert(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep a spreadsheet from running users' text as a formula."""

    def text(cell: object) -> object:
        risky = (
            isinstance(cell, str)
            and cell.startswith(("=", "+", "-", "@"))
            and not NUMBER.fullmatch(cell)
        )
        return f"'{cell}" if risky else cell

    def written(column: pd.Series) -> pd.Series:
        if is_float_dtype(column):  # Arrow gives the same digits ten times as fast
            return pa.array(column).cast(pa.string()).to_pandas().set_axis(column.index)
        return column if is_numeric_dtype(column) else column.map(text)

    return frame.apply(written).rename(columns=text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&#~!])", r"\\\1", " ".join(text.split()))


def _numeric(cells: pd.Series) -> bool:
    """Tell whether a column of text reads as numbers, and so should be aligned right."""
    return all(
        re.fullmatch(r"[\d\s.,%<>()\[\]\N{MINUS SIGN}\N{EN DASH}\N{MULTIPLICATION SIGN}]*", cell)
        for cell in cells
    )
