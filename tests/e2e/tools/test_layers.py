"""CI's check of the direction of includes and imports, on small trees of its own."""

import subprocess
import sys

import pytest
from daemons import CHECKOUT

CHECK = CHECKOUT / ".ci/layers.py"
PYTHON = "client/python/griddle"
OTHER_FILES = [
    "proto/base/list.h",
    "daemon/engine/engine.h",
    "daemon/engine/internal.h",
    "client/cli/run/run.h",
    f"{PYTHON}/__init__.py",
    f"{PYTHON}/_base/locks.py",
    f"{PYTHON}/_ops/scan.py",
]

pytestmark = pytest.mark.skipif(not CHECK.exists(), reason="needs a checkout")


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("daemon/lower/new.c", '#include "proto/base/list.h"', None),
        ("daemon/lower/new.c", '#include "daemon/engine/engine.h"', "new.c:1: daemon/lower/ may"),
        ("daemon/lower/new.c", '\n#include "../engine/engine.h"', "new.c:2: daemon/lower/ may"),
        ("daemon/loop/new.c", '#include "daemon/engine/engine.h"', None),
        ("daemon/loop/new.c", '#include "daemon/engine/internal.h"', "not use daemon/engine/int"),
        ("cuda/sort/new.cu", "#include <daemon/engine/engine.h>", "cuda/ may not use"),
        ("client/cli/text/new.c", '#include "run/run.h"', "may not use client/cli/run/run.h"),
        ("daemon/lower/new/new.c", "", "missing from the table"),
        (f"{PYTHON}/_ops/new.py", "import os\nfrom griddle._base import locks", None),
        (f"{PYTHON}/_transport/new.py", "from griddle._ops.scan import scan", "_ops/scan.py"),
        (f"{PYTHON}/_transport/new.py", "def f():\n    from .._ops import scan", "_ops/scan.py"),
        (f"{PYTHON}/_transport/new.py", "import griddle", "griddle/__init__.py"),
        (f"{PYTHON}/new/new.py", "", "missing from the table"),
    ],
)
def test_only_lower_layers_may_be_used(tmp_path, file, text, fault):
    for name, contents in (dict.fromkeys(OTHER_FILES, "") | {file: text}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(contents)
    done = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True)
    assert done.returncode == bool(fault), done.stdout + done.stderr
    assert (fault or " 0 faults") in done.stdout


def test_finding_no_file_is_a_failure(tmp_path):
    assert subprocess.run([sys.executable, CHECK, tmp_path]).returncode == 1
