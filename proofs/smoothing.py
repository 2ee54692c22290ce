"""A density with Gaussian noise added, p_t = ∫N(x; z, t) p(z) dz, solves the heat equation, however rough p is."""

from collections.abc import Callable

from sympy import Expr, exp, log, oo, pi

from mkc_symbolic.prove import (
    Between,
    Coord,
    Delta,
    Deriv,
    Dominated,
    Eq,
    ForAll,
    Ge,
    In,
    Int,
    NonNegative,
    Partial,
    Positive,
    Proposition,
    Scope,
    Theorem,
    density,
    everywhere,
    functions,
    lemma,
    log_bound,
    notation,
    rules,
    under_integral,
    variables,
)

from .gaussian_noise import Nd, Rd, axes, d, image_is_positive, j, squared_distance
from .heat_flow import i, laplacian, partial, t, x
from .instances import Function

Weighted = list[tuple[Expr, Theorem | Proposition]]

y, z, tau = variables("y z tau")
(p,) = functions("p")
bell = Nd(x, z, t)


def smoothed(f: Function, *parameters: Expr) -> Expr:
    """The density f(z, *parameters), after noise of variance t."""
    shown = ", ".join(f"#{n}" for n in range(3, 3 + len(parameters)))
    arguments = f"(#1, {shown})" if parameters else "(#1)"
    image = notation(f"{f}_{{#2}}{arguments}", f"{f}_#2{arguments}", lambda *_: Int(bell * f(z, *parameters), z, Rd))
    return image(x, t, *parameters)


def can_differentiate_inside(f: Function) -> list[Proposition]:
    """Once in t, and twice along each axis."""
    slope = Int(partial(bell * f(z)), z, Rd)
    in_space = [everywhere(Dominated(partial(integral)), x, Rd, i, axes) for integral in (smoothed(f), slope)]
    return [ForAll(x, Rd, Dominated(Deriv(smoothed(f), t))), *in_space]


def peak(variance: Expr) -> Expr:
    return (2 * pi * variance) ** (-d / 2)


def below_peak(s: Scope, point: Expr, variance: Expr) -> Theorem:
    """The kernel stays below its peak even when multiplied by 1 + u, since 1 + u ≤ exp(u)."""
    u = squared_distance(point, z) / (2 * variance)
    bound = log_bound(s, exp(-u), 1)
    return s.have(Ge(peak(variance), Nd(point, z, variance) * (1 + u)), by=(peak(variance), bound))


def dominated(near: Scope, point: Expr, slope: Expr, height: Expr, reasons: Callable[[int], Weighted]) -> Theorem:
    """The slope is within height·p(z) all around the point. ``reasons(1)`` bound it above, ``reasons(-1)`` below."""
    *_, outside, source, _ = near.lineage

    def bound(sign: int, statement: Proposition) -> Theorem:
        weighted = [(weight * p(z), reason) for weight, reason in reasons(sign)]
        return source.close(near.close(near.have(statement, by=weighted)))

    below, above = bound(-1, Ge(slope, -height * p(z))), bound(1, Ge(height * p(z), slope))
    return outside.accept(rules.majorant(below, above, outside.fact(In(point, near.space))))


setting = [Positive(t), density(p(z), z, Rd)]
in_time, in_space, twice_in_space = can_differentiate_inside(p)


@lemma("The slope in t is dominated", in_time, setting)
def dominated_in_time(s: Scope) -> Theorem:
    point = s.every(x, Rd)
    later = point.almost_every(z, Rd).every(tau, Between(t / 2, oo))
    later.have(Positive(tau), by=[(1, Positive(tau - t / 2)), (1, Positive(t / 2))])
    u, now, highest = squared_distance(x, z) / (2 * tau), peak(tau) / tau, 2 * peak(t / 2) / t
    later.have(NonNegative(2 * tau / t - 1), by=(2 / t, Positive(tau - t / 2)))
    falling = [(now, log_bound(later, 1, highest / now)), (now * (d / 2 + 1), NonNegative(log(2 * tau / t)))]
    lower, envelope = later.have(Ge(highest, now), by=falling), below_peak(later, x, tau)

    def reasons(sign: int) -> Weighted:
        margin = 1 + (2 + sign) * d / 2 + (d + 1 - sign) * u
        return [(1 + d, lower), ((1 + d) / tau, envelope), (Nd(x, z, tau) / tau, NonNegative(margin))]

    return point.close(dominated(later, t, Deriv(Nd(x, z, tau) * p(z), tau), (1 + d) * highest, reasons))


def dominated_along_axes(s: Scope, slope: Expr, factor: Expr, margin: Callable[[int], Expr]) -> Theorem:
    """``margin(sign)`` is factor·(1 + u) − sign·slope/(N·p), written as a sum of nonnegative terms."""
    point = s.every(x, Rd)
    axis = point.every(i, axes)
    near = axis.almost_every(z, Rd).every(y, Rd)
    others = Int(((1 - Delta(j, i)) * (Coord(y, j) - Coord(z, j))) ** 2, j, axes)
    near.have(NonNegative(off_axis), by=(1, NonNegative(others)))
    envelope = below_peak(near, y, t)

    def reasons(sign: int) -> Weighted:
        return [(factor, envelope), (Nd(y, z, t), NonNegative(margin(sign)))]

    return point.close(axis.close(dominated(near, x, slope, factor * peak(t), reasons)))


on_axis = Coord(y, i) - Coord(z, i)
off_axis = squared_distance(y, z) - on_axis**2
gradient = Partial(Nd(y, z, t) * p(z), y, i, d)


@lemma("The slope along an axis is dominated", in_space, setting)
def dominated_in_space(s: Scope) -> Theorem:
    def margin(sign: int) -> Expr:
        return 1 + off_axis / (2 * t) + (1 + (on_axis + sign) ** 2 + squared_distance(y, z) / t) / (2 * t)

    return dominated_along_axes(s, gradient, 1 + 1 / t, margin)


@lemma("So is the curvature", twice_in_space, setting)
def dominated_twice_in_space(s: Scope) -> Theorem:
    def margin(sign: int) -> Expr:
        return off_axis / t**2 + (1 - sign) * on_axis**2 / t**2 + (2 + sign) / t

    return dominated_along_axes(s, Partial(gradient, y, i, d), 2 / t, margin)


def is_regular(s: Scope, f: Function) -> None:
    """Make it known that the smoothed f is positive, and may be differentiated under its integral."""
    point = s.every(x, Rd)
    axis = point.every(i, axes)
    for bound in dominated_in_time, dominated_in_space, dominated_twice_in_space:
        s.use(bound, {p(z): f(z)})
    point.close(image_is_positive(point, bell, f(z), z, Rd))
    for integral in smoothed(f), Int(partial(bell * f(z)), z, Rd):
        point.close(axis.close(under_integral(axis, partial(integral))))


@lemma(
    "The Gaussian kernel solves the heat equation",
    everywhere(Eq(Deriv(bell, t), laplacian(bell) / 2), x, Rd, z, Rd),
    Positive(t),
)
def kernel_solves(s: Scope) -> Theorem:
    point = s.every(x, Rd)
    pair = point.every(z, Rd)
    growth = bell * (squared_distance(x, z) / t**2 - d / t) / 2
    steps = pair.calc(Deriv(bell, t)).eq(growth, why="the chain rule in t")
    return point.close(pair.close(steps.eq(laplacian(bell) / 2, why="the chain rule twice in each coordinate").qed()))


@lemma(
    "So does any density, once smoothed", ForAll(x, Rd, Eq(Deriv(smoothed(p), t), laplacian(smoothed(p)) / 2)), setting
)
def smoothing_solves(s: Scope) -> Theorem:
    s.use(kernel_solves)
    is_regular(s, p)
    point = s.every(x, Rd)
    under_integral(point, Deriv(smoothed(p), t))
    curvature = Int(partial(partial(bell * p(z))), z, Rd)
    steps = (
        point.calc(Deriv(smoothed(p), t))
        .eq(Int(Deriv(bell, t) * p(z), z, Rd), why="differentiate under the integral: the kernel's slopes are bounded")
        .eq(Int(laplacian(bell) * p(z), z, Rd) / 2, why="the kernel solves the heat equation")
        .eq(Int(curvature, i, axes) / 2, by=point.swap(Int(curvature, i, axes)), why="a finite sum comes out")
        .eq(laplacian(smoothed(p)) / 2, why="differentiate under the integral, twice")
    )
    return point.close(steps.qed())
