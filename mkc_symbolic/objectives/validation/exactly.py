"""Both sides by ``contraction`` and ``evaluate``: for any operator, with error bounds, but slow in many dimensions."""

from random import Random

import mpmath
import sympy as sp

from ...analysis.integrate import integral
from ...bounded import hurried
from ...densities import Density, trials
from ...densities.expectations import normalised, table_of
from ...densities.law import own_table, rebuilt, substituted, terms_in
from ...errors import Inconclusive
from ...numerics import evaluate_all
from ...operators import contraction
from ...operators.jumps import off_the_zeros
from ...operators.operator import instance
from ...operators.rules.rule import symbols_of
from ...supports import as_support
from ...supports.tables import value_at
from ...symbols import renamed, unrolled
from ...verdict import Verdict
from .constants import Constants
from .trial import DIGITS, BothSides, SizedProblem, compared


def exactly(problem: SizedProblem) -> Verdict:
    laws: list[Density] = []

    def sides(constants: Constants) -> BothSides:
        model, loss = problem.concrete(constants)
        loss = (problem.written_loss if loss is problem.loss else loss).xreplace(problem.charted)
        model = rebuilt(model, lambda term: unrolled(term) if term.has(sp.Indexed) else term, where=sp.true)
        own = symbols_of(problem.operator, model)[0]
        values = constants.of(*terms_in(model), *model.supports.values(), loss, *own, but=model.variables)
        member = rebuilt(substituted(model, values), lambda term: constants.with_tables(term, model.supports))
        laws[:] = laws or [_outsider(member)]
        with hurried():
            exact = contraction(off_the_zeros(instance(problem.operator, values), member), laws[0], member)
        mean = _mean(laws[0], constants.with_tables(renamed(loss, values), model.supports))
        found = evaluate_all([exact, mean], DIGITS + 3, True)
        if not all(map(mpmath.isfinite, found)):
            raise Inconclusive("it is infinite")
        return BothSides(*found)

    return compared(problem, lambda: laws[0], sides, 10.0**-DIGITS)


def _outsider(model: Density) -> Density:
    """A positive law with light tails that vanishes quickly at every edge, so that no boundary term arises."""
    if (states := trials.few_states(model.supports)) is not None:
        masses = table_of(model) or {}
        allowed = [state for state in states if masses.get(state, 0) != 0]
        return trials.from_weights({state: Random(n).randint(1, 9) for n, state in enumerate(allowed)}, model.supports)
    factors = (as_support(s).entry.tame_weight(x, n) for n, (x, s) in enumerate(model.supports.items(), 1))
    return normalised(trials.from_formula(sp.Mul(*factors), model.supports, normalized=False))


def _mean(data: Density, loss: sp.Expr) -> sp.Expr:
    if (table := own_table(data)) is None:
        return integral(data.expr * loss, data.supports)
    return sp.Add(*(m * value_at(loss, dict(zip(data.variables, state, strict=True))) for state, m in table.items()))
