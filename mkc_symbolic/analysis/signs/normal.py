"""The normal form of a concrete term: the kernel's algebra, after the identities of the special functions."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

import sympy as sp

from ... import kernel
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel import polynomials as poly
from ...kernel.concrete import identities
from ...kernel.expansion import Expansion, generator_term, to_term
from ...terms import Eq, NonNegative, Positive, Proposition
from ..switches import outer_nodes
from .zeros import is_tame

if TYPE_CHECKING:
    from .prover import Prover

_LONGEST_RECURRENCE = 24
_SYMMETRIC = sp.erf, sp.atan, sp.sin, sp.cos
_ORDER_SLOT = {sp.gamma: 0, sp.polygamma: 1, sp.uppergamma: 0, sp.besseli: 0, sp.besselk: 0}


def functions_in(term: sp.Basic) -> Iterator[sp.Expr]:
    return (node for node in outer_nodes(term) if node.is_Function)


class Normal:
    """A term as a polynomial, with the theorems that lead there."""

    def __init__(self, context: "Prover", term: sp.Expr) -> None:
        self._context = context
        self._rewrites: dict[sp.Expr, Theorem] = {}
        self._using: list[tuple[sp.Expr, Theorem]] = []
        self._tried: set[Proposition] = set()
        terms = [term]
        for step in self._define, self._duplicate, self._lower, self._define, self._reflect:
            while new := self._adopt(step([f for one in terms for f in functions_in(one) if f not in self._rewrites])):
                terms += new
        if not all(map(is_tame, terms)):
            raise ProofError("the term is too large to multiply out")
        expand = Expansion({old: theorem.conclusion.rhs for old, theorem in self._rewrites.items()}.get)
        self.polynomial = self._without_cosine_squares(expand(term))

    def _adopt(self, equations: Iterator[Theorem]) -> list[sp.Expr]:
        new = []
        for equation in equations:
            old, value = equation.conclusion.args
            if old not in self._rewrites and equation.conclusion not in self._tried:
                self._tried.add(equation.conclusion)
                if settled := self._context.settle(equation, 1):
                    self._rewrites[old] = settled
                    new.append(value)
        return new

    def _define(self, functions: list[sp.Expr]) -> Iterator[Theorem]:
        waves = {f.args[0] for f in functions if type(f) in (sp.sin, sp.cos)}
        waves |= {f.args[0] for f in self._rewrites if type(f) in (sp.sin, sp.cos)}
        for f in functions:
            if type(f) in identities.DEFINITIONS:
                yield identities.definition(f)
            elif type(f) is sp.Abs:
                for way in 1, -1:
                    if self._context.holds(NonNegative(way * f.args[0]), effort=0):
                        yield identities.absolute(f, way < 0)
            elif type(f) in (sp.sin, sp.cos) and (part := _part_of_angle(f.args[0], waves)):
                yield identities.addition(f, part)

    def _reflect(self, functions: list[sp.Expr]) -> Iterator[Theorem]:
        """Of an odd or even function at opposite arguments, one by the other. sympy sees only a leading sign."""
        for f, g in combinations(sp.ordered({f for f in functions if type(f) in _SYMMETRIC}), 2):
            if f.func is g.func and poly.is_zero(Expansion({}.get)(f.args[0] + g.args[0])):
                slot = sp.Dummy(real=True)
                same = kernel.algebra(Eq(g, g.func(slot)), rewrites=[kernel.assume(Eq(slot, g.args[0]))])
                yield kernel.instantiate(same, {slot: -f.args[0]})

    def _duplicate(self, functions: list[sp.Expr]) -> Iterator[Theorem]:
        gammas = [f for f in functions if type(f) in (sp.gamma, sp.polygamma) and not f.args[-1].is_Number]
        for f in gammas:
            if any(g.func is f.func and sp.expand(2 * g.args[-1] - f.args[-1]).is_Integer for g in gammas):
                yield identities.duplication(f)

    def _lower(self, functions: list[sp.Expr]) -> Iterator[Theorem]:
        families = defaultdict(dict)
        for f in functions:
            if (slot := _ORDER_SLOT.get(type(f))) is not None and is_tame(f):
                shift, rest = sp.expand(f.args[slot]).as_coeff_Add(rational=True)
                families[f.func, rest, shift % 1, *f.args[:slot], *f.args[slot + 1 :]][f] = shift
        for (function, *_), shifts in families.items():
            kept = 2 if function in (sp.besseli, sp.besselk) else 1
            for f, shift in shifts.items():
                if kept <= shift - min(shifts.values()) <= _LONGEST_RECURRENCE:
                    yield identities.recurrence(f)

    def _without_cosine_squares(self, polynomial: poly.Polynomial) -> poly.Polynomial:
        if not any(poly.kind(g) is sp.cos for monomial in poly.cleared(polynomial)[0] for g, _ in monomial):
            return polynomial
        numerator, below = poly.cleared(polynomial)
        inverse = poly.from_powers({generator: -power for generator, power in below.items()})
        # A negative power of a cosine is raised too, by multiplying through.
        lowest = {
            g: min(dict(m).get(g, 0) for m in numerator) for m in numerator for g, _ in m if poly.kind(g) is sp.cos
        }
        numerator = poly.multiplied(numerator, {g: -power for g, power in lowest.items() if power < 0})
        inverse = poly.multiplied(inverse, {g: power for g, power in lowest.items() if power < 0})
        while squares := [(m, g) for m in numerator for g, power in m if poly.kind(g) is sp.cos and power >= 2]:
            monomial, cosine = squares[0]
            weight = poly.multiplied({monomial: numerator[monomial]}, {cosine: -2})
            unit = poly.total(
                [poly.from_powers({cosine: 2}), poly.from_powers({(sp.sin, cosine[1]): 2}), {poly.UNIT: -1}]
            )
            numerator = poly.total([numerator, poly.scaled(poly.times(weight, unit), -1)])
            theorem = identities.pythagoras(to_term(dict(cosine[1]), self._log))
            self._using.append((to_term(poly.times(weight, inverse), self._log), theorem))
        return poly.times(numerator, inverse)

    def _log(self, term: sp.Expr) -> sp.Expr:
        signs = (way for way in (1, -1) if self._context.holds(Positive(way * term), effort=1))
        way = next(signs, None)
        return (
            sp.log(way * term)
            if way
            else sp.log(term if self._context.holds(NonNegative(term), effort=0) else abs(term))
        )

    @property
    def is_zero(self) -> bool:
        return poly.is_zero(self.polynomial)

    def expanded(self) -> sp.Expr:
        return to_term(self.polynomial, self._log)

    def factored(self) -> tuple[sp.Expr, sp.Expr]:
        """A positive rational, and a product that it multiplies."""
        coefficient, powers = poly.factored(frozenset(self.polynomial.items())) or (0, {})
        factors = [generator_term(generator, self._log) ** sp.Rational(power) for generator, power in powers.items()]
        return sp.Rational(abs(coefficient)), sp.Mul(sp.sign(coefficient), *factors)

    def conclude(self, goal: Proposition, *using: tuple[sp.Expr, Theorem]) -> Theorem:
        return kernel.algebra(goal, [*using, *self._using], list(self._rewrites.values()))


def _part_of_angle(angle: sp.Expr, others: set[sp.Expr]) -> sp.Expr | None:
    """A part to split off, so that the angles come down to the same few; or None."""
    if len(others) == 1 and not angle.has(sp.atan):
        return None
    angle = sp.expand(angle) if is_tame(angle) else angle
    if angle.is_Add:
        return angle.args[0]
    multiple, core = angle.as_coeff_Mul(rational=True)
    multiples = [other.as_coeff_Mul(rational=True) for one in others for other in sp.Add.make_args(one)]
    unit = sp.gcd([scale for scale, rest in multiples if rest == core] + [multiple])
    unit = 1 if type(core) is sp.atan and multiple.is_Integer else unit  # sympy knows the sine of an arctangent
    return unit * core if 1 < multiple / unit <= 8 else None
