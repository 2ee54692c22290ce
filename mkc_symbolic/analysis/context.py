"""Where a formula is used: the range of each variable, and the conditions in force."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

import sympy as sp

from ..bounded import attempt
from ..errors import TimeLimit
from ..supports import points, size
from ..terms import In, MeasureSpace, Points, Steps, free
from . import signs

_SIGN_SECONDS = 1.5  # an unknown sign only leaves a logarithm unsplit
_FEW_STATES = 64  # a condition on no more states than this is decided by trying them all
_MANY_STATES = 20_000  # likewise the sign of a term in whole numbers and fractions
_ARITHMETIC = (
    *(sp.Symbol, sp.Rational, sp.Add, sp.Mul, sp.floor, sp.ceiling, sp.Abs, sp.Min, sp.Max),
    *(sp.Tuple, sp.Rel, sp.And, sp.Or, sp.Not),
)
_SIGN_NAMES = {
    frozenset(found): name
    for name, found in {
        "positive": [1],
        "negative": [-1],
        "zero": [0],
        "nonnegative": [0, 1],
        "nonpositive": [-1, 0],
    }.items()
}
_SATISFIED_BY = {
    ">": {"positive"},
    ">=": {"positive", "nonnegative", "zero"},
    "<": {"negative"},
    "<=": {"negative", "nonpositive", "zero"},
    "==": {"zero"},
    "!=": {"positive", "negative"},
}
_OPPOSITE = {">": "<=", ">=": "<", "<": ">=", "<=": ">", "==": "!=", "!=": "=="}


def typed(name: str, space: Any, kind: Any = sp.Symbol) -> sp.Symbol:
    """A symbol with the assumptions that hold almost everywhere on a space."""
    lowest = space.args if isinstance(space, Points) else [space.lo]
    facts = {"real": True}
    if space.is_counting and all(end.is_integer or end.is_infinite for end in lowest):
        facts["integer"] = True
    if all(end.is_positive for end in lowest):
        facts["positive"] = True
    elif all(end.is_nonnegative for end in lowest):
        facts["nonnegative" if space.is_counting else "positive"] = True
    return kind(name, **facts)


def member(value: Any, space: Any) -> Any:
    """The condition that a value lies in a space; for an interval, in its closure."""
    if isinstance(space, Points):
        return sp.Or(*(sp.Eq(value, point) for point in space.args))
    above = space.lo.is_infinite or value >= space.lo
    below = space.hi.is_infinite or value <= space.hi
    whole = not space.is_counting or value.is_integer or sp.Eq(value, sp.floor(value))
    return sp.And(above, below, whole)


def conjuncts(condition: Any) -> tuple[Any, ...]:
    return () if condition is sp.true else tuple(sp.ordered(sp.And.make_args(condition)))


def guarded(guard: Any, term: Any) -> Any:
    """The term where the guard holds, and 0 elsewhere, even if it has no value there."""
    return term if guard is sp.true or term == 0 else sp.Piecewise((term, guard), (0, True))


def cases(term: sp.Piecewise) -> Iterator[tuple[Any, Any]]:
    """Each value of a Piecewise, with the whole condition under which it applies."""
    none_yet = sp.true
    for value, condition in term.args:
        yield value, sp.And(none_yet, condition)
        none_yet = sp.And(none_yet, sp.Not(condition))


def _one_of(states: list[dict[sp.Symbol, sp.Expr]], chosen: list[bool]) -> sp.Basic:
    """The shorter condition for one variable to have a chosen value."""
    (var,) = states[0]
    if 2 * sum(chosen) > len(chosen):
        return sp.And(*(sp.Ne(var, state[var]) for state, is_in in zip(states, chosen, strict=True) if not is_in))
    return sp.Or(*(sp.Eq(var, state[var]) for state, is_in in zip(states, chosen, strict=True) if is_in))


def _is_arithmetic(term: sp.Basic) -> bool:
    if term.is_Pow or isinstance(term, sp.Mod):
        return term.args[1].is_Integer and term.args[1].is_positive and _is_arithmetic(term.args[0])
    return isinstance(term, _ARITHMETIC) and all(map(_is_arithmetic, term.args))


@dataclass(frozen=True, eq=False)
class Context:
    spaces: Mapping[Any, Any]
    conditions: tuple[Any, ...] = ()
    _known: dict[Any, Any] = field(default_factory=dict, repr=False)

    def over(self, *binders: tuple[Any, Any]) -> "Context":
        return Context({**self.spaces, **dict(binders)}, self.conditions) if binders else self

    def given(self, condition: Any) -> "Context":
        new = tuple(part for part in conjuncts(condition) if part not in self.conditions)
        return Context(self.spaces, self.conditions + new) if new else self

    def facts(self, *terms: Any) -> list[Any]:
        """What is known of the symbols of these terms, as propositions."""
        symbols, found = set().union(*map(free, terms)), {}
        for _ in range(3):  # a fact may bring in the symbols that another speaks of
            for symbol in sp.ordered(symbols & self.spaces.keys()):
                found[In(symbol, self.spaces[symbol])] = None
            for condition in self.conditions:
                if free(condition) & symbols:
                    found |= dict.fromkeys(signs.as_facts(condition) or ())
            symbols = symbols.union(*map(free, found))
        return list(found)

    def states(self, symbols: Any, limit: int = _FEW_STATES) -> list[dict[Any, Any]] | None:
        """Every value of these variables that the conditions on them allow, if there are few."""
        symbols = list(sp.ordered(symbols))
        sizes = [size(self.spaces[symbol]) if symbol in self.spaces else None for symbol in symbols]
        if None in sizes or prod(sizes) > limit or any(free(self.spaces[symbol]) for symbol in symbols):  # type: ignore[arg-type]
            return None
        tests = [condition for condition in self.conditions if free(condition) & set(symbols)]
        every = (dict(zip(symbols, at, strict=True)) for at in product(*(points(self.spaces[s]) for s in symbols)))
        return [state for state in every if all(test.xreplace(state) != sp.false for test in tests)]

    def sign(self, term: Any) -> str | None:
        if ("sign", term) not in self._known:
            self._known["sign", term] = self._sign(term)
        return self._known["sign", term]

    def _sign(self, term: Any) -> str | None:
        for name in "positive", "negative", "zero":
            if getattr(term, f"is_{name}"):
                return name
        if (found := self._signs_at_states(term)) is not None:
            return _SIGN_NAMES.get(found)
        weak = "nonnegative" if term.is_nonnegative else "nonpositive" if term.is_nonpositive else None
        facts = self.facts(term)
        if term.is_Symbol and not facts:
            return weak
        try:
            return attempt(signs.sign_of, term, facts, seconds=_SIGN_SECONDS) or weak
        except TimeLimit:
            return weak

    def _signs_at_states(self, term: sp.Expr) -> frozenset[int] | None:
        """The signs that integer arithmetic takes on many states, where a search for a proof is far slower."""
        symbols, tests = free(term), list[sp.Basic]()
        while len(linked := [test for test in self.conditions if free(test) & symbols]) > len(tests):
            symbols, tests = symbols.union(*map(free, linked)), linked
        spaces = {symbol: self.spaces.get(symbol) for symbol in symbols}
        if any(space is None or free(space) for space in spaces.values()) or not _is_arithmetic(sp.Tuple(term, *tests)):
            return None
        if not _FEW_STATES < prod(size(space) or 0 for space in spaces.values()) <= _MANY_STATES:
            return None
        from .state_values import signs_on_product  # it loads NumPy

        return signs_on_product(term, sp.And(*tests), {symbol: points(space) for symbol, space in spaces.items()})

    def member(self, value: sp.Expr, space: MeasureSpace) -> sp.Basic:
        """Like ``member``, but by the states that are left out where a list of points is long."""
        is_long = isinstance(space, Points) and len(space.args) > _FEW_STATES and len(free(value)) == 1
        if not is_long or not (states := self.states(free(value), _MANY_STATES)):
            return member(value, space)
        targets, listed = [value.xreplace(state) for state in states], set(space.args)
        if not all(number.is_Rational for number in (*targets, *listed)):
            return member(value, space)
        return _one_of(states, [target in listed for target in targets])

    def is_positive(self, term: Any) -> bool:
        return self.sign(term) == "positive"

    def holds(self, condition: Any) -> bool:
        return self.decided(condition) is sp.true

    def violation(self, relation: Any) -> dict[Any, Any] | None:
        """Exact values, allowed here, at which a relation is false."""
        if relation in (sp.true, sp.false):
            return None if relation is sp.true else {}
        return signs.counterexample((signs.as_facts(relation) or [])[0], self.facts(relation))

    def decided(self, condition: Any) -> Any:
        """True or false where the region settles a condition; else the condition, less its settled parts."""
        condition = sp.sympify(condition)
        if condition not in self._known:
            self._known[condition] = self._decided(condition)
        return self._known[condition]

    def _decided(self, condition: Any) -> Any:
        if condition in (sp.true, sp.false) or condition in self.conditions:
            return sp.sympify(condition is not sp.false)
        if sp.Not(condition) in self.conditions:
            return sp.false
        if (states := self.states(free(condition))) is not None:
            outcomes = {sp.sympify(condition.xreplace(state)) for state in states}
            if outcomes <= {sp.true} or outcomes == {sp.false}:
                return sp.sympify(sp.false not in outcomes)
            if outcomes == {sp.true, sp.false} and condition.is_Relational:
                return self._solved(condition)
            if outcomes == {sp.true, sp.false} and len(states[0]) == 1:
                return _one_of(states, [condition.xreplace(state) == sp.true for state in states])
        if isinstance(condition, sp.And | sp.Or | sp.Not):
            return condition.func(*map(self.decided, condition.args))
        if not condition.is_Relational:
            return condition
        sign = self.sign(condition.lhs - condition.rhs)
        if sign in _SATISFIED_BY[condition.rel_op] or sign in _SATISFIED_BY[_OPPOSITE[condition.rel_op]]:
            return sp.sympify(sign in _SATISFIED_BY[condition.rel_op])
        return self._solved(condition)

    def _solved(self, relation: Any) -> Any:
        """k >= 1 for k - 1 >= 0, and for k > 0: equal guards must look equal."""
        gap, moving = relation.lhs - relation.rhs, free(relation) & self.spaces.keys()
        if len(moving) != 1 or not (slope := gap.diff(*moving)).is_Rational or slope == 0:
            return relation
        (var,) = moving
        bound, kind = sp.expand(var - gap / slope), relation.func if slope > 0 else relation.reversed.func
        space = self.spaces[var]
        if var in free(bound):
            return relation
        if isinstance(space, Steps) and bound.is_integer:
            if kind is sp.Ne and bound in space.args:
                kind = sp.Gt if bound == space.lo else sp.Lt
            kind, bound = {sp.Gt: (sp.Ge, bound + 1), sp.Lt: (sp.Le, bound - 1)}.get(kind, (kind, bound))
            if (kind, bound) in ((sp.Le, space.lo), (sp.Ge, space.hi)):
                kind = sp.Eq
        return kind(var, bound)

    def settled(self, term: Any) -> Any:
        """The term without the cases that cannot occur here."""
        if not term.has(sp.Piecewise, sp.KroneckerDelta, sp.Max, sp.Min) or not isinstance(term, sp.Expr):
            return term
        if isinstance(term, sp.Piecewise):
            return self._settled_cases(term)
        if isinstance(term, sp.KroneckerDelta):
            return {sp.true: sp.S.One, sp.false: sp.S.Zero}.get(self.decided(sp.Eq(*term.args[:2])), term)
        if isinstance(term, sp.Max | sp.Min):
            beats = sp.Ge if isinstance(term, sp.Max) else sp.Le
            return next((a for a in term.args if all(self.holds(beats(a, b)) for b in term.args if b != a)), term)
        if isinstance(term, sp.Add | sp.Mul | sp.Pow | sp.exp | sp.log):
            return term.func(*map(self.settled, term.args))
        return term

    def _settled_cases(self, term: sp.Piecewise) -> Any:
        here, kept = self, []
        for value, condition in term.args:
            if (condition := here.decided(condition)) is not sp.false:
                kept.append((here.given(condition).settled(value), condition))
                if condition is sp.true:
                    break
                here = here.given(sp.Not(condition))
        return kept[0][0] if kept and kept[0][1] is sp.true else sp.Piecewise(*kept) if kept else sp.nan
