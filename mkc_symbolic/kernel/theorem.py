"""Theorems, and the one door through which a rule makes one.

A theorem says: for all real values of its symbols (within their assumptions), all measurable functions and all
spaces, if every hypothesis is true then so is the conclusion. A relation is true only if its terms have finite values.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, NoReturn, ParamSpec, TypeVar

from ..errors import ProofError
from ..terms import Proposition, Quantifier, SideCondition
from .definedness import admit
from .refusal import require

Derived = tuple[frozenset[Proposition], Proposition]
RULES: dict[str, Callable[..., "Theorem"]] = {}

_Arguments = ParamSpec("_Arguments")
_Kind = TypeVar("_Kind")


def _sealed(*_: object, **__: object) -> NoReturn:
    raise ProofError("a Theorem is made by a kernel rule, and cannot be built, changed, copied or stored")


class Theorem:
    """``hypotheses`` entail ``conclusion``, by ``rule`` applied to ``arguments``."""

    __slots__ = ("arguments", "conclusion", "hypotheses", "rule")
    hypotheses: frozenset[Proposition]
    conclusion: Proposition
    rule: str
    arguments: tuple[tuple[Any, ...], dict[str, Any]]

    __new__ = __setattr__ = __delattr__ = __reduce_ex__ = __init_subclass__ = _sealed

    def __repr__(self) -> str:
        return f"{', '.join(sorted(map(str, self.hypotheses)))} |- {self.conclusion}".lstrip()

    @property
    def premises(self) -> tuple["Theorem", ...]:
        """The theorems that the rule was given."""
        return tuple(_theorems_in(self.arguments))


def _theorems_in(value: object) -> Iterator[Theorem]:
    if isinstance(value, Theorem):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _theorems_in(item)


def _settled(argument: Any) -> Any:
    """A rule reads its premises more than once, and the theorem keeps them: an iterator or a list will not do."""
    return tuple(argument) if isinstance(argument, Iterator | list) else argument


def rule(function: Callable[_Arguments, Derived]) -> Callable[_Arguments, Theorem]:
    """Make a function of the kernel package into a rule."""
    if not function.__module__.startswith(f"{__package__}."):
        raise ProofError(f"{function.__name__} is outside the kernel, so it cannot be a rule")

    @wraps(function)
    def apply(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> Theorem:
        given: Any = tuple(map(_settled, arguments)), {name: _settled(one) for name, one in keywords.items()}
        try:
            hypotheses, conclusion = function(*given[0], **given[1])
            for proposition in conclusion, *hypotheses:
                require(isinstance(proposition, Proposition), "a theorem is made of propositions")
                admit(proposition)
        except ProofError as error:
            raise ProofError(f"{function.__name__}: {error}") from None
        theorem = object.__new__(Theorem)
        values = given, conclusion, hypotheses, function.__name__
        for name, value in zip(Theorem.__slots__, values, strict=True):
            object.__setattr__(theorem, name, value)
        return theorem

    RULES[function.__name__] = apply
    return apply


def is_side_condition(proposition: Proposition) -> bool:
    while isinstance(proposition, Quantifier):
        proposition = proposition.body
    return isinstance(proposition, SideCondition)


def derived(
    conclusion: Proposition, premises: Iterable[Theorem] = (), conditions: Iterable[Proposition] = ()
) -> Derived:
    """What a rule returns: it inherits its premises' hypotheses, and may add side conditions only."""
    recorded = frozenset(conditions)
    require(all(map(is_side_condition, recorded)), "a rule may record side conditions only")
    return recorded.union(*(hypotheses_of(premise) for premise in premises)), conclusion


def hypotheses_of(theorem: Theorem) -> frozenset[Proposition]:
    require(type(theorem) is Theorem, "a premise must be a Theorem")
    return theorem.hypotheses


def stated(theorem: Theorem, *kinds: type[_Kind]) -> _Kind:
    """The conclusion of a premise, which must be of one of these kinds."""
    hypotheses_of(theorem)
    if not isinstance(theorem.conclusion, kinds):
        raise ProofError(f"expected {' or '.join(kind.__name__ for kind in kinds)}, not {theorem.conclusion}")
    return theorem.conclusion
