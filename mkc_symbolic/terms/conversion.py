"""Between our binders and sympy's, and the removal of notation."""

from functools import lru_cache

from sympy import Add, Basic, Dummy, Expr, Indexed, Integral, Piecewise, S, Sum, Symbol, ceiling, floor, sympify

from ..errors import InputError
from .binder import Binder, fresh
from .nodes import Int, Named
from .spaces import Between, Points, Steps


@lru_cache(maxsize=1 << 15)
def unfold(term: Basic) -> Basic:
    """The term with each piece of notation replaced by its meaning."""
    if isinstance(term, Named):
        return unfold(term.body)
    parts = tuple(map(unfold, term.args))
    return term if all(new == old for new, old in zip(parts, term.args, strict=True)) else term.func(*parts)


def from_sympy(expr: Basic) -> Basic:
    """Replace each ``Integral`` and ``Sum`` by ``Int``. A range that runs backwards counts negatively, as in sympy."""
    expr = sympify(expr, strict=True)
    if isinstance(expr, Integral | Sum):
        *inner, limit = expr.limits
        if len(limit) != 3:
            raise InputError(f"{expr} has no limits for {limit[0]}: only definite integrals have a value")
        body, (var, lo, hi) = expr.func(expr.function, *inner) if inner else expr.function, limit
        if body.has(Integral, Sum) and not _has_its_sign(var, lo, hi):
            plain = fresh(var.name, body.atoms(Symbol) - {var})  # its sign must not orient an inner range
            body, var = body.xreplace({var: plain}), plain
        return _oriented(from_sympy(body), var, from_sympy(lo), from_sympy(hi), isinstance(expr, Sum))
    return expr.func(*map(from_sympy, expr.args)) if expr.has(Integral, Sum) else expr


def _has_its_sign(var: Symbol, *ends: Expr) -> bool:
    """Whether the range of a variable keeps to any sign that it is declared to have."""
    signs = ["nonnegative", "nonpositive"] + (["positive", "negative", "nonzero"] if var.is_integer else [])
    return all(getattr(end, f"is_extended_{sign}") for sign in signs if getattr(var, f"is_{sign}") for end in ends)


def _is_fractional(end: Expr) -> bool:
    return bool(end.is_finite and end.is_integer is False)


def _is_whole(end: Expr) -> bool:
    """Whether an end is infinite, or an integer whenever its symbols are."""
    if end.is_infinite or end.is_integer:
        return True
    unknowns = (one for one in end.atoms(Symbol, Indexed) if one.is_integer is None)
    return bool(end.xreplace({one: Dummy(integer=True, positive=True) for one in unknowns}).is_integer)


def _oriented(body: Expr, var: Symbol, lo: Expr, hi: Expr, discrete: bool) -> Expr:
    if discrete and not all(map(_is_whole, (lo, hi))):
        raise InputError(f"a sum runs between whole numbers, not from {lo} to {hi}: round its ends with floor")
    forward = Int(body, var, Steps(lo, hi) if discrete else Between(lo, hi))
    if hi is S.Infinity or lo is S.NegativeInfinity or (hi - lo + int(discrete)).is_extended_nonnegative:
        return forward
    backward = -Int(body, var, Steps(hi + 1, lo - 1) if discrete else Between(hi, lo))
    # Where the order of the ends is unknown, one of the two ranges is empty.
    return backward if (lo - hi).is_extended_positive else forward + backward


def to_sympy(expr: Basic) -> Basic:
    """Replace each ``Int`` over a concrete space by sympy's ``Integral`` or ``Sum``."""
    if not expr.has(Int):
        return expr
    if not isinstance(expr, Int):
        if isinstance(expr, Binder):
            raise InputError(f"sympy has no counterpart of {expr}")
        return expr.func(*map(to_sympy, expr.args))
    space = expr.space
    if isinstance(space, Points):
        return Add(*(to_sympy(expr.at(point)) for point in dict.fromkeys(space.args)))
    if not isinstance(space, Between | Steps):
        raise InputError(f"sympy has no integral over {space}")
    var = Dummy(expr.var.name, integer=True) if space.is_counting else Dummy(expr.var.name, real=True)
    lo, hi = to_sympy(space.lo), to_sympy(space.hi)
    if space.is_counting:
        lo, hi = ceiling(lo) if _is_fractional(lo) else lo, floor(hi) if _is_fractional(hi) else hi
    held = (Sum if space.is_counting else Integral)(to_sympy(expr.at(var)), (var, lo, hi))
    return Piecewise((held, lo <= hi), (0, True))
