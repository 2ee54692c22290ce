"""Integrals by an antiderivative. The kernel differentiates it again, and checks it up to the ends."""

import sympy as sp
from sympy import log, oo

from ... import kernel
from ...kernel import Theorem
from ...kernel.concrete import ranges
from ...terms import Deriv, Eq, In, Int, free
from .. import signs
from ..signs.possible import normal
from .integrand import DEGREE, line
from .intervals import phase, quadratic
from .piece import Piece
from .products import Product, is_natural
from .questions import NoClosedForm, is_zero, which_sign
from .replay import Answer, concluded, equal
from .series import partial_fractions


def _between_ends(piece: Piece, body: sp.Expr, primitive: sp.Expr, is_regular: bool) -> Answer:
    """``is_regular``: the ends are finite, and the primitive is smooth there. Otherwise it is taken to its limits."""
    x, space, context = piece.x, piece.space, piece.context
    if is_regular:
        ends = [primitive.xreplace({x: end}) for end in space.args]
    else:
        which_sign(space.hi - space.lo, context)
        ends = [signs.limit(primitive, x, end, side, context) for end, side in zip(space.args, "+-", strict=True)]
    if any(end is None or end.has(oo, -oo, sp.nan, sp.zoo) for end in ends):
        raise NoClosedForm

    def prove(it: Answer) -> Theorem:
        slope, facts = kernel.differentiate(primitive, x), (*it.facts, In(x, space))
        if is_regular:
            step, limits = ranges.antiderivative(primitive, x, space), []
            pointwise = equal(body, slope.conclusion.rhs, facts)
        else:
            step = kernel.fundamental(primitive, x, space)
            limits = [signs.limit_theorem(one, it.facts) for one in kernel.integration.binders_in(step.conclusion.rhs)]
            same = equal(body, slope.conclusion.rhs, facts)
            pointwise = kernel.algebra(Eq(body, Deriv(primitive, x)), [(1, same), (-1, slope)])
        change = kernel.linear(kernel.generalize(pointwise, x, space, almost=True), [(sp.S.One, step.conclusion.lhs)])
        return concluded(it, change, [step, *filter(None, limits)])

    return Answer(Int(body, x, space), ends[1] - ends[0], frozenset(), context, prove)


def _is_regular(piece: Piece, primitive: sp.Expr) -> bool:
    """Whether the ends are finite, and no base of a power or a logarithm is zero at one."""
    x = piece.x
    bases = {one.args[0] for one in primitive.atoms(log, sp.Pow) if type(one) is log or not is_natural(one.exp)}
    return not any(
        end.is_infinite or any(is_zero(base.xreplace({x: end}), piece.context) for base in bases if x in free(base))
        for end in piece.space.args
    )


def elementary(piece: Piece) -> Answer | None:
    """On a bounded interval: a polynomial times an exponential and a wave, or a power times logarithms."""
    x, context = piece.x, piece.context
    if piece.space.lo == -oo or piece.space.hi == oo:
        return None
    waves = [base for base in piece.powers if type(base) in (sp.cos, sp.sin) and line(base.args[0], x)]
    if piece.has_only([x, *waves], [x]) and is_natural(n := piece.power(x)) and sum(map(piece.power, waves)) in (0, 1):
        if not all(piece.power(wave) == 1 for wave in waves) or n > 4 * DEGREE:
            return None
        rate, (speed, start) = piece.rate(x), line(waves[0].args[0], x) if waves else (sp.S.Zero, sp.S.Zero)  # type: ignore[misc]
        angle = speed * x + (phase(waves[0], start) if waves else 0)
        if (0 in context.signs(rate) and (speed == 0 or rate == 0) and is_zero(rate + speed, context)) or (
            is_zero(rate**2 + speed**2, context)
        ):
            return _between_ends(piece, piece.product.term, sp.cos(angle) * x ** (n + 1) / (n + 1), True)
        return _between_ends(piece, piece.product.term, _by_parts(x, int(n), rate, speed, angle), True)
    bases = {base for base, n in piece.powers.items() if base != x or not is_natural(n)} | set(piece.logs)
    if piece.rates or len(bases) != 1 or not line(base := bases.pop(), x):
        return None
    slope, start = line(base, x)  # type: ignore[misc]
    degree, u = 0 if base == x else piece.power(x), sp.Dummy()
    primitive = sp.Add(
        *(
            weight * _power_and_logs(base, normal(piece.power(base) + j + 1), piece.logs.get(base, 0), piece) / slope
            for (j,), weight in sp.Poly(((u - start) / slope) ** degree, u).terms()
        )
    )
    if _is_regular(piece, primitive):
        return _between_ends(piece, piece.product.term, primitive, True)
    return None


def _by_parts(x: sp.Symbol, n: int, rate: sp.Expr, speed: sp.Expr, angle: sp.Expr) -> sp.Expr:
    """A primitive of x**n exp(rate x) cos(angle)."""
    terms, cos, sin, norm = [], sp.S.One, sp.S.Zero, rate**2 + speed**2
    for j in range(n + 1):
        cos, sin = (rate * cos - speed * sin) / norm, (speed * cos + rate * sin) / norm
        terms.append((-1) ** j * sp.ff(n, j) * x ** (n - j) * (cos * sp.cos(angle) + sin * sp.sin(angle)))
    return sp.exp(rate * x) * sp.Add(*terms)


def _power_and_logs(u: sp.Expr, a: sp.Expr, n: int, piece: Piece) -> sp.Expr:
    """A primitive in u of u**(a - 1) log(u)**n."""
    if is_zero(a, piece.context):
        return log(u) ** (n + 1) / (n + 1)
    return u**a * sp.Add(*((-1) ** j * sp.ff(n, j) * log(u) ** (n - j) / a ** (j + 1) for j in range(n + 1)))


def _rational_primitive(body: sp.Expr, piece: Piece) -> sp.Expr:
    x, terms = piece.x, []
    for fraction in partial_fractions(body, piece):
        above, below = sp.fraction(sp.together(fraction))
        weight, product = piece.expand.factored(below)
        if not product.powers:
            terms.append(sp.Poly(fraction, x).integrate().as_expr())
            continue
        (base, n), *rest = product.powers
        if rest:  # a quadratic with real roots that are not rational
            terms.append(_real_roots_primitive(above / weight, product, piece))
        elif found := line(base, x):
            terms.append(above / weight / found[0] * (log(base) if n == 1 else base ** (1 - n) / (1 - n)))
        elif (shape := quadratic(base, x)) and (top := line(above / weight, x)):
            terms.append(top[0] / 2 * (log(base) if n == 1 else base ** (1 - n) / (1 - n)))
            terms.append((top[1] + top[0] * shape[0]) * _reduced(x - shape[0], shape[1], base, int(n)))
        else:
            raise NoClosedForm
    return sp.Add(*terms)


def _real_roots_primitive(above: sp.Expr, product: Product, piece: Piece) -> sp.Expr:
    if [n for _, n in product.powers] != [1, 1] or any(piece.root(base) is None for base, _ in product.powers):
        raise NoClosedForm
    (first, _), (second, _) = product.powers
    residues = ((one, above / (other * one.diff(piece.x))) for one, other in ((first, second), (second, first)))
    return sp.Add(*(residue.xreplace({piece.x: piece.root(base)}) * log(base) for base, residue in residues))


def _reduced(u: sp.Expr, height: sp.Expr, base: sp.Expr, n: int) -> sp.Expr:
    """A primitive of base**-n, where base is u**2 + height."""
    if n == 1:
        width = sp.sqrt(sp.factor(height))
        return sp.atan(u / width) / width
    return (u * base ** (1 - n) + (2 * n - 3) * _reduced(u, height, base, n - 1)) / (2 * (n - 1) * height)


def _with_logarithms(body: sp.Expr, piece: Piece) -> Answer:
    """A rational function, plus rational multiples of logarithms or arctangents, by parts."""
    x = piece.x
    hidden = {one: sp.Dummy() for one in body.atoms(log, sp.atan) if x in free(one)}
    plain = body.xreplace(hidden)
    weights = {one: plain.diff(dummy) for one, dummy in hidden.items()}
    parts = [plain, *(one.args[0] for one in hidden)]
    if not all(part.is_rational_function(x) for part in parts) or any(
        w.has(*hidden.values()) for w in weights.values()
    ):
        raise NoClosedForm
    rest, primitive = plain.xreplace(dict.fromkeys(hidden.values(), 0)), sp.S.Zero
    for one, weight in weights.items():
        factor = _rational_primitive(weight, piece)
        if not factor.is_rational_function(x):
            raise NoClosedForm
        primitive, rest = primitive + factor * one, rest - factor * one.diff(x)
    primitive += _rational_primitive(rest, piece)
    return _between_ends(piece, body, primitive, _is_regular(piece, primitive))


def rational(piece: Piece) -> Answer | None:
    return None if piece.rates else _with_logarithms(piece.integral.body, piece)


def between_parameters(piece: Piece) -> Answer | None:
    """A primitive serves wherever the ends lie, but a substitution would fork on the sign of each."""
    return rational(piece) if free(piece.space) and not piece.space.has(oo, -oo) else None


def multiplied_out(piece: Piece) -> Answer | None:
    """Products of waves as sums of waves, and natural powers of sums multiplied out."""
    waves = {base: n for base, n in piece.powers.items() if type(base) in (sp.cos, sp.sin) and is_natural(n)}
    sums = {base: n for base, n in piece.powers.items() if base.is_Add and is_natural(n)}
    chosen = waves if sum(waves.values()) > 1 else sums
    if not chosen or sum(chosen.values()) > (DEGREE // 2 if chosen is waves else 4 * DEGREE):
        return None
    factor = sp.Mul(*(base**n for base, n in chosen.items()))
    rest = piece.product.term / factor
    terms = _as_waves(waves) if chosen is waves else sp.Add.make_args(sp.expand(factor, power_exp=False, log=False))
    return piece.as_sum(*(term * rest for term in terms))


def _as_waves(waves: dict[sp.Expr, sp.Expr]) -> tuple[sp.Expr, ...]:
    total = {sp.S.Zero: sp.S.One}
    for wave, n in waves.items():
        for _ in range(n):
            before, total = total, {}
            for angle, weight in before.items():
                for turned in (angle + sign * phase(wave, wave.args[0]) for sign in (1, -1)):
                    total[turned] = total.get(turned, 0) + weight / 2
    return sp.Add.make_args(sp.Add(*(weight * sp.cos(angle) for angle, weight in total.items())))


def in_partial_fractions(piece: Piece) -> Answer | None:
    """A rational factor with several poles, or with a pole and a numerator, is taken apart."""
    x = piece.x
    factors = {base: n for base, n in piece.powers.items() if n.is_Integer and base.is_polynomial(x)}
    rational = sp.Mul(*(base**n for base, n in factors.items()))
    rest = piece.product.term / rational
    if len(factors) < 2 or min(factors.values()) > 0 or sum(map(abs, factors.values())) > 8 or rest == 1:
        return None
    fractions = partial_fractions(rational, piece)
    return piece.as_sum(*(fraction * rest for fraction in fractions)) if len(fractions) > 1 else None
