"""Which tests CI runs on which of its builds. Each test runs on at least one.

A test that passes under AddressSanitizer is not repeated on the plain build, unless something in
it depends on the build."""

import re

PLAIN, ADDRESS, THREAD = BUILDS = "plain", "address", "thread"

# The longest start of a test's name that is found here decides.
SHARES = {
    "": [PLAIN, ADDRESS],
    # These are about C code, in which AddressSanitizer may find more than the test itself does.
    "cli/": [ADDRESS],
    "daemon/": [ADDRESS],
    "library/": [ADDRESS],
    "operations/": [ADDRESS],
    "service/test_saved_arrays.py": [ADDRESS],
    "service/test_state_folder.py": [ADDRESS],
    # These hold the build that users get to NumPy's answers, and look at its library.
    "library/test_library.py::test_an_outside_program": [PLAIN, ADDRESS],
    "library/test_library.py::test_the_": [PLAIN, ADDRESS],
    "operations/test_table.py": [PLAIN, ADDRESS],
    # These limit or measure memory, which they cannot do under a sanitizer.
    "cli/format/test_compressed.py::test_a_bomb": [PLAIN, ADDRESS],
    "cli/format/test_compressed.py::test_zero_bytes": [PLAIN, ADDRESS],
    "cli/test_jobs.py::test_a_large_file_passes_in_little_memory": [PLAIN],
    "cli/test_large.py::test_a_mapped_output_takes_little_memory": [PLAIN],
    "cli/text/test_table_limits.py": [PLAIN, ADDRESS],
    "daemon/test_cpu_memory.py": [PLAIN],
    "library/test_soak.py": [PLAIN, ADDRESS],
    # These send the daemon nothing that other tests do not.
    "python/test_scipy.py::test_scipys_own": [PLAIN],
    "python/test_dask_arrays.py": [PLAIN],
    "python/test_dask_cluster.py": [PLAIN],
}

# ThreadSanitizer makes arithmetic ten times slower, so it gets only tests in which threads meet.
THREADS_MEET = (
    "cli/test_large.py",
    "daemon/test_batches.py",
    "daemon/test_chains.py",
    "daemon/test_counted.py",
    "daemon/test_faults.py",
    "daemon/test_limits.py",
    "daemon/test_names.py",
    "daemon/test_neighbours.py",
    "daemon/test_order.py",
    "daemon/test_pieces.py",
    "daemon/test_plans.py",
    "daemon/test_pool_growth.py",
    "daemon/test_rings.py",
    "daemon/test_schedule.py",
    "daemon/test_sections.py",
    "daemon/test_turns.py",
    "library/test_library.py",
    "service/test_service.py",
)


def builds_of(test_id):
    name = test_id.removeprefix("e2e/")
    # Only the plain build has the CUDA backend.
    if re.search(r"[\[-]cuda[\]-]", name):
        return [PLAIN]
    builds = SHARES[max(filter(name.startswith, SHARES), key=len)]
    return builds + [THREAD] * name.startswith(THREADS_MEET)
