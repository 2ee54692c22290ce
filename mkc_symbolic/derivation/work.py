"""One model under derivation, and the one way in which a theorem becomes a loss for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from ..analysis.context import Context
from ..analysis.twins import Twins
from ..densities import Density
from ..terms import Deriv, Eq, Int, free
from .factors import Factors
from .instantiate import Reading, Setup
from .journal import Journal
from .tidy import Tidier

_TABLE_STATES = 256  # a model that is a table on no more states than this gets a loss for each state
_STAIRS = sp.floor, sp.ceiling, sp.sign


@dataclass(frozen=True)
class Work:
    model: Density
    problem: Factors
    journal: Journal
    at_data: Mapping[Any, Any] = field(default_factory=dict)  # symbols that are equal at the data point
    is_checked: bool = False  # one site of a vector, on a short instance of which the flow's hypotheses are checked
    derived: dict[Any, Any] = field(default_factory=dict, init=False)  # the losses of parts, by their shape

    @staticmethod
    def on(model: Density, twins: Twins, journal: Journal) -> "Work":
        return Work(model, Factors.of(model, twins), journal)

    @property
    def twins(self) -> Twins:
        return self.problem.twins

    def inward(self, term: Any) -> Any:
        return self.twins.inward(sp.sympify(term))

    def supposing(self, condition: Any) -> "Work":
        """With an operator's own restriction on its symbols."""
        if condition is sp.true:
            return self
        condition = self.inward(condition)
        self.journal.where[condition] = None
        return replace(self, problem=replace(self.problem, where=(*self.problem.where, *sp.And.make_args(condition))))

    def tidied(self, formula: Any, region: Context, reference: Any = None) -> Any:
        reference = None if reference is None else reference.xreplace(self.at_data)
        return Tidier(region, self.twins, self.journal, reference).loss(formula.xreplace(self.at_data))

    def loss(
        self,
        setup: Setup,
        local: Factors,
        region: Context | None = None,
        is_table: bool = False,
        scale: Any = 1,
        is_tidied: bool = True,
    ) -> Any:
        """The setup's theorem on the ``local`` part of the model, tidied.

        A sum that holds the model at the data, which is ``scale`` times the local part, is written relative to it.
        """
        region = region or local.region
        states = region.states(local.spaces, _TABLE_STATES) if is_table or local.is_table else None
        reading = Reading(setup, self.journal, self.twins)
        general = reading.instantiated()

        def at(state: dict[Any, Any], here: Context) -> Any:
            data = {var: tuple(value.xreplace(state) for value in point) for var, point in setup.data.items()}
            formula = replace(reading, state=state).read(general, data, here)
            if formula.has(Deriv):
                formula = self._with_derivatives_taken(formula)
            if setup.domains:
                self.journal.read_off(formula, sp.And(*(sp.Eq(*pair) for pair in state.items())))
            if not is_tidied:
                return formula.xreplace(self.at_data)
            return self.tidied(formula, here, None if scale is None else scale * local.positive.xreplace(state))

        if states is None:
            return at({}, region)
        anywhere = Context({}, local.where)
        rows = [(at(state, anywhere), sp.And(*(sp.Eq(*pair) for pair in state.items()))) for state in states]
        return sp.Piecewise(*rows[:-1], (rows[-1][0], True))

    def _with_derivatives_taken(self, formula: Any) -> Any:
        """sympy's derivative for each that the kernel left: of an undefined function, or of cases, away from breaks."""
        result = _differentiated(formula)
        for node in sp.ordered(formula.atoms(Deriv)):
            if node.has(sp.Piecewise, sp.Abs, sp.Max, sp.Min, sp.Heaviside, sp.Mod, sp.frac, *_STAIRS):
                self.journal.unchecked("differentiate between the breaks", Eq(node, _differentiated(node)))
        return result


def _differentiated(term: Any) -> Any:
    if not term.has(Deriv):
        return term
    if not isinstance(term, Deriv):
        return term.func(*map(_differentiated, term.args))
    var = term.point if term.point.is_Symbol and term.point not in free(term.body) - {term.var} else sp.Dummy(real=True)
    slope = derivative(_differentiated(term.at(var)), var)
    return slope if var == term.point else slope.subs(var, term.point)


def derivative(term: Any, var: Any) -> Any:
    """The derivative almost everywhere, also under an integral whose range stays put."""

    def inside(node: Any) -> Any:
        result = node.expr
        for wrt in node.variables:
            result = Int(derivative(result.body, wrt), result.var, result.space)
        return result

    def is_held(node: Any) -> bool:
        return isinstance(node, sp.Derivative) and isinstance(node.expr, Int) and var not in free(node.expr.space)

    if not term.has(*_STAIRS, sp.Mod, sp.frac, sp.Abs):
        slope = sp.diff(term, var)
    else:
        slope = sp.diff(_with_flat_stairs(term), var).replace(_Flat, lambda stair: stair)
    return slope.replace(sp.DiracDelta, lambda *_: sp.S.Zero).replace(is_held, inside)


class _Flat(sp.Function):
    """Its argument, which is constant between its steps."""

    is_real = True

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.S.Zero


def _with_flat_stairs(term: sp.Expr) -> sp.Expr:
    """sympy leaves the derivative of a stair open, and that of |u| complex unless it can see that u is real."""
    term = term.replace(sp.Mod, lambda a, b: a - b * sp.floor(a / b)).replace(sp.frac, lambda a: a - sp.floor(a))
    term = term.replace(sp.Abs, lambda u: sp.Abs(u) if u.is_real else u * sp.sign(u, evaluate=False))
    return term.replace(lambda node: isinstance(node, _STAIRS), _Flat)


def score(formula: Any, parameter: Any) -> Any:
    """The derivative of a formula's logarithm, factor by factor, and 0 where a branch is 0."""
    if isinstance(formula, sp.Piecewise):
        return sp.Piecewise(*((score(value, parameter), when) for value, when in formula.args))
    factors = [factor for factor in sp.Mul.make_args(formula) if factor.has(parameter)]
    if len(factors) != 1 or factors[0] != formula:
        return sp.Add(*(score(factor, parameter) for factor in factors))
    base, power = formula.as_base_exp()
    return derivative(power * (1 if base is sp.E else sp.log(base)), parameter)
