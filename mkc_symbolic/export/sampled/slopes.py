"""The first and second derivatives of an undefined energy, from one call of it and passes back through that call.

The gradient takes one pass, and so does each product of the Hessian with a direction. The Hessian is the sum of
v (H v)ᵀ over a direction v for each entry, and the mean of that over random directions whose entries are ±1.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.forms.sums import as_written
from ...derivation.noise.means import Domain, holds
from ...derivation.putting import with_parts
from ...supports.numbers import any_numbers
from ...terms import Binder
from ..code.graph import ATOM, Value
from .batches import Batch, Span
from .linearity import nonlinear_parts

Bound = frozenset[sp.Symbol]


class Slopes:
    """Puts columns in place of a term's derivatives. With ``slices``, second ones that enter linearly are drawn."""

    def __init__(self, batch: Batch, slices: int | None) -> None:
        self.batch, self._slices = batch, slices
        self._expansions: dict[sp.Expr, _Expansion] = {}

    def __call__(self, term: sp.Basic) -> sp.Basic:
        if not term.has(sp.Derivative):
            return term
        term, found = as_written(term), defaultdict(list)
        for slope in self._plain_derivatives(term, frozenset()):
            found[slope.expr].append(slope)
        curved = nonlinear_parts(term, lambda part: isinstance(part, sp.Derivative) and part.derivative_count == 2)
        for call, slopes in found.items():
            slices = None if any(slope.expr == call for slope in curved) else self._slices
            self._expansions[call] = _Expansion(self, call, slopes, slices)
        return self._replaced(term, frozenset())

    def _plain_derivatives(self, term: sp.Basic, bound: Bound) -> Iterator[sp.Derivative]:
        if self._is_plain(term, bound):
            yield term
        elif term.has(sp.Derivative) and not isinstance(term, sp.Derivative | sp.Subs):
            for part in term.args:
                yield from self._plain_derivatives(part, _inside(term, bound))

    def _is_plain(self, term: sp.Basic, bound: Bound) -> bool:
        """Of a call whose arguments are the same throughout a row, in arguments that are variables or vectors."""
        if not (isinstance(term, sp.Derivative) and isinstance(call := term.expr, AppliedUndef)):
            return False
        vectors = [part for part in call.args if isinstance(part, sp.IndexedBase)]
        is_whole = all(part in self.batch.columns for part in vectors) and not holds(call, bound)
        is_whole &= all(part in vectors or not part.has(*vectors) for part in call.args)
        places = (_argument_of(call, variable) for variable in term.variables)
        are_alone = all(one is not None and sum(part.has(one) for part in call.args) == 1 for one in places)
        return is_whole and are_alone and term.derivative_count in (1, 2) and not call.has(sp.Derivative)

    def _replaced(self, term: sp.Basic, bound: Bound) -> sp.Basic:
        if not term.has(AppliedUndef):
            return term
        if self._is_plain(term, bound):
            return self._expansions[term.expr].derivative(term.variables)
        if term in self._expansions and not holds(term, bound):
            return self._expansions[term].value()
        if isinstance(term, sp.Derivative | sp.Subs):
            return term
        if isinstance(term, sp.Sum) and (product := self._as_product(term, bound)) is not None:
            return product
        return with_parts(term, [self._replaced(part, _inside(term, bound)) for part in term.args])

    def _as_product(self, total: sp.Sum, bound: Bound) -> sp.Expr | None:
        """The sum of H[i, j] b[j] over j takes one pass, whatever the length."""
        ((j, first, last),) = total.limits
        own, others = sp.sift(sp.Mul.make_args(total.function), lambda factor: holds(factor, [j]), binary=True)
        slopes, weights = sp.sift(own, lambda factor: factor.has(sp.Derivative), binary=True)
        if len(slopes) != 1 or not self._is_plain(slopes[0], bound | {j}) or holds(sp.Mul(*weights), bound - {j}):
            return None
        expansion, (variables, fixed) = (
            self._expansions[slopes[0].expr],
            sp.sift(slopes[0].variables, lambda variable: holds(variable, [j]), binary=True),
        )
        (vector, *more), column = expansion.moved, self.batch.columns.get(expansion.moved[0])
        if more or len(fixed) != 1 or not isinstance(vector, sp.IndexedBase) or variables != [vector[j]]:
            return None
        if column is None or column.domain.ends != (first, last):
            return None
        product = expansion.product(sp.Mul(*weights), (j, first, last))
        return self._replaced(sp.Mul(*others), bound) * product[expansion.place(fixed[0])]


def _inside(term: sp.Basic, bound: Bound) -> Bound:
    if isinstance(term, sp.Sum | sp.Product | sp.Integral):
        return bound.union(term.variables)
    return bound | {term.var} if isinstance(term, Binder) else bound


def _argument_of(call: sp.Expr, variable: sp.Expr) -> sp.Expr | None:
    return next((one for one in (variable, getattr(variable, "base", None)) if one in call.args), None)


class _Expansion:
    """One call of an energy. The arguments that are ``moved`` lie one after another in its point."""

    def __init__(self, owner: Slopes, call: sp.Expr, slopes: list[sp.Derivative], slices: int | None) -> None:
        batch, graph = owner.batch, owner.batch.graph
        self._owner, self._graph, self._made = owner, graph, {}
        wanted = {_argument_of(call, variable) for slope in slopes for variable in slope.variables}
        self.moved, self._starts, self._size = [part for part in call.args if part in wanted], {}, sp.S.Zero
        lengths = [batch.columns[part].domain.length if part in batch.columns else None for part in call.args]
        values = {part: batch.value(part) for part in call.args}
        blocks = []
        for part, length in zip(call.args, lengths, strict=True):
            if part in wanted:
                value = values[part] if part in batch.columns else batch.spread(values[part])
                blocks.append(graph.value("{}[None]", value, needs=(ATOM,)) if length is None else value)
                self._starts[part], self._size = self._size, self._size + (length or 1)
        self._point = (
            graph.value(f"xp.concatenate([{', '.join(['{}'] * len(blocks))}])", *blocks) if blocks[1:] else blocks[0]
        )
        outer = graph.deepest([self._point, batch.count, *values.values()])
        point = graph.argument("point", outer, 0)
        for part, length in zip(call.args, lengths, strict=True):
            if (start := self._starts.get(part)) is not None:
                marks = (
                    batch.size(start).name
                    if length is None
                    else f"{batch.size(start).name}:{batch.size(start + length).name}"
                )
                is_all = length is not None and len(blocks) == 1
                values[part] = point if is_all else graph.value(f"{{}}[{marks}]", point, needs=(ATOM,))
        energy, vectors = batch.lowering.symbol(call.func), [length is not None for length in lengths]
        name, result = batch.emitter(energy), batch.emitter.called(energy, vectors, [values[a] for a in call.args])
        function = graph.function("moved", outer, point, result, bare=True)
        is_twice = any(slope.derivative_count == 2 for slope in slopes)
        self._parts = graph.value(f"expansion({{}}, {{}}, {{}}, {is_twice})", function, self._point, name)
        self._is_drawn = slices is not None and self._size != 1
        if self._is_drawn:
            self._directions = graph.unshared(f"random_slices(rng, {slices}, {{}})", self._point)
        else:
            self._directions = graph.value("unit_slices({})", self._point)
        self._slices = slices if slices and self._is_drawn else 1

    def place(self, variable: sp.Expr) -> sp.Expr:
        """In the point, counted from 0."""
        if variable in self._starts:
            return self._starts[variable]
        return self._starts[variable.base] + variable.indices[0] - self._owner.batch.columns[variable.base].domain.first

    def _column(self, key: object, length: sp.Expr | None, value: Callable[[], Value]) -> sp.Expr:
        if key not in self._made:
            domain = Domain.of(any_numbers(length), 0)
            self._owner.batch, self._made[key] = self._owner.batch.with_new("slope", value(), domain)
        return self._made[key]

    def _part(self, place: int) -> Value:
        return self._graph.value(f"{{}}[{place}]", self._parts, needs=(ATOM,))

    def _bent(self, directions: Value) -> Value:
        return self._graph.value("{}({})", self._part(2), directions)

    def value(self) -> sp.Expr:
        return self._column("value", None, lambda: self._part(0))

    def derivative(self, variables: tuple[sp.Expr, ...]) -> sp.Expr:
        places, size, directions = list(map(self.place, variables)), self._size, self._directions
        if len(places) == 1:
            return self._column("gradient", size, lambda: self._part(1))[places[0]]
        if places[0] == places[1]:
            value = self._graph.value("xp.sum({} * {}, 0)", directions, self._bent(directions))
            return self._column("diagonal", size, lambda: value)[places[0]] / self._slices
        square = self._owner.batch.shape(size**2)
        if self._is_drawn:
            value = self._graph.value("inner('sin,sjn->ijn', {}, {})", directions, self._bent(directions))
        else:
            value = self._bent(directions)
        whole = self._column("hessian", size**2, lambda: self._graph.value("{}.reshape({})", value, square))
        return (whole[places[0] * size + places[1]] + whole[places[1] * size + places[0]]) / (2 * self._slices)

    def product(self, entry: sp.Expr, span: Span) -> sp.Expr:
        """Of the Hessian and the vector that has these entries."""
        batch = self._owner.batch
        direction = self._graph.value("{}[None]", batch.spread(batch.value(entry, span), self._size), needs=(ATOM,))
        return self._column(direction, self._size, lambda: self._graph.value("{}[0]", self._bent(direction)))
