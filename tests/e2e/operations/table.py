"""The cases of every operation. test_table.py runs them from every client and by every route.

A new operation needs one row of TABLE, with its answer from support/. A case is a function that
makes a job from a Draw. A job has the protocol's keys, with NumPy arrays for its inputs, and
`out_dtype`, `length` or `shape` where the protocol would say that in `out`. A job that has
further results lists their roles in `outputs`, but for a sort's `values_out`."""

import functools

import numpy as np
import oracle
from expressions import ALL_DTYPES, HALVES, by_value
from oracle import DTYPES, ORDERED

from operations.pipelines import PIPELINE_ROWS
from operations.row import Row


def plain(draw):
    return {"in": draw.items(draw.shape())}


def zeros(draw):
    return {"out_dtype": draw.dtype, "shape": list(draw.shape())}


def sums(draw):
    values = draw.exact("sum", draw.shape())
    return {"in": values, "exclusive": draw.flag(), "out_dtype": draw.pick(None, draw.dtype)}


def any_scan(draw, shape):
    ops = list(oracle.UFUNCS)[: 4 if draw.kind in "fc" else None]
    op = draw.pick(*ops)
    initial = draw.pick(None, draw.exact(op, ()))
    return {"in": draw.exact(op, shape), "op": op, "reverse": draw.flag(), "initial": initial}


def scan_of_all(draw):
    shift = draw.pick({}, {"exclusive": True}, {"include_initial": True})
    return any_scan(draw, draw.shape()) | shift


def scan_along_an_axis(draw):
    shape, shift = draw.shape(1), draw.pick({}, {"exclusive": True}, {"include_initial": True})
    return any_scan(draw, shape) | shift | {"axis": draw.axis(shape)}


def sums_of_segments(draw):
    count = draw.count()
    job = {"in": draw.exact("sum", count), "segments": draw.segments(count)}
    return job | {"exclusive": draw.flag(), "out_dtype": draw.pick(None, draw.dtype)}


def scan_of_segments(draw):
    count = draw.count()
    return any_scan(draw, count) | {"segments": draw.segments(count), "exclusive": draw.flag()}


def scan_of_runs(draw):
    count = draw.count()
    keys = draw.pick(np.float32([np.nan, 1.5, 0]), np.int16([7, -1, 7, 0]))
    by = keys[oracle.segment_numbers(draw.segments(count)) % keys.size]
    return any_scan(draw, count) | {"by": by, "exclusive": draw.flag()}


def scan_from_the_end(draw):
    shift = draw.pick({}, {"exclusive": True}, {"include_initial": True})
    return any_scan(draw, draw.count()) | shift | {"reverse": True}


def scan_down_columns(draw):
    shift = draw.pick({}, {"exclusive": True}, {"include_initial": True})
    return any_scan(draw, (2, draw.count() // 100, 50)) | shift | {"axis": 1}


def one_key(draw):
    return {"in": draw.keys(draw.shape(1)), "descending": draw.flag()}


def with_more_keys(draw, job):
    count = draw.pick(0, 0, 1, 2, 7)
    then_by = [draw.keys(job["in"].shape, draw.pick(*ORDERED)) for _ in range(count)]
    directions = draw.pick(False, True, [draw.flag() for _ in range(1 + count)])
    return job | {"then_by": then_by or None, "descending": directions if count else draw.flag()}


def keys_along_an_axis(draw):
    shape = draw.shape(1)
    return with_more_keys(draw, {"in": draw.keys(shape), "axis": draw.axis(shape)})


def keys_in_segments(draw):
    count = draw.count()
    return with_more_keys(draw, {"in": draw.keys(count), "segments": draw.segments(count)})


def keys_with_values(draw):
    job = draw.pick(one_key, keys_along_an_axis, keys_in_segments)(draw)
    return job | {"values": draw.items(job["in"].shape, draw.pick(*DTYPES))}


def rows_of_keys(draw):
    return {"in": draw.keys((draw.count() // 300, 300)), "descending": draw.flag()}


def rows_of_int32(draw):
    return {"in": draw.items((4096, 1024), "int32")}


def rows_with_values(draw):
    job = rows_of_keys(draw)
    return job | {"values": draw.items(job["in"].shape, "int16")}


def rows_with_more_keys(draw):
    job = rows_of_keys(draw)
    return job | {"then_by": [draw.keys(job["in"].shape, "int8")]}


def search_for_many(draw):
    keys = np.sort(draw.keys(50_000))
    return {"in": keys, "values": draw.keys(draw.count()), "side": draw.pick("left", "right")}


def search(draw):
    keys = np.sort(draw.keys(draw.count()))
    pool = np.concatenate([keys[::7], draw.keys(30)])
    values = np.asarray(draw.rng.choice(pool, draw.shape()))
    return {"in": keys, "values": values, "side": draw.pick("left", "right")}


def search_by_rows(draw):
    rows, length = draw.pick((1,), (2, 3), (70,)), draw.count() // 70
    keys = np.sort(draw.keys((*rows, length)))
    values = draw.rng.choice(np.append(keys, draw.keys(30)), (*rows, draw.pick(0, 3, 130)))
    return {"in": keys, "values": values, "side": draw.pick("left", "right")}


def sparse(draw):
    shape = draw.shape(1)
    items = draw.items(shape) if draw.kind == "c" else draw.keys(shape)
    items[draw.rng.random(shape) < draw.pick(0, 0.5, 0.99, 1)] = 0
    return {"in": items, "coordinates": draw.flag()}


def sparse_line(draw):
    return {"in": sparse(draw)["in"]}


def gather_from_all(draw):
    values = draw.items(draw.shape(least_length=1))
    return draw.with_indices({"in": values}, values.size, draw.shape())


def gather_along_an_axis(draw):
    shape = draw.shape(1, least_length=1)
    job = {"in": draw.items(shape), "axis": draw.axis(shape)}
    return draw.with_indices(job, shape[job["axis"]], draw.pick((), (0,), (5,), (3, 2)))


def gather_per_line(draw):
    shape = list(draw.shape(1, least_length=1))
    job = {"in": draw.items(shape), "axis": (axis := draw.axis(shape)), "per_line": True}
    length, shape[axis] = shape[axis], draw.pick(0, 1, shape[axis] + 3)
    return draw.with_indices(job, length, shape)


def gather_of_many(draw):
    return draw.with_indices({"in": draw.items(100_000)}, 100_000, draw.count())


def gather_from_many_rows(draw):
    return draw.with_indices({"in": draw.items((draw.count() // 50, 50)), "axis": 1}, 50, 7)


def intervals(has_from, has_to):
    def case(draw):
        count = draw.count()
        segments = draw.segments(count)
        lengths = np.diff(segments.astype("int64"))
        job = {"segments": segments, "length": count}
        job["in"] = draw.items(count + 9 if has_from else count if has_to else lengths.size)
        if has_from:
            starts = draw.rng.integers(0, count + 10 - lengths)
            job["from"] = starts.astype(draw.pick("int16" if count < 32000 else "int32", "uint64"))
        if has_to:
            # The intervals land in a random order, with a gap before each.
            order = draw.rng.permutation(lengths.size)
            job["to"] = np.empty_like(lengths)
            job["to"][order] = np.cumsum(lengths[order] + 1) - lengths[order]
            job["length"] += lengths.size + 1
            job["base"] = draw.pick(None, draw.items(job["length"]))
        return job

    return case


# cuFFT compiles for each new length, so lengths come from a fixed set of every kind.
LENGTHS = [1, 2, 3, 8, 15, 17, 30, 127, 256, 1000]
NORMS = [None, "backward", "ortho", "forward"]


def transform_row(name):
    def rows(draw):
        length, size = draw.pick(*LENGTHS), draw.pick(None, draw.pick(*LENGTHS))
        if name == "irfft" and size is None:
            length = max(2, length // 2 + 1)
        batch = draw.pick((), (0,), (1,), (5,), (3, 2), (draw.most // 1000 + 1,))
        return {"in": draw.items((*batch, length)), "size": size, "norm": draw.pick(*NORMS)}

    def several_axes(draw):
        shape = [draw.pick(1, 2, 3, 8, 15) for _ in range(draw.pick(1, 2, 3, 4))]
        axes = draw.rng.permutation(len(shape))[: draw.pick(1, 2, 3)].tolist()
        sizes = draw.pick(None, [draw.pick(-1, 1, 2, 3, 8, 15) for _ in axes])
        if name == "irfft":
            shape[axes[-1]] = max(2, shape[axes[-1]])
        axes = [axis - len(shape) * draw.flag() for axis in axes]
        return {"in": draw.items(shape), "axes": axes, "size": sizes, "norm": draw.pick(*NORMS)}

    def many_rows(draw):
        length = 129 if name == "irfft" else 256
        return {"in": draw.items((draw.count() // length, length)), "norm": draw.pick(*NORMS)}

    def compare(actual, _, job):
        options = {key: value for key, value in job.items() if key != "in"}
        oracle.assert_transform(actual, name, job["in"], **options)

    return Row(
        functools.partial(oracle.transform, name),
        ORDERED if name == "rfft" else DTYPES,
        [rows, several_axes, many_rows],
        [many_rows],
        pipelines=True,
        shortcut="LINE_FFT",
        compare=compare,
    )


def any_spectrum(draw, channels, size):
    iq = draw.dtype in ("uint8", "int8", "int16") and draw.pick(True, True, False)
    average = draw.pick(None, True, 1, 3, 40)
    samples = max(draw.count() // 6, size if average is True else 0)
    axis = draw.pick(len(channels), len(channels), 0)
    return {
        "in": draw.items((*channels[:axis], samples * (1 + iq), *channels[axis:])),
        "axis": axis,
        "size": size,
        "hop": draw.pick(None, size // 3 + 1, size + 7),
        "window": draw.pick(*oracle.WINDOWS),
        "average": average,
        "iq": iq,
        "shift": (iq or draw.kind == "c") and draw.flag(),
    }


def spectrum_of_a_line(draw):
    return any_spectrum(draw, (), draw.pick(1, 8, 15, 256))


def spectrum_of_channels(draw):
    return any_spectrum(draw, draw.pick((2,), (3, 1)), draw.pick(1, 8, 15, 256))


def long_spectrum(draw):
    job = {"in": draw.items(draw.count()), "size": 256, "hop": draw.pick(None, 200)}
    return job | {"average": draw.pick(None, 3, True if job["in"].size >= 256 else None)}


def spectrum_in_decibels(draw):
    """Only a mean of several frames is sure to have no bin so weak that rounding decides it."""
    return {"in": draw.items(800), "size": 8, "average": draw.pick(True, 50), "db": True}


SCANS = [sums, scan_of_all, scan_along_an_axis, sums_of_segments, scan_of_segments, scan_of_runs]
SORTS = [one_key, keys_along_an_axis, keys_in_segments]
SPECTRA = [spectrum_of_a_line, spectrum_of_channels, long_spectrum, spectrum_in_decibels]

TABLE = {
    "zeros": Row(
        lambda out_dtype, shape: np.zeros(shape, out_dtype),
        DTYPES,
        [zeros],
        not_in=["library", "command", "python"],
    ),
    "copy": Row(np.copy, DTYPES, [plain]),
    "scan": Row(
        oracle.scan,
        DTYPES,
        SCANS,
        [sums, scan_from_the_end, scan_down_columns, scan_of_segments, scan_of_runs],
        pipelines=True,
        shortcut="SEGMENT_SCAN",
        compare=lambda actual, expected, _: oracle.assert_equal(actual, expected),
    ),
    "sort": Row(
        oracle.sort,
        ORDERED,
        [*SORTS, keys_with_values],
        [rows_of_int32, rows_with_values],
        shortcut="SEGMENT_SORT",
    ),
    "argsort": Row(oracle.argsort, ORDERED, SORTS, [rows_with_more_keys], shortcut="SEGMENT_SORT"),
    "searchsorted": Row(
        by_value(oracle.searchsorted),
        [*ORDERED, *HALVES],
        [search, search_by_rows],
        [search_for_many],
    ),
    "gather": Row(
        oracle.gather,
        ALL_DTYPES,
        [gather_from_all, gather_along_an_axis, gather_per_line],
        [gather_of_many, gather_from_many_rows],
    ),
    "interval_gather": Row(oracle.interval, DTYPES, [intervals(has_from=True, has_to=False)]),
    "interval_expand": Row(oracle.interval, DTYPES, [intervals(has_from=False, has_to=False)]),
    "interval_scatter": Row(oracle.interval, DTYPES, [intervals(has_from=False, has_to=True)]),
    "interval_move": Row(oracle.interval, DTYPES, [intervals(has_from=True, has_to=True)]),
    "fft": transform_row("fft"),
    "ifft": transform_row("ifft"),
    "rfft": transform_row("rfft"),
    "irfft": transform_row("irfft"),
    "spectrum": Row(
        oracle.spectrum,
        DTYPES,
        SPECTRA,
        [long_spectrum],
        pipelines=True,
        batches=False,
        shortcut="SHORT_SPECTRUM",
        compare=lambda actual, expected, _: oracle.assert_close(actual, expected, 128),
    ),
    "nonzero": Row(oracle.nonzero, DTYPES, [sparse], [sparse_line]),
    **PIPELINE_ROWS,
}
