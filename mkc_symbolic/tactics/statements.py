"""Reading a statement as a user writes it, and telling a setting from a premise."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from ..errors import InputError
from ..kernel.theorem import is_side_condition
from ..terms import (
    Between,
    Binder,
    Deriv,
    Dominated,
    Eq,
    Ge,
    Gt,
    In,
    Int,
    Integrable,
    Lim,
    Named,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Quantifier,
    Smooth,
    Splits,
    unfold,
)
from ..terms.printing import Le, Lt

Statements = Proposition | Iterable[object]  # a statement, or lists of them to any depth, so that settings combine
_RELATIONS: dict[str, Callable[..., Proposition]] = {"==": Eq, ">=": Ge, ">": Gt, "<=": Le, "<": Lt}


def as_statement(written: object, role: str = "a statement") -> Proposition:
    """One of our propositions. A relation of sympy's, such as ``a >= b``, is converted."""
    if isinstance(written, Proposition):
        return written
    if isinstance(written, Relational):
        return (
            NonZero(written.lhs - written.rhs) if written.rel_op == "!=" else _RELATIONS[written.rel_op](*written.args)
        )
    if isinstance(written, bool | BooleanAtom):
        raise InputError(
            f"{role} is the truth value {written}: Python's == compares formulas at once, and sympy decides some "
            "relations itself. Write Eq(a, b), Ge(a, b) or Le(a, b), with the names of mkc_symbolic.prove"
        )
    if isinstance(written, list | tuple | sp.And):
        raise InputError(f"{role} must be one statement, not several: {written}")
    raise InputError(f"{role} must say something, as Ge(a, b) or Positive(a) does, and {written!r} does not")


def _leaves(statements: Iterable[object]) -> Iterator[object]:
    for one in statements:
        parts = one.args if isinstance(one, sp.And) else one
        yield from _leaves(parts) if isinstance(parts, list | tuple | Iterator) else [one]


def flattened(statements: Iterable[object], role: str = "a statement") -> Iterator[Proposition]:
    return (as_statement(one, role) for one in _leaves(statements))


def as_hypotheses(given: Statements) -> Iterator[Proposition]:
    """Here sympy's ``t > 0`` is ``Positive(t)``, and a term is ``Integrable`` if each integral in it is."""
    for written in _leaves([given]):
        one = as_statement(written, "a hypothesis")
        is_inequality = isinstance(written, Relational) and isinstance(one, Ge | Gt)
        yield from _split(
            (Positive if isinstance(one, Gt) else NonNegative)(one.lhs - one.rhs) if is_inequality else one
        )


def _split(statement: Proposition) -> list[Proposition]:
    if isinstance(statement, Quantifier) and isinstance(unquantified(statement), Integrable):
        return [type(statement)(statement.var, statement.space, one) for one in _split(statement.body)]
    return (
        [*map(Integrable, _integrals(statement.term))] or [statement]
        if isinstance(statement, Integrable)
        else [statement]
    )


def _integrals(term: sp.Basic) -> Iterator[sp.Basic]:
    if isinstance(unfold(term), Int):
        yield term
    elif not isinstance(term, Binder):
        for part in [term.body] if isinstance(term, Named) else term.args:
            yield from _integrals(part)


def unquantified(statement: Proposition) -> Proposition:
    """The statement under all its quantifiers."""
    return unquantified(statement.body) if isinstance(statement, Quantifier) else statement


def is_mass(statement: Proposition) -> bool:
    """Whether it says, perhaps under quantifiers, that an integral is 1."""
    core = unquantified(statement)
    return isinstance(core, Eq) and isinstance(core.lhs, Int) and core.rhs == 1


def describes_setting(statement: Proposition) -> bool:
    """A side condition, a membership, a splitting of a space, or a total mass of 1."""
    return is_mass(statement) or is_side_condition(statement) or isinstance(unquantified(statement), In | Splits)


def compares_integrals(hypothesis: Proposition) -> bool:
    """Whether it is an inequality between integrals, or the value of one, in the form of a side condition."""
    core = unquantified(unfold(hypothesis))
    if isinstance(core, In):
        return isinstance(core.space, Between) and core.has(Int)
    if isinstance(core, Positive | NonNegative):
        return core.has(Int) and _is_signed(core.term)
    return is_mass(core) and any(map(_is_signed, core.atoms(sp.log)))


def narrows(hypothesis: Proposition) -> bool:
    """Whether it compares or bounds functions, as p ≥ q does. A title may leave that out, and then says too much."""
    core = unquantified(unfold(hypothesis))
    if isinstance(core, In):
        return isinstance(core.space, Between) and core.has(AppliedUndef)
    if is_mass(core):
        return not isinstance(_innermost(core.lhs), AppliedUndef)
    return isinstance(core, Positive | NonNegative) and _is_signed(core.term)


def _innermost(term: sp.Basic) -> sp.Basic:
    return _innermost(term.body) if isinstance(term, Int) else term


def _is_signed(term: sp.Basic) -> bool:
    """Whether it may be negative although each of its functions is positive."""
    if not term.has(AppliedUndef, Int) or isinstance(term, AppliedUndef | sp.exp | sp.Abs):
        return False
    if term.is_Pow and term.exp.is_even:
        return False
    if isinstance(term, Int):
        return _is_signed(term.body)
    if term.is_Add or term.is_Mul:
        return any(part.is_negative or _is_signed(part) for part in term.args)
    return _is_signed(term.base) if term.is_Pow else isinstance(term, sp.Function)


@lru_cache(maxsize=1 << 12)
def require_terms(node: sp.Basic) -> None:
    """Name the slips that the kernel would refuse in its own words, and only when the proof runs."""
    if isinstance(node, sp.Symbol) and not node.is_real:
        raise InputError(f'the symbol {node} is not real: make it with variables("{node}") or sizes("{node}")')
    if isinstance(node, AppliedUndef) and not node.is_real:
        raise InputError(f'the function {node.name} is not real: make it with functions("{node.name}")')
    if isinstance(node, sp.Float):
        raise InputError(f"a proof is exact: write Rational({str(float(node))!r}) for the float {float(node)}")
    if isinstance(node, sp.Integral | sp.Sum):
        raise InputError(f"write Int(body, x, X) for sympy's {type(node).__name__}, with X such as Line or Indices(n)")
    if isinstance(node, sp.Derivative):
        raise InputError("write Deriv(body, x) for sympy's derivative")
    if isinstance(node, Integrable) and not isinstance(unfold(node.term), Int):
        raise InputError(f"Integrable takes an integral, as in Integrable(Int(f(x), x, X)), not {node.term}")
    if isinstance(node, Smooth) and not isinstance(unfold(node.term), Deriv | Lim):
        raise InputError(f"Smooth takes a derivative or limit, as in Smooth(Deriv(f(x), x)), not {node.term}")
    if isinstance(node, Dominated) and not (
        isinstance(slope := unfold(node.term), Deriv) and isinstance(slope.body, Int)
    ):
        raise InputError(f"Dominated takes the derivative of one integral, Deriv(Int(...), t), not {node.term}")
    for part in [node.body] if isinstance(node, Named) else node.args:
        require_terms(part)
