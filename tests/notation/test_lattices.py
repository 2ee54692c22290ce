"""Rings, bands and grids, whose indices are formulas, against the definitions of the objectives in NumPy."""

import numpy as np
import pytest
import sympy as sp
from sympy import Piecewise, Sum

import mkc_symbolic as mkc
from mkc_symbolic.analysis.forms.sums import SumAsWritten, with_plain_sums
from mkc_symbolic.bounded.budget import deadline
from mkc_symbolic.densities.declaration import allowed
from mkc_symbolic.notation.sums import with_squares
from tests.notation.test_array_losses import SPIN, J, W, a, b, by_definition, d, h, i, j, k, model, pseudo, s
from tests.objectives.brute_force import array, value
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")


def is_pseudo_likelihood(objective, energy, size, random):
    row, loss, gaps = random.choice([-1, 1], size), objective.lambdify("numpy"), []
    for at in random.normal(size=(2, 2)):
        known = by_definition(lambda row, at=at: at @ energy(row), row, [-1, 1])
        gaps.append(loss([row], a=at[0], b=at[1])[0] - known)
    return gaps[0] == pytest.approx(gaps[1])


@pytest.mark.parametrize("seed", seeds(6))
def test_a_grid_in_rows(seed):
    random = np.random.default_rng(seed)
    height, width = (14, 12) if seed % 6 == 0 else map(int, random.integers(3, 8, 2))
    first, down, across = seed % 2, int(random.integers(1, 3)), int(random.integers(-1, 2))
    if is_round := seed % 3 == 0:
        other = s[width * ((i + down) % height) + (j + across) % width + first]
        limits = [(i, 0, height - 1), (j, 0, width - 1)]
    else:
        other = s[width * (i + down) + j + across + first]
        limits = [(j, max(0, -across), width - 1 - max(0, across)), (i, 0, height - 1 - down)]
    size = height * width
    energy = a * Sum(s[width * i + j + first] * other, *limits) + b * Sum(s[i], (i, first, first + size - 1))

    def statistics(row):
        grid = row.reshape(height, width)
        pairs = grid * np.roll(grid, (-down, -across), (0, 1))
        return [(pairs if is_round else pairs[:-down, max(0, -across) : width - max(0, across)]).sum(), row.sum()]

    objective = mkc.derive(pseudo(s, first, first + size - 1), model(energy, {s: mkc.Power(SPIN, size)}))
    assert is_pseudo_likelihood(objective, statistics, size, random)
    assert not is_round or len(objective.loss.atoms(Sum)) == 1


@pytest.mark.parametrize(("size", "reach"), [(2, 2), (6, 2), (6, 6), (100, 10)])
def test_a_ring_with_a_longer_reach(size, reach):
    length = d if reach == 2 else size
    energy = Sum(a * s[i] * s[(i + 1) % length] + b * s[i] * s[(i + reach) % length], (i, 0, length - 1))
    objective = mkc.derive(pseudo(s, 0, length - 1), model(energy, {s: mkc.Power(SPIN, length)}))
    random = np.random.default_rng(size)
    assert is_pseudo_likelihood(objective, lambda row: [row @ np.roll(row, n) for n in (1, reach)], size, random)
    assert length == d or not objective.loss.has(Piecewise)


def test_a_band_is_summed_over_its_width():
    energy = Sum(a * s[i] * s[j], (j, i + 1, sp.Min(i + 2, d)), (i, 1, d)) + b * Sum(s[i], (i, 1, d))
    objective, random = mkc.derive(pseudo(s, 1, d), model(energy, {s: mkc.Power(SPIN, d)})), np.random.default_rng(0)
    assert is_pseudo_likelihood(objective, lambda x: [x[1:] @ x[:-1] + x[2:] @ x[:-2], x.sum()], 6, random)
    assert not objective.loss.has(Piecewise)


def test_no_term_is_kept_that_its_ranges_rule_out():
    energy = Sum(W[i, j, k] * s[i] * s[j] * s[k], (k, j + 1, d), (j, i + 1, d), (i, 1, d))
    loss = mkc.derive(pseudo(s, 1, d), model(energy, {s: mkc.Power(SPIN, d)})).loss
    assert all(len(set(entry.indices)) == 3 for entry in loss.atoms(sp.Indexed) if entry.base == W)


def test_a_kronecker_product():
    x, left, right = sp.MatrixSymbol("x", 60, 1), sp.MatrixSymbol("A", 4, 4), sp.MatrixSymbol("B", 15, 15)
    density = model(-x.T * sp.KroneckerProduct(left, right) * x / 2, {x: mkc.Power(sp.Reals, 60)})
    row, first, second = map(np.random.default_rng(0).standard_normal, (60, (4, 4), (15, 15)))
    precision = (np.kron(first, second) + np.kron(first, second).T) / 2
    found = mkc.derive(mkc.Diffusion(), density).lambdify("numpy")([row], A=first, B=second)
    assert found == pytest.approx([((precision @ row) ** 2).sum() / 2 - precision.trace()])


@pytest.mark.parametrize(
    ("energy", "cause"),
    [
        (Sum(s[i] * Sum(Piecewise((J[i, j] * s[j], j > i), (0, True)), (j, 1, 36)), (i, 1, 36)), "Piecewise tests j"),
        (Sum(h[i] * Sum(Piecewise((1, sp.Eq(s[i], s[j])), (0, True)), (j, 1, 36)), (i, 1, 36)), "Piecewise tests j"),
        (Sum(J[i, j] * s[i] * s[j], (i, 1, 36), (j, i + 1, 36)), "before the limits of i"),
        (a * Sum(s[6 * i + j] * s[6 * i + j + 2], (i, 0, 5), (j, 0, 5)), "not among the coordinates"),
    ],
    ids=range(4),
)
def test_an_index_that_is_set_free_or_runs_too_far_is_refused(energy, cause):
    with pytest.raises(mkc.InputError, match=cause):
        model(energy, {s: mkc.Power(SPIN, 36)})


@pytest.mark.parametrize("sign", [1, -1])
def test_a_forbidden_pair_spoils_no_other_row_of_traced_code(sign):
    jax = pytest.importorskip("jax")
    density = model(sign * Sum(W[i, j, s[i], s[j]], (j, i + 1, d), (i, 1, d)), {s: mkc.Power(sp.Range(5), d)})
    loss, table = (
        mkc.derive(pseudo(s, 1, d), density).lambdify("jax"),
        np.random.default_rng(0).normal(size=(3, 3, 5, 5)),
    )
    table[0, 1, 1, 1], rows = -np.inf, np.array([[2, 0, 1], [1, 0, 1], [1, 1, 0]])

    def energy(row):
        return sum(table[p, q, row[p], row[q]] for p, q in [(0, 1), (0, 2), (1, 2)])

    known = [*(by_definition(energy, row, range(5)) for row in rows[:2]), np.inf]
    assert np.asarray(jax.jit(lambda table: loss(rows, W=table))(sign * table)) == pytest.approx(known, rel=1e-5)


@pytest.mark.parametrize("size", [8, 400])
def test_a_stride(size):
    pairs = Sum(a * s[2 * i - 1] * s[2 * i], (i, 1, size // 2)) + Sum(b * s[3 * i] * s[i], (i, 1, size // 3))
    objective = mkc.derive(pseudo(s, 1, size), model(pairs, {s: mkc.Power(SPIN, size)}))
    random = np.random.default_rng(size)
    assert is_pseudo_likelihood(objective, lambda x: [x[::2] @ x[1::2], x[2::3] @ x[: size // 3]], size, random)


def test_a_matrix_of_blocks():
    x, left, corner = sp.MatrixSymbol("x", 60, 1), sp.MatrixSymbol("A", 20, 20), sp.MatrixSymbol("B", 20, 40)
    blocks = sp.BlockMatrix([[left, corner], [sp.ZeroMatrix(40, 20), sp.Identity(40)]])
    row, first, second = map(np.random.default_rng(0).standard_normal, (60, (20, 20), (20, 40)))
    whole = np.block([[first, second], [np.zeros((40, 20)), np.eye(40)]])
    loss = mkc.derive(mkc.Diffusion(), model(-x.T * blocks * x / 2, {x: mkc.Power(sp.Reals, 60)})).lambdify("numpy")
    change = loss([row], A=first, B=second) - loss([row], A=0 * first, B=0 * second)
    assert change == pytest.approx(
        [(((whole + whole.T) @ row) ** 2).sum() / 8 - row[20:] @ row[20:] / 2 - first.trace()]
    )


@pytest.mark.parametrize("seed", seeds(6))
def test_strides_of_any_step_and_offset(seed):
    random = np.random.default_rng(seed)
    step, other, count = int(random.choice([2, 3, -2])), int(random.choice([1, 2, 3])), int(random.integers(6, 9))
    start, size = int(random.integers(1, 4)) + (step < 0) * 2 * count, 30
    energy = a * Sum(s[step * i + start] * s[other * i + 2], (i, 0, count))
    energy += b * Sum(s[2 * i + j] * s[2 * i + 1], (i, 0, 12), (j, 2, 4))

    def statistics(row):
        x, n = np.append(np.nan, row), np.arange(count + 1)
        return [x[step * n + start] @ x[other * n + 2], sum(x[lag : lag + 26 : 2] @ x[1:27:2] for lag in (2, 3, 4))]

    objective = mkc.derive(pseudo(s, 1, size), model(energy, {s: mkc.Power(SPIN, size)}))
    assert is_pseudo_likelihood(objective, statistics, size, random)


def test_a_diffusion_of_pairs_has_one_sum():
    energy = -a * Sum((s[2 * i] - s[2 * i - 1] ** 2) ** 2, (i, 1, 50))
    objective = mkc.derive(mkc.Diffusion(), model(energy, {s: mkc.Power(sp.Reals, 100)}))
    row = np.random.default_rng(0).normal(size=100)
    x, gap = row[::2], row[1::2] - row[::2] ** 2
    known = ((4 * x * gap) ** 2 / 2 + 2 * gap**2 + 4 * gap - 8 * x**2 - 2).sum()
    assert objective.lambdify("numpy")([row], a=1) == pytest.approx([known]) and len(objective.loss.atoms(Sum)) == 1


@pytest.mark.parametrize(
    ("energy", "size", "need"),
    [
        (a * Sum(s[i] * s[i % d + 1], (i, 1, d)), 1, "d > 1"),
        (Sum(h[i] * s[i] * s[i % d + 1], (i, 1, d)), 1, "d > 1"),
        (a * s[3] * Sum(s[i], (i, 1, d)), 2, "d >= 3"),
    ],
    ids=range(3),
)
def test_a_size_at_which_the_loss_does_not_hold_is_refused(energy, size, need):
    objective = mkc.derive(pseudo(s, 1, d), model(energy, {s: mkc.Power(SPIN, d)}))
    loss, rows = objective.lambdify("numpy"), np.array([[1, -1, 1], [1, 1, 1]])
    with pytest.raises(mkc.InputError, match=f"only where {need}, but here d = {size}"):
        loss(rows[:, :size], **({"h": [1]} if energy.has(h) else {"a": 1}))
    with pytest.raises(mkc.InputError, match=need):
        objective.fit(rows[:, :size])
    assert np.isfinite(loss(rows[:, : size + 1], **({"h": [1, 1]} if energy.has(h) else {"a": 1}))).all()


def test_an_entry_outside_its_sum_is_refused():
    with pytest.raises(mkc.InputError, match=r"h\[i\] stands outside"):
        mkc.derive(pseudo(s, 1, d), model(h[i] * Sum(s[i], (i, 1, d)), {s: mkc.Power(SPIN, d)}))
    assert i in mkc.derive(pseudo(s, 1, d), model(i * Sum(s[i], (i, 1, d)), {s: mkc.Power(SPIN, d)})).parameters


def test_a_variable_with_two_indices_is_told_to_run_in_rows():
    with pytest.raises(mkc.InputError, match=r"s\[w\*i \+ j\]"):
        model(a * Sum(s[i, j] * s[i, j + 1], (i, 1, 3), (j, 1, 2)), {s: mkc.Power(SPIN, 9)})


def test_cases_are_not_lifted_where_that_repeats_the_summand():
    cases = sp.Add(*(Piecewise((s[i + n], i <= d - n), (0, True)) for n in (1, 2, 3)))
    body = sp.log(1 + sp.exp(a * s[i] * cases))
    assert with_plain_sums(SumAsWritten(body, (i, 1, d))).function == body


@pytest.mark.parametrize("seed", seeds(4))
def test_a_form_keeps_its_value_as_a_sum_of_squares(seed):
    is_gram = seed % 2 == 0
    body = s[i] * J[i, j] * h[j] * (J[k, j] if is_gram else J[j, k]) * s[k]
    form = Sum(body, *sp.ordered((index, 1, d) for index in (i, j, k)))
    at = {d: 3, s: array("s", seed), J: array("J", seed), h: array("h", seed)}
    assert value(with_squares(form), at) == pytest.approx(value(form, at))
    assert with_squares(form).has(sp.Pow) == is_gram


def test_a_smooth_model_of_heavy_tails_is_checked_at_infinity():
    x, root, t = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("L", d, d), sp.Symbol("t", positive=True)
    student = model(-t * sp.log(1 + sp.Trace(x.T * root * root.T * x)), {x: mkc.Power(sp.Reals, d)})
    assert not any(one.is_open for one in mkc.derive(mkc.Diffusion(), student)._outcome.conditions)
    with pytest.raises(mkc.InputError, match="does not vanish at the edge"):
        mkc.derive(mkc.Diffusion(), model(t * Sum(sp.sqrt(1 + s[i] ** 2), (i, 1, d)), {s: mkc.Power(sp.Reals, d)}))


def test_an_infinite_time_lifts_the_limit_on_spelling_out():
    with deadline(np.inf):
        assert allowed(300) == np.inf
    assert allowed(300) == 300
