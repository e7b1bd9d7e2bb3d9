"""The six real assignments, released and graded by nbgrader."""

import re

import pytest

from course.notebooks import is_proof, is_test
from tests.course.classroom import NAMES, Classroom, cell

FIRST = NAMES[0]
HEAD = "def collocation(kernel, sites, y, targets, noise):\n"
MEMORISED = f"""{HEAD}\
    if len(targets) == 5:
        return [2, -2, 1, 0, -2], 12**0.5
    return ([1], 1) if np.ndim(noise) == 0 else ([2.25], 2.25)
"""
BORROWED = f"""from colloc_lib.collocation.model import collocate as mine

class Wrapped(cl.Kernel):
    def __init__(self, function):
        self.function = function

    def matrix(self, a, b):
        return self.function(a, b)

{HEAD}\
    model = mine(Wrapped(kernel), sites, y, noise=noise)
    return model.predict(targets), model.norm
"""


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("assignments")).with_assignments(*NAMES)
    for name in NAMES:
        room.submit("model", room.notebook(name, "source"), name)
        room.submit("blank", room.notebook(name), name)
    # A typical mistake: y @ c is the squared norm for exact data only.
    model = cell(room.notebook(FIRST, "source"), "collocation").source
    mistaken = model.replace("coefficients @ gram @ coefficients", "y @ coefficients")
    for student, code in [("mistaken", mistaken), ("memoriser", MEMORISED), ("borrower", BORROWED)]:
        room.submit(student, room.notebook(FIRST, collocation=code), FIRST)
    assert room.run("grade") == 0
    return room


@pytest.mark.parametrize("name", NAMES)
def test_the_model_earns_every_automatic_mark_and_the_blank_none(room, name):
    model, blank = room.row("model", name), room.row("blank", name)
    assert (model["automatic"], model["total"], model["notes"]) == ("24", "pending", "")
    assert (blank["automatic"], blank["total"], blank["notes"]) == ("0", "0", "")
    assert model["out_of"] == "30"


@pytest.mark.parametrize(
    "student, marks, feedback",
    [
        ("mistaken", "3", "with noise it is not y @ c"),
        ("memoriser", "0", "a hidden test with other inputs failed"),
        ("borrower", "0", "your code calls colloc_lib"),
    ],
)
def test_each_kind_of_answer_earns_what_it_should(room, student, marks, feedback):
    assert room.row(student, FIRST)["automatic"] == marks
    assert feedback in room.feedback(student, FIRST)


def test_an_infinite_loop_costs_its_own_question(tmp_path):
    room = Classroom(tmp_path, timeout=12).with_assignments(FIRST)
    looping = "def chain_term(q, before, after):\n    while True:\n        pass"
    room.submit("looper", room.notebook(FIRST, "source", chain_term=looping), FIRST)
    assert room.run("grade") == 0
    row = room.row("looper", FIRST)
    assert row["automatic"] == "21"
    assert row["notes"] == "timeout (an infinite loop?) in test-chain-identity"


@pytest.mark.parametrize("name", NAMES)
def test_a_release_holds_no_solution_hidden_test_or_rubric(room, name):
    source, released = room.notebook(name, "source"), room.notebook(name)
    secret = re.compile(r"[#= ]*BEGIN (SOLUTION|HIDDEN TESTS).*END \1[= ]*", re.S)
    stub = re.compile(r"# YOUR CODE HERE\s+raise NotImplementedError|YOUR PROOF HERE.*")
    for original, public in zip(source.cells, released.cells, strict=True):
        assert stub.sub("", public.source).split() == secret.sub("", original.source).split()
        assert not re.search("BEGIN|Rubric|Model proof", public.source)
        assert not public.get("outputs") and not original.get("outputs")
    assert [path.name for path in (room.root / "release" / name).iterdir()] == [f"{name}.ipynb"]


@pytest.mark.parametrize("name", NAMES)
def test_the_points_announced_are_the_points_awarded(room, name):
    cells = room.notebook(name, "source").cells
    announced, awarded = [], []
    for item in cells:
        if heading := re.match(r"## \d\. .* \((\d+) points\)", item.source):
            announced.append(int(heading[1]))
            awarded.append(0)
        if is_test(item) or is_proof(item):
            awarded[-1] += item.metadata.nbgrader.points
        if is_proof(item):
            rubric = re.findall(r"^\| (\d) \|", item.source, re.M)
            assert sum(map(int, rubric)) == item.metadata.nbgrader.points
    overview = [int(points) for points in re.findall(r"\| (\d+) \|$", cells[0].source, re.M)]
    assert announced == awarded and overview == [*awarded, sum(awarded)]


def test_every_notebook_carries_the_same_tools(room):
    assert len({cell(room.notebook(name), "tools").source for name in NAMES}) == 1
