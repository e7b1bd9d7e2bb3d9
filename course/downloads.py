"""The files under submitted/, zipped or not, and the names that Moodle and Canvas give them."""

import io
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from time import mktime
from zipfile import BadZipFile, ZipFile, ZipInfo

from course.folder import is_litter, visible
from course.notebooks import Cell, read_cells

LARGEST_FILE = 200 * 2**20
DEEPEST_PATH = 20
UNREADABLE = (OSError, ValueError, RuntimeError, EOFError, BadZipFile, zlib.error)

# A folder for each student, or a prefix of each file. The number changes with the assignment.
MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_.*")
# The student's number, which lasts, and then the file's, which grows with each upload.
CANVAS = re.compile(
    r"(?P<name>\D.*?)(?P<late>_(?i:late))?_(?P<id>[1-9]\d*)_((?P<upload>[1-9]\d*)_.+|(text|link)\.html)"
)


@dataclass
class Sender:
    """Whose a file is. Only a download tells more than the name; `download` is its path."""

    name: str
    system: str = ""
    id: str = ""
    download: tuple[str, ...] = ()
    upload: int = 0
    late: bool = False


@dataclass
class File:
    """A file below submitted/, with its cells or else the `fault` that keeps it from having any."""

    parts: tuple[str, ...]
    # Its own date, then that of any zip round it.
    times: tuple[float, ...]
    cells: list[Cell] = field(default_factory=list)
    fault: str = ""
    sender: Sender = field(init=False)
    # The assignment whose cells it holds, and the one for which it was handed in.
    holds: str = ""
    meant: str = ""

    def __str__(self) -> str:
        return "/".join(self.parts if self.sender.system else self.parts[1:])


def sender(path: tuple[str, ...], assignments: list[str]) -> Sender:
    """The student whom Moodle or Canvas named in a path, or else its first folder."""
    parts = [(path[:i], unicodedata.normalize("NFC", part)) for i, part in enumerate(path)]
    for above, part in parts:
        if found := MOODLE.fullmatch(part):
            return Sender(found["name"], "Moodle", found["id"], above)
    # The outermost name comes last: it may be the download's, such as stat_201_2027_week1.zip.
    for above, part in parts[1:] + parts[:1]:
        # A student's own a1_collocation_2027_12_final.ipynb has the same shape.
        if (found := CANVAS.fullmatch(part)) and found["name"] not in assignments:
            upload = int(found["upload"] or 0)
            return Sender(found["name"], "Canvas", found["id"], above, upload, bool(found["late"]))
    return Sender(path[0])


def files(path: Path, parts: tuple[str, ...]) -> Iterator[File]:
    """Every file at or below a path. Zip files are read where they lie, and never unpacked."""
    if not path.is_dir():
        yield from _opened(parts, (path.lstat().st_mtime,), path.read_bytes)
    elif len(parts) == 1 or not path.is_symlink():
        for entry in visible(path):
            yield from files(entry, (*parts, entry.name))


def _opened(parts: tuple[str, ...], times: tuple, read: Callable[[], bytes]) -> Iterator[File]:
    name = parts[-1].lower()
    try:
        content = read()
        if name.endswith(".zip") and content.startswith(b"PK") and len(parts) <= DEEPEST_PATH:
            archive = ZipFile(io.BytesIO(content), metadata_encoding="utf-8")
            for entry in archive.infolist():
                inner = PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")).parts
                if not (entry.is_dir() or any(map(is_litter, inner))):
                    dates = mktime((*entry.date_time, 0, 0, -1)), *times
                    yield from _opened((*parts, *inner), dates, partial(_read, archive, entry))
        else:
            yield File(parts, times, read_cells(content))
    except UNREADABLE as error:
        corrupt = name.endswith((".ipynb", ".zip"))
        fault = f"is corrupt ({error})" if corrupt else "is not a notebook and was ignored"
        yield File(parts, times, fault=fault)


def _read(archive: ZipFile, entry: ZipInfo) -> bytes:
    if entry.file_size > LARGEST_FILE:
        raise ValueError(f"it unpacks to more than {LARGEST_FILE // 2**20} MB")
    return archive.read(entry)
