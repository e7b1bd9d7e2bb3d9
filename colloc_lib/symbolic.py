"""Check an identity with SymPy, and typeset the very expressions that were compared."""

import re
from functools import lru_cache, reduce
from typing import Any

import sympy as sp
from IPython.display import Math, display
from sympy.printing.latex import LatexPrinter

_PHONE_WIDTH = 30  # Characters of typeset mathematics that fit on a line at 390 px.
_NO_WIDTH = r"\\underset{.*?}|\\(left|right|frac|limits|text|begin{\w+}|end{\w+})|[{}^_]"
_OPENING, _CLOSING = r"{|\\(left|begin)\b", r"}|\\(right|end)\b"


def check_identity(left: Any, right: Any, shown: str = "", where: dict | None = None) -> None:
    """Typeset ``left = right`` with a tick if SymPy can prove it, and raise if it cannot.

    Parameters
    ----------
    left, right
        Exact expressions. They may hold matrix symbols, and unevaluated inverses, determinants,
        derivatives, integrals and sums, which are displayed as written and then worked out.
    shown
        LaTeX to display first as a claim. SymPy does not read it, so it gets no tick.
    where
        The case to check: an explicit value for a symbol, or a ``Lambda`` for a function. One
        definition may use another. A matrix symbol with no definition gets free entries.

    Raises
    ------
    AssertionError
        If the difference does not simplify to zero.
    """
    left, right = _exact("left", left), _exact("right", right)
    case = frozenset((key, _exact("where", value)) for key, value in (where or {}).items())
    first, second = _work_out(left, case), _work_out(right, case)
    shapes = [getattr(side, "shape", ()) for side in (first, second)]
    if shapes[0] != shapes[1]:
        raise AssertionError(f"the two sides have shapes {shapes[0]} and {shapes[1]}")
    for difference in (first - second) if shapes[0] else [first - second]:
        # Cancelling settles every rational identity, far sooner than simplify would.
        if sp.cancel(sp.together(difference)) != 0 and sp.simplify(difference) != 0:
            raise AssertionError(f"the identity is false or unproved: {difference} is left over")

    lines = _wrap(_latex(left)) + _wrap(rf" = {_latex(right)} \quad \checkmark")
    lines = ["".join(lines)] if _fits("".join(lines)) else lines
    if shown:
        display(Math(rf"\text{{Claim: }} {shown}"))
        lines = lines if len(lines) == 1 else [r"\text{the code's two sides agree } \checkmark"]
    both = sp.Tuple(left, right)
    used = both.atoms(sp.MatrixSymbol) | set(filter(both.has, where or {}))
    if names := [_with_size(symbol, case) for symbol in sorted(used, key=str)]:
        lines += _wrap(r"\text{for the code's }" + r",\ ".join(names))
    display(Math(r"\begin{gathered}" + r" \\ ".join(lines) + r"\end{gathered}"))


def symmetric(name: str, size: int) -> sp.Matrix:
    """A symmetric matrix of free symbols, such as a covariance matrix."""
    return sp.Matrix(size, size, lambda i, j: sp.Symbol(f"{name}_{min(i, j)}{max(i, j)}"))


def _exact(name: str, value: Any) -> Any:
    value = sp.sympify(value, strict=True)
    if value.has(sp.Float) or 0 in getattr(value, "shape", ()):
        raise ValueError(f"{name} holds a float or is empty; give exact entries with Rational")
    return value


@lru_cache(maxsize=1024)
def _work_out(part: Any, case: frozenset) -> Any:
    """Put in the definitions of ``case`` and evaluate, from the inside out."""
    where = dict(case)
    if part in where:
        return _work_out(where[part], case)
    head = _work_out(where[part.func], case) if part.func in where else part.func
    part = head(*(_work_out(argument, case) for argument in part.args)) if part.args else part
    if isinstance(part, sp.Inverse | sp.MatMul):
        # In a field of rational functions entries stay in lowest terms, and do not swell.
        scale, factors = part.as_coeff_matrices() if part.is_MatMul else (1, [part.arg])
        product = reduce(lambda a, b: a * b, [m.to_DM(field=True, composite=True) for m in factors])
        part = scale * (product if part.is_MatMul else product.inv()).to_Matrix().as_immutable()
    part = part.doit(deep=False) if isinstance(part, sp.Expr) else part
    return part.as_explicit() if isinstance(part, sp.MatrixExpr) else part


class _Printer(LatexPrinter):
    def _as_ordered_terms(self, expr: Any, order: Any = None) -> list:
        """Positive terms first: I - S rather than -S + I."""
        return sorted(expr.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())

    def _deal_with_super_sub(self, name: str, style: str = "plain") -> str:
        """Keep a name such as J(a_1) as typed, where SymPy would lower the bracket too."""
        return name if re.search(r"[_^].*[ ()\]]", name) else super()._deal_with_super_sub(name)

    def _print_Determinant(self, expr: Any) -> str:
        return rf"\det\left({self._print(expr.arg)}\right)"


def _latex(part: Any) -> str:
    return _Printer().doprint(part).replace("^{T}", r"^{\top}").replace(r"\mathbb{I}", "I")


def _with_size(symbol: Any, case: frozenset) -> str:
    shape = _work_out(symbol, case).shape if isinstance(symbol, sp.MatrixSymbol) else ()
    return r"\underset{" + r" \times ".join(map(str, shape)) + "}{" + _latex(symbol) + "}"


def _fits(line: str) -> bool:
    return len(re.findall(r"\\[a-zA-Z]+|[^\s\\]", re.sub(_NO_WIDTH, " ", line))) <= _PHONE_WIDTH


def _wrap(formula: str) -> list[str]:
    """Break a formula at signs and commas outside all brackets, so that it fits a phone."""
    lines, term = [""], ""
    for piece in re.split(r"(?= [-+] )|(?<=,\\ )", formula):
        term += piece
        if len(re.findall(_OPENING, term)) == len(re.findall(_CLOSING, term)):
            lines += ["{}"] if lines[-1] and not _fits(lines[-1] + term) else []
            lines[-1], term = lines[-1] + term, ""
    return lines[:-1] + [lines[-1] + term]
