"""Sums of products become matrix products, against loops over their indices."""

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.export import lambdify, source
from mkc_symbolic.symbols import unrolled
from tests.export.test_export import values_and_gradients
from tests.objectives.exported import in_double_precision
from tests.objectives.hand_specs import LINE, d, heat, i, j, k, spec, x, y

pytestmark = pytest.mark.usefixtures("here")
z, A, f = sp.IndexedBase("z"), sp.IndexedBase("A"), sp.Function("f")
INNER = {
    "square": sp.Sum(A[i, j] * z[j], (j, 1, d)),
    "two alike": 2 * sp.Sum(A[i, j] * z[j], (j, 1, d)) - sp.Sum(A[k, i] * z[k], (k, 1, d)),
    "above": sp.Sum(A[i, j] * z[j] * z[i], (j, i + 1, d)),
    "below": sp.Sum((A[i, j] + A[j, i]) * z[j] ** 2 + z[j] * z[i], (j, 1, i)),
    "shifted": sp.Sum(A[j + 1, i] * sp.sin(z[j]), (j, 1, d - 1)),
    "pole outside": sp.Sum(A[i, j] * z[j] / (j - i + sp.S.Half) / (j + 1 - i), (j, i, d)),
}


@pytest.fixture
def backend(request):
    with in_double_precision(request.param):
        yield request.param


@pytest.mark.parametrize(  # JAX takes seconds to compile each
    ("case", "backend"),
    [*((case, backend) for case in INNER for backend in ("numpy", "torch")), ("above", "jax")],
    indirect=["backend"],
)
def test_a_product_has_the_value_and_slopes_of_its_terms(case, backend):
    expr = sp.Sum(sp.cos(INNER[case]) + A[i, i], (i, 1, d))
    loss = spec(expr, {z: mkc.Power(sp.Reals, d)})
    assert " @ " in source(loss, backend)
    for length in (1, 4) if backend == "numpy" else (3,):
        rng, places = np.random.default_rng(length), range(1, length + 1)
        rows, weights = rng.normal(size=(length, length)), rng.normal(size=(length, length))
        entries, terms = [A[m, n] for m in places for n in places], unrolled(expr.subs(d, length))
        names = {one: sp.Dummy() for one in [*entries, *(z[m] for m in places)]}
        by_hand = sp.lambdify(list(names.values()), [t.xreplace(names) for t in (terms, *map(terms.diff, entries))])
        expected = np.array([by_hand(*weights.ravel(), *row) for row in rows])
        values, slopes = values_and_gradients(lambdify(loss, backend), backend, rows, {"A": weights})
        assert values == pytest.approx(expected[:, 0])
        assert not slopes or np.ravel(slopes["A"]) == pytest.approx(expected[:, 1:].sum(0))


def test_an_energy_that_autograd_cannot_follow_is_refused():
    torch = pytest.importorskip("torch")
    loss, net = lambdify(spec(heat(-f(x), x), LINE), "torch"), torch.nn.Linear(1, 1)
    for energy in (
        lambda t: t.detach() ** 2,
        lambda t: net(t.detach()[:, None]),
        lambda t: np.cosh(t.detach().numpy()),
        torch.no_grad()(lambda t: t**2),
    ):
        with pytest.raises(mkc.InputError, match="autograd sees no slope"):
            loss(torch.tensor([0.5]), f=energy)
    plane = lambdify(spec(heat(-f(x, y), x, y), {x: sp.Reals, y: sp.Reals}), "torch")
    assert plane([[1.0, 2.0], [3.0, 1.0]], f=lambda _, t: t**2 / 2).tolist() == [1, -0.5]
