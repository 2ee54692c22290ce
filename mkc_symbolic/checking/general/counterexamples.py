"""Counterexamples to a general claim: small tables first, and then simple formulas."""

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
from ...limits import CHECK_CHOICES, CHECK_DIGITS, SEARCH_STEPS, TRIAL_STEPS
from ...terms import variable
from ..finding import Finding, NoValue, searched
from ..witnesses.examination import examine
from .statement import Statement, has_fixed_ranges
from .tables import Evaluation, Tables


def among_tables(statement: Statement, models: int) -> Finding | None:
    return _first_refutation(_on_tables(statement, models)) if has_fixed_ranges(statement.terms) else None


def among_formulas(statement: Statement) -> Finding | None:
    """These see what tables cannot: derivatives, moments and tails."""
    return _first_refutation(_on_formulas(statement))


def _first_refutation(findings: Iterator[Finding | None]) -> Finding | None:
    return searched(SEARCH_STEPS, next, (one for one in findings if one and one.status == "refuted"), None)


def _on_tables(statement: Statement, models: int) -> Iterator[Finding]:
    points = statement.points(31, False)
    for turn in range(models if points else 0):
        spend()
        with suppress(NoValue):
            tables = Tables.drawn(statement, points[7 * turn % 31 % len(points)], turn)
            if _seems_to_break(statement, Evaluation(tables)):
                yield examine(statement.question, tables.witness())


def _seems_to_break(statement: Statement, evaluation: Evaluation) -> bool:
    def sign(left: sp.Expr, right: sp.Expr) -> int:
        if (gap := evaluation(left, {}) - evaluation(right, {})) != gap:
            raise NoValue
        return 0 if abs(gap) < 1e-9 else 1 if gap > 0 else -1

    tested = (one for one in statement.conditions if type(one) in STATED)
    meets = all(sign(one.args[0], sp.S.Zero) in STATED[type(one)] for one in tested)
    return meets and not statement.question.holds_if(sign(statement.lhs, statement.rhs))


def _on_formulas(statement: Statement) -> Iterator[Finding | None]:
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
