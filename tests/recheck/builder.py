"""Certificates from formulas in Python's syntax, such as ``All(x, p(x) >= 0, X)``.

X, Y, W, A and B are spaces; n and m are integers, K a positive one, ev an even one; pos is positive. Any other name is
a variable, or a function if it is called.
"""

import ast
import json
from dataclasses import dataclass
from fractions import Fraction

DECLARED = {"n": ("integer", "-0+"), "m": ("integer", "-0+"), "K": ("integer", "+"), "ev": ("even", "-0+")}
DECLARED |= {"pos": ("real", "+"), "neg": ("real", "-")}
FUNCTIONS = """log exp abs sin cos tan atan sinh cosh tanh asinh erf erfc gamma loggamma factorial coord delta
    uppergamma lowergamma expint besseli besselk polygamma binomial beta zeta axis points between steps euclidean
    splits positive nonnegative nonzero integrable smooth dominated eq ge gt"""
KINDS = {name: name for name in FUNCTIONS.split()} | {"Int": "int", "All": "for_all", "Almost": "almost_all"}
KINDS |= {"Deriv": "deriv", "Lim": "lim", "Sum": "sum", "Product": "product"}
NAMED = {"pi": ["constant", "pi"], "E": ["constant", "E"], "oo": ["constant", "oo"], "both": ["along", 0]}
NAMED |= {"right": ["along", 1], "left": ["along", -1]}
WORDS = {"kind", "name"}  # the arguments that are strings, not terms


@dataclass
class Step:
    rule: str
    conclusion: str
    hypotheses: list
    arguments: dict


def premises(value):
    if isinstance(value, list | tuple):
        return [premise for item in value for premise in premises(item)]
    return [value] if isinstance(value, Step) else []


def step(rule, conclusion, *conditions, drop=(), **arguments):
    """A step that keeps the hypotheses of its premises, but for those to drop, and adds some conditions."""
    kept = [h for premise in premises(list(arguments.values())) for h in premise.hypotheses if h not in drop]
    return Step(rule, conclusion, [*kept, *conditions], arguments)


def given(proposition):
    return Step("assume", proposition, [proposition], {"proposition": proposition})


def algebra(goal, *conditions, using=(), rewrites=(), factors=()):
    return step("algebra", goal, *conditions, goal=goal, using=using, rewrites=rewrites, factors=factors)


class Writer:
    def __init__(self):
        self.terms, self.steps = [], []

    def add(self, *node):
        if list(node) not in self.terms:
            self.terms.append(list(node))
        return self.terms.index(list(node))

    def number(self, value):
        return self.add("number", *Fraction(value).as_integer_ratio())

    def term(self, source):
        tree = ast.parse(source, mode="eval").body if isinstance(source, str) else source
        match tree:
            case ast.Constant(value):
                return self.number(value)
            case ast.Name("R"):
                return self.term("between(-oo, oo)")
            case ast.Name(name) if name in NAMED or name in "XYWAB":
                return self.add(*NAMED.get(name, ["space", name]))
            case ast.Name(name):
                return self.add("symbol", name, *DECLARED.get(name, ("real", "-0+")))
            case ast.UnaryOp(ast.USub(), ast.Name("oo")):
                return self.add("constant", "-oo")
            case ast.UnaryOp(ast.USub(), operand):
                return self.add("product", self.number(-1), self.term(operand))
            case ast.BinOp(left, ast.Div(), ast.Constant(value)) if value:
                return self.add("product", self.term(left), self.number(1 / Fraction(value)))
            case ast.BinOp(left, operator, right):
                a, b, kind = self.term(left), self.term(right), type(operator)
                b = self.add("product", self.number(-1), b) if kind is ast.Sub else b
                b = self.add("power", b, self.number(-1)) if kind is ast.Div else b
                return self.add({ast.Add: "sum", ast.Sub: "sum", ast.Pow: "power"}.get(kind, "product"), a, b)
            case ast.Compare(left, [ast.Gt() | ast.GtE() | ast.NotEq() as sign], [ast.Constant(0)]):
                kind = {ast.Gt: "positive", ast.GtE: "nonnegative", ast.NotEq: "nonzero"}[type(sign)]
                return self.add(kind, self.term(left))
            case ast.Compare(left, [relation], [right]):
                kind = {ast.Eq: "eq", ast.Gt: "gt", ast.GtE: "ge", ast.In: "in"}[type(relation)]
                return self.add(kind, self.term(left), self.term(right))
            case ast.Call(ast.Name("D"), [x, body]):
                return self.add("deriv", self.term(x), self.term(body), self.term("both"), self.term(x))
            case ast.Call(ast.Name(name), parts):
                head = [KINDS[name]] if name in KINDS else ["space" if name == "S" else "apply", name]
                return self.add(*head, *map(self.term, parts))
        raise ValueError(ast.unparse(tree))

    def argument(self, value):
        if isinstance(value, list | tuple):
            return [self.argument(item) for item in value]
        if isinstance(value, Step):
            return {"step": self.step(value)}
        return {"term": self.term(value)} if isinstance(value, str) else value

    def step(self, step):
        arguments = {name: v if name in WORDS else self.argument(v) for name, v in step.arguments.items()}
        claim = {"hypotheses": [self.term(h) for h in step.hypotheses], "conclusion": self.term(step.conclusion)}
        self.steps.append({"rule": step.rule, "arguments": arguments, **claim})
        return len(self.steps) - 1


def data(last, title="A title"):
    writer = Writer()
    place = writer.step(last)
    theorem = {key: writer.steps[place][key] for key in ("hypotheses", "conclusion")} | {"title": title, "step": place}
    head = {"format": "mkc-certificate", "version": 1, "title": title}
    return head | {"terms": writer.terms, "steps": writer.steps, "theorems": [theorem]}


def text(last, title="A title"):
    return json.dumps(data(last, title))
