"""A term in integrals as one in real unknowns, each of which stands for a weighted sum of them."""

import sympy as sp

from ....terms import Int
from ..conditions import atoms_in, hidden
from .pair import Weights


def named(term: sp.Basic, sums: dict[sp.Dummy, Weights]) -> sp.Basic:
    """With an unknown for each weighted sum of integrals. The inner ones are named first, and ``sums`` gains them."""
    if not term.has(Int):
        return term
    if not (term.is_Add or _multiple(term)):
        return term.func(*(named(part, sums) for part in term.args))
    linear, others = sp.sift(sp.Add.make_args(term), lambda part: _multiple(part) is not None, binary=True)
    parts, weights = [named(part, sums) for part in others], dict[Int, sp.Expr]()
    for weight, integral in filter(None, map(_multiple, linear)):
        weights[integral] = weights.get(integral, 0) + weight
    for name, known in sums.items():
        if known.keys() <= weights.keys() and len(scales := {weights[one] / known[one] for one in known}) == 1:
            parts.append(scales.pop() * name)
            weights = {one: weight for one, weight in weights.items() if one not in known}
    if weights:
        lead = weights[next(sp.ordered(weights))]
        lead = lead if lead.is_number else sp.S.One
        sums[name := sp.Dummy(f"d{len(sums)}", real=True)] = {one: weight / lead for one, weight in weights.items()}
        parts.append(lead * name)
    return sp.Add(*parts)


def _multiple(term: sp.Expr) -> tuple[sp.Expr, Int] | None:
    varying, constant = sp.sift(sp.Mul.make_args(term), lambda one: bool(atoms_in(one)), binary=True)
    return (sp.Mul(*constant), varying[0]) if len(varying) == 1 and isinstance(varying[0], Int) else None


def linear_parts(term: sp.Expr) -> sp.Expr:
    """Multiplied out, if it is linear in its integrals."""
    names = {atom: sp.Dummy(real=True) for atom in atoms_in(term)}
    plain = hidden(term, names)
    slopes = {atom: plain.diff(name) for atom, name in names.items()}
    if any(one.has(*names.values()) for one in slopes.values()):
        return term
    return plain.xreplace(dict.fromkeys(names.values(), sp.S.Zero)) + sp.Add(*(c * atom for atom, c in slopes.items()))
