"""The order of magnitude of each parameter, by dimensional analysis of the model at the data.

The terms of a sum are taken to be of one size, and the argument of a function to be about 1. In logarithms these are
linear equations, so their solution follows any change of the data's units.
"""

import numpy as np
import sympy as sp

from ...errors import InputError
from ...export.lowered.nodes import Element, Pick
from ...terms import Binder, Int, Steps, free
from ..data import Array, Sample
from ..problem.terms import terms_of
from ..problem.unknowns import Unknowns

_ROWS = 200


def magnitudes(problem: Unknowns, sample: Sample, known: Array) -> Array:
    """For the parameters that are NaN in ``known``. It is 1 wherever the model does not tell."""
    unknown = [symbol for symbol, value in zip(problem.symbols, known, strict=True) if np.isnan(value)]
    names = {symbol: sp.Dummy() for symbol in unknown}
    balance, result, unknown = _Balance(names), np.ones(len(known)), list(names.values())
    balance.size(problem.density)
    equations = [one.as_coefficients_dict() for one in balance.equations if free(one) & set(unknown)]
    terms = {term: name for term, name in balance.measured.items() if any(name in one for one in equations)}
    terms = {term: name for term, name in terms.items() if not problem.missing(term)}
    try:
        lines = np.abs(problem.compile(list(terms))(np.nan_to_num(known), sample.thinned(_ROWS).rows) if terms else [])
    except InputError:  # the model holds something that cannot be exported, though its loss does not
        return result
    usable = [line[np.isfinite(line) & (line > 0)] for line in lines]
    logs = {name: np.median(np.log(line)) for name, line in zip(terms.values(), usable, strict=True) if line.size}
    equations = [one for one in equations if one.keys() <= {*unknown, *logs}]
    if terms and equations:
        design = [[float(one.get(symbol, 0)) for symbol in unknown] for one in equations]
        target = [-sum(float(one.get(name, 0)) * value for name, value in logs.items()) for one in equations]
        result[np.isnan(known)] = np.exp(np.clip(np.linalg.lstsq(design, target, rcond=1e-9)[0], -690, 690))
    return result


class _Balance:
    """In a size, a parameter's name stands for its logarithm, and one in ``measured`` for that of a known term."""

    def __init__(self, names: dict[sp.Expr, sp.Symbol]) -> None:
        self._names, self._unknown = names, frozenset().union(*map(free, names))
        self.measured: dict[sp.Basic, sp.Symbol] = {}
        self.equations: list[sp.Expr] = []  # sizes that should be 0

    def size(self, expr: sp.Basic) -> sp.Expr:
        if expr in self._names:
            return self._names[expr]
        if not free(expr) & self._unknown or (isinstance(expr, Element) and len(free(expr)) == 1):
            is_number = isinstance(expr, sp.Expr) and expr != 0
            return self.measured.setdefault(expr, sp.Dummy()) if is_number else sp.S.Zero
        if expr.is_Mul:
            return sp.Add(*map(self.size, expr.args))
        if expr.is_Pow and expr.exp.is_Number:
            return self.size(expr.base) * expr.exp
        if expr.is_Pow:
            self._pure(expr.exp)
            return self.size(expr.base)
        if isinstance(expr, sp.Add | sp.Abs | sp.Min | sp.Max | sp.Rel | Pick):
            return self._alike(expr.args[isinstance(expr, Pick) :])
        if isinstance(expr, sp.Piecewise):
            for _, condition in expr.args:
                self.size(condition)
            return self._alike([piece for piece, _ in expr.args])
        # Each coordinate may have units of its own. Of nested sums, the first inner one stands for all.
        if (terms := terms_of(expr)) is not None and expr.has(Element) and not expr.body.has(Int):
            return self._alike(list(terms) or [sp.S.Zero])
        if isinstance(expr, Int) and isinstance(expr.space, Steps) and expr.space.is_finite_set:
            return self.size(expr.at(expr.space.lo))
        for part in () if isinstance(expr, Binder | Element) else expr.args:
            self._pure(part)
        return sp.S.Zero

    def _alike(self, terms: list[sp.Expr]) -> sp.Expr:
        sought = [term for term in terms if free(term) & self._unknown]
        known = sp.Add(*(term for term in terms if term not in sought))
        first, *others = map(self.size, sought if known == 0 and sought else [known, *sought])
        self.equations += [other - first for other in others]
        return first

    def _pure(self, argument: sp.Basic) -> None:
        self.equations += map(self.size, sp.Add.make_args(argument))
