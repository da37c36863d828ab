"""Imports point one way, from the command line down to plain data."""

import ast
import graphlib
from pathlib import Path

import diarlib

PACKAGE = Path(diarlib.__file__).parent
STAGES = "features", "vad", "embedding", "clustering", "resegmentation"
LAYERS = [
    {"__main__", "__init__"},
    {"cli"},
    {"batch"},
    {"api", "result"},
    {"display"},
    {"io", "resources", "training", "evaluation", "pipelines"},
    set(STAGES),
    {"models"},
    {"annotation", "errors", "frames", "types", "version"},
]
PATHS = {".".join(p.relative_to(PACKAGE).with_suffix("").parts): p for p in PACKAGE.rglob("*.py")}


def list_imports(path):
    """Yield the qualified name of everything that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def resolve_module(name):
    """Return the module of diarlib in which an imported name is looked up."""
    parts = name.split(".")[1:]
    candidates = parts, [*parts, "__init__"], parts[:-1], [*parts[:-1], "__init__"]
    return next(module for module in map(".".join, candidates) if module in PATHS)


def get_root(name):
    return name.split(".")[0]


DEPENDENCIES = {
    module: {resolve_module(name) for name in list_imports(path) if get_root(name) == "diarlib"}
    for module, path in PATHS.items()
}
EDGES = [(module, target) for module, targets in DEPENDENCIES.items() for target in targets]


def test_no_module_imports_higher_layer():
    depths = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
    assert [(a, b) for a, b in EDGES if depths[get_root(b)] < depths[get_root(a)]] == []


def test_no_stage_imports_later_stage():
    later_stages = {stage: STAGES[index + 1 :] for index, stage in enumerate(STAGES)}
    assert [(a, b) for a, b in EDGES if get_root(b) in later_stages.get(get_root(a), ())] == []


def test_import_graph_is_acyclic():
    assert set(graphlib.TopologicalSorter(DEPENDENCIES).static_order()) == set(PATHS)


def test_package_root_has_at_most_ten_modules():
    assert len(list(PACKAGE.glob("*.py"))) <= 10


def test_only_display_imports_plotting_libraries():
    importers = {
        get_root(module)
        for module, path in PATHS.items()
        if {"matplotlib", "ipywidgets", "PIL"} & set(map(get_root, list_imports(path)))
    }
    assert importers == {"display"}
