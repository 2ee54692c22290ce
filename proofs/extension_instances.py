"""Processes and convex functions that several of the extensions use."""

from collections.abc import Callable
from typing import Any  # noqa: F401  # saved notebooks import it from here

from sympy import Expr, S, exp, log, sqrt

from mkc_symbolic.prove import Indices, Line, Model, table

from .instances import Function, normal, three_states, two_humps


def relative_entropy(r: Expr) -> Expr:
    return r * log(r)


def reverse_entropy(r: Expr) -> Expr:
    return -log(r)


def chi_squared(r: Expr) -> Expr:
    return (r - 1) ** 2


def hellinger(r: Expr) -> Expr:
    return (sqrt(r) - 1) ** 2


def net_inflow(w: Function, f: Function, states: int) -> Callable[[Expr], Expr]:
    """L*f, for the rates w."""
    return lambda x: sum(w(y, x) * f(y) - w(x, y) * f(x) for y in range(1, states + 1))


def mean_log_step(w: Function, f: Function, states: int) -> Callable[[Expr], Expr]:
    """L log f."""
    return lambda x: sum(w(x, y) * log(f(y) / f(x)) for y in range(1, states + 1))


def jumping(label: str, states: int, w: Function, p: Function, q: Function) -> Model:
    """A finite chain. Only the start of its flow matters, so P and Q are taken to first order in t."""
    return Model(
        label,
        X=Indices(states),
        w=w,
        p=p,
        q=q,
        Z=sum(q(x) for x in range(1, states + 1)),
        P=lambda t, x: p(x) + t * net_inflow(w, p, states)(x),
        Q=lambda t, x: q(x) + t * net_inflow(w, q, states)(x),
    )


def gaussian_flow(label: str, a: Expr, pull: Expr, data: tuple[Expr, Expr], model: tuple[Expr, Expr]) -> Model:
    """dX = −pull X dt + √(2a) dW, started from two normal laws, each given by its mean and variance."""

    def carried(mean: Expr, variance: Expr) -> Callable[[Expr, Expr], Expr]:
        def at(t: Expr, x: Expr) -> Expr:
            noise = a * (1 - exp(-2 * pull * t)) / pull if pull else 2 * a * t
            return normal(mean * exp(-pull * t), variance * exp(-2 * pull * t) + noise)(x)

        return at

    laws = {"p": normal(*data), "q": normal(*model), "P": carried(*data), "Q": carried(*model)}
    return Model(label, X=Line, Z=1, a=lambda x: a, b=lambda x: -pull * x, **laws)


three_rates = table([0, 1, 0], [2, 0, S.Half], [3, 1, 0])
three_state_chain = jumping("A chain on three states", 3, three_rates, three_states["p"], three_states["q"])
any_generator = Model(
    "The three-state chain, with the model (1, 1, 2) and Z = 4",
    jumping("The chain", 3, three_rates, three_states["p"], table(1, 1, 2)),
    lambda_p=net_inflow(three_rates, three_states["p"], 3),
    lambda_q=net_inflow(three_rates, table(1, 1, 2), 3),
    g_p=mean_log_step(three_rates, three_states["p"], 3),
    g_q=mean_log_step(three_rates, table(1, 1, 2), 3),
)
heat_on_normals = gaussian_flow("Two normal laws under the heat flow", S.Half, 0, (0, 1), (S.Half, S(5) / 4))
heat_on_humps = Model(
    "A mixture of two normal laws and a normal model, under the heat flow",
    gaussian_flow("The heat flow", S.Half, 0, (0, 1), (1, 4)),
    p=two_humps,
    P=lambda t, x: two_humps(x, t),
)
