"""What integration by parts needs of a model under a diffusion, tested on the model's own members.

The term that it leaves at an edge or a kink is p times the variance times the score. Only its dependence on the
parameters matters, so the flux tested is q times the derivative of that product in each parameter. At the ends of a
variable's own range that is a limit; on any other surface it is measured, in ``fluxes``.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any, Literal

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from ...analysis import signs
from ...analysis.context import Context, conjuncts
from ...analysis.forms.logarithms import Logarithms
from ...analysis.forms.shortest import factored, length
from ...bounded import within
from ...errors import Inconclusive, InputError
from ...limits import TRIAL_STEPS
from ...notation import in_matrices
from ...supports import Period, repeated
from ...terms import Eq as Equals
from ...terms import FromLeft, FromRight, Lim, free
from ..derivatives import derivative
from ..factors import Factors
from ..journal import Condition, Journal, open_condition
from ..work import Work
from .breaks import Gap, gaps_of, unknown_functions
from .coefficients import Variance
from .fluxes import Gauge, Measured

_SHORT_SCORE = 50  # nodes; the flux of a longer one is measured at infinity, since its limit is slow to find
_CAUSES = {
    "moving edge": "the edge {} of the support moves with the parameters",
    "edge": "the boundary term of integration by parts does not vanish at the edge {}",
    "step": "the model is not continuous at {}",
    "kink": "the model has a kink at {}, where its score jumps",
}
NO_MEMBER = "no member of the model meets the conditions of this diffusion"
NO_MEND = (
    "No variance that is free of the parameters was found to mend it: use Conditional with Gaussian noise, or "
    "Likelihood()"
)
OPEN_FACES = open_condition("boundary", "the boundary term vanishes at each face on the model's own members")
Wanted = Literal["all", "needs", "faults"]  # the findings that will be kept; a doubt counts as a fault
Rows = dict[sp.Symbol, dict[sp.Symbol, sp.Expr]]
Wording = Callable[[Mapping[sp.Expr, sp.Expr]], str | None]  # a variance for each entry, as a Diffusion's arguments


@dataclass(frozen=True)
class Fault:
    """A condition that no member of the model meets. A power of ``mend`` in the variance of ``variables`` may."""

    text: str
    variables: tuple[sp.Symbol, ...] = ()
    mend: sp.Expr | None = None


Finding = Fault | Condition


def check_boundaries(variance: Variance, work: Work, wording: Wording | None = None) -> None:
    """List the conditions, or refuse with a variance that works."""
    rows: Rows = defaultdict(dict)
    for (var, other), entry in variance.items():
        rows[var][other] = entry
    if work.is_checked:  # only the listing is left
        findings: list[Finding] = [one for ends in _ends(rows, work.problem, "needs") for one in ends.findings()]
        findings = [one for one in findings if isinstance(one, Condition) and not one.is_open]
    else:
        findings = list(_findings(dict(rows), work.problem, "faults" if work.is_short else "all"))
    if faults := [one for one in findings if isinstance(one, Fault)]:
        raise InputError(_refusal(dict(rows), faults, work, wording))
    _list(findings, work.journal)


def list_face(variance: Variance, work: Work, has_face: bool) -> None:
    """For one entry of a point of a surface. The other entries may matter, so a fault is only a doubt."""
    findings: list[Finding] = []
    for (var, _), entry in variance.items() if has_face else ():
        local = work.problem.around([var], entry)
        if (rough := _rough_at_zero(var, local)).has(var):
            findings += Ends(var, {var: entry}, replace(local, density=rough), is_face=True).findings()
    _list([OPEN_FACES if isinstance(one, Fault) else one for one in findings], work.journal)


def _rough_at_zero(var: sp.Symbol, local: Factors) -> sp.Expr:
    """Without the factors that are smooth and positive at 0, where the variance times their score vanishes."""

    def is_rough(term: sp.Expr) -> bool:
        return any(var in free(gap.term) for gap in gaps_of(term))

    kept = []
    for factor in sp.Mul.make_args(local.density):
        if isinstance(factor, sp.exp):
            kept.append(sp.exp(sp.Add(*filter(is_rough, sp.Add.make_args(factor.exp)))))
        elif is_rough(factor) or not local.region.is_positive(factor.xreplace({var: sp.S.Zero})):
            kept.append(factor)
    return sp.Mul(*kept)


def _list(findings: list[Finding], journal: Journal) -> None:
    journal.supposes(
        "smoothness",
        "the model, the data density and the variance are twice differentiable, and both densities are positive",
    )
    journal.supposes(
        "integrability", "the squared scores of the data and of the model, weighted by the variance, have finite means"
    )
    for one in (one for one in findings if isinstance(one, Condition)):
        is_of_lemma = one.kind == "boundary" and not one.is_open and not isinstance(one.statement, Boolean)
        (journal.summaries if is_of_lemma else journal.conditions)[one] = None


def _ends(rows: Rows, problem: Factors, wanted: Wanted) -> list["Ends"]:
    return [Ends(var, row, problem.around([var, *row], *row.values()), wanted) for var, row in rows.items()]


def _findings(rows: Rows, problem: Factors, wanted: Wanted = "all") -> Iterator[Finding]:
    return chain(*(ends.findings() for ends in _ends(rows, problem, wanted)), _inside(rows, problem))


def _refusal(rows: Rows, faults: list[Fault], work: Work, wording: Wording | None) -> str:
    cause = f"{NO_MEMBER}: {faults[0].text}"
    mended, is_open = _mended(rows, faults, work.problem)
    if mended is None:
        return f"{cause}. {NO_MEND}"
    outward, works = work.twins.outward, "may work" if is_open else "works"
    if wording and (arguments := wording({outward(var): outward(row[var]) for var, row in mended.items()})):
        return f"{cause}. Diffusion({arguments}) {works}"
    if work.at_data:
        entry = outward(next(iter(next(iter(mended.values())).values())))
        return f"{cause}. A variance of {entry} in each coordinate {works}: pass it to Diffusion, with over="
    variables = list(map(work.inward, work.model.variables))
    matrix = [[work.twins.outward(mended.get(i, {}).get(j, sp.S.Zero)) for j in variables] for i in variables]
    diagonal = [row[n] for n, row in enumerate(matrix)]
    advice = matrix if any(row.keys() - {var} for var, row in mended.items()) else diagonal
    advice = diagonal[0] if advice is diagonal and len(set(diagonal)) == 1 else advice
    return f"{cause}. Diffusion(variance={_shown(advice)}) {works}"


def _shown(advice: Any) -> object:
    return list(map(_shown, advice)) if isinstance(advice, list) else in_matrices(advice)


def _mended(rows: Rows, faults: list[Fault], problem: Factors) -> tuple[Rows | None, bool]:
    """The simplest variance that leaves no fault, and if possible no condition; and whether it leaves one open."""
    passing: list[tuple[Rows | None, bool]] = []
    for candidate in _candidates(rows, faults, problem.periods):
        findings = []
        for finding in _findings(candidate, problem):
            if isinstance(finding, Fault):
                break
            findings.append(finding)
        else:
            passing.append((candidate, any(one.is_open for one in findings)))
            if not any(one.is_open or isinstance(one.statement, sp.Rel) for one in findings):
                return passing[-1]
    return min(passing, key=lambda pair: pair[1], default=(None, False))


def _candidates(rows: Rows, faults: list[Fault], periods: Mapping[sp.Symbol, Period]) -> Iterator[Rows]:
    if any(free(entry) & rows.keys() for row in rows.values() for entry in row.values()):
        yield {var: {var: sp.S.One} for var in rows}
    mendable = [(fault.mend, fault.variables) for fault in faults if fault.mend is not None]
    if len(mendable) < len(faults):
        return
    is_diagonal = all(row.keys() == {var} for var, row in rows.items())
    mends = {var: {mend for mend, variables in mendable if var in variables or not is_diagonal} for var in rows}
    for var in mends.keys() & periods.keys():  # at the seam, another factor may vanish already
        seam = periods[var].vanishing_at(var, periods[var].hi)
        if any(mend.xreplace({var: periods[var].hi}) == 0 for mend in mends[var] - {seam}):
            mends[var].discard(seam)
    for power in 1, 2, 3, 4:
        yield {var: {to: entry * sp.Mul(*mends[var]) ** power for to, entry in rows[var].items()} for var in rows}


def _inside(rows: Rows, problem: Factors) -> Iterator[Finding]:
    """What happens at kinks, steps, poles and edges, other than the fixed ends of each variable's range."""
    spaces, twins = problem.spaces, problem.twins
    entries = sp.Tuple(*dict.fromkeys(entry for row in rows.values() for entry in row.values()))
    slanted = [
        Gap(var - end, True) for var, space in spaces.items() for end in space.args if not free(end).isdisjoint(spaces)
    ]
    for call in unknown_functions(sp.Tuple(problem.density, entries)):
        if free(call) & rows.keys():
            yield open_condition("smoothness", f"{twins.outward(call)} is smooth on the whole support")
    own, measured = [*slanted, *gaps_of(problem.density)], {}
    for gap in dict.fromkeys([*own, *gaps_of(entries)]):
        if not (crossing := [var for var in rows if var in free(gap.term)]):
            continue
        moved = [var for var in spaces if var in free(gap.term) or any(var in rows[one] for one in crossing)]
        local = problem.around(moved, *(entry for var in crossing for entry in rows[var].values()))
        if gap not in slanted and is_never_met(gap, local):
            continue
        gauge = Gauge(local, {var: rows[var] for var in crossing})
        if (key := _shape(gap, gauge)) not in measured:
            measured[key] = gauge.across(gap)
        mend = None if twins.depends(gap.term) else _vanishing(gap.term, local)
        yield finding_of(measured[key], place_of(gap.term, local), tuple(crossing), mend, gap in own)


def is_never_met(gap: Gap, local: Factors) -> bool:
    """On the whole of the ranges, for the edge of the model's zeros is a surface too."""
    ranges = Context(local.spaces, local.where)
    return ranges.sign(gap.term) in ("positive", "negative")


def _shape(gap: Gap, gauge: Gauge) -> tuple[object, ...]:
    """The same for surfaces that differ only in the names of their symbols."""
    local = gauge.local
    entries = (sp.Tuple(var, *pair) for var, row in gauge.rows.items() for pair in row.items())
    whole = sp.Tuple(gap.term, local.density, *entries, *(sp.Tuple(*pair) for pair in local.spaces.items()))
    constants = sp.ordered(free(whole) - local.spaces.keys() - free(sp.Tuple(*local.where)))
    symbols = [*local.spaces, *constants]
    places = {symbol: sp.Symbol(f"\0{n}", **symbol.assumptions0) for n, symbol in enumerate(symbols)}
    return (
        gap.is_switch,
        whole.xreplace(places),
        *((local.twins.depends(one), local.periods.get(one)) for one in symbols),
    )


def _linear_root(gap: sp.Expr, local: Factors) -> tuple[sp.Symbol, sp.Expr] | None:
    var, *others = free(gap) & local.spaces.keys()
    if others or not gap.is_polynomial(var) or var in free(slope := gap.diff(var)):
        return None
    return var, sp.expand(var - gap / slope)


def place_of(gap: sp.Expr, local: Factors) -> str:
    left, right = map(local.twins.outward, _linear_root(gap, local) or (gap, sp.S.Zero))
    return f"{left} = {right}"


def _vanishing(gap: sp.Expr, local: Factors) -> sp.Expr:
    """A term that is 0 on the surface, and not negative on the support."""
    if (root := _linear_root(gap, local)) is not None:
        gap = root[0] - root[1]
        if root[0] in local.periods:
            return local.periods[root[0]].vanishing_at(*root)
    sign = local.region.sign(gap)
    return gap if sign in ("positive", "nonnegative") else -gap if sign in ("negative", "nonpositive") else gap**2


def finding_of(
    reading: Measured, place: str, variables: tuple[Any, ...], mend: Any, is_of_model: bool = True
) -> Finding:
    text = f"the data density times the variance times the score is continuous at {place}"
    if reading == "fine":
        return Condition("smoothness", text)
    if reading not in _CAUSES:
        why = "it is for some values of the symbols, and not for others" if reading == "for some" else ""
        return open_condition("smoothness", f"{text} on the model's own members{why and f' ({why})'}")
    cause = _CAUSES[reading] if is_of_model else "the variance has a step or a pole at {}"
    return Fault(cause.format(place), variables, mend)


def _without_weaker(findings: list[Finding]) -> list[Finding]:
    """Of one end. A bound such as c + 1 > 0 says nothing beside c > 0."""
    bounds = ((one, getattr(one, "statement", None)) for one in findings)
    margins = {one: bound.gts - bound.lts for one, bound in bounds if isinstance(bound, sp.Gt | sp.Lt)}
    weaker = {one for one, margin in margins.items() if any((margin - other).is_positive for other in margins.values())}
    return [one for one in findings if one not in weaker]


@dataclass(frozen=True)
class Ends:
    var: Any
    row: dict[Any, Any]  # of the variance
    local: Factors
    wanted: Wanted = "all"
    is_face: bool = False  # only the lower end is a boundary

    @property
    def _name(self) -> str:
        return str(self.local.twins.outward(self.var).name)

    @property
    def _gauge(self) -> Gauge:
        return Gauge(self.local, {self.var: self.row})

    def findings(self) -> Iterator[Finding]:
        """Each fault at the ends of the variable's range, and each condition that some members may meet."""
        if self.local.twins.depends(self.local.spaces[self.var]):
            yield Fault(f"the boundary of the support of {self._name} moves with the parameters")
        else:
            period = self.local.periods.get(self.var)
            findings = self._on_a_turn(period) if period else self._at_ends()
            yield from _without_weaker(list(findings)) if self.is_face else findings

    def _limit(self, term: Any, point: Any, side: str) -> Any:
        if self.var not in free(term):
            return term
        try:
            facts = [fact for fact in self.local.region.facts(term, point) if self.var not in free(fact)]
            return within(TRIAL_STEPS, signs.limit, term, self.var, point, side, facts)
        except Inconclusive:
            return None

    def _on_a_turn(self, period: Period) -> Iterator[Finding]:
        def repeats(term: sp.Basic) -> bool:
            return repeated(term, {self.var: period}) == term

        whole, periodic = (
            sp.Tuple(self.local.density, *self.row.values()),
            f"period {period.length_text} in {self._name}",
        )
        yield Condition("boundary", f"the densities, the variance and their derivatives have {periodic}")
        if loose := [call for call in sp.ordered(whole.atoms(AppliedUndef)) if not repeats(call)]:
            call = self.local.twins.outward(loose[0])
            yield open_condition("boundary", f"{call} has {periodic}: make it a function of cos and sin")
        elif not repeats(whole) or any(self.var in free(gap.term) for gap in gaps_of(whole)):
            place, mend = f"{self._name} = {period.seam_text}", period.vanishing_at(self.var, period.hi)
            yield finding_of(
                self._gauge.at_seam(self.var), place, (self.var,), mend, all(map(repeats, self.row.values()))
            )

    def _is_reached(self, end: sp.Expr, side: str) -> bool:
        """Whether the support has a face at this end. One that depends on other variables is measured apart."""
        spaces, region = self.local.spaces, Context(self.local.spaces, self.local.where)
        if not free(end).isdisjoint(spaces):
            return False
        rooms = [space.hi - space.lo for space in spaces.values() if self.var in free(space)]
        rooms += [
            test.gts - test.lts
            for test in conjuncts(self.local.alive)
            if isinstance(test, sp.Gt | sp.Ge | sp.Lt | sp.Le)
        ]
        for room in (room for room in rooms if self.var in free(room) and not room.has(sp.oo, -sp.oo)):
            left = self._limit(room, end, side)
            is_flat = len(free(room) & spaces.keys()) == 1 and room in [s.hi - s.lo for s in spaces.values()]
            if left is -sp.oo or (left == 0 and is_flat):
                return False
            if left not in (None, 0, sp.oo) and region.sign(left) in ("negative", "nonpositive"):
                return False
        return True

    @cached_property
    def _readings(self) -> Callable[[sp.Expr], Measured]:
        return cache(partial(self._gauge.at_end, self.var))

    def _is_plainly_fine(self, end: sp.Expr, side: str) -> bool:
        """Whether it shows without the score that no flux is left. The limit of a long formula is slow to find."""
        density, entries = self.local.density, self.row.values()
        if sp.Tuple(density, *entries).has(AppliedUndef):
            return False
        if end.is_infinite:
            is_quick = isinstance(density, sp.exp) and density.exp.is_polynomial(self.var)
            return not is_quick and self._readings(end) == "fine"
        is_smooth = isinstance(density, sp.exp) and not gaps_of(density) and not unknown_functions(density)
        return is_smooth and all(self._limit(entry, end, side) == 0 for entry in entries)

    def _at_ends(self) -> Iterator[Finding]:
        twins, space, name = self.local.twins, self.local.spaces[self.var], self._name
        sides = [(space.lo, "+")] if self.is_face else [(space.lo, "+"), (space.hi, "-")]
        ends = [(end, side) for end, side in sides if self._is_reached(end, side)]
        if self.wanted == "faults" and all(self._is_plainly_fine(*end) for end in ends):
            return
        energy = Logarithms(self.local.region, twins.depends).of(self.local.positive)
        scores = {other: derivative(energy, other) for other in dict.fromkeys([self.var, *self.row])}
        current = sp.Add(*(entry * scores[other] for other, entry in self.row.items()))
        symbols = [symbol for symbol in sp.ordered(free(current)) if twins.depends(symbol)]
        taken = {call.name for call in current.atoms(AppliedUndef)}
        data = sp.Function("p" + "'" * sum(one.rstrip("'") == "p" for one in taken), real=True)(*self.local.spaces)
        shown = factored(current) if self.wanted != "faults" and length(current) <= _SHORT_SCORE else current
        for end, side in ends:
            term = Lim(data * shown, self.var, FromRight if side == "+" else FromLeft, end)
            yield Condition("boundary", f"the boundary term vanishes as {name} → {twins.outward(end)}", Equals(term, 0))
        score, undecided = scores[self.var], {}
        is_long = length(score) > _SHORT_SCORE and not score.is_polynomial(self.var)
        if is_long and symbols and all(end.is_infinite for end, _ in ends):  # no slope is needed to measure it
            symbols, undecided = [], dict.fromkeys(end for end, _ in ends)
        for slope in dict.fromkeys(derivative(current, symbol) for symbol in symbols):
            left = []
            for end, side in ends:
                vanishes = None if end.is_infinite and is_long else self._vanishes(score, slope, end, side)
                if vanishes is None and end.is_infinite:
                    undecided[end] = None
                elif vanishes in (None, sp.false):
                    left.append((end, self._limit(self.local.positive * slope, end, side)))
                elif vanishes is not sp.true:
                    text = (
                        f"the model's own members meet the boundary condition at {name} = {twins.outward(end)} only if"
                    )
                    yield Condition("boundary", text, vanishes)
            left = [(end, flux) for end, flux in left if flux != 0]
            if left and None not in (fluxes := [flux for _, flux in left]):
                net = fluxes[0] - sum(fluxes[1:]) if all(f.is_finite is not False for f in fluxes) else sp.oo
                if self._is_never_zero(net):
                    yield from self._faults([end for end, _ in left])
                if net == 0 or self._is_never_zero(net):
                    continue
            undecided |= dict.fromkeys(end for end, _ in left)
        if self.wanted == "needs":
            return
        is_trained = any(twins.depends(call.func(0)) for call in current.atoms(AppliedUndef))
        for end, side in ends:
            text = f"the boundary term vanishes as {name} → {twins.outward(end)} on the model's own members"
            if (
                is_trained
                and not end.is_infinite
                and any(self._limit(one, end, side) != 0 for one in self.row.values())
            ):
                yield open_condition("boundary", f"{text}: a variance that is 0 there is safer")
            elif end in undecided and not current.has(AppliedUndef):
                if (reading := self._readings(end)) in _CAUSES:
                    yield from self._faults([end])
                elif reading != "fine":
                    yield open_condition("boundary", text)

    def _faults(self, ends: list[sp.Expr]) -> Iterator[Fault]:
        places = " and ".join(f"{self._name} = {self.local.twins.outward(end)}" for end in ends)
        for end in ends:
            distance = self.var - end if end == self.local.spaces[self.var].lo else end - self.var
            yield Fault(
                _CAUSES["edge"].format(places), (self.var,), 1 / (1 + self.var**2) if end.is_infinite else distance
            )

    def _vanishes(self, score: Any, slope: Any, end: Any, side: str) -> Any:
        """The condition on the power of the flux at an end, or None if there is none to tell."""
        if slope == 0:
            return sp.true
        if end.is_infinite and score.is_polynomial(self.var) and score != 0 and slope.is_rational_function(self.var):
            return sp.true  # the tails of a density with this score fall faster than any power
        distance = self.var if end.is_infinite else self.var - end
        power = self._limit(factored(distance * (score + derivative(slope, self.var) / slope)), end, side)
        if power is None or power.has(sp.nan, sp.AccumBounds, sp.Piecewise):
            return None
        if self.is_face and not free(power).isdisjoint(self.local.spaces):  # the other entries mostly cancel
            power = sp.cancel(power)
        power = -power if end.is_infinite else power
        return self.local.region.decided(power > 0) if power.is_finite is not False else sp.sympify(power == sp.oo)

    def _is_never_zero(self, term: Any) -> bool:
        """Not 0, but for special values of the symbols."""
        if term.has(sp.oo, -sp.oo):
            return term.is_infinite is True
        if term == 0 or term.has(sp.Piecewise, sp.nan, sp.zoo):
            return False
        return self.local.region.violation(sp.Eq(term, 0)) is not None
