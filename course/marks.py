"""Marks given by hand: from marks.csv into nbgrader's gradebook, and back.

A copy of the sheet as last written shows which rows the instructor has edited. Only those are
entered, so a mark given through nbgrader's own tools is never overwritten by a stale row.
"""

import hashlib
import re
from collections.abc import Iterable

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook
from nbgrader.api import Grade, Gradebook

from course.collect import Submission
from course.folder import Course, CourseError
from course.notebooks import cell_name, is_proof
from course.tables import Row, read_table, write_table

NAMES = ["student", "assignment", "question"]
EDITABLE = ["mark", "comment", "recheck"]
COLUMNS = [*NAMES, "out_of", *EDITABLE, "key"]


def digest(*parts: object) -> str:
    """A short fingerprint. It starts with a letter, so no spreadsheet takes it for a number."""
    return "k" + hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def is_pending(grade: Grade) -> bool:
    return grade.auto_score is None and grade.manual_score is None


class MarkSheet:
    """marks.csv: a row for each proof attempted, and for each test whose mark was overridden."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self.path = course.root / "marks.csv"
        self.copy = course.root / ".records" / "marks.csv"
        last = read_table(self.copy, [*COLUMNS, "answer"])
        self.written = {row["key"]: row for row in last.values()}
        self.edited: set[str] = set()

    def enter(self, gradebook: Gradebook) -> None:
        """Enter every edited row in the gradebook, or none if any is wrong."""
        grades = {_key(grade): grade for grade in gradebook.db.query(Grade)}
        changes: dict[str, Row] = {}
        faults = []
        for number, row in read_table(self.path, COLUMNS).items():
            # A spreadsheet may turn the id 007 into 7, so the key has the last word.
            named = digest(*(row[column] for column in NAMES))
            key = row["key"] or named
            before = self.written.get(key, dict.fromkeys(EDITABLE, ""))
            edited = any(row[column] != before[column] for column in EDITABLE)
            grade = grades.get(key)
            where = f"row {number} ({', '.join(row[column] for column in NAMES)})"
            if grade is None:
                if edited:
                    faults.append(f"{where} names no graded question")
            elif named != key and named in grades:
                faults.append(f"{where} has the key of another row; an added row needs none")
            elif edited or (row["mark"] and grade.manual_score is None):
                mark = row["mark"].replace(",", ".")
                if mark and not _is_mark(mark, grade.max_score):
                    faults.append(f"{where} needs a mark from 0 to {grade.max_score:g}, not {mark}")
                elif key in changes:
                    faults.append(f"{where} repeats an earlier row")
                changes[key] = row | {"mark": mark}
                if edited:
                    self.edited.add(key)
        if faults:
            self.edited.clear()
            raise CourseError("no mark in marks.csv was entered:\n  " + "\n  ".join(faults))

        for key, row in changes.items():
            grade = grades[key]
            grade.manual_score = float(row["mark"]) if row["mark"] else None
            grade.needs_manual_grade = is_pending(grade)
            for comment in grade.notebook.comments:
                if comment.name == grade.name:
                    comment.manual_comment = row["comment"] or None
        gradebook.db.commit()

    def rows(self, submission: Submission, grades: Iterable[Grade]) -> list[Row]:
        """The sheet's rows for one graded submission."""
        notebook = self.course.read("autograded", submission.assignment, submission.student)
        cells = {cell_name(cell): cell for cell in notebook.cells}
        code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        rows = []
        for grade in grades:
            cell, key = cells[grade.name], _key(grade)
            marked = grade.manual_score is not None
            if not (marked or is_pending(grade)):
                continue
            answer = (
                digest(cell.source, cell.get("attachments")) if is_proof(cell) else digest(code)
            )
            before = self.written.get(key, {"answer": answer, "recheck": ""})
            stale = before["answer"] != answer or (before["recheck"] and key not in self.edited)
            comments = {comment.name: comment.manual_comment for comment in grade.notebook.comments}
            rows.append(
                {
                    "student": submission.student,
                    "assignment": submission.assignment,
                    "question": grade.name,
                    "out_of": f"{grade.max_score:g}",
                    "mark": f"{grade.manual_score:g}" if marked else "",
                    "comment": comments.get(grade.name) or "",
                    "recheck": "yes" if marked and stale else "",
                    "key": key,
                    "answer": answer,
                }
            )
        return rows

    def write(self, rows: list[Row], gradebook: Gradebook) -> None:
        """Write the sheet, keeping the hand marks of submissions that are absent just now."""
        present = {row["key"] for row in rows}
        rows = rows + [
            self.written[_key(grade)] | {"mark": f"{grade.manual_score:g}"}
            for grade in gradebook.db.query(Grade).filter(Grade.manual_score.isnot(None))
            if _key(grade) in self.written.keys() - present
        ]
        write_table(self.path, COLUMNS, rows)
        write_table(self.copy, [*COLUMNS, "answer"], rows)


def write_proofs(course: Course, assignment: str, students: list[str]) -> None:
    """Write marking/<assignment>.ipynb: the question, the rubric, then every student's proof."""
    source = course.read("source", assignment)
    submitted = {student: course.read("autograded", assignment, student) for student in students}
    cells = [new_markdown_cell(f"# Proofs of {assignment}\n\nEnter the marks in `marks.csv`.")]
    for question, model in zip(source.cells, source.cells[1:]):
        if not is_proof(model):
            continue
        model_text = re.sub(r".*(BEGIN|END) (SOLUTION|MARK SCHEME).*", "", model.source)
        cells += [new_markdown_cell(question.source), new_markdown_cell(model_text)]
        for student, notebook in submitted.items():
            proof = next(cell for cell in notebook.cells if cell_name(cell) == cell_name(model))
            cells.append(new_markdown_cell(f"---\n### `{student}`, {cell_name(model)}"))
            cells.append(new_markdown_cell(proof.source, attachments=proof.get("attachments", {})))
    path = course.root / "marking" / f"{assignment}.ipynb"
    path.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata=source.metadata), path)


def _is_mark(text: str, most: float) -> bool:
    try:
        return 0 <= float(text) <= most
    except ValueError:
        return False


def _key(grade: Grade) -> str:
    return digest(grade.student.id, grade.assignment.name, grade.name)
