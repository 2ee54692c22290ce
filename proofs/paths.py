"""Paths in a weighted graph. Two states are joined if the weight between them is positive."""

from sympy import Expr

from mkc_symbolic.prove import (
    Eq,
    ForAll,
    In,
    Indices,
    Positive,
    Proposition,
    Scope,
    Steps,
    Theorem,
    everywhere,
    functions,
    lemma,
    rules,
    sizes,
    variables,
)

from .instances import Function, written_as

x, z, k = variables("x z k")
e, f = functions("e f")
route = written_as("route", r"\gamma(#1)", "γ(#1)")
path = written_as("path", r"\gamma_{#1}(#2)", "γ_#1(#2)")
size, steps = sizes("N n")
States = Indices(size)


def is_a_path(state: Function, weight: Function) -> list[Proposition]:
    """The states numbered from 0 to n are each joined to the one before."""
    return [
        ForAll(k, Steps(0, steps), In(state(k), States)),
        ForAll(k, Indices(steps), Positive(weight(state(k - 1), state(k)))),
    ]


def are_paths(weight: Function) -> list[Proposition]:
    """There is one path for each state x: ``path(x, 0)``, …, ``path(x, n)``."""
    return [ForAll(x, States, one) for one in is_a_path(lambda k: path(x, k), weight)]


def on_each_pair(term: Expr) -> Proposition:
    """A term in x and z is 0."""
    return everywhere(Eq(term, 0), x, States, z, States)


stays_inside, is_joined = is_a_path(route, e)
no_edge_changes = on_each_pair(e(x, z) * (f(x) - f(z)))


@lemma(
    "What no edge changes is the same at both ends of a path",
    Eq(f(route(steps)), f(route(0))),
    [stays_inside, is_joined],
    premises=no_edge_changes,
)
def same_at_both_ends(s: Scope) -> Theorem:
    step = s.every(k, Indices(steps))
    previous, here = (step.fact(stays_inside, index).conclusion.term for index in (k - 1, k))
    same = step.have(Eq(f(here), f(previous)), by=(-1 / e(previous, here), step.fact(no_edge_changes, previous, here)))
    return s.accept(rules.telescope(step.close(same)))


def along(s: Scope, state: Function, weight: Function, value: Function) -> Theorem:
    """That lemma, for this path, this graph and this function of the state."""
    for end in 0, steps:
        s.fact(is_a_path(state, weight)[0], end)
    return s.use(same_at_both_ends, {route(k): state(k), e(x, z): weight(x, z), f(x): value(x)})
