"""What the losses of several operators share."""

from typing import Any

import sympy as sp

from ..analysis.context import Context
from ..derivation.factors import Factors
from ..derivation.instantiate import Domain, Reading, Setup
from ..derivation.work import Work
from ..terms import Eq, Int
from ..theory import divergence

ANY = sp.Dummy("a", real=True)  # the one coordinate of a point that has none
ALONE = (
    "the rate is linear in the generator, so each part is taken alone, on the law of the variables that it moves "
    "given the others: there the factors of the model that do not hold them are a part of Z"
)


def whole_domain(problem: Factors, is_relative: bool = False) -> Domain:
    return Domain(problem.spaces, problem.alive, is_whole=True, is_relative=is_relative)


def model_mass(work: Work) -> Any:
    """Z, in closed form if there is one."""
    problem = work.problem
    work.journal.leaves("remains")
    if problem.normalized:
        return sp.S.One
    x, mass = tuple(problem.spaces), Int(divergence.q(divergence.x), divergence.x, divergence.X)
    setup = Setup(
        divergence.objective, {divergence.q(divergence.x): (problem.positive, [x])}, {"X": whole_domain(problem)}, {}
    )
    reading = Reading(setup, work.journal, work.twins)
    value = reading.read(reading.filled(mass), {}, Context({}, problem.where), is_inside=True)
    work.journal.unchecked("Z is the mass of the model", Eq(divergence.Z, value))
    return value


def needs_finite(work: Work, text: str) -> None:
    """On finitely many states every mean is finite."""
    if not all(space.is_finite_set for space in work.problem.spaces.values()):
        work.journal.needs("integrability", text)
