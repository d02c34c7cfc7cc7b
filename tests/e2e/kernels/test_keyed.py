"""The kernels that fill ledgers and hash keys, with cells that do and do not fit a block."""

import numpy as np
import pytest
from keyed import GROUP_OUTPUTS, check_group, check_histogram, check_scatter, exact_array
from oracle import random_array

pytestmark = [pytest.mark.memcheck]

COUNT = 20_001


def skewed(length):
    """A few places get most of the items."""
    return np.random.default_rng(length).zipf(1.2, COUNT) % length


@pytest.mark.racecheck
@pytest.mark.parametrize(
    ("dtype", "combine"),
    [("float64", "sum"), ("int64", "sum"), ("int64", "max"), ("float32", "min"), ("int8", "set")],
)
def test_scatters_to_few_and_to_many_places(client, dtype, combine):
    for length in (3, 50_000):
        values = exact_array(1, dtype, COUNT)
        check_scatter(client, values, skewed(length), [length], combine=combine)


@pytest.mark.racecheck
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_histograms_of_few_and_of_many_bins(client, dtype):
    items = random_array(1, dtype, COUNT)
    for bins in (2, 1000, 30_000):
        check_histogram(client, items, np.linspace(-2, 3, bins + 1))
    check_histogram(client, items, np.geomspace(0.01, 3, 500), exact_array(2, dtype, COUNT))


@pytest.mark.racecheck
@pytest.mark.parametrize("distinct", [100, 3000, 2**40])
def test_sums_by_skewed_keys(client, distinct):
    keys = skewed(distinct) * 1_000_003
    check_group(client, [keys], GROUP_OUTPUTS, exact_array(1, "float32", COUNT))
