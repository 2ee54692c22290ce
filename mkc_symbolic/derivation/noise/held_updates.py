"""The gradient of contrastive divergence and what it drops, with each mean over a kernel's outputs held."""

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.printing.printer import Printer

from ...analysis.context import guarded
from ...analysis.forms.sums import SumAsWritten, as_written, unused_index
from ...densities import Density
from ...notation import structure_in
from ..model import ModelSpec
from .logarithm import logarithm, terms_of_sum
from .means import Variables, domains_of, holds, integral_over, mean_under, moved
from .walks import Sources, Walk

Ties = tuple[tuple[sp.Expr, sp.Expr], ...]  # pairs of indices that must agree


class HeldSlope(sp.Expr):
    """(term, parameter): a derivative that is not taken. The weights of an undefined energy f are named θ_f."""

    is_commutative = True

    def _sympystr(self, printer: Printer) -> str:
        return f"∂({printer._print(self.args[0])})/∂{printer._print(self.args[1])}"

    def _latex(self, printer: Printer) -> str:
        return (
            rf"\frac{{\partial}}{{\partial {printer._print(self.args[1])}}}\left({printer._print(self.args[0])}\right)"
        )


def held_update(
    walk: Walk, model: Density, parameter: sp.Basic, name_of_data: str
) -> tuple[tuple[sp.Symbol, ...], sp.Expr, sp.Expr] | None:
    """The indices of an entry of the parameter, the practical gradient, and what is dropped."""
    variables = domains_of(model, model.supports)
    log_model, taken = logarithm(model.expr, variables), {one.name for one in model.expr.atoms(sp.Symbol)}
    state, stages = variables, []
    for sources, step in walk.steps:
        names = {y: domain.new_variable(str(y)) for y, domain in step.outputs.items()}
        both = sp.Tuple(step.log_density, *step.outputs.values()).xreplace(names)
        if (both := _fed(both, step.inputs, sources, state)) is None:
            return None
        stages.append((state := dict(zip(names.values(), both[1:], strict=True)), both[0]))
        taken |= {one.name for one in both.atoms(sp.Symbol)}
    indices, wrt, slope = _slope(log_model, model, parameter, taken | {index.name for index, _, _ in walk.ranges})
    slope = sp.Add(*(term for term in terms_of_sum(slope) if holds(term, variables)))
    if (ends := _fed(sp.Tuple(slope, log_model), variables, walk.ending, state)) is None:
        return None
    gradient = ends[0]
    for outputs, log_kernel in reversed(stages):
        gradient = mean_under(outputs, log_kernel, gradient, variables)

    def image(formula: sp.Expr) -> sp.Expr:
        for inputs, (_, log_kernel) in zip([variables, *(outputs for outputs, _ in stages)], stages, strict=False):
            formula = integral_over(inputs, sp.exp(log_kernel) * formula, state)
        return formula

    data, stepped = image(sp.Function(name_of_data, nonnegative=True)(*variables)), image(sp.exp(log_model))
    dropped = data * HeldSlope(sp.log(stepped) - ends[1], wrt) - HeldSlope(data, wrt) * sp.log(data / stepped)
    return indices, gradient - slope, integral_over(state, dropped)


def _fed(term: sp.Basic, variables: Variables, sources: Sources, state: Variables) -> sp.Basic | None:
    """In the variables of the state. None if a vector is made of separate numbers."""
    listed, names, shifts = list(state.items()), {}, {}
    for (x, domain), (slot, *others) in zip(variables.items(), sources, strict=True):
        source, own = listed[slot.position]
        if others or (domain.length is not None and (slot.entry is not None or own.length is None)):
            return None
        names[x] = source if slot.entry is None else source[own.first + slot.entry]
        shifts |= {} if domain.length is None else {x: own.first - domain.first}
    return moved(term, names, shifts)


def _slope(
    log_model: sp.Expr, model: Density, parameter: sp.Basic, taken: set[str]
) -> tuple[tuple[sp.Symbol, ...], sp.Expr, sp.Expr]:
    """The indices of an entry, that entry, and the derivative in it."""
    indices: list[sp.Symbol] = []
    if isinstance(parameter, UndefinedFunction):
        wrt = sp.Symbol(f"θ_{parameter.__name__}", real=True)
    elif isinstance(parameter, sp.IndexedBase):
        for _ in ModelSpec.of(model, [parameter]).quantities[parameter].shape:
            indices.append(unused_index(taken | {index.name for index in indices}, "k"))
        wrt = parameter[tuple(indices)]
    else:
        wrt = parameter

    def slope_in(entry: sp.Expr) -> sp.Expr:
        parts = _chain_rule(as_written(log_model), parameter, entry)
        return sp.Add(*(guarded(sp.And(*(sp.Eq(*pair) for pair in ties)), value) for ties, value in parts))

    if len(indices) == 2 and parameter in structure_in(model.where):  # as an exported loss has it
        return tuple(indices), wrt, (slope_in(wrt) + slope_in(parameter[indices[1], indices[0]])) / 2
    return tuple(indices), wrt, slope_in(wrt)


def _chain_rule(term: sp.Expr, parameter: sp.Basic, wrt: sp.Expr) -> Iterator[tuple[Ties, sp.Expr]]:
    if not term.has(parameter):
        return
    if term == parameter:
        yield (), sp.S.One
    elif isinstance(term, sp.Indexed):
        yield tuple(zip(term.indices, wrt.indices, strict=True)), sp.S.One
    elif isinstance(term, AppliedUndef) and term.func == parameter:
        yield (), HeldSlope(term, wrt)
    elif isinstance(term, sp.Sum):
        yield from (_summed(*part, *term.limits[0]) for part in _chain_rule(term.function, parameter, wrt))
    elif isinstance(term, sp.Piecewise):
        earlier = sp.false
        for value, condition in term.args:
            for ties, slope in _chain_rule(value, parameter, wrt):
                yield ties, guarded(condition & ~earlier, slope)
            earlier |= condition
    elif term.is_Add or term.is_Mul or term.is_Pow or isinstance(term, sp.Function | sp.Min | sp.Max):
        for k, part in enumerate(term.args):
            if part.has(parameter):
                own = sp.Dummy(real=True)
                partial = term.func(*term.args[:k], own, *term.args[k + 1 :]).diff(own).subs(own, part)
                yield from ((ties, partial * slope) for ties, slope in _chain_rule(part, parameter, wrt))
    else:
        yield (), HeldSlope(term, wrt)


def _summed(ties: Ties, value: sp.Expr, index: sp.Symbol, first: sp.Expr, last: sp.Expr) -> tuple[Ties, sp.Expr]:
    """Where a tie settles the index, only that term is left."""
    for own, other in ties:
        if not (own - index).has(index) and not other.has(index):
            at = {index: other - (own - index)}
            left = tuple((a.xreplace(at), b.xreplace(at)) for a, b in ties if (a, b) != (own, other))
            return left, guarded((first <= at[index]) & (at[index] <= last), value.xreplace(at))
    inner, outer = sp.sift(ties, lambda pair: sp.Tuple(*pair).has(index), binary=True)
    return tuple(outer), SumAsWritten(guarded(sp.And(*(sp.Eq(*pair) for pair in inner)), value), (index, first, last))
