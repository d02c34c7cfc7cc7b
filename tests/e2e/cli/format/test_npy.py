"""How the griddle command reads and writes .npy files."""

import io

import numpy as np
import pytest
from cli_support import in_native_order, npy_bytes
from oracle import DTYPES, assert_same, random_array


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


def with_fields(descr="'<i2'", order="False", shape="(2,)"):
    text = f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n"
    return with_header(text, b"\x01\x00\x02\x00")


def assert_reads_as_numpy_does(cli, data):
    """Gathers every item into its own place, from a file and from a pipe."""
    expected = in_native_order(np.load(io.BytesIO(data)))
    positions = cli.save("at.npy", np.arange(expected.size).reshape(expected.shape))
    assert_same(cli.array("gather", cli.write("unnamed", data), positions), expected)
    assert_same(cli.array("gather", "-", positions, feed=data), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_every_dtype_in_every_order(cli, dtype, byte_order, order):
    stored = np.dtype(dtype).newbyteorder(byte_order)
    values = random_array(1, dtype, (2, 3, 1, 5)).astype(stored, order)
    assert_reads_as_numpy_does(cli, npy_bytes(values))


@pytest.mark.parametrize("shape", [(701, 997), (2, 350_001), (350_001, 2), (41, 43, 401)])
@pytest.mark.parametrize("order", "CF")
def test_large_big_endian_arrays(cli, shape, order):
    values = random_array(1, "float64", shape).astype(">f8", order)
    assert_reads_as_numpy_does(cli, npy_bytes(values))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (0, 2, 2), (1,) * 32])
def test_shapes_with_one_item_or_none(cli, shape):
    assert_reads_as_numpy_does(cli, npy_bytes(np.full(shape, 7, "int16")))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(cli, version):
    assert_reads_as_numpy_does(cli, npy_bytes(np.float32([1.5, -2]), version))


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2L,), }\n",
        "{u'descr': u'<i2', u'fortran_order': False, u'shape': (1L, 2L)}\n",
        '{"shape":(2,),"fortran_order":True,"descr":"=i2"}',
        "{ 'descr' : 'i2' ,\n 'fortran_order' : False , 'shape' : ( 2 , 1 , ) }",
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }".ljust(1023) + "\n",
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }".ljust(65_534) + "\n",
    ],
    ids=["long", "unicode", "reordered", "spaced", "1KiB", "64KiB"],
)
def test_headers_from_other_writers(cli, header):
    assert cli.text("scan", feed=with_header(header, b"\x01\x00\x02\x00")) == "1\n3\n"


def test_only_the_first_of_several_saved_arrays_is_read(cli):
    assert_reads_as_numpy_does(cli, npy_bytes([1, 2]) + npy_bytes([3.5]))


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize("folder", ["npyio", "numpy-npy"])
def test_public_files(cli, shared_data, folder):
    paths = sorted((shared_data / folder).glob("*.npy"))
    assert paths
    for path in paths:
        assert_reads_as_numpy_does(cli, path.read_bytes())


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (12,), (2, 3), (1,) * 14, (0, 10**10)])
def test_output_has_the_bytes_that_numpy_writes(cli, dtype, shape):
    values = random_array(1, dtype, 1)
    positions = cli.save("at.npy", np.zeros(shape, "int8"))
    written = cli.output("gather", "-", positions, "--out-format=npy", feed=npy_bytes(values))
    assert written == npy_bytes(np.full(shape, values[0]))


REFUSED = {
    "pickled Python objects": npy_bytes(np.array([{}, 1], object)),
    "structured": npy_bytes(np.zeros(2, [("a", "i4"), ("b", "f8")])),
    "strings": npy_bytes(np.array(["a"])),
    "unknown type ('<M8[x]')": with_fields(descr="'<M8[x]'"),
    "extended-precision": with_fields(descr="'<f16'"),
    "unknown type ('<i3')": with_fields(descr="'<i3'"),
    "unknown type ('')": with_fields(descr="''"),
    "a type string": with_fields(descr="7"),
    "True or False": with_fields(order="0"),
    "a length in the shape": with_fields(shape="(-2,)"),
    "',' or ')'": with_fields(shape="(2.0,)"),
    "expected a shape": with_fields(shape="2"),
    "more than 32 dimensions": with_fields(shape=str((1,) * 33)),
    "too large for any array": with_fields(shape=str((2**32, 2**32))),
    "header is too large": with_fields(shape=str((10**30,))),
    "is too large for": with_fields(shape=str((0, 2**62, 2**62))),
    "'shape' is missing": with_header("{'descr': '<i2', 'fortran_order': False}"),
    "unknown key 'kind'": with_header("{'kind': 1}"),
    "expected a key": with_header("{'descr"),
    "expected '{'": with_header(""),
    "expected the end": with_header("{} x"),
    "version 4.0": b"\x93NUMPY\x04\x00" + bytes(100),
    "4294967295 bytes long": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(cli, cause):
    message = cli.refusal("scan", cli.write("odd.npy", REFUSED[cause]))
    assert "odd.npy" in message and cause in message


@pytest.mark.parametrize("length", [0, 1, 5, 7, 9, 10, 60, 128, 129, 151])
def test_a_truncated_file_is_refused(cli, length):
    data = npy_bytes(np.arange(3))[:length]
    assert "cut.npy: truncated" in cli.refusal("scan", cli.write("cut.npy", data))


@pytest.mark.parametrize("rows", [3, 200_000])
@pytest.mark.parametrize("order", "CF")
def test_a_truncated_pipe_is_refused_with_both_sizes(cli, rows, order):
    values = np.ones((rows, 2), order=order)
    message = cli.refusal("scan", feed=npy_bytes(values)[:-1])
    assert f"promises {values.nbytes} bytes of data, but only {values.nbytes - 1}" in message


def test_a_huge_shape_over_no_data_is_refused(cli):
    data = with_fields(order="True", shape=str((2**20, 2**25)))
    assert "truncated" in cli.refusal("scan", cli.write("huge.npy", data))
    assert "device" in cli.refusal("sort", "--axis=0", feed=data)
    assert "truncated" in cli.refusal("scan", feed=data)


def test_dtype_must_agree_with_the_file(cli):
    path = cli.save("in.npy", np.int32([1, 2]))
    assert cli.text("scan", path, "--dtype", "int32") == "1\n3\n"
    assert "holds int32, not float32" in cli.refusal("scan", path, "--dtype", "float32")


def test_standard_input_is_read_from_where_it_stands(cli):
    with open(cli.write("in", b"skip" + npy_bytes([1, 2])), "rb", buffering=0) as file:
        file.seek(4)
        done = cli.run("scan", "--repeat", 2, stdin=file)
    assert (done.returncode, done.stdout) == (0, b"1\n3\n")
