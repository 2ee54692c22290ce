"""A loss by plain loops over its indices, and its gradient by differences."""

import math
import operator

import numpy as np
import sympy as sp

_FUNCTIONS = {
    **{sp.Add: lambda *terms: math.fsum(terms), sp.Mul: lambda *factors: math.prod(factors), sp.Pow: operator.pow},
    **{sp.Eq: operator.eq, sp.Ne: operator.ne, sp.Lt: operator.lt, sp.Le: operator.le, sp.Gt: operator.gt},
    **{sp.Ge: operator.ge, sp.And: lambda *tests: all(tests), sp.Or: lambda *tests: any(tests), sp.Not: operator.not_},
    **{sp.Mod: operator.mod, sp.Min: min, sp.Max: max, sp.Abs: abs, sp.KroneckerDelta: operator.eq},
}


def by_loops(expr, values, origins, seen=None):
    """``seen`` collects the entries of arrays that are read."""

    def at(part, values):
        if part in (sp.true, sp.false):
            return bool(part)
        if not part.args:
            return values[part] if part.is_Symbol else float(part)
        if isinstance(part, sp.Indexed):
            place = tuple(round(at(k, values)) - int(o) for k, o in zip(part.indices, origins[part.base], strict=True))
            assert min(place) >= 0, part
            if seen is not None:
                seen.add((part.base, place))
            return float(values[part.base][place])
        if isinstance(part, sp.Piecewise):
            return next(at(piece, values) for piece, condition in part.args if at(condition, values))
        if isinstance(part, sp.Sum | sp.Product):
            return fold(part, part.limits, values)
        function = _FUNCTIONS.get(part.func) or getattr(math, part.func.__name__)
        return function(*(at(argument, values) for argument in part.args))

    def fold(part, limits, values):
        if not limits:
            return at(part.function, values)
        index, lo, hi = limits[-1]
        steps = range(round(at(lo, values)), round(at(hi, values)) + 1)
        terms = [fold(part, limits[:-1], {**values, index: step}) for step in steps]
        return math.fsum(terms) if isinstance(part, sp.Sum) else math.prod(terms)

    return at(expr, values)


def losses_by_loops(loss, rows, values, seen=None):
    """``loss`` has numbers for its sizes."""
    origins = {one: quantity.origin for one, quantity in loss.model.quantities.items()}
    places = list(loss.model.places(rows.shape[1]))
    points = [{x: row[place] if origins[x] else row[place.start] for x, place in places} for row in rows]
    return np.array([by_loops(loss.term, {**values, **point}, origins, seen) for point in points])


def slopes_by_differences(loss, rows, values, direction, step=1e-5):
    """Of each row's loss along a direction."""
    ends = ({one: value + side * step * direction[one] for one, value in values.items()} for side in (1, -1))
    return operator.sub(*(losses_by_loops(loss, rows, end) for end in ends)) / (2 * step)
