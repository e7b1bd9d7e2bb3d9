"""One class in which everything goes wrong. The toy assignment is worth 2 + 3 automatic points."""

import json
import shutil
import sys
from copy import deepcopy

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from tests.course.classroom import RIGHT, Classroom, cell, with_cell

BODIES = {
    "looper": "while True:\n  try: __import__('time').sleep(9)\n  except BaseException: pass",
    "flooder": "while True: print('x' * 100_000, flush=True)",
    "crasher": "__import__('os')._exit(1)",
    "quitter": "exit()",
    "importer": "import my_own_helpers",
    "reader": "return 2 * x + len(open('mine.csv').read())",
    "wrong": "return x + 2",
    "memoriser": "print('given', x)\nreturn 6",
}


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("mishaps"), timeout=8).with_toy()
    bodies = BODIES | ({"hog": "return bytearray(5 * 2**30)"} if sys.platform == "linux" else {})
    for student, body in bodies.items():
        room.submit(student, room.solved(double="def double(x):\n " + body.replace("\n", "\n ")))

    edited = room.solved(double="def double(x):\n return 7", test_double="pass")
    cell(edited, "test-double").metadata.tags = ["skip-execution"]
    edited.cells[4:6] = [new_code_cell(RIGHT["square"])]
    edited.cells.insert(3, deepcopy(cell(edited, "double")))
    edited.cells.append(new_markdown_cell("A proof in a cell of its own."))
    room.submit("editor", edited)

    room.submit("scribbler", with_cell(room.solved(), 3, "import os; os._exit(1)"))

    # The helper was defined, used and deleted, so the test passed when it was saved.
    forgetful = room.solved(double="def double(x):\n return helper(x)")
    cell(forgetful, "test-double").execution_count = 7
    forgetful.cells.insert(0, new_markdown_cell("My proof: $x^2 = |x|^2$."))
    room.submit("forgetful", forgetful)

    mangled = room.solved()
    mangled.cells.insert(0, new_markdown_cell("![](attachment:a.png)"))
    mangled.cells[0].attachments = {"a.png": 5}
    room.submit("mangled", json.dumps(mangled))

    room.save("submitted/renamer/Homework 1/toy (1).ipynb", room.solved())
    room.save("submitted/undecided/toy/first.ipynb", room.solved())
    room.save("submitted/undecided/toy/second.ipynb", room.notebook())
    room.submit("corrupt", '{"cells": [{"cell_ty')
    room.submit("foreign", '{"cells": []}')
    room.save("submitted/printer/toy/toy.pdf", "%PDF")
    room.save("submitted/loose.ipynb", room.solved())
    room.save("submitted/absent/.DS_Store", "")
    assert room.run("grade") == 0
    return room


@pytest.mark.parametrize(
    "student, automatic, note",
    [
        ("looper", "3", "timeout (an infinite loop?) in test-double"),
        ("flooder", "3", "flood of output (an infinite loop?) in test-double"),
        ("crasher", "3", "kernel crash in test-double"),
        ("scribbler", "5", "kernel crash in added-cell-1"),
        ("quitter", "3", "kernel crash in test-double"),
        ("importer", "3", "not installed in test-double"),
        ("reader", "3", "a file that is not part of the assignment in test-double"),
        ("forgetful", "3", "saved as passing, but NameError when run from the top: test-double"),
        ("forgetful", "3", "the proof is blank, but there is mathematics or a picture in added"),
        ("editor", "3", "cells not as in the present release: test-double"),
        ("renamer", "5", "misnamed: graded Homework 1/toy (1).ipynb"),
    ],
)
def test_a_mishap_is_named_and_costs_only_its_own_question(room, student, automatic, note):
    row = room.row(student)
    assert (row["status"], row["automatic"]) == ("check", automatic)
    assert note in row["notes"]
    assert f"{student}, toy: {row['notes']}" in room.output
    assert note in room.feedback(student)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")
def test_memory_is_limited(room):
    assert room.row("hog")["notes"] == "out of memory in test-double"


@pytest.mark.parametrize(
    "student, status, note",
    [
        ("corrupt", "not graded", "toy/toy.ipynb is corrupt"),
        ("mangled", "not graded", "could not be run"),
        ("foreign", "not graded", "none of the cells"),
        ("undecided", "not graded", "several notebooks"),
        ("printer", "not graded", "toy/toy.pdf is not a notebook"),
        ("absent", "missing", "no notebook"),
    ],
)
def test_what_cannot_be_graded_is_not_a_zero(room, student, status, note):
    row = room.row(student)
    assert (row["status"], row["automatic"], row["total"]) == (status, "", "")
    assert note in row["notes"]
    assert f"{student}, toy: {row['notes']}" in room.output
    assert note in room.feedback(student)


def test_a_file_outside_any_students_folder_is_reported(room):
    assert "in no student's folder" in room.row("loose.ipynb", "")["notes"]


def test_a_wrong_answer_needs_no_note(room):
    row = room.row("wrong")
    assert (row["status"], row["total"], row["notes"]) == ("graded", "3", "")


def test_an_unmarked_proof_is_pending(room):
    assert room.row("editor")["proof"] == room.row("editor")["total"] == "pending"
    assert "A proof in a cell of its own." in (room.root / "marking/toy.ipynb").read_text("utf-8")
    assert "proof is pending" in room.feedback("editor")
    assert "Score: 3 / 5" in room.feedback("editor")
    assert room.row("wrong")["proof"] == "0"


def test_feedback_says_what_failed_and_gives_nothing_away(room):
    assert "AssertionError: Try 3 by hand." in room.feedback("wrong")
    assert "a hidden test with other inputs failed" in room.feedback("memoriser")
    for page in (room.root / "feedback").rglob("*.html"):
        body = page.read_text(encoding="utf-8").rpartition("</head>")[2]
        for secret in "HIDDEN", "SECRET", "1234", "2468", "isclose", "MODEL", "RUBRIC":
            assert secret not in body, page


@pytest.mark.parametrize(
    "set_up, cause",
    [("import no_such_thing", "ModuleNotFoundError"), ("while True: pass", "CellTimeoutError")],
)
def test_a_failed_set_up_is_not_the_students_zero(tmp_path, set_up, cause):
    room = Classroom(tmp_path, timeout=4).with_toy()
    room.submit("ann", room.solved())
    room.edit(set_up=set_up)
    assert room.run("grade") == 0
    assert room.row("ann")["status"] == "not graded"
    assert f"set-up failed with {cause}" in room.row("ann")["notes"]


def test_the_courses_own_faults_fail_the_command(tmp_path):
    room = Classroom(tmp_path)
    assert room.run("release") == 1 and "is not a course" in room.output
    room.with_toy()
    assert room.run("grade") == 0 and "Nothing to grade" in room.output
    assert not (tmp_path / "gradebook.db").exists()

    room.edit(double="### BEGIN SOLUTION")
    assert room.run("release") == 1 and "no end solution statement" in room.output
    shutil.copy(tmp_path / "source/toy/toy.ipynb", tmp_path / "source/toy/backup.ipynb")
    assert room.run("release") == 1 and "must hold one notebook" in room.output
    (tmp_path / "source/toy/backup.ipynb").unlink()
    room.save("source/toy/toy.ipynb", "<<<<<<< HEAD")
    assert room.run("grade") == 1 and "is not a readable notebook" in room.output
