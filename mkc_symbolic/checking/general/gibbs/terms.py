"""Nonnegative terms that may add up to a claim's difference. All come from log u <= u - 1, on the claim's own laws."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations, permutations, product

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....analysis.context import Frame, held
from ....kernel import Theorem
from ....limits import CHECK_SHAPES
from ....terms import Binder, Eq, In, Int, NonNegative, NonZero, Positive, Quantifier, free
from ...declarations import outputs_of
from ...finding import NoValue
from ...ranges import core, lies_in, quantifiers
from ..canonical import Binders, Canonical
from ..conditions import Conditions
from ..tables import Evaluation, measure

Found = dict[Hashable, tuple[Binders, sp.Expr]]  # terms with their variables, each once whatever those are named


@dataclass(frozen=True)
class GibbsTerm:
    """The integral of the sum of weight · (a log(a/b) − a + b) over the parts."""

    binders: tuple[Frame, ...]
    parts: tuple[tuple[sp.Expr, sp.Expr, sp.Expr], ...]
    pieces: tuple[tuple[int, sp.Expr], ...]  # that sum, less whatever has mass 0, as signs and integrands
    evident: sp.Expr = sp.S.Zero  # a further term of it, which is plainly not negative

    def theorem(self) -> Theorem:
        bounds = [(weight, kernel.log_bound(a, b)) for weight, a, b in self.parts]
        whole = sp.Add(self.evident, *(weight * (one.conclusion.lhs - one.conclusion.rhs) for weight, one in bounds))
        theorem = kernel.algebra(NonNegative(whole), [*bounds, (1, kernel.assume(NonNegative(self.evident)))])
        for var, space in reversed(self.binders):
            theorem = kernel.monotone(kernel.generalize(theorem, var, space, almost=True))
        return theorem

    @property
    def integrals(self) -> list[tuple[int, sp.Expr]]:
        return [(sign, held(body, list(self.binders))) for sign, body in self.pieces]


def gibbs_term(binders: Binders, a: sp.Expr, b: sp.Expr) -> GibbsTerm:
    return GibbsTerm(tuple(binders), ((sp.S.One, a, b),), ((1, a * sp.log(a / b) - a + b),))


def ratio_term(binders: Binders, weight: sp.Expr, total: sp.Expr, part: sp.Expr) -> GibbsTerm:
    """weight · log(total/part), where the part is at most the total."""
    pieces = ((1, weight * sp.log(total / part)),)
    return GibbsTerm(tuple(binders), ((weight / total, total, part),), pieces, (total - part) * weight / total)


class GibbsSearch:
    def __init__(
        self, canonical: Canonical, conditions: Conditions, difference: sp.Expr, evaluation: Evaluation
    ) -> None:
        self.canonical, self.evaluation, self.statement = canonical, evaluation, canonical.statement
        self.weights: Found = {}
        self.shapes: Found = {}  # the arguments of logarithms, and marginals
        self.masses: Found = {}  # integrands with no logarithm
        self.partitions: Found = {}  # integrals under a logarithm
        self.conditions, self.has_functions = conditions, None in self.statement.signatures.values()
        self._gather(difference, [])
        self._gather_partitions(sp.Tuple(difference, self.statement.lhs, self.statement.rhs), [], False)
        for function, signature in self.statement.signatures.items():
            if signature is not None and not signature.given:
                binders = [(canonical.fresh(), space) for space in self.statement.spaces[function]]
                self._add_joint(binders, function(*(var for var, _ in binders)))

    def _gather(self, term: sp.Expr, binders: Binders) -> None:
        if isinstance(term, sp.log):
            self._add(self.shapes, binders, term.args[0])
        if not isinstance(term, Int):
            for part in term.args:
                self._gather(part, binders)
            return
        own, body = [], term
        while isinstance(body, Int):
            own.append((self.canonical.fresh(), body.space))
            body = body.at(own[-1][0])
        if not free(term) & self.canonical.variables:
            weight = sp.Mul(*(one for one in sp.Mul.make_args(body) if not isinstance(one, sp.log)))
            self._add(self.weights, *self.canonical.flattened(own, weight)[:2])
            if weight == body:
                self._add(self.masses, own, body)
        self._gather(body, binders + own)

    def _gather_partitions(self, term: sp.Expr, binders: Binders, in_logarithm: bool) -> None:
        if isinstance(term, Int) and in_logarithm:
            self._add(self.partitions, binders, term)
        elif isinstance(term, Int):
            var = self.canonical.fresh()
            self._gather_partitions(term.at(var), [*binders, (var, term.space)], False)
        elif not isinstance(term, Binder):
            for part in term.args:
                self._gather_partitions(part, binders, in_logarithm or isinstance(term, sp.log))

    def _has_sign(self, kind: type, binders: Binders, term: sp.Expr) -> bool:
        """What is made of densities alone is taken to have it; the kernel has the last word."""
        return not self.has_functions or self.conditions.holds(kind(term), tuple(In(*binder) for binder in binders))

    @staticmethod
    def _add(found: Found, binders: Binders, term: sp.Expr) -> None:
        used = [binder for binder in binders if binder[0] in free(term)]
        if term.has(AppliedUndef) and not any(
            (len(used), held(term, list(order))) in found for order in permutations(used)
        ):
            found[len(used), held(term, used)] = used, term

    def _add_joint(self, binders: Binders, call: sp.Expr) -> None:
        self._add(self.weights, binders, call)
        for size in range(len(binders) if len(binders) <= 3 else 1):
            for dropped in combinations(binders, size):
                self._add(self.shapes, binders, self.canonical(held(call, list(dropped))).conclusion.rhs)

    def _instances(self, found: Found, binders: Binders, whole: bool = False) -> list[sp.Expr]:
        """Each of these terms in the variables of a weight, in every way that their spaces allow."""
        instances = []
        for own, term in found.values():
            for chosen in permutations(binders, len(own)) if not whole or len(own) == len(binders) else ():
                if all(lies_in(space, wide) for (_, space), (_, wide) in zip(chosen, own, strict=True)):
                    instances.append(term.xreplace({old: new for (old, _), (new, _) in zip(own, chosen, strict=True)}))
        return list(dict.fromkeys(instances))

    def terms(self) -> Iterator[GibbsTerm]:
        for binders, weight in list(self.weights.values()):
            yield from self._evident(binders, weight) if self.has_functions or self.statement.conditions else ()
            if not self._has_sign(NonNegative, binders, weight):
                continue
            shapes = [one for one in self._instances(self.shapes, binders) if self._has_sign(Positive, binders, one)]
            yield from self._balanced(binders, weight, shapes)
            for other in self._instances(self.masses | self.weights, binders, whole=True):
                if other != weight and self._has_sign(Positive, binders, other):
                    yield gibbs_term(binders, weight, other)
            for partition in self._instances(self.partitions, binders):
                if self.has_functions or not free(partition) & self.canonical.variables:
                    yield from self._tilted(binders, weight, partition)
            if all(space.is_counting and (space.is_finite_set or not space.has(sp.oo, -sp.oo)) for _, space in binders):
                yield gibbs_term(binders, weight, 1 / self.canonical(held(sp.S.One, binders)).conclusion.rhs)
            yield from self._of_counting(binders, weight, shapes)
            yield from self._of_mixtures(binders, weight, list(filter(_is_mixture, shapes)))

    def _evident(self, binders: Binders, weight: sp.Expr) -> Iterator[GibbsTerm]:
        """An integrand of known sign, and each assumption "for all x" integrated with or without this weight."""
        integrands = [weight, -weight] * self.has_functions
        for condition in (one for one in self.statement.conditions if isinstance(one, Quantifier)):
            fact = core(condition)
            ways = (1, -1) if isinstance(fact, Eq) else () if isinstance(fact, NonZero) else (1,)
            for gap in self._instances({condition: (quantifiers(condition), fact.args[0])}, binders):
                integrands += [way * scale * gap for way in ways for scale in (weight, 1)]
        for integrand in integrands:
            is_whole = all(var in free(integrand) for var, _ in binders)
            if is_whole and self.conditions.holds(NonNegative(integrand), tuple(In(*one) for one in binders)):
                yield GibbsTerm(tuple(binders), (), ((1, integrand),), integrand)

    def _tilted(self, binders: Binders, weight: sp.Expr, partition: Int) -> Iterator[GibbsTerm]:
        """The weight against the law that an integral Z normalises, such as p·w/Z, on some of its variables."""
        own, body, _ = self.canonical.flattened([(var := self.canonical.fresh(), partition.space)], partition.at(var))
        if isinstance(body, AppliedUndef) and outputs_of(self.statement.question, body):
            return  # a marginal, which the balanced ratios hold
        given = [binder for binder in binders if binder[0] in free(partition)]
        for chosen in permutations([binder for binder in binders if binder not in given], len(own)):
            tilt = body.xreplace({old: new for (old, _), (new, _) in zip(own, chosen, strict=True)}) / partition
            kept = [binder for binder in binders if binder in given or binder in chosen]
            if [space for _, space in chosen] != [space for _, space in own] or not self._has_sign(
                Positive, kept, tilt
            ):
                continue
            for variables in [binders] if kept == binders else [binders, kept]:
                law = self._marginal([binder for binder in binders if binder not in variables], weight)
                tilted = self._marginal(list(chosen), law) * tilt  # it has the mass of the law
                yield GibbsTerm(tuple(variables), ((sp.S.One, law, tilted),), ((1, law * sp.log(law / tilted)),))

    def _marginal(self, dropped: Binders, weight: sp.Expr) -> sp.Expr:
        return self.canonical(held(weight, dropped)).conclusion.rhs if dropped else weight

    def _balanced(self, binders: Binders, weight: sp.Expr, shapes: list[sp.Expr]) -> Iterator[GibbsTerm]:
        """Ratios of shapes that leave the weight's mass as it is. One random table shows which do."""
        grid, variables = self.evaluation.tables.grid, [var for var, _ in binders]
        states = list(product(*(grid.inside(space.xreplace(self.evaluation.tables.symbols)) for _, space in binders)))

        def values(term: sp.Expr) -> np.ndarray:
            return np.array([self.evaluation(term, dict(zip(variables, state, strict=True))) for state in states])

        try:
            masses = values(weight) * [float(sp.Mul(*map(measure, state))) for state in states]
            shapes = sorted(shapes, key=lambda shape: not _is_in_order(shape, weight))[:CHECK_SHAPES]
            rows = [values(shape) for shape in shapes]
        except NoValue:
            return
        sides = [one for size in (1, 2, 3) for one in combinations(range(len(shapes)), size)]
        products = np.array([np.prod([rows[n] for n in side], axis=0) for side in sides]).reshape(
            len(sides), len(states)
        )
        with np.errstate(all="ignore"):
            totals = (masses / products) @ products.T / masses.sum()
        for below, above in zip(*np.nonzero(np.abs(totals - 1) < 1e-11), strict=True):
            if set(sides[above]).isdisjoint(sides[below]) and len(sides[above]) + len(sides[below]) <= 4:
                ratio = sp.Mul(*(shapes[n] for n in sides[below])) / sp.Mul(*(shapes[n] for n in sides[above]))
                pieces = (
                    (sign, weight * sp.log(shapes[n])) for sign, side in ((1, below), (-1, above)) for n in sides[side]
                )
                yield GibbsTerm(tuple(binders), ((sp.S.One, weight, weight / ratio),), tuple(pieces))

    def _of_counting(self, binders: Binders, weight: sp.Expr, shapes: list[sp.Expr]) -> Iterator[GibbsTerm]:
        """A probability is at most 1, and at most a marginal of it."""
        counted = {var for var, space in binders if space.is_counting}
        laws = [shape for shape in shapes if isinstance(shape, AppliedUndef | Int) and _is_in_order(shape, weight)]
        for total, part in product([sp.S.One, *laws], laws) if counted else ():
            is_marginal = free(total) < free(part) <= free(total) | counted and _functions(total) <= _functions(part)
            if is_marginal and self.conditions.holds(NonNegative(total - part), tuple(In(*one) for one in binders)):
                yield ratio_term(binders, weight, total, part)
                if total == 1:
                    yield GibbsTerm(tuple(binders), (), ((1, weight * (1 - part)),), weight * (1 - part))

    def _of_mixtures(self, binders: Binders, weight: sp.Expr, sums: list[sp.Expr]) -> Iterator[GibbsTerm]:
        """The log-sum inequality, and that a sum is at least each of its terms."""
        split = [_components(total) for total in sums]
        for total, parts in zip(sums, split, strict=True):
            for share, law in parts:
                ratio, rest = total / (share * law), sp.Add(*(w * other for w, other in parts if other != law))
                yield GibbsTerm(
                    tuple(binders),
                    ((weight / ratio, ratio, sp.S.One),),
                    ((1, weight * sp.log(ratio)),),
                    weight * rest / total,
                )
            scale = sp.Add(*(share for share, _ in parts))
            yield gibbs_term(binders, weight, total / scale)
            for others in [
                [(share / scale, weight) for share, _ in parts],
                *(order for one in split if len(one) == len(parts) for order in permutations(one)),
            ]:
                whole = sp.Add(*(share * law for share, law in others))
                bounds = tuple(
                    (a, f, b * g * whole / (a * total)) for (a, f), (b, g) in zip(others, parts, strict=True)
                )
                yield GibbsTerm(tuple(binders), bounds, ((1, sp.Add(*(w * a * sp.log(a / b) for w, a, b in bounds))),))


def _components(total: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    shares: dict[sp.Expr, sp.Expr] = {}
    for part in total.args:
        share, law = part.as_independent(AppliedUndef, as_Add=False)
        shares[law] = shares.get(law, 0) + share
    return [(share, law) for law, share in shares.items()]


def _is_mixture(shape: sp.Expr) -> bool:
    """A difference of means, such as a variance, is none."""
    return bool(shape.is_Add and sp.Add(*(share for share, _ in _components(shape))) != 0)


def _functions(term: sp.Expr) -> set[sp.FunctionClass]:
    return {call.func for call in term.atoms(AppliedUndef)}


def _is_in_order(shape: sp.Expr, weight: sp.Expr) -> bool:
    """Whether each variable stands where the weight has it, which is the likely use."""
    own, its = ({pair for call in one.atoms(AppliedUndef) for pair in enumerate(call.args)} for one in (shape, weight))
    return all(var not in free(shape) for _, var in own - its)
