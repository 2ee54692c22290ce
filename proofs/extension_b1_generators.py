"""Extension (b): the Type II loss of any generator, and of a jump process."""

from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, exp, log

from mkc_symbolic.prove import (  # noqa: F401  # saved notebooks import it from here
    Eq,
    Exact,
    ForAll,
    In,
    Indices,  # saved notebooks import it from here
    Int,
    Integrable,
    Mean,
    Model,
    Numeric,
    Positive,
    Proposition,
    Scope,
    Section,
    Steps,
    Theorem,
    everywhere,
    functions,  # saved notebooks import it from here
    law,
    lemma,
    notation,
    rules,
    sizes,  # saved notebooks import it from here
    table,
    variables,  # saved notebooks import it from here
)
from mkc_symbolic.theory import generator, jumps
from mkc_symbolic.theory.generator import Flow, X, Z, p, q, x
from mkc_symbolic.theory.jumps import w, y

from .extension_instances import any_generator, heat_on_humps, jumping, three_state_chain
from .instances import Function, two_humps, two_states
from .paths import States, along, are_paths, k, path, size, steps  # noqa: F401  # saved notebooks import size

section = Section(
    "Extension: the Type II loss of any Markov process",
    "Extension b",
    r"""
    The paper works out Type II for one process, the heat flow, and finds score matching. Any Markov process will do.
    Its generator L gives the rate at which the mean of a function changes, and the adjoint $L^*$ gives the rate at
    which a density does: that is the forward equation, $\partial_t P = L^* P$. Differentiating KL once gives a loss for
    every L,

    $$\ell = \frac{L^* q}{q} + L \log q.$$

    Both terms see only ratios of values of q, so Z is gone. Below, q is any positive function and q/Z is the model.
    """,
    notebook="extensions_generators",
    source="extension",
)

rho = notation(r"\rho(#1, #2)", "ρ(#1, #2)", lambda x, y: q(y) / q(x))(x, y)
symmetric = everywhere(Eq(w(y, x), w(x, y)), x, X, y, X)
symmetric_loss = Int(w(x, y) * (rho - 1 + log(rho)), y, X)


@lemma(
    "The loss for symmetric rates",
    ForAll(x, X, Eq(jumps.loss, symmetric_loss)),
    given=[ForAll(x, X, Positive(q(x))), ForAll(x, X, Integrable(jumps.loss))],
    premises=[symmetric],
)
def symmetric_rates(s: Scope) -> Theorem:
    point = s.every(x, X)
    other = point.almost_every(y, X)
    arriving = other.integrate(other.fact(Eq(w(y, x), w(x, y))), rho)
    return point.close(point.calc(jumps.loss).eq(symmetric_loss, by=(1, arriving), why="w(y, x) = w(x, y)").qed())


# A finite graph is connected if a path of n steps leads from state 1 to each state x, along jumps in either direction.
here, previous = path(x, k), path(x, k - 1)


def either_way(x: Expr, y: Expr) -> Expr:
    return w(x, y) + w(y, x)


connected = [*are_paths(either_way), ForAll(x, States, Eq(path(x, 0), 1)), ForAll(x, States, Eq(path(x, steps), x))]


def on_states(statements: tuple[Proposition, ...]) -> list[Proposition]:
    return [statement.xreplace({X: States}) for statement in statements]


def ratio(state: Expr) -> Expr:
    return p(state) / q(state)


def masses_agree(s: Scope, proportional: Theorem, factor: Expr) -> Theorem:
    """If p is a multiple of q at each point, and p and q/Z have mass 1, then p = q/Z."""
    space = proportional.conclusion.space
    point = s.every(x, space)
    multiple = point.fact(Eq(p(x), factor * q(x)))
    scale = s.have(Eq(factor * Z, 1), by=(-1, point.integrate(multiple)))
    same = point.have(Eq(p(x), q(x) / Z), by=[(1, multiple), (q(x) / Z, scale)], why="p and q/Z both have mass 1")
    return point.close(same)


@lemma(
    "On a connected graph, the rate is 0 only at p = q/Z",
    ForAll(x, States, Eq(p(x), q(x) / Z)),
    given=[on_states(jumps.equality_case.hypotheses), [Eq(Int(one, x, States), 1) for one in (p(x), q(x) / Z)]],
    premises=[on_states(jumps.equality_case.premises), connected],
)
def connected_identifies(s: Scope) -> Theorem:
    Flow((x, States), lambda f: jumps.adjoint(f).xreplace({X: States})).start_is_positive(s)
    along_jumps = s.use(jumps.equality_case, {X: States}).conclusion
    point = s.every(x, States)
    pair = point.every(y, States)
    both_ways = [(-ratio(x), pair.fact(along_jumps, x, y)), (ratio(y), pair.fact(along_jumps, y, x))]
    unchanged = Eq(either_way(x, y) * (ratio(x) - ratio(y)), 0)
    point.close(pair.close(pair.have(unchanged, by=both_ways, why="p/q is constant along each jump")))
    s.fact(In(1, States))
    ends = along(point, lambda k: path(x, k), either_way, ratio)
    point.accept(ends, why="so it is the same at both ends of the path")
    multiple = point.have(Eq(p(x), ratio(1) * q(x)), by=[(q(x), ends), *connected[2:]])
    return masses_agree(s, point.close(multiple), ratio(1))


def relaxed(start: Function) -> Function:
    """The law at time t of a bit that is redrawn from (2/3, 1/3) at rate 3."""
    return lambda t, x: law(2, 1)(x) + (start(x) - law(2, 1)(x)) * exp(-3 * t)


two_state_process = Model(
    "A bit that is redrawn at rate 3",
    two_states,
    Z=1,
    P=relaxed(two_states["p"]),
    Q=relaxed(two_states["q"]),
    T=lambda t, y, x: relaxed(lambda state: int(state == x))(t, y),
)


def half_curvature(f: Function) -> Function:
    return lambda point: f(x).diff(x, 2).xreplace({x: point}) / 2


heat_generator = Model(
    "Two humps and a normal model, with L = L* = ½∂²",
    heat_on_humps,
    lambda_q=half_curvature(heat_on_humps["q"]),
    g_p=half_curvature(lambda x: log(two_humps(x))),
    g_q=half_curvature(lambda x: log(heat_on_humps["q"](x))),
)

section.claim(
    "ext.generator.loss",
    "General Type II loss",
    """
    The rate −d/dt KL at t = 0 is E_p ℓ_q − E_p[L log p], which is E_p ℓ_q − E_p ℓ_p, and it is never negative. So Type
    II minimises the mean of ℓ_q. The functions $L^*p$, $L^*q$, L log p and L log q are arbitrary here: the identity
    uses only that a generator keeps mass and that $L^*$ is the adjoint of L. The sign comes from data processing, for a
    process with transition densities T.
    """,
    [generator.objective, generator.excess_loss, generator.contracts],
    [
        Exact(any_generator, generator.objective, generator.excess_loss),
        Exact(two_state_process, generator.contracts),
        Numeric(heat_generator),
    ],
)

round_trip = jumping("Symmetric rates", 3, table([0, 1, 2], [1, 0, 0], [2, 0, 0]), law(3, 2, 1), table(1, 1, 2))
two_islands = jumping("A graph in two pieces", 3, table([0, 1, 0], [2, 0, 0], [0, 0, 0]), law(1, 3, 6), table(1, 3, 1))
at_the_truth = Model(
    "A path of three states, and p = q/Z",
    jumping("The path", 3, table([1, 1, 0], [0, 1, 0], [0, 2, 1]), law(1, 1, 2), table(1, 1, 2)),
    N=3,
    n=2,
    path=lambda x, k: min(x, k + 1),
)
own_loss = Mean(p(x), jumps.adjoint(p) / p(x), x, X) - jumps.constant

section.claim(
    "ext.generator.jump",
    "The loss of a jump process",
    """
    With rates w(x, y) and ρ = q(y)/q(x), the loss is ℓ(x) = Σ_y [w(y, x) ρ − w(x, y) + w(x, y) log ρ]. The rate of
    contraction is Σ p(x) w(x, y) (z − 1 − log z), where z is the factor by which p/q changes along the jump. It is zero
    exactly when p/q is constant along every jump, so a connected graph identifies p. That last step is proved for a
    finite graph of any size. The rate w(x, x) has no effect, so take it positive: a short path γ_x, from state 1 to x,
    can then wait.
    """,
    [
        jumps.objective,
        symmetric_rates,
        jumps.dissipation,
        jumps.contracts,
        jumps.equality_case,
        jumps.equality_converse,
        connected_identifies,
    ],
    [
        Exact(any_generator, jumps.objective, E_loss_q=Mean(p(x), jumps.loss, x, X), E_loss_p=own_loss),
        Exact(three_state_chain, jumps.dissipation, jumps.contracts, slope=-jumps.flow.rate, sum=-jumps.dissipated),
        Exact(round_trip, symmetric_rates),
        Exact(two_islands, jumps.equality_case, jumps.equality_converse),
        Exact(at_the_truth, connected_identifies),
    ],
    featured=[jumps.objective, jumps.dissipation, jumps.contracts, connected_identifies],
)

kernel = rules  # saved notebooks import it from here
