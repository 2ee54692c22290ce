"""Check a whole certificate, and report what it proves."""

from inspect import Parameter, signature
from typing import Any, NamedTuple

from .calculus_rules import CalculusRules
from .inference import Inference
from .integral_rules import IntegralRules
from .limits import Rejected, limit, require, spend, workspace
from .logic_rules import LogicRules
from .printing import one_line, statement
from .reading import Entails, NodeReader, earlier, fields, is_variable, load, sort
from .trusted_rules import TrustedRules

_METHODS = [(f, *item) for f in (LogicRules, IntegralRules, CalculusRules, TrustedRules) for item in vars(f).items()]
RULES = {name: (f, dict([*signature(rule).parameters.items()][1:])) for f, name, rule in _METHODS if name[0] != "_"}


class TrustedStep(NamedTuple):
    rule: str
    sequent: Entails

    @property
    def statement(self) -> str:
        return "; ".join(statement(self.sequent))


class Confirmation(NamedTuple):
    title: str
    steps: int
    trusted: tuple[TrustedStep, ...]
    theorems: tuple[tuple[str, Entails, tuple[TrustedStep, ...]], ...]

    def __str__(self) -> str:
        lines = [f'Certificate, with the unchecked title "{self.title}"']
        for place, (title, sequent, trusted) in enumerate(self.theorems, 1):
            lines.append(f'  Theorem {place}, with the unchecked title "{title}"')
            lines += [f"    given, taken on trust ({step.rule}): {step.statement}" for step in trusted]
            lines += [f"    {line}" for line in statement(sequent)]
        return "\n".join([*lines, f"  Steps: {self.steps:,}. Taken on trust: {len(self.trusted)}."])


def _place(data: Any, key: str) -> object:
    return data[key] if type(data) is dict and len(data) == 1 and key in data else fields(data, **{key: int})[key]


class ProofReader(NodeReader):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[tuple[Entails, int]] = []  # each with the trusted steps that it rests on, as bits
        self.trusted, self.rests_on, self.size = dict[TrustedStep, int](), 0, 0
        self.theorems: list[tuple[str, Entails, tuple[TrustedStep, ...]]] = []

    def argument(self, data: Any, wanted: Any, inference: Inference) -> object:
        """Read an argument as the annotation of a rule asks."""
        origin, inner = getattr(wanted, "__origin__", None), getattr(wanted, "__args__", [])
        if type(None) in inner:
            return None if data is None else self.argument(data, inner[0], inference)
        if origin in (list, tuple):
            require(type(data) is list and (origin is list or len(data) == len(inner)), "a list or pair is expected")
            return [self.argument(item, inner[n % len(inner)], inference) for n, item in enumerate(data)]
        if wanted is int or wanted is bool or wanted is str:
            require(type(data) is wanted, f"{wanted.__name__} is expected")
            return data
        if (sorts := getattr(wanted, "__metadata__", ["rs"])[0]) == "premise" or wanted is Entails:
            premise, rests_on = earlier(self.steps, _place(data, "step"))
            self.rests_on |= rests_on
            spend(1 + len(premise.hypotheses) // 8)
            return premise if wanted is Entails else inference.use(premise)
        term = earlier(self.terms, _place(data, "term"))
        require(is_variable(term) if sorts == "variable" else sort(term) in sorts, "an argument is of the wrong sort")
        return term

    def step(self, data: object) -> tuple[Entails, int]:
        step = fields(data, rule=str, arguments=dict, hypotheses=list, conclusion=int)
        require(step["rule"] in RULES, "unknown rule")
        (family, wanted), given, stated, self.rests_on = RULES[step["rule"]], step["arguments"], self.sequent(step), 0
        for name in (*given, *wanted):
            if name not in wanted or (name not in given and wanted[name].default is Parameter.empty):
                raise Rejected(f"the argument {name!a:.40} is {'unknown' if name in given else 'missing'}")
        inference = family(stated)
        arguments = {name: self.argument(given[name], wanted[name].annotation, inference) for name in given}
        truth, *conditions = getattr(inference, step["rule"])(**arguments)
        inference.need(*conditions)
        inference.conclude(truth, stated.conclusion)
        if inference.trusted:
            bit = 1 << limit("steps on trust", len(self.trusted) + 1)
            self.rests_on |= self.trusted.setdefault(TrustedStep(step["rule"], stated), bit)
        return stated, self.rests_on

    def theorem(self, data: object) -> tuple[str, Entails, tuple[TrustedStep, ...]]:
        theorem = fields(data, title=str, hypotheses=list, conclusion=int, step=int)
        stated, (proved, rests_on) = self.sequent(theorem), earlier(self.steps, theorem["step"])
        require(stated.conclusion is proved.conclusion, "its step has another conclusion")
        require({*proved.hypotheses} <= {*stated.hypotheses}, "its step has a hypothesis that it does not state")
        trusted = tuple(step for step, bit in self.trusted.items() if bit & rests_on)
        terms = [term for facts, goal in (stated, *(step.sequent for step in trusted)) for term in (*facts, goal)]
        self.size = limit("nodes to print", self.size + sum(term.size for term in terms))
        return one_line(theorem["title"]), stated, trusted


def confirm(text: str | bytes) -> Confirmation:
    """What a certificate proves. Raises `Rejected` unless every step of it is right."""
    with workspace():
        data, reader = load(text), ProofReader()
        require(data["theorems"], "there is no theorem")
        for key, what in ("terms", "node"), ("steps", "step"), ("theorems", "theorem"):
            limit(f"{what}s", len(data[key]))
            for place, entry in enumerate(data[key], what == "theorem"):
                try:
                    getattr(reader, key).append(getattr(reader, what)(entry))
                except (Rejected, RecursionError) as error:
                    rule = f" ({one_line(str(entry['rule'])):.40})" if type(entry) is dict and "rule" in entry else ""
                    raise Rejected(f"{what} {place}{rule}: {error}") from None
        trusted = tuple(dict.fromkeys(step for theorem in reader.theorems for step in theorem[2]))
        return Confirmation(one_line(data["title"]), len(reader.steps), trusted, tuple(reader.theorems))
