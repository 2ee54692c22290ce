"""A route's steps join, and its objective over a sample is its loss under the empirical law, worked out by hand."""

import re
from collections import Counter
from itertools import product
from math import exp, log, pi
from random import Random

import pytest
import sympy as sp
from mkc_symbolic.proofs.blocks import coordinates

from mkc_symbolic import InputError, ProofError
from mkc_symbolic.claims import catalogue
from mkc_symbolic.claims.interpretation import Interpretation, Place
from mkc_symbolic.claims.route import route_blocks
from mkc_symbolic.claims.sampling import SampledLaw, over_samples
from mkc_symbolic.documents import Reader, as_markdown, as_text
from mkc_symbolic.prove import (
    KL,
    Deriv,
    Entropy,
    Eq,
    Ge,
    Indices,
    Int,
    Integrable,
    Mean,
    Model,
    Section,
    Space,
    density,
    functions,
    lemma,
    notation,
    same_argmin,
    sizes,
    variables,
)
from mkc_symbolic.terms import unfold
from tests.seeds import seeds

BUILT_IN = catalogue.built_in()
STATES, BITS = range(1, 5), list(product((1, 2), repeat=3))


def estimates(id):
    return [estimate for route in BUILT_IN.homes[id].routes for _, estimate in route.estimates]


def value(term, **values):
    return float(Interpretation(Model("", **values)).value(unfold(term), Place()))


def drawn(points):
    return lambda k: points[k - 1]


def empirical(points):
    return {point: count / len(points) for point, count in Counter(points).items()}


def mean(points, function):
    return sum(chance * function(point) for point, chance in empirical(points).items())


def weights(random, points):
    return {point: random.randint(1, 9) for point in points}


def some(random, points):
    return random.choices(list(points), k=random.randint(1, 7))


@pytest.mark.parametrize("seed", seeds(4))
def test_types_1_and_3(seed):
    random = Random(seed)
    tilde, xs, images = weights(random, STATES), some(random, STATES), [weights(random, (1, 2)) for _ in range(2)]
    outputs, factors, Z = [random.choices((1, 2), k=5) for _ in images], (1, 3), sum(tilde.values())
    common = {"X": Indices(4), "theta": 1, "qtilde": lambda x, _: tilde[x], "x_drawn": drawn(xs), "n": len(xs), "n'": 5}
    energy = mean(xs, lambda x: log(tilde[x]))
    after = [mean(ys, lambda y, image=image: log(image[y])) for ys, image in zip(outputs, images, strict=True)]
    linear, likelihood = estimates("type1.linear")
    assert value(likelihood, **common) == pytest.approx(log(Z) - energy)
    found = value(linear, **common, vtilde=lambda y, _: images[0][y], y_drawn=drawn(outputs[0]))
    assert found == pytest.approx(after[0] - energy)
    several = {"vtilde": lambda i, y, _: images[i - 1][y], "y_i_drawn": lambda i, k: outputs[i - 1][k - 1]}
    losses = [log(Z) - energy - beta * (log(Z) - one) for beta, one in zip(factors, after, strict=True)]
    found = value(*estimates("type3.zero_iff"), **common, **several, m=2, beta=drawn(factors))
    assert found == pytest.approx(sum(losses) / 2)


@pytest.mark.parametrize("seed", seeds(4))
def test_the_gaussian_model(seed):
    random = Random(seed)
    xs, (mu, s, w) = some(random, range(-5, 6)), random.choices(range(1, 6), k=3)

    def log_loss(variance, noise):
        return mean(xs, lambda x: log(2 * pi * variance) / 2 + ((x - mu) ** 2 + noise) / (2 * variance))

    found = value(*estimates("gaussian.closed_form"), mu=mu, s=s, w=w, n=len(xs), x_drawn=drawn(xs))
    assert found == pytest.approx(log_loss(s, 0) - log_loss(s + w, w))


@pytest.mark.parametrize("seed", seeds(4))
def test_the_update_of_contrastive_divergence(seed):
    random = Random(seed)
    statistic, xs = weights(random, STATES), some(random, STATES)
    ys = random.choices(STATES, k=len(xs))
    model = {"theta": 2, "qtilde": lambda x, theta: sp.exp(theta**2 * statistic[x])}
    found = value(*estimates("cd.gradient"), **model, n=len(xs), x_drawn=drawn(xs), y_drawn=drawn(ys))
    assert found == pytest.approx(4 * (mean(ys, statistic.get) - mean(xs, statistic.get)))


@pytest.mark.parametrize("seed", seeds(4))
def test_partial_likelihood(seed):
    random = Random(seed)
    states = random.sample(range(1, 7), 6)
    cells, tilde, xs = [states[:1], states[1:3], states[3:]], weights(random, states), some(random, states)
    law, expected = empirical(xs), 0
    for cell in cells:
        mass, total = sum(law.get(x, 0) for x in cell), sum(tilde[x] for x in cell)
        expected -= mass * sum(law[x] / mass * log(tilde[x] / total) for x in cell if x in law)
    number = {x: place for place, cell in enumerate(cells, 1) for x in cell}
    model = {"m": 3, "S": drawn(cells), "c": number.get, "theta": 1, "qtilde": lambda x, _: tilde[x]}
    assert value(*estimates("partial.sample"), **model, n=len(xs), x_drawn=drawn(xs)) == pytest.approx(expected)


@pytest.mark.parametrize("seed", seeds(4))
def test_noise_contrastive_estimation(seed):
    random = Random(seed)
    q, g, xs, ys = weights(random, STATES), weights(random, STATES), some(random, STATES), some(random, STATES)
    share = sp.Rational(random.randint(1, 4), 5)
    odds = float(share / (1 - share))

    def says_data(x):
        return 1 / (1 + exp(-log(odds * q[x] / g[x])))

    expected = -mean(xs, lambda x: log(says_data(x))) - mean(ys, lambda y: log(1 - says_data(y))) / odds
    samples = {"x_drawn": drawn(xs), "y_drawn": drawn(ys), "n_plus": len(xs), "n_minus": len(ys)}
    found = value(*estimates("nce.objective"), **samples, pi_1=share, theta=1, q=lambda x, _: q[x], g=g.get)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("id", ["score.by_parts", "type2.taylor"])
@pytest.mark.parametrize("seed", seeds(3))
def test_score_matching(id, seed):
    random = Random(seed)
    xs, theta = some(random, product(range(-2, 3), repeat=2)), random.randint(1, 4)

    def by_hand(x):
        score = -4 * x[0] ** 3 + theta * x[1], theta * x[0] - 2 * x[1]
        return score[0] ** 2 + score[1] ** 2 + 2 * (-12 * x[0] ** 2 - 2)

    model = {"d": 2, "theta": theta, "q": lambda x, theta: sp.exp(theta * x[0] * x[1] - x[0] ** 4 - x[1] ** 2) / 7}
    assert value(*estimates(id), **model, n=len(xs), x_drawn=drawn(xs)) == pytest.approx(mean(xs, by_hand))


@pytest.mark.parametrize("seed", seeds(4))
def test_the_composite_likelihoods(seed):
    random = Random(seed)
    tilde, xs = weights(random, BITS), some(random, BITS)

    def marginal(x, block):
        return sum(tilde[z] for z in BITS if all(z[n - 1] == x[n - 1] for n in block))

    def conditional_loss(blocks):
        return -sum(mean(xs, lambda x, one=one: log(tilde[x] / marginal(x, one))) for one in blocks) / len(blocks)

    def split(blocks, kept, rest):
        def part(is_kept):
            return lambda i, k: tuple(xs[k - 1][n - 1] for n in (1, 2, 3) if (n in blocks[i - 1]) == is_kept)

        model = {"theta": 1, "qtilde": lambda x, _: tilde[x], "n": len(xs), **coordinates([Indices(2)] * 3, *blocks)}
        return model | {f"{kept}_drawn": part(True), f"{rest}_drawn": part(False)}

    one, several = estimates("composite.objective")
    two_parts = {"x_A_drawn": lambda k: xs[k - 1][:2], "x_∖A_drawn": lambda k: xs[k - 1][2], "B": Indices(2)}
    found = value(one, **two_parts, n=len(xs), theta=1, qtilde=lambda a, b, _: tilde[(*a, b)])
    assert found == pytest.approx(conditional_loss([[1, 2]]))
    blocks = [sorted(random.sample((1, 2, 3), random.randint(1, 2))) for _ in range(random.randint(1, 3))]
    assert value(several, **split(blocks, "x_A_i", "x_∖A_i")) == pytest.approx(conditional_loss(blocks))
    sites = [[2, 3], [1, 3], [1, 2]]
    assert value(*estimates("pseudo.objective"), **split(sites, "x_∖i", "x_i")) == pytest.approx(
        conditional_loss(sites)
    )
    each = [mean(xs, lambda x, one=one: log(marginal(x, one) / sum(tilde.values()))) for one in blocks]
    found = value(*estimates("marginal.objective"), **split(blocks, "x_A_i", "x_∖A_i"))
    assert found == pytest.approx(-sum(each) / len(blocks))


def test_each_part_of_section_4_reaches_a_sample_and_has_the_paper_s_numbers():
    reaching = [section.routes for section in BUILT_IN.sections if any(route.estimates for route in section.routes)]
    numbers = [" ".join(leg.number for route in routes for leg in route.legs if leg.number) for routes in reaching]
    assert numbers == ["7", "8", "9", "2 7", "2 7", "6 7", "5 7", "2 8 10", "3 7 9", "3 9", "4 9"]


def test_each_link_of_a_route_leads_to_a_notebook_or_a_claim_in_it():
    notebooks = {section.notebook for section in BUILT_IN.sections}
    for section in BUILT_IN.sections:
        for leg in (leg for route in section.routes for leg in route.legs):
            for notebook, id in re.findall(r"\]\((?:(\w+)\.ipynb)?#?([\w.]*)\)", f"{leg.why} {leg.proved}"):
                assert (
                    notebook in notebooks if not id else BUILT_IN.homes[id].notebook == (notebook or section.notebook)
                )


X, (x, y, theta, phi), (p, q, f), (n,) = Space("X"), variables("x y theta phi"), functions("p q f"), sizes("n")
DIVERGENCE, LIKELIHOOD = KL(p(x), q(x, theta), x, X), Mean(p(x), sp.log(q(x, theta)), x, X)
GIVEN = [
    density(p(x), x, X, positive=True),
    density(q(x, theta), x, X, positive=True),
    [Integrable(term) for term in (LIKELIHOOD, Mean(p(x), sp.log(p(x)), x, X))],
]
DATA = SampledLaw(p(x), (x, X), n)


def in_one_step(s):
    return s.have(s.goal)


to_likelihood = same_argmin("KL", theta, DIVERGENCE, -LIKELIHOOD, -Entropy(p(x), x, X), given=GIVEN)(in_one_step)
bound = lemma("A bound", Ge(DIVERGENCE, 0), GIVEN)(in_one_step)
untrue = lemma("Untrue", Eq(DIVERGENCE, LIKELIHOOD), GIVEN)(in_one_step)


@pytest.fixture
def section():
    own = Section("Mine", "§1", "An idea.", "mine")
    own.claim("mine.ml", "Likelihood", "It says.", [to_likelihood, bound, untrue])
    return own


def test_a_route_of_one_s_own(section):
    route = section.route().minimise(DIVERGENCE, theta, "Start.", number="3").by(to_likelihood, "Drop the entropy.")
    route.sample(p(x), x, X).estimate("Average.")
    lines = [line.strip() for line in as_text(route_blocks(section, Reader())).splitlines()]
    assert [line for line in lines if "argm" in line] == [
        "argmin_θ KL(p ‖ q_θ)   (3)",
        "= argmax_θ E_p[log q_θ(x)]",
        "≈ argmax_θ (1/n) Σ_{k=1..n} log q_θ(x^(k))",
    ]
    assert "Drop the entropy. [Proof](mine.ipynb#mine.ml)." in as_markdown(route_blocks(section, Reader()))


def test_to_maximise_an_objective_is_to_maximise_its_loss(section):
    section.route().maximise(DIVERGENCE, theta, "").by(to_likelihood, "")
    assert "= argmin_θ E_p[log q_θ(x)]" in as_text(route_blocks(section, Reader()))


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (lambda route: route.by(to_likelihood, ""), "no problem to go on from"),
        (lambda route: route.minimise(DIVERGENCE, phi, ""), "how it depends on phi"),
        (lambda route: route.minimise(DIVERGENCE + theta, theta, "").by(to_likelihood, ""), "neither side"),
        (lambda route: route.minimise(KL(q(x, theta), p(x), x, X), theta, "").by(to_likelihood, ""), "neither side"),
        (lambda route: route.minimise(DIVERGENCE + phi, phi, "").by(to_likelihood, ""), "other parameters"),
        (lambda route: route.minimise(DIVERGENCE, theta, "").by(bound, ""), "no equation"),
        (lambda route: route.state(lemma("Stray", Eq(x, x))(in_one_step), ""), "no claim of “Mine”"),
        (lambda route: route.define(notation("g", "g", f)(x), "").minimise(DIVERGENCE, theta, ""), "does not use it"),
        (lambda route: route.minimise(DIVERGENCE, theta, "").write_out(LIKELIHOOD, ""), "has no notation"),
        (lambda route: route.minimise(DIVERGENCE, theta, "").sample(p(x), x, X).estimate(""), "does not give p"),
        (lambda route: route.maximise(LIKELIHOOD, theta, "").sample(f(x), x, X).estimate(""), "no mean under f"),
        (
            lambda route: route.minimise(Mean(q(x, theta), x, x, X), theta, "").sample(q(x, theta), x, X).estimate(""),
            "does not follow the parameter",
        ),
        (
            lambda route: route.maximise(LIKELIHOOD, theta, "").sample(p(x), x, X).estimate("").by(to_likelihood, ""),
            "no problem to go on from",
        ),
    ],
)
def test_steps_that_do_not_join_are_refused(section, steps, cause):
    with pytest.raises(ProofError, match=cause):
        steps(section.route())


def test_a_route_through_a_false_lemma_is_not_shown(section):
    section.route().minimise(DIVERGENCE, theta, "").by(untrue, "")
    with pytest.raises(ProofError, match="Untrue"):
        list(route_blocks(section, Reader()))


@pytest.mark.parametrize(
    "steps",
    [
        lambda route: route.sample(p(x), x),
        lambda route: route.sample(p(x), y, X),
        lambda route: route.define(p(x), ""),
        lambda route: route.maximise(LIKELIHOOD, theta, "").estimate(""),
        lambda route: route.maximise(LIKELIHOOD, theta, "").sample(p(x), x, X).sample(f(x), x, X).estimate(""),
        lambda route: route.minimise(DIVERGENCE, theta, "").by(to_likelihood, "", sense="max"),
    ],
)
def test_bad_input_is_refused(section, steps):
    with pytest.raises(InputError):
        steps(section.route())


@pytest.mark.parametrize(
    "loss",
    [
        Int(p(x) ** 2 * f(x), x, X) + LIKELIHOOD,
        LIKELIHOOD + p(theta),
        LIKELIHOOD + Int(p(x) * f(x), x, Space("Y")),
        Mean(p(x), Deriv(sp.log(p(x)), x), x, X),
    ],
)
def test_the_data_s_density_may_be_left_nowhere(loss):
    with pytest.raises(ProofError, match="does not give p"):
        over_samples(loss, [DATA])


def test_a_sample_is_not_differentiated_as_if_its_law_stood_still():
    with pytest.raises(ProofError, match="as theta moves"):
        over_samples(Deriv(Mean(q(x, theta), f(x), x, X), theta), [SampledLaw(q(x, theta), (x, X), n)])


@pytest.mark.parametrize("seed", seeds(12))
def test_any_nest_of_means_is_its_value_under_the_empirical_law(seed):
    random = Random(seed)
    names, table, xs = variables("x y k"), weights(random, product(STATES, repeat=2)), some(random, STATES)

    def nest(depth, known):
        if not depth:
            return f(random.choice(known), random.choice(known))
        var = random.choice(names)
        first, second = (nest(random.randrange(depth), [*known, var]) for _ in range(2))
        body = random.choice([first + second, first * second, sp.log(1 + first) * second])
        return Int(body, var, X) if known and random.random() < 0.25 else Mean(p(var), body, var, X)

    loss, common = nest(3, []), {"X": Indices(4), "f": lambda *point: table[point]}
    expected = value(loss, **common, p=lambda x: sp.Rational(xs.count(x), len(xs)))
    assert value(over_samples(loss, [DATA]), **common, n=len(xs), x_drawn=drawn(xs)) == pytest.approx(expected)
