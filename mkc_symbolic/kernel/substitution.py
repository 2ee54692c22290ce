"""Substitution that reports what sympy cancelled on the way.

Putting b for a in a/b gives 1, and the need for b != 0 would be lost. Each condition lost so is handed back.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sympy import Basic, Mul, log
from sympy.core.function import AppliedUndef

from ..terms import (
    AlmostAll,
    Axis,
    Binder,
    Deriv,
    Euclidean,
    ForAll,
    Int,
    Lim,
    Line,
    Quantifier,
    Smooth,
    Space,
    free,
    fresh,
    is_variable,
)
from .definedness import admit, inhabited, obligations, own_conditions, vanishing_base
from .refusal import require


def head(term: Any) -> Any:
    """What a pattern such as p(x) or S(i) stands for, whatever its arguments."""
    if isinstance(term, AppliedUndef):
        return term.func, len(term.args)
    return (term.name, len(term.indices)) if isinstance(term, Space) else term


def _arguments(term: Any) -> tuple[Any, ...]:
    return term.indices if isinstance(term, Space) else term.args


@lru_cache(maxsize=1 << 16)
def _needs(term: Any, cofactors: frozenset[Any] = frozenset()) -> frozenset[tuple[Any, frozenset[Any]]]:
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


def _zeros(parts: tuple[Any, ...]) -> frozenset[Any]:
    """Terms of which one is zero if the product of these parts is."""
    factors = (factor for part in parts for factor in Mul.make_args(part))
    return frozenset(one if one.is_Pow and not one.exp.is_Rational else vanishing_base(one) for one in factors) - {None}


def _cancelled(needed: frozenset[Any], new: Any) -> set[Any]:
    """The conditions that the new term does not ask for, or from which it is more easily excused."""
    kept = _needs(new)
    return {
        one for one, excuses in needed - kept if not any(one == other and fewer <= excuses for other, fewer in kept)
    }


@lru_cache(maxsize=1 << 16)
def _heads(term: Any) -> frozenset[Any]:
    own = {head(term)} if isinstance(term, AppliedUndef | Space) or term.is_Symbol else set()
    return frozenset(own).union(*map(_heads, term.args))


class Substitution:
    """Replaces symbols, and applications of functions or families of spaces, all at once and without capture."""

    def __init__(self, values: Mapping[Any, Any]) -> None:
        self.values = {head(pattern): (_arguments(pattern), value) for pattern, value in values.items()}
        self.avoid: frozenset[Basic] = frozenset(pattern for pattern in values if pattern.is_Symbol)
        for pattern, value in values.items():
            admit(value)
            slots = _arguments(pattern)
            require(pattern.is_Symbol or isinstance(pattern, AppliedUndef | Space), "only a name can be replaced")
            require(all(map(is_variable, slots)) and len(set(slots)) == len(slots), "a pattern has distinct variables")
            require(isinstance(pattern, Space) == hasattr(value, "is_counting"), "only a space replaces a space")
            self.avoid |= free(value) - set(slots)

    def apply(self, term: Any, asserted: bool = True) -> tuple[Any, set[Any]]:
        """The new term and its side conditions. Where the term is ``asserted``, what is put in must have a value."""
        new, lost, inserted = self._walk(term)
        return new, lost | inserted if asserted else lost

    def _walk(self, term: Any) -> tuple[Any, set[Any], set[Any]]:
        if _heads(term).isdisjoint(self.values):
            return term, set(), set()
        if isinstance(term, Binder):
            return self._walk_binder(term)
        parts, lost, inserted = self._walk_all(term.args)
        needed = frozenset().union(*map(_needs, parts))
        if head(term) in self.values:
            slots, value = self.values[head(term)]
            filling = Substitution(dict(zip(slots, parts[len(parts) - len(slots) :], strict=True)))
            new, also_lost = filling.apply(value)
            lost |= also_lost | set(inhabited(new) if isinstance(term, Space) else ())
            inserted |= obligations(new)
        else:
            new = term.func(*parts)
            admit(new)
            if term.is_Mul or own_conditions(term):
                needed = _needs(Basic.__new__(type(term), *parts))  # the node as it was before sympy evaluated it
        return new, lost | _cancelled(needed, new), inserted

    def _walk_all(self, terms: tuple[Any, ...]) -> tuple[list[Any], set[Any], set[Any]]:
        results = [self._walk(term) for term in terms]
        lost, inserted = (set().union(*(result[kind] for result in results)) for kind in (1, 2))
        return [result[0] for result in results], lost, inserted

    def _walk_binder(self, term: Any) -> tuple[Any, set[Any], set[Any]]:
        var = fresh(term.var.name, self.avoid | free(term.body)) if term.var in self.avoid else term.var
        body, lost_inside, inserted_inside = self._walk(term.at(var))
        outside, lost, inserted = self._walk_all(term.outside)
        new = term._bind(body, var, *outside)
        if isinstance(term, Deriv | Lim):
            direction = new.direction
            everywhere = Euclidean(direction.dimension) if isinstance(direction, Axis) else Line
            lost |= {ForAll(var, everywhere, condition) for condition in lost_inside}
            inserted |= {Smooth(new)} if inserted_inside else set()
        else:
            quantifier: type[Quantifier] = AlmostAll if isinstance(term, Int | AlmostAll) else ForAll
            lost |= {quantifier(var, new.space, condition) for condition in lost_inside}
            inserted |= {quantifier(var, new.space, condition) for condition in inserted_inside}
        return new, lost, inserted
