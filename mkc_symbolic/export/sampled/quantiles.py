"""The inverse distribution function of a law in one variable: a closed form, or the code that makes a table of it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp
from sympy.printing.numpy import SciPyPrinter
from sympy.solvers.solveset import invert_real

from ...analysis.integrate import integrate
from ...bounded import hurried
from ...derivation.noise.entry_laws import FormulaLaw, Undrawable, degree
from ...derivation.noise.logarithm import is_nonnegative, terms_of_sum
from ...errors import MkcError
from ...terms import Int, free
from ..lowered.landmarks import centres, coefficients, switches
from ..lowered.lowering import elementary
from ..runtime import quantiles

_REWRITTEN = sp.factorial, sp.binomial, sp.beta, sp.RisingFactorial, sp.KroneckerDelta, sp.Heaviside, sp.sech, sp.csch
_POWERS = 1, -1, sp.S.Half, -sp.S.Half  # of a constant, that may be the law's scale


@dataclass(frozen=True)
class Standard:
    """The law of (value - location)/scale, in symbols of its own for its ``constants``."""

    value: sp.Symbol
    log_weight: sp.Expr
    ends: tuple[sp.Expr, sp.Expr]
    is_counting: bool
    constants: dict[sp.Symbol, sp.Expr]
    location: sp.Expr = sp.S.Zero
    scale: sp.Expr = sp.S.One

    def restored(self, value: sp.Expr) -> sp.Expr:
        return self.location + self.scale * value.xreplace(self.constants)


def standardised(law: FormulaLaw) -> Standard:
    """With as few constants as a location and a scale leave, since each of their values needs a table."""
    value, space = law.value, law.space
    found = _named(value, law.log_weight, space.args, space.is_counting)
    if space.is_counting or not found.constants:
        return found
    lines = [line for part in _curved_arguments(law.log_weight, value) if (line := coefficients(part, value))]
    for root in dict.fromkeys(sp.factor_terms(-line[0] / line[1]) for line in lines if len(line) == 2):
        shifted = law.log_weight.xreplace({value: value + root})
        shifted = shifted.replace(lambda part: part.is_Add and degree(part, value) == 1, sp.expand_mul)
        tried = replace(_named(value, shifted, tuple(end - root for end in space.args), False), location=root)
        found = min(found, tried, key=lambda one: len(one.constants))
    return min([found, *_scaled(found)], key=lambda one: len(one.constants))


def _curved_arguments(term: sp.Basic, value: sp.Symbol) -> Iterator[sp.Expr]:
    for part in term.args if value in free(term) else ():
        if degree(part, value) == 1 and not (term.is_Add or term.is_Mul):
            yield part
        else:
            yield from _curved_arguments(part, value)


def _named(value: sp.Symbol, log_weight: sp.Expr, ends: tuple[sp.Expr, ...], is_counting: bool) -> Standard:
    names: dict[sp.Expr, sp.Symbol] = {}

    def named(term: sp.Basic) -> sp.Basic:
        if term == value or not free(term):
            return term
        if value not in free(term) and isinstance(term, sp.Expr):
            number, rest = term.as_coeff_Mul()
            signs = {"positive": True} if rest.is_positive else {}
            return number * names.setdefault(rest, sp.Dummy("c", real=True, **signs))
        if term.is_Add or term.is_Mul:
            own, others = sp.sift(term.args, lambda part: value in free(part), binary=True)
            return term.func(named(term.func(*others)), *map(named, own))
        return term.func(*map(named, term.args))

    terms = (term for term in terms_of_sum(log_weight) if value in free(term))
    log_weight, (lo, hi) = sp.Add(*map(named, terms)), map(named, ends)
    return Standard(value, log_weight, (lo, hi), is_counting, {name: term for term, name in names.items()})


def _scaled(law: Standard) -> Iterator[Standard]:
    for name, term in law.constants.items():
        for power in _POWERS:
            size = sp.Dummy(positive=True)
            rule = {law.value: size**power * law.value, name: size}
            log_weight = sp.expand_mul(sp.expand_log(law.log_weight.xreplace(rule)))
            terms = [one for one in sp.Add.make_args(log_weight) if law.value in free(one)]
            ends = sp.Tuple(*(end.xreplace(rule) / size**power for end in law.ends))
            if size not in free(sp.Tuple(*terms, ends)):
                constants = {other: one for other, one in law.constants.items() if other != name}
                scale = (term if term.is_positive else sp.exp(sp.log(term), evaluate=False)) ** power  # else NaN
                yield replace(law, log_weight=sp.Add(*terms), ends=tuple(ends), constants=constants, scale=scale)


def closed_quantile(law: Standard) -> Callable[[sp.Expr], sp.Expr] | None:
    """A function of a uniform number, if one is found."""
    value, (lo, hi), chance = law.value, law.ends, sp.Dummy(positive=True)
    if degree(law.log_weight, value) == 1 and lo.is_infinite != hi.is_infinite:
        rate, (end, side) = law.log_weight.diff(value), (hi, -1) if lo.is_infinite else (lo, 1)
        if (side * rate).is_nonnegative:
            raise Undrawable("its mass is infinite")
        whole = sp.floor if law.is_counting else sp.sympify
        return lambda u: end + side * whole(sp.log(u) / (side * rate))
    if law.is_counting or law.log_weight.has(sp.Piecewise, sp.Abs, sp.Min, sp.Max):
        return None
    weight, upper = sp.exp(law.log_weight), sp.Dummy(real=True)
    with suppress(MkcError, ValueError, NotImplementedError), hurried():
        below = integrate(weight, {value: sp.Interval(lo, upper)}, {upper: sp.Interval(lo, hi)}, sp.true)
        if not below.has(Int, sp.Piecewise, sp.oo) and below.count(upper) == 1:
            mass = integrate(weight, {value: sp.Interval(lo, hi)}, {}, sp.true)
            solved, points = invert_real(below / mass, chance, upper)
            points = (
                next((one for one in points.args if one.is_FiniteSet), points) if points.is_Intersection else points
            )
            if solved == upper and points.is_FiniteSet and len(points) == 1 and _is_elementary(points.args[0]):
                return lambda u: points.args[0].xreplace({chance: u})
    return None


def _is_elementary(term: sp.Expr) -> bool:
    functions = {type(call) for call in term.atoms(sp.Function)}
    return not term.has(Int, sp.oo, sp.nan) and functions <= {sp.exp, sp.log, sp.tan, sp.atan, sp.sinh, sp.atanh}


def table_code(law: Standard) -> str:
    """The three arguments that describe the law to ``runtime.quantiles``."""
    value, names = (
        sp.Symbol("s", real=True),
        {one: sp.Symbol(f"c{k}", real=True) for k, one in enumerate(law.constants)},
    )
    weight = law.log_weight.replace(lambda part: isinstance(part, _REWRITTEN), _as_gammas)
    marks = [*centres(weight, law.value), *(zero for _, zeros in switches(weight, law.value) for zero in zeros or ())]
    weight = weight.replace(sp.log, _log_of_size)
    printer, constants = _Printer({"fully_qualified_modules": True}), "".join(f"{name}, " for name in names.values())
    try:
        weight, *marks = (
            printer.doprint(one.xreplace({law.value: value, **names})) for one in (weight, *law.ends, *marks)
        )
    except NotImplementedError as error:
        raise Undrawable(f"its formula holds a function that SciPy lacks: {str(error).splitlines()[0]}") from None
    code = f"lambda s, {constants}: {weight}, lambda {constants}: [{', '.join(marks)}], {law.is_counting}"
    if not law.constants:  # so that a law without finite mass is refused now
        quantiles.quantile_table(eval(code, dict(vars(quantiles))), (), 512)
    return code.replace(", :", ":").replace("lambda :", "lambda:")


def _as_gammas(call: sp.Expr) -> sp.Expr:
    if isinstance(call, sp.binomial):  # it is 0 at the poles of its divisors
        n, k = call.args
        return sp.gamma(n + 1) / (sp.gamma(k + 1) * sp.gamma(n - k + 1))
    return elementary(call.func, *call.args)


def _log_of_size(term: sp.Expr) -> sp.Expr:
    """log|term|, in a form that neither overflows nor underflows."""
    if term.is_Mul:
        return sp.Add(*map(_log_of_size, term.args))
    if term.is_Pow or isinstance(term, sp.exp):
        base, power = term.as_base_exp()
        return power if base is sp.E else power * _log_of_size(base)
    if isinstance(term, sp.gamma):
        return sp.loggamma(*term.args, evaluate=False)
    if isinstance(term, sp.cosh):
        return _LogSum(*term.args, -term.args[0]) - sp.log(2)
    if term.is_Add and all(is_nonnegative(part, {}) for part in term.args):
        return _LogSum(_log_of_size(term.args[0]), _log_of_size(sp.Add(*term.args[1:])))
    return sp.log(abs(term)) if term.is_number else sp.log(sp.Abs(term, evaluate=False), evaluate=False)


class _LogSum(sp.Function):
    """log(exp(a) + exp(b))."""


class _Printer(SciPyPrinter):
    def _print__LogSum(self, call: sp.Expr) -> str:
        return "numpy.logaddexp({}, {})".format(*map(self._print, call.args))

    def _print_Integer(self, number: sp.Expr) -> str:
        return repr(float(number))

    _print_Rational = _print_Half = _print_Integer

    def _print_Abs(self, call: sp.Expr) -> str:
        return f"numpy.abs({self._print(call.args[0])})"
