"""What the theorems by which an operator contracts KL need of this operator and model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import sympy as sp

from ...densities import Density
from ...densities.law import rebuilt
from ...operators.operator import Operator
from ...operators.rules.hypotheses import ON_THE_MODEL
from ...operators.rules.rule import Need, rule_of, symbols_of
from ...verdict import Verdict


@dataclass
class Grounds:
    """``assumed`` is what could not be shown. ``stated`` is what the operator or the model declares of itself."""

    assumed: list[Need] = field(default_factory=list)
    stated: list[Need] = field(default_factory=list)

    def needing(self, needs: Iterable[Need]) -> "Grounds":
        needs = list(needs)
        return replace(
            self,
            assumed=[*self.assumed, *(need for need in needs if need is not ON_THE_MODEL)],
            stated=[*self.stated, *(need for need in needs if need is ON_THE_MODEL)],
        )

    def verdict(self, step: str = "") -> Verdict:
        """To be ``certified``. ``step`` is what it takes beyond the operator's theorems."""
        hypotheses = tuple(dict.fromkeys([*self.assumed, *self.stated]))
        return Verdict("conditional" if self.assumed else "proved", step, hypotheses)


def restrictions(operator: Operator, model: Density) -> list[Need]:
    return [one for one in sp.ordered(sp.And.make_args(symbols_of(operator, model)[1])) if one is not sp.true]


def theorems_for(operator: Operator, model: Density) -> Grounds:
    """Raises ``Unproved``."""
    grounds = Grounds(stated=restrictions(operator, model))
    return grounds.needing(rule_of(operator).needs(rebuilt(model, where=sp.And(model.where, *grounds.stated)), {}))
