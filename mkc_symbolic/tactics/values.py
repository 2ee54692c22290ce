"""Values for the names of a lemma, given without its own symbols."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import ProofError
from ..kernel.substitution import head
from ..terms import MeasureSpace, Proposition, Space, free, unfold

Values = Mapping[Any, Any]  # keyed by p(x), X and t, or by "p", "X" and "t"; then a function's value is a callable


def for_names(stated: Iterable[Proposition], values: Values, is_strict: bool) -> tuple[dict[sp.Basic, sp.Basic], str]:
    """What to put into these statements, and a remark on any key of which they do not speak.

    Such a key is an error if it is a string, or if ``is_strict``. Else one table may serve several lemmas.
    """
    if not values:
        return {}, ""
    if not isinstance(values, Mapping):
        raise ProofError(f"the values are a dictionary, such as {{p(x): ..., X: ...}}, not {values}")
    parts = frozenset().union(*map(_parts, stated))
    own, heads = {part.name: part for part in parts}, set(map(head, parts))
    put, unknown = {}, ""
    for key, value in values.items():
        name = key if isinstance(key, str) else getattr(key, "name", None)
        is_namesake = type(key) is sp.Symbol and key not in parts and type(own.get(name)) is sp.Symbol
        if name in own and (isinstance(key, str | sp.FunctionClass) or is_namesake):
            key, value = _by_name(own[name], value)
        if head(key) not in heads:
            unknown = f"it has no {key}, only {', '.join(sorted(map(_spelled, own.values())))}"
            if is_strict or not isinstance(key, sp.Basic):
                raise ProofError(unknown)
        put[key] = _value_for(key, value)
    return put, unknown


@lru_cache(maxsize=1 << 12)
def _parts(statement: Proposition) -> frozenset[sp.Basic]:
    return free(statement) | statement.atoms(AppliedUndef, Space)


def _spelled(part: sp.Basic) -> str:
    return f"{part.name}({', '.join('·' * len(part.args))})" if isinstance(part, AppliedUndef) else str(part.name)


def _by_name(part: sp.Basic, value: Any) -> tuple[sp.Basic, Any]:
    arguments = part.indices if isinstance(part, Space) else part.args
    if not arguments:
        return part, value
    slots = [sp.Dummy(f"u{place}", real=True) for place in range(len(arguments))]
    key = Space(part.name, *slots) if isinstance(part, Space) else part.func(*slots)
    if isinstance(value, MeasureSpace):
        return key, value
    try:
        return key, value(*slots)
    except TypeError as error:
        wanted = f"{len(slots)} argument{'s' * (len(slots) > 1)}"
        raise ProofError(f"{part.name} needs a function of {wanted}, such as a lambda: {error}") from None


def _value_for(key: sp.Basic, value: Any) -> sp.Basic:
    if isinstance(key, AppliedUndef) and callable(value) and not isinstance(value, sp.Basic):
        value = value(*key.args)
    if isinstance(key, Space) != isinstance(value, MeasureSpace) or isinstance(value, str | sp.FunctionClass):
        raise ProofError(f"{key} needs {'a space' if isinstance(key, Space) else 'a term'}, not {value}")
    return unfold(sp.sympify(value))
