"""What the table of cases says of one operation."""

import dataclasses
from collections.abc import Callable, Sequence

import oracle

from operations.draw import Draw


@dataclasses.dataclass
class Row:
    answer: Callable
    dtypes: Sequence[str]
    cases: Sequence[Callable[[Draw], dict]]
    # Cases that can be cut, and so must run on data that is larger than the device.
    cut_cases: Sequence[Callable[[Draw], dict]] = ()
    # Whether it is cut even if it would fit, since that is quicker.
    pipelines: bool = False
    # Whether a small job may share a launch, and the shortcut step that some cases should reach.
    batches: bool = True
    shortcut: str | None = None
    # The clients that do not offer the operation.
    not_in: Sequence[str] = ()
    # Whether the dtypes and places take turns, where trying them all would take too long.
    is_sampled: bool = False
    # Takes a result, the answer and the job.
    compare: Callable = lambda actual, expected, _: oracle.assert_same(actual, expected)
