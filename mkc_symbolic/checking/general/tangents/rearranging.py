"""Steps that treat the integrals as numbers: both sides are raised, divided, or freed of logarithms or bars."""

from collections.abc import Iterator
from functools import partial

import sympy as sp

from .... import kernel
from ....analysis import signs
from ....errors import Inconclusive
from ....kernel import Theorem
from ....kernel.concrete import identities, order
from ....limits import CHECK_RAISED
from ....terms import Eq, NonNegative, Positive, variable
from .guesses import Guesses
from .numbers import Numbers, integrals_in, is_linear, replaced
from .steps import Reduction, Sign, Using, by_sign_of


def by_rearranging(guesses: Guesses, goal: Sign, assumed: list[Theorem]) -> Iterator[Reduction]:
    numbers = Numbers(integrals_in(goal))
    term = numbers.hide(goal.term)
    if not is_linear(term, numbers.atoms):
        yield from _raised(goal, term, numbers)
        yield from _without_bars(goal, term, numbers)
        yield from _divided(guesses, goal, term, numbers)
        yield from _without_logarithms(goal, term, numbers)
    yield from _without_symbols(goal, assumed)


def _supposing(weight: sp.Expr, goal: Sign, *more: tuple[sp.Expr, Theorem]) -> Using:
    return [(weight, kernel.assume(goal)), *more]


def _raised(goal: Sign, term: sp.Expr, numbers: Numbers) -> Iterator[Reduction]:
    """Both sides to a power that undoes a root, or under the root that undoes a power."""

    def powers(*parts: sp.Expr) -> list[sp.Rational]:
        factors = (one for part in parts for one in sp.Mul.make_args(part) if one.has(*numbers.atoms))
        return sorted({one.exp for one in factors if one.is_Pow and one.exp.is_Rational and one.exp > 0})

    def roots(parts: list[sp.Expr]) -> sp.Expr:
        return sp.Add(*(part for part in parts if any(one.q > 1 for one in powers(part))))

    def using(k: int, high: sp.Expr) -> Using:
        lemma = kernel.instantiate(_by_powers(goal.func, k), {_x: high, _y: high - term})
        return [(1, kernel.instantiate(lemma, numbers.atoms))]

    below, above = sp.sift(sp.Add.make_args(term), lambda one: one.as_coeff_Mul()[0].is_negative, binary=True)
    for k in dict.fromkeys(one.q for one in powers(*above, *below) if 1 < one.q <= CHECK_RAISED):
        for high in dict.fromkeys([roots(above), term - roots(below), sp.Add(*above)]):
            if high not in (0, term):
                goals = [numbers.show(goal.func(one)) for one in (high, high**k - (high - term) ** k)]
                yield Reduction(goals, partial(using, k, high))
    if len(above) == len(below) == 1 and not any(is_linear(side, numbers.atoms) for side in (*above, *below)):
        for k in (one.p for one in powers(*above, *below) if one.q == 1 and one <= CHECK_RAISED):
            x, y = (numbers.show(_root(side, k)) for side in (above[0], -below[0]))
            rooted = goal.func(x - y)
            yield Reduction([NonNegative(y), rooted], partial(_supposing, _cofactor(x, y, k), rooted))


def _root(product: sp.Expr, k: int) -> sp.Expr:
    return sp.Mul(*(base ** (power / k) for base, power in (one.as_base_exp() for one in sp.Mul.make_args(product))))


def _cofactor(x: sp.Expr, y: sp.Expr, k: int) -> sp.Expr:
    """Of x − y in the difference of their k-th powers."""
    return sp.Add(*(x**n * y ** (k - 1 - n) for n in range(k)))


_x, _y = variable("x"), variable("y")


def _by_powers(kind: type[Sign], k: int) -> Theorem:
    """x − y has the sign that both x and the difference of the k-th powers have."""
    goal, facts = kind(_x - _y), [kind(_x), kind(_x**k - _y**k)]
    divided = kernel.algebra(goal, [(1 / _cofactor(_x, _y, k), kernel.assume(facts[1]))])
    cases = [signs.settle(divided, [*facts, Positive(_y)])]
    cases += [signs.prove(goal, [facts[0], case]) for case in (Eq(_y, 0), Positive(-_y))]
    if not all(cases):
        raise Inconclusive(f"the sides could not be raised to the power {k}")
    return order.trichotomy(_y, *filter(None, cases))


def _without_bars(goal: Sign, term: sp.Expr, numbers: Numbers) -> Iterator[Reduction]:
    for bars in [one for one in sp.ordered(term.atoms(sp.Abs)) if one.has(*numbers.atoms)][:1]:
        goals = [goal.func(term.xreplace({bars: way * bars.args[0]})) for way in (1, -1)]

        def using(bars: sp.Expr = bars, goals: list[Sign] = goals) -> Using:
            cases = (
                kernel.algebra(
                    goal.func(term), [(1, kernel.assume(one))], [identities.absolute(bars, bool(is_negative))]
                )
                for is_negative, one in enumerate(goals)
            )
            return [(1, kernel.instantiate(by_sign_of(bars.args[0], *cases), numbers.atoms))]

        yield Reduction([numbers.show(one) for one in goals], using)


def _divided(guesses: Guesses, goal: Sign, term: sp.Expr, numbers: Numbers) -> Iterator[Reduction]:
    """Over one denominator, and then by the cofactor of each integral in which it is linear."""
    above, below = sp.fraction(sp.together(term))
    options = [(1 / below, above)] if below.has(*numbers.atoms) else []
    for name in numbers.atoms:
        if (slope := term.diff(name)).has(*numbers.atoms) and not slope.has(name):
            options.append((slope, name + sp.Add(*(one / slope for one in sp.Add.make_args(term.xreplace({name: 0}))))))
    for factor, quotient in options:
        way = 1 if guesses.is_positive(numbers.show(factor)) else -1
        weight, rest = numbers.show(way * factor), goal.func(numbers.show(way * quotient))
        if not rest.has(sp.zoo, sp.nan):
            yield Reduction([rest, Positive(weight)], partial(_supposing, weight, rest))


def _without_logarithms(goal: Sign, term: sp.Expr, numbers: Numbers) -> Iterator[Reduction]:
    """A sum of logarithms and constants, as a comparison of two products."""
    constant, moving = term.as_independent(*numbers.atoms, as_Add=True)
    parts = [one.as_independent(*numbers.atoms, as_Add=False) for one in sp.Add.make_args(moving)]
    unit = parts[0][0] * (-1 if parts[0][0].could_extract_minus_sign() else 1)
    if all(isinstance(one, sp.log) and (scale / unit).is_Rational for scale, one in parts):
        x, y = (
            numbers.show(sp.Mul(*(one.args[0] ** abs(scale / unit) for scale, one in parts if way * scale / unit > 0)))
            for way in (1, -1)
        )
        y *= sp.exp(sp.expand_mul(-constant / unit))
        rest = goal.func(x - y)
        yield Reduction([rest], lambda: _supposing(unit / x, rest, (unit / x, kernel.log_bound(x, y))))


def _without_symbols(goal: Sign, assumed: list[Theorem]) -> Iterator[Reduction]:
    """With the integrals that an assumption gives for a symbol."""
    for theorem in (one for one in assumed if isinstance(one.conclusion, Eq)):
        gap = theorem.conclusion.lhs
        numbers = Numbers(integrals_in(sp.Tuple(goal, gap)))
        for symbol in sp.ordered(numbers.hide(goal.term).free_symbols - numbers.atoms.keys()):
            if (slope := numbers.hide(gap).diff(symbol)).is_Rational and slope != 0:
                value = replaced(-gap / slope, {symbol: sp.S.Zero})
                known = kernel.algebra(Eq(symbol, value), [(1 / slope, theorem)])
                rest = goal.func(replaced(goal.term, {symbol: value}))
                same = kernel.algebra(Eq(goal.term, rest.term), rewrites=[known])
                yield Reduction([rest], partial(_supposing, sp.S.One, rest, (sp.S.One, same)))
