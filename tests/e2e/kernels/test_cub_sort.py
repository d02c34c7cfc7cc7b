"""The sorts through CUB, which the defaults leave few keys to, and `own_kernels = 0` all."""

import numpy as np
import pytest
from operations.test_sort import check_both, keys_with_nans
from oracle import ORDERED, awkward_keys


@pytest.fixture(scope="module")
def library_daemons(daemon_for_each):
    with daemon_for_each(own_kernels=0) as daemon_on:
        yield daemon_on


@pytest.fixture
def libraries(library_daemons, backend):
    with library_daemons(backend).connect() as connection:
        yield connection


@pytest.mark.memcheck
@pytest.mark.parametrize("dtype", ORDERED)
def test_a_long_row_and_several_rows(libraries, dtype):
    for seed, shape in enumerate([100_003, (3, 7001)]):
        for descending in (False, True):
            check_both(libraries, awkward_keys(seed, dtype, shape), descending, "array")


@pytest.mark.parametrize("dtype", [pytest.param("float32", marks=pytest.mark.racecheck), "float64"])
@pytest.mark.parametrize("step", [2, 1013])
def test_nans_among_too_many_keys_to_merge(libraries, dtype, step):
    """With the short step a block finds NaNs in every round; with the long one it skips some."""
    keys = keys_with_nans(step, dtype, (1 << 16) + 1, [np.nan, -np.nan], step)
    check_both(libraries, keys, descending=False, place="array")
