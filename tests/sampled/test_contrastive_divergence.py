"""The draws of kernels against their transition laws, and the gradient against ``.update`` and by hand."""

import itertools

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, stats
from sympy import cosh, exp, pi, sqrt

import mkc_symbolic as mkc
from tests.objectives.exported import in_double_precision
from tests.sampled.shared import (
    BACKENDS,
    SPIN,
    Watched,
    a,
    assert_has_law,
    assert_has_mean,
    b,
    c,
    d,
    drawn,
    f,
    generator,
    i,
    j,
    k,
    m,
    neural,
    product,
    total,
    vectors,
    x,
    y,
)
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
ROWS = 20_000
e, t = sp.symbols("e t", positive=True)
h, g, W, J = map(sp.IndexedBase, "hgWJ")


def langevin(length=d):
    gaps = total((y[i] - x[i] + e * sp.Derivative(f(x), x[i])) ** 2, length=length)
    space = vectors(length=length)
    return mkc.Conditional(
        mkc.Kernel(exp(-gaps / (4 * e)) / (4 * pi * e) ** (sp.S(length) / 2), {y: space}, {x: space})
    )


def steps(operator, count):
    return operator if count == 1 else operator @ steps(operator, count - 1)


@pytest.mark.parametrize(("backend", "length", "count"), [("numpy", 2, 1), ("torch", d, 3), ("jax", 50, 2)])
def test_langevin_steps_in_a_bowl(backend, length, count):
    objective, size = (
        mkc.derive(steps(langevin(length), count), neural(vectors(length=length))),
        3 if length == d else length,
    )
    assert objective.loss is None
    rows, mean, variance = np.full((4000, size), 1.5), 1.5, 0
    for _ in range(count):
        mean, variance = 0.8 * mean, 0.64 * variance + 0.2
    found = drawn(objective, backend, 2, rows, f=lambda at: (at**2).sum(1), e=0.1)
    assert_has_mean(found, size * (1.5**2 - mean**2 - variance))
    assert "practical" in objective.lambdify(backend, draws=1).__doc__


def test_no_gradient_passes_through_the_draw():
    torch = pytest.importorskip("torch")
    network = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
    rows, seen, loss = torch.randn(50, 3), [], mkc.derive(langevin(), neural()).lambdify("torch", draws=1)
    hook = network.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0].detach()))
    found = torch.autograd.grad(loss(rows, None, f=network, e=0.05).mean(), [*network.parameters()])
    hook.remove()
    ends = seen[-1][len(rows) :]
    expected = torch.autograd.grad((network(rows) - network(ends)).mean(), [*network.parameters()])
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("backend", BACKENDS[1:])
@pytest.mark.parametrize("seed", seeds(1))
def test_the_gradient_is_that_of_the_update(backend, seed):
    kernel = mkc.Kernel(
        exp(-((b - a + e * (t * a - c)) ** 2) / (4 * e)) / sqrt(4 * pi * e), {b: sp.Reals}, {a: sp.Reals}
    )
    objective = mkc.derive(mkc.Conditional(kernel), mkc.Density(exp(c * a - t * a**2 / 2), {a: sp.Reals}, False))
    row, precision, pull = np.random.default_rng(seed).uniform(0.5, 2, 3)
    module, loss, rng = pytest.importorskip(backend), objective.lambdify(backend, draws=10**6), generator(backend, seed)

    def mean(values):
        return loss([row], rng, t=values[0], c=values[1], e=0.3).sum()

    with in_double_precision(backend):
        start = [precision, pull]
        found = module.grad(mean)(start) if backend == "jax" else module.func.grad(mean)(module.tensor(start))
    expected = [objective.update[one].gradient.subs({a: row, t: precision, c: pull, e: 0.3}) for one in (t, c)]
    assert list(map(float, found)) == pytest.approx(list(map(float, expected)), abs=6e-3)


def test_what_is_dropped_makes_up_the_derivative_where_the_model_is_not_kept():
    kernel = mkc.Kernel(exp(c * b * (1 + a)) / (2 * cosh(c * (1 + a))), {b: SPIN}, {a: SPIN})
    operator, model = mkc.Conditional(kernel), mkc.Density(exp(c * a), {a: SPIN}, normalized=False)
    gradient, dropped = mkc.derive(operator, model).update[c]
    data = mkc.Density((5 + a) / 10, {a: SPIN})
    dropped = dropped.replace(lambda call: getattr(call, "name", "") == "p", lambda call: (5 + call.args[0]) / 10)
    practical = sum(data.expr.subs(a, one) * gradient.subs(a, one) for one in SPIN)
    assert float(practical.subs(c, 0.4)) == pytest.approx(0.6 * np.tanh(0.8) - 0.2)
    slope = mkc.contraction(operator, data, model).diff(c)
    assert float(mkc.evaluate((practical + dropped - slope).subs(c, sp.Rational(2, 5)) + 1)) == pytest.approx(1)


def field(index, before, after):
    return sp.Sum(J[j, index] * before[j], (j, 1, index - 1)) + sp.Sum(J[index, j] * after[j], (j, index + 1, d))


def spin_kernels():
    def kernel(formula):
        return mkc.Conditional(mkc.Kernel(formula, {y: vectors(SPIN)}, {x: vectors(SPIN)}))

    def conditional(value, pull):
        return exp(value * pull) / (2 * cosh(pull))

    kept, chance = sp.KroneckerDelta(y[i], x[i]), sp.Min(1, exp(-2 * x[k] * field(k, x, x)))
    flipped = product(sp.KroneckerDelta(y[i], x[i] * (1 - 2 * sp.KroneckerDelta(i, k))))
    site = sp.Piecewise((conditional(y[i], field(k, x, x)), sp.Eq(i, k)), (kept, True))
    return {
        "sweep": lambda: kernel(product(conditional(y[i], field(i, y, x)))),
        "all at once": lambda: kernel(product(conditional(y[i], field(i, x, x)))),
        "random site": lambda: mkc.Average([kernel(product(site))], over=(k, 1, d)),
        "metropolis": lambda: kernel(total(flipped * chance + product(kept) * (1 - chance), k) / d),
    }


def matrix_of_moves(name, states, energies):
    """By brute force."""
    same = states[:, None] == states[None]
    alone = [np.delete(same, site, 2).all(2) for site in range(states.shape[1])]
    gibbs = [near * np.exp(energies) / (near @ np.exp(energies))[:, None] for near in alone]
    if name == "sweep":
        return np.linalg.multi_dot(gibbs)
    if name == "all at once":
        return np.prod([one @ same[:, :, site] for site, one in enumerate(gibbs)], 0)
    if name == "random site":
        return np.mean(gibbs, 0)
    moves = ((~same).sum(2) == 1) * np.minimum(1, np.exp(energies - energies[:, None])) / states.shape[1]
    return moves + np.diag(1 - moves.sum(1))


@pytest.mark.parametrize(
    ("name", "backend"), [*((name, "numpy") for name in spin_kernels()), ("sweep", "torch"), ("metropolis", "jax")]
)
@pytest.mark.parametrize("seed", seeds(1))
def test_kernels_on_spins_move_as_their_matrices_do(name, backend, seed):
    model = mkc.Density(exp(sp.Sum(J[i, j] * x[i] * x[j], (j, i + 1, d), (i, 1, d))), {x: vectors(SPIN)}, False)
    couplings = np.triu(np.random.default_rng(seed).normal(size=(4, 4)), 1) / 2
    states = np.array(list(itertools.product([1.0, -1.0], repeat=4)))
    energies = (states @ couplings * states).sum(1)
    found = drawn(mkc.derive(spin_kernels()[name](), model), backend, 1, np.tile(states, (2000, 1)), seed, J=couplings)
    assert_has_mean(found.reshape(-1, 16), matrix_of_moves(name, states, energies) @ energies - energies)


def machine(form, visible, hidden):
    up, down = total(W[i, j] * x[i], i, visible), total(W[i, j] * g[j], j, hidden)
    spins, bits = vectors(SPIN, visible), vectors(sp.FiniteSet(0, 1), hidden)
    energy = total(total(x[i] * W[i, j] * h[j], j, hidden), i, visible)
    first = product(exp(g[j] * up) / (1 + exp(up)), j, hidden)
    second = product(exp(y[i] * down) / (2 * cosh(down)), i, visible)
    if form == "joint":
        kernel = mkc.Kernel(first * second, {g: bits, y: spins}, {x: spins, h: bits})
        return mkc.Conditional(kernel), mkc.Density(exp(energy), {x: spins, h: bits}, normalized=False)
    halves = mkc.Kernel(second, {y: spins}, {g: bits}), mkc.Kernel(first, {g: bits}, {x: spins})
    marginal = mkc.Density(product(1 + exp(up), j, hidden), {x: spins}, normalized=False)
    return mkc.Conditional(halves[0]) @ mkc.Conditional(halves[1]), marginal


@pytest.mark.parametrize(("form", "sizes"), [("joint", (d, m)), ("marginal", (d, m)), ("marginal", (3, 2))])
def test_block_gibbs_steps_of_a_restricted_boltzmann_machine(form, sizes):
    torch = pytest.importorskip("torch")
    objective, weights = mkc.derive(*machine(form, *sizes)), np.random.default_rng(4).normal(size=(3, 2))
    spins, bits = (np.array(list(itertools.product(two, repeat=n))) for two, n in (([1.0, -1], 3), ([1.0, 0], 2)))
    joint = np.exp(spins @ weights @ bits.T)
    after = joint[0] / joint[0].sum() * joint / joint.sum(0)  # of the new spins and bits, from the first spins
    if form == "joint":
        rows, expected = {"x": spins[:1], "h": bits[:1]}, spins.T @ after @ bits - 1
    else:
        means = joint @ bits / joint.sum(1)[:, None]
        rows, expected = spins[:1], spins.T * after.sum(1) @ means - means[0]
    is_whole = W in objective.parameters
    array = torch.tensor(weights if is_whole else np.pad(weights, (1, 0)), requires_grad=True)
    objective.lambdify("torch", draws=200_000)(rows, generator("torch"), W=array).sum().backward()
    assert array.grad.numpy()[-3:, -2:] == pytest.approx(expected, abs=0.012)
    if sizes == (d, m):
        values = {W[p + 1, q + 1]: weights[p, q] for p, q in np.ndindex(3, 2)}
        values |= {one[p]: 1 for one in (x, h) for p in (1, 2, 3)}
        held = objective.update[W].gradient(2, 1).xreplace({d: 3, m: 2}).doit()
        assert float(mkc.evaluate(held.xreplace(values))) == pytest.approx(expected[1, 0])


@pytest.mark.parametrize("count", [1, 12])
def test_gibbs_sweeps_of_two_spins_follow_the_update(count):
    p, q = sp.symbols("p q", real=True)
    kernel = mkc.Kernel(exp(c * p * b + c * p * q) / (2 * cosh(c)) ** 2, {p: SPIN, q: SPIN}, {a: SPIN, b: SPIN})
    objective = mkc.derive(
        steps(mkc.Conditional(kernel), count), mkc.Density(exp(c * a * b), {a: SPIN, b: SPIN}, False)
    )
    found = drawn(objective, "numpy", 1, np.tile([1.0, -1.0], (ROWS, 1)), c=0.7) / 0.7
    assert_has_mean(found, np.tanh(0.7) + 1)
    if count == 1:
        assert_has_mean(found, float(objective.update[c].gradient.subs({a: 1, b: -1, c: 0.7})))


def test_metropolis_with_a_gaussian_proposal():
    def move(end):
        return exp(-((end - a) ** 2) / 2) / sqrt(2 * pi) * sp.Min(1, exp(f(a) - f(end)))

    formula = move(b) + sp.DiracDelta(b - a) * (1 - sp.Integral(move(c), (c, -sp.oo, sp.oo)))
    model = mkc.Density(exp(-f(a)), {a: sp.Reals}, normalized=False)
    objective = mkc.derive(mkc.Conditional(mkc.Kernel(formula, {b: sp.Reals}, {a: sp.Reals})), model)
    found = drawn(objective, "numpy", 1, np.full(ROWS, 0.8), f=lambda at: at**2)
    exact = integrate.quad(lambda at: stats.norm.pdf(at, 0.8) * min(1, np.exp(0.64 - at**2)) * (0.64 - at**2), -9, 9)
    assert_has_mean(found, exact[0])


def test_a_kernel_of_matrices_with_a_correlated_step():
    X, Y, K = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("y", d, 1), sp.MatrixSymbol("K", d, d)
    gap, space = Y - X / 2, vectors()
    formula = exp(-2 * gap.T * K * gap / 3) * sqrt(sp.Determinant(K)) * (3 * pi / 2) ** (-d / 2)
    model = mkc.Density(exp(-X.T * K * X / 2), {X: space}, False, sp.Q.positive_definite(K))
    objective = mkc.derive(mkc.Conditional(mkc.Kernel(formula, {Y: space}, {X: space})), model)
    found = drawn(objective, "numpy", 1, np.ones((ROWS, 2)), K=np.array([[2, 1], [1, 3.0]]))
    assert_has_mean(found, 7 / 2 - (7 / 4 + 3 / 2) / 2)


def test_a_step_whose_law_has_no_closed_inverse():
    step = exp(-((b - f(a).diff(a)) ** 4)) / (2 * sp.gamma(sp.Rational(5, 4)))
    model, energy = mkc.Density(exp(-f(a)), {a: sp.Reals}, False), Watched(lambda at: at**2)
    drawn(
        mkc.derive(mkc.Conditional(mkc.Kernel(step, {b: sp.Reals}, {a: sp.Reals})), model),
        "torch",
        ROWS,
        [1.0],
        f=energy,
    )
    assert_has_law(energy.calls[-1][1:], stats.gennorm(4, 2))


def test_a_kernel_that_leaves_the_space_is_refused():
    kernel = mkc.Kernel(
        exp(-total((y[i] - c * x[i]) ** 2) / 2) / (2 * pi) ** (d / 2), {y: vectors()}, {x: vectors(SPIN)}
    )
    objective = mkc.derive(mkc.Conditional(kernel), mkc.Density(exp(c * total(x[i])), {x: vectors(SPIN)}, False))
    with pytest.raises(mkc.InputError, match="does not end in the model's space"):
        objective.lambdify(draws=1)
    with pytest.raises(mkc.InputError, match="draws=1"):
        mkc.derive(langevin(), neural()).lambdify()
