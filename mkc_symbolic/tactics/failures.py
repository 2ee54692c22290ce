"""What a failed step says: where it is, what is missing, and what to try."""

from collections.abc import Iterator

from ..errors import ProofError
from ..kernel.arithmetic import COMPARISONS, sides
from ..kernel.integration import binders_in
from ..terms import (
    AlmostAll,
    Deriv,
    Dominated,
    Eq,
    ForAll,
    In,
    Int,
    Integrable,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Quantifier,
    Relation,
    Smooth,
    free,
    fresh,
)
from .facts import Facts
from .statements import is_mass


class OpenGoal(ProofError):
    """A statement that nothing known at a place implies. Most are caught, so it is printed only on demand."""

    def __init__(self, goal: Proposition, place: Facts, cause: ProofError | None = None) -> None:
        super().__init__(goal, cause)
        self.goal, self.place, self.cause = goal, place, cause

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return ProofError, (str(self),)

    @property
    def _chain(self) -> list["OpenGoal"]:
        """What it needs, and so on. A last attempt at a sign, such as that of the opposite, explains nothing."""
        below = self.cause._chain if isinstance(self.cause, OpenGoal) else []
        is_sign = bool(below) and isinstance(below[-1].goal, Positive | NonNegative)
        is_noise = is_sign and (isinstance(self.goal, NonZero) or below[-1].goal.term.is_number)
        return [self, *([] if is_noise else below)]

    def __str__(self) -> str:
        chain = self._chain
        goals = dict.fromkeys(
            str(one.whole) for one in chain if not isinstance(one.goal, Quantifier) or one is chain[-1]
        )
        first, *rest = goals
        reason = f", since we cannot show {rest[-1]}" if rest else ""
        last = None if isinstance(chain[-1].goal, In) else chain[-1].cause
        return f"cannot show {first}{reason}{f': {last}' if last and not isinstance(last, OpenGoal) else ''}"

    @property
    def whole(self) -> Proposition:
        """The goal with the quantifiers that the search has opened, and with a known statement's names for them."""
        goal = self.goal
        for place in reversed(self.place.lineage):
            if place.var is not None and place.var in free(goal) and place.var.name.startswith("ξ"):
                stated = (part for one in place.lineage[0].assumed for part in one.atoms(Quantifier))
                names = sorted(one.var.name for one in stated if one.space == place.space)
                taken = free(goal) | {one.var for one in goal.atoms(Quantifier)}
                var = fresh(next((name for name in names if fresh(name, taken).name == name), "u"), taken)
                goal = (AlmostAll if place.almost else ForAll)(var, place.space, goal.xreplace({place.var: var}))
        return goal

    def advice(self) -> str:
        chain = [one for one in self._chain if not isinstance(one.goal, Quantifier)] or [self]
        conditions = (one for one in reversed(chain) if isinstance(one.goal, Integrable | Smooth | Dominated | In))
        missing = next(conditions, chain[0])
        advice = [*_advice(missing.goal, [fact.theorem.conclusion for fact in missing.place.facts()])]
        if missing.whole != missing.goal:
            advice.append("What is shown at a point is known outside it only after .close(...).")
        return " ".join(advice)


class StepError(ProofError):
    """A failure in its context, which remembers what was missing."""

    def __init__(self, message: str, cause: ProofError | None = None) -> None:
        super().__init__(message)
        self.missing = missing_in(cause)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return ProofError, (str(self),)


def missing_in(error: ProofError | None) -> OpenGoal | None:
    return error if isinstance(error, OpenGoal) else error.missing if isinstance(error, StepError) else None


def located(place: str, error: ProofError) -> StepError:
    return StepError(f"{place}: {error}", error)


def with_advice(error: ProofError) -> str:
    missing = missing_in(error)
    return f"{error}. {missing.advice()}" if missing else str(error)


def _advice(goal: Proposition, known: list[Proposition]) -> Iterator[str]:
    if isinstance(goal, Integrable):
        slopes = (one.term for one in known if isinstance(one, Dominated))
        if any(slope.at(slope.point) == goal.term for slope in slopes):
            yield "Dominated bounds the slope of an integrand, and does not say that the integral itself converges."
        yield "Add Integrable(...) to given=, or bound the integrand with sandwich."
    elif isinstance(goal, Eq | Smooth) and any(Dominated(one) not in known for one in _slopes_of_integrals(goal)):
        yield "To differentiate under an integral, add Dominated(...) of that derivative to given=."
    elif isinstance(goal, Smooth | Dominated):
        yield f"Add {type(goal).__name__}(...) to given=, for each point at which it is needed."
    elif is_mass(goal):
        yield "If it is a density, add density(...) to given=. Else prove its mass first."
    elif isinstance(goal, Eq):
        yield "Algebra and linearity do not give it: cite the equations that it follows from with by=."
    elif isinstance(goal, Relation) or (isinstance(goal, COMPARISONS) and binders_in(sides(goal)[0])):
        yield "Algebra and the known signs do not give it: prove what it follows from, and cite that with by=."
        is_integral = binders_in(goal)
        yield "Try gibbs, jensen, cauchy_schwarz or s.use." if is_integral else "Try log_bound or by_calculus."
    elif isinstance(goal, (*COMPARISONS, NonZero)):
        yield "If it is a hypothesis, add it to given=. Else prove it first, with s.have or by_calculus."
    else:
        yield "Add it to given=, or prove it first."


def _slopes_of_integrals(goal: Proposition) -> Iterator[Deriv]:
    for slope in goal.atoms(Deriv):
        inner = (part for part in binders_in(slope.body) if isinstance(part, Int) and not part.space.is_finite_set)
        yield from (slope.func(part, *slope.args[1:]) for part in inner if slope.var in free(part))
