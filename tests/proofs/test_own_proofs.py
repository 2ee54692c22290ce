"""Proofs as a student writes them, with the public names only, and what each slip is told."""

import pickle
import random

import pytest
import sympy as sp
from sympy import Rational, exp, log, sqrt

from mkc_symbolic import InputError, ProofError
from mkc_symbolic.prove import (
    KL,
    Between,
    Deriv,
    Dominated,
    Entropy,
    Eq,
    Exact,
    ForAll,
    FromRight,
    Ge,
    In,
    Indices,
    Int,
    Integrable,
    Le,
    Lim,
    Line,
    Mean,
    Model,
    NonNegative,
    Positive,
    Ray,
    Section,
    Smooth,
    Space,
    Vectors,
    by_calculus,
    cauchy_schwarz,
    channel,
    cite,
    density,
    everywhere,
    functions,
    gibbs,
    jensen,
    law,
    lemma,
    markov_kernel,
    names_of,
    positive_mean,
    sizes,
    table,
    value_in,
    variables,
)
from mkc_symbolic.report.scripts import TUTORIALS
from mkc_symbolic.terms.printing import text
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
X, Y, (x, y, t, u, v, i), (p, q, f, g, F, T) = (
    Space("X"),
    Space("Y"),
    variables("x y t u v i"),
    functions("p q f g F T"),
)
(d,) = sizes("d")
R = Vectors(d, i)
DIVERGENCE, MEAN = KL(p, q, x, X), Mean(p, g, x, X)
PAIR = [density(one, x, X, positive=True) for one in (p, q)]
DICE = Model("Dice", X=Indices(3), p=law(3, 2, 1), q=law(1, 1, 2), f=table(1, 5, 2), g=table(2, 0, 3))
POSITIVE, NONNEGATIVE = (ForAll(x, X, sign(g(x))) for sign in (Positive, NonNegative))


def verdict(proved, model=DICE):
    return Section("", "", "", "").claim("id", "title", "says", proved, [Exact(model)]).verify()


def is_proved(proved, model=DICE):
    found = verdict(proved, model)
    assert (found.status, found.ok) == ("proved", True), found.reason
    return True


def test_the_evidence_lower_bound():
    evidence, bound = Int(f(x), x, X), Mean(q, log(f(x) / q(x)), x, X)
    given = [PAIR[1], everywhere(f(x) > 0, x, X), Integrable(evidence), Integrable(bound)]
    assert is_proved(lemma("ELBO", log(evidence) >= bound, given)(lambda s: jensen(s, log, q, f(x) / q(x), x, X)))


def test_donsker_varadhan():
    moment = Mean(q, exp(g(x)), x, X)

    @lemma("DV", MEAN - log(moment) <= DIVERGENCE, [PAIR, Integrable(DIVERGENCE + MEAN + moment)])
    def bound(s):
        return s.have(s.goal, by=gibbs(s, p(x), q(x) * exp(g(x)) / moment, x, X))

    assert is_proved(bound)


def test_data_processing_by_citation():
    a, b, K = functions("a b K")
    images = [Int(K(y, x) * one(x), x, X) for one in (a, b)]
    given = [density(a, x, X), density(b, x, X, positive=True), markov_kernel(K, x, X, y, Y, positive=True)]
    before = KL(a, b, x, X)

    @lemma("Less", KL(*images, y, Y) <= before, [given, Integrable(before), everywhere(Integrable(images[1]), y, Y)])
    def less(s):
        return s.use(cite("lemma1.nonnegative"), {"p": a, "q": b, "T": K})

    assert is_proved(less, Model("", X=Indices(2), Y=Indices(2), a=law(1, 0), b=law(1, 3), K=channel([1, 2], [3, 1])))


def test_the_variance_bounds_a_difference_of_means():
    variance, chi_squared = Mean(p, (g(x) - MEAN) ** 2, x, X), Mean(p, (q(x) / p(x) - 1) ** 2, x, X)
    other = Mean(q, g, x, X)

    @lemma(
        "Chapman-Robbins",
        (other - MEAN) ** 2 <= variance * chi_squared,
        [PAIR, Integrable(variance + chi_squared + other + MEAN)],
    )
    def bound(s):
        return cauchy_schwarz(s, g(x) - MEAN, q(x) / p(x) - 1, x, X, weight=p)

    assert is_proved(bound)


def test_vectors_in_any_dimension():
    slope, point = R.gradient(log(R.normal(y, 0, t)), y), R.vector(y)
    given, plane = [t > 0, In(y, R.space), In(x, R.space)], Model("", d=2, t=3, y=(1, 2), x=(0, 5))
    laplacian = lemma("Δ", Eq(R.laplacian(log(R.normal(y, 0, t)), y), -d / t), given)(lambda s: s.have(s.goal))
    radial = lemma("∇", Eq(R.dot(slope, point), -R.squared_norm(point) / t), given)(lambda s: s.have(s.goal))
    spread = lemma("∇·", Eq(R.divergence(point, y), d), given)(lambda s: s.have(s.goal))
    angle = Le(R.dot(R.vector(x), point) ** 2, R.squared_norm(R.vector(x)) * R.squared_norm(point))
    cosine = lemma("cos", angle, given)(lambda s: cauchy_schwarz(s, R.vector(x), point, i, R.axes))
    assert is_proved([laplacian, radial, spread, cosine], plane)
    assert value_in(plane, R.squared_norm(slope)) == Rational(5, 9)


def test_vectors_print_as_vectors_but_for_one_entry():
    error = R.vector(f, y) - R.gradient(log(p(y)), y)
    assert str(R.squared_norm(error)) == "‖f(y) - ∇_y log p(y)‖²"
    assert text(q(y) * R.laplacian(p(y) * q(y), y)) == "q(y) Δ_y (p(y) q(y))"
    assert str(Int(error, i, R.axes)) == "Σ_{i=1..d} (f(i, y) - ∂_i log p(y))"


def test_vincents_identity():
    claims = names_of(TUTORIALS / "examples/proof_vincent.py")["section"].claims
    # Noise of variance v leaves the score -y/(1 + v), against the model's -y, in two dimensions.
    for claim, noise in zip(claims.values(), (sp.S.One, Rational(1, 4)), strict=True):
        found = claim.verify()
        assert (found.status, found.ok) == ("proved", True)
        assert found.evidence[-1].exact["left"] == noise**2 / (1 + noise)


def by_jensen(function, *given, premises=(), **options):
    inside = Mean(p, function(g(x)), x, X)
    setting = [density(p, x, X), Integrable(MEAN), Integrable(inside), given]
    return lambda sign: lemma("Jensen", Ge(*(inside, function(MEAN))[::sign]), setting, premises)(
        lambda s: jensen(s, function, p, g, x, X, **options)
    )


UNIT = Between(0, 1)
CURVED = {
    "square": (by_jensen(lambda u: u**2), 1),
    "exp": (by_jensen(lambda u: exp(t * u)), 1),
    "log": (by_jensen(log, POSITIVE), -1),
    "inverse": (by_jensen(lambda u: 1 / u, POSITIVE), 1),
    "u log u": (by_jensen(lambda u: u * log(u), NONNEGATIVE), 1),
    "root": (by_jensen(sqrt, NONNEGATIVE), -1),
    "a power below 1": (by_jensen(lambda u: u**t, POSITIVE, In(t, UNIT)), -1),
    "entropy": (by_jensen(lambda u: -u * log(u) - (1 - u) * log(1 - u), ForAll(x, X, In(g(x), UNIT)), on=UNIT), -1),
}


@pytest.mark.parametrize(("stated", "sign"), CURVED.values(), ids=CURVED)
def test_jensen_finds_the_way_in_which_a_function_curves(stated, sign):
    assert is_proved(
        stated(sign), Model("", DICE, p=law(1, 0, 2), g=table(*(Rational(n, 5) for n in (1, 2, 4))), t=sp.S.Half)
    )
    with pytest.raises(ProofError, match=r"the proof shows .* which does not give"):
        stated(-sign).prove()


@pytest.mark.parametrize("seed", seeds(3))
def test_jensen_agrees_with_the_chords_of_a_random_function(seed):
    rng = random.Random(seed)
    sign, parts = rng.choice((1, -1)), rng.sample([u**2, u**3, exp(-u), -log(u), u * log(u), 1 / u, -sqrt(u)], 2)
    function = sp.Lambda(u, sign * sum(rng.randint(1, 4) * part for part in parts) + rng.randint(-3, 3) * u)
    a, b = rng.sample(range(1, 9), 2)
    assert sp.sign((function(a) + function(b) - 2 * function(Rational(a + b, 2))).n()) == sign
    assert by_jensen(function, POSITIVE)(sign).prove()


def test_jensen_for_an_arbitrary_function():
    line = everywhere(F(u) <= F(v) + f(v) * (u - v), u, Ray, v, Ray)
    curved = everywhere([Smooth(Deriv(F(u), u)), NonNegative(Deriv(Deriv(F(u), u), u))], u, Line)
    assert by_jensen(F, POSITIVE, premises=line, supporting=line)(-1).prove()
    assert by_jensen(F, curved)(1).prove()
    for function in F, lambda u: u**3, log:
        with pytest.raises(ProofError, match="second derivative of one sign on ℝ"):
            by_jensen(function)(1).prove()


def test_a_mean_is_positive_though_the_density_has_zeros():
    stated = lemma("", Positive(MEAN), [density(p, x, X), POSITIVE, Integrable(MEAN)])
    assert is_proved(stated(lambda s: positive_mean(s, p, g, x, X)), Model("", DICE, p=law(0, 1, 1), g=table(1, 2, 3)))


CONCRETE = [
    Ge(exp(t), 1 + t),
    Eq(Int(x * exp(-t * x), x, Ray), 1 / t**2),
    Le(Int(exp(-t * x), x, Ray), 2 / t),
    Eq(Lim((exp(t * x) - 1) / x, x, FromRight, 0), t),
    ForAll(u, Ray, Le(log(u), u + t)),
    Integrable(Int(exp(-t * x), x, Ray)),
]


@pytest.mark.parametrize("statement", CONCRETE, ids=str)
def test_calculus_proves_what_is_concrete(statement):
    assert lemma("", statement, t > 0)(lambda s: by_calculus(s, s.goal)).prove().theorem.hypotheses <= {Positive(t)}


INTEGRAL = Int(F(x, t), x, X)
SLOPE, INSIDE = Deriv(INTEGRAL, t), Int(Deriv(F(x, t), t), x, X)


def at_once(s):
    return s.have(s.goal)


def test_the_slope_of_a_dominated_integral_is_integrable():
    for statement in Integrable(Int(2 * INSIDE.body, x, X)), Eq(SLOPE, INSIDE):
        assert lemma("", statement, [Dominated(SLOPE), Integrable(INTEGRAL)])(at_once).prove()


GIBBS = Ge(DIVERGENCE, 0), [PAIR, Integrable(DIVERGENCE)]
FAILURES = {
    r"≥ 0\. Algebra and the known signs do not give it.*by=": (*GIBBS, at_once),
    "does not say that the integral itself converges": (Eq(SLOPE, INSIDE), Dominated(SLOPE), at_once),
    r"add Dominated\(": (Eq(SLOPE, INSIDE), Integrable(INTEGRAL), at_once),
    r"is finite\. Add Integrable": (GIBBS[0], PAIR, lambda s: gibbs(s, p, q, x, X)),
    "it is false at t = ": (Ge(exp(t), 2 + t**2), (), lambda s: by_calculus(s, s.goal)),
    "it finds .* = 1/t": (Eq(Int(exp(-t * x), x, Ray), t), t > 0, lambda s: by_calculus(s, s.goal)),
    r"has no r, only T\(·, ·\), X, Y, p": (*GIBBS, lambda s: s.use(cite("lemma1.nonnegative"), {"r": p})),
    r"has no T\(x\)": (*GIBBS, lambda s: s.use(cite("lemma1.nonnegative"), {T(x): 1})),
    "T needs a function of 2 arguments": (*GIBBS, lambda s: s.use(cite("lemma1.nonnegative"), {"T": lambda y: 1})),
    "X needs a space": (*GIBBS, lambda s: s.use(cite("lemma1.nonnegative"), {"X": sp.Reals})),
    r"becomes one by \.qed": (*GIBBS, lambda s: s.have(s.goal, by=s.calc(1))),
    "a citation is the truth value False": (*GIBBS, lambda s: s.have(s.goal, by=DIVERGENCE == 0)),
    "does not accept Float": (Ge(t**2, -1), (), lambda s: s.calc(t**2).ge(-1 / 2, why="").qed()),
    r"y ∈ ℝ\^d\. Add it to given": (Eq(R.divergence(R.vector(y), y), d), (), at_once),
    "no inner integral": (*GIBBS, lambda s: s.swap(t)),
    r"add density\(": (GIBBS[0], density(p, x, X), lambda s: s.have(Eq(Int(q(x), x, X), 1))),
    "followed by its space": (*GIBBS, lambda s: s.almost_every(X, x)),
}


@pytest.mark.parametrize("message", FAILURES)
def test_a_failed_proof_says_what_is_missing(message):
    statement, given, proof = FAILURES[message]
    with pytest.raises(ProofError, match=message) as caught:
        lemma("Mine", statement, given)(proof).prove()
    assert str(caught.value).startswith("Mine: ") and str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


SLIPS = {
    "the statement is the truth value False": lambda: lemma("", DIVERGENCE == 0),
    "a hypothesis is the truth value True": lambda: lemma("", GIBBS[0], t**2 >= 0),
    "a premise must say something": lambda: lemma("", GIBBS[0], premises=DIVERGENCE),
    "must be one statement": lambda: lemma("", PAIR),
    "z is not real": lambda: lemma("", Ge(sp.Symbol("z") ** 2, 0)),
    "h is not real": lambda: lemma("", Ge(sp.Function("h")(t), 0)),
    r"Rational\('0.5'\)": lambda: lemma("", Ge(t, 0.5)),
    "for sympy's Integral": lambda: lemma("", Ge(sp.Integral(p(x), (x, 0, 1)), 0)),
    "Integrable takes an integral": lambda: lemma("", GIBBS[0], Integrable(p(x))),
    "Dominated takes the derivative": lambda: lemma("", GIBBS[0], Dominated(INTEGRAL)),
    "KL needs each variable followed by its space": lambda: KL(p, q, X, x),
    "KL needs a variable and its space": lambda: KL(p(x), q(x)),
    "Mean needs each variable": lambda: Mean(g(x), x, X),
    "density needs a space, not sympy's Reals": lambda: density(p, x, sp.Reals),
    "markov_kernel needs each variable": lambda: markov_kernel(T, x, y, X, Y),
    "squared_norm needs a vector": lambda: R.squared_norm(R.vector(x) - y),
    "gradient needs a term that is free of the index": lambda: R.gradient(R.vector(x), x),
}


@pytest.mark.parametrize("message", SLIPS)
def test_a_slip_is_named_where_it_is_written(message):
    with pytest.raises(InputError, match=message):
        SLIPS[message]()


def test_a_bare_function_is_taken_at_the_bound_variables():
    assert (DIVERGENCE, Entropy(p, x, X)) == (KL(p(x), q(x), x, X), Entropy(p(x), x, X))
    assert Mean(p, lambda x: x**2, x, X) == Mean(p(x), x**2, x, X)
    assert markov_kernel(T, x, X, y, Y) == markov_kernel(T(y, x), x, X, y, Y)


GAP = DIVERGENCE - 5 * Int(abs(p(x) - q(x)) / 2, x, X) ** 2


@pytest.mark.parametrize(
    "hidden", [NonNegative(GAP), GAP >= 0, In(GAP + 1, Between(0, 2)), Positive(1 - exp(-GAP) / 2)], ids=str
)
def test_what_compares_integrals_is_a_premise(hidden):
    stated = lemma("", Ge(GAP, -1), [PAIR, Positive(MEAN), hidden])(at_once)
    assert len(stated.premises) == 1 and stated.premises[0].has(DIVERGENCE) and Positive(MEAN) in stated.hypotheses


def test_the_verdict_shows_a_smuggled_conclusion():
    cheat = lemma("Pinsker with constant 5", GAP >= 0, [PAIR, NonNegative(GAP)])(at_once)
    found = verdict(cheat, Model("Equal", DICE, q=law(3, 2, 1)))
    assert found.status == "conditional" and "only restates" in found.reason and "densit" in repr(found)
