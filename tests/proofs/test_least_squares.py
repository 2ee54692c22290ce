"""The premises of the least-squares lemma only define its recursion, so any data meet them, with zero pivots too."""

from random import Random

import pytest
import sympy as sp
from mkc_symbolic.proofs.least_squares import normal_equations

from mkc_symbolic.prove import Exact, Model, Section, table

STATES, REGRESSORS = 4, 3


@pytest.mark.parametrize("seed", range(3))
def test_the_recursion_meets_the_premises_and_gives_the_least_squares_residual(seed):
    random = Random(seed)
    data = sp.Matrix(REGRESSORS + 1, STATES, lambda *_: random.randint(-3, 3))
    data[seed + 1, :] = 2 * data[seed, :] if seed else sp.zeros(1, STATES)
    weights = [random.randint(0, 3) for _ in range(STATES)]
    metric, steps = sp.diag(*weights), [sp.eye(REGRESSORS + 1)]
    for pivot in range(1, REGRESSORS + 1):
        rows = steps[-1] * data
        products = rows * metric * rows[pivot, :].T
        steps.append(steps[-1] - products * steps[-1][pivot, :] / (products[pivot] or 1))

    model = Model(
        "Random rows",
        K=STATES,
        d=REGRESSORS,
        q=table(*weights),
        f=lambda x: data[0, x - 1],
        V=lambda j, x: data[j, x - 1],
        W=lambda k, i, j: steps[k][i, j],
        R=lambda k, i, x: (steps[k] * data)[i, x - 1],
    )
    assert Section("", "", "", "").claim("id", "title", "says", normal_equations).check(Exact(model)).passed

    target, regressors = data[0, :], data[1:, :]
    fit = target * metric * regressors.T * (regressors * metric * regressors.T).pinv() * regressors
    assert (steps[-1] * data)[0, :] * metric == (target - fit) * metric
