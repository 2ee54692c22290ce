"""The hypotheses that a general proof is left with must be ones that can all hold."""

from collections.abc import Iterable, Sequence
from itertools import islice, product

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction

from ...analysis import signs
from ...analysis.cases import Values
from ...errors import Inconclusive
from ...kernel.integration import binders_in
from ...limits import CHECK_CHOICES
from ...terms import Binder, Deriv, In, Int, NonNegative, NonZero, Positive, Proposition, Quantifier, free
from ..declarations import is_finiteness, is_granted, off_support, outputs_of
from ..ranges import core, opened
from .conditions import atoms_in, hidden
from .statement import Statement

# How a function that is no density may behave far out: it, and exp of it, as powers of a light-tailed law.
Tail = tuple[int, int]
_BOUNDED, _LIGHT, _FALLING, _RISING = (0, 0), (1, 0), (0, 1), (0, -1)
_SLIGHT = sp.Rational(1, 100)  # a formula's growth or decay, against that of the law
_CONTINUOUS = sp.exp, sp.sin, sp.cos, sp.atan, sp.tanh, sp.sinh, sp.cosh, sp.erf


def require_reasonable(statement: Statement, hypotheses: Iterable[Proposition], point: Values) -> None:
    """Each must be assumed, or hold by declaration, or else hold for one choice of laws with light tails."""
    finite = set()
    for hypothesis in (one for one in hypotheses if one not in statement.conditions):
        for function in off_support(statement.question, hypothesis, statement.context):
            raise Inconclusive(f"{function} is taken where it may be off its support")
        if not (is_finiteness(hypothesis) or is_granted(statement.question, hypothesis, statement.context)):
            raise Inconclusive(f"it is not known that {hypothesis}")
        finite |= _integrals(core(hypothesis))
    options = {one: _tails(statement, one) for one, signature in statement.signatures.items() if signature is None}
    failures = []
    for choice in islice(product(*options.values()), CHECK_CHOICES):
        decay = _Decay(statement, dict(zip(options, choice, strict=True)), point)
        if not (diverging := [one for one in finite if not decay.converges(one)]):
            return
        failures.append(diverging)
    raise Inconclusive(
        f"a side may be undefined: {min(sorted(map(str, failures[0])), key=len)} need not converge for any density"
    )


def _integrals(term: sp.Basic) -> set[Int]:
    """At any depth, but for finite sums."""
    outer = binders_in(term)
    own = {one for one in outer if isinstance(one, Int) and not one.space.is_finite_set}
    return own.union(*(_integrals(one.body) for one in outer))


def _tails(statement: Statement, function: UndefinedFunction) -> list[Tail]:
    value = statement.question.unknowns[function].value
    rising, falling = not value.is_nonpositive, not value.is_nonnegative
    for condition in (core(one) for one in statement.conditions if isinstance(one, Quantifier) and one.has(function)):
        scale, call = condition.args[0].as_coeff_Mul()
        if not (isinstance(condition, Positive | NonNegative | NonZero) and call.func == function):
            return [_BOUNDED, *[_LIGHT] * (len(atoms_in(condition)) > 1)]
        rising, falling = rising and scale > 0, falling and scale < 0
    return (
        [_BOUNDED] if value.is_integer else [_BOUNDED, _LIGHT, *[_RISING] * bool(rising), *[_FALLING] * bool(falling)]
    )


class _Decay:
    def __init__(self, statement: Statement, tails: dict[UndefinedFunction, Tail], point: Values) -> None:
        self.statement, self.tails, self.point = statement, tails, point
        self._is_bounded_below = False  # the space of the integral at hand

    def converges(self, integral: Int) -> bool:
        var, body = opened(integral, self.statement.context)
        inside = self.statement.context.given(In(var, integral.space))
        powers = (one for one in body.atoms(sp.Pow) if var in free(one.base) and not one.has(AppliedUndef))
        # A divisor that vanishes only at an end is outweighed by a law that falls fast there.
        divisors = [one for one in powers if one.exp.is_negative and signs.prove(NonZero(one.base), inside)]
        self._is_bounded_below = not integral.space.has(-sp.oo)
        is_bounded = not integral.space.has(sp.oo, -sp.oo) and not divisors
        return bool(self.of(body, var, divisors) > (-1 if is_bounded else 0))

    def of(self, term: sp.Expr, var: sp.Symbol, tame: Sequence[sp.Expr]) -> sp.Expr:
        """The power of one light-tailed law of ``var`` that the term comes to, if every density is made of that law."""
        if var not in free(term) or term == var or term in tame:
            return sp.S.Zero
        if isinstance(term, AppliedUndef):
            own = self.tails[term.func][0] if term.func in self.tails else 0
            return sp.Integer(own + sum(var in free(one) for one in outputs_of(self.statement.question, term)))
        if isinstance(term, Binder):
            return self.of(term.at(term.point) if isinstance(term, Deriv) else term.body, var, tame)
        decays = [self.of(part, var, tame) for part in term.args]
        if term.is_Add or term.is_Mul or isinstance(term, sp.Abs):
            return sp.Add(*decays) if term.is_Mul else min(decays)
        is_explicit = var in free(hidden(term, dict.fromkeys(atoms_in(term), sp.Dummy())))
        if term.is_Pow and (power := self._number(term.exp)) is not None and (power > 0 or not is_explicit):
            return decays[0] * power
        if isinstance(term, sp.exp) and decays[0] >= -_SLIGHT:
            return sp.Add(*(self._of_exponential(part, var) for part in sp.Add.make_args(sp.expand_mul(term.args[0]))))
        is_tame = not is_explicit or isinstance(term, _CONTINUOUS)
        return sp.S.Zero if isinstance(term, sp.log) or (is_tame and min(decays) >= -_SLIGHT) else -sp.oo

    def _of_exponential(self, exponent: sp.Expr, var: sp.Symbol) -> sp.Expr:
        calls = [
            one for one in exponent.atoms(AppliedUndef) if var in free(one) and self.tails.get(one.func, _LIGHT)[1]
        ]
        if not calls:
            return self._of_formula(exponent, var)
        weight = self._number(exponent / calls[0])
        return -sp.oo if weight is None else weight * self.tails[calls[0].func][1]

    def _of_formula(self, exponent: sp.Expr, var: sp.Symbol) -> sp.Expr:
        """A concrete law may be all that makes a term converge. Any power of the light-tailed one outweighs it."""
        plain = exponent.xreplace(self.point)
        if atoms_in(plain) or free(plain) != {var} or not plain.is_polynomial(var):
            return sp.S.Zero
        degree, lead = sp.degree(plain, var), sp.LC(plain, var)
        is_falling = lead.is_negative and (degree.is_even or self._is_bounded_below)
        return (1 if is_falling else -1) * abs(lead) * _SLIGHT ** (4 + max(0, 4 - degree))

    def _number(self, term: sp.Expr) -> sp.Expr | None:
        value = term.xreplace(self.point)
        return value if value.is_number and value.is_real else None
