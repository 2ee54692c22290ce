"""Alternating series, which the kernel knows only with their terms taken in pairs."""

import sympy as sp

from ...analysis import signs
from ...analysis.context import Context
from ...terms import Int, Steps, free


def alternating_powers(series: Int, context: Context) -> list[sp.Pow]:
    var = series.var
    powers = [power for power in series.body.atoms(sp.Pow) if var in free(power.exp) and not power.base.is_positive]
    return [one for one in powers if var not in free(one.base) and context.signs(one.base) == {-1}]


def without_alternation(series: Int, context: Context) -> list[sp.Expr]:
    """Parts of the series with no power of a negative number; nan if the terms do not tend to 0; else itself."""
    var, space, powers = series.var, series.space, alternating_powers(series, context)
    if not (isinstance(space, Steps) and powers and space.hi is sp.oo):
        return [series]
    if space.lo is -sp.oo:
        halves = Int(series.body, var, Steps(0, sp.oo)), Int(series.at(-var), var, Steps(1, sp.oo))
        return [part for half in halves for part in without_alternation(half, context)]
    k = sp.Dummy(integer=True)
    pair = []
    for index in space.lo + 2 * k, space.lo + 2 * k + 1:
        signs_of_powers = {power: (-1) ** sp.expand(power.exp.xreplace({var: index})) for power in powers}
        if any(sign not in (1, -1) for sign in signs_of_powers.values()):
            return [series]
        plain = {power: sign * (-power.base) ** power.exp for power, sign in signs_of_powers.items()}
        pair.append(series.body.xreplace(plain).xreplace({var: index}).xreplace({k: var}))
    last = signs.limit(pair[0], var, sp.oo, -1, context)
    if last == 0:
        return [Int(sp.Add(*pair), var, Steps(0, sp.oo))]
    # Where the terms swing and never shrink, the partial sums have no limit, unless one sign outweighs the other.
    is_pure = all(power in sp.Mul.make_args(series.body) for power in powers)
    ratio = signs.limit(pair[1] / pair[0], var, sp.oo, -1, context) if is_pure and last is not None else None
    is_lasting = last is not None and (last.is_infinite or context.signs(last) in ({1}, {-1}))
    return [sp.nan if is_lasting and ratio is not None and ratio.is_extended_negative else series]
