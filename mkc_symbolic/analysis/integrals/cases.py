"""Joining the answers that an integral has in the cases of a fork."""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import ranges
from ...terms import Eq, Int, NonNegative, Proposition, free
from ..cases import Fork, Values, assuming, solutions
from ..context import Context
from ..relations import as_relation
from .questions import NoClosedForm
from .replay import Answer, restated
from .values import tidied
from .writing import size


def joined(integral: Int, context: Context, fork: Fork, solve: Callable[[Int, Context], Answer]) -> Answer:
    """One formula if the cases allow it, else a Piecewise. Where some case has no answer, another is a condition."""
    answers: dict[Proposition, Answer] = {}
    places: dict[Proposition, Values] = {}
    for case in fork.cases:
        places[case], known = assuming(case, context)
        special = integral.xreplace(places[case])
        if not special.has(sp.nan, sp.zoo):
            try:
                answers[case] = solve(special, known)
            except NoClosedForm:
                continue
    if not (general := [case for case in answers if not isinstance(case, Eq)]):
        raise NoClosedForm
    conditions = frozenset().union(*(answer.conditions for answer in answers.values()))
    if len(answers) < len(fork.cases) or any(
        1 not in context.given(case).signs(condition.term) for case in answers for condition in conditions
    ):
        first = answers[general[0]]
        return replace(first, conditions=first.conditions | {general[0]}, context=context)

    def prove(it: Answer) -> Theorem:
        if [type(case) for case in answers] != [NonNegative, NonNegative] or it.value.has(sp.Piecewise):
            raise ProofError("the cases have no common form")
        return ranges.either(fork.term, *(answer.theorem for _, answer in it.cases))

    cases = tuple((places[case], answer) for case, answer in answers.items())
    branches = [(answers[one].value, as_relation(one, False)) for one in sorted(answers, key=general.__contains__)]
    whole = Answer(integral, sp.Piecewise(*branches[:-1], (branches[-1][0], True)), conditions, context, prove, cases)
    formula = _one_formula(fork.term, whole)
    return whole if formula is None else restated(whole, formula)


def _one_formula(term: sp.Expr, whole: Answer) -> sp.Expr | None:
    """A value that agrees with every case: that of one of them, or else one in the absolute value of the term."""
    general, context = [answer.value for values, answer in whole.cases if not values], whole.context
    if any(value.has(sp.Piecewise) for value in general):
        return None
    formula = general[0]
    if len(general) == 2 and tidied(general[0] - general[1], context) != 0:
        formula = _in_absolute_value(term, general[0], general[1], context)
    for values, answer in whole.cases:
        if formula is not None and values:
            there = formula.xreplace(values)
            if there.has(sp.nan, sp.zoo, sp.oo, -sp.oo) or tidied(there - answer.value, context) != 0:
                return None
    return formula


def _in_absolute_value(term: sp.Expr, above: sp.Expr, below: sp.Expr, context: Context) -> sp.Expr | None:
    distance = sp.Dummy("distance", positive=True)
    found = [values for values in solutions(term - distance, context) if distance not in values]
    if not found:
        return None
    ((symbol, value),) = min(found[::-1], key=lambda values: len(next(iter(values)).assumptions0)).items()
    right, left = above.xreplace({symbol: value}), below.xreplace({symbol: value.xreplace({distance: -distance})})
    even, odd = tidied((right + left) / 2, context), tidied((right - left) / (2 * distance), context)
    if distance in free(odd):
        return None
    formula = even.xreplace({distance: sp.Abs(term)}) + odd * term
    return formula if size(formula) <= size(above) + size(below) + 10 else None
