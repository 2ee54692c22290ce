"""Whether a proposition is true in a model, decided exactly."""

from collections.abc import Iterable, Iterator
from itertools import permutations, product

import sympy as sp

from ..analysis.relations import STATED, Signs, gaps
from ..errors import Inconclusive
from ..terms import (
    Between,
    Deriv,
    Dominated,
    In,
    Int,
    Integrable,
    Lim,
    NonNegative,
    Proposition,
    Quantifier,
    Relation,
    Smooth,
    Splits,
    free,
    fresh,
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


def _is_segment(space: Value) -> bool:
    return isinstance(space, Between) and not (free(space) or space.has(sp.oo, -sp.oo))


def _is_over_segment(term: sp.Expr) -> bool:
    return isinstance(term, Int) and _is_segment(term.space)


def _is_rearranged(point: Value, ranges: Facts, other: Value, others: Facts) -> bool:
    """Whether one generic point is the other, once its variables are put in another order or run backwards."""

    def ways(member: In) -> list[sp.Expr]:
        backwards = [member.space.lo + member.space.hi - member.term] if _is_segment(member.space) else []
        return [member.term, *backwards]

    symbols, spaces = [one.term for one in ranges], [one.space for one in ranges]
    orders = (order for order in permutations(others) if [one.space for one in order] == spaces)
    moves = (dict(zip(symbols, values, strict=True)) for order in orders for values in product(*map(ways, order)))
    return any(sp.sympify(point).xreplace(move) == sp.sympify(other) for move in moves)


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
        whole, frame, start, reached = self.space(statement.whole, place), statement.frame, len(place.facts), []
        for a, outside in generic_points(self.space(frame.space, place), "a", place):
            at_a = outside.at(frame.var, a)
            for b, inside in generic_points(self.space(frame.body.space, at_a), "b", at_a):
                reached.append((self.value(frame.body.body, inside.at(frame.body.var, b)), inside.facts[start:]))
        if (points := listed(whole)) is None:
            own = [(point, inside.facts[start:]) for point, inside in generic_points(whole, "c", place)]
            return (len(own) == len(reached) == 1 and _is_rearranged(*own[0], *reached[0])) or None
        return len(reached) == len(points) and set(reached) == {(point, ()) for point in points}

    def _integrands(self, integral: Int, place: Place, *taken: sp.Symbol) -> Iterator[tuple[sp.Expr, Place]]:
        """The body at each generic point. One bound on a whole box serves for the outer integral too."""
        for point, inside in generic_points(self.space(integral.space, place), integral.var.name, place):
            named = fresh(integral.var.name, (*inside.symbols, *inside.values, *free(integral), *taken))
            body, at_point = integral.at(named), inside.at(named, point)
            yield from self._integrands(body, at_point, *taken) if _is_over_segment(body) else [(body, at_point)]

    def _is_dominated(self, derivative: Deriv, place: Place) -> bool | None:
        """Enough: a finite sum of smooth terms, or a slope that ``is_dominated`` can bound."""

        def is_positive(term: sp.Expr, facts: Facts) -> bool:
            return _signs(term, (*place.facts, *facts)) == {1}

        integral = derivative.body
        if _is_over_segment(integral.body) and not self.truth(Integrable(derivative.at(derivative.point)), place):
            return None
        for integrand, at_point in self._integrands(integral, place, derivative.var, *free(derivative)):
            term = Deriv(integrand, derivative.var, *derivative.outside)
            if not self.truth(Smooth(term), at_point):
                return None
            body, var, at, _ = self.near(term, at_point)
            spaces = {fact.term: fact.space for fact in at_point.facts[len(place.facts) :]}
            if spaces and not is_dominated(body.diff(var), var, at, spaces, is_positive):
                return None
        return True


def decided(interpretation: ExactInterpretation, statement: Proposition) -> bool:
    truth = interpretation.truth(statement, Place())
    if truth is None:
        raise Inconclusive(f"cannot decide {statement} exactly")
    return truth
