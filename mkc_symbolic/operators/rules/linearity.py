"""A map as a Markov kernel, if it is one: it is applied to an arbitrary density, and the result is read."""

from contextlib import suppress
from functools import lru_cache

import sympy as sp
from sympy.core.function import UndefinedFunction

from ...analysis.context import Context, guarded
from ...analysis.pieces.branches import branches
from ...analysis.twins import Twins, declared
from ...densities import Density, Kernel
from ...densities.kernel import assemble_kernel
from ...densities.law import own_table, standing
from ...derivation.closed_forms import closed, opened
from ...derivation.journal import Journal
from ...errors import MkcError
from ...limits import MAX_WRITTEN_OUT
from ...supports import is_discrete
from ...supports.tables import list_states
from ...symbols import renamed
from ...terms import Int, from_sympy
from ...verdict import Verdict
from ..operator import Operator, all_primed, image

_NAME = "arbitrary density"
_UNCHECKED = Verdict("unknown", "it is unchecked")


def as_kernel(operator: Operator, model: Density) -> Kernel | None:
    response = as_response(operator, model)
    return None if response is None else _validated(response)


@lru_cache(maxsize=16)
def _validated(response: Kernel) -> Kernel | None:
    from ...analysis.state_values import Unlisted
    from ..matrices.kernel_stages import scaled_to_markov  # these two load NumPy, which most calls of derive do without

    with suppress(Unlisted):  # on finitely many states this is much the quicker
        kernel, mass = scaled_to_markov(response)
        return kernel if mass == 1 else None
    try:
        kernel = Kernel(response.expr, response.supports, response.given, response.where)
    except MkcError:
        return None
    return kernel if standing(kernel).status in ("proved", "conditional") else None


def as_response(operator: Operator, model: Density) -> Kernel | None:
    """The images of point masses under a map that is affine in the density. They need not be probability laws."""
    arbitrary = Density.abstract(_NAME, model.supports)
    try:
        result = image(operator, arbitrary)
    except (MkcError, ArithmeticError, TypeError, ValueError):
        image(operator, model)  # a fault of the map itself must come out; one of an abstract argument need not
        return None
    return _response(arbitrary, result)


@lru_cache(maxsize=16)
def _response(arbitrary: Density, result: Density) -> Kernel | None:
    taken = set(map(str, (*arbitrary.variables, *result.variables, *result.parameters)))
    names = all_primed([var for var in result.variables if str(var) in map(str, arbitrary.variables)], taken)
    outputs = {names.get(var, var): support.xreplace(names) for var, support in result.supports.items()}
    if (table := _matrix(arbitrary, result)) is not None:
        return assemble_kernel(table, outputs, arbitrary.supports, result.where, _UNCHECKED)
    formula, function = from_sympy(renamed(result.expr, names)), arbitrary.expr.func
    if not _is_affine(formula, function):
        return None
    twins = Twins((), ())
    region = Context(declared({**arbitrary.supports, **outputs}, twins))
    point = list(map(twins.inward, arbitrary.variables))
    kinds = [is_discrete(support) for support in arbitrary.supports.values()]

    def mass_at(*arguments: sp.Expr) -> sp.Expr:
        pairs = zip(kinds, point, arguments, strict=True)
        return sp.Mul(
            *(sp.KroneckerDelta(x, at) if is_counted else sp.DiracDelta(at - x) for is_counted, x, at in pairs)
        )

    # An affine map takes a density to the mean of its images of point masses.
    response = twins.inward(formula).replace(twins.inward(arbitrary.expr).func, mass_at)
    try:
        summed = twins.outward(_summed(response, region))
    except MkcError:
        return None
    return assemble_kernel(summed, outputs, arbitrary.supports, result.where, _UNCHECKED)


def _matrix(arbitrary: Density, result: Density) -> dict[tuple[sp.Expr, ...], sp.Expr] | None:
    """The entries of a long table that is linear in the masses of states. As one formula it would be slow."""
    if (masses := own_table(result)) is None or any(
        one.free_symbols for one in (*arbitrary.supports.values(), *result.supports.values())
    ):
        return None
    function, table = arbitrary.expr.func, {}
    for output, total in masses.items():
        for term in sp.Add.make_args(total) if total != 0 else ():
            entry, mass = term.as_coeff_Mul(rational=True)
            if mass.func != function or not all(value.is_number for value in mass.args):
                return None
            table[*output, *mass.args] = entry
    if len(table) <= MAX_WRITTEN_OUT or (states := list_states(arbitrary.supports)) is None:
        return None
    return table if {key[len(result.variables) :] for key in table} == set(states) else None


def _is_affine(term: sp.Expr, function: UndefinedFunction) -> bool:
    if not term.has(function):
        return True
    if term.func == function:
        return not any(part.has(function) for part in term.args)
    if term.is_Add:
        return all(_is_affine(part, function) for part in term.args)
    if isinstance(term, sp.Piecewise):
        return all(_is_affine(value, function) and not test.has(function) for value, test in term.args)
    holding = [part for part in term.args if part.has(function)]
    is_linear_node = term.is_Mul or (isinstance(term, Int) and not term.space.has(function))
    return is_linear_node and len(holding) == 1 and _is_affine(holding[0], function)


def _summed(term: sp.Expr, region: Context) -> sp.Expr:
    """With each integral against a point mass carried out."""
    if not term.has(Int):
        return term
    if not isinstance(term, Int):
        return term.func(*(_summed(part, region) for part in term.args))
    var, body = opened(term)
    body = _summed(body, region.over((var, term.space)))
    found = branches(body, {var: term.space}, region, lambda var, branch: None)
    return sp.Add(*(guarded(one.guard, closed(one.total(sp.S.One), one.region, Journal())) for one in found))
