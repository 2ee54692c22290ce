"""What the usual asymptotics need of a loss: no jump that moves with a parameter, and a minimum at the truth."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np
import sympy as sp

from ...analysis.probing import value_sets
from ...bounded import attempt
from ...errors import TimeLimit
from ...limits import SYMPY_SECONDS
from ...terms import Int, free

_STEP, _DIGITS = sp.Rational(1, 10**20), 30  # to either side of a break


def switches(term: sp.Basic) -> Iterator[sp.Expr]:
    """The expressions at whose zeros this node, leaving its arguments aside, changes its formula."""
    if isinstance(term, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        yield term.lhs - term.rhs
    elif isinstance(term, sp.Abs | sp.sign | sp.Heaviside):
        yield term.args[0]
    elif isinstance(term, sp.Max | sp.Min):
        yield from (a - b for a, b in combinations(term.args, 2))
    elif isinstance(term, sp.floor | sp.ceiling | sp.frac | sp.Mod):
        turns = term.args[0] / (term.args[1] if isinstance(term, sp.Mod) else 1)
        yield turns - sp.floor(turns + sp.S.Half)
    elif term.is_Pow and not term.exp.is_Integer and term.base.is_Pow and term.base.exp.is_even:
        yield term.base.base


def moving_switches(term: sp.Expr, parameters: Sequence[sp.Expr], constants: set[sp.Expr]) -> list[sp.Expr]:
    """Those that depend both on a parameter and on the data, or on the variable of an integral."""
    found = {one for node in sp.preorder_traversal(term) for one in switches(node) if one.has(*parameters)}
    plain = dict.fromkeys([*parameters, *constants], sp.Dummy())
    return [one for one in sp.ordered(found) if free(one.xreplace(plain)) - set(plain.values())]


def may_jump(term: sp.Expr, breaks: list[sp.Expr], unknowns: set[sp.Expr], where: sp.Basic) -> bool:
    """Whether the term differs on the two sides of a break, at unremarkable values, or that cannot be told."""
    if not term.has(sp.Piecewise, sp.sign, sp.Heaviside, sp.floor, sp.ceiling, sp.frac, sp.Mod):
        return False
    term = term.xreplace({held: sp.Rational(7, 5) for held in term.atoms(Int)})
    breaks = [one.replace(sp.floor, lambda _: 1) for one in breaks if free(one) <= free(term)]
    for values in value_sets(unknowns, where, 2) if breaks else ():
        for switch in breaks:
            try:
                if attempt(_jumps_at, term.xreplace(values), switch.xreplace(values), seconds=SYMPY_SECONDS):
                    return True
            except (TimeLimit, NotImplementedError):
                return True
    return False


def _jumps_at(term: sp.Expr, switch: sp.Expr) -> bool:
    names = {entry: sp.Dummy(real=True) for entry in term.atoms(sp.Indexed) | switch.atoms(sp.Indexed)}
    term, switch, along = term.xreplace(names), switch.xreplace(names), sp.Dummy(real=True)
    if not free(switch):
        return False
    point = {one: sp.Rational(2 * n + 3, 7) for n, one in enumerate(sp.ordered(free(term)))}
    point[next(sp.ordered(free(switch)))] = along
    term = term.xreplace(point)
    for root in sp.solve(switch.xreplace(point), along):
        below, above = (term.xreplace({along: root + side * _STEP}).evalf(_DIGITS) for side in (-1, 1))
        if below != above and not ((gap := abs(above - below)).is_finite and gap < 1e-9 * max(1, abs(below))):
            return True
    return False


def bends_down(hessian: sp.Matrix, values: Mapping[sp.Expr, sp.Expr]) -> bool:
    """Whether it has a negative eigenvalue at these values. False where it is no matrix of numbers."""
    numbers = hessian.xreplace(values).evalf()
    if not all(entry.is_Number and entry.is_finite for entry in numbers):
        return False
    spectrum = np.linalg.eigvalsh(np.array(numbers, dtype=float))
    return bool(spectrum[0] < -1e-6 * np.abs(spectrum).max())


def limit_at(term: sp.Expr, symbol: sp.Symbol, point: sp.Expr) -> sp.Expr | None:
    """The value at a removable singularity, if it is found and the values on both sides confirm it."""
    with suppress(TimeLimit, NotImplementedError, ValueError, TypeError, sp.PoleError):
        limit = attempt(sp.limit, term, symbol, point, seconds=SYMPY_SECONDS)
        others = {one: sp.Rational(2 * n + 3, 7) for n, one in enumerate(sp.ordered(free(term) - {symbol}))}
        sides = (term.xreplace({**others, symbol: point + side * _STEP}) for side in (-1, 1))
        gaps = [abs((side - limit.xreplace(others)).evalf(_DIGITS, maxn=400)) for side in sides]
        if all(gap.is_Number and gap.is_finite and gap < 1e-9 for gap in gaps):
            return limit
    return None
