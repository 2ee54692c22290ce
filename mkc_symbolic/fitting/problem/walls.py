"""The inequalities between a row and the parameters outside which a model written in cases is 0."""

from collections.abc import Iterator

import sympy as sp


def walls(density: sp.Expr) -> Iterator[sp.Rel]:
    """A loss holds only where the model is positive, and does not say by itself where that ends."""
    for condition in sp.And.make_args(sp.to_nnf(_is_positive(density))):
        yield from _without_corners(condition)


def _is_positive(density: sp.Expr) -> sp.Basic:
    if density.is_Mul:
        return sp.And(*map(_is_positive, density.args))
    if density.is_Pow and density.exp.is_positive:
        return _is_positive(density.base)
    if isinstance(density, sp.Max) and len(density.args) == 2 and 0 in density.args:
        return sp.Add(*density.args) > 0
    if not isinstance(density, sp.Piecewise):
        return sp.true
    earlier, zero = sp.true, sp.false
    for value, when in density.args:
        zero |= earlier & when & (sp.true if value == 0 else ~_is_positive(value))
        earlier &= ~when
    return sp.simplify_logic(~zero & ~earlier, form="cnf", deep=False)


def _without_corners(condition: sp.Basic) -> Iterator[sp.Rel]:
    """|t| < a is both t < a and -t < a, and t > 0 or t >= 0 is the second."""
    if isinstance(condition, sp.Or) and all(hasattr(part, "gts") for part in condition.args):
        gaps = {part.gts - part.lts for part in condition.args}
        condition = gaps.pop() >= 0 if len(gaps) == 1 else condition
    if not hasattr(condition, "gts"):
        return
    gap, relation = condition.gts - condition.lts, sp.Gt if isinstance(condition, sp.Gt | sp.Lt) else sp.Ge
    for term in sp.Add.make_args(gap):
        factor, size = term.as_coeff_Mul()
        if factor < 0 and isinstance(size, sp.Abs):
            for side in (1, -1):
                yield from _without_corners(relation(gap - term + side * factor * size.args[0], 0))
            return
    yield relation(gap, 0)
