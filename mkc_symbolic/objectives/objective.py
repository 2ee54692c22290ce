"""``derive``, and what it returns."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sympy as sp

from ..analysis.forms.shortest import split
from ..bounded import run
from ..densities import Density
from ..densities.declaration import TooLarge
from ..densities.density import require_density
from ..densities.law import hidden_in, joint_of, rebuilt, terms_in
from ..derivation.document import Derivation
from ..derivation.journal import Condition
from ..derivation.loss import Loss
from ..derivation.model import ModelSpec
from ..derivation.noise.matrices import with_computed
from ..derivation.opening import Problem
from ..errors import Inconclusive, InputError
from ..limits import DEFAULT_TIMEOUT, FIT_TIMEOUT
from ..notation import as_declared, computed_in, in_matrices, without_structure
from ..operators import Operator
from ..operators.operator import require_operator
from ..printable import printable
from ..terms.printing import latex
from ..verdict import Verdict, certify
from .task import Outcome, Task, check, on_sizes, solve, task_for

if TYPE_CHECKING:
    from ..fitting.result import Fit
    from .update import Update


def derive(
    operator: Operator, model: Density, parameters: object = None, *, timeout: float | None = DEFAULT_TIMEOUT
) -> "Objective":
    """The objective whose mean over the data is the operator's KL contraction, up to a constant.

    ``parameters`` are by default all of the model's; any other symbol is a known constant. ``timeout`` also bounds
    each of ``.derivation``, ``.contracts``, ``.strict`` and ``.update``, which are worked out when first read.
    """
    if isinstance(operator, Density) and isinstance(model, Operator):
        raise InputError("derive takes the operator first and the model second")
    task = task_for(require_operator(operator, "the operator"), model, parameters)
    return Objective(task, run(solve, task, timeout=timeout), timeout)


def _described(task: Task, outcome: Outcome) -> Loss:
    density = require_density(task.posed[1], "the model")
    if computed_in(*terms_in(density)):
        density = _without_constant_factors(density)
    term = with_computed(outcome.loss, task.parameters)
    if computed := computed_in(term, density.where, *terms_in(density)):
        raise InputError(
            f"no code is written for {computed[0]}. Write a Gaussian by its precision, as exp(-x.T*K*x/2) with "
            "normalized=False, and use an operator under which Z cancels, such as Diffusion()"
        )
    model = ModelSpec.of(density, task.parameters, term, outcome.where)
    if hidden_in(density):  # an axis that hidden states index is laid out as one that the data index
        arrays = {x: one for x, one in ModelSpec.of(joint_of(density), task.parameters).quantities.items() if one.shape}
        model = replace(model, quantities={x: arrays.get(x, one) for x, one in model.quantities.items()})
    where = without_structure(density.where & outcome.where)
    # The operator's own vectors may settle a length that the model leaves open.
    equations = (one.args for one in sp.And.make_args(outcome.where) if isinstance(one, sp.Eq))
    sizes = {size: int(value) for size, value in equations if size in model.sizes and value.is_Integer}
    return Loss(term, model, where, outcome.self_normalising, outcome.laws).sized(sizes)


def _without_constant_factors(density: Density) -> Density:
    data = *density.supports, *density.given
    return rebuilt(density, lambda formula: split(formula, lambda factor: factor.has(*data))[0], normalized=False)


@dataclass(frozen=True, eq=False, repr=False)
class Objective:
    """What ``derive`` returns: a loss, with what is known of it and what can be done with it."""

    _task: Task
    _outcome: Outcome
    _timeout: float | None

    @property
    def operator(self) -> Operator:
        return self._task.posed[0]

    @property
    def model(self) -> Density:
        return self._task.posed[1]

    @property
    def parameters(self) -> tuple[sp.Expr, ...]:
        return tuple(map(as_declared, self._task.parameters))

    @cached_property
    def loss(self) -> sp.Expr | None:
        """contraction = E_p[loss] + a constant free of the parameters. None if there is none: see ``reason``."""
        return None if self._outcome.loss is None else self._shown(self._outcome.loss)

    def _shown(self, term: sp.Basic) -> sp.Basic:
        return in_matrices(term, self._task.model.where)

    @property
    def reason(self) -> str:
        """Why there is no loss, or why Z remains under a Mixture. Otherwise it is empty."""
        return self._outcome.reason

    @property
    def partition(self) -> str:
        """What becomes of the partition function Z: "cancels", "intractable" or "remains"."""
        return self._outcome.partition

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What the loss needs. Each has a ``.kind``, a ``.text`` and perhaps a ``.statement``."""
        return self.derivation._conditions

    @cached_property
    def derivation(self) -> Derivation:
        """The steps from the contraction to the loss, which the kernel checks when this is first read."""
        problem = Problem(self.operator, self.model, self.parameters)
        if self.loss is None:
            return Derivation._bare(None, self._outcome.conditions, self.reason)._renamed(self._shown)._posed(problem)
        try:
            found = run(check, self._task, self._outcome.loss, timeout=self._timeout)
        except Inconclusive as error:
            found = Derivation._bare(self._outcome.loss, self._outcome.conditions, f"every step, since {error}")
        return found._renamed(self._shown)._restated(self._shown)._posed(problem)

    @cached_property
    def update(self) -> "Mapping[sp.Expr, Update] | None":
        """For a kernel with no loss: by parameter, the practical ``.gradient`` and the term ``.dropped`` from it.

        The gradient is that of log q(y) - log q(x), averaged over the kernel's outputs y, which are held still. For an
        array, both are functions of the indices of an entry.
        """
        from .update import updates

        found = None if self.loss is not None else run(updates, self._task, timeout=self._timeout)
        return found and {as_declared(one): type(parts)(*map(self._shown, parts)) for one, parts in found.items()}

    @cached_property
    def contracts(self) -> Verdict:
        """Whether the contraction is nonnegative for all p and all q that are positive on the model's support."""
        from .verdicts.nonnegativity import contracts
        from .verdicts.posed import as_posed

        return self._verdict(as_posed, contracts, self._task, timeout=self._timeout)

    @cached_property
    def strict(self) -> Verdict:
        """Whether, over the same pairs, the contraction is 0 only at p = q."""
        from .verdicts.posed import as_posed
        from .verdicts.strictness import strict

        return self._verdict(as_posed, strict, self._task, timeout=self._timeout)

    def validate(self, timeout: float | None = DEFAULT_TIMEOUT) -> Verdict:
        """Compare the loss with the contraction itself, computed numerically for data from outside the model."""
        from .validation import validate

        if self.loss is None:
            return Verdict("unknown", f"there is no loss to validate: {self.reason}")
        where = self._outcome.where & on_sizes(self._outcome.conditions, self._task)
        return self._verdict(validate, self._task, self._outcome.loss, where, timeout=timeout)

    def estimator(self, timeout: float | None = DEFAULT_TIMEOUT) -> dict[sp.Expr, sp.Expr] | None:
        """The minimiser of the mean loss, as ``{parameter: expression in Mean(f)}``, if a closed form is found."""
        from .statistics.estimator import estimator

        if self.loss is None or self._task.covariates:
            return None
        found = run(estimator, self._task, self._outcome.loss, self._outcome.where, timeout=timeout)
        return found and {self._shown(one): self._shown(value) for one, value in found.items()}

    def latex(self) -> str:
        """The derivation, as the body of a LaTeX document."""
        return self.derivation.latex()

    def to_notebook(self, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write the derivation as a Jupyter notebook."""
        return self.derivation.to_notebook(path, overwrite)

    def certificate(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the proof of the derivation's theorem for ``mkc recheck``."""
        return certify(self.derivation.theorem, self.derivation.unchecked, path, overwrite)

    def source(self, backend: str = "numpy", *, draws: int | None = None) -> str:
        """Standalone code for the function that ``lambdify`` gives, in "numpy", "torch" or "jax"."""
        from ..export import source

        return source(self._exported(draws), backend, draws=draws)

    def lambdify(self, backend: str = "numpy", *, draws: int | None = None) -> Callable[..., Any]:
        """``f(data, **parameters by name)``, which gives one loss for each row.

        With ``draws``, ``f(data, rng, **parameters by name)`` is an unbiased draw of that. It takes so many draws a row
        for a mean over noise, and so many random slices for the second derivatives of an undefined energy. Where there
        is only an ``update``, the gradient of ``f`` is the practical one of contrastive divergence.
        """
        from ..export import lambdify

        return lambdify(self._exported(draws), backend, draws=draws)

    def _exported(self, draws: object) -> Loss:
        from .update import contrast

        if draws is None or self.loss is not None:
            return self._loss
        if (found := run(contrast, self._task, timeout=self._timeout)) is None:
            raise InputError(f"no draw is unbiased, since this objective has no per-sample loss: {self.reason}")
        return found

    def fit(
        self,
        data: object,
        weights: object = None,
        start: object = None,
        fixed: object = None,
        *,
        l1: object = None,
        l2: object = None,
        groups: object = None,
        noise: object = None,
        timeout: float | None = FIT_TIMEOUT,
    ) -> "Fit":
        """Minimise the mean loss. ``weights`` are frequencies, and ``fixed`` gives the known constants their values.

        ``l1`` and ``l2`` are penalties by parameter. The errors allow for dependence within each of the ``groups``.
        Under a Mixture, the mean over the rows of ``noise`` takes the place of the integral over its noise.
        """
        from ..fitting import fit

        doubts = tuple(condition.text for condition in self._outcome.conditions if condition.is_open)
        options = {"l1": l1, "l2": l2, "groups": groups, "noise": noise}
        return fit(self._loss, data, weights, start, fixed, timeout=timeout, doubts=doubts, **options)

    def asymptotic_variance(self, timeout: float | None = DEFAULT_TIMEOUT) -> sp.ImmutableMatrix:
        """The sandwich covariance of √n (estimate - truth) under the model, in the order of ``parameters``."""
        from .statistics.asymptotics import asymptotic_variance

        return run(asymptotic_variance, self._of_a_whole_law(), timeout=timeout)

    def efficiency(self, timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
        """For each parameter, the asymptotic variance of maximum likelihood over that of this estimator."""
        from .statistics.asymptotics import efficiency

        return run(efficiency, self._of_a_whole_law(), timeout=timeout)

    def _of_a_whole_law(self) -> Loss:
        if self._task.covariates:
            raise InputError(
                "this variance needs the law of the covariates, which the model leaves open: see fit.stderr"
            )
        return self._loss

    @cached_property
    def _loss(self) -> Loss:
        if self._outcome.loss is None:
            raise InputError(f"this objective has no per-sample loss: {self.reason}{self._pointer_to_update()}")
        return run(_described, self._task, self._outcome, timeout=self._timeout)

    def _pointer_to_update(self) -> str:
        with suppress(Inconclusive):
            if self.update:
                return ". Its .update has the gradient, which lambdify(backend, draws=1) follows"
        return ""

    @staticmethod
    def _verdict(decide: Callable[..., Verdict], *arguments: Any, timeout: float | None) -> Verdict:
        try:
            return run(decide, *arguments, timeout=timeout)
        except (Inconclusive, TooLarge) as error:
            return Verdict("unknown", str(error))

    @printable
    def __repr__(self) -> str:
        reason = f", reason={self.reason!r}" if self.reason else ""
        return f"Objective(loss={self.loss}, partition={self.partition!r}{reason})"

    def _repr_latex_(self) -> str | None:
        return None if self.loss is None else rf"$\displaystyle \ell = {latex(self.loss)}$"
