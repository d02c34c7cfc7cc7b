"""The commands that run a CUDA daemon under compute-sanitizer."""

# cuFFT looks for kernels in ways that the sanitizer would report as API errors.
MEMCHECK = ["compute-sanitizer", "--error-exitcode=99", "--report-api-errors=no"]

# racecheck looks at shared memory alone. These are the kernels of our files that use it, and each
# needs a test marked racecheck that reaches it. Naming them leaves out CUB's and cuFFT's.
RACECHECKED_KERNELS = [
    "build_tree",
    "choose_tree",
    "convolve_lines",
    "copy_boxes",
    "copy_items",
    "copy_tiles",
    "count_digits",
    "count_pairs",
    "count_winners",
    "deposit_terms",
    "enclose_ranks",
    "fetch_runs",
    "find_nonzero",
    "finish_pairs",
    "finish_pieces",
    "finish_searches",
    "first_segments_find",
    "group_indices",
    "hash_keys",
    "least_of_groups",
    "list_slots",
    "map_strips",
    "merge_runs",
    "move_intervals",
    "move_keys",
    "move_pairs",
    "prepare_segment_tiles",
    "put_nans_last",
    "quantiles_of_rows",
    "quantiles_of_short_rows",
    "rank_keys",
    "reduce_evaluated",
    "reduce_in_block",
    "reduce_lines",
    "reduce_segments",
    "restore_order",
    "run_batch",
    "run_batch_of_one_sort",
    "run_batch_of_one_sum",
    "sample_spread",
    "sample_ties",
    "scan_columns",
    "scan_rows",
    "seams_join",
    "search_rows",
    "search_tree",
    "select_plainly",
    "select_spans",
    "sift_keys",
    "sort_tiles",
    "spectrum_of_short_frames",
    "sum_runs",
    "sum_standings",
    "survey_nans",
    "sweep_lines",
    "take_segments",
    "take_staged_words",
    "take_words",
    "top_of_rows",
    "top_of_short_rows",
    "verify_digests",
    "widen_span",
    "write_chirps",
    "write_winners",
]

RACECHECK_TOOL = "--tool=racecheck"
RACECHECK = [*MEMCHECK, RACECHECK_TOOL]
for kernel in RACECHECKED_KERNELS:
    RACECHECK += ["--kernel-name", f"kns={kernel}"]

# Without this, racecheck takes over 50 GiB of host memory for a daemon that runs the tuned kernels.
ONE_LAUNCH_AT_A_TIME = "--force-synchronization-limit=1"


def check_racecheck_verdict(log):
    """A race within a warp is only a warning, so the exit status is not enough."""
    assert "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)" in log, log
