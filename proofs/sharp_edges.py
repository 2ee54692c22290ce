"""The heat flow on p = Uniform(0, 1) and q = Uniform(0, 2): the divergence falls like the square root of the time."""

from sympy import Expr, S, exp, log, pi, sqrt

from mkc_symbolic.prove import (
    KL,
    Between,
    Eq,
    Ge,
    In,
    Int,
    Line,
    NonNegative,
    Positive,
    Scope,
    Theorem,
    lemma,
    log_bound,
    notation,
    rules,
    sandwich,
    unfold,
    variables,
)

from .gaussian_noise import N, is_integrable, mass

x, y, t = variables("x y t")
h = sqrt(t)
bell, kappa = N(y, x, t), notation(r"\kappa", "κ", lambda: exp(-2) / sqrt(2 * pi))()


def smoothed(name: str, lo: Expr, hi: Expr) -> Expr:
    return notation(f"{name}_t(#1)", f"{name}_t(#1)", lambda y: Int(bell / (hi - lo), x, Between(lo, hi)))(y)


p, q, r = smoothed("p", 0, 1), smoothed("q", 0, 2), smoothed("r", 1, 2)
before = notation(r"\mathrm{KL}(p \,\|\, q)", "KL(p ‖ q)", lambda: Int(log(2), x, Between(0, 1)))()
after = KL(p, q, y, Line)
mixing = p * log((p + r) / p)


def length(s: Scope, lo: Expr, hi: Expr) -> Theorem:
    return s.accept(rules.antiderivative(x, x, Between(lo, hi)))


def at_least_part(s: Scope, whole: Expr, lo: Expr, hi: Expr) -> Theorem:
    """The integral of a nonnegative function is at least its integral from lo to hi."""
    rest, facts = unfold(whole), []
    for kept, end in (1, lo), (0, hi):
        if end != rest.space.args[1 - kept]:
            facts.append(s.accept(rules.cut(rest, end, True)))
            parts = [Int(rest.body, rest.var, Between(*ends)) for ends in ((rest.space.lo, end), (end, rest.space.hi))]
            facts.append(s.fact(NonNegative(parts[1 - kept])))
            rest = parts[kept]
    return s.accept(rules.algebra(Ge(unfold(whole), rest), [(1, fact) for fact in facts]))


def at_least_kappa(near: Scope, half: Expr, lo: Expr, hi: Expr) -> Theorem:
    """Within h of the edge, a half gets at least κ from its strip of width h along the edge."""
    strip, exponent = near.almost_every(x, Between(lo, hi)), 2 - (y - x) ** 2 / (2 * t)
    strip.have(Positive(2 * h + y - x), by=[(1, Positive(y - 1 + h)), (1, Positive(hi - x))])
    reach = strip.have(Positive(2 * h + x - y), by=[(1, Positive(1 + h - y)), (1, Positive(x - lo))])
    strip.have(NonNegative(exponent), by=((2 * h + y - x) / (2 * t), reach))
    bound = log_bound(strip, 1, exp(exponent))
    floor = strip.have(Ge(bell, kappa / h), by=[(kappa / h, bound), (kappa / h, NonNegative(exponent))])
    part = at_least_part(near, half, lo, hi)
    return near.have(Ge(half, kappa), by=[(1, part), (1, strip.integrate(floor)), length(near, lo, hi)])


@lemma("At a sharp edge, KL falls faster than any line", Ge((before - after) / t, kappa / h), In(t, Between(0, 1)))
def falls_like_a_root(s: Scope) -> Theorem:
    s.have(Positive(1 - h), by=(1 / (1 + h), Positive(1 - t)))
    for ends in (0, 1), (1, 2), (1 - h, 1), (1, 1 + h), (1 - h, 1 + h):
        length(s, *ends)
    point = s.every(y, Line)
    for ends in (0, 1), (1, 2):
        point.close(is_integrable(point, bell, 1, x, Between(*ends)))
        source = s.almost_every(x, Between(*ends))
        source.close(mass(source, y, Line, x, t))
        swapped = s.swap(Int(Int(bell, y, Line), x, Between(*ends)))
        s.have(Eq(swapped.conclusion.rhs, 1), by=swapped)
    halves = point.accept(rules.cut(unfold(Int(bell, x, Between(0, 2))), S.One, False))
    average = point.close(point.have(Eq(q, (p + r) / 2), by=halves))
    above_zero = point.have(Ge(mixing, p * r / (p + r)), by=(p / (p + r), log_bound(point, p + r, p)))
    point.close(point.have(NonNegative(mixing), by=[(1, above_zero), (1, NonNegative(p * r / (p + r)))]))
    sandwich(point, 0, mixing, r, above=(1, log_bound(point, p, p + r)))

    near = s.every(y, Between(1 - h, 1 + h))
    near.fact(In(y, Line))
    floors = at_least_kappa(near, p, 1 - h, 1), at_least_kappa(near, r, 1, 1 + h)
    harmonic = [
        (p / (p + r), log_bound(near, p + r, p)),
        (r / (2 * (p + r)), floors[0]),
        (p / (2 * (p + r)), floors[1]),
    ]
    floor = near.have(Ge(mixing, kappa / 2), by=harmonic)
    in_strip, strip = at_least_part(s, Int(mixing, y, Line), 1 - h, 1 + h), Between(1 - h, 1 + h)
    return (
        s.calc((before - after) / t)
        .eq(
            (log(2) - Int(p * log(2 * p / (p + r)), y, Line)) / t,
            by=average,
            why="q is the mean of p and r, where r is uniform on (1, 2); smoothing keeps that",
        )
        .eq(Int(mixing, y, Line) / t, why="the smoothed p has mass 1, so log 2 cancels")
        .ge(
            Int(mixing, y, strip) / t,
            by=(1 / t, in_strip),
            why="the integrand is not negative; keep the points within √t of the edge at 1",
        )
        .ge(
            kappa / h,
            by=[(1 / t, near.integrate(floor)), length(s, 1 - h, 1 + h)],
            why="there both smoothed halves are at least κ, so the integrand is at least κ/2, over a length 2√t",
        )
        .qed()
    )
