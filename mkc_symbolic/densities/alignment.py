"""Bring densities and kernels to common variables and supports."""

from collections.abc import Callable, Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.context import guarded
from ..analysis.pieces.nonzero import point_text, region_where
from ..errors import InputError
from ..inputs import as_symbol, one_symbol_per_name
from ..numerics.wording import text
from ..supports import (
    Supports,
    as_support,
    contains,
    covers,
    is_discrete,
    is_whole,
    outermost_first,
    points,
    size,
    space_of,
    support_between,
    vector_lengths,
)
from ..supports.tables import State, finite_support, list_states, state_count, value_at
from ..symbols import unknowns
from ..terms import Points
from .density import Density, assemble
from .kernel import Kernel
from .law import own_table, standing, substituted


def matching(source: Supports, target: Supports, may_be_fewer: bool = True) -> dict[sp.Expr, sp.Expr]:
    """Which variable of ``target`` each of ``source`` stands for: by name where they share names, else by position."""
    by_name = {str(variable): variable for variable in target}
    are_named = all(str(variable) in by_name for variable in source)
    if len(source) != len(target) and not (are_named and may_be_fewer):
        raise InputError(f"the spaces differ: one has the variables {list(source)} and the other {list(target)}")
    if are_named:
        rule = {variable: by_name[str(variable)] for variable in source}
    else:
        rule = dict(zip(source, target, strict=True))
        if any(str(old) in by_name and str(old) != str(new) for old, new in rule.items()):
            raise InputError(
                f"it is unclear how the variables {list(source)} pair with {list(target)}: give both the same names"
            )
    for old, new in rule.items():
        first, second = as_support(source[old]).measure, as_support(target[new]).measure
        if first != second:
            raise InputError(
                f"the spaces differ: {old} ranges over {text(source[old])}, which is {first}, "
                f"and {new} over {text(target[new])}, which is {second}. "
                "Declare both on one kind of support"
            )
    return rule


def in_variables_of(density: Density, other: Density) -> Density:
    """The density written in the other's variables, in the other's order."""
    rule = matching(density.supports, other.supports, may_be_fewer=False)
    _keep_apart(density.parameters, other.variables)
    one_symbol_per_name(density.parameters, other.parameters)
    if tuple(rule.items()) == tuple(zip(other.variables, other.variables, strict=True)):
        return density
    moved = substituted(density, {old: new for old, new in rule.items() if old != new})
    columns = [moved.variables.index(variable) for variable in other.variables]
    table = {tuple(state[n] for n in columns): mass for state, mass in (own_table(moved) or {}).items()}
    supports = {variable: moved.supports[variable] for variable in other.variables}
    return assemble(table or moved.expr, supports, moved.normalized, moved.where, standing(moved))


def _keep_apart(parameters: Iterable[sp.Expr], variables: Iterable[sp.Expr]) -> None:
    if clash := set(map(str, parameters)) & set(map(str, variables)):
        raise InputError(f"{clash.pop()} is a variable in one place and a parameter in the other: rename one of them")


def in_coordinates(kernel: Kernel) -> Kernel:
    """With its vectors spelled out, as those of a density are, if their lengths are known."""
    lengths = vector_lengths({**kernel.supports, **kernel.given}).values()
    if not lengths or not all(length.is_Integer for length in lengths):
        return kernel
    return object.__new__(Kernel)._set(kernel._declared.spelled_out(), standing(kernel))


def kernel_for(kernel: Kernel, density: Density) -> Kernel:
    """The kernel with the density's variables as its inputs, and outputs that differ from the density's symbols."""
    kernel = in_coordinates(kernel)
    rule = matching(kernel.given, density.supports)
    _keep_apart(kernel.parameters, density.variables)
    one_symbol_per_name(kernel.parameters, density.parameters)
    taken = set(map(str, (*density.variables, *density.parameters, *kernel.parameters)))
    for output in kernel.variables:
        if str(output) in taken:
            rule[output] = primed(output, taken | set(map(str, (*kernel.variables, *rule.values()))))
    rule = {old: new for old, new in rule.items() if old != new}
    return substituted(kernel, rule) if rule else kernel


def primed(variable: sp.Expr, taken: set[str]) -> sp.Expr:
    name = f"{variable}'"
    while name in taken:
        name += "'"
    return sp.Symbol(name, **({"integer": True} if variable.is_integer else {"real": True}))


def read_variables(variables: object, what: str) -> tuple[sp.Expr, ...]:
    listed = tuple(variables) if isinstance(variables, list | tuple | set | frozenset | sp.Tuple) else (variables,)
    listed = tuple(as_symbol(variable, what) for variable in listed)
    for variable in listed:
        if not isinstance(variable, sp.Symbol | sp.Indexed | sp.IndexedBase):
            raise InputError(f"{what} must list sympy symbols, not {variable!r}")
    return tuple(dict.fromkeys(listed))


def chosen(variables: Iterable[sp.Expr], density: Density) -> set[sp.Expr]:
    """The density's variables that a list names. An ``IndexedBase`` names all of its coordinates."""
    one_symbol_per_name(list(variables), density.variables)
    named = set()
    for variable in variables:
        if not (own := [v for v in density.variables if variable in (v, getattr(v, "base", None))]):
            if isinstance(variable, sp.Indexed) and variable.base in density.supports:
                raise InputError(f"{variable} cannot be singled out here while the length is symbolic: give it a value")
            raise InputError(f"{variable} is not among the density's variables {list(density.variables)}")
        named.update(own)
    return named


def inside(own: Supports, context: Supports) -> Boolean:
    """The condition that a point of ``context`` lies in the ``own`` supports."""
    return sp.And(*(contains(support, v, context) for v, support in own.items() if not covers(support, context[v])))


def formula_on(density: Density, supports: Supports) -> sp.Expr:
    """The density's formula on other supports, with a branch for where it is zero."""
    condition = sp.true if own_table(density) is not None else inside(density.supports, supports)
    return guarded(condition, density.expr)


def mass_function(density: Density) -> Callable[[State], sp.Expr]:
    """The mass at any state of a discrete density, on or off its supports."""
    table = None if any(s.free_symbols for s in density.supports.values()) else own_table(density)

    def mass(state: State) -> sp.Expr:
        if table is not None and all(value.is_number for value in state):
            return table.get(state, sp.S.Zero)
        point = dict(zip(density.variables, state, strict=True))
        supports = ((s.xreplace(point) if s.free_symbols else s, point[v]) for v, s in density.supports.items())
        condition = sp.And(*(contains(s, value, {}) for s, value in supports))
        return sp.S.Zero if condition is sp.false else guarded(condition, value_at(density.expr, point))

    return mass


def require_inside(density: Density, supports: Supports, phrase: str) -> None:
    """Refuse a density that has mass off the supports."""
    condition = inside(supports, density.supports)
    if condition is sp.true:
        return
    if (table := own_table(density)) is not None:
        states = (dict(zip(density.variables, s, strict=True)) for s, mass in table.items() if mass != 0)
        place = next(("at " + point_text(s) for s in states if sp.sympify(condition.xreplace(s)) is not sp.true), None)
    else:
        fault = region_where(sp.Piecewise((0, condition), (density.expr, True)), density.supports, density.where)
        place = fault[0] if fault else None
    if place:
        raise InputError(
            f"the spaces differ: the density has mass {place}, but {phrase} only on {text(dict(supports))}"
        )


def widened(supports: Supports, others: Supports) -> tuple[dict[sp.Expr, sp.Basic], Boolean]:
    """Supports that do not depend on the ``others``' variables, and the condition for lying in the true ones."""
    wide = {v: _hull(s, {**others, **supports}) if unknowns(s) & others.keys() else s for v, s in supports.items()}
    return wide, inside(supports, {**others, **wide})


def _hull(support: sp.Basic, context: Supports) -> sp.Basic:
    """A support that holds this one at every point of the context."""
    space = space_of(support)
    if isinstance(space, Points):
        used = {v: s for v, s in context.items() if support.has(v)}
        if (states := list_states(used)) is not None:
            return finite_support({p.xreplace(dict(zip(used, s, strict=True))) for p in space.args for s in states})
        if not all(is_whole(point, context) for point in space.args):
            raise InputError(f"the points of {text(support)} fill no support: write the map with DiracDelta")
    lows, highs = (space.args, space.args) if isinstance(space, Points) else ([space.lo], [space.hi])
    lo, hi = sp.Min(*(_extreme(p, context, -1) for p in lows)), sp.Max(*(_extreme(p, context, 1) for p in highs))
    return support_between(lo, hi, space.is_counting)


def _extreme(end: sp.Expr, context: Supports, direction: int) -> sp.Expr:
    """A bound on an end over the context: from below for direction -1, from above for 1."""
    for variable in reversed(outermost_first(context)):
        if end.has(variable):
            slope, (lo, hi) = direction * end.diff(variable), _ends(context[variable])
            if slope.has(variable) or not (slope.is_positive or slope.is_negative):
                return direction * sp.oo
            value = hi if slope.is_positive else lo
            end = direction * sp.oo if value.is_infinite else end.xreplace({variable: value})
    return end


def _ends(support: sp.Basic) -> tuple[sp.Expr, sp.Expr]:
    space = space_of(support)
    return (sp.Min(*space.args), sp.Max(*space.args)) if isinstance(space, Points) else space.args


def common_supports(first: Density, second: Density) -> dict[sp.Expr, sp.Basic]:
    """Supports that hold those of two densities in the same variables."""
    return {v: _union(support, second.supports[v]) for v, support in first.supports.items()}


def _union(first: sp.Basic, second: sp.Basic) -> sp.Basic:
    if covers(first, second):
        return first
    if covers(second, first):
        return second
    spaces = space_of(first), space_of(second)
    if all(size(space) is not None for space in spaces) and (state_count({0: first}) or 0) < 10**5:
        return finite_support({point for space in spaces for point in points(space)})
    if any(isinstance(space, Points) and not all(point.is_integer for point in space.args) for space in spaces):
        raise InputError(f"no one support holds both {text(first)} and {text(second)}")
    (lo1, hi1), (lo2, hi2) = _ends(first), _ends(second)
    return support_between(sp.Min(lo1, lo2), sp.Max(hi1, hi2), is_discrete(first))
