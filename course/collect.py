"""Find what each student handed in, going by a notebook's cells rather than by its name."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from course.folder import Course, visible
from course.notebooks import cell_name, read_cells


@dataclass
class Submission:
    """One row of the table of marks. `assignment` is empty for a file that belongs to none."""

    student: str
    assignment: str
    path: Path | None = None
    status: str = "not graded"
    notes: list[str] = field(default_factory=list)


def collect(course: Course) -> list[Submission]:
    """A row for each student and each assignment that anyone handed in, and rows for strays."""
    owners = _cell_owners(course)
    rows, students = [], []
    for entry in visible(course.root / "submitted"):
        if entry.is_dir():
            students.append(entry.name)
            rows += _collect_student(course, entry, owners)
        else:
            note = f"submitted/{entry.name} is in no student's folder"
            rows.append(Submission(entry.name, "", notes=[note]))

    present = {(row.student, row.assignment) for row in rows}
    for assignment in {row.assignment for row in rows} - {""}:
        rows += [
            Submission(student, assignment, status="missing", notes=["no notebook was found"])
            for student in students
            if (student, assignment) not in present
        ]
    return sorted(rows, key=lambda row: (row.assignment, row.student))


def _cell_owners(course: Course) -> dict[str, str]:
    """The assignment of each cell name that occurs in just one."""
    users = defaultdict(list)
    for assignment in course.assignments:
        for cell in course.read("source", assignment).cells:
            users[cell_name(cell)].append(assignment)
    return {name: found[0] for name, found in users.items() if len(found) == 1}


def _collect_student(course: Course, folder: Path, owners: dict[str, str]) -> list[Submission]:
    notebooks: dict[str, list[Path]] = defaultdict(list)
    notes: dict[str, list[str]] = defaultdict(list)
    for path in _files(folder):
        shown = path.relative_to(folder)
        named = [name for name in (shown.parts[0], path.stem) if name in course.assignments]
        meant = named[0] if named else ""
        try:
            votes = Counter(owners[cell.name] for cell in read_cells(path) if cell.name in owners)
        except ValueError as error:
            if path.suffix == ".ipynb":
                notes[meant].append(f"{shown} is corrupt ({error})")
            elif path.name != "timestamp.txt":
                notes[meant].append(f"{shown} is not a notebook and was ignored")
            continue
        if not votes:
            notes[meant].append(f"{shown} has none of the cells of a released notebook")
            continue
        assignment = votes.most_common(1)[0][0]
        notebooks[assignment].append(path)
        if meant and meant != assignment:
            notes[meant].append(f"{shown} holds {assignment}, not {meant}")

    rows = []
    for assignment in {*notebooks, *notes}:
        row = Submission(folder.name, assignment, notes=notes[assignment])
        _choose(row, notebooks[assignment], course.path("submitted", assignment, folder.name))
        rows.append(row)
    return rows


def _choose(row: Submission, found: list[Path], proper: Path) -> None:
    """Take the properly named notebook or the only one; never guess between two."""
    folder = proper.parent.parent
    others = ", ".join(str(path.relative_to(folder)) for path in found if path != proper)
    if proper in found:
        row.path = proper
        if others:
            row.notes.append(f"graded {proper.name} and ignored {others}")
    elif len(found) == 1:
        row.path = found[0]
        row.notes.append(f"misnamed: graded {others} in place of {proper.relative_to(folder)}")
    elif found:
        row.notes.append(f"several notebooks ({others}): name one {proper.relative_to(folder)}")


def _files(folder: Path) -> Iterator[Path]:
    for path in visible(folder):
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        else:
            yield path
