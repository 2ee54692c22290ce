"""Whatever the input, `confirm` returns or raises `Rejected`, and remembers nothing."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from mkc_symbolic.recheck import Rejected, confirm, limits, terms
from tests.recheck.builder import algebra, data, given, step, text
from tests.recheck.examples import RIGHT, TRUSTED
from tests.seeds import seeds

GOOD = text(algebra("a + b == b + a"))
SAMPLES = [text(last) for last in RIGHT + TRUSTED]
JUNK = [None, True, 0, 1, 2, 3, -1, 10**9, "", "oo", "sum", "\ud800", [], {}, [[]], {"term": 0}, {"step": 0}]


def refused(certificate, cause):
    with pytest.raises(Rejected, match=cause):
        confirm(certificate if isinstance(certificate, str | bytes) else json.dumps(certificate))


def with_nodes(*nodes):
    """A certificate whose node 0 is the variable a."""
    certificate = data(given("a > 0"))
    return certificate | {"terms": [*certificate["terms"], *nodes]}


def test_a_byte_order_mark_and_indentation_are_fine():
    assert confirm(b"\xef\xbb\xbf" + json.dumps(json.loads(GOOD), indent=2).encode()).steps == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "unknown version 2"),
        ('"version": 1', '"version": true', "'version' is missing or of the wrong type"),
        ('"version": 1', '"version": 1.0', "not whole"),
        ('"version": 1', '"version": NaN', "not whole"),
        ('"version": 1', '"version": 1, "version": 1', "same key twice"),
        ('"version": 1', '"version": 1, "axioms": []', "'axioms' is unknown"),
        ('"version": 1', '"version": ' + "9" * 5000, "long number"),
        ("mkc-certificate", "other", "not an mkc-certificate"),
        ('"algebra"', '"magic"', r"step 0 \(magic\): unknown rule"),
        ('"algebra"', '"need"', "unknown rule"),
        ('"algebra"', '"_branches"', "unknown rule"),
        ('"using"', '"abusing"', "'abusing' is unknown"),
        ('"using": [], ', "", "'using' is missing"),
        ('"rewrites": []', '"rewrites": [{"step": 0}]', "earlier entry"),
        ('"step": 0', '"step": -1', "theorem 1: -1 is not the place"),
        ('"step": 0', '"step": false', "wrong type"),
    ],
)
def test_a_fault_of_the_format_is_named(old, new, cause):
    assert old in GOOD
    refused(GOOD.replace(old, new), cause)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([["sum", 0, 2]], "earlier entry"),
        ([["sum", 0, True]], "earlier entry"),
        ([["sum", 0, 1]], "do not suit"),
        ([["log", 0, 0]], "do not suit"),
        ([["constant", "oo"], ["sum", 0, 2]], "do not suit"),
        ([["constant", "oo"], ["between", 2, 2]], "do not suit"),
        ([["integrable", 0]], "does not suit"),
        ([["dominated", 0]], "does not suit"),
        ([["number", 1, 0]], "malformed"),
        ([["number", True, 1]], "malformed"),
        ([["number", "0x" + "f" * 20_000, 1]], "bits in a number"),
        ([["constant", "I"]], "unknown"),
        *(([[kind, 0]], "unknown") for kind in ("ln", "valued", "floor", "bound", "zero", "nonempty", "along_")),
        ([["symbol", "a", "real", "+"]], "two meanings"),
        ([["apply", "a", 0]], "two meanings"),
        ([["apply", "f", 0], ["apply", "f", 0, 0]], "two meanings"),
        ([["symbol", "b", "real", ""]], "malformed signs"),
        *(([["symbol", name, "real", "+"]], "not a name") for name in ("#0", "", "a b", "b\n", "b) = (c")),
        ([["symbol", "k", "integer", "-0+"], ["space", "X"], ["int", 2, 2, 3]], "plainly real"),
        ([["symbol", f"s{n}", "real", "+"] for n in range(2001)], "names"),
        ([["exp", 0], *(["exp", n] for n in range(2, 300))], "levels in a term"),
        ([["exp", 0], *(["power", n, n] for n in range(2, 60))], "written out"),
        ([["exp", 0], *(["sum", n, n] for n in range(2, 60))], "written out"),
    ],
)
def test_a_faulty_node_is_named(nodes, cause):
    refused(with_nodes(*nodes), cause)


def test_a_theorem_says_no_more_than_its_step():
    certificate = data(step("nonzero", "u != 0", "u > 0", term="u", negative=False))
    (theorem,) = certificate["theorems"]
    refused(certificate | {"theorems": [theorem | {"hypotheses": []}]}, "does not state")
    refused(certificate | {"theorems": [theorem | {"conclusion": theorem["hypotheses"][0]}]}, "another conclusion")
    refused(certificate | {"theorems": []}, "no theorem")


def test_size_is_limited():
    refused(b" " * (limits.LIMITS["bytes"] + 1), "bytes")
    refused("[" * 100_000, "levels of JSON")
    refused('"\\' * 100_000, "not JSON")
    refused(b"\xff", "UTF-8")
    refused(with_nodes(*[["exp", 0]] * 100_000), "nodes")
    refused(text(algebra("(a + 1)**1000000 == 0")), "to write out")
    refused(text(algebra("2**(2**100) == 0")), "bits in a number")
    total = "Int(k, k, steps(0, 10**12))"
    refused(text(step("write_out", f"{total} == 0", integral=total)), "to write out")


def test_work_is_limited(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "units of work", 50_000)
    refused(text(algebra("(a + b + c + d + e)**500 == 0")), r"step 0 \(algebra\): past the limit of 50,000 units")
    assert confirm(GOOD).steps == 1


def test_the_deepest_term_is_checked_and_printed():
    tower = [["apply", "f", 0], *(["apply", "f", n] for n in range(2, 240))]
    certificate = with_nodes(*tower, ["sum", 240, 240], ["number", 2, 1], ["product", 242, 240], ["eq", 241, 243])
    arguments, claim = {"goal": {"term": 244}, "using": [], "rewrites": [], "factors": []}, {"conclusion": 244}
    certificate["steps"] = [{"rule": "algebra", "arguments": arguments, "hypotheses": [], **claim}]
    certificate["theorems"][0] |= claim
    assert str(confirm(json.dumps(certificate))).count("f(") == 3 * 239


def test_nothing_is_kept_between_certificates():
    frames, wrong = sys.getrecursionlimit(), text(step("sign", "pos > 0", goal="pos > 0"))
    first = confirm(wrong)
    refused(wrong.replace('"+"', '"-0+"'), "do not give")
    assert "positive real pos" in str(first) and terms.TERMS == [] and sys.getrecursionlimit() == frames
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda one: str(confirm(one)), SAMPLES)) == [str(confirm(one)) for one in SAMPLES]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("seed", seeds(4))
def test_mutants_raise_nothing_else(seed):
    random, rejected = Random(seed), 0
    for sample in SAMPLES * 3:
        certificate, raw = json.loads(sample), bytearray(sample.encode())
        for _ in range(random.randint(1, 2)):
            holder, key = random.choice(list(places(certificate)))
            near = type(holder[key]) is int and random.random() < 0.8
            holder[key] = (
                random.randint(0, max(holder[key], 1)) if near else json.loads(json.dumps(random.choice(JUNK)))
            )
        raw[random.randrange(len(raw))] = random.randrange(256)
        for mutant in json.dumps(certificate), bytes(raw), sample[: random.randrange(len(sample))]:
            rejected += 1
            with suppress(Rejected):
                str(confirm(mutant))
                rejected -= 1
    assert rejected > 7 * len(SAMPLES)


@pytest.mark.parametrize("seed", seeds(2))
def test_any_term_as_any_argument_raises_nothing_else(seed):
    random, rejected = Random(seed), 0
    for sample in SAMPLES * 8:
        certificate = json.loads(sample)
        holder, key = random.choice(
            [place for place in places(certificate["steps"]) if place[1] in ("term", "conclusion")]
        )
        holder[key] = random.randrange(len(certificate["terms"]))
        try:
            confirm(json.dumps(certificate))
        except Rejected:
            rejected += 1
    assert rejected > 5 * len(SAMPLES)


def test_the_manual_has_each_limit():
    manual = (Path(__file__).parents[2] / "docs" / "certificates.md").read_text(encoding="utf-8")
    assert [what for what, most in limits.LIMITS.items() if f"| {what} | {most:,} |" not in manual] == []
