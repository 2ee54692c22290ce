"""A loss as a user without this package would get it: from the definition, or from the generator's formula."""

from typing import Any

import sympy as sp

import mkc_symbolic as mkc

TIME, STEP = sp.Dummy("t", positive=True), sp.Dummy("step", positive=True)


def total(term: Any, supports: Any) -> Any:
    for variable, support in supports.items():
        if isinstance(support, sp.FiniteSet):
            term = sp.Add(*(term.subs(variable, point) for point in support))
        elif isinstance(support, sp.Range):
            term = sp.summation(term, (variable, support.start, support.stop - 1))
        else:
            ends = (0, 2 * sp.pi) if support is mkc.Circle else (support.inf, support.sup)
            term = (sp.summation if variable.is_integer else sp.integrate)(term, (variable, *ends))
    return term


def from_definition(operator: Any, model: Any) -> Any:
    return sp.simplify(_loss(operator, model))


def _loss(operator: Any, model: Any) -> Any:
    q, supports = model.expr, model.supports
    match operator:
        case mkc.Average():
            return sum(
                share * _loss(one, model) for one, share in zip(operator.operators, operator.weights, strict=True)
            )
        case mkc.Conditional():
            kernel = operator.kernel
            return total(kernel.expr * sp.log(total(kernel.expr * q, supports)), kernel.supports) - sp.log(q)
        case mkc.Marginalization():
            return sp.log(total(q, {x: supports[x] for x in operator.drop or ()}) / q)
        case mkc.Grafting():
            return sp.log(total(q, supports) / total(q, {x: s for x, s in supports.items() if x not in operator.on}))
        case mkc.Lumping():
            masses = (total(sp.Piecewise((q, cell), (0, True)), supports) for cell in operator.cells)
            return sp.Piecewise(*zip(map(sp.log, masses), operator.cells, strict=True)) - sp.log(q)
        case mkc.Mixture():
            noise, weight = operator.noise.expr, operator.weight
            mixed = sp.log((1 - weight) * noise + weight * q)
            return mixed - sp.log(q) + (1 / weight - 1) * total(noise * mixed, supports)
        case mkc.Diffusion():
            return sp.limit(sp.diff(_euler_step(operator, model), TIME), TIME, 0)
    # To first order in t, a jump process has the kernel 1 + t · generator.
    return _jumps(operator, model)


def _euler_step(operator: Any, model: Any) -> Any:
    variance, drift = operator._coefficients(model)
    outputs = {sp.Dummy(real=True): sp.Reals for _ in model.variables}
    kernel = sp.S.One
    for n, (x, y) in enumerate(zip(model.variables, outputs, strict=True)):
        spread = variance[n, n] * TIME
        kernel *= sp.exp(-((y - x - drift[n] * TIME) ** 2) / (2 * spread)) / sp.sqrt(2 * sp.pi * spread)
    return total(kernel * sp.log(total(kernel * model.expr, model.supports)), outputs)


def _jumps(operator: Any, model: Any) -> Any:
    """L log q + (L* q) / q, with no care for the edges of the support."""
    q, loss = model.expr, sp.S.Zero
    for move, rate in operator.jumps:
        ((x, target),) = move.items()
        source = sp.solve(target.subs(x, STEP) - x, STEP, check=False)[0]
        loss += rate * sp.log(q.subs(x, target) / q) + (rate * q).subs(x, source) / q - rate
    return loss


def from_generator(operator: Any, model: Any) -> Any:
    """The bare formula, with no conditions and no derivation."""
    if isinstance(operator, mkc.Jumps):
        return sp.simplify(_jumps(operator, model))
    variance, q = operator._coefficients(model)[0], sp.expand_log(sp.log(model.expr), force=True)
    slopes = [(variance[n, n], x, q.diff(x)) for n, x in enumerate(model.variables)]
    return sp.expand(sum(a * slope**2 / 2 + (a * slope).diff(x) for a, x, slope in slopes))
