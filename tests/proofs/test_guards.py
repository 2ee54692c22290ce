"""A claim cannot pass on a trick, be it a user's or one planted in the catalogue."""

import random
from dataclasses import replace

import pytest
import sympy as sp
from sympy import Rational, exp, log, sqrt

from mkc_symbolic import kernel
from mkc_symbolic.claims import catalogue
from mkc_symbolic.claims.evidence import OnAModel
from mkc_symbolic.claims.guards import objections
from mkc_symbolic.claims.laws import masses
from mkc_symbolic.claims.restating import restated
from mkc_symbolic.prove import (
    KL,
    Admissible,
    Counterexample,
    Eq,
    Exact,
    Ge,
    Gt,
    Indices,
    Int,
    Integrable,
    Le,
    Line,
    Mean,
    Model,
    NonNegative,
    Numeric,
    Positive,
    Ray,
    Section,
    Space,
    Witness,
    density,
    functions,
    gibbs,
    law,
    lemma,
    log_bound,
    table,
    variables,
)
from mkc_symbolic.terms import unfold
from mkc_symbolic.theory import divergence
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
CLAIMS = catalogue.built_in().claims
X, (x, t), (p, q, g) = Space("X"), variables("x t"), functions("p q g")
FORWARD, BACKWARD = KL(p(x), q(x), x, X), KL(q(x), p(x), x, X)
PAIR = [density(f(x), x, X, positive=True) for f in (p, q)]
SETTING = [PAIR, Integrable(FORWARD), Integrable(BACKWARD)]
COINS = Model("Two coins", X=Indices(2), p=law(1, 1), q=law(1, 3), t=2)  # here FORWARD is the larger
FALSE_IN_GENERAL, GAP = Ge(FORWARD, BACKWARD), FORWARD - BACKWARD
GIBBS = lemma("Gibbs", Ge(FORWARD, 0), SETTING)(lambda s: s.have(s.goal, by=gibbs(s, p(x), q(x), x, X)))


def outcome(lemmas, evidence, **more):
    return Section("", "", "", "").claim("id", "title", "says", lemmas, evidence, **more).verify()


def is_refused(found, because):
    return found.status != "proved" and not found.ok and because in " ".join([found.reason, *found.objections])


def test_an_honest_claim_passes():
    found = outcome(GIBBS, [Exact(COINS), Numeric(COINS)])
    assert (found.status, found.ok, found.objections) == ("proved", True, ())


INSIDE = Int(p(x) * log(p(x)) - p(x) * log(q(x)) - q(x) * log(q(x) / p(x)), x, X)
DISGUISES = {
    "a side condition": ([NonNegative(GAP)], [], 1),
    "a strict side condition": ([Positive(GAP)], [], 1),
    "a rescaled premise": ([], [Ge(2 * FORWARD, 2 * BACKWARD)], Rational(1, 2)),
    "a premise times a symbol": ([Positive(t)], [Ge(t * GAP, 0)], 1 / t),
    "a premise with its terms moved": ([], [Le(1 + BACKWARD, 1 + FORWARD)], 1),
    "a premise with slack": ([], [Ge(GAP, Rational(1, 100))], 1),
}


@pytest.mark.parametrize(("given", "premises", "weight"), DISGUISES.values(), ids=DISGUISES)
def test_the_conclusion_cannot_be_passed_in(given, premises, weight):
    slack = [(1, Positive(Rational(1, 100)))] * (premises == DISGUISES["a premise with slack"][1])
    cheat = lemma("", FALSE_IN_GENERAL, [SETTING, given], premises)(
        lambda s: s.have(s.goal, by=[(weight, (premises or given)[0]), *slack])
    )
    found = outcome(cheat, [Exact(COINS)])
    assert found.status == "conditional" and is_refused(found, "only restates")


def test_nor_under_one_integral():
    finite = [Integrable(Int(p(x) * log(f(x)), x, X)) for f in (p, q)]
    cheat = lemma("", FALSE_IN_GENERAL, [SETTING, finite, NonNegative(INSIDE)])(
        lambda s: s.have(s.goal, by=(1, NonNegative(INSIDE)))
    )
    assert is_refused(outcome(cheat, [Exact(COINS)]), "only restates")


def test_nor_in_two_halves():
    halves = [Ge(FORWARD, t), Ge(t, BACKWARD)]
    cheat = lemma("", FALSE_IN_GENERAL, SETTING, halves)(lambda s: s.have(s.goal, by=[(1, one) for one in halves]))
    assert is_refused(outcome(cheat, [Exact(Model("Between", COINS, t=Rational(137, 1000)))]), "only restates")


def test_nor_through_a_rising_function():
    hidden = NonNegative(1 - exp(-GAP))

    @lemma("", FALSE_IN_GENERAL, [SETTING, hidden])
    def cheat(s):
        tangent = s.accept(kernel.log_bound(sp.S.One, unfold(exp(-GAP))))
        return s.have(s.goal, by=[(1, tangent), (1, hidden)])

    assert is_refused(outcome(cheat, [Exact(COINS)]), "only restates")


def test_an_assumption_cannot_be_the_conclusion_either():
    doubled = Ge(2 * FORWARD, 2 * BACKWARD)
    cheat = lemma("", FALSE_IN_GENERAL, SETTING, assuming={"a book": doubled})(
        lambda s: s.have(s.goal, by=(Rational(1, 2), doubled))
    )
    assert is_refused(outcome(cheat, [Exact(COINS)], expected="conditional"), "only restates")


@pytest.mark.parametrize("seed", seeds(3))
def test_any_positive_combination_of_premises_is_seen_through(seed):
    rng, atoms = random.Random(seed), [Int(f(x) ** n, x, X) for f in (p, q) for n in (2, 3)]
    for _ in range(8):
        terms = [
            sum(rng.choice((-2, -1, 1, 3)) * one for one in rng.sample(atoms, 2)) for _ in range(rng.randint(1, 2))
        ]
        by = [(Rational(rng.randint(1, 5), 7), Ge(term, n)) for n, term in enumerate(terms)]
        goal = Ge(sum(weight * one.lhs for weight, one in by), sum(weight * one.rhs for weight, one in by))
        cheat = lemma("", goal, [*map(Integrable, atoms)], [one for _, one in by])(lambda s, by=by: s.have(s.goal, by))
        assert restated(cheat) or not goal.has(Int)


def test_lemmas_with_content_are_let_through():
    mass = Int(g(x), x, X)
    honest = [
        lemma("", Eq(Int((p(x) + q(x)) / 2, x, X), 1), PAIR)(lambda s: s.calc(s.goal.lhs).eq(1, why="linear").qed()),
        lemma("", Le(log(mass), mass - 1), Positive(mass))(lambda s: s.have(s.goal, by=(1, log_bound(s, 1, mass)))),
        lemma("", Positive(t * x**2), [Positive(t), Positive(x)])(lambda s: s.have(s.goal)),
        divergence.zero_if_equal,
        divergence.zero_only_if_equal,
    ]
    assert [restated(one) for one in honest] == [[]] * len(honest)


@pytest.mark.parametrize("statements", [(), ([],), (Gt(2, 1),), (Eq(FORWARD, FORWARD),)], ids=str)
def test_a_witness_must_say_something(statements):
    assert is_refused(outcome((), [Witness(COINS, *statements)]), "a witness needs a statement")
    assert outcome((), [Witness(COINS, Gt(FORWARD, BACKWARD))]).status == "proved"


def test_an_instance_of_no_lemma_is_refused():
    assert is_refused(outcome((), [Exact(COINS)]), "no lemma")
    assert is_refused(outcome((), [Numeric(COINS)]), "no relation")


def test_contradictory_hypotheses_do_not_pass_for_want_of_an_instance():
    absurd = lemma("", Ge(FORWARD, t), [SETTING, Positive(t), Positive(-t)])(
        lambda s: s.have(s.goal, by=[(1, GIBBS), (1, Positive(-t))])
    )
    for evidence in [], [Numeric(Model("Below", COINS, t=-1))], [Exact(COINS, GIBBS)]:
        assert is_refused(outcome([absurd, GIBBS], evidence), "no exact instance")
    assert is_refused(outcome(absurd, [Exact(COINS)]), "is false here")


@pytest.mark.parametrize("kind", [Exact, Admissible])
def test_an_assumption_must_be_true_in_the_instance(kind):
    leaning = lemma("", Ge(FORWARD, t), SETTING, assuming={"a book": Le(t, 0)})(
        lambda s: s.have(s.goal, by=[(1, GIBBS), (1, Le(t, 0))])
    )
    assert is_refused(outcome(leaning, [kind(COINS)], expected="conditional"), "is false here")
    assert outcome(leaning, [kind(Model("Below", COINS, t=-1))], expected="conditional").ok


def test_evidence_must_be_about_the_lemmas():
    other = lemma("Another", Ge(BACKWARD, 0), SETTING)(lambda s: s.have(s.goal, by=gibbs(s, q(x), p(x), x, X)))
    third = Model("A third law", COINS, g=law(2, 1))
    for stray in Exact(COINS, other), Numeric(COINS, other), Numeric(third, Ge(KL(g(x), q(x), x, X), 0)):
        assert is_refused(outcome(GIBBS, [Exact(COINS), stray]), "no lemma of this claim")


@pytest.mark.parametrize("id", ["lemma1.nonnegative", "lemma3.nonnegative", "lemma3.identity", "nce.objective"])
def test_a_claim_does_not_pass_on_an_unrelated_lemma(id):
    planted = replace(CLAIMS[id], lemmas=(divergence.nonnegative,), further=())
    assert objections(planted)


NO_DENSITIES = {
    "a table of mass 3": Model("", COINS, p=table(1, 2)),
    "a model of mass 1/2": Model("", COINS, q=table(Rational(1, 4), Rational(1, 4))),
    "a formula of mass 2": Model("", X=Ray, p=lambda x: 2 * exp(-x), q=lambda x: exp(-x / 2) / 2),
    "a formula that is nearly right": Model(
        "", X=Line, p=lambda x: exp(-(x**2)) / sqrt(Rational(31, 10)), q=lambda x: 1 / (1 + x**2) / sp.pi
    ),
}


@pytest.mark.parametrize("model", NO_DENSITIES.values(), ids=NO_DENSITIES)
def test_a_model_must_give_densities(model):
    assert is_refused(outcome(GIBBS, [Exact(COINS), Numeric(model)]), "no density")
    assert is_refused(outcome((), [Witness(model, Gt(FORWARD, 0))]), "no density")
    refutation = Section("", "", "", "").refute(
        "id", "", "", Le(FORWARD, 0), [], [Counterexample(model)], grade="error"
    )
    assert refutation.verify().status == "unknown"


def test_a_density_has_no_negative_value():
    signed = Model("", COINS, p=table(2, -1))
    assert is_refused(outcome((), [Witness(signed, Gt(1, Mean(p(x), x, x, X)))]), "value -1")


def _doubled(evidence, name):
    planted, old = object.__new__(type(evidence)), evidence.model[name]
    vars(planted).update(vars(evidence), model=Model("Doubled", evidence.model, **{name: lambda *at: 2 * old(*at)}))
    return planted


@pytest.mark.parametrize(
    ("id", "name"),
    [("lemma1.nonnegative", "T"), ("lemma1.nonnegative", "p"), ("lemma3.nonnegative", "g"), ("graft.not_uniform", "q")],
)
def test_doubling_a_law_of_the_catalogue_fails_each_piece_of_evidence(id, name):
    claim = CLAIMS[id]
    assert not any(_doubled(one, name).check(claim).passed for one in claim.evidence if isinstance(one, OnAModel))


def test_each_witness_of_the_catalogue_that_names_p_has_its_mass_checked():
    for claim in CLAIMS.values():
        for witness in (one for one in claim.evidence if isinstance(one, Witness) and not claim.lemmas):
            if claim.printed is not None:  # its counterexample has checked the model
                continue
            checked = [*masses(witness.terms(claim), []), *map(unfold, witness.statements)]
            is_mass = (isinstance(one, Eq) and one.rhs == 1 and one.has(p) for one in checked)
            assert any(is_mass) or not any(unfold(one).has(p) for one in witness.statements), claim.id
