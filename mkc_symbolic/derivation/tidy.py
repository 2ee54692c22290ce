"""From an instantiated formula to the loss that a paper would print."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

import sympy as sp

from ..analysis.context import Context, cases, guarded, held
from ..analysis.forms.logarithms import Logarithms
from ..analysis.forms.shortest import factored, grouped, length, multiplied_out, neat, split, spread
from ..analysis.twins import Twins
from ..errors import Inconclusive
from ..limits import MAX_WRITTEN_OUT
from ..supports import points, size
from ..terms import Int, MeasureSpace, free
from .closed_forms import closed, opened
from .journal import Journal


class Tidied(NamedTuple):
    kept: sp.Expr
    dropped: sp.Expr


@dataclass(frozen=True)
class Tidier:
    """A moment that closes, or is short, stays held. Its value is noted, for a later step of the chain."""

    region: Context
    twins: Twins
    journal: Journal
    reference: Any = None  # the model at the data point
    drops: bool = True  # false where a term free of the parameters is weighted by something that is not
    is_inside: bool = False  # of another integral, where no later step would find a moment
    closed: dict[Int, sp.Expr] = field(default_factory=dict)
    written: dict[Int, sp.Expr] = field(default_factory=dict)

    def given(self, condition: Any) -> "Tidier":
        drops = self.drops and not self.twins.depends(condition)
        return replace(self, region=self.region.given(condition), drops=drops)

    def loss(self, formula: sp.Expr) -> Tidied:
        """The formula in two parts: the loss, and terms that are free of the parameters."""
        plain, guards, means, finished = [], defaultdict(list), defaultdict(list), []
        for term, node in self._terms(self.region.settled(formula)):
            if isinstance(node, Int):
                binders, body = self._opened(node, list(means))
                means[binders].append(term * body)
            elif node is not None and len(node.args) == 2 and node.args[1].args == (0, True):
                guards[node.args[0].cond].append(term * node.args[0].expr)
            elif node is not None:
                finished.append(self._by_cases(term, node))
            else:
                plain.append(term)
        finished += [self._mean(sp.Add(*terms), dict(binders)) for binders, terms in means.items()]
        for guard, terms in guards.items():
            finished.append(Tidied(*(guarded(guard, part) for part in self.given(guard).loss(sp.Add(*terms)))))
        return Tidied(*(sp.Add(*parts) for parts in zip(self._plain(sp.Add(*plain)), *finished, strict=True)))

    def _is_structure(self, node: Any) -> bool:
        if isinstance(node, sp.Piecewise):
            return any(self.twins.depends(value) for value, _ in node.args)
        return isinstance(node, Int) and self.twins.depends(node)

    def _has_structure(self, term: Any) -> bool:
        return any(map(self._has_structure, term.args)) if term.is_Add or term.is_Mul else self._is_structure(term)

    def _terms(self, formula: Any) -> Iterator[tuple[Any, Any]]:
        """Each term as a cofactor and its one integral or Piecewise, or as itself and None."""
        for term in spread(formula, lambda total, _: self._has_structure(total)):
            node = next(filter(self._is_structure, sp.Mul.make_args(term)), None)
            yield (term, None) if node is None else (split(term, node.__eq__)[1], node)

    def _opened(self, integral: Int, earlier: list[Any]) -> tuple[tuple[Any, ...], Any]:
        """The binders and the body of nested integrals. Those over the same spaces as earlier ones share variables."""
        binders, body = {}, integral
        while isinstance(body, Int):
            space, (var, body) = body.space, opened(body)
            binders[var] = space
        for others in earlier:
            if [space for _, space in others] == list(binders.values()):
                return others, body.xreplace({new: old for new, (old, _) in zip(binders, others, strict=True)})
        return tuple(binders.items()), body

    def _by_cases(self, cofactor: sp.Expr, node: sp.Piecewise) -> Tidied:
        values = zip(*(self.given(test).loss(cofactor * value) for value, test in cases(node)), strict=True)
        return Tidied(*(sp.Piecewise(*zip(row, (test for _, test in node.args), strict=True)) for row in values))

    def _mean(self, body: sp.Expr, binders: dict[sp.Symbol, MeasureSpace]) -> Tidied:
        drops = self.drops and not any(map(self.twins.depends, binders.values()))
        inside, dropped = replace(self, region=self.region.over(*binders.items()), drops=drops, is_inside=True).loss(
            body
        )
        terms = spread(inside, lambda total, _: not free(total).isdisjoint(binders) and self.twins.depends(total))
        done, left = [], []
        for varying, coefficient in grouped(terms, lambda factor: free(factor) & binders.keys()).items():
            moment = held(varying, binders.items())
            if (total := self._written_out(varying, binders)) is not None:
                (self.written if self.twins.depends(varying) else self.closed)[moment] = total
            elif (total := closed(moment, self.region, self.journal)).has(Int):
                left.append((coefficient, varying))
                continue
            else:
                self.closed[moment] = total
            done.append(coefficient * (total if self.is_inside else moment))
        kept = left[0][0] * held(left[0][1], binders.items()) if len(left) == 1 else 0
        if len(left) > 1:  # apart, the integrals might not converge
            kept = held(sp.Add(*(coefficient * varying for coefficient, varying in left)), binders.items())
        return Tidied(sp.Add(*done, kept), held(dropped, binders.items()) if dropped != 0 else sp.S.Zero)

    def _written_out(self, body: Any, binders: dict[Any, Any]) -> Any:
        sizes = [size(space) for space in binders.values()]
        if (
            None in sizes
            or prod(filter(None, sizes)) > MAX_WRITTEN_OUT
            or any(free(space) & binders.keys() for space in binders.values())
        ):
            return None
        terms = []
        for point in product(*map(points, binders.values())):
            factors = [factor.xreplace(dict(zip(binders, point, strict=True))) for factor in sp.Mul.make_args(body)]
            terms.append(0 if 0 in factors else self.region.settled(sp.Mul(*factors)))
        return sp.Add(*terms)

    def _plain(self, formula: sp.Expr) -> Tidied:
        require_values(formula)
        logarithms = Logarithms(self.region, self.twins.depends, self.reference)
        products = sp.Add(*map(logarithms.product, sp.Add.make_args(formula)))
        kept, dropped = [], []
        for term in map(logarithms.product, spread(logarithms.expanded(products))):
            (dropped if self.drops and not self.twins.depends(term) else kept).append(term)
        coefficients = {key: self._rational(total) for key, total in grouped(kept, self._is_transcendental).items()}
        loss = sp.Add(*(key * coefficient for key, coefficient in _joined(coefficients).items()))
        return Tidied(loss, sp.Add(*dropped))

    def _is_transcendental(self, factor: Any) -> bool:
        base, exponent = factor.as_base_exp()
        if isinstance(factor, sp.log):
            return True
        return self.twins.depends(factor) and not (exponent.is_Integer and (base.is_Atom or base.is_Add))

    def _rational(self, total: Any) -> Any:
        """A sum whose squares and denominators are kept apart, unless it is shorter as one fraction."""

        def is_kept_apart(factor: Any) -> bool:
            return factor.is_Pow and self.twins.depends(factor) and (factor.base.is_Add or factor.exp.is_negative)

        if total.has(sp.Pow):  # weights such as (1 - r)**3 may cancel only once they are multiplied out
            total = min(total, multiplied_out(total, lambda base: not self.twins.depends(base)), key=length)
        groups = grouped(map(_with_neat_powers, sp.Add.make_args(total)), is_kept_apart)
        apart = sp.Add(*(key * neat(cofactor) for key, cofactor in groups.items()))
        if len(groups) == 1 or not any(
            power.exp.is_negative and self.twins.depends(power) for power in apart.atoms(sp.Pow)
        ):
            return apart
        return min(apart, factored(apart), key=length)


def require_values(formula: sp.Expr) -> None:
    """sympy turns a whole term into nan, which would then pass for a constant and be dropped."""
    if formula is sp.nan:
        raise Inconclusive(
            "no loss can be vouched for: a term of it has no value. Check that the model and the operator have finite "
            "real values on the whole support. If a length is symbolic, give it a value"
        )


def _with_neat_powers(term: Any) -> Any:
    if not any(factor.is_Pow and factor.base.is_Add for factor in sp.Mul.make_args(term)):
        return term
    factors = [neat(f.base) ** f.exp if f.is_Pow and f.exp.is_Integer else f for f in sp.Mul.make_args(term)]
    return min(sp.Mul(*factors), factored(term), key=length)


def _joined(coefficients: dict[Any, Any]) -> dict[Any, Any]:
    """Logarithms of polynomials that share a coefficient, up to its sign, as one logarithm."""
    joined, arguments = {}, {}
    for key, coefficient in coefficients.items():
        if isinstance(key, sp.log) and key.args[0].is_rational_function() and coefficient != 0:
            sign = -1 if -coefficient in arguments else 1
            arguments[sign * coefficient] = arguments.get(sign * coefficient, 1) * key.args[0] ** sign
        else:
            joined[key] = coefficient
    for coefficient, argument in arguments.items():
        joined[sp.log(argument)] = joined.get(sp.log(argument), 0) + coefficient
    return joined
