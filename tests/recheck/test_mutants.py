"""The checker confirms what the kernel derives, and no mutant of that which is false in a random finite model."""

import json
import random
from collections import Counter, defaultdict
from functools import cache

import pytest

from mkc_symbolic.certificates import Stated, certificate
from mkc_symbolic.claims import catalogue
from mkc_symbolic.recheck import Rejected, confirm
from tests.kernel import concrete_cases, general_cases
from tests.kernel.random_proofs import STARTS
from tests.kernel.test_random_proofs import chain
from tests.recheck.judge import BINDERS, counterexample
from tests.recheck.mutations import ancestors, cut_at, mutant
from tests.seeds import seeds

CASES = general_cases.CASES | concrete_cases.CASES
CLAIMS = "kl.nonnegative", "lemma1.strict", "lemma3.identity", "lemma4.identity", "pseudo.brook", "lecture.kl.convex_p"
NOT_FINITE = {"between", "euclidean", "deriv", "lim", "constant"}
LONGEST = 40  # steps under one that is mutated, since each mutant is checked whole


def written(theorem):
    return json.loads(certificate("", [Stated("", theorem)]))


def is_finite(one):
    """Whether the judge can read it. The checker also takes 1·x for the variable x of a binder."""
    table = one["terms"]
    binds_symbols = all(table[node[1]][0] == "symbol" for node in table if node[0] in BINDERS)
    return binds_symbols and NOT_FINITE.isdisjoint(node[0] for node in table)


def is_confirmed(one):
    try:
        return not confirm(json.dumps(one)).trusted
    except Rejected:
        return False


@pytest.mark.parametrize("rule", CASES)
def test_each_use_of_a_rule_is_confirmed(rule):
    for case in CASES[rule]():
        assert confirm(json.dumps(written(case.theorem))).steps


@cache
def steps_by_rule():
    """Steps that a finite model can judge: of real proofs, and of the tests of each rule."""
    theorems = [lemma.prove().theorem for id in CLAIMS for lemma in catalogue.built_in().claims[id].lemmas]
    theorems += [case.theorem for cases in CASES.values() for case in cases()]
    found = defaultdict(list)
    for whole in map(written, theorems):
        for place, step in enumerate(whole["steps"]):
            is_wanted = len(found[step["rule"]]) < 60 and len(ancestors(whole["steps"], place)) <= LONGEST
            if is_wanted and is_finite(part := cut_at(whole, place)):
                found[step["rule"]].append(part)
    return [parts for _, parts in sorted(found.items()) if parts]


def tally(rng, originals, each):
    """Fails on a false mutant that is confirmed. Some rejected ones are judged too, to show that many are false."""
    counts = Counter()
    for original in originals:
        for _ in range(each):
            changed = mutant(rng, original)
            if changed == original or not is_finite(changed):
                continue
            counts["mutants"] += 1
            if is_confirmed(changed):
                counts["confirmed"] += 1
                assert counterexample(changed, 24) is None, confirm(json.dumps(changed))
            elif rng.random() < 0.2:
                counts["false"] += is_false(changed)
    return counts


def is_false(rejected):
    try:
        return counterexample(rejected, 8) is not None
    except (AttributeError, KeyError, TypeError, ValueError):  # it is ill sorted, and says nothing
        return False


@pytest.mark.parametrize("seed", seeds(4))
def test_no_mutant_of_a_real_step_is_confirmed_and_false(seed):
    rng = random.Random(seed)
    counts = tally(rng, [rng.choice(parts) for parts in steps_by_rule() for _ in range(5)], 8)
    assert counts["mutants"] > 1000 and counts["confirmed"] > 50 and counts["false"] > 20, counts


@pytest.mark.parametrize("seed", seeds(2))
def test_nor_one_of_a_random_chain_of_rules(seed):
    theorems = [theorem for number in range(60) for theorem in chain(f"{seed} {number}", STARTS, 3, tame=True)]
    counts = tally(random.Random(seed), filter(is_finite, map(written, theorems)), 10)
    assert counts["mutants"] > 300 and counts["confirmed"] > 20 and counts["false"] > 5, counts
