"""Simple laws with exact numbers, on any supports: the material of every search for a counterexample."""

from collections.abc import Iterator, Mapping
from itertools import count, islice, product
from random import Random

import sympy as sp

from ..limits import MAX_TRIAL_STATES
from ..supports import Supports, as_support
from ..supports.tables import State, list_states, state_count
from ..verdict import Verdict
from .density import Density, assemble

_CHOSEN = Verdict("proved", "it was built with mass 1")


def from_weights(weights: Mapping[State, int], supports: Supports) -> Density:
    mass = sp.Add(*weights.values())
    return assemble({state: sp.S(weight) / mass for state, weight in weights.items()}, supports, True, sp.true, _CHOSEN)


def from_formula(formula: sp.Expr, supports: Supports, normalized: bool = True) -> Density:
    return assemble(formula, supports, normalized, sp.true, _CHOSEN)


def shapes(var: sp.Symbol, support: sp.Basic) -> list[sp.Expr]:
    """Positive laws of one variable. The first two share a centre, where the support has one."""
    return as_support(support).entry.trial_laws(var)


def product_laws(supports: Supports) -> Iterator[Density]:
    """The plainest first, then those that differ from it in one variable, then the others."""
    options = [as_support(support).entry.trial_laws(var) for var, support in supports.items()]
    plain = (0,) * len(options)
    near = [(*plain[:n], k, *plain[n + 1 :]) for k in (1, 2, 3) for n, one in enumerate(options) if k < len(one)]
    for choice in dict.fromkeys([plain, *near, *islice(product(*(range(len(one)) for one in options)), 64)]):
        yield from_formula(sp.Mul(*(one[k] for one, k in zip(options, choice, strict=True))), supports)


def few_states(supports: Supports) -> list[State] | None:
    """Every state, if there are few enough for a table."""
    states = list_states(supports) if (state_count(supports) or 0) <= MAX_TRIAL_STATES else None
    return states if states is not None and len(states) <= MAX_TRIAL_STATES else None


def random_weights(states: list[State], random: Random, zeros: bool) -> dict[State, int]:
    scales = random.choice([(1, 2, 3), (1, 1, 1, 3), (1, 9, 99), (1, 2, 3, 5, 8)]) + (0, 0) * zeros
    weights = {state: random.choice(scales) for state in states}
    return weights if any(weights.values()) else weights | {random.choice(states): 1}


def pairs(supports: Supports) -> Iterator[tuple[Density, Density]]:
    """Pairs (p, q) of different laws, with q positive."""
    if (states := few_states(supports)) is None:
        laws = list(product_laws(supports))
        order = sorted(product(range(len(laws)), repeat=2), key=lambda pair: (min(pair), max(pair), pair[1]))
        yield from ((laws[i], laws[j]) for i, j in order if i != j)
        return
    random = Random(0)
    for turn in count() if len(states) > 1 else ():
        p, q = (from_weights(random_weights(states, random, zeros), supports) for zeros in (turn % 4 == 3, False))
        if p != q:
            yield p, q
