"""Steps that take from a difference a multiple of what is known: a minor, an assumption, or a pointwise bound."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations, product

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....analysis.context import held
from ....errors import Inconclusive
from ....kernel import Theorem
from ....terms import Eq, Int, NonNegative, Points, Positive, Quantifier
from ..integrating import summed
from .integrands import Frames, Integrands, scope_of
from .numbers import Numbers, factored, integrals_in, is_linear, looks_positive, of_numbers
from .squares import Gram
from .steps import Reduction, Sign, strictly_subtracting, subtracting


def by_minors(goal: Sign, grams: list[Gram]) -> Iterator[Reduction]:
    steps = []
    for gram in grams:
        for minor in gram.minors():
            steps += _less_multiples(goal, minor.term, partial(gram.theorem, minor))
            for one in (minor, minor.turned) if isinstance(goal, Positive) else ():
                (a, _, c), (first, _, cross) = one
                if cross.is_number and cross != 0:
                    steps += _less_multiples(goal, first, partial(gram.positive_square, one), is_strict=True)
                if first.is_positive and not (c / a).has(AppliedUndef):
                    steps += _less_multiples(goal, one.term, partial(gram.positive_spread, one), is_strict=True)
    yield from sorted(steps, key=lambda step: len(integrals_in(step.goals[-1])))


def by_assumptions(goal: Sign, assumed: list[Theorem]) -> Iterator[Reduction]:
    for theorem in assumed:
        for step in _less_multiples(goal, theorem.conclusion.args[0], partial(kernel.discharge, theorem)):
            yield step._replace(goals=step.goals[1:]) if isinstance(theorem.conclusion, Eq) else step


def by_bounds(integrands: Integrands, goal: Sign) -> Iterator[Reduction]:
    """The mean of (h − a)(b − h) is not negative, if a support or an assumption keeps h between a and b."""
    integrals, conditions = integrals_in(goal), integrands.prover.conditions
    for binders in dict.fromkeys(integrands.opened(one)[0] for one in integrals):
        for (first, second), (weight, _) in product(
            combinations(_gaps(integrands, binders), 2), integrands.weights(binders)
        ):
            mean, value = (form := integrands.normal(held(weight * first * second, binders))).conclusion.args
            if set(integrals_in(value)) <= set(integrals) and conditions.holds(NonNegative(mean)):
                using = [(1, conditions.shown(NonNegative(mean))), (-1, form)]
                yield from _less_multiples(goal, value, partial(kernel.algebra, NonNegative(value), using))


def _gaps(integrands: Integrands, binders: Frames) -> Iterator[sp.Expr]:
    assumed = [one for one in integrands.statement.conditions if isinstance(one, Quantifier)]
    for var, space in binders:
        if space.args and not space.has(sp.oo, -sp.oo):
            lo, hi = (sp.Min(*space.args), sp.Max(*space.args)) if isinstance(space, Points) else space.args
            yield from (var - lo, hi - var)
        yield from (one.at(var).term for one in assumed if isinstance(one.body, Positive | NonNegative))


def _less_multiples(
    goal: Sign, known: sp.Expr, prove: Callable[[], Theorem], is_strict: bool = False
) -> Iterator[Reduction]:
    """The multiples that take an integral out of the difference, or else one of its terms."""
    numbers = Numbers(integrals_in(sp.Tuple(goal, known)))
    target, given, names = numbers.hide(goal.term), sp.expand(numbers.hide(known)), list(numbers.atoms)
    if not given.has(*names):
        return
    weights = []
    for name in names:
        mine, its = target.diff(name), given.diff(name)
        if mine != 0 and its != 0 and not mine.has(name) and not its.has(name):
            weights.append(sp.cancel(mine / its))
    mine, its = (_coefficients(one, names) for one in (target, given))
    weights += [sp.cancel(mine[part] / its[part]) for part in its if part in mine]
    for weight in dict.fromkeys(weights):
        rest = sp.expand(target - weight * given)
        is_shorter = len(rest.free_symbols & {*names}) < len(target.free_symbols & {*names})
        is_shorter |= len(_coefficients(rest, names)) <= len(mine)
        if is_shorter and sp.denom(weight).is_positive is not False and not sp.denom(weight).has(*names):
            weight, rest = numbers.show(weight), numbers.show(rest)
            yield strictly_subtracting(rest, weight, prove) if is_strict else subtracting(goal, rest, weight, prove)


def _coefficients(term: sp.Expr, names: list[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    found: dict[sp.Expr, sp.Expr] = {}
    for part in sp.Add.make_args(sp.expand_mul(term)):
        scale, monomial = part.as_independent(*names, as_Add=False)
        found[monomial] = found.get(monomial, sp.S.Zero) + scale
    return found


def by_one_integrand(integrands: Integrands, goal: Sign, is_plain: bool) -> Iterator[Reduction]:
    """The integrals over the same spaces as one, with the constant spread over a law or two.

    Its sign either ``is_plain`` from its factors, or takes a search.
    """
    guesses, integrals = integrands.guesses, integrals_in(goal)
    tables: dict[Frames, list[tuple[sp.Expr, sp.Expr, sp.Expr]]] = {}
    # The random models ignore an assumption for all x, which may be what gives the integrand its sign.
    is_bounded = not is_plain and any(isinstance(one, Quantifier) for one in integrands.statement.conditions)
    constant = sp.Add(*(part for part in sp.Add.make_args(goal.term) if not part.has(Int)))
    for part in sp.Add.make_args(goal.term - constant) if is_linear(goal.term, integrals) else ():
        scale, integral = part.as_independent(Int, as_Add=False)
        if isinstance(integral, Int):
            binders, body = integrands.opened(integral)
            tables.setdefault(binders, []).append((scale, body, integral))
    for binders, terms in tables.items():
        weights = list(integrands.weights(binders)) if constant != 0 else []
        for some in [(), *combinations(weights, 1), *combinations(weights, 2)]:
            whole = terms + [(constant / (len(some) * mass), weight, mass) for weight, mass in some]
            body = sp.Add(*(scale * one for scale, one, _ in whole))
            rest = goal.term - sp.Add(*(scale * value for scale, _, value in whole))
            if guesses.is_negative_somewhere(rest) or (guesses.is_negative_somewhere(body, binders) and not is_bounded):
                continue
            body = factored(body)
            if looks_positive(body) != is_plain:
                continue
            prove = partial(_integrated, integrands, binders, whole)
            yield subtracting(goal, rest, sp.S.One, partial(prove, NonNegative(body)))
            if isinstance(goal, Positive):
                yield strictly_subtracting(rest, sp.S.One, partial(prove, Positive(body)))


def _integrated(
    integrands: Integrands, binders: Frames, terms: list[tuple[sp.Expr, sp.Expr, sp.Expr]], sign: Sign
) -> Theorem:
    pointwise = kernel.assume(sign)
    if not looks_positive(sign.term):
        with suppress(Inconclusive):
            pointwise = of_numbers(integrands.prover, sign, scope_of(binders))
    theorem = summed(pointwise, binders, [(scale, body) for scale, body, _ in terms])
    using = [(-scale, integrands.normal(held(one, binders) - value)) for scale, one, value in terms]
    goal = theorem.conclusion.func(sp.Add(*(scale * value for scale, _, value in terms)))
    return kernel.algebra(goal, [(1, theorem), *using])
