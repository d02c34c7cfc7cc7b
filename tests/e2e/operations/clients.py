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
from harness import PROGRAMS
from oracle import assert_same, axes_and_sizes
from wire import layout, with_operands

TRANSFORMS = ["fft", "ifft", "rfft", "irfft"]
OUTPUTS = ["out", "values_out"]


def as_list(value):
    return value if isinstance(value, list) else [value]


def as_keywords(job):
    """The job without its first input, for a Python function."""
    return {"from_" if key == "from" else key: each for key, each in job.items() if key != "in"}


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
        job, outs = dict(job), {role: {} for role in OUTPUTS[: len(answers)]}
        if "out_dtype" in job:
            outs["out"]["dtype"] = job.pop("out_dtype")
        if "shape" in job:
            outs["out"]["shape"] = job.pop("shape")
        if "length" in job:
            outs["out"] = {"dtype": job["in"].dtype.name, "shape": [job.pop("length")]}
        if place == "shared":
            # A counted result would otherwise ask for all the room that it could need.
            outs["out"] = layout(answers[0])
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
            if key in ("axis", "axes"):
                yield from (("axes", axis) for axis in as_list(value))
            elif key == "size":
                yield from (("fft_size", max(size, 0)) for size in as_list(value))
            elif key in ("hop", "average"):
                yield key, 2**64 - 1 if value is True else value
            elif key == "op":
                yield "scan_op", constants[value]
            elif key in ("mode", "norm", "window"):
                yield key, constants[f"{key}_{value}"]
            elif key == "side":
                flags |= constants["right"] * (value == "right")
            elif as_list(value)[0] is True:
                flags |= constants["decibels" if key == "db" else key]
        yield "flags", flags

    @staticmethod
    def inputs_of(job):
        """Yields each field, with its flags and its array."""
        for key, value in job.items():
            if isinstance(value, np.ndarray) and key != "base":
                yield key, 0, value
        keys = job.get("then_by", [])
        directions = np.broadcast_to(job.get("descending", False), 1 + len(keys))
        for key, is_descending in zip(keys, directions[1:], strict=True):
            yield "more_keys", header_constants()["descending"] * is_descending, key

    def run(self, operation, job, place, answers):
        # An output that is written only in part starts as the base, and any other as nonsense.
        outs = [np.full_like(answer, "to" not in job and 90) for answer in answers]
        outs[0] = job.get("base", outs[0])
        inputs = list(self.inputs_of(job))
        operands = inputs + [(role, 0, out) for role, out in zip(OUTPUTS, outs, strict=False)]

        program = self.program_for(place)
        for field, number in self.numbers_of(operation, job):
            program.stdin.write(f"set {field} {number}\n".encode())
        for field, flags, array in operands:
            words = [field, flags, header_constants()[array.dtype.name], array.ndim, *array.shape]
            program.stdin.write(f"operand {' '.join(map(str, words))}\n".encode() + array.tobytes())
        program.stdin.write(b"run\n")
        program.stdin.flush()

        assert program.stdout.readline() == b"\n"
        count, dtype, *shape = program.stdout.readline().decode().split()
        assert (int(count), dtype) == (answers[0].size, answers[0].dtype.name)
        # A counted result is described as the longest that it could be.
        rows = [job["in"].size] if operation == "nonzero" else answers[0].shape[:1]
        assert list(map(int, shape)) == [*rows, *answers[0].shape[1:]]
        after = [
            np.frombuffer(program.stdout.read(array.nbytes), array.dtype).reshape(array.shape)
            for _, _, array in operands
        ]
        for (_, _, before), now in zip(inputs, after, strict=False):
            assert_same(now, before)
        return after[len(inputs) :]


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
        has_own_directions = isinstance(job.get("descending"), list)
        has_more_keys = operation == "sort" and "then_by" in job
        return not (
            has_own_directions or has_more_keys or job.keys() & {"by", "base", "iq", "coordinates"}
        )

    @staticmethod
    def words_of(operation, job):
        positional = ["in", "then_by", "indices", *["values"] * (operation == "searchsorted")]
        yield from operation.split("_") if operation.startswith("interval") else [operation]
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

        job = dict(job)
        if "initial" in job:
            job["initial"] = str(job["initial"].item() + 0).strip("()")
        if "axes" in job and "size" in job:
            job["size"] = axes_and_sizes(operation, job["in"], job["size"], job["axes"])[1]
        job, roles = with_operands(job, stored), OUTPUTS[: len(answers)]
        outs = [f"{role}.npy" if place == "files" else f"@{role}" for role in roles]
        job |= dict(zip(["output", "values_out"], outs, strict=False))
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

    def takes(self, operation, job, _answers):
        return not (operation == "sort" and "then_by" in job)

    @staticmethod
    def call(operation, first, options):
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
        return getattr(griddle, "take" if operation == "gather" else operation)(first, **options)

    def run(self, operation, job, place, _answers):
        put = {"ordinary": np.copy, "shared": in_shared_memory, "resident": griddle.put}[place]
        job = with_operands(job, put)
        results = self.call(operation, job["in"], as_keywords(job))
        return [np.asarray(each) for each in (results if type(results) is tuple else [results])]


CLIENTS = {"protocol": Protocol, "library": Library, "command": Command, "python": Python}
