"""Which tests CI runs on which of its builds. Each test runs on at least one.

The build with AddressSanitizer has the same compiler and optimization as the plain one, so a test
that passes there is not repeated unless something in it depends on the build."""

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
    # These differ from others only by having millions of items.
    "operations/test_scan.py::test_float32_ones": [PLAIN],
    "operations/test_sort.py::test_nans_of_either_sign": [PLAIN],
    # These are about Python, CUDA or scripts, and give the C code nothing that others do not.
    "kernels/": [PLAIN],
    "operations/test_table.py::test_the_answer_is_numpys[cpu-python": [PLAIN],
    "python/": [PLAIN],
    "tools/": [PLAIN],
    # These do, since they end jobs and connections at every point or run the docs' examples.
    "python/test_failures.py": [PLAIN, ADDRESS],
    "python/test_requests.py": [PLAIN, ADDRESS],
    "tools/test_recipes.py": [PLAIN, ADDRESS],
    "tools/test_bench.py::test_every_case_runs": [PLAIN, ADDRESS],
}

# ThreadSanitizer makes arithmetic ten times slower, so it gets only the tests in which threads
# meet, and of those not the ones that differ from another only by moving more data.
THREADS_MEET = (
    "cli/test_large.py::test_a_failed_write",
    "cli/test_large.py::test_a_file_that_shrinks",
    "cli/test_large.py::test_a_flat_scan",
    "cli/test_large.py::test_a_pipe_that_ends_early",
    "cli/test_large.py::test_only_large_files_get_threads",
    "cli/test_large.py::test_pipes_are_larger",
    "cli/test_large.py::test_threads",
    "daemon/test_batches.py",
    "daemon/test_chains.py",
    "daemon/test_counted.py",
    "daemon/test_faults.py",
    "daemon/test_limits.py",
    "daemon/test_names.py",
    "daemon/test_neighbours.py",
    "daemon/test_order.py",
    "daemon/test_pieces.py::test_bad_segments",
    "daemon/test_pieces.py::test_pieces_of_many_steps",
    "daemon/test_pieces.py::test_scans",
    "daemon/test_pieces.py::test_spectra",
    "daemon/test_pieces.py::test_transforms",
    "daemon/test_plans.py",
    "daemon/test_pool_growth.py",
    "daemon/test_rings.py",
    "daemon/test_schedule.py",
    "daemon/test_sections.py",
    "daemon/test_turns.py",
    "library/test_library.py::test_interruptions",
    "library/test_library.py::test_jobs",
    "library/test_library.py::test_partings",
    "library/test_library.py::test_resident",
    "library/test_library.py::test_silence",
    "library/test_library.py::test_threads",
    "service/test_service.py",
)


def builds_of(test_id):
    name = test_id.removeprefix("e2e/")
    # Only the plain build has the CUDA backend.
    if re.search(r"[\[-]cuda[\]-]", name):
        return [PLAIN]
    builds = SHARES[max(filter(name.startswith, SHARES), key=len)]
    return builds + [THREAD] * name.startswith(THREADS_MEET)
