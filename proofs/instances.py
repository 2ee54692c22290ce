"""Densities and models that several sections use."""

from collections.abc import Callable
from functools import partial
from typing import Any  # noqa: F401  # saved notebooks import it from here

import sympy
from sympy import Abs, Expr, Piecewise, S, exp, gamma, pi, sqrt

from mkc_symbolic.prove import Between, Indices, Line, Model, law

Function = Callable[..., Expr]


def normal(mean: Expr, variance: Expr) -> Function:
    return lambda x: exp(-((x - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance)


def laplace(centre: Expr, scale: Expr) -> Function:
    return lambda x: exp(-Abs(x - centre) / scale) / (2 * scale)


def logistic(centre: Expr) -> Function:
    return lambda x: exp(centre - x) / (1 + exp(centre - x)) ** 2


def gamma_density(shape: Expr, rate: Expr) -> Function:
    return lambda x: rate**shape * x ** (shape - 1) * exp(-rate * x) / gamma(shape)


def student(x: Expr) -> Expr:
    """Student's t with 3 degrees of freedom."""
    return 6 * sqrt(3) / (pi * (3 + x**2) ** 2)


def two_humps(x: Expr, added_variance: Expr = 0) -> Expr:
    return normal(-1, 1 + added_variance)(x) / 3 + 2 * normal(2, S.Half + added_variance)(x) / 3


def gamma_exponential(shape: Expr, rate: Expr) -> Callable[[Expr, Expr], Expr]:
    """x1 is Gamma(shape, rate), and x2 given x1 is exponential with rate ``rate * x1``."""
    return lambda x1, x2: gamma_density(shape, rate)(x1) * gamma_density(1, rate * x1)(x2)


def spread(function: Function, states: int) -> Function:
    """A function of the states 1, 2, …, as a step function on the intervals (0, 1), (1, 2), …"""

    def steps(x: Expr, *others: Expr) -> Expr:
        rows = [partial(function, k) for k in range(1, states + 1)]
        values = [spread(row, states)(*others) if others else row() for row in rows]
        return Piecewise(*((value, x < k) for k, value in enumerate(values[:-1], 1)), (values[-1], True))

    return steps


two_states = Model("Two states", X=Indices(2), p=law(1, 1), q=law(1, 3))
two_steps = Model("Two step densities", X=Between(0, 2), p=spread(law(1, 1), 2), q=spread(law(1, 3), 2))
three_states = Model("Three states", X=Indices(3), p=law(3, 2, 1), q=law(1, 1, 2))
laplace_logistic = Model("Laplace data and a logistic model", X=Line, p=laplace(0, 1), q=logistic(1))


def written_as(name: str, latex: str, text: str) -> sympy.FunctionClass:
    """An arbitrary function that a model knows by its ``name``, and that prints by templates, as notation does."""
    return sympy.Function(name, real=True, written=(latex, text))
