"""What is known where a formula is used: the range of each variable, and the facts and conditions in force."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..bounded import within
from ..errors import TimeLimit
from ..limits import SIGN_STEPS
from ..supports import points, size
from ..terms import In, Int, MeasureSpace, NonNegative, Points, Positive, Proposition, Steps, free, unfold
from . import signs
from .relations import SATISFYING, Signs, as_fact
from .signs.possible import possible_signs

Frame = tuple[sp.Symbol, MeasureSpace]
_FEW_STATES = 64  # a condition on no more states than this is decided by trying them all
_MANY_STATES = 20_000  # likewise the sign of a term in whole numbers and fractions
_ARITHMETIC = (
    *(sp.Symbol, sp.Rational, sp.Add, sp.Mul, sp.floor, sp.ceiling, sp.Abs, sp.Min, sp.Max),
    *(sp.Tuple, sp.Rel, sp.And, sp.Or, sp.Not),
)
_SIGN_NAMES = {
    SATISFYING[operator]: name
    for operator, name in {
        ">": "positive",
        "<": "negative",
        "==": "zero",
        ">=": "nonnegative",
        "<=": "nonpositive",
    }.items()
}


def typed(name: str, space: MeasureSpace, kind: type = sp.Symbol) -> sp.Symbol:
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


def member(value: sp.Expr, space: MeasureSpace) -> Boolean:
    """The condition that a value lies in a space; for an interval, in its closure."""
    if isinstance(space, Points):
        return sp.Or(*(sp.Eq(value, point) for point in space.args))
    above = space.lo.is_infinite or value >= space.lo
    below = space.hi.is_infinite or value <= space.hi
    whole = not space.is_counting or value.is_integer or sp.Eq(value, sp.floor(value))
    return sp.And(above, below, whole)


def held(body: sp.Expr, frames: Iterable[Frame]) -> sp.Expr:
    """The nested integral, outermost frame first."""
    for var, space in reversed(list(frames)):
        body = Int(body, var, space)
    return body


def conjuncts(condition: Boolean) -> tuple[sp.Expr, ...]:
    return () if condition is sp.true else tuple(sp.ordered(sp.And.make_args(condition)))


def guarded(guard: Boolean, term: sp.Expr) -> sp.Expr:
    """The term where the guard holds, and 0 elsewhere, even if it has no value there."""
    return term if guard is sp.true or term == 0 else sp.Piecewise((term, guard), (0, True))


def cases(term: sp.Piecewise) -> Iterator[tuple[sp.Expr, sp.Expr]]:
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
    """Iterating over it gives its facts, as propositions. ``effort`` bounds how deeply the prover looks for signs."""

    spaces: Mapping[sp.Symbol, MeasureSpace] = field(default_factory=dict)
    conditions: tuple[Boolean, ...] = ()
    stated: tuple[Proposition, ...] = ()
    effort: int = signs.FULL_EFFORT
    _known: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(facts: Iterable[Proposition]) -> "Context":
        return facts if isinstance(facts, Context) else Context().given(*facts)

    def over(self, *binders: Frame) -> "Context":
        """With these variables on these spaces, whatever spaces they had."""
        return replace(self, spaces={**self.spaces, **dict(binders)}) if binders else self

    def inside(self, *frames: Frame) -> "Context":
        """At a point of these spaces, so that none of them is empty."""
        return self.given(*(In(var, space) for var, space in frames))

    def given(self, *known: Proposition | Boolean) -> "Context":
        facts = [fact for fact in dict.fromkeys(known) if isinstance(fact, Proposition) and fact not in self.stated]
        parts = (part for one in known if not isinstance(one, Proposition) for part in conjuncts(one))
        new = [part for part in dict.fromkeys(parts) if part not in self.conditions]
        if not (facts or new):
            return self
        spaces = dict(fact.args for fact in facts if isinstance(fact, In) and fact.term.is_Symbol)
        return Context({**self.spaces, **spaces}, (*self.conditions, *new), (*self.stated, *facts), self.effort)

    def at(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Context":
        """What is known of the other symbols, where these have these values."""
        declared = [(Positive if one.is_positive else NonNegative)(one) for one in values if one.is_nonnegative]
        facts = (fact.xreplace(values) for fact in (*self, *declared))
        return Context(effort=self.effort).given(*(fact for fact in facts if free(fact)))

    def __iter__(self) -> Iterator[Proposition]:
        return iter(self._every_fact)

    @cached_property
    def _every_fact(self) -> tuple[Proposition, ...]:
        facts = (*self.stated, *(In(*frame) for frame in self.spaces.items()), *map(as_fact, self.conditions))
        return tuple(fact for fact in dict.fromkeys(facts) if fact is not None)

    def facts(self, *terms: sp.Basic) -> list[Proposition]:
        """The stated facts, and what the spaces and conditions say of the symbols of these terms."""
        if len(self._every_fact) == len(self.stated):
            return list(self.stated)
        symbols, found = set().union(*map(free, (*terms, *self.stated))), dict.fromkeys(self.stated)
        for _ in range(3):  # a fact may bring in the symbols that another speaks of
            for symbol in sp.ordered(symbols & self.spaces.keys()):
                found[In(symbol, self.spaces[symbol])] = None
            for condition in self.conditions:
                if free(condition) & symbols and (fact := as_fact(condition)) is not None:
                    found[fact] = None
            symbols = symbols.union(*map(free, found))
        return list(found)

    @cached_property
    def continuous(self) -> frozenset[sp.Symbol]:
        return frozenset(var for var, space in self.spaces.items() if not space.is_counting)

    def varies(self, term: sp.Basic) -> bool:
        """Whether a term holds a continuous variable."""
        return not free(term).isdisjoint(self.continuous)

    def is_integer(self, term: sp.Expr) -> bool:
        counting = ((var, space) for var, space in self.spaces.items() if space.is_counting and var in free(term))
        whole = (var for var, space in counting if isinstance(space, Steps) or all(n.is_integer for n in space.args))
        return bool(term.xreplace({var: sp.Dummy(integer=True) for var in whole}).is_integer)

    def states(self, symbols: Iterable[sp.Symbol], limit: int = _FEW_STATES) -> list[dict[sp.Expr, sp.Expr]] | None:
        """Every value of these variables that the conditions on them allow, if there are few."""
        symbols = list(sp.ordered(symbols))
        sizes = [size(self.spaces[symbol]) if symbol in self.spaces else None for symbol in symbols]
        if None in sizes or prod(sizes) > limit or any(free(self.spaces[symbol]) for symbol in symbols):  # type: ignore[arg-type]
            return None
        tests = [condition for condition in self.conditions if free(condition) & set(symbols)]
        every = (dict(zip(symbols, at, strict=True)) for at in product(*(points(self.spaces[s]) for s in symbols)))
        return [state for state in every if all(test.xreplace(state) != sp.false for test in tests)]

    def signs(self, term: sp.Expr) -> Signs:
        """The signs that a term might have, of -1, 0 and 1. If one is missing, the term has a value everywhere."""
        if ("signs", term) not in self._known:
            self._known["signs", term] = self._signs(unfold(sp.sympify(term, strict=True)))
        return self._known["signs", term]

    def _signs(self, term: sp.Expr) -> Signs:
        facts = tuple(self.facts(term))
        if len(quick := possible_signs(term, facts, 0)) == 1:
            return quick
        if (listed := self._signs_at_states(term)) is not None:
            return listed
        with suppress(TimeLimit):
            return within(SIGN_STEPS, possible_signs, term, facts, self.effort)
        return quick

    def sign(self, term: sp.Expr) -> str | None:
        """The name of its ``signs``, such as "nonnegative"; None if it might be above zero and below."""
        return _SIGN_NAMES.get(self.signs(term))

    def is_positive(self, term: sp.Expr) -> bool:
        return self.signs(term) == {1}

    def is_nonnegative(self, term: sp.Expr) -> bool:
        if ("signs", term) not in self._known and sp.S(term).has(sp.sin, sp.cos):
            with suppress(TimeLimit):  # it can take long to find that a wave is not positive as well
                if within(SIGN_STEPS, signs.prove, NonNegative(term), self.facts(term), 1):
                    return True
        return self.signs(term) in ({1}, {0}, {0, 1})

    def _signs_at_states(self, term: sp.Expr) -> Signs | None:
        """The signs that integer arithmetic takes on many states, where a search for a proof is far slower."""
        symbols, tests = free(term), list[sp.Basic]()
        while len(linked := [test for test in self.conditions if free(test) & symbols]) > len(tests):
            symbols, tests = symbols.union(*map(free, linked)), linked
        spaces = {symbol: space for symbol, space in self.spaces.items() if symbol in symbols and not free(space)}
        if len(spaces) < len(symbols) or not _is_arithmetic(sp.Tuple(term, *tests)):
            return None
        is_restricted = any(free(fact) & symbols and fact.args not in spaces.items() for fact in self.stated)
        if is_restricted or not _FEW_STATES < prod([size(space) or 0 for space in spaces.values()]) <= _MANY_STATES:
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

    def holds(self, condition: Boolean) -> bool:
        return self.decided(condition) is sp.true

    def violation(self, relation: Boolean) -> dict[sp.Expr, sp.Expr] | None:
        """Exact values, allowed here, at which a relation is false."""
        if relation in (sp.true, sp.false):
            return None if relation is sp.true else {}
        return None if (goal := as_fact(relation)) is None else signs.counterexample(goal, self.facts(relation))

    def decided(self, condition: Boolean) -> Boolean:
        """True or false where the context settles a condition; else the condition, less its settled parts."""
        condition = sp.sympify(condition)
        if condition not in self._known:
            self._known[condition] = self._decided(condition)
        return self._known[condition]

    def _decided(self, condition: Boolean) -> Boolean:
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
        possible, satisfying = self.signs(condition.lhs - condition.rhs), SATISFYING[condition.rel_op]
        if possible and (possible <= satisfying or possible.isdisjoint(satisfying)):
            return sp.sympify(possible <= satisfying)
        return self._solved(condition)

    def _solved(self, relation: Boolean) -> Boolean:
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

    def settled(self, term: sp.Expr) -> sp.Expr:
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

    def _settled_cases(self, term: sp.Piecewise) -> sp.Expr:
        here, kept = self, []
        for value, condition in term.args:
            if (condition := here.decided(condition)) is not sp.false:
                kept.append((here.given(condition).settled(value), condition))
                if condition is sp.true:
                    break
                here = here.given(sp.Not(condition))
        return kept[0][0] if kept and kept[0][1] is sp.true else sp.Piecewise(*kept) if kept else sp.nan
