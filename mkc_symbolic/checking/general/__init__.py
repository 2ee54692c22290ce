"""Claims about arbitrary densities: a search for a counterexample, and then for a proof."""

from ...bounded import attempt, seconds_left
from ...errors import Inconclusive, ProofError
from ...verdict import Verdict
from ..question import Question
from .counterexamples import among_formulas, among_tables
from .proof import proved
from .statement import read_statement

_NO_LIMIT = 60.0


def decide(question: Question) -> Verdict:
    """Laws with zeros are tried first, since the proof may suppose that there are none."""
    statement, seconds = read_statement(question), min(seconds_left(), _NO_LIMIT)
    if (verdict := among_tables(statement, models=60, seconds=seconds / 8)) is not None:
        return verdict
    try:
        return attempt(proved, statement, seconds=seconds / 2)
    except (Inconclusive, ProofError) as failure:
        reason = f"no counterexample was found, and no proof: {failure}"
    found = among_tables(statement, models=1500, seconds=seconds / 8)
    found = among_formulas(statement, seconds / 8) if found is None else found
    return Verdict("unknown", reason) if found is None else found
