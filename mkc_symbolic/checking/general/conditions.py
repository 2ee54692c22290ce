"""The hypotheses that a general proof is left with: signs are proved, and the rest must be ones that can all hold."""

from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...errors import Inconclusive
from ...kernel import Theorem
from ...tactics import signs
from ...terms import (
    AlmostAll,
    Binder,
    Deriv,
    Eq,
    In,
    Int,
    Integrable,
    NonNegative,
    NonZero,
    Positive,
    Quantifier,
    Smooth,
    free,
)
from .gibbs_terms import lies_in
from .statement import Statement

_SIGN = Positive, NonNegative, NonZero


class Conditions:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self._known: dict[Any, Theorem] = {}

    def settled(self, theorem: Theorem) -> Theorem:
        return kernel.discharge(theorem, *map(self.shown, theorem.hypotheses))

    def shown(self, goal: Any) -> Theorem:
        """From the positivity of each density, finiteness, and the user's assumptions."""
        if goal not in self._known:
            self._known[goal] = self._shown(goal)
        return self._known[goal]

    def _shown(self, goal: Any) -> Theorem:
        if isinstance(goal, Quantifier):
            inside = self.shown(goal.body)
            return kernel.generalize(inside, goal.var, goal.space, isinstance(goal, AlmostAll))
        is_granted = isinstance(goal, Positive) and self._is_density(goal.term)
        if not isinstance(goal, _SIGN) or is_granted or goal in self.statement.conditions:
            return kernel.assume(goal)
        term = goal.term
        if isinstance(term, Int) and not isinstance(goal, NonZero):
            return self.settled(kernel.monotone(self.shown(AlmostAll(term.var, term.space, goal.func(term.body)))))
        atoms = atoms_in(term)
        names = {atom: sp.Dummy(**{"positive" if self._is_positive(atom) else "real": True}) for atom in atoms}
        scalar = signs.prove(goal.func(hidden(term, names)), self.statement.facts)
        if scalar is None:
            raise Inconclusive(f"it is not known that {goal}")
        filled = kernel.instantiate(scalar, {name: atom for atom, name in names.items()}) if names else scalar
        if filled.conclusion != goal:
            filled = kernel.algebra(goal, [(1, filled)])
        return kernel.discharge(filled, *(self.shown(one) for one in filled.hypotheses if one != goal))

    def _is_density(self, term: Any) -> bool:
        return isinstance(term, AppliedUndef) and self.statement.signatures[term.func] is not None

    def _is_positive(self, term: Any) -> bool:
        if not isinstance(term, Int):
            return self._is_density(term)
        try:
            return bool(self.shown(Positive(term)))
        except Inconclusive:
            return False

    def require_reasonable(self, hypothesis: Any, ranges: dict[Any, Any]) -> None:
        """It must hold of every positive density by definition, or else of one law with light tails."""
        if isinstance(hypothesis, Quantifier):
            return self.require_reasonable(hypothesis.body, ranges | {hypothesis.var: hypothesis.space})
        if hypothesis in self.statement.conditions:
            return None
        if isinstance(hypothesis, Integrable | Smooth) or (isinstance(hypothesis, Eq) and hypothesis.rhs == 1):
            return self._require_finite(hypothesis.args[0], ranges)
        if isinstance(hypothesis, Positive) and self._is_density(hypothesis.term):
            return self._require_finite(hypothesis.term, ranges)
        raise Inconclusive(f"it is not known that {hypothesis}")

    def _require_finite(self, term: Any, ranges: dict[Any, Any]) -> None:
        if isinstance(term, Int):
            ranges = ranges | {term.var: term.space}
            if not term.space.is_finite_set and self._decay(term.body, term.var) <= (
                -1 if _is_bounded(term.space) else 0
            ):
                raise Inconclusive(f"a side may be undefined: {term} need not converge for any density")
            return self._require_finite(term.body, ranges)
        if isinstance(term, Deriv):
            return self._require_finite(term.at(term.point), ranges)
        for argument, space in (
            zip(term.args, self.statement.spaces(term.func), strict=False) if self._is_density(term) else ()
        ):
            inside = (
                lies_in(ranges[argument], space)
                if argument in ranges
                else signs.prove(In(argument, space), [*self.statement.facts, *(In(*pair) for pair in ranges.items())])
            )
            if not inside:
                raise Inconclusive(f"{term} is taken where it may be off its support")
        for part in term.args:
            self._require_finite(part, ranges)
        return None

    def _decay(self, term: Any, var: Any) -> Any:
        """The power of one light-tailed law of ``var`` that the term comes to, if every density is made of that law."""
        if var not in free(term) or term == var:
            return 0
        if isinstance(term, AppliedUndef):
            return sum(var in free(one) for one in self.statement.outputs(term))
        if isinstance(term, Binder):
            return self._decay(term.at(term.point) if isinstance(term, Deriv) else term.body, var)
        decays = [self._decay(part, var) for part in term.args]
        if term.is_Add or term.is_Mul or isinstance(term, sp.Abs):
            return sum(decays) if term.is_Mul else min(decays)
        is_explicit = var in free(hidden(term, dict.fromkeys(atoms_in(term), sp.Dummy())))
        if term.is_Pow and term.exp.is_Rational and (term.exp > 0 or not is_explicit):
            return decays[0] * term.exp
        if not is_explicit and (isinstance(term, sp.log) or min(decays) >= 0):
            return 0
        raise Inconclusive(f"it is not known that an integral of {term} can converge")


def _is_bounded(space: Any) -> bool:
    return not space.has(sp.oo, -sp.oo)


def atoms_in(term: Any) -> list[Any]:
    if isinstance(term, Binder | AppliedUndef):
        return [term]
    return list(dict.fromkeys(atom for part in term.args for atom in atoms_in(part)))


def hidden(term: Any, names: dict[Any, Any]) -> Any:
    return names.get(term) or (term.func(*(hidden(part, names) for part in term.args)) if term.args else term)
