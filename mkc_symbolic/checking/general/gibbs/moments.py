"""Bounds on an entropy by means. The claim's slope in each mean gives a tilted law, and KL to it is not negative."""

from collections.abc import Iterator
from functools import partial

import sympy as sp

from .... import kernel
from ....analysis.signs import is_admitted
from ....bounded import attempt
from ....errors import Inconclusive, ProofError, TimeLimit
from ....kernel import Theorem
from ....limits import CHECK_MULTIPLIERS, QUICK_SYMPY_SECONDS
from ....terms import Int, NonNegative, Positive, Proposition, free
from ..conditions import atoms_in, hidden
from ..counting import has_short_sums, is_short, term_by_term, unit_masses, written_out
from ..joint import Joint, Variables, joined
from ..prover import GeneralProver
from .combination import Part, as_sum, linear_assumptions
from .entropies import Entropies, is_logarithmic
from .program import Vector
from .tilted import Tilt, TiltOnStates

Features = dict[sp.Expr, sp.Expr]  # each mean in a claim, with what it is the mean of


def by_tilting(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    entropies = Entropies(prover, [lhs, rhs])
    target = entropies.vector(lhs - rhs)
    others = sp.Add(*(weight * key for key, weight in target.items() if not isinstance(key, frozenset)))
    gaps = {one: prover.canonical(one.args[0]).conclusion.rhs for one in linear_assumptions(prover)}
    gaps = {one: gap for one, gap in gaps.items() if not any(map(is_logarithmic, atoms_in(gap)))}
    failure: Exception = Inconclusive("no entropy in it is bounded by means")
    for of, given, scale in _bounded(prover, target):
        for bound in _bounds(prover, entropies.law, of, given, others / scale, gaps):
            try:
                for parts in bound.choices():
                    scaled = [(scale * weight, theorem) for weight, theorem in parts]
                    return as_sum(prover, lhs, rhs, is_strict, scaled, partial(bound.sign_of, is_strict))
            except (Inconclusive, ProofError) as error:
                failure = error
    raise failure


def _bounded(prover: GeneralProver, target: Vector) -> Iterator[tuple[Variables, Variables, sp.Expr]]:
    """The entropies H(of | given) that the claim may bound from above, with their factors."""
    sets = sorted(
        (key for key in target if isinstance(key, frozenset)), key=lambda key: (-len(key), sorted(map(str, key)))
    )
    above, below = sp.sift(sets, lambda key: bool(target[key].xreplace(prover.point).is_positive), binary=True)
    for whole in below:
        for given in (*(one for one in above if one < whole), frozenset()):
            yield whole - given, given, -target[whole]


def _bounds(
    prover: GeneralProver,
    law: Joint,
    of: Variables,
    given: Variables,
    claimed: sp.Expr,
    gaps: dict[Proposition, sp.Expr],
) -> Iterator["_Bound"]:
    """By the slopes of the claim; with a multiplier for each assumption; and with one for each mean."""
    means = (prover.means(atom) for atom in atoms_in(sp.Tuple(claimed, *gaps.values())))
    law = joined([law, *(mean[0] for mean in means if mean and set(mean[0].calls) & set(law.calls))]) or law
    own = _features(prover, law, of, claimed)
    used = {one: gap for one, gap in gaps.items() if _features(prover, law, of, gap)}
    if not used and all(map(is_logarithmic, own.values())):
        return
    for assumed, is_free in [({}, False)] * bool(own) + [(used, False)] * bool(used) + [({}, True)] * bool(own):
        features = _features(prover, law, of, sp.Tuple(claimed, *assumed.values()))
        touched = law.variables & free(sp.Tuple(*features.values()))
        idle = frozenset(var for var, space in law.over(of - touched) if space.has(sp.oo, -sp.oo))
        is_few = is_short(space for _, space in law.frames)
        tilt = (TiltOnStates if is_few else Tilt)(
            prover, law, of - idle, (given | touched) - of | idle, [*features.values()]
        )
        yield _Bound(tilt, list(features), claimed, assumed, is_free)


def _features(prover: GeneralProver, law: Joint, of: Variables, term: sp.Basic) -> Features:
    features = {}
    for atom in atoms_in(term):
        if not (mean := prover.means(atom)):
            features |= {atom: g} if (g := _of_values(law, atom)) is not None else {}
        elif (
            set(mean[0].calls) <= set(law.calls)
            and free(mean[1]) & of
            and not mean[1].has(*(one.func for one in law.calls))
        ):
            features[atom] = mean[1]
    return features


def _of_values(law: Joint, atom: sp.Expr) -> sp.Expr | None:
    """On few states, a sum of some values of a law is the mean of an indicator."""
    call = next((one for one in law.calls if set(one.args) == law.variables), None)
    if call is None or free(atom) or not (is_short(space for _, space in law.frames) and has_short_sums(atom)):
        return None
    shares = term_by_term(atom).as_coefficients_dict()
    if not all(value.func == call.func for value in shares):
        return None
    indicators = (share * sp.Mul(*map(sp.KroneckerDelta, call.args, value.args)) for value, share in shares.items())
    return sp.Add(*indicators) * call / sp.Mul(*law.calls)


class _Bound:
    """Of H(of | given) by ``claimed``, a term in the means."""

    def __init__(
        self, tilt: Tilt, means: list[sp.Expr], claimed: sp.Expr, assumed: dict[Proposition, sp.Expr], is_free: bool
    ) -> None:
        self.prover, self.tilt, self.means, self.is_free = tilt.prover, tilt, means, is_free
        self.multipliers = {one: sp.Dummy(real=True) for one in assumed}
        self.lagrangian = claimed - sp.Add(*(self.multipliers[one] * gap for one, gap in assumed.items()))

    def choices(self) -> Iterator[list[Part]]:
        slopes, unknown = _slopes(self.prover, self.lagrangian, self.means), list(self.multipliers.values())
        if self.is_free and not any(slope.has(*self.means) for slope in slopes):
            return
        if self.is_free:
            slopes = unknown = [sp.Dummy(real=True) for _ in self.means]
        for values in self._stationary(slopes, unknown) if unknown else [{}]:
            theorem = self.tilt.theorem([slope.xreplace(values) for slope in slopes])
            yield [(sp.S.One, theorem), *((values[name], kernel.assume(one)) for one, name in self.multipliers.items())]

    def _stationary(self, slopes: list[sp.Expr], unknown: list[sp.Symbol]) -> list[dict[sp.Symbol, sp.Expr]]:
        """The multipliers that leave the greatest rest."""
        if len(unknown) > CHECK_MULTIPLIERS:
            return []
        linear = sp.Add(*(slope * mean for slope, mean in zip(slopes, self.means, strict=True)))
        rest = self._simplified(self.lagrangian - linear - self.tilt.log_mass(slopes)).conclusion.rhs
        names = {atom: sp.Dummy(real=True) for atom in atoms_in(rest)}
        rest, back = hidden(rest, names), {name: atom for atom, name in names.items()}
        equations = [sp.numer(sp.factor(rest.diff(one))) for one in unknown]
        try:
            found = attempt(
                sp.solve, equations, unknown, dict=True, check=False, simplify=False, seconds=QUICK_SYMPY_SECONDS
            )
        except (NotImplementedError, TimeLimit):
            return []
        solutions = ({name: sp.factor(one.get(name, sp.S.Zero)) for name in unknown} for one in found)
        rest = rest.replace(sp.log, lambda size: sp.log(size**2))  # the sign of a multiplier was only guessed
        usable = (one for one in solutions if is_admitted(sp.Add(rest.xreplace(one), *one.values())))
        return [{name: value.xreplace(back) for name, value in one.items()} for one in usable]

    def _simplified(self, term: sp.Expr) -> Theorem:
        if not isinstance(self.tilt, TiltOnStates):
            return self.prover.canonical.rewritten(term, [], cancels=True)
        sums = [one for one in atoms_in(term) if has_short_sums(one) and not is_logarithmic(one)]
        equations = written_out(sp.Tuple(*sums))
        calls = atoms_in(sp.Tuple(term, *(one.conclusion.rhs for one in equations)))
        equations += unit_masses(self.prover.statement, calls)
        return self.prover.canonical.rewritten(term, equations, cancels=True)

    def sign_of(self, is_strict: bool, rest: sp.Expr) -> Theorem:
        kind, equation = Positive if is_strict else NonNegative, self._simplified(rest)
        value = equation.conclusion.rhs
        if any(isinstance(atom, Int) and is_logarithmic(atom) for atom in atoms_in(value)):
            sign = self.prover.inequality(value, sp.S.Zero, is_strict)
        else:
            sign = self.prover.conditions.shown(kind(value))
        return kernel.algebra(kind(rest), [(1, sign), (1, equation)])


def _slopes(prover: GeneralProver, term: sp.Expr, means: list[sp.Expr]) -> list[sp.Expr]:
    names = {atom: sp.Dummy(real=True) for atom in atoms_in(sp.Tuple(term, *means))}
    plain, back = hidden(term, names), {name: atom for atom, name in names.items()}
    slopes = [plain.diff(names[mean]).xreplace(back) for mean in means]
    tidy = {one: prover.canonical.rewritten(one, [], cancels=True).conclusion.rhs for one in set(slopes)}
    return [tidy[slope] for slope in slopes]
