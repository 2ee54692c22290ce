"""Sums of products. Each is kept whole until its value is needed, and then taken two factors at a time."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import sympy as sp

from ...derivation.putting import put_in, with_parts
from ...terms import free
from ..lowered.nodes import Pick
from .ranges import is_nonnegative
from .steps import ROWS, Axes, Operation, Tensors

Summed = frozenset[sp.Symbol]
_SEARCHED = 7  # factors, up to which every order is compared
_MATRIX_PRODUCT = 0.05  # the cost of one term of it, beside one operation on an entry
CARELESS, IF_SEEN, ALWAYS = range(3)  # when a product makes 0 win over an infinite factor: traced code sees nothing


class Network(NamedTuple):
    factors: tuple[sp.Symbol, ...]
    summed: Summed


class Contractions:
    """A symbol of ``waiting`` stands for a sum that may still become part of a larger one."""

    def __init__(self, tensors: Tensors) -> None:
        self.tensors = tensors
        self.waiting: dict[sp.Symbol, Network] = {}

    def sum(self, factors: Iterable[sp.Symbol], summed: Iterable[sp.Symbol]) -> sp.Symbol:
        """Each of the axes must occur in some factor."""
        tensors, flat, summed = self.tensors, [], set(summed)
        for factor in factors:
            inner, own = self.waiting.get(factor) or Network((factor,), frozenset())
            names = {axis: tensors.axis(tensors.sizes[axis]) for axis in tensors.ordered(own & summed)}
            flat += [tensors.renamed(one, names) for one in inner]
            summed |= {names.get(axis, axis) for axis in own}
        moves = any(one in tensors.stable.moving for one in flat)
        symbol = tensors.new_symbol(tensors.axes_of(*flat) - summed, self._sign(flat, summed), moves)
        if not all(map(tensors.is_regular, flat)):
            tensors.irregular.add(symbol)
        self.waiting[symbol] = Network(tuple(flat), frozenset(summed))
        return symbol

    def _sign(self, factors: Sequence[sp.Symbol], summed: Iterable[sp.Symbol]) -> sp.Expr | None:
        tensors = self.tensors
        if not (tensors.is_forward and all(map(tensors.signs.nonnegative, factors))):
            return None
        has_terms = all(axis != ROWS and is_nonnegative(tensors.sizes[axis] - 1) for axis in summed)
        return sp.Mul(*factors) if has_terms else Pick(0, sp.Mul(*factors), 0)

    def settled(self, expr: sp.Basic) -> sp.Basic:
        """With a step for each sum. The shorter come first, since a longer one may hold them."""
        expr = self._merged_throughout(expr)
        sums = sorted(free(expr) & self.waiting.keys(), key=lambda s: (len(self.waiting[s].factors), s.dummy_index))
        return put_in(expr, {one: self.contracted(*self.waiting[one]) for one in sums}) if sums else expr

    def _merged_throughout(self, expr: sp.Basic) -> sp.Basic:
        if len(free(expr) & self.waiting.keys()) < 2:
            return expr
        parts = tuple(map(self._merged_throughout, expr.args))
        return self.merged(expr if parts == expr.args else with_parts(expr, parts))

    def merged(self, expr: sp.Basic) -> sp.Basic:
        """With A x + B x as (A + B) x, which is one matrix product."""
        if not expr.is_Add:
            return expr
        groups, others = defaultdict(list), []
        for term in expr.args:
            number, rest = term.as_coeff_Mul()
            sums = [part for part in sp.Mul.make_args(rest) if part in self.waiting]
            if len(sums) == 1 and (found := self._pattern(self.waiting[sums[0]])):
                groups[rest / sums[0], found[0]].append((number, sums[0], found[1]))
            else:
                others.append(term)
        return sp.Add(*others, *(beside * self._as_one(group) for (beside, _), group in groups.items()))

    def _sides(self, network: Network) -> tuple[list[sp.Symbol], list[sp.Symbol]]:
        return sp.sift(network.factors, lambda one: ROWS in self.tensors.spans[one], binary=True)

    def _pattern(self, network: Network) -> tuple[Hashable, Axes] | None:
        """What two sums must share to be merged, and the axes that this numbers."""
        tensors, (values, weights) = self.tensors, self._sides(network)
        uses = [tensors.uses[one] for one in values]
        uses.sort(key=lambda use: (use.step.number, [axis in network.summed for axis in use.axes]))
        shared = tuple(dict.fromkeys(axis for use in uses for axis in use.axes if axis in network.summed))
        kept = tensors.axes_of(*weights) - (network.summed - set(shared))
        if not kept & set(shared) or not any(kept <= tensors.spans[one] for one in weights):
            return None  # the weights of a low rank are best not multiplied out
        places = {axis: place for place, axis in enumerate(shared)}
        named = tuple((use.step, tuple(places.get(axis, axis) for axis in use.axes)) for use in uses)
        return (named, frozenset(places.get(axis, axis) for axis in kept)), shared

    def _as_one(self, group: list[tuple[sp.Expr, sp.Symbol, Axes]]) -> sp.Expr:
        (scale, first, shared), parts = group[0], []
        if len(group) == 1:
            return scale * first
        for number, symbol, axes in group:
            network = self.waiting[symbol]
            weights = self.contracted(self._sides(network)[1], network.summed - set(axes))
            parts.append(number / scale * self.tensors.renamed(weights, dict(zip(axes, shared, strict=True))))
        if (total := sp.Add(*parts)) == 0:
            return total
        return scale * self.sum([self.tensors.formula(total), *self._sides(self.waiting[first])[0]], shared)

    def contracted(self, factors: Sequence[sp.Symbol], summed: Summed) -> sp.Symbol:
        """The step for a sum of products. It takes up any product of two factors that is there already."""
        left = list(factors)
        pair: tuple[int, ...]
        while len(left) > 1:
            pairs = [(pair, self._own(left, pair, summed)) for pair in itertools.combinations(range(len(left)), 2)]
            known = ((pair, self._product([left[k] for k in pair], own, False)) for pair, own in pairs)
            pair, result = next((one for one in known if one[1] is not None), ((), None))
            if result is None:
                lone = (((k,), self._own(left, (k,), summed)) for k in range(len(left)))
                pair = next((one for one, own in lone if own), ()) or self._best_pair(left, summed)
                result = self._product([left[k] for k in pair], self._own(left, pair, summed))
            left = [one for k, one in enumerate(left) if k not in pair] + [result]
        return self._product(left, own) if (own := summed & self.tensors.spans[left[0]]) else left[0]

    def _own(self, factors: Sequence[sp.Symbol], some: Sequence[int], summed: Summed) -> Summed:
        """The axes of the sum that only these factors have."""
        others = self.tensors.axes_of(*(one for k, one in enumerate(factors) if k not in some))
        return (summed - others) & self.tensors.axes_of(*(factors[k] for k in some))

    def _best_pair(self, factors: Sequence[sp.Symbol], summed: Summed) -> tuple[int, ...]:
        entries, every = self.tensors.entries, frozenset(range(len(factors)))

        @cache
        def axes(some: frozenset[int]) -> Summed:
            return self.tensors.axes_of(*(factors[k] for k in some)) - self._own(factors, tuple(some), summed)

        def cost(one: frozenset[int], other: frozenset[int]) -> float:
            a, b, result = axes(one), axes(other), axes(one | other)
            is_matrix = a - b and b - a and (a | b) - result and ROWS not in a & b & result
            return entries(a | b) * (_MATRIX_PRODUCT if is_matrix else 1) + entries(result)

        @cache
        def best(some: frozenset[int]) -> tuple[float, tuple[int, ...]]:
            """The least cost of their product, and a pair with which that starts."""
            ways = (
                (best(a)[0] + best(b)[0] + cost(a, b), best(a)[1] or best(b)[1] or tuple(sorted(some)))
                for a, b in _halves(some)
            )
            return min(ways, default=(0.0, ()))

        if len(factors) <= _SEARCHED:
            return best(every)[1]
        return min(itertools.combinations(sorted(every), 2), key=lambda pair: cost(*(frozenset([k]) for k in pair)))

    def _product(self, factors: Sequence[sp.Symbol], summed: Summed, make: bool = True) -> sp.Symbol | None:
        tensors = self.tensors

        def rank(one: sp.Symbol) -> tuple[bool, int]:
            return ROWS in tensors.spans[one], tensors.uses[one].step.number

        factors = sorted(factors, key=rank)
        orders = [factors, factors[::-1]] if len(factors) == 2 and rank(factors[0]) == rank(factors[1]) else [factors]
        care, ways = self._care(factors), []
        for order in orders:
            first, last = (tensors.uses[one].axes for one in (order[0], order[-1]))
            every = tuple(dict.fromkeys(first + last))
            kept = [axis for axis in every if axis not in summed]
            if summed:
                kept.sort(key=lambda axis: (axis == ROWS, axis not in first or axis not in last))
            else:
                kept = list(tensors.ordered(kept, *sorted(order, key=lambda one: -len(tensors.spans[one]))))
            ways.append((Operation.PRODUCT, tuple(kept), sp.Tuple(care, *order), every))
        found = next(filter(None, (tensors.find(*way) for way in ways)), None)
        return tensors.step(*ways[0], self._sign(factors, summed)) if found is None and make else found

    def _care(self, factors: Sequence[sp.Symbol]) -> int:
        pairs = list(itertools.permutations([self.tensors.uses[one].step for one in factors], 2))
        if not self.tensors.is_forward:
            return IF_SEEN if any(not one.is_finite for one, _ in pairs) else CARELESS
        if any(one.is_gate and not other.is_finite for one, other in pairs):
            return ALWAYS
        return IF_SEEN if any(one.is_watched or one.is_one_hot for one, _ in pairs) else CARELESS


def _halves(some: frozenset[int]) -> Iterator[tuple[frozenset[int], frozenset[int]]]:
    first, *rest = sorted(some)
    for count in range(len(rest)):
        for others in itertools.combinations(rest, count):
            yield frozenset([first, *others]), some - {first, *others}
