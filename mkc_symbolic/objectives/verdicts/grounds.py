"""The theorems by which an operator contracts KL, with what they need of this operator and model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import sympy as sp

from ...analysis.context import Context
from ...densities import Density, Kernel
from ...densities.density import assemble
from ...densities.indexed import has_symbolic_length
from ...densities.trials import from_formula
from ...errors import MkcError
from ...operators import (
    Average,
    Conditional,
    Diffusion,
    Grafting,
    Jumps,
    Likelihood,
    Lumping,
    Marginalization,
    Mixture,
    Operator,
)
from ...operators.jumps import stays_inside
from ...operators.operator import Composition, factor_of, image, stages
from ...operators.transitions import Transition
from ...supports import Supports
from ...tactics.lemma import Lemma
from ...terms import Line
from ...theory import divergence, jumps
from ...theory import lemma1_kernel as markov
from ...theory import lemma2_4_fibres as fibres
from ...theory import lemma2_grafting as grafting
from ...theory import lemma3_mixture as mixture
from ...theory import lemma5_diffusion as diffusion
from ...verdict import Verdict
from ..custom import as_kernel, is_custom
from ..instances import symbols_of
from .hypotheses import ON_THE_MODEL, Unproved, is_valid, needs_for_sign, needs_for_variance

# For each kind, the theorem that it contracts, and the one that says when it loses nothing.
_THEOREMS: dict[type, tuple[Lemma, Lemma]] = {
    Conditional: (markov.data_processing, markov.equality_case),
    Mixture: (mixture.contracts, mixture.equality_case),
    Grafting: (grafting.contracts, grafting.equality_case),
    Jumps: (jumps.contracts, jumps.equality_case),
    Likelihood: (divergence.nonnegative, divergence.zero_only_if_equal),
    Marginalization: (fibres.contracts, fibres.equality_case),
    Lumping: (fibres.contracts, fibres.equality_case),
}
Need: TypeAlias = sp.Basic | str


@dataclass
class Grounds:
    """``assumed`` is what could not be shown. ``stated`` is what the operator or the model declares of itself."""

    lemmas: list[Lemma] = field(default_factory=list)
    assumed: list[Need] = field(default_factory=list)
    stated: list[Need] = field(default_factory=list)

    def needing(self, needs: Iterable[Need]) -> "Grounds":
        needs = list(needs)
        return replace(
            self,
            assumed=[*self.assumed, *(need for need in needs if need is not ON_THE_MODEL)],
            stated=[*self.stated, *(need for need in needs if need is ON_THE_MODEL)],
        )

    def verdict(self, addition: str = "") -> Verdict:
        for lemma in self.lemmas:
            lemma.prove()
        titles = "; ".join(dict.fromkeys(lemma.title for lemma in self.lemmas))
        general = [] if self.assumed else [one for lemma in self.lemmas for one in lemma.hypotheses]
        return Verdict(
            "conditional" if self.assumed else "proved",
            f"by the kernel's theorems ({titles}){addition}",
            tuple(dict.fromkeys([*self.assumed, *self.stated, *general])),
        )


def restrictions(operator: Operator, model: Density) -> list[Need]:
    return [one for one in sp.ordered(sp.And.make_args(symbols_of(operator, model)[1])) if one is not sp.true]


def lemmas_of(operator: Operator, equality: bool) -> Iterator[Lemma]:
    """Without a look at their hypotheses. A user's own map is taken for a kernel."""
    if isinstance(operator, Average | Composition):
        for member in operator.operators if isinstance(operator, Average) else stages(operator):
            yield from lemmas_of(member, equality)
    elif isinstance(operator, Diffusion):
        is_coupled = operator.variance.is_Matrix and not operator.variance.is_diagonal()
        family = diffusion.on_box((Line, Line), frozenset({(0, 1)})) if is_coupled else diffusion.on_whole_space
        yield family.equality_case if equality else family.contracts
    elif is_custom(operator):
        yield _THEOREMS[Conditional][equality]
    elif kinds := [kind for kind in _THEOREMS if isinstance(operator, kind)]:
        yield _THEOREMS[kinds[0]][equality]
    else:
        raise Unproved(f"no theorem covers a {type(operator).__name__}")


def theorems_for(operator: Operator, model: Density) -> Grounds:
    """Raises ``Unproved``."""
    grounds = Grounds(list(lemmas_of(operator, False)), stated=restrictions(operator, model))
    where = sp.And(model.where, *grounds.stated)
    return grounds.needing(_needs(operator, restricted(model, where), {}))


def restricted(model: Density, where: sp.Basic) -> Density:
    if where == model.where:
        return model
    return assemble(model._table or model.expr, model.supports, model.normalized, where, model.validity)


def _needs(operator: Operator, model: Density, ranges: Supports) -> Iterator[Need]:
    if over := isinstance(operator, Average | Jumps) and operator.over:
        ranges = {**ranges, over[0]: sp.Range(over[1], over[2] + 1)}
    if is_custom(operator):
        if not Context().is_nonnegative(1 - load_of(operator, model)):
            raise Unproved("no theorem covers this operator with its factor")
    elif isinstance(operator, Average):
        for member, weight in zip(operator.operators, operator.weights, strict=True):
            if weight != 0:
                yield from needs_for_sign(weight, f"the weight {weight}", model, ranges)
                yield from _needs(member, model, ranges)
    elif isinstance(operator, Composition):
        yield from _needs(operator.first, model, ranges)
        if any(is_custom(stage) or isinstance(stage, Transition) for stage in stages(operator.second)):
            plain = Density.abstract("p", model.supports)
            model = from_formula(sp.S.One, image(operator.first, plain, plain).supports, False)
        yield from _needs(operator.second, model, ranges)
    elif isinstance(operator, Conditional):
        yield from _of_law(operator._kernel_on(model) if isinstance(operator, Transition) else operator.kernel)
    elif isinstance(operator, Mixture):
        yield from _of_law(operator.noise)
    elif isinstance(operator, Diffusion):
        yield from needs_for_variance(operator.variance, model)
    elif isinstance(operator, Jumps):
        yield from _of_rates(operator, model, ranges)


def _of_law(law: Density | Kernel) -> Iterable[Need]:
    if not is_valid(law):
        noun = "kernel" if isinstance(law, Kernel) else "noise"
        raise Unproved(f"the {noun} is not known to be a probability law: {law.validity.reason}")
    return [one for one in law.validity.hypotheses if one not in sp.And.make_args(law.where)]


def _of_rates(operator: Jumps, model: Density, ranges: Supports) -> Iterator[Need]:
    is_symbolic = has_symbolic_length(model)
    for move, rate in operator.jumps if is_symbolic else operator._jumps_on(model):
        try:
            needs = needs_for_sign(rate, f"the rate {rate}", model, ranges)
        except Unproved:
            if is_symbolic:
                raise
            needs = None
        if needs is None or (needs and not is_symbolic and rate.has(*model.variables)):
            where_it_jumps = sp.Piecewise((rate, stays_inside(move, model.supports)), (0, True))
            needs = needs_for_sign(where_it_jumps, f"the rate {rate}", model, ranges)
        yield from needs


def load_of(operator: Operator, model: Density) -> sp.Expr:
    """The factor of a user's map, times the share π that it keeps if it is a mixture. Up to 1, the map contracts."""
    if has_symbolic_length(model) or as_kernel(operator, model) is None:
        raise Unproved(f"{type(operator).__name__} was not found to be a Markov kernel, so no theorem covers it")
    mixed = as_mixture(operator, model)
    return factor_of(operator) * (1 if mixed is None else mixed.weight)


def as_mixture(operator: Operator, model: Density) -> Mixture | None:
    """For a map that is a kernel."""
    arbitrary = Density.abstract("arbitrary", model.supports)
    try:
        result = image(operator, arbitrary)
    except MkcError:
        return None
    noise, kept = sp.expand_mul(result.expr).as_independent(arbitrary.expr.func, as_Add=True)
    share = kept / arbitrary.expr
    if result.supports != model.supports or not share.is_number or not 0 < share < 1:
        return None
    return Mixture(from_formula(noise / (1 - share), model.supports), share)
