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


def read_table(path: Path, columns: list[str]) -> list[Row]:
    """The rows of a table, with commas or semicolons; none if there is no file."""
    if not path.exists():
        return []
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CourseError(f'{path.name} is not UTF-8 text; save it as "CSV UTF-8"') from None
    delimiter = ";" if ";" in text.partition("\n")[0] else ","
    reader = csv.DictReader(io.StringIO(text), delimiter=delimiter, restval="")
    if lost := [column for column in columns if column not in (reader.fieldnames or [])]:
        raise CourseError(f"{path.name} has lost the columns {', '.join(lost)}; put them back")
    rows = []
    for row in reader:
        if any(row.get(None, [])):
            raise CourseError(
                f"line {reader.line_num} of {path.name} has too many entries; put double quotes "
                f"round an entry that holds '{delimiter}'"
            )
        rows.append({column: _unescape(row[column]) for column in columns})
    return rows


def _escape(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def _unescape(text: str) -> str:
    return text[1:] if text == _escape(text[1:]) else text
