"""Each identity is changed in four ways. A mutant that is false in the claim's own instance must not be proved."""

from dataclasses import replace
from random import Random

import pytest
import sympy as sp
from sympy.core.function import AppliedUndef

from mkc_symbolic import MkcError, ProofError
from mkc_symbolic.claims import Exact, catalogue
from mkc_symbolic.claims.interpretation import Place
from mkc_symbolic.claims.truth import ExactInterpretation
from mkc_symbolic.terms import Eq, Int, Quantifier, unfold


def core(statement):
    return core(statement.body) if isinstance(statement, Quantifier) else statement


def variants(term, change):
    """The term with one part changed, for each part that ``change`` applies to."""
    yield from change(term)
    for n, part in enumerate(term.args[:1] if isinstance(term, Int) else term.args):
        if isinstance(part, sp.Expr) and not isinstance(term, AppliedUndef):
            yield from (term.func(*term.args[:n], new, *term.args[n + 1 :]) for new in variants(part, change))


def scaled_term(factor):
    return lambda term: (term + (factor - 1) * part for part in term.args if term.is_Add)


def swapped_argument(term):
    if isinstance(term, sp.log) and sp.denom(term.args[0]) != 1:
        yield sp.log(1 / term.args[0])
    if isinstance(term, AppliedUndef) and term.name in "pq":
        yield sp.Function("q" if term.name == "p" else "p", real=True)(*term.args)


def dropped_weight(term):
    return (term / factor for factor in term.args if term.is_Mul and factor != -1)


CHANGES = {"sign": scaled_term(-1), "factor": scaled_term(2), "swap": swapped_argument, "weight": dropped_weight}


def mutants(statement, kind):
    if isinstance(statement, Quantifier):
        return [type(statement)(statement.var, statement.space, one) for one in mutants(statement.body, kind)]
    lhs, rhs = statement.args
    whole = {"sign": [Eq(lhs, -rhs)], "factor": [Eq(lhs, 2 * rhs)]}.get(kind, [])
    return [
        *whole,
        *(Eq(lhs, one) for one in variants(rhs, CHANGES[kind])),
        *(Eq(one, rhs) for one in variants(lhs, CHANGES[kind])),
    ]


def identities():
    found = {}
    for claim in catalogue.built_in().claims.values():
        for evidence in (one for one in claim.evidence if type(one) is Exact):
            for lemma in evidence.about(claim):
                if isinstance(core(lemma.statement), Eq):
                    found.setdefault(
                        lemma, pytest.param(lemma, evidence.model, id=f"{claim.id}-{claim.lemmas.index(lemma)}")
                    )
    return list(found.values())


def is_false(meaning, mutant):
    try:
        return meaning.truth(mutant, Place()) is False
    except (MkcError, TypeError):  # the mutant names a function that the model lacks, or gives it other arguments
        return False


@pytest.mark.parametrize(("lemma", "model"), identities())
def test_no_false_mutant_is_proved(lemma, model, here):
    statement, meaning, tried = unfold(lemma.statement), ExactInterpretation(model), 0
    lemma.prove()
    for kind in CHANGES:
        candidates = mutants(statement, kind)
        Random(0).shuffle(candidates)
        if mutant := [one for one in candidates[:6] if is_false(meaning, one)][:1]:
            tried += 1
            with pytest.raises(ProofError):
                replace(lemma, statement=mutant[0]).prove()
    if not tried:  # both sides are 0 in this instance, and so are those of its mutants
        with pytest.raises(ProofError):
            replace(lemma, statement=off_by_one(statement)).prove()


def off_by_one(statement):
    if isinstance(statement, Quantifier):
        return type(statement)(statement.var, statement.space, off_by_one(statement.body))
    return Eq(statement.lhs, statement.rhs + 1)
