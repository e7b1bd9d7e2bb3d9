"""A course folder, and the running of nbgrader's steps on it."""

import io
import logging
import os
import shutil
import sysconfig
import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.converters import BaseConverter, GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config, PyFileConfigLoader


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
        self.config.CourseDirectory.root = str(self.root)
        # To create its gradebook nbgrader runs `alembic`, even if no environment is activated.
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])

    def path(self, step: str, assignment: str, student: str = "") -> Path:
        """Where nbgrader keeps a notebook at a step such as "release" or "autograded"."""
        return self.root / step / student / assignment / f"{assignment}.ipynb"

    def read(self, step: str, assignment: str, student: str = "") -> NotebookNode:
        return nbformat.read(self.path(step, assignment, student), as_version=4)

    def gradebook(self) -> Gradebook:
        directory = CourseDirectory(config=self.config)
        return Gradebook(directory.db_url, directory.course_id)

    def release(self) -> None:
        """Write the student notebooks. Every build of the book does so: leave the gradebook."""
        shutil.rmtree(self.root / "release", ignore_errors=True)
        for name in self.assignments:
            self.run(
                GenerateAssignment,
                name,
                GenerateAssignment={"no_database": True},
                SaveCells={"enabled": False},
            )

    def register(self, assignment: str) -> None:
        """Record an assignment's present tests and points in the gradebook."""
        try:
            self.run(GenerateAssignment, assignment)
        except CourseError as error:
            if "Cannot add or remove cells" not in str(error):
                raise
            raise CourseError(
                f"cells of {assignment} were added, removed or renamed after it was graded. Undo "
                f"that, or run `nbgrader db assignment remove {assignment} --force` in "
                f"{self.root} and grade again; the marks in marks.csv are kept"
            ) from None

    def run(
        self, step: type[BaseConverter], assignment: str, student: str = ".", **settings: Any
    ) -> None:
        """Run one step of nbgrader; if it fails, append its log to grading.log and raise."""
        config = deepcopy(self.config)
        config.merge(Config(settings))
        directory = CourseDirectory(config=config)

        class OneNotebook(step):
            def init_notebooks(self) -> None:
                # nbgrader's own search reads names as globs, and so loses a student with a [ ].
                folder = self._format_source(assignment, student)
                self.assignments = {folder: [os.path.join(folder, f"{assignment}.ipynb")]}

        # nbgrader catches every exception, and the cause survives only in its log.
        log, text = logging.Logger("nbgrader", logging.ERROR), io.StringIO()
        log.addHandler(logging.StreamHandler(text))
        try:
            with warnings.catch_warnings():
                # SQLAlchemy's remark on the order in which nbgrader adds a new submission.
                warnings.filterwarnings("ignore", "Object of type <Submitted")
                OneNotebook(coursedir=directory, config=config, log=log, force=True).start()
        except NbGraderException as error:
            with open(self.root / "grading.log", "a", encoding="utf-8", errors="replace") as file:
                file.write(text.getvalue())
            causes = [line for line in text.getvalue().splitlines() if "Error: " in line]
            cause = causes[-1].partition("Error: ")[2] if causes else error
            raise CourseError(f"{assignment}: {cause} (see grading.log)") from None


def visible(folder: Path) -> list[Path]:
    """A folder's entries, without those left by editors, file browsers and zip tools."""
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    litter = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
    return [path for path in entries if not path.name.startswith(".") and path.name not in litter]
