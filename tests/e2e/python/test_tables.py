"""The Python package's generated copy of the daemon's tables."""

import subprocess
from pathlib import Path

import griddle
from harness import PROGRAMS

PACKAGE = Path(griddle.__file__).parent


def test_the_tables_are_those_of_the_daemon():
    program, module = PROGRAMS / "python-tables", PACKAGE / "_base/tables.py"
    is_fresh = subprocess.check_output([program], text=True) == module.read_text()
    assert is_fresh, f"the module is stale; regenerate it with: {program} > {module}"
