"""A formula with sums over the sites, as a function of the value at one site."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..analysis.context import guarded
from ..analysis.forms.shortest import grouped, split, spread
from ..analysis.forms.sums import SumAsWritten, as_written
from ..notation.reach import Ends, is_never_negative
from ..notation.sums import body_and_limit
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
        term = _pruned(self._shifted(term, {}), {self.over[0]: self.over[1:]} if self.over else {})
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
        wraps = list(sp.ordered(gap.atoms(sp.Mod)))
        _, core = split(sp.factor_terms(gap), lambda factor: bool(factor.is_positive)) if wraps else (1, gap)
        for ring in (wrap.args[1] for wrap in wraps):
            if (offset := _residue(core, ring)) in (1, -1) and ring != 1:
                self.journal.needs("support", "the ring is longer than the reach of an interaction", ring > 1)
                return sp.false
            if offset.is_Integer and ring.is_Integer and offset % ring:
                return sp.false
        if len(wraps) == 1 and (offset := _residue(gap, ring := wraps[0].args[1])).is_Integer:
            inside = sp.expand(wraps[0] - gap)
            if not inside.has(sp.Mod):  # the same at each site, so a value for the length settles it
                is_inside = self._at_most(sp.S.Zero, inside) & self._at_most(inside, ring - 1)
                return sp.Eq(sp.Mod(abs(offset), ring), 0) & is_inside
        return sp.Eq(index, self.index)

    def _shifted(self, term: Any, ends: Ends) -> Any:
        """``ends`` are those of the sums around it."""
        if not term.has(self.site.base) or isinstance(term, sp.Indexed | sp.IndexedBase):
            return term
        if not isinstance(term, sp.Sum | sp.Product):
            return term.func(*(self._shifted(part, ends) for part in term.args))
        if isinstance(term, sp.Product) and self.is_positive(term.function):
            return sp.exp(self._shifted(as_written(SumAsWritten(sp.log(term.function), *term.limits)), ends))
        body, (j, first, last) = body_and_limit(term)
        ends = {**ends, j: (first, last)}
        body = self._shifted(body, ends)
        if isinstance(term, sp.Product):
            return sp.Product(self._anywhere(body, j), (j, first, last))
        return self._of_sum(body, j, ends)

    def _of_sum(self, body: Any, j: Any, ends: Ends) -> Any:
        first, last = ends[j]
        entries = [entry for entry in self._entries(body) if entry.indices[0].has(j)]
        solutions = [self._reaching(entry.indices[0], j, ends) for entry in entries]
        if None in solutions:
            return self._pulled(self._anywhere(body, j), j, first, last)
        total = self._pulled(body.xreplace({entry: self._done[entry.indices] for entry in entries}), j, first, last)
        for n, (at, reached) in enumerate(solutions):  # type: ignore[misc]
            indices = [entry.indices[0] for entry in entries]
            if _digits(own := indices[n], ends) or _stride(own, j):  # with j put in, it would not show as the site's
                indices = [sp.expand(self.index + index - own) for index in indices]
            indices = [self.index if m == n else _unwrapped(index.xreplace({j: at})) for m, index in enumerate(indices)]
            after, before = (
                body.xreplace(
                    {entry: self._value(index, value) for entry, index in zip(entries, indices, strict=True)} | {j: at}
                )
                for value in (self.new, self.old)
            )
            is_first = sp.And(*(sp.Not(self._hits(index)) for index in indices[:n]))
            total += self._guarded(after - before, reached & is_first)
        return total

    def _reaching(self, index: Any, j: Any, ends: Ends) -> tuple[Any, Any] | None:
        """The one j at which an index can be the site's, and the condition that it is."""
        if (digits := _digits(index, ends)) is None:
            return self._in_strides(index, j, *ends[j]) or self._solved(index, self.index, j, *ends[j])
        row, column, width, start = digits
        place = self.index - start
        own, other = sorted(
            [(row, sp.floor(place / width)), (column, sp.Mod(place, width))], key=lambda p: not p[0].has(j)
        )
        if other[0].has(j) or (found := self._solved(*own, j, *ends[j])) is None:
            return None
        return found[0], found[1] & sp.Eq(*other)

    def _in_strides(self, index: Any, j: Any, first: Any, last: Any) -> tuple[Any, Any] | None:
        """The same for an index such as 2 j - 1, which reaches only every other site."""
        if (step := _stride(index, j)) is None:
            return None
        way = sp.expand(self.index - index + step * j)
        low, high = (index.xreplace({j: end}) for end in (first, last)[:: 1 if step > 0 else -1])
        is_inside = self._at_most(low, self.index) & self._at_most(self.index, high)
        return sp.floor(way / step), sp.Eq(sp.Mod(way, abs(step)), 0) & is_inside

    def _solved(self, index: Any, target: Any, j: Any, first: Any, last: Any) -> tuple[Any, Any] | None:
        """The same for any target."""
        if index.has(sp.Indexed):
            return None
        if index.is_polynomial(j) and abs(slope := index.diff(j)) == 1:
            at = sp.expand(j - (index - target) / slope)
            return at, self._at_most(first, at) & self._at_most(at, last)
        offset, wrap = index.as_independent(j, as_Add=True)
        if (
            isinstance(wrap, sp.Mod)
            and not (wrap.args[0] - j).has(j)
            and sp.expand(last - first + 1 - wrap.args[1]) == 0
        ):
            inside = target - offset
            at = sp.Mod(sp.expand(inside - (wrap.args[0] - j) - first), wrap.args[1]) + first
            return at, self._at_most(sp.S.Zero, inside) & self._at_most(inside, wrap.args[1] - 1)
        return None

    def _at_most(self, low: Any, high: Any) -> Any:
        gap = sp.expand(high - low)
        if gap.has(sp.Mod, sp.floor) and sp.expand(sp.Add(*map(self._least, sp.Add.make_args(gap)))).is_nonnegative:
            return sp.true
        if self.over is not None and (slope := gap.coeff(self.over[0])).is_Integer and slope != 0:
            index, first, last = self.over
            is_linear = not (gap - slope * index).has(index)
            if is_linear and sp.expand(gap.xreplace({index: first if slope > 0 else last})).is_nonnegative:
                return sp.true
            if abs(slope) == 1:
                return index >= index - gap if slope > 0 else index <= index + gap
        return sp.sympify(gap >= 0)

    def _least(self, term: Any) -> Any:
        """A lower bound for a multiple of a remainder, or of the site's row. Any other term is its own."""
        weight, part = term.as_coeff_Mul()
        if isinstance(part, sp.Mod) and part.args[1].is_positive:
            return sp.S.Zero if weight > 0 else weight * (part.args[1] - 1)
        if not isinstance(part, sp.floor) or self.over is None:
            return term
        index, first, last = self.over
        if not (slope := part.args[0].diff(index)).is_positive or slope.has(index):
            return term
        end = sp.expand(part.args[0].xreplace({index: first if weight > 0 else last}))
        whole = sp.Add(*(one for one in sp.Add.make_args(end) if one.is_integer))
        return weight * (whole + (-1 if weight < 0 and (end - whole).is_negative else sp.floor(end - whole)))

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
            if (single := self._single(guard, j, first, last)) is not None:
                at, holds = single
                value = (split(term, guard.__eq__)[1] * guard.args[0].expr).xreplace({j: at})
                totals.append(guarded(holds, value.replace(lambda one: isinstance(one, sp.Mod), _unwrapped)))
                continue
            ends, left = (first, last), [one for test in sp.And.make_args(guard.args[0].cond) for one in _bounds(test)]
            for test in left * 2:  # one edge of a band shows only beside the other
                if test in left and (narrowed := self._narrowed(test, j, *ends)) is not None:
                    ends = narrowed
                    left.remove(test)
            totals.append(
                SumAsWritten(split(term, guard.__eq__)[1] * guarded(sp.And(*left), guard.args[0].expr), (j, *ends))
            )
        return sp.Add(SumAsWritten(sp.Add(*plain), (j, first, last)), *totals)

    def _single(self, guard: Any, j: sp.Symbol, first: sp.Expr, last: sp.Expr) -> tuple[Any, Any] | None:
        """The one j that the row or the column of the site leaves, and the condition that the guard holds there."""
        tests = sp.And.make_args(guard.args[0].cond)
        for test in (one for one in tests if isinstance(one, sp.Eq) and not one.has(sp.Indexed, self.new, self.old)):
            index, target = test.args if test.lhs.has(j) else test.args[::-1]
            is_digit = index.has(j) and target.has(sp.Mod, sp.floor) and target.is_integer and not target.has(j)
            if is_digit and (found := self._solved(index, target, j, first, last)) is not None:
                return found[0], sp.And(found[1], *(one.xreplace({j: found[0]}) for one in tests if one != test))
        return None

    def _narrowed(self, test: sp.Basic, j: sp.Symbol, first: sp.Expr, last: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        """The part of a range on which a test holds, if it is evidently a range that does not run backwards."""
        if not isinstance(test, sp.Ge | sp.Le) or not (gap := sp.expand(test.gts - test.lts)).is_polynomial(j):
            return None
        if abs(slope := gap.diff(j)) != 1 or not (bound := sp.expand(j - gap / slope)).is_integer:
            return None
        lo, hi = (bound, last) if slope == 1 else (first, bound)
        if self._at_most(first, lo) & self._at_most(hi, last) is sp.true and self._at_most(lo - 1, hi) is sp.true:
            return lo, hi
        if self._at_most(lo, first) & self._at_most(last, hi) is sp.true:
            return first, last
        if (hi - lo).is_Integer and self._at_most(lo - 1, hi) & self._at_most(first - 1, last) is sp.true:  # a band
            return sp.Max(first, lo), sp.Min(last, hi)
        return None


def _bounds(test: Any) -> list[Any]:
    """a <= Min(b, c) is a <= b and a <= c."""
    if not isinstance(test, sp.Ge | sp.Le):
        return [test]
    highs = test.gts.args if isinstance(test.gts, sp.Min) else [test.gts]
    lows = test.lts.args if isinstance(test.lts, sp.Max) else [test.lts]
    return [test] if len(highs) == len(lows) == 1 else [low <= high for low in lows for high in highs]


def _pruned(term: Any, ends: Ends) -> Any:
    """Without the cases that the ranges around them settle."""
    if not term.has(sp.Piecewise):
        return term
    if isinstance(term, sp.Sum | sp.Product):
        inside = {index: pair for index, pair in ends.items() if index not in term.variables}
        inside |= {index: (first, last) for index, first, last in reversed(term.limits)}
        return term.func(_pruned(term.function, inside), *term.limits)
    if not isinstance(term, sp.Piecewise):
        return term.func(*(_pruned(part, ends) for part in term.args))
    settled = {}
    for test in sp.Tuple(*(case.cond for case in term.args)).atoms(sp.Ge, sp.Le):
        is_plain = not test.has(sp.Indexed) and (gap := test.gts - test.lts).is_integer and gap.is_polynomial()
        if is_plain and ((holds := is_never_negative(gap, ends)) or is_never_negative(-gap - 1, ends)):
            settled[test] = sp.sympify(holds)
    return sp.Piecewise(*((_pruned(case.expr, ends), case.cond.xreplace(settled)) for case in term.args))


def _digits(index: Any, ends: Ends) -> tuple[Any, Any, Any, Any] | None:
    """The row, the column, the width and the start, for start + width * row + column, with 0 <= column < width."""
    start, running = sp.expand_mul(index).as_independent(*ends, as_Add=True)
    if index.has(sp.Indexed) or not running.is_Add or len(running.args) != 2:
        return None
    for wide, column in running.args, running.args[::-1]:
        width, row = wide.as_independent(*ends, as_Add=False)
        width, row = (-width, -row) if width.is_negative else (width, row)
        first, last = (sp.S.Zero, column.args[1] - 1) if isinstance(column, sp.Mod) else ends.get(column, (0, sp.oo))
        is_grid = width != 1 and width.is_positive and all(one.is_integer for one in (width, row, column, start))
        if is_grid and not sp.Tuple(first, last).has(*ends) and sp.expand(width - 1 - last + first).is_nonnegative:
            return row, column - first, width, start + first
    return None


def _stride(index: Any, j: Any) -> Any:
    """The step of an index that is linear in j, if it is a whole number other than 0, 1 or -1."""
    offset, moving = sp.expand_mul(index).as_independent(j, as_Add=True)
    step = moving / j
    return step if step.is_Integer and abs(step) > 1 and not offset.has(sp.Indexed) else None


def _residue(gap: Any, ring: Any) -> Any:
    """A shorter term that differs from it by a multiple of the ring's length."""
    terms = []
    for term in sp.Add.make_args(sp.expand(gap)):
        weight, wrap = term.as_independent(sp.Mod, as_Add=False)
        is_wrap = isinstance(wrap, sp.Mod) and wrap.args[1] == ring and weight.is_integer
        terms.append(weight * wrap.args[0] if is_wrap else term)
    return sp.Add(*(term for term in sp.Add.make_args(sp.expand(sp.Add(*terms))) if not (term / ring).is_integer))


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
