"""The sphere and the simplex: their data, their charts, and laws on them."""

import math
import pickle

import numpy as np
import pytest
import scipy.stats as ss
import sympy as sp

from mkc_symbolic import Density, InputError, Power, Simplex, Sphere, entropy, evaluate, kl
from mkc_symbolic.supports import embeddings_in
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
x, y = sp.IndexedBase("x"), sp.IndexedBase("y")
d = sp.Symbol("d", integer=True, positive=True)


def points_of(kind, random, rows, length):
    if kind is Simplex:
        return random.dirichlet(np.full(length, 20.0), rows)
    normal = random.normal(size=(rows, length))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)


@pytest.mark.parametrize("kind", [Sphere, Simplex])
@pytest.mark.parametrize("length", [1, 0, -2, 2.5, sp.pi, sp.oo, "3", None])
def test_a_bad_length_is_refused(kind, length):
    with pytest.raises(InputError, match=kind.__name__):
        kind(length)


def test_they_print_and_travel():
    assert [str(Sphere(d)), str(Simplex(np.int64(3))), str(Sphere(3.0))] == ["Sphere(d)", "Simplex(3)", "Sphere(3)"]
    assert [sp.latex(Sphere(3)), sp.latex(Simplex(d))] == [r"\mathbb{S}^{2}", r"\Delta^{d - 1}"]
    ranges = Sphere(5).chart([x[n] for n in range(5)]).coordinates
    assert pickle.loads(pickle.dumps(ranges)) == ranges


@pytest.mark.parametrize("kind", [Sphere, Simplex])
@pytest.mark.parametrize("length", [2, 3, 1000])
def test_rounded_rows_are_projected_and_others_are_named(kind, length):
    support, exact = kind(d), points_of(kind, np.random.default_rng(length), 50, length)
    for rows in exact.round(6), exact.astype("float32"):
        assert support.first_stray(rows) is None
        assert np.linalg.norm(support.as_points(rows), support.tie.power, axis=1) == pytest.approx(1, abs=1e-13)
    exact[7] *= 1.01
    assert support.first_stray(exact)[0] == 7
    assert (support.as_points(exact)[7] == exact[7]).all()


@pytest.mark.parametrize(
    ("kind", "row", "words"),
    [
        (Simplex, [20, 30, 50], "sum to 100.*percentages"),
        (Simplex, [0.2, 0.3], "last share is left out"),
        (Simplex, [0, 0.5, 0.5], "entry 0,.*small share"),
        (Simplex, [-0.5, 1, 0.5], "entry -0.5"),
        (Sphere, [3, 4], "length 5,.*divide"),
        (Sphere, [0, 0], "no direction"),
        (Sphere, [1], "at least 2"),
    ],
)
def test_a_stray_row_gets_its_remedy(kind, row, words):
    with pytest.raises(InputError, match=words):
        raise InputError(kind(d).first_stray(np.array([row]))[1])


@pytest.mark.parametrize("kind", [Sphere, Simplex])
@pytest.mark.parametrize("seed", seeds(5))
def test_a_chart_keeps_the_measure_and_carries_the_metric(kind, seed):
    random, length = np.random.default_rng(seed), 2 + seed % 5
    (chart,) = embeddings_in(kind(length).chart([x[n] for n in range(length)]).coordinates)
    at = {}
    for var, support in chart.coordinates.items():
        at[var] = sp.Float(random.uniform(*(float(end.xreplace(at)) for end in support.space.args)))
    values = sp.Matrix(list(chart.entries.values()))
    point, slopes, metric = (
        np.array(one.xreplace(at), float) for one in (values, values.jacobian(list(at)), chart.metric)
    )
    own = np.eye(length) if kind is Sphere else np.diag(point[:, 0])
    assert slopes @ metric @ slopes.T == pytest.approx(own - point @ point.T)
    counted = slopes if kind is Sphere else slopes[:-1]
    assert np.linalg.det(counted.T @ counted) == pytest.approx(1)


@pytest.mark.parametrize("length", [2, 3, 4, 5])
def test_the_uniform_law_has_the_logarithm_of_the_area_as_its_entropy(length):
    area = 2 * math.pi ** (length / 2) / math.gamma(length / 2)
    assert float(evaluate(entropy(Density(1, {x: Sphere(length)}, False)), 8)) == pytest.approx(math.log(area))


def test_divergences_agree_with_scipy():
    north, east = Density(sp.exp(2 * x[3]), {x: Sphere(3)}, False), Density(sp.exp(2 * y[1]), {y: Sphere(3)}, False)
    assert float(evaluate(entropy(north), 8)) == pytest.approx(ss.vonmises_fisher([0, 0, 1], 2).entropy())
    assert float(evaluate(kl(north, east), 8)) == pytest.approx(2 / math.tanh(2) - 1)
    shares = Density(60 * x[1] * x[3] ** 2, {x: Simplex(3)})
    assert float(evaluate(entropy(shares), 8)) == pytest.approx(ss.dirichlet([2, 1, 3]).entropy())
    with pytest.raises(InputError, match="spaces differ"):
        kl(north, Density(1, {y: Power(sp.Interval(-1, 1), 2)}, False))


@pytest.mark.parametrize(
    ("formula", "support"), [(60 * x[1] * x[3] ** 2, Simplex(3)), (sp.exp(x[3]) / (4 * sp.pi * sp.sinh(1)), Sphere(3))]
)
def test_only_a_mass_of_1_is_proved(formula, support):
    assert Density(formula, {x: support}).validity.status == "proved"
    assert Density(2 * formula, {x: support}).validity.status == "unknown"


def test_a_formula_may_be_negative_off_the_support():
    assert Density(sp.Rational(3, 2) - x[1] ** 2 - x[2] ** 2, {x: Sphere(d)}, False).validity.status == "unknown"
