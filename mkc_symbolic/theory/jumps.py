"""A jump process with rates w(x, y) from x to y: its loss, and when its contraction vanishes."""

from functools import cache
from typing import Any

from sympy import S, Symbol, log

from .. import kernel
from ..kernel import Theorem
from ..tactics.gibbs import gibbs_equality, log_bound, vanishes
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import Mean, everywhere, functions, notation, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Delta, Eq, ForAll, Ge, In, Indices, Int, Integrable, MeasureSpace, NonNegative, Positive
from . import generator
from .generator import Flow, X, p, q, x

(y,) = variables("y")
(w,) = functions("w")


def arrivals(f: Any) -> Any:
    return Int(w(y, x) * f(y), y, X)


leaving = Int(w(x, y), y, X)


def adjoint(f: Any) -> Any:
    """L*f: what arrives at x, less what leaves."""
    return notation(f"(L^*{f})(#1)", f"(L*{f})(#1)", lambda x: arrivals(f) - f(x) * leaving)(x)


def generated(phi: Any) -> Any:
    """L applied to a term in x."""
    return Int(w(x, y) * (phi.xreplace({x: y}) - phi), y, X)


def movable(f: Any, phi: Any) -> list[Any]:
    """The hypotheses under which L* may be moved from the function f to the term phi."""
    return [Integrable(Int(phi * arrivals(f), x, X)), Integrable(Int(phi * f(x) * leaving, x, X))]


def move_across(s: Scope, f: Any, phi: Any) -> Theorem:
    """The integral of phi L*f is that of f L phi."""
    swapped = s.swap(Int(phi * arrivals(f), x, X))
    return s.have(Eq(Int(phi * adjoint(f), x, X), Int(f(x) * generated(phi), x, X)), by=swapped)


flow = Flow((x, X), adjoint)
rates = [everywhere(NonNegative(w(x, y)), x, X, y, X), ForAll(x, X, Integrable(leaving))]
loss = notation(
    r"\ell(#1)", "ℓ(#1)", lambda x: Int(w(y, x) * q(y) / q(x) - w(x, y) + w(x, y) * log(q(y) / q(x)), y, X)
)(x)
constant = -Mean(p(x), generated(log(p(x))), x, X)
setting = [
    flow.setting,
    rates,
    [ForAll(x, X, Integrable(arrivals(f))) for f in (p, q)],
    [ForAll(x, X, Integrable(Int(w(x, y) * log(f(y)), y, X))) for f in (p, q)],
    [movable(p, phi) for phi in (1, log(p(x)), log(q(x)))],
    Integrable(Int(p(x) / q(x) * arrivals(q), x, X)),
]


@lemma(
    "The loss of a jump process",
    Eq(flow.rate, Mean(p(x), loss, x, X) + constant),
    given=setting,
    premises=flow.forward_equations,
)
def objective(s: Scope) -> Theorem:
    s.have(Eq(Int(adjoint(p), x, X), 0), by=s.swap(Int(arrivals(p), x, X)), why="what arrives somewhere has left")
    for f in p, q:
        move_across(s, p, log(f(x)))
    instance = {
        generator.adjoint_p(x): adjoint(p),
        generator.adjoint_q(x): adjoint(q),
        generator.generated_p(x): generated(log(p(x))),
        generator.generated_q(x): generated(log(q(x))),
    }
    return (
        s.calc(flow.rate)
        .eq(
            Mean(p(x), adjoint(q) / q(x) + generated(log(q(x))), x, X) + constant,
            by=s.use(generator.objective, instance),
            why="the loss of a generator; by Fubini, L* is the adjoint of L",
        )
        .eq(Mean(p(x), loss, x, X) + constant, why="write the three terms as one sum over the other end of the jump")
        .qed()
    )


# How much the ratio p / q changes along a jump.
z = notation("z(#1, #2)", "z(#1, #2)", lambda x, y: (p(y) / q(y)) / (p(x) / q(x)))(x, y)
per_state = Int(w(x, y) * (z - 1 - log(z)), y, X)
dissipated = Mean(p(x), per_state, x, X)
balanced = [setting, ForAll(x, X, Integrable(Int(w(x, y) * p(y) / q(y), y, X)))]


@lemma(
    "The rate at which a jump process contracts KL",
    Eq(flow.rate, dissipated),
    given=balanced,
    premises=flow.forward_equations,
)
def dissipation(s: Scope) -> Theorem:
    identity, ratio = s.use(objective), p(x) / q(x)
    logarithms = Mean(p(x), generated(log(q(x))), x, X) + constant
    for f in p, q:
        move_across(s, p, log(f(x)))
    return (
        s.calc(flow.rate)
        .eq(Int(ratio * adjoint(q), x, X) + logarithms, by=identity, why="the loss of a jump process")
        .eq(Mean(q(x), generated(ratio), x, X) + logarithms, by=move_across(s, q, ratio), why="move L* across to p/q")
        .eq(dissipated, why="collect the terms of each jump")
        .qed()
    )


def each_state_dissipates(point: Scope) -> Theorem:
    jump = point.almost_every(y, X)
    return jump.integrate(log_bound(jump, 1, z), w(x, y))


@lemma("A jump process contracts KL", Ge(flow.rate, 0), given=balanced, premises=flow.forward_equations)
def contracts(s: Scope) -> Theorem:
    identity, point = s.use(dissipation), s.almost_every(x, X)
    return (
        s.calc(flow.rate)
        .eq(dissipated, by=identity, why="the rate of a jump process")
        .ge(0, by=point.integrate(each_state_dissipates(point), p(x)), why="log z ≤ z − 1")
        .qed()
    )


constant_along_jumps = AlmostAll(x, X, AlmostAll(y, X, Eq(w(x, y) * z, w(x, y))))


@lemma(
    "The rate is 0 only if p/q is constant along every jump",
    constant_along_jumps,
    given=balanced,
    premises=[flow.forward_equations, Eq(flow.rate, 0)],
)
def equality_case(s: Scope) -> Theorem:
    nothing = s.have(Eq(dissipated, 0), by=[(-1, dissipation), (1, Eq(flow.rate, 0))], why="the rate of a jump process")
    point = s.almost_every(x, X)
    point.close(point.have(NonNegative(p(x) * per_state), by=(p(x), each_state_dissipates(point))))
    vanishes(s, p(x) * per_state, x, X, by=nothing)
    zero = point.have(
        Eq(per_state, 0), by=(1 / p(x), Eq(p(x) * per_state, 0)), why="a nonnegative function with integral 0"
    )
    tight = point.close(gibbs_equality(point, 1, z, y, X, weight=w(x, y), by=zero))
    return s.have(constant_along_jumps, by=tight, why="log z = z − 1 only at z = 1")


@lemma(
    "If p/q is constant along every jump, the rate is 0",
    Eq(flow.rate, 0),
    given=balanced,
    premises=[flow.forward_equations, constant_along_jumps],
)
def equality_converse(s: Scope) -> Theorem:
    identity, point = s.use(dissipation), s.almost_every(x, X)
    jump = point.almost_every(y, X)
    possible, impossible = jump.given(Positive(w(x, y))), jump.given(Eq(w(x, y), 0))
    no_term = Eq(w(x, y) * (z - 1 - log(z)), 0)
    same = possible.have(Eq(p(y), q(y) * p(x) / q(x)), by=(q(y) * p(x) / q(x) / w(x, y), Eq(w(x, y) * z, w(x, y))))
    term = jump.cases(w(x, y), possible.have(no_term, by=same), impossible.have(no_term, by=Eq(w(x, y), 0)))
    return (
        s.calc(flow.rate)
        .eq(dissipated, by=identity, why="the rate of a jump process")
        .eq(0, by=point.close(jump.integrate(term)), why="each jump has z = 1 or rate 0")
        .qed()
    )


# Moves. Move k takes x to target(k, x) at rate(k, x), and brings source(k, x) to x at rate_in(k, x).
(k,) = variables("k")
m = Symbol("m", integer=True, positive=True)
target, source, rate, rate_in = functions("target source c c_in")
local_loss = Int(
    rate_in(k, x) * q(source(k, x)) / q(x) - rate(k, x) + rate(k, x) * log(q(target(k, x)) / q(x)), k, Indices(m)
)


def _rates_of_moves(weight: Any, end: Any) -> Any:
    return Int(weight(k, x) * Delta(y, end(k, x)), k, Indices(m))


def _sum_over_moves(point: Scope, states: MeasureSpace, table: Any, weight: Any, end: Any, phi: Any) -> Theorem:
    """A sum over the states, weighted by a row or column of w, has one term for each move."""
    move, other = point.every(k, Indices(m)), point.every(y, states)
    picked = move.close(move.accept(kernel.pick(phi, y, move.fact(In(end(k, x), states)))))
    swapped = point.swap(Int(weight(k, x) * picked.conclusion.body.lhs, k, Indices(m)))
    by_moves = point.have(
        Eq(swapped.conclusion.lhs, Int(weight(k, x) * phi.xreplace({y: end(k, x)}), k, Indices(m))), by=picked
    )
    same = other.integrate(other.fact(Eq(table, _rates_of_moves(weight, end))), phi)
    goal = Eq(Int(table * phi, y, states), by_moves.conclusion.rhs)
    return point.have(goal, by=[(1, same), (-1, swapped), (1, by_moves)])


@cache
def local_objective(states: MeasureSpace) -> Lemma:
    """The loss of a list of moves, on a range of integers or on listed points."""

    def on_states(term: Any) -> Any:
        return term.xreplace({X: states})

    rate_of_flow, kept = on_states(flow.rate), on_states(constant)
    moves = [
        everywhere(Eq(w(x, y), _rates_of_moves(rate, target)), x, states, y, states),
        everywhere(Eq(w(y, x), _rates_of_moves(rate_in, source)), x, states, y, states),
    ]

    @lemma(
        "The loss of a list of moves",
        Eq(rate_of_flow, Mean(p(x), local_loss, x, states) + kept),
        given=[
            [on_states(one) for one in objective.hypotheses],
            [everywhere(In(end(k, x), states), x, states, k, Indices(m)) for end in (target, source)],
        ],
        premises=[[on_states(one) for one in objective.premises], moves],
    )
    def proof(s: Scope) -> Theorem:
        Flow((x, states), lambda f: on_states(adjoint(f))).start_is_positive(s)
        identity, point = s.use(objective, {X: states}), s.every(x, states)
        sums = [
            _sum_over_moves(point, states, w(y, x), rate_in, source, q(y)),
            _sum_over_moves(point, states, w(x, y), rate, target, S.One),
            _sum_over_moves(point, states, w(x, y), rate, target, log(q(y))),
        ]
        local = point.have(Eq(on_states(loss), local_loss), by=sums, why="only the ends of moves have a rate")
        return (
            s.calc(rate_of_flow)
            .eq(Mean(p(x), on_states(loss), x, states) + kept, by=identity, why="the loss of a jump process")
            .eq(Mean(p(x), local_loss, x, states) + kept, by=point.close(local), why="sum over the moves")
            .qed()
        )

    return proof
