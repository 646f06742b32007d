"""Data flows one way, so no module or folder imports one that imports it back."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from tests.stack import ROOT


def imports():
    """Pairs of dotted names as tuples: a module, and one of ours that it imports."""
    for path in (path for package in ("exporter", "detectors") for path in (ROOT / package).rglob("*.py")):
        module = tuple(part for part in path.relative_to(ROOT).with_suffix("").parts if part != "__init__")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(("exporter", "detectors")):
                for name in node.names:
                    parts = (*node.module.split("."), name.name)
                    is_module = ROOT.joinpath(*parts).with_suffix(".py").exists()
                    yield module, parts if is_module else parts[:-1]


@pytest.mark.parametrize("depth", [1, 2, 9], ids=["packages", "folders of the exporter", "modules"])
def test_there_is_no_circle(depth):
    graph = defaultdict(set)
    for module, imported in imports():
        if module[:depth] != imported[:depth] and (depth != 2 or module[0] == "exporter"):
            graph[module[:depth]].add(imported[:depth])
    assert list(TopologicalSorter(graph).static_order())
