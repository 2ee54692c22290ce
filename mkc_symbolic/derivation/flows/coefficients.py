"""The signs that a flow's theorem asks for: no negative rate, and no negative direction of a variance."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.context import Context, conjuncts, guarded, typed
from ...analysis.forms.shortest import factored
from ...analysis.pieces.nonzero import point_text
from ...analysis.positivity import negative_at, proved_nonnegative
from ...analysis.probing import sample_points
from ...analysis.twins import Twins
from ...bounded import attempt
from ...errors import InputError, TimeLimit
from ...limits import SYMPY_SECONDS
from ...terms import Between, Binder, Int, MeasureSpace, Steps, free
from ..factors import Factors
from ..work import Work

Variance = Mapping[tuple[sp.Symbol, sp.Symbol], sp.Expr]  # the entries that are not 0, by their pair of variables
_ALL_MINORS = 4  # rows of a block of the variance; of a larger one, the leading minors are tried
_EXTREMES = [way * sp.Integer(10) ** power for power in (9, -9) for way in (1, -1)]
_NOT_NEGATIVE = "positive", "nonnegative", "zero"


def require_rate(rate: sp.Expr, happens: sp.Basic, work: Work) -> None:
    """A rate matters only where its jump ``happens``."""
    if not rate.is_Number:
        _require(rate, happens, f"the rate {work.twins.outward(rate)} of a jump", "Abs or Max(0, ...)", work)


def require_variance(variance: Variance, work: Work) -> None:
    diagonal = dict.fromkeys(entry for (row, column), entry in variance.items() if row == column)
    for entry in diagonal:
        _require(entry, sp.true, f"the variance {work.twins.outward(entry)}", "its square", work)
    for block in _blocks(variance):
        matrix = sp.Matrix([[variance.get((row, column), 0) for column in block] for row in block])
        if matrix.free_symbols or matrix.is_positive_semidefinite is not True:
            _require_semidefinite(matrix, work)


def _blocks(variance: Variance) -> list[list[sp.Symbol]]:
    """The groups of two or more variables whose noises are correlated."""
    pairs = [pair for pair in variance if pair[0] != pair[1]]
    return sp.utilities.iterables.connected_components((list(dict.fromkeys(sp.flatten(pairs))), pairs))


def _require_semidefinite(matrix: sp.Matrix, work: Work) -> None:
    rows, region = range(matrix.rows), work.problem.region
    what, remedy = "the minor {} of the variance", "a positive semidefinite matrix, such as L * L.T"

    def minors(choices: list[list[int]]) -> list[sp.Expr]:
        return [factored(sp.expand(matrix.extract(chosen, chosen).det(method="berkowitz"))) for chosen in choices]

    sizes = range(2, matrix.rows + 1 if matrix.rows <= _ALL_MINORS else 3)
    found = minors([list(chosen) for size in sizes for chosen in combinations(rows, size)])
    if matrix.rows > _ALL_MINORS:
        try:
            leading = attempt(minors, [list(range(size + 1)) for size in rows], seconds=SYMPY_SECONDS)
        except TimeLimit:
            leading = []
        if leading and all(map(region.is_positive, leading)):
            return
        found += leading
        work.journal.cannot_tell("sign", "the variance is positive semidefinite on the whole support")
    for minor in dict.fromkeys(found):
        _require(minor, sp.true, what.format(work.twins.outward(minor)), remedy, work)


def _require(term: sp.Expr, guard: sp.Basic, what: str, remedy: str, work: Work) -> None:
    """Refuse a term that is negative somewhere whatever its constants are, and list one that may be."""
    if term.is_Rational and term >= 0:
        return
    region, calls = work.problem.region, term.atoms(AppliedUndef)
    signs = {call: sp.Dummy(real=True, nonnegative=work.twins.outward(call).is_nonnegative or None) for call in calls}
    plain = term.xreplace(signs)
    if _is_not_negative(plain, region.given(guard)):
        return
    tests = [test for test in conjuncts(work.problem.alive) if free(test) & free(term)]
    subject = guarded(sp.And(guard, *tests), plain)
    facts = tuple(region.facts(subject))
    if proved_nonnegative(subject, facts):
        return
    statement, constants = sp.Ge(term, 0, evaluate=False), free(subject) - region.spaces.keys()
    if not calls and (point := _always_negative(subject, constants, region)) is not None:
        place = point_text(work.twins.outward_point(point))
        raise InputError(f"{what} is negative{place and ' at ' + place}: mend it, or use {remedy}")
    if not calls and free(term).isdisjoint(region.spaces) and guard is sp.true:
        work.journal.where[statement] = None
        work.journal.needs("sign", f"{what} is not negative", statement)
    else:
        work.journal.cannot_tell("sign", f"{what} is never negative on the support", statement)


def _is_not_negative(term: sp.Expr, region: Context) -> bool:
    if (states := region.states(free(term))) is not None:
        return all(term.xreplace(state).is_nonnegative for state in states)
    return region.sign(term) in _NOT_NEGATIVE


def _always_negative(term: sp.Expr, constants: frozenset[sp.Basic], region: Context) -> dict[sp.Basic, sp.Expr] | None:
    """A point at which the term is negative, if there is one for each value that is tried for the constants."""
    facts, found = region.facts(term), None
    constants = constants.union(*map(free, facts)) - region.spaces.keys()
    for values in _settings(constants, [fact for fact in facts if free(fact) <= constants]):
        instance = term.xreplace(values)
        own = tuple(fact.xreplace(values) for fact in facts if not free(fact) <= constants)
        states = region.states(free(instance), limit=1024)
        if states is not None:
            point = next((state for state in states if instance.xreplace(state).is_negative), None)
        else:
            point = negative_at(instance, own)
        if point is None or not instance.xreplace(point).is_negative:
            return None
        found = found or point | values
    return found


def _settings(constants: frozenset[sp.Basic], facts: list[sp.Basic]) -> Iterator[dict[sp.Basic, sp.Expr]]:
    if not facts and len(constants) == 1:
        (symbol,) = constants
        known = symbol.assumptions0.items()
        yield from ({symbol: one} for one in _EXTREMES if all(getattr(one, f"is_{name}") == so for name, so in known))
    yield from sample_points(constants, tuple(facts), 1 + 15 * len(constants), generic=True) if constants else [{}]


@dataclass
class AnyLength:
    """Signs that hold at every length of a vector: an entry is any point of its support, and a sum has only a sign."""

    base: sp.IndexedBase
    entry: MeasureSpace
    where: sp.Basic
    spaces: dict[sp.Symbol, MeasureSpace] = field(default_factory=dict)
    _names: dict[sp.Basic, sp.Symbol] = field(default_factory=dict)

    def over(self, index: sp.Symbol, first: sp.Expr, last: sp.Expr) -> None:
        self.ranging(index, Steps(self.plain(first), self.plain(last)))

    def ranging(self, symbol: sp.Basic, space: MeasureSpace) -> sp.Symbol:
        name = self._names[symbol] = typed(str(symbol), space, sp.Dummy)
        self.spaces[name] = space
        return name

    def plain(self, term: sp.Basic) -> sp.Basic:
        if term in self._names:
            return self._names[term]
        if isinstance(term, sp.Indexed) and term.base == self.base:
            return self.ranging(term, self.plain(self.entry))
        if isinstance(term, sp.Sum | sp.Product):
            sign = self.sign(term.function)
            is_full = isinstance(term, sp.Product) or all((hi - lo).is_nonnegative for _, lo, hi in term.limits)
            facts = {"positive" if is_full and sign == "positive" else "nonnegative": True}
            facts = facts if sign in _NOT_NEGATIVE else {}
        elif isinstance(term, Int) and isinstance(term.space, Between | Steps) and self._is_full(term):
            facts = {"positive": True}
        elif isinstance(term, sp.Symbol | sp.Indexed | AppliedUndef | Binder | sp.Integral):
            facts = {name: True for name in ("positive", "nonnegative", "integer") if getattr(term, f"is_{name}")}
        else:
            return term.func(*map(self.plain, term.args)) if term.args else term
        return self._names.setdefault(term, sp.Dummy(real=True, **facts))

    def _is_full(self, total: Int) -> bool:
        return bool((total.space.hi - total.space.lo).is_extended_positive) and self.is_positive(total.body)

    def sign(self, term: sp.Expr, alive: sp.Basic = sp.true) -> str | None:
        plain, where = self.plain(term), conjuncts(self.plain(self.where))
        return Context(self.spaces, where).given(alive).sign(plain)

    def is_positive(self, term: sp.Expr) -> bool:
        return self.sign(term) == "positive"

    def is_not_negative(self, term: sp.Expr, model: sp.Expr) -> bool:
        """Wherever the model is not 0."""
        cases = sp.Mul(*(one for one in sp.Mul.make_args(model) if isinstance(one, sp.Piecewise | sp.Heaviside)))
        return self.sign(term, Factors(self.plain(cases), self.spaces, (), Twins((), ())).alive) in _NOT_NEGATIVE
