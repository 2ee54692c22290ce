"""A certificate's statements as the evaluator of tests/kernel reads them, with neither checker nor sympy."""

from contextlib import suppress
from functools import cache
from types import SimpleNamespace

from tests.kernel.model import Model, OutOfReach, mp

KINDS = {
    "sum": "Add",
    "product": "Mul",
    "power": "Pow",
    "for_all": "ForAll",
    "almost_all": "AlmostAll",
    "nonnegative": "NonNegative",
    "nonzero": "NonZero",
    **{
        tag: tag.capitalize()
        for tag in "abs coord delta int deriv lim axis between steps points euclidean eq ge gt in splits".split()  # noqa: SIM905
    },
    **{tag: tag.capitalize() for tag in ("positive", "integrable", "smooth", "dominated")},
}
BINDERS = "int", "deriv", "lim", "for_all", "almost_all"
CONSTANTS = {"pi": "Pi", "E": "Exp1", "oo": "Infinity", "-oo": "NegativeInfinity"}
SIGNS = {"+": "positive", "-": "negative", "0+": "nonnegative", "-0": "nonpositive", "-+": "nonzero"}


class Node:
    is_Rational = is_Integer = is_Symbol = False

    def __init__(self, *args, **fields):
        self.args = args
        vars(self).update(fields)


class AppliedUndef(Node):
    pass


@cache
def kind(name, base=Node):
    return type(name, (base,), {})


@cache
def symbol(name, sort, signs):
    facts = {fact: True for fact in (sort, SIGNS.get(signs)) if fact}
    return kind("Symbol")(is_Symbol=True, name=name, assumptions0=facts)


def decoded(table):
    nodes = []
    for tag, *parts in table:
        if tag == "number":
            p, q = (int(part, 16) if isinstance(part, str) else part for part in parts)
            node = kind("Rational")(is_Rational=True, is_Integer=p % q == 0, p=p, q=q)
        elif tag == "constant":
            node = kind(CONSTANTS.get(parts[0], parts[0]))()
        elif tag == "symbol":
            node = symbol(*parts)
        elif tag == "along":
            node = kind("Along")(*parts)
        elif tag == "apply":
            node = kind(parts[0], AppliedUndef)(*(nodes[part] for part in parts[1:]))
        elif tag == "space":
            node = kind("Space")(SimpleNamespace(name=parts[0]), *(nodes[part] for part in parts[1:]))
        else:
            order = [parts[1], parts[0], *parts[2:]] if tag in BINDERS else parts
            node = kind(KINDS.get(tag, tag))(*(nodes[part] for part in order))
        nodes.append(node)
    return nodes


def models(count, seed):
    """Half of them lean to positive values, which meet more hypotheses."""
    for number in range(count):
        model = Model(f"{seed} {number}")
        model.tolerance = mp.mpf("1e-22")  # there is no quadrature, and a loose equation would let a square pass for 0
        if number % 2:
            model.pools = _Everywhere((0.5, 0.5, 1, 1, 2, 3) if number % 4 == 1 else (0, 0.5, 1, 2))
        yield model


class _Everywhere:
    def __init__(self, values):
        self.values = values

    def get(self, name, default):
        return self.values


def counterexample(certificate, count, seed=0):
    """The draws of a model in which the first theorem's hypotheses are true and its conclusion is false, or None."""
    nodes, theorem = decoded(certificate["terms"]), certificate["theorems"][0]
    stated = SimpleNamespace(
        hypotheses=[nodes[place] for place in theorem["hypotheses"]], conclusion=nodes[theorem["conclusion"]]
    )
    for model in models(count, seed):
        with suppress(OutOfReach, IndexError):  # the second: no value of the pool meets a symbol's declaration
            if model.refutes(stated):
                return model.drawn or {"no draws": None}
    return None
