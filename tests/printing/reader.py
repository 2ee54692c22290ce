"""Reads a printed formula as a mathematician would, into a function of the values of its letters.

A sum reaches over the rest of its product, and an integral to its differential. A derivative takes the next factor.
A logarithm without brackets takes every factor up to the next logarithm or derivative. In text, a slash divides by the
next factor alone, and nothing may follow the divisor. An integral and a derivative stand for fixed linear formulas.
"""

import math
import re

TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\.\.|d/d|log|exp|sin|abs|[a-zA-Z]'*|\d+|\S")
SPELLINGS = {"\\log": "log", "\\exp": "exp", "\\sin": "sin", "\\sum": "Σ", "\\int": "∫", "\\cdot": "·"}
CLOSERS = {None, "+", "-", ")", "}", "d", "..", "\\right", ","}
FUNCTIONS = {"exp": math.exp, "sin": math.sin, "abs": abs, "f": lambda t: 1 + t * t / 3}


def integral(body, lo, hi):
    return (hi - lo) * (body(lo + (hi - lo) / 5) + 2 * body(lo + (hi - lo) * 0.7)) / 3


def derivative(body, at):
    return (body(at + 0.25) - body(at)) * 4


def read(printed):
    printed = re.sub(r"\\frac\{d\}\{d\{(\w'*)\}\}|(?:\\partial|∂)_\{?(\w'*)\}?", r" d/d \1\2 ", printed)
    printed = re.sub(r"\\left\(", "(", printed).replace("\\right)", ")").replace("\\,", " ")
    reader = Reader([SPELLINGS.get(token, token) for token in TOKEN.findall(printed)])
    formula = reader.total()
    assert reader.next is None, f"{reader.tokens} is left over"
    return formula


class Reader:
    def __init__(self, tokens):
        self.tokens, self.in_bars = tokens, False

    @property
    def next(self):
        return self.tokens[0] if self.tokens else None

    def take(self, *expected):
        for token in expected:
            assert self.tokens.pop(0) == token
        return None if expected else self.tokens.pop(0)

    def takes(self, token):
        return self.next == token and bool(self.take())

    def total(self):
        terms = [(-1 if self.takes("-") else 1, self.product())]
        while self.next in ("+", "-"):
            terms.append((1 if self.take() == "+" else -1, self.product()))
        return lambda at: sum(sign * term(at) for sign, term in terms)

    def is_at_an_end(self):
        return self.next in CLOSERS or (self.next == "|" and self.in_bars)

    def product(self, until=()):
        factors = [self.factor()]
        while not self.is_at_an_end() and self.next not in until:
            if self.takes("/"):
                divisor = self.factor()
                assert self.is_at_an_end(), "it is unclear where a divisor ends"
                factors.append(lambda at, divisor=divisor: 1 / divisor(at))
            elif not self.takes("·"):
                factors.append(self.factor())
        return lambda at: math.prod(factor(at) for factor in factors)

    def group(self, opening="{", closing="}"):
        self.take(opening)
        outer, self.in_bars = self.in_bars, opening == "|"
        inside = self.total()
        self.in_bars = outer
        self.take(closing)
        return inside

    def ends(self):
        """After the lower end has begun: ``a}^{b}``, or ``a..b}``."""
        lo = self.total()
        self.take("..") if self.next == ".." else self.take("}", "^", "{")
        hi = self.total()
        self.take("}")
        return lo, hi

    def factor(self):
        if self.takes("Σ"):
            self.take("_", "{")
            var, _, (lo, hi), body = self.take(), self.take("="), self.ends(), self.product()
            return lambda at: sum(body(at | {var: n}) for n in range(round(lo(at)), round(hi(at)) + 1))
        if self.takes("∫"):
            _, (lo, hi), body, _, var = self.take("_", "{"), self.ends(), self.product(), self.take("d"), self.take()
            return lambda at: integral(lambda t: body(at | {var: t}), lo(at), hi(at))
        if self.takes("d/d"):
            var, body = self.take(), self.factor()
            return lambda at: derivative(lambda t: body(at | {var: t}), at[var])
        if self.takes("log"):
            argument = self.group("(", ")") if self.next == "(" else self.product(until=("log", "d/d"))
            return lambda at: math.log(argument(at))
        base = self.atom()
        if self.next in ("²", "³"):
            order = 2 if self.take() == "²" else 3
            return lambda at: base(at) ** order
        if self.takes("^"):
            exponent = self.atom()
            return lambda at: math.pow(base(at), exponent(at))
        return base

    def atom(self):
        if self.next in ("(", "{", "|"):
            opening = self.next
            inside = self.group(opening, {"(": ")", "{": "}", "|": "|"}[opening])
            return (lambda at: abs(inside(at))) if opening == "|" else inside
        token = self.take()
        if token == "\\left":
            _, inside, _ = self.take("|"), self.group(), self.take("\\right", "|")
            return lambda at: abs(inside(at))
        if token == "\\frac":
            above, below = self.group(), self.group()
            return lambda at: above(at) / below(at)
        if token in ("\\sqrt", "√"):
            order = (int(self.take()), self.take("]"))[0] if self.takes("[") else 2
            radicand = self.atom()
            return lambda at: math.pow(radicand(at), 1 / order)
        if token in FUNCTIONS:
            exponent = self.group() if self.takes("^") else lambda at: 1
            argument = self.atom()
            return lambda at: math.pow(FUNCTIONS[token](argument(at)), exponent(at))
        if token.isdigit():
            return lambda at: int(token)
        assert token[0].isalpha(), f"{token} starts no factor"
        return lambda at: math.e if token in ("e", "E") else at[token]
