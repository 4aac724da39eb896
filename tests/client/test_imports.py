"""No module, and no package, imports itself by way of others."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import pytest

import pgdep

ROOT = Path(pgdep.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imported_by(path):
    """Imports inside functions, and those for type checking, count like any other."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else node.module


@pytest.mark.parametrize("depth", [None, 2], ids=["modules", "packages"])
def test_imports_form_no_cycle(depth):
    def unit(module):
        return ".".join(module.split(".")[:depth])

    graph = defaultdict(set)
    for module, path in MODULES.items():
        others = {unit(name) for name in imported_by(path) if name in MODULES}
        graph[unit(module)] |= others - {unit(module)}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("pgdep.errors") < order.index("pgdep")
