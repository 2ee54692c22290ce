"""Exact counterexamples to a general claim: small tables first, and then simple formulas."""

import time
from contextlib import suppress
from itertools import islice, product
from typing import Any

import sympy as sp

from ...bounded import attempt
from ...densities import trials
from ...densities.kernel import assemble_kernel
from ...errors import MkcError
from ...tactics.signs import sign_of
from ...terms import Eq, NonNegative, NonZero, Positive, variable
from ...verdict import Verdict
from ..claim import shown
from .statement import Statement, has_fixed_ranges
from .tables import Evaluation, NoValue, Tables

_SIGNS = {"==": {0}, "!=": {-1, 1}, ">=": {0, 1}, "<=": {-1, 0}, ">": {1}, "<": {-1}}
_KINDS = {Eq: "==", NonZero: "!=", NonNegative: ">=", Positive: ">"}


def among_tables(statement: Statement, models: int, seconds: float) -> Verdict | None:
    if not has_fixed_ranges(statement.terms):
        return None
    points, end = statement.points(12, False), time.process_time() + seconds
    for turn in range(models if points else 0):
        if time.process_time() > end:
            break
        with suppress(NoValue):
            tables = Tables.drawn(statement, points[turn % 13 % len(points)], turn)
            if _breaks(statement, Evaluation(tables, exact=False)) and _breaks(
                statement, exact := Evaluation(tables, exact=True)
            ):
                left, right = (shown(exact(side, {})) for side in (statement.lhs, statement.rhs))
                return Verdict(
                    "refuted", f"here the left side is {left}, and the right side {right}", witness=tables.witness()
                )
    return None


def _breaks(statement: Statement, evaluation: Evaluation) -> bool:
    def sign(left: Any, right: Any) -> int:
        first, second = evaluation(left, {}), evaluation(right, {})
        if abs(first) == abs(second) == sp.oo and first == second:
            raise NoValue
        gap = first - second
        if not evaluation.exact or gap.is_infinite or gap.is_Rational:
            return 0 if not evaluation.exact and abs(gap) < 1e-9 else 1 if gap > 0 else -1 if gap < 0 else 0
        found = {"positive": 1, "zero": 0, "negative": -1}.get(str(sign_of(gap)))
        if found is None:
            raise NoValue
        return found

    meets = all(sign(one.args[0], sp.S.Zero) in _SIGNS[_KINDS[type(one)]] for one in statement.conditions)
    return meets and sign(statement.lhs, statement.rhs) not in _SIGNS[statement.relation]


def among_formulas(statement: Statement, seconds: float, reason: str) -> Verdict:
    """Each instance is a concrete claim. These see what tables cannot: derivatives, moments and tails."""
    from ..decision import decide

    end, values = time.process_time() + seconds, next(iter(statement.points(1, True)), None)
    if values is None or len(statement.facts) < len(statement.conditions):
        return Verdict("unknown", reason)
    options = {function: _formulas(statement, function, values) for function in statement.signatures}
    choices = sorted(islice(product(*(range(len(one)) for one in options.values())), 500), key=sum)
    for choice in choices:
        if (left := end - time.process_time()) <= 0:
            break
        chosen = {function: one[n] for (function, one), n in zip(options.items(), choice, strict=True)}
        sides = (_filled(side.xreplace(values), chosen) for side in (statement.lhs, statement.rhs))
        with suppress(MkcError):
            verdict = attempt(decide, next(sides), statement.relation, next(sides), (), seconds=min(left, 1))
            if verdict.status == "refuted":
                originals = {twin: symbol for symbol, twin in statement.twins.items()}
                witness = {originals.get(s, s): v for s, v in values.items()} | {
                    f.name: law for f, (law, _) in chosen.items()
                }
                return Verdict("refuted", verdict.reason, witness=witness)
    return Verdict("unknown", reason)


def _formulas(statement: Statement, function: Any, values: dict[Any, Any]) -> list[tuple[Any, Any]]:
    """Laws for one name, each with its formula as a function."""
    signature = statement.signatures[function]
    if signature is None:
        count = len(next(call for call in statement.terms.atoms(sp.Function) if call.func == function).args)
        slots = [variable(f"x{n}") for n in range(count)]
        return [
            (one, one)
            for one in (sp.Lambda(tuple(slots), body) for body in (sp.Add(*slots), sp.S.One, -(slots[0] ** 2)))
        ]
    at = {symbol: values.get(twin, twin) for symbol, twin in statement.twins.items()} | values
    outputs, given = (
        {v: s.xreplace(at) if s.free_symbols else s for v, s in part} for part in (signature.outputs, signature.given)
    )
    laws: list[Any] = list(islice(trials.product_laws(outputs), 4))
    if given:
        laws = [assemble_kernel(law.expr, outputs, given, sp.true, law.validity) for law in laws]
    return [(law, sp.Lambda((*outputs, *given), law.expr)) for law in laws]


def _filled(term: Any, chosen: dict[Any, Any]) -> Any:
    if not term.has(*chosen):
        return term
    parts = [_filled(part, chosen) for part in term.args]
    return chosen[term.func][1](*parts) if term.func in chosen else term.func(*parts)
