"""Absolute values in one form. The mean of |h| is typed as two integrals that meet at the zero of h."""

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....analysis.switches import outer_nodes
from ....kernel import Theorem
from ....kernel.concrete import identities
from ....kernel.concrete.ranges import cut, either
from ....terms import Between, Eq, Ge, In, Int, NonNegative
from ..prover import GeneralProver
from .numbers import integrals_in, replaced


def with_plain_bars(prover: GeneralProver, term: sp.Expr) -> Theorem:
    """term = the same with no power of an absolute value, and no integral over one side of the zero of its body."""
    halves = [found for one in integrals_in(term) if (found := _on_whole_support(prover, one))]
    equations = [*halves, *_powers_of_bars(term)]
    values, plain = dict(one.conclusion.args for one in equations), term
    while (rewritten := replaced(plain, values)) != plain:
        plain = rewritten
    return kernel.algebra(Eq(term, plain), rewrites=equations)


def _powers_of_bars(term: sp.Expr) -> Iterator[Theorem]:
    """sympy lowers these itself, but not around an integral."""
    for power in outer_nodes(term):
        if power.is_Pow and isinstance(bars := power.base, sp.Abs) and power.exp.is_Integer and power.exp > 1:
            goal = Eq(power, bars.args[0] ** (power.exp - power.exp % 2) * bars ** (power.exp % 2))
            cases = (kernel.algebra(goal, rewrites=[identities.absolute(bars, one)]) for one in (False, True))
            yield either(bars.args[0], *cases)


def _on_whole_support(prover: GeneralProver, integral: Int) -> Theorem | None:
    """The integral of h w over one side of the zero of h is (∫h w ± ∫|h| w)/2."""
    x, half, supports = prover.canonical.fresh(), integral.space, prover.statement.spaces
    weight, h = sp.sift(sp.Mul.make_args(integral.at(x)), lambda one: bool(one.has(AppliedUndef)), binary=True)
    weight, h = sp.Mul(*weight), sp.Mul(*h)
    calls = sp.ordered(weight.atoms(AppliedUndef))
    places = (pair for call in calls for pair in zip(call.args, supports[call.func], strict=False))
    whole = next((space for argument, space in places if argument == x), half)
    if not (isinstance(half, Between) and isinstance(whole, Between)) or (half.lo == whole.lo) == (half.hi == whole.hi):
        return None
    point = half.hi if half.lo == whole.lo else half.lo
    for left in 1, -1:
        ways = {Between(whole.lo, point): left, Between(point, whole.hi): -left}
        if all(prover.conditions.holds(NonNegative(way * h), (In(x, part),)) for part, way in ways.items()):
            plain, bars = Int(h * weight, x, whole), Int(abs(h) * weight, x, whole)
            share = sp.Rational(ways[half], 2)
            using = [(-sp.S.Half, cut(plain, point, False)), (-share, cut(bars, point, False))]
            for part, way in ways.items():
                same = _equal(prover, abs(h), way * h, In(x, part))
                same = kernel.generalize(
                    kernel.algebra(Eq(bars.body, way * plain.body), [(weight, same)]), x, part, True
                )
                using.append((-share, kernel.linear(same, [(sp.Integer(way), Int(plain.body, x, part))])))
            return kernel.algebra(Eq(integral, plain / 2 + share * bars), using)
    return None


def _equal(prover: GeneralProver, a: sp.Expr, b: sp.Expr, member: In) -> Theorem:
    def at_least(high: sp.Expr, low: sp.Expr) -> Theorem:
        return kernel.algebra(Ge(high, low), [(1, prover.conditions.shown(NonNegative(high - low), (member,)))])

    return kernel.antisymmetry(at_least(a, b), at_least(b, a))
