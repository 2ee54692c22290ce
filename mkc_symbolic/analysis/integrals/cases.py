"""Working an integral out in each case of a question about its parameters, and joining the answers."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import ranges
from ...terms import Eq, NonNegative, NonZero, Positive, free
from .context import Context, NoClosedForm, Undecided
from .integrand import line
from .replay import Answer, concluded
from .values import tidied
from .writing import size

Solve = Callable[[Any, Context], Answer]
_RELATIONS = {Positive: sp.Gt, NonNegative: sp.Ge, NonZero: sp.Ne, Eq: sp.Eq}


def by_cases(integral: Any, context: Context, question: Undecided, solve: Solve) -> Answer:
    """One formula if the cases allow it, else a Piecewise. Where some case has no answer, another is a condition."""
    answers = {}
    for case in question.cases:
        try:
            if isinstance(case, Eq):
                answers[case] = _at_zero(integral, context, case, solve)
            else:
                answers[case] = solve(integral, context.given(case))
        except NoClosedForm:
            continue
    if not answers or all(isinstance(case, Eq) for case in answers):
        raise NoClosedForm
    case, first = next(iter(answers.items()))
    conditions = frozenset().union(*(answer.conditions for answer in answers.values()))
    if len(answers) < len(question.cases) or any(
        isinstance(condition, Eq) or 1 not in context.given(one).signs(condition.term)
        for one in answers
        for condition in conditions
    ):
        return Answer(integral, first.value, first.conditions | {case}, context, lambda it: first.theorem)
    value = _one_formula(question.term, answers, context)
    if value is None:
        cases = sorted(answers, key=lambda one: not isinstance(one, Eq))
        branches = [(answers[one].value, _RELATIONS[type(one)](one.args[0], 0)) for one in cases]
        value = sp.Piecewise(*branches[:-1], (branches[-1][0], True))

    def prove(it: Answer) -> Theorem:
        if [type(one) for one in answers] != [NonNegative, NonNegative] or value.has(sp.Piecewise):
            raise ProofError("the cases have no common form")
        branches = [Answer(integral, value, conditions, context.given(one), _from(answers[one])) for one in answers]
        return ranges.either(question.term, *(branch.theorem for branch in branches))

    return Answer(integral, value, conditions, context, prove)


def _from(answer: Answer) -> Callable[[Answer], Theorem]:
    return lambda it: concluded(it, answer.theorem)


def _solved(term: Any, value: Any, context: Context) -> dict[Any, Any] | None:
    """A symbol in terms of the others, such that the term has this value."""
    for symbol in sorted(free(term), key=lambda one: (len(one.assumptions0), str(one))):
        found = line(term, symbol)
        if symbol.is_Symbol and found and 0 not in context.signs(found[0]):
            return {symbol: (value - found[1]) / found[0]}
    return None


def _zero_of(term: Any, context: Context) -> dict[Any, Any] | None:
    factors = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(sp.factor(term))]
    vanishing = [factor for factor in factors if 0 in context.signs(factor)]
    return _solved(vanishing[0], sp.S.Zero, context) if len(vanishing) == 1 else None


def _at_zero(integral: Any, context: Context, case: Any, solve: Solve) -> Answer:
    values = _zero_of(case.lhs, context)
    if values is None:
        raise NoClosedForm
    ((symbol, value),) = values.items()
    facts = [fact.xreplace(values) for fact in context.facts]
    special = integral.xreplace(values)
    if special.has(sp.nan, sp.zoo):
        raise NoClosedForm
    return solve(special, context.instead(*facts, *([Positive(value)] if symbol.is_positive and free(value) else [])))


def _one_formula(term: Any, answers: dict[Any, Answer], context: Context) -> Any:
    """A value that agrees with every case: that of one of them, or else one in the absolute value of the term."""
    general = [answer.value for case, answer in answers.items() if not isinstance(case, Eq)]
    if any(value.has(sp.Piecewise) for value in general):
        return None
    formula = general[0]
    if len(general) == 2 and tidied(general[0] - general[1], context) != 0:
        formula = _in_absolute_value(term, general[0], general[1], context)
    for case, answer in answers.items():
        if formula is not None and isinstance(case, Eq):
            there = formula.xreplace(_zero_of(term, context) or {})
            if there.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or tidied(there - answer.value, context) != 0:
                return None
    return formula


def _in_absolute_value(term: Any, above: Any, below: Any, context: Context) -> Any:
    distance = sp.Dummy("distance", positive=True)
    sides = [_solved(term, sign * distance, context) for sign in (1, -1)]
    if sides[0] is None or sides[1] is None:
        return None
    right, left = above.xreplace(sides[0]), below.xreplace(sides[1])
    even, odd = tidied((right + left) / 2, context), tidied((right - left) / (2 * distance), context)
    if distance in free(odd):
        return None
    formula = even.xreplace({distance: sp.Abs(term)}) + odd * term
    return formula if size(formula) <= size(above) + size(below) + 10 else None
