"""What nbval cannot see: missing outputs, a chapter's shape, and whether nbval itself bites."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import colloc_lib

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "chapters").glob("*.ipynb"))
CHAPTERS = [path for path in NOTEBOOKS if path.name[0].isdigit()]
INFLATE_VARIANCE = """
_Model = type(collocate(Gaussian(), [0.0], [0.0]))
_variance = _Model.variance
_Model.variance = lambda self, target: 1.05 * _variance(self, target)
"""


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def cells(path, kind):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def prose(path):
    return "\n".join(cell.source for cell in cells(path, "markdown"))


def storage_faults(code):
    """Signs that these cells were not run once, cleanly, from top to bottom."""
    for count, cell in enumerate(code, start=1):
        if cell.execution_count != count:
            yield f"cell {count} was not run in order"
        displays = re.search(r"^(print|show|slider|check_identity)\(", cell.source, re.MULTILINE)
        if displays and not cell.outputs:
            yield f"cell {count} has lost its output"
        if any(out.output_type == "error" or out.get("name") == "stderr" for out in cell.outputs):
            yield f"cell {count} holds an error or a warning"
        if any(
            tag.startswith(("nbval", "raises", "skip")) for tag in cell.metadata.get("tags", [])
        ):
            yield f"cell {count} is excused from its check"
        if "NBVAL_" in cell.source:
            yield f"cell {count} is excused from its check"


@each(NOTEBOOKS)
def test_outputs_are_stored(path):
    assert list(storage_faults(cells(path, "code"))) == []


def test_stripped_outputs_are_noticed():
    code = cells(CHAPTERS[0], "code")
    for cell in code:
        cell.outputs = []
    assert any("lost its output" in fault for fault in storage_faults(code))


@each(CHAPTERS)
def test_chapter_has_its_shape(path):
    text = prose(path)
    bundles = [out.get("data", {}) for cell in cells(path, "code") for out in cell.outputs]
    assert sum("image/png" in bundle for bundle in bundles) >= 5
    assert any('type="range"' in bundle.get("text/html", "") for bundle in bundles)
    assert any(r"\checkmark" in bundle.get("text/latex", "") for bundle in bundles)
    assert re.findall(r"^## (.+)", text, re.MULTILINE)[-2:] == ["Summary", "Exercises"]

    exercises = re.findall(r":label: (ex-\S+)", text)
    assert len(exercises) >= 6
    assert re.findall(r"\{solution(?:-start)?\} (\S+)\n:class: dropdown", text) == exercises


@each(CHAPTERS)
def test_every_result_is_proved_checked_and_indexed(path):
    text, index = prose(path), (ROOT / "chapters/results.md").read_text(encoding="utf-8")
    stated = re.findall(r"\{prf:(?:theorem|lemma|proposition|corollary)\}", text)
    names = re.findall(r":label: thm-(\S+)", text)
    assert 0 < len(stated) == len(names) <= text.count("{prf:proof}")
    for name in names:
        assert f"(check-{name})=" in text
        assert re.search(rf"`thm-{name}`.*<check-{name}>", index), f"{name} is not in the index"


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "chapters/api.md").read_text(encoding="utf-8")
    assert set(colloc_lib.__all__) <= set(re.findall(r"auto\w+:: colloc_lib\.(\w+)", reference))


def test_nbval_catches_a_variance_that_is_five_percent_off(tmp_path):
    shutil.copytree(ROOT / "colloc_lib", tmp_path / "colloc_lib")
    with (tmp_path / "colloc_lib/__init__.py").open("a") as module:
        module.write(INFLATE_VARIANCE)
    sanitise = ["--nbval-sanitize-with", ROOT / "tests/nbval_sanitize.cfg"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-x", "--nbval", "--nbval-current-env", *sanitise]
        + [shutil.copy(ROOT / "chapters/03_error_formula.ipynb", tmp_path)],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert re.search(r"1 failed, \d+ passed", result.stdout), result.stdout
    assert re.search("outputs differ|AssertionError", result.stdout), result.stdout
