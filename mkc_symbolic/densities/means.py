"""The mean of what a user types. One that does not exist is never a number."""

from contextlib import suppress

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.integrate import integral
from ..analysis.setting import Setting
from ..bounded import run, within
from ..errors import Inconclusive, InputError, TimeLimit
from ..inputs import condition, expression, one_symbol_per_name
from ..limits import DEFAULT_TIMEOUT, LONG_STEPS
from ..notation import in_matrices
from ..numerics.wording import text
from ..supports import in_charts, vector_lengths
from ..supports.tables import state_count
from ..symbols import unknowns, unrolled
from ..terms import Binder
from .density import Density, require_density
from .expectations import is_abstract, mean_under, normalised, ready_to_integrate
from .indexed import has_symbolic_length

_BOUNDED = sp.sin, sp.cos, sp.tanh, sp.atan, sp.erf, sp.sign, sp.Heaviside, sp.KroneckerDelta
_INFINITE = sp.oo, -sp.oo


def expectation(p: Density, f: object, *, timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
    """E_p[f]: a closed form if one is found, ``oo`` or ``-oo`` if it is infinite, else a held integral.

    f is an expression in the variables of p, or a ``Lambda`` of all of them. A condition gives its probability, and a
    matrix the mean of each entry. A mean that does not exist is an error.
    """
    law = require_density(p, "p")
    if isinstance(f, sp.Lambda):
        if len(f.variables) != len(p.variables):
            raise InputError(f"f must take one argument for each of the variables {list(p.variables)}, not {text(f)}")
        f = f(*p.variables)
    if not isinstance(f, sp.MatrixBase | sp.MatrixExpr) or f.shape == (1, 1):
        return in_matrices(run(_means, law, [_read_function(f)], timeout=timeout)[0])
    if not all(sp.S(size).is_Integer for size in f.shape):
        raise InputError(f"f has the symbolic shape {f.shape}: ask for the mean of one entry, such as f[i, j]")
    entries = [_read_function(f[row, column]) for row in range(f.rows) for column in range(f.cols)]
    return sp.ImmutableMatrix(*f.shape, list(map(in_matrices, run(_means, law, entries, timeout=timeout))))


def _read_function(typed: object) -> sp.Expr:
    if isinstance(typed, Boolean) and not isinstance(typed, sp.Expr):
        return sp.Piecewise((1, condition(typed, "f")), (0, True))
    return expression(typed, "f")


def _means(p: Density, functions: list[sp.Expr]) -> list[sp.Expr]:
    one_symbol_per_name(functions, p.variables, p.parameters, tuple(p.given))
    law = ready_to_integrate(p)
    return [_mean(law, _in_coordinates(f, p, law)) for f in functions]


def _in_coordinates(f: sp.Expr, p: Density, law: Density) -> sp.Expr:
    vectors = vector_lengths(p.supports)
    if not vectors or has_symbolic_length(p):
        return f
    f = in_charts(unrolled(f), law.supports)
    for entry in sp.ordered(f.atoms(sp.Indexed) - set(law.variables)):
        if entry.base in vectors:
            raise InputError(f"{entry} is not among the coordinates {list(law.variables)}: give a number for its index")
    return f


def _mean(p: Density, f: sp.Expr) -> sp.Expr:
    if not f.has(*p.variables):
        normalised(p)  # which refuses an infinite mass
        return f
    if is_abstract(p):
        has_only_kinks = f.has(sp.Abs, sp.Min, sp.Max) and not f.has(sp.Piecewise)  # which read best uncut
        return integral(normalised(p).expr * f, p.supports) if has_only_kinks else mean_under(p, f)
    try:
        value = mean_under(p, f)
    except TimeLimit:
        raise
    except Inconclusive as reason:
        raise Inconclusive(f"no mean of {text(f)} was found: {reason}{_causes(p, f)}") from None
    if value.has(sp.nan, sp.zoo) or (value.has(sp.I) and not f.has(sp.I)):
        raise InputError(f"f has no real value at some points where p has mass: f is {text(f)}")
    if len(p.variables) < 2 or state_count(p.supports) is not None or has_symbolic_length(p):
        return value
    return value if _converges(p, f, value) else integral(normalised(p).expr * f, p.supports)


def _causes(p: Density, f: sp.Expr) -> str:
    """Others than the one that the integral names."""
    is_partial = f.has(sp.log, sp.Piecewise) or any(not power.exp.is_integer for power in f.atoms(sp.Pow))
    words = ". Or f has no real value at some points where p has mass" * is_partial
    if symbols := sorted(map(str, {*p.parameters, *(unknowns(f) - set(p.variables))})):
        words += f". If that is so only for some values of {', '.join(symbols)}, rule them out with `where`"
    return words


def _converges(p: Density, f: sp.Expr, value: sp.Expr) -> bool:
    """Whether the value is shown to be the mean. One variable at a time, parts may cancel that are both infinite."""
    setting = Setting([f, *p.parameters], p.supports, p.where)
    if setting.context_on(p.supports).sign(setting.inward(f)) in ("positive", "nonnegative", "negative", "nonpositive"):
        return True
    if value in _INFINITE:
        other = _tried(p, sp.Max(-sp.sign(value) * f, 0))
        if other is not sp.oo:
            return _is_finite(other)
    else:
        sizes = {_size_of(term, p) for term in sp.Add.make_args(f)}
        if all(size.is_number or _is_finite(_tried(p, size**2)) for size in sizes):
            return True
        if (absolute := _tried(p, sp.Abs(f))) is not sp.oo:
            return _is_finite(absolute)
    raise Inconclusive(f"the mean of {text(f)} is undefined: its positive and negative parts are both infinite")


def _size_of(term: sp.Expr, p: Density) -> sp.Expr:
    """It bounds the term, up to a constant factor."""
    factors = (one for one in sp.Mul.make_args(term) if one.has(*p.variables))
    return sp.Mul(*(one for one in factors if not isinstance(one, _BOUNDED)))


def _tried(p: Density, f: sp.Expr) -> sp.Expr | None:
    with suppress(Inconclusive):
        return within(LONG_STEPS, mean_under, p, f)
    return None


def _is_finite(value: sp.Expr | None) -> bool:
    return value is not None and not value.has(Binder, *_INFINITE)
