"""Check an identity with SymPy, and show it as typeset mathematics."""

from typing import Any

import sympy as sp
from IPython.display import Math, display


def check_identity(left: Any, right: Any, shown: str | None = None) -> None:
    """Typeset ``left = right`` if SymPy can prove it, and raise if it cannot.

    Parameters
    ----------
    left, right
        Exact SymPy expressions, or explicit matrices of one shape.
    shown
        LaTeX to display in place of two sides that would be wider than the page.

    Raises
    ------
    AssertionError
        If the difference does not simplify to zero.
    """
    left, right = _exact("left", left), _exact("right", right)
    left_shape, right_shape = (getattr(side, "shape", ()) for side in (left, right))
    if left_shape != right_shape:
        raise AssertionError(f"the two sides have shapes {left_shape} and {right_shape}")
    for difference in (left - right) if left_shape else [left - right]:
        # Cancelling settles every rational identity, far sooner than simplify would.
        if sp.cancel(sp.together(difference)) != 0 and sp.simplify(difference) != 0:
            raise AssertionError(f"the identity is false or unproved: {difference} is left over")
    statement = shown or f"{sp.latex(left)} = {sp.latex(right)}"
    display(Math(rf"{statement} \quad \checkmark"))


def _exact(name: str, side: Any) -> Any:
    side = sp.sympify(side, strict=True)
    if side.has(sp.Float):
        raise ValueError(f"{name} holds a float, so it is not exact; use sympy.Rational")
    if isinstance(side, sp.MatrixExpr):
        side = side.as_explicit()
    if 0 in getattr(side, "shape", ()):
        raise ValueError(f"{name} is an empty matrix, so nothing is checked; give it entries")
    return side
