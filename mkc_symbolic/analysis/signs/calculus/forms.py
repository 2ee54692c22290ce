"""Steps that bring a goal to simpler ones by algebra. Each gives a theorem whose side conditions are still open."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import sympy as sp

from .... import kernel
from ....errors import ProofError
from ....kernel import Theorem
from ....kernel import polynomials as poly
from ....kernel.concrete import identities, order
from ....kernel.expansion import Expansion, generator_term, to_term
from ....kernel.substitution import put
from ....terms import Eq, NonNegative, NonZero, Positive, Proposition, free
from ...relations import gap_of
from ..sampling import ordered
from ..zeros import is_tame, linear_in, polynomial_in, zeros
from .floats import signs_at
from .region import Region

if TYPE_CHECKING:
    from .search import GuidedSearch


def _polynomial(term: sp.Expr, values: dict[sp.Expr, sp.Expr]) -> poly.Polynomial:
    if not is_tame(term):
        raise ProofError("the term is too large to multiply out")
    return Expansion(values.get)(term)


def _logarithm(region: Region) -> Callable[[sp.Expr], sp.Expr]:
    return lambda term: sp.log(way * term if (way := region.way(term)) else sp.Abs(term))


def expanded(region: Region, term: sp.Expr, values: dict[sp.Expr, sp.Expr] | None = None) -> sp.Expr:
    """In the kernel's normal form, after these values are put in. There 0 log 0 is 0."""
    polynomial = _polynomial(term, values or {})
    return sp.S.Zero if poly.is_zero(polynomial) else to_term(polynomial, _logarithm(region))


def factored(region: Region, term: sp.Expr) -> tuple[sp.Rational, dict[sp.Expr, sp.Rational]]:
    """A number, and the powers of the factors that it multiplies."""
    polynomial = _polynomial(term, {})
    scale, powers = (None if poly.is_zero(polynomial) else poly.factored(frozenset(polynomial.items()))) or (0, {})
    return sp.Rational(scale), {generator_term(g, _logarithm(region)): sp.Rational(k) for g, k in powers.items()}


def as_product(region: Region, term: sp.Expr) -> sp.Expr:
    scale, powers = factored(region, term)
    return sp.Mul(scale, *(base**power for base, power in powers.items()))


def is_product(region: Region, term: sp.Expr) -> bool:
    """Whether it is 0, or has more to it than one factor."""
    return list(factored(region, term)[1].values()) != [1]


def by_outline(region: Region, goal: Proposition) -> Theorem | None:
    """A power, or a sum or product whose parts all have the sign."""
    term, is_strict = goal.term, isinstance(goal, Positive)
    if term.is_Add or term.is_Mul:
        found = {part: signs_at(part, region.points) for part in term.args}
        if any(-1 in signs for signs in found.values()):
            return None
        return kernel.sign(goal, min(found, key=sp.count_ops) if is_strict and term.is_Add else None)
    return kernel.sign(goal) if term.is_Pow or isinstance(term, sp.exp) else None


def by_factors(search: "GuidedSearch", region: Region, goal: Proposition) -> Theorem | None:
    kind, (scale, powers) = type(goal), factored(region, goal.term)
    if scale == 0:
        return kernel.algebra(goal)
    product, ways, values = sp.S.One, sp.S.One, {}
    for base, power in powers.items():
        is_square = kind is NonNegative and power > 0 and power.is_even
        if (way := 1 if is_square else region.way(base)) is None:
            mixed = (one for one, k in powers.items() if k.is_odd and region.is_inside(one))
            return _by_cutting(search, region, goal, sorted(mixed, key=sp.count_ops))
        # Symbols stand in for the factors, so that nothing is multiplied out.
        sign = "real" if is_square else "nonnegative" if kind is NonNegative and power > 0 else "positive"
        values[name := sp.Dummy(**{sign: True})] = way * base
        product, ways = product * name**power, ways * sp.Integer(way) ** power
    if not (ways * scale).is_positive or not (theorem := region.anew(()).prover.show(kind(product), 0)):
        raise ProofError("the factors give another sign")
    return kernel.algebra(goal, [(ways * scale, kernel.instantiate(theorem, values))])


def at_value(search: "GuidedSearch", region: Region, goal: Proposition, gap: sp.Expr, var: sp.Symbol) -> Theorem:
    """The goal, supposing that ``gap``, which is linear in the variable, is 0."""
    slope, rest = linear_in(gap, var) or (sp.S.One, sp.S.Zero)
    value, moved = -rest / slope, []
    known = kernel.algebra(Eq(var, value), [(1 / slope, kernel.assume(Eq(gap, 0)))])
    for fact in region.facts:
        try:
            new = put(fact, var, value).term
        except ProofError:
            continue
        moved += [new] * bool(free(new) and expanded(region, gap_of(new)) != 0)
    there = region.anew(moved)
    try:
        instance = search.show(there, put(goal, var, value).term)
    except ProofError:  # sympy's 0 * log(0) is nan, but the kernel's is 0
        instance = search.show(there, type(goal)(expanded(there, goal.term, {var: value})))
        theorem = order.change(instance.conclusion, var, value, instance, region.facts)
        theorem = kernel.algebra(goal, [(1, theorem)], [known])
    else:
        theorem = order.change(goal, var, value, instance, region.facts)
    return kernel.discharge(theorem, known)


def by_equation(search: "GuidedSearch", region: Region, goal: Proposition) -> Theorem | None:
    equation = next(fact for fact in region.facts if isinstance(fact, Eq))
    gap, rest = gap_of(equation), region.anew(fact for fact in region.facts if fact != equation)
    var = next((one for one in reversed(ordered(free(gap))) if linear_in(gap, one)), None)
    if var is None:
        return search.show(rest, goal)
    theorem = at_value(search, rest, goal, gap, var)
    theorem = kernel.discharge(theorem, kernel.algebra(Eq(gap, 0), [(1, kernel.assume(equation))]))
    return region.prover.settle(theorem, 1)


def at_cut(search: "GuidedSearch", region: Region, goal: Proposition, var: sp.Symbol, cut: sp.Expr) -> Theorem:
    """The goal, supposing that var − cut is 0. Where the facts deny that, anything follows."""
    gap = var - cut
    if any(isinstance(one, NonZero) and expanded(region, one.term, {var: cut}) == 0 for one in region.facts):
        using = (1, kernel.sign(Positive(1))), ((goal.term - 1) / gap, kernel.assume(Eq(gap, 0)))
        apart = region.prover.show(NonZero(gap), 0)
        return kernel.discharge(kernel.algebra(goal, using), *filter(None, [apart]))
    return at_value(search, region, goal, gap, var)


def by_absolute_values(search: "GuidedSearch", region: Region, goal: Proposition) -> Theorem | None:
    """Those with one sign are opened. If there is none, a variable is cut where one changes its sign."""
    inner = [one for one in sp.ordered(goal.atoms(sp.Abs)) if free(one) and not one.args[0].has(sp.Abs)]
    if opened := [identities.absolute(one, way < 0) for one in inner if (way := region.way(one.args[0]))]:
        rest = search.show(region, goal.xreplace(dict(one.conclusion.args for one in opened)))
        return kernel.algebra(goal, [(1, rest)], opened)
    return _by_cutting(search, region, goal, [one.args[0] for one in inner])


def _by_cutting(search: "GuidedSearch", region: Region, goal: Proposition, terms: list[sp.Expr]) -> Theorem | None:
    """On each side of a point at which one of the terms changes its sign."""
    for term in terms:
        for var in ordered(free(term)):
            for cut in (one for one in zeros(term, var) if region.is_inside(var - one)):
                above, below = (search.show(region.given(Positive(way * (var - cut))), goal) for way in (1, -1))
                return order.trichotomy(var - cut, above, at_cut(search, region, goal, var, cut), below)
    return None


def logarithm_of(term: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """(c, r) with term = c log r and r a product of whole powers, if the term is such a sum of logarithms."""
    parts = [part.as_coeff_Mul() for part in sp.Add.make_args(term)]
    if not all(isinstance(function, sp.log) and scale.is_Rational for scale, function in parts):
        return None
    unit = sp.Rational(math.gcd(*(scale.p for scale, _ in parts)), math.lcm(*(scale.q for scale, _ in parts)))
    return unit, sp.Mul(*(function.args[0] ** (scale / unit) for scale, function in parts))


def _by_one_fact(search: "GuidedSearch", region: Region, goal: Proposition) -> Theorem | None:
    """The term is a factor of one whose sign is a fact."""
    (core,) = factored(region, goal.term)[1]
    for fact in region.facts:
        is_enough = isinstance(fact, Positive | type(goal))
        if is_enough and free(goal) <= free(fact) and factored(region, fact.term)[1].get(core) == 1:
            return kernel.algebra(goal, [(as_product(region, goal.term / fact.term), kernel.assume(fact))])
    return None


def _by_one_logarithm(search: "GuidedSearch", region: Region, goal: Proposition) -> Theorem | None:
    """log r ≥ 1 − 1/r."""
    scale, powers = factored(region, goal.term)
    ((core, _),) = powers.items()
    if not (found := logarithm_of(sp.sign(scale) * core)):
        return None
    weight, ratio = found[0] * abs(scale), found[1]
    above_one = search.show(region, type(goal)(1 - 1 / ratio))
    return kernel.algebra(goal, [(weight, above_one), (weight, kernel.log_bound(sp.S.One, 1 / ratio))])


def _by_squaring(search: "GuidedSearch", region: Region, goal: Proposition) -> Theorem | None:
    """y ≥ z, if y ≥ 0 and y² ≥ z². One of them holds the square roots of compound terms."""

    def has_root(part: sp.Expr) -> bool:
        roots = (one for one in sp.Mul.make_args(part) if one.is_Pow and (2 * one.exp).is_odd and free(one))
        return any(not one.base.is_Symbol or len(free(goal)) > 1 for one in roots)

    rooted, rest = (sp.Add(*parts) for parts in sp.sift(sp.Add.make_args(goal.term), has_root, binary=True))
    if rooted.is_Add or 0 in (rooted, rest) or not (way := region.way(rooted)):
        return None
    y, z = (sp.Dummy(name, real=True) for name in "yz")
    kind, values = type(goal), {y: rooted, z: -rest} if way > 0 else {y: rest, z: -rooted}
    gap, larger = kind(y - z), kernel.assume(kind(y))
    positive = kernel.algebra(gap, [(1 / (y + z), kernel.assume(kind(y**2 - z**2)))])
    positive = kernel.discharge(positive, kernel.sign(kind(1 / (y + z))))
    positive = kernel.discharge(
        positive, kernel.nonzero(y + z), kernel.algebra(NonNegative(y + z), [(1, kernel.assume(Positive(y + z)))])
    )
    zero = kernel.algebra(gap, [(2, larger), (-1, kernel.assume(Eq(y + z, 0)))])
    negative = kernel.algebra(gap, [(2, larger), (1, kernel.assume(Positive(-y - z)))])
    theorem = kernel.instantiate(order.trichotomy(y + z, positive, zero, negative), values)
    return theorem if theorem.conclusion == goal else kernel.algebra(goal, [(1, theorem)])


def _by_completing_a_square(search: "GuidedSearch", region: Region, goal: Proposition) -> Theorem | None:
    for var in ordered(free(goal)) if len(free(goal)) > 1 else ():
        if len(coefficients := polynomial_in(goal.term, var, 2) or []) == 3:
            a, b, c = coefficients
            if signs_at(a, region.points) == {1} and region.way(4 * a * c - b**2) == 1:
                least = search.show(region, type(goal)(4 * a * c - b**2))
                square = kernel.assume(NonNegative((2 * a * var + b) ** 2))
                return kernel.algebra(goal, [(1 / (4 * a), least), (1 / (4 * a), square)])
    return None


REDUCTIONS = _by_one_fact, _by_one_logarithm, _by_squaring, _by_completing_a_square
