"""Matrix expressions keep their values on the way in and on the way out, and bad shapes are named."""

import pickle
from random import Random

import numpy as np
import pytest
import sympy as sp
from sympy import Q, Sum, Trace, exp

import mkc_symbolic as mkc
from mkc_symbolic.inputs import expression
from mkc_symbolic.notation import entries_of, has_stand_in, in_matrices
from mkc_symbolic.terms.printing import latex, text
from tests.objectives.brute_force import value
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
d, r = sp.symbols("d r", integer=True, positive=True)
i, a, y = sp.Symbol("i", integer=True), sp.Symbol("a", real=True), sp.Symbol("y", real=True)
x, m, K, L = (sp.MatrixSymbol(*one) for one in (("x", d, 1), ("m", d, 1), ("K", d, d), ("L", d, r)))
J, s = sp.IndexedBase("J"), sp.IndexedBase("s")
SPACE, SIZES = {x: mkc.Power(sp.Reals, d)}, {d: 3, r: 2}


class Expressions:
    """Random matrix expressions, each with its value by NumPy."""

    def __init__(self, seed, sizes):
        self.random, self.sizes, self.arrays = Random(seed), sizes, {}

    def count(self, size):
        return SIZES.get(size, size)

    def leaf(self, rows, cols):
        name = f"{self.random.choice('AB')}{rows}{cols}"
        symbol, shape = sp.MatrixSymbol(name, rows, cols), (self.count(rows), self.count(cols))
        draws = np.reshape([self.random.randint(-3, 3) for _ in range(np.prod(shape))], shape)
        return symbol, self.arrays.setdefault(symbol, draws)

    def matrix(self, rows, cols, depth):
        kinds = ["product"] * 3 + ["sum", "transpose", "scale", "hadamard", "power", "function", "ones"]
        kinds += ["identity", "diagonal", "square"] * (rows == cols) + ["explicit"] * (d not in self.sizes)
        kind = self.random.choice(kinds) if depth else "leaf"
        if kind == "product":
            inner = self.random.choice([*self.sizes, 1])
            (u, left), (v, right) = self.matrix(rows, inner, depth - 1), self.matrix(inner, cols, depth - 1)
            return u * v, left @ right
        if kind == "transpose":
            u, known = self.matrix(cols, rows, depth - 1)
            return u.T, known.T
        (u, known), (v, other) = (
            self.matrix(rows, cols, depth - 1) if depth else self.leaf(rows, cols),
            self.leaf(rows, cols),
        )
        if kind == "diagonal":
            w, column = self.leaf(rows, 1)
            return u + sp.DiagMatrix(w), known + np.diag(column[:, 0])
        return {
            "leaf": lambda: (u, known),
            "sum": lambda: (u - v, known - other),
            "scale": lambda: (a * u / 2, 1.5 * known),
            "hadamard": lambda: (sp.HadamardProduct(u, v), known * other),
            "power": lambda: (sp.HadamardPower(u, 2), known**2),
            "function": lambda: (u.applyfunc(sp.cos), np.cos(known)),
            "ones": lambda: (u + sp.OneMatrix(rows, cols), known + 1),
            "identity": lambda: (u + 2 * sp.Identity(rows), known + 2 * np.eye(len(known))),
            "square": lambda: (u**2, known @ known),
            "explicit": lambda: (u + a * sp.ImmutableMatrix(other), known + 3 * other),
        }[kind]()

    def scalar(self):
        size = self.sizes[0]
        (left, first), (middle, second), (right, third) = (
            self.matrix(*n, 2) for n in ((1, size), (size, size), (size, 1))
        )
        if self.random.random() < 0.3:
            return Trace(middle), np.trace(second)
        return left * middle * right, (first @ second @ third)[0, 0]


def by_entries(term, arrays):
    readers = {
        entries_of(symbol): lambda i, j=0, array=array: array[int(i), int(j)] for symbol, array in arrays.items()
    }
    return value(term, readers | SIZES | {a: 3.0})


def by_matrices(term, arrays):
    return float(
        term.subs({symbol: sp.ImmutableMatrix(array) for symbol, array in arrays.items()}).subs(SIZES | {a: 3}).doit()
    )


@pytest.mark.parametrize("seed", seeds(40))
def test_both_ways_keep_the_value(seed):
    maker = Expressions(seed, [d, r] if seed % 3 else [3, 2])
    typed, known = maker.scalar()
    inner = pickle.loads(pickle.dumps(expression(typed, "a term")))
    assert not inner.has(sp.MatrixExpr) and by_entries(inner, maker.arrays) == pytest.approx(known)
    outer = in_matrices(inner)
    assert not has_stand_in(outer) and not outer.is_Matrix and text(outer) and latex(outer)
    assert by_matrices(outer, maker.arrays) == pytest.approx(known)
    assert by_entries(expression(outer, "a term"), maker.arrays) == pytest.approx(known)


@pytest.mark.parametrize("seed", seeds(8))
def test_a_product_that_sympy_writes_out_keeps_its_value(seed):
    maker = Expressions(seed, [3, 2])
    (u, first), (v, second), (w, third) = maker.matrix(1, 3, 1), maker.matrix(3, 3, seed % 2), maker.leaf(3, 1)
    typed = (u * v * w)[0, 0] + seed % 3 * w[0, 0] * w[1, 0]
    known = (first @ second @ third)[0, 0] + seed % 3 * third[0, 0] * third[1, 0]
    assert by_entries(expression(typed, "a term"), maker.arrays) == pytest.approx(known)


def test_a_product_that_sympy_writes_out_is_whole_again():
    column, square = sp.MatrixSymbol("x", 6, 1), sp.MatrixSymbol("K", 6, 6)
    assert str(in_matrices(expression((column.T * square * column)[0, 0] / 2, "a term"))) == "(x.T*K*x)[0, 0]/2"


X, M, SQUARE = np.array([[1], [-2], [3]]), np.array([[2], [1], [1]]), np.array([[2, 1, 0], [-1, 3, 1], [4, 0, 1]])
QUADRATIC, LINEAR = (X.T @ SQUARE @ X).item(), (M.T @ X).item()


@pytest.mark.parametrize(
    ("typed", "known"),
    [
        (exp(-0.5 * x.T * K * x) * exp(m.T * x), np.exp(LINEAR - QUADRATIC / 2)),
        ((x.T * K * x)[0, 0] + sp.log(1 + exp(m.T * x)), QUADRATIC + np.logaddexp(0, LINEAR)),
        (sp.Add(a, m.T * x), 3 + LINEAR),
        ((x.T * K * x) / (m.T * x) + (m.T * x) ** a, QUADRATIC / LINEAR + LINEAR**3),
        (x[1:, 0].T * x[:-1, 0] + K[1, :] * x, -8 - 4),
        (x[-1, 0] + x[0] + Sum(K[i, :] * x * m[i, 0], (i, 0, d - 1)), 4 + (M.T @ SQUARE @ X).item()),
        (x.T * sp.Identity(d)[:, 1:] * m[1:, :] + sp.DiagonalOf(K).T * x, 1 - 1),
        (x.T * (K * x).applyfunc(lambda u: sp.Piecewise((u, u > 0), (0, True))), 21),
    ],
    ids=str,
)
def test_the_ways_to_type_a_scalar(typed, known):
    assert by_entries(expression(typed, "a term"), {x: X, m: M, K: SQUARE}) == pytest.approx(known)


def model(formula, supports=SPACE, **options):
    return mkc.Density(formula, supports, normalized=False, **options)


def test_users_see_their_own_symbols():
    formula, z = exp(-x.T * K * x / 2 + y * m.T * x), sp.MatrixSymbol("z", r, 1)
    density = model(formula, where=Q.symmetric(K), given={y: sp.Reals, z: mkc.Power(sp.Reals, r)})
    for law in density, pickle.loads(pickle.dumps(density)):
        assert (law.expr, law.variables, law.where, list(law.given)) == (formula, (x,), Q.symmetric(K), [y, z])
    objective = mkc.derive(mkc.Diffusion(), density)
    assert objective.model is density and objective.parameters == (K, m)
    assert mkc.derive(mkc.Diffusion(), density, K).parameters == (K,)
    steps = [term for step in objective.derivation for term in (step.before, step.after, *step.statements)]
    assert not has_stand_in(objective.loss, *steps, objective.conditions[-1].statement)
    assert "x[i, 0]" in repr(mkc.Marginalization(drop=[x[i, 0]]))


def test_a_symmetric_gaussian_prints_as_on_paper():
    objective = mkc.derive(mkc.Diffusion(), model(exp(-x.T * K * x / 2), where=Q.symmetric(K)))
    assert str(objective.loss) == "(x.T*K**2*x)[0, 0]/2 - Trace(K)" and "x^{T} K^{2} x}" in objective._repr_latex_()
    even = SQUARE + SQUARE.T
    assert float(mkc.evaluate(objective.loss, at={x: X, K: even, d: 3})) == ((even @ X) ** 2).sum() / 2 - even.trace()


def test_small_vectors_have_images_and_divergences():
    u, mean, precision = sp.MatrixSymbol("u", 2, 1), sp.MatrixSymbol("m", 2, 1), sp.MatrixSymbol("P", 2, 2)
    plane, arrays = {u: mkc.Power(sp.Reals, 2)}, {mean: np.array([[1], [2]]), precision: np.array([[2, 1], [1, 3]])}
    shifted = model(exp(-(u - mean).T * (u - mean) / 2), plane)
    assert by_matrices(mkc.kl(shifted, model(exp(-u.T * u / 2), plane)), arrays) == pytest.approx(2.5)
    image = mkc.Marginalization(drop=[u[0, 0]])(shifted)
    assert image.variables == (u[1, 0],) and image.parameters == (mean,) and not has_stand_in(image.expr)
    tilted = model(exp(-u.T * precision * u / 2), plane, where=Q.positive_definite(precision))
    assert by_matrices(mkc.entropy(tilted), arrays) == pytest.approx(np.log(2 * np.pi * np.e) - np.log(5) / 2)


def test_independent_entries_have_a_divergence_at_any_length():
    gap = mkc.kl(model(exp(-(x - m).T * (x - m) / 2)), model(exp(-x.T * x / 2)))
    assert by_matrices(gap, {m: M}) == pytest.approx(3)


def test_a_gaussian_by_its_covariance_is_derived_but_not_exported():
    density = model(exp(-x.T * K**-1 * x / 2) / sp.sqrt(sp.det(K)), where=Q.positive_definite(K))
    objective, covariance = mkc.derive(mkc.Diffusion(), density), SQUARE @ SQUARE.T
    inverse = np.linalg.inv(covariance)
    assert objective.parameters == (K,)
    assert by_matrices(objective.loss, {x: X, K: covariance}) == pytest.approx(
        ((inverse @ X) ** 2).sum() / 2 - inverse.trace()
    )
    with pytest.raises(mkc.InputError, match="precision"):
        objective.lambdify()


def test_a_determinant_that_is_free_of_the_data_is_dropped():
    density = mkc.Density(sp.sqrt(sp.det(K / (2 * sp.pi))) * exp(-x.T * K * x / 2), SPACE, where=Q.positive_definite(K))
    assert mkc.derive(mkc.Diffusion(), density).lambdify()(X.T, K=2 * np.eye(3)) == pytest.approx([22])


def test_one_entry_of_a_matrix_is_fitted():
    matrix = sp.MatrixSymbol("A", 2, 2)
    objective = mkc.derive(mkc.Diffusion(), model(exp(-matrix[0, 0] * y**2 / 2 - a * y), {y: sp.Reals}), [matrix])
    assert objective.fit([1, 2, 3], fixed={a: 0}).params["A"] == pytest.approx(np.array([[3 / 14, 0], [0, 0]]))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: model(exp(-x.T * x), {x: mkc.Power(sp.Reals, r)}), r"x has shape \(d, 1\).*\(r, 1\)"),
        (lambda: model(exp(-x.T * x), {x: sp.Reals}), r"x has shape \(d, 1\).*Power"),
        (lambda: model(exp(-Trace(K)), {K: mkc.Power(sp.Reals, d)}), r"column.*K has shape \(d, d\)"),
        (lambda: model(exp(-K * x)), r"scalar.*K\*x, of shape \(d, 1\)"),
        (lambda: model(exp(-x.T * L * x)), r"L has shape \(d, r\).*x has shape \(d, 1\)"),
        (lambda: model(exp(-Sum(x[i, 0] ** 2, (i, 1, d)))), r"x reaches d.*\(d, 1\).*from 0"),
        (lambda: model(exp(Sum(s[i], (i, 1, 200))), {s: mkc.Power(sp.Range(2), 100)}), r"s\[200\].*length 100"),
        (lambda: model(exp(-x.T * L * L.T * x), where=Q.symmetric(L)), r"square.*L has shape \(d, r\)"),
        (lambda: model(exp(-x.T * x), where=Q.symmetric(x)), "x is a vector of the data"),
        (lambda: model(exp(-x.T * K * x), where=Q.orthogonal(K)), "orthogonal"),
        (lambda: model(exp(-x.T * K * x), where=Q.symmetric(K) | (a > 0)), "only &"),
        (lambda: model(exp(-x.T * K * x), where=Q.symmetric(K * K)), "takes a MatrixSymbol"),
        (lambda: model(exp(Sum(J[i] * x[i, 0], (i, 0, d - 1))), where=Q.symmetric(J)), r"square.*J\[i\]"),
        (lambda: model(exp(-x.T * (K + L * L.T) ** -1 * x)), "precision"),
        (lambda: model(exp(-x.T * x * sp.Symbol("x"))), "two different symbols are named x"),
        (lambda: mkc.derive(mkc.Diffusion(), model(exp(-x.T * K * x)), [K[0, 0]]), "whole matrix"),
        (lambda: mkc.derive(mkc.Jumps([({x[i, 0]: -x[i, 0]}, 1)], over=(i, 1, d)), model(exp(m.T * x))), "from 0"),
        (lambda: mkc.check(K[0, 1], "==", K[1, 0], assuming=Q.symmetric(K)), "only the `where`"),
    ],
)
def test_bad_shapes_are_named(build, cause):
    with pytest.raises(mkc.InputError, match=cause):
        build()
