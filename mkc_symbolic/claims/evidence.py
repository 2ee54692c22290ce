"""The kinds of evidence other than a general theorem. Each is checked afresh, and says what it is."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import mpmath
import sympy as sp

from ..errors import MkcError
from ..tactics.lemma import Lemma, Statements, flattened
from ..terms import Eq, Gt, Proposition, Relation, from_sympy, unfold
from .interpretation import Facts, Interpretation, Place
from .model import Model
from .origin import Written
from .truth import ExactInterpretation, decided, in_prime_logarithms

if TYPE_CHECKING:
    from .claim import Claim

Kind = Literal["general", "exact", "numeric"]
Values = tuple[dict[str, sp.Expr], dict[str, str]]  # by name: exactly, and in decimals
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
    return {"left": statement.lhs, "right": statement.rhs} if isinstance(statement, Relation) else {}


def _check_numbers(statement: Proposition, left: mpmath.mpf, right: mpmath.mpf) -> None:
    with mpmath.workdps(DIGITS + 10):
        agree = mpmath.isfinite(left) and mpmath.almosteq(left, right, mpmath.mpf(10) ** -DIGITS, 0)
        holds = agree if isinstance(statement, Eq) else left > right and not agree
        if not (holds or (agree and not isinstance(statement, Gt))):
            raise Failed(f"the sides are {mpmath.nstr(left, DIGITS)} and {mpmath.nstr(right, DIGITS)}")


class Exact(Evidence):
    """The model meets every hypothesis of these lemmas (by default, all of the claim's), and their statements hold."""

    method = "instance"

    def __init__(self, model: Model, /, *lemmas: Lemma, **values: sp.Expr) -> None:
        self.model, self.label, self.lemmas, self.values = model, model.label, lemmas, values

    def _shown(self, claim: "Claim") -> Result:
        meaning, lemmas = ExactInterpretation(self.model), self.lemmas or claim.main_lemmas
        granted = dict.fromkeys(statement for lemma in lemmas for statement in lemma.granted)
        _require(meaning, granted, "the hypothesis")
        _require(meaning, statements := tuple(lemma.statement for lemma in lemmas), "the statement")
        values = _exact_values(meaning, _sides(statements[0]) | self.values)
        return self._passed("every hypothesis is met, and the statement holds exactly", statements, values)


class Admissible(Exact):
    """The model meets the hypotheses and premises of these lemmas, so they are not vacuous. Nothing more is checked."""

    method = "hypotheses"

    def _shown(self, claim: "Claim") -> Result:
        asked = (one for lemma in self.lemmas or claim.main_lemmas for one in (*lemma.hypotheses, *lemma.premises))
        _require(ExactInterpretation(self.model), dict.fromkeys(asked), "the hypothesis")
        return self._passed("every hypothesis is met")


class Numeric(Evidence):
    """Both sides of a relation (by default, the claim's first) by quadrature. Hypotheses are not checked."""

    kind, method = "numeric", "quadrature"

    def __init__(self, model: Model, statement: Lemma | Relation | None = None, /, **values: sp.Expr) -> None:
        self.model, self.label, self.statement, self.values = model, model.label, statement, values

    def _shown(self, claim: "Claim") -> Result:
        given = claim.lemmas[0] if self.statement is None else self.statement
        statement, meaning = given.statement if isinstance(given, Lemma) else given, Interpretation(self.model)
        terms = _sides(statement) | self.values
        numbers = _evaluated(meaning.value(unfold(term), Place()) for term in terms.values())
        _check_numbers(statement, *numbers[:2])
        detail = f"the sides agree to {DIGITS} digits" if isinstance(statement, Eq) else "the sides are in this order"
        return self._passed(detail, (statement,), ({}, _decimals(terms, numbers)))


class Witness(Evidence):
    """These statements all hold in the model, exactly. That proves a claim that something exists."""

    method = "witness"

    def __init__(self, model: Model, /, *statements: Statements, **values: sp.Expr) -> None:
        self.model, self.label, self.values = model, model.label, values
        self.statements = tuple(flattened(statements))

    def _shown(self, claim: "Claim") -> Result:
        meaning = ExactInterpretation(self.model)
        _require(meaning, self.statements, "the statement")
        return self._passed("each statement holds exactly", self.statements, _exact_values(meaning, self.values))


class Counterexample(Evidence):
    """The model meets all that the printed claim supposes, and its conclusion is false there, exactly."""

    method = "counterexample"

    def __init__(self, model: Model, /, **values: sp.Expr) -> None:
        self.model, self.label, self.values = model, model.label, values

    def _shown(self, claim: "Claim") -> Result:
        meaning = ExactInterpretation(self.model)
        if claim.printed is None:
            raise Failed("the claim has no printed statement to refute")
        _require(meaning, claim.supposing, "the hypothesis")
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
        found = {name: one.func(*map(from_sympy, one.args)) for name, one in self.function().items()}
        if not found:
            raise Failed("there was nothing to check")
        if self.kind == "numeric":
            numbers = _evaluated(unfold(side) for one in found.values() for side in one.args)
            for one, left, right in zip(found.values(), numbers[::2], numbers[1::2], strict=True):
                _check_numbers(one, left, right)
            return self._passed(f"each relation holds to {DIGITS} digits", (), ({}, _decimals(found, numbers[::2])))
        symbols = sp.Tuple(*found.values()).free_symbols
        meaning = ExactInterpretation(Model(self.label, **{symbol.name: symbol for symbol in symbols}))
        _require(meaning, found.values(), "the relation")
        sides = {name: one.lhs for name, one in found.items()}
        return self._passed("each relation holds exactly", (), _exact_values(meaning, sides))
