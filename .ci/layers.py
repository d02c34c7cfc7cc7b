"""Checks that C and CUDA files include, and Python files import, only from the layers below them.

Usage: layers.py [CHECKOUT]"""

import ast
import functools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

SOURCE_FOLDERS = ["proto", "daemon", "cuda", "client"]
PACKAGE = "client/python/griddle/"

# Each layer, and what it may use. With another layer it may also use all that that one may.
# A name that ends in a slash means the files directly in that folder, and one with no suffix means
# a source with its header. A file belongs to the layer that names it most exactly.
LAYERS = {
    "proto/base/": [],
    "proto/job/": ["proto/base/"],
    "proto/wire/": ["proto/job/"],
    "proto/text/": ["proto/job/"],
    "daemon/evaluation": ["proto/job/"],
    "daemon/steps/": ["proto/job/"],
    "daemon/backend": ["daemon/evaluation", "daemon/steps/"],
    "daemon/items/": ["daemon/backend"],
    "daemon/cpu/": ["daemon/items/"],
    "cuda/": ["daemon/items/"],
    "daemon/": ["daemon/backend", "proto/wire/"],
    "daemon/lower/": ["daemon/", "daemon/items/"],
    "daemon/lower/ops/": ["daemon/lower/"],
    "daemon/plan_list": ["daemon/lower/"],
    "daemon/engine/": ["daemon/lower/", "daemon/plan_list"],
    "daemon/store/": ["daemon/"],
    "daemon/loop/": ["daemon/lower/", "daemon/store/", "daemon/engine/engine.h"],
    "daemon/warm": ["daemon/lower/", "daemon/engine/engine.h"],
    "daemon/main": ["daemon/loop/", "daemon/warm", "daemon/plan_list"],
    "client/include/": [],
    "client/examples/": ["client/include/"],
    "client/lib/transport/": ["client/include/", "proto/wire/"],
    "client/lib/requests/": ["client/lib/transport/"],
    "client/lib/memory/": ["client/lib/requests/"],
    "client/lib/tasks/": ["client/lib/memory/"],
    "client/lib/reconnecting/": ["client/lib/tasks/"],
    "client/lib/public/": ["client/lib/reconnecting/", "proto/text/"],
    "client/cli/util/": ["client/include/", "proto/wire/", "proto/text/"],
    "client/cli/format/": ["client/cli/util/"],
    "client/cli/text/": ["client/cli/format/"],
    "client/cli/plot/": ["client/cli/text/"],
    "client/cli/run/": ["client/cli/plot/", "client/lib/public/"],
    "client/cli/args/": ["client/cli/run/"],
    "client/cli/commands/": ["client/cli/args/"],
    PACKAGE + "_base/": [],
    PACKAGE + "_timing": [PACKAGE + "_base/"],
    PACKAGE + "errors": [PACKAGE + "_timing"],
    PACKAGE + "_transport/": [PACKAGE + "errors"],
    PACKAGE + "_client": [PACKAGE + "_transport/"],
    # The one use of a higher layer: DeviceArray.get and __copy__ run jobs, and import that late.
    PACKAGE + "_arrays": [PACKAGE + "_client", PACKAGE + "_ops/resident.py"],
    PACKAGE + "_jobs/": [PACKAGE + "_arrays"],
    PACKAGE + "_expressions/": [PACKAGE + "_base/"],
    PACKAGE + "_ops/": [PACKAGE + "_jobs/", PACKAGE + "_expressions/"],
    PACKAGE: [PACKAGE + "_ops/"],
    PACKAGE + "dask/": [PACKAGE],
}

# These count as part of another layer, and so may use it and be used by it.
PARTS = {
    **{f"cuda/{name}/": "cuda/" for name in ["runtime", "scan", "sort", "fft", "move"]},
    **{f"cuda/{name}/": "cuda/" for name in ["map", "reduce", "scatter", "top", "group"]},
    "cuda/sort/partition/": "cuda/",
    "cuda/sort/stable/": "cuda/",
    PACKAGE + "_signals": PACKAGE + "_arrays",
}

# Where the compiler looks for an include, after the folder of the file that has it.
INCLUDE_FOLDERS = ["", "client/include", "client/cli"]


def layer_of(file: str) -> str | None:
    path = PurePosixPath(file)
    for name in (str(path.with_suffix("")), f"{path.parent}/"):
        if name in LAYERS or name in PARTS:
            return PARTS.get(name, name)
    return None


@functools.cache
def usable_by(layer: str) -> set[str]:
    """Layers, and single files of other layers."""
    return {layer}.union(*map(usable_by, LAYERS.get(layer, [])))


def includes_of(root: Path, file: str) -> Iterator[tuple[int, str]]:
    """Yields each line that includes a file of the project, with that file."""
    for number, line in enumerate((root / file).read_text().splitlines(), 1):
        if found := re.match(r'\s*#\s*include\s*["<](.+?)[">]', line):
            folders = [os.path.dirname(file), *INCLUDE_FOLDERS]
            paths = [os.path.normpath(os.path.join(folder, found[1])) for folder in folders]
            yield from [(number, path) for path in paths if (root / path).is_file()][:1]


def imports_of(root: Path, file: str) -> Iterator[tuple[int, str]]:
    """The same for Python. An import inside a function counts too."""
    for node in ast.walk(ast.parse((root / file).read_text())):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start = PurePosixPath(PACKAGE).parent
        if isinstance(node, ast.ImportFrom):
            if node.level:
                start = PurePosixPath(file).parents[node.level - 1]
            start /= (node.module or "").replace(".", "/")
        for alias in node.names:
            # What is imported from a package may be a module, or a name in its __init__.py.
            modules = [start / alias.name.replace(".", "/"), start]
            paths = [f"{module}{end}" for module in modules for end in (".py", "/__init__.py")]
            yield from [(node.lineno, path) for path in paths if (root / path).is_file()][:1]


def faults_of(root: Path, file: str) -> Iterator[str]:
    layer = layer_of(file)
    if layer is None:
        yield f"{file}: its folder is missing from the table in .ci/layers.py"
        return
    for line, used in (imports_of if file.endswith(".py") else includes_of)(root, file):
        if not {used, layer_of(used)} & usable_by(layer):
            yield f"{file}:{line}: {layer} may not use {used}"


def main(root: Path) -> int:
    files = sorted(
        str(path.relative_to(root))
        for folder in SOURCE_FOLDERS
        for path in (root / folder).rglob("*")
        if path.suffix in (".c", ".cc", ".h", ".cu", ".cuh", ".py")
    )
    faults = dict.fromkeys(fault for file in files for fault in faults_of(root, file))
    print(*faults, f"{len(files)} files, {len(faults)} faults", sep="\n")
    return 1 if faults or not files else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]))
