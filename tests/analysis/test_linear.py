"""Linear goals, against a linear program."""

import random

import pytest
import sympy as sp
from scipy.optimize import linprog

from mkc_symbolic.analysis.signs.linear import linear_proof
from mkc_symbolic.terms import Eq, NonNegative
from tests.seeds import seeds

SYMBOLS = sp.symbols("x y z", real=True)


@pytest.mark.parametrize("seed", seeds(60))
def test_a_goal_is_proved_exactly_where_it_follows(seed):
    draw = random.Random(seed)
    rows = [[draw.choice([-2, -1, 1, 2]) for _ in SYMBOLS] for _ in range(6)]
    offsets = [draw.randint(0, 9), 0, *(draw.randint(0, 3) for _ in rows[2:])]  # so the facts hold at 0
    goal, zero, *bounds = (sp.Matrix(rows) @ sp.Matrix(SYMBOLS)) + sp.Matrix(offsets)
    facts = [Eq(zero, 0), *map(NonNegative, bounds)]
    least = linprog(rows[0], [[-one for one in row] for row in rows[2:]], offsets[2:], rows[1:2], [0], (None, None))
    theorem = linear_proof(NonNegative(goal), facts)
    assert (theorem is not None) == (least.status == 0 and least.fun + offsets[0] > -1e-9)
    assert theorem is None or (theorem.conclusion == NonNegative(goal) and theorem.hypotheses <= set(facts))
