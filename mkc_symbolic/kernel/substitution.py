"""The one place where a term is rebuilt with something else in it, and what sympy's evaluation did is noted.

Putting b for a in a/b gives 1, and the need for b != 0 is *lost*. Putting z**2 for x in sqrt(x*y) gives |z| sqrt(y),
which has *gained* the need for y >= 0. The two terms are equal wherever both have values.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from sympy import Basic, Dummy, Expr, FunctionClass, Mul, Symbol, log
from sympy.core.function import AppliedUndef

from ..terms import (
    AlmostAll,
    Axis,
    Binder,
    Deriv,
    Dominated,
    Euclidean,
    ForAll,
    Int,
    Lim,
    Line,
    Proposition,
    Smooth,
    Space,
    Splits,
    free,
    fresh,
    is_variable,
)
from .definedness import admit, inhabited, obligations, own_conditions, vanishing_base
from .evident import is_evident, signs_given
from .refusal import require

_Needs = frozenset[tuple[Proposition, frozenset[Expr]]]
_OUTER = frozenset([Dummy()])  # stands for the cofactors that a rebuilt term may have in the whole


def head(term: Basic) -> Basic | tuple[FunctionClass | str, int]:
    """What a pattern such as p(x) or S(i) stands for, whatever its arguments."""
    if isinstance(term, AppliedUndef):
        return term.func, len(term.args)
    return (term.name, len(term.indices)) if isinstance(term, Space) else term


def _arguments(term: Basic) -> tuple[Expr, ...]:
    return term.indices if isinstance(term, Space) else term.args


@lru_cache(maxsize=1 << 16)
def _needs(term: Basic, cofactors: frozenset[Expr] = frozenset()) -> _Needs:
    """The conditions of every node outside the binders, each with the excuses for a value where it fails.

    A logarithm is excused by a zero cofactor. A special function or a symbolic power is its own excuse, as in (-1)**n.
    """
    parts = term.outside if isinstance(term, Binder) else term.args
    if term.is_Mul and term.has(log):
        return frozenset().union(
            *(_needs(part, cofactors | _zeros(parts[:n] + parts[n + 1 :])) for n, part in enumerate(parts))
        )
    is_exact = isinstance(term, Binder) or (term.is_Pow and term.exp.is_Rational)
    excuses = cofactors if type(term) is log else frozenset([] if is_exact else [term])
    passed = cofactors if term.is_Add or (term.is_Pow and term.exp.is_Integer and term.exp.p > 0) else frozenset()
    return frozenset((one, excuses) for one in own_conditions(term)).union(*(_needs(part, passed) for part in parts))


def _zeros(parts: tuple[Expr, ...]) -> frozenset[Expr]:
    """Terms of which one is zero if the product of these parts is."""
    factors = (factor for part in parts for factor in Mul.make_args(part))
    return frozenset(one if one.is_Pow and not one.exp.is_Rational else vanishing_base(one) for one in factors) - {None}


def _beyond(wanted: _Needs, had: _Needs, any_excuse: bool) -> frozenset[Proposition]:
    """The conditions of one term that another does not ask for, or from which it is more easily excused."""

    def is_asked(condition: Proposition, excuses: frozenset[Expr]) -> bool:
        return any(
            condition == other and (fewer <= excuses or (any_excuse and excuses - _OUTER)) for other, fewer in had
        )

    missing = [condition for condition, excuses in wanted - had if not is_asked(condition, excuses)]
    given = signs_given(condition for condition, excuses in had if not excuses) if missing else {}
    return frozenset(condition for condition in missing if not is_evident(condition, given))


@lru_cache(maxsize=1 << 16)
def _heads(term: Basic) -> frozenset[tuple[FunctionClass | str, int]]:
    own = {head(term)} if isinstance(term, AppliedUndef | Space) else set()
    return frozenset(own).union(*map(_heads, term.args))


class Rebuilt(NamedTuple):
    """A rebuilt term. Where it has a value, so had the old one if ``lost`` holds.

    Where the old one had a value, so has this if ``gained`` holds, and ``inserted``, which is about what was put in.
    """

    term: Basic
    lost: frozenset[Proposition] = frozenset()
    gained: frozenset[Proposition] = frozenset()
    inserted: frozenset[Proposition] = frozenset()


def _joined(own: Rebuilt, parts: list[Rebuilt]) -> Rebuilt:
    for _, lost, gained, inserted in parts:
        if lost or gained or inserted:
            own = Rebuilt(own.term, own.lost | lost, own.gained | gained, own.inserted | inserted)
    return own


def _rebuilt(term: Basic, parts: list[Basic]) -> Rebuilt:
    new = term.func(*parts)
    admit(new)
    if type(new) is type(term) and len(new.args) == len(parts) and set(new.args) == set(parts):
        return Rebuilt(new)
    # A product or a power may write its excuses anew. Abs(c * log(c)) takes c out, where it no longer excuses.
    if renews_excuses := bool(term.is_Mul or own_conditions(term)):
        before = _needs(Basic.__new__(type(term), *parts), _OUTER)  # the node as it was before sympy evaluated it
    else:
        before = frozenset().union(
            *(_needs(part, _OUTER if term.is_Add or term.is_Pow else frozenset()) for part in parts)
        )
    after = _needs(new, _OUTER)
    return Rebuilt(new, _beyond(before, after, False), _beyond(after, before, renews_excuses))


class Substitution:
    """Replaces symbols, and applications of functions or families of spaces, all at once and without capture."""

    def __init__(self, values: Mapping[Basic, Basic]) -> None:
        self.values = {head(pattern): (_arguments(pattern), value) for pattern, value in values.items()}
        self.avoid: frozenset[Basic] = frozenset(pattern for pattern in values if pattern.is_Symbol)
        for pattern, value in values.items():
            admit(value)
            slots = _arguments(pattern)
            require(pattern.is_Symbol or isinstance(pattern, AppliedUndef | Space), "only a name can be replaced")
            require(all(map(is_variable, slots)) and len(set(slots)) == len(slots), "a pattern has distinct variables")
            require(isinstance(pattern, Space) == hasattr(value, "is_counting"), "only a space replaces a space")
            self.avoid |= free(value) - set(slots)

    def apply(self, term: Basic, asserted: bool = True) -> tuple[Basic, frozenset[Proposition]]:
        """The new term and its side conditions. Where the term is ``asserted``, the new one must have a value."""
        new = self.walk(term)
        return new.term, new.lost | new.gained | new.inserted if asserted else new.lost

    def walk(self, term: Basic, everywhere: bool = False) -> Rebuilt:
        """Inside ``Splits`` and ``Dominated``, the conditions under an ``Int`` must hold ``everywhere``."""
        if free(term).isdisjoint(self.values) and _heads(term).isdisjoint(self.values):
            return Rebuilt(term)
        if term.is_Symbol:
            value = self.values[term][1]
            return Rebuilt(value, inserted=frozenset() if value.is_Atom else obligations(value))
        if isinstance(term, Binder):
            return self._walk_binder(term, everywhere)
        walked = [self.walk(part, everywhere or isinstance(term, Splits | Dominated)) for part in term.args]
        parts = [part.term for part in walked]
        require(not isinstance(term, Splits) or not walked[1].lost, "a condition cancels in the frame of a splitting")
        if head(term) not in self.values:
            return _joined(_rebuilt(term, parts), walked)
        slots, value = self.values[head(term)]
        filled = Substitution(dict(zip(slots, parts[len(parts) - len(slots) :], strict=True))).walk(value, everywhere)
        lost = _beyond(frozenset().union(*map(_needs, parts)), _needs(filled.term, _OUTER), False).union(*filled[1:])
        lost = lost.union(inhabited(filled.term) if isinstance(term, Space) else ())
        return _joined(Rebuilt(filled.term, lost, inserted=obligations(filled.term)), walked)

    def _walk_binder(self, term: Basic, everywhere: bool) -> Rebuilt:
        var = fresh(term.var.name, self.avoid | free(term.body)) if term.var in self.avoid else term.var
        inside = self.walk(renamed(term, var), everywhere)
        outside = [self.walk(part, everywhere) for part in term.outside]
        new = term._bind(inside.term, var, *(part.term for part in outside))
        if isinstance(term, Deriv | Lim):
            space = Euclidean(new.direction.dimension) if isinstance(new.direction, Axis) else Line
            lost = frozenset(ForAll(var, space, condition) for condition in inside.lost)
            closed = [lost, *(frozenset([Smooth(new)] if conditions else []) for conditions in inside[2:])]
        else:
            is_almost = isinstance(term, AlmostAll) or (isinstance(term, Int) and not everywhere)
            quantifier = AlmostAll if is_almost else ForAll
            closed = [frozenset(quantifier(var, new.space, one) for one in conditions) for conditions in inside[1:]]
        return _joined(Rebuilt(new, *closed), outside)


@lru_cache(maxsize=1 << 14, typed=True)
def put(term: Basic, var: Symbol, value: Expr) -> Rebuilt:
    """The term with ``value`` for a symbol."""
    return Rebuilt(term) if value == var else Substitution({var: value}).walk(term)


def body_at(binder: Binder, point: Expr) -> Rebuilt:
    return put(binder.body, binder.var, point)


def renamed(binder: Binder, var: Symbol) -> Basic:
    """The body of a binder with another variable, which has a value exactly where it had one."""
    new = body_at(binder, var)
    require(not (new.lost or new.gained), "an unevaluated term changes its domain when its variable is renamed")
    return new.term
