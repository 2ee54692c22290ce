"""A formula with sums over the sites, as a function of the value at one site."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..analysis.context import guarded
from ..analysis.forms.shortest import grouped, split, spread
from ..analysis.forms.sums import SumAsWritten, as_written
from .journal import Journal


@dataclass(frozen=True)
class Shift:
    """Puts ``new`` for the ``site``. Every sum is left at the data's values, in which the site's is ``old``.

    Each sum of a term must be ``as_written``, and bind an index of its own.
    """

    site: sp.Indexed
    new: sp.Dummy
    old: sp.Dummy
    over: Any  # the range of the site's index, if it has one
    journal: Journal
    is_positive: Callable[[sp.Expr], bool]  # of a factor of a product, on the whole support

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

    def _anywhere(self, body: sp.Expr, j: sp.Symbol) -> sp.Expr:
        """With each entry that runs with j tested against the site.

        sympy would lift a Piecewise out of a condition, and its doit() gets products of deltas wrong.
        """
        rule = {}
        for entry in self._entries(body):
            if entry.indices[0].has(j):
                miss = sp.sign(entry.indices[0] - self.index) ** 2
                rule[entry] = (1 - miss) * self.new + miss * self._done[entry.indices]
        return body.xreplace(rule)

    def _hits(self, index: Any) -> Any:
        """The condition that an index is the site's."""
        gap = sp.expand(index - self.index)
        if gap.is_number:
            return sp.sympify(gap == 0)
        for wrap in gap.atoms(sp.Mod):
            offset = sp.expand(gap.xreplace({wrap: wrap.args[0]}))
            if offset in (1, -1) and wrap.args[1] != 1:
                self.journal.needs(
                    "support", "the ring is longer than the reach of an interaction", wrap.args[1] > abs(offset)
                )
                return sp.false
        return sp.Eq(index, self.index)

    def _shifted(self, term: Any) -> Any:
        if not term.has(self.site.base) or isinstance(term, sp.Indexed | sp.IndexedBase):
            return term
        if not isinstance(term, sp.Sum | sp.Product):
            return term.func(*map(self._shifted, term.args))
        if isinstance(term, sp.Product) and self.is_positive(term.function):
            return sp.exp(self._shifted(as_written(SumAsWritten(sp.log(term.function), *term.limits))))
        *inner, (j, first, last) = term.limits
        body = self._shifted(term.func(term.function, *inner) if inner else term.function)
        if isinstance(term, sp.Product):
            return sp.Product(self._anywhere(body, j), (j, first, last))
        return self._of_sum(body, j, first, last)

    def _of_sum(self, body: Any, j: Any, first: Any, last: Any) -> Any:
        entries = [entry for entry in self._entries(body) if entry.indices[0].has(j)]
        solutions = [self._solved(entry.indices[0], j, first, last) for entry in entries]
        if None in solutions:
            return self._pulled(self._anywhere(body, j), j, first, last)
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
        if index.has(sp.Indexed):
            return None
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
        """The change where the guard holds. The site's own value stays outside the guard where it can, but no
        function of the guard's indices does, since it may have no value where the guard fails."""
        if guard in (sp.true, sp.false):
            return change if guard is sp.true else sp.S.Zero
        groups = grouped(spread(change), lambda factor: not factor.has(sp.Indexed, sp.Sum, *guard.free_symbols))
        return sp.Add(*(own * sp.Piecewise((rest, guard), (0, True)) for own, rest in groups.items()))

    def _pulled(self, body: Any, j: Any, first: Any, last: Any) -> Any:
        """The sum, with the site's value, and any other entry, taken outside it where it is only a factor."""
        terms = spread(body, lambda total, _: self._moves(total))
        totals = []
        for part in sp.sift(terms, self._moves).values():
            groups = grouped(part, lambda factor: factor.has(self.new, self.old, self.site.base) and not factor.has(j))
            totals += [own * self._summed(rest, j, first, last) for own, rest in groups.items()]
        return sp.Add(*totals)

    def _summed(self, body: sp.Expr, j: sp.Symbol, first: sp.Expr, last: sp.Expr) -> sp.Expr:
        """The sum, with each guard that bounds the index moved into its range."""
        plain, totals = [], []
        for term in sp.Add.make_args(body):
            guard = next((one for one in sp.Mul.make_args(term) if _is_guard(one) and one.args[0].cond.has(j)), None)
            if guard is None:
                plain.append(term)
                continue
            ends, left = (first, last), []
            for test in sp.And.make_args(guard.args[0].cond):
                if (narrowed := self._narrowed(test, j, *ends)) is None:
                    left.append(test)
                ends = narrowed or ends
            totals.append(
                SumAsWritten(split(term, guard.__eq__)[1] * guarded(sp.And(*left), guard.args[0].expr), (j, *ends))
            )
        return sp.Add(SumAsWritten(sp.Add(*plain), (j, first, last)), *totals)

    def _narrowed(self, test: sp.Basic, j: sp.Symbol, first: sp.Expr, last: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        """The part of a range on which a test holds, if it is evidently a range that does not run backwards."""
        if not isinstance(test, sp.Ge | sp.Le) or not (gap := sp.expand(test.gts - test.lts)).is_polynomial(j):
            return None
        if abs(slope := gap.diff(j)) != 1 or not (bound := sp.expand(j - gap / slope)).is_integer:
            return None
        lo, hi = (bound, last) if slope == 1 else (first, bound)
        if self._at_most(first, lo) & self._at_most(hi, last) is sp.true and self._at_most(lo - 1, hi) is sp.true:
            return lo, hi
        return (first, last) if self._at_most(lo, first) & self._at_most(last, hi) is sp.true else None


def _is_guard(factor: sp.Expr) -> bool:
    return isinstance(factor, sp.Piecewise) and len(factor.args) == 2 and factor.args[1].args == (0, True)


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
