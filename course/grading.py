"""Take a class through nbgrader, one submission at a time, and report on each."""

import warnings
from collections import Counter

from nbformat import ValidationError
from nbgrader.api import Gradebook
from nbgrader.preprocessors import LimitOutput, OverwriteCells, SaveAutoGrades

from course.collect import Submission, collect
from course.diagnosis import diagnose
from course.execution import ResilientExecute
from course.feedback import Result, write_feedback
from course.folder import Course, CourseError, digest, visible
from course.marking import write_proofs
from course.marks import MarkSheet
from course.notebooks import is_test, restore
from course.tables import Row, write_table

COLUMNS = ["student", "assignment", "status", "automatic", "proof", "total", "out_of", "notes"]


def grade(course: Course, again: bool = False) -> None:
    """Grade everything in submitted/; write grades.csv, marks.csv, marking/ and feedback/."""
    submissions = collect(course)
    if not submissions:
        layout = course.path("submitted", "<assignment>", "<student>")
        print(f"Nothing to grade. Put a download in submitted/, or each notebook at {layout}")
        return
    # Before the slow part, so that a fault shows at once and nbgrader may forget submissions.
    with course.gradebook() as gradebook:
        MarkSheet(course, submissions, gradebook)
    runnable = [item for item in submissions if item.cells]
    assignments = sorted({item.assignment for item in runnable})
    for name in assignments:
        course.register(name)
    for number, item in enumerate(runnable, start=1):
        print(f"[{number}/{len(runnable)}] {item.student}, {item.assignment}", flush=True)
        try:
            _autograde(course, item, again)
        except (CourseError, OSError, ValueError, ValidationError) as error:
            item.notes.append(f"could not be run: {error}")

    with course.gradebook() as gradebook:
        table = _tabulate(course, submissions, gradebook)
    for name in assignments:
        graded = [item for item in runnable if item.status == "graded" and item.assignment == name]
        write_proofs(course, name, [item.student for item in graded])
    with course.rewriting(course.root / "grades.csv"):
        write_table(course.root / "grades.csv", COLUMNS, table)
    _report(course, table)


def _autograde(course: Course, submission: Submission, again: bool) -> None:
    student, name = submission.student, submission.assignment
    notebook, differences = restore(course.read("release", name), submission.cells)

    # A notebook is run again only if something that its marks depend on has changed.
    rules = [course.settings, *visible(course.root / "source" / name)]
    texts = [(cell.source, cell.metadata, cell.get("attachments")) for cell in notebook.cells]
    inputs = digest(texts, [path.read_bytes() for path in rules if path.is_file()])
    record = course.record("autograde", student, name)
    with course.gradebook() as gradebook, warnings.catch_warnings():
        # SQLAlchemy's remark on the order in which nbgrader adds a new submission, and pyzmq's on
        # the helper thread that it needs on Windows.
        warnings.filterwarnings("ignore", "Object of type <Submitted|Proactor event loop")
        known = any(item.student_id == student for item in gradebook.assignment_submissions(name))
        done = known and record.exists() and course.path("autograded", name, student).exists()
        if again or not done or record.read_text("ascii") != inputs:
            record.unlink(missing_ok=True)
            gradebook.update_or_create_student(student)
            gradebook.update_or_create_submission(name, student)
            execute = ResilientExecute(config=course.config, source=course.read("source", name))
            steps = [OverwriteCells, execute, LimitOutput, SaveAutoGrades]
            course.run(steps, notebook, "autograded", name, student)
            record.write_text(inputs, "ascii")
    submission.notes += diagnose(course.read("autograded", name, student), differences)
    submission.status = "graded"


def _tabulate(course: Course, submissions: list[Submission], gradebook: Gradebook) -> list[Row]:
    """The rows of grades.csv. Writes the feedback and the sheet on the way."""
    # Read again: the instructor may have been marking all the while.
    sheet = MarkSheet(course, submissions, gradebook)
    rows = {(item.assignment, item.student): item for item in submissions}
    results = {pair: _results(course, item, sheet) for pair, item in rows.items()}
    for pair, item in rows.items():
        try:
            if item.assignment:
                write_feedback(course, item, results[pair])
        except (OSError, ValueError, TypeError, AttributeError) as error:
            item.notes.append(f"no feedback could be written: {error}")
    # The notes on the sheet come after the feedback: they are for the instructor.
    for row, note in sheet.notes():
        name, student = row["assignment"], row["student"]
        advice = "if the student was renamed, change the name in that row"
        absent = Submission(student, name, status="missing", remarks=[advice])
        rows.setdefault((name, student), absent).notes.append(note)
    sheet.save()
    return [_table_row(rows[pair], results.get(pair, [])) for pair in sorted(rows)]


def _results(course: Course, submission: Submission, sheet: MarkSheet) -> list[Result]:
    if submission.status != "graded":
        return []
    student, name = submission.student, submission.assignment
    notebook = course.read("autograded", name, student)
    entered = sheet.gradebook.find_submission_notebook(name, name, student)
    grades = {grade.name: grade for grade in entered.grades}
    results = [Result(cell) for cell in notebook.cells]
    for result in results:
        if grade := grades.get(result.name):
            result.points, result.by_hand = grade.max_score, grade.manual_score is not None
            result.score = None if grade.needs_manual_grade else grade.score
        if (key := digest(student, name, result.name)) in sheet.blanks:
            pending = bool(grade) and result.score is None
            result.comment = sheet.review(key, result.cell, notebook, pending)["comment"]
    return results


def _table_row(submission: Submission, results: list[Result]) -> Row:
    notes = submission.notes
    row = {
        "student": submission.student,
        "assignment": submission.assignment,
        "status": submission.status,
        "notes": "; ".join(notes + submission.remarks),
    }
    if not results:
        return row

    def total(items: list[Result]) -> str:
        pending = any(item.score is None for item in items)
        return "pending" if pending else f"{sum(item.score or 0 for item in items):g}"

    scored = [result for result in results if result.points is not None]
    return row | {
        "status": "check" if notes else "pending" if total(scored) == "pending" else "graded",
        "automatic": total([result for result in scored if is_test(result.cell)]),
        "proof": total([result for result in scored if not is_test(result.cell)]),
        "total": total(scored),
        "out_of": f"{sum(result.points or 0 for result in scored):g}",
    }


def _report(course: Course, table: list[Row]) -> None:
    print()
    for row in table:
        if row["notes"]:
            title = f"{row['student']}, {row['assignment'] or 'no assignment'}"
            print(f"{row['status'].upper()}: {title}: {row['notes']}")
    counts = Counter(row["status"] for row in table)
    print(", ".join(f"{count} {status}" for status, count in sorted(counts.items())) + ".")
    if waiting := sum(row.get("proof") == "pending" for row in table):
        print(f"Proofs to mark: {waiting}. Read marking/, fill in marks.csv and grade again.")
    print(f"Wrote grades.csv and feedback/ in {course.root}")
