"""The loss of a diffusion of named variables: a part for each entry of its variance."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

import sympy as sp

from ..analysis.forms.sums import unbound, unused_index
from ..derivation.chain import Chain, joined
from ..derivation.flows.coefficients import Variance
from ..derivation.journal import Journal
from ..derivation.reading import Setup
from ..derivation.work import Work
from ..notation import in_matrices
from ..terms import Line, MeasureSpace, Ray
from ..theory import generator
from ..theory import lemma5_diffusion as diffusion
from ..theory.coordinate_weights import on_bounded_box, on_orthant
from ..theory.loss_lemma import LossLemma
from .operator import Over
from .rules.loss_setup import ALONE


def of_variance(variance: Variance, work: Work) -> Chain:
    """``variance`` has an entry for each pair of variables whose noises are correlated, and for each that moves."""
    position = {var: n for n, var in enumerate(work.problem.spaces)}
    if len(position) > 1 or work.at_data:
        work.journal.reads(ALONE)
    parts = [tuple(dict.fromkeys(pair)) for pair in variance if position[pair[0]] <= position[pair[1]]]
    return joined([_of_entry(part, variance[part[0], part[-1]], work) for part in parts])


def _of_entry(x: tuple[sp.Expr, ...], entry: sp.Expr, work: Work) -> Chain:
    """One entry of the variance: on its diagonal, or in two places off it. The theorem leaves the drift arbitrary."""
    local = work.problem.around(x, entry)
    sides = tuple(local.spaces[var].xreplace({other: sp.Dummy(real=True) for other in x}) for var in x)
    lemmas = diffusion.on_box(sides, frozenset({(0, 1)} if len(x) == 2 else ()))
    point = [(var,) for var in x]
    values = {lemmas.at(generator.q): (local.positive, point)}
    for i in range(len(x)):
        values |= {a: (entry / 2 if len(x) == 1 or i != j else sp.S.Zero, point) for j, a in lemmas.row(i)}
    data = dict(zip(lemmas.region.binders[::2], point, strict=True))
    return work.loss(Setup(lemmas.objective, values, {}, data), local)


@cache
def cited(lemmas: diffusion.DiffusionLemmas, setting: str) -> LossLemma:
    """With a title of its own, since a derivation also cites the lemma for one variable."""
    title = lemmas.objective.title
    return replace(lemmas.objective, title=title if title.endswith(setting) else f"{title} {setting}")


def with_weights(side: MeasureSpace) -> diffusion.DiffusionLemmas | None:
    """The theorems for a weight for each coordinate, if there are any for entries with this range."""
    families = {Line: diffusion.on_whole_space, Ray: on_orthant}
    return on_bounded_box if all(end.is_finite for end in side.args) else families.get(side)


def cite_weights(side: MeasureSpace, journal: Journal) -> None:
    if lemmas := with_weights(side):
        journal.lemmas[cited(lemmas, "with a weight for each coordinate")] = None


def usual_index(*terms: sp.Basic | Iterable[object]) -> sp.Symbol:
    """One whose name is not free in the terms: that of their first sum, if it will do."""
    whole = sp.Tuple(*terms)
    taken = {symbol.name for symbol in unbound(whole)}
    bound = sp.ordered(fold.limits[-1][0] for fold in whole.atoms(sp.Sum, sp.Product))
    own = next((index for index in bound if index.is_integer and index.name not in taken), None)
    return unused_index({symbol.name for symbol in whole.atoms(sp.Symbol)}) if own is None else own


def by_index(variance: sp.Expr, over: Over, mended: Mapping[sp.Expr, sp.Expr]) -> str | None:
    """The arguments of a diffusion that gives each entry its ``mended`` variance, if one formula does."""

    def general(term: sp.Expr, entry: sp.Indexed) -> sp.Expr:
        own = (one for one in term.atoms(sp.Indexed) if one.indices == entry.indices)
        return term.xreplace({one: one.base[over[0]] for one in own})

    for kept in variance, sp.S.One:
        factors = {general(new / kept.subs(over[0], entry.indices[0]), entry) for entry, new in mended.items()}
        if len(factors) == 1:
            return f"variance={in_matrices(kept * factors.pop())}, over={over}"
    return None
