"""Marking by hand, and grading again."""

import codecs
import csv
import shutil

import pytest

from course.folder import Course
from tests.course.classroom import Classroom, cell, nbgrader_cell, read


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("marks")).with_toy()
    room.submit("007", room.solved(double="def double(x):\n return 6", proof="By induction."))
    assert room.run("grade") == 0
    return room


@pytest.fixture
def room(graded, tmp_path):
    shutil.copytree(graded.root, tmp_path, dirs_exist_ok=True)
    return Classroom(tmp_path)


def mark(room, *added, delimiter=",", **changes):
    """Edit the sheet's first row and save it as a spreadsheet would; then grade."""
    first, *others = room.table("marks.csv")
    with open(room.root / "marks.csv", "w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(first | changes), delimiter=delimiter)
        writer.writeheader()
        writer.writerows([first | changes, *others, *added])
    return room.run("grade")


def outcome(room):
    return [room.row("007")[column] for column in ("status", "automatic", "proof", "total")]


def test_a_mark_and_its_comment_reach_the_student_and_last(room):
    assert outcome(room) == ["pending", "3", "pending", "pending"]
    assert mark(room, student="7", mark="2,5", comment="No base case.", delimiter=";") == 0
    assert room.run("grade", "--again") == 0
    assert outcome(room) == ["graded", "3", "2.5", "5.5"]
    assert "No base case." in room.feedback("007")
    assert "Score: 5.5 / 9" in room.feedback("007")
    mark(room, mark="")
    assert outcome(room) == ["pending", "3", "pending", "pending"]


def test_an_unchanged_notebook_is_not_run_again(room):
    executed = room.root / "autograded/007/toy/toy.ipynb"
    before = executed.stat().st_mtime_ns
    room.run("grade")
    assert executed.stat().st_mtime_ns == before


def test_a_resubmission_keeps_the_mark_and_flags_a_changed_proof(room):
    room.submit("007", room.solved(proof="By induction."))
    mark(room, mark="1")
    assert outcome(room) == ["graded", "5", "1", "6"]
    room.submit("007", room.solved(proof="By induction, from n = 0."))
    for _ in range(2):
        room.run("grade")
        assert outcome(room) == ["check", "5", "1", "6"]
        assert "proof changed after it was marked" in room.output
    mark(room, recheck="")
    assert outcome(room) == ["graded", "5", "1", "6"]


def test_a_corrupt_resubmission_shows_no_stale_marks_and_loses_none(room):
    mark(room, mark="4")
    room.submit("007", "")
    room.run("grade")
    assert outcome(room) == ["not graded", "", "", ""]
    assert "Score" not in room.feedback("007")
    room.submit("007", room.solved(proof="By induction."))
    room.run("grade")
    assert outcome(room) == ["graded", "5", "4", "9"]


def test_a_test_can_be_overridden(room):
    mark(room, {"student": "007", "assignment": "toy", "question": "test-double", "mark": "1"})
    room.run("grade")
    assert outcome(room) == ["pending", "4", "pending", "pending"]


def test_a_copied_row_does_not_give_its_mark_to_the_original(room):
    copied = room.table("marks.csv")[0] | {"question": "test-double", "mark": "1"}
    assert mark(room, copied) == 1
    assert "row 3 (007, toy, test-double) has the key of another row" in room.output
    assert outcome(room) == ["pending", "3", "pending", "pending"]


def test_a_mark_given_in_the_gradebook_is_not_overwritten(room):
    mark(room, mark="1")
    with Course(room.root).gradebook() as gradebook:
        gradebook.find_grade("proof", "toy", "toy", "007").manual_score = 3
        gradebook.db.commit()
    room.run("grade")
    assert outcome(room) == ["graded", "3", "3", "6"]
    assert room.table("marks.csv")[0]["mark"] == "3"


@pytest.mark.parametrize("entry", ["5", "-1", "nan", "good"])
def test_an_impossible_mark_is_refused_and_the_sheet_left_alone(room, entry):
    assert mark(room, mark=entry) == 1
    assert "row 2 (007, toy, proof) needs a mark from 0 to 4" in room.output
    assert entry in (room.root / "marks.csv").read_text(encoding="utf-8-sig")
    assert outcome(room) == ["pending", "3", "pending", "pending"]


def test_only_a_new_mark_or_erasing_the_word_ends_a_recheck(room):
    mark(room, mark="2.5")
    room.submit("007", room.solved(proof="Another proof."))
    room.run("grade")
    mark(room, mark="2,50", comment="Seen before.", delimiter=";")
    assert outcome(room) == ["check", "5", "2.5", "7.5"]
    mark(room, mark="3")
    assert outcome(room) == ["graded", "5", "3", "8"]
    assert "the mark was '2.5' and is now '3'" in room.output


@pytest.mark.parametrize(
    "line, message",
    [
        ("007,toy,test-double,,1,5", "is the mark 1.5?"),
        ("007,toy,test-double,,1,Close, but no", "'but no' under recheck"),
        ("007,toy,test-double,1", "has 1 under out_of"),
        ("007,toy,test-double,2", "neither a mark nor a comment"),
        ("007,toy,double,,1", "can take a comment only"),
        ("008,toy,proof,,1", "names no question"),
        ("007,toy,proof,,1\n007,toy,proof,,2", "repeats an earlier row"),
    ],
)
def test_a_slip_in_an_added_row_is_refused(room, line, message):
    with open(room.root / "marks.csv", "a", encoding="utf-8") as file:
        file.write(line)
    assert room.run("grade") == 1 and message in room.output
    assert line in (room.root / "marks.csv").read_text("utf-8")


def test_comments_need_no_mark_and_reach_the_student(room):
    names = {"student": "007", "assignment": "toy"}
    added = [
        names | {"question": name, "comment": f"On {name}."} for name in ("double", "test-square")
    ]
    mark(room, *added, comment="Come and see me.")
    room.run("grade")
    assert outcome(room) == ["pending", "3", "pending", "pending"]
    comments = [row["comment"] for row in room.table("marks.csv")]
    assert comments == ["Come and see me.", "On double.", "On test-square."]
    assert all(comment in room.feedback("007") for comment in comments)


def test_an_added_comment_does_not_withdraw_the_mark(room):
    mark(room, mark="1.3333333")
    mark(room, {"student": "007", "assignment": "toy", "question": "proof", "comment": "Short."})
    [row] = room.table("marks.csv")
    assert (row["mark"], row["comment"]) == ("1.3333333", "Short.")


def test_a_column_of_ones_own_is_kept_and_stays_private(room):
    mark(room, **{"Second Marker": "agreed"})
    room.run("grade")
    assert room.table("marks.csv")[0]["Second Marker"] == "agreed"
    assert "agreed" not in room.feedback("007")


@pytest.mark.parametrize("lost", [["marks.csv"], ["gradebook.db", ".records", "autograded"]])
def test_marks_survive_the_loss_of_the_sheet_or_of_all_but_the_sheet(room, lost):
    mark(room, mark="2", comment="Half of it.")
    for name in lost:
        (room.root / name).rename(room.root / f"lost-{name}")
    assert room.run("grade") == 0
    assert outcome(room) == ["graded", "3", "2", "5"]
    assert "Half of it." in room.feedback("007")


def test_marks_typed_while_grading_runs_are_kept(room, monkeypatch):
    def register_and_type(course, name, register=Course.register):
        register(course, name)
        with open(room.root / "marks.csv", "a", encoding="utf-8") as file:
            file.write("007,toy,proof,,4\n")

    monkeypatch.setattr(Course, "register", register_and_type)
    room.run("grade")
    assert outcome(room) == ["graded", "3", "4", "7"]


@pytest.mark.parametrize("name", ["grades.csv", "marking/toy.ipynb"])
def test_a_report_that_was_edited_is_set_aside(room, name):
    path = room.root / name
    path.write_bytes(path.read_bytes().replace(b"007", b"007 (ask Ann)"))
    for _ in range(2):
        room.run("grade")
    [kept] = path.parent.glob("*-edited-*")
    assert b"ask Ann" in kept.read_bytes() and b"ask Ann" not in path.read_bytes()


def test_a_marking_notebook_that_was_only_saved_is_not(room):
    notebook = read(room.root / "marking/toy.ipynb")
    notebook.metadata.language_info = {"name": "python", "version": "3.11"}
    room.save("marking/toy.ipynb", notebook)
    room.run("grade")
    assert [path.name for path in (room.root / "marking").iterdir()] == ["toy.ipynb"]


@pytest.mark.parametrize("points, proof", [(2, "pending"), (8, "3")])
def test_a_mark_is_flagged_when_its_points_change(room, points, proof):
    mark(room, mark="3")
    room.edit(lambda source: cell(source, "proof").metadata.nbgrader.update(points=points))
    assert room.run("grade") == 0
    assert outcome(room)[:3] == ["check", "3", proof]
    assert room.table("marks.csv")[0]["mark"] == "3"
    mark(room, mark="2")
    assert outcome(room) == ["graded", "3", "2", "5"]


def test_cells_can_be_added_and_removed_after_marking(room):
    override = {"student": "007", "assignment": "toy", "question": "test-double", "mark": "1"}
    mark(room, override)
    with Course(room.root).gradebook() as gradebook:
        gradebook.find_grade("proof", "toy", "toy", "007").manual_score = 2
        gradebook.db.commit()

    def replace_a_test(source):
        source.cells[3] = nbgrader_cell("test-new", "assert double(3) == 6", grade=True, points=7)

    room.edit(replace_a_test)
    assert room.run("grade") == 0
    assert outcome(room) == ["check", "10", "2", "12"]
    assert room.row("007")["notes"] == "marks.csv keeps a row for test-double, which was not graded"


def test_extra_credit_is_not_lost_to_a_new_cell(room):
    with Course(room.root).gradebook() as gradebook:
        gradebook.find_grade("test-square", "toy", "toy", "007").extra_credit = 1
        gradebook.db.commit()
    room.edit(lambda source: source.cells.append(nbgrader_cell("new", "", grade=True, points=1)))
    for _ in range(2):
        assert room.run("grade") == 1 and "extra credit of 007" in room.output


def test_a_fault_in_the_source_leaves_the_gradebook_alone(room):
    room.edit(double="### BEGIN SOLUTION")
    assert room.run("grade") == 1 and "no end solution statement" in room.output
    with Course(room.root).gradebook() as gradebook:
        assert gradebook.find_submission("toy", "007").score == 3


def test_the_marks_of_a_renamed_student_are_kept_and_can_follow(room):
    mark(room, mark="2", comment="Half of it.")
    (room.root / "submitted/007").rename(room.root / "submitted/bond")
    with Course(room.root).gradebook() as gradebook:
        gradebook.remove_assignment("toy")
    for _ in range(2):
        assert room.run("grade") == 0
    assert "marks.csv keeps a row for proof" in room.row("007")["notes"]
    assert "if the student was renamed, change the name" in room.row("007")["notes"]
    assert room.row("bond")["status"] == "pending"
    assert "marks.csv" not in room.feedback("bond")
    mark(room, student="bond")
    assert [(row["student"], row["status"], row["total"]) for row in room.table()] == [
        ("bond", "graded", "5")
    ]
    assert "Half of it." in room.feedback("bond")


@pytest.mark.parametrize("page", ["cp1251", "cp1252"])
def test_garbled_text_is_not_taken_back(room, page):
    mark(room, comment="Нет базы индукции")
    assert (room.root / "marks.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert (room.root / "grades.csv").read_bytes().startswith(codecs.BOM_UTF8)
    for garbled in "Нет базы индукции".encode().decode(page, "replace"), "??? ???? ????????":
        assert mark(room, comment=garbled) == 1 and "garbled comment" in room.output
    assert mark(room, comment="Верно") == 0
    assert mark(room, student="Bond") == 1 and "has the key of '007'" in room.output
