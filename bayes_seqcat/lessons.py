"""The lessons of ``docs/lessons``, as Jupyter notebooks."""

import jupytext
import nbformat

from bayes_seqcat.analysis.spec import shipped

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def notebooks() -> dict[str, str]:
    """Give each notebook's text by file name. A solution first repeats its lesson's code."""
    folder, found = shipped("docs/lessons"), {}
    for path in sorted(folder.glob("*.md")):
        lesson, solution = (
            jupytext.read(p).cells for p in (path, folder / "solutions" / path.name)
        )
        code = [cell for cell in lesson if cell.cell_type == "code"]
        repeated = [nbformat.v4.new_markdown_cell("First, the lesson's own code."), *code]
        for name, cells in [(path.stem, lesson), (f"solutions/{path.stem}", repeated + solution)]:
            notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
            found[f"{name}.ipynb"] = nbformat.writes(notebook)
    return found
