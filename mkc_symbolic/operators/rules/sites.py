"""A model of a vector of any length: one site is singled out, derived as a variable of its own, and summed over."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.context import guarded
from ...analysis.forms.index_sums import in_plain_ranges, merged
from ...analysis.forms.sums import SumAsWritten, as_written, unbound, unused_index, with_own_indices, with_sums_over
from ...analysis.pieces.cutting import is_smooth
from ...analysis.pieces.nonzero import point_text
from ...analysis.twins import Twins
from ...densities import Density
from ...densities.density import assemble
from ...densities.indexed import has_symbolic_length, spelled_out
from ...densities.law import hidden_in, rebuilt, standing, substituted, terms_in
from ...derivation.chain import Chain, joined
from ...derivation.factors import Factors
from ...derivation.flows.coefficients import AnyLength
from ...derivation.journal import Journal
from ...derivation.model import ModelSpec
from ...derivation.shifts import Shift
from ...derivation.tidy import require_values
from ...derivation.work import Work
from ...errors import InputError
from ...notation import has_stand_in, matrix_of, on_entries
from ...notation.structure import with_inverses
from ...notation.sums import with_squares
from ...supports import Supports, as_support, is_discrete, space_of, vector_lengths
from ...supports.queries import bounds_of
from ...symbols import Replaced, renamed, unrolled
from ...terms import Lim, Line
from ..operator import Operator, Over, instance, ranges_of, terms_of
from .rule import FlowRule, NeedsCoordinates, Ranges, needs_length, rule_of

_LONGEST = 12  # coordinates on which a flow's hypotheses are checked all at once; beyond, site by site


def are_needed(model: Density) -> bool:
    """Whether the vector stays whole: its length is a symbol, an energy takes it, or its entries are tied."""
    bases = vector_lengths(model.supports).keys()
    calls = model.expr.atoms(AppliedUndef) if bases else ()
    are_tied = not all(as_support(model.supports[base]).is_product for base in bases)
    return has_symbolic_length(model) or are_tied or any(bases & set(call.args) for call in calls)


def _names(*things: object) -> set[str]:
    return {symbol.name for term, _ in terms_of(things) for symbol in term.atoms(sp.Symbol)}


def has_arrays(model: Density, covariates: Supports) -> bool:
    """Whether it sums over a matrix, a vector of covariates or hidden variables. Such sums stay whole, though no
    variable is a vector."""
    folds = sp.Tuple(*terms_in(model)).atoms(sp.Sum, sp.Product)
    is_marginal = hidden_in(model) is not None
    return any(is_marginal or has_stand_in(fold) or fold.has(*vector_lengths(covariates)) for fold in folds)


def loss_of(operator: Operator, model: Density, twins: Twins, journal: Journal) -> tuple[Chain, Factors | None]:
    """The chain, and the model in its symbols if the coordinates are spelled out. Raises ``NoLoss``."""
    if not are_needed(model):
        work = _work_on(model, twins, journal)
        return rule_of(operator).loss(work), work.problem
    sites = Sites(operator, model, twins, journal)
    chain = sites.loss(operator, ())
    sites.check_flows(operator)
    return chain, None


def _work_on(model: Density, twins: Twins, journal: Journal) -> Work:
    if vector_lengths(model.supports) or not has_arrays(model, twins.fixed):
        return Work.on(spelled_out(model), twins, journal)
    signs = AnyLength(None, Line, on_entries(model.where, *terms_in(model)))

    def by_logarithms(formula: sp.Expr) -> sp.Expr:
        products = (one for one in formula.atoms(sp.Product) if signs.is_positive(one.function))
        return formula.xreplace({one: sp.exp(SumAsWritten(sp.log(one.function), *one.limits)) for one in products})

    model = rebuilt(model, lambda formula: merged(as_written(by_logarithms(formula)), with_inverses(model.where)))
    twins.hide_constants(model.expr, model.variables)
    return replace(Work.on(model, twins, journal), holds_states=True)


class _SiteValue(sp.Dummy):
    """It prints as the entry whose value it is."""

    def _sympystr(self, printer: object) -> str:
        return self.name


@dataclass(frozen=True)
class Move:
    """An operator that moves only the ``named`` variables.

    ``on_sites`` builds it again, from a symbol for each moved entry and a function that writes any term in those.
    """

    operator: Operator
    named: Iterable[sp.Expr]
    on_sites: Callable[[Mapping[sp.Expr, sp.Symbol], Callable[[sp.Expr], sp.Expr]], Operator]
    signed: Mapping[sp.Expr, str] = field(default_factory=dict)  # a flow's terms that may not be negative, in words
    skips_zeros: bool = False  # it never goes to a state at which the model is 0


@dataclass
class Sites:
    operator: Operator
    model: Density
    twins: Twins
    journal: Journal
    _has_flow: bool = False
    _energies: dict[type, AppliedUndef] = field(default_factory=dict)

    @property
    def base(self) -> sp.Expr:
        bases = list(vector_lengths(self.model.supports))
        if len(bases) > 1:
            raise NeedsCoordinates(
                f"only one variable may have a symbolic length here, but {bases} do: give the others a value"
            )
        return bases[0]

    @property
    def length(self) -> sp.Expr:
        return vector_lengths(self.model.supports)[self.base]

    @cached_property
    def _vectors(self) -> dict[sp.IndexedBase, sp.Expr]:
        return vector_lengths(self.model.supports)

    @property
    def _scalars(self) -> Supports:
        return {var: support for var, support in self.model.supports.items() if var not in self._vectors}

    @cached_property
    def _short(self) -> dict[sp.Symbol, sp.Integer]:
        """A value for each length, at which every coordinate that is named exists and no sum is empty."""
        terms = sp.Tuple(*(term for term, _ in terms_of([self.model, self.operator])))
        ends = [end for fold in terms.atoms(sp.Sum, sp.Product) for limit in fold.limits for end in limit[1:]]
        ends += [end for over in ranges_of(self.operator) for end in over[1:]]
        indices = [entry.indices[0] for entry in terms.atoms(sp.Indexed) if entry.base in self._vectors]
        lengths = unbound(sp.Tuple(*self._vectors.values(), *ends)) - {over[0] for over in ranges_of(self.operator)}
        lengths &= unbound(terms) - set(self.model.variables)
        least = max([1, *map(abs, sp.Tuple(*ends, *indices).atoms(sp.Integer))]) + 2
        tried = [dict.fromkeys(lengths, sp.Integer(least + n)) for n in range(_LONGEST)]
        return next((values for values in tried if renamed(self.model.where, values) != sp.false), tried[0])

    @property
    def _is_seen_whole(self) -> bool:
        return all(length.xreplace(self._short) <= _LONGEST for length in self._vectors.values())

    @cached_property
    def _spelled(self) -> Density:
        return spelled_out(substituted(rebuilt(self.model, with_squares), self._short))

    @cached_property
    def first(self) -> sp.Expr:
        return self._first_of(self.base)

    def _first_of(self, base: sp.IndexedBase) -> sp.Expr:
        """The number of the first coordinate, as a short instance shows it, if there is one."""
        if not self._is_seen_whole:
            return ModelSpec.of(self.model, ()).quantities[base].origin[0]
        reached = unrolled(renamed(self.model.expr, self._short)).atoms(sp.Indexed)
        first = sp.Integer(matrix_of(base) is None and base[0] not in reached)
        last = first + self._vectors[base].xreplace(self._short) - 1
        for entry in sp.ordered(reached):
            if entry.base == base and not (entry.indices[0].is_Integer and first <= entry.indices[0] <= last):
                raise InputError(f"{entry} is not among the coordinates {base[first]} to {base[last]}")
        return first

    def _signs(self, ranges: Ranges, base: sp.IndexedBase | None) -> AnyLength:
        terms = sp.Tuple(*(term for term, _ in terms_of([self.model, self.operator])))
        spaces = {var: as_support(support).entry.space for var, support in self.model.supports.items()}
        fixed = [entry for entry in terms.atoms(sp.Indexed) if entry.base in self.twins.fixed]
        bounds = (bound for entry in fixed for bound in bounds_of(entry, self.twins.fixed[entry.base]))
        signs = AnyLength(base, spaces.get(base, Line), sp.And(on_entries(self.model.where, terms), *bounds))
        entries = [entry for entry in sp.ordered(terms.atoms(sp.Indexed)) if entry.base != base]
        for var in (*self._scalars, *(entry for entry in entries if entry.base in self._vectors)):
            signs.ranging(var, signs.plain(spaces[var] if var in spaces else spaces[var.base]))
        for over in ranges:
            signs.over(*over)
        return signs

    def loss(self, operator: Operator, ranges: Ranges, over: Over | None = None, weight: sp.Expr = sp.S.One) -> Chain:
        """Times the weight, and summed ``over`` an index. ``ranges`` are those of the averages further out."""
        if over is not None:
            operator, weight, over = self._apart(operator, weight, over, ranges)
            ranges = (*ranges, over)
        found = rule_of(operator).at_any_length(self, ranges)
        if isinstance(found, Move):
            return self.total(found, over, ranges, weight)
        return found.mapped(lambda term: weight * term if over is None else SumAsWritten(weight * term, over))

    def each_alone(self, moved: list[sp.Expr], operator: Operator, ranges: Ranges) -> Chain:
        """The sum of a flow's losses on each of these variables, given the others."""
        supports, chains = self.model.supports, []
        if any(support.has(*supports) for support in supports.values()):
            raise needs_length(operator)
        for var in moved:
            twins = self.twins.fork({other: one for other, one in supports.items() if other != var})
            bounds = (bound for other, one in self._scalars.items() if other != var for bound in bounds_of(other, one))
            model = rebuilt(
                self.model, supports={var: supports[var]}, normalized=False, where=sp.And(self.model.where, *bounds)
            )
            if var in self._vectors:
                chains.append((alone := Sites(self.operator, model, twins, self.journal)).loss(operator, ranges))
                alone.check_flows(self.operator)
            else:
                chains.append(rule_of(operator).loss(_work_on(model, twins, self.journal)).mapped(twins.outward))
                self.journal.rename(twins.outward)
        return joined(chains)

    def every_site(self, operator: Operator, ranges: Ranges) -> Over:
        return unused_index(_names(operator, self.model, ranges)), self.first, self.first + self.length - 1

    def _apart(self, operator: Operator, weight: sp.Expr, over: Over, ranges: Ranges) -> tuple[Operator, sp.Expr, Over]:
        """With an index whose name the model leaves free."""
        index, outside = over[0], {symbol.name for symbol in (*unbound(self.model.expr), *(one[0] for one in ranges))}
        if index.name not in outside:
            return operator, weight, over
        new = unused_index(_names(operator, self.model, weight, ranges))
        return instance(operator, {index: new}), renamed(weight, {index: new}), (new, *over[1:])

    def check_flows(self, operator: Operator) -> None:
        """A flow's hypotheses, on a vector that is short enough to be looked at whole."""
        if not self._has_flow or not self._is_seen_whole:
            return

        def check(short: Operator, work: Work) -> None:
            for rule in {rule.operator: rule for rule, _ in rule_of(short).summands()}.values():
                if isinstance(rule, FlowRule):
                    rule.check(work)

        self.check_short(operator, check)

    def check_short(self, operator: Operator, check: Callable[[Operator, Work], object]) -> None:
        """Run a check on the short instance, and name its sizes in a refusal or an open condition."""
        journal, at = Journal(), f"at {point_text(self._short)}, " if self._short else ""
        work = Work.on(self._spelled, Twins(self.twins.parameters, self.twins.energies, self.twins.fixed), journal)
        try:
            check(instance(operator, self._short), replace(work, is_short=True))
        except InputError as error:
            raise InputError(f"{at}{error}{' once the length has a value' * ('variance=[' in str(error))}") from None
        journal.rename(work.twins.outward)
        for condition in journal.conditions:
            if condition.is_open and condition.kind != "sign":
                self.journal.conditions[replace(condition, text=at + condition.text)] = None

    def _check_signs(self, move: Move, signs: AnyLength) -> None:
        for term, what in move.signed.items():
            if not term.is_Number and not signs.is_not_negative(term, self.model.expr):
                statement = sp.Ge(term, 0, evaluate=False)
                self.journal.cannot_tell("sign", f"{what} is never negative, at every length", statement)

    def _require_inside(self, entry: sp.Indexed, over: Over | None) -> None:
        base = entry.base
        last = (first := self._first_of(base)) + self._vectors[base] - 1
        for end in over[1:] if over else [None]:
            index = entry.indices[0].xreplace({over[0]: end} if over else {})
            if (index - first).is_negative or (last - index).is_negative:
                raise InputError(
                    f"the operator moves {base[index]}, which is not a coordinate of the model: "
                    f"those run from {base[first]} to {base[last]}"
                )

    def _formula(self, move: Move, signs: AnyLength) -> sp.Expr:
        """On a continuum, with each product that is 0 only on a null set as a sum of logarithms. On states, with a
        guard on each factor that may be 0, since no jump goes there."""
        factors = list(sp.Mul.make_args(as_written(self.model.expr)))
        for n, factor in enumerate(factors):
            if isinstance(factor, sp.exp | sp.Piecewise) or not (held := list(filter(factor.has, self._vectors))):
                continue
            if any(is_discrete(self.model.supports[base]) for base in held):
                if move.skips_zeros and not signs.is_positive(factor):
                    factors[n] = guarded(sp.Ne(factor, 0, evaluate=False), factor)
            elif isinstance(factor, sp.Product) and is_smooth(factor.function.replace(sp.Abs, sp.exp)):
                factors[n] = sp.exp(SumAsWritten(sp.log(factor.function), *factor.limits))
        return sp.Mul(*factors)

    def total(self, move: Move, over: Over | None, ranges: Ranges, weight: sp.Expr) -> Chain:
        """``over`` is the last of the ``ranges``."""
        operator, scalars = move.operator, self._scalars
        moved = list(dict.fromkeys(v for v in move.named if getattr(v, "base", None) in self._vectors))
        bases = list(dict.fromkeys(entry.base for entry in moved))
        for support in (self.model.supports[base] for base in bases):
            if not as_support(support).is_product:
                raise InputError(
                    f"no entry of a point of {support} can move alone: use Diffusion, which moves along it"
                )
        if any(a.base == b.base and not (a.indices[0] - b.indices[0]).is_Integer for a, b in combinations(moved, 2)):
            raise NeedsCoordinates(f"the sites {moved} may coincide: give the length a value")
        for entry in moved:
            self._require_inside(entry, over)
        signs, taken = self._signs(ranges, next(iter(bases), None)), _names(operator, self.model, ranges)
        if move.signed:
            self._has_flow = True
            self._check_signs(move, signs)
        outside = {symbol.name for term, _ in terms_of([operator, self.model, ranges]) for symbol in unbound(term)}
        news, olds = ({entry: _SiteValue(f"{entry}{mark}", real=True) for entry in moved} for mark in ("", "°"))
        shifts = [Shift(entry, news[entry], olds[entry], over, self.journal, signs.is_positive) for entry in moved]

        def singled_out(term: sp.Expr) -> sp.Expr:
            for base in (
                one.base for one in term.atoms(sp.Indexed) if one.base in bases and one.indices[0].has(*bases)
            ):
                raise NeedsCoordinates(f"an entry of a vector is an index of {base}: write that with KroneckerDelta")
            term = in_plain_ranges(with_own_indices(as_written(term), outside, taken))
            for shift in shifts:
                term = shift(term)
            require_values(term)
            return self._with_energies(merged(term, with_inverses(self.model.where)), news)

        formula = singled_out(self._formula(move, signs))
        supports = {new: as_support(self.model.supports[entry.base]).entry.typed for entry, new in news.items()}
        supports |= scalars
        local = rule_of(move.on_sites(news, singled_out))
        twins = self.twins.fork({base: self.model.supports[base] for base in self._vectors.keys() - bases})
        twins.hide_constants(formula, supports.keys())
        work = Work.on(assemble(formula, supports, False, self.model.where, standing(self.model)), twins, self.journal)
        self.journal.reads(
            "one site is singled out: each sum is its value at the data, plus the change in the terms that hold it"
        )
        at_data = {twins.inward(olds[entry]): twins.inward(news[entry]) for entry in moved} or {sp.Dummy(): sp.S.Zero}
        chain = local.loss(replace(work, at_data=at_data, is_checked=self._is_seen_whole, holds_states=True))
        back = {symbol: entry for entry in moved for symbol in (news[entry], olds[entry])}

        def restored(term: sp.Basic) -> sp.Basic:
            term = self._energies_restored(twins.outward(term), news)
            if len(moved) == 1 and term.has(Lim):  # the sums beside it move with the site too
                bodies = {one: one.body.xreplace({olds[moved[0]]: one.var}) for one in term.atoms(Lim)}
                term = term.xreplace({one: one._bind(body, one.var, *one.outside) for one, body in bodies.items()})
            return term.xreplace(back)

        def summed(term: sp.Expr) -> sp.Expr:
            term = with_sums_over(term, list(map(space_of, supports.values())), frozenset(taken))
            if over is None:
                return weight * term
            return SumAsWritten(weight * term, over) if weight.has(over[0]) else weight * SumAsWritten(term, over)

        self.journal.rename(restored)
        return chain.mapped(restored).mapped(summed)

    def _with_energies(self, term: sp.Expr, news: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
        """An undefined function of the whole vector, as one of the moved sites alone."""
        rule = {}
        for call in term.atoms(AppliedUndef):
            if len(bases := {entry.base for entry in news} & set(call.args)) > 1:
                raise NeedsCoordinates(f"{call} takes {sorted(bases, key=str)}, and the operator moves both at once")
            if bases:
                function = sp.Function(call.name, real=True, _twin=sp.Dummy())
                self._energies[function] = call
                self.twins.count_as(function, call)
                rule[call] = function(*news.values(), *(part for part in call.args if part not in bases))
        return term.xreplace(rule)

    def _energies_restored(self, term: sp.Expr, news: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
        if not any(call.func in self._energies for call in term.atoms(AppliedUndef)):
            return term
        if isinstance(term, sp.Derivative):
            whole = self._energies_restored(term.expr, news)
            entries = {new: entry for entry, new in news.items()}
            return sp.Derivative(whole, *((entries.get(var, var), n) for var, n in term.variable_count), evaluate=False)
        parts = [self._energies_restored(part, news) for part in term.args]
        if term.func not in self._energies:
            return term.func(*parts)
        vectors, others = {entry.base: entry.base for entry in news}, iter(parts[len(news) :])
        for (entry, new), value in zip(news.items(), parts, strict=False):
            if value != new:
                vectors[entry.base] = Replaced(vectors[entry.base], entry.indices[0], value)
        call = self._energies[term.func]
        return call.func(*(vectors[part] if part in vectors else next(others) for part in call.args))
