"""Each mean over noise in a loss, as a mean over draws of that noise."""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from ...densities.law import rebuilt
from ...derivation.loss import Expect, Loss
from ...derivation.model import Role
from ...derivation.noise.entry_laws import Undrawable
from ...derivation.noise.logarithm import is_nonnegative, logarithm
from ...derivation.noise.means import Domain, Variables, Weighted, WholeIntegral, holds
from ...derivation.noise.plans import DrawingPlan, plan_for
from ...derivation.putting import with_parts
from ...errors import InputError
from ...supports import support_between
from ...symbols import unknowns
from ...terms import Int, MeasureSpace, Points
from ..code.graph import Value
from .batches import Batch
from .drawing import drawn
from .joint_calls import Calls, called_together, with_columns
from .linearity import linear_places
from .slopes import Slopes

_STEPS = sp.Rel, sp.floor, sp.ceiling, sp.Mod, sp.sign, sp.Heaviside


class _Mean(NamedTuple):
    plan: DrawingPlan
    value: sp.Expr


class Means:
    """Puts a column in place of each mean that enters a term linearly."""

    def __init__(self, batch: Batch, draws: int, term: sp.Expr) -> None:
        self.batch, self._draws, self._loss = batch, draws, batch.lowering.loss
        self._whole, self._calls = term, Calls()
        self.term = with_columns(self(term), self._calls)

    def __call__(self, term: sp.Basic, indices: frozenset[sp.Symbol] = frozenset()) -> sp.Basic:
        if not term.has(Int):
            return term
        if isinstance(term, Int):
            return self._of_total(term, indices)
        if term.is_Mul:  # the constant of a law may stand outside, and only the two together may fit a float
            constants, rest = sp.sift(term.args, lambda part: self._is_constant(part, indices), binary=True)
            if len(rest) == 1 and isinstance(rest[0], Int):
                return self._of_total(rest[0], indices, sp.Mul(*constants))
        places = linear_places(term)
        for part in (part for k, part in enumerate(term.args) if k not in places):
            _require_no_integral(part, self._loss)
        indices = indices.union(term.variables) if isinstance(term, sp.Sum) else indices
        return with_parts(term, [self(part, indices) if k in places else part for k, part in enumerate(term.args)])

    def _is_constant(self, factor: sp.Expr, indices: frozenset[sp.Symbol]) -> bool:
        return not (factor.has(Int) or holds(factor, indices) or is_fitted(factor, self._loss))

    def _of_total(self, total: Int, indices: frozenset[sp.Symbol], scale: sp.Expr = sp.S.One) -> sp.Expr:
        is_whole = isinstance(total, WholeIntegral)
        try:
            if not is_whole and not (self._loss.laws and is_fitted(total, self._loss)):
                _require_no_integral(Expect.of(total).density, self._loss)
                return scale * total
            if holds(total, indices):
                raise Undrawable("it differs with the index of a sum: list the members of the Average")
            mean = _of_vectors(total) if is_whole else _of_numbers(total, self._loss)
        except Undrawable as error:
            if total.space.is_finite_set:
                return scale * total
            if not is_whole and total.body.is_Add:
                parts = (Int(term, total.var, total.space) for term in total.body.args)
                return sp.Add(*(self._of_total(part, indices, scale) for part in parts))
            raise InputError(f"the noise cannot be drawn, since {error}") from None
        rows = drawn(self.batch.repeated(self._draws), mean.plan)
        inside = scale * mean.value if is_whole else _with_powers_joined(scale * mean.value)
        outside = with_columns(self._whole, self._calls)
        (self.batch, calls), (rows, own) = called_together([(self.batch, outside), (rows, inside)])
        self._calls |= calls
        value = sampled_value(rows, with_columns(inside, own), 1)
        self.batch, symbol = self.batch.with_new("mean", self.batch.mean(value, self._draws))
        return symbol


def sampled_value(batch: Batch, term: sp.Expr, draws: int | None) -> Value:
    """An unbiased draw of the term on each row; without ``draws``, its value."""
    if draws:
        means = Means(batch, draws, term)
        batch, term = means.batch, means.term
    if draws or batch.backend != "numpy":
        term = (slopes := Slopes(batch, draws))(term)
        batch = slopes.batch
    return batch.value(term)


def is_fitted(term: sp.Basic, loss: Loss) -> bool:
    parameters, found = set(loss.model.having(Role.PARAMETER)), unknowns(term)
    return term.has(AppliedUndef) or not parameters.isdisjoint({*found, *(getattr(one, "base", one) for one in found)})


def _require_no_integral(term: sp.Basic, loss: Loss) -> None:
    """A sum is taken in full, and so is an integral that is a constant of the noise."""
    for total in term.atoms(Int):
        if not total.space.is_counting and is_fitted(total, loss):
            raise InputError(
                "no draw of this loss is unbiased, since it holds an integral of the model inside a logarithm or "
                "another function. In up to three dimensions, leave draws= out and it is taken by quadrature; in more, "
                "use a Mixture or a Diffusion"
            )


def _of_vectors(total: WholeIntegral) -> _Mean:
    variables, body = total.opened()
    if not isinstance(body, Weighted):
        raise Undrawable("its entries are neither independent, nor Gaussian, nor drawn one after another")
    return _Mean(plan_for(body.args[0], variables, True), body.args[1])


def _of_numbers(total: Int, loss: Loss) -> _Mean:
    """Under a law of the loss if it shows one, and else under the factors that are free of the parameters."""
    known = _under_a_law(total, loss)
    body, spaces, density = known or Expect.of(total, counts=True)
    variables = {var: Domain.of(_support(space)) for var, space in spaces.items()}
    if known is None:
        factors = _with_exponents_apart(density)
        own, rest = sp.sift(factors, lambda factor: _is_weight(factor, variables, loss), binary=True)
        body, density = sp.Mul(*rest), sp.Mul(*own)
    if is_fitted(sp.Tuple(density, *spaces.values()), loss):
        raise Undrawable("it depends on the fitted parameters, and no draw would give an unbiased gradient")
    measured = [var for var, space in spaces.items() if not space.is_counting]
    if any(is_fitted(step, loss) and holds(step, measured) for step in body.atoms(*_STEPS)):
        raise InputError("no draw of this loss has an unbiased gradient, since a jump in it moves with the parameters")
    plan = plan_for(logarithm(density, variables), variables, known is not None)
    return _Mean(plan, body if known else body * sp.exp(plan.log_mass))


def _under_a_law(total: Int, loss: Loss) -> Expect | None:
    """The loss may have a law's formula factorised. It is drawn as the user wrote it, which keeps its digits."""
    if (known := loss.expectation(total, counts=True)) is not None:
        return known
    for law in loss.laws:
        if known := replace(loss, laws=(rebuilt(law, _factorised),)).expectation(total, counts=True):
            names = {var.name.rstrip("'"): var for var in known.spaces}
            return known._replace(density=law.expr.xreplace({x: names[str(x).rstrip("'")] for x in law.supports}))
    return None


def _factorised(product: sp.Expr) -> sp.Expr:
    return sp.Mul(*(sp.factor(part) if part.is_Pow or part.is_Add else part for part in sp.Mul.make_args(product)))


def _with_powers_joined(product: sp.Expr) -> sp.Expr:
    """a**r * a**-r is 1, though each may overflow."""
    powers: dict[sp.Expr, sp.Expr] = {}
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(product)):
        powers[base] = powers.get(base, sp.S.Zero) + power
    return sp.Mul(*(base**power for base, power in powers.items()))


def _support(space: MeasureSpace) -> sp.Set:
    if isinstance(space, Points):
        return sp.FiniteSet(*space.args)
    return support_between(space.lo, space.hi, space.is_counting)


def _with_exponents_apart(product: sp.Expr) -> list[sp.Expr]:
    factors = sp.Mul.make_args(product)
    return [one for f in factors for one in (map(sp.exp, sp.Add.make_args(f.exp)) if isinstance(f, sp.exp) else [f])]


def _is_weight(factor: sp.Expr, variables: Variables, loss: Loss) -> bool:
    return not is_fitted(factor, loss) and not factor.has(Int, sp.log) and is_nonnegative(factor, variables)
