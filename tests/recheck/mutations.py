"""Small changes to a certificate, each made so that the file stays well formed and consistent with itself."""

from copy import deepcopy

from tests.recheck.judge import BINDERS

_NAMED = "apply", "space"
_LEAVES = "number", "constant", "symbol", "along"
_ALIKE = [
    ["eq", "ge", "gt"],
    ["positive", "nonnegative", "nonzero"],
    ["for_all", "almost_all"],
    ["sum", "product"],
    ["log", "exp", "abs"],
    ["between", "steps"],
]
_NUMBERS = "number", "symbol", "apply", "sum", "product", "power", "log", "exp", "abs", "int", "delta"


def slots(node):
    """The positions in a node that hold other nodes."""
    return range(0) if node[0] in _LEAVES else range(1 + (node[0] in _NAMED), len(node))


def references(value, key):
    """Each {"term": n} or {"step": n} in an argument."""
    if isinstance(value, dict) and isinstance(value.get(key), int):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references(item, key)


def _reached(roots, below):
    found, pending = set(), list(roots)
    while pending:
        if (place := pending.pop()) not in found:
            found.add(place)
            pending += below(place)
    return sorted(found)


def ancestors(steps, last):
    return _reached([last], lambda place: [one["step"] for one in references(steps[place]["arguments"], "step")])


def terms_of(table, *steps):
    roots = [place for step in steps for place in (step["conclusion"], *step["hypotheses"])]
    roots += [one["term"] for step in steps for one in references(step["arguments"], "term")]
    return _reached(roots, lambda place: [table[place][slot] for slot in slots(table[place])])


def stating(table, steps):
    """The certificate whose theorem is the last of these steps."""
    last = {key: steps[-1][key] for key in ("hypotheses", "conclusion")}
    theorem = {"title": "", **last, "step": len(steps) - 1}
    return {
        "format": "mkc-certificate",
        "version": 1,
        "title": "",
        "theorems": [theorem],
        "terms": table,
        "steps": steps,
    }


def cut_at(certificate, last):
    """A copy with only what one step rests on."""
    places = {old: new for new, old in enumerate(ancestors(certificate["steps"], last))}
    steps = deepcopy([certificate["steps"][old] for old in places])
    nodes = {old: new for new, old in enumerate(terms_of(certificate["terms"], *steps))}
    table = [list(certificate["terms"][old]) for old in nodes]
    for node in table:
        for slot in slots(node):
            node[slot] = nodes[node[slot]]
    for step in steps:
        step |= {"conclusion": nodes[step["conclusion"]], "hypotheses": [nodes[one] for one in step["hypotheses"]]}
        for key, renumbered in ("term", nodes), ("step", places):
            for reference in references(step["arguments"], key):
                reference[key] = renumbered[reference[key]]
    return stating(table, steps)


def _changed(rng, table, place):
    """A node like the one at that place, made of nodes that come before it."""
    node = list(table[place])
    earlier = [n for n in range(place) if table[n][0] in _NUMBERS]
    symbols = [n for n in earlier if table[n][0] == "symbol"]
    if node[0] == "number" and isinstance(node[1], int):
        return ["number", rng.choice([-node[1], node[1] + node[2], 0]), node[2]]
    if node[0] == "symbol":
        return [*node[:2], rng.choice([node[2], "real"]), rng.choice(["-0+", "0+"])]
    if node[0] in BINDERS and symbols and rng.random() < 0.5:
        return [node[0], rng.choice(symbols), *node[2:]]
    if (alike := next((tags for tags in _ALIKE if node[0] in tags), None)) and rng.random() < 0.6:
        return [rng.choice([tag for tag in alike if tag != node[0]]), *node[1:]]
    if numbers := [slot for slot in slots(node) if table[node[slot]][0] in _NUMBERS]:
        if len(numbers) == 2 and node[0] not in ("sum", "product") and rng.random() < 0.5:
            node[numbers[0]], node[numbers[1]] = node[numbers[1]], node[numbers[0]]
        else:
            node[rng.choice(numbers)] = rng.choice(earlier)
    return node


def _rebuilt(rng, table, root):
    """A copy of a term with one node changed, or negated. Whatever else holds that node keeps the old one."""
    node = list(table[root])
    if (inner := list(slots(node))) and rng.random() < 0.7:
        slot = rng.choice(inner)
        node[slot] = _rebuilt(rng, table, node[slot])
    elif node[0] in _NUMBERS and rng.random() < 0.5:
        table.append(["number", -1, 1])
        node = ["product", len(table) - 1, root]
    else:
        node = _changed(rng, table, root)
    table.append(node)
    return len(table) - 1


def everywhere(rng, table, steps):
    """One node changes in all the steps at once, so that they still match one another."""
    place = rng.choice(terms_of(table, steps[-1]))
    table[place] = _changed(rng, table, place)


def conclusion(rng, table, steps):
    old, new = steps[-1]["conclusion"], _rebuilt(rng, table, steps[-1]["conclusion"])
    steps[-1]["conclusion"] = new
    for reference in references(steps[-1]["arguments"], "term"):
        reference["term"] = new if reference["term"] == old else reference["term"]


def hypothesis(rng, table, steps):
    if listed := steps[-1]["hypotheses"]:
        place = rng.randrange(len(listed))
        listed[place] = _rebuilt(rng, table, listed[place])


def dropped(rng, table, steps):
    """A hypothesis goes, from the last step or from all of them."""
    if listed := steps[-1]["hypotheses"]:
        gone = rng.choice(listed)
        for step in steps[rng.choice([0, -1]) :]:
            step["hypotheses"] = [one for one in step["hypotheses"] if one != gone]


def premise(rng, table, steps):
    """The last step leans on another step, or on one that assumes a changed statement."""
    if found := list(references(steps[-1]["arguments"], "step")):
        reference = rng.choice(found)
        if rng.random() < 0.3:
            reference["step"] = rng.randrange(len(steps) - 1)
            return
        new = _rebuilt(rng, table, steps[reference["step"]]["conclusion"])
        steps.insert(
            -1, {"rule": "assume", "arguments": {"proposition": {"term": new}}, "hypotheses": [new], "conclusion": new}
        )
        reference["step"] = len(steps) - 2
        steps[-1]["hypotheses"].append(new)


def argument(rng, table, steps):
    arguments = steps[-1]["arguments"]
    if flags := [name for name, value in arguments.items() if isinstance(value, bool)]:
        flag = rng.choice(flags)
        arguments[flag] = not arguments[flag]
    elif found := list(references(arguments, "term")):
        reference = rng.choice(found)
        reference["term"] = _rebuilt(rng, table, reference["term"])
    conclusion(rng, table, steps)


MUTATIONS = everywhere, everywhere, conclusion, conclusion, hypothesis, dropped, dropped, premise, argument


def mutant(rng, certificate):
    table, steps = deepcopy((certificate["terms"], certificate["steps"]))
    for _ in range(rng.choice([1, 1, 2])):
        rng.choice(MUTATIONS)(rng, table, steps)
    return stating(table, steps)
