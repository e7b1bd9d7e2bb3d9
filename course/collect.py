"""Find what each student handed in, going by a notebook's cells rather than by its name."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import product
from pathlib import PurePath

from course.downloads import File, Sender, files, sender
from course.folder import Course, visible
from course.notebooks import Cell, cell_name, gist


@dataclass
class Submission:
    """One row of the table of marks. `assignment` is empty for a file that belongs to none."""

    student: str
    assignment: str
    cells: list[Cell] = field(default_factory=list)
    # The Moodle folder that it lies in, under whose whole name marks may have been given.
    folder: str = ""
    status: str = "not graded"
    # Notes ask the instructor to check something; remarks only inform.
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def collect(course: Course) -> list[Submission]:
    """A row for each student and each assignment that anyone handed in, and rows for strays."""
    handed_in, students, rows = [], set(), []
    for entry in visible(course.root / "submitted"):
        found = list(files(entry, (entry.name,)))
        for file in found:
            file.sender = sender(file.parts, course.assignments)
        if entry.is_dir() and _is_students_folder(course, entry.name, found):
            students.add(entry.name)
            for file in found:
                file.sender = Sender(entry.name)
        elif strays := ["/".join(file.parts) for file in found if not file.sender.system]:
            shown = ", ".join(f"submitted/{path}" for path in strays[:3])
            note = f"{shown} is in no student's folder, nor in a readable download"
            rows.append(Submission(entry.name, "", notes=[note]))
            found = [file for file in found if file.sender.system]
        handed_in += found
    _recognise(course, handed_in)
    namesakes = _name_senders([file for file in handed_in if file.sender.system])

    groups = defaultdict(list)
    for file in handed_in:
        for assignment in {file.holds or file.meant, file.meant or file.holds}:
            groups[file.sender.name, assignment].append(file)
    rows += [_submission(*key, group, namesakes) for key, group in groups.items()]
    students |= {student for student, _ in groups} - namesakes
    for key in product(students, {row.assignment for row in rows} - {""}):
        if key not in groups:
            rows.append(Submission(*key, status="missing", notes=["no notebook was found"]))
    return sorted(rows, key=lambda row: (row.assignment, row.student))


def _is_students_folder(course: Course, name: str, found: list[File]) -> bool:
    """A folder that holds one student's downloaded files is theirs if it is named after them."""
    senders = [file.sender for file in found if file.sender.system]
    # Numbers as short as those of hw_1_2_final.ipynb are the student's own.
    if all(item.system == "Canvas" and len(item.id) < 3 for item in senders):
        return True
    if not senders[0].download or len({item.name for item in senders}) > 1:
        return False
    words = re.findall(r"[^\W\d_]{3,}", name.casefold())
    return (
        any(not file.sender.system and file.parts[-1].endswith(".ipynb") for file in found)
        or any(word in senders[0].name.casefold() for word in words)
        or (course.root / "autograded" / name).is_dir()
    )


def _recognise(course: Course, handed_in: list[File]) -> None:
    """Say which assignment each file holds, and which it was meant for."""
    owners = defaultdict(set)
    for assignment in course.assignments:
        for cell in course.read("source", assignment).cells:
            owners[cell_name(cell)].add(assignment)
            owners[gist(cell.source)].add(assignment)
    downloads: dict[tuple, Counter] = defaultdict(Counter)
    for file in handed_in:
        signs = [owners[sign] for cell in file.cells for sign in (cell.name, gist(cell.text))]
        if votes := Counter(min(found) for found in signs if len(found) == 1):
            file.holds = votes.most_common(1)[0][0]
            if file.sender.system:
                downloads[file.sender.download][file.holds] += 1
        elif not file.fault:
            file.fault = "has none of the cells of a released notebook"
    for file in handed_in:
        if not file.sender.system:
            names = file.parts[1], PurePath(file.parts[-1]).stem
            file.meant = next((name for name in names if name in course.assignments), "")
        elif counts := downloads[file.sender.download]:
            # A zip file is the download of one assignment, but a folder may mix several.
            assignment, count = counts.most_common(1)[0]
            zipped = "".join(file.sender.download).lower().endswith(".zip")
            if count == counts.total() or (zipped and count > counts.total() / 2):
                file.meant = assignment


def _name_senders(downloaded: list[File]) -> set[str]:
    """Add the download's number where two students share a name; return Moodle's such students."""
    first_names: dict[str, str] = {}
    by_name = defaultdict(list)
    for file in sorted(downloaded, key=lambda file: file.sender.upload):
        by = file.sender
        # Canvas's number outlasts a change of name. Moodle's holds for one assignment only.
        if by.system == "Canvas":
            by.name = first_names.setdefault(by.id, by.name)
        scope = "" if by.system == "Canvas" else file.meant or file.holds or by.id
        by_name[by.name.casefold(), scope].append(by)
    shared = [by for group in by_name.values() if len({by.id for by in group}) > 1 for by in group]
    for by in shared:
        by.name += f" ({by.id})"
    return {by.name for by in shared if by.system == "Moodle"}


def _submission(student: str, assignment: str, own: list[File], namesakes: set[str]) -> Submission:
    """Take the properly placed notebook, or the latest download; never guess between two."""
    row = Submission(student, assignment)
    found = [file for file in own if assignment and file.holds == assignment]
    for file in own:
        if file not in found:
            row.notes.append(f"{file} {file.fault or f'holds {file.holds}, not {assignment}'}")
    if student in namesakes:
        row.notes.append("Moodle gives this name two numbers: two students, or two submissions?")
    if not found:
        return row

    proper = f"{assignment}/{assignment}.ipynb"
    # A download is as late as the student's latest notebook in it.
    dates = {file.sender.download: file.times for file in sorted(found, key=lambda f: f.times)}

    def rank(file: File) -> tuple:
        if not file.sender.system:
            return (str(file) == proper,)
        in_its_place = file.meant in ("", assignment)
        named = PurePath(file.parts[-1]).stem.endswith(assignment)
        return False, in_its_place, file.sender.upload, dates[file.sender.download], named

    best = max(found, key=rank)
    rivals = [file for file in found if file.cells != best.cells]
    others = ", ".join(map(str, rivals))
    if rank(best) in map(rank, rivals):
        row.notes.append(f"several notebooks ({best}, {others}): put one at {student}/{proper}")
        return row
    row.cells = best.cells
    if rivals:
        # Canvas numbers its uploads in order, whereas copying a file can change its date.
        told = row.remarks if best.sender.upload else row.notes
        told.append(f"graded {best} and ignored {others}")
    if best.sender.late:
        row.remarks.append("late, according to Canvas")
    if not best.sender.system and str(best) != proper:
        row.notes.append(f"misnamed: graded {best} in place of {proper}")
    if best.sender.system and not best.sender.download:
        row.folder = best.parts[0]
    return row
