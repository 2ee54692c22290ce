"""From the text of a certificate to terms. Whatever the format does not allow is refused."""

import json
import re
from fractions import Fraction
from typing import Any, NamedTuple

from .limits import Rejected, limit, require
from .terms import BINDERS, Term, bind, make, node, small

# The sort of each node, and a pattern for those of its parts: real, space, direction, proposition, -∞ or ∞.
_KINDS = {"sum product apply": "r r*", "zeta": "r rr?", "int": "r rrs", "deriv": "r rrdr", "lim": "r rrd[r<>]"}
_KINDS["log exp abs sin cos tan atan sinh cosh tanh asinh erf erfc gamma loggamma factorial"] = "r r"
_KINDS["power coord delta uppergamma lowergamma expint besseli besselk polygamma binomial beta"] = "r rr"
_KINDS |= {"axis": "d rr", "along": "d -", "space points": "s r*", "between steps": "s [r<][r>]", "euclidean": "s r"}
_KINDS |= {"eq ge gt": "p rr", "in": "p rs", "splits": "p sr", "for_all almost_all": "p rps"}
_KINDS["positive nonnegative nonzero integrable smooth dominated"] = "p r"
GRAMMAR = {kind: rule.split() for kinds, rule in _KINDS.items() for kind in kinds.split()}
PATTERNS = {kind: re.compile(rule[1]) for kind, rule in GRAMMAR.items()}
PROPOSITIONS = {kind for kind, rule in GRAMMAR.items() if rule[0] == "p"}
FRAMES = {"integrable": "int .*", "smooth": "(deriv|lim) .*", "dominated": "deriv int", "splits": "int int"}
CONSTANTS, DIGITS = ("pi", "E", "EulerGamma", "Catalan", "GoldenRatio"), str.maketrans("123456789", "0" * 9)


class Entails(NamedTuple):
    hypotheses: tuple[Term, ...]
    conclusion: Term


def sort(term: Term) -> str:
    return "<>"[term.value > 0] if term.infinite else GRAMMAR.get(term.kind, "r")[0]


def is_variable(term: Term) -> bool:
    return term.kind == "symbol" and term.declared == ("real", "-0+")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    require(len(result := dict(pairs)) == len(pairs), "an object has the same key twice")
    return result


def load(text: str | bytes) -> dict[str, Any]:
    limit("bytes", len(text))
    try:
        text, depth = (text if isinstance(text, str) else text.decode()).removeprefix("\ufeff"), 0
        bare = re.sub(r'"(?:[^"\\]++|\\.)*+"?', "", text)  # measured first, since the JSON reader has no limits
        for run in re.findall(r"[\[{]+|[\]}]+", bare):
            depth = limit("levels of JSON", depth + (len(run) if run[0] in "[{" else -len(run)))
        require("0" * 20 not in (bare := bare.translate(DIGITS)), "a long number must be written as a string")
        data = json.loads(text, object_pairs_hook=_object)
    except ValueError as error:
        raise Rejected(f"not JSON in UTF-8: {error}") from None
    require(not any(mark in bare for mark in ("0.", "0e", "0E", "NaN", "Infinity")), "a number is not whole")
    require(isinstance(data, dict) and data.get("format") == "mkc-certificate", "not an mkc-certificate")
    require(data.get("version") == 1, f"unknown version {data.get('version')!a:.40}: this checker reads version 1")
    return fields(data, format=str, version=int, title=str, terms=list, steps=list, theorems=list)


def fields(data: Any, **types: type) -> dict[str, Any]:
    require(isinstance(data, dict), "an object is expected")
    for key in [key for key in data | types if type(data.get(key)) is not types.get(key)]:
        raise Rejected(f"the key {key!a:.40} is {'missing or of the wrong type' if key in types else 'unknown'}")
    return dict(data)


def earlier(items: list[Any], place: object) -> Any:
    if type(place) is not int or not 0 <= place < len(items):
        raise Rejected(f"{place!a:.40} is not the place of an earlier entry")
    return items[place]


class NodeReader:
    def __init__(self) -> None:
        self.terms, self.meanings = list[Term](), dict[str, object]()

    def declare(self, name: str, *meaning: object) -> str:
        limit("characters in a name", len(name))
        require(name[:1].isalpha() and re.fullmatch(r"[\w']+", name), f"{name!a:.40} is not a name")
        require(self.meanings.setdefault(name, meaning) == meaning, f"the name {name} has two meanings")
        limit("names", len(self.meanings))
        return name

    def integer(self, data: Any) -> int:
        require(type(data) is int or (type(data) is str and re.fullmatch("-?0x[0-9a-f]+", data)), "a malformed number")
        return int(small(data if type(data) is int else int(data, 16)))

    def node(self, data: object) -> Term:
        match data:
            case [str(kind), *places] if kind in GRAMMAR and kind not in ("apply", "space", "along"):
                return self.compound(kind, places, "")
            case ["number", p, q] if self.integer(q) > 0:
                return make("sum", Fraction(self.integer(p), self.integer(q)))
            case ["constant", name] if name in (*CONSTANTS, "oo", "-oo"):
                return node("constant", 0, name) if name in CONSTANTS else node("infinity", 1 if name == "oo" else -1)
            case ["symbol", str(name), "real" | "integer" | "even" | "odd" as kind, str(signs)]:
                require(signs and re.fullmatch(r"-?0?\+?", signs), "malformed signs")
                (symbol := node("symbol", 0, self.declare(name, kind, signs))).declared = kind, signs
                return symbol
            case ["along", side] if type(side) is int and abs(side) <= 1:
                return node("along", side)
            case ["apply" | "space" as kind, str(name), *places]:
                return self.compound(kind, places, self.declare(name, kind, len(places)))
        raise Rejected(f"unknown or malformed: {data!a:.60}")

    def compound(self, kind: str, places: list[object], name: str) -> Term:
        parts: list[Term] = [earlier(self.terms, place) for place in places]
        require(PATTERNS[kind].fullmatch("".join(map(sort, parts))), f"the parts do not suit {kind}")
        shape = f"{parts[-1].kind} {parts[-1].parts[0].kind}" if kind in FRAMES and parts[-1].parts else ""
        require(kind not in FRAMES or re.fullmatch(FRAMES[kind], shape), f"the term does not suit {kind}")
        if kind not in BINDERS:
            return make(kind, *parts, name=name)
        require(is_variable(parts[0]), "a bound variable must be plainly real")
        require(not parts[-1].infinite or parts[2].kind == "along", "a limit along an axis must be at a point")
        (binder := bind(kind, *parts)).hint = parts[0].name
        return binder

    def sequent(self, data: dict[str, Any]) -> Entails:
        conclusion, *hypotheses = terms = [earlier(self.terms, n) for n in (data["conclusion"], *data["hypotheses"])]
        require({term.kind for term in terms} <= PROPOSITIONS, "a hypothesis or conclusion is not a proposition")
        return Entails(tuple(dict.fromkeys(hypotheses)), conclusion)
