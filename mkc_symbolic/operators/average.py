"""Type III: a weighted mean of contractions."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import sympy as sp

from ..analysis.integrate import added
from ..densities import Density
from ..densities.divergences import compacted
from ..derivation.chain import Chain, joined
from ..derivation.work import Work
from ..errors import InputError
from ..inputs import expression
from ..limits import FEW_ENTRIES
from ..supports import Supports
from .operator import Family, Operator, Over, index_values, instance, read_over, require_operator, with_index
from .rules.hypotheses import is_positive, needs_for_sign
from .rules.rule import (
    OWN_SYMBOLS,
    Need,
    NoLoss,
    PrimitiveRule,
    Ranges,
    Rule,
    SingleRule,
    Vector,
    rule_for,
    rule_of,
    symbols_of,
)
from .rules.theorems import Instance, Theorems

if TYPE_CHECKING:
    from .rules.sites import Sites

_MOVING_WEIGHTS = (
    f"the weights of the average depend on the parameters, so each term's constant does too: {OWN_SYMBOLS}"
)


class Average(Family):
    """The mean of the operators' contractions. With ``over=(i, 1, d)``, also over each value of i.

    ``weights`` are scaled so that all of them together sum to 1.
    """

    operators: tuple[Operator, ...]
    weights: tuple[sp.Expr, ...]
    over: Over | None
    _instead = "use it in contraction or derive, or apply one of its .operators"

    def __init__(self, operators: object, weights: object = None, over: object = None) -> None:
        listed = list(operators) if hasattr(operators, "__iter__") else [operators]
        if not listed:
            raise InputError("Average needs at least one operator")
        listed, over = [require_operator(operator, "each member of an Average") for operator in listed], read_over(over)
        shares = _read_weights([1] * len(listed) if weights is None else weights, len(listed))
        total = sp.Add(*shares)
        if over is not None:
            total = _summed(total, over)
        if total.is_zero:
            raise InputError("the weights of an Average must not all be 0")
        total = sp.simplify(total) if total.is_Add else total
        self.__dict__.update(operators=tuple(listed), weights=tuple(share / total for share in shares), over=over)

    def _members(self) -> list[tuple[Rule, sp.Expr]]:
        """Each rule whose weight is not 0, for each value of the index. The index must run between numbers."""
        pairs = tuple(zip(self.operators, self.weights, strict=True))
        listed = (instance(pair, values) if values else pair for values in index_values(self.over) for pair in pairs)
        return [(rule_of(member), weight) for member, weight in listed if weight != 0]

    def _written(self) -> list[tuple[Rule, sp.Expr]]:
        """The same with the index left in."""
        return [
            (rule_of(member), weight)
            for member, weight in zip(self.operators, self.weights, strict=True)
            if weight != 0
        ]


def _summed(share: sp.Expr, over: Over) -> sp.Expr:
    """A long sum over an array stays a sum."""
    count = over[2] - over[1] + 1
    if not share.has(over[0]):
        return share * count
    constant, varying = share.as_independent(over[0], as_Add=False)
    is_held = share.has(sp.Indexed) and not (count.is_Integer and count <= FEW_ENTRIES)
    return constant * sp.Sum(varying, over) if is_held else sp.Sum(share, over).doit()


def _read_weights(weights: object, count: int) -> list[sp.Expr]:
    listed = list(weights) if hasattr(weights, "__iter__") else [weights]
    shares = [expression(weight, "a weight") for weight in listed]
    if len(shares) != count:
        raise InputError(f"an Average of {count} operators needs {count} weights, not {len(shares)}")
    for share in shares:
        if share.is_nonnegative is False:
            raise InputError(f"the weights of an Average must be finite and not negative, but one is {share}")
    return shares


@rule_for(Average)
class AverageRule(Rule):
    operator: Average
    where = sp.true

    def cited(self) -> list[Theorems]:
        return [theorems for member in self.operator.operators for theorems in rule_of(member).cited()]

    def instance(self, work: Work) -> Instance:
        first = self.operator._members()[0][0].instance(work)
        return first.given("the theorem is of the first member: the like for the others, and their weighted sum")

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        ranges = with_index(ranges, self.operator.over)
        for rule, weight in self.operator._written():
            yield from needs_for_sign(weight, f"the weight {weight}", model, ranges)
            yield from rule.needs(model, ranges)

    def contraction(self, p: Density, q: Density) -> sp.Expr:
        terms = ((weight, compacted(rule.contraction(p, q), p, q)) for rule, weight in self.operator._members())
        return added(term if term is sp.oo else weight * term for weight, term in terms)

    def summands(self) -> list[tuple[SingleRule, sp.Expr]]:
        return [(one, weight * share) for rule, weight in self.operator._members() for one, share in rule.summands()]

    def members(self, model: Density) -> list[PrimitiveRule]:
        where = model.where & symbols_of(self.operator, model)[1]
        weighted = (rule for rule, weight in self.operator._members() if is_positive(weight, {}, where))
        return [one for rule in weighted for one in rule.members(model)]

    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        if (over := self.operator.over) is not None and not vector.is_covered_by(over):
            return []
        weighted = (rule for rule, weight in self.operator._written() if weight.is_positive)
        return [one for rule in weighted for one in rule.one_site(vector, over[0] if over else index)]

    @property
    def partition(self) -> str:
        return max(rule_of(member).partition for member in self.operator.operators)

    def loss(self, work: Work) -> Chain:
        members = [(rule, work.inward(weight)) for rule, weight in self.operator._members()]
        if any(work.twins.depends(weight) for _, weight in members):
            raise NoLoss(_MOVING_WEIGHTS)
        work.journal.reads("the loss of an average is the weighted mean of its members' losses")
        return joined([rule.loss(work).times(weight) for rule, weight in members])

    def at_any_length(self, sites: "Sites", ranges: Ranges) -> Chain:
        if any(map(sites.twins.is_fitted, self.operator.weights)):
            raise NoLoss(_MOVING_WEIGHTS)
        over = self.operator.over
        return joined([sites.loss(rule.operator, ranges, over, weight) for rule, weight in self.operator._written()])
