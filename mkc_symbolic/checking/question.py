"""A claim as it was typed, and what each of its names ranges over."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef, UndefinedFunction

from ..analysis.abstract import Signature, signature_of
from ..analysis.cases import Values
from ..errors import InputError
from ..inputs import one_symbol_per_name
from ..terms import Binder, In, Named, Steps, fresh

# For a typed symbol a term, and for a typed function or array something to call.
Twins = dict[sp.Basic | UndefinedFunction, sp.Expr | UndefinedFunction]


@dataclass(frozen=True)
class Unknown:
    """A function, an abstract density, or an array with a symbolic index."""

    arity: int
    value: sp.Dummy  # with the assumptions on each of its values
    signature: Signature | None


@dataclass(frozen=True)
class Question:
    lhs: sp.Expr
    relation: str
    rhs: sp.Expr
    assumptions: tuple[sp.Basic, ...]
    twins: Twins  # the real symbols and plain functions that the kernel knows them by
    unknowns: dict[UndefinedFunction, Unknown]  # under those plain functions

    @property
    def sides(self) -> dict[str, sp.Expr]:
        return {"left": self.lhs, "right": self.rhs}

    @property
    def counts(self) -> list[sp.Expr]:
        """The symbols that are taken for integers only because a sum ends at them."""
        return [one for one, twin in self.twins.items() if twin.is_integer is True and not one.is_integer]

    def holds_if(self, sign: int) -> bool:
        """Whether the relation holds when lhs - rhs has this sign."""
        return bool(sp.Rel(sign, 0, self.relation))

    def calls(self, expr: sp.Basic) -> list[sp.Expr]:
        """The applications of unknowns in a typed term."""
        return [call for call in sp.ordered(expr.atoms(AppliedUndef, sp.Indexed)) if head(call) in self.twins]

    def quantified(self, assumption: sp.Basic) -> list[sp.Expr]:
        """The symbols for all of whose values an assumption holds: arguments of unknowns, not free in the claim."""
        passed = {symbol for symbol, parents in _free(assumption) if any(map(self._is_call, parents))}
        own = {symbol for part in (self.lhs, self.rhs, *_supports(self.unknowns)) for symbol, _ in _free(part)}
        return list(sp.ordered(one for one in passed - own if one in self.twins))

    def _is_call(self, expr: sp.Basic) -> bool:
        return isinstance(expr, AppliedUndef | sp.Indexed) and head(expr) in self.twins

    def as_typed(self, point: Values) -> Values:
        """Values of twins, under the user's own symbols."""
        typed = {twin: symbol for symbol, twin in self.twins.items()}
        return {typed.get(twin, twin): value for twin, value in point.items()}


def head(call: sp.Expr) -> sp.IndexedBase | UndefinedFunction:
    return call.base if isinstance(call, sp.Indexed) else call.func


def arguments(call: sp.Expr) -> tuple[sp.Expr, ...]:
    return call.indices if isinstance(call, sp.Indexed) else call.args


def read_question(lhs: sp.Expr, relation: str, rhs: sp.Expr, assumptions: tuple[sp.Basic, ...]) -> Question:
    one_symbol_per_name(lhs, rhs, assumptions)
    indices = {one for one, _ in _free(sp.Tuple(lhs, rhs, *assumptions)) if isinstance(one, sp.Idx) and one.args[1:]}
    assumptions = (*assumptions, *(In(one, Steps(one.lower, one.upper)) for one in sp.ordered(indices)))
    typed = sp.Tuple(lhs, rhs, *assumptions)
    for integral in typed.atoms(sp.Integral):
        if any(one in integral.variables and _is_an_end_of_a_sum(around) for one, around in _free(integral.function)):
            raise InputError(f"a sum in {integral} ends at the variable of integration: round that end with floor")
    arrays = {entry.base for entry in typed.atoms(sp.Indexed) if not all(index.is_Integer for index in entry.indices)}
    calls = [
        one for one in typed.atoms(AppliedUndef, sp.Indexed) if isinstance(one, AppliedUndef) or one.base in arrays
    ]
    twins, unknowns = _functions(list(sp.ordered(calls)))
    uses = [use for part in (*typed, *_supports(unknowns)) for use in _free(part) if head(use[0]) not in arrays]
    counts = {symbol for symbol, parents in uses if _is_an_end_of_a_sum(parents)}
    for symbol in sorted({symbol for symbol, _ in uses}, key=lambda one: (not one.is_Symbol, str(one))):
        twins[symbol] = _twin(symbol, symbol in counts, twins)
    return Question(lhs, relation, rhs, assumptions, twins, unknowns)


def _functions(calls: list[sp.Expr]) -> tuple[Twins, dict[UndefinedFunction, Unknown]]:
    twins: Twins = {}
    unknowns: dict[UndefinedFunction, Unknown] = {}
    seen = {}
    for call in calls:
        name, is_array = head(call).name, isinstance(call, sp.Indexed)
        facts = _real(name, call.assumptions0 if is_array else call.func.default_assumptions)
        value = sp.Dummy(name, **facts)
        kind = is_array, len(arguments(call)), value.assumptions0, signature_of(call)
        if seen.setdefault(name, kind) != kind:
            raise InputError(f"two different functions are named {name}: declare it once, or rename one")
        twins[head(call)] = plain = sp.Function(name, real=True)
        unknowns.setdefault(plain, Unknown(len(arguments(call)), value, signature_of(call)))
    return twins, unknowns


def _supports(unknowns: dict[UndefinedFunction, Unknown]) -> Iterator[sp.Basic]:
    for signature in (unknown.signature for unknown in unknowns.values() if unknown.signature):
        variables, supports = zip(*signature.outputs, *signature.given, strict=True)
        yield from (support for support in supports if not support.has(*variables))


def _real(name: str, declared: dict[str, bool | None]) -> dict[str, bool]:
    """The declared facts, and that it is real. What is declared to range over more than the reals is refused."""
    facts = {fact: holds for fact, holds in declared.items() if holds is not None}
    if not facts.get("real"):
        if facts.get("commutative") is False:
            raise InputError(f"{name} is declared noncommutative, but a claim is about real numbers")
        if facts.get("extended_real") or facts.get("finite") is False:
            raise InputError(f"{name} may be infinite as declared, but a claim is about real numbers: say real=True")
        if facts.get("complex") or facts.get("real") is False:
            raise InputError(
                f"{name} is declared complex, but a claim is about real numbers: say real=True, "
                "or state the claim in its real and imaginary parts"
            )
    return facts | {"real": True}


def _twin(symbol: sp.Expr, is_count: bool, twins: Twins) -> sp.Symbol:
    facts = _real(str(symbol), (symbol.label if isinstance(symbol, sp.Idx) else symbol).assumptions0)
    facts = {"integer": True} | facts if is_count else facts
    if not isinstance(symbol, sp.Symbol):
        return sp.Symbol(fresh(str(symbol), twins.values()).name, **facts)
    kind = sp.Dummy if isinstance(symbol, sp.Dummy) else sp.Symbol
    return symbol if kind is type(symbol) and facts == symbol.assumptions0 else kind(symbol.name, **facts)


def _is_an_end_of_a_sum(parents: tuple[sp.Basic, ...]) -> bool:
    """Of a symbol that is not rounded there. A ``Tuple`` under a sum is one of its limits."""
    for outer, inner in zip(parents[-2::-1], parents[::-1], strict=False):
        if isinstance(inner, sp.floor | sp.ceiling | AppliedUndef | sp.Indexed | ExprWithLimits | Binder):
            return False
        if isinstance(outer, sp.Sum | sp.Product) and isinstance(inner, sp.Tuple):
            return True
    return False


def _free(
    expr: sp.Basic, bound: frozenset[sp.Basic] = frozenset(), parents: tuple[sp.Basic, ...] = ()
) -> Iterator[tuple[sp.Expr, tuple[sp.Basic, ...]]]:
    """Each free occurrence of a symbol or of an entry of an array, with the nodes around it, outermost first."""
    around = (*parents, expr)
    if isinstance(expr, sp.Symbol | sp.Idx | sp.Indexed) and expr not in bound:
        yield expr, parents
    if isinstance(expr, ExprWithLimits):
        for var, *ends in reversed(expr.limits):
            yield from _free(sp.Tuple(*ends), bound, around)
            bound |= {var}
        yield from _free(expr.function, bound, around)
        return
    inner, own, outer = None, (), expr.args
    if isinstance(expr, Binder | sp.Limit):
        inner, own, outer = expr.args[0], expr.args[1:2], expr.outside if isinstance(expr, Binder) else expr.args[2:3]
    elif isinstance(expr, sp.Subs):
        inner, own, outer = expr.expr, expr.variables, expr.point
    elif isinstance(expr, sp.Indexed | sp.Idx | Named):
        outer = expr.indices if isinstance(expr, sp.Indexed) else (expr.body,) if isinstance(expr, Named) else ()
    if inner is not None:
        yield from _free(inner, bound | set(own), around)
    for part in outer:
        yield from _free(part, bound, around)
