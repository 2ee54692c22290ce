"""Find where on the supports a formula with branches is not zero."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...numerics.wording import text
from ...supports import Supports, vector_lengths
from ...supports.tables import list_states, state_count, value_at
from ...terms import In, Points
from ..cases import Undecided, by_cases
from ..context import Context
from ..probing import sample_points
from ..relations import as_relation
from ..setting import Setting
from .cutting import cut, resolved

_STATES_LISTED = 20_000
_PROBES = 24


class _NonzeroHere(Exception):
    pass


def region_where(term: sp.Expr, supports: Supports, where: Boolean) -> tuple[str, sp.Expr] | None:
    """A place of positive measure where the term is not zero, in words, and its value there; or None."""
    if vector_lengths(supports):
        return None
    supports = {v: s for v, s in supports.items() if term.has(v) or any(other.has(v) for other in supports.values())}
    setting = Setting([term], supports, where)
    term, frames = setting.inward(term), setting.frames(supports)
    if (state_count(supports) or _STATES_LISTED) < _STATES_LISTED:
        probes = [dict(zip(map(setting.inward, supports), s, strict=True)) for s in list_states(supports) or []]
    else:
        probes = list(sample_points([term], setting.context.inside(*frames), _PROBES, generic=True))
    values = [(point, value_at(term, point)) for point in probes]
    for point, value in values:
        if value.is_number and value != 0:
            return "at " + point_text(point), value
    if len(values) == state_count(supports) and all(value == 0 for _, value in values):
        return None

    def search(subject: sp.Tuple, context: Context) -> sp.Expr:
        var, _space = frames[-1]
        for part, value in cut(subject[0], var, subject[1], context):
            if resolved(value, context.given(In(var, part))) != 0:
                cases = [
                    str(as_relation(fact)) for fact in context.stated[len(known.stated) :] if not isinstance(fact, In)
                ]
                place = (
                    f"at {var} = {text(part.args[0])}"
                    if isinstance(part, Points)
                    else f"for {var} from {text(part.lo)} to {text(part.hi)}"
                )
                raise _NonzeroHere(" and ".join([place, *cases]), value)
        return sp.S.Zero

    known = setting.context.inside(*frames[:-1])
    try:
        if frames:
            by_cases(search, sp.Tuple(term, frames[-1][1]), known)
    except _NonzeroHere as found:
        return found.args
    except Undecided:
        pass
    return None


def point_text(point: dict[sp.Expr, sp.Expr]) -> str:
    return ", ".join(f"{symbol} = {text(value)}" for symbol, value in point.items())
