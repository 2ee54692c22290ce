"""Whether an operator contracts KL: by the theorem for its kind, or else by a pair on which it does not."""

from typing import Any

import sympy as sp

from ..densities import Density, trials
from ..densities.indexed import has_symbolic_length
from ..densities.supports import is_discrete
from ..errors import MkcError
from ..operators import Average, Conditional, Diffusion, Grafting, Jumps, Likelihood, Mixture, Operator
from ..operators.lemmas import diffusion, divergence, fibres, grafting, jumps, markov, mixture
from ..operators.operator import Composition, factor_of, image
from ..tactics.lemma import Lemma
from ..tactics.signs import sign_of
from ..verdict import Verdict
from .custom import as_kernel, is_custom
from .instances import at_small_length, lengths
from .pair_search import witness
from .task import Task

_VALID = ("proved", "conditional")  # on the restrictions that a kernel or a density states as its own
Support = list[Lemma] | None  # the theorems that show it, if any do


def contracts(task: Task) -> Verdict:
    if (lemmas := theorems_for(task.operator, task.model)) is not None:
        return by_theorems(lemmas, "")
    operator, model = at_small_length(task.operator, task.model)
    if found := witness(operator, model, trials.pairs(model.supports), "negative"):
        pair, value = found
        return Verdict(
            "refuted", f"on this pair the contraction is {value}, below 0", witness=pair | lengths(task.model)
        )
    return Verdict(
        "unknown", "no theorem covers this operator with its factor, and no pair was found on which KL rises"
    )


def by_theorems(lemmas: list[Lemma], addition: str) -> Verdict:
    for lemma in lemmas:
        lemma.prove()
    titles = "; ".join(dict.fromkeys(lemma.title for lemma in lemmas))
    hypotheses = tuple(dict.fromkeys(one for lemma in lemmas for one in lemma.hypotheses))
    return Verdict("proved", f"by the kernel's theorems ({titles}){addition}", hypotheses)


def theorems_for(operator: Operator, model: Density) -> Support:
    if is_custom(operator):
        return _of_custom(operator, model)
    if isinstance(operator, Average):
        return _all([theorems_for(member, model) for member in operator.operators])
    if isinstance(operator, Composition):
        needs_middle = not has_symbolic_length(model) and _holds_custom(operator.second)
        middle = image(operator.first, model, model) if needs_middle else model
        return _all([theorems_for(operator.first, model), theorems_for(operator.second, middle)])
    if isinstance(operator, Conditional):
        return [markov.data_processing] if operator._kernel_on(model).validity.status in _VALID else None
    if isinstance(operator, Mixture):
        return [mixture.contracts] if operator.noise.validity.status in _VALID else None
    if isinstance(operator, Diffusion):
        return [diffusion.on_whole_space.contracts]
    kinds = {Jumps: jumps.contracts, Grafting: grafting.contracts, Likelihood: divergence.nonnegative}
    return [next((lemma for kind, lemma in kinds.items() if isinstance(operator, kind)), fibres.contracts)]


def _holds_custom(operator: Operator) -> bool:
    parts = (operator.first, operator.second) if isinstance(operator, Composition) else ()
    return is_custom(operator) or any(map(_holds_custom, parts))


def _all(supports: list[Support]) -> Support:
    return None if None in supports else [lemma for support in supports for lemma in support or ()]


def _of_custom(operator: Operator, model: Density) -> Support:
    """A kernel contracts with any factor up to 1, and with 1/π if it is a mixture that keeps the share π."""
    factor = factor_of(operator)
    if has_symbolic_length(model) or (kernel := as_kernel(operator, model)) is None:
        return None
    if _at_most(factor, 1):
        return [markov.data_processing]
    share = _share_kept(operator, model, kernel)
    return [mixture.contracts, markov.data_processing] if share is not None and _at_most(factor * share, 1) else None


def _at_most(a: Any, b: Any) -> bool:
    return sign_of(sp.S(b) - a) in ("positive", "nonnegative", "zero")


def _share_kept(operator: Operator, model: Density, kernel: Any) -> Any:
    """π such that the image is π times a kernel's image, plus a fixed law."""
    inputs, outputs = trials.few_states(kernel.given), trials.few_states(kernel.supports)
    if inputs and outputs and all(map(is_discrete, kernel.supports.values())) and not kernel.parameters:
        names = (*kernel.variables, *kernel.given)
        floors = (sp.Min(*(kernel.expr.subs(dict(zip(names, y + x, strict=True))) for x in inputs)) for y in outputs)
        return 1 - sp.Add(*floors)
    arbitrary = Density.abstract("p", model.supports)
    try:
        noise, kept = sp.expand_mul(image(operator, arbitrary).expr).as_independent(arbitrary.expr.func, as_Add=True)
    except MkcError:
        return None
    share = kept / arbitrary.expr
    return share if share.is_number and noise.is_nonnegative is not False else None
