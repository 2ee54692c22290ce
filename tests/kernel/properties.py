"""The check behind each property test: in every model where the hypotheses are true, so is the conclusion."""

from dataclasses import dataclass

from tests.kernel.model import Model
from tests.seeds import SCALE


@dataclass
class Case:
    """A use of a rule, tried in ``least`` models, and on until its hypotheses have been met ``needed`` times."""

    theorem: object
    pools: dict
    least: int
    needed: int


def finite(theorem, **pools):
    return Case(theorem, pools, 100, 5)


def analytic(theorem, **pools):
    """For a theorem whose evaluation needs quadrature or limits."""
    return Case(theorem, pools, 6, 3)


def check(name, case):
    theorem, met = case.theorem, 0
    assert theorem.rule == name
    hypotheses = sorted(theorem.hypotheses, key=lambda one: len(str(one)))
    for seed in range(max(3000, case.least * SCALE)):
        model = Model(seed, **case.pools)
        if all(map(model.holds, hypotheses)):
            met += 1
            assert model.holds(theorem.conclusion), f"{theorem} fails at {model.drawn}"
        if not model.drawn and met:  # nothing is random, so there is only one model
            return
        if seed >= case.least * SCALE - 1 and met >= case.needed:
            return
    raise AssertionError(f"the hypotheses of {theorem} were met {met} times")
