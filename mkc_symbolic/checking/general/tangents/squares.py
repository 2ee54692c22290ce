"""The inequality of Cauchy and Schwarz, ∫a ∫b ≥ (∫c)² where c² = a b, among the integrals that a claim holds."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import combinations
from typing import NamedTuple

import sympy as sp

from .... import kernel
from ....analysis.context import held
from ....kernel import Theorem
from ....kernel import polynomials as poly
from ....kernel.expansion import Expansion, to_term
from ....tactics.span import by_varying_part, varies_with
from ....terms import Deriv, Eq, Ge, Int, NonNegative, Positive, variable
from ..integrating import Pieces, summed
from .integrands import Frames, Integrands, variables_of
from .numbers import integrals_in

_a, _b, _c, _s, _t = map(variable, "abcst")


class Minor(NamedTuple):
    """Three integrands a, b and c with c² = a b, and their integrals."""

    bodies: tuple[sp.Expr, sp.Expr, sp.Expr]
    values: tuple[sp.Expr, sp.Expr, sp.Expr]

    @property
    def turned(self) -> "Minor":
        (a, b, c), (first, second, cross) = self
        return Minor((b, a, c), (second, first, cross))

    @property
    def term(self) -> sp.Expr:
        return self.values[0] * self.values[1] - self.values[2] ** 2


class Gram:
    """The monomials on some variables whose integrals are known: as integrals of the claim, as masses, or by parts."""

    def __init__(self, integrands: Integrands, binders: Frames, values: dict[sp.Expr, sp.Expr]) -> None:
        self.integrands, self.binders, self._expand = integrands, binders, Expansion({}.get)
        self.values = dict(integrands.weights(binders)) | values
        self._bodies = {frozenset(self._expand(body).items()): body for body in self.values}
        self.squares = [one for one in self.values if not integrands.guesses.is_negative_somewhere(one, binders)]
        for a, b in combinations(self.squares, 2):
            if (
                (a * b).has(Deriv)
                and (c := self.root(a * b)) is not None
                and (moved := integrands.by_parts(binders, c))
            ):
                self._add(c, self.value(moved[1]))
        self.squares = [one for one in self.squares if not one.has(Deriv) or self.root(one) is not None]

    def _add(self, body: sp.Expr, value: sp.Expr | None) -> None:
        if value is not None:
            self.values[body], self._bodies[frozenset(self._expand(body).items())] = value, body

    def root(self, body: sp.Expr) -> sp.Expr | None:
        """Of a monomial, if the derivatives in it stand in even powers."""
        (monomial, _), *others = self._expand(body).items()
        if others or any(isinstance(generator, Deriv) and power % 2 for generator, power in monomial):
            return None
        return to_term(poly.from_powers({generator: Fraction(power, 2) for generator, power in monomial}), sp.log)

    def pieces(self, body: sp.Expr) -> Pieces | None:
        variables = variables_of(self.binders)
        terms = by_varying_part(self._expand(body), lambda one: any(varies_with(var, one) for var in variables))
        known = [(scale, self._bodies.get(frozenset([(monomial, 1)]))) for monomial, scale in terms.items()]
        return None if any(one is None for _, one in known) else [(to_term(scale, sp.log), one) for scale, one in known]

    def value(self, body: sp.Expr) -> sp.Expr | None:
        pieces = self.pieces(body)
        return None if pieces is None else sp.Add(*(scale * self.values[one] for scale, one in pieces))

    def minors(self) -> Iterator[Minor]:
        """Of two functions, and of two functions less their means under a positive weight."""
        seen = set()
        for weight in self.squares:
            firsts = [c for c in self.values if c != weight and self.pieces(c**2 / weight) is not None]
            triples = [(weight, c**2 / weight, c) for c in firsts]
            if self.integrands.is_positive(weight, self.binders):
                pairs = (pair for pair in combinations(firsts, 2) if self.pieces(sp.Mul(*pair) / weight) is not None)
                centred = ([self._centred(one, weight) for one in pair] for pair in pairs)
                triples += [(weight * f**2, weight * g**2, weight * f * g) for f, g in centred]
            for bodies in triples:
                a, b, c = values = [self.value(one) for one in bodies]
                if None not in values and (minor := Minor(bodies, (a, b, c))).term not in seen:
                    seen.add(minor.term)
                    yield minor

    def _centred(self, body: sp.Expr, weight: sp.Expr) -> sp.Expr:
        return body / weight - self.values[body] / self.values[weight]

    def theorem(self, minor: Minor) -> Theorem:
        """The integral of a s² + 2 c s t + b t² is not negative, for any s and t. The minor is its discriminant."""
        (a, b, c), (first, second, cross) = minor
        s, t = self.integrands.prover.canonical.fresh(), self.integrands.prover.canonical.fresh()
        scaled = zip((s**2, t**2, 2 * s * t), minor.bodies, strict=True)
        pieces = [(scale * share, one) for scale, body in scaled for share, one in self.pieces(body) or ()]
        form = self._valued(summed(quadratic_form(a, b, c, s, t), self.binders, pieces), pieces)
        form = self.integrands.prover.conditions.settled(form)

        def at(*point: sp.Expr | int) -> Theorem:
            return kernel.instantiate(form, dict(zip((s, t), map(sp.S, point), strict=True)))

        goal = NonNegative(minor.term)
        scaled_minor = kernel.algebra(NonNegative(first * minor.term), [(1, at(cross, -first))])
        positive = _divided(scaled_minor, first, minor.term)
        if first.is_positive:
            return positive
        vanishes = second - (second + 1) ** 2 / 4, kernel.assume(Eq(first, 0))
        zero = kernel.algebra(goal, [(1, at(-(second + 1) / 2, cross)), vanishes])
        return kernel.discharge(
            kernel.cases(first, positive, zero), kernel.algebra(NonNegative(first), [(1, at(1, 0))])
        )

    def positive_square(self, minor: Minor) -> Theorem:
        """∫a > 0, if ∫c is a number other than 0."""
        first, second, cross = minor.values
        using = [
            (cross**2, kernel.sign(Positive(1))),
            (1, self.theorem(minor)),
            (1 - second, kernel.assume(Eq(first, 0))),
        ]
        return kernel.cases(first, kernel.assume(Positive(first)), kernel.algebra(Positive(first), using))

    def positive_spread(self, minor: Minor) -> Theorem:
        """The strict inequality, if c/a is a straight function of a continuous variable."""
        (a, _, c), (first, _, cross) = minor
        body = a * (c / a - cross / first) ** 2
        pieces = self.pieces(body) or ()
        spread = self._valued(summed(kernel.assume(Positive(body)), self.binders, pieces), pieces)
        return kernel.algebra(Positive(minor.term), [(first, spread)])

    def _valued(self, theorem: Theorem, pieces: Pieces) -> Theorem:
        using = []
        for scale, body in pieces:
            integral = held(body, self.binders)
            same = self.integrands.normal(integral - self.values[body])
            using.append((-scale, kernel.algebra(Eq(integral, self.values[body]), [(1, same)])))
        value = sp.Add(*(scale * self.values[body] for scale, body in pieces))
        return kernel.algebra(theorem.conclusion.func(value), [(1, theorem), *using])

    def convergence(self, integral: Int) -> Theorem | None:
        """That ∫c converges, if c² is the product of two known integrands a and b: it lies within ±(a + b)/2."""
        binders, c = self.integrands.opened(integral)
        if binders != self.binders or len(binders) > 1 or c in self.squares:
            return None
        for a in self.squares:
            if (b := c**2 / a) in self.squares:
                ((var, space),), bounds, finite = binders, [], []
                for way in 1, -1:
                    edge, form = -way * (a + b) / 2, quadratic_form(a, b, c, sp.S.One, sp.Integer(way))
                    bound = kernel.algebra(Ge(*(c, edge)[::way]), [(sp.S.Half, form)])
                    bounds.append(kernel.generalize(bound, var, space, almost=True))
                    same = kernel.generalize(kernel.algebra(Eq(edge, edge)), var, space, almost=True)
                    split = kernel.linear(same, [(-way * sp.S.Half, Int(one, var, space)) for one in (a, b)])
                    finite.append(kernel.defined(split, split.conclusion.lhs))
                return kernel.discharge(kernel.dominate(*bounds), *finite)
        return None


def grams_of(integrands: Integrands, term: sp.Basic) -> list[Gram]:
    """An inner integral is an integrand too, alone or under a law, if integrating it leads to nothing new."""
    integrals = integrals_in(term)
    tables: dict[Frames, dict[sp.Expr, sp.Expr]] = {}
    for integral in integrals:
        binders, body = integrands.opened(integral)
        tables.setdefault(binders, {})[body] = integrands.normal(integral).conclusion.rhs
    for binders, table in tables.items():
        bases = {factor.as_base_exp()[0] for body in table for factor in sp.Mul.make_args(body)}
        for inner in (one for one in integrals_in(sp.Tuple(*table), variables_of(binders)) if one in bases):
            for body in inner, *(inner * law for law, _ in integrands.weights(binders)):
                value = integrands.normal(held(body, binders)).conclusion.rhs
                if set(integrals_in(value)) <= set(integrals):
                    table[body] = value
    return [Gram(integrands, *table) for table in tables.items()]


def quadratic_form(*values: sp.Expr) -> Theorem:
    """a s² + 2 c s t + b t² ≥ 0, for these a, b, c, s and t. It supposes that a and b are not negative."""
    theorem = kernel.instantiate(_quadratic_form(), dict(zip((_a, _b, _c, _s, _t), values, strict=True)))
    return kernel.discharge(theorem, *(kernel.algebra(one) for one in theorem.hypotheses if isinstance(one, Eq)))


@cache
def _quadratic_form() -> Theorem:
    goal, product = NonNegative(_a * _s**2 + 2 * _c * _s * _t + _b * _t**2), kernel.assume(Eq(_c**2, _a * _b))
    square, no_a = kernel.sign(NonNegative((_a * _s + _c * _t) ** 2)), kernel.assume(Eq(_a, 0))
    positive = _divided(kernel.algebra(NonNegative(_a * goal.term), [(1, square), (-(_t**2), product)]), _a, goal.term)
    no_c = kernel.square_root(_c, kernel.algebra(Eq(_c**2, 0), [(1, product), (_b, no_a)]))
    zero = kernel.algebra(goal, [(_b, kernel.sign(NonNegative(_t**2)))], [no_a, no_c])
    return kernel.cases(_a, positive, zero)


def _divided(multiple: Theorem, factor: sp.Expr, term: sp.Expr) -> Theorem:
    """term ≥ 0 from factor · term ≥ 0. Of the factor it supposes just that it is positive, as a case does."""
    inverse = kernel.algebra(NonNegative(1 / _a), [(1, kernel.sign(Positive(1 / _a)))])
    lemma = kernel.discharge(kernel.algebra(NonNegative(_b), [(1 / _a, kernel.assume(NonNegative(_a * _b)))]), inverse)
    lemma = kernel.discharge(lemma, kernel.nonzero(_a))
    return kernel.discharge(kernel.instantiate(lemma, {_a: factor, _b: term}), multiple)
