"""A general claim in the kernel's terms, with what is known of each function in it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction

from ...analysis.abstract import Signature
from ...analysis.cases import Values
from ...analysis.context import Context
from ...analysis.probing import sample_points
from ...analysis.relations import as_sign_fact
from ...analysis.signs.witness import PointSearch
from ...analysis.signs.zeros import is_admitted
from ...errors import Inconclusive, InputError
from ...supports import Supports, as_support
from ...tactics.notation import everywhere
from ...terms import Binder, Deriv, In, Int, MeasureSpace, Proposition, free
from ..declarations import spaces_of
from ..question import Question
from ..ranges import core
from ..sides.rewriting import alternatives, translated, with_bars
from ..universal import universally


@dataclass(frozen=True)
class Statement:
    question: Question
    lhs: sp.Expr
    rhs: sp.Expr
    conditions: dict[Proposition, sp.Basic]  # what the kernel can say of the assumptions, each with its source

    @property
    def terms(self) -> sp.Tuple:
        return sp.Tuple(self.lhs, self.rhs, *(side for one in self.conditions for side in core(one).args))

    @cached_property
    def signatures(self) -> dict[UndefinedFunction, Signature | None]:
        """None for a function that is not a density."""
        return {function: unknown.signature for function, unknown in self.question.unknowns.items()}

    @cached_property
    def context(self) -> Context:
        """What is assumed of the symbols alone."""
        return Context.of(one for one in self.conditions if not one.has(AppliedUndef))

    @cached_property
    def symbols(self) -> list[sp.Symbol]:
        """Those that a witness gives a value."""
        question = self.question
        quantified = {symbol for one in question.assumptions for symbol in question.quantified(one)}
        quantified -= {symbol for one in question.assumptions for symbol in free(one) - {*question.quantified(one)}}
        twins = (twin for symbol, twin in question.twins.items() if symbol not in quantified)
        return [twin for twin in twins if isinstance(twin, sp.Symbol)]

    def points(self, count: int, generic: bool) -> list[Values]:
        plain = list(sample_points(self.symbols, self.context, count, generic))
        return plain or list(islice(PointSearch(self.symbols, list(map(as_sign_fact, self.context))).points(), count))

    @cached_property
    def spaces(self) -> dict[UndefinedFunction, list[MeasureSpace]]:
        return {function: spaces_of(self.question, function, translated) for function in self.signatures}

    def supports_at(self, function: UndefinedFunction, point: Values) -> list[Supports]:
        """Those of the outputs and those of the inputs of a density or kernel, with values for their symbols."""
        signature, values = self.signatures[function], self.question.as_typed(point)
        parts = (signature.outputs, signature.given) if signature else ()
        return [{var: one.xreplace(values) if one.free_symbols else one for var, one in part} for part in parts]


def read_statement(question: Question) -> Statement:
    for function, unknown in question.unknowns.items():
        if unknown.signature is not None:
            variables, supports = zip(*unknown.signature.outputs, *unknown.signature.given, strict=True)
            if any(as_support(support).shape or support.has(*variables) for support in supports):
                raise Inconclusive(f"the supports of {function.name} must be fixed sets, one for each variable")
    conditions = {fact: typed for typed in question.assumptions for fact in _conditions(question, typed)}
    sides = (translated(side, question.twins) for side in question.sides.values())
    lhs, rhs = (with_our_derivatives(_without_choices(side)) for side in sides)
    return Statement(question, lhs, rhs, conditions)


def _without_choices(term: sp.Expr) -> sp.Expr:
    """With absolute values for Min and Max, which the kernel lacks."""
    return term.replace(lambda one: isinstance(one, sp.Min | sp.Max), lambda one: with_bars(one.func, list(one.args)))


def _conditions(question: Question, assumption: sp.Basic) -> Iterator[Proposition]:
    """A proof does without what the kernel cannot say. A witness must still meet it."""
    with suppress(Inconclusive, InputError):
        twins, binders = universally(question, assumption)
        is_usable = not isinstance(assumption, Proposition) or (isinstance(assumption, In) and assumption.term in twins)
        cases = alternatives(assumption, twins) if is_usable else []
        facts = (everywhere(with_our_derivatives(fact), *binders) for fact in cases[0]) if len(cases) == 1 else ()
        yield from filter(is_admitted, facts)


def with_our_derivatives(term: sp.Basic) -> sp.Basic:
    if not term.has(sp.Derivative):
        return term
    if isinstance(term, Binder):
        return term.rebuilt(with_our_derivatives, with_our_derivatives, frozenset())
    if isinstance(term, sp.Derivative):
        result = with_our_derivatives(term.expr)
        for var in term.variables:
            result = Deriv(result, var)
        return result
    return term if isinstance(term, sp.Subs) else term.func(*map(with_our_derivatives, term.args))


def has_fixed_ranges(term: sp.Expr) -> bool:
    bound = {held.var for held in term.atoms(Int)}
    return all(free(held.space).isdisjoint(bound - free(term)) for held in term.atoms(Int))
