"""Rings, bands and grids, whose indices are formulas, against the definitions of the objectives in NumPy."""

import numpy as np
import pytest
import sympy as sp
from sympy import Piecewise, Sum

import mkc_symbolic as mkc
from tests.notation.test_array_losses import SPIN, J, W, a, b, by_definition, d, h, i, j, k, model, pseudo, s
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
