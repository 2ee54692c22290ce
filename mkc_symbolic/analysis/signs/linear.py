"""Signs of linear terms under linear facts, by Fourier–Motzkin elimination. It fails quickly."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import sympy as sp

from ... import kernel
from ...bounded import spend
from ...kernel import Theorem
from ...kernel.concrete import order
from ...kernel.definedness import finite_ends
from ...kernel.evident import is_evident, is_whole
from ...terms import Between, Eq, In, NonNegative, Positive, Proposition, Steps, free
from ..relations import gap_of

_Weights = dict[Theorem | None, sp.Rational]


class _Inequality(NamedTuple):
    """A linear term that is at least 0, as a weighted sum of theorems. None stands for the denial of the goal."""

    terms: dict[sp.Expr, sp.Rational]
    weights: _Weights

    def times(self, factor: sp.Rational) -> "_Inequality":
        return _Inequality(*({key: factor * value for key, value in part.items()} for part in self))

    def plus(self, other: "_Inequality") -> "_Inequality":
        pairs = zip(self, other, strict=True)
        return _Inequality(*({k: s for k in a | b if (s := a.get(k, 0) + b.get(k, 0)) != 0} for a, b in pairs))


@lru_cache(maxsize=1 << 14)
def is_linear(term: sp.Expr) -> bool:
    return all(value.is_Rational and (key.is_Symbol or key == 1) for key, value in term.as_coefficients_dict().items())


def _row(term: sp.Expr, source: Theorem | None) -> _Inequality:
    return _Inequality({key: value for key, value in term.as_coefficients_dict().items() if value}, {source: sp.S.One})


@lru_cache(maxsize=1 << 12)
def _rows(fact: Proposition, integers: tuple[In, ...]) -> list[_Inequality]:
    bounds = [kernel.sign(fact) if is_evident(fact) and fact.term.is_Symbol else kernel.assume(fact)]
    if isinstance(fact, In) and isinstance(fact.space, Between | Steps):
        bounds = [kernel.bound(bounds[0], end) for end in range(len(finite_ends(fact.space)))]
    elif isinstance(fact, Positive) and is_whole(fact.term, [one.term for one in integers]):
        bounds = [order.whole(bounds[0], *map(kernel.assume, integers))]
    elif not isinstance(fact, Positive | NonNegative | Eq):
        return []
    rows = [_row(gap, one) for one in bounds if is_linear(gap := gap_of(one.conclusion))]
    return rows + [row.times(sp.S.NegativeOne) for row in rows if isinstance(fact, Eq)]


def _constants(rows: list[_Inequality], symbols: Sequence[sp.Symbol]) -> Iterator[_Inequality]:
    """The sums of the rows in which every symbol cancels."""
    for symbol in symbols:
        above, below, rows = ([r for r in rows if sp.sign(r.terms.get(symbol, 0)) == way] for way in (1, -1, 0))
        spend(len(above) * len(below) // 8)
        rows += [a.times(-b.terms[symbol]).plus(b.times(a.terms[symbol])) for a, b in product(above, below)]
    return (row for row in rows if row.terms.keys() <= {1})


def linear_proof(goal: Positive | NonNegative, facts: Sequence[Proposition]) -> Theorem | None:
    """A theorem for a linear goal, whose hypotheses are among the facts."""
    symbols = free(goal)
    for fact in (*facts, *facts):
        symbols |= free(fact) if free(fact) & symbols else set()
    ordered = [*sp.ordered(symbols)]
    signs = (kind(way * one) for one in ordered for way in (1, -1) for kind in (Positive, NonNegative))
    known = [*(fact for fact in facts if free(fact) & symbols), *filter(is_evident, signs)]
    whole = [fact for fact in known if isinstance(fact, In) and isinstance(fact.space, Steps)]
    rows = [row for fact in known for row in _rows(fact, tuple(one for one in whole if one.term in free(fact)))]
    for row in _constants([*rows, _row(-goal.term, None)], ordered):
        if None in row.weights and (slack := -row.terms.get(1, 0) / row.weights[None]) >= 0:
            using = [(weight / row.weights[None], one) for one, weight in row.weights.items() if one]
            using += [(slack, kernel.sign(Positive(1)))] if slack > 0 else []
            if isinstance(goal, NonNegative) or any(isinstance(one.conclusion, Positive) for _, one in using):
                theorem = kernel.algebra(goal, using)
                return kernel.discharge(theorem, *map(kernel.sign, theorem.hypotheses.difference(facts)))
    return None
