"""A model and an operator of known sizes, as one instance of a general pair in which those sizes are symbols.

Only numbers are replaced, each by a term of the same value. So what holds of the general pair holds of the given one,
however the numbers are chosen; a good choice only makes the general pair a sensible model at other sizes too.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import sympy as sp

from ..analysis.forms.sums import SumAsWritten, unused_index
from ..densities import Density
from ..densities.law import own_table, rebuilt
from ..notation import matrix_of
from ..supports import Supports, is_discrete, vector_lengths
from .average import Average
from .jumps import Jumps
from .operator import BuiltIn, Operator, Over, instance, terms_of

_NEAR = 3  # a number this near to a length is taken to move with it
_SHORT = 16  # terms of a sum that is better written out, if it is more than a product of arrays


class General(NamedTuple):
    """``sizes`` has the number that each new symbol stands for."""

    operator: Operator
    model: Density
    covariates: Supports
    sizes: Mapping[sp.Symbol, sp.Integer]

    def at_sizes(self, term: sp.Basic) -> sp.Basic:
        return term.xreplace(self.sizes) if self.sizes else term


def lifted(operator: Operator, model: Density, covariates: Supports) -> General:
    """With a symbol for each length of a vector, and for the end of each sum or ``over`` along an array."""
    if own_table(model) is not None:
        return General(operator, model, covariates, {})
    terms = sp.Tuple(*(term for term, _ in terms_of([operator, model, covariates])))
    lengths = {x: n for x, n in vector_lengths({**model.supports, **covariates}).items() if n.is_Integer}
    moving = [x for x, support in model.supports.items() if x.is_Symbol and not is_discrete(support)]
    lifter = _Lifter(lengths, moving, {symbol.name for symbol in terms.atoms(sp.Symbol)}, _grids(terms, lengths))
    supports, covariates = (lifter.supports(some) for some in (model.supports, covariates))
    general = rebuilt(model, lifter.term, supports=supports)
    return General(lifter.operator(operator), general, covariates, {one: n for n, one in lifter.symbols.items()})


def _grids(terms: sp.Basic, lengths: Mapping[sp.IndexedBase, sp.Integer]) -> dict[sp.Integer, tuple[sp.Integer, ...]]:
    """The width and the height for each length whose vector is read in rows, as by x[width * i + j]."""
    grids = {}
    for entry in sp.ordered(entry for entry in terms.atoms(sp.Indexed) if entry.base in lengths):
        steps = sorted(term.as_coeff_Mul()[0] for term in sp.Add.make_args(entry.indices[0]) if not term.is_number)
        if len(steps) == 2 and steps[0] == 1 < steps[1] < (n := lengths[entry.base]) and n % steps[1] == 0:
            grids[n] = steps[1], n / steps[1]
    return grids


@dataclass
class _Lifter:
    lengths: Mapping[sp.IndexedBase, sp.Integer]
    moving: list[sp.Symbol]  # the continuous variables that are no vectors
    taken: set[str]
    grids: Mapping[sp.Integer, tuple[sp.Integer, ...]]
    symbols: dict[sp.Integer, sp.Symbol] = field(default_factory=dict)

    def _moved(self, number: sp.Expr, size: sp.Integer) -> sp.Expr:
        """The number, as its distance from a size."""
        if size in self.grids:
            return sp.Mul(*(self._moved(side, side) for side in self.grids[size])) + number - size
        if size not in self.symbols:
            name = next(name for n in range(len(self.taken) + 1) if (name := "d" + "'" * n) not in self.taken)
            self.symbols[size] = sp.Symbol(name, integer=True, positive=True)
            self.taken.add(name)
        return self.symbols[size] + number - size

    def supports(self, supports: Supports) -> Supports:
        """A support of vectors has their length as its last argument."""
        return {
            x: one.func(*one.args[:-1], self._moved(self.lengths[x], self.lengths[x])) if x in self.lengths else one
            for x, one in supports.items()
        }

    def operator(self, thing: Operator) -> Operator:
        if not isinstance(thing, BuiltIn):
            return thing
        arguments = {name: self._argument(part) for name, part in thing._arguments().items() if name != "over"}
        if over := thing._arguments().get("over"):
            body = sp.Tuple(*(term for term, _ in terms_of(thing)))
            is_long = (over[2] - over[1] + 1) in self.lengths.values() or body.has(sp.Indexed)
            arguments["over"] = self._limit(over, body) if is_long else over
        return type(thing)(**arguments)

    def _argument(self, thing: object) -> object:
        if isinstance(thing, Operator):
            return self.operator(thing)
        if isinstance(thing, Mapping):
            return {self._argument(key): self._argument(value) for key, value in thing.items()}
        if isinstance(thing, tuple):
            return tuple(map(self._argument, thing))
        return self.term(thing) if isinstance(thing, sp.Expr) else thing

    def term(self, term: sp.Basic) -> sp.Basic:
        if isinstance(term, sp.Indexed):
            if sides := self.grids.get(self.lengths.get(term.base)):
                return term.base[self._on_grid(self._index(self.term(term.indices[0])), sides)]
            return term.base[tuple(self._index(self.term(index)) for index in term.indices)]
        if isinstance(term, sp.Sum | sp.Product) and term.has(sp.Indexed):
            body = term.function
            limits = [self._limit(limit, body) if self._stays(body, *limit) else limit for limit in term.limits]
            return (SumAsWritten if isinstance(term, sp.Sum) else sp.Product)(self.term(body), *limits)
        if term.is_Relational and all(symbol.is_integer for symbol in term.free_symbols):
            return self._index(term)
        return term.func(*map(self.term, term.args)) if term.has(sp.Indexed, sp.Rel) else term

    def _stays(self, body: sp.Expr, index: sp.Symbol, first: sp.Expr, last: sp.Expr) -> bool:
        """Whether the sum stays whole. A short one that is a polynomial, say, has closed forms only term by term."""
        entries = [entry for entry in body.atoms(sp.Indexed) if entry.has(index)]
        if not entries or (last - first + 1).is_negative:
            return False
        if not (last - first).is_Integer or last - first >= _SHORT:
            return True
        is_of_arrays = not body.xreplace(dict.fromkeys(entries, sp.Dummy())).has(index)
        is_of_vector = any(entry.base in self.lengths for entry in entries)
        return is_of_vector or (is_of_arrays and not body.has(*self.moving))

    def _limit(self, limit: Over, body: sp.Basic) -> Over:
        index, first, last = limit
        places = (entry.indices[0] for entry in body.atoms(sp.Indexed) if entry.base in self.lengths)
        # A symbol for the end of x[2 * i] would run past the vector at other sizes.
        strides = any(abs(step := at.coeff(index)) != 1 and step and (at - step * index).is_Integer for at in places)
        if strides or not last.is_Integer or last < 0 or (last == 0 and first != 0):
            return index, self._index(first), self._index(last)
        own = last + 1 if first == 0 else last
        near = [n for n, ahead in self._axes(index, body) if min(abs(n - last), abs(n - last - ahead)) <= _NEAR]
        return index, self._index(first), self._moved(last, min(near, key=lambda size: abs(size - own), default=own))

    def _axes(self, index: sp.Symbol, body: sp.Basic) -> Iterable[tuple[sp.Integer, sp.Expr]]:
        """The known sizes of the axes along which an index runs, and how far the entry is ahead of it."""
        for entry in sp.ordered(body.atoms(sp.Indexed)):
            shape = matrix.shape if (matrix := matrix_of(entry.base)) is not None else [self.lengths.get(entry.base)]
            for at, n in zip(entry.indices, shape, strict=False):
                if at.has(index) and not at.has(sp.Indexed) and isinstance(n, sp.Integer):
                    ahead = at - index if (at - index).is_Integer else sp.S.Zero
                    terms = [term for term in sp.Add.make_args(at) if not term.is_number]
                    is_down = any(term.has(index) and term.as_coeff_Mul()[0] != 1 for term in terms)
                    yield self.grids[n][is_down] if n in self.grids and terms[1:] else n, ahead

    def _on_grid(self, index: sp.Expr, sides: tuple[sp.Integer, ...]) -> sp.Expr:
        """With the width of the grid in each step of a row, and with the length of each ring round it."""
        width, terms = sides[0], []
        for step, part in (term.as_coeff_Mul() for term in sp.Add.make_args(index)):
            if isinstance(part, sp.Mod) and (ring := part.args[1]) in sides:
                turns = (part.args[0].as_coeff_Add()[0] + 1) // ring  # sympy writes i - 1 as i + ring - 1
                part = sp.Mod(part.args[0] - turns * ring, self._moved(ring, ring))
            rows = (abs(step) + 1) // width * sp.sign(step) if width > 2 else step // width * int(step % width == 0)
            terms.append((step + rows * (self._moved(width, width) - width)) * part)
        return sp.Add(*terms)

    def _index(self, index: sp.Basic) -> sp.Basic:
        """With the length of a ring, and any number that can only be meant as a place near the far end."""
        if isinstance(index, sp.Mod) and (ring := index.args[1]) in self.lengths.values():
            return sp.Mod(self._index(index.args[0]), self._moved(ring, ring))
        if index.is_Integer:
            near = (n for n in self.lengths.values() if index > _NEAR and abs(index - n) <= min(_NEAR, 1 + n // _SHORT))
            return index if (size := next(near, None)) is None else self._moved(index, size)
        is_open = index.is_Add or index.is_Relational or isinstance(index, sp.Min | sp.Max)
        return index.func(*map(self._index, index.args)) if is_open else index


def rolled(operator: Operator, taken: set[str]) -> Operator:
    """With ``over=`` for a list of members, or of jumps, that differ only by a step along the arrays."""
    if type(operator) is Jumps and operator.over is None:
        return _rolled(operator.jumps, taken, lambda jump, over: Jumps([jump], over)) or operator
    if type(operator) is Average and operator.over is None and len(set(operator.weights)) == 1:
        return _rolled(operator.operators, taken, lambda member, over: Average([member], over=over)) or operator
    return operator


def _rolled(members: tuple[object, ...], taken: set[str], build: Callable[..., Operator]) -> Operator | None:
    terms = sp.Tuple(*(term for term, _ in terms_of(members[0])))
    entries = [entry for entry in terms.atoms(sp.Indexed) if entry.rank == 1 and entry.indices[0].is_Integer]
    if not entries or len(members) < 2:
        return None
    index, first = unused_index(taken, "k"), min(entry.indices[0] for entry in entries)
    general = instance(members[0], {entry: entry.base[index + entry.indices[0] - first] for entry in entries})
    if any(instance(general, {index: first + n}) != member for n, member in enumerate(members)):
        return None
    return build(general, (index, first, first + len(members) - 1))
