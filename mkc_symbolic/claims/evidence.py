"""The kinds of evidence other than a general theorem. Each is checked afresh, and says what it is."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import mpmath
import sympy as sp

from ..errors import Inconclusive, InputError, MkcError
from ..tactics.lemma import Lemma
from ..tactics.statements import Statements, as_statement, flattened, unquantified
from ..tactics.textbook import names_in
from ..terms import Eq, Gt, Proposition, Relation, from_sympy, unfold
from ..terms.printing import as_written, is_turned
from .interpretation import Facts, Interpretation, Place
from .laws import fault_in, masses
from .model import Model
from .origin import Written
from .truth import ExactInterpretation, decided, in_prime_logarithms

if TYPE_CHECKING:
    from .claim import Claim

Kind = Literal["general", "exact", "numeric"]
Values = tuple[dict[str, sp.Expr], dict[str, str]]  # by name: exactly, and in decimals
Item = TypeVar("Item")
DIGITS = 30


@dataclass(frozen=True)
class Result:
    """``exact`` and ``decimal`` hold the values found, by name; ``facts`` are the statements that were checked."""

    kind: Kind
    method: str
    label: str
    passed: bool
    detail: str
    exact: Mapping[str, sp.Expr] = field(default_factory=dict)
    decimal: Mapping[str, str] = field(default_factory=dict)
    facts: Facts = ()


def listed(written: object, kind: type[Item], wanted: str) -> tuple[Item, ...]:
    """One such thing, or lists of them to any depth."""
    if isinstance(written, kind):
        return (written,)
    if isinstance(written, str) or not isinstance(written, Iterable):
        raise InputError(f"{wanted}, not {type(written).__name__}")
    return tuple(one for part in written for one in listed(part, kind, wanted))


class Failed(MkcError):
    """The evidence does not show what it was meant to."""


class Evidence(Written):
    kind: Kind = "exact"
    method: str
    label: str

    def check(self, claim: "Claim") -> Result:
        try:
            return self._shown(claim)
        except MkcError as error:
            return Result(self.kind, self.method, self.label, False, str(error))

    def _shown(self, claim: "Claim") -> Result:
        raise NotImplementedError

    def _passed(self, detail: str, facts: Facts = (), values: Values | None = None) -> Result:
        exact, decimal = values or ({}, {})
        return Result(self.kind, self.method, self.label, True, detail, exact, decimal, facts)

    def source(self, claim: "Claim") -> str:
        """A cell that checks this evidence again, after its section's ``setup_source``."""
        functions = (self.function,) if isinstance(self, _Program) else ()
        return "\n".join([*self.definitions(functions), f'section["{claim.id}"].check({self.call_source()})'])


def _evaluated(terms: Iterable[sp.Expr]) -> list[mpmath.mpf]:
    from ..numerics import evaluate_all

    return evaluate_all(list(terms), DIGITS + 2, cross_checked=True)


def _decimals(names: Iterable[str], numbers: Iterable[mpmath.mpf]) -> dict[str, str]:
    return {name: mpmath.nstr(number, DIGITS, strip_zeros=False) for name, number in zip(names, numbers, strict=True)}


def _exact_values(meaning: Interpretation, terms: Mapping[str, sp.Expr]) -> Values:
    values = {name: in_prime_logarithms(meaning.value(unfold(term), Place())) for name, term in terms.items()}
    numbers = {name: value for name, value in values.items() if not value.free_symbols}
    return values, _decimals(numbers, _evaluated(numbers.values()))


def _require(meaning: ExactInterpretation, statements: Iterable[Proposition], role: str) -> None:
    for statement in statements:
        if not decided(meaning, unfold(statement)):
            raise Failed(f"{role} {statement} is false here")


def _sides(statement: Proposition) -> dict[str, sp.Expr]:
    """As a reader sees them."""
    return (
        dict(zip(("left", "right"), as_written(statement)[::2], strict=True)) if isinstance(statement, Relation) else {}
    )


def _says_something(statement: Proposition) -> bool:
    core = unquantified(statement)
    said = unfold(core.lhs) - unfold(core.rhs) if isinstance(core, Relation) else core
    return bool(names_in([said]))


def _check_numbers(statement: Proposition, left: mpmath.mpf, right: mpmath.mpf) -> None:
    with mpmath.workdps(DIGITS + 10):
        agree = mpmath.isfinite(left) and mpmath.almosteq(left, right, mpmath.mpf(10) ** -DIGITS, 0)
        in_order = left < right if isinstance(statement, Relation) and is_turned(statement) else left > right
        holds = agree if isinstance(statement, Eq) else in_order and not agree
        if not (holds or (agree and not isinstance(statement, Gt))):
            raise Failed(f"the sides are {mpmath.nstr(left, DIGITS)} and {mpmath.nstr(right, DIGITS)}")


class OnAModel(Evidence):
    def __init__(self, model: Model, values: dict[str, sp.Expr]) -> None:
        if not isinstance(model, Model):
            raise InputError(f"{type(self).__name__} takes a Model first, not {type(model).__name__}")
        self.model, self.label, self.values = model, model.label, values

    def statements_for(self, claim: "Claim") -> tuple[Proposition, ...]:
        raise NotImplementedError

    def terms(self, claim: "Claim") -> list[sp.Basic]:
        """All that the evidence says of its model."""
        return [*self.statements_for(claim), *map(sp.S, self.values.values())]

    def _require_densities(self, claim: "Claim", lemmas: tuple[Lemma, ...]) -> None:
        settings = [(lemma.statement, *lemma.granted) for lemma in lemmas] or [claim.supposing]
        if fault := fault_in(self.model, masses(self.terms(claim), settings)):
            raise Failed(f"the model gives no density: {fault}")


class Exact(OnAModel):
    """The model meets every hypothesis of these lemmas (by default, all of the claim's), and their statements hold."""

    method = "instance"

    def __init__(self, model: Model, /, *lemmas: Lemma, **values: sp.Expr) -> None:
        super().__init__(model, values)
        self.lemmas = listed(lemmas, Lemma, f"after its model, {type(self).__name__} takes lemmas")

    def about(self, claim: "Claim") -> tuple[Lemma, ...]:
        if not (lemmas := self.lemmas or claim.main_lemmas):
            raise Failed("there is no lemma for this to be an instance of")
        return lemmas

    def statements_for(self, claim: "Claim") -> tuple[Proposition, ...]:
        return tuple(lemma.statement for lemma in self.about(claim))

    def _shown(self, claim: "Claim") -> Result:
        meaning = ExactInterpretation(self.model)
        _require(meaning, dict.fromkeys(one for lemma in self.about(claim) for one in lemma.granted), "the hypothesis")
        _require(meaning, statements := self.statements_for(claim), "the statement")
        values = _exact_values(meaning, _sides(statements[0]) | self.values)
        return self._passed("every hypothesis is met, and the statement holds exactly", statements, values)


class Admissible(Exact):
    """The model meets the hypotheses and premises of these lemmas, and is not seen to break what they assume."""

    method = "hypotheses"

    def _shown(self, claim: "Claim") -> Result:
        meaning, lemmas = ExactInterpretation(self.model), self.about(claim)
        asked = (one for lemma in lemmas for one in (*lemma.hypotheses, *lemma.premises))
        _require(meaning, dict.fromkeys(asked), "the hypothesis")
        undecided = []
        for name, statement in dict.fromkeys(one for lemma in lemmas for one in lemma.assumptions):
            try:
                _require(meaning, [statement], "the assumption")
            except (Inconclusive, InputError):
                undecided.append(name)
        return self._passed("; not decided here: ".join(["every hypothesis is met", *dict.fromkeys(undecided)]))


class Numeric(OnAModel):
    """Both sides of a relation (by default, the claim's first) by quadrature. Of the hypotheses, only masses count."""

    kind, method = "numeric", "quadrature"

    def __init__(self, model: Model, statement: Lemma | Relation | None = None, /, **values: sp.Expr) -> None:
        super().__init__(model, values)
        self.statement = statement if isinstance(statement, Lemma | None) else as_statement(statement)

    def about(self, claim: "Claim") -> tuple[Lemma, ...]:
        if self.statement is None and not claim.lemmas:
            raise Failed("there is no relation to evaluate")
        return claim.lemmas[:1] if self.statement is None else (self.statement,) * isinstance(self.statement, Lemma)

    def statements_for(self, claim: "Claim") -> tuple[Proposition, ...]:
        if isinstance(self.statement, Proposition):
            return (self.statement,)
        return tuple(lemma.statement for lemma in self.about(claim))

    def _shown(self, claim: "Claim") -> Result:
        (statement,), meaning = self.statements_for(claim), Interpretation(self.model)
        if not isinstance(statement, Relation):
            raise Failed(f"{statement} is no relation between two numbers")
        self._require_densities(claim, self.about(claim) or claim.lemmas)
        terms = _sides(statement) | self.values
        numbers = _evaluated(meaning.value(unfold(term), Place()) for term in terms.values())
        _check_numbers(statement, *numbers[:2])
        detail = f"the sides agree to {DIGITS} digits" if isinstance(statement, Eq) else "the sides are in this order"
        return self._passed(detail, (statement,), ({}, _decimals(terms, numbers)))


class Witness(OnAModel):
    """These statements all hold in the model, exactly. That proves a claim that something exists."""

    method = "witness"

    def __init__(self, model: Model, /, *statements: Statements, **values: sp.Expr) -> None:
        super().__init__(model, values)
        self.statements = tuple(flattened(statements))

    def statements_for(self, claim: "Claim") -> tuple[Proposition, ...]:
        return self.statements

    def _shown(self, claim: "Claim") -> Result:
        meaning = ExactInterpretation(self.model)
        if not any(_says_something(one) for one in self.statements):
            raise Failed("a witness needs a statement that is about its model, and not true of every model")
        self._require_densities(claim, claim.lemmas)
        _require(meaning, self.statements, "the statement")
        return self._passed("each statement holds exactly", self.statements, _exact_values(meaning, self.values))


class Counterexample(OnAModel):
    """The model meets all that the printed claim supposes, and its conclusion is false there, exactly."""

    method = "counterexample"

    def __init__(self, model: Model, /, **values: sp.Expr) -> None:
        super().__init__(model, values)

    def statements_for(self, claim: "Claim") -> tuple[Proposition, ...]:
        return () if claim.printed is None else (claim.printed, *claim.supposing)

    def _shown(self, claim: "Claim") -> Result:
        meaning = ExactInterpretation(self.model)
        if claim.printed is None:
            raise Failed("the claim has no printed statement to refute")
        _require(meaning, claim.supposing, "the hypothesis")
        self._require_densities(claim, ())
        if decided(meaning, unfold(claim.printed)):
            raise Failed("the printed statement holds here")
        values = _exact_values(meaning, _sides(claim.printed) | self.values)
        return self._passed("every printed hypothesis is met, and the conclusion is false", (claim.printed,), values)


class _Program(Evidence):
    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function
        self.label = (inspect.getdoc(function) or function.__name__).splitlines()[0].rstrip(".")


class Exhaustive(_Program):
    """The function yields (case, whether the criterion is right on it) for all small cases. It proves nothing more."""

    method = "exhaustive"

    def _shown(self, claim: "Claim") -> Result:
        cases = 0
        for case, is_right in self.function():
            if not is_right:
                raise Failed(f"the criterion is wrong on {case}")
            cases += 1
        if not cases:
            raise Failed("there was no case to check")
        return self._passed(f"right on all {cases:,} small cases, in exact arithmetic; not a general proof")


class Computed(_Program):
    """The function returns concrete relations by name, whose sides it may get from the public API."""

    method = "computation"

    def __init__(self, function: Callable[[], Mapping[str, Relation]], numeric: bool = False) -> None:
        super().__init__(function)
        self.kind = "numeric" if numeric else "exact"

    def _shown(self, claim: "Claim") -> Result:
        stated = {name: as_statement(one, name) for name, one in self.function().items()}
        found = {name: one.func(*map(from_sympy, one.args)) for name, one in stated.items()}
        if not found:
            raise Failed("there was nothing to check")
        if self.kind == "numeric":
            numbers = _evaluated(unfold(side) for one in found.values() for side in _sides(one).values())
            for one, left, right in zip(found.values(), numbers[::2], numbers[1::2], strict=True):
                _check_numbers(one, left, right)
            return self._passed(f"each relation holds to {DIGITS} digits", (), ({}, _decimals(found, numbers[::2])))
        symbols = sp.Tuple(*found.values()).free_symbols
        meaning = ExactInterpretation(Model(self.label, **{symbol.name: symbol for symbol in symbols}))
        _require(meaning, found.values(), "the relation")
        sides = {name: _sides(one)["left"] for name, one in found.items()}
        return self._passed("each relation holds exactly", (), _exact_values(meaning, sides))
