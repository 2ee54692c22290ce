"""Deciding that an end of an integral is infinite. Samples alone cannot tell that from very slow convergence."""

import sympy as sp
from sympy.series.gruntz import gruntz

from ...bounded import attempt
from ...errors import Inconclusive
from ...limits import SYMPY_SECONDS
from ...terms import Binder, free
from .. import balls
from ..balls import Ball
from ..held_constants import Held, released
from ..machine import Env, Machine
from ..nodes import holds
from ..rewriting import shift, substitute
from ..switches import SWITCHES
from ..wording import text

_FAR = sp.Dummy("u", positive=True)
_NEAR = sp.Dummy("d", positive=True)


def divergent_sign(
    machine: Machine, body: sp.Expr, x: sp.Symbol, end: sp.Expr, inward: int, env: Env, seen: list[Ball]
) -> int:
    """The sign of the infinite integral near ``end``, where the terms ``seen`` did not die away.

    The body must stay above a multiple of 1/(u log u log log u), by a symbolic limit, and the samples must agree.
    """
    if end in (sp.oo, -sp.oo):
        tail = body.xreplace({x: -inward * _FAR})
    else:
        tail = shift(body, x, end, inward, _NEAR).xreplace({_NEAR: 1 / _FAR}) / _FAR**2
    bound = limit(machine, tail * _FAR * sp.log(_FAR) * sp.log(sp.log(_FAR)), _FAR, env)
    side = 0 if bound is None else 1 if bound.is_extended_positive else -1 if bound.is_extended_negative else 0
    last = [m for m, r, _ in seen if abs(m) > r][-2:]
    if side and last and all(m * side > 0 for m in last):
        return side
    raise Inconclusive(
        f"the integral or sum does not settle towards {x} = {text(end)}: it oscillates, converges too slowly, "
        "or diverges in a way that could not be confirmed"
    )


def limit(machine: Machine, expr: sp.Expr, u: sp.Symbol, env: Env) -> sp.Expr | None:
    """The limit as the positive symbol u grows, or None. Only terms that end up monotone are tried."""
    values = {}
    for symbol in free(expr) - {u}:
        m, r, e = env[symbol]
        if r or abs(e) > 64:
            return None
        values[symbol] = m * sp.Integer(2) ** e
    try:
        constants = {part: _stand_in(machine, part, env) for part in expr.atoms(Binder) if u not in free(part)}
        expr = released(substitute(expr.xreplace(constants), values))
        expr = expr.xreplace({part: _stand_in(machine, part, env) for part in expr.atoms(Held)})
        waves = [part for part in expr.atoms(sp.sin, sp.cos) if u in free(part)]
        if holds(expr, (Binder, sp.floor, *SWITCHES)) or not all(_settles(w.args[0], u) for w in waves):
            return None
        result = attempt(lambda: gruntz(sp.expand_log(expr.rewrite(sp.gamma)), u, sp.oo), seconds=SYMPY_SECONDS)
    except Exception:  # sympy fails in many ways, and each means only that the limit is not known
        return None
    return None if result.has(sp.AccumBounds, sp.nan) else result


def _settles(argument: sp.Expr, u: sp.Symbol) -> bool:
    return bool(argument.is_rational_function(u) and gruntz(argument, u, sp.oo).is_finite)


def _stand_in(machine: Machine, constant: sp.Expr, env: Env) -> sp.Expr:
    return balls.sign(machine[constant](env)) * sp.Dummy(positive=True)
