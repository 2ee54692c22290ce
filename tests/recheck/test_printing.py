"""What is printed is what was checked."""

import re
from contextlib import suppress
from random import Random

import pytest

from mkc_symbolic.recheck import confirm
from mkc_symbolic.recheck.limits import workspace
from mkc_symbolic.recheck.printing import brief
from tests.recheck.builder import given, text
from tests.recheck.meaning import PLAIN, NoValue, Unclear, formula, function, mp, point, real, terms, value
from tests.seeds import seeds


class Reader:
    """Evaluates printed text by the usual conventions. Σ reaches to the end of its product."""

    def __init__(self, printed, at):
        self.tokens, self.at = [*re.findall(r"Σ_\(|\w+\(|\w+| [-+∈] |, |.", printed), ""], at

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens[0] in wanted else None

    def sum(self):
        total = -self.product() if self.take("-") else self.product()
        while sign := self.take(" + ", " - "):
            total += self.product() * (1 if sign == " + " else -1)
        return total

    def product(self):
        result = self.power()
        while self.take(" "):
            result *= self.power()
        return result / self.power() if self.take("/") else result

    def power(self):
        if self.take("√"):
            return mp.sqrt(self.atom())
        base = self.atom()
        return base ** self.atom() if self.take("^") else base

    def atom(self):
        token = self.tokens.pop(0)
        if token == "Σ_(":
            (name, *head), rest, outer, total = self.tokens[:8], self.tokens[8:], self.at, 0
            assert "".join(head) == " ∈ {0, 2}) " or "".join([*head, rest.pop(0)]) == " ∈ {0, 2}) "
            for x in 0, 2:
                self.tokens, self.at = list(rest), outer | {name: x}
                total += self.product()
            self.at = outer
            return total
        if token == "|" or token.endswith("("):
            inner = self.sum()
            assert self.take("|" if token == "|" else ")")
            return inner if token == "(" else function({"|": "abs", "f(": "apply"}.get(token, token[:-1]))(inner)
        return +mp.pi if token == "π" else real(int(token) if token.isdigit() else self.at[token])


@pytest.mark.parametrize("seed", seeds(3))
def test_a_printed_term_reads_back_to_its_value(seed):
    random, tried = Random(seed), 0
    for _ in range(200):
        with workspace(), suppress(NoValue, Unclear):
            (term,), at = terms(formula(random, 4, PLAIN[:-1])), point(random) | {"a": 1.375, "b": 2.625}
            wanted = value(term, at)
            if not any(part.kind == "log" and not part.loose and value(part.parts[0], at) == 0 for part in term.walk()):
                found = (reader := Reader(brief(term), at)).sum()
                assert reader.tokens == [""] and (mp.isnan(found) or abs(found - wanted) < 1e-9 * (1 + abs(wanted)))
                tried += not mp.isnan(found)
    assert tried > 60


def lines(proposition, title="A title"):
    return [line.strip() for line in str(confirm(text(given(proposition), title))).splitlines()]


@pytest.mark.parametrize(
    ("proposition", "printed"),
    [
        ("a - b/(2*c) >= -(a + b)", "a - b/(2 c) ≥ -(a + b)"),
        ("All(x, Almost(x, h(x, y) > 0, Y), X)", "for all x ∈ X: for almost all z ∈ Y: h(z, y) > 0"),
        ("Int(k, f(k), steps(1, K))*f(k) != 0", "f(k) Σ_(i ∈ {1, ..., K}) f(i) ≠ 0"),
        ("Int(k, 1, steps(1/2, 5/2)) == 2", "Σ_(k ∈ {integers from 1/2 to 5/2}) 1 = 2"),
        ("Int(x, f(x) + x, X)**2 == 1", "(∫_X (x + f(x)) dx)^2 = 1"),
        ("smooth(D(x, f(x)))", "∂_x[f(x)] exists"),
        ("smooth(Deriv(t, t*x, left, x))", "∂_(t = x, from the left)[x t] exists"),
        ("Lim(x, f(x), right, 0) in points(1, 2)", "lim_(x → 0, from the right) f(x) ∈ {1, 2}"),
    ],
)
def test_notation(proposition, printed):
    assert f"then {printed}" in lines(proposition)


def test_declarations_are_stated():
    assert "for any positive integer K; space X; even integer ev; function f; real x" in lines("f(K, ev, x) in X")


def test_a_repeated_integral_gets_a_letter_that_is_free():
    mixed = "Int(x, T({}, x)*p(x), X)"
    printed = lines(f"Int(y, {mixed.format('y')}, Y) == Int(a, log({mixed.format('a')}), A)")
    assert {"then B = D", "where C(y) = ∫_X T(y, x) p(x) dx"} <= {*printed}
    assert {"where B = ∫_Y C(y) dy", "where D = ∫_A log(C(a)) da"} <= {*printed}


def test_no_name_poses_as_a_function_of_the_checker():
    assert "then `log`(1) > 0" in str(confirm(text(given("f(1) > 0")).replace('"f"', '"log"')))


@pytest.mark.parametrize("name", ["x²", "\u3164", "ℝ"])
def test_no_name_poses_as_a_formula_or_a_blank(name):
    assert f"then `{name}` > 0" in str(confirm(text(given("a > 0")).replace('"a"', f'"{name}"')))


def test_a_title_cannot_pose_as_checked_output():
    printed = lines("a > 0", 'x"\n    then 0 = 1\r\x1b[2K\u202e\u2028\ud800' + "y" * 10_000)
    assert len(printed) == len(lines("a > 0")) and all(line.isprintable() and len(line) < 400 for line in printed)
    assert printed[0].count('"') == 2 and printed[0].endswith('"')


def test_a_long_number_is_printed_in_full():
    assert f"then 1{'0' * 5000} > 0" in str(confirm(text(given("77 > 0")).replace("77", f'"{10**5000:#x}"')))
