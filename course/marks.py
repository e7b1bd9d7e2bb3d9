"""Marks and comments given by hand. marks.csv keeps them all; nbgrader's gradebook follows it.

A copy of the sheet as last written shows which entries the instructor has edited since, in the
sheet or through nbgrader's own tools. No row that holds something typed is ever dropped.
"""

import re
from collections.abc import Iterator
from itertools import chain

from nbformat import NotebookNode
from nbgrader.api import Comment, Grade, Gradebook
from nbgrader.utils import is_solution

from course.collect import Submission
from course.folder import Course, CourseError, digest
from course.notebooks import cell_name
from course.tables import Row, is_garbled, read_table, write_table

NAMES = ["student", "assignment", "question"]
TYPED = ["mark", "comment"]
COLUMNS = [*NAMES, "out_of", *TYPED, "recheck", "key"]


class MarkSheet:
    """The rows of marks.csv by key, with every edit taken in; a CourseError if any is wrong."""

    def __init__(self, course: Course, submissions: list[Submission], gradebook: Gradebook) -> None:
        self.gradebook = gradebook
        self.path = course.root / "marks.csv"
        self.copy = course.record().with_name("marks.csv")
        # An empty row for everything that can take a mark or a comment just now.
        self.blanks: dict[str, Row] = {}
        # The new key for each old one whose student or question now goes by another name.
        self.renamed: dict[str, str] = {}
        sources = {name: course.read("source", name) for name in course.assignments}
        for item in submissions:
            for cell in sources[item.assignment].cells if item.cells else []:
                points = cell.metadata.get("nbgrader", {}).get("points")
                if points is not None or is_solution(cell):
                    row = _blank(item.student, item.assignment, cell_name(cell), points)
                    self.blanks[row["key"]] = row
                    self.renamed[digest(item.folder, item.assignment, cell_name(cell))] = row["key"]

        self.written = {row["key"]: row for row in read_table(self.copy, COLUMNS).values()}
        # A fingerprint of the work that each row was about when the sheet was written.
        self.answers = {key: row.pop("answer") for key, row in self.written.items()}
        self.rows = {key: dict(row) for key, row in self.written.items()}
        self.reviewed: set[str] = set()
        # An edit in the sheet has the last word over one in the gradebook.
        for known, entries in [*_read_gradebook(gradebook), *self._read_sheet()]:
            self._enter(known, entries)
        for old, new in self.renamed.items():
            if row := self.rows.pop(old, {}):
                self._enter(self.blanks[new], {name: row[name] for name in row if row[name]})
                self.answers[new] = self.answers.get(old, "")
        self.save()

    def _read_sheet(self) -> list[tuple[Row, Row]]:
        """For each row of marks.csv, what it is known as and the entries that were edited."""
        table = read_table(self.path, COLUMNS)
        self.columns = list(dict.fromkeys(chain(COLUMNS, *table.values())))
        found, faults, typed = [], [], set()
        for number, row in table.items():
            try:
                known = self._identify(row)
                edits = _edits(row, self.written.get(row["key"]), known["out_of"])
                if not (edits or row["key"] or known["key"] in self.written):
                    raise ValueError("has neither a mark nor a comment")
                if edits.keys() & TYPED:
                    if known["key"] in typed:
                        raise ValueError("repeats an earlier row")
                    typed.add(known["key"])
                found += [(known, edits)] if edits else []
            except ValueError as fault:
                faults.append(f"row {number} ({_title(row)}) {fault}")
        if faults:
            raise CourseError("\n  ".join(["nothing in marks.csv was entered:", *faults]))
        return found

    def _identify(self, row: Row) -> Row:
        """What a row of the sheet is about: go by its key, or by its names if it has none."""
        named = digest(*(row[column] for column in NAMES))
        key = row["key"] or named
        known = self.blanks.get(key) or self.written.get(key) or row | dict.fromkeys(TYPED, "")
        if not known["key"]:
            raise ValueError("names no question of a notebook that was handed in")
        if named == key or named not in self.blanks:
            _check_names(row, known)
        elif key in self.blanks:
            raise ValueError("has the key of another row; an added row needs none")
        else:
            self.renamed[key] = named
        return known

    def _enter(self, known: Row, entries: Row) -> None:
        """Put entries into a row, and print each mark or comment that they replace."""
        row = self.rows.setdefault(known["key"], dict(known))
        for column in TYPED:
            if row[column] not in ("", new := entries.get(column, row[column])):
                print(f"{_title(row)}: the {column} was {row[column]!r} and is now {new!r}")
        row |= entries | {column: row[column] for column in [*NAMES, "key"]}

    def mark(self, key: str) -> float | None:
        """The mark that counts: none if the question is now worth less."""
        mark = self.rows.get(key, {}).get("mark")
        most = self.blanks.get(key, {}).get("out_of", mark)
        return float(mark) if mark and most and float(mark) <= float(most) else None

    def save(self) -> None:
        rows = sorted(self.rows.values(), key=lambda row: (row["assignment"], row["student"]))
        write_table(self.path, self.columns, rows)
        for grade in self.gradebook.db.query(Grade):
            grade.manual_score = self.mark(digest(*_names(grade)))
            grade.needs_manual_grade = grade.auto_score is None and grade.manual_score is None
        for comment in self.gradebook.db.query(Comment):
            row = self.rows.get(digest(*_names(comment)), {})
            comment.manual_comment = row.get("comment") or None
        self.gradebook.db.commit()
        rows = [row | {"answer": self.answers.get(row["key"], "")} for row in rows]
        write_table(self.copy, [*COLUMNS, "answer"], rows)

    def review(self, key: str, cell: NotebookNode, notebook: NotebookNode, pending: bool) -> Row:
        """Bring one question's row up to date with the graded notebook."""
        blank = self.blanks[key]
        row = self.rows.setdefault(key, dict(blank))
        if cell.cell_type == "code":
            answer = digest([cell.source for cell in notebook.cells if cell.cell_type == "code"])
        else:
            answer = digest(cell.source, cell.get("attachments"))
        same = (self.answers.get(key) or answer, row["out_of"]) == (answer, blank["out_of"])
        row["recheck"] = "yes" if row["mark"] and (row["recheck"] or not same) else ""
        row |= {column: blank[column] for column in [*NAMES, "out_of"]}
        self.answers[key] = answer
        if not (pending or _typed(row)):
            del self.rows[key]
        self.reviewed.add(key)
        return row

    def notes(self) -> Iterator[tuple[Row, str]]:
        """After every review: the rows that need the instructor's eye, and why."""
        self.rows = {k: row for k, row in self.rows.items() if k in self.reviewed or _typed(row)}
        for key, row in self.rows.items():
            question = row["question"]
            if key not in self.reviewed:
                yield row, f"marks.csv keeps a row for {question}, which was not graded"
            elif row["mark"] and self.mark(key) is None:
                yield row, f"the mark {row['mark']} does not count: {question} is now worth less"
            elif row["recheck"]:
                yield row, f"{question} changed after it was marked by hand, or its points did"


def _read_gradebook(gradebook: Gradebook) -> Iterator[tuple[Row, Row]]:
    for grade in gradebook.db.query(Grade).filter(Grade.manual_score.isnot(None)):
        yield _blank(*_names(grade), grade.max_score), {"mark": _text(grade.manual_score)}
    for comment in gradebook.db.query(Comment).filter(Comment.manual_comment.isnot(None)):
        if text := comment.manual_comment.replace("\r\n", "\n").strip():
            yield _blank(*_names(comment)), {"comment": text}


def _edits(row: Row, before: Row | None, most: str) -> Row:
    """The entries of a row that were changed. In an added row, an empty entry changes nothing."""
    row = row | {"mark": _tidy(row["mark"]), "recheck": row["recheck"].lower()}
    was = before or dict.fromkeys(COLUMNS, "")
    edits = {column: row[column] for column in row.keys() - {*NAMES, "out_of", "key"}}
    edits = {column: value for column, value in edits.items() if value != was.get(column, "")}
    if _tidy(row["out_of"]) not in ("", was["out_of"], most) and (before or not row["key"]):
        raise ValueError(f"has {row['out_of']} under out_of; the points are set in the source")
    if row["recheck"] not in ("", "yes"):
        raise ValueError(
            f"has {row['recheck']!r} under recheck; erase it, or quote a comment's comma"
        )
    if mark := edits.get("mark"):
        if not most:
            raise ValueError("can take a comment only; marks go to tests and proofs")
        if not (re.fullmatch(r"\d+(\.\d+)?", mark) and float(mark) <= float(most)):
            raise ValueError(f"needs a mark from 0 to {most}, not {mark}")
    if row["mark"].isdigit() and re.fullmatch(r"\d+", edits.get("comment", "")):
        raise ValueError(f"has a number for a comment; is the mark {row['mark']}.{row['comment']}?")
    if is_garbled(row["comment"], was["comment"]):
        raise ValueError('has a garbled comment; restore it, and save the sheet as "CSV UTF-8"')
    if "mark" in edits and (before or not row["key"]):
        edits["recheck"] = ""
    return edits


def _check_names(row: Row, known: Row) -> None:
    """Let a spreadsheet turn the id 007 into 7, or 3-1 into a date; refuse any other change."""
    for column in NAMES:
        new, old = row[column], known[column].strip()
        reformatted = old.isascii() and re.search(r"\d", new) and re.search(r"\d", old)
        if new.casefold() != old.casefold() and not (column == "student" and reformatted):
            raise ValueError(f'has the key of {old!r}; restore that name, and save as "CSV UTF-8"')


def _blank(student: str, assignment: str, question: str, points: float | None = None) -> Row:
    entries = student, assignment, question, "" if points is None else _text(points), "", "", ""
    return dict(zip(COLUMNS, [*entries, digest(student, assignment, question)]))


def _names(entry: Grade | Comment) -> tuple[str, str, str]:
    return entry.student.id, entry.assignment.name, entry.name


def _title(row: Row) -> str:
    return ", ".join(row[column] for column in NAMES)


def _typed(row: Row) -> bool:
    return any(row[column] for column in row.keys() - {*NAMES, "out_of", "recheck", "key"})


def _text(number: float) -> str:
    return f"{number:.15g}"


def _tidy(entry: str) -> str:
    """One spelling for a number, so that saving 4.5 as 4,50 is no edit."""
    try:
        return _text(float(entry.replace(",", ".")))
    except ValueError:
        return entry
