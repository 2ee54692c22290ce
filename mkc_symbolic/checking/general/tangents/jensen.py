"""Jensen's inequality as a step: minus a convex function of a mean is at least minus the mean of that function."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....analysis.context import held
from ....errors import ProofError
from ....kernel import Theorem
from ....kernel.definedness import finite_ends, obligations
from ....terms import Between, Eq, Int, Line, NonNegative, Positive, Ray, free
from ..integrating import Pieces, summed
from .convexity import Convex, Tangent, tangents
from .integrands import Frames, Integrands, scope_of, variables_of
from .means import OfMean, Share, means_of_integrals, means_of_mixtures
from .numbers import factored, filled, integrals_in, is_linear, of_numbers
from .steps import Reduction, Sign, Using, apart, by_sign_of, subtracting


def by_jensen(integrands: Integrands, goal: Sign) -> Iterator[Reduction]:
    """For a term of the difference, or one under a further integral."""
    for part, mean, convex in _concave_parts(integrands, goal.term, (), goal.term):
        prove = partial(_jensen, integrands, part, mean, convex, ())
        yield subtracting(goal, goal.term - part - _inside(mean, convex), sp.S.One, prove)
    for term in sp.Add.make_args(goal.term):
        scale, body = term.as_independent(Int, as_Add=False)
        binders: Frames = ()
        while isinstance(body, Int):
            binders += ((integrands.prover.canonical.fresh(), body.space),)
            body = body.at(binders[-1][0])
        way = 1 if integrands.guesses.is_positive(scale) else -1
        for part, mean, convex in _concave_parts(integrands, way * body, binders, goal.term) if binders else ():
            pieces = [(sp.S.One, _inside(mean, convex)), (sp.Integer(way), way * part)]
            rest = goal.term - sp.Add(*(way * scale * sign * held(one, binders) for sign, one in pieces))
            prove = partial(_jensen, integrands, part, mean, convex, binders)
            yield subtracting(goal, rest, way * scale, partial(_integrated, prove, binders, pieces))


def _integrated(prove: Callable[[], Theorem], binders: Frames, pieces: Pieces) -> Theorem:
    return summed(prove(), binders, pieces)


def _concave_parts(
    integrands: Integrands, term: sp.Expr, around: Frames, whole: sp.Expr
) -> Iterator[tuple[sp.Expr, OfMean, Convex]]:
    """Sums of some of its terms, each of which is minus the mass times a convex function of the mean."""
    integrals, u = integrals_in(term, variables_of(around) or None), integrands.prover.canonical.fresh()
    bent = [one for one in sp.Add.make_args(term) if not (integrals and is_linear(one, integrals))]
    for part in dict.fromkeys([sp.Add(*bent), *bent]):
        means: Iterator[OfMean]
        if integrals:
            forms = dict.fromkeys([part, factored(part)] if part.is_Add else [part])
            means = (mean for form in forms for mean in means_of_integrals(integrands, form, u, around))
        else:
            means = means_of_mixtures(part, u, around, whole)
        for mean in means:
            written = mean.mass * mean.outer.xreplace({u: mean.total / mean.mass})
            if integrands.guesses.is_zero(part - written, around) and (convex := _convex(integrands, mean, u, around)):
                yield part, mean, convex


def _convex(integrands: Integrands, mean: OfMean, u: sp.Symbol, around: Frames) -> Convex | None:
    """Where the values may touch 0, a function of the ray is mirrored, so that 0 is inside its domain."""
    if (domain := _domain(integrands, mean, u, around)) is None:
        return None
    prover, mirrored = integrands.prover, -mean.outer.xreplace({u: abs(u)})
    if domain == Ray and integrands.guesses.is_convex(mirrored, u, Line, around):
        for share in (one for one in mean.shares if _value(one).has(AppliedUndef)):
            if not prover.conditions.holds(Positive(_value(share)), scope_of((*around, *share.binders))):
                return Convex(mirrored, u, Line)
    return Convex(-mean.outer, u, domain)


def _domain(integrands: Integrands, mean: OfMean, u: sp.Symbol, around: Frames) -> Between | None:
    """The widest plain interval that holds the values, and on which the outer function is concave."""
    guesses, ends = integrands.guesses, {sp.S.Zero, sp.S.One, sp.S.NegativeOne}
    ends |= {end for share in mean.shares for _, space in share.binders for end in space.args}
    edges = (one.term for one in obligations(mean.outer) if u in free(one) and is_linear(one.term, [u]))
    ends |= {sp.expand(u - edge / slope) for edge in edges if (slope := edge.diff(u)).is_number and slope != 0}
    numbers = sorted(end for end in ends if end.is_Rational)

    def bounds(way: int) -> Iterator[sp.Expr]:
        yield -way * sp.oo
        for end in numbers[::way]:
            gaps = ((way * (one.weighted / one.weight - end), (*around, *one.binders)) for one in mean.shares)
            if all(guesses.is_positive(*gap) for gap in gaps):
                yield end

    domains = (Between(lo, hi) for hi, lo in product(bounds(-1), bounds(1)) if lo < hi)
    return next((one for one in domains if guesses.is_convex(-mean.outer, u, one, around)), None)


def _inside(mean: OfMean, convex: Convex) -> sp.Expr:
    """The mass times the mean of the function."""
    return sp.Add(*(held(_weighted(share, convex), share.binders) for share in mean.shares))


def _weighted(share: Share, convex: Convex) -> sp.Expr:
    return share.weight * convex(_value(share))


def _value(share: Share) -> sp.Expr:
    return sp.Add(*(part / share.weight for part in sp.Add.make_args(share.weighted)))


def _jensen(integrands: Integrands, part: sp.Expr, mean: OfMean, convex: Convex, around: Frames) -> Theorem:
    """The part, plus the mass times the mean of the function, is not negative."""
    prover, centre = integrands.prover, mean.total / mean.mass
    v, m = prover.canonical.fresh(), prover.canonical.fresh()
    lines = tangents(prover, convex, v, m, scope_of(around))
    theorem, *other = (_above_tangent(integrands, mean, convex, line, v, m) for line in lines)
    if (side := lines[0].side) is not None:
        theorem = by_sign_of(side.xreplace({m: centre}), theorem, *other)
    theorem = kernel.discharge(theorem, _mean_within(integrands, mean, convex.domain))
    goal = NonNegative(_inside(mean, convex) + part)
    try:
        return kernel.algebra(goal, [(1, theorem)])
    except ProofError:  # the mass has gone into an absolute value
        same = of_numbers(prover, NonNegative(part + mean.mass * convex(centre)), scope_of(around))
        return kernel.algebra(goal, [(1, theorem), (1, same)])


def _above_tangent(
    integrands: Integrands, mean: OfMean, convex: Convex, tangent: Tangent, v: sp.Symbol, m: sp.Symbol
) -> Theorem:
    centre = mean.total / mean.mass
    slope = tangent.slope.xreplace({m: centre})
    intercept, using = convex(centre) - slope * centre, []
    for share in mean.shares:
        above = filled(tangent.theorem, {v: _value(share), m: centre})
        above = kernel.discharge(above, kernel.member(_value(share), convex.domain))
        pieces = [(sp.S.One, _weighted(share, convex)), *_line(share, -intercept, -slope)]
        pointwise = kernel.algebra(NonNegative(sp.Add(*(c * body for c, body in pieces))), [(share.weight, above)])
        using.append((1, summed(pointwise, share.binders, pieces)))
    goal = NonNegative(_inside(mean, convex) - mean.mass * convex(centre))
    return kernel.algebra(goal, using + _added_up(integrands, mean, intercept, slope))


def _mean_within(integrands: Integrands, mean: OfMean, domain: Between) -> Theorem:
    centre, bounds = mean.total / mean.mass, []
    for way, end in (1, domain.lo), (-1, domain.hi):
        if end in finite_ends(domain):
            lines = [(share.binders, _line(share, -way * end, sp.Integer(way))) for share in mean.shares]
            using: Using = [
                (1, summed(kernel.assume(Positive(sp.Add(*(c * body for c, body in pieces)))), binders, pieces))
                for binders, pieces in lines
            ]
            using += _added_up(integrands, mean, way * end, sp.Integer(-way))
            bounds.append(kernel.algebra(Positive(way * (centre - end)), [(c / mean.mass, one) for c, one in using]))
    return kernel.discharge(kernel.member(centre, domain), *bounds)


def _line(share: Share, intercept: sp.Expr, slope: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """The weight times a straight function of the value, as constants and integrands."""
    terms = [(intercept, share.weight), *((slope, part) for part in sp.Add.make_args(share.weighted))]
    split = ((scale, *apart(body, variables_of(share.binders))) for scale, body in terms)
    return [(scale * constant, body) for scale, constant, body in split if scale != 0]


def _added_up(integrands: Integrands, mean: OfMean, intercept: sp.Expr, slope: sp.Expr) -> Using:
    """The equations by which the shares of a straight function add up to its value at the mean, times the mass."""
    using: Using = []
    for scale, whole, line in (intercept, mean.mass, (sp.S.One, sp.S.Zero)), (slope, mean.total, (sp.S.Zero, sp.S.One)):
        shares = sp.Add(*(c * held(body, one.binders) for one in mean.shares for c, body in _line(one, *line)))
        using.append((scale, kernel.algebra(Eq(shares, whole), [(1, integrands.normal(shares - whole))])))
    return using
