"""How each client runs a job of table.py.

A client's `run` takes the operation, the job, one of its `places` for the operands, and the
answers, from which it may learn only how much room to give the results. It returns the results.
An operation that follows the conventions here needs no change to this file."""

import contextlib
import functools
import os
import re
import subprocess

import griddle
import numpy as np
from cli_support import Cli
from daemons import installed_tree
from expressions import spelled
from griddle._base.dtypes import as_dtype
from harness import PROGRAMS
from oracle import assert_same, axes_and_sizes
from wire import dtype_name, layout, numbered, with_operands

from operations import python_calls

TRANSFORMS = ["fft", "ifft", "rfft", "irfft"]
COUNTED = ["nonzero", "select", "group"]


def as_list(value):
    return value if isinstance(value, list) else [value]


def as_keywords(job):
    """The job without its first input, for a Python function."""
    return {"from_" if key == "from" else key: each for key, each in job.items() if key != "in"}


def output_roles(job, answers):
    return ["out", *job.get("outputs", ["values_out"])][: len(answers)]


def text_of(job):
    return ", ".join(spelled(job["expression"], number) for number in job["results"])


class Client(contextlib.ExitStack):
    """Closing one ends its connections and programs."""

    def takes(self, _operation, _job, _answers):
        return True


class Protocol(Client):
    places = ("inline", "shared", "resident")

    def __init__(self, daemon, _folder):
        super().__init__()
        self.connection = self.enter_context(daemon.connect())

    def run(self, operation, job, place, answers):
        outs = {role: {} for role in numbered(output_roles(job, answers))}
        job = {key: value for key, value in job.items() if key != "outputs"}
        if "out_dtype" in job:
            outs["out"]["dtype"] = job.pop("out_dtype")
        if "shape" in job:
            outs["out"]["shape"] = job.pop("shape")
        if job.pop("length", None) is not None:
            outs["out"] = layout(answers[0])
        if place == "shared":
            # A counted result would otherwise ask for all the room that it could need.
            outs = {role: layout(answer) for role, answer in zip(outs, answers, strict=True)}
            if "to" in job:
                # A buffer would keep its guard bytes between the intervals.
                job.setdefault("base", np.zeros_like(answers[0]))
        room = max(answer.nbytes for answer in answers)
        place = {"shared": "buffer", "resident": "array"}.get(place, place)
        return self.connection.run_job(operation, job, outs, place, room)


@functools.cache
def header_constants():
    header = (installed_tree() / "include/griddle.h").read_text().replace("\\\n", "")
    found = re.findall(r"GRIDDLE_(\w+)(?: =)?\s+(0x[\da-f]+|\d+)", header)
    return {name.lower(): int(number, 0) for name, number in found}


class Library(Client):
    """libgriddle, through tests/lib/run_jobs.c."""

    places = ("ordinary", "shared", "resident")

    def __init__(self, daemon, _folder):
        super().__init__()
        self.env = {**os.environ, "GRIDDLE_SOCKET": str(daemon.socket)}
        self.programs = {}

    def program_for(self, place):
        if place not in self.programs:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            program = subprocess.Popen([PROGRAMS / "run-jobs", place], env=self.env, **pipes)
            self.programs[place] = program
            self.callback(self.finish, program)
        return self.programs[place]

    @staticmethod
    def finish(program):
        program.communicate()
        assert program.returncode == 0

    @staticmethod
    def numbers_of(operation, job):
        """Yields fields of struct griddle_job, with their values."""
        constants, flags = header_constants(), 0
        yield "op", constants[operation]
        for key, value in job.items():
            if key in ("axis", "axes", "over"):
                yield from (("axes", axis) for axis in as_list(value))
            elif key == "size":
                yield from (("fft_size", max(size, 0)) for size in as_list(value))
            elif key in ("hop", "average", "k", "correction"):
                yield key, 2**64 - 1 if value is True else value
            elif key == "op":
                yield "scan_op", constants[value]
            elif key in ("mode", "norm", "window", "combine"):
                yield key, constants[f"{key}_{value}"]
            elif key == "reduction":
                yield key, constants[f"reduce_{value}"]
            elif key == "side":
                flags |= constants["right"] * (value == "right")
            elif key != "outputs" and as_list(value)[0] is True:
                flags |= constants["decibels" if key == "db" else key]
        yield "flags", flags

    @staticmethod
    def inputs_of(job):
        """Yields each field, with its flags and its array."""
        for key, value in job.items():
            if isinstance(value, np.ndarray) and key != "base":
                yield key, 0, value
        yield from (("more_in", 0, array) for array in job.get("more_in", []))
        keys = job.get("then_by", [])
        directions = np.broadcast_to(job.get("descending", False), 1 + len(keys))
        for key, is_descending in zip(keys, directions[1:], strict=True):
            yield "more_keys", header_constants()["descending"] * is_descending, key

    def run(self, operation, job, place, answers):
        # An output that is written only in part starts as the base, and any other as nonsense.
        filler = 0 if "to" in job else 0x5A
        outs = [np.full(x.nbytes, filler, "uint8").view(x.dtype).reshape(x.shape) for x in answers]
        outs[0] = job.get("base", outs[0])
        inputs = list(self.inputs_of(job))
        roles = output_roles(job, answers)
        operands = inputs + [(role, 0, out) for role, out in zip(roles, outs, strict=True)]

        program = self.program_for(place)
        for field, number in self.numbers_of(operation, job):
            program.stdin.write(f"set {field} {number}\n".encode())
        if "expression" in job:
            program.stdin.write(f"text expression {len(text_of(job))}\n{text_of(job)}".encode())
        for field, flags, array in operands:
            words = [
                field,
                flags,
                header_constants()[dtype_name(array.dtype)],
                array.ndim,
                *array.shape,
            ]
            program.stdin.write(f"operand {' '.join(map(str, words))}\n".encode() + array.tobytes())
        program.stdin.write(b"run\n")
        program.stdin.flush()

        assert program.stdout.readline() == b"\n"
        count, dtype, *shape = program.stdout.readline().decode().split()
        assert (int(count), dtype) == (answers[0].size, dtype_name(answers[0].dtype))
        # A counted result is described as the longest that it could be.
        rows = [job["in"].size] if operation in COUNTED else answers[0].shape[:1]
        assert list(map(int, shape)) == [*rows, *answers[0].shape[1:]]
        after = [
            np.frombuffer(program.stdout.read(array.nbytes), array.dtype).reshape(array.shape)
            for _, _, array in operands
        ]
        for (_, _, before), now in zip(inputs, after, strict=False):
            assert_same(now, before)
        return after[len(inputs) :]


def is_even(edges):
    return np.unique(np.diff(edges)).size == 1


class Command(Client):
    """The griddle command. A key is an option of the same name, unless it is positional."""

    places = ("files", "resident")

    def __init__(self, daemon, folder):
        super().__init__()
        self.cli = Cli(installed_tree(), daemon.socket, folder)
        self.connection = self.enter_context(daemon.connect())
        self.callback(self.cli.remove_names)

    def takes(self, operation, job, answers):
        """It has some options only for text tables or raw files, and their own tests try those."""
        if operation == "spectrum" and not answers[0].size:
            return False
        if operation == "histogram":
            return (
                "values" not in job and job["edges"][0] < job["edges"][1] and is_even(job["edges"])
            )
        if operation == "group":
            return "values" not in job and "indices_out" not in job["outputs"]
        if operation == "reduce" and ("expression" in job or len(job.get("over", [])) > 1):
            return False
        if job.keys() & {"outputs", "kth"}:
            return False
        has_own_directions = isinstance(job.get("descending"), list)
        has_more_keys = operation == "sort" and "then_by" in job
        return not (
            has_own_directions or has_more_keys or job.keys() & {"by", "base", "iq", "coordinates"}
        )

    @staticmethod
    def in_its_terms(operation, job):
        """The job with the command's names and values for the protocol's keys."""
        names = {"reduction": "op", "combine": "op", "over": "axis", "correction": "ddof"}
        names |= {"skip_nan": "skip_missing"}
        own = {names.get(key, key): value for key, value in job.items()}
        if "initial" in job:
            own["initial"] = str(job["initial"].item() + 0).strip("()")
        if "axes" in job and "size" in job:
            own["size"] = axes_and_sizes(operation, job["in"], job["size"], job["axes"])[1]
        if "q" in job:
            own["q"] = job["q"].tolist()
        if "edges" in job:
            own |= {"bins": job["edges"].size - 1, "range": job["edges"][[0, -1]].tolist()}
        if operation == "map":
            own["text"] = text_of(job)
        if operation == "select":
            own["where"] = spelled(job["expression"], job["results"][0])
            own |= {"indices": True} if job["results"][1] else {}
        for key in ("expression", "results", "edges", "clear", "outputs"):
            own.pop(key, None)
        return own

    @staticmethod
    def words_of(operation, job):
        positional = ["text", "in", "more_in", "then_by"]
        positional += {"searchsorted": ["values"], "select": []}.get(operation, ["indices"])
        yield from {"group": "unique"}.get(operation, operation).split("_")
        for key in positional:
            yield from as_list(job.get(key, []))
        for key, value in job.items():
            if key not in positional:
                text = "" if value is True else "=" + ",".join(map(str, as_list(value)))
                yield f"--{key.replace('_', '-')}{text}"

    def run(self, operation, job, place, answers):
        names = []

        def stored(array):
            name = f"in{len(names)}"
            names.append(name)
            if place == "files":
                return self.cli.save(f"{name}.npy", array).name
            self.connection.upload(array, name)
            return f"@{name}"

        roles = output_roles(job, answers)
        job = with_operands(self.in_its_terms(operation, job), stored)
        outs = [f"{role}.npy" if place == "files" else f"@{role}" for role in roles]
        options = {"out": "output", "inverse_out": "inverse", "counts_out": "counts"}
        job |= {options.get(role, role): out for role, out in zip(roles, outs, strict=True)}
        if operation != "copy":
            self.cli.output(*self.words_of(operation, job))
        elif place == "files":
            self.cli.output("put", "copied", job["in"])
            self.cli.output("get", "copied", "-o", *outs)
        else:
            self.cli.output("put", *roles, job["in"])

        if place == "files":
            return [self.cli.load(out) for out in outs]
        pairs = zip(roles, answers, strict=True)
        return [self.connection.download({"name": role}, each.nbytes) for role, each in pairs]


def in_shared_memory(array):
    shared = griddle.empty(array.shape, array.dtype)
    shared[...] = array
    return shared


class Python(Client):
    """The Python package. An operation is the function of the same name, unless NumPy's differs."""

    places = ("ordinary", "shared", "resident")

    def __init__(self, daemon, _folder):
        super().__init__()
        self.enter_context(griddle.Client(daemon.socket))

    def takes(self, operation, job, answers):
        """Where it follows NumPy, it has NumPy's options and the dtypes of NumPy's results."""
        if operation == "histogram":
            return "values" not in job or job["values"].dtype == answers[0].dtype
        if operation == "quantile":
            return not job["q"].ndim or answers[0].dtype == "float64"
        if operation == "reduce":
            return len(job.get("over", [])) < 2 or not job["reduction"].startswith("arg")
        if "per_line" in job:
            return job["mode"] == "raise"
        return not ((operation == "sort" and "then_by" in job) or {"kth", "outputs"} <= job.keys())

    @staticmethod
    def call(operation, first, options):
        if operation in python_calls.OWN_CALLS:
            return python_calls.OWN_CALLS[operation](first, **options)
        if operation == "nonzero":
            return (griddle.argwhere if options.get("coordinates") else griddle.flatnonzero)(first)
        if operation in TRANSFORMS:
            sizes = as_list(options.pop("size", None))
            axes = options.pop("axes", [-1])
            if len(axes) == 1:
                size = None if sizes == [-1] else sizes[0]
                return getattr(griddle.fft, operation)(first, size, axes[0], **options)
            sizes = None if sizes == [None] else sizes
            return getattr(griddle.fft, f"{operation}n")(first, sizes, axes, **options)
        if "then_by" in options:
            options["descending"] = options.get("descending", False)
            if isinstance(options["descending"], list):
                options["descending"] = options["descending"][::-1]
            return griddle.lexsort([*options.pop("then_by")[::-1], first], **options)
        if "values" in options:
            function = griddle.sort_by_key if operation == "sort" else getattr(griddle, operation)
            return function(first, options.pop("values"), **options)
        if "out_dtype" in options:
            options["dtype"] = options.pop("out_dtype")
        return getattr(griddle, operation)(first, **options)

    def run(self, operation, job, place, _answers):
        put = {"ordinary": np.copy, "shared": in_shared_memory, "resident": griddle.put}[place]
        job = with_operands(job, lambda array: put(array.view(as_dtype(dtype_name(array.dtype)))))
        if "expression" in job:
            job["expression"] = text_of(job)
            del job["results"]
        results = self.call(operation, job["in"], as_keywords(job))
        results = map(np.asarray, results if type(results) is tuple else [results])
        return [each.view("V2") if each.dtype == as_dtype("bfloat16") else each for each in results]


CLIENTS = {"protocol": Protocol, "library": Library, "command": Command, "python": Python}
