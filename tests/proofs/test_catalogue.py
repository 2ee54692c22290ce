"""What the catalogue as a whole must hold, and what a claim or a proof must not get away with."""

import re
from collections import Counter

import pytest
from sympy import log

from mkc_symbolic import ProofError, kernel
from mkc_symbolic.claims import catalogue
from mkc_symbolic.kernel.expansion import Expansion
from mkc_symbolic.prove import (
    KL,
    Counterexample,
    Eq,
    Exact,
    Ge,
    Gt,
    Indices,
    Integrable,
    Model,
    Numeric,
    Section,
    Space,
    density,
    functions,
    gibbs,
    law,
    lemma,
    same_argmin,
    table,
    variables,
)
from mkc_symbolic.terms import unfold

CLAIMS = catalogue.built_in().claims
X, (x, theta), (p, q) = Space("X"), variables("x theta"), functions("p q")
DIVERGENCE, PAIR = KL(p(x), q(x), x, X), [density(p(x), x, X), density(q(x), x, X, positive=True)]
COINS = Model("Two coins", X=Indices(2), p=law(1, 1), q=law(1, 3))


def nonnegative(s):
    return s.calc(DIVERGENCE).ge(0, by=gibbs(s, p(x), q(x), x, X), why="Gibbs").qed()


def verdict(*arguments):
    return Section("", "", "", "").claim("id", "title", "says", *arguments).verify()


def test_the_claims_of_each_source_are_all_there():
    sources = Counter(section.source for section in catalogue.built_in().sections for _ in section.claims)
    assert sources == {"paper": 62, "lecture": 35, "extension": 24}


def test_each_of_the_13_refuted_statements_has_its_repair():
    refuted = [claim for claim in CLAIMS.values() if claim.expected == "refuted"]
    assert len(refuted) == 13
    assert all(CLAIMS[claim.repair].expected in ("proved", "conditional") for claim in refuted)


def test_section_4_2_gets_a_caution_and_the_two_like_slips_one_grade():
    assert [id for id, claim in CLAIMS.items() if claim.grade == "caution"] == ["cd.strict.as_printed"]
    assert CLAIMS["lemma1.strict.as_printed"].grade == CLAIMS["lemma3.strict.as_printed"].grade


def test_at_most_three_claims_are_conditional_and_each_borrows_a_general_theorem():
    assert sum(claim.expected == "conditional" for claim in CLAIMS.values()) <= 3
    for claim in CLAIMS.values():
        for one in claim.lemmas:
            assert set(dict(one.assumptions)) == {instance.general.name for instance in one.borrowed}, claim.id


def test_a_claim_is_proved_only_if_the_second_checker_agrees(monkeypatch):
    theorem = lemma("", Ge(DIVERGENCE, 0), [PAIR, Integrable(DIVERGENCE)])(nonnegative)
    assert verdict(theorem, [Exact(COINS)]).rechecked.steps > 0
    monkeypatch.setattr(Expansion, "__call__", lambda self, term: {})  # a kernel that takes any two terms for equal
    false = lemma("", Eq(theta * x, theta + x))(lambda s: kernel.algebra(s.goal))
    found = verdict(false)
    assert false.prove().theorem and found.status == "unknown" and "second checker rejects" in found.reason


def test_the_main_identities_have_all_three_kinds_of_evidence():
    main = [
        id
        for id in CLAIMS
        if re.search(r"lemma\d\.identity$|closed_form$|by_parts$|pseudo\.identity$|\.objective$", id)
    ]
    assert len(main) >= 15
    for id in main:
        assert CLAIMS[id].lemmas, id
        assert {one.kind for one in CLAIMS[id].evidence} == {"exact", "numeric"}, id


@pytest.mark.parametrize("id", ["lemma1.identity", "lemma2.identity", "lemma3.identity", "lemma4.identity"])
def test_finite_kl_is_the_only_integrability_hypothesis(id):
    assert [
        unfold(one).count(Integrable) for one in CLAIMS[id].lemmas[0].hypotheses if unfold(one).has(Integrable)
    ] == [1]


def test_a_proof_may_use_no_hypothesis_that_was_not_declared():
    assert lemma("", Ge(DIVERGENCE, 0), [PAIR, Integrable(DIVERGENCE)])(nonnegative).prove().theorem.hypotheses
    with pytest.raises(ProofError, match="cannot show"):
        lemma("", Ge(DIVERGENCE, 0), PAIR)(nonnegative).prove()


def test_a_hypothesis_cannot_restate_the_goal():
    with pytest.raises(ProofError, match="no side condition"):
        lemma("", Ge(DIVERGENCE, 1), Ge(DIVERGENCE, 2))(nonnegative)
    with pytest.raises(ProofError, match="among its own hypotheses"):
        lemma("", Ge(DIVERGENCE, 1), premises=Ge(DIVERGENCE, 1))(nonnegative).prove()


def test_a_failed_step_is_named_with_its_residual():
    @lemma("", Eq(DIVERGENCE, 0), [PAIR, Integrable(DIVERGENCE)])
    def wrong(s):
        return s.calc(DIVERGENCE).eq(DIVERGENCE + log(2), why="a slip").qed()

    with pytest.raises(ProofError, match=r"step 1 \(a slip\): the residual is -log\(2\)"):
        wrong.prove()


def test_an_assumption_that_is_used_makes_the_verdict_conditional():
    borrowed = {"a textbook": Ge(DIVERGENCE, log(2))}
    theorem = lemma("", Gt(DIVERGENCE, 0), PAIR, assuming=borrowed)(
        lambda s: s.have(s.goal, by=(1, Ge(DIVERGENCE, log(2))))
    )
    assert (verdict(theorem).status, verdict(theorem).assumptions) == ("conditional", ("a textbook",))


def test_instances_alone_prove_nothing():
    assert verdict((), [Numeric(COINS, Ge(DIVERGENCE, 0))]).status == "numeric"


def test_an_instance_that_breaks_a_hypothesis_fails_the_claim():
    theorem = lemma("", Ge(DIVERGENCE, 0), [PAIR, Integrable(DIVERGENCE)])(nonnegative)
    assert verdict(theorem, [Exact(COINS)]).status == "proved"
    assert verdict(theorem, [Exact(Model("Mass 3", COINS, p=table(1, 2)))]).status == "unknown"


def test_a_counterexample_must_meet_the_hypotheses_and_break_the_conclusion():
    def refutation(printed, supposing):
        return (
            Section("", "", "", "")
            .refute("id", "", "", printed, supposing, [Counterexample(COINS)], grade="error")
            .verify()
        )

    assert refutation(Eq(DIVERGENCE, 0), PAIR).status == "refuted"
    assert refutation(Ge(DIVERGENCE, 0), PAIR).status == "unknown"
    assert refutation(Eq(DIVERGENCE, 0), [Eq(DIVERGENCE, 1)]).status == "unknown"


def test_the_constant_of_same_argmin_may_not_hold_the_parameter():
    with pytest.raises(ProofError, match="depends on theta"):
        same_argmin("", theta, theta**2, theta**2 - theta, constant=theta)
