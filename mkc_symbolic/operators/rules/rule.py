"""What an operator must say of itself. No member has a default, so a new operator cannot inherit a wrong answer.

A kind of rule may settle a member for good, as ``final``, from further members that it asks for.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Final, Literal, NamedTuple, NoReturn, TypeAlias, TypeVar, cast, final

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...densities import Density, Kernel
from ...derivation.chain import Chain
from ...derivation.work import Work
from ...errors import InputError
from ...supports import Supports
from ...symbols import unknowns
from ..operator import BuiltIn, Operator, Over, pieces_of, ranges_of
from .dissipation import lost_by_map
from .theorems import Instance, Theorems

if TYPE_CHECKING:
    from ..matrices.channels import Inputs
    from ..matrices.kernel_stages import Stage
    from .sites import Move, Sites

Need: TypeAlias = sp.Basic | str
Pair: TypeAlias = tuple[Density, Density]
Ranges: TypeAlias = tuple[Over, ...]
AtPoint: TypeAlias = Callable[[Iterable[sp.Expr]], sp.Expr]
Freed: TypeAlias = set[sp.Expr] | Literal["each pair"]
EACH_PAIR: Final = "each pair"
OWN_SYMBOLS = "give the operator symbols of its own, which are known constants, and set them to the current estimate"


class Vector(NamedTuple):
    """A model's one variable, of symbolic length, and a symbol that stands for any one of its entries."""

    base: sp.IndexedBase
    first: sp.Expr
    length: sp.Expr
    site: sp.Symbol

    def is_covered_by(self, over: Over) -> bool:
        return bool(over[1] == self.first and over[2] - over[1] + 1 == self.length)


class NoLoss(Exception):
    """The contraction is not a mean over the data of anything, or no theorem shows that it is."""


class NeedsCoordinates(InputError):
    """The loss cannot be derived with the vectors whole, but may be once they are spelled out."""


class Rule(ABC):
    def __init__(self, operator: Operator) -> None:
        self.operator = operator

    @property
    @abstractmethod
    def where(self) -> Boolean:
        """What it asks of its symbols, beyond what the laws and the operators among its arguments do."""

    @abstractmethod
    def instance(self, work: Work) -> Instance:
        """On a model of one variable, or of two with fixed ranges. Raises ``Unproved`` if it cannot be written."""

    @abstractmethod
    def cited(self) -> list[Theorems]:
        """The theorems of its parts, without a look at their hypotheses."""

    @abstractmethod
    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        """What must be assumed of it for those to apply. ``ranges`` are those of indices. Raises ``Unproved``."""

    @abstractmethod
    def contraction(self, p: Density, q: Density) -> sp.Expr:
        """From the definition, and by no theorem that gives a loss."""

    @abstractmethod
    def summands(self) -> "list[tuple[SingleRule, sp.Expr]]":
        """Its contraction as a weighted sum. Indices must run between numbers."""

    @abstractmethod
    def members(self, model: Density) -> "list[PrimitiveRule]":
        """If all its parts contract: rules whose contractions are all 0 if this one's is."""

    @abstractmethod
    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        """What it does to each entry alike and alone, as members that act on ``vector.site``.

        ``index`` runs over all entries, in an average that holds it. It is its own member only if it ties each pair.
        """

    # The loss.

    @property
    @abstractmethod
    def partition(self) -> str:
        """What becomes of Z in the gradient, if there is no loss."""

    @abstractmethod
    def loss(self, work: Work) -> Chain:
        """Raises ``NoLoss``."""

    @abstractmethod
    def at_any_length(self, sites: "Sites", ranges: Ranges) -> "Chain | Move":
        """The loss on a vector that is not spelled out, or the move of named entries that gives it."""


class SingleRule(Rule):
    """Of a map, a composition or a flow."""

    @abstractmethod
    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        """Where it takes each of finitely many states. Raises ``Unlisted``."""

    @final
    def summands(self) -> "list[tuple[SingleRule, sp.Expr]]":
        return [(self, sp.S.One)]


class PrimitiveRule(SingleRule):
    """Of an operator with theorems of its own. Their equality case says where r = p/q must be constant."""

    @property
    @abstractmethod
    def theorems(self) -> Theorems: ...

    @abstractmethod
    def freed(self, model: Density) -> Freed:
        """The variables on which r cannot depend, if the supports form a product that q fills.

        ``EACH_PAIR`` if r must agree at any two states directly, so that the support's shape and gaps do not matter.
        """

    @abstractmethod
    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        """Guesses at laws that it cannot tell apart. ``q`` is a plain law on the model's supports."""

    @final
    def cited(self) -> list[Theorems]:
        return [self.theorems]

    @final
    def members(self, model: Density) -> "list[PrimitiveRule]":
        return [self]


class MapRule(SingleRule):
    """Of a map that is no composition."""

    @property
    @abstractmethod
    def reads(self) -> Literal["shape", "mass", "data"]:
        """What the image depends on: the normalised law, its mass too, or the data too."""

    @abstractmethod
    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        """The mean of a function of the map's output, given its input. ``outputs`` are the image's variables."""

    @final
    def contraction(self, p: Density, q: Density) -> sp.Expr:
        return lost_by_map(self.operator, {self.reads}, p, q)


class FlowRule(PrimitiveRule):
    @abstractmethod
    def check(self, work: Work) -> None:
        """Test the hypotheses of its loss on a model, and derive nothing."""


class FixedLength(Rule):
    """Of an operator that needs the number of coordinates."""

    @final
    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        return []

    @final
    def at_any_length(self, sites: "Sites", ranges: Ranges) -> NoReturn:
        raise needs_length(self.operator)


_Rule = TypeVar("_Rule", bound=Rule)
_OTHERS: dict[type[Operator], type[Rule]] = {}


def rule_for(kind: type[Operator]) -> Callable[[type[_Rule]], type[_Rule]]:
    """Give a class of operators its rule. That of ``Operator`` itself serves for every map of a user's."""

    def register(rule: type[_Rule]) -> type[_Rule]:
        if issubclass(kind, BuiltIn):
            kind._rule = rule
        else:
            _OTHERS[kind] = rule
        return rule

    return register


def keeps(operator: Operator, *members: str) -> bool:
    """Whether these members are still those that the rule of a built-in class was written for."""
    return "_rule" in next(vars(kind) for kind in type(operator).__mro__ if {"_rule", *members} & vars(kind).keys())


def rule_of(operator: Operator) -> Rule:
    return inherited_rule(operator) if keeps(operator, "apply", "factor") else _OTHERS[Operator](operator)


def inherited_rule(operator: Operator) -> Rule:
    """The rule of a built-in class, whatever a subclass has changed."""
    return cast(Rule, cast(BuiltIn, operator)._rule(operator))


def symbols_of(operator: Operator, model: Density) -> tuple[set[sp.Expr], Boolean]:
    """The operator's own symbols, and what it asks of them."""
    symbols, where, bound = set(), sp.true, {over[0] for over in ranges_of(operator)}
    for piece in pieces_of(operator):
        if isinstance(piece, Density | Kernel):
            symbols, where = symbols | set(piece.parameters), where & piece.where
            bound |= set(piece.variables if isinstance(piece, Kernel) else ())
        elif isinstance(piece, sp.Basic):
            symbols |= unknowns(piece)
        elif isinstance(piece, BuiltIn):
            where &= inherited_rule(piece).where
    bases = {getattr(variable, "base", variable) for variable in model.variables}
    return symbols - bound - bases - set(model.variables), where


def require_fixed(operator: Operator, terms: Iterable[sp.Basic], work: Work) -> None:
    """The theorem's constant moves with any parameter in the terms that define the contraction."""
    if any(map(work.twins.is_fitted, terms)):
        raise NoLoss(
            f"this {type(operator).__name__} depends on the parameters, so the part of the contraction that is not "
            f"linear in the data's law does too: {OWN_SYMBOLS}"
        )


def needs_length(operator: Operator) -> InputError:
    return NeedsCoordinates(
        f"this {type(operator).__name__} needs the number of coordinates: give the length a value. A symbolic length "
        "works with a Diffusion of one scalar variance, Diffusion(..., over=(i, 1, d)), Jumps(..., over=(i, 1, d)), "
        "Average([Marginalization(drop=[x[i]])], over=(i, 1, d)) and Likelihood()"
    )
