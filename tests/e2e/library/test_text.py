"""Expression text, through libgriddle, against what Python and NumPy make of the same text."""

import itertools
import os
import re
import subprocess
import warnings

import numpy as np
import pytest
from expressions import stored
from harness import PROGRAMS
from oracle import DTYPES
from wire import dtype_name

NUMPY_DTYPES = [*DTYPES, "float16"]
NUMBERS = {name: number for number, name in enumerate([*NUMPY_DTYPES, "bfloat16"], 1)}
GRIDDLE_MAP = 17
NAMESPACE = {**vars(np), "np": np, "numpy": np}

UNARY = """abs absolute fabs negative positive sign square reciprocal conj conjugate real imag ceil
floor trunc round around rint isnan isinf isfinite signbit invert bitwise_not bitwise_invert
logical_not sqrt angle exp exp2 expm1 log log1p log2 log10 sin cos tan asin acos atan arcsin arccos
arctan sinh cosh tanh asinh acosh atanh arcsinh arccosh arctanh deg2rad radians rad2deg degrees"""
BINARY = """add subtract multiply divide true_divide floor_divide remainder mod fmod pow power
float_power minimum maximum fmin fmax equal not_equal less less_equal greater greater_equal
bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift left_shift right_shift
logical_and logical_or logical_xor copysign nextafter hypot logaddexp atan2 arctan2"""
EXACT_OPERATORS = ["+", "-", "*", "/", "//", "%", "<<", ">>", "&", "|", "^"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
OPERATORS = [*EXACT_OPERATORS, "**", *COMPARISONS]
LITERALS = "True 0 1 2 3 -1 200 70_000 0x7FFFFFFFFFFFFFFF 0.5 2.0 -1.5 1e1 2j"


class Refusal(Exception):
    pass


@pytest.fixture
def mapped(daemon):
    """Maps named arrays into an array like `like`. Returns the text's own dtype, and that array."""
    env = {**os.environ, "GRIDDLE_SOCKET": str(daemon.socket)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def put_text(field, text):
        data = text.encode(errors="surrogateescape")
        program.stdin.write(b"text %s %d\n%s" % (field, len(data), data))

    def put_operand(field, array):
        words = [field, 0, NUMBERS[dtype_name(array.dtype)], array.ndim, *array.shape]
        program.stdin.write(f"operand {' '.join(map(str, words))}\n".encode() + array.tobytes())

    def run(text, inputs, like):
        program.stdin.write(b"set op %d\n" % GRIDDLE_MAP)
        put_text(b"expression", text)
        for number, (name, array) in enumerate(inputs.items()):
            put_text(b"input_names", name)
            put_operand("more_in" if number else "in", array)
        put_operand("out", np.zeros_like(like))
        program.stdin.write(b"run\n")
        program.stdin.flush()
        if message := program.stdout.readline().decode().rstrip("\n"):
            raise Refusal(message)
        dtype = program.stdout.readline().split()[1].decode()
        program.stdout.read(sum(array.nbytes for array in inputs.values()))
        return dtype, np.frombuffer(program.stdout.read(like.nbytes), like.dtype).reshape(
            like.shape
        )

    with subprocess.Popen([PROGRAMS / "run-jobs", "ordinary"], env=env, **pipes) as program:
        yield run
    assert program.returncode == 0


def numpy_answer(text, inputs):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        shape = np.broadcast_shapes(*(array.shape for array in inputs.values()))
        return np.broadcast_to(eval(text, NAMESPACE, inputs), shape)


def check(mapped, text, inputs, ulps=0):
    """Returns whether the text has an answer. If NumPy has none, neither may we."""
    dtypes = [array.dtype.name for array in inputs.values()]
    try:
        expected = numpy_answer(text, inputs)
    except (TypeError, OverflowError, ValueError, ZeroDivisionError):
        try:
            mapped(text, inputs, np.zeros_like(inputs["x"], complex))
        except Refusal as refusal:
            assert str(refusal).startswith("expression, column ")
            return False
        raise AssertionError(f"{text} is accepted for {dtypes}") from None
    try:
        dtype, actual = mapped(text, inputs, expected)
    except Refusal as refusal:
        raise AssertionError(f"{text} is refused for {dtypes}: {refusal}") from None
    assert dtype == expected.dtype.name, (text, dtypes)
    is_right = (actual == expected) | (actual != actual) & (expected != expected)
    if ulps and expected.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            allowed = ulps * np.finfo(expected.dtype).eps * abs(expected)
            is_right |= abs(actual - expected) <= allowed
        # Which of a complex number's parts are infinite, and which are NaN, is left open.
        is_right |= (expected.dtype.kind == "c") & ~np.isfinite(actual) & ~np.isfinite(expected)
    assert is_right.all(), (text, dtypes, actual[~is_right], expected[~is_right])
    return True


def plain_items(dtype, shift=0):
    """Positive, so that only a constant can be an exponent that NumPy refuses."""
    values = np.roll([1, 2, 3, 5, 7, 1], shift)
    kind = np.dtype(dtype).kind
    if kind == "b":
        return values % 2 == 1
    return (values * {"f": 0.375, "c": 0.375 + 0.25j}.get(kind, 1)).astype(dtype)


def test_each_function_of_one_argument_takes_what_numpys_does(mapped):
    texts = [f"{name}(x)" for name in UNARY.split() + NUMPY_DTYPES]
    texts += ["-x", "+x", "~x", "x.real", "x.imag", "x**2", "x**-1", "x**0.5", "clip(x, 2, 4)"]
    dtypes = ["bool", "int8", "uint16", "int64", "float16", "float32", "complex64"]
    for text, dtype in itertools.product(texts, dtypes):
        check(mapped, text, {"x": plain_items(dtype)}, ulps=16)


def test_every_two_dtypes_promote_as_in_numpy(mapped):
    for text in ["x + y", "x / y", "hypot(x, y)"]:
        for a, b in itertools.product(NUMPY_DTYPES, repeat=2):
            check(mapped, text, {"x": plain_items(a), "y": plain_items(b, 1)}, ulps=8)


def binary_cases():
    forms = [f"{name}({{}}, {{}})" for name in BINARY.split()] + [
        f"({{}}) {sign} ({{}})" for sign in OPERATORS
    ]
    for form, dtype in itertools.product(forms, NUMPY_DTYPES):
        yield from ((form.format("x", "y"), dtype, other) for other in NUMPY_DTYPES)
        for literal in LITERALS.split():
            yield form.format("x", literal), dtype, "bool"
            yield form.format(literal, "x"), dtype, "bool"


def test_functions_of_two_arguments_take_arrays_and_weak_scalars(mapped):
    cases = list(binary_cases())
    for number in np.random.default_rng(1).permutation(len(cases))[:1000]:
        text, a, b = cases[number]
        check(mapped, text, {"x": plain_items(a), "y": plain_items(b, 1)}, ulps=64)


def random_text(rng, depth):
    """Of exact operations. Few have parentheses, so that precedence decides."""
    chance = rng.random()
    if depth == 0 or chance < 0.1:
        return rng.choice(["x", "y", "z", "x", "y", "z", "1", "3", "0x7f", "2.5", ".5e1", "True"])
    a, b, c = (random_text(rng, depth - 1) for _ in range(3))
    if chance < 0.65:
        return f"{a} {rng.choice(EXACT_OPERATORS + ['+', '-', '*'])} {b}"
    forms = ["({})", "-{}", "~{}", "x ** 2 - {}", "-y ** 2 * {}", "np.minimum({}, {})"]
    forms += ["({} < {})", "({} != {})", "where({} >= x, {}, {})", "(x + {}).astype(float32)"]
    return rng.choice(forms).format(a, b, c)


def test_random_texts_give_numpys_bits(mapped):
    rng, answered = np.random.default_rng(1), 0
    dtypes = ["int32", "int64", "int16", "uint8", "int8", "float32", "float64", "float16", "bool"]
    for _ in range(400):
        inputs = {name: rng.integers(-9, 99, 8).astype(rng.choice(dtypes)) for name in "xyz"}
        answered += check(mapped, f"x * 0 + ({random_text(rng, 3)})", inputs)
    assert answered > 100


def test_constants_fold_as_in_python(mapped):
    x = {"x": np.ones(2, "float32")}
    literals = ["True", "0", "2", "-7", "-0.75", "(1 - 2j)"]
    for a, sign, b in itertools.product(literals, OPERATORS, literals):
        check(mapped, f"({a}) {sign} ({b})", x, ulps=8 * (sign == "**"))
    exact = """2**0.5, 10**-3, 10**-0.3, 1.1**2000, e**pi, 2**-1074, -2**2, 2**3**2, 2**-1**2, ~True
        +True, 2**100 // 2**90, 2**63, 0b1_01 + 0o17 + 0X_fF, 1_0.0_1e-1_0, 1., 00, 1E+2J, 1e999
        x * 2**70, x * (5.5 % 2), x * (-8)**(1 / 3) != 0, x * (2 - 3j).imag, x * sqrt(2), -inf, nan
        int8(-2.7), uint8(200) + 100, float32(0.1) + 0.1, numpy.pi, 2.0**1024, int8(128), 1 << -1"""
    for text in re.split(r"[,\n] *", exact):
        check(mapped, text, x)


def test_integers_compare_exactly(mapped):
    x = np.array([-(2**63), -1, 0, 2**53, 2**63 - 1, 2**63 - 1])
    y = np.array([2**63, 2**64 - 1, 0, 2**53 + 1, 2**63 - 1, 2**63], "uint64")
    pairs = ["x ? y", "y ? x", "x ? 2**63", "-1 ? y", "y ? 2**64", "int8(x) ? y", "int8(x) ? -129"]
    for pair, sign in itertools.product(pairs, COMPARISONS):
        assert check(mapped, pair.replace("?", sign), {"x": x, "y": y})


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_what_is_lowered_keeps_the_special_values(mapped, dtype):
    values = np.array([-np.inf, -2.345, -0.0, 0.125, 1234.567, np.inf, np.nan], dtype)
    inputs = {"x": np.repeat(values, len(values)), "y": np.tile(values, len(values))}
    texts = """x ** 0.5; x ** -1; x ** 2; fmin(x, y); fmax(x, y); clip(x, y, 1); clip(x, None, y)
        clip(x, 0, None); logical_xor(x, y); x > y; x >= y; round(x, 1); round(x, -2); deg2rad(x)
        rad2deg(x); where(x, y, 2); astype(x, 'float32'); x.astype(np.bool_); x.astype(complex64)"""
    for text in re.split(r"[;\n] *", texts):
        assert check(mapped, text, inputs)


def test_what_numpy_lacks(mapped):
    x = np.arange(6, dtype="int16").reshape(2, 3)
    inputs = {"a `b`": x, "größe": x + 1, "pi": x * 2, "abs": -x}
    text = "\ufeff`a ``b```\xa0+ größe *\r\n pi + abs(abs) + int(np.pi) + index(-2) * position()\n"
    expected = x + (x + 1) * x * 2 + x + 3 + np.arange(2)[:, None] * np.arange(6).reshape(2, 3)
    dtype, actual = mapped(text, inputs, expected)
    assert (dtype, actual.tolist()) == ("int64", expected.tolist())

    brain = stored(np.array([0.5, 3]), "bfloat16")
    for other, promoted in [("int8", "bfloat16"), ("float16", "float32"), ("int32", "float64")]:
        dtype, actual = mapped("x * y + 1", {"x": brain, "y": np.ones(2, other)}, np.zeros(2))
        assert (dtype, actual.tolist()) == (promoted, [1.5, 4])
    dtype, actual = mapped("erf(x) + erfc(x) + expit(0 * x) + gammaln(3)", {"x": x}, x / 1)
    assert dtype == "float64"
    np.testing.assert_allclose(actual, 1.5 + np.log(2))


REFUSALS = {
    "": "column 1, at its end: expected a name",
    "x +": "column 4, at its end: expected a name",
    "(x": "at its end: expected an operator or ')'",
    "x price": "column 3, at 'price': expected an operator",
    "x > 0 and x < 9": "column 7, at 'and': write &",
    "x || x": "at '||': write |",
    "not x": "at 'not': write ~",
    "not (x)": "at 'not': write ~",
    "x = 1": "at '=': write ==",
    "clip(x, min=1)": "no assignments or keyword arguments",
    "x if x else 1": "write where(",
    "x[0]": "no indexing",
    "x > 0 & x < 9": "column 11, at '<': comparisons cannot be chained",
    "price & (x > 0)": "does not take float32; to join comparisons",
    "x == 'a'": "no strings",
    "`x": "never closed",
    "2x": "at '2x': this is not a number",
    "1__0": "not a number",
    "0x": "not a number",
    "017": "cannot begin with 0",
    "1,5 * x": "has 2 results and must have 1",
    "prise": "did you mean price?",
    "unit_cost": "did you mean `unit cost`?",
    "w": "the first is called 'x'",
    "sqr(x)": "did you mean sqrt?",
    "max(x, 0)": "did you mean maximum?",
    "sum(x)": "this is a reduction",
    "sqrt": "needs its arguments",
    "sqrt(x, x)": "takes 1 argument",
    "x.sum()": "expected real, imag or astype",
    "x.astype(double)": "expected a dtype",
    "index(x)": "must be an integer constant",
    "index(1)": "axis 1 is out of range",
    "x + 300": "at '+': 300 is out of range for int8",
    "x ** -2": "negative integer power",
    "(x > 0) - (x > 1)": "does not take bool",
    "x * 1j": "would drop the imaginary part",
    "x + 1 / 0": "divides a constant by zero",
    "2 ** 2 ** 40": "over 128 bits",
    "`unit cost` +\n x \u2212 1": "line 2, column 4, at '\u2212'",
    "x \x1b[2J": r"at '\x1b'",
    "`\udcff\u202e`": r"at '`\xff\xe2\x80\xae`'",
    "w" * 999: "www...'",
    "(" * 201 + "x" + ")" * 201: "limit of 200 deep",
    "x" + "+x" * 4096: "limit of 4096 instructions",
    "x" + " " * 65536: "limit of 65536 bytes",
}


def test_a_refusal_names_the_place_and_the_cause(mapped):
    inputs = {"x": np.ones(2, "int8"), "price": np.ones(2, "float32"), "unit cost": np.ones(2)}
    for text, cause in REFUSALS.items():
        with pytest.raises(Refusal, match=re.escape(cause)):
            mapped(text, inputs, np.zeros(2))


def test_texts_at_the_limits_are_taken(mapped):
    x = np.arange(4)
    for text, expected in [("(" * 200 + "x" + ")" * 200, x), ("x" + "+x" * 4095, 4096 * x)]:
        assert mapped(text, {"x": x}, x)[1].tolist() == expected.tolist()


@pytest.mark.parametrize("input_count", [2, 17, 100])
def test_a_long_text_is_cut_and_keeps_its_values(mapped, input_count):
    """The same products come back all through the text, so many values cross each cut."""
    rng = np.random.default_rng(input_count)
    shapes = [(3, 1), (5,), (), (3, 5)]
    inputs = {
        f"v{i}": rng.integers(-9, 9, shapes[i % 4]).astype(["int64", "int16", "float64"][i % 3])
        for i in range(input_count)
    }
    products = [f"{a} * ({b} + {i})" for i, (a, b) in enumerate(rng.choice(list(inputs), (150, 2)))]
    text = " ".join(f"{rng.choice(['+', '-'])} {rng.choice(products)}" for _ in range(500))
    assert check(mapped, text, inputs)
    assert check(mapped, "v1", inputs)
