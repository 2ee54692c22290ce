"""Extension (d): the best factor of the binary symmetric channel."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, log

from mkc_symbolic import ProofError  # noqa: F401  # saved notebooks import it from here
from mkc_symbolic.prove import (
    Between,
    BothSides,
    Deriv,
    Eq,
    Exact,
    Ge,
    In,
    Lim,
    Lt,
    Model,
    NonNegative,
    NonZero,
    Numeric,
    Positive,
    Scope,
    Section,
    Theorem,
    by_calculus,
    lemma,
    notation,
    variables,
)

from .released import signs  # noqa: F401
from .slopes import F, above_tangent, end, grows_away, start, u

section = Section(
    "Extension: the best factor of a channel",
    "Extension d",
    """
    Lemma 1 gives every kernel the factor β = 1, but a noisy kernel may deserve more. The best factor is the least
    ratio of the divergence before to the divergence after. Here it is found for the simplest case: a bit that is
    flipped with probability ε. The channel shrinks the distance from ½ by 1 − 2ε, and for two nearly fair coins KL is
    about a squared distance, which suggests (1 − 2ε)⁻². The work is in showing that no other pair does worse.

    The laws are Bernoulli, with parameters a and b, and kl(a, b) is their divergence. The data may be a point mass.
    The model may not: its divergence from any other law would be infinite.
    """,
    notebook="extensions_composition",
    source="extension",
)

a, b, flip, flip1, flip2 = variables("a b epsilon epsilon_1 epsilon_2")
Unit = Between(0, 1)
binary = notation(
    r"\mathrm{kl}\left(#1, #2\right)", "kl(#1, #2)", lambda a, b: a * log(a / b) + (1 - a) * log((1 - a) / (1 - b))
)


def through(a: Expr, flip: Expr = flip) -> Expr:
    """The chance of a 1 after the channel, if it was a before."""
    return flip * (1 - a) + (1 - flip) * a


kept = (1 - 2 * flip) ** 2
setting = [In(one, Unit) for one in (a, b, flip)]
margin = 16 * kept * flip * (1 - flip) * (a - b) ** 4 / 9


def images_are_inside(s: Scope, a: Expr) -> None:
    s.fact(Positive(through(a)))
    s.have(Positive(1 - through(a)), by=(1, Positive(through(1 - a))))


@lemma(
    "The channel keeps at most (1 − 2ε)² of the divergence, with room to spare",
    Ge(kept * binary(a, b) - binary(through(a), through(b)), margin),
    given=setting,
)
def contracts(s: Scope) -> Theorem:
    point, weight = s.every(u, Unit), kept * flip * (1 - flip)
    for scope, share in (s, a), (s, b), (point, u):
        images_are_inside(scope, share)
    for image in through(u), 1 - through(u):
        point.close(point.fact(Positive(image)))
    gap, quartic = kept * binary(u, b) - binary(through(u), through(b)), weight * (1 - 2 * u) ** 4 / 3
    spread, spread_after = u * (1 - u), through(u) * (1 - through(u))
    slack = (
        weight
        * (1 - 2 * u) ** 2
        * ((1 - 2 * u) ** 2 + 4 * spread * (1 - 2 * through(u)) ** 2)
        / (spread * spread_after)
    )
    curved = (
        point.calc(Deriv(Deriv(gap, u), u))
        .eq(kept * (1 / spread - 1 / spread_after), why="differentiate the gap twice in the data's parameter")
        .eq(weight * (1 - 2 * u) ** 2 / (spread * spread_after), why="the channel moves u towards ½")
        .ge(Deriv(Deriv(quartic, u), u), by=(1, NonNegative(slack)), why="each variance is at most ¼")
        .qed()
    )
    point.close(point.have(NonNegative(Deriv(Deriv(gap - quartic, u), u)), by=(1, curved)))
    tangent = s.use(above_tangent(Unit), {F(u): gap - quartic, start: b, end: a})
    square = 8 * weight * (a - b) ** 2 * (3 - 2 * a - 4 * b) ** 2 / 9
    return (
        s.calc(gap.xreplace({u: a}))
        .ge(
            margin + square, by=(1, tangent), why="a convex function lies above its tangent at b, where the gap is flat"
        )
        .ge(margin, by=(1, NonNegative(square)), why="drop a square")
        .qed()
    )


@lemma(
    "A point mass does no better",
    Lt(binary(flip, through(b)), -kept * log(1 - b)),
    given=[In(b, Unit), In(flip, Unit), NonZero(1 - 2 * flip)],
)
def from_point_mass(s: Scope) -> Theorem:
    point, weight = s.every(u, Unit), kept * flip * (1 - flip)
    for scope, share in (s, b), (point, u):
        images_are_inside(scope, share)
    for image in through(u), 1 - through(u):
        point.close(point.fact(Positive(image)))
    gap, cubic = -kept * log(1 - u) - binary(flip, through(u)), weight * u * ((4 * u - 3) ** 2 + 3) / 3
    spread_after = through(u) * (1 - through(u))
    steepness = weight * (1 - 2 * u) ** 2 / ((1 - u) * spread_after)
    rises = (
        point.calc(Deriv(gap, u))
        .eq(steepness, why="differentiate the gap in the model's parameter")
        .ge(
            Deriv(cubic, u),
            by=(1, NonNegative(steepness * ((1 - 2 * through(u)) ** 2 + 4 * u * spread_after))),
            why="a variance is at most ¼",
        )
        .qed()
    )
    point.close(point.have(NonNegative(Deriv(gap - cubic, u)), by=(1, rises)))
    above = s.fact(grows_away(s, gap - cubic, Unit, True).conclusion, b)
    return s.have(s.goal, by=[(1, Positive(cubic.xreplace({u: b}))), (1, above)], why="the gap starts at 0")


@lemma(
    "The channel keeps less than (1 − 2ε)² of any divergence",
    Lt(binary(through(a), through(b)), kept * binary(a, b)),
    given=[NonNegative(a), NonNegative(1 - a), In(b, Unit), In(flip, Unit), NonZero(a - b), NonZero(1 - 2 * flip)],
)
def strict(s: Scope) -> Theorem:
    images_are_inside(s, b)

    def at_end(case: Scope, gap: Expr, value: int, model: Expr) -> Theorem:
        there = case.have(Eq(a, value), by=Eq(gap, 0))
        for image, known in (through(a), through(value)), (1 - through(a), 1 - through(value)):
            case.have(Positive(image), by=[(1, Positive(known)), ((image - known).diff(a), there)])
        return case.have(s.goal, by=[there, (1, case.use(from_point_mass, {b: model}))])

    above_zero = s.given(Positive(a))
    inside = above_zero.given(Positive(1 - a))
    images_are_inside(inside, a)
    room = inside.have(s.goal, by=[(1, Positive(margin)), (1, contracts)], why="for 0 < a < 1, there is room to spare")
    not_zero = above_zero.cases(1 - a, room, at_end(above_zero.given(Eq(1 - a, 0)), 1 - a, 1, 1 - b))
    return s.accept(s.cases(a, not_zero, at_end(s.given(Eq(a, 0)), a, 0, b)), why="a = 0 and a = 1 are point masses")


@lemma(
    "Two channels make one",
    Eq(through(through(a, flip1), flip2), through(a, (1 - (1 - 2 * flip1) * (1 - 2 * flip2)) / 2)),
)
def compose(s: Scope) -> Theorem:
    return s.calc(s.goal.lhs).eq(s.goal.rhs, why="each channel multiplies the distance from ½ by its 1 − 2ε").qed()


near_fair = Lim(binary(through(a), S.Half) / binary(a, S.Half), a, BothSides, S.Half)


@lemma("The bound is approached near the fair coin", Eq(near_fair, kept), given=[In(flip, Unit), NonZero(1 - 2 * flip)])
def is_best(s: Scope) -> Theorem:
    return by_calculus(s, s.goal, why="expand both divergences to second order in a − ½")


quarter = Model("ε = 1/4", a=S.Half, b=S(3) / 4, epsilon=S.One / 4, epsilon_1=S.One / 4, epsilon_2=S.One / 10)
certain = Model("ε = 1/4, and data that are always 1", quarter, a=1)
almost_fair = Model("ε = 1/10, and two almost fair coins", a=S(500) / 1001, b=S(501) / 1001, epsilon=S.One / 10)

section.claim(
    "ext.sdpi.bsc",
    "The best factor of the binary symmetric channel",
    """
    The channel keeps less than (1 − 2ε)² of any divergence, and as nearly that much as one likes when both coins are
    almost fair. So for ε ≠ ½ its best factor is (1 − 2ε)⁻², and it is strict even at that factor. Two such channels
    make one, with 1 − 2ε = (1 − 2ε₁)(1 − 2ε₂).
    """,
    [strict, contracts, from_point_mass, is_best, compose],
    [
        Exact(quarter),
        Exact(certain, strict),
        Numeric(almost_fair, strict, share_kept=binary(through(a), through(b)) / binary(a, b)),
    ],
    featured=[contracts, from_point_mass, strict, is_best, compose],
)
