"""The sizes at which a loss is compared with its contraction, and what that shows of the loss that the user has."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.forms.sums import unbound, with_plain_sums
from ...analysis.pieces.nonzero import point_text
from ...bounded import seconds_left
from ...densities.law import own_table, terms_in
from ...derivation.noise.means import WholeIntegral
from ...errors import Inconclusive, InputError
from ...limits import QUICKLY_SPELLED_TERMS, VALIDATED_ROWS
from ...operators.lengths import General
from ...operators.numeric.grid import Grid
from ...operators.operator import ranges_of, terms_of
from ...supports import as_support, is_discrete, size, vector_lengths
from ...symbols import unknowns
from ...terms import Steps
from ...verdict import Verdict
from ..routes import written_terms
from ..task import Task, at_any_size
from .constants import Roles
from .exactly import exactly
from .on_grids import on_grids
from .trial import SETTINGS, SizedProblem, shown

_ONE_NUMBER = "contraction − E_p[loss] is one number"
_ANOTHER_FORM = Verdict("unknown", "the loss is too large to try, and took another form when it was derived again")
_ROUNDS, _FAILURES = 2, 2  # sets of sizes at which a loss must pass, and at which the numbers may fail to be had


def validate(task: Task, loss: sp.Expr, where: Boolean) -> Verdict:
    given = _Rounds(task, task.general, loss, where)
    lengths = vector_lengths(task.model.supports).values()
    is_short = sum(n for n in lengths if n.is_Integer) <= VALIDATED_ROWS
    is_small = is_short and written_terms(task.general) <= QUICKLY_SPELLED_TERMS
    if not sp.Tuple(*terms_in(task.model)).has(sp.Indexed) and not lengths:
        is_plain = len(task.model.variables) + len(task.covariates) == 1 or own_table(task.model) is not None
        return given.verdict(*((exactly, on_grids) if is_plain else (on_grids, exactly)))
    if is_small and (verdict := given.verdict(on_grids)).status != "unknown":
        return verdict
    general, general_loss, needs = at_any_size(task)
    if not general.sizes:
        return given.verdict(exactly) if is_small else given.verdict(on_grids, exactly)
    verdict = _Rounds(task, general, general_loss, needs).verdict(on_grids, *[exactly] * (not is_small))
    if verdict.status == "unknown":
        return given.verdict(exactly) if is_small else verdict
    reason = f"the loss is the case {point_text(dict(general.sizes))} of one for any size"
    if str(own := with_plain_sums(general.at_sizes(general_loss))) == str(loss):
        return replace(verdict, reason=f"{reason}: {verdict.reason}")
    if verdict.witness:
        return _ANOTHER_FORM
    if (different := given.against(own)) is not None:
        return different
    return replace(verdict, reason=f"at a point of the data, {reason}: {verdict.reason}")


@dataclass
class _Rounds:
    task: Task
    general: General
    loss: sp.Expr
    where: Boolean
    _obstacles: list[str] = field(default_factory=list)

    def verdict(self, *methods: Callable[[SizedProblem], Verdict]) -> Verdict:
        for n, method in enumerate(methods, 1):
            found = self._tried(method, 0 if n == len(methods) else seconds_left() / 2)
            passed, failed = ([pair for pair in found if bool(pair[1].witness) == way] for way in (False, True))
            if len(failed) > bool(self.general.sizes):  # one small size may be a special case, which a large one is not
                return replace(failed[0][1], reason=f"{_places(failed, '', ', ')}{failed[0][1].reason}")
            if failed:
                return Verdict("unknown", f"the loss for any size fails{_places(failed, ' ', '')}, but at no other")
            if passed:
                reason = f"{_ONE_NUMBER}{_places(passed, ' ', '')}, {passed[0][1].reason}"
                return Verdict(
                    "numeric", reason + ", and for a like law at the other sizes" * bool(passed[-1][0] and passed[1:])
                )
        why = self._obstacles[-1] if self._obstacles else "the time ran out"
        return Verdict("unknown", f"the contraction could not be computed at two values of the parameters: {why}")

    def _tried(self, method: Callable[[SizedProblem], Verdict], reserve: float) -> list[tuple[str, Verdict]]:
        """It stops when only the ``reserve`` of seconds is left."""
        found: list[tuple[str, Verdict]] = []
        failures, is_slow = 0, method is exactly and not all(map(is_discrete, self.general.model.supports.values()))
        for seed, sizes in enumerate(self._sizes()):
            if failures >= _FAILURES and 1 not in sizes.values():
                continue
            if empty := self._empty_fold(sizes):
                self._obstacles.insert(0, f"{empty} has no term at the small sizes that are tried")
                continue
            try:
                problem = SizedProblem.of(self.task, self.general, self.loss, self.where, sizes, seed)
                found.append((point_text(sizes), method(problem)))
            except (InputError, Inconclusive) as obstacle:
                self._obstacles.append(str(obstacle))
                failures += isinstance(obstacle, Inconclusive)
            refuted = sum(bool(verdict.witness) for _, verdict in found)
            is_enough = not refuted and len(found) >= (1 if is_slow else self._rounds)
            if is_enough or refuted > bool(self.general.sizes) or len(found) > self._rounds or seconds_left() < reserve:
                break
        return found

    def _empty_fold(self, sizes: dict[sp.Symbol, sp.Integer]) -> sp.Expr | None:
        """A sum or product of the model that is empty at these sizes, so that a fault in its part would not show."""
        folds = sp.Tuple(*terms_in(self.general.model)).atoms(sp.Sum, sp.Product) if sizes else ()
        return next((fold for fold in sp.ordered(folds) if _is_empty(fold.limits, sizes)), None)

    @cached_property
    def _rounds(self) -> int:
        """Where no size grows from round to round, a covariate takes each of its first states."""
        scalars = (as_support(one) for one in self.general.covariates.values() if not as_support(one).shape)
        counts = [] if _size_symbols(self.general, self.task) else [size(one.space) or 0 for one in scalars]
        return min(max([_ROUNDS, *counts]), VALIDATED_ROWS)

    def _sizes(self) -> Iterator[dict[sp.Symbol, sp.Integer]]:
        """No two sizes are equal, and each changes from one round to the next. Covariates change too."""
        if not (symbols := _size_symbols(self.general, self.task)):
            yield from [{}] * (self._rounds if self.general.covariates else 1)
            return
        # An integral over a real vector takes a hundred times as long with each further entry.
        is_costly = any(not total.space.entry.space.is_finite_set for total in self.loss.atoms(WholeIntegral))
        for least in (2, 1, *range(3, VALIDATED_ROWS + 1)) if is_costly else (*range(2, VALIDATED_ROWS + 1), 1):
            for turn in range(1 if is_costly else min(len(symbols), _ROUNDS)):
                yield {one: sp.Integer(least + (n - turn) % len(symbols)) for n, one in enumerate(symbols)}

    def against(self, other: sp.Expr) -> Verdict | None:
        """None if the loss differs from another by what is free of the parameters, at one point of the data."""
        model, sizes = self.general.model, next(self._sizes())
        observed = {x: one.xreplace(sizes) for x, one in {**model.supports, **self.general.covariates}.items()}
        roles = Roles(self.task.parameters, observed, sizes, (model.where & self.where).subs(sizes), 0)
        with suppress(Inconclusive), np.errstate(all="ignore"):
            settings = list(islice(roles.settings(unknowns(self.loss, other), True), SETTINGS))
            values = np.array([list(map(Grid(one.number).__call__, (self.loss, other))) for one in settings])
            if len(settings) > 1 and np.isfinite(values).all():
                gaps = abs(np.diff(values[:, 0] - values[:, 1])) / max(1, abs(values).max())
                if gaps.max() < 1e-10:
                    return None
                if gaps.max() > 1e-7:
                    witness = {"from": shown(settings[gaps.argmax()]), "to": shown(settings[gaps.argmax() + 1])}
                    reason = "the loss for any size passes, and this one differs from it by what moves with a parameter"
                    return Verdict("refuted", reason, witness=witness)
        return _ANOTHER_FORM


def _is_empty(limits: Sequence[sp.Tuple], at: dict[sp.Symbol, sp.Integer]) -> bool:
    if not limits:
        return False
    index, (first, last) = limits[-1][0], (end.xreplace(at) for end in limits[-1][1:])
    if not (first.is_Integer and last.is_Integer):
        return False
    return all(_is_empty(limits[:-1], at | {index: sp.Integer(n)}) for n in range(first, last + 1))


def _places(found: list[tuple[str, Verdict]], before: str, after: str) -> str:
    places = " and ".join(f"at {place}" for place, _ in found if place)
    return places and f"{before}{places}{after}"


def _size_symbols(general: General, task: Task) -> list[sp.Symbol]:
    """The lengths of the variables first. A number of states counts if the model has arrays."""
    operator, model, covariates, lifted = general
    pairs = list(terms_of([operator, model, covariates]))
    terms, supports = sp.Tuple(*(term for term, _ in pairs)), {**model.supports, **covariates}
    ends = [*vector_lengths(supports).values(), *lifted, *(over[1:] for over in ranges_of(operator))]
    folds = (fold for fold in sp.ordered(terms.atoms(sp.Sum, sp.Product)) if fold.has(sp.Indexed))
    ends += [limit[1:] for fold in folds for limit in fold.limits]
    if terms.has(sp.Indexed):
        ends += [space for one in supports.values() if isinstance(space := as_support(one).entry.space, Steps)]
    known = set().union(*(unbound(term) - bound for term, bound in pairs)) - {*supports, *task.parameters}
    return list(dict.fromkeys(one for end in ends for one in sp.ordered(sp.sympify(end).free_symbols & known)))
