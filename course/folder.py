"""A course folder, and the running of nbgrader's steps on it."""

import hashlib
import os
import shutil
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import NotebookExporter
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import rmtree
from traitlets.config import PyFileConfigLoader

from course.notebooks import read_cells


class CourseError(Exception):
    """Something that the instructor can mend; the message says how."""


class Course:
    """The folder that holds `nbgrader_config.py` and `source/<name>/<name>.ipynb`."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.settings = self.root / "nbgrader_config.py"
        self.assignments = [path.name for path in visible(self.root / "source") if path.is_dir()]
        if not (self.settings.is_file() and self.assignments):
            raise CourseError(f"{root} is not a course: it needs nbgrader_config.py and source/")
        for name in self.assignments:
            source = self.path("source", name)
            # nbgrader would release a stray copy too, whether or not its solutions are marked.
            if list(source.parent.glob("*.ipynb")) != [source]:
                raise CourseError(f"source/{name} must hold one notebook, named {source.name}")
        self.config = PyFileConfigLoader(str(self.settings)).load_config()
        self.directory = CourseDirectory(config=self.config, root=str(self.root))
        # To create its gradebook nbgrader runs `alembic`, even if no environment is activated.
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])

    def path(self, stage: str, assignment: str, student: str = "") -> Path:
        """Where nbgrader keeps a notebook at a stage such as "release" or "autograded"."""
        return self.root / stage / student / assignment / f"{assignment}.ipynb"

    def read(self, stage: str, assignment: str, student: str = "") -> NotebookNode:
        path = self.path(stage, assignment, student)
        try:
            return nbformat.reads(path.read_text("utf-8"), as_version=4)
        except (ValueError, nbformat.ValidationError) as error:
            raise CourseError(f"{path} is not a readable notebook: {error}") from None

    def gradebook(self) -> Gradebook:
        return Gradebook(self.directory.db_url, self.directory.course_id)

    def release(self) -> None:
        """Write the student notebooks. Every build of the book does so: leave the gradebook."""
        shutil.rmtree(self.root / "release", ignore_errors=True)
        for name in self.assignments:
            self._generate(name, in_gradebook=False)

    def register(self, assignment: str) -> None:
        """Record an assignment's present tests and points in the gradebook.

        nbgrader lets no cell be added or removed while it holds submissions, so those are then
        forgotten and graded afresh. The marks given by hand come back from marks.csv.
        """
        # A fault in the source shows here, so that it is not taken for that refusal.
        self._generate(assignment, in_gradebook=False)
        with self.gradebook() as gradebook:
            gradebook.update_or_create_assignment(assignment)
            try:
                self._generate(assignment, in_gradebook=True)
            except CourseError as refusal:
                for item in gradebook.assignment_submissions(assignment):
                    if any(grade.extra_credit for work in item.notebooks for grade in work.grades):
                        advice = f"Make the extra credit of {item.student_id} a mark first"
                        raise CourseError(f"{refusal}. {advice}, or it would be lost") from None
                    gradebook.remove_submission(assignment, item.student_id)
                self._generate(assignment, in_gradebook=True)

    def _generate(self, assignment: str, in_gradebook: bool) -> None:
        self.config.SaveCells.enabled = in_gradebook
        steps = GenerateAssignment(config=self.config).preprocessors
        self.run(steps, self.read("source", assignment), "release", assignment)

    def run(
        self, steps: list[Any], notebook: NotebookNode, stage: str, name: str, student: str = ""
    ) -> None:
        """Pass a notebook through nbgrader's steps, in a fresh copy of its assignment's folder.

        nbgrader's converters would do this too, but they read paths as patterns, which fails on
        Windows or for a name with a [ ], and their errors name no cause.
        """
        path = self.path(stage, name, student)
        if path.parent.exists():
            rmtree(path.parent)
        ignore = shutil.ignore_patterns("*.ipynb", *self.directory.ignore)
        shutil.copytree(self.root / "source" / name, path.parent, ignore=ignore)
        names = dict(assignment=name, notebook=name, student=student, db_url=self.directory.db_url)
        resources = {"nbgrader": names, "metadata": {"path": str(path.parent)}}
        exporter = NotebookExporter(config=self.config, default_preprocessors=[])
        for step in steps:
            exporter.register_preprocessor(step)
        try:
            text, _ = exporter.from_notebook_node(notebook, resources)
        except Exception as error:  # The steps' errors have no common class.
            raise CourseError(f"{name}: {error}") from error
        path.write_text(text, "utf-8")

    def record(self, *names: str) -> Path:
        """A file in which to note how something stood at the last grading."""
        (self.root / ".records").mkdir(exist_ok=True)
        return self.root / ".records" / digest(*names)

    @contextmanager
    def rewriting(self, path: Path) -> Iterator[None]:
        """Around the writing of a report: set the old one aside if it was edited by hand."""
        record = self.record("written", path.name)
        if path.exists() and record.exists():
            content = _wording(path)
            if content != record.read_text("ascii"):
                kept = path.replace(path.with_stem(f"{path.stem}-edited-{content[1:7]}"))
                print(f"{path.name} was edited, which changes no mark. That copy is {kept.name}")
        path.parent.mkdir(exist_ok=True)
        yield
        record.write_text(_wording(path), "ascii")


def _wording(path: Path) -> str:
    """A file's fingerprint. JupyterLab saves new metadata into a notebook that is only read."""
    try:
        return digest([cell.text for cell in read_cells(path.read_bytes())])
    except ValueError:
        return digest(path.read_bytes())


def digest(*parts: object) -> str:
    """A short fingerprint. It starts with a letter, so no spreadsheet takes it for a number."""
    return "k" + hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def is_litter(name: str) -> bool:
    """Whether an editor, a file browser, a zip tool or nbgrader left a file of this name."""
    known = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "timestamp.txt"}
    return name.startswith(".") or name in known


def visible(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in entries if not is_litter(path.name)]
