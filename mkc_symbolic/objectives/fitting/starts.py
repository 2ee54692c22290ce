"""Points to start from, most plausible first."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy as sp

from ..differentiation import differentiate
from .problem import Problem
from .risk import Risk

_RANDOM_STARTS = 200


def starts(problem: Problem, risk: Risk, given: dict[int, float]) -> Iterator[Any]:
    """Each is allowed, has a finite loss, and agrees with the values that the user gave."""
    for guess in _guesses(problem, risk):
        guess[list(given)] = list(given.values())
        if risk.value(guess) < np.inf:
            yield guess
        if len(given) == len(guess):
            return


def _guesses(problem: Problem, risk: Risk) -> Iterator[Any]:
    region, count, rng = risk.region, len(problem.symbols), np.random.default_rng(0)
    bounded = np.isfinite(region.lo) | np.isfinite(region.hi)

    def placed(free: Any, inward: Any = 0.0) -> Any:
        return np.where(bounded, region.outward(np.zeros(count) + inward)[0], free)

    centres, widths, signs = _roles(problem, risk)
    located = ~np.isnan(centres)
    first = np.where(located, centres, placed(signs))
    yield first
    # A step in one parameter at a time finds the order of magnitude, which a gradient does slowly.
    yield _rescaled(risk, first, ~located)
    for level in (0.5, 0.0, -1.0, 0.1):
        yield np.where(located, centres + level * widths, placed(level, level))
    for trial in range(_RANDOM_STARTS):
        spread = 1 + trial // 20
        free = rng.normal(size=count) * np.exp(rng.normal(size=count) * (spread - 1)) + signs
        guess = placed(free, rng.normal(size=count) * spread)
        yield np.where(located, centres + widths * rng.normal(size=count), guess)


def _rescaled(risk: Risk, theta: Any, chosen: Any) -> Any:
    for k in np.flatnonzero(chosen & (theta != 0))[:20]:
        options = [np.where(np.arange(len(theta)) == k, theta * 10.0**power, theta) for power in range(-32, 33, 2)]
        best = int(np.argmin([risk.value(option) for option in options]))
        theta = options[best] if 0 < best < len(options) - 1 else theta
    return theta.copy()


def _roles(problem: Problem, risk: Risk) -> tuple[Any, Any, Any]:
    """For each parameter: the mean and spread of a column that it shifts, and the sign that confines the model.

    So a precision matrix starts at the identity, without our knowing that it is one.
    """
    lowering, model = problem.lowering, problem.spec.model
    (centres, widths), signs = np.full((2, len(problem.symbols)), np.nan), np.zeros(len(problem.symbols))
    if lowering.layout.each or len(model.variables) != risk.sample.rows.shape[1]:
        return centres, widths, signs
    means, density = np.average(risk.sample.rows, axis=0, weights=risk.sample.weights), problem.lower(model.expr)
    shifts = {frozenset(term.args) for term in density.atoms(sp.Add) if len(term.args) == 2}
    exponent = sp.Add(*(part.args[0] for part in sp.Mul.make_args(density) if isinstance(part, sp.exp)))
    for k, symbol in enumerate(problem.symbols):
        for column, variable in enumerate(map(lowering, model.variables)):
            if shifts & {frozenset([variable, -symbol]), frozenset([-variable, symbol])}:
                centres[k], widths[k] = means[column], risk.sample.rows[:, column].std()
        effect = differentiate(exponent, symbol)
        effect = sp.factor(effect) if sp.count_ops(effect) < 30 else effect
        signs[k] = 1 if effect.is_nonpositive else -1 if effect.is_nonnegative else 0
    return centres, widths, signs
