"""Quick knowledge of signs. It only chooses between equal forms of a loss, so not knowing costs speed alone."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...terms import Between, Deriv, Int, MeasureSpace, Points, free
from .nodes import Coordinate, Node, Pick

_SMALL = 40  # operations in a sum that is worth putting over one denominator


class QuickSigns:
    """Each symbol has a twin, such as 1 + a positive symbol, whose sign sympy can see."""

    def __init__(self, twins: dict[sp.Expr, sp.Expr], positive: frozenset[sp.Expr] = frozenset()) -> None:
        self._twins, self._positive = twins, positive
        self._known: dict[sp.Expr, tuple[bool, bool, bool]] = {}

    def declare(self, symbol: sp.Symbol, like: sp.Expr) -> None:
        """From now on, a new symbol has the sign of that expression."""
        if isinstance(like, Coordinate):
            self._twins[symbol] = self._twin(like)
        else:
            traits = zip(("positive", "nonnegative", "nonzero"), self._sign(like), strict=True)
            self._twins[symbol] = sp.Dummy(real=True, **{trait: True for trait, holds in traits if holds})

    def within(self, var: sp.Symbol, space: MeasureSpace, closed: bool = False) -> "QuickSigns":
        return QuickSigns({**self._twins, var: self._twin_in(space, closed)}, self._positive)

    def _twin_in(self, space: MeasureSpace, closed: bool) -> sp.Expr:
        if isinstance(space, Points):
            traits = ("positive", "nonnegative", "nonzero", "integer", "real")
            return sp.Dummy(**{t: True for t in traits if all(getattr(p, f"is_{t}") for p in space.args)})
        strict = isinstance(space, Between) and not closed
        gap = sp.Dummy(**{"positive" if strict else "nonnegative": True, "integer": space.is_counting or None})
        lo, hi = self._twin(space.lo), self._twin(space.hi)
        if lo.is_infinite:
            return sp.Dummy(real=True, integer=space.is_counting or None) if hi.is_infinite else hi - gap
        return lo + gap if hi.is_infinite or not strict else (lo + hi * gap) / (1 + gap)

    def given(self, condition: Boolean) -> "QuickSigns":
        """What is known in a branch, or under a restriction of the parameters."""
        twins, positive = dict(self._twins), set(self._positive)
        for part in sp.And.make_args(condition):
            if not isinstance(part, sp.Rel) or isinstance(part, sp.Eq):
                continue
            gap = part.lhs - part.rhs if isinstance(part, sp.Ne) else part.gts - part.lts
            if isinstance(part, sp.Ne) and not self.nonnegative(gap):
                gap = -gap if self.nonnegative(-gap) else abs(gap)
            strict = isinstance(part, sp.Ne | sp.Lt | sp.Gt)
            positive |= {gap} if strict else set()
            bound, var = gap.as_coeff_Add()
            if var in twins:
                twin, whole = twins[var], twins[var].is_integer and bound.is_integer
                if not (twin + bound).is_positive:
                    step = sp.Dummy(integer=whole or None, **{"positive" if strict else "nonnegative": True})
                    twins[var] = step - bound
            elif -var in twins and bound > 0 and twins[-var].is_positive and strict:
                twins[-var] = bound / (1 + sp.Dummy(positive=True))
        return QuickSigns(twins, frozenset(positive))

    def positive(self, expr: sp.Expr) -> bool:
        return self._sign(expr)[0]

    def nonnegative(self, expr: sp.Expr) -> bool:
        return self._sign(expr)[1]

    def nonzero(self, expr: sp.Expr) -> bool:
        return self._sign(expr)[2]

    def integer(self, expr: sp.Expr) -> bool:
        return bool(self._twin(expr).is_integer)

    def _sign(self, expr: sp.Expr) -> tuple[bool, bool, bool]:
        if expr not in self._known:
            self._known[expr] = self._find(expr)
        return self._known[expr]

    def _find(self, expr: sp.Expr) -> tuple[bool, bool, bool]:
        if expr in self._positive or isinstance(expr, sp.exp | sp.cosh | sp.erfc):
            return True, True, True
        if isinstance(expr, sp.gamma | sp.besseli) and self.positive(expr.args[-1]):
            return True, True, True
        if isinstance(expr, Int):
            return False, self.within(expr.var, expr.space).nonnegative(expr.body), False
        if expr.is_Mul or isinstance(expr, Pick):
            parts = [self._sign(part) for part in expr.args[isinstance(expr, Pick) :]]
            return all(p[0] for p in parts), all(p[1] for p in parts), all(p[2] for p in parts)
        if expr.is_Pow:
            positive, nonnegative, nonzero = self._sign(expr.base)
            nonnegative = nonnegative or bool(expr.exp.is_even)
            return positive or (nonnegative and nonzero), nonnegative, nonzero
        if expr.is_Add and all(map(self.nonnegative, expr.args)):
            positive = any(map(self.positive, expr.args))
            return positive, True, positive
        if expr.has(Int, Deriv, sp.Piecewise) or sp.count_ops(expr) > _SMALL:
            return False, False, False
        twin = self._twin(expr)
        if expr.is_Add and twin.is_nonnegative is None and twin.is_rational_function():
            twin = sp.cancel(twin)
        return bool(twin.is_positive), bool(twin.is_nonnegative), bool(twin.is_nonzero)

    def _twin(self, expr: sp.Expr) -> sp.Expr:
        if isinstance(expr, Coordinate) and expr.args[0] in self._twins:
            twin = self._twins[expr.args[0]]  # each coordinate needs a twin of its own
            return twin.xreplace({s: sp.Dummy(**s.assumptions0) for s in free(twin)})
        if isinstance(expr, Node | Int | Deriv | sp.Piecewise):
            return sp.Dummy(real=True)
        return expr.func(*map(self._twin, expr.args)) if expr.args else self._twins.get(expr, expr)
