"""Expression texts, each after the four bytes that choose its dtypes; see formula.c."""

TEXTS = [
    "where(x > 0, sqrt(x * x + y * y), 0), -x**2 % 3, z // 2",
    "(x < y) & (y != 2**63) | ~(z >= -1) ^ True",
    "np.clip(x, None, 0x_7f) + round(y, -2) * deg2rad(z) - fmin(x, nan)",
    "`a b`.astype('float32') * é.real + astype(y, np.int8) / complex64(1_0.5e-1j).imag",
    "index(-1) << 2 >> position() % 3, 10**-0.3 + (-8)**0.5 + 5.5 // 2 - 2**100 / 7",
    "logical_xor(x, reciprocal(y)) + exp2(z) + angle(x) + gammaln(pi) + x**0.5",
    "+".join("abcdfghijklmnop") + "*x*y*z",
    "+(".join(f"x*{i}" for i in range(120)) + ")" * 119,
]


def seeds():
    for text in TEXTS:
        for choices in ([4, 8, 1, 0], [9, 13, 14, 1], [0, 11, 10, 20]):
            yield bytes(choices) + text.encode()
