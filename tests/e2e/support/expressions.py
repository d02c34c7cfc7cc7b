"""Expressions in their wire form: random ones, NumPy's answers, and the accuracy that
docs/expressions.md promises.

Dtypes go by their names. The 16-bit floats are float32 while they are computed, and NumPy's lack of
a bfloat16 makes its arrays two raw bytes, which `stored` and `widened` convert."""

import ctypes

import numpy as np
from oracle import DTYPES, INTEGERS
from wire import arrays_of, decode, dtype_name, inline, numpy_dtype, with_operands

HALVES = ["float16", "bfloat16"]
ALL_DTYPES = [*DTYPES, *HALVES]
FLOATS = ["float32", "float64", *HALVES]
COMPLEX = ["complex64", "complex128"]
BITS, REALS, INEXACT = ["bool", *INTEGERS], INTEGERS + FLOATS, FLOATS + COMPLEX
NUMBERS = REALS + COMPLEX

# The dtypes that each function takes.
UNARY = {
    name: dtypes
    for names, dtypes in [
        ("negative abs sign", NUMBERS),
        ("bitwise_invert", BITS),
        ("isnan isinf isfinite round sqrt exp expm1 log log1p log2 log10", INEXACT),
        ("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", INEXACT),
        ("signbit ceil floor trunc erf erfc expit gammaln", FLOATS),
        ("real imag conj", COMPLEX),
    ]
    for name in names.split()
}
BINARY = {
    name: dtypes
    for names, dtypes in [
        ("add subtract multiply pow", NUMBERS),
        ("divide", INEXACT),
        ("floor_divide remainder fmod", REALS),
        ("minimum maximum equal not_equal less less_equal", ALL_DTYPES),
        ("bitwise_and bitwise_or bitwise_xor", BITS),
        ("bitwise_left_shift bitwise_right_shift", INTEGERS),
        ("copysign nextafter hypot logaddexp atan2", FLOATS),
    ]
    for name in names.split()
}
FUNCTIONS = UNARY | BINARY
TESTS = ["equal", "not_equal", "less", "less_equal", "isnan", "isinf", "isfinite", "signbit"]

# For float32 and float64. Other functions are exact, or correctly rounded.
ULPS = {
    name: ulps
    for names, ulps in [
        ("exp expm1 log log1p log2 log10 sin cos atan cosh tanh erf", 3),
        ("pow hypot tan asin acos atan2 sinh asinh acosh atanh expit logaddexp", 5),
        ("erfc gammaln", 8),
    ]
    for name in names.split()
}
COMPLEX_ULPS = 10


def computed_dtype(dtype):
    return np.dtype("float32" if dtype in HALVES else dtype)


def widened(array):
    if dtype_name(array.dtype) == "bfloat16":
        return np.asarray(array.view("uint16").astype("uint32") << 16).view("float32")
    return array.astype("float32") if array.dtype == "float16" else array


def spacing(values, dtype):
    """The ulp of each finite value, in its own precision."""
    limits = np.finfo("float16" if dtype == "float16" else computed_dtype(dtype))
    exponents = np.maximum(np.frexp(np.maximum(abs(values), limits.tiny))[1] - 1, limits.minexp)
    return np.ldexp(np.longdouble(1), exponents - (7 if dtype == "bfloat16" else limits.nmant))


@np.errstate(all="ignore")
def cast(values, dtype):
    """As astype, but for the floats that an integer cannot hold, and with no double rounding."""
    values = np.asarray(values)
    if dtype in HALVES:
        exact = values.astype(np.longdouble)
        ulp = spacing(exact, dtype)
        rounded = np.where(np.isfinite(exact), np.rint(exact / ulp) * ulp, exact)
        return rounded.astype("float16" if dtype == "float16" else "float32").astype("float32")
    if dtype in INTEGERS and values.dtype.kind == "f":
        most = 2**64 - 1 if dtype.startswith("u") else 2**63 - 1
        whole = np.clip(np.nan_to_num(values.astype(np.longdouble)), -(2**63), np.longdouble(most))
        values = np.where(whole < 0, whole.astype("int64").astype("uint64"), whole.astype("uint64"))
    return values.astype(dtype)


def stored(values, dtype):
    """The values as an array that can be sent as this dtype."""
    values = cast(values, dtype)
    if dtype == "bfloat16":
        return np.asarray(values.view("uint32") >> 16).astype("uint16").view(numpy_dtype(dtype))
    return values.astype(dtype)


def by_value(answer):
    """Lets an answer take one kind of 16-bit float, to which its float32 results are rounded."""

    def rounded_answer(first, **options):
        job = {"first": first, **options}
        halves = {dtype_name(each.dtype) for each in arrays_of(job)} & {*HALVES}
        job = with_operands(job, widened)
        results = answer(job.pop("first"), **job)
        results = results if isinstance(results, tuple) else (results,)
        return tuple(stored(x, *halves) if halves and x.dtype == "float32" else x for x in results)

    return rounded_answer


def result_dtype(function, dtype):
    if function in TESTS:
        return "bool"
    if function in ("abs", "real", "imag") and dtype in COMPLEX:
        return np.finfo(dtype).dtype.name
    return dtype


def complex_of(real, imaginary):
    """Arithmetic would lose signed zeros and infinities."""
    real, imaginary = np.broadcast_arrays(real, imaginary)
    z = np.empty(real.shape, np.result_type(real, np.complex64))
    z.real, z.imag = real, imaginary
    return z


def from_c_library(name):
    """A function that works in long doubles, and is given back as float64."""
    function = getattr(ctypes.CDLL("libm.so.6"), name + "l")
    function.argtypes, function.restype = [ctypes.c_longdouble], ctypes.c_longdouble
    return np.vectorize(lambda x: function(float(x)), otypes=[float])


def integer_power(base, exponent):
    fraction_dropped = np.where(abs(base) == 1, base ** (exponent & 1), 0)
    return np.where(exponent < 0, fraction_dropped, base ** np.maximum(exponent, 0))


def half_next_after(a, b, dtype):
    bits = stored(a, dtype).view("uint16")
    moved = np.where((a < b) == (a > 0), bits + 1, bits - 1)
    moved = np.where(a == 0, 1 + 0x8000 * np.signbit(b), moved).astype("uint16")
    return np.select(
        [np.isnan(a) | np.isnan(b), a == b], [np.nan, b], widened(moved.view(numpy_dtype(dtype)))
    )


def complex_log1p(z):
    x, y = z.real, z.imag
    log = np.log(complex_of(1 + x, y))
    return complex_of(np.where(abs(z) < 0.5, np.log1p(x * (2 + x) + y * y) / 2, log.real), log.imag)


def complex_expm1(z):
    exp = np.exp(z)
    return complex_of(np.where(abs(z.real) < 1, np.expm1(z).real, exp.real - 1), exp.imag)


def complex_log_to(base):
    divisor = np.log(np.longdouble(base))
    return lambda z: complex_of(np.log(z).real / divisor, np.log(z).imag / divisor)


# NumPy lacks these, or its answers depend on the processor, or they lose digits.
REAL_ANSWERS = {
    "erf": from_c_library("erf"),
    "erfc": from_c_library("erfc"),
    "gammaln": lambda x: np.where(np.isinf(x), x, from_c_library("lgamma")(x)),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "pow": lambda a, b: np.where(np.isinf(a), a.astype(float) ** b.astype(float), a**b),
    "minimum": lambda a, b: np.where((a < b) | np.isnan(a), a, b),
    "maximum": lambda a, b: np.where((a > b) | np.isnan(a), a, b),
    "nextafter": lambda a, b: np.where(a == b, b, np.nextafter(a, b)),
}
COMPLEX_ANSWERS = {
    "multiply": lambda a, b: complex_of(
        a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real
    ),
    "log1p": complex_log1p,
    "expm1": complex_expm1,
    "log2": complex_log_to(2),
    "log10": complex_log_to(10),
}


def is_exact(function, dtype):
    if dtype in COMPLEX:
        return function not in (*ULPS, "sqrt", "abs", "sign")
    return dtype in BITS or function not in ULPS


@np.errstate(all="ignore")
def applied(function, dtype, *arguments):
    """The function's answer for arguments of this dtype. Inexact ones work in long doubles."""
    if function == "pow" and dtype in INTEGERS:
        return integer_power(*arguments)
    if function == "nextafter" and dtype in HALVES:
        return half_next_after(*arguments, dtype)
    if not is_exact(function, dtype):
        arguments = [each.astype(np.result_type(each, np.longdouble)) for each in arguments]
    own = (COMPLEX_ANSWERS if dtype in COMPLEX else REAL_ANSWERS).get(function)
    return cast((own or getattr(np, function))(*arguments), result_dtype(function, dtype))


def allowed_error(function, dtype, arguments, expected):
    """For each part of each item."""
    parts = [np.where(np.isfinite(part), abs(part), 0) for part in (expected.real, expected.imag)]
    size = np.maximum(*parts).astype(np.longdouble)
    ulps = COMPLEX_ULPS if dtype in COMPLEX else 1 if dtype in HALVES else ULPS[function]
    if function == "logaddexp":
        size = np.fmax(size, abs(np.maximum(*arguments)))
    elif function == "gammaln" and dtype not in HALVES:
        size = np.where(arguments[0] < 0, np.maximum(size, 64), size)
    elif function == "pow" and dtype in COMPLEX:
        base, exponent = (each.astype(np.clongdouble) for each in arguments)
        ulps = ulps * (1 + abs(exponent) * (1 + abs(np.log(base))))
    flushed = np.finfo(expected.dtype).tiny if function == "expit" else 0
    return ulps * spacing(size, dtype) + flushed


def parts_agree(actual, expected):
    """All NaNs are equal, but the two zeros are not."""
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    return same | (np.isnan(actual) & np.isnan(expected))


@np.errstate(all="ignore")
def assert_answer(actual, expected, function="input", dtype="bool", arguments=()):
    """Both are widened. Without a function, they must be the same."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    exact = is_exact(function, dtype)
    allowed = 0 if exact else allowed_error(function, dtype, arguments, expected)
    for part in (np.real, np.imag) if actual.dtype.kind == "c" else (np.real,):
        got, wanted = part(actual), part(expected)
        right = parts_agree(got, wanted)
        if not exact:
            right |= (got != wanted) & (abs(got.astype(np.longdouble) - wanted) <= allowed)
        if not exact and dtype in COMPLEX:
            # The standards leave signs open beside NaN and infinity, and expm1 may underflow.
            has_any_zero = ~np.isfinite(arguments[0]) | (function == "expm1")
            right |= (abs(got) == abs(wanted)) & (np.isnan(expected) | has_any_zero & (got == 0))
        wrong = np.flatnonzero(~right)[:4]
        assert not wrong.size, [
            (
                function,
                dtype,
                *(
                    np.broadcast_to(each, actual.shape).flat[i]
                    for each in (*arguments, actual, expected)
                ),
            )
            for i in wrong
        ]


def evaluate(expression, inputs, shape=None, outputs=None):
    """The widened value of each instruction, for every item of the broadcast shape.

    `outputs` has the daemon's values for some instructions, by number. Each is checked, and then
    used in place of NumPy's, so that an inexact function's error goes no further."""
    if shape is None:
        shape = np.broadcast_shapes(*(each.shape for each in inputs))
    count = int(np.prod(shape))
    values = []
    for number, (function, dtype, *rest) in enumerate(expression):
        arguments, taken = [], dtype
        if function == "input":
            value = widened(inputs[rest[0]])
        elif function == "constant":
            value = complex_of(*rest) if dtype in COMPLEX else rest[0]
            value = cast(np.array(value, dtype if dtype in BITS else None), dtype)
        elif function == "index":
            value = np.indices(shape, sparse=True)[rest[0]]
        elif function == "position":
            value = np.arange(count).reshape(shape)
        else:
            arguments, taken = [values[each] for each in rest], expression[rest[-1]][1]
            if function in FUNCTIONS:
                value = applied(function, taken, *arguments)
            else:
                value = np.where(*arguments) if function == "where" else cast(*arguments, dtype)
            value = value.reshape(shape)
        # NumPy treats scalars apart, so the values are kept as lines.
        value = np.broadcast_to(value, shape).reshape(count)
        if outputs and number in outputs:
            assert (dtype_name(outputs[number].dtype), outputs[number].shape) == (dtype, shape)
            actual = widened(outputs[number]).reshape(count)
            assert_answer(actual, value, function, taken, arguments)
            value = actual
        values.append(value)
    return [each.reshape(shape) for each in values]


def spelled(expression, number):
    """The text of an instruction that depends on no constant. The inputs are x, y and z."""
    function, dtype, *rest = expression[number]
    if function == "input":
        return "xyz"[rest[0]]
    arguments = rest if function == "index" else [spelled(expression, each) for each in rest]
    return f"{dtype if function == 'cast' else function}({', '.join(map(str, arguments))})"


def special_values(dtype):
    """Widened values at which functions change their ways."""
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        ends = [limits.min, limits.min + 1, limits.max - 1, limits.max]
        small = [-7, -2, -1, 0, 1, 2, 3, 7, limits.bits - 1, limits.bits, 64, 100]
        return np.array([each for each in ends + small if each >= limits.min], dtype)
    limits = np.finfo("float16" if dtype == "float16" else computed_dtype(dtype))
    most = 3.38e38 if dtype == "bfloat16" else float(limits.max)
    sizes = [0, float(limits.smallest_subnormal), 1e-3, 0.5, 1, 2.5, 30, most, np.inf]
    if dtype not in COMPLEX:
        sizes += [float(limits.tiny), 0.1, 1.5, 2, 3, 88.5, 300, 2.0**31, 2.0**63, 2.0**64]
    reals = np.array([*sizes, *(-float(each) for each in sizes), np.nan])
    return cast(complex_of(reals[:, None], reals).ravel() if dtype in COMPLEX else reals, dtype)


def random_items(rng, dtype, shape, special_share=0.15):
    """An array to send, of small numbers, numbers of any size, and special values."""
    if dtype in BITS:
        wide = rng.integers(0, 2**64, shape, "uint64")
        values = np.where(
            rng.random(shape) < 0.5, wide, rng.integers(-9, 10, shape).astype("uint64")
        )
        values = values % 2 if dtype == "bool" else values
    else:
        powers = np.where(rng.random((2, *shape)) < 0.7, 1, rng.uniform(-20, 9, (2, *shape)))
        parts = rng.standard_normal((2, *shape)) * 2.0**powers
        values = complex_of(*parts) if dtype in COMPLEX else parts[0]
    special = rng.choice(special_values(dtype), shape)
    return stored(np.where(rng.random(shape) < special_share, special, cast(values, dtype)), dtype)


class Generator:
    """Draws an expression whose instructions mostly use recent ones."""

    def __init__(self, rng, input_dtypes, ndim, dtypes):
        self.rng, self.ndim, self.dtypes = rng, ndim, dtypes
        self.expression = [["input", dtype, i] for i, dtype in enumerate(input_dtypes)]
        self.inexact = []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def add(self, *instruction):
        self.expression.append(list(instruction))
        return len(self.expression) - 1

    def constant(self, dtype):
        value = widened(random_items(self.rng, dtype, ())).item()
        return self.add(
            "constant", dtype, *([value.real, value.imag] if dtype in COMPLEX else [value])
        )

    def cast(self, number, dtype):
        had = self.expression[number][1]
        if had in COMPLEX and dtype not in (*COMPLEX, "bool"):
            part = self.pick(["real", "imag"])
            return self.cast(self.add(part, result_dtype(part, had), number), dtype)
        return number if had == dtype else self.add("cast", dtype, number)

    def argument(self, dtype):
        chance = self.rng.random()
        if chance < 0.2 or not self.expression:
            return self.constant(dtype)
        if chance < 0.28 and "int64" in self.dtypes:
            if self.ndim and chance < 0.25:
                axis = self.pick(range(-self.ndim, self.ndim))
                return self.cast(self.add("index", "int64", axis), dtype)
            return self.cast(self.add("position", "int64"), dtype)
        return self.cast(self.pick(range(len(self.expression))), dtype)

    def grow(self, may_be_inexact):
        last = len(self.expression) - 1
        keeps_dtype = (
            self.expression and self.expression[last][1] != "bool" and self.rng.random() < 0.7
        )
        dtype = self.expression[last][1] if keeps_dtype else self.pick(self.dtypes)
        first = self.cast(last, dtype) if self.expression else self.constant(dtype)
        if self.rng.random() < 0.1:
            condition = self.add("less", "bool", first, self.argument(dtype))
            self.add("where", dtype, condition, self.argument(dtype), first)
            return
        # The sign of a NaN depends on the processor, and so do the infinities of complex powers.
        left_out = ("signbit", "copysign", "pow" if dtype in COMPLEX else "")
        choices = [
            name
            for name, dtypes in [*FUNCTIONS.items(), *BINARY.items()]
            if dtype in dtypes
            and name not in left_out
            and (may_be_inexact or is_exact(name, dtype))
        ]
        function = self.pick(choices)
        arguments = [first, self.argument(dtype)] if function in BINARY else [first]
        number = self.add(
            function, result_dtype(function, dtype), *arguments[:: self.pick([1, -1])]
        )
        if not is_exact(function, dtype):
            self.inexact.append(number)


def random_expression(rng, input_dtypes, ndim, length, dtype=None, dtypes=ALL_DTYPES):
    """About `length` instructions, all exact, that compute in `dtypes` and end in a `dtype`."""
    generator = Generator(rng, input_dtypes, ndim, dtypes)
    while len(generator.expression) < length:
        generator.grow(may_be_inexact=False)
    if dtype:
        generator.cast(len(generator.expression) - 1, dtype)
    return generator.expression


def random_inputs(rng, shape, dtypes):
    """Arrays that broadcast to the shape. The first has all of it."""
    inputs = []
    for dtype in dtypes:
        own = [length if rng.random() < 0.7 else 1 for length in shape]
        own = tuple(own[rng.integers(len(own) + 1) :] if rng.random() < 0.3 else own)
        inputs.append(random_items(rng, dtype, own if inputs else tuple(shape)))
    return inputs


def inputs_of(operands):
    """The keys of a job for these inputs."""
    return {"in": operands[0], "more_in": list(operands[1:]) or None} if operands else {}


def map_job(expression, operands, results=None, outs=None):
    """The parameters of a map. Its outputs are inline, unless `outs` gives their places."""
    results = results or [len(expression) - 1]
    outs = outs or [{} for _ in results]
    job = {"expression": expression, "results": results, **inputs_of(operands)}
    return job | {"out": outs[0], "more_out": outs[1:] or None}


def mapped(client, expression, inputs, results=None):
    """The daemon's results for small inputs, by the numbers of their instructions."""
    job = map_job(expression, [inline(each) for each in inputs], results)
    reply = client.call("map", job)
    outs = [reply["out"], *reply.get("more_out", [])]
    return {number: decode({"out": out}) for number, out in zip(job["results"], outs, strict=True)}
