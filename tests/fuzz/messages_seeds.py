"""Short sessions that between them use every method, key and word of the protocol."""

import random
import re
from pathlib import Path

import msgpack
import numpy as np

BY_RINGS, IN_SLIVERS, HANGS_UP, SPOILS_RING = 1, 2, 4, 8
INODE = int.from_bytes(b"an inode", "big")
DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES += ["float32", "float64", "complex64", "complex128"]


def inline(items, dtype="int32"):
    array = np.asarray(items).astype(dtype)
    return {"dtype": dtype, "shape": list(array.shape), "data": array.tobytes()}


def ramp(dtype, *shape):
    return inline((np.arange(np.prod(shape, dtype=int)) * 5 % 7).reshape(shape), dtype)


def shared(dtype, *shape, offset=0):
    return {"dtype": dtype, "shape": shape, "buffer": 1, "offset": offset}


def job(method, operand, **more):
    return method, {"in": operand} | {key.rstrip("_"): value for key, value in more.items()}


def new(number):
    return {"array": number, "new": True}


def sized(count, dtype="int32"):
    return {"dtype": dtype, "shape": [count]}


ATTACH = "attach", {"id": 1, "bytes": 32768, "inode": INODE}
FAR = {"buffer": 1, "offset": 16384}
SIX, SEGMENTS = ramp("int32", 6), inline([0, 2, 2, 5, 6])
FROM, TO = inline([4, 0, 1, 2], "uint8"), inline([4, 0, 0, 3], "int64")
KEEPS_NONZERO = {"expression": [["input", "int32", 0], ["cast", "bool", 0], ["position", "int64"]]}


def single_jobs():
    ops = ["and", "or", "xor"] + ["sum", "prod", "min", "max"] * 2 + ["sum", "prod"]
    for dtype, op in zip(DTYPES, ops, strict=True):
        yield job("scan", ramp(dtype, 2, 3), op=op, axis=0)
    yield job("scan", SIX, segments=SEGMENTS, exclusive=True, out={"dtype": "float32"})
    yield job("scan", SIX, by=ramp("float32", 6), reverse=True, initial=inline(3, "int64"))
    yield job("scan", ramp("float64", 5), include_initial=True, timeout_ns=1 << 40)
    yield job("sort", ramp("float32", 3, 2), axis=0, descending=True)
    yield job("sort", SIX, values=ramp("complex64", 6), values_out={}, segments=SEGMENTS)
    yield job("argsort", ramp("uint8", 6), then_by=[SIX], descending=[False, True])
    yield job("searchsorted", inline([1, 2, 2], "uint64"), values=SIX, side="right")
    yield job("searchsorted", inline([1, np.nan], "float32"), values=SIX, side="left")
    for mode in ["raise", "wrap", "clip"]:
        yield job("gather", ramp("int16", 2, 3), indices=inline([[-1], [3]]), mode=mode, axis=1)
    yield job("gather", SIX, indices=FROM)
    yield job("interval_gather", SIX, segments=SEGMENTS, from_=FROM, out=sized(6))
    yield job("interval_expand", ramp("int32", 4), segments=SEGMENTS, out=sized(6))
    yield job("interval_scatter", SIX, segments=SEGMENTS, to=TO, out=sized(6), base=SIX)
    yield job("interval_move", SIX, segments=SEGMENTS, from_=FROM, to=TO, out=sized(7))
    yield job("fft", ramp("complex64", 2, 4), norm="ortho")
    yield job("ifft", ramp("int8", 2, 3, 2), axes=[0, 2, 1], size=[3, -1, 2], norm="backward")
    yield job("rfft", ramp("float32", 5, 3), size=7, wait_for_plan=True, norm="forward")
    yield job("irfft", ramp("complex128", 2, 3), axes=[0, 1])
    yield job("spectrum", ramp("uint8", 24), size=4, iq=True, shift=True, window="hamming")
    yield job("spectrum", ramp("float32", 12), size=3, hop=2, average=2, window="blackman")
    yield job("spectrum", ramp("int16", 8, 2), size=4, axis=0, average=True, db=True, window="none")


def every_function():
    """Maps that use each function on a dtype of each kind that it takes."""
    table = (Path(__file__).parents[2] / "proto/job/expression.h").read_text()
    rows = re.findall(r"\(\w+, (\w+), ([12]), ON_(\w+), GIVES_(SAME|BOOL|REAL)\)", table)
    for dtype, constant, kinds in [
        ("int8", [-3], "INTEGERS BITS REALS NUMBERS ANY"),
        ("bfloat16", [3], "FLOATS REALS INEXACT NUMBERS ANY"),
        ("complex64", [0.5, -1], "COMPLEX INEXACT NUMBERS ANY"),
    ]:
        gives = {"SAME": dtype, "BOOL": "bool", "REAL": dtype.replace("complex64", "float32")}
        start = [["input", "int32", 0], ["cast", dtype, 0], ["constant", dtype, *constant]]
        calls = [
            [name, gives[result], *[1, 2][: int(count)]]
            for name, count, kind, result in rows
            if kind in kinds.split()
        ]
        for first in range(0, len(calls), 8):
            part = calls[first : first + 8]
            more = {"results": list(range(3, 3 + len(part))), "more_out": [{}] * (len(part) - 1)}
            yield job("map", SIX, expression=start + part, **more)


def maps():
    places = [["index", "int64", -1], ["position", "int64"], ["less", "bool", 0, 1]]
    yield "map", {"expression": [*places, ["where", "int64", 2, 0, 1]], "out": sized(5, "int64")}
    total = [["input", "int32", 0], ["input", "int32", 1], ["add", "int32", 0, 1]]
    repeated = shared("int32", 4, 6, offset=64) | {"strides": [0, -4]}
    yield job("map", ramp("int32", 4, 1), more_in=[repeated], expression=total, out=FAR)
    yield job("map", shared("int32", 6), more_in=[SIX], expression=total, out=shared("int32", 6))
    for method in ("sort", "scan", "rfft"):
        yield job(method, ramp("float16", 6))


def pipeline_jobs():
    table, reals = ramp("float32", 2, 3), ramp("float64", 6)
    product = [["input", "int32", 0], ["input", "int32", 1], ["multiply", "int32", 0, 1]]
    yield job("reduce", ramp("int32", 3, 1), more_in=[SIX], expression=product, over=[-1])
    yield job("reduce", ramp("complex64", 2, 3, 2), reduction="var", correction=1, over=[0, 2])
    yield job("reduce", table, reduction="argmin", skip_nan=True, over=[1])
    yield job("reduce", reals, reduction="mean", segments=SEGMENTS)
    yield job("select", SIX, **KEEPS_NONZERO, results=[1, 0, 2], out=sized(5), more_out=[{}])
    yield job("scatter", ramp("int32", 4), indices=TO, base=SIX, out=sized(6))
    yield job("scatter", reals, indices=SIX, combine="sum", mode="wrap", out=sized(3, "float64"))
    rows = {"dtype": "int32", "shape": [2, 5]}
    yield job("scatter", inline(1), indices=FROM, combine="min", axis=1, clear=True, out=rows)
    yield job("histogram", table, edges=SEGMENTS, values=reals)
    yield job("top", table, k=2, axis=0, indices_out={})
    yield job("top", SIX, k=3, kth=True, smallest=True)
    yield job("quantile", table, q=inline([0, 0.3], "float64"), axis=1, skip_nan=True)
    yield job("group", SIX, then_by=[reals], more_out=[{}], indices_out={}, inverse_out={})
    yield job("group", SIX, values=reals, reduction="argmax", counts_out={})
    yield job("gather", table, indices=inline([[2], [-1]]), axis=1, per_line=True)
    yield job("searchsorted", table, values=table)


def jobs_in_parts():
    """Each is a session of two parts."""
    rows = {"dtype": "int32", "shape": [7, 1]}
    scatter = {"indices": SIX, "combine": "max", "out_length": 7, "out": rows}
    for method, options, only_first in [
        ("reduce", {"reduction": "std"}, {}),
        ("top", {"k": 4, "indices_out": {}}, {}),
        ("histogram", {"edges": SEGMENTS}, {}),
        ("scatter", scatter, {"out": rows | {"shape": [0, 1]}}),
    ]:
        yield [
            job(method, SIX, new_stream=1, part_of=12, **options | only_first),
            job(method, SIX, stream=1, part_of=12, part_start=6, **options),
        ]


def jobs_in_pieces():
    yield job("scan", shared("int64", 1500), out=FAR, exclusive=True)
    yield job("scan", shared("int32", 1500), out=shared("int32", 1500), reverse=True)
    yield job("scan", shared("int32", 40, 40), out=FAR, axis=1, include_initial=True)
    yield job("scan", shared("int32", 1200), out=FAR, segments=inline([0, 7, 900, 1200]))
    yield job("scan", shared("int8", 1200), out=FAR, by=shared("int32", 1200))
    yield job("fft", shared("complex64", 50, 12), out=FAR, wait_for_plan=True)
    yield job("rfft", shared("float32", 100, 16), out=new(2))
    yield job("spectrum", shared("float32", 2000), out=FAR, size=16, hop=12, window="hann")
    yield job("spectrum", shared("int8", 2, 4000), out=FAR, size=8, iq=True, average=3)


def chain(*jobs, **more):
    return "chain", {"steps": [{"method": method, **step} for method, step in jobs], **more}


def sessions():
    for method, params in [*single_jobs(), *pipeline_jobs()]:
        yield [(method, params), (method, params | {"profile": True})]
    for each in every_function():
        yield [each]
    for each in maps():
        yield [ATTACH, each]
    for each in jobs_in_pieces():
        yield [ATTACH, each, ("release", {"id": 1})]
    yield from jobs_in_parts()
    yield [ATTACH, job("group", shared("int8", 9000), values=shared("int8", 9000), out=FAR)]
    yield [("hello", {}), ("status", {}), ("rings", {"inode": INODE}), ("unknown", {})]
    yield [
        ATTACH,
        job("sort", shared("int16", 5000, offset=1), out=FAR),
        ("cancel", {"request": 1}),
    ]
    yield [
        ATTACH,
        job("gather", shared("int8", 600), indices=shared("int32", 8, offset=64), out=FAR),
    ]

    first, second = {"temporary": 1}, {"temporary": 2}
    yield [job("nonzero", ramp("float32", 2, 3), coordinates=True, out=sized(4, "int64"))]
    yield [
        chain(
            job("nonzero", SIX, out=first),
            job("gather", SIX, indices=first, out=second),
            job("sort", second, values=first, out=second, values_out=new(1)),
            job("nonzero", second),
        )
    ]
    yield [
        chain(
            job("select", SIX, **KEEPS_NONZERO, results=[1, 0], out=first),
            job("group", first, out=second, inverse_out=new(1)),
            job("top", second, k=2, out=new(2)),
            job("reduce", first, reduction="max"),
        )
    ]
    turned = shared("int32", 3, 2, offset=16) | {"strides": [4, -12]}
    column = shared("int32", 6, offset=256) | {"strides": [64]}
    yield [ATTACH, job("copy", turned, out=column), job("scan", column, out=turned)]
    yield [ATTACH, job("sort", SIX, values=column, out=column, values_out=column | {"offset": 260})]
    resident = {"array": 1, "dtype": "int32", "shape": [2, 2], "offset": 8}
    yield [
        job("copy", SIX, out=new(1)),
        job("copy", resident | {"strides": [0, -4]}, out=resident | {"strides": [4, 8]}),
        chain(job("copy", resident | {"strides": [-8, 4]}, out={"temporary": 1})),
    ]

    part = {"array": 1, "dtype": "int32", "shape": [6], "offset": 8}
    yield [
        ("zeros", {"out": new(1) | sized(9)}),
        job("copy", SIX, out=part),
        job("sort", {"array": 1}, out={"array": 1}),
        job("interval_scatter", SIX, segments=SEGMENTS, to=TO, out={"array": 1}),
        job("scan", part, out=new(2), timeout_ns=1),
        ("release", {"id": 1}),
    ]
    yield [
        job("gather", SIX, indices=inline([6]), out=new(1)),
        job("copy", {"array": 1}),
        ("acknowledge", {"request": 0}),
        job("copy", SIX, out=new(2)),
        job("scan", {"array": 2}, out={"array": 2}, segments=inline([1, 6])),
        job("copy", {"array": 2}),
    ]
    large = [("zeros", {"out": new(i) | sized(25000)}) for i in (1, 2, 3)]
    yield [*large[:2], ("release", {"id": 1}), large[2], job("scan", {"array": 2}, out=new(4))]
    yield [
        job("copy", SIX, out={"name": "a", "public": True}),
        job("scan", {"name": "a"} | sized(6), out={"name": "b"}),
        job("copy", SIX, out={"name": "b", "signal": {"time_axis": 0, "iq": True, "rate": 0.5}}),
        job("copy", inline([9]), out={"name": "a", "offset": 4} | sized(1)),
        job("copy", {"name": "0/a", "version": 1}),
        ("lookup", {"name": "b"}),
        ("list", {"all": True}),
        ("remove", {"name": "a"}),
    ]
    for method, options in [
        ("scan", {"exclusive": True}),
        ("spectrum", {"size": 4, "hop": 3, "average": 2}),
        ("spectrum", {"size": 4, "hop": 9, "average": True}),
    ]:
        later = job(method, ramp("float32", 11), stream=1, **options)
        yield [job(method, ramp("float32", 3), new_stream=1, **options), later, later]

    first, second = {"temporary": 0}, {"temporary": 1}
    steps = [job("argsort", SIX, out=first), job("gather", SIX, indices=first, out=second)]
    yield [chain(*steps, job("rfft", second, out={"name": "c"}), timeout_ns=1 << 40)]
    yield [ATTACH, chain(*steps, job("scan", second, out=FAR, new_stream=2), step_timing=True)]
    yield [chain(job("copy", SIX, out=new(1)), job("sort", {"array": 1}), profile=True)]


def encode(session):
    for number, (method, params) in enumerate(session):
        notifies = method in ("cancel", "acknowledge")
        yield msgpack.packb([2, method, [params]] if notifies else [0, number, method, [params]])


def places(value):
    """Every (container, key) under a map or a list."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def spoiled(session, dice):
    """A copy with one wrong value."""
    copy = msgpack.unpackb(msgpack.packb(session))
    every = [place for _, params in copy for place in places(params)]
    container, key = dice.choice(every)
    old = container[key]
    if type(old) is int:
        wrong = [old - 1, old + 1, 0, -1, 2**31, 2**32 + 1, 2**62, 2**64 - 1, -(2**63)]
    else:
        wrong = [None, -1, "\xe9\n", [], {}, old[1:] if isinstance(old, bytes | list) else True]
        wrong += [other[key] for other, its_key in every if its_key == key]
    container[key] = msgpack.unpackb(msgpack.packb(dice.choice(wrong)))
    return copy


def seeds():
    others = [BY_RINGS, IN_SLIVERS, HANGS_UP, BY_RINGS | HANGS_UP | SPOILS_RING]
    dice = random.Random(1)
    for number, session in enumerate(sessions()):
        messages = b"".join(encode(session))
        yield bytes([0]) + messages
        if len(session) > 2:
            yield bytes([others[number % len(others)]]) + messages
        yield bytes([0]) + messages[: dice.randrange(len(messages))]
        for _ in range(8 * len(session)):
            yield bytes([dice.choice([0, 0, *others])]) + b"".join(encode(spoiled(session, dice)))
