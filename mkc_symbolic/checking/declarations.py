"""What a proof may suppose: the assumptions that it lists, and what is declared of each function. Trusted."""

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction

from ..analysis.context import Context
from ..supports import space_of
from ..tactics.notation import everywhere
from ..terms import (
    Binder,
    Eq,
    In,
    Int,
    Integrable,
    Line,
    MeasureSpace,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Smooth,
    Steps,
    free,
    variable,
)
from .question import Question
from .ranges import core, stays_on_support
from .translation import Reader, Unstated, literal, readings
from .universal import universally

_INTEGERS = Steps(-sp.oo, sp.oo)


def premises(question: Question, assumption: sp.Basic) -> list[Proposition]:
    """Propositions that follow from an assumption."""
    twins, binders = universally(question, assumption)
    cases = readings(assumption, twins)
    if len(cases) != 1:
        raise Unstated(f'the kernel has no "or", so other code split the assumption {assumption} into cases')
    return [everywhere(fact, *binders) for fact in cases[0]]


def spaces_of(question: Question, function: UndefinedFunction, read: Reader = literal) -> list[MeasureSpace]:
    """Of each argument of a density or kernel, outputs first."""
    signature = question.unknowns[function].signature
    pairs = () if signature is None else signature.outputs + signature.given
    return [read(space_of(support), question.twins) for _, support in pairs]


def outputs_of(question: Question, call: sp.Expr) -> tuple[sp.Expr, ...]:
    signature = question.unknowns[call.func].signature if isinstance(call, AppliedUndef) else None
    return () if signature is None else call.args[: len(signature.outputs)]


def declared(question: Question, call: AppliedUndef) -> list[Proposition]:
    """Of one value of a function: that of a density is positive."""
    if question.unknowns[call.func].signature is not None:
        return [Positive(call)]
    value = question.unknowns[call.func].value
    signs = (
        (value.is_positive, Positive(call)),
        (value.is_negative, Positive(-call)),
        (value.is_nonnegative and not value.is_positive, NonNegative(call)),
        (value.is_nonpositive and not value.is_negative, NonNegative(-call)),
        (value.is_nonzero and value.is_positive is value.is_negative is None, NonZero(call)),
        (value.is_integer, In(call, _INTEGERS)),
    )
    return [fact for holds, fact in signs if holds]


def declarations(question: Question) -> Iterator[Proposition]:
    """As a verdict lists them. That a density has mass 1 goes without saying."""
    for function, unknown in question.unknowns.items():
        if unknown.signature is None:
            variables = [variable(f"xi_{n + 1}") for n in range(unknown.arity)]
        else:
            variables = [var for var, _ in unknown.signature.outputs + unknown.signature.given]
        pairs = zip(variables, spaces_of(question, function) or [Line] * unknown.arity, strict=True)
        binders = [part for pair in pairs for part in pair]
        yield from (everywhere(fact, *binders) for fact in declared(question, function(*variables)))


def is_finiteness(hypothesis: Proposition) -> bool:
    """Whether it says that a held term exists, and runs over the values of a function. Any other must be shown to."""
    if not isinstance(fact := core(hypothesis), Integrable | Smooth):
        return False
    fixed = free(fact.term) - {binder.var for binder in fact.term.atoms(Binder)}
    return any(free(call) - fixed for call in fact.term.atoms(AppliedUndef))


def is_declared(question: Question, fact: Proposition) -> bool:
    return any(fact in declared(question, call) for call in fact.atoms(AppliedUndef))


def _is_unit_mass(question: Question, fact: Proposition) -> bool:
    """Whether it says that a density, or a kernel at some input, has integral 1 over its whole support."""
    if not (isinstance(fact, Eq) and fact.rhs == 1):
        return False
    body, binders = fact.lhs, []
    while isinstance(body, Int):
        binders.append((body.var, body.space))
        body = body.body
    if not (outputs := outputs_of(question, body)) or free(sp.Tuple(*body.args[len(outputs) :])) & set(outputs):
        return False
    own = set(zip(outputs, spaces_of(question, body.func), strict=False))
    return len(binders) == len(set(outputs)) == len(outputs) and set(binders) == own


def off_support(question: Question, hypothesis: Proposition, context: Context) -> list[UndefinedFunction]:
    """The laws that it may take at a point where nothing is declared of them."""
    spaces = {function: spaces_of(question, function) for function in question.unknowns}
    restricted = (one for one in spaces if set(spaces[one]) - {Line})
    return [one for one in restricted if not stays_on_support(hypothesis, one, spaces[one], context)]


def is_granted(question: Question, hypothesis: Proposition, context: Context) -> bool:
    """Whether it is one of the facts, or an instance of a declaration."""
    if hypothesis in context:
        return True
    is_instance = is_declared(question, core(hypothesis)) or _is_unit_mass(question, core(hypothesis))
    return is_instance and not off_support(question, hypothesis, context)
