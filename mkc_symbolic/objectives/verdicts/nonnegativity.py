"""Whether an operator contracts KL: by the theorem for its kind, by its matrix, or by a pair on which it does not."""

from dataclasses import replace

from ...analysis.state_values import Unlisted
from ...densities import trials
from ...densities.indexed import has_symbolic_length
from ...operators.matrices.kernel_stages import NoOperator
from ...operators.rules.hypotheses import Unproved
from ...verdict import Verdict
from ..instances import at_small_length, lengths
from ..task import Task
from .grounds import theorems_for
from .listed import on_listed_states
from .pair_search import rises, witness
from .theorem import certified


def contracts(task: Task) -> Verdict:
    return certified(_decided(task), task, strictly=False)


def _decided(task: Task) -> Verdict:
    operator, model = at_small_length(task.operator, task.model)
    is_symbolic = has_symbolic_length(task.model)
    try:
        verdict = theorems_for(*((task.operator, task.model) if is_symbolic else (operator, model))).verdict()
    except Unproved as fault:
        verdict = Verdict("unknown", str(fault))
    if verdict.status == "proved":
        return verdict
    try:
        listed = on_listed_states(operator, model, strictly=False)
    except NoOperator as fault:
        return Verdict("unknown", str(fault))
    except Unlisted as obstacle:
        if verdict.status == "conditional":
            return verdict
        found = witness(operator, model, trials.pairs(model.supports), ("negative",), obstacle)
        if not found:
            return replace(verdict, reason=f"{verdict.reason}; {obstacle}; and no pair was found on which KL rises")
        listed = rises(*found, strictly=False)
    if listed.witness:
        return replace(listed, witness={**listed.witness, **lengths(task.model)})
    return verdict if is_symbolic or verdict.status == listed.status else listed
