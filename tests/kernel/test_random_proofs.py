"""Random chains of rules: no theorem on the way has true hypotheses and a false conclusion."""

import random
from contextlib import suppress

import pytest

from mkc_symbolic.errors import ProofError
from tests.kernel.model import Model, NoValue, OutOfReach, Precise, mp
from tests.kernel.random_proofs import LOCAL_STARTS, STARTS, STEPS, Terms
from tests.seeds import seeds


def chain(seed, starts, length, tame=False):
    rng = random.Random(seed)
    terms = Terms(rng, tame)
    try:
        theorem = rng.choice(starts)(terms)
    except ProofError:
        return
    yield theorem
    for _ in range(length):
        with suppress(ProofError):
            theorem = rng.choice(STEPS)(terms, theorem)
            yield theorem


def is_tested(theorem, models, holds=lambda model, theorem: model.holds(theorem.conclusion)):
    """Whether some model meets the hypotheses. Fails on one that refutes the theorem."""
    met = False
    for model in models:
        with suppress(OutOfReach):
            if all(map(model.holds, theorem.hypotheses)):
                assert holds(model, theorem), f"{theorem.rule}: {theorem} fails at {model.drawn}"
                met = True
    return met


@pytest.mark.parametrize("seed", seeds(4))
def test_a_chain_of_rules_keeps_to_the_truth(seed):
    tested = 0
    for number in range(40):
        models = [Precise(f"{seed} {number} {which}") for which in range(8)]
        tested += sum(is_tested(theorem, models) for theorem in chain(f"{seed} {number}", STARTS, 4))
    assert tested >= 20


def _holds_locally(model, theorem):
    """A limit may be neared too slowly to be seen, so only its terms are required to have values."""
    if theorem.rule == "differentiate":
        return model.holds(theorem.conclusion)
    limit, value = theorem.conclusion.args[:: -1 if theorem.rule == "quotient" else 1]
    side = limit.direction.side or 1
    try:
        with mp.workdps(80):
            near = -side * mp.mpf(20.25) if limit.point.is_infinite else model.value(limit.point) + side * mp.mpf(1e-9)
            model.value(limit.body, {limit.var: near})
            model.value(value)
    except NoValue:
        return False
    return True


@pytest.mark.parametrize("seed", seeds(2))
def test_a_derivative_or_limit_has_a_value_where_it_is_said_to(seed):
    tested = 0
    for number in range(30):
        models = [Model(f"{seed} {number} {which}") for which in range(6)]
        theorems = chain(f"{seed} {number}", LOCAL_STARTS, 0, tame=True)
        tested += sum(is_tested(theorem, models, _holds_locally) for theorem in theorems)
    assert tested >= 5
