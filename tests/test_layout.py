"""Our starters use only what anyone's can, and no two files import each other."""

import ast
import dataclasses
import inspect
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT / top).with_suffix("").parts).removesuffix(".__init__"): path
    for top in ("framework", "starters")
    for path in sorted((ROOT / top).rglob("*.py"))
}
PUBLIC = [
    name
    for name, path in FILES.items()
    if name.count(".") < 2 and "._" not in name and "__all__" in path.read_text()
]


STARTERS = {name: path for name, path in FILES.items() if name.startswith("mainspring_starters.")}
STARTERS |= {f"acme.{path.stem}": path for path in ROOT.glob("tests/outside_starter/*/*.py")}


def imports_in(module):
    """Each module that it imports from, with the name. Those for types alone count too."""
    for node in ast.walk(ast.parse((FILES | STARTERS)[module].read_text())):
        if isinstance(node, ast.ImportFrom) and node.module in FILES:
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names if alias.name in FILES)


def starter_of(module):
    return module.split(".")[:2]


def test_a_starter_imports_only_exported_names_from_outside_itself():
    unexported = [
        f"{module}: {source}.{name}"
        for module in STARTERS
        for source, name in imports_in(module)
        if starter_of(source) != starter_of(module) and f"{source}.{name}" not in PUBLIC
        if source not in PUBLIC or name not in (None, *import_module(source).__all__)
    ]
    assert unexported == []


def test_no_two_files_import_each_other():
    def imported(source, name):
        return f"{source}.{name}" if f"{source}.{name}" in FILES else source

    # The starters' index loads each one only when it is named.
    modules = FILES.keys() - {"mainspring_starters"}
    graph = {module: {imported(*each) for each in imports_in(module)} for module in modules}
    assert len([*TopologicalSorter(graph).static_order()]) >= len(modules)


@pytest.mark.parametrize("package", PUBLIC)
def test_every_exported_class_and_function_has_a_docstring(package):
    module = import_module(package)
    exported = [(name, getattr(module, name)) for name in module.__all__]
    assert [name for name, value in exported if lacks_a_docstring(value)] == []


def lacks_a_docstring(value):
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        return False
    generated = dataclasses.is_dataclass(value) and value.__doc__.startswith(f"{value.__name__}(")
    return generated or not value.__doc__
