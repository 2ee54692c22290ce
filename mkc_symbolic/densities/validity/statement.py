"""The one translation of "this law is valid" into a proposition. It is trusted, like the kernel.

The kernel has no "and". So with N = ∫(|f| - f), a law f is not negative if N = 0, has finite mass besides if
∫f + N = ∫f, and has mass 1 if |∫f - 1| + N = 0. Nor has it a Piecewise. So ∫f is written as a sum over listed states,
or over the parts of a range; the kernel must show that each cut lies in its range, and which branch holds on each part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from ...analysis import signs
from ...analysis.context import Context, Frame, held
from ...analysis.relations import as_facts
from ...analysis.setting import Setting
from ...analysis.signs.zeros import zeros
from ...kernel import Theorem
from ...limits import MAX_CHECKED_STATES
from ...supports import points, size, vector_lengths
from ...supports.tables import list_states, state_count, value_at
from ...terms import Binder, Eq, ForAll, In, NonNegative, NonZero, Points, Positive, Proposition, Steps, free
from ..content import ByTable
from ..declaration import Declaration

_SWITCHES = sp.Heaviside, sp.KroneckerDelta, sp.Max, sp.Min, sp.sign


class Summand(NamedTuple):
    term: sp.Expr
    frames: list[Frame]


@dataclass(frozen=True)
class ValidityStatement:
    """At each point of the ``inputs``, each row is a law: its summands, each integrated over its frames."""

    rows: list[list[Summand]]
    inputs: list[Frame]
    facts: Context  # all that a proof may suppose

    @property
    def summands(self) -> list[Summand]:
        return [summand for row in self.rows for summand in row]

    def is_not_negative(self) -> Proposition:
        return self._says([], sp.S.Zero)

    def has_finite_mass(self) -> Proposition:
        mass = _as_written([held(*summand) for summand in self.summands])
        return self._says([mass], mass)

    def has_unit_mass(self) -> Proposition:
        return self._says([bars(excess(row)) for row in self.rows], sp.S.Zero)

    def _says(self, terms: list[sp.Expr], value: sp.Expr) -> Proposition:
        negative_parts = (held(negative_part(term), frames) for term, frames in self.summands)
        return for_all(self.inputs, Eq(_as_written([*terms, *negative_parts]), value))


def is_proof(theorem: Theorem | None, goal: Proposition, facts: Context) -> bool:
    return theorem is not None and theorem.conclusion == goal and theorem.hypotheses <= set(facts)


def bars(term: sp.Expr) -> sp.Expr:
    return sp.Abs(term, evaluate=False)


def excess(row: list[Summand]) -> sp.Expr:
    return _as_written([*(held(*summand) for summand in row), sp.S.NegativeOne])


def negative_part(term: sp.Expr) -> sp.Expr:
    """Twice over."""
    return _as_written([bars(term), -term])


def for_all(frames: Sequence[Frame], body: Proposition) -> Proposition:
    for var, space in reversed(frames):
        body = ForAll(var, space, body)
    return body


def _as_written(terms: list[sp.Expr]) -> sp.Expr:
    """sympy would add the numbers up, and leave the kernel nothing to check."""
    return sp.Add(*terms, evaluate=False)


def statements_of(law: Declaration) -> Iterator[ValidityStatement]:
    """The ways to say it: of the formula as a whole, and state by state. A part of ``where`` may go unused."""
    law = law.spelled_out() if vector_lengths(law.supports) else law
    setting = Setting([*law.content.terms(), law.where], law.everything)
    facts = Context.of(fact for part in sp.And.make_args(setting.inward(law.where)) for fact in as_facts(part) or ())
    if isinstance(law.content, ByTable):
        rows = [[Summand(setting.inward(m), []) for m in row.values()] for row in law.rows(law.content.table).values()]
        if len(rows) == state_count(law.given):
            yield ValidityStatement(rows, [], facts)
        return
    formula = setting.inward(law.content.expr).rewrite(*_SWITCHES, sp.Piecewise)
    inputs, outputs = setting.frames(law.given), setting.frames(law.supports)
    yield ValidityStatement([_cut(formula, outputs, facts.inside(*inputs))], inputs, facts)
    states: list[dict[sp.Symbol, sp.Expr]] = [{}]
    if (state_count(law.given) or sp.oo) <= MAX_CHECKED_STATES and (every := list_states(law.given)):
        inputs, states = [], [dict(zip(map(setting.inward, law.given), state, strict=True)) for state in every]
    if 1 < len(states) * prod(size(space) or 1 for _, space in outputs) <= MAX_CHECKED_STATES:
        known, listed = facts.inside(*inputs), [_listed(formula, outputs, state) for state in states]
        yield ValidityStatement([[part for one in row for part in _cut(*one, known)] for row in listed], inputs, facts)


def _listed(term: sp.Expr, frames: list[Frame], state: dict[sp.Symbol, sp.Expr]) -> list[Summand]:
    """The term at this state, and at each value of the variables that have a list of them."""
    term, frames = value_at(term, state), [(var, space.xreplace(state)) for var, space in frames if var not in state]
    for var, space in frames:
        if size(space) is not None and not free(space):
            return [summand for point in points(space) for summand in _listed(term, frames, {var: point})]
    return [Summand(term, frames)]


def _cut(term: sp.Expr, frames: list[Frame], facts: Context, tried: frozenset[Frame] = frozenset()) -> list[Summand]:
    """Summands with no branches, as far as the cuts can be placed. The kernel refuses any that keeps one."""
    if not term.has(Binder, ExprWithLimits):  # the facts do not speak of a bound variable
        term = term.xreplace({test: _decided(test, facts.inside(*frames)) for test in term.atoms(sp.Rel)})
    for test in sp.ordered(term.atoms(sp.Rel)):
        for n, (var, space) in enumerate(frames):
            guesses = [zero + step for zero in zeros(test.lhs - test.rhs, var) for step in range(1 + space.is_counting)]
            for point in (point for point in guesses if (var, point) not in tried):
                if halves := _halves(frames, n, point, facts):
                    return [one for half in halves for one in _cut(term, half, facts, tried | {(var, point)})]
    return [Summand(term, frames)] if term != 0 else []


def _halves(frames: list[Frame], n: int, point: sp.Expr, facts: Context) -> list[list[Frame]]:
    """The frames with the n-th before the point, and from it on; or none, unless the point is shown to lie there."""
    (var, space), outer, inner = frames[n], frames[:n], frames[n + 1 :]
    if isinstance(space, Points) or any(other in free(point) for other, _ in frames[n:]):
        return []
    step = int(space.is_counting)
    gaps = [gap for gap in (point - space.lo, space.hi + step - point) if not gap.has(sp.oo)]
    goals = [*map(NonNegative, gaps), *[In(point, Steps(-sp.oo, sp.oo))] * step]
    if 0 in gaps or not all(_holds(goal, facts.inside(*outer)) for goal in goals):
        return []
    return [[*outer, (var, half), *inner] for half in (space.func(space.lo, point - step), space.func(point, space.hi))]


def _decided(test: sp.Rel, facts: Context) -> sp.Basic:
    """True or false, if the gap between the sides is shown to have only signs that agree on that."""
    gap = test.lhs - test.rhs
    strict = {Positive(gap): [1], Positive(-gap): [-1], Eq(gap, 0): [0]}
    for goal, left in (strict | {NonNegative(gap): [0, 1], NonNegative(-gap): [0, -1], NonZero(gap): [-1, 1]}).items():
        if len(outcomes := {test.func(sign, 0) for sign in left}) == 1 and _holds(goal, facts):
            return outcomes.pop()
    return test


def _holds(goal: Proposition, facts: Context) -> bool:
    return is_proof(signs.prove(goal, facts, effort=2), goal, facts)
