"""A sum against a weight with deltas, zeros and cases, cut into the branches on which the weight is a plain formula."""

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...errors import Inconclusive
from ...terms import Between, MeasureSpace, Points, Steps, free
from ..context import Context, cases, conjuncts, guarded, held, member
from ..forms.shortest import split

Listing = Callable[
    [sp.Expr, "Branch"], list[sp.Expr] | None
]  # the values at which to write out a variable, or None to hold it
_SELECTORS = sp.KroneckerDelta, sp.DiracDelta, sp.Piecewise, sp.Heaviside


@dataclass(frozen=True)
class Branch:
    """Where ``guard`` holds: the sum over ``binders`` of the weight, with the other variables at their ``values``."""

    factors: tuple[sp.Expr, ...]
    binders: dict[sp.Symbol, MeasureSpace]
    region: Context
    values: dict[sp.Expr, sp.Expr]
    guard: Boolean = sp.true
    tests: tuple[Boolean, ...] = ()  # conditions on the variables still bound
    listed: frozenset[sp.Symbol] = frozenset()  # the variables that were written out, not picked by a delta

    @property
    def weight(self) -> sp.Expr:
        return sp.Mul(*self.factors)

    @property
    def inside(self) -> Context:
        return self.region.over(*self.binders.items()).given(sp.And(*self.tests))

    def total(self, summand: sp.Expr) -> sp.Expr:
        """The branch's share of the sum, with what is constant taken outside."""
        varying, constant = split(self.weight * summand, lambda factor: free(factor) & self.binders.keys())
        return constant * held(guarded(sp.And(*self.tests), varying), self.binders.items())


def branches(
    weight: sp.Expr, binders: dict[sp.Symbol, MeasureSpace], region: Context, listing: Listing
) -> Iterator[Branch]:
    start = Branch((), binders, region, {var: var for var in binders})
    counts = [factor.args for factor in sp.Mul.make_args(weight) if isinstance(factor, sp.binomial)]
    tests = [test for n, k in counts if n.is_integer and n.is_nonnegative for test in (k >= 0, k <= n)]
    yield from _explore(_with(start, (), [weight], tests), listing)


def _with(
    branch: Branch, kept: Iterable[sp.Expr], factors: Iterable[sp.Expr] = (), tests: Iterable[Boolean] = ()
) -> Branch | None:
    """The branch with the ``kept`` factors, and with new factors and tests; None if nothing is left of it."""
    bound, guard, region, open_tests = branch.binders.keys(), branch.guard, branch.region, list(branch.tests)
    for test in tests:
        is_bound = not free(test).isdisjoint(bound)
        decided = (region.over(*branch.binders.items()) if is_bound else region).decided(test)
        if decided is sp.false:
            return None
        for part in conjuncts(decided):
            if free(part).isdisjoint(bound):
                guard, region = guard & part, region.given(part)
            else:
                open_tests.append(part)
    if guard is not branch.guard and branch.region.decided(guard) is sp.false:
        return None
    new = [part for factor in factors for part in sp.Mul.make_args(_plain(factor, region, bound))]
    if 0 in new:
        return None
    return replace(branch, factors=(*kept, *new), guard=guard, region=region, tests=tuple(open_tests))


def _plain(factor: sp.Expr, region: Context, bound: Set[sp.Symbol]) -> sp.Expr:
    """A factor that no bound variable is left in may be the same at every state, as x**2 is on {-1, 1}."""
    if factor.is_Atom or free(factor) & bound:
        return factor
    if factor.is_Mul:
        return sp.Mul(*(_plain(part, region, bound) for part in factor.args))
    factor = region.settled(factor)
    values = {factor.xreplace(state) for state in region.states(free(factor), limit=4) or ()}
    return values.pop() if len(values) == 1 else factor


def _at(
    branch: Branch, var: sp.Symbol, value: sp.Expr, tests: Iterable[Boolean] = (), factors: Iterable[sp.Expr] = ()
) -> Branch | None:
    rule = {var: value}
    binders = {other: space.xreplace(rule) for other, space in branch.binders.items() if other != var}
    values = {name: old.xreplace(rule) for name, old in branch.values.items()}
    moved = [test.xreplace(rule) for test in branch.tests]
    # The tests come first, since a factor may have no value where they fail.
    tested = _with(
        replace(branch, binders=binders, values=values, tests=()), (), tests=map(sp.sympify, [*tests, *moved])
    )
    if tested is None:
        return None
    changed = [factor.xreplace(rule) for factor in (*branch.factors, *factors) if var in free(factor)]
    return _with(tested, [factor for factor in (*branch.factors, *factors) if var not in free(factor)], changed)


def _explore(branch: Branch | None, listing: Listing) -> Iterator[Branch]:
    if branch is None:
        return
    for cut in _by_equation, _by_selector, _by_alternatives:
        if (parts := cut(branch)) is not None:
            break
    else:
        parts = _by_listing(branch, listing)
    if parts is None:
        yield from _narrowed(branch, listing)
    for part in parts or ():
        yield from _explore(part, listing)


def roots(gap: sp.Expr, var: sp.Symbol) -> list[sp.Expr] | None:
    """Every real zero of ``gap`` in ``var``, or None if they cannot be listed."""
    slope = gap.diff(var) if gap.is_polynomial(var) else var
    if var not in free(slope) and slope.is_nonzero:
        return [sp.expand(var - gap / slope)]
    if not gap.is_rational_function(var) and gap.atoms(sp.Function) - gap.atoms(sp.exp, sp.log):
        return None
    unknown = sp.Dummy(real=True)
    found = sp.solveset(gap.xreplace({var: unknown}), unknown, sp.Reals)
    while isinstance(found, sp.Intersection | sp.Complement):
        found = next((part for part in found.args if isinstance(part, sp.FiniteSet)), None)
    is_listed = isinstance(found, sp.FiniteSet) and all(root.is_real for root in found)
    return list(found) if is_listed else None


def _by_equation(branch: Branch) -> list[Branch | None] | None:
    """Where a test fixes a variable of a discrete space, one term of its sum is left."""
    for n, test in enumerate(branch.tests):
        if not isinstance(test, sp.Eq):
            continue
        rest, gap = replace(branch, tests=branch.tests[:n] + branch.tests[n + 1 :]), test.lhs - test.rhs
        for side, other in test.args, test.args[::-1]:
            if isinstance(side, sp.floor) and other.is_integer and free(other).isdisjoint(branch.binders):
                return [_with(rest, rest.factors, tests=[side.args[0] >= other, side.args[0] < other + 1])]
        for var in [var for var in reversed(branch.binders) if var in free(test)]:
            space = branch.binders[var]
            if not space.is_counting:
                return []  # a null set
            if gap.is_polynomial(var) and gap.diff(var).is_Rational and (found := roots(gap, var)):
                return [_at(rest, var, found[0], [branch.region.member(found[0], space)])]
    return None


def _selects(factor: sp.Expr, branch: Branch) -> bool:
    """Whether cutting at this factor does better than writing out the variables that it tests."""
    bound = branch.binders.keys()
    if not factor.has(*_SELECTORS) or free(factor).isdisjoint(bound):
        return False
    if isinstance(factor, sp.KroneckerDelta | sp.DiracDelta | sp.Heaviside):
        return True
    if factor.is_Mul:
        return any(_selects(part, branch) for part in factor.args)
    tested = _tested(factor) & bound
    is_finite = all(branch.binders[var].is_finite_set for var in tested)
    if factor.is_Add:
        return (all if is_finite else any)(_selects(term, branch) for term in factor.args)
    if isinstance(factor, sp.Piecewise):
        return bool(tested) and (not is_finite or any(value == 0 for value, _ in factor.args))
    return False


def _tested(term: sp.Expr) -> set[sp.Symbol]:
    tests = [pair.cond for node in term.atoms(sp.Piecewise) for pair in node.args]
    return set().union(*map(free, [*tests, *term.atoms(sp.KroneckerDelta, sp.DiracDelta, sp.Heaviside)]))


def _by_selector(branch: Branch) -> list[Branch | None] | None:
    for factor in sorted(branch.factors, key=lambda factor: len(factor.args) if factor.is_Add else 0):
        if not _selects(factor, branch):
            continue
        rest = list(branch.factors)
        rest.remove(factor)
        if isinstance(factor, sp.KroneckerDelta):
            return [_with(branch, rest, tests=[sp.Eq(*factor.args[:2])])]
        if isinstance(factor, sp.DiracDelta):
            return _at_point_mass(replace(branch, factors=tuple(rest)), factor.args[0])
        if isinstance(factor, sp.Heaviside):
            return [_with(branch, rest, [factor.rewrite(sp.Piecewise)])]
        if isinstance(factor, sp.Piecewise):
            return [_with(branch, rest, [value], [test]) for value, test in cases(factor) if value != 0]
        return [_with(branch, rest, [term]) for term in factor.args]
    return None


def _at_point_mass(branch: Branch, gap: sp.Expr) -> list[Branch | None]:
    for var in [var for var in reversed(branch.binders) if var in free(gap)]:
        space = branch.binders[var]
        if not space.is_counting and (found := roots(gap, var)) is not None:
            return [_at(branch, var, root, [member(root, space)], [1 / sp.Abs(gap.diff(var))]) for root in found]
    raise Inconclusive(f"the points at which {gap} = 0 could not be listed, so its DiracDelta cannot be integrated")


def _by_alternatives(branch: Branch) -> list[Branch | None] | None:
    """A test 'A or B' becomes 'A' and 'B but not A'."""
    for n, test in enumerate(branch.tests):
        if isinstance(test, sp.Not) and not test.args[0].is_Symbol:
            test = sp.to_nnf(test)
        if isinstance(test, sp.Or | sp.And) and not all(
            branch.binders[v].is_finite_set for v in free(test) & branch.binders.keys()
        ):
            rest = replace(branch, tests=branch.tests[:n] + branch.tests[n + 1 :])
            options = test.args if isinstance(test, sp.Or) else [test]
            return [
                _with(rest, rest.factors, tests=[option, *(sp.to_nnf(sp.Not(one)) for one in options[:k])])
                for k, option in enumerate(options)
            ]
    return None


def _by_listing(branch: Branch, listing: Listing) -> list[Branch | None] | None:
    for var, space in branch.binders.items():
        if free(space).isdisjoint(branch.binders) and (values := listing(var, branch)) is not None:
            marked = replace(branch, listed=branch.listed | {var})
            return [_at(marked, var, value) for value in values]
    return None


def _narrowed(branch: Branch, listing: Listing) -> Iterator[Branch]:
    """Each test that bounds a variable moves into its range."""
    for n, test in enumerate(branch.tests):
        var = [var for var in branch.binders if var in free(test)][-1]
        if (space := narrower(branch.binders[var], var, test, branch.region.over(*branch.binders.items()))) is not None:
            rest = replace(
                branch, binders={**branch.binders, var: space}, tests=branch.tests[:n] + branch.tests[n + 1 :]
            )
            is_open = isinstance(space, Points) or space.lo.is_infinite or space.hi.is_infinite
            inhabited = [] if is_open else [space.lo <= space.hi if space.is_counting else space.lo < space.hi]
            outer = [test for test in map(sp.sympify, inhabited) if free(test).isdisjoint(branch.binders)]
            yield from _explore(_with(rest, rest.factors, tests=outer), listing)
            return
    yield branch


def narrower(space: MeasureSpace, var: sp.Symbol, test: Boolean, region: Context) -> MeasureSpace | None:
    """The part of a space on which a test of its variable holds, if that is again a space."""
    if isinstance(space, Points):
        outcomes = {point: sp.sympify(test.xreplace({var: point})) for point in space.args}
        is_settled = set(outcomes.values()) <= {sp.true, sp.false}
        return Points(*(point for point, holds in outcomes.items() if holds)) if is_settled else None
    if isinstance(test, sp.Ne) and not space.is_counting:
        return space
    if not isinstance(test, sp.Ge | sp.Gt | sp.Le | sp.Lt):
        return None
    gap = test.gts - test.lts
    slope = gap.diff(var) if gap.is_polynomial(var) else var
    if var in free(slope) or region.sign(slope) not in ("positive", "negative"):
        return None
    bound, is_strict, is_lower = (
        sp.expand(var - gap / slope),
        isinstance(test, sp.Gt | sp.Lt),
        region.is_positive(slope),
    )
    if space.is_counting and is_lower:
        bound = sp.floor(bound) + 1 if is_strict else sp.ceiling(bound)
    elif space.is_counting:
        bound = sp.ceiling(bound) - 1 if is_strict else sp.floor(bound)
    kind = Steps if space.is_counting else Between
    if is_lower:
        return kind(region.settled(sp.Max(space.lo, bound)), space.hi)
    return kind(space.lo, region.settled(sp.Min(space.hi, bound)))
