"""A step of nbgrader's feedback that says what failed and gives nothing away."""

from html import escape
from typing import Any

from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_output
from traitlets import List

from course.execution import MISHAPS, errors
from course.notebooks import cell_name


class ExplainResults(Preprocessor):
    """Replace all output by a line on each failure, and show unmarked proofs as pending."""

    enabled = True
    notes: Any = List(help="What went wrong with the submission").tag(config=True)
    pending: Any = List(help="The cells that await a mark").tag(config=True)

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        notes = list(self.notes)
        for cell in nb.cells:
            if cell.cell_type == "code":
                lines = [_explain(cell, error) for error in errors(cell)]
                cell.outputs = [new_output("stream", text=lines[-1])] if lines else []
            if cell_name(cell) in self.pending:
                points = cell.metadata.nbgrader.points
                notes.append(f"{cell_name(cell)} is pending: the score omits its {points:g} points")
                cell.metadata.nbgrader.grade = False
                resources["nbgrader"]["max_score"] -= points
        if notes:
            nb.cells.insert(0, new_markdown_cell(notes_as_html(notes)))
        return nb, resources


def notes_as_html(notes: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(note)}</li>" for note in notes) + "</ul>"


def _explain(cell: NotebookNode, error: NotebookNode) -> str:
    hidden = cell.metadata.get("reached_hidden_tests")
    if error.ename in MISHAPS:
        return f"Stopped{' in the hidden tests' if hidden else ''}: {MISHAPS[error.ename]}"
    if hidden:
        return "The visible tests passed, but a hidden test with other inputs failed."
    return f"{error.ename}: {error.evalue[:2000]}"
