"""The Gaussian density, on the line and on R^d, and the facts about it that sections 4.1 and 4.5 share."""

from sympy import Expr, exp, pi, sqrt

from mkc_symbolic.prove import (
    Coord,
    Eq,
    Euclidean,
    Ge,
    Indices,
    Int,
    Line,
    MeasureSpace,
    NonNegative,
    Positive,
    Scope,
    Theorem,
    log_bound,
    notation,
    rules,
    sandwich,
    sizes,
    unfold,
    vanishes,
    variables,
)

(d,), (j,) = sizes("d"), variables("j")
Rd, axes = Euclidean(d), Indices(d)


def squared_distance(y: Expr, x: Expr) -> Expr:
    return Int((Coord(y, j) - Coord(x, j)) ** 2, j, axes)


N = notation(
    r"\mathcal{N}(#1;\, #2,\, #3)",
    "N(#1; #2, #3)",
    lambda y, mean, variance: exp(-((y - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance),
)
Nd = notation(
    r"\mathcal{N}(#1;\, #2,\, #3 I)",
    "N(#1; #2, #3·I)",
    lambda y, mean, variance: exp(-squared_distance(y, mean) / (2 * variance)) / (2 * pi * variance) ** (d / 2),
)


def moments(s: Scope, y: Expr, mean: Expr, variance: Expr, up_to: int = 2) -> list[Theorem]:
    """The central moments of N(y; mean, variance), from the Gaussian integral."""
    found, scale = [], sqrt(2 * pi * variance)
    for order in range(up_to + 1):
        defining = s.accept(rules.gaussian(y, Line, unfold(mean), unfold(variance), order))
        moment = Int((y - mean) ** order * N(y, mean, variance), y, Line)
        found.append(s.have(Eq(moment, defining.conclusion.rhs / scale), by=defining))
    return found


def mass(s: Scope, y: Expr, space: MeasureSpace, mean: Expr, variance: Expr) -> Theorem:
    """The Gaussian density has mass 1, on the line or on R^d."""
    density = (N if space == Line else Nd)(y, mean, variance)
    return s.have(Eq(Int(density, y, space), 1), by=s.accept(rules.gaussian(y, space, unfold(mean), unfold(variance))))


def is_integrable(s: Scope, bell: Expr, f: Expr, x: Expr, space: MeasureSpace) -> Theorem:
    """A Gaussian ``bell`` is bounded, so its product with an integrable f ≥ 0 is integrable."""
    (decay,) = (factor for factor in unfold(bell).args if isinstance(factor, exp))
    point, peak = s.almost_every(x, space), unfold(bell) / decay
    at_most_one = point.have(Ge(1, decay), by=[(1, log_bound(point, decay, 1)), (decay, NonNegative(-decay.exp))])
    return sandwich(point, 0, bell * f, peak * f, above=(peak * f, at_most_one))


def image_is_positive(s: Scope, bell: Expr, f: Expr, x: Expr, space: MeasureSpace) -> Theorem:
    """The integral of a Gaussian ``bell`` times a density f is positive."""
    image = is_integrable(s, bell, f, x, space).conclusion.term
    # Were the image 0, f would vanish almost everywhere, and could not have mass 1.
    zero = s.given(Eq(image, 0))
    vanishes(zero, bell * f, x, space, by=Eq(image, 0))
    inner = zero.almost_every(x, space)
    no_mass = zero.accept(rules.linear(inner.close(inner.have(Eq(f, 0), by=(1 / bell, Eq(bell * f, 0)))), []))
    weights = [
        (1, zero.fact(Positive(1))),
        (1, zero.fact(Eq(image, 0))),
        (-1, no_mass),
        (1, zero.fact(Eq(Int(f, x, space), 1))),
    ]
    absurd = zero.accept(rules.algebra(Positive(image), weights))
    return s.cases(image, s.given(Positive(image)).fact(Positive(image)), absurd)
