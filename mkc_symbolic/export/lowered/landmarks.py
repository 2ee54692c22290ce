"""What the formula of a held sum or integral tells of its shape: degree, kinks, narrow peaks and periods."""

import itertools
import math
from collections.abc import Iterator

import sympy as sp

from ...terms import Binder, Int, Steps, free
from .nodes import Coordinate, Element, Pick

MAX_PERIOD = 512  # of the weights of a series that is split by remainders
MAX_MARKS = 16


def coefficients(expr: sp.Expr, var: sp.Symbol) -> list[sp.Expr] | None:
    """The constant first; None unless it is a polynomial of degree 2 at most."""
    if var not in free(expr):
        return [expr]
    if expr == var:
        return [sp.S.Zero, sp.S.One]
    if not (expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp == 2)):
        return None
    parts = [coefficients(part, var) for part in ([expr.base] * 2 if expr.is_Pow else expr.args)]
    result = [sp.S.Zero if expr.is_Add else sp.S.One]
    for part in parts:
        if part is None or (not expr.is_Add and len(result) + len(part) > 4):
            return None
        if expr.is_Add:
            result = [a + b for a, b in itertools.zip_longest(result, part, fillvalue=0)]
        else:
            pairs = list(itertools.product(enumerate(result), enumerate(part)))
            degrees = range(len(result) + len(part) - 1)
            result = [sp.Add(*(a * b for (i, a), (j, b) in pairs if i + j == k)) for k in degrees]
    while len(result) > 1 and result[-1] == 0:
        result.pop()
    return result


def degree(expr: sp.Expr, symbols: frozenset[sp.Symbol], of_others: float = math.inf) -> float:
    """A bound on the total degree in the symbols. ``of_others`` is that of a part that is no polynomial in them."""
    if not free(expr) & symbols:
        return 0
    if expr in symbols or (isinstance(expr, Element) and not any(free(k) & symbols for k in expr.args[1:])):
        return 1
    if expr.is_Add or expr.is_Mul:
        return (max if expr.is_Add else sum)(degree(part, symbols, of_others) for part in expr.args)
    if expr.is_Pow and expr.exp.is_Integer:
        return abs(int(expr.exp)) * degree(expr.base, symbols, of_others) + (of_others if expr.exp < 0 else 0)
    if isinstance(expr, Int) and not free(expr.space) & symbols:
        return degree(expr.body, symbols, of_others)
    if isinstance(expr, sp.Piecewise) and not any(free(condition) & symbols for _, condition in expr.args):
        return max(degree(piece, symbols, of_others) for piece, _ in expr.args)
    return of_others


def _parts(expr: sp.Basic, var: sp.Symbol) -> list[sp.Basic]:
    """Each subterm that depends on the variable, once."""
    seen: dict[sp.Basic, None] = {}
    waiting = [expr]
    while waiting:
        part = waiting.pop()
        if part not in seen and var in free(part):
            seen[part] = None
            waiting += part.args
    return list(seen)


def switches(body: sp.Expr, var: sp.Symbol) -> Iterator[tuple[sp.Basic, list[sp.Expr] | None]]:
    """Each comparison, absolute value or extremum, with the points where it switches, or None if they are unknown."""
    for part in _parts(body, var):
        if isinstance(part, sp.Abs):
            yield part, _zeros(part.args[0], var, body)
        elif isinstance(part, sp.Rel | sp.Min | sp.Max):
            zeros = [_zeros(a - b, var, body) for a, b in itertools.combinations(part.args, 2)]
            yield part, None if None in zeros else [zero for some in zeros for zero in some or ()]


def _zeros(switch: sp.Expr, var: sp.Symbol, body: sp.Expr) -> list[sp.Expr] | None:
    if not free(switch) <= free(body):
        return None
    line = coefficients(switch, var)
    if line is not None and len(line) < 3:
        return [-line[0] / line[1]] if line[1:] else []
    if free(switch) == {var} and switch.is_polynomial(var):
        polynomial = sp.Poly(switch, var)
        if polynomial.domain.is_QQ or polynomial.domain.is_ZZ:
            return [root if root.is_Rational else root.evalf(20) for root in polynomial.real_roots()]
    return _zeros_of_a_magnitude(switch, var, body)


def _zeros_of_a_magnitude(switch: sp.Expr, var: sp.Symbol, body: sp.Expr) -> list[sp.Expr] | None:
    """|y - m| - a is one of two simpler switches."""
    term = next((part for part in _parts(switch, var) if isinstance(part, sp.Abs)), None)
    if term is None:
        return None
    up, down = (_zeros(switch.xreplace({term: side * term.args[0]}), var, body) for side in (1, -1))
    return None if up is None or down is None else up + down


def centres(body: sp.Expr, var: sp.Symbol) -> list[sp.Expr]:
    """The zero of each line and the vertex of each parabola in the formula."""
    found, parts = set(), _parts(body, var)
    gentle = {part.args[-1] for part in parts if isinstance(part, sp.gamma | sp.polygamma)}
    for part in parts:
        if part.is_Add and free(part) <= free(body) and part not in gentle:
            terms = [term for term in part.args if coefficients(term, var) is not None]
            curve = coefficients(sp.Add(*terms), var) or []
            if len(curve) == 3 or (len(curve) == 2 and len(terms) == len(part.args)):
                found.add(sp.factor_terms(-curve[-2] / curve[-1] / (len(curve) - 1)))
    return sorted(found, key=sp.default_sort_key)[:MAX_MARKS]


def _phase(part: sp.Basic, var: sp.Symbol) -> sp.Expr | None:
    """For what repeats or jumps, the argument in units of its period."""
    if isinstance(part, sp.Mod):
        return part.args[0] / part.args[1]
    if isinstance(part, sp.floor | sp.ceiling):
        return part.args[0]
    if isinstance(part, sp.sin | sp.cos | sp.tan):
        return part.args[0] / (2 * sp.pi)
    if part.is_Pow and var in free(part.exp) and part.base.is_number and part.base.is_negative:
        return part.exp / 2
    return None


def is_smooth(body: sp.Expr, var: sp.Symbol) -> bool:
    """Whether the terms of a series follow a curve with no waves, and no jumps but those of ``switches``."""
    listed = (Coordinate, Element, Pick)
    irregular = any(_phase(part, var) is not None or isinstance(part, listed) for part in _parts(body, var))
    return not irregular and all(zeros is not None for _, zeros in switches(body, var))


def by_remainders(total: Int, names: tuple[sp.Symbol, sp.Symbol]) -> Int | None:
    """A series with periodic weights, as one smooth series for each remainder; None if it has none."""
    var, lo, hi = total.var, total.space.lo, total.space.hi
    rates = {}
    for part in _parts(total.body, var):
        phase = None if isinstance(part, Binder) else _phase(part, var)
        line = None if phase is None else coefficients(phase, var)
        if line is not None and len(line) == 2 and line[1].is_Rational:
            rates[part] = line[1]
    period = math.lcm(*(int(rate.q) for rate in rates.values()))
    if not rates or period > MAX_PERIOD:
        return None
    turn, remainder = names
    start = lo + remainder if period > 1 else lo
    moved = {var: start + period * turn}
    for part, rate in rates.items():
        moved[part] = part.xreplace({var: start})
        if isinstance(part, sp.floor | sp.ceiling):
            moved[part] += rate * period * turn
        elif part.is_Pow:
            moved[part] *= (-part.base) ** (2 * rate * period * turn)
    last = hi - start if period == 1 or hi.is_infinite else sp.floor((hi - start) / period)
    inner = Int(total.body.xreplace(moved), turn, Steps(0, sp.oo if hi.is_infinite else last))
    return Int(inner, remainder, Steps(0, period - 1)) if period > 1 else inner
