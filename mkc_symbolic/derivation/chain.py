"""A loss with the way to it: each link rewrites the term that the last one left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.context import Context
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
    after: sp.Expr
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Chain:
    """``start`` is a lemma's loss, read on the model. With a ``setup``, that lemma is about the whole contraction."""

    start: sp.Expr
    links: tuple[Link, ...] = ()
    setup: Setup | None = None

    @property
    def loss(self) -> sp.Expr:
        return self._term(len(self.links))

    def _term(self, count: int) -> sp.Expr:
        return self.links[:count][-1].after if self.links and count else self.start

    def then(self, why: str, after: sp.Expr, region: Context, dropped: sp.Expr = sp.S.Zero) -> "Chain":
        """A link that changes nothing is kept, so that the links of different parts stay side by side."""
        changes = () if after == self.loss else (Change(self.loss, after, dropped, region),)
        return replace(self, links=(*self.links, Link(why, after, changes)))

    def mapped(self, change: Callable[[sp.Expr], sp.Expr]) -> "Chain":
        """With a renaming, or a linear map, applied to each term."""
        change = cache(change)
        return Chain(change(self.start), tuple(replace(link, after=change(link.after)) for link in self.links))

    def times(self, weight: sp.Expr) -> "Chain":
        return self if weight == 1 else self.mapped(lambda term: sp.Add(*(weight * t for t in sp.Add.make_args(term))))


NOTHING = Chain(sp.S.Zero)


def joined(chains: Sequence[Chain], combine: Callable[..., sp.Expr] = sp.Add) -> Chain:
    """The chain of a sum of parts, or of another linear combination of them."""
    if len(chains) == 1 and combine is sp.Add:
        return chains[0]
    combine, links = cache(combine), []
    for n in range(max((len(chain.links) for chain in chains), default=0)):
        own = [chain.links[n] for chain in chains if n < len(chain.links)]
        changes = tuple({id(one): one for link in own for one in link.changes}.values())
        links.append(Link(own[0].why, combine(*(chain._term(n + 1) for chain in chains)), changes))
    return Chain(combine(*(chain.start for chain in chains)), tuple(links))


def of_cases(rows: Sequence[tuple[Chain, Boolean]]) -> Chain:
    """The conditions exclude each other, and one of them holds."""

    def restricted(chain: Chain, where: Boolean) -> Chain:
        links = (
            replace(link, changes=tuple(replace(one, where=one.where & where) for one in link.changes))
            for link in chain.links
        )
        return Chain(chain.start, tuple(links))

    tests = [*(where for _, where in rows[:-1]), sp.true]
    return joined([restricted(*row) for row in rows], lambda *terms: sp.Piecewise(*zip(terms, tests, strict=True)))
