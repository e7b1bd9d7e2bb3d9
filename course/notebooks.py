"""Read a student's notebook, and set their work into a fresh copy of the released one.

nbgrader trusts a submission's metadata: a deleted test or a stray tag can change a mark or stop
the grading. Here only the text of the student's cells is taken from the submission.
"""

import json
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell
from nbgrader.utils import is_grade, is_solution


@dataclass(frozen=True)
class Cell:
    """What is kept of a submitted cell. `name` is its nbgrader id, if it has one."""

    name: str
    kind: str
    text: str
    attachments: dict


def cell_name(cell: dict) -> str:
    """A cell's nbgrader id, or else its notebook id, which survives the clearing of metadata."""
    return str(cell.get("metadata", {}).get("nbgrader", {}).get("grade_id") or cell.get("id", ""))


def is_test(cell: NotebookNode) -> bool:
    return is_grade(cell) and not is_solution(cell)


def is_proof(cell: NotebookNode) -> bool:
    return is_grade(cell) and is_solution(cell)


def read_cells(path: Path) -> list[Cell]:
    """The cells of a notebook file; a ValueError if it is not one."""
    try:
        return [
            Cell(
                cell_name(cell),
                cell["cell_type"],
                "".join(cell["source"]).encode(errors="replace").decode(),
                dict(cell.get("attachments") or {}),
            )
            for cell in json.loads(path.read_bytes())["cells"]
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None


def restore(released: NotebookNode, submitted: list[Cell]) -> tuple[NotebookNode, list[str]]:
    """The released notebook with the student's answers and added cells, and notes on repairs."""
    originals = {cell_name(cell): cell for cell in released.cells}
    copies: dict[str, list[Cell]] = defaultdict(list)
    # The student's work, under the name of the released cell that it fills or follows.
    work: dict[str, list[Cell]] = defaultdict(list)
    place = ""
    for cell in submitted:
        if cell.name in originals:
            place = cell.name
            copies[place].append(cell)
            if not is_solution(originals[place]) or cell.text == originals[place].source:
                continue
        work[place].append(cell)

    notebook = deepcopy(released)
    notebook.cells = _plain(work[""])
    for before, (name, original) in zip(["", *originals], originals.items()):
        fresh, rest = deepcopy(original), work[name]
        if is_proof(fresh):
            # A proof may spill into new cells, or stand just above the cell meant for it.
            parts = [cell for cell in work[before] if cell.kind != "code"] + rest
            _fill_proof(fresh, parts, deleted=not copies[name])
            rest = []
        elif is_solution(fresh):
            if rest and rest[0].name == name:
                fresh.source, rest = rest[0].text, rest[1:]
            elif not copies[name]:
                # Not the stub, which would replace a function defined in the cell above.
                fresh.source = "# This cell was deleted from the submission."
        notebook.cells += [fresh, *_plain(rest)]
    added = [cell for cell in notebook.cells if cell_name(cell) not in originals]
    for number, added_cell in enumerate(added, start=1):
        added_cell.id = f"added-cell-{number}"

    deleted = [name for name in originals if not copies[name]]
    repeated = [name for name in originals if len(copies[name]) > 1]
    notes = [f"deleted cells put back: {', '.join(deleted)}"] if deleted else []
    if repeated:
        notes.append(f"duplicated cells (every copy of an answer counts): {', '.join(repeated)}")
    return notebook, notes


def _fill_proof(proof: NotebookNode, parts: list[Cell], deleted: bool) -> None:
    written = [part for part in parts if part.text.strip()]
    if deleted and not written:
        # Any change from the stub makes nbgrader leave the mark to the instructor.
        proof.source = "*This cell was deleted; the proof may be elsewhere in the notebook.*"
    elif written:
        texts = []
        for number, part in enumerate(written):
            # JupyterLab names every pasted picture image.png.
            text = part.text.replace("attachment:", f"attachment:{number}-")
            texts.append(f"```\n{text}\n```" if part.kind == "code" else text)
            for name, picture in part.attachments.items():
                proof.setdefault("attachments", {})[f"{number}-{name}"] = from_dict(picture)
        proof.source = "\n\n".join(texts)


def _plain(cells: list[Cell]) -> list[NotebookNode]:
    return [
        new_code_cell(cell.text) if cell.kind == "code" else new_markdown_cell(cell.text)
        for cell in cells
    ]
