"""Arbitrary densities and kernels: undefined functions that remember where they live."""

from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import InputError
from ..numerics.wording import text
from ..supports import space_of
from ..terms import Int


@dataclass(frozen=True)
class Signature:
    """What is known of an abstract density or kernel: the support of each argument, outputs first."""

    outputs: tuple[tuple[sp.Expr, sp.Expr], ...]
    given: tuple[tuple[sp.Expr, sp.Expr], ...] = ()


def abstract_term(name: object, signature: Signature) -> sp.Expr:
    """An undefined function of the variables that remembers its signature."""
    if not isinstance(name, str) or not name:
        raise InputError(f"the name of an abstract density must be a string such as 'p', not {text(name)}")
    arguments = (variable for variable, _ in signature.outputs + signature.given)
    return sp.Function(name, real=True, given=len(signature.given), _signature=signature)(*arguments)


def signature_of(term: sp.Expr) -> Signature | None:
    """The signature of an applied abstract density or kernel; None for any other term."""
    return getattr(term, "_signature", None)


def has_undefined(*terms: sp.Expr) -> bool:
    """Whether a term holds an abstract density or any other undefined function."""
    return any(term.has(AppliedUndef) for term in terms)


def is_whole_mass(held: sp.Expr) -> bool:
    """Whether a held integral is that of an abstract density or kernel over all of its outputs, and so is 1."""
    ranges = {}
    while isinstance(held, Int):
        ranges[held.var], held = held.space, held.body
    if (signature := signature_of(held)) is None or len(ranges) != len(signature.outputs):
        return False
    if len(held.args) != len(signature.outputs + signature.given):  # a vector is spelled out
        return False
    arguments = dict(zip((variable for variable, _ in signature.outputs + signature.given), held.args, strict=True))
    own = {arguments[variable]: space_of(support).xreplace(arguments) for variable, support in signature.outputs}
    return own == ranges and not any(given.has(*ranges) for given in held.args[len(ranges) :])
