"""A jump process with rates w(x, y) from x to y: its loss, and when its contraction vanishes."""

from typing import Any

from sympy import log

from ..kernel import Theorem
from ..tactics.gibbs import gibbs_equality, log_bound, vanishes
from ..tactics.lemma import lemma
from ..tactics.notation import Mean, everywhere, functions, notation, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, ForAll, Ge, Int, Integrable, NonNegative, Positive
from . import generator
from .generator import Flow, X, p, q, x
from .loss_lemma import loss_lemma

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


@loss_lemma(
    "The loss of a jump process", flow.rate, (p(x), x, X), loss, constant, setting, premises=flow.forward_equations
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
