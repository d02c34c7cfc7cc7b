"""How the griddle command reads and writes compressed files, .npz files and other archives."""

import bz2
import gzip
import io
import lzma
import resource
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pytest
from cli_support import (
    ROUNDING,
    Cli,
    library_or_skip,
    npy_bytes,
    send,
    wav_bytes,
)
from oracle import assert_close, assert_same, random_array, spectrum

ZSTD_START = b"\x28\xb5\x2f\xfd\0\x38"
ZSTD_BLOCK_BYTES = 128 << 10
ZSTD_STORED, ZSTD_REPEATED = 0, 1


@pytest.fixture
def cli(tree, cpu_daemon, tmp_path):
    library_or_skip(tree, "libarchive.so.13")
    library_or_skip(tree, "libsndfile.so.1")
    return Cli(tree, cpu_daemon.socket, tmp_path)


def zstd_block(kind, size, body, last=False):
    return struct.pack("<I", size << 3 | kind << 1 | last)[:3] + body


def zstd(data, zero_blocks=0):
    """The data in stored blocks, and then blocks of zeros."""
    parts = [data[i : i + ZSTD_BLOCK_BYTES] for i in range(0, len(data), ZSTD_BLOCK_BYTES)]
    stored = b"".join(zstd_block(ZSTD_STORED, len(part), part) for part in parts)
    zeros = zstd_block(ZSTD_REPEATED, ZSTD_BLOCK_BYTES, b"\0") * zero_blocks
    return ZSTD_START + stored + zeros + zstd_block(ZSTD_STORED, 0, b"", last=True)


PACKERS = {".gz": gzip.compress, ".zst": zstd, ".xz": lzma.compress, ".bz2": bz2.compress}
UNPACKERS = {".gz": gzip.decompress, ".xz": lzma.decompress, ".bz2": bz2.decompress}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(files):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


VALUES = random_array(1, "int16", 150_000)
ROWS = VALUES.reshape(-1, 3)
PLAIN = {
    "a.txt": ("".join(f"{v}\n" for v in VALUES).encode(), [], VALUES.astype(int)),
    "a.npy": (npy_bytes(np.asfortranarray(ROWS)), [], ROWS),
    "a.wav": (wav_bytes(VALUES), [], VALUES),
    "a.raw": (VALUES.tobytes(), ["--dtype", "int16"], VALUES),
}


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("suffix", PACKERS)
def test_several_members_read_as_the_plain_file(cli, suffix, name):
    plain, options, values = PLAIN[name]
    data = b"".join(map(PACKERS[suffix], [plain[:3], b"", plain[3:70_001], plain[70_001:]]))
    assert_same(cli.array("sort", cli.write(name + suffix, data), *options), np.sort(values))
    assert_same(cli.array("sort", *options, feed=data), np.sort(values))
    if values.ndim == 1:
        cli.output("spectrum", "--size", 64, *options, "-o", "out.npy", feed=data)
        assert_close(cli.load("out.npy"), spectrum(values, 64), ROUNDING)


@pytest.mark.parametrize("suffix", PACKERS)
def test_every_input_may_be_compressed(cli, suffix):
    pack = PACKERS[suffix]
    table, at = cli.write("table", pack(b"k,v\nb,1\na,2\n")), cli.write("at", pack(b"1\n0\n"))
    assert cli.text("sort", table, "--by", "k") == "k,v\na,2\nb,1\n"
    assert cli.text("gather", table, at, "--column", "v") == "2\n1\n"
    assert cli.text("sort", feed=pack(b"")) == ""


@pytest.mark.parametrize(
    ("cell", "encoding"),
    [
        ("\x1b[1mbold\x1b[0m", "utf-8"),
        ("日本\x1f語", "utf-8"),
        ("日本語" * 10 + "\a", "utf-8"),
        ("日本語" * 20, "utf-16"),
    ],
)
def test_unusual_text_is_not_taken_for_binary(cli, cell, encoding):
    data = f"k,v\n{cell},2\n{cell},1\n".encode(encoding)
    for feed in [data, gzip.compress(data)]:
        assert cli.text("scan", "--column", 2, feed=feed) == "2\n3\n"
        assert cli.text("scan", "--column", 2, "--dtype", "int8", feed=feed) == "2\n3\n"


def test_gzip_may_be_padded_with_zeros(cli):
    assert cli.text("sort", feed=gzip.compress(b"2\n1\n") + bytes(512)) == "1\n2\n"


def test_the_name_without_the_suffix_gives_the_dtype(cli):
    path = cli.write("radio.CS16.gz", gzip.compress(VALUES.tobytes()))
    expected = spectrum(VALUES.astype(float).view(complex), 64).astype("float32")
    assert_close(cli.array("spectrum", path, "--size", 64), expected, ROUNDING)


def test_format_raw_decompresses_only_what_is_named_so(cli):
    data, raw = gzip.compress(bytes([3, 1, 2])), ("--format", "raw", "--dtype", "uint8")
    assert cli.text("sort", cli.write("in.raw.gz", data), *raw) == "1\n2\n3\n"
    done = cli.run("sort", *raw, "--out-format", "raw", feed=data)
    assert done.stdout == bytes(sorted(data)) and "--dtype alone decompresses" in done.stderr
    assert "give --dtype" in cli.refusal("sort", feed=data)
    assert cli.text("sort", "--dtype", "uint8", feed=data) == "1\n2\n3\n"


def test_a_compressed_pipe_is_live(cli):
    packer = zlib.compressobj(wbits=31)
    with cli.start("spectrum", "--size", 1, "--dtype", "ci8") as process:
        for pair, power in [(b"\3\4", b"25.0\n"), (b"\0\2", b"4.0\n")]:
            send(process, packer.compress(pair) + packer.flush(zlib.Z_SYNC_FLUSH))
            assert process.stdout.readline() == power
        assert process.communicate(packer.flush()) == (b"", b"")
    assert process.returncode == 0


def test_a_refusal_does_not_wait_for_the_rest_of_a_compressed_pipe(cli):
    packer = zlib.compressobj(wbits=31)
    with cli.start("spectrum", "--size", 1) as process:
        send(process, packer.compress(b"PAR1\x15\0") + packer.flush(zlib.Z_SYNC_FLUSH))
        assert process.wait(60) == 1 and b"Parquet" in process.stderr.read()


def flipped(data, position):
    damaged = bytearray(data)
    damaged[position] ^= 0x10
    return bytes(damaged)


def damaged_streams():
    plain = npy_bytes(VALUES[:5000])
    for suffix, pack in PACKERS.items():
        data, first = pack(plain), pack(plain[:200])
        yield f"short{suffix}", data[: len(data) // 2]
        yield f"endless{suffix}", data[:-1]
        yield f"second{suffix}", flipped(first + pack(plain[200:]), len(first))
        if suffix != ".zst":
            yield f"flipped{suffix}", flipped(data, len(data) // 2)
    yield "stored.gz", flipped(gzip.compress(plain, 0), 1000)
    yield "length.gz", flipped(gzip.compress(plain), -1)
    for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
        yield f"flipped{method}.npz", flipped(zipped({"a.npy": plain}, method), 1000)
        yield f"short{method}.npz", zipped({"a.npy": plain}, method)[:1000]


DAMAGED = dict(damaged_streams())


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_refused(cli, name):
    data, old = DAMAGED[name], cli.write("old.npy", "old")
    for words in [("sort",), ("spectrum", "--size", 4)]:
        assert "damaged" in cli.refusal(*words, cli.write(name, data), "-o", old)
    assert "damaged" in cli.refusal("sort", "-o", old, feed=data)
    assert old.read_text() == "old"
    for options in [(), ("--axis", 0)]:
        done = cli.run("spectrum", "--size", 4, *options, feed=data)
        assert done.returncode == 1 and "damaged" in done.stderr


def test_an_array_of_zeros_is_within_the_limit(cli):
    header = npy_bytes(np.zeros(1 << 23))[:128]
    path = cli.write("zeros.npy.zst", zstd(header, (1 << 26) // ZSTD_BLOCK_BYTES))
    assert cli.text("gather", path, cli.write("at", "-1\n")) == "0.0\n"


def capped(cli, memory_bytes=512 << 20):
    """A sanitizer reserves more address space than any cap would allow."""
    sanitized = b"san_init" in cli.program.read_bytes()

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2100 << 20, 2100 << 20))
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))

    return cap


def test_a_bomb_is_refused_within_bounds(cli):
    """It holds 128 GiB, and its inner layer alone would be allowed 400 MiB more."""
    path = cli.write("bomb.zst.gz", gzip.compress(zstd(b"", 1 << 20)))
    assert "expands past the limit of 2 GiB" in cli.refusal("sort", path, preexec_fn=capped(cli))


def test_a_bomb_of_text_is_refused_sooner(cli):
    data = gzip.compress(b"0\n" * (1 << 20)) * 1000
    assert "limit of 256 MiB" in cli.refusal("sort", feed=data, preexec_fn=capped(cli))


@pytest.mark.parametrize("words", [("sort",), ("spectrum", "--size", 4)])
def test_zero_bytes_do_not_give_text_the_limit_of_binary_data(cli, words):
    lines = gzip.compress(("1" + " " * 1000 + "\n").encode("utf-16-le") * 1000)
    data = gzip.compress("1\n".encode("utf-16")) + lines * 300
    assert "limit of 256 MiB" in cli.refusal(*words, feed=data, preexec_fn=capped(cli, 1 << 30))


def test_layers_are_limited(cli):
    data = b"1\n"
    for _ in range(4):
        data = gzip.compress(data)
    assert cli.text("sort", feed=data) == "1\n"
    twice = gzip.compress(gzip.compress(npy_bytes(VALUES)))
    assert_close(cli.array("spectrum", "--size", 8, feed=twice), spectrum(VALUES, 8), ROUNDING)
    assert "more than 4 times" in cli.refusal("sort", feed=gzip.compress(data))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(cli, save):
    save(cli.folder / "one.npz", ROWS)
    assert_same(cli.array("sort", "one.npz"), np.sort(ROWS))
    assert_same(cli.array("sort", feed=(cli.folder / "one.npz").read_bytes()), np.sort(ROWS))

    save(cli.folder / "a:b.npz", x=[5, 6], größe=[1, 0], **{"c:d": [0]})
    message = cli.refusal("sort", "a:b.npz")
    assert "(x, größe, c:d); choose one as a:b.npz:NAME" in message
    assert cli.text("gather", "a:b.npz:x", "a:b.npz:größe") == "6\n5\n"
    assert cli.text("gather", "a:b.npz:x.npy", "a:b.npz:c:d") == "5\n"
    assert "has no 'y'; it holds x, " in cli.refusal("sort", "a:b.npz:y")
    data = (cli.folder / "a:b.npz").read_bytes()
    assert "/dev/stdin:NAME" in cli.refusal("sort", feed=data)
    assert cli.text("sort", "/dev/stdin:x", feed=data) == "5\n6\n"

    cli.write("a:b.npz:x", "7\n")
    assert cli.text("sort", "a:b.npz:x") == "7\n"


def test_one_array_does_not_replace_several(cli):
    np.savez(cli.folder / "a.npz", x=[6, 5], at=[1, 0])
    before, plain = (cli.folder / "a.npz").read_bytes(), cli.save("plain.npy", [2, 1])
    for words in [
        ("sort", "a.npz:x", "-o"),
        ("gather", plain, "a.npz:at", "-o"),
        ("sort", plain, "--values", "a.npz:x", "--values-out"),
    ]:
        assert "which one would replace" in cli.refusal(*words, "./a.npz")
    assert (cli.folder / "a.npz").read_bytes() == before

    np.savez(cli.folder / "a.npz", [6, 5])
    cli.output("sort", "a.npz", "-o", "a.npz")
    assert cli.load("a.npz")["arr_0"].tolist() == [5, 6]


def test_only_an_archive_has_members(cli):
    assert "not a .npz" in cli.refusal("sort", f"{cli.save('a.npy', [1])}:x")
    assert "No such file" in cli.refusal("sort", "b.npz:x")
    assert "empty" in cli.refusal("sort", feed=zipped({}))


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: gzip.compress(tarred(files))])
def test_an_archive_of_one_table_is_that_table(cli, pack):
    files = {"__MACOSX/d/._t.csv": b"\0", "d/t.csv": b"k,v\nb,1\na,2\n"}
    assert cli.text("sort", cli.write("in", pack(files)), "--by", "k") == "k,v\na,2\nb,1\n"


@pytest.mark.parametrize("suffix", PACKERS)
def test_an_output_is_compressed_as_its_name_says(cli, suffix):
    cli.output("sort", "--by", "k", "-o", f"out.csv{suffix}", feed="k,v\nb,1\na,2\n")
    data = (cli.folder / f"out.csv{suffix}").read_bytes()
    assert (
        not data.startswith(b"k,v") and cli.text("sort", "--by", "k", feed=data)[4:] == "a,2\nb,1\n"
    )
    if suffix in UNPACKERS:
        assert UNPACKERS[suffix](data) == b"k,v\na,2\nb,1\n"
    cli.output("sort", "-o", f"empty{suffix}", feed="")
    assert cli.text("sort", f"empty{suffix}") == ""
    cli.output("scan", cli.save("in.npy", ROWS), "--axis", 0, "-o", f"out.npy{suffix}")
    assert_same(cli.array("sort", f"out.npy{suffix}"), np.sort(ROWS.cumsum(0)))


def test_lz4_is_read_but_not_written(cli):
    stored_block = struct.pack("<I", 1 << 31 | 4) + b"2\n1\n"
    assert (
        cli.text("sort", feed=b"\4\x22\x4d\x18\x60\x40\x82" + stored_block + bytes(4)) == "1\n2\n"
    )
    assert "does not write LZ4" in cli.refusal("sort", "-o", "out.lz4", status=2)


def test_npz_output(cli):
    values = random_array(1, "float64", 1 << 20)
    cli.output("sort", cli.save("in.npy", values), "-o", "out.npz")
    assert_same(cli.load("out.npz")["arr_0"], np.sort(values))
    piped = cli.output("spectrum", "--size", 64, "--out-format", "npz", feed=wav_bytes(VALUES))
    assert_close(np.load(io.BytesIO(piped))["arr_0"], spectrum(VALUES, 64), ROUNDING)
    assert cli.refusal("gather", "in.npy", "-", "-o", "out.npz", feed="99999999\n")
    assert cli.text("gather", "out.npz", "-", feed="0\n") == f"{values.min()}\n"


@pytest.mark.parametrize("name", ["a.txt", "a.npy", "a.raw"])
def test_plain_input_loads_no_library(cli, name):
    plain, options, _ = PLAIN[name]
    cli.env["LD_DEBUG"] = "files"
    assert "dynamically loaded" not in cli.run("sort", *options, feed=plain).stderr
    assert "libarchive" in cli.run("sort", *options, feed=zstd(plain)).stderr
