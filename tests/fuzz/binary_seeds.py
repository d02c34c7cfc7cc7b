"""Small binary files of each kind, each after the choices that binary.c reads first."""

import bz2
import gzip
import io
import json
import lzma
import struct
import zipfile

import numpy as np

PCM, FLOAT, ALAW, ULAW, ADPCM, EXTENSIBLE = 1, 3, 6, 7, 0x11, 0xFFFE


def trial(file, *, raw=False, dtype=0, iq=0, column=0, shape=()):
    return bytes([raw, dtype, iq, column, 6, 20, len(shape), *shape]) + file


def npy(array, version=(1, 0)):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy_of_text(header, data):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def npy_files():
    for code in ["?", "i1", "<u2", ">i4", "<i8", ">f4", "<f8", ">c8", "<c16", "f2", "U2", "M8[s]"]:
        yield npy(np.arange(6).astype(code).reshape(2, 3))
    for shape in [(), (0,), (7,), (0, 3), (9, 5), (2, 40), (3, 4, 5), (2, 3, 2, 17)]:
        array = np.arange(int(np.prod(shape)), dtype=">i4").reshape(shape)
        yield npy(array.copy(order="F"))
    yield npy(np.arange(70, dtype="u1").reshape(35, 2).copy(order="F"), (2, 0))
    yield npy(np.zeros((1,) * 32, "u1"), (3, 0))
    yield npy(np.zeros(1, "i4,f4"))
    yield npy_of_text("{u'shape':(2L,3L),'fortran_order':True,\"descr\":'=u1'}", bytes(range(6)))


def wav(encoding, bits, channels, *, magic=b"RIFF", length=None, extra=b"", tags=b""):
    order = ">" if magic == b"RIFX" else "<"

    def chunk(name, body, stated=None):
        stated = len(body) if stated is None else stated
        return name + struct.pack(order + "I", stated) + body + bytes(len(body) % 2)

    frame = channels * bits // 8
    samples = bytes(i * 37 % 256 for i in range(15 * frame))
    fields = struct.pack(order + "HHIIHH", encoding, channels, 8000, 8000 * frame, frame, bits)
    body = b"WAVE"
    if magic == b"RF64":
        body += chunk(b"ds64", struct.pack("<QQQI", 72 + len(samples), len(samples), 15, 0))
    body += chunk(b"fmt ", fields + extra) + chunk(b"JUNK", b"odd")
    return chunk(magic, body + chunk(b"data", samples, length) + tags, length)


def wav_files():
    for bits in [8, 16, 24, 32]:
        yield wav(PCM, bits, 1)
        yield wav(PCM, bits, 3, magic=b"RIFX")
    yield from [wav(FLOAT, 32, 2), wav(FLOAT, 64, 1), wav(ALAW, 8, 2), wav(ULAW, 8, 1)]
    yield wav(ADPCM, 8, 1, extra=struct.pack("<HH", 2, 1))
    guid = bytes.fromhex("0100000000001000800000aa00389b71")
    yield wav(EXTENSIBLE, 24, 2, extra=struct.pack("<HHI", 22, 24, 3) + guid)
    yield wav(PCM, 16, 2, magic=b"RF64", length=0xFFFFFFFF)
    for length in [0, 0x7FFFFFFF, 0xFFFFFFFF]:
        yield wav(PCM, 24, 2, length=length)
    for bits in [8, 16]:
        yield wav(PCM, bits, 1, length=0, tags=b"LIST\5\0\0\0INFOx\0id3 \0\0\0\0")
    yield wav(PCM, 16, 2)[:-5]


def other_audio_files():
    for encoding in [2, 3, 4, 6]:
        yield b".snd" + struct.pack(">5I", 24, 48, encoding, 8000, 2) + bytes(range(48))
    common = b"COMM" + struct.pack(">IHIHHQ", 18, 2, 6, 16, 0x400B, 0xFA << 56)
    sound = b"SSND" + struct.pack(">3I", 32, 0, 0) + bytes(range(24))
    yield b"FORM" + struct.pack(">I", 70) + b"AIFF" + common + sound


def zipped(files, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def packed_files():
    array = npy(np.arange(40, dtype="<i2").reshape(20, 2))
    for pack in [lambda data: gzip.compress(data, mtime=0), bz2.compress, lzma.compress]:
        yield pack(array[:100]) + pack(array[100:])
        yield pack(pack(wav(PCM, 16, 1, length=0)))
        yield pack(bytes(20_000))
    yield b"\x28\xb5\x2f\xfd\0\x38" + struct.pack("<I", len(array) << 3 | 1)[:3] + array
    yield zipped({"a.npy": array}, zipfile.ZIP_DEFLATED)
    yield zipped({"a.npy": array, "b.npy": array})
    for datatype in ["ci16_le", "cu32_be", "rf32_le"]:
        fields = {"core:datatype": datatype, "core:num_channels": 2, "core:trailing_bytes": 13}
        metadata = json.dumps({"global": fields, "captures": [{"core:header_bytes": 3}]})
        yield zipped({"a.sigmf-meta": metadata, "a.sigmf-data": bytes(range(96))})


def seeds():
    for file in [*npy_files(), *wav_files(), *other_audio_files(), *packed_files()]:
        yield trial(file)
        yield trial(file, iq=3)
        yield trial(file, column=2)
    for dtype in [1, 3, 10, 13]:
        yield trial(bytes(range(96)), raw=True, dtype=dtype)
    yield trial(bytes(range(96)), raw=True, dtype=4, shape=(8, 3), column=3)
    yield trial(bytes(range(96)), iq=1)
    yield trial(b"\xff\xfe" + bytes(range(94)), dtype=12)
    yield trial(b'{"a": [1, "\\"", null]}\n{"a": 2}\n')
    yield trial(bytes(range(96)), iq=3, shape=(2, 3, 4))
