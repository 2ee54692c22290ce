"""Whether a formula or a table is a density: real, not negative, and of mass 1. One that is not is refused."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NoReturn

import sympy as sp

from ..analysis.abstract import has_undefined
from ..analysis.integrate import added, total
from ..analysis.pieces.nonzero import point_text
from ..analysis.positivity import evidently_nonnegative, opaque_parts, probed_fault, proved_nonnegative, searched_fault
from ..analysis.probing import sample_points
from ..analysis.setting import Facts, Setting, membership
from ..bounded import run
from ..errors import Inconclusive, InputError
from ..inputs import condition, one_symbol_per_name
from ..numerics.wording import text
from ..supports import Period, Supports, as_support, periods_of, vector_lengths
from ..supports.tables import Table, list_states, state_count, value_at
from ..symbols import unknowns
from ..verdict import Verdict
from .implied_restrictions import all_of
from .rounding import Rounding
from .unit_mass import is_near_one, unit_mass

Matrix = list[list[sp.Expr]]
_LISTED = 512  # states up to which a normalised formula is checked at each
_STRENGTH = ("proved", "conditional", "numeric", "unknown")


def weakest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: _STRENGTH.index(verdict.status))


def by_definition(claim: str) -> Verdict:
    return Verdict("proved", f"{claim} by definition", unchecked=(f"it is assumed that {claim}",))


def validate(
    expr: Any,
    supports: Supports,
    given: Supports,
    normalized: bool,
    where: Any,
    timeout: float | None,
    rounding: Rounding,
    implied: Any = sp.true,
) -> tuple[sp.Expr, Verdict]:
    """The formula, rescaled if its mass is 1 but for rounding, and its validity. A kernel has variables ``given``."""
    everything = {**given, **supports}
    if expr.has(sp.DiracDelta) and not given:
        raise InputError("a point mass has no density: declare a discrete support, such as a FiniteSet")
    if expr == 0:
        raise InputError("the density is zero everywhere, so its mass is 0")
    entries = (as_support(support).entry for support in everything.values())
    plain = not periods_of(everything) and not any(entry.typed.free_symbols for entry in entries)
    if not normalized and plain and evidently_nonnegative(expr, everything):
        return expr, Verdict("proved", "it is not negative; its mass is left open")
    try:
        mass, verdict = run(_validate, expr, supports, given, normalized, where & implied, rounding, timeout=timeout)
    except Inconclusive as reason:
        return expr, Verdict("unknown", f"it could not be checked: {reason}")
    return _divided(expr, mass), _supposing(verdict, implied)


def _divided(expr: sp.Expr, mass: sp.Expr) -> sp.Expr:
    """``mass`` may be a Piecewise with a branch for each row of a kernel."""
    if mass == 1:
        return expr
    if isinstance(mass, sp.Piecewise):
        return expr * sp.Piecewise(*((1 / value, row) for value, row in mass.args))
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((_divided(value, mass), test) for value, test in expr.args))
    return sp.Add(*(term / mass for term in sp.Add.make_args(expr)))


def _supposing(verdict: Verdict, implied: Any) -> Verdict:
    if implied is sp.true:
        return verdict
    status = "conditional" if verdict.status == "proved" else verdict.status
    return replace(verdict, status=status, hypotheses=(*verdict.hypotheses, *sp.ordered(sp.And.make_args(implied))))


class _Check:
    """The checks of one declaration, and the words of their refusals."""

    def __init__(self, terms: list[Any], supports: Supports, given: Supports, where: Any, rounding: Rounding) -> None:
        self.setting = Setting(terms, {**given, **supports}, where)
        self.variables = {self.setting.inward(variable) for variable in (*given, *supports)}
        self.noun = "kernel" if given else "density"
        self.tolerance = rounding.tolerance
        self.rounded: dict[tuple[tuple[sp.Symbol, sp.Expr], ...], sp.Expr] = {}  # by row, the masses that are nearly 1

    def refuse(self, fault: str, point: dict[Any, Any], fix: str = "") -> NoReturn:
        parameters = [str(symbol) for symbol in point if symbol not in self.variables]
        if parameters:
            fix = (
                f"If {', '.join(parameters)} cannot take such values, say so with an assumption such as "
                f"Symbol({parameters[0]!r}, positive=True), or with where=. {fix}"
            )
        place = f" at {point_text(point)}" if point else ""
        raise InputError(f"the {self.noun} {fault}{place}. {fix}".rstrip())

    def allows(self, point: dict[Any, Any]) -> bool:
        return sp.sympify(self.setting.where.xreplace(point)) is sp.true or not self.setting.where.has(sp.Or, sp.Not)

    def sign(self, term: Any, facts: Facts, state: dict[Any, Any], supports: Supports) -> Verdict:
        if evidently_nonnegative(term, {}):
            return Verdict("proved")
        hidden, more = opaque_parts(term.replace(sp.DiracDelta, lambda *_: sp.Dummy(positive=True)), supports)
        if proved_nonnegative(hidden, facts + more):
            return Verdict("proved")
        if has_undefined(term) or term.has(sp.Indexed, sp.DiracDelta):
            if term.has(sp.I):
                self.refuse("is not real: it holds the imaginary unit", state)
            return Verdict("unknown", "its sign depends on a function or a sum that is not known")
        found = probed_fault(term, facts) or searched_fault(term, facts)
        if found and self.allows(found[0]):
            self.refuse(f"is {found[1]}", {**state, **found[0]})
        return Verdict("unknown", "no point was found where it is negative, but no proof that there is none")

    def mass(self, mass: Any, facts: Facts, state: dict[Any, Any]) -> Verdict:
        verdict = unit_mass(mass, facts)
        if verdict.status != "refuted":
            return verdict
        if self.tolerance and is_near_one(mass, facts, self.tolerance):
            self.rounded[tuple(state.items())] = self.setting.outward(mass)
            return Verdict("proved")
        if not self.allows(witness := dict(verdict.witness or {})):
            return Verdict("unknown", "its mass is not 1 everywhere, and `where` is too intricate to settle that")
        if self.noun == "kernel":
            self.refuse(f"has a row of mass {verdict.reason}, not 1,", {**state, **witness}, "Each row must sum to 1.")
        fix = "" if verdict.reason == "oo" else "If it is known only up to its mass, pass normalized=False."
        self.refuse(f"has mass {verdict.reason}, not 1" + "," * bool(witness), witness, fix)

    def divisor(self) -> sp.Expr:
        """What the formula must be divided by for its mass to be exactly 1."""
        outward = self.setting.outward
        rows = [(mass, sp.And(*(sp.Eq(outward(v), s) for v, s in row))) for row, mass in self.rounded.items()]
        return sp.Piecewise(*rows, (1, True))


def _summary(verdicts: list[Verdict], normalized: bool) -> Verdict:
    if (least := weakest(verdicts)).status != "proved":
        return least
    return Verdict(
        "proved", "it is not negative" + (", and its mass is 1" if normalized else "; its mass is left open")
    )


def _validate(
    expr: sp.Expr, supports: Supports, given: Supports, normalized: bool, where: Any, rounding: Rounding
) -> tuple[sp.Expr, Verdict]:
    check = _Check([expr], supports, given, where, rounding)
    verdict = _of_formula(expr, supports, given, normalized, check)
    return check.divisor(), verdict


def _of_formula(expr: sp.Expr, supports: Supports, given: Supports, normalized: bool, check: _Check) -> Verdict:
    everything = {**given, **supports}
    setting = check.setting
    term, facts = setting.inward(expr), setting.facts_on(everything)
    for variable, period in periods_of(everything).items():
        _check_periodic(term, setting.inward(variable), period, everything[variable], facts, check)
    if normalized and (state_count(everything) or _LISTED + 1) <= _LISTED and not has_undefined(expr):
        return _summary(_state_by_state(term, supports, given, check), True)
    verdicts = [check.sign(term, facts, {}, everything)]
    if normalized and vector_lengths(everything):
        verdicts.append(Verdict("unknown", "its mass over a Power is not computed"))
    elif normalized:
        frames, outputs = setting.frames(everything), set(map(setting.inward, supports))
        facts = setting.facts + membership(frame for frame in frames if frame[0] not in outputs)
        try:
            mass = total(
                term, [frame for frame in frames if frame[0] in outputs], facts, verdicts[0].status == "proved"
            )
        except InputError as limit:
            return Verdict("unknown", f"its mass is not computed: {limit}")
        if mass != 1 and given and (state_count(given) or _LISTED + 1) <= _LISTED:
            rows = (dict(zip(map(setting.inward, given), row, strict=True)) for row in list_states(given) or [])
            verdicts += [check.mass(value_at(mass, row), setting.facts, row) for row in rows]
        else:
            verdicts.append(check.mass(mass, facts, {}))
    return _summary(verdicts, normalized)


def _state_by_state(term: Any, supports: Supports, given: Supports, check: _Check) -> list[Verdict]:
    inward, facts, verdicts = check.setting.inward, check.setting.facts, []
    for row in list_states(given) or []:
        inputs, values = dict(zip(map(inward, given), row, strict=True)), []
        for state in list_states(supports) or []:
            point = {**inputs, **dict(zip(map(inward, supports), state, strict=True))}
            values.append(value_at(term, point))
            verdicts.append(check.sign(values[-1], facts, point, {}))
        verdicts.append(check.mass(added(values), facts, inputs))
    return verdicts


def _check_periodic(
    term: sp.Expr, angle: sp.Symbol, period: Period, support: sp.Basic, facts: Facts, check: _Check
) -> None:
    turned = term.xreplace({angle: angle + period.length})
    if turned == term or has_undefined(term) or term.has(sp.DiracDelta):
        return
    for point in sample_points([term], facts, 4, generic=True):
        here, there = (value_at(formula, point).evalf(30) for formula in (term, turned))
        if here.is_Number and there.is_Number and abs(here - there) > abs(here) / 10**20:
            fix = f"On mkc.{text(support)} write it with sin and cos, or else declare an Interval."
            check.refuse(f"does not repeat after {angle} turns by {period.length}", {angle: point[angle]}, fix)


def validate_table(
    masses: Table, supports: Supports, normalized: bool, where: Any, timeout: float | None, rounding: Rounding
) -> tuple[Table, Any, Verdict]:
    """The table without its rounding errors, the restriction on its parameters, and its validity.

    With no ``where``, the restriction is that no mass is negative.
    """
    row = [(dict(zip(supports, state, strict=True)), mass) for state, mass in masses.items()]
    (exact,), where, verdict = _validate_rows([({}, row)], supports, {}, normalized, where, timeout, rounding)
    return dict(zip(masses, exact, strict=True)), where, verdict


def validate_rows(
    matrix: Matrix, y: Any, x: Any, where: Any, timeout: float | None, rounding: Rounding
) -> tuple[Matrix, Any, Verdict]:
    rows = [({x: i}, [({x: i, y: j}, entry) for j, entry in enumerate(row)]) for i, row in enumerate(matrix)]
    return _validate_rows(rows, {y: sp.Naturals0}, {x: sp.Naturals0}, True, where, timeout, rounding)


def _validate_rows(
    rows: list[Any],
    supports: Supports,
    given: Supports,
    normalized: bool,
    where: Any,
    timeout: float | None,
    rounding: Rounding,
) -> tuple[Matrix, Any, Verdict]:
    if rounding.tolerance and normalized:
        rows = [(inputs, [(state, _clipped(mass, rounding)) for state, mass in row]) for inputs, row in rows]
    symbolic = {mass for _, row in rows for _, mass in row if not mass.is_Rational}
    where = condition(where, "where")
    one_symbol_per_name(symbolic, where, list(supports), list(given))
    if clash := unknowns(*symbolic, where) & {*supports, *given}:
        raise InputError(f"the entries of a table cannot hold its own variable {clash.pop()}")
    shares = (mass > 0 if given else mass >= 0 for mass in symbolic if mass.free_symbols and mass.is_real is not False)
    implied = all_of(shares) if where is sp.true else sp.true
    arguments = rows, list(symbolic), supports, given, normalized, where & implied, rounding
    try:
        totals, verdict = run(_check_rows, *arguments, timeout=timeout) if symbolic else _check_rows(*arguments)
    except Inconclusive as reason:
        totals, verdict = [sp.S.One] * len(rows), Verdict("unknown", f"it could not be checked: {reason}")
    matrix = [
        [mass if whole is sp.S.One else mass / whole for _, mass in row]
        for (_, row), whole in zip(rows, totals, strict=True)
    ]
    return matrix, where & implied, _supposing(verdict, implied)


def _clipped(mass: sp.Expr, rounding: Rounding) -> sp.Expr:
    """A difference such as 1 - 0.9 - 0.1 falls a little below zero."""
    return sp.S.Zero if mass.is_Rational and mass.p < 0 and -mass <= rounding.last_bits else mass


def _check_rows(
    rows: list[Any],
    symbolic: list[Any],
    supports: Supports,
    given: Supports,
    normalized: bool,
    where: Any,
    rounding: Rounding,
) -> tuple[list[sp.Expr], Verdict]:
    """What each row must be divided by, and the validity."""
    check = _Check(symbolic, supports, given, where, rounding)
    inward, facts, verdicts, totals = check.setting.inward, check.setting.facts, [Verdict("proved")], []
    for inputs, row in rows:
        for state, mass in row:
            if not mass.is_Rational or mass.p < 0:
                verdicts.append(check.sign(inward(mass), facts, {inward(v): s for v, s in state.items()}, {}))
        whole, place = sp.Add(*(mass for _, mass in row)), {inward(v): s for v, s in inputs.items()}
        if normalized:
            verdicts.append(check.mass(inward(whole), facts, place))
        elif whole == 0:
            check.refuse("has mass 0", {})
        totals.append(whole if tuple(place.items()) in check.rounded else sp.S.One)
    return totals, _summary(verdicts, normalized)
