"""The routine hypotheses of a verdict: in the user's variables, and in a few words."""

from collections.abc import Collection, Iterable

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction

from ..terms import Binder, Eq, Int, Integrable, NonNegative, Positive, Proposition, Smooth, free, fresh
from ..verdict import InWords
from .question import Question
from .ranges import core

_FEW = 2  # derivatives or limits that are named one by one


def in_words(
    hypotheses: Iterable[object], laws: Collection[UndefinedFunction], typed: Collection[Int] | None = None
) -> tuple[InWords, ...]:
    """Of those that hold for the laws that one usually meets. Any other is left to be printed in full.

    The words say how many of the integrals are not among the ``typed`` ones.
    """
    facts = {one: core(one) for one in hypotheses if isinstance(one, Proposition)}
    phrases = []
    for kind, wording in (Positive, "positive"), (NonNegative, "not negative"), (Eq, "of mass 1"):
        own = {one: law for one, fact in facts.items() if type(fact) is kind and (law := _law_in(fact)) in laws}
        if names := sorted({law.name for law in own.values() if law}):
            listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
            phrases.append(InWords(f"{listed} {'are' if names[1:] else 'is'} {wording}", tuple(own)))
    if finite := tuple(one for one, fact in facts.items() if isinstance(fact, Integrable)):
        terms = [facts[one].args[0] for one in finite]
        nouns = sorted({"sum" if isinstance(one, Int) and one.space.is_counting else "integral" for one in terms})
        counted = f"{len(finite)} {' and '.join(noun + 's' * bool(finite[1:]) for noun in nouns)}"
        others = 0 if typed is None else sum(one not in typed for one in terms)
        remark = f", including {others} that only the proof uses" * bool(others)
        phrases.append(InWords(f"{counted} {'are' if finite[1:] else 'is'} finite{remark}", finite))
    if len(smooth := tuple(one for one, fact in facts.items() if isinstance(fact, Smooth))) > _FEW:
        phrases.append(InWords(f"{len(smooth)} derivatives or limits exist", smooth))
    return tuple(phrases)


def _law_in(fact: Proposition) -> UndefinedFunction | None:
    """The function of whose sign or mass it speaks."""
    term = fact.args[0]
    while isinstance(fact, Eq) and fact.rhs == 1 and isinstance(term, Int):
        term = term.body
    return term.func if isinstance(term, AppliedUndef) and (term is fact.args[0]) != isinstance(fact, Eq) else None


def renamed(term: sp.Basic, question: Question, depth: int = 1) -> sp.Basic:
    """With each bound variable named as the densities that take it name theirs, so that every run reads the same."""
    if isinstance(term, Binder):
        var = fresh(min(_names_of(term, question), default=f"xi_{depth}"), free(term))
        return term._bind(renamed(term.at(var), question, depth + 1), var, *term.outside)
    if not term.has(Binder):
        return term
    # sympy's cache would hand back an equal term with the old names.
    copy = sp.Basic.__new__(type(term), *(renamed(part, question, depth) for part in term.args))
    if isinstance(term, sp.Add | sp.Mul | sp.Pow):
        copy.is_commutative = True
    return copy


def _names_of(binder: Binder, question: Question) -> Iterable[str]:
    for call in _calls_with(binder.body, binder.var):
        if (unknown := question.unknowns.get(call.func)) and (signature := unknown.signature):
            pairs = zip(call.args, signature.outputs + signature.given, strict=True)
            yield from (var.name for one, (var, _) in pairs if one == binder.var)


def _calls_with(term: sp.Basic, var: sp.Symbol) -> Iterable[AppliedUndef]:
    if var in free(term):
        yield from [term] if isinstance(term, AppliedUndef) else (c for one in term.args for c in _calls_with(one, var))
