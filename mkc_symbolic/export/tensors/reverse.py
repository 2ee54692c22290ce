"""The gradient of an array program, as further steps of it, by one sweep from the result back to the parameters."""

from collections import defaultdict
from collections.abc import Sequence

import sympy as sp

from ...terms import free
from ..lowered.differentiation import differentiate
from .contractions import Contractions
from .steps import ROWS, Axes, Operand, Operation


class Sweep:
    """With ``weights``, a symbol with a value for each row, it gives the gradient of the weighted sum of the rows.

    Without, it gives each row's own gradient. A pull is the slope of the result in a step, over that step's axes; it
    need not have those along which it is constant.
    """

    def __init__(self, sums: Contractions, wrt: Sequence[sp.Symbol], weights: sp.Symbol | None) -> None:
        self._sums, self._tensors, self._weights = sums, sums.tensors, weights
        self._own_axes = {one: tuple(map(self._tensors.axis, self._tensors.shapes[one])) for one in wrt}
        self._pulls: dict[tuple[Operand | sp.Symbol, bool], list[sp.Expr]] = defaultdict(list)
        self._tensors.is_forward = False

    def mean(self, result: sp.Symbol) -> sp.Symbol:
        weights = self._tensors.formula(self._weights)
        return self._over_blocks(self._sums.contracted([weights, result], frozenset([ROWS])))

    def gradient(self, result: sp.Symbol) -> list[tuple[sp.Symbol, Axes]]:
        """For each parameter a step, and the axes of that parameter."""
        tensors = self._tensors
        seed = [] if self._weights is None else [tensors.formula(self._weights)]
        self._push(result, sp.S.One, seed, {ROWS}, True)
        for step in reversed(tensors.needed_for(result)):
            if (pull := self._pull(step)) != 0:
                self._pass_on(step, *pull.as_coeff_Mul())
        return [(tensors.formula(self._pull(one)), axes) for one, axes in self._own_axes.items()]

    def _over_blocks(self, values: sp.Symbol) -> sp.Symbol:
        return self._tensors.step(Operation.TOTAL, self._tensors.uses[values].axes, sp.Tuple(values))

    def _pull(self, target: Operand | sp.Symbol) -> sp.Expr:
        """A number, times a step or not. What the blocks of rows give to a step without data is added up first."""
        from_data, from_others = (sp.Add(*self._pulls[target, on_data]) for on_data in (True, False))
        if self._weights is not None and from_data != 0 and not self._is_on_data(target):
            number, values = self._as_step(from_data).as_coeff_Mul()
            from_data = number * self._over_blocks(values)
        return self._as_step(from_data + from_others)

    def _as_step(self, total: sp.Expr) -> sp.Expr:
        return self._tensors.formula(total) if total.is_Add else total

    def _is_on_data(self, target: Operand | sp.Symbol) -> bool:
        return isinstance(target, Operand) and bool(target.sources & self._tensors.observed)

    def _moves(self, symbol: sp.Symbol) -> bool:
        use = self._tensors.uses.get(symbol)
        return bool(use.step.slopes & self._own_axes.keys()) if use else symbol in self._own_axes

    def _pass_on(self, step: Operand, number: sp.Expr, values: sp.Expr) -> None:
        tensors, on_data, pulled = self._tensors, self._is_on_data(step), [] if values == 1 else [values]
        if step.operation is Operation.FORMULA:
            self._through_formula(step, number, pulled)
        elif step.operation is Operation.PRODUCT:
            factors = step.body.args[1:]
            for k, one in enumerate(factors):
                others = [*factors[:k], *factors[k + 1 :]]
                self._push(one, number, pulled + others, set(tensors.axes_of(*factors)), on_data)
        elif (array := step.body.args[0]) in self._own_axes:
            self._pulls[array, on_data].append(number * self._put_back(step, tensors.formula(values)))

    def _through_formula(self, step: Operand, number: sp.Expr, pulled: list[sp.Symbol]) -> None:
        tensors, axes = self._tensors, set(step.axes)
        inputs = [*tensors.inputs(step.body), *(one for one in self._own_axes if one in free(step.body))]
        slopes = {one: differentiate(step.body, one).as_coeff_Mul() for one in inputs if self._moves(one)}
        factors = {one: self._factors(slope, step) for one, (scale, slope) in slopes.items() if scale != 0}
        first, *others = [*factors.values()] or [[]]
        shared = [one for one in first if tensors.spans[one] == axes and all(one in some for some in others)]
        if others and len(shared) > 1:  # each input would multiply them anew
            pulled = [self._sums.contracted(pulled + shared, frozenset())]
            factors = {one: [part for part in some if part not in shared] for one, some in factors.items()}
        for one, some in factors.items():
            self._push(one, number * slopes[one][0], pulled + some, axes, self._is_on_data(step))

    def _factors(self, slope: sp.Expr, step: Operand) -> list[sp.Symbol]:
        """Plain factors are left to the order of the products. The others stay one formula, which is made stable."""
        plain, others = sp.sift(sp.Mul.make_args(slope), lambda part: part.is_Symbol, binary=True)
        return [self._tensors.formula(part, step.axes) for part in (*plain, sp.Mul(*others)) if part != 1]

    def _push(
        self, to: sp.Symbol, number: sp.Expr, factors: list[sp.Symbol], axes: set[sp.Symbol], on_data: bool
    ) -> None:
        """Adds a product over these axes to the pull of a step or a scalar parameter."""
        if not self._moves(to):
            return
        tensors = self._tensors
        target, kept = tensors.uses.get(to, (to, ()))
        summed = frozenset(axes - set(kept) - ({ROWS} if self._weights is None else set()))
        number *= sp.Mul(*(tensors.sizes[axis] for axis in summed - tensors.axes_of(*factors)))
        values = self._sums.contracted(factors, summed) if factors else sp.S.One
        names = dict(zip(kept, target.axes, strict=True)) if kept else {}
        self._pulls[target, on_data].append(number * tensors.renamed(values, names))

    def _put_back(self, step: Operand, values: sp.Symbol) -> sp.Symbol:
        """The pull of some entries, in the shape of their array."""
        tensors, (array, *indices) = self._tensors, step.body.args
        own = self._own_axes[array]
        if tuple(indices) == step.axes and all(
            tensors.sizes[a] == tensors.sizes[b] for a, b in zip(indices, own, strict=True)
        ):
            return tensors.renamed(values, dict(zip(indices, own, strict=True)))
        axes = own + (ROWS,) * (self._weights is None)
        operation = Operation.PAD if step.operation is Operation.SLICE else Operation.SCATTER
        return tensors.step(operation, axes, sp.Tuple(array, values, *indices), (*own, *step.axes))
