"""The sandwich variance of an estimator when the model is right, and its efficiency against maximum likelihood."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.forms.compaction import compact
from ...analysis.probing import value_sets
from ...analysis.setting import Setting
from ...bounded import attempt
from ...densities.density import assemble
from ...densities.expectations import normaliser, table_of, weighted_total
from ...densities.indexed import has_symbolic_length, spelled_out, substituted
from ...densities.law import standing
from ...densities.trials import few_states
from ...derivation.derivatives import derivative, score
from ...derivation.loss import Loss
from ...derivation.model import Role
from ...errors import InputError, TimeLimit
from ...fitting.problem.regularity import bends_down, limit_at, may_jump, moving_switches
from ...limits import QUICK_SYMPY_SECONDS
from ...notation import as_declared
from ...supports import in_charts
from ...symbols import unknowns, unrolled
from ...terms import Int

_SHORTENED = 500  # the most nodes of an entry that is shortened


class _Moments:
    """Means under the model. What they need of the parameters in order to be finite is gathered in ``finite``."""

    def __init__(self, loss: Loss) -> None:
        arrays = (one for one in loss.model.having(Role.PARAMETER) if isinstance(one, sp.IndexedBase))
        if (array := next(arrays, None)) is not None:
            raise InputError(
                f"asymptotics need each parameter to be one number, but {as_declared(array)} is an array: "
                "write a small model in its entries, or see fit.stderr"
            )
        self.parameters, self.model, self.finite = (
            loss.model.having(Role.PARAMETER),
            spelled_out(loss.model.density),
            sp.true,
        )
        if has_symbolic_length(self.model) or loss.model.having(Role.ENERGY):
            raise InputError("asymptotics need a concrete model: give the length a value, and the energy a formula")
        if any(fold.has(sp.Indexed) for fold in loss.term.atoms(sp.Sum, sp.Product)):
            loss = replace(loss, term=unrolled(loss.term))
        loss = replace(loss, term=in_charts(loss.term, self.model.supports))
        if any(fold.has(sp.Indexed) for fold in loss.term.atoms(sp.Sum, sp.Product)):
            raise InputError("asymptotics need a concrete model: give each size a value")
        if any(support.has(*self.parameters) for support in self.model.supports.values()):
            raise InputError("the support depends on a parameter, so the estimate is not asymptotically normal")
        self.where, self.mass = self.model.where & loss.where, normaliser(self.model)
        self.unknowns = {*self.model.parameters, *unknowns(loss.term)} - set(self.model.variables)
        self.term = loss.term.replace(lambda node: node.is_Piecewise, self._off_points)
        for name, term in ("model", self.model.expr), ("loss", loss.term):
            if self._may_jump(term):
                raise InputError(
                    f"the {name} may jump at a point that moves with a parameter, and then the estimate is not "
                    "asymptotically normal"
                )
        self.where &= self.finite
        self.setting = Setting([loss.term, *self.model.parameters], self.model.supports, self.where)
        states = few_states(self.model.supports) and table_of(self.model)
        self.listed = (
            assemble(states, self.model.supports, False, self.where, standing(self.model)) if states else self.model
        )
        self.truth = self._true_scale() if loss.self_normalising else {}

    def _breaks(self, term: sp.Expr) -> list[sp.Expr]:
        return moving_switches(term, self.parameters, self.unknowns)

    def _may_jump(self, term: sp.Expr) -> bool:
        return may_jump(term, self._breaks(term), self.unknowns, self.where)

    def _off_points(self, cases: sp.Piecewise) -> sp.Expr:
        """A branch for one value of a parameter has no derivative in it, so the result there is found as a limit."""
        points = [when for _, when in cases.args if isinstance(when, sp.Eq | sp.Ne) and when.has(*self.parameters)]
        points = [when for when in points if unknowns(when) <= self.unknowns]
        self.finite &= sp.And(*(sp.Ne(*when.args) for when in points))
        return cases.xreplace({when: sp.S(isinstance(when, sp.Ne)) for when in points})

    def _true_scale(self) -> dict[sp.Expr, sp.Expr]:
        """Under a Mixture, the model is right only where its own scale makes its mass 1."""
        for one in self.parameters:
            slope = sp.cancel(self.model.expr.diff(one) / self.model.expr)
            if slope in (1, -1) or sp.cancel(slope * one) in (1, -1):
                unit = 0 if slope.is_number else 1
                rest = normaliser(substituted(self.model, {one: sp.S(unit)}))
                return {one: -slope * sp.log(rest) if slope.is_number else rest ** -sp.cancel(slope * one)}
        raise InputError("under a Mixture the model needs a parameter that only scales it, or must be normalised")

    def mean(self, function: sp.Expr) -> sp.Expr:
        if not function.has(*self.model.variables):
            return function.subs(self.truth)
        value = weighted_total(self.listed, sp.piecewise_fold(function), {}, self.where, nonnegative=False) / self.mass
        return self.short(
            value.replace(lambda node: node.is_Piecewise and not node.has(*self.model.variables), self._usual).subs(
                self.truth
            )
        )

    def _usual(self, cases: sp.Piecewise) -> sp.Expr:
        """The one branch that is finite and holds on more than a null set, if there is just one."""
        earlier, closed = sp.true, []
        for value, when in cases.args:
            if not _is_infinite(value) and not any(isinstance(one, sp.Eq) for one in sp.And.make_args(when)):
                closed.append((value, earlier & when))
            earlier &= ~when
        if len(closed) != 1:
            return cases
        self.finite &= closed[0][1]
        return closed[0][0]

    def matrix(self, entry: Callable[[int, int], sp.Expr], size: int) -> sp.Matrix:
        lower = {(i, j): self.mean(entry(i, j)) for i in range(size) for j in range(i + 1)}
        return sp.Matrix(size, size, lambda i, j: lower[max(i, j), min(i, j)])

    def short(self, term: sp.Expr) -> sp.Expr:
        if _is_longer(term, _SHORTENED) or term.has(Int, sp.oo, -sp.oo):
            return term
        forms = [term]
        with suppress(TimeLimit):
            forms.append(self.setting.outward(compact(self.setting.inward(term), self.setting.context)))
            forms.append(attempt(sp.factor, forms[-1], seconds=QUICK_SYMPY_SECONDS))
            if term.has(sp.cosh, sp.sinh, sp.tanh, sp.besseli):
                forms.append(attempt(lambda: sp.factor(_in_basic_functions(term)), seconds=QUICK_SYMPY_SECONDS))
        return min(reversed(forms), key=sp.count_ops)

    def inverse(self, matrix: sp.Matrix, of: str) -> sp.Matrix:
        # As symbols, long entries are not multiplied out.
        names = {entry: sp.Dummy() for entry in matrix if _is_longer(entry, 60) or entry.has(Int)}
        plain, back = matrix.xreplace(names), {name: entry for entry, name in names.items()}
        if self.short((determinant := plain.det(method="berkowitz")).xreplace(back)) == 0:
            raise InputError(f"{of} is singular: this objective does not identify all of {self.parameters}")
        return (plain.adjugate() / determinant).xreplace(back).applyfunc(self.short)

    def sandwich(self) -> sp.Matrix:
        slopes = [derivative(self.term, one) for one in self.parameters]
        curvature = self._curvature(slopes)
        spread = self.matrix(lambda i, j: slopes[i] * slopes[j], len(slopes))
        if any(map(_is_infinite, (*curvature, *spread))):
            raise InputError("the slope of the loss has no finite variance under the model, so there is no sandwich")
        samples = () if curvature.has(Int) else value_sets(self.unknowns, self.where, 3)
        if any(self.finite.xreplace(values) == sp.true and bends_down(curvature, values) for values in samples):
            raise InputError(
                "the true parameters are no minimum of the mean loss, so the estimate does not tend to them"
            )
        bread = self.inverse(curvature, "the mean curvature of the loss")
        return (bread * spread * bread).applyfunc(self.short)

    def _curvature(self, slopes: list[sp.Expr]) -> sp.Matrix:
        parameters = self.parameters
        is_kinked = any(self._may_jump(slope) or any(map(self._breaks, slope.atoms(Int))) for slope in slopes)
        if not is_kinked:
            return self.matrix(lambda i, j: derivative(slopes[i], parameters[j]), len(slopes))
        if self.truth:
            raise InputError("the loss has a kink that moves with a parameter: for its variance, normalise the model")
        # A second derivative misses the kinks. The mean slope is 0 under every member: this is the derivative of that.
        scores = [score(self.model.expr, one) for one in parameters]
        return self.matrix(lambda i, j: -slopes[i] * scores[j], len(slopes))

    def bound(self) -> sp.Matrix:
        """The variance of maximum likelihood, carried over to a scale by the chain rule."""
        shapes = [one for one in self.parameters if one not in self.truth]
        scores = [score(self.model.expr, one) for one in shapes]
        centres = sp.Matrix(len(scores), 1, [self.mean(score) for score in scores])
        information = self.matrix(lambda i, j: scores[i] * scores[j], len(scores)) - centres * centres.T
        chain = sp.Matrix(
            [[derivative(self.truth.get(one, one), shape) for shape in shapes] for one in self.parameters]
        )
        return chain * self.inverse(information.applyfunc(self.short), "the Fisher information") * chain.T

    def guarded(self, value: sp.Expr) -> sp.Expr:
        if self.finite is sp.true:
            return value
        conditions, filled = sp.And.make_args(self.finite), []
        for gap in (one for one in conditions if isinstance(one, sp.Ne) and one.lhs.is_Symbol and one.rhs.is_number):
            if not value.has(Int, sp.Piecewise) and (limit := limit_at(value, *gap.args)) is not None:
                filled.append((limit, sp.And(sp.Eq(*gap.args), *(one for one in conditions if one != gap))))
        return sp.Piecewise((value, self._tightest()), *filled)

    def _tightest(self) -> Boolean:
        symbols = self.finite.free_symbols
        if len(symbols) == 1 and all(
            hasattr(one, "gts") and (one.lhs - one.rhs).is_polynomial() for one in sp.And.make_args(self.finite)
        ):
            return sp.reduce_inequalities(list(sp.And.make_args(self.finite)), list(symbols))
        return self.finite


def _in_basic_functions(term: sp.Expr) -> sp.Expr:
    """Exponentials for hyperbolic functions, and Bessel functions of orders 0 and 1."""

    def lowered(order: sp.Expr, z: sp.Expr) -> sp.Expr:
        if not (order.is_Integer and order > 1):
            return sp.besseli(order, z)
        return lowered(order - 2, z) - 2 * (order - 1) / z * lowered(order - 1, z)

    return term.replace(sp.besseli, lowered).rewrite([sp.cosh, sp.sinh, sp.tanh], sp.exp)


def _is_infinite(term: sp.Expr) -> bool:
    return not {sp.oo, -sp.oo, sp.nan}.isdisjoint(
        factor for part in sp.Add.make_args(term) for factor in sp.Mul.make_args(part)
    )


def _is_longer(term: sp.Expr, nodes: int) -> bool:
    return next(islice(sp.preorder_traversal(term), nodes, None), None) is not None


def asymptotic_variance(loss: Loss) -> sp.ImmutableMatrix:
    moments = _Moments(loss)
    return sp.ImmutableMatrix(moments.sandwich().applyfunc(moments.guarded))


def efficiency(loss: Loss) -> dict[sp.Expr, sp.Expr]:
    moments = _Moments(loss)
    ours, best = moments.sandwich(), moments.bound()
    return {one: moments.guarded(moments.short(best[n, n] / ours[n, n])) for n, one in enumerate(moments.parameters)}
