"""The f-divergence ∫ q f(p/q), with its limits where p or q is zero."""

from collections.abc import Callable

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis import signs
from ..analysis.context import Context
from ..analysis.forms.logarithms import log_of
from ..analysis.integrate import Integrand, integral
from ..analysis.pieces.zeros import vanishes
from ..analysis.setting import Setting
from ..bounded import run
from ..errors import Inconclusive, InputError
from ..inputs import expression
from ..limits import DEFAULT_TIMEOUT
from ..notation import in_matrices
from ..numerics.wording import text
from ..terms import Positive, fresh
from .alignment import common_supports, formula_on, mass_function
from .density import Density, require_density
from .divergences import aligned, integral_of, is_listed, sum_of
from .expectations import is_abstract, normalised, table_of
from .indexed import has_symbolic_length


def f_divergence(f: sp.Lambda, p: Density, q: Density, *, timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
    """∫ q f(p/q) for a convex sympy ``Lambda`` f with f(1) = 0: a closed form, ``oo``, or a held integral.

    Where p is zero the integrand is q f(0+), and where q is zero it is p times the limit of f(r)/r.
    """
    if not isinstance(f, sp.Lambda) or len(f.variables) != 1:
        raise InputError(f"f must be a sympy Lambda of one variable, such as Lambda(r, r*log(r)), not {text(f)}")
    ratio = fresh("r", f.free_symbols)
    body = expression(f.expr, "f").xreplace({f.variables[0]: ratio})
    return in_matrices(run(_divergence, body, ratio, require_density(p, "p"), require_density(q, "q"), timeout=timeout))


def _divergence(body: sp.Expr, r: sp.Symbol, p: Density, q: Density) -> sp.Expr:
    p, q = aligned(p, q)
    if clash := set(map(str, body.free_symbols - {r})) & set(map(str, p.variables)):
        raise InputError(f"f must not depend on the variable {clash.pop()}")
    p, q = normalised(p), normalised(q)
    supports = p.supports if p.supports == q.supports else common_supports(p, q)
    setting = Setting((*p.parameters, *q.parameters, *(body.free_symbols - {r})), supports, p.where & q.where)
    integrand = _integrand(setting.inward(body), r, setting.context)
    if p == q:
        return sp.S.Zero
    formulas = [formula_on(p, supports), formula_on(q, supports)]
    if is_abstract(p) or is_abstract(q) or has_symbolic_length(p):
        return integral(formulas[1] * body.xreplace({r: formulas[0] / formulas[1]}), supports)
    if is_listed(p, q) and (first := table_of(p)) is not None and (second := table_of(q)) is not None:
        p_at, q_at = mass_function(p), mass_function(q)
        return sum_of(integrand, [(p_at(state), q_at(state)) for state in {**first, **second}], setting)
    return integral_of(integrand, formulas, supports, setting)


def _integrand(body: sp.Expr, r: sp.Symbol, context: Context) -> Integrand:
    at_zero, slope_at_infinity = (
        signs.limit(term, r, end, side, context) for term, end, side in ((body, 0, 1), (body / r, sp.oo, -1))
    )
    if context.sign(body.xreplace({r: sp.S.One})) != "zero":
        raise InputError(f"f(1) must be 0, but it is {text(body.xreplace({r: sp.S.One}))}: subtract that from f")
    is_convex = _is_convex(body, r, context)

    def edge(limit: sp.Expr | None, mass: sp.Expr) -> sp.Expr:
        if limit is None:
            raise Inconclusive("the limit of f at 0, or of f(r)/r at oo, was not found: declare its symbols' signs")
        return limit if limit.is_infinite else limit * mass

    def by_zeros(p: sp.Expr, q: sp.Expr, no_p: Boolean, no_q: Boolean, inside: Callable[[], sp.Expr]) -> sp.Expr:
        branches = [(0, no_p & no_q)]
        branches += [(edge(at_zero, q), no_p)] if no_p is not sp.false else []
        branches += [(edge(slope_at_infinity, p), no_q)] if no_q is not sp.false else []
        return sp.Piecewise(*branches, (0 if sp.true in (no_p, no_q) else inside(), True))

    def smooth(values: sp.Tuple, known: Context) -> sp.Expr:
        p, q = values

        def inside() -> sp.Expr:
            logarithms = {one: log_of(one.args[0].xreplace({r: p / q}), known) for one in body.atoms(sp.log)}
            return q * body.xreplace(logarithms | {r: p / q})

        return by_zeros(p, q, vanishes(p, known), vanishes(q, known), inside)

    def anywhere(values: sp.Tuple) -> sp.Expr:
        p, q = values
        return by_zeros(p, q, sp.Eq(p, 0), sp.Eq(q, 0), lambda: q * body.xreplace({r: p / q}))

    return Integrand(smooth, anywhere, bounded_below=is_convex)


def _is_convex(body: sp.Expr, r: sp.Symbol, context: Context) -> bool:
    """True if f is shown to be convex. One that is shown not to be is refused."""
    for a, b in (sp.S.Half, 2), (sp.Rational(1, 10), sp.Rational(9, 10)), (2, 10):
        first, middle, last = (body.xreplace({r: sp.S(at)}) for at in (a, sp.S(a + b) / 2, b))
        if context.sign(first + last - 2 * middle) == "negative":
            raise InputError(f"f must be convex, but it lies above its chord from {text(a)} to {text(b)}")
    curvature = body.diff(r, 2)
    if curvature.has(sp.DiracDelta, sp.sign, sp.Piecewise, sp.Heaviside):
        return False
    return context.given(Positive(r)).sign(curvature) in ("positive", "nonnegative", "zero")
