"""A formula with sums over the sites, as a function of the value at one site."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from .forms import grouped, spread
from .journal import Journal


@dataclass(frozen=True)
class Shift:
    """Puts ``new`` for the ``site``. Every sum is left at the data's values, in which the site's is ``old``."""

    site: sp.Indexed
    new: sp.Dummy
    old: sp.Dummy
    over: Any  # the range of the site's index, if it has one
    journal: Journal

    @property
    def index(self) -> Any:
        return self.site.indices[0]

    @property
    def _done(self) -> sp.IndexedBase:
        """The vector, in entries for which the shift has been accounted."""
        return sp.IndexedBase(sp.Symbol(f"{self.site.base.name}\0"))

    def __call__(self, term: Any) -> Any:
        term = self._shifted(term)
        term = term.xreplace({entry: self._value(entry.indices[0]) for entry in self._entries(term)})
        return term.xreplace(
            {entry: self.site.base[entry.indices] for entry in term.atoms(sp.Indexed) if entry.base == self._done}
        )

    def _entries(self, term: Any) -> list[Any]:
        return [entry for entry in sp.ordered(term.atoms(sp.Indexed)) if entry.base == self.site.base]

    def _value(self, index: Any, there: Any = None) -> Any:
        here = self.new if there is None else there
        return sp.Piecewise((here, self._hits(index)), (self._done[index], True))

    def _hits(self, index: Any) -> Any:
        """The condition that an index is the site's."""
        gap = sp.expand(index - self.index)
        if gap.is_number:
            return sp.sympify(gap == 0)
        for wrap in gap.atoms(sp.Mod):
            offset = sp.expand(gap.xreplace({wrap: wrap.args[0]}))
            if offset.is_Integer and offset != 0:
                self.journal.needs(
                    "support", "the ring is longer than the reach of an interaction", wrap.args[1] > abs(offset)
                )
                return sp.false
        return sp.Eq(index, self.index)

    def _shifted(self, term: Any) -> Any:
        if not term.has(self.site.base) or isinstance(term, sp.Indexed | sp.IndexedBase):
            return term
        if isinstance(term, sp.Product):
            return sp.exp(self._shifted(sp.Sum(sp.log(term.function), *term.limits)))
        if not isinstance(term, sp.Sum):
            return term.func(*map(self._shifted, term.args))
        *inner, (index, first, last) = term.limits
        body, j = sp.Sum(term.function, *inner) if inner else term.function, index
        if index in self.index.free_symbols:  # the sum's own index is the site's
            taken = {symbol.name for symbol in term.atoms(sp.Symbol)}
            j = sp.Symbol(next(name for name in (*"jklmn", f"{index}'") if name not in taken), integer=True)
            body = body.xreplace({index: j})
        return self._of_sum(self._shifted(body), j, first, last)

    def _of_sum(self, body: Any, j: Any, first: Any, last: Any) -> Any:
        entries = [entry for entry in self._entries(body) if entry.indices[0].has(j)]
        solutions = [self._solved(entry.indices[0], j, first, last) for entry in entries]
        if None in solutions:
            return self._pulled(
                body.xreplace({entry: self._value(entry.indices[0]) for entry in entries}), j, first, last
            )
        total = self._pulled(body.xreplace({entry: self._done[entry.indices] for entry in entries}), j, first, last)
        for n, (at, reached) in enumerate(solutions):  # type: ignore[misc]
            indices = [self.index if m == n else entry.indices[0].xreplace({j: at}) for m, entry in enumerate(entries)]
            indices = list(map(_unwrapped, indices))
            after, before = (
                body.xreplace(
                    {entry: self._value(index, value) for entry, index in zip(entries, indices, strict=True)} | {j: at}
                )
                for value in (self.new, self.old)
            )
            is_first = sp.And(*(sp.Not(self._hits(index)) for index in indices[:n]))
            total += self._guarded(after - before, reached & is_first)
        return total

    def _solved(self, index: Any, j: Any, first: Any, last: Any) -> tuple[Any, Any] | None:
        """The one j at which an index can be the site's, and the condition that it is."""
        if index.is_polynomial(j) and abs(slope := index.diff(j)) == 1:
            at = sp.expand(j - (index - self.index) / slope)
            return at, self._at_most(first, at) & self._at_most(at, last)
        offset, wrap = index.as_independent(j, as_Add=True)
        if (
            isinstance(wrap, sp.Mod)
            and not (wrap.args[0] - j).has(j)
            and sp.expand(last - first + 1 - wrap.args[1]) == 0
        ):
            inside = self.index - offset
            at = sp.Mod(sp.expand(inside - (wrap.args[0] - j) - first), wrap.args[1]) + first
            return at, self._at_most(sp.S.Zero, inside) & self._at_most(inside, wrap.args[1] - 1)
        return None

    def _at_most(self, low: Any, high: Any) -> Any:
        gap = sp.expand(high - low)
        if self.over is not None and (slope := gap.coeff(self.over[0])).is_Integer and slope != 0:
            index, first, last = self.over
            if sp.expand(gap.xreplace({index: first if slope > 0 else last})).is_nonnegative:
                return sp.true
            if abs(slope) == 1:
                return index >= index - gap if slope > 0 else index <= index + gap
        return sp.sympify(gap >= 0)

    def _moves(self, term: Any) -> bool:
        return term.has(self.new, self.old)

    def _guarded(self, change: Any, guard: Any) -> Any:
        """The change where the guard holds. The site's own value stays outside the guard where it can."""
        if guard is sp.true:
            return change
        groups = grouped(spread(change), lambda factor: not factor.has(sp.Indexed, sp.Sum))
        return sp.Add(*(own * sp.Piecewise((rest, guard), (0, True)) for own, rest in groups.items()))

    def _pulled(self, body: Any, j: Any, first: Any, last: Any) -> Any:
        """The sum, with the site's value taken outside it where it is only a factor."""
        terms = spread(body, lambda total, _: self._moves(total))
        groups = grouped(terms, lambda factor: self._moves(factor) and not factor.has(j))
        return sp.Add(*(own * sp.Sum(rest, (j, first, last)) for own, rest in groups.items()))


def _unwrapped(index: Any) -> Any:
    """Mod(Mod(a, d) + b, d) is Mod(a + b, d)."""
    for wrap in index.atoms(sp.Mod):
        inner = {
            one: one.args[0]
            for one in sp.Add.make_args(wrap.args[0])
            if isinstance(one, sp.Mod) and one.args[1] == wrap.args[1]
        }
        index = index.xreplace({wrap: sp.Mod(wrap.args[0].xreplace(inner), wrap.args[1])}) if inner else index
    return index
