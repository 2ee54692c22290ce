"""The shape of the package, read from its source. ``lint-imports`` holds the order of the layers."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1] / "mkc_symbolic"
TREES = {path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8")) for path in sorted(ROOT.rglob("*.py"))}
FOR_USERS = "export/runtime", "report/tutorials"  # copied into users' programs, so they see only the public names
NODES = {path: list(ast.walk(tree)) for path, tree in TREES.items()}


def nodes(kind, outside=()):
    """Each node of that kind with its file, but for the files and folders named."""
    paths = (path for path in NODES if not any(map(path.is_relative_to, outside)))
    return [(path, node) for path in paths for node in NODES[path] if isinstance(node, kind)]


def spelling(node):
    return {getattr(node, field, None) for field in ("id", "attr", "name")} - {None}


def names(tree):
    return {name for node in ast.walk(tree) for name in spelling(node)}


def assert_none(found):
    places = " ".join(f"{path}:{node.lineno}" for path, node in found)
    assert not places, places


def subclasses(kinds, classes):
    children = {node.name for _, node in classes if any(kinds & names(base) for base in node.bases)}
    return children and children | subclasses(children - kinds, classes)


def classes_asked_about(node):
    if isinstance(node, ast.MatchClass):
        return names(node.cls)
    if isinstance(node, ast.Compare):
        return names(node) if names(node) & {"type", "__class__"} else set()
    return names(node.args[1]) if spelling(node.func) in ({"isinstance"}, {"issubclass"}) else set()


def test_only_operators_ask_which_operator_they_have():
    kinds = subclasses({"Operator", "Rule"}, nodes(ast.ClassDef))
    assert {"Diffusion", "Lumping"} <= kinds
    tests = nodes(ast.Call | ast.MatchClass | ast.Compare, outside=["operators"])
    assert_none((path, node) for path, node in tests if classes_asked_about(node) & kinds)


def test_no_folder_is_a_heap():
    sizes = Counter(str(path.parent) for path in TREES if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}


def test_the_claims_of_each_lemma_point_to_its_proof():
    for number in "12345":
        (claims,) = ROOT.parent.glob(f"proofs/*_lemma{number}.py")
        cited = re.findall(r"mkc_symbolic/(\S+\.py)", ast.get_docstring(ast.parse(claims.read_text(encoding="utf-8"))))
        assert cited and all(Path(file) in TREES and re.search(rf"/lemma[\d_]*{number}", file) for file in cited)


def test_only_supports_name_a_support():
    kinds = subclasses({"Support"}, nodes(ast.ClassDef)) - {"Scalar"} | {"Circle"}
    assert {"Power", "WholeNumbers"} <= kinds
    mentions = nodes(ast.Name | ast.Attribute | ast.alias, outside=["supports", *FOR_USERS])
    assert_none((path, node) for path, node in mentions if spelling(node) & kinds)


def test_no_two_classes_share_a_name():
    counts = Counter(node.name for _, node in nodes(ast.ClassDef, outside=FOR_USERS) if node.name[0] != "_")
    assert [name for name, count in counts.items() if count > 1] == []


def test_few_annotations_are_a_bare_any():
    found = [getattr(node, field, None) for _, node in nodes(ast.AST) for field in ("annotation", "returns")]
    annotations = [one for one in found if one is not None]
    assert sum(spelling(one) == {"Any"} for one in annotations) < len(annotations) / 10


def imported_at_run_time(path, tree):
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            home = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for name in node.names:
                places = (file for stem in (home / name.name, home) for file in (stem / "__init__.py", f"{stem}.py"))
                yield next(Path(file) for file in places if Path(file) in TREES)
        elif not (isinstance(node, ast.If) and "TYPE_CHECKING" in names(node.test)):
            yield from imported_at_run_time(path, node)


def test_no_import_runs_in_a_circle_even_inside_a_function():
    imports = {path: set(imported_at_run_time(path, tree)) for path, tree in TREES.items()}
    assert Path("fitting/estimation.py") in imports[Path("fitting/__init__.py")]
    TopologicalSorter(imports).prepare()


def test_every_budget_has_a_name_in_the_limits():
    calls = [(path, node) for path, node in nodes(ast.Call) if spelling(node.func) & {"within", "attempt", "paced"}]
    limits = names(TREES[Path("limits.py")])
    assert len(calls) > 20

    def is_own_number(term):
        return isinstance(term, ast.Constant) or any(name.isupper() and name not in limits for name in names(term))

    def budgets(call):
        steps = [] if spelling(call.func) == {"attempt"} else call.args[:1]
        return [*steps, *(keyword.value for keyword in call.keywords if keyword.arg == "seconds")]

    assert_none((path, call) for path, call in calls if any(map(is_own_number, budgets(call))))
