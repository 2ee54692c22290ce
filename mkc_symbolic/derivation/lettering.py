"""A general theorem has letters of its own. Where the model has one of them too, the theorem's gets a bar."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import sympy as sp
from sympy.core.function import AppliedUndef

from ..tactics.notation import is_standard
from ..tactics.scope import Calculation
from ..terms import Eq, Named, Space, free, unfold
from ..terms.printing import latex_name, rebuilt, text_name
from .journal import Cited

_LETTERED = sp.Symbol, AppliedUndef, sp.MatrixSymbol, Space


def letters_in(terms: Iterable[sp.Basic]) -> set[str]:
    """As they print, so that beta and β are one letter."""
    return {text_name(one.name) for term in terms for one in term.atoms(*_LETTERED)}


def spare(names: Iterable[str], taken: set[str]) -> str:
    """The first of the names that is free, with primes if none is."""
    names = list(names)
    return next(new for primes in count() for name in names if text_name(new := name + "'" * primes) not in taken)


def terms_of(cited: Cited) -> list[sp.Basic]:
    steps = (term for chain in cited.chains for term in (chain.start, *(step.term for step in chain.steps)))
    return [cited.lemma.statement, *cited.lemma.granted, *steps]


class Lettering:
    """For display only. A bound variable keeps its name, since it means nothing outside its formula."""

    def __init__(self, theorems: Iterable[Cited], theirs: set[str]) -> None:
        terms = [term for cited in theorems for term in terms_of(cited)]
        stated = (one for cited in theorems for one in (cited.lemma.statement, *cited.lemma.granted))
        self._symbols = {symbol for term in stated for symbol in free(unfold(term))}
        own = self._symbols.union(*(term.atoms(AppliedUndef, Space) for term in terms))
        self._functions = {one.func for one in own if isinstance(one, AppliedUndef)}
        self._theirs = theirs
        taken, self._new = theirs | letters_in(terms), dict[str, str]()
        for name in sorted({one.name for one in own if text_name(one.name) in theirs}):
            stem, index = re.findall(r"([^\W\d_]*)(.*)", name)[0]
            self._new[name] = spare((stem + accent + index for accent in ("bar", "hat")), taken)
            taken.add(text_name(self._new[name]))

    @property
    def changes(self) -> list[Eq]:
        return [Eq(sp.Symbol(old), sp.Symbol(new)) for old, new in self._new.items()]

    def __call__(self, term: sp.Basic, spared: set[type] | None = None) -> sp.Basic:
        """A term of a theorem. Of one that is also the model's, only the functions that are not ``spared`` change."""
        if not self._new:
            return term
        if term.is_Symbol and not term.args:
            return self._symbol(term, spared is None)
        parts = tuple(self(part, spared) for part in term.args)
        if (
            isinstance(term, AppliedUndef)
            and term.name in self._new
            and term.func in self._functions - (spared or set())
        ):
            return sp.Function(self._new[term.name], **term._kwargs)(*parts)
        if isinstance(term, Space):
            return Space(self._new.get(term.name, term.name), *parts[1:])
        if isinstance(term, Named) and spared is None and not is_standard(term):
            return term.func(*self._templates(term), *parts[2:])
        return term if parts == term.args else rebuilt(term, parts)

    def _symbol(self, symbol: sp.Symbol, is_of_the_theorem: bool) -> sp.Symbol:
        """Beside the model's symbol of that name, the theorem's has a prime so far."""
        for own in self._symbols:
            is_primed = symbol.name == own.name + "'" and text_name(symbol.name) not in self._theirs
            if own.name in self._new and (symbol == own if is_of_the_theorem else is_primed):
                return sp.Symbol(self._new[own.name], **symbol.assumptions0)
        return symbol

    def _templates(self, named: Named) -> tuple[str, str]:
        """Notation spells out some letters itself, as in L*p."""
        latex, text = named.latex_template, named.text_template
        for old in sorted(self._new.keys() & {one.name for one in named.body.atoms(*_LETTERED)}):
            new, alone = self._new[old], r"(?<![A-Za-z\\])%s(?![A-Za-z])"
            latex = f"{{{latex_name(new)}}}".join(re.split(alone % re.escape(latex_name(old)), latex))
            text = text_name(new).join(re.split(alone % re.escape(text_name(old)), text))
        return latex, text

    def of(self, cited: Cited) -> Cited:
        def changed(chain: Calculation) -> Calculation:
            steps = tuple(replace(step, term=self(step.term)) for step in chain.steps)
            scope = tuple((self(var), self(space), almost) for var, space, almost in chain.scope)
            return Calculation(self(chain.start), steps, scope, chain.why)

        lemma = replace(
            cited.lemma,
            statement=self(cited.lemma.statement),
            hypotheses=tuple(map(self, cited.lemma.hypotheses)),
            premises=tuple(map(self, cited.lemma.premises)),
            assumptions=tuple((name, self(one)) for name, one in cited.lemma.assumptions),
        )
        return Cited(lemma, tuple(map(changed, cited.chains)))
