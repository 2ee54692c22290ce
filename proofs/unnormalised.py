"""The notation of section 4: a model that is known up to its constant, with the parameter in plain sight."""

from dataclasses import dataclass, replace

from sympy import Expr, Symbol

from mkc_symbolic.prove import (
    Int,
    Integrable,
    MeasureSpace,
    Named,
    Positive,
    Proposition,
    everywhere,
    functions,
    iterated,
    notation,
    variables,
)
from mkc_symbolic.theory.lemma2_4_fibres import Fibres

Names = tuple[str, str]  # LaTeX and text

(theta,) = variables("theta")
p, qtilde = functions("p qtilde")
DATA_NAMES, MODEL_NAMES, TILDE_NAMES = ("p", "p"), (r"q_\theta", "q_θ"), (r"{\tilde q_\theta}", "q̃_θ")


def _slots(point: tuple[Expr, ...]) -> str:
    return ", ".join(f"#{n + 1}" for n in range(len(point)))


def image_under(operator: Names, of: Names, meaning: Expr, *point: Expr) -> Named:
    """Φ{p}(x), with the paper's name for the operator."""
    return Named(
        rf"{operator[0]}\{{{of[0]}\}}({_slots(point)})", f"{operator[1]}{{{of[1]}}}({_slots(point)})", meaning, *point
    )


def partition_function(unnormalised: Expr, *binders: Symbol | MeasureSpace) -> Expr:
    return notation(r"Z(\theta)", "Z(θ)", lambda: iterated(unnormalised, *binders))()


def normalised(unnormalised: Expr, Z: Expr, *point: Expr) -> Expr:
    return Named(rf"q_\theta({_slots(point)})", f"q_θ({_slots(point)})", unnormalised / Z, *point)


def can_be_normalised(unnormalised: Expr, *binders: Symbol | MeasureSpace) -> list[Proposition]:
    return [everywhere(Positive(unnormalised), *binders), Integrable(iterated(unnormalised, *binders))]


def const(meaning: Expr) -> Expr:
    """A term that does not depend on the parameter."""
    return notation(r"\mathrm{const}", "const", lambda: meaning)()


@dataclass(frozen=True, kw_only=True)
class ModelFibres(Fibres):
    """Here q is the unnormalised model. Its mass in a fibre and its conditional have names that show θ."""

    model_marginal: Names
    model_conditional: Names

    def marginal(self, letter: str) -> Named:
        plain = super().marginal(letter)
        return Named(*self.model_marginal, plain.body, *plain.shown) if letter == "q" else plain

    def conditional(self, letter: str) -> Named:
        plain = super().conditional(letter)
        return Named(*self.model_conditional, plain.body, *plain.shown) if letter == "q" else plain

    def image_of_model(self, model: Expr) -> Named:
        """What the operator makes of the normalised ``model``."""
        return Named(*replace(self, q_names=MODEL_NAMES).image("q").args[:2], Int(model, self.b, self.B), self.a)
