"""A model on ``Power(support, d)``: one site is singled out, derived as a variable of its own, and summed over."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..densities import Density
from ..densities.density import assemble
from ..densities.expectations import normaliser
from ..densities.indexed import has_symbolic_length, spelled_out, substituted
from ..densities.supports import Power
from ..errors import InputError
from ..operators import Average, Diffusion, Jumps, Likelihood, Marginalization, Operator
from ..operators.lemmas import divergence
from ..operators.operator import instance
from ..terms import Eq
from .journal import LOSS, Journal
from .loss_spec import Replaced
from .problem import Twins
from .reading import per_sample
from .shifts import Shift
from .work import Work

LocalLoss = Callable[[Operator, Work], Any]


def are_needed(model: Density) -> bool:
    """Whether the coordinates cannot be spelled out: their number is a symbol, or an energy takes them all."""
    bases = {var for var, support in model.supports.items() if isinstance(support, Power)}
    return has_symbolic_length(model) or (
        bool(bases) and any(bases & set(call.args) for call in model.expr.atoms(AppliedUndef))
    )


def loss_over(operator: Operator, model: Density, twins: Twins, journal: Journal, local_loss: LocalLoss) -> Any:
    sites = Sites(model, twins, journal, local_loss)
    if isinstance(operator, Average) and operator.over is None:
        members = zip(operator.operators, operator.weights, strict=True)
        return sp.Add(*(weight * loss_over(member, model, twins, journal, local_loss) for member, weight in members))
    if isinstance(operator, Average):
        members = zip(operator.operators, operator.weights, strict=True)
        return sp.Add(*(sites.total(member, operator.over, weight) for member, weight in members))
    if isinstance(operator, Jumps) and operator.over is not None:
        return sp.Add(*(sites.total(Jumps([jump]), operator.over) for jump in operator.jumps))
    if isinstance(operator, Diffusion) and not operator.variance.is_Matrix and len(model.variables) == 1:
        index = sp.Symbol(_unused("i", model), integer=True)
        return sites.total(operator, (index, sites.first, sites.first + sites.power.length - 1))
    if isinstance(operator, Likelihood):
        return _likelihood(model, journal)
    if isinstance(operator, Jumps | Marginalization):
        return sites.total(operator, None)
    raise _refusal(operator)


def _refusal(operator: Operator) -> InputError:
    return InputError(
        f"this {type(operator).__name__} needs the number of coordinates: give the length a value. A symbolic length "
        "works with Diffusion(variance=a number), Jumps(..., over=(i, 1, d)), "
        "Average([Marginalization(drop=[x[i]])], over=(i, 1, d)) and Likelihood()"
    )


def _unused(name: str, model: Density) -> str:
    taken = {symbol.name for symbol in model.expr.atoms(sp.Symbol)} | set(map(str, model.parameters))
    return next(
        one for one in (name, "j", "k", "l", "m", "n", *(f"{name}_{n}" for n in range(len(taken)))) if one not in taken
    )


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

    @property
    def first(self) -> Any:
        """The number of the first coordinate, as a small instance shows it."""
        small = spelled_out(substituted(self.model, dict.fromkeys(self.power.length.free_symbols, sp.Integer(4))))
        return next((var.indices[0] for var in small.variables if getattr(var, "base", None) == self.base), sp.S.One)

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

    def total(self, operator: Operator, over: Any, weight: Any = sp.S.One) -> Any:
        moved, olds = self._moved(operator, over), {}
        if any(not (a.indices[0] - b.indices[0]).is_Integer for a, b in combinations(moved, 2)):
            raise InputError(f"the sites {moved} may coincide: give the length a value")
        if over is None and any(entry.indices[0].free_symbols - self.power.length.free_symbols for entry in moved):
            raise InputError(f"the index of {moved[0]} is free: say what it runs over, as in over=(i, 1, d)")
        scalars = {var: support for var, support in self.model.supports.items() if var != self.base}
        news = {entry: sp.Dummy(str(entry), real=True) for entry in moved}
        shifts = [
            Shift(entry, news[entry], olds.setdefault(entry, sp.Dummy(str(entry), real=True)), over, self.journal)
            for entry in moved
        ]

        def singled_out(term: Any) -> Any:
            for shift in shifts:
                term = shift(term)
            return self._with_energies(term, news)

        formula, supports = singled_out(self.model.expr), dict.fromkeys(news.values(), self.power.support) | scalars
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
        loss = twins.outward(self.local_loss(operator, replace(work, at_data=at_data)))
        back = {symbol: entry for entry in moved for symbol in (news[entry], olds[entry])}
        loss = self._energies_restored(loss, news).xreplace(back)
        self.journal.rename(lambda term: self._energies_restored(twins.outward(term), news).xreplace(back))
        if over is None:
            return weight * loss
        return sp.Sum(weight * loss, over) if weight.has(over[0]) else weight * sp.Sum(loss, over)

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
