"""Whether a formula or a table is a density: real, not negative, and of mass 1. One that is not is refused."""

from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

import sympy as sp

from ...analysis.abstract import has_undefined
from ...analysis.context import Context
from ...analysis.integrate import total
from ...analysis.pieces.nonzero import point_text
from ...analysis.positivity import opaque_parts, probed_fault, proved_nonnegative, searched_fault
from ...analysis.probing import sample_points
from ...analysis.setting import Setting
from ...analysis.signs.outline import evidently_nonnegative
from ...bounded import run
from ...errors import Inconclusive, InputError
from ...limits import MAX_CHECKED_STATES
from ...notation import Structure, computed_in, structure_in
from ...notation.sums import safe_sum
from ...numerics.wording import text
from ...supports import Period, Supports, as_support, periods_of, vector_lengths
from ...supports.tables import State, Table, list_states, state_count, value_at
from ...symbols import unknowns
from ...verdict import Verdict
from ..content import ByFormula, ByTable, Content
from ..declaration import Declaration
from .implied_restrictions import implied_by
from .rounding import Rounding
from .unit_mass import is_near_one, unit_mass, weakest

Point = dict[sp.Symbol, sp.Expr]


def validated(law: Declaration, rounding: Rounding, timeout: float | None) -> tuple[Declaration, Verdict]:
    """The law, rescaled if its mass is 1 but for rounding and restricted if it has no ``where``; and its validity."""
    content, implied = law.content, implied_by(law) if law.where is sp.true else sp.true
    if isinstance(content, ByFormula) and not law.normalized and _is_evident(content.expr, law.everything):
        return law, _summary([], law)
    if isinstance(content, ByTable) and rounding.tolerance and law.normalized:
        content = content.mapped(lambda mass: _clipped(mass, rounding))
    law = replace(law, content=content, where=law.where & implied)
    try:
        masses, verdict = run(_checked, law, rounding, timeout=timeout) if content.terms() else _checked(law, rounding)
    except Inconclusive as reason:
        masses, verdict = {}, Verdict("unknown", f"it could not be checked: {reason}")
    if implied is not sp.true:
        status = "conditional" if verdict.status == "proved" else verdict.status
        verdict = replace(verdict, status=status, hypotheses=tuple(sp.ordered(sp.And.make_args(implied))))
    return replace(law, content=_rescaled(law, masses)) if masses else law, verdict


def _is_evident(expr: sp.Expr, supports: Supports) -> bool:
    is_plain = not periods_of(supports) and not any(as_support(s).entry.typed.free_symbols for s in supports.values())
    return is_plain and evidently_nonnegative(expr, supports)


def _clipped(mass: sp.Expr, rounding: Rounding) -> sp.Expr:
    """A difference such as 1 - 0.9 - 0.1 falls a little below zero."""
    return sp.S.Zero if mass.is_Rational and mass.p < 0 and -mass <= rounding.last_bits else mass


def _rescaled(law: Declaration, masses: Table) -> Content:
    """Each row over its mass. The state () stands for all rows."""
    if isinstance(law.content, ByTable):
        outputs = len(law.supports)
        return ByTable({state: one / masses.get(state[outputs:], 1) for state, one in law.content.table.items()})
    if () in masses:
        return ByFormula(_divided(law.content.expr, masses[()]))
    rows = ((1 / mass, sp.And(*map(sp.Eq, law.given, row))) for row, mass in masses.items())
    return ByFormula(law.content.expr * sp.Piecewise(*rows, (1, True)))


def _divided(expr: sp.Expr, mass: sp.Expr) -> sp.Expr:
    if isinstance(mass, sp.Piecewise):
        return expr * sp.Piecewise(*((1 / value, test) for value, test in mass.args))
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((_divided(value, mass), test) for value, test in expr.args))
    return sp.Add(*(term / mass for term in sp.Add.make_args(expr)))


def _summary(verdicts: list[Verdict], law: Declaration) -> Verdict:
    proved = ", and ".join(law.claims) if law.normalized else "it is not negative; its mass is left open"
    return weakest([Verdict("proved", proved), *verdicts])


def _checked(law: Declaration, rounding: Rounding) -> tuple[Table, Verdict]:
    """The masses of the rows that are nearly 1, and the validity."""
    check = _Check(law, rounding.tolerance)
    verdicts = check.table(law.content.table) if isinstance(law.content, ByTable) else check.formula(law.content.expr)
    return check.rounded, _summary(verdicts, law)


def _is_few(supports: Supports) -> bool:
    return 0 < (state_count(supports) or 0) <= MAX_CHECKED_STATES


class _Check:
    """The checks of one declaration, and the words of their refusals."""

    def __init__(self, law: Declaration, tolerance: sp.Rational) -> None:
        self.law, self.tolerance = law, tolerance
        self.setting = Setting(law.content.terms(), law.everything, law.where)
        self.variables = [self.setting.inward(variable) for variable in law.everything]  # the inputs first
        self.rounded: Table = {}

    def point(self, state: State) -> Point:
        return dict(zip(self.variables, state, strict=False))

    def table(self, table: Table) -> list[Verdict]:
        inward, context, verdicts = self.setting.inward, self.setting.context, []
        for inputs, row in self.law.rows(table).items():
            doubtful = ((state, mass) for state, mass in row.items() if not mass.is_Rational or mass.p < 0)
            verdicts += [self.sign(inward(mass), context, inputs + state) for state, mass in doubtful]
            whole = sp.Add(*row.values())
            if self.law.normalized:
                verdicts.append(self.mass(inward(whole), context, inputs))
            elif whole == 0:
                self.refuse("has mass 0", {})
        return verdicts

    def formula(self, expr: sp.Expr) -> list[Verdict]:
        law, setting = self.law, self.setting
        term, context = setting.inward(expr), setting.context_on(law.everything)
        entries = [e for e in sp.ordered(unknowns(expr)) if isinstance(e, sp.Indexed) and e.base in law.everything]
        context = context.inside(*setting.frames({e: as_support(law.everything[e.base]).entry.typed for e in entries}))
        for variable, period in periods_of(law.everything).items():
            self.periodic(term, variable, period, context)
        if law.normalized and _is_few(law.everything) and not has_undefined(expr):
            states = list_states({**law.supports, **law.given}) or []
            outputs = len(law.supports)
            return self.table({s: value_at(term, self.point(s[outputs:] + s[:outputs])) for s in states})
        sign = self.sign(term, context, ())
        if not law.normalized:
            return [sign]
        if vector_lengths(law.given) and not vector_lengths(law.supports) and not law.is_kernel:
            return [sign, self.mass_at_any_covariates(expr)]
        if vector_lengths(law.everything):
            return [sign, Verdict("unknown", "the mass of a law of vectors is not computed")]
        context = setting.context_on(law.given)
        try:
            mass = total(term, setting.frames(law.supports), context, sign.status == "proved")
        except InputError as limit:
            return [Verdict("unknown", f"its mass is not computed: {limit}")]
        if mass == 1 or not law.given or not _is_few(law.given):
            return [sign, self.mass(mass, context, ())]
        rows = list_states(law.given) or []
        return [sign, *(self.mass(value_at(mass, self.point(row)), setting.context, row) for row in rows)]

    def mass_at_any_covariates(self, expr: sp.Expr) -> Verdict:
        """A proof may take each sum over the covariates for any number. A fault counts where the weights are 0."""
        law, vectors = self.law, vector_lengths(self.law.given)
        law = replace(law, given={z: support for z, support in law.given.items() if z not in vectors})
        states = list_states(law.supports) if _is_few(law.supports) else None

        def verdict(formula: sp.Expr) -> Verdict:
            if formula.has(*vectors):
                return Verdict("unknown", "its mass is not computed, since it holds a vector of covariates")
            return weakest(_Check(replace(law, content=ByFormula(formula)), sp.S.Zero).formula(formula))

        if law.where is sp.true:
            weights = (one for one in expr.atoms(sp.Indexed) if one.base not in vectors and one.is_zero is None)
            at_zero = expr.xreplace(dict.fromkeys(weights, sp.S.Zero)).replace(sp.Sum, safe_sum)
            if not at_zero.has(sp.nan, sp.zoo) and at_zero != 0:
                verdict(at_zero)
        whole = (
            expr
            if states is None
            else sp.Add(*(expr.xreplace(dict(zip(law.supports, s, strict=True))) for s in states))
        )
        held = (one for one in whole.atoms(sp.Sum, sp.Indexed) if one.has(*vectors) and not one.has(*law.supports))
        whole = whole.xreplace({one: sp.Dummy(real=True) for one in held})
        with suppress(InputError):
            return verdict(whole if states is None else whole / len(states))
        return Verdict("unknown", "its mass was not shown to be 1 at each value of the covariates")

    def sign(self, term: sp.Expr, context: Context, state: State) -> Verdict:
        if evidently_nonnegative(term, {}):
            return Verdict("proved")
        tamed = term.replace(sp.DiracDelta, lambda *_: sp.Dummy(positive=True))
        hidden, more = opaque_parts(tamed, self.law.everything)
        if proved_nonnegative(hidden, context.given(*more)):
            return Verdict("proved")
        if has_undefined(term) or term.has(sp.Indexed, sp.DiracDelta):
            if term.has(sp.I):
                self.refuse("is not real: it holds the imaginary unit", self.point(state))
            return Verdict("unknown", "its sign depends on a function or a sum that is not known")
        found = probed_fault(term, context) or searched_fault(term, context)
        if found and self.allows(found[0]):
            self.refuse(f"is {found[1]}", self.point(state) | found[0])
        return Verdict("unknown", "no point was found where it is negative, but no proof that there is none")

    def mass(self, mass: sp.Expr, context: Context, row: State) -> Verdict:
        verdict = unit_mass(mass, context)
        if verdict.status != "refuted":
            return verdict
        if self.tolerance and is_near_one(mass, context, self.tolerance):
            self.rounded[row] = self.setting.outward(mass)
            return Verdict("proved")
        if not self.allows(witness := dict(verdict.witness or {})):
            return Verdict("unknown", "its mass is not 1 everywhere, and `where` is too intricate to settle that")
        if self.law.is_kernel:
            fault = f"has a row of mass {verdict.reason}, not 1,"
            self.refuse(fault, self.point(row) | witness, "Each row must sum to 1.")
        fix = "" if verdict.reason == "oo" else "If it is known only up to its mass, pass normalized=False."
        self.refuse(f"has mass {verdict.reason}, not 1" + "," * bool(witness or row), self.point(row) | witness, fix)

    def periodic(self, term: sp.Expr, variable: sp.Symbol, period: Period, context: Context) -> None:
        angle = self.setting.inward(variable)
        turned = term.xreplace({angle: angle + period.length})
        if turned == term or has_undefined(term) or term.has(sp.DiracDelta):
            return
        for point in sample_points([term], context, 4, generic=True):
            here, there = (value_at(formula, point).evalf(30) for formula in (term, turned))
            if here.is_Number and there.is_Number and abs(here - there) > abs(here) / 10**20:
                support = text(self.law.everything[variable])
                fix = f"On mkc.{support} write it with sin and cos, or else declare an Interval."
                self.refuse(f"does not repeat after {angle} turns by {period.length}", {angle: point[angle]}, fix)

    def allows(self, point: Point) -> bool:
        """Whether a point that meets the facts counts. They leave out an Or, and what ties an array's entries."""
        where, are_apart = self.setting.where, all(as_support(s).is_product for s in self.law.everything.values())
        if Structure.DEFINITE in structure_in(self.law.where).values() or computed_in(*self.law.content.terms()):
            return False
        return are_apart and (sp.sympify(where.xreplace(point)) is sp.true or not where.has(sp.Or, sp.Not))

    def is_variable(self, symbol: sp.Symbol) -> bool:
        return symbol in self.variables or getattr(self.setting.outward(symbol), "base", None) in self.law.everything

    def refuse(self, fault: str, point: Point, fix: str = "") -> NoReturn:
        if parameters := [str(symbol) for symbol in point if not self.is_variable(symbol)]:
            fix = (
                f"If {', '.join(parameters)} cannot take such values, say so with an assumption such as "
                f"Symbol({parameters[0]!r}, positive=True), or with where=. {fix}"
            )
        place = f" at {point_text(point)}" if point else ""
        raise InputError(f"the {self.law.noun} {fault}{place}. {fix}".rstrip())
