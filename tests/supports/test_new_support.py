"""Supports that the package has never heard of, defined here and used like any other."""

import math

import pytest
import scipy.stats as ss
import sympy as sp
from scipy.integrate import quad

from mkc_symbolic import Circle, Density, Diffusion, InputError, Jumps, derive, entropy, evaluate, kl
from mkc_symbolic.supports import Period, Support, as_support
from mkc_symbolic.supports.support import Chart, Scalar
from mkc_symbolic.terms import Between

pytestmark = pytest.mark.usefixtures("here")
t, m = sp.symbols("t m", real=True)
a = sp.Symbol("a", positive=True)


class Hours(sp.Atom, Scalar):
    """The time of day."""

    period = Period(sp.S(0), sp.S(24))
    space = Between(0, 24)
    measure = "a day"
    edges = ()

    def contains(self, value, is_whole):
        return sp.true

    def as_points(self, values):
        return self.period.wrap_numbers(values)

    def doubts(self, name, values):
        return []

    def trial_laws(self, var):
        return [(1 + wave * sp.cos(self.period.phase(var)) / 2) / 24 for wave in (0, 1)]

    def tame_weight(self, var, seed):
        return seed + 2 + sp.sin(self.period.phase(var))


class Shares(sp.Atom, Support):
    """Three positive numbers with sum 1, with area in the first two."""

    shape = (sp.S(3),)
    entry = as_support(sp.Interval(0, 1))
    edges = entry.edges
    is_product = False
    measure = "a triangle"

    @property
    def space(self):
        raise InputError("shares are integrated in their chart")

    def chart(self, entries):
        first, second, last = entries
        return Chart({first: sp.Interval(0, 1), second: sp.Interval(0, 1 - first)}, {last: 1 - first - second}, 1)

    def as_points(self, values):
        return values

    def first_stray(self, values):
        return None

    def doubts(self, name, values):
        return []


def daily(weight, peak):
    return Density(sp.exp(weight * sp.cos(sp.pi * (t - peak) / 12)), {t: Hours()}, normalized=False)


def test_a_density_of_hours_is_checked():
    assert Density((1 + sp.cos(sp.pi * t / 12)) / 24, {t: Hours()}).validity.unchecked == ()
    with pytest.raises(InputError, match="turns by 24"):
        Density(sp.exp(sp.cos(t)), {t: Hours()}, normalized=False)
    with pytest.raises(InputError, match="a day"):
        kl(daily(1, 0), Density(1 / (2 * sp.pi), {t: Circle}))


def test_kl_between_hours():
    p, q = ss.vonmises(2, loc=math.pi / 2), ss.vonmises(1)
    expected = quad(lambda u: p.pdf(u) * (p.logpdf(u) - q.logpdf(u)), -math.pi, math.pi)[0]
    assert float(evaluate(kl(daily(2, 6), daily(1, 0)))) == pytest.approx(expected)


def test_score_matching_on_hours_meets_no_boundary():
    objective, energy = derive(Diffusion(), daily(a, m)), a * sp.cos(sp.pi * (t - m) / 12)
    at = {a: 2, m: 5, t: 17}
    assert float(objective.loss.subs(at)) == pytest.approx(
        float((energy.diff(t) ** 2 / 2 + energy.diff(t, 2)).subs(at))
    )
    boundaries = [text for text in map(str, objective.conditions) if text.startswith("boundary")]
    assert boundaries
    assert all("period" in text and "24" in text for text in boundaries)
    assert objective.validate().status == "numeric"


@pytest.mark.parametrize("hour", [1, 13, 22])
def test_a_jump_wraps_at_midnight(hour):
    """The same process in radians has the same loss."""
    on_circle = Density(sp.exp(a * sp.cos(t - sp.pi * m / 12)), {t: Circle}, normalized=False)
    expected = derive(Jumps([({t: t + sp.pi / 3}, 1)]), on_circle).loss.subs({a: 2, m: 5, t: sp.pi * hour / 12})
    found = derive(Jumps([({t: t + 4}, 1)]), daily(a, m)).loss.subs({a: 2, m: 5, t: hour})
    assert float(found) == pytest.approx(float(expected))


def test_the_entropy_of_shares():
    share = sp.IndexedBase("share")
    law = Density(share[1] * share[3] ** 2, {share: Shares()}, normalized=False)
    assert float(evaluate(entropy(law), 8)) == pytest.approx(ss.dirichlet([2, 1, 3]).entropy())


def test_a_support_must_answer_every_question():
    with pytest.raises(TypeError, match="tame_weight"):
        type("Forgetful", (Scalar,), dict.fromkeys(Scalar.__abstractmethods__ - {"tame_weight"}))()
