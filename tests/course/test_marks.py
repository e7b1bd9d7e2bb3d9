"""Marking by hand, and grading again."""

import csv
import shutil

import pytest

from course.folder import Course, CourseError
from course.tables import read_table, write_table
from tests.course.classroom import Classroom, cell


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
        writer = csv.DictWriter(file, list(first), delimiter=delimiter)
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
    assert "(Score: 5.5 / 9.0)" in room.feedback("007")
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


def test_changing_a_question_regrades_it_and_keeps_the_marks(room):
    mark(room, mark="2")
    source = room.notebook(step="source", test_double="assert double(3) == 6")
    cell(source, "test-double").metadata.nbgrader.points = 7
    room.save("source/toy/toy.ipynb", source)
    room.run("grade")
    assert outcome(room) == ["graded", "10", "2", "12"]

    source.cells.remove(cell(source, "test-double"))
    room.save("source/toy/toy.ipynb", source)
    assert room.run("release") == 0
    assert room.run("grade") == 1 and "nbgrader db assignment remove toy" in room.output
    with Course(room.root).gradebook() as gradebook:
        gradebook.remove_assignment("toy")
    assert room.run("grade") == 0
    assert outcome(room) == ["graded", "3", "2", "5"]


def test_text_stays_text_in_a_table(tmp_path):
    texts = ["=1+1", "+44", "-x", "@home", "'t Hooft", 'a, "b"\nc', "plain", ""]
    rows = [{"text": text, "other": "1"} for text in texts]
    write_table(tmp_path / "table.csv", ["text", "other"], rows)
    write_table(tmp_path / "indented.csv", ["text"], [{"text": "\t=A1"}])
    assert "'\t=A1" in (tmp_path / "indented.csv").read_text()
    with open(tmp_path / "table.csv", newline="") as file:
        assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in csv.reader(file))
    assert read_table(tmp_path / "table.csv", ["text", "other"]) == dict(enumerate(rows, start=2))


@pytest.mark.parametrize(
    "content, message",
    [
        (b"a,b\n\n1,2,5", "row 3 .* too many entries"),
        (b"a\n1", "columns b once"),
        (b"a,b,b\n1,2,3", "columns b once"),
        (b"Spring term\na,b\n1,2", "nothing above it; it reads 'Spring term'"),
        (b'a,b\n1,"unclosed\n2,3', "row 2 .* stray double quote"),
        (b"a,b\n\xe9", "UTF-8"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, content, message):
    (tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(CourseError, match=message):
        read_table(tmp_path / "table.csv", ["a", "b"])


@pytest.mark.parametrize(
    "text",
    [
        'Mark ,OUT OF\r\n"2,5",6\r\n',
        "out_of\tmark\n6\t2,5",
        "\ufeffmark;out_of;\n2,5;6;",
        'out_of, mark\n6, "2,5"',
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    rows = read_table(tmp_path / "table.csv", ["mark", "out_of"])
    assert rows == {2: {"mark": "2,5", "out_of": "6"}}
