"""Reading a case from a JSON file, whose formulas are text."""

from typing import Any

import sympy as sp

Case = dict[str, Any]


def symbols_of(case: Case) -> dict[str, sp.Symbol]:
    kinds = {"x": "real", "k": "integer"} | case.get("symbols", {})
    return {name: sp.Symbol(name, **dict.fromkeys(kind.split(), True)) for name, kind in kinds.items()}


def parsed(case: Case, key: str) -> Any:
    return sp.sympify(case[key], locals=symbols_of(case) | {"Reals": sp.Reals, "Naturals0": sp.Naturals0})


def total(case: Case, term: sp.Expr) -> sp.Expr:
    """The sum or integral over the support of p, held."""
    var, support = parsed(case, "var"), parsed(case, "p_support")
    if isinstance(support, sp.FiniteSet):
        return sp.Add(*(term.subs(var, point) for point in support))
    if isinstance(support, sp.Range):
        return sp.Sum(term, (var, support.start, support.stop - 1))
    return (sp.Sum if var.is_integer else sp.Integral)(term, (var, support.inf, support.sup))
