"""Random tables, laws and piecewise formulas, against SciPy and against plain quadrature."""

from itertools import pairwise
from random import Random

import numpy as np
import pytest
import scipy.special
import scipy.stats as ss
import sympy as sp
import sympy.stats as st
from scipy.integrate import quad

from mkc_symbolic import Density, InputError, Kernel, entropy, evaluate, kl
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
x, a = sp.Symbol("x", real=True), sp.Symbol("a", positive=True)
j, k = sp.symbols("j k", integer=True)


@pytest.mark.parametrize("seed", seeds(2))
def test_tables_of_computed_floats(seed):
    draws = np.random.default_rng(seed)
    kind, states = draws.choice([np.float32, np.float64]), int(draws.choice([2, 5, 40]))
    rows = scipy.special.softmax(draws.normal(size=(2, states)).astype(kind) * draws.choice([1, 5]).item(), axis=1)
    p, q = (Density.from_table(dict(enumerate(row.tolist() if seed % 2 else row)), k) for row in rows)
    assert kl(p, p) == 0
    assert sum(mass for mass, _ in p.expr.args) == 1
    wide = rows.astype(float)
    assert float(evaluate(kl(p, q))) == pytest.approx(ss.entropy(*wide), rel=1e-5, abs=1e-6)
    assert float(evaluate(entropy(p))) == pytest.approx(ss.entropy(wide[0]), rel=1e-5, abs=1e-6)
    nudged = Density.from_table(dict(enumerate(np.nextafter(wide[0] / wide[0].sum(), 1))), k)
    assert evaluate(1 + kl(p, nudged), 60) >= 1
    assert Kernel.from_matrix(rows, j, given=k).validity.status == "proved"
    with pytest.raises(InputError, match="mass"):
        Density.from_table(dict(enumerate(rows[0] * kind(1.001 if kind is np.float32 else 1 + 1e-9))), k)


# Of two positive parameters.
LAWS = [
    (st.Beta, ss.beta),
    (st.BetaPrime, ss.betaprime),
    (st.Gamma, lambda shape, scale: ss.gamma(shape, scale=scale)),
    (st.GammaInverse, lambda shape, scale: ss.invgamma(shape, scale=scale)),
    (st.Weibull, lambda scale, shape: ss.weibull_min(shape, scale=scale)),
    (st.Lomax, lambda shape, scale: ss.lomax(shape, scale=scale)),
    (st.LogLogistic, lambda scale, shape: ss.fisk(shape, scale=scale)),
    (st.LogNormal, lambda mean, spread: ss.lognorm(spread, scale=np.exp(mean))),
    (st.Nakagami, lambda shape, power: ss.nakagami(shape, scale=power**0.5)),
    (st.Frechet, lambda shape, scale: ss.invweibull(shape, scale=scale)),
    (st.Normal, ss.norm),
    (st.Laplace, ss.laplace),
    (st.Gumbel, lambda scale, centre: ss.gumbel_r(centre, scale)),
    (lambda name, mean, _: st.Poisson(name, mean), lambda mean, _: ss.poisson(mean)),
    (lambda name, u, v: st.Binomial(name, 7, u / (u + v)), lambda u, v: ss.binom(7, u / (u + v))),
    (lambda name, u, v: st.Geometric(name, u / (u + v)), lambda u, v: ss.geom(u / (u + v))),
]


@pytest.mark.parametrize("seed", seeds(1))
def test_laws_with_computed_parameters(seed):
    random = Random(seed)
    ours, theirs = random.choice(LAWS)
    first, second = ([random.uniform(1.2, 4) for _ in range(2)] for _ in range(2))
    p, q = (Density.from_stats(ours("X", *parameters)) for parameters in (first, second))
    law, other = theirs(*first), theirs(*second)
    if hasattr(law.dist, "pmf"):
        counts = np.arange(law.support()[0], min(law.support()[1], 400) + 1)
        expected = law.pmf(counts) @ (law.logpmf(counts) - other.logpmf(counts))
    else:
        cuts = [law.support()[0], *law.ppf([0.01, 0.5, 0.99]), law.support()[1]]

        def body(t):  # further out, SciPy's logarithm of the other law may underflow
            return law.pdf(t) > 1e-40 and law.pdf(t) * (law.logpdf(t) - other.logpdf(t))

        with np.errstate(all="ignore"):
            expected = sum(quad(body, lo, hi, full_output=1)[0] for lo, hi in pairwise(cuts))
    assert float(evaluate(entropy(p), 10)) == pytest.approx(law.entropy(), abs=1e-6)
    assert float(evaluate(kl(p, q), 10)) == pytest.approx(expected, rel=1e-5, abs=1e-6)


def random_pieces(random, chance_of_zero):
    """A formula on [0, 3] with up to three branches, and its breaks."""
    breaks = sorted(random.sample([sp.Rational(n, 4) for n in range(1, 12)], random.randrange(3)))
    shapes = [1, 2, a, x, 3 - x, a * x, x**2, sp.exp(-a * x), sp.exp(x), 1 + x, x**a, abs(x - 1)]
    values = [random.choice(shapes) for _ in range(len(breaks) + 1)]
    if breaks and random.random() < chance_of_zero:
        values[random.randrange(len(values))] = 0
    return sp.Piecewise(*zip(values, [*(x < end for end in breaks), True], strict=True)), breaks


@pytest.mark.parametrize("seed", seeds(1))
def test_piecewise_formulas(seed):
    random = Random(seed)
    (f, f_breaks), (g, g_breaks), value = random_pieces(random, 0.5), random_pieces(random, 0.3), random.uniform(0.3, 3)
    p, q = (Density(formula, {x: sp.Interval(0, 3)}, normalized=False) for formula in (f, g))
    cuts = sorted({0.0, 1.0, 3.0, *map(float, f_breaks + g_breaks)})
    u, v = (sp.lambdify(x, formula.subs(a, value), "math") for formula in (f, g))

    def total(body):
        return sum(quad(body, lo, hi)[0] for lo, hi in pairwise(cuts))

    mass, other = total(u), total(v)
    leaks = any(u((lo + hi) / 2) and not v((lo + hi) / 2) for lo, hi in pairwise(cuts))
    expected = np.inf if leaks else total(lambda t: scipy.special.rel_entr(u(t) / mass, v(t) / other))
    assert float(evaluate(1 + kl(p, q), 10, at={a: value})) == pytest.approx(1 + expected, abs=1e-6)
    expected = total(lambda t: scipy.special.entr(u(t) / mass))
    assert float(evaluate(9 + entropy(p), 10, at={a: value})) == pytest.approx(9 + expected, abs=1e-6)
