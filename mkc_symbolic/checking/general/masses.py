"""Signs that rest on the measure: a null set, one term of a sum, the total mass, or one mean in place of several."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.context import held
from ...errors import Inconclusive
from ...kernel import Theorem
from ...terms import (
    AlmostAll,
    Binder,
    Eq,
    In,
    Int,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Proposition,
    Quantifier,
    free,
)
from ..declarations import outputs_of
from ..ranges import opened
from ..sides.theorems import from_sign
from .conditions import Conditions, Scope, Way, atoms_in, hidden
from .counting import below_sum, below_sums, has_short_sums, is_short, some_points, unit_masses, written_out
from .joint import tangent_means

_SIGN = Positive, NonNegative, NonZero


def ways(conditions: Conditions, goal: Proposition, scope: Scope) -> Sequence[Way]:
    """In the order in which they are tried."""
    if isinstance(goal, AlmostAll) and isinstance(goal.body, Positive | NonZero):
        return Conditions.directly, _factor_by_factor
    if isinstance(goal, Quantifier) and isinstance(goal.space, Points) and isinstance(goal.body, _SIGN):
        return Conditions.directly, _factor_by_factor
    if not isinstance(goal, _SIGN):
        return (Conditions.directly,)
    if not goal.has(AppliedUndef):
        return Conditions.directly, _by_an_assumed_mean, _at_its_assumed_value
    if isinstance(goal, NonZero):
        return _by_either_sign, Conditions.directly
    if scope or isinstance(goal.term, AppliedUndef):
        return Conditions.directly, _by_one_term, _by_its_sum
    if _is_on_few_states(conditions, goal):
        if _degree(conditions, goal.term) != 1:
            return _by_turned_factors, _in_one_form, Conditions.directly, _with_total_masses, _as_one_mean
        is_all_known = not (free(goal) or any(one.has(AppliedUndef) for one in conditions.statement.conditions))
        return (_as_linear,) if is_all_known else (_as_linear, Conditions.directly, _with_total_masses)
    return _by_turned_factors, Conditions.directly, _by_one_term, _in_the_other_order, _by_its_sum, _as_one_mean


def _is_on_few_states(conditions: Conditions, goal: Proposition) -> bool:
    """Whether it is about the values of one law on few states."""
    function, *others = {call.func for call in goal.atoms(AppliedUndef)}
    signature = conditions.statement.signatures[function]
    is_one_law = not others and signature is not None and not signature.given
    are_fixed = not any(free(atom) for atom in atoms_in(goal) if isinstance(atom, AppliedUndef))
    return is_one_law and are_fixed and is_short(conditions.statement.spaces[function]) and has_short_sums(goal)


def _degree(conditions: Conditions, term: sp.Expr) -> int | None:
    """Of a polynomial in values of functions and means of formulas; None for any other term."""
    if not term.has(AppliedUndef) or isinstance(term, AppliedUndef):
        return int(isinstance(term, AppliedUndef))
    if isinstance(term, Int) and has_short_sums(term):
        return _degree(conditions, term.body)
    if isinstance(term, Int):
        mean, symbols = conditions.means(term), set(conditions.statement.symbols)
        parts = atoms_in(mean[1]) if mean else [term]
        are_plain = (
            free(one) <= symbols if isinstance(one, Binder) else not outputs_of(conditions.question, one)
            for one in parts
        )
        return 1 if mean and all(are_plain) else None
    degrees = [degree for part in term.args if (degree := _degree(conditions, part)) is not None]
    if len(degrees) < len(term.args):
        return None
    if term.is_Pow and term.exp.is_Integer and term.exp > 0:
        return degrees[0] * int(term.exp)
    return max(degrees) if term.is_Add else sum(degrees) if term.is_Mul else None


def _is_mixed(term: sp.Expr) -> bool:
    return bool(term.is_Add and any(part.could_extract_minus_sign() for part in term.args))


def _factor_by_factor(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """A formula among the factors is then taken whole: off its few zeros, or at each listed point."""
    var, body = opened(goal, (*conditions.statement.symbols, *scope))
    if not any(var in free(atom) for atom in atoms_in(body)):
        return conditions.of_values(type(goal)(var, goal.space, body), scope, atoms_in(body))
    return conditions.settled(kernel.generalize(kernel.sign(body), var, goal.space, almost=True), scope)


def _by_one_term(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """A sum with no negative term is positive if one term is."""
    is_sum = isinstance(goal, Positive) and isinstance(goal.term, Int) and goal.term.space.is_counting
    for point in some_points(goal.term.space) if is_sum and conditions.holds(NonNegative(goal.term), scope) else ():
        with suppress(Inconclusive):
            using = [(1, conditions.shown(Positive(goal.term.at(point)), scope)), (1, below_sum(goal.term, point))]
            return conditions.settled(kernel.algebra(goal, using), scope)
    return None


def _in_the_other_order(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """x − f(y) is not 0 for almost all x, whatever y is."""
    if not (isinstance(goal, Positive) and isinstance(goal.term, Int) and conditions.holds(NonNegative(goal.term))):
        return None
    exchanged = kernel.fubini(goal.term)
    sign = conditions.shown(Positive(exchanged.conclusion.rhs))
    return conditions.settled(kernel.algebra(goal, [(1, sign), (1, exchanged)]))


def _by_its_sum(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """total − part ≥ 0, where the total is the sum of the part over some discrete variables."""
    if not (isinstance(goal, NonNegative) and _is_mixed(goal.term) and len(goal.term.args) == 2):
        return None
    total, minus = sorted(goal.term.args, key=lambda one: one.could_extract_minus_sign())
    part, canonical = -minus, conditions.means.canonical
    if total == 1 and (points := outputs_of(conditions.question, part)):
        frames = [(canonical.fresh(), space) for _, space in conditions.means.outputs(part)]
        body = part.func(*dict(frames), *part.args[len(points) :])
    else:
        members = [one for one in scope if isinstance(one, In) and one.term in free(part) - free(total)]
        frames, points = [(canonical.fresh(), one.space) for one in members], tuple(one.term for one in members)
        body = part.xreplace(dict(zip(points, dict(frames), strict=True)))
    if not (frames and part.has(AppliedUndef) and all(space.is_counting for _, space in frames)):
        return None
    whole = held(body, frames)
    same = [] if whole == total else [(1, canonical(total)), (-1, canonical(whole))]
    return conditions.settled(kernel.algebra(goal, [(1, below_sums(body, frames, points)), *same]), scope)


def _as_one_mean(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """A term in several means has the sign of its tangent, as E x² − (E x)² has that of (x − E x)²."""
    if not (goal.term.is_Add and goal.has(Int) and _degree(conditions, goal.term)):
        return None
    canonical = conditions.means.canonical
    for factor, mean in tangent_means(conditions.means, (equation := canonical(goal.term)).conclusion.rhs):
        if conditions.holds(Positive(factor)) and conditions.holds(goal.func(mean)):
            using = [(factor, conditions.shown(goal.func(mean))), (-factor, canonical(mean)), (1, equation)]
            return conditions.settled(kernel.algebra(goal, using))
    return None


def _as_linear(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """A constant is itself times the total mass. Then a linear term has the sign that all its coefficients have."""
    equation = conditions.means.canonical.rewritten(goal.term, written_out(goal))
    constant, varying = equation.conclusion.rhs.as_independent(AppliedUndef, as_Add=True)
    masses = unit_masses(conditions.statement, atoms_in(varying))
    if not masses:
        return conditions.settled(kernel.algebra(goal, [(1, conditions.shown(goal.func(constant))), (1, equation)]))
    first, rest = masses[0].conclusion.args
    whole = varying + sp.expand_mul(constant * (first - rest + 1))
    shares = {call: share for call in sp.ordered(atoms_in(whole)) if (share := whole.coeff(call)) != 0}
    if any(share.is_negative for share in shares.values()):
        return None
    using = [(share, kernel.assume(Positive(call))) for call, share in shares.items()]
    return conditions.settled(kernel.algebra(goal, [*using, (-constant, masses[0]), (1, equation)]))


def _in_one_form(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """A function of one linear form in a law's values, such as the probability of an error."""
    forms = (one for one in sp.ordered(goal.term.atoms(sp.Add)) if _degree(conditions, one) == 1)
    if goal.has(Int) or (form := next(forms, None)) is None:
        return None
    form, name = form.as_independent(AppliedUndef, as_Add=True)[1], sp.Dummy(real=True)
    shares = {call: form.coeff(call) for call in sp.ordered(atoms_in(form))}
    call = next(iter(shares))
    term = sp.expand_mul(goal.term.xreplace({call: call + (name - form) / shares[call]}))
    if term.has(AppliedUndef) or not all(share.is_Rational for share in shares.values()):
        return None
    gaps = name - min(0, *shares.values()), max(0, *shares.values()) - name
    facts = [Positive(gap) for gap in gaps if conditions.holds(Positive(gap.xreplace({name: form})))]
    scalar = conditions.of_numbers(goal.func(term), conditions.statement.context.given(*facts))
    return scalar and conditions.settled(kernel.algebra(goal, [(1, kernel.instantiate(scalar, {name: form}))]))


def _with_total_masses(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    if goal.has(Int):
        return None
    masses = [conditions.settled(one) for one in unit_masses(conditions.statement, atoms_in(goal))]
    return conditions.of_values(goal, scope, atoms_in(goal), masses)


def _by_either_sign(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    for sign in (Positive(goal.term), Positive(-goal.term)) if goal.term.is_Add or isinstance(goal.term, Int) else ():
        if conditions.holds(sign, scope):
            return conditions.settled(from_sign(goal, conditions.shown(sign, scope)), scope)
    return None


def _by_turned_factors(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """A product with a factor such as (E x)² − E x², which sympy may write for minus a variance."""
    product, turned = goal.term, []
    names = {atom: sp.Dummy(real=True) for atom in atoms_in(product)}
    divides = any(one.exp.is_negative and one.has(*names.values()) for one in hidden(product, names).atoms(sp.Pow))
    if product.is_Add and divides and all(_degree(conditions, atom) for atom in names):
        product = sp.factor(hidden(product, names)).xreplace({name: atom for atom, name in names.items()})
    if not (product.is_Mul or product.is_Pow):
        return None
    for factor in sp.Mul.make_args(product):
        base, power = factor.as_base_exp()
        may_be_negative = _is_mixed(base) and power.is_odd and _degree(conditions, base)
        turned += [-1, (-base) ** power] if may_be_negative and conditions.holds(Positive(-base)) else [factor]
    if (term := sp.Mul(*turned)) == goal.term:
        return None
    return conditions.settled(kernel.algebra(goal, [(1, conditions.shown(goal.func(term)))]))


def _by_an_assumed_mean(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """A symbol may have a sign because it is assumed to be a mean, or to bound one."""
    near = (
        one for one in conditions.statement.conditions if not isinstance(one, Quantifier) and free(one) & free(goal)
    )
    atoms = atoms_in(sp.Tuple(*near))
    return conditions.of_values(goal, scope, atoms) if atoms else None


def _at_its_assumed_value(conditions: Conditions, goal: Proposition, scope: Scope) -> Theorem | None:
    """1 − s is positive if s is assumed to be a probability."""
    for equation in (one for one in conditions.statement.conditions if isinstance(one, Eq) and one.has(AppliedUndef)):
        gap = hidden(equation.lhs, {atom: sp.Dummy(real=True) for atom in atoms_in(equation)})
        for symbol in sp.ordered(free(goal) & free(gap)):
            if (weight := goal.term.diff(symbol) / gap.diff(symbol)).is_Rational and weight != 0:
                sign = conditions.shown(goal.func(goal.term - weight * equation.lhs), scope)
                return conditions.settled(kernel.algebra(goal, [(1, sign), (weight, kernel.assume(equation))]), scope)
    return None
