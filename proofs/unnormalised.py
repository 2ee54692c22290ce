"""The notation of section 4: a model that is known up to its constant, with the parameter in plain sight."""

from sympy import Expr, Symbol

from mkc_symbolic.prove import (
    Integrable,
    MeasureSpace,
    Positive,
    Proposition,
    everywhere,
    functions,
    iterated,
    notation,
    variables,
)

(theta,) = variables("theta")
p, qtilde = functions("p qtilde")
TILDE_NAMES = r"{\tilde q_\theta}", "q̃_θ"


def partition_function(unnormalised: Expr, *binders: Symbol | MeasureSpace) -> Expr:
    return notation(r"Z(\theta)", "Z(θ)", lambda: iterated(unnormalised, *binders))()


def normalised(unnormalised: Expr, Z: Expr, *point: Expr) -> Expr:
    slots = ", ".join(f"#{n + 1}" for n in range(len(point)))
    return notation(rf"q_\theta({slots})", f"q_θ({slots})", lambda *_: unnormalised / Z)(*point)


def can_be_normalised(unnormalised: Expr, *binders: Symbol | MeasureSpace) -> list[Proposition]:
    return [everywhere(Positive(unnormalised), *binders), Integrable(iterated(unnormalised, *binders))]


def const(meaning: Expr) -> Expr:
    """A term that does not depend on the parameter."""
    return notation(r"\mathrm{const}", "const", lambda: meaning)()
