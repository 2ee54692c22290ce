"""Counterexamples to a general claim: small tables first, and then simple formulas."""

import time
from contextlib import suppress
from itertools import islice, product
from typing import Any

import sympy as sp

from ...analysis.signs.points import allows
from ...bounded import attempt
from ...densities import trials
from ...densities.kernel import assemble_kernel
from ...errors import TimeLimit
from ...terms import Eq, NonNegative, NonZero, Positive, Quantifier, variable
from ...verdict import Verdict
from ..witnesses.constants import DIGITS
from ..witnesses.examination import examine
from .statement import Statement, has_fixed_ranges
from .tables import Evaluation, NoValue, Tables

_SIGNS = {Eq: {0}, NonZero: {-1, 1}, NonNegative: {0, 1}, Positive: {1}}


def among_tables(statement: Statement, models: int, seconds: float) -> Verdict | None:
    if not has_fixed_ranges(statement.terms):
        return None
    points, end = statement.points(31, False), time.process_time() + seconds
    for turn in range(models if points else 0):
        if time.process_time() > end:
            break
        with suppress(NoValue):
            tables = Tables.drawn(statement, points[7 * turn % 31 % len(points)], turn)
            is_promising = _seems_to_break(statement, Evaluation(tables))
            if is_promising and (verdict := examine(statement.question, tables.witness())).status == "refuted":
                return verdict
    return None


def _seems_to_break(statement: Statement, evaluation: Evaluation) -> bool:
    def sign(left: sp.Expr, right: sp.Expr) -> int:
        if (gap := evaluation(left, {}) - evaluation(right, {})) != gap:
            raise NoValue
        return 0 if abs(gap) < 1e-9 else 1 if gap > 0 else -1

    tested = (one for one in statement.conditions if not isinstance(one, Quantifier))
    meets = all(sign(one.args[0], sp.S.Zero) in _SIGNS[type(one)] for one in tested)
    return meets and not statement.question.holds_if(sign(statement.lhs, statement.rhs))


def among_formulas(statement: Statement, seconds: float) -> Verdict | None:
    """These see what tables cannot: derivatives, moments and tails."""
    end, question = time.process_time() + seconds, statement.question
    points = [*statement.points(1, True), *statement.points(31, False)[::7]][: None if statement.symbols else 1]
    options = [{one: _formulas(statement, one, point) for one in statement.signatures} for point in points]
    choices = [
        (turn, *choice)
        for turn, laws in enumerate(options)
        for choice in islice(product(*(range(len(one)) for one in laws.values())), 500)
    ]
    for turn, *choice in sorted(choices, key=sum):
        if (left := end - time.process_time()) <= 0:
            break
        chosen = {function.name: laws[n] for (function, laws), n in zip(options[turn].items(), choice, strict=True)}
        with suppress(TimeLimit):
            witness = question.as_typed(points[turn]) | chosen
            if (verdict := attempt(examine, question, witness, DIGITS[0], seconds=min(left, 1))).status == "refuted":
                return verdict
    return None


def _formulas(statement: Statement, function: Any, values: dict[Any, Any]) -> list[Any]:
    unknown = statement.question.unknowns[function]
    if unknown.signature is None:
        slots = tuple(variable(f"x{n}") for n in range(unknown.arity))
        total, square = sp.Add(*slots), sp.Add(*(slot**2 for slot in slots))
        shapes = total, sp.S.One, -square, sp.exp(-square), 1 + square, sp.exp(total), sp.S.Half, sp.S(2)
        bodies = (*shapes, *(-shape for shape in shapes), sp.S.Zero)
        return [sp.Lambda(slots, body) for body in bodies if allows(unknown.value, body)]
    outputs, given = statement.supports_at(function, values)
    laws: list[Any] = list(islice(trials.product_laws(outputs), 4))
    return [assemble_kernel(law.expr, outputs, given, sp.true, law.validity) for law in laws] if given else laws
