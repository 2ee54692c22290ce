"""Integrals and values of functions as plain real numbers, for sympy's algebra and for signs."""

from collections.abc import Iterable, Mapping
from itertools import islice

import sympy as sp

from .... import kernel
from ....analysis import signs
from ....errors import Inconclusive
from ....kernel import Theorem
from ....kernel.integration import binders_in
from ....terms import Binder, In, Int, NonNegative, Positive, Proposition, free
from ..conditions import atoms_in
from ..prover import GeneralProver


def integrals_in(term: sp.Basic, variables: Iterable[sp.Symbol] | None = None) -> list[Int]:
    """Those that no other encloses; if variables are given, those that move with one."""
    moving = (one for one in binders_in(term) if variables is None or not free(one).isdisjoint(variables))
    return sorted((one for one in moving if isinstance(one, Int)), key=sp.default_sort_key)


def replaced(term: sp.Basic, values: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """Outside the binders."""
    if term in values or not term.args or isinstance(term, Binder):
        return values.get(term, term)
    return term.func(*(replaced(part, values) for part in term.args))


class Numbers:
    """Real symbols for some atoms, so that sympy's algebra does not go inside them."""

    def __init__(self, atoms: Iterable[sp.Expr]) -> None:
        self.names = {atom: sp.Dummy(real=True) for atom in atoms}
        self.atoms = {name: atom for atom, name in self.names.items()}

    def hide(self, term: sp.Basic) -> sp.Expr:
        return replaced(term, self.names)

    def show(self, term: sp.Basic) -> sp.Expr:
        return replaced(term, self.atoms)


def factored(term: sp.Expr) -> sp.Expr:
    numbers = Numbers(atoms_in(term))
    return numbers.show(sp.factor(numbers.hide(term)))


def is_linear(term: sp.Expr, atoms: Iterable[sp.Expr]) -> bool:
    numbers = Numbers(atoms)
    plain = numbers.hide(term)
    return not any(plain.diff(name).has(*numbers.atoms) for name in numbers.atoms)


def filled(theorem: Theorem, values: Mapping[sp.Symbol, sp.Expr]) -> Theorem:
    """An instance in which sympy takes each integral for real, as it must to drop the bars of |∫f|²."""
    numbers = Numbers(integrals_in(sp.Tuple(*values.values())))
    instance = kernel.instantiate(theorem, {name: numbers.hide(value) for name, value in values.items()})
    return kernel.instantiate(instance, numbers.atoms) if numbers.atoms else instance


def looks_positive(term: sp.Expr) -> bool:
    """Whether its form may show that it is not negative, with no search."""
    if isinstance(term, sp.Abs | sp.exp) or (term.is_Pow and not term.exp.is_odd):
        return True
    if term.is_Pow:
        return looks_positive(term.base)
    parts = [one for one in term.args if atoms_in(one)] if term.is_Add or term.is_Mul else []
    has_minus = term.is_Add and any(one.could_extract_minus_sign() for one in term.args)
    return not (parts and has_minus) and all(map(looks_positive, parts))


def of_numbers(prover: GeneralProver, goal: Proposition, facts: Iterable[Proposition] = ()) -> Theorem:
    """A sign that may be tight. Of each atom it supposes just the sign, which is left to be shown."""
    facts, atoms = list(facts), atoms_in(goal)
    scope, numbers = tuple(one for one in facts if isinstance(one, In)), Numbers(atoms)
    for atom in atoms:
        options = (kind(way * atom) for way in (1, -1) for kind in (Positive, NonNegative))
        facts += islice((one for one in options if prover.conditions.holds(one, scope)), 1)
    plain, known = numbers.hide(goal), [*prover.statement.context, *map(numbers.hide, facts)]
    if not (theorem := signs.inequality(plain, known) or signs.prove(plain, known, 2 if plain.has(sp.Abs) else 1)):
        raise Inconclusive("an inequality between numbers was not shown")
    return kernel.algebra(goal, [(1, kernel.instantiate(theorem, numbers.atoms))])
