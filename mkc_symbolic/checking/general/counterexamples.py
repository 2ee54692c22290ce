"""Counterexamples to a general claim: by descent in floating point, among random tables, and among simple formulas."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

import sympy as sp
from sympy.core.function import UndefinedFunction

from ...analysis.cases import Values
from ...analysis.relations import STATED
from ...analysis.signs.points import allows
from ...bounded import spend
from ...densities import Density, Kernel, trials
from ...densities.kernel import assemble_kernel
from ...densities.law import standing
from ...errors import Inconclusive, InputError, ProofError
from ...limits import (
    CHECK_CHOICES,
    CHECK_DESCENT_STEPS,
    CHECK_DESCENTS,
    CHECK_DIGITS,
    CHECK_TABLES,
    SEARCH_STEPS,
    TRIAL_STEPS,
)
from ...supports import size
from ...terms import Binder, variable
from ..finding import Finding, NoValue, Witness, searched
from ..question import Question
from ..witnesses.exact_values import ExactValues
from ..witnesses.examination import examine
from .descent import proposals
from .descent.curves import CurveFamily
from .descent.family import TrialFamily
from .descent.steps import StepFamily, degrees_of
from .ratio.reweighting import reweighted
from .statement import Statement, has_fixed_ranges
from .tables import Evaluation, Tables

Round = tuple[type[StepFamily] | type[CurveFamily], int]  # with the states of a variable, or the turn of the curves


class Counterexamples:
    """The searches for one claim. What floating point has searched well is not searched again in slower ways."""

    def __init__(self, statement: Statement) -> None:
        self._statement, self._points = statement, statement.points(31, False)
        self._is_finite = bool(self._points) and has_fixed_ranges(statement.terms)
        spaces = (space for own in statement.spaces.values() for space in own)
        self._most_states = max((size(space) or 0 for space in spaces), default=0)  # a bound may hold their number
        self._read: set[type[TrialFamily]] = set()  # the families in which the claim has had values

    def before_a_proof(self) -> Finding | None:
        """A proof may suppose that no density is 0, so laws with zeros are tried here."""
        degrees = {one for space, own in degrees_of(self._statement).items() if size(space) is None for one in own}
        rounds: list[Round] = [(StepFamily, 2), (StepFamily, max(self._most_states, 3))]
        if degrees - {0}:  # a moment, or a derivative
            rounds += [(CurveFamily, turn) for turn in range(1 + self._statement.terms.has(sp.Abs))]
        turns = range(CHECK_TABLES[0])
        return self._by_descent(rounds, 0) or self._among_tables(turns[3::4] if self._is_covered(StepFamily) else turns)

    def after_a_proof_failed(self) -> Finding | None:
        rounds: list[Round] = [
            (CurveFamily, 0),
            (StepFamily, 2),
            (StepFamily, 3),
            (StepFamily, max(self._most_states, 4)),
        ]
        if found := self._by_descent([*rounds, (CurveFamily, 1)], 1):
            return found
        near = (searched(TRIAL_STEPS, _examined, self._statement.question, one) for one in reweighted(self._statement))
        if found := _first_refutation(near):
            return found
        if self._is_covered(StepFamily) or self._is_covered(CurveFamily):
            return None
        return self._among_tables(range(CHECK_TABLES[1])) or _first_refutation(_on_formulas(self._statement))

    def _is_covered(self, kind: type[TrialFamily]) -> bool:
        """A descent leaves whole numbers as they are, and gives a plain function few shapes."""
        has_counts = any(symbol.is_integer for symbol in self._statement.symbols)
        return kind in self._read and not has_counts and any(self._statement.signatures.values())

    def _by_descent(self, rounds: list[Round], effort: int) -> Finding | None:
        def proposed(kind: type[StepFamily | CurveFamily], choice: int, turn: int) -> list[Witness]:
            family = kind(self._statement, self._points[(1 + 7 * turn) % len(self._points)], choice)
            return proposals(family, CHECK_DESCENTS[effort], turn)

        for turn, (kind, choice) in enumerate(rounds if self._is_finite else (), start=3 * effort):
            try:
                witnesses = searched(CHECK_DESCENT_STEPS[effort], proposed, kind, choice, turn)
            except NoValue:
                continue
            if kind is CurveFamily or choice >= self._most_states:
                self._read.add(kind)
            for witness in witnesses or ():
                found = searched(TRIAL_STEPS, _examined, self._statement.question, witness)
                if found and found.status == "refuted":
                    return found
        return None

    def _among_tables(self, turns: range) -> Finding | None:
        return _first_refutation(self._on_tables(turns)) if self._is_finite else None

    def _on_tables(self, turns: range) -> Iterator[Finding]:
        for turn in turns:
            spend()
            with suppress(NoValue):
                tables = Tables.drawn(self._statement, self._points[7 * turn % 31 % len(self._points)], turn)
                if _seems_to_break(self._statement, Evaluation(tables)):
                    yield examine(self._statement.question, tables.witness())


def _examined(question: Question, witness: Witness) -> Finding:
    """A symbol that is assumed to equal a term takes its exact value, which need not be rational."""
    for assumption in (one for one in question.assumptions if isinstance(one, sp.Eq) and not question.quantified(one)):
        for symbol, term in assumption.args, assumption.args[::-1]:
            if symbol in witness and question.calls(term) and not term.has(symbol):
                with suppress(Inconclusive, InputError, ProofError, NoValue):
                    values = ExactValues(question, witness, 0)
                    if (value := values.side(term, values.point)).is_finite and not value.has(Binder):
                        witness = {**witness, symbol: value}
    return examine(question, witness, CHECK_DIGITS[0])


def _first_refutation(findings: Iterator[Finding | None]) -> Finding | None:
    return searched(SEARCH_STEPS, next, (one for one in findings if one and one.status == "refuted"), None)


def _seems_to_break(statement: Statement, evaluation: Evaluation) -> bool:
    def sign(left: sp.Expr, right: sp.Expr) -> int:
        if (gap := evaluation(left, {}) - evaluation(right, {})) != gap:
            raise NoValue
        return 0 if abs(gap) < 1e-9 else 1 if gap > 0 else -1

    tested = (one for one in statement.conditions if type(one) in STATED)
    meets = all(sign(one.args[0], sp.S.Zero) in STATED[type(one)] for one in tested)
    return meets and not statement.question.holds_if(sign(statement.lhs, statement.rhs))


def _on_formulas(statement: Statement) -> Iterator[Finding | None]:
    """These see what tables cannot: limits, ranges that move, and tails."""
    points = [*statement.points(1, True), *statement.points(31, False)[::7]][: None if statement.symbols else 1]
    options = [{one: _formulas(statement, one, point) for one in statement.signatures} for point in points]
    choices = [
        (turn, *choice)
        for turn, laws in enumerate(options)
        for choice in islice(product(*(range(len(one)) for one in laws.values())), CHECK_CHOICES)
    ]
    for turn, *choice in sorted(choices, key=sum):
        chosen = {function.name: laws[n] for (function, laws), n in zip(options[turn].items(), choice, strict=True)}
        witness = statement.question.as_typed(points[turn]) | chosen
        yield searched(TRIAL_STEPS, examine, statement.question, witness, CHECK_DIGITS[0])


def _formulas(statement: Statement, function: UndefinedFunction, values: Values) -> list[Density | Kernel | sp.Lambda]:
    unknown = statement.question.unknowns[function]
    if unknown.signature is None:
        slots = tuple(variable(f"x{n}") for n in range(unknown.arity))
        total, square = sp.Add(*slots), sp.Add(*(slot**2 for slot in slots))
        shapes = total, sp.S.One, -square, sp.exp(-square), 1 + square, sp.exp(total), sp.S.Half, sp.S(2)
        bodies = (*shapes, *(-shape for shape in shapes), sp.S.Zero)
        return [sp.Lambda(slots, body) for body in bodies if allows(unknown.value, body)]
    outputs, given = statement.supports_at(function, values)
    laws = islice(trials.product_laws(outputs), 4)
    return [assemble_kernel(law.expr, outputs, given, sp.true, standing(law)) if given else law for law in laws]
