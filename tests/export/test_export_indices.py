"""Random expressions in indices, in each backend and by the reverse sweep, against loops and differences."""

import random
from importlib.util import find_spec

import numpy as np
import pytest
import sympy as sp
from sympy import Piecewise, exp, log

import mkc_symbolic as mkc
from mkc_symbolic.export import lambdify
from mkc_symbolic.export.gradients import Differentiated
from mkc_symbolic.notation.sums import SumAsWritten as Sum
from tests.export.by_loops import losses_by_loops, slopes_by_differences
from tests.export.test_export import values_and_gradients
from tests.objectives.exported import in_double_precision
from tests.objectives.hand_specs import a, d, i, j, k, spec, x
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
m = sp.Symbol("m", integer=True, positive=True)
z, s, A, h, W, T, U = map(sp.IndexedBase, "zsAhWTU")
SUPPORTS = {z: mkc.Power(sp.Reals, d), s: mkc.Power(sp.Range(3), d), x: sp.Reals}
EVERY_ENTRY = sp.Sum(
    a * x * z[i] * A[i, j] * h[i] * W[i, k] * T[i, j, s[i], s[j]] * U[s[i], s[j]], (i, 1, d), (j, 1, d), (k, 1, m)
)
PARAMETERS = [a, A, h, W, T, U]


class Maker:
    """``scope`` lists the indices of the enclosing sums, each with its kind."""

    def __init__(self, seed):
        self.draw, self.count = random.Random(seed), 0

    def index(self, scope, kind):
        own = [index for index, its in scope if its == kind]
        return self.draw.choice(own + own[-1:]) if own else sp.S.One

    def site(self, scope):
        index = self.index(scope, "site")
        return self.draw.choice([index] * 8 + [sp.Mod(index, d) + 1, d + 1 - index])

    def state(self, scope):
        return self.index(scope, "state") if self.draw.random() < 0.3 else s[self.site(scope)]

    def leaf(self, scope):
        p, q = self.site(scope), self.site(scope)
        return self.draw.choice(
            [
                *(z[p], z[q], z[p] - z[q], x, a, h[p], s[p], p / d, sp.cos(z[p] - z[q] + A[p, q])),
                *(A[p, q] * z[q], A[p, q], A[p, q] * z[p] + A[q, p] * z[q], W[p, self.index(scope, "unit")]),
                *(T[p, q, self.state(scope), self.state(scope)], U[self.state(scope), self.state(scope)]),
                sp.KroneckerDelta(s[p], s[q]) * h[q],
            ]
        )

    def total(self, scope, depth):
        self.count += 1
        index, outer = sp.Symbol(f"i{self.count}", integer=True), self.index(scope, "site")
        kind = self.draw.choice(["site"] * 4 + ["unit", "state"])
        band = sp.Max(1, outer - 1), sp.Min(d, outer + 1)
        sites = [(1, d), (1, d), (outer + 1, d), (1, outer - 1), (outer, d), band, (2, d), (1, sp.floor(outer / 2))]
        ends = {"site": self.draw.choice(sites), "unit": (1, m), "state": (0, 2)}[kind]
        inside = [*scope, (index, kind)]
        body = self.term(inside, depth - 1) * self.draw.choice([1, self.leaf(inside)])
        if ends[0] == outer + 1 and self.draw.random() < 0.4:
            body *= self.draw.choice([1 / (index - outer), log(index - outer)])  # which is infinite off the triangle
        limits, factor = (index, *ends), self.leaf(inside) if body.has(Piecewise) else body  # Product would misplace it
        return self.draw.choice(
            [Sum(body, limits)] * 5
            + [log(1 + Sum(exp(sp.tanh(body)), limits)), sp.Product(1 + sp.tanh(factor) / 2, limits)]
            + [Sum(exp(sp.sin(body)) * self.leaf(inside), limits)]
        )

    def guarded(self, scope, depth):
        p, q = self.index(scope, "site"), self.index(scope, "site")
        one, other = self.term(scope, depth - 1), self.draw.choice([0, self.term(scope, depth - 1)])
        return self.draw.choice(
            [
                lambda: Piecewise((one, self.draw.choice([p < q, sp.Eq(p, q), sp.Ne(p, q), z[p] > 0])), (other, True)),
                lambda: Piecewise((one * z[p + 1] * A[p, p + 1], p < d), (other, True)),
                lambda: Piecewise((log(1 + exp(one + h[p - 1])), p > 1), (log(1 + exp(one)), True)),
                lambda: Piecewise((one * log(z[p] + h[q]), z[p] + h[q] > sp.Rational(1, 7)), (other, True)),
            ]
        )()

    def term(self, scope, depth):
        if depth <= 0:
            return self.leaf(scope)
        return self.draw.choice(
            [
                *[lambda: self.total(scope, depth)] * (3 if len(scope) < 3 else 0),
                lambda: self.total(scope, depth - 1) - 2 * self.total(scope, depth - 1),
                lambda: self.term(scope, depth - 1) + self.term(scope, depth - 1),
                lambda: self.term(scope, depth - 1) * self.term(scope, depth - 1),
                lambda: self.draw.choice([sp.sin, sp.tanh, lambda u: u**2])(self.term(scope, depth - 1)),
                lambda: self.guarded(scope, depth),
            ]
        )()


@pytest.mark.parametrize("seed", sorted({*seeds(8), 52, 85}))  # these have an empty sum, and two tables in a product
def test_a_random_loss(seed):
    rng, maker = np.random.default_rng(seed), Maker(seed)
    term = Sum(maker.term([(i, "site")], 2 + seed % 2), (i, 1, d)) + a * x
    loss, length = spec(term, SUPPORTS, exp(EVERY_ENTRY), parameters=PARAMETERS), [3, 4, 1, 2, 3][seed % 5]
    sized, weights = loss.sized({d: length, m: 2}), rng.dirichlet(np.ones(3))
    rows = np.hstack([rng.normal(size=(3, length)), rng.integers(0, 3, (3, length)), rng.normal(size=(3, 1))])
    values, direction = ({p: rng.normal(size=sized.model.quantities[p].shape) / 2 for p in PARAMETERS} for _ in "vd")
    expected = losses_by_loops(sized, rows, values, seen := set())
    slopes = slopes_by_differences(sized, rows, values, direction)

    def along(gradient):
        return sum(np.tensordot(part, direction[p], direction[p].ndim) for p, part in gradient.items())

    code = Differentiated(sized, PARAMETERS, {})
    held = dict(zip(PARAMETERS, code.held, strict=True))
    assert all(held[array][place] for array, place in seen if array in held), term
    given = {p: np.where(held[p], value, np.nan) for p, value in values.items()}
    table, point = code.on(rows), list(given.values())
    mean, gradient = table.mean_and_gradient(point, weights)
    assert table.losses(point) == pytest.approx(expected), term
    assert [mean, table.mean(point, weights)] == pytest.approx([expected @ weights] * 2), term
    assert along(dict(zip(given, gradient, strict=True))) == pytest.approx(slopes @ weights, 1e-5, 1e-6), term
    assert along(dict(zip(given, table.scores(point), strict=True))) == pytest.approx(slopes, 1e-5, 1e-6), term

    backend = "jax" if seed % 24 == 4 else "torch" if seed % 3 else "numpy"
    used = {p: value for p, value in given.items() if term.has(p)}
    with in_double_precision(backend if find_spec(backend) else "numpy") as backend:
        function = lambdify(loss, backend)

        def total(rows, **named):  # torch refuses a gradient in an array that an empty sum leaves out
            touch = sum(value.nan_to_num().sum() for value in named.values()) if backend == "torch" else 0
            return function(rows, m=2, **named) + 0 * touch

        found, gradient = values_and_gradients(total, backend, rows, {p.name: value for p, value in used.items()})
    assert found == pytest.approx(expected), term
    assert not gradient or along({p: gradient[p.name] for p in used}) == pytest.approx(slopes.sum(), 1e-5, 1e-6), term
