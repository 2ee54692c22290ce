"""What a claim says, as a proposition of the kernel. Trusted.

The translation goes node for node. Where that is not possible it refuses, and says which step the kernel cannot see.
"""

import operator
from collections.abc import Callable
from functools import partial

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from .. import terms
from ..errors import Inconclusive, InputError, ProofError
from ..kernel.definedness import admit
from ..kernel.functions import DOMAINS
from ..kernel.substitution import Substitution
from ..terms import Along, Binder, BothSides, Deriv, Direction, Int, Lim, MeasureSpace, Proposition, free, fresh
from .question import Question, Twins, arguments, head

Node = Callable[..., sp.Basic]
Reader = Callable[[sp.Basic, Twins], sp.Basic]
HELD = sp.Integral, sp.Sum, sp.Derivative, sp.Limit, Binder
_NODES = sp.Add, sp.Mul, sp.Pow, sp.log, *DOMAINS, terms.Delta, Proposition, MeasureSpace, Direction
_RELATIONS: dict[str, Node] = {"==": terms.Eq, ">=": terms.Ge, ">": terms.Gt, "<=": terms.Le, "<": terms.Lt}
_OPPOSITES = {"==": "!=", "!=": "==", ">=": "<", "<": ">=", "<=": ">", ">": "<="}


class Unstated(Inconclusive):
    """The kernel cannot say what was typed. The message names the step that is then taken outside it."""


def claim_of(question: Question, negated: bool = False) -> Proposition:
    """Like its negation, it is true only where both sides have finite real values."""
    relation, twins = _OPPOSITES[question.relation] if negated else question.relation, question.twins
    if relation == "!=":
        return _admitted(as_goal(question.lhs, relation, question.rhs, partial(_difference, twins)))
    return _admitted(_RELATIONS[relation](literal(question.lhs, twins), literal(question.rhs, twins)))


def readings(assumption: sp.Basic, twins: Twins) -> list[list[Proposition]]:
    """Lists of propositions, one of which holds exactly when the assumption does."""
    if isinstance(assumption, Proposition):
        return [[_admitted(literal(assumption, twins))]]
    minus = partial(_difference, twins)
    return [[_admitted(as_goal(one.lhs, one.rel_op, one.rhs, minus)) for one in part] for part in clauses(assumption)]


def clauses(assumption: Boolean) -> list[list[Relational]]:
    """Its disjunctive normal form."""
    cases = sp.Or.make_args(sp.to_dnf(sp.to_nnf(assumption.replace(sp.Contains, membership), simplify=False)))
    found = [list(sp.ordered(sp.And.make_args(case) - {sp.true})) for case in sp.ordered(cases - {sp.false})]
    if not all(isinstance(one, Relational) for clause in found for one in clause):
        raise InputError(f"the assumption {assumption} must be made of equations and inequalities, such as a > 1")
    return found


def membership(element: sp.Expr, collection: sp.Set) -> Boolean:
    if not isinstance(collection, sp.Interval | sp.FiniteSet | sp.Union):
        raise InputError(f"say that {element} is in {collection} when you create it, as in Symbol('n', integer=True)")
    return collection.as_relational(element)


def as_goal(lhs: sp.Expr, relation: str, rhs: sp.Expr, minus: Callable[..., sp.Expr] = operator.sub) -> Proposition:
    """The relation between two terms, as a condition on their difference."""
    gap = minus(rhs, lhs) if relation[0] == "<" else minus(lhs, rhs)
    if relation in ("==", "!="):
        return terms.Eq(gap, 0) if relation == "==" else terms.NonZero(gap)
    return terms.NonNegative(gap) if "=" in relation else terms.Positive(gap)


def _difference(twins: Twins, first: sp.Expr, second: sp.Expr) -> sp.Expr:
    return literal(sp.Add(first, sp.Mul(-1, second, evaluate=False), evaluate=False), twins)


def _admitted(proposition: Proposition) -> Proposition:
    try:
        admit(proposition)
    except ProofError as refusal:
        raise Unstated(f"{proposition} was read by other code, since {refusal}") from None
    return proposition


def literal(expr: sp.Basic, twins: Twins) -> sp.Basic:
    """The kernel's term. Wherever it has a value, the typed one has the same."""
    if expr in twins or not (expr.args or isinstance(expr, AppliedUndef)):
        return twins.get(expr, expr)
    if isinstance(expr, terms.Named):
        return literal(expr.body, twins)
    if isinstance(expr, HELD):
        return held(expr, twins, literal)
    if steps := as_steps(expr):
        return steps
    if isinstance(expr, AppliedUndef | sp.Indexed):
        return twins[head(expr)](*(literal(part, twins) for part in arguments(expr)))
    if not isinstance(expr, _NODES):
        raise Unstated(f"the kernel has no {type(expr).__name__}, so other code rewrote {expr}")
    parts = [literal(part, twins) for part in expr.args]
    term = expr.func(*parts)
    if type(term) is type(expr) and len(term.args) == len(parts) and set(term.args) == set(parts):
        return term
    # sympy has evaluated the node. The kernel's substitution tells whether a divisor, or the like, has cancelled.
    slots = {sp.Dummy(real=True): part for part in parts}
    try:
        if not Substitution(slots).walk(expr.func(*slots)).lost:
            return term
    except ProofError:
        pass
    raise Unstated(f"sympy simplified {expr} before the kernel saw it, so other code asked where it has a value")


def as_steps(space: sp.Basic) -> terms.Steps | None:
    """Listed whole numbers with no gap are a range, as they are in a typed Sum."""
    if not (isinstance(space, terms.Points) and space.args and all(point.is_Integer for point in space.args)):
        return None
    lo, hi = min(space.args), max(space.args)
    return terms.Steps(lo, hi) if len(set(space.args)) == len(space.args) == hi - lo + 1 else None


def held(expr: sp.Expr, twins: Twins, read: Reader) -> sp.Expr:
    """An integral, sum, derivative, limit or quantifier, whose parts ``read`` translates."""
    if isinstance(expr, Binder):
        plain, under = bound(expr.var, twins)
        return expr._bind(read(expr.body, under), plain, *(read(part, twins) for part in expr.outside))
    if isinstance(expr, ExprWithLimits):
        body, var, spaces = ranges(expr, twins, read)
        plain, under = bound(var, twins)
        return sp.Add(*(way * Int(read(body, under), plain, space) for space, way in spaces.items()))
    body, var, direction, point = approach(expr)
    if not (var.is_Symbol or var in twins) or isinstance(var, AppliedUndef):
        raise Inconclusive(f"a derivative is taken in a symbol, not in {var}")
    plain, under = bound(var, twins)
    return (Lim if isinstance(expr, sp.Limit) else Deriv)(read(body, under), plain, direction, read(point, twins))


def bound(var: sp.Expr, twins: Twins) -> tuple[sp.Symbol, Twins]:
    """A plain variable for a bound symbol, named like no other, and the twins to use under it."""
    taken = (symbol for twin in twins.values() if isinstance(twin, sp.Basic) for symbol in free(twin))
    plain = fresh(getattr(var, "name", "x"), taken)
    return plain, shadowed(twins, {var: plain})


def shadowed(twins: Twins, new: Twins) -> Twins:
    """The twins that are replaced stay among the values, so that no bound variable takes a name that facts speak of."""
    return twins | {("shadowed", twins[var]): twins[var] for var in new if var in twins} | new


def outermost(expr: ExprWithLimits) -> tuple[sp.Expr, sp.Expr, sp.Expr, sp.Expr]:
    """The body, variable and ends of the outermost range."""
    *inner, (var, *ends) = expr.limits
    if len(ends) != 2:
        raise InputError(f"{expr} has no limits for {var}: only a definite integral has a value")
    return sp.Basic.__new__(expr.func, expr.function, *inner) if inner else expr.function, var, *ends


def ranges(expr: sp.Expr, twins: Twins, read: Reader) -> tuple[sp.Expr, sp.Expr, dict[MeasureSpace, int]]:
    """The body and variable of a sum or integral, and its spaces, each with the sign that it counts with."""
    if isinstance(expr, Int):
        return expr.body, expr.var, {read(expr.space, twins): 1}
    body, var, *ends = outermost(expr)
    slot = sp.Dummy(real=True)
    # An inert body keeps sympy from merging nested limits, which would confuse two variables of one name.
    oriented = terms.from_sympy(expr.func(sp.Function("body")(slot), (slot, *(read(end, twins) for end in ends))))
    parts = (part.as_coeff_Mul() for part in sp.Add.make_args(oriented))
    return body, var, {integral.space: way for way, integral in parts}


def approach(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr, Direction, sp.Expr]:
    """The body, variable, direction and point of a limit, or of the outermost derivative."""
    if isinstance(expr, Binder):
        return expr.args
    if isinstance(expr, sp.Limit):
        body, var, point, side = expr.args
        return body, var, Along({"+": 1, "-": -1}.get(str(side), 0)), point
    if not all(count.is_Integer for _, count in expr.variable_count):
        raise Inconclusive(f"the order of {expr} must be a number")
    *earlier, var = expr.variables
    return sp.Derivative(expr.expr, *earlier) if earlier else expr.expr, var, BothSides, var
