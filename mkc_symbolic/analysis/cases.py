"""Answers that depend on the parameters. A question that the facts leave open forks the work, and gives a Piecewise."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from ..errors import Inconclusive
from ..numerics.wording import text
from ..terms import Eq, NonNegative, NonZero, Positive, free
from . import signs
from .setting import Facts, as_condition, continuous_variables, is_integer, solved_for

_DEEPEST = 10
_NEVER_NEGATIVE = ("positive", "nonnegative", "zero")


class Undecided(Inconclusive):
    """The shape of a formula is beyond what can be cut into cases."""


class _Fork(Exception):
    def __init__(self, *branches: Any) -> None:
        self.branches = branches


def sign_of(term: Any, facts: Facts) -> str | None:
    """The proved sign. The facts that a fork has added count, whatever their shape."""
    if term.is_Rational or term.is_infinite:
        return "zero" if term == 0 else "positive" if term.is_extended_positive else "negative"
    for fact, sign in (
        (Eq(term, 0), "zero"),
        (Eq(-term, 0), "zero"),
        (Positive(term), "positive"),
        (Positive(-term), "negative"),
    ):
        if fact in facts:
            return sign
    found = signs.sign_of(term, facts)
    if found in ("positive", "negative", "zero"):
        return found
    above = found == "nonnegative" or NonNegative(term) in facts
    below = found == "nonpositive" or NonNegative(-term) in facts
    if above and below:
        return "zero"
    if NonZero(term) in facts or NonZero(-term) in facts:
        return "positive" if above else "negative" if below else None
    return "nonnegative" if above else "nonpositive" if below else None


def is_nonnegative(term: Any, facts: Facts) -> bool:
    return sign_of(term, facts) in _NEVER_NEGATIVE


def _fork(term: Any, *branches: Any) -> _Fork | Undecided:
    return _Fork(*branches) if free(term) else Undecided(f"the sign of {text(term)} could not be decided")


def whether_positive(term: Any, facts: Facts) -> bool:
    sign = sign_of(term, facts)
    if sign == "nonnegative" and _varies_continuously(term, facts):
        return True
    if sign in (None, "nonnegative"):
        raise _fork(term, Positive(term), NonNegative(-term) if sign is None else Eq(term, 0))
    return sign == "positive"


def whether_zero(term: Any, facts: Facts) -> bool:
    """Whether a term is zero. One that varies smoothly with a continuous variable is so only on a null set."""
    sign = sign_of(term, facts)
    if sign in ("positive", "negative", "zero"):
        return sign == "zero"
    if NonZero(term) in facts or NonZero(-term) in facts or _varies_continuously(term, facts):
        return False
    other = NonZero(term) if sign is None else Positive(term if sign == "nonnegative" else -term)
    raise _fork(term, Eq(term, 0), other)


def _varies_continuously(term: Any, facts: Facts) -> bool:
    return not free(term).isdisjoint(continuous_variables(facts))


def whether_at_most(a: Any, b: Any, facts: Facts, tie_matters: bool = False) -> bool:
    """Whether a <= b. Unless ``tie_matters``, either answer may be given where they are equal."""
    if a is -sp.oo or b is sp.oo or a is sp.oo or b is -sp.oo:
        return a is -sp.oo or b is sp.oo
    gap = sp.expand_mul(b - a)
    sign = sign_of(gap, facts)
    if sign in _NEVER_NEGATIVE:
        return True
    if sign == "negative" or (sign == "nonpositive" and not tie_matters):
        return False
    if is_integer(gap, facts):
        if is_nonnegative(-gap - 1, facts):
            return False
        raise _fork(gap, NonNegative(gap), NonNegative(-gap - 1))
    raise _fork(gap, NonNegative(gap), Positive(-gap))


def whether(fact: Any, facts: Facts) -> bool:
    """Whether a sign condition holds."""
    if not isinstance(fact, Positive | NonNegative | NonZero):
        fact = {"Gt": Positive, "Ge": NonNegative}[type(fact).__name__](fact.lhs - fact.rhs)
    if isinstance(fact, NonZero):
        return not whether_zero(fact.term, facts)
    if isinstance(fact, Positive):
        return whether_positive(fact.term, facts)
    return whether_at_most(sp.S.Zero, fact.term, facts, tie_matters=True)


def by_cases(work: Callable[[Any, Facts], Any], subject: Any, facts: Facts, depth: int = 0) -> Any:
    """``work(subject, facts)``, done again for each answer to a question that it asks through ``whether...``."""
    try:
        return work(subject, facts)
    except _Fork as fork:
        first, second = fork.branches
    if depth == _DEEPEST:
        raise Undecided("the parameters give too many cases: restrict them with `where`")
    values = [by_cases(work, *_assuming(fact, subject, facts), depth + 1) for fact in (first, second)]
    return values[0] if values[0] == values[1] else _joined(as_condition(first), *values)


def _assuming(fact: Any, subject: Any, facts: Facts) -> tuple[Any, Facts]:
    if not isinstance(fact, Eq):
        return subject, (*facts, fact)
    if not (solved := solved_for(fact.lhs)):
        return subject.xreplace({fact.lhs: sp.S.Zero}), (*facts, fact)
    remaining = (known.xreplace(solved) for known in facts)
    return subject.xreplace(solved), tuple(known for known in remaining if free(known))


def _joined(condition: Any, then: Any, otherwise: Any) -> Any:
    """One flat Piecewise."""
    inner = then.args if isinstance(then, sp.Piecewise) else [(then, sp.true)]
    rest = otherwise.args if isinstance(otherwise, sp.Piecewise) else [(otherwise, sp.true)]
    return sp.Piecewise(*((value, test & condition) for value, test in inner), *rest)
