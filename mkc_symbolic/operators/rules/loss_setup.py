"""What the losses of several operators share."""

from dataclasses import replace

import sympy as sp

from ...derivation.factors import Factors
from ...derivation.reading import Coordinates, Setup
from ...derivation.work import Work
from ...terms import Int
from ...theory import divergence

ANY = sp.Dummy("a", real=True)  # the one coordinate of a point that has none
ALONE = (
    "the rate is linear in the generator, so each part is taken alone, on the law of the variables that it moves "
    "given the others: there the factors of the model that do not hold them are a part of Z"
)


def whole_domain(problem: Factors, is_relative: bool = False) -> Coordinates:
    return Coordinates(problem.spaces, problem.alive, is_whole=True, is_relative=is_relative)


def with_mass(setup: Setup, problem: Factors, is_one: bool) -> Setup:
    """With the model's mass for the lemma's Z."""
    x, q = divergence.x, divergence.q(divergence.x)
    values, domains = {**setup.values, q: (problem.positive, [tuple(problem.spaces)])}, {"X": whole_domain(problem)}
    mass = sp.S.One if is_one else Int(q, x, divergence.X)
    return replace(setup, values=values, domains={**setup.domains, **domains}, defined={divergence.Z: mass})


def likelihood_setup(problem: Factors, is_normalised: bool) -> Setup:
    return with_mass(Setup(divergence.objective, {}, {}, {divergence.x: tuple(problem.spaces)}), problem, is_normalised)


def needs_finite(work: Work, text: str) -> None:
    """On finitely many states every mean is finite."""
    if not all(space.is_finite_set for space in work.problem.spaces.values()):
        work.journal.supposes("integrability", text)
