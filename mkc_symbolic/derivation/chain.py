"""A loss with the way to it: each link rewrites the term that the last one left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.context import Context
from ..analysis.forms.shortest import scaled
from .reading import Setup


@dataclass(frozen=True)
class Change:
    """In one part of the loss, ``where`` that part applies: before = after + dropped."""

    before: sp.Expr
    after: sp.Expr
    dropped: sp.Expr
    region: Context
    where: Boolean = sp.true


@dataclass(frozen=True)
class Link:
    why: str
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Chain:
    """It starts at a lemma's loss, read on the model. With a ``setup``, that lemma is about the whole contraction."""

    term: Callable[[int], sp.Expr]  # after so many links; of a large model, seldom is any but the last one read
    links: tuple[Link, ...] = ()
    setup: Setup | None = None

    @staticmethod
    def at(start: sp.Expr) -> "Chain":
        return Chain(lambda _: start)

    @property
    def start(self) -> sp.Expr:
        return self.term(0)

    @property
    def loss(self) -> sp.Expr:
        return self.term(len(self.links))

    def steps(self) -> list[tuple[Link, sp.Expr]]:
        """Each link that changes something, with the term that it leaves."""
        return [(link, self.term(count)) for count, link in enumerate(self.links, 1) if link.changes]

    def then(self, why: str, after: sp.Expr, region: Context, dropped: sp.Expr = sp.S.Zero) -> "Chain":
        """A link that changes nothing is kept, so that the links of different parts stay side by side."""
        changes = () if after == self.loss else (Change(self.loss, after, dropped, region),)
        links = *self.links, Link(why, changes)
        return Chain(lambda count: self.term(count) if count < len(links) else after, links, self.setup)

    def renamed(self, change: Callable[[sp.Expr], sp.Expr]) -> "Chain":
        """With a renaming, or another linear map with no side effect, applied to each term as it is read."""
        change = cache(change)
        return Chain(lambda count: change(self.term(count)), self.links)

    def mapped(self, change: Callable[[sp.Expr], sp.Expr]) -> "Chain":
        """With a linear map applied to each term now."""
        terms = list(map(self.renamed(change).term, range(len(self.links) + 1)))
        return Chain(lambda count: terms[min(count, len(self.links))], self.links)

    def times(self, weight: sp.Expr) -> "Chain":
        return self if weight == 1 else self.renamed(partial(scaled, weight))


NOTHING = Chain.at(sp.S.Zero)


def joined(chains: Sequence[Chain], combine: Callable[..., sp.Expr] = sp.Add) -> Chain:
    """The chain of a sum of parts, or of another linear combination of them."""
    if len(chains) == 1 and combine is sp.Add:
        return chains[0]
    combine, links = cache(combine), []
    for n in range(max((len(chain.links) for chain in chains), default=0)):
        own = [chain.links[n] for chain in chains if n < len(chain.links)]
        links.append(Link(own[0].why, tuple({id(one): one for link in own for one in link.changes}.values())))
    return Chain(cache(lambda count: combine(*(chain.term(count) for chain in chains))), tuple(links))


def of_cases(rows: Sequence[tuple[Chain, Boolean]]) -> Chain:
    """The conditions exclude each other, and one of them holds."""

    def restricted(chain: Chain, where: Boolean) -> Chain:
        links = (
            replace(link, changes=tuple(replace(one, where=one.where & where) for one in link.changes))
            for link in chain.links
        )
        return Chain(chain.term, tuple(links))

    tests = [*(where for _, where in rows[:-1]), sp.true]
    return joined([restricted(*row) for row in rows], lambda *terms: sp.Piecewise(*zip(terms, tests, strict=True)))
