"""The base of every operator, and composition."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from inspect import isabstract
from typing import Any, NoReturn, Self, TypeAlias

import sympy as sp

from ..bounded import run
from ..densities import Density, Kernel, display
from ..densities.alignment import primed
from ..densities.covariates import at_each_value, conditional_on, covariates_of, reading
from ..densities.declaration import Immutable
from ..densities.density import require_density
from ..densities.indexed import spelled_out
from ..densities.law import by_matrices, substituted, terms_in
from ..errors import InputError
from ..inputs import expression
from ..limits import DEFAULT_TIMEOUT, MAX_STATES
from ..notation import in_matrices
from ..printable import printable
from ..supports import Supports
from ..symbols import renamed

Over: TypeAlias = tuple[sp.Symbol, sp.Expr, sp.Expr]  # an index, with its first and last value


class Operator:
    """A map Φ between densities, with KL(p‖q) ≥ ``factor`` · KL(Φp‖Φq) claimed for it.

    A subclass defines ``apply``, and ``factor`` if that is not 1.
    """

    factor: sp.Expr = sp.S.One

    def apply(self, density: Density) -> Density:
        """The image of a density."""
        raise InputError(f"{type(self).__name__} must define apply(self, density)")

    def __call__(
        self, density: Density, data: Density | None = None, *, timeout: float | None = DEFAULT_TIMEOUT
    ) -> Density:
        """The image of a density. Only ``Grafting`` reads ``data``."""
        density = require_density(density, "the argument of an operator")
        data = None if data is None else require_density(data, "data")
        return by_matrices(run(image, self, density, data, True, timeout=timeout))

    def __matmul__(self, first: "Operator") -> "Operator":
        return Composition(self, first)

    def _image(self, density: Density, data: Density | None) -> Density:
        return require_density(self.apply(by_matrices(density)), f"the result of {type(self).__name__}.apply")

    def _whole_image(self, density: Density) -> Density | None:
        """The image with its arrays whole, if it has such a form."""
        return None


def image(operator: Operator, density: Density, data: Density | None = None, may_stay_whole: bool = False) -> Density:
    """``operator(density, data)``, with no time limit of its own."""
    if covariates := covariates_of(density, *([] if data is None else [data])):
        density, data = at_each_value(density), None if data is None else at_each_value(data)
        return conditional_on(image(with_fixed(operator, covariates), density, data, may_stay_whole), covariates)
    if may_stay_whole and (whole := operator._whole_image(density)) is not None:
        return whole
    return operator._image(spelled_out(density), None if data is None else spelled_out(data))


def with_fixed(thing: Any, covariates: Supports) -> Any:
    """An operator, or a part of one, that reads the covariates as known constants. Refuses one that moves any."""

    def is_covariate(symbol: sp.Expr) -> bool:
        return not covariates.keys().isdisjoint({symbol, getattr(symbol, "base", symbol)})

    def require_still(moved: Iterable[sp.Expr]) -> None:
        for symbol in filter(is_covariate, moved):
            raise InputError(
                f"{symbol} is a covariate, which an operator may read but never move, drop or mix: "
                "to model it too, list it among the variables of the density"
            )

    if isinstance(thing, Density | Kernel):
        require_still(thing.variables)
        if isinstance(thing, Kernel):
            return reading(thing, covariates)
        for symbol in (symbol for symbol in thing.given if not is_covariate(symbol)):
            raise InputError(f"the operator's law is given {symbol}, which is no covariate of the model")
        return at_each_value(thing)
    if isinstance(thing, BuiltIn):
        old = thing._arguments()
        require_still(old.get("drop", ()))
        new = {name: with_fixed(part, covariates) for name, part in old.items()}
        new |= {name: tuple(x for x in old[name] if not is_covariate(x)) for name in old.keys() & {"keep", "on"}}
        return thing if new == old else type(thing)(**new)
    if isinstance(thing, Mapping):
        require_still(thing)
    return tuple(with_fixed(part, covariates) for part in thing) if isinstance(thing, tuple) else thing


def require_operator(value: object, what: str) -> Operator:
    if isinstance(value, Operator):
        return value
    if isinstance(value, Kernel):
        raise InputError(f"{what} must be an Operator, not a Kernel: write Conditional(kernel)")
    if isinstance(value, type) and issubclass(value, Operator):
        raise InputError(f"{what} must be an Operator, not its class: write {value.__name__}(...)")
    raise InputError(f"{what} must be an Operator, not {type(value).__name__}")


class BuiltIn(Immutable, Operator):
    """An operator that is its class and its arguments, and has a rule: see ``rules/rule.py``."""

    _rule: type

    def __new__(cls, *arguments: object, **keywords: object) -> Self:
        if not hasattr(cls, "_rule") or isabstract(cls._rule):
            lacking = ", ".join(sorted(cls._rule.__abstractmethods__)) if hasattr(cls, "_rule") else "everything"  # type: ignore[attr-defined]
            raise TypeError(f"the rule of {cls.__name__} lacks {lacking}")
        return super().__new__(cls)

    def _arguments(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def _key(self) -> tuple[object, ...]:
        return (_hashable(self._arguments()),)

    @printable
    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={_shown(v)!r}' for k, v in self._arguments().items())})"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self._latex()}$"

    def _latex(self) -> str:
        arguments = r",\ ".join(rf"\text{{{k}}} = {_latex(_shown(v))}" for k, v in self._arguments().items())
        return rf"{display.name(type(self).__name__)}\left({arguments}\right)"


class Family(BuiltIn):
    """A flow or an average: it has a contraction, but is no single map."""

    _instead: str

    def _refuse(self) -> NoReturn:
        raise InputError(
            f"{type(self).__name__} is not a single map, so it cannot be applied or composed: {self._instead}"
        )

    def apply(self, density: Density) -> Density:
        self._refuse()


class Composition(BuiltIn):
    """``second @ first``: apply ``first``, then ``second``. The factors multiply."""

    second: Operator
    first: Operator

    def __init__(self, second: Operator, first: Operator) -> None:
        for part in (second, first):
            if isinstance(require_operator(part, "each side of @"), Family):
                part._refuse()  # type: ignore[attr-defined]
        self.__dict__.update(second=second, first=first)

    @property
    def factor(self) -> sp.Expr:
        return factor_of(self.second) * factor_of(self.first)

    def apply(self, density: Density) -> Density:
        return self._image(density, None)

    def _image(self, density: Density, data: Density | None) -> Density:
        middle = image(self.first, density, data)
        if data is not None:
            data = middle if data is density else image(self.first, data, data)
        return image(self.second, middle, data)

    def __repr__(self) -> str:
        return f"{self.second!r} @ {self.first!r}"

    def _latex(self) -> str:
        return rf"{_latex(self.second)} \circ {_latex(self.first)}"


def stages(operator: Operator) -> list[Operator]:
    """The maps of a composition, in the order in which they act."""
    return stages(operator.first) + stages(operator.second) if isinstance(operator, Composition) else [operator]


def factor_of(operator: Operator) -> sp.Expr:
    """β as an exact expression, however a subclass wrote it."""
    factor = expression(operator.factor, f"the factor of {type(operator).__name__}")
    if factor.is_positive is False:
        raise InputError(f"the factor of {type(operator).__name__} must be positive and finite, not {factor}")
    return factor


def read_over(over: object) -> Over | None:
    if over is None:
        return None
    if not isinstance(over, list | tuple | sp.Tuple) or len(over) != 3 or not isinstance(over[0], sp.Symbol):
        raise InputError(f"over must be (index, first, last), as in over=(i, 1, d), not {over!r}")
    first, last = (expression(end, "an end of over") for end in over[1:])
    if first.is_integer is False or last.is_integer is False or (last - first).is_negative:
        raise InputError(f"over must run upwards between two integers, not from {first} to {last}")
    return over[0], first, last


def with_index(ranges: Supports, over: Over | None) -> Supports:
    return ranges if over is None else {**ranges, over[0]: sp.Range(over[1], over[2] + 1)}


def index_values(over: Over | None) -> list[dict[sp.Expr, sp.Expr]]:
    """One substitution for each value of the index."""
    if over is None:
        return [{}]
    index, first, last = over
    if not (last - first).is_Integer:
        raise InputError(f"the index {index} runs from {first} to {last}, which must be numbers here")
    if last - first >= MAX_STATES:
        raise InputError(f"the index {index} takes more than the limit of {MAX_STATES:,} values")
    return [{index: first + n} for n in range(int(last - first) + 1)]


def instance(thing: Any, values: Mapping[sp.Expr, sp.Expr]) -> Any:
    """An operator, or a part of one, with values for some symbols, such as an index or the dimension."""
    if isinstance(thing, BuiltIn):
        return type(thing)(**{name: instance(part, values) for name, part in thing._arguments().items()})
    if isinstance(thing, Density | Kernel):
        return substituted(thing, values)
    if isinstance(thing, Mapping):
        return dict(instance(item, values) for item in thing.items())
    if isinstance(thing, list | tuple):
        return tuple(instance(part, values) for part in thing)
    return renamed(thing, values) if isinstance(thing, sp.Basic) else thing


def terms_of(
    thing: object, bound: frozenset[sp.Symbol] = frozenset()
) -> Iterator[tuple[sp.Basic, frozenset[sp.Symbol]]]:
    """Each term that defines an operator or a law, with the indices and the kernel's variables that are bound in it."""
    if isinstance(thing, BuiltIn):
        over = getattr(thing, "over", None)
        yield from terms_of(thing._arguments(), bound | {over[0]} if over else bound)
    elif isinstance(thing, Operator):
        yield factor_of(thing), bound
    elif isinstance(thing, Density | Kernel):
        inputs = thing.given if isinstance(thing, Kernel) else {}
        own = {*thing.supports, *inputs} if inputs else set()
        yield from terms_of([terms_in(thing), thing.where, thing.supports, inputs], bound | own)
    elif isinstance(thing, Mapping | list | tuple):
        for part in thing.items() if isinstance(thing, Mapping) else thing:
            yield from terms_of(part, bound)
    elif isinstance(thing, sp.Basic):
        yield thing, bound


def pieces_of(thing: object) -> Iterator[object]:
    """An operator, the operators inside it, and the terms and laws that are their arguments."""
    if isinstance(thing, Mapping | list | tuple):
        for part in thing.items() if isinstance(thing, Mapping) else thing:
            yield from pieces_of(part)
        return
    yield thing
    if isinstance(thing, BuiltIn):
        yield from pieces_of(thing._arguments())


def ranges_of(operator: Operator) -> list[Over]:
    return [over for piece in pieces_of(operator) if isinstance(piece, BuiltIn) and (over := vars(piece).get("over"))]


def _shown(thing: object) -> object:
    if isinstance(thing, Mapping):
        return {_shown(key): _shown(value) for key, value in thing.items()}
    if isinstance(thing, tuple):
        return tuple(map(_shown, thing))
    return in_matrices(thing) if isinstance(thing, sp.Basic) and not thing.is_Matrix else thing


def _hashable(thing: object) -> Hashable:
    if isinstance(thing, Mapping | list | tuple):
        return tuple(map(_hashable, thing.items() if isinstance(thing, Mapping) else thing))
    return thing


def _latex(thing: object) -> str:
    if isinstance(thing, BuiltIn):
        return thing._latex()
    if isinstance(thing, Density | Kernel):
        return rf"\left[{thing._repr_latex_()[1:-1]}\right]"
    if isinstance(thing, Mapping):
        return r",\ ".join(rf"{_latex(old)} \mapsto {_latex(new)}" for old, new in thing.items())
    if isinstance(thing, list | tuple):
        return r"\left(" + r",\ ".join(map(_latex, thing)) + r"\right)"
    return display.name(type(thing).__name__) if isinstance(thing, Operator) else display.latex(thing)


def all_primed(variables: Iterable[sp.Expr], taken: set[str]) -> dict[sp.Expr, sp.Symbol]:
    """A new name for each variable. x and x' must not both become x''."""
    names: dict[sp.Expr, sp.Symbol] = {}
    for variable in variables:
        names[variable] = primed(variable, taken | {name.name for name in names.values()})
    return names
