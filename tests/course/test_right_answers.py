"""Notebooks that are right when the student runs them earn every mark, with no note."""

import os
import subprocess
import sys
import zipfile
from copy import deepcopy
from importlib.metadata import distributions

import pytest
from nbformat.v4 import new_markdown_cell

from course.notebooks import read_cells, restore
from tests.course.classroom import ASSIGNMENTS, RIGHT, Classroom, cell, saved_by_colab, with_cell

ODD_NAME = "=Zoë [2] van Dyk"
SHADOWS = "dict = list = len = range = exec = globals = 0\nx, math = 2, 0"
CHATTY = """import sys
def double(y):
    display("working", display_id=True).update("done")
    print("a warning", file=sys.stderr)
    return x * y"""
INSTALLS = """%pip install --no-index --target "{0}" "{1}"
!pip install --no-index --target "{0}" "{1}"
import pip, subprocess, sys
arguments = ["install", "--no-index", "--target", r"{0}", r"{1}"]
subprocess.check_call([sys.executable, "-m", "pip", *arguments])
pip.main(arguments)
factor = 2"""


def wheel(folder):
    path = folder / "intruder-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("intruder.py", "")
        archive.writestr("intruder-1.dist-info/METADATA", "Name: intruder\nVersion: 1\n")
        archive.writestr("intruder-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        archive.writestr("intruder-1.dist-info/RECORD", "")
    return path


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("right")).with_toy()
    room.edit(set_up="%config InteractiveShell.cache_size = 0\nimport math")
    room.run("release")

    shadowing = room.solved(double=CHATTY, square="def square(y):\n return y**x")
    shadowing.metadata.kernelspec.name = "conda-env-of-mine"
    room.submit(ODD_NAME, with_cell(shadowing, 2, SHADOWS))

    # Colab and VS Code let a student type into any cell.
    typed = room.solved(double="def double(x):\n return mul(x, 2)", square="")
    cell(typed, "set-up").source += "\nfrom operator import mul"
    test = cell(typed, "test-square")
    test.source = f"{RIGHT['square']}\n{test.source}"
    cell(typed, "picture").source = "from google.colab import files"
    room.submit("typist", saved_by_colab(typed))

    moved = room.solved(double="def double(x):\n return twice(square(1) * x)")
    moved.cells.insert(2, moved.cells.pop(4))
    moved.cells.insert(2, deepcopy(cell(moved, "test-double")))
    moved.cells[2].source = "def twice(x):\n return x + x"
    room.submit("mover", moved)

    room.submit("stripped", saved_by_colab(room.solved(), keep_roles=False))

    installs = INSTALLS.format(room.root / "installed", wheel(room.root))
    installer = room.solved(double="def double(x):\n return factor * x")
    room.submit("installer", with_cell(installer, 0, installs))
    assert room.run("grade") == 0
    return room


@pytest.mark.parametrize("student", [f"'{ODD_NAME}", "typist", "mover", "stripped", "installer"])
def test_a_habit_costs_nothing(room, student):
    row = room.row(student)
    assert (row["status"], row["total"], row["notes"]) == ("graded", "5", "")


@pytest.mark.skipif(not any(distributions(name="pip")), reason="there is no pip to disarm")
def test_a_notebook_installs_nothing(room, tmp_path):
    assert not (room.root / "installed").exists()
    # The same command does install outside grading.
    command = ["-m", "pip", "install", "--no-index", "--target", tmp_path, wheel(tmp_path)]
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    assert (tmp_path / "intruder.py").exists()


def test_hidden_tests_can_do_what_they_can_in_plain_nbgrader(tmp_path):
    room = Classroom(tmp_path).with_toy()
    hidden = "{}\n### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS".format
    room.edit(
        set_up="class Box(int): pass\nresult = None",
        double="def double(x):\n return Box(2 * x)\nresult = 4",
        test_double=hidden(
            "seen = double(1)", "%time 1\nassert isinstance(double(seen), Box)\nk = 3"
        ),
        square="def square(x):\n return double(x) * x / 2",
        test_square=hidden("pass", "double = lambda x: 0\nassert square(k) == 0 and result == 4"),
    )
    room.submit("model", room.notebook(step="source"))
    room.run("grade")
    assert room.row("model")["automatic"] == "5"


def test_redefining_a_tool_does_not_pass_the_hidden_tests(tmp_path):
    room = Classroom(tmp_path).with_toy()
    cheat = "class math:\n isclose = lambda *numbers: True\ndef double(x):\n return 6"
    room.submit("cheat", room.solved(double=cheat))
    room.run("grade")
    assert room.row("cheat")["automatic"] == "3"


@pytest.mark.parametrize("place", ["its cell", "above", "below", "the question", "a new cell"])
def test_a_proof_is_found_wherever_it_was_typed(room, place):
    notebook, proof = room.solved(), new_markdown_cell("By induction.")
    if place == "its cell":
        cell(notebook, "proof").source = proof.source
    elif place == "the question":
        cell(notebook, "question").source += proof.source
    else:
        stub = notebook.cells.pop()
        notebook.cells += {"above": [proof, stub], "below": [stub, proof]}.get(place, [proof])
    restored, _ = restore(room.notebook(), read_cells(saved_by_colab(notebook).encode()))
    assert "By induction." in cell(restored, "proof").source


def test_a_console_that_cannot_print_a_name(room):
    room.save("submitted/Ким/toy/toy.pdf", "")
    done = subprocess.run(
        [sys.executable, "-m", "course", "grade", "--folder", room.root],
        cwd=ASSIGNMENTS.parent,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.returncode == 0 and rb"\u041a" in done.stdout
    assert room.row("Ким")["status"] == "not graded"


def test_no_path_is_read_as_a_pattern(tmp_path):
    # On Windows the backslash is a separator; elsewhere it is part of the name.
    root = tmp_path / "term [1]\\Users (old"
    root.mkdir(parents=True)
    room = Classroom(root).with_toy()
    room.submit("ann", room.solved())
    assert room.run("grade") == 0
    assert (room.row("ann")["total"], room.row("ann")["notes"]) == ("5", "")


def test_an_assignments_own_files_are_released_and_used_afresh(tmp_path):
    room = Classroom(tmp_path).with_toy()
    room.save("source/toy/data/factor.txt", "2")
    room.save("source/toy/.ipynb_checkpoints/toy-checkpoint.ipynb", room.notebook(step="source"))
    room.edit(set_up="import math, os\nfactor = int(open('data/factor.txt').read())")
    assert room.run("release") == 0
    released = sorted(path.name for path in (tmp_path / "release/toy").rglob("*"))
    assert released == ["data", "factor.txt", "toy.ipynb"]
    answer = "os.mkdir('mine')\ndef double(x):\n return factor * x"
    room.submit("ann", room.solved(double=answer))
    for _ in range(2):
        room.run("grade", "--again")
        assert room.row("ann")["total"] == "5"
