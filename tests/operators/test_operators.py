"""Images and contractions against NumPy on finite tables, and against Gaussian formulas."""

import numpy as np
import pytest
import sympy as sp
from scipy import linalg, special
from sympy import Naturals0, Rational, Reals, S, exp, log, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import Density, InputError, contraction

pytestmark = pytest.mark.usefixtures("here")
i, j, k = sp.symbols("i j k", integer=True)
x, m = sp.symbols("x m", real=True)
a, t = sp.symbols("a t", positive=True)
P, Q, G = (np.array(rows) / 20 for rows in ([[1, 2, 3], [4, 0, 10]], [[2, 2, 6], [3, 5, 2]], [[5, 5, 0], [0, 5, 5]]))
T = np.array([[0.5, 0.5, 0], [0.25, 0.25, 0.5], [0, 0.1, 0.9]])


def law(array):
    return Density.from_table({state: float(mass) for state, mass in np.ndenumerate(array)}, [i, j][2 - array.ndim :])


def kl(p, q):
    return special.rel_entr(p, q).sum()


def normal(mean, variance):
    return Density(exp(-((x - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance), {x: Reals})


def lumped(array):
    return np.array([array[0, 0], array.sum() - array[0, 0]])


CHANNEL, COLUMNS = mkc.Conditional(mkc.Kernel.from_matrix(T.tolist(), k, given=j)), mkc.Marginalization(keep=[j])
ROWS = kl(P, Q) - kl(P.sum(1), Q.sum(1))


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        (mkc.Likelihood(), kl(P, Q)),
        (mkc.Marginalization(drop=[j]), ROWS),
        (mkc.Grafting([i]), kl(P.sum(1), Q.sum(1))),
        (mkc.Mixture(law(G), 0.25), kl(P, Q) - 4 * kl(P / 4 + 3 * G / 4, Q / 4 + 3 * G / 4)),
        (mkc.Lumping([sp.Eq(i + j, 0), i + j > 0]), kl(P, Q) - kl(lumped(P), lumped(Q))),
        (CHANNEL @ COLUMNS, kl(P, Q) - kl(P.sum(0) @ T, Q.sum(0) @ T)),
        (mkc.Average([mkc.Likelihood(), mkc.Marginalization(keep=[i])], [1, 3]), (kl(P, Q) + 3 * ROWS) / 4),
    ],
    ids=lambda value: type(value).__name__,
)
def test_contractions_of_tables(operator, expected):
    assert float(contraction(operator, law(P), law(Q))) == pytest.approx(expected)


def test_jumps_against_the_matrix_exponential():
    p, q, flow = P.sum(0), Q.sum(0), mkc.Jumps([({j: j + 1}, 2), ({j: j - 1}, j)])
    generator = np.array([[-2, 2, 0], [1, -3, 2], [0, 2, -2]])

    def after(time):
        return kl(p @ linalg.expm(generator * time), q @ linalg.expm(generator * time))

    assert float(contraction(flow, law(p.round(2)), law(q.round(2)))) == pytest.approx(
        (after(-1e-5) - after(1e-5)) / 2e-5
    )
    moved = flow.at(S.Half)(law(p.round(2)))
    assert [float(moved.expr.subs(j, state)) for state in range(3)] == pytest.approx(p @ linalg.expm(generator / 2))


def test_the_heat_flow_on_normal_laws():
    assert sp.simplify(contraction(mkc.Diffusion(), normal(m, a), normal(0, a)) - m**2 / (2 * a**2)) == 0
    assert sp.simplify(mkc.Diffusion().at(t)(normal(m, a)).expr / normal(m, a + t).expr) == 1


def test_the_ornstein_uhlenbeck_flow_keeps_its_own_law():
    moved = mkc.Diffusion(variance=2, drift=-x).at(t)(normal(0, 1))
    assert float((moved.expr / normal(0, 1).expr).subs({t: 0.7, x: 1.3})) == pytest.approx(1)


def test_deaths_thin_a_poisson_law():
    poisson = Density(exp(-a) * a**k / sp.factorial(k), {k: Naturals0})
    moved = mkc.Jumps([({k: k - 1}, k)]).at(log(2))(poisson)
    assert sp.simplify(moved.expr.subs(k, 3) - poisson.expr.subs({a: a / 2, k: 3})) == 0


def test_factors_multiply():
    assert (mkc.Mixture(law(G), 0.5) @ mkc.Mixture(law(G), Rational(1, 3))).factor == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mkc.Diffusion()(normal(0, 1)), "not a single map"),
        (lambda: COLUMNS @ mkc.Average([COLUMNS]), "not a single map"),
        (lambda: mkc.Grafting([i])(law(Q)), "data=p"),
        (lambda: mkc.Lumping([x < 0, x > 1])(normal(0, 1)), "no cell holds"),
        (lambda: mkc.Lumping([x < 1, x > 0])(normal(0, 1)), "more than one cell"),
        (lambda: mkc.Mixture(normal(0, 1), 2), "at most 1"),
        (lambda: mkc.Diffusion(1 + x**2).at(1)(normal(0, 1)), "no transition law"),
        (lambda: mkc.Marginalization(keep=[k])(law(P)), "not among"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_an_image_of_an_image_is_normalised_by_the_first_mass():
    y, z = sp.symbols("y z", real=True)
    image = Density(7 * exp(-(x**2) / 6), {x: Reals}, normalized=False)
    for new, old in (y, x), (z, y):
        noise = mkc.Kernel(exp(-((new - old) ** 2) / 4) / sqrt(4 * pi), {new: Reals}, given={old: Reals})
        image = mkc.Conditional(noise)(image)
    assert float(mkc.entropy(image)) == pytest.approx(np.log(2 * np.pi * np.e * (3 + 2 + 2)) / 2, rel=1e-12)


def test_variables_whose_names_differ_by_a_prime_stay_apart():
    class Blur(mkc.Operator):
        def apply(self, density):
            return mkc.Density(density.expr / 2 + sp.Rational(1, 8), density.supports)

    u, v, slope = sp.Symbol("u", real=True), sp.Symbol("u'", real=True), sp.Symbol("slope", real=True)
    pairs = mkc.Density(sp.exp(slope * u * v), dict.fromkeys([u, v], sp.FiniteSet(0, 1)), normalized=False)
    assert mkc.derive(Blur(), pairs).loss.has(slope)
    plane = mkc.Density(sp.exp(-(u**2) - v**2) / sp.pi, dict.fromkeys([u, v], sp.Reals))
    assert len(mkc.Diffusion().at(1)(plane).variables) == 2
