"""The lessons are written out, and run as a student would run them."""

import nbformat
import pytest
from nbclient import NotebookClient

import bayes_seqcat as sc
from bayes_seqcat import cli
from bayes_seqcat.lessons import notebooks


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def test_eight_lessons_are_written_with_solutions_apart_and_nothing_is_overwritten(tmp_path):
    cli.lessons(tmp_path)
    lessons = sorted(tmp_path.glob("*.ipynb"))
    assert len(lessons) == 8
    for path in lessons:
        lesson, solved = (nbformat.read(p, 4) for p in (path, tmp_path / "solutions" / path.name))
        assert code(solved)[: len(code(lesson))] == code(lesson) != code(solved)
    lessons[-1].write_text("my notes")
    lessons[0].unlink()
    with pytest.raises(sc.InputError, match="exists already"):
        cli.lessons(tmp_path)
    assert (lessons[-1].read_text(), lessons[0].exists()) == ("my notes", False)


@pytest.mark.lessons
@pytest.mark.parametrize("name", [name for name in notebooks() if name.startswith("solutions")])
def test_a_lesson_and_its_solutions_run_and_draw(name, tmp_path):
    notebook = nbformat.reads(notebooks()[name], 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 2
