"""The Python package's generated tables, and the direction of its imports."""

import ast
import subprocess
from pathlib import Path

import griddle
from harness import PROGRAMS

PACKAGE = Path(griddle.__file__).parent
#: From the bottom. Any other module is above them all.
LAYERS = [
    "_base",
    "_timing",
    "errors",
    "_transport",
    "_client",
    "_signals",
    "_arrays",
    "_jobs",
    "_ops",
]


def test_the_tables_are_those_of_the_daemon():
    program, module = PROGRAMS / "python-tables", PACKAGE / "_base/tables.py"
    is_fresh = subprocess.check_output([program], text=True) == module.read_text()
    assert is_fresh, f"the module is stale; regenerate it with: {program} > {module}"


def height_of(name):
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def test_a_module_imports_only_from_its_own_layer_and_those_below():
    """Imports within functions and for type checkers are exempt: a method of a resident array has
    to reach the operations."""
    for path in PACKAGE.rglob("*.py"):
        height = height_of(path.relative_to(PACKAGE).with_suffix("").parts[0])
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "griddle":
                layer = node.module.partition(".")[2].partition(".")[0] or node.names[0].name
                assert height_of(layer) <= height, f"{path} imports {node.module}"
