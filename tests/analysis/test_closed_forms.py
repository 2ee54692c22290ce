"""A closed form reaches its caller only by way of the kernel."""

from dataclasses import replace

import pytest
import sympy as sp
from scipy import integrate

import mkc_symbolic as mkc
from mkc_symbolic.analysis.integrals import closed_form, closing, piece
from mkc_symbolic.bounded.budget import forget
from mkc_symbolic.terms import Between, Eq, Int, Line, Ray, Steps

pytestmark = pytest.mark.usefixtures("here")
x = sp.Symbol("x", real=True)
a, b = sp.symbols("a b", positive=True)
AT = {a: sp.Rational(3, 2), b: sp.Rational(3, 4)}


@pytest.fixture(autouse=True)
def no_remembered_answers():
    forget()
    yield
    forget()


def quadrature(integral):
    body = sp.lambdify(x, integral.at(x).subs(AT), "mpmath")
    return integrate.quad(lambda t: float(body(t)), *(float(end.subs(AT)) for end in integral.space.args))[0]


def exponential(rate):
    return mkc.Density(rate * sp.exp(-rate * x), {x: sp.Interval(0, sp.oo)})


@pytest.mark.parametrize(
    "call",
    [mkc.kl, mkc.cross_entropy, lambda p, q: mkc.entropy(p)],
    ids=["kl", "cross-entropy", "entropy"],
)
def test_a_search_that_finds_a_wrong_value_leaves_the_integral_held(call, monkeypatch):
    p, q = exponential(a), exponential(b)
    right, honest = call(p, q), piece.by_family
    forget()
    monkeypatch.setattr(piece, "by_family", lambda *args: replace(found := honest(*args), value=2 * found.value))
    value = call(p, q)
    assert value.has(Int)
    assert not right.has(Int)
    numeric = value.xreplace({held: sp.Float(quadrature(held)) for held in value.atoms(Int)})
    assert float(numeric.subs(AT)) == pytest.approx(float(right.subs(AT)))


def test_a_value_that_is_spoilt_in_tidying_is_given_untidied(monkeypatch):
    monkeypatch.setattr(closing, "tidied", lambda value, context: value + 1)
    found = closed_form(integral := Int(x * sp.exp(-a * x), x, Ray))
    assert found.value == 1 / a**2
    assert found.theorem.conclusion == Eq(integral, found.value)


@pytest.mark.parametrize(
    ("body", "space", "is_one_theorem"),
    [
        (x * sp.exp(-((x - a) ** 2) / (2 * b**2)), Between(b, sp.oo), True),  # erf is odd
        (sp.sin(x) * sp.log(sp.sin(x)), Between(0, sp.pi), True),  # the sine of twice an arctangent
        (sp.exp(-a * x - b / x) / sp.sqrt(x), Ray, True),  # a Bessel function of half an order
        (sp.log(x**2 + 1), Between(a - b, a + b), True),
        (sp.sech(x) ** 2, Line, False),
        (sp.exp(-sp.Max(a, 1) * x), Ray, False),
        (sp.Piecewise((x, x < 1), (sp.exp(-a * x), True)), Ray, False),
    ],
    ids=str,
)
def test_a_closed_form_matches_quadrature(body, space, is_one_theorem):
    found = closed_form(integral := Int(body, x, space))
    assert float(found.value.subs(AT)) == pytest.approx(quadrature(integral))
    assert not found.conditions
    assert (found.theorem is not None) == is_one_theorem


def test_terms_that_are_zero_by_convention_are_left_out_of_a_sum():
    n, naturals = sp.Symbol("n", integer=True, positive=True), Steps(0, sp.oo)
    assert closed_form(Int(sp.binomial(n, x) * a**x, x, naturals)).value == (1 + a) ** n
    assert closed_form(Int(a**x / sp.factorial(x - 2), x, naturals)).value == a**2 * sp.exp(a)
    assert closed_form(Int(x * sp.log(x), x, Steps(0, 2))).value == 2 * sp.log(2)
