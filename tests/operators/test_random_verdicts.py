"""Both verdicts and their witnesses, for random operators and models, against a contraction found by brute force."""

from itertools import combinations, product
from random import Random

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc
from tests.operators.random_operators import declared, is_at, random_operator, random_supports, states_of, verdicts
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
theta = sp.Symbol("theta", positive=True)


def trial_pairs(is_used, seed):
    """Every pair with p/q of three levels at a uniform q, pairs near each edge of the simplex, and random ones."""
    count, random = is_used.sum(), np.random.default_rng(seed)
    ways = np.array(list(product((0, 1, -1), repeat=count))[1:])
    ups, downs = ways > 0, ways < 0
    ups, downs = (one[ups.any(1) & downs.any(1)] for one in (ups, downs))
    p = [(1 + (ups / ups.sum(1, keepdims=True) - downs / downs.sum(1, keepdims=True)) / 2) / count]
    q = [np.full(p[0].shape, 1 / count)]
    shares = np.r_[0.001, np.linspace(0.02, 0.98, 25), 0.999][:, None]
    for one, other in combinations(np.eye(count), 2):
        q.append((shares * one + (1 - shares) * other + 1e-9) / (1 + count * 1e-9))
        p.append(q[-1] + np.minimum(shares, 1 - shares) / 4 * (one - other))
    p, q = (np.vstack([*some, random.dirichlet(np.ones(count), 200)]) for some in (p, q))
    return p @ np.eye(len(is_used))[is_used], q @ np.eye(len(is_used))[is_used]


def masses(law, states):
    return np.array([float(law.expr.subs(dict(zip(law.variables, state, strict=True)))) for state in states])


@pytest.mark.parametrize("seed", seeds(14))
def test_on_finitely_many_states(seed):
    random = Random(seed)
    supports = random_supports(random)
    case, states = random_operator(random, supports), states_of(supports)
    is_used = np.array([n < 2 or seed % 3 > 0 or random.random() < 0.5 for n in range(len(states))])
    random.shuffle(is_used)
    rows = [(theta**n * int(is_used[n]), is_at(supports, state)) for n, state in enumerate(states)]
    model = mkc.Density(sp.Piecewise(*rows, (0, True)), declared(supports), normalized=False)
    p, q = map(np.vstack, zip(*(trial_pairs(one, seed) for one in (is_used, is_used | True)), strict=True))
    losses, is_inner = case.contraction(p, q), ((q == 0) | (q > 1e-6)).all(1)  # near an edge, little is not nothing
    for verdict, bar in zip(verdicts(case.operator, model), (-1e-12, 1e-12), strict=True):
        assert verdict.status in ("proved", "refuted"), verdict
        if verdict.status == "proved":
            assert losses.min() > -1e-12 and losses[is_inner].min() > bar
            continue
        p, q = (masses(verdict.witness[name], states) for name in "pq")
        assert (p.sum(), q.sum()) == pytest.approx((1, 1))
        assert p.min() >= 0 and q[is_used].min() > 0 and abs(p - q).max() > 1e-6
        lost = case.contraction(p, q)
        assert lost < -1e-14 if "below 0" in verdict.reason else bar > 0 and abs(lost) < 1e-13
