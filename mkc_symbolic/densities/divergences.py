"""KL divergence and cross-entropy."""

from collections.abc import Iterable

import sympy as sp

from ..analysis.context import Context
from ..analysis.forms.compaction import compact, log_sum
from ..analysis.forms.logarithms import log_of
from ..analysis.integrate import Integrand, added, functional, independent_groups, integral, may_reverse
from ..analysis.pieces.zeros import vanishes
from ..analysis.setting import Setting
from ..bounded import run
from ..errors import InputError
from ..limits import DEFAULT_TIMEOUT
from ..notation import in_matrices, matrix_of
from ..numerics.wording import text
from ..supports import Supports, space_of, vector_lengths
from ..supports.tables import state_count
from ..terms import Int, Points
from .alignment import formula_on, in_variables_of, mass_function
from .covariates import at_each_value, covariates_of
from .density import Density, assemble, require_density
from .expectations import is_abstract, normalised, normaliser, table_of
from .indexed import has_symbolic_length, site_density, spelled_out, whole_range
from .law import own_table, standing, substituted

_LISTED = 4096  # states up to which a law with no parameters is summed as a table
_PROBED = 64  # states of an infinite support that are tried for a zero of q


def kl(p: Density, q: Density, *, timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
    """KL(p‖q) in nats: a closed form if one is found, ``oo`` if it is infinite, else a held integral."""
    return in_matrices(run(divergence, require_density(p, "p"), require_density(q, "q"), 1, timeout=timeout))


def cross_entropy(p: Density, q: Density, *, timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
    """-E_p[log q] in nats."""
    return in_matrices(run(divergence, require_density(p, "p"), require_density(q, "q"), 0, timeout=timeout))


def divergence(p: Density, q: Density, power: int = 1) -> sp.Expr:
    """E_p[log(p**power / q)], after normalising both: KL for power 1, and cross-entropy for power 0."""
    p, q = aligned(p, q)
    if power and p == q:
        normaliser(p)
        return sp.S.Zero
    if has_symbolic_length(p) and (value := _over_sites(p, q, power)) is not None:
        return value
    if is_abstract(p) or is_abstract(q) or has_symbolic_length(p):
        return plain_divergence(normalised(p), normalised(q), power)
    if len(groups := _independent_parts(p, q)) > 1:
        return compacted(added(divergence(first, second, power) for first, second in groups), p, q)
    z_p, z_q = normaliser(p), normaliser(q)
    value = plain_divergence(p, q, power)
    if value in (sp.oo, -sp.oo) or z_p == z_q == 1:
        return value
    return compacted(value / z_p + sp.log(z_q) - power * sp.log(z_p), p, q)


def aligned(p: Density, q: Density) -> tuple[Density, Density]:
    """The two in p's variables."""
    covariates_of(p, q)
    p, q = (spelled_out(at_each_value(law)) for law in (p, q))
    if has_symbolic_length(p) and len({sum(matrix_of(x) is not None for x in law.variables) for law in (p, q)}) > 1:
        raise InputError("a MatrixSymbol counts from 0 and an IndexedBase from 1: write both densities with one kind")
    q = in_variables_of(q, p)
    if (p.where & q.where) is sp.false:
        raise InputError(f"no parameters meet both {text(p.where)} and {text(q.where)}")
    return p, q


def setting_of(p: Density, q: Density) -> Setting:
    return Setting((*p.parameters, *q.parameters), p.supports, p.where & q.where)


def compacted(value: sp.Expr, p: Density, q: Density) -> sp.Expr:
    setting = setting_of(p, q)
    return setting.outward(compact(setting.inward(value), setting.context))


def log_ratio(power: int) -> Integrand:
    """p log(p**power / q), which is 0 where p is, and else oo where q is 0."""

    def smooth(values: sp.Tuple, context: Context) -> sp.Expr:
        p, q = values
        if _cannot_be_tested(values):
            return p * sp.log(p**power / q)
        if (absent := vanishes(p, context)) is sp.true:
            return sp.S.Zero
        missed = sp.false if p == q else vanishes(q, context)
        return sp.Piecewise(
            (0, absent), (sp.oo, missed), (0 if missed is sp.true else p * log_of(p**power / q, context), True)
        )

    def anywhere(values: sp.Tuple) -> sp.Expr:
        p, q = values
        if _cannot_be_tested(values):
            return p * sp.log(p**power / q)
        return sp.Piecewise((0, sp.Eq(p, 0)), (sp.oo, sp.Eq(q, 0)), (p * sp.log(p**power / q), True))

    return Integrand(smooth, anywhere, bounded_below=power == 1)


def _cannot_be_tested(values: Iterable[sp.Expr]) -> bool:
    """In a condition, sympy lifts a Piecewise out of an integral, and so frees the integral's variable."""
    return any(part.has(sp.Piecewise) for value in values for part in value.atoms(Int))


def plain_divergence(p: Density, q: Density, power: int = 1) -> sp.Expr:
    """∫ p log(p**power / q) for aligned densities as they stand."""
    abstract = is_abstract(p) or is_abstract(q) or has_symbolic_length(p)
    if abstract and own_table(p) is None:
        return integral(p.expr * sp.log(p.expr**power / formula_on(q, p.supports)), p.supports)
    setting, integrand = setting_of(p, q), log_ratio(power)
    if not is_listed(p, q):
        if _leaks_early(p, q):
            return sp.oo
        return integral_of(integrand, [p.expr, formula_on(q, p.supports)], p.supports, setting)
    q_at = mass_function(q)
    pairs = [(mass, q_at(state)) for state, mass in (table_of(p) or {}).items() if mass != 0]
    if any(b == 0 and a.is_Rational for a, b in pairs):
        return sp.oo
    if all(a.is_Rational and b.is_Rational for a, b in pairs):
        return log_sum([(a, a / b) if power else (a, 1 / b) for a, b in pairs])
    if abstract:
        return sp.Add(*(a * sp.log(a**power / b) for a, b in pairs))
    return sum_of(integrand, pairs, setting)


def is_listed(p: Density, q: Density) -> bool:
    """Whether p is best summed state by state. With parameters, a closed form may be far shorter."""
    count = state_count(p.supports)
    if own_table(p) or (count is not None and own_table(q)):
        return True
    spins = count is not None and all(isinstance(space_of(support), Points) for support in p.supports.values())
    return spins or (count is not None and count <= (8 if p.parameters or q.parameters else _LISTED))


def sum_of(integrand: Integrand, rows: Iterable[tuple[sp.Expr, ...]], setting: Setting) -> sp.Expr:
    terms = (integrand.at(setting.inward(sp.Tuple(*row)), setting.context) for row in rows)
    return setting.outward(compact(added(terms), setting.context))


def integral_of(integrand: Integrand, formulas: list[sp.Expr], supports: Supports, setting: Setting) -> sp.Expr:
    values, frames = setting.inward(sp.Tuple(*formulas)), setting.frames(supports)
    value = functional(integrand, values, frames, setting.context)
    if integrand.bounded_below and may_reverse(value, frames):
        value = min(value, functional(integrand, values, frames[::-1], setting.context), key=lambda v: v.count(Int))
    return setting.outward(compact(value, setting.context))


def _leaks_early(p: Density, q: Density) -> bool:
    """Whether q is a table, and one of the first states of p on an infinite support has mass that q lacks."""
    table, (support, *others) = own_table(q), p.supports.values()
    if not table or others or (space := space_of(support)).free_symbols:
        return False
    start, step = (space.lo, 1) if space.lo.is_finite else (space.hi, -1) if space.hi.is_finite else (sp.S.Zero, 1)
    p_at = mass_function(p)
    states = ((start + step * n,) for n in range(len(table) + _PROBED))
    return any(table.get(state, 0) == 0 and p_at(state).is_positive for state in states)


def _independent_parts(p: Density, q: Density) -> list[tuple[Density, ...]]:
    """The pairs of marginals, up to their masses, over the groups of variables that are independent under both."""
    if len(p.variables) == 1 or own_table(p) or own_table(q):
        return [(p, q)]
    setting = setting_of(p, q)
    formulas = [setting.inward(p.expr), setting.inward(q.expr)]
    # A support links variables as a factor does.
    frames = [
        (setting.inward(v), setting.inward(sp.Tuple(space_of(s), space_of(q.supports[v]))))
        for v, s in p.supports.items()
    ]
    parts, where = [], p.where & q.where
    for factors, group in independent_groups(formulas, frames)[1]:
        variables = [setting.outward(var) for var, _ in group]
        if any(not setting.context_on(law.supports).is_nonnegative(f) for f, law in zip(factors, (p, q), strict=True)):
            return [(p, q)]
        pair = (
            assemble(setting.outward(f), {v: law.supports[v] for v in variables}, False, where, standing(law))
            for f, law in zip(factors, (p, q), strict=True)
        )
        parts.append(tuple(pair))
    return parts


def _over_sites(p: Density, q: Density, power: int) -> sp.Expr | None:
    """The divergence in a symbolic dimension, if the coordinates are independent; else None."""
    index = sp.Dummy("i", integer=True, nonnegative=True)
    if len(sites := [site for law in (p, q) if (site := site_density(law, index))]) < 2:
        return None
    entries = {e: sp.Dummy(str(e), **e.base.assumptions0) for site in sites for e in site.expr.atoms(sp.Indexed)}
    value = divergence(substituted(sites[0], entries), substituted(sites[1], entries), power)
    value = value.xreplace({dummy: entry for entry, dummy in entries.items()})
    ((vector, length),) = vector_lengths(p.supports).items()
    if value.has(index):
        return sp.Sum(value, (index, *whole_range(vector, length)))
    return value if value.is_infinite else length * value
