"""The module of a loss that draws, or that takes derivatives of an undefined energy."""

import sympy as sp

from ...derivation.loss import Loss
from ...derivation.noise.entry_laws import Undrawable
from ...derivation.noise.means import Domain
from ...errors import InputError
from ...notation import computed_in
from ...terms import free
from ..code.inputs import LossInputs
from ..code.modules import module
from ..code.program import checked, index_limits
from ..code.tensors import rows_in
from ..lowered.lowering import Lowering, name_of
from .batches import MOST_AXES, Batch, Column
from .means import sampled_value
from .walks import change_over_walks

_RNG = {
    "numpy": "a numpy.random.Generator",
    "torch": "a torch.Generator, or None for the global one",
    "jax": "a JAX key",
}
_OF_A_LOSS = "An unbiased draw of the loss of each row of the data, from {draws} draws or slices a row."
_OF_WALKS = """Contrastive divergence: for each row x, log q(y) - log q(x), averaged over {draws} draws y of the kernel.

Its gradient is the practical one of contrastive divergence, and its value is no loss. No gradient passes through the
draws, which drops the way in which they move with the parameters. The kernel is taken to leave the model as it is."""


def write_in_batches(loss: Loss, backend: str, draws: int | None) -> str:
    """With ``draws``, its function takes ``rng`` after the data."""
    steps = {step: None for walk in loss.walks for _, step in walk.steps}
    terms = sp.Tuple(loss.term, *(sp.Tuple(one.weight, *(over[1:] for over in one.ranges)) for one in loss.walks))
    terms += tuple(sp.Tuple(step.log_density, *step.outputs.values()) for step in steps)
    if computed := computed_in(terms):
        raise InputError(f"no code is written for {computed[0]}: write a Gaussian model by its precision")
    lowering, model = Lowering(loss, terms=terms), loss.model
    symbols, limits = {one: lowering.symbol(one) for one in model.quantities}, index_limits(lowering)
    if draws and "rng" in map(name_of, model.quantities.keys() - model.supports.keys()):
        raise InputError("a symbol of this loss is named rng, which is the name of the generator: rename it")
    used = {symbol for one, symbol in symbols.items() if terms.has(one) and _is_free(one, terms)}
    inputs = LossInputs(lowering, backend, 1, MOST_AXES, used.union(*map(free, limits.values())))
    graph, emitter = inputs.graph, inputs.emitter
    columns = graph.argument("columns", graph.root, 0)
    inputs.bind_columns(columns)
    inputs.bind_parameters(is_public=True)
    data = {
        x: Column(Domain.of(support.typed, *model.quantities[x].origin), emitter.bound[symbols[x]])
        for x, support in model.supports.items()
    }
    batch = Batch(lowering, emitter, backend, rows_in(graph, columns), data)
    try:
        value = change_over_walks(batch, draws) if draws and loss.walks else sampled_value(batch, loss.term, draws)
    except Undrawable as error:
        raise InputError(f"the noise cannot be drawn, since {error}") from None
    rows = graph.function("rows", graph.root, columns, checked(value, limits, lowering, emitter), bare=True)
    width = f"{draws or 1} * data.shape[1]" + " ** 2" * terms.has(sp.Derivative)
    keeps_type = bool(draws) and backend != "torch"
    body = graph.lines(graph.value(f"each_row({{}}, data, {width})" + ".astype(given_type)" * keeps_type, rows))
    docstring, *preamble = inputs.preamble(is_public=True, needs_upright=any("upright" in line for line in body))
    if draws:
        text = (_OF_WALKS if loss.walks else _OF_A_LOSS).format(draws=draws)
        docstring = f'"""{text}\n\n``rng`` is {_RNG[backend]}. Parameters are passed by name.\n"""'
        preamble = ["rng = random_source(rng)", *["given_type = type_of(data, parameters)"] * keeps_type, *preamble]
        preamble += ["data = data.astype(given_type)"] * (backend == "jax")
    preamble += ["check_rows_apart(parameters)"] * (backend == "torch" and terms.has(sp.Derivative))
    return module([*docstring.splitlines(), *preamble], body, graph.constants, backend, takes_rng=bool(draws))


def _is_free(quantity: sp.Basic, terms: sp.Basic) -> bool:
    """The index of a sum may have the name of a constant."""
    return not isinstance(quantity, sp.Symbol) or quantity in free(terms)
