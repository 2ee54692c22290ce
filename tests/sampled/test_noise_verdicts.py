"""What is claimed of a Mixture whose noise is a vector of any length."""

import pytest
import sympy as sp
from sympy import exp, pi, sqrt

import mkc_symbolic as mkc
from tests.sampled.shared import RAY, SPIN, d, i, neural, product, total, vectors, x

pytestmark = pytest.mark.usefixtures("here")
HALF = sp.S.Half
u, s, r = sp.IndexedBase("u"), sp.IndexedBase("s", positive=True), sp.Symbol("r", positive=True)
X, P = sp.MatrixSymbol("v", d, 1), sp.MatrixSymbol("P", d, d)
BELL = exp(-total(x[i] ** 2) / 2) / (2 * pi) ** (d / 2)
PRODUCTS = {
    "normal": (BELL, sp.Reals),
    "scaled": (product(exp(-((x[i] - u[i]) ** 2) / (2 * s[i] ** 2)) / (s[i] * sqrt(2 * pi))), sp.Reals),
    "laplace": (exp(-total(abs(x[i])) / r) / (2 * r) ** d, sp.Reals),
    "gamma": (product(x[i] ** (r - 1) * exp(-x[i]) / sp.gamma(r)), RAY),
    "spins": (2**-d, SPIN),
    "two bells": (BELL / 4 + 3 * BELL.subs(x[i], x[i] - 1) / 4, sp.Reals),
}


def objective(formula, support=sp.Reals, model=None):
    noise = mkc.Density(formula, {x: vectors(support)})
    return mkc.derive(mkc.Mixture(noise, HALF), neural(vectors(model or support)))


@pytest.mark.parametrize("name", PRODUCTS)
def test_noise_of_mass_one_contracts_strictly(name):
    found = objective(*PRODUCTS[name])
    assert (found.contracts.status, found.strict.status) == ("proved", "proved")
    assert found.contracts.unchecked


@pytest.mark.parametrize("form", ["precision", "covariance", "undeclared"])
def test_a_correlated_gaussian_needs_a_definite_matrix(form):
    matrix, power = (P.I, -HALF) if form == "covariance" else (P, HALF)
    formula = sp.Determinant(P) ** power * exp(-X.T * matrix * X / 2) / (2 * pi) ** (d / 2)
    noise = mkc.Density(formula, {X: vectors()}, where=sp.true if form == "undeclared" else sp.Q.positive_definite(P))
    found = mkc.derive(mkc.Mixture(noise, HALF), neural())
    assert found.contracts.status == found.strict.status == ("conditional" if form == "undeclared" else "proved")


def test_noise_that_leaves_a_gap_is_not_strict():
    for found in objective(2**-d, sp.Range(2), sp.Range(3)), objective(product(x[i]), sp.Range(2)):
        assert (found.contracts.status, found.strict.status) == ("proved", "refuted")


@pytest.mark.parametrize("formula", [exp(-total((x[i] / s[i]) ** 2) / 2), BELL * exp(total(u[i] * x[i]))])
def test_a_wrong_mass_that_holds_arrays_is_refused(formula):
    with pytest.raises(mkc.InputError, match="noise has mass"):
        objective(formula)


def test_a_gaussian_without_its_determinant_is_refused():
    noise = mkc.Density(exp(-X.T * P * X / 2) / (2 * pi) ** (d / 2), {X: vectors()}, where=sp.Q.positive_definite(P))
    with pytest.raises(mkc.InputError, match="noise has mass"):
        mkc.derive(mkc.Mixture(noise, HALF), neural())


def test_it_is_validated_at_two_lengths():
    verdict = objective(BELL).validate()
    assert verdict.status == "numeric" and "d = 2 and at d = 1" in verdict.reason
