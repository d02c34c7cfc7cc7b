"""Times copies of strided views on the device, and prints a Markdown table. Each cell is the
time of a plain copy of as many items over the view's, both by the events around their kernels."""

import argparse
import math
import os
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import griddle
import numpy as np
from measure import await_socket, private_daemon

DTYPES = ["uint8", "int16", "float32", "float64", "complex128"]
ROUNDS = 7
CHECKED_ITEMS = 1000

# A view of NumPy's array or Griddle's, from flat items and the side of a square of them.
View = Callable[[Any, int], Any]


def plane(items: Any, rows: int, columns: int) -> Any:
    return items[: rows * columns].reshape(rows, columns)


VIEWS: dict[str, View] = {
    "transpose of a square": lambda x, side: plane(x, side, side).T,
    "the same, 4 shorter on each side": lambda x, side: plane(x, side - 4, side - 4).T,
    "the same, with odd sides": lambda x, side: plane(x, side - 1, side - 3).T,
    "transpose of 3 columns": lambda x, side: plane(x, side * side // 4, 3).T,
    "transpose of 100 rows": lambda x, side: plane(x, 100, side * side // 128 - 1).T,
    "reversed": lambda x, side: x[::-1],
    "every second item": lambda x, side: x[::2],
    "one row, broadcast": lambda x, side: broadcast(x[:side], side),
}


def broadcast(row: Any, side: int) -> Any:
    library: Any = np if isinstance(row, np.ndarray) else griddle
    return library.broadcast_to(row, (side, side))


def kernel_ns(source: Any, out: Any) -> float:
    times = []
    for _ in range(ROUNDS):
        griddle.copy(source, out=out)
        timing = griddle.last_timing()
        assert timing is not None
        times.append(timing.kernel_ns)
    return statistics.median(times)


def ratios(dtype: str, most_bytes: int) -> list[float]:
    side = 1 << math.isqrt(most_bytes // np.dtype(dtype).itemsize).bit_length() - 1
    rng = np.random.default_rng()
    host = rng.integers(0, 128, side * side, np.uint8).astype(dtype)
    items, room = griddle.put(host), griddle.put(host)
    found = []
    for name, view in VIEWS.items():
        expected = view(host, side)
        count = math.prod(expected.shape)
        plain = kernel_ns(items[:count], room[:count])
        found.append(plain / kernel_ns(view(items, side), room[:count].reshape(expected.shape)))
        places = rng.integers(0, count, CHECKED_ITEMS)
        if not np.array_equal(np.asarray(griddle.take(room, places)), expected.flat[places]):
            raise SystemExit(f"wrong result: {name}, {dtype}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="run moves", description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="use the CPU backend")
    parser.add_argument("--largest", type=int, default=30, metavar="N", help="use up to 2^N bytes")
    options = parser.parse_args()
    if "GRIDDLE_TREE" not in os.environ:
        parser.error("GRIDDLE_TREE must name an installed tree")

    tree = Path(os.environ["GRIDDLE_TREE"])
    with private_daemon(tree, "cpu" if options.cpu else "cuda") as socket, griddle.Client(socket):
        await_socket(socket)
        columns = [ratios(dtype, 1 << options.largest) for dtype in DTYPES]
    print("| view |", " | ".join(f"`{dtype}`" for dtype in DTYPES), "|")
    print("| --- |" + " --: |" * len(DTYPES))
    for name, row in zip(VIEWS, zip(*columns, strict=True), strict=True):
        print(f"| {name} |", " | ".join(f"{ratio:.2f}" for ratio in row), "|")


if __name__ == "__main__":
    main()
