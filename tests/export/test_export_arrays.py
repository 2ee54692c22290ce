"""Exported losses of arrays: their sizes and shapes, their guards, and what they cost."""

import math
import pickle
import tracemalloc

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special
from sympy import Piecewise, Sum, exp, log

import mkc_symbolic as mkc
from mkc_symbolic.derivation.model import Role
from mkc_symbolic.export import lambdify, source
from mkc_symbolic.export.gradients import Differentiated
from mkc_symbolic.notation.sums import SumAsWritten
from tests.export.by_loops import losses_by_loops, slopes_by_differences
from tests.export.test_export import numbers, values_and_gradients
from tests.objectives.exported import BACKENDS, in_double_precision
from tests.objectives.hand_specs import SPINS, a, d, i, j, k, spec, x, y

pytestmark = pytest.mark.usefixtures("here")
m, q = sp.symbols("m q", integer=True, positive=True)
s, z, A, W, h = map(sp.IndexedBase, "szAWh")
SITES, UNITS, ABOVE, VECTOR = (i, 1, d), (k, 1, m), (j, i + 1, d), {z: mkc.Power(sp.Reals, d)}
LAYER = spec(Sum(h[k] * sp.tanh(Sum(W[i, k] * z[i], SITES)), UNITS), VECTOR)
eagerly = pytest.mark.parametrize("backend", BACKENDS[:2], indirect=True)  # JAX compiles each operation that it meets


@pytest.fixture(params=BACKENDS)
def backend(request):
    with in_double_precision(request.param):
        yield request.param


def by_site(formula, states):
    operator = mkc.Average([mkc.Marginalization(drop=[s[k]])], over=(k, 1, d))
    return mkc.derive(operator, mkc.Density(formula, {s: mkc.Power(states, d)}, normalized=False))


def differentiated(loss, sizes, fixed=None):
    loss = loss.sized(sizes)
    wrt = sorted(set(loss.model.having(Role.PARAMETER)) - set(fixed or ()), key=str)
    return Differentiated(loss, wrt, fixed or {})


@eagerly
def test_a_potts_model(backend):
    loss = by_site(exp(Sum(A[i, j, s[i], s[j]], ABOVE, SITES)), sp.Range(3)).lambdify(backend)
    table = np.fromfunction(lambda i, j, a, b: (i + 2 * j + 3 * a * b - a) / 10, (3, 3, 3, 3))
    assert float(loss([[2, 0, 1]], A=table)[0]) == pytest.approx(1.439550, abs=1e-6)
    forbidding = table.copy()
    forbidding[0, 1, 1, 1] = -math.inf  # which no site of that row can reach
    assert float(loss([[2, 0, 1]], A=forbidding)[0]) == pytest.approx(1.439550, abs=1e-6)


@eagerly
def test_a_restricted_boltzmann_machine(backend):
    loss = by_site(sp.Product(1 + exp(Sum(s[i] * W[i, j], SITES)), (j, 1, m)), SPINS).lambdify(backend)
    weights = [[0.5, -1], [0.25, 0.75], [-0.5, 0.5]]
    assert float(loss([[1, -1, 1]], W=weights)[0]) == pytest.approx(1.039569, abs=1e-6)


def test_sizes_are_read_from_shapes_and_must_agree():
    loss, weights = lambdify(LAYER), np.arange(6.0).reshape(3, 2) / 9
    for more in {}, {"m": 2, "d": 3}:
        found = loss(np.ones((1, 3, 1)), W=weights, h=[1, 2], **more)
        assert found == pytest.approx([np.tanh(weights.sum(0)) @ [1, 2]])
    for given, message in [
        ({"h": [1, 2, 3]}, r"'h' must have shape \(2,\), but has shape \(3,\), while 'W' has shape \(3, 2\)"),
        ({"W": weights.T}, r"'W' must have shape \(3, 3\), but has shape \(2, 3\), while 'z' has shape \(1, 3\)"),
        ({"W": [1, 2, 3]}, r"'W' has shape \(3,\), but needs an axis 1, whose length gives m"),
        ({"m": 5}, r"m is given as 5, but 'W' has shape \(3, 2\)"),
    ]:
        with pytest.raises(mkc.InputError, match=message):
            loss([[1, 1, 1]], **{"W": weights, "h": [1, 2], **given})
    assert LAYER.model.sizes_from({h: (2,), z: (3,)}) == {d: 3, m: 2}
    with pytest.raises(mkc.InputError, match=r"W has shape \(3, 4\), but must have shape \(3, 2\), since .* h has"):
        LAYER.model.sizes_from({z: (3,), h: (2,), W: (3, 4)})


def test_variables_of_different_lengths(backend):
    supports = {**VECTOR, s: mkc.Power(sp.Reals, m), h: mkc.Power(sp.Reals, m), x: sp.Reals}
    loss = lambdify(spec(x * Sum(z[i] * W[i, k] * s[k] * h[k], SITES, UNITS), supports), backend)
    data, weights = {s: [[1, 2]], "x": [2], z: [[1, 0, -1]], h: [[1, 1]]}, np.arange(6.0).reshape(3, 2)
    assert loss(data, W=weights).tolist() == [-24]
    with pytest.raises(mkc.InputError, match="pass the data as a mapping"):
        loss(np.ones((1, 8)), W=weights)
    with pytest.raises(mkc.InputError, match=r"'h' must have shape \(1, 2\), but has shape \(1, 1\), while 's'"):
        loss({**data, h: [[1]]}, W=weights)


def test_a_square_lattice_and_a_number_of_states():
    lattice = spec(Sum(A[s[i], s[sp.Mod(i + m - 1, m**2) + 1]], (i, 1, m**2)), {s: mkc.Power(sp.Range(q), m**2)})
    rows, table = np.random.default_rng(0).integers(0, 4, (2, 9)), np.arange(16.0).reshape(4, 4) ** 2
    assert lambdify(lattice)(rows, A=table) == pytest.approx(table[rows, np.roll(rows, -3, 1)].sum(1))
    with pytest.raises(mkc.InputError, match="no whole number for m"):
        lambdify(lattice)(rows[:, :8], A=table)


@eagerly
def test_a_triangle_may_lack_the_row_that_it_never_reads(backend):
    loss = spec(Sum(A[i, j] * z[i] * z[j], ABOVE, (i, 1, d - 1)), VECTOR)
    assert loss.model.quantities[A].shape == (d, d)
    for rows in 2, 3:
        assert lambdify(loss, backend)([[1, 2, 3]], A=np.ones((rows, 3))).tolist() == [11]


@eagerly
def test_matrices_have_their_declared_shapes(backend):
    v, b, K = sp.MatrixSymbol("v", d, 1), sp.MatrixSymbol("b", d, 1), sp.MatrixSymbol("K", d, d)
    supports = {v: mkc.Power(sp.Reals, d)}
    model = mkc.Density(exp(-v.T * K * v / 2 + b.T * v), supports, normalized=False, where=sp.Q.symmetric(K))
    loss = mkc.derive(mkc.Diffusion(), model).lambdify(backend)
    rows, matrix, shift = np.array([[1.0, -2], [0.5, 3]]), np.array([[2, 0.5], [0.5, 1]]), np.array([0.3, -1])
    expected = ((rows @ matrix - shift) ** 2).sum(1) / 2 - 3
    assert numbers(loss({v: rows[:, :, None]}, K=matrix, b=shift[:, None])) == pytest.approx(expected)
    values, slopes = values_and_gradients(loss, backend, rows, {"K": matrix, "b": shift})
    pull = rows.T @ (rows @ matrix - shift)
    assert values == pytest.approx(expected)
    assert not slopes or np.array(slopes["K"]) == pytest.approx((pull + pull.T) / 2 - 2 * np.eye(2))
    rounded = (matrix + np.eye(2, k=1) / 1e7).astype("float32")
    assert numbers(loss(rows, K=rounded, b=shift)) == pytest.approx(expected, rel=1e-5)
    with pytest.raises(mkc.InputError, match=r"'K' is declared symmetric.*\[0, 1\] is 0.5 .*\[1, 0\] is 0"):
        loss(rows, K=np.triu(matrix), b=shift)
    with pytest.raises(mkc.InputError, match=r"'b' must have shape \(2,\) or \(2, 1\), but has shape \(1, 2\)"):
        loss(rows, K=matrix, b=shift[None])


def test_columns_that_are_missing_or_named_like_a_parameter():
    with pytest.raises(mkc.InputError, match=r"a column 'a'.*given=\{a: support\}"):
        lambdify(spec(a * x, {x: sp.Reals}))({"x": [1], "a": [2]})
    loss = lambdify(spec(a * x * y, {x: sp.Reals, y: sp.Reals}))
    for data, message in ({"x": [1]}, "no column named 'y'"), ([1, 2, 3], r"the columns of \['x', 'y'\]"):
        with pytest.raises(mkc.InputError, match=message):
            loss(data, a=1)


@eagerly
def test_rows_far_off_a_surface_are_refused(backend):
    sphere, simplex = (
        lambdify(spec(Sum(h[i] * z[i], SITES), {z: kind(d)}), backend) for kind in (mkc.Sphere, mkc.Simplex)
    )
    assert float(sphere([[0.707107, 0.707107]], h=[1, 0])[0]) == pytest.approx(0.707107)
    assert float(simplex([[0.333333] * 3], h=[1, 0, 0])[0]) == pytest.approx(0.333333)
    for loss, row, message in [
        (sphere, [3, 4], "length 5, not 1: divide"),
        (simplex, [30, 70], "sum 100, not 1: divide"),
        (simplex, [0, 1], "the entry 0"),
    ]:
        with pytest.raises(mkc.InputError, match=f"row 1 .* of z, since it has {message}"):
            loss([[0.6, 0.8] if loss is sphere else [0.5, 0.5], row], h=[1, 1])


COUNTS, ORTHANT = {z: mkc.Power(sp.Naturals0, d)}, {z: mkc.Power(sp.Interval(0, sp.oo), d)}
GUARDED = {  # a loss, its supports, a row, values, the loss there and its gradient in h
    "log of 0 off a triangle": (
        Sum(exp(Sum(A[i, j] * log(z[j]), ABOVE)) * h[i], SITES),
        ORTHANT,
        [0, 0, 2],
        {"A": np.ones((3, 3)), "h": np.ones(3)},
        3,
        [0, 2, 1],
    ),
    "no count, and no chance": (Sum(z[i] * log(h[i]), SITES), COUNTS, [0, 2], {"h": [0, 1.0]}, 0, [0, 2]),
    "no count, and a huge rate": (Sum(z[i] * exp(h[i]), SITES), COUNTS, [0, 2], {"h": [900, 0.0]}, 2, [0, 2]),
    "huge terms": (
        log(Sum(exp(h[i] * z[i]), SITES)),
        VECTOR,
        [1, 1],
        {"h": [900, 900.0]},
        900 + math.log(2),
        [0.5] * 2,
    ),
    "a huge weight beside no count": (
        Sum(sp.atan(Sum(z[j] * exp(A[i, j]), (j, 1, d))) * h[i], SITES),
        COUNTS,
        [0, 1],
        {"A": np.array([[900, 0.0], [900, 0]]), "h": np.ones(2)},
        math.pi / 2,
        [math.pi / 4] * 2,
    ),
    "a mean under huge weights": (
        Sum(Sum(A[i, j] * exp(h[j] * z[j]), (j, 1, d)) / Sum(exp(h[j] * z[j]), (j, 1, d)), SITES),
        VECTOR,
        [1, 1],
        {"A": np.diag([1.0, 3]), "h": np.full(2, 900.0)},
        2,
        [-0.5, 0.5],
    ),
    "a huge term that is left out": (
        Sum(log(Sum(exp(h[j]), (j, i, d))) * z[i], SITES),
        VECTOR,
        [0, 1],
        {"h": [2000, -3.0]},
        -3,
        [0, 1],
    ),
    "a sum in a branch that is not taken": (
        SumAsWritten(Piecewise((Sum(sp.sqrt(z[i] + h[j]), (j, 1, d)), z[i] > 0), (h[i], True)), SITES),
        VECTOR,
        [-9, 4],
        {"h": [0, 0.0]},
        4,
        [1.25, 0.25],
    ),
}


@pytest.mark.parametrize("case", GUARDED)
def test_what_is_not_used_gives_no_nan(case, backend):
    term, supports, row, point, value, slope = GUARDED[case]
    loss = spec(term, supports)
    values, slopes = values_and_gradients(lambdify(loss, backend), backend, [row], point)
    if backend == "numpy":
        table = differentiated(loss, {d: len(row)}).on(np.array([row], float))
        mean, gradient = table.mean_and_gradient(list(map(np.array, point.values())), np.ones(1))
        assert mean == pytest.approx(value)
        slopes = dict(zip(point, gradient, strict=True))
    assert values == pytest.approx([value])
    assert np.array(slopes["h"]) == pytest.approx(slope)
    assert "A" not in slopes or case == "log of 0 off a triangle" or np.isfinite(np.array(slopes["A"])).all()


INTEGRANDS = {  # of the conditional law of a site, by sympy and by NumPy
    "on a circle": (Sum(A[i, j] * sp.cos(y - z[j]), (j, 1, d)), lambda y, row, z: row @ np.cos(y - z)),
    "truncated": (Sum(A[i, j] * z[j] * y, (j, 1, d)) - y**2, lambda y, row, z: row @ z * y - y**2),
    "inseparable": (Sum(sp.tanh(A[i, j] * y + z[j]), (j, 1, d)), lambda y, row, z: np.tanh(row * y + z).sum()),
}


@pytest.mark.parametrize("case", INTEGRANDS)
def test_an_integral_for_each_site(case):
    exponent, by_hand = INTEGRANDS[case]
    loss, rng = spec(Sum(log(sp.Integral(exp(exponent), (y, 0, 2))), SITES), VECTOR), np.random.default_rng(0)
    rows, matrix, direction = rng.normal(size=(2, 3)), *rng.normal(size=(2, 3, 3))

    def expected(matrix):
        masses = [
            [integrate.quad(lambda y, *at: np.exp(by_hand(y, *at)), 0, 2, (r, z))[0] for r in matrix] for z in rows
        ]
        return np.log(masses).sum(1)

    table, slopes = (
        differentiated(loss, {d: 3}).on(rows),
        expected(matrix + direction / 1e5) - expected(matrix - direction / 1e5),
    )
    assert lambdify(loss)(rows, A=matrix) == pytest.approx(expected(matrix))
    assert table.losses([matrix]) == pytest.approx(expected(matrix))
    assert np.tensordot(table.scores([matrix])[0], direction) == pytest.approx(slopes * 5e4, rel=1e-5)
    assert np.vdot(table.mean_and_gradient([matrix], np.ones(2) / 2)[1][0], direction) == pytest.approx(
        slopes.mean() * 5e4, 1e-5
    )
    assert (" @ " in source(loss)) == (case != "inseparable")


def test_a_bessel_function_and_a_callable_beside_a_matrix_product():
    f, field, rng = sp.Function("f"), Sum(A[i, j] * z[j], (j, 1, d)), np.random.default_rng(0)
    code = differentiated(spec(Sum(log(sp.besseli(0, field)) + f(field + h[i]), SITES), VECTOR), {d: 2}, {f: np.sin})
    rows, matrix, shift = rng.normal(size=(3, 2)), rng.normal(size=(2, 2)), rng.normal(size=2)
    fields = rows @ matrix.T
    mean, (by_matrix, by_shift) = code.on(rows).mean_and_gradient([matrix, shift], np.ones(3) / 3)
    assert mean == pytest.approx((np.log(special.i0(fields)) + np.sin(fields + shift)).sum() / 3)
    assert by_shift == pytest.approx(np.cos(fields + shift).mean(0))
    assert by_matrix == pytest.approx((special.i1(fields) / special.i0(fields) + np.cos(fields + shift)).T @ rows / 3)


@pytest.mark.parametrize("offset", [0, 1e7])
def test_a_quadratic_loss_keeps_its_digits_on_fewer_rows(offset):
    loss, rng = spec(Sum((Sum(A[i, j] * z[j], (j, 1, d)) - h[i]) ** 2, SITES), VECTOR), np.random.default_rng(0)
    rows, matrix = rng.normal(size=(400, 3)) + offset, rng.normal(size=(3, 3))
    table = differentiated(loss, {d: 3}).on(rows)
    for weights in rng.dirichlet(np.ones(400), 2):
        mean, (_, slope) = table.mean_and_gradient([matrix, matrix.sum(1) * offset], weights)
        fields = (rows - offset) @ matrix.T
        assert [mean, *slope] == pytest.approx([(fields**2).sum(1) @ weights, *(-2 * weights @ fields)], abs=1e-6)


def test_entries_that_a_fixed_array_leaves_out_are_not_held():
    loss, graph = spec(Sum(W[i, j] * A[i, j] * z[i] * z[j], ABOVE, SITES), VECTOR), np.ones((3, 3)) - np.eye(3)[::-1]
    assert differentiated(loss, {d: 3}, {W: graph}).held[0].tolist() == np.triu(graph, 1).astype(bool).tolist()


@pytest.mark.parametrize(("states", "is_held"), [(SPINS, False), (sp.FiniteSet(0, 1), True)], ids=str)
def test_a_diagonal_that_cancels_is_not_held(states, is_held):
    loss = by_site(exp(Sum(A[i, j] * s[i] * s[j], (j, 1, d), SITES)), states)._loss
    assert differentiated(loss, {d: 2}).held[0].tolist() == [[is_held, True], [True, is_held]]


def test_many_blocks_of_rows_give_what_one_does(monkeypatch):
    monkeypatch.setattr("mkc_symbolic.export.runtime.sizes.LARGEST", 8)
    monkeypatch.setattr("mkc_symbolic.export.gradients.MAX_KEPT_BYTES", 200)
    loss, rng = LAYER.sized({d: 3, m: 2}), np.random.default_rng(0)
    rows, weights = rng.normal(size=(9, 3)), rng.dirichlet(np.ones(9))
    values, direction = ({W: rng.normal(size=(3, 2)), h: rng.normal(size=2)} for _ in range(2))
    table, slopes = differentiated(loss, {}).on(rows), slopes_by_differences(loss, rows, values, direction)
    for _ in range(2):
        mean, gradient = table.mean_and_gradient(list(values.values()), weights)
        assert mean == pytest.approx(losses_by_loops(loss, rows, values) @ weights)
        assert sum(map(np.vdot, gradient, direction.values())) == pytest.approx(slopes @ weights)
    by_matrix, by_vector = table.scores(list(values.values()), slice(2, 8))
    assert np.tensordot(by_matrix, direction[W]) + by_vector @ direction[h] == pytest.approx(slopes[2:8])


FLIPPED = SumAsWritten(W[j, k] * Piecewise((-z[j], sp.Eq(i, j)), (z[j], True)), (j, 1, d))
LINEAR = {
    "ring": Sum(sp.tanh(h[i] * z[i] * z[sp.Mod(i, d) + 1]), SITES),
    "band": Sum(sp.tanh(Sum(h[j] * z[j], (j, i + 1, sp.Min(i + 3, d)))), SITES),
    "low rank": Sum(Sum(W[i, k] * W[j, k] * z[j], (j, 1, d), UNITS) ** 2, SITES),
    "one flip": SumAsWritten(sp.tanh(FLIPPED), UNITS, SITES),
    "all pairs of angles": Sum(h[i] * sp.cos(z[i] - z[j]), (j, 1, d), SITES),
}


@pytest.mark.parametrize("case", LINEAR)
def test_memory_stays_linear_in_the_length(case):
    loss, length = spec(LINEAR[case], VECTOR), 3000
    code = differentiated(loss, {d: length, m: 2})
    values = [held / length for held in code.held]
    tracemalloc.start()
    mean, _ = code.on(np.ones((2, length))).mean_and_gradient(values, np.ones(2) / 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert math.isfinite(mean) and peak < 2 * length**2


def test_a_symmetric_matrix_and_a_hidden_size_compile():
    torch = pytest.importorskip("torch")
    term = LAYER.term + Sum(A[i, j] * z[i] * z[j], (j, 1, d), SITES)
    loss = lambdify(spec(term, {z: mkc.Sphere(d)}, where=sp.Q.symmetric(A)), "torch")
    torch.compiler.reset()
    compiled = torch.compile(loss, backend="eager", fullgraph=True)
    for length, units in (2, 3), (4, 5):
        given = {"A": torch.eye(length), "W": torch.ones(length, units), "h": torch.ones(units)}
        assert compiled(torch.eye(length), **given).tolist() == pytest.approx([1 + units * math.tanh(1)] * length)


def test_torch_keeps_the_type_and_takes_its_transforms():
    torch = pytest.importorskip("torch")
    term = Sum(log(Sum(exp(Sum(A[i, j, k, s[j]] * log(z[j]), ABOVE)), (k, 1, 3))) + W[i, s[i]], SITES)
    loss = spec(term, {s: mkc.Power(sp.Range(3), d), **ORTHANT})
    function, rows = pickle.loads(pickle.dumps(lambdify(loss, "torch"))), torch.tensor([[0, 2, 1, 0.5], [1, 1, 2, 3]])
    tables, fields = torch.randn(2, 2, 2, 3, 3, generator=torch.manual_seed(0)), torch.ones(2, 3)
    expected = torch.stack([function(rows, A=table, W=fields) for table in tables])
    assert expected.dtype == torch.float32
    torch.testing.assert_close(torch.vmap(lambda table: function(rows, A=table, W=fields))(tables), expected)
    torch.compiler.reset()
    compiled = torch.compile(function, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(rows, A=tables[0], W=fields), expected[0])
    assert function(rows, A=tables[0].to("meta"), W=fields).device.type == "meta"
