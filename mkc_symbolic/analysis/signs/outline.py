"""Signs that show in the outline of a formula as the user wrote it. No search is made, so no time limit is needed."""

import sympy as sp
from sympy.core.function import AppliedUndef

from ...notation.sums import with_squares
from ...supports import Supports
from ..abstract import signature_of


def evidently_nonnegative(term: sp.Expr, supports: Supports) -> bool:
    """Whether the sign shows in the formula's outline, as for exp(energy). This is quick for a formula of any size."""
    if term.is_Mul or term.is_Add or isinstance(term, sp.Sum | sp.Product):
        parts = [term.function] if isinstance(term, sp.Sum | sp.Product) else term.args
        return all(evidently_nonnegative(part, supports) for part in parts)
    if isinstance(term, sp.exp | sp.cosh | sp.Abs | sp.KroneckerDelta):
        return _evidently_real(term.args[0], supports)
    if term.is_Pow and term.exp.is_Integer and term.exp.is_even and term.exp > 0:
        return _evidently_real(term.base, supports)
    if term.is_Pow:
        return _evidently_positive(term.base, supports) and _evidently_real(term.exp, supports)
    if isinstance(term, sp.Piecewise):
        return term.args[-1].cond is sp.true and all(evidently_nonnegative(value, supports) for value, _ in term.args)
    if isinstance(term, AppliedUndef):
        return signature_of(term) is not None or bool(term.is_nonnegative)
    return bool(term.is_Atom and term not in supports and term.is_nonnegative)


def _evidently_positive(term: sp.Expr, supports: Supports) -> bool:
    """Such as 1 + x**2."""
    parts = sp.Add.make_args(term)
    has_floor = any(part.is_Atom and part not in supports and part.is_positive for part in parts)
    return has_floor and evidently_nonnegative(with_squares(term), supports)


def _evidently_real(term: sp.Expr, supports: Supports) -> bool:
    """An undefined function and a symbol count as real."""
    if isinstance(term, sp.Symbol | sp.Indexed | AppliedUndef):
        return term.is_real is not False
    if isinstance(term, sp.Sum | sp.Product):
        return _evidently_real(term.function, supports)
    if isinstance(term, sp.log):
        return _evidently_positive(term.args[0], supports)
    if term.is_Pow:
        whole = term.exp.is_Integer and term.exp > 0
        return bool(
            (whole and _evidently_real(term.base, supports))
            or (term.base.is_Atom and term.base.is_positive and _evidently_real(term.exp, supports))
        )
    if (
        term.is_Add
        or term.is_Mul
        or isinstance(term, sp.exp | sp.sin | sp.cos | sp.cosh | sp.tanh | sp.Abs | sp.KroneckerDelta)
    ):
        return all(_evidently_real(part, supports) for part in term.args)
    return bool(term.is_Atom and term.is_real)
