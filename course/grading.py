"""Take a class through nbgrader, one submission at a time, and report on each."""

import tempfile
from collections import Counter
from pathlib import Path

import nbformat
from nbconvert.preprocessors import CSSHTMLHeaderPreprocessor
from nbgrader import preprocessors
from nbgrader.api import Grade
from nbgrader.converters import Autograde, GenerateFeedback

from course.collect import Submission, collect
from course.execution import ResilientExecute, mishaps
from course.feedback import ExplainResults, notes_as_html
from course.folder import Course, CourseError
from course.marks import MarkSheet, digest, is_pending, write_proofs
from course.notebooks import cell_name, is_proof, read_cells, restore
from course.tables import Row, write_table

COLUMNS = ["student", "assignment", "status", "automatic", "proof", "total", "out_of", "notes"]


class Record:
    """A fingerprint of the inputs of a slow step, so that it is repeated only when they change."""

    def __init__(self, course: Course, step: str, submission: Submission, *inputs: object) -> None:
        self.path = (
            course.root / ".records" / digest(step, submission.student, submission.assignment)
        )
        self.fingerprint = digest(*inputs)

    def is_current(self) -> bool:
        return self.path.exists() and self.path.read_text() == self.fingerprint

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)

    def save(self) -> None:
        self.path.write_text(self.fingerprint)


def grade(course: Course, again: bool = False) -> None:
    """Grade everything in submitted/; write grades.csv, marks.csv, marking/ and feedback/."""
    submissions = collect(course)
    if not submissions:
        layout = course.path("submitted", "<assignment>", "<student>")
        print(f"Nothing to grade. Put each notebook at {layout}")
        return
    (course.root / ".records").mkdir(exist_ok=True)
    assignments = sorted({item.assignment for item in submissions if item.path})
    for assignment in assignments:
        course.register(assignment)
    for number, submission in enumerate(submissions, start=1):
        print(f"[{number}/{len(submissions)}] {_title(submission)}", flush=True)
        try:
            _autograde(course, submission, again)
        except (CourseError, OSError, ValueError, nbformat.ValidationError) as error:
            submission.notes.append(f"could not be run: {error}")

    sheet, fault = MarkSheet(course), None
    table, hand_marks = [], []
    with course.gradebook() as gradebook:
        try:
            sheet.enter(gradebook)
        except CourseError as error:
            fault = error
        for submission in submissions:
            grades, marks = [], []
            if submission.status == "graded":
                name = submission.assignment
                grades = gradebook.find_submission_notebook(name, name, submission.student).grades
                marks = sheet.rows(submission, grades)
                hand_marks += marks
            _write_feedback(course, submission, grades, marks)
            table.append(_table_row(course, submission, grades, marks))
        if not fault:
            sheet.write(hand_marks, gradebook)

    for name in assignments:
        graded = [item for item in submissions if item.status == "graded"]
        write_proofs(course, name, [item.student for item in graded if item.assignment == name])
    write_table(course.root / "grades.csv", COLUMNS, table)
    _report(course, submissions, table)
    if fault:
        raise fault


def _autograde(course: Course, submission: Submission, again: bool) -> None:
    if submission.path is None:
        return
    student, name = submission.student, submission.assignment
    notebook, repairs = restore(course.read("release", name), read_cells(submission.path))
    submission.notes += repairs

    texts = [(cell.source, cell.get("attachments")) for cell in notebook.cells]
    rules = course.path("source", name).read_bytes(), course.settings.read_bytes()
    record = Record(course, "autograde", submission, texts, rules)
    with course.gradebook() as gradebook:
        known = any(item.student_id == student for item in gradebook.assignment_submissions(name))
    done = known and record.is_current() and course.path("autograded", name, student).exists()
    if again or not done:
        record.clear()
        with tempfile.TemporaryDirectory(dir=course.root / ".records") as staging:
            staged = course.path(staging, name, student)
            staged.parent.mkdir(parents=True)
            nbformat.write(notebook, staged)
            steps = [ResilientExecute, preprocessors.LimitOutput, preprocessors.SaveAutoGrades]
            course.run(
                Autograde,
                name,
                student,
                CourseDirectory={
                    "submitted_directory": str(Path(staging).relative_to(course.root))
                },
                Autograde={"autograde_preprocessors": steps},
            )
        record.save()
    submission.notes += mishaps(course.read("autograded", name, student))
    submission.status = "graded"


def _write_feedback(
    course: Course, submission: Submission, grades: list[Grade], marks: list[Row]
) -> None:
    student, name = submission.student, submission.assignment
    if not name:
        return
    page = course.path("feedback", name, student).with_suffix(".html")
    if not grades:
        page.parent.mkdir(parents=True, exist_ok=True)
        notes = notes_as_html(submission.notes)
        text = f'<!DOCTYPE html><meta charset="utf-8"><h1>{name}: {submission.status}</h1>{notes}'
        page.write_text(text, encoding="utf-8", errors="replace")
        Record(course, "feedback", submission).clear()
        return

    executed = course.path("autograded", name, student).read_bytes()
    scores = [grade.score for grade in grades]
    record = Record(course, "feedback", submission, executed, scores, marks, submission.notes)
    if record.is_current() and page.exists():
        return
    pending = [grade.name for grade in grades if is_pending(grade)]
    steps = [preprocessors.GetGrades, preprocessors.ClearHiddenTests, ExplainResults]
    try:
        course.run(
            GenerateFeedback,
            name,
            student,
            GenerateFeedback={"preprocessors": [*steps, CSSHTMLHeaderPreprocessor]},
            ExplainResults={"notes": submission.notes, "pending": pending},
        )
        record.save()
    except CourseError as error:
        submission.notes.append(f"no feedback could be written: {error}")


def _table_row(
    course: Course, submission: Submission, grades: list[Grade], marks: list[Row]
) -> Row:
    stale = [row["question"] for row in marks if row["recheck"]]
    notes = submission.notes + [f"{name} changed after it was marked by hand" for name in stale]
    row = {
        "student": submission.student,
        "assignment": submission.assignment,
        "status": submission.status,
        "notes": "; ".join(notes),
    }
    if not grades:
        return row

    released = course.read("release", submission.assignment).cells
    proofs = {cell_name(cell) for cell in released if is_proof(cell)}
    automatic = sum(grade.score for grade in grades if grade.name not in proofs)
    proof = sum(grade.score for grade in grades if grade.name in proofs)
    pending = any(map(is_pending, grades))
    return row | {
        "status": "check" if notes else "pending" if pending else "graded",
        "automatic": f"{automatic:g}",
        "proof": "pending" if pending else f"{proof:g}",
        "total": "pending" if pending else f"{automatic + proof:g}",
        "out_of": f"{sum(grade.max_score for grade in grades):g}",
    }


def _report(course: Course, submissions: list[Submission], table: list[Row]) -> None:
    print()
    for submission, row in zip(submissions, table):
        if row["notes"]:
            print(f"{row['status'].upper()}: {_title(submission)}: {row['notes']}")
    counts = Counter(row["status"] for row in table)
    print(", ".join(f"{count} {status}" for status, count in sorted(counts.items())) + ".")
    if waiting := sum(row.get("proof") == "pending" for row in table):
        print(f"Proofs to mark: {waiting}. Read marking/, fill in marks.csv and grade again.")
    print(f"Wrote grades.csv and feedback/ in {course.root}")


def _title(submission: Submission) -> str:
    return f"{submission.student}, {submission.assignment or 'no assignment'}"
