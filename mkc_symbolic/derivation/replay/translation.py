"""A loss as sympy writes it, as a term of the kernel. This file is trusted.

A guarded term is a sum over the integers from 0 to a margin, of which a delta picks the first term. So it is the term
where the margin is at least 0, and elsewhere an empty sum, which is 0 even where the term has no value.
"""

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from ...errors import ProofError
from ...kernel.definedness import admit, obligations
from ...kernel.functions import DOMAINS
from ...terms import Binder, BothSides, Delta, Deriv, Int, Steps, free, fresh

POINT = "ξ"
_OPEN = sp.Add, sp.Mul, sp.Pow, sp.log, AppliedUndef, Steps, *DOMAINS
_WITH_CASES = sp.Max, sp.Min, sp.Heaviside, sp.sign


def _when(margin: sp.Expr, value: sp.Expr) -> sp.Expr:
    index = fresh("j", free(margin) | free(value))
    return value if value == 0 else Int(Delta(index, 0) * value, index, Steps(0, margin))


def _unless(margin: sp.Expr) -> sp.Expr:
    """A margin that is at least 0 exactly where this one is not."""
    return _when(margin, sp.S.NegativeOne)


def as_guarded(term: sp.Basic) -> tuple[sp.Expr, sp.Expr] | None:
    """The margin and the value of a guarded term."""
    if isinstance(term, Int) and isinstance(term.space, Steps) and term.space.lo == 0:
        factors, picker = list(sp.Mul.make_args(term.body)), Delta(term.var, 0)
        if picker in factors and term.var not in free(value := sp.Mul(*(one for one in factors if one != picker))):
            return term.space.hi, value
    return None


class Translation:
    """A part that the kernel has no words for becomes an arbitrary function of its symbols."""

    def __init__(self, letter: str = "x") -> None:
        self._letter = letter  # for the points that the replay brings in
        self._calls: dict[sp.Basic, sp.Expr] = {}
        self._meanings: dict[type, tuple[tuple[sp.Basic, ...], sp.Basic]] = {}

    def inward(self, term: sp.Basic) -> sp.Basic:
        if _is_admitted(term):
            return term
        new = self._spelled_out(term)
        if new is not None and _is_admitted(new):
            return new
        return self.call(term)

    def call(self, term: sp.Basic, symbols: tuple[sp.Symbol, ...] = ()) -> AppliedUndef:
        """A new function that stands for the term."""
        if term not in self._calls:
            symbols = symbols or tuple(symbol for symbol in sp.ordered(free(term)) if _is_admitted(symbol))
            function = sp.Function(f"F_{len(self._calls) + 1}", real=True, _twin=sp.Dummy())
            self._calls[term], self._meanings[function] = function(*symbols or [0]), (symbols, term)
        return self._calls[term]

    def _spelled_out(self, term: sp.Basic) -> sp.Basic | None:
        if isinstance(term, _OPEN):
            return term.func(*(part if part.is_infinite else self.inward(part) for part in term.args))
        if isinstance(term, Binder):
            outside = (self.inward(part) if isinstance(part, Steps) else part for part in term.outside)
            return term._bind(self.inward(term.body), term.var, *outside)
        if isinstance(term, sp.KroneckerDelta):
            return Delta(*map(self.inward, term.args[:2]))
        if isinstance(term, _WITH_CASES) and isinstance(cases := term.rewrite(sp.Piecewise, deep=False), sp.Piecewise):
            term = cases
        if isinstance(term, sp.Piecewise) and term.args[-1].cond is sp.true:
            total = self.inward(term.args[-1].expr)
            for value, condition in term.args[-2::-1]:
                value, share = self.inward(value), self._indicator(condition)
                if share is not None and not obligations(value, total):
                    total = share * value + (1 - share) * total
                else:
                    margin = self._margin(condition)
                    total = _when(margin, value) + _when(_unless(margin), total)
            return total
        if isinstance(term, sp.Subs) and len(term.point) == 1 and isinstance(term.expr, sp.Derivative):
            var = sp.Dummy(real=True)
            return self.inward(term.expr.xreplace({term.variables[0]: var})).xreplace({var: self.inward(term.point[0])})
        if isinstance(term, sp.Derivative) and all(var.is_Symbol for var in term.variables):
            body = self.inward(term.expr)
            for var in term.variables:
                body = Deriv(body, var, BothSides, var)
            return body
        return None

    def _indicator(self, condition: Boolean) -> sp.Expr | None:
        """1 where a condition on equations holds, and else 0. None for any other condition."""
        if isinstance(condition, sp.Eq | sp.Ne):
            delta = Delta(*map(self.inward, condition.args))
            return delta if isinstance(condition, sp.Eq) else 1 - delta
        if not isinstance(condition, sp.And | sp.Or) or None in (parts := [*map(self._indicator, condition.args)]):
            return None
        return sp.Mul(*parts) if isinstance(condition, sp.And) else 1 - sp.Mul(*(sp.S.One - part for part in parts))

    def _margin(self, condition: Boolean) -> sp.Expr:
        """A term that is at least 0 exactly where the condition holds."""
        if isinstance(condition, sp.Ge | sp.Le):
            return self.inward(condition.gts - condition.lts)
        if isinstance(condition, sp.Gt | sp.Lt):
            return _unless(self.inward(condition.lts - condition.gts))
        if (share := self._indicator(condition)) is not None:
            return share - 1
        if isinstance(condition, sp.Not):
            return _unless(self._margin(condition.args[0]))
        if isinstance(condition, sp.And):
            return sp.Add(*(_when(_unless(self._margin(part)), sp.S.NegativeOne) for part in condition.args))
        if isinstance(condition, sp.Or):
            return sp.Add(*(_when(self._margin(part), sp.S.One) for part in condition.args)) - 1
        raise ProofError(f"the kernel cannot state the condition {condition}")

    def shown(self, term: sp.Basic) -> sp.Basic:
        """The way back, for display."""
        if not term.has(Delta, AppliedUndef, Binder):
            return term
        if isinstance(term, Binder) and term.var.name.startswith(POINT):
            name = fresh(self._letter, free(term) | {node.var for node in term.body.atoms(Binder)})
            term = term._bind(term.at(name), name, *term.outside)
        if guarded := as_guarded(term):
            return sp.Piecewise((self.shown(guarded[1]), self._condition(guarded[0])), (0, True))
        parts = [self.shown(part) for part in term.args]
        if term.func not in self._meanings:
            return term.func(*parts)
        symbols, meaning = self._meanings[term.func]
        return self.shown(meaning.xreplace(dict(zip(symbols, parts, strict=False))))

    def _condition(self, margin: sp.Expr) -> Boolean:
        if (guarded := as_guarded(margin)) and guarded[1] == -1:
            return ~self._condition(guarded[0])
        return self.shown(margin).replace(Delta, sp.KroneckerDelta) >= 0


def _is_admitted(term: sp.Basic) -> bool:
    try:
        admit(term)
    except ProofError:
        return False
    return True
