"""The division of the suite among CI's builds, in which a stale line would go unnoticed."""

import pytest
from daemons import CHECKOUT
from shares import ADDRESS, PLAIN, SHARES, THREAD, THREADS_MEET, builds_of


@pytest.mark.parametrize("start", [*SHARES, *THREADS_MEET])
def test_each_line_names_tests_that_exist(start):
    file, _, function = start.split("[")[0].partition("::")
    path = CHECKOUT / "tests/e2e" / file
    assert path.exists()
    assert not function or f"def {function}" in path.read_text()


def test_no_test_is_left_without_a_build():
    assert all({PLAIN, ADDRESS} & set(builds) for builds in SHARES.values())
    assert builds_of("e2e/new/test_new.py::test_new") == [PLAIN, ADDRESS]
    assert builds_of("e2e/daemon/test_order.py::test_new[cpu-1]") == [ADDRESS, THREAD]
    assert builds_of("e2e/daemon/test_order.py::test_new[cuda-1]") == [PLAIN]
