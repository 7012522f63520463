"""Writes small files of each binary format into a corpus: array_seeds.py FOLDER."""

import gzip
import io
import struct
import sys
import zipfile
from pathlib import Path


def npy(descr, count, size):
    header = f"{{'descr': {descr!r}, 'fortran_order': False, 'shape': ({count},), }}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(range(size))


def npz(method):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("a.npy"), PLAIN[0], method)
        archive.writestr(zipfile.ZipInfo("b.npy"), npy([("c", "<f4")], 2, 8), method)
    return file.getvalue()


CODES = ("<f2", ">f4", "<f8", ">i8", "|b1", "<c8")
PLAIN = [npy(code, 8 // int(code[2]), 8) for code in CODES]
FIELDS = [("a", "<f2", (2,)), ("", "|V4"), (("t", "b"), [("c", ">c8"), ("\x00'", "|u1")])]
HEADER = (
    rb'{"__metadata__":{"x":[1e3,null]},"a":{"dtype":"BF16","shape":[2,1],"data_offsets":[4,8]},'
    rb'"\ud83d\ude00":{"dtype":"I32","shape":[],"data_offsets":[0,4]}} '
)
SEEDS = {
    "npy": [*PLAIN, npy(FIELDS, 2, 34), npy([("a", "<i2"), ("u", "<U2")], 1, 10)],
    "npz": [npz(zipfile.ZIP_STORED), npz(zipfile.ZIP_DEFLATED)],
    "safetensors": [struct.pack("<Q", len(HEADER)) + HEADER + bytes(range(8))],
}
zipfile.ZIP64_LIMIT = 8
SEEDS["npz"].append(npz(zipfile.ZIP_STORED))
SEEDS["gzip"] = [seeds[-1] for seeds in SEEDS.values()] + [gzip.compress(b"a\n1\n", mtime=0) * 2]

for reader, seeds in SEEDS.items():
    for number, seed in enumerate(seeds):
        for options in (0, 0x23):
            Path(sys.argv[1], reader, f"{number}-{options}").write_bytes(bytes([options]) + seed)
