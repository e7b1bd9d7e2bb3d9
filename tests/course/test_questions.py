"""Every test cell of every assignment, tried against answers that deserve nothing."""

import re

import matplotlib
import pytest
from nbgrader.utils import is_locked, is_solution

import colloc_lib as cl
from course.notebooks import is_test
from tests.course.classroom import ASSIGNMENTS, NAMES, read

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


@pytest.fixture(scope="module", params=NAMES)
def questions(request):
    """The model's namespace, and each test cell with the name of the function above it."""
    matplotlib.use("agg")
    namespace, tests = {}, []
    for cell in read(ASSIGNMENTS / "source" / request.param / f"{request.param}.ipynb").cells:
        if cell.cell_type != "code":
            continue
        if is_solution(cell):
            function = re.match(r"def (\w+)", cell.source)[1]
        if is_test(cell):
            visible, hidden = cell.source.split("### BEGIN HIDDEN TESTS")
            tests.append((function, visible, hidden))
        elif is_solution(cell) or is_locked(cell):
            exec(cell.source, namespace)
    return namespace, tests


def failure(code, namespace, name, answer):
    """The exception that the code raises with this answer in place of the model, if any."""
    model, namespace[name] = namespace[name], answer
    try:
        exec(code, dict(namespace))
    except Exception as error:
        return error
    finally:
        namespace[name] = model


def memoriser(model):
    """An answer that knows the model's replies until it is told to stop learning."""
    known = {}

    def answer(*arguments):
        key = repr([item for item in arguments if not callable(item)])
        if answer.learning:
            known[key] = model(*arguments)
        return known.get(key, next(iter(known.values())))

    answer.learning = True
    return answer


def test_answers_memorised_from_the_visible_tests_fail_the_hidden_ones(questions):
    namespace, tests = questions
    for name, visible, hidden in tests:
        answer = memoriser(namespace[name])
        assert failure(visible, namespace, name, answer) is None
        answer.learning = False
        assert failure(hidden, namespace, name, answer), name


def test_zero_is_never_right(questions):
    namespace, tests = questions
    for name, visible, hidden in tests:
        assert failure(visible, namespace, name, lambda *arguments: 0), name
        assert failure(hidden, namespace, name, lambda *arguments: 0), name


def test_a_right_answer_that_calls_the_library_fails_where_it_is_forbidden(questions):
    namespace, tests = questions
    alias, refused = cl.collocate, 0
    for name, visible, hidden in tests:

        def answer(*arguments, model=namespace[name]):
            alias(cl.Gaussian(), [0.0], [1.0])
            return model(*arguments)

        outcomes = {
            "calls colloc_lib" in str(failure(part, namespace, name, answer))
            for part in (visible, hidden)
        }
        assert len(outcomes) == 1, f"{name}: the visible and hidden tests have different rules"
        refused += outcomes.pop()
    assert refused >= 3
