import pytest
import sympy as sp

from colloc_lib import symbolic

a, b = sp.symbols("a b")


def test_a_true_identity_is_typeset(monkeypatch):
    shown = []
    monkeypatch.setattr(symbolic, "display", shown.append)
    symbolic.check_identity(sp.sin(a) ** 2, 1 - sp.cos(a) ** 2)
    symbolic.check_identity(sp.Matrix([(a**2 - b**2) / (a - b)]), sp.Matrix([a + b]), shown="x")
    assert shown[0].data.startswith(r"\sin^{2}{\left(a \right)} = 1 - ")
    assert shown[1].data.startswith("x ")


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((a + b) ** 2, a**2 + b**2),
        (sp.sqrt(a**2), a),
        (a, a + sp.Rational(1, 10**40)),
        (sp.Matrix([a, b]), sp.Matrix([a, a])),
        (sp.Matrix([a, b]), sp.Matrix([[a, b]])),
        (sp.zeros(2), 0),
        (sp.nan, sp.nan),
    ],
)
def test_a_false_identity_raises(left, right):
    with pytest.raises(AssertionError):
        symbolic.check_identity(left, right, shown="anything")


@pytest.mark.parametrize("side", [0.1 * a, sp.zeros(0, 2)])
def test_a_check_that_would_prove_nothing_is_refused(side):
    with pytest.raises(ValueError, match="^left"):
        symbolic.check_identity(side, side)
