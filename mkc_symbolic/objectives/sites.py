"""A model on ``Power(support, d)``: one site is singled out, derived as a variable of its own, and summed over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..analysis.context import guarded
from ..analysis.forms.sums import SumAsWritten, as_written, unbound, unused_index, with_own_indices
from ..analysis.pieces.cutting import is_smooth
from ..analysis.pieces.nonzero import point_text
from ..analysis.twins import Twins
from ..densities import Density
from ..densities.density import assemble
from ..densities.expectations import normaliser
from ..densities.indexed import has_symbolic_length, spelled_out, substituted
from ..derivation.flows.boundaries import check_boundaries
from ..derivation.flows.coefficients import AnyLength, require_variance
from ..derivation.instantiate import per_sample
from ..derivation.journal import LOSS, Journal
from ..derivation.shifts import Shift
from ..derivation.tidy import require_values
from ..derivation.work import Work
from ..errors import InputError
from ..operators import Average, Diffusion, Jumps, Likelihood, Marginalization, Operator
from ..operators.operator import instance, terms_of
from ..supports import Power, is_discrete, space_of
from ..symbols import Replaced, renamed
from ..terms import Eq
from ..theory import divergence
from .custom import is_custom
from .dependence import MOVING_WEIGHTS, NoLoss
from .flows import check_rates, inward_jumps, variance_of

LocalLoss = Callable[[Operator, Work], Any]
Over = tuple[sp.Symbol, sp.Expr, sp.Expr]
Ranges = tuple[Over, ...]
_LONGEST = 12  # coordinates on which a flow's hypotheses are checked all at once; beyond, site by site


def are_needed(model: Density) -> bool:
    """Whether the coordinates cannot be spelled out: their number is a symbol, or an energy takes them all."""
    bases = {var for var, support in model.supports.items() if isinstance(support, Power)}
    return has_symbolic_length(model) or (
        bool(bases) and any(bases & set(call.args) for call in model.expr.atoms(AppliedUndef))
    )


def loss_over(operator: Operator, model: Density, twins: Twins, journal: Journal, local_loss: LocalLoss) -> Any:
    sites = Sites(operator, model, twins, journal, local_loss)
    loss = sites.loss(operator, ())
    sites.check_flows(operator)
    return loss


def _refusal(operator: Operator) -> InputError:
    return InputError(
        f"this {type(operator).__name__} needs the number of coordinates: give the length a value. A symbolic length "
        "works with Diffusion(variance=a number), Jumps(..., over=(i, 1, d)), "
        "Average([Marginalization(drop=[x[i]])], over=(i, 1, d)) and Likelihood()"
    )


def _flows(operator: Operator) -> Iterator[Diffusion | Jumps]:
    """The flows among the members of an operator whose indices run between numbers."""
    if isinstance(operator, Average):
        yield from (flow for member, weight in operator._members() if weight != 0 for flow in _flows(member))
    elif isinstance(operator, Diffusion | Jumps):
        yield operator


def _ranges(operator: Operator) -> list[Over]:
    own = [operator.over] if isinstance(operator, Average | Jumps) and operator.over else []
    return own + [over for member in getattr(operator, "operators", ()) for over in _ranges(member)]


def _has_flow(operator: Operator) -> bool:
    if isinstance(operator, Average):
        return any(map(_has_flow, operator.operators))
    return isinstance(operator, Diffusion | Jumps)


def _names(*things: object) -> set[str]:
    return {symbol.name for term, _ in terms_of(things) for symbol in term.atoms(sp.Symbol)}


def _likelihood(model: Density, journal: Journal) -> Any:
    values = {divergence.q(divergence.x): model.expr, divergence.Z: normaliser(model)}
    loss = per_sample(journal.cite(divergence.objective).conclusion).xreplace(values)
    loss = loss.replace(
        sp.log,
        lambda z: (
            sp.Add(*(f.args[0] if isinstance(f, sp.exp) else 0 for f in sp.Mul.make_args(z)))
            + sp.log(sp.Mul(*(f for f in sp.Mul.make_args(z) if not isinstance(f, sp.exp))))
        ),
    )
    journal.leaves("remains")
    journal.unchecked("put in the model and its mass", Eq(LOSS, loss))
    return loss


@dataclass
class Sites:
    operator: Operator
    model: Density
    twins: Twins
    journal: Journal
    local_loss: LocalLoss
    _energies: dict[Any, Any] = field(default_factory=dict)

    @property
    def base(self) -> Any:
        bases = [var for var, support in self.model.supports.items() if isinstance(support, Power)]
        if len(bases) > 1:
            raise InputError(
                f"only one variable may have a symbolic length here, but {bases} do: give the others a value"
            )
        return bases[0]

    @property
    def power(self) -> Power:
        return self.model.supports[self.base]

    @cached_property
    def _short(self) -> dict[sp.Symbol, sp.Integer]:
        """A value for each length, at which every coordinate that is named exists and no sum is empty."""
        terms = sp.Tuple(*(term for term, _ in terms_of([self.model, self.operator])))
        ends = [end for fold in terms.atoms(sp.Sum, sp.Product) for limit in fold.limits for end in limit[1:]]
        ends += [end for over in _ranges(self.operator) for end in over[1:]]
        indices = [entry.indices[0] for entry in terms.atoms(sp.Indexed) if entry.base == self.base]
        lengths = unbound(sp.Tuple(self.power.length, *ends)) - {over[0] for over in _ranges(self.operator)}
        lengths &= unbound(terms) - set(self.model.variables)
        least = max([1, *map(abs, sp.Tuple(*ends, *indices).atoms(sp.Integer))]) + 2
        tried = [dict.fromkeys(lengths, sp.Integer(least + n)) for n in range(_LONGEST)]
        return next((values for values in tried if renamed(self.model.where, values) != sp.false), tried[0])

    @property
    def _is_seen_whole(self) -> bool:
        return bool(self.power.length.xreplace(self._short) <= _LONGEST)

    @cached_property
    def _spelled(self) -> Density:
        return spelled_out(substituted(self.model, self._short))

    @cached_property
    def first(self) -> Any:
        """The number of the first coordinate, as a short instance shows it."""
        return next(var for var in self._spelled.variables if getattr(var, "base", None) == self.base).indices[0]

    def _signs(self, ranges: Ranges) -> AnyLength:
        signs = AnyLength(self.base, self.power, self.model.where)
        for var, support in self.model.supports.items():
            if var != self.base:
                signs.ranging(var, signs.plain(space_of(support)))
        for over in ranges:
            signs.over(*over)
        return signs

    def loss(self, operator: Operator, ranges: Ranges) -> sp.Expr:
        """``ranges`` are those of the averages that the operator is a member of."""
        if is_custom(operator):
            raise _refusal(operator)
        if isinstance(operator, Average):
            return self._of_average(operator, ranges)
        if isinstance(operator, Jumps) and operator.over is not None:
            return sp.Add(*(self.total(Jumps([jump]), operator.over, ranges) for jump in operator.jumps))
        if isinstance(operator, Diffusion) and not operator.variance.is_Matrix and len(self.model.variables) == 1:
            index = unused_index(_names(operator, self.model, ranges))
            return self.total(operator, (index, self.first, self.first + self.power.length - 1), ranges)
        if isinstance(operator, Likelihood):
            return _likelihood(self.model, self.journal)
        if isinstance(operator, Jumps | Marginalization):
            return self.total(operator, None, ranges)
        raise _refusal(operator)

    def _of_average(self, operator: Average, ranges: Ranges) -> sp.Expr:
        if any(map(self.twins.is_fitted, operator.weights)):
            raise NoLoss(MOVING_WEIGHTS)
        terms = []
        for member, weight in zip(operator.operators, operator.weights, strict=True):
            over = operator.over
            if weight == 0:
                continue
            if over is None:
                terms.append(weight * self.loss(member, ranges))
            elif isinstance(member, Marginalization) or (isinstance(member, Jumps) and member.over is None):
                terms.append(self.total(member, over, ranges, weight))
            else:
                member, weight, over = self._apart(member, weight, over, ranges)
                terms.append(SumAsWritten(weight * self.loss(member, (*ranges, over)), over))
        return sp.Add(*terms)

    def _apart(self, operator: Operator, weight: sp.Expr, over: Over, ranges: Ranges) -> tuple[Operator, sp.Expr, Over]:
        """With an index whose name the model leaves free."""
        index, outside = over[0], {symbol.name for symbol in (*unbound(self.model.expr), *(one[0] for one in ranges))}
        if index.name not in outside:
            return operator, weight, over
        new = unused_index(_names(operator, self.model, weight, ranges))
        return instance(operator, {index: new}), renamed(weight, {index: new}), (new, *over[1:])

    def check_flows(self, operator: Operator) -> None:
        """A flow's hypotheses, on a vector that is short enough to be looked at whole."""
        if not _has_flow(operator) or not self._is_seen_whole:
            return
        journal, at = Journal(), f"at {point_text(self._short)}, " if self._short else ""
        work = Work.on(self._spelled, Twins(self.twins.parameters, self.twins.energies), journal)
        try:
            for flow in dict.fromkeys(_flows(instance(operator, self._short))):
                if isinstance(flow, Jumps):
                    check_rates(inward_jumps(flow._jumps_on(work.model), work), work)
                else:
                    require_variance(variance := variance_of(flow, work), work)
                    check_boundaries(variance, work)
        except InputError as error:
            raise InputError(f"{at}{error}{' once the length has a value' * ('variance=[' in str(error))}") from None
        journal.rename(work.twins.outward)
        for condition in journal.conditions:
            if condition.is_open and condition.kind != "sign":
                self.journal.conditions[replace(condition, text=at + condition.text)] = None

    def _check_signs(self, operator: Operator, ranges: Ranges) -> None:
        signs = self._signs(ranges)
        what = "the rate of a jump" if isinstance(operator, Jumps) else "the variance"
        terms = [rate for _, rate in operator.jumps] if isinstance(operator, Jumps) else [operator.variance]  # type: ignore[attr-defined]
        for term in (term for term in terms if not term.is_Number):
            if not signs.is_not_negative(term, self.model.expr):
                statement = sp.Ge(term, 0, evaluate=False)
                self.journal.cannot_tell("sign", f"{what} is never negative, at every length", statement)

    def _require_inside(self, entry: sp.Indexed, over: Over | None) -> None:
        for end in over[1:] if over else [None]:
            index = entry.indices[0].xreplace({over[0]: end} if over else {})
            if (index - self.first).is_negative or (self.first + self.power.length - 1 - index).is_negative:
                raise InputError(f"the operator moves {entry.base[index]}, which is not a coordinate of the model")

    def _formula(self, operator: Operator, signs: AnyLength) -> sp.Expr:
        """On a continuum, with each product that is 0 only on a null set as a sum of logarithms. On states, with a
        guard on each factor that may be 0, since no jump goes there."""
        factors = list(sp.Mul.make_args(as_written(self.model.expr)))
        for n, factor in enumerate(factors):
            if isinstance(factor, sp.exp | sp.Piecewise) or not factor.has(self.base):
                continue
            if is_discrete(self.power):
                if isinstance(operator, Jumps) and not signs.is_positive(factor):
                    factors[n] = guarded(sp.Ne(factor, 0, evaluate=False), factor)
            elif isinstance(factor, sp.Product) and is_smooth(factor.function.replace(sp.Abs, sp.exp)):
                factors[n] = sp.exp(SumAsWritten(sp.log(factor.function), *factor.limits))
        return sp.Mul(*factors)

    def _moved(self, operator: Operator, over: Any) -> list[Any]:
        if isinstance(operator, Diffusion) and not operator.variance.is_Matrix and over is not None:
            return [self.base[over[0]]]
        if isinstance(operator, Jumps) and operator.over is None:
            named = [var for move, _ in operator.jumps for var in move]
        elif isinstance(operator, Marginalization) and operator.drop is not None and self.base not in operator.drop:
            named = list(operator.drop)
        else:
            raise _refusal(operator)
        return list(dict.fromkeys(var for var in named if getattr(var, "base", None) == self.base))

    def total(self, operator: Operator, over: Any, ranges: Ranges, weight: Any = sp.S.One) -> Any:
        if over is not None:
            operator, weight, over = self._apart(operator, weight, over, ranges)
            ranges = (*ranges, over)
        moved = self._moved(operator, over)
        if any(not (a.indices[0] - b.indices[0]).is_Integer for a, b in combinations(moved, 2)):
            raise InputError(f"the sites {moved} may coincide: give the length a value")
        for entry in moved:
            self._require_inside(entry, over)
        if isinstance(operator, Jumps | Diffusion):
            self._check_signs(operator, ranges)
        signs, taken = self._signs(ranges), _names(operator, self.model, ranges)
        outside = {symbol.name for term, _ in terms_of([operator, self.model, ranges]) for symbol in unbound(term)}
        scalars = {var: support for var, support in self.model.supports.items() if var != self.base}
        news = {entry: sp.Dummy(str(entry), real=True) for entry in moved}
        olds = {entry: sp.Dummy(str(entry), real=True) for entry in moved}
        shifts = [Shift(entry, news[entry], olds[entry], over, self.journal, signs.is_positive) for entry in moved]

        def singled_out(term: Any) -> Any:
            if any(entry.base == self.base and entry.indices[0].has(self.base) for entry in term.atoms(sp.Indexed)):
                raise InputError(f"an entry of {self.base} is an index of {self.base}: write that with KroneckerDelta")
            term = with_own_indices(as_written(term), outside, taken)
            for shift in shifts:
                term = shift(term)
            require_values(term)
            return self._with_energies(term, news)

        formula = singled_out(self._formula(operator, signs))
        supports = dict.fromkeys(news.values(), self.power.support) | scalars
        if isinstance(operator, Jumps):
            operator = Jumps(
                [
                    ({news.get(v, v): singled_out(to) for v, to in move.items()}, singled_out(rate))
                    for move, rate in operator.jumps
                ]
            )
        elif isinstance(operator, Diffusion):
            operator = Diffusion(singled_out(operator.variance))
        else:
            operator = instance(operator, news)
        twins = self.twins.fork()
        twins.hide_constants(formula, supports.keys())
        work = Work.on(assemble(formula, supports, False, self.model.where, self.model.validity), twins, self.journal)
        self.journal.unchecked(
            "single out one site: each sum is its value at the data, plus the change in the terms that hold the site"
        )
        at_data = {twins.inward(olds[entry]): twins.inward(news[entry]) for entry in moved} or {sp.Dummy(): sp.S.Zero}
        loss = twins.outward(self.local_loss(operator, replace(work, at_data=at_data, is_checked=self._is_seen_whole)))
        back = {symbol: entry for entry in moved for symbol in (news[entry], olds[entry])}
        loss = self._energies_restored(loss, news).xreplace(back)
        self.journal.rename(lambda term: self._energies_restored(twins.outward(term), news).xreplace(back))
        if over is None:
            return weight * loss
        return SumAsWritten(weight * loss, over) if weight.has(over[0]) else weight * SumAsWritten(loss, over)

    def _with_energies(self, term: Any, news: dict[Any, Any]) -> Any:
        """An undefined function of the whole vector, as one of the moved sites alone."""
        rule = {}
        for call in term.atoms(AppliedUndef):
            if self.base in call.args:
                function = sp.Function(call.name, real=True, _twin=sp.Dummy())
                self._energies[function] = call
                self.twins.count_as(function, call)
                rule[call] = function(*news.values(), *(part for part in call.args if part != self.base))
        return term.xreplace(rule)

    def _energies_restored(self, term: Any, news: dict[Any, Any]) -> Any:
        if not any(call.func in self._energies for call in term.atoms(AppliedUndef)):
            return term
        if isinstance(term, sp.Derivative):
            whole = self._energies_restored(term.expr, news)
            entries = {new: entry for entry, new in news.items()}
            return sp.Derivative(whole, *((entries.get(var, var), n) for var, n in term.variable_count), evaluate=False)
        parts = [self._energies_restored(part, news) for part in term.args]
        if term.func not in self._energies:
            return term.func(*parts)
        vector, others = self.base, iter(parts[len(news) :])
        for (entry, new), value in zip(news.items(), parts, strict=False):
            vector = vector if value == new else Replaced(vector, entry.indices[0], value)
        call = self._energies[term.func]
        return call.func(*(vector if part == self.base else next(others) for part in call.args))
