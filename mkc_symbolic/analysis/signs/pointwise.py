"""Strategies for a sign condition or an equation at one point. Each yields theorems whose conditions are still open."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp

from ... import kernel
from ...kernel import Theorem
from ...kernel.concrete import identities, order
from ...kernel.concrete.enclosure import Enclosure, enclosure
from ...terms import Eq, Ge, NonNegative, NonZero, Positive, Proposition, free
from ..relations import gap_of
from .normal import Normal
from .sampling import ordered
from .zeros import polynomial_in

if TYPE_CHECKING:
    from .prover import Prover

Attempts = Iterator[Theorem | None]
PRECISIONS = 256, 2048, 12_000  # bits, for a constant that is close to 0


def by_enclosure(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if not isinstance(goal, Eq):
        yield enclosure(goal, context.bounds_on(goal))


def by_precision(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if free(goal) or isinstance(goal, Eq):
        return
    for bits in PRECISIONS[: 1 if goal.has(sp.polygamma, sp.zeta, sp.besselk, sp.uppergamma, sp.gamma) else None]:
        image = Enclosure({}, bits)(goal.term)
        if image.is_positive or image.is_negative:
            yield enclosure(goal, bits=bits)


def by_boxes(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if 1 <= len(free(goal)) <= 2 and not isinstance(goal, Eq):
        yield enclosure(goal, context.bounds_on(goal), boxes=120)


def by_stronger(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if isinstance(goal, NonNegative) and Positive(goal.term) in context.known:
        yield kernel.algebra(goal, [(1, context.known[Positive(goal.term)])])
    elif isinstance(goal, NonZero):
        if NonZero(-goal.term) in context.known:
            yield order.unequal(goal.term, sp.S.NegativeOne, kernel.algebra(Eq(-goal.term, -goal.term)))
        yield kernel.nonzero(goal.term)
        yield kernel.nonzero(goal.term, negative=True)
    elif isinstance(goal, Positive) and {NonZero(goal.term), NonZero(-goal.term)} & set(context.facts):
        if inverse := context.known.get(Positive(1 / goal.term)):
            yield kernel.algebra(goal, [(goal.term**2, inverse)])
        bars = sp.Abs(slot := sp.Dummy(real=True))
        using = (1, kernel.sign(Positive(bars))), (-1, identities.absolute(bars, False))
        yield kernel.instantiate(kernel.algebra(Positive(slot), using), {slot: goal.term})


def by_structure(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if isinstance(goal, Eq):
        return
    term, kind = goal.term, type(goal)
    if term.is_Add and kind is not NonZero:
        if context.holds(*map(NonNegative, term.args), effort=min(effort, 1)):
            yield from (kernel.sign(goal, part) for part in (term.args if kind is Positive else [None]))
    elif kind is NonZero or term.is_Pow or type(term) in (sp.Abs, sp.exp):
        yield kernel.sign(goal)
    elif term.is_Mul and not (len(term.args) == 2 and term.args[0] == -1):
        yield from _product(context, goal, effort)
    else:
        way, function = term.as_coeff_Mul()
        if function.is_Pow and function.exp.is_Integer and function.exp.p % 2:  # minus an odd power
            yield kernel.algebra(goal, [(function / function.base, kernel.assume(kind(-function.base)))])
        elif type(function) is sp.log:  # 1 - 1/u <= log u <= u - 1
            u = function.args[0]
            bound = (1 / u, kernel.log_bound(u, sp.S.One)) if way > 0 else (1, kernel.log_bound(sp.S.One, u))
            yield kernel.algebra(goal, [(bound[0], kernel.assume(kind(way * (u - 1)))), bound])
        elif type(function) in (sp.sin, sp.cos):
            yield from _arches(context, goal, function)


def _product(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """Give each factor its sign. The last must then have the sign that is left."""
    kind, (scale, product) = type(goal), goal.term.as_coeff_Mul()
    *easy, last = sorted(sp.Mul.make_args(product), key=sp.count_ops)
    ways = {}
    for factor in easy:
        signs = (way for level in (0, effort) for way in (1, -1) if context.holds(kind(way * factor), effort=level))
        if (way := next(signs, None)) is None:
            return
        ways[factor] = way
    ways[last] = sp.sign(scale) * sp.Mul(*ways.values())
    if set(ways.values()) == {1}:
        yield kernel.sign(goal)
    elif context.holds(kind(ways[last] * last), effort=effort):
        # Symbols stand in for the factors, so that nothing is multiplied out.
        names = {factor: sp.Dummy(real=True) for factor in ways}
        theorem = kernel.assume(kind(abs(scale)))
        for factor, name in names.items():
            weight = ways[factor] * name
            theorem = kernel.algebra(kind(weight * theorem.conclusion.term), [(weight, theorem)])
        yield kernel.instantiate(theorem, {name: factor for factor, name in names.items()})


def _arches(context: "Prover", goal: Proposition, wave: sp.Expr) -> Attempts:
    phase = wave.args[0] / sp.pi + (sp.S.Half if type(wave) is sp.cos else 0)
    for n in {math.floor(image.hi) for image in context.samples.images(phase) if abs(image).hi < 1e9}:
        yield identities.arch(type(goal), wave, n)


def by_one_bound(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """The term is a multiple of a known bound, plus something shorter."""
    if not isinstance(goal, Positive | NonNegative):
        return
    target = goal.term.as_coefficients_dict()
    for bound in reversed(context.bounds_on(goal)):
        known = bound.conclusion.term.as_coefficients_dict()
        is_enough = isinstance(goal, NonNegative) or isinstance(bound.conclusion, Positive)
        for ratio in sorted({target[part] / known[part] for part in known.keys() & target.keys() if part != 1}):
            rest = goal.term - ratio * bound.conclusion.term
            if ratio > 0 and (rest == 0 or _length(rest) < _length(goal.term) or _length(rest) == 1 < len(known)):
                remainder = context.show((NonNegative if is_enough else Positive)(rest), 0)
                yield remainder and kernel.algebra(goal, [(ratio, bound), (1, remainder)])


def _length(term: sp.Expr) -> int:
    return sum(not part.is_Number for part in sp.Add.make_args(term))


def by_normal_form(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    term = gap_of(goal)
    normal = Normal(context, term)
    if normal.is_zero:
        if isinstance(goal, Eq | NonNegative):
            yield normal.conclude(goal)
        return
    if isinstance(goal, Eq):
        return
    for scale, form in dict.fromkeys([normal.factored(), (sp.S.One, normal.expanded())]):
        if form != term and (theorem := context.show(type(goal)(form), effort)):
            if isinstance(goal, NonZero):
                yield order.unequal(term, 1 / scale, normal.conclude(Eq((1 / scale) * term, form)))
            else:
                yield normal.conclude(goal, (scale, theorem))


def by_real_roots(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if len(free(goal)) != 1 or isinstance(goal, Eq):
        return
    (var,) = free(goal)
    coefficients = polynomial_in(goal.term, var, 60)
    if coefficients and all(coefficient.is_Rational for coefficient in coefficients):
        lo, hi = context.ends(var, sp.Rational)
        strict = NonZero(goal.term) if isinstance(goal, NonZero) else Positive(goal.term)
        theorem = order.sturm(strict, var, lo, hi)
        yield theorem if strict == goal else kernel.algebra(goal, [(1, theorem)])


def by_completing_a_square(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if not isinstance(goal, Positive | NonNegative):
        return
    for var in ordered(free(goal)):
        a, b, c, *_ = (*(polynomial_in(goal.term, var, 2) or ()), None, None, None)  # type: ignore[misc]
        if c is not None and context.holds(Positive(a), effort=0):
            least = context.show(type(goal)(c - b**2 / (4 * a)), effort)
            square = kernel.assume(NonNegative((2 * a * var + b) ** 2))
            yield least and kernel.algebra(goal, [(1, least), (1 / (4 * a), square)])


def by_logarithms(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """Compare two positive products by their logarithms: a - b >= b log(a/b)."""
    parts = sp.Add.make_args(goal.args[0])
    if isinstance(goal, Positive | NonNegative) and len(parts) == 2 and not goal.has(sp.log) and free(goal):
        for a, b in (parts[0], -parts[1]), (parts[1], -parts[0]):
            is_transcendental = any(power.as_base_exp()[1].free_symbols for power in sp.Mul.make_args(a / b))
            if is_transcendental and context.holds(Positive(a), Positive(b), effort=1):
                theorem = context.show(type(goal)(Normal(context, sp.log(a / b)).expanded()), effort - 1)
                yield theorem and kernel.algebra(goal, [(b, theorem), (1, kernel.log_bound(b, a))])


def by_antisymmetry(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    if isinstance(goal, Eq) and free(goal):
        yield kernel.antisymmetry(kernel.assume(Ge(*goal.args)), kernel.assume(Ge(goal.rhs, goal.lhs)))
