"""CSV files that survive a visit to a spreadsheet."""

import csv
import io
from pathlib import Path

from course.folder import CourseError

Row = dict[str, str]

# A spreadsheet reads these as the start of a formula; the apostrophe is the escape itself.
FORMULA_STARTS = ("=", "+", "-", "@", "'")


def write_table(path: Path, columns: list[str], rows: list[Row]) -> None:
    """Write a table in which text stays text. A failed write leaves the old file whole."""
    draft = path.with_name(f".draft-{path.name}")
    with open(draft, "w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_escape(row.get(column, "")) for column in columns] for row in rows)
    draft.replace(path)


def read_table(path: Path, columns: list[str]) -> dict[int, Row]:
    """A table's rows by their numbers in a spreadsheet; none if there is no file."""
    if not path.exists():
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CourseError(f'{path.name} is not UTF-8 text; save it as "CSV UTF-8"') from None
    first = text.partition("\n")[0]
    delimiter = max(",;\t", key=first.count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    records: list[list[str]] = []
    try:
        for record in reader:
            records.append([entry.strip() for entry in record])
    except csv.Error:
        # Read leniently, an open quote would swallow the marks of all the rows below it.
        raise CourseError(
            f"row {len(records) + 1} of {path.name} has a stray double quote; remove it"
        ) from None

    header = [name.lower().replace(" ", "_") for name in records[0]] if records else []
    if wrong := [column for column in columns if header.count(column) != 1]:
        raise CourseError(
            f"the first row of {path.name} must name each of the columns {', '.join(wrong)} "
            f"once, with nothing above it; it reads {first[:100]!r}"
        )
    rows = {}
    for number, record in enumerate(records[1:], start=2):
        if any(record[len(header) :]):
            raise CourseError(
                f"row {number} of {path.name} has too many entries; put double quotes "
                f"round an entry that holds {delimiter!r}"
            )
        entries = dict(zip(header, record))
        rows[number] = {column: _unescape(entries.get(column, "")) for column in columns}
    return rows


def _escape(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def _unescape(text: str) -> str:
    return text[1:] if text == _escape(text[1:]) else text
