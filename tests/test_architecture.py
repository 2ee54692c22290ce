"""The shape of the package, read from its source. ``lint-imports`` holds the order of the layers."""

import ast
import re
from collections import Counter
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
