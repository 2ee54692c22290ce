"""Whether a proposition is true in a model, decided exactly."""

from collections.abc import Iterable

import sympy as sp

from ..analysis.relations import STATED, Signs, gaps
from ..errors import Inconclusive
from ..terms import (
    Deriv,
    Dominated,
    In,
    Int,
    Integrable,
    Lim,
    Line,
    NonNegative,
    Proposition,
    Quantifier,
    Relation,
    Smooth,
    Splits,
    free,
)
from .domination import is_dominated
from .interpretation import Facts, Interpretation, NoValueInModel, Place, Value, generic_points, has_corner, listed


def in_prime_logarithms(value: sp.Expr) -> sp.Expr:
    """The logarithms of the primes are independent over the rationals, so this form is 0 only if the value is."""
    split = {
        term: sp.Add(*(power * sp.log(prime) for prime, power in sp.factorrat(term.args[0]).items()))
        for term in value.atoms(sp.log)
        if term.args[0].is_Rational
    }
    return sp.expand_mul(value.xreplace(split)) if split else value


def _signs(value: sp.Expr, facts: Facts) -> Signs:
    from ..analysis.context import Context  # like the rest of analysis it is slow to import, and `mkc list` needs none

    return Context.of(facts).signs(in_prime_logarithms(value))


def _is_nonnegative(value: sp.Expr, facts: Facts) -> bool:
    """A search for all the signs would go on to ask whether it is positive, which takes long where it is not."""
    from ..analysis.signs import is_admitted, prove

    return bool(free(value) and is_admitted(value) and prove(NonNegative(value), facts))


def _all(truths: Iterable[bool | None]) -> bool | None:
    found = set()
    for truth in truths:
        if truth is False:
            return False
        found.add(truth)
    return None if None in found else True


class ExactInterpretation(Interpretation):
    """Integrals are closed by the moment engine, and signs are decided by enclosures."""

    def integrate(self, integral: Int, facts: Facts) -> sp.Expr:
        from ..analysis.integrals import close

        closed = close(integral, facts)
        if closed.has(Int) and not integral.body.has(Int) and not integral.space.is_counting:
            # Poles that cancel between the terms change the integrand only on a null set.
            expanded = close(Int(sp.expand(integral.body, log=False), integral.var, integral.space), facts)
            return closed if expanded.has(Int) else expanded
        return closed

    def limit(self, limit: Lim, place: Place) -> sp.Expr:
        from ..analysis.signs import limit as limit_of

        found = limit_of(limit.body, limit.var, limit.point, limit.direction.side, place.facts)
        if found is not None and found.is_infinite:
            raise NoValueInModel(f"{limit} is infinite")
        return limit if found is None else found

    def truth(self, statement: Proposition, place: Place) -> bool | None:
        """True or false if that is certain, else None. A relation between terms without values is not true."""
        try:
            return self._truth(statement, place)
        except NoValueInModel:
            return False if isinstance(statement, Integrable | Smooth) else None

    def _truth(self, statement: Proposition, place: Place) -> bool | None:
        if isinstance(statement, Quantifier):
            points = generic_points(self.space(statement.space, place), statement.var.name, place)
            return _all(self.truth(statement.body, inside.at(statement.var, point)) for point, inside in points)
        if isinstance(statement, In):
            return self._is_member(self.value(statement.term, place), self.space(statement.space, place), place)
        if isinstance(statement, Splits):
            return self._splits(statement, place)
        if isinstance(statement, Integrable):
            return self._converges(self.value(statement.term, place), place)
        if isinstance(statement, Smooth):
            body, var, at, _ = self.near(statement.term, place)
            return None if has_corner(body, var, at) or self.value(statement.term, place).has(Deriv, Lim) else True
        if isinstance(statement, Dominated):
            return self._is_dominated(statement.term, place)
        left, right = (self.value(side, place) for side in (*statement.args, sp.S.Zero)[:2])
        if isinstance(left, tuple):
            return left == right
        if isinstance(statement, Relation) and not _all(self._converges(side, place) for side in (left, right)):
            return None
        if (allowed := STATED[type(statement)]) == {0, 1} and _is_nonnegative(left - right, place.facts):
            return True
        possible = _signs(left - right, place.facts)
        return True if possible <= allowed else False if possible.isdisjoint(allowed) else None

    def _converges(self, value: sp.Expr, place: Place) -> bool | None:
        from ..analysis.signs import convergence

        held = (convergence(part, place.facts) for part in value.atoms(Int))
        return None if value.has(Deriv, Lim) else _all(found and found == "finite" for found in held)

    def _is_member(self, point: Value, space: Value, place: Place) -> bool | None:
        if (points := listed(space)) is not None:
            return point in points
        if isinstance(space, tuple):
            return _all(self._is_member(*pair, place) for pair in zip(point, space, strict=True))
        inside = all(_signs(gap.term, place.facts) <= STATED[type(gap)] for gap in gaps(In(point, space)))
        return True if inside and (point.is_Integer or not space.is_counting) else None

    def _splits(self, statement: Splits, place: Place) -> bool | None:
        whole, frame, reached = listed(self.space(statement.whole, place)), statement.frame, []
        if whole is None:
            return None
        for a, _ in generic_points(self.space(frame.space, place), "a", place):
            at_a = place.at(frame.var, a)
            for b, _ in generic_points(self.space(frame.body.space, at_a), "b", at_a):
                reached.append(self.value(frame.body.body, at_a.at(frame.body.var, b)))
        return len(reached) == len(whole) and set(reached) == set(whole)

    def _is_dominated(self, derivative: Deriv, place: Place) -> bool | None:
        """Enough: a finite sum of smooth terms, or a slope that ``is_dominated`` can bound."""

        def is_positive(term: sp.Expr, facts: Facts) -> bool:
            return _signs(term, (*place.facts, *facts)) == {1}

        integral = derivative.body
        for point, inside in generic_points(self.space(integral.space, place), integral.var.name, place):
            named = inside.with_symbol(integral.var.name, Line)[0]
            term = Deriv(integral.at(named), derivative.var, *derivative.outside)
            at_point = inside.at(named, point)
            if not self.truth(Smooth(term), at_point):
                return None
            body, var, at, _ = self.near(term, at_point)
            spaces = {fact.term: fact.space for fact in inside.facts[len(place.facts) :]}
            if spaces and not is_dominated(body.diff(var), var, at, spaces, is_positive):
                return None
        return True


def decided(interpretation: ExactInterpretation, statement: Proposition) -> bool:
    truth = interpretation.truth(statement, Place())
    if truth is None:
        raise Inconclusive(f"cannot decide {statement} exactly")
    return truth
