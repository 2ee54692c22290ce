"""The loss of a diffusion on a surface, such as the sphere or the simplex, of any dimension.

The metric is a diagonal matrix less x xᵀ. So the loss is that of a diffusion of each entry, less that of one along the
ray through x, on which the measure is t^(d - 1) dt. Neither takes a mixed derivative.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import sympy as sp
from sympy.core.function import AppliedUndef

from ..analysis.forms.sums import as_written, unbound
from ..analysis.pieces.nonzero import point_text
from ..analysis.twins import Twins
from ..densities.density import assemble
from ..densities.law import rebuilt, standing, substituted
from ..derivation.chain import NOTHING, Chain, joined
from ..derivation.flows.boundaries import NO_MEMBER, NO_MEND, Fault
from ..derivation.flows.breaks import gaps_of, unknown_functions
from ..derivation.flows.coefficients import AnyLength
from ..derivation.flows.cones import Cone
from ..derivation.flows.rays import RayThrough, plain_derivatives
from ..derivation.journal import Condition, open_condition
from ..derivation.work import Work
from ..errors import InputError
from ..notation import in_matrices, on_entries
from ..supports import Support, Tie, as_support, untied
from ..symbols import renamed, unrolled
from ..terms import Between, Proposition
from ..theory import surfaces
from .diffusion_loss import cited, of_variance, usual_index
from .operator import Operator, Over
from .rules.rule import Ranges
from .rules.sites import Move, Sites

_BEYOND = sp.Rational(1, 10**6)  # how far past the ends of an entry's range a formula must be smooth to be plain
_THEOREMS = {1: (surfaces.on_simplex, "on the simplex"), 2: (surfaces.on_sphere, "on the sphere")}  # by their ties
_UNDECIDED = open_condition("smoothness", "no boundary term is left where the model or the variance is not smooth")
_ON_THE_CONE = (
    "the loss of the theorem for the surface is that of a diffusion of each entry, less that of one along the ray "
    "through the point; along the ray, each sum is its Taylor polynomial of second order"
)


def on_surface(tie: Tie) -> surfaces.DiffusionOnSurface:
    return _THEOREMS[tie.power][0]


@dataclass(frozen=True)
class SurfaceLoss:
    """``sites`` has the model with its entries untied. ``of_entry`` makes the diffusion of one, given whether to test
    the face at which it is 0."""

    operator: Operator
    variance: sp.Expr
    support: Support
    tie: Tie
    sites: Sites
    ranges: Ranges
    of_entry: Callable[[sp.Expr, bool], Operator]

    @staticmethod
    def of(
        operator: Operator, variance: sp.Expr, sites: Sites, ranges: Ranges, of_entry: Callable[..., Operator]
    ) -> "SurfaceLoss":
        support = as_support(sites.model.supports[sites.base])
        if support.tie is None:
            raise InputError(f"{support} has no metric, so no diffusion runs on it")
        loose = replace(sites, model=rebuilt(sites.model, supports=untied(sites.model.supports)))
        return SurfaceLoss(operator, variance, support, support.tie, loose, ranges, of_entry)

    def chain(self) -> Chain:
        journal = self.sites.journal
        self._require_coordinates()
        journal.lemmas[cited(*_THEOREMS[self.tie.power])] = None
        journal.reads(_ON_THE_CONE)
        if self.support.edges:
            journal.supposes("boundary", "the data density times the variance times the score vanishes at each face")
        earlier, entries = set(journal.conditions), self._of_entries()
        doubts = [one for one in journal.conditions if one.is_open and one not in earlier]
        if doubts or not self._is_plain:
            self._check([one for one in doubts if one.kind == "boundary"])
        return joined([*entries, self._of_ray().times(sp.S.NegativeOne)])

    @cached_property
    def _every_site(self) -> Over:
        return self.sites.every_site(self.operator, self.ranges)

    @cached_property
    def _formulas(self) -> sp.Tuple:
        return sp.Tuple(self.sites.model.expr, self.variance)

    @cached_property
    def _named(self) -> list[sp.Indexed]:
        """The entries that the formulas name, in order, if no two can be the same at any length."""
        _, first, last = self._every_site
        entries = (entry for entry in self._formulas.atoms(sp.Indexed) if entry.base == self.sites.base)
        named = [entry for entry in entries if unbound(entry.indices[0]) <= unbound(last)]
        front = sorted((one for one in named if one.indices[0].is_Integer), key=lambda one: one.indices[0])
        back = [one for one in named if one not in front]
        if not all((last - one.indices[0]).is_Integer for one in back):
            return []
        back.sort(key=lambda one: one.indices[0] - last)
        are_ends = [one.indices[0] for one in (*front, *back)] == [first, last]
        return [*front, *back] if are_ends or not (front and back) else []

    def _require_coordinates(self) -> None:
        _, first, last = self._every_site
        for entry in sp.ordered(self._formulas.atoms(sp.Indexed)):
            index = entry.indices[0]
            if entry.base == self.sites.base and ((index - first).is_negative or (last - index).is_negative):
                raise InputError(f"{entry} is not among the coordinates {entry.base[first]} to {entry.base[last]}")

    def _of_entries(self) -> list[Chain]:
        """Each named entry alone, and the runs between them."""
        (_, first, last), index = self._every_site, usual_index(self._formulas, self.ranges)
        ends = pairwise([first - 1, *(entry.indices[0] for entry in self._named), last + 1])
        runs = [(index, before + 1, after - 1) for before, after in ends if after - before != 1]
        return [*map(self._total, self._named), *(self._total(self.sites.base[index], run) for run in runs)]

    def _total(self, entry: sp.Indexed, over: Over | None = None) -> Chain:
        """The other named entries are constants to it, and the vector is long enough to hold it: so no cases arise."""
        sites, length, facts = self.sites, self.sites.length, {"positive" if self.support.edges else "real": True}
        names = {one: sp.Dummy(str(one), **facts) for one in self._named if one != entry}
        formula, variance = as_written(self._formulas).xreplace(names)
        if not formula.has(sites.base):
            return NOTHING
        model, back = rebuilt(sites.model, lambda _: formula), {name: one for one, name in names.items()}
        if length.is_Symbol and entry.indices[0].is_Integer:
            least, more = max(2, entry.indices[0] - self._every_site[1] + 1), sp.Dummy(integer=True, nonnegative=True)
            model, variance = substituted(model, {length: least + more}), renamed(variance, {length: least + more})
            back[more] = length - least
        has_face = bool(self.support.edges) and self._is_plain
        move = Move(
            self.operator,
            [entry],
            lambda news, local: self.of_entry(local(variance) * self.tie.diagonal(news[entry]), has_face),
            {self.variance: "the variance"},
        )
        chain = replace(sites, model=model).total(move, over, (*self.ranges, over) if over else self.ranges, sp.S.One)
        sites.journal.rename(lambda term: term.xreplace(back))
        return chain.mapped(lambda term: term.xreplace(back))

    def _of_ray(self) -> Chain:
        sites, t = self.sites, sp.Dummy("t", positive=True)
        second = sites.every_site(self.operator, (*self.ranges, self._every_site))
        along = RayThrough(sites.base, t, (self._every_site, second))
        formula, weight = (along(as_written(term)) for term in self._formulas)
        twins = sites.twins.fork()
        for call in sp.Tuple(formula, weight).atoms(AppliedUndef):
            if sites.base in call.args:
                twins.opaque(call)
        twins.hide_constants(sp.Tuple(formula, weight), [t])
        formula *= t ** (power := sp.Dummy("(d - 1)", positive=True))
        line = assemble(formula, {t: sp.Interval(0, sp.oo)}, False, sites.model.where, standing(sites.model))
        work = Work.on(line, twins, sites.journal)
        ours = work.inward(t)
        variance = {(ours, ours): work.inward(weight * self.tie.diagonal(t))}
        chain = of_variance(variance, replace(work, at_data={ours: sp.S.One}))
        chain = _by_powers(chain, work.inward(power), work)
        return chain.mapped(lambda term: plain_derivatives(twins.outward(term)).xreplace({power: sites.length - 1}))

    def _gaps(self, term: sp.Expr, counts_faces: bool = True) -> list[sp.Expr]:
        """The terms at whose zeros it may fail to be smooth, but for those with no zero on or near the surface."""
        base, entry = self.sites.base, self.support.entry.space
        below = _BEYOND if counts_faces or not self.support.edges else 0
        signs = AnyLength(base, Between(entry.lo - below, entry.hi + _BEYOND), on_entries(self.sites.model.where))
        found = dict.fromkeys(root for gap in gaps_of(term) for root in _roots(gap.term) if root.has(base))
        return [gap for gap in found if signs.sign(_summand(gap)) not in ("positive", "negative")]

    @cached_property
    def _is_plain(self) -> bool:
        """Whether the variance is smooth, and the model too, but on the faces."""
        is_known = not any(call.has(self.sites.base) for call in unknown_functions(self._formulas))
        return is_known and not self._gaps(self.sites.model.expr, counts_faces=False) and not self._gaps(self.variance)

    def _check(self, doubts: list[Condition]) -> None:
        """On a vector that is short enough to be looked at whole. What is found there replaces the ``doubts``."""
        sites, journal = self.sites, self.sites.journal
        if self.ranges or not sites._is_seen_whole:
            if not self._is_plain:
                journal.conditions[_UNDECIDED] = None
            return
        twins = Twins(sites.twins.parameters, sites.twins.energies, sites.twins.fixed)
        cone = Cone(sites._spelled, self._at_short_length(self.variance), self.tie, twins)
        at = f"at {point_text(sites._short)}, " if sites._short else ""
        if (point := cone.negative_point()) is not None:
            raise InputError(
                f"{at}the variance {self.variance} is negative at {point_text(point)}: mend it, or use its square"
            )
        if self._is_plain and not doubts:
            return
        for doubt in doubts:
            del journal.conditions[doubt]
        for finding in cone.findings():
            if isinstance(finding, Fault):
                raise InputError(f"{at}{NO_MEMBER}: {finding.text}. {self._advice(cone)}")
            if not isinstance(finding.statement, Proposition):  # a limit on the cone, which the summary covers
                journal.conditions[replace(finding, text=at + finding.text).renamed(twins.outward)] = None

    def _at_short_length(self, term: sp.Expr) -> sp.Expr:
        return unrolled(renamed(term, self.sites._short))

    def _advice(self, cone: Cone) -> str:
        """The first variance that leaves no fault, and if possible no doubt."""
        doubtful = []
        for variance in dict.fromkeys(self._candidates()):
            findings = replace(cone, variance=self._at_short_length(variance)).findings()
            if not any(isinstance(one, Fault) or one.is_open for one in findings):
                return f"Diffusion(variance={in_matrices(variance)}) works"
            doubtful += [variance] * (not isinstance(findings[-1], Fault))
        return f"Diffusion(variance={in_matrices(doubtful[0])}) may work" if doubtful else NO_MEND

    def _candidates(self) -> Iterator[sp.Expr]:
        if self.variance.has(self.sites.base):
            yield sp.S.One
        folds = (node for node in sp.postorder_traversal(self._formulas) if isinstance(node, sp.Sum | sp.Product))
        limits = {limit[0]: limit for fold in folds for limit in fold.limits}
        signs, factors = AnyLength(self.sites.base, self.support.entry.space, on_entries(self.sites.model.where)), set()
        for gap in (gap for gap in self._gaps(self._formulas) if not self.sites.twins.is_fitted(gap)):
            factor = gap if signs.sign(gap) in ("positive", "nonnegative") else gap**2
            for index, limit in limits.items():
                factor = sp.Product(factor, limit) if index in unbound(factor) else factor
            factors.add(factor)
        if factors:
            yield from (self.variance * sp.Mul(*factors) ** power for power in (1, 2, 3))


def _by_powers(chain: Chain, power: sp.Symbol, work: Work) -> Chain:
    """The measure's own score stands in a square with the model's. The square of it alone is a constant."""
    slope = chain.loss.diff(power)
    flat, linear = (one.xreplace({power: sp.S.Zero}) for one in (chain.loss, slope))
    kept, dropped = sp.sift(sp.Add.make_args(linear), work.twins.depends, binary=True)
    constant = power * sp.Add(*dropped) + power**2 * slope.diff(power) / 2
    why = "collect the powers of d - 1, and drop the terms that are free of the parameters"
    return chain.then(why, flat + power * sp.Add(*kept), work.problem.region, constant)


def _summand(term: sp.Expr) -> sp.Expr:
    """A sum that is not empty has a strict sign if its terms have."""
    is_full = isinstance(term, sp.Sum) and all((last - first).is_nonnegative for _, first, last in term.limits)
    return term.function if is_full else term


def _roots(gap: sp.Expr) -> list[sp.Expr]:
    """The factors of a gap, without their powers."""
    if gap.is_Mul:
        return [root for factor in gap.args for root in _roots(factor)]
    return _roots(gap.args[0]) if gap.is_Pow or isinstance(gap, sp.Product) else [gap]
