"""Rules of logic: hypotheses, quantifiers, instances and membership."""

from collections.abc import Mapping

from sympy import Basic, Expr, Symbol

from ..errors import ProofError
from ..terms import (
    AlmostAll,
    Between,
    Eq,
    ForAll,
    In,
    MeasureSpace,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Proposition,
    Quantifier,
    Steps,
    free,
    fresh,
    is_variable,
)
from .definedness import admit, finite_ends, inhabited, obligations
from .evident import ALLOWED, ANY, declares, is_evident, is_whole, signs, signs_given
from .refusal import require
from .substitution import Substitution, body_at, renamed
from .theorem import Derived, Theorem, derived, hypotheses_of, rule, stated


@rule
def assume(proposition: Proposition) -> Derived:
    """P |- P."""
    require(isinstance(proposition, Proposition), "only a proposition can be assumed")
    admit(proposition)
    return frozenset([proposition]), proposition


@rule
def discharge(theorem: Theorem, *proofs: Theorem) -> Derived:
    """Replace hypotheses by the hypotheses of their proofs."""
    remaining = hypotheses_of(theorem) - {stated(proof, Proposition) for proof in proofs}
    return remaining.union(*(proof.hypotheses for proof in proofs)), theorem.conclusion


@rule
def generalize(theorem: Theorem, var: Symbol, space: MeasureSpace, almost: bool = False) -> Derived:
    """Quantify the conclusion over a variable, and with it each hypothesis that mentions the variable."""
    require(is_variable(var) and var not in free(space), "quantify over a plain variable that its space is free of")
    quantifier = AlmostAll if almost else ForAll
    kept = hypotheses_of(theorem) - {In(var, space)}
    hypotheses = (quantifier(var, space, one) if var in free(one) else one for one in kept)
    return obligations(space).union(hypotheses), quantifier(var, space, theorem.conclusion)


@rule
def specialize(theorem: Theorem, membership: Theorem) -> Derived:
    """From 'for all x in X, P(x)' and 't is in X', P(t)."""
    general, member = stated(theorem, ForAll), stated(membership, In)
    require(general.space == member.space, "the point is in another space")
    instance = body_at(general, member.term)
    return derived(instance.term, [theorem, membership], instance.gained)


@rule
def vacuous(theorem: Theorem) -> Derived:
    """Drop a quantifier whose variable does not occur."""
    general = stated(theorem, Quantifier)
    require(general.var not in free(general.body), "the variable occurs")
    return derived(general.body, [theorem], inhabited(general.space))


@rule
def restrict(theorem: Theorem, part: Between) -> Derived:
    """What holds on an interval, everywhere or almost, holds so on a smaller one."""
    general = stated(theorem, Quantifier)
    require(isinstance(general.space, Between) and isinstance(part, Between), "two intervals are needed")
    whole, gaps = general.space, (part.lo - general.space.lo, general.space.hi - part.hi)
    needed = [gap for gap, end in zip(gaps, whole.args, strict=True) if end in finite_ends(whole)]
    conditions = obligations(part, whole, *needed).union(map(NonNegative, needed))
    return derived(type(general)(general.var, part, general.body), [theorem], conditions)


@rule
def exchange(theorem: Theorem) -> Derived:
    """Exchange two 'almost all', or two 'for all'. On a countable space they are the same."""
    outer = stated(theorem, Quantifier)
    inner = outer.body
    require(isinstance(inner, Quantifier) and outer.var not in free(inner.space), "two independent spaces are needed")
    same = type(outer) is type(inner) or outer.space.is_counting or inner.space.is_counting
    require(same, "the quantifiers differ")
    var = fresh(inner.var.name, free(inner) | free(outer.space) | {outer.var})
    exchanged = type(inner)(var, inner.space, type(outer)(outer.var, outer.space, renamed(inner, var)))
    return derived(exchanged, [theorem], obligations(inner.space))


@rule
def instantiate(theorem: Theorem, values: Mapping[Basic, Basic]) -> Derived:
    """Put terms for symbols, bodies for functions and spaces for spaces: ``{t: 0, p(x): exp(-x), X: Ray}``."""
    substitution, conditions = Substitution(values), set()
    for symbol, value in values.items():
        if symbol.is_Symbol:
            conditions |= obligations(value) | _meets_assumptions(value, symbol)
    hypotheses = set()
    for hypothesis in hypotheses_of(theorem):
        new, lost = substitution.apply(hypothesis, asserted=False)
        hypotheses |= {new, *lost}
    conclusion = substitution.walk(theorem.conclusion)
    given = signs_given(hypotheses)
    for condition in conclusion.gained:
        if type(condition) in ALLOWED and not is_evident(condition, given):
            raise ProofError(
                f"sympy rewrites the conclusion as {conclusion.term}, which has no value unless {condition}"
            )
    for condition in hypotheses - theorem.hypotheses:
        if type(condition) in ALLOWED and condition.term.is_Rational and not is_evident(condition):
            raise ProofError(f"the values make a hypothesis false: {condition}")
    return frozenset(hypotheses.union(conditions, *conclusion[1:])), conclusion.term


def _meets_assumptions(value: Expr, symbol: Symbol) -> set[Proposition]:
    """The sign that a symbol is declared to have, if the value does not show it. Any other fact must be evident."""
    declared = symbol.assumptions0
    if is_variable(symbol) or (value.is_Symbol and declared.items() <= value.assumptions0.items()):
        return set()
    if value.is_Rational and all(getattr(value, f"is_{fact}") == holds for fact, holds in declared.items()):
        return set()
    allowed, is_integer = signs(symbol), declares(symbol, "integer")
    facts = {fact: False for sign, fact in ((-1, "negative"), (0, "zero"), (1, "positive")) if sign not in allowed}
    basic = Symbol("x", real=True, **facts, **({"integer": True} if is_integer else {}))
    if not (declared.items() <= basic.assumptions0.items() and allowed != {0} and (is_whole(value) or not is_integer)):
        raise ProofError(f"{value} is not known to meet the assumptions of {symbol}")
    if signs(value) <= allowed:
        return set()
    if allowed == ANY - {0}:
        return {NonZero(value)}
    return {(NonNegative if 0 in allowed else Positive)(value if 1 in allowed else -value)}


@rule
def cases(term: Expr, if_positive: Theorem, if_zero: Theorem) -> Derived:
    """What holds when a term is positive, and when it is zero, holds when it is nonnegative."""
    admit(term)
    require(stated(if_positive, Proposition) == stated(if_zero, Proposition), "the cases conclude different things")
    hypotheses = (if_positive.hypotheses - {Positive(term)}) | (if_zero.hypotheses - {Eq(term, 0)})
    return hypotheses | {NonNegative(term)}, if_zero.conclusion


def _bounds(term: Expr, space: MeasureSpace) -> list[Proposition]:
    kind = NonNegative if space.is_counting else Positive
    return [kind(sign * (term - end)) for sign, end in ((1, space.lo), (-1, space.hi)) if end in finite_ends(space)]


@rule
def member(term: Expr, space: MeasureSpace, like: Theorem | None = None) -> Derived:
    """A term is in a concrete space. ``like`` puts, in some range of integers, a term that differs by an integer."""
    conditions = obligations(term, space)
    if isinstance(space, Points):
        require(term in space.args, "the term is not one of the points")
        return derived(In(term, space), [], conditions)
    require(isinstance(space, Between | Steps), "the space is not concrete")
    if space.is_counting:
        require(like is None or isinstance(stated(like, In).space, Steps), "the other term is not an integer")
        require(is_whole(term - (like.conclusion.term if like else 0)), "the term is not known to be an integer")
    return derived(In(term, space), [like] if like else [], [*conditions, *_bounds(term, space)])


@rule
def bound(membership: Theorem, which: int) -> Derived:
    """A member of a range lies within its first (0) or last (-1) finite end."""
    inside = stated(membership, In)
    require(isinstance(inside.space, Between | Steps) and bool(finite_ends(inside.space)), "there is no finite end")
    return derived(_bounds(inside.term, inside.space)[which], [membership])
