""".npy files, raw elements and saved sums."""

import bz2
import gzip
import json
import lzma
import math
import os
import resource
import signal
import struct
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from command import COMMAND, exact_sum, nearest, npy, refusal, run, value

INTEGERS = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
FLOATS = {"f2": "f16", "f4": "f32", "f8": "f64"}


def npy_with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def noise(count, dtype, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal(count) * 2.0 ** rng.integers(-8, 8, count)).astype(dtype)


def hex_value(*args, **options):
    return float.fromhex(value("--hex", *args, **options))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", FLOATS)
def test_floats_from_a_file_and_a_pipe(tmp_path, order, code):
    x = noise(3001, order + code)
    exact = exact_sum(x.tolist())
    (tmp_path / "x").write_bytes(npy(x))
    assert hex_value(tmp_path / "x") == nearest(exact, FLOATS[code])
    assert hex_value("--mean", data=npy(x)) == nearest(exact / len(x), FLOATS[code])
    raw = FLOATS[code] + ("be" if order == ">" else "")
    assert hex_value("--raw", raw, "--dtype", "f64", data=x.tobytes()) == nearest(exact, "f64")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", INTEGERS)
def test_integers(order, code):
    x = (
        np.random.default_rng(1)
        .integers(-(2**40) * (code != "u8"), 2**40, 999)
        .astype(order + code)
    )
    assert value(data=npy(x)) == str(sum(x.tolist()))
    assert float(value("--mean", data=npy(x))) == sum(x.tolist()) / len(x)


def test_a_sum_that_wraps_says_so():
    data = npy(np.array([2**63 - 1, 2**63 - 1, 5]))
    done = run(data=data)
    assert done.out == "3\n" and "wrapped" in done.err
    assert float(value("--dtype", "f64", data=data)) == 2.0**64


@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">c16"])
def test_complex(dtype):
    data = npy(np.array([1 + 2j, 2 - 4j], dtype))
    assert value(data=data) == "3-2j"
    assert value("--mean", data=data) == "1.5-1j"
    assert value("--norm", data=data) == "5"


def test_bfloat16():
    assert value("--raw", "bf16", data=struct.pack("<3H", 0x3F80, 0x4000, 0x3F00)) == "3.5"


def test_nothing_is_rounded_through_double():
    assert hex_value(data=npy(np.float32([1, 2**-24, 2**-60]))) == 1 + 2**-23


def test_norm_and_skip_nan():
    data = npy([3.0, math.nan, 4.0])
    assert value(data=data) == "nan"
    result = json.loads(value("--json", "--norm", "--skip-nan", data=data))
    assert (result["value"], result["count"], result["skipped"]) == ("5", 2, 1)


@pytest.mark.parametrize(
    "data, want",
    [
        *[(npy([1.0, 2.0], (major, 0)), "3") for major in (1, 2, 3)],
        (npy(np.asfortranarray(np.arange(6.0).reshape(2, 3))), "15"),
        (npy(np.float32(2.5)), "2.5"),
        (npy(np.zeros((4, 0, 2))), "0"),
        (
            npy_with_header("{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 1L), }", b"ab"),
            "195",
        ),
        (
            npy_with_header('{u"shape":(1,),"fortran_order":True,"descr":u"<i2"}\n', b"\xff\xff"),
            "-1",
        ),
    ],
    ids=["v1", "v2", "v3", "fortran", "0-d", "empty", "python 2", "another writer"],
)
def test_npy_headers(data, want):
    assert value(data=data) == want


def test_a_file_that_threads_share(tmp_path):
    count = 9_000_001
    x = np.arange(count, dtype=np.float32)
    np.save(tmp_path / "x.npy", x)
    want = str(count * (count - 1) // 2)
    for threads in (1, 3):
        assert value("--threads", threads, "--dtype", "f64", tmp_path / "x.npy") == want
    assert value("--dtype", "f64", data=npy(x)) == want


GOOD = npy(np.ones(1000))
BAD = {
    "short data": (GOOD[:-8], "truncated"),
    "short header": (GOOD[:40], "truncated"),
    "two arrays": (GOOD + GOOD, "goes on after"),
    "version 4": (GOOD[:6] + b"\x04" + GOOD[7:], "version 4.0"),
    "huge header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "limit"),
    "negative shape": (GOOD.replace(b"(1000,)", b"(-100,)"), "damaged"),
    "no shape": (npy_with_header("{'descr': '<f8', 'fortran_order': False}"), "damaged"),
    "huge shape": (
        npy_with_header(f"{{'descr':'<f8','fortran_order':False,'shape':({2**32},{2**32})}}"),
        "2^63",
    ),
    "a field of text": (npy(np.zeros(2, "f4,U3")), "<U3"),
    "strings": (npy(["a"]), "<U1"),
    "objects": (npy(np.array([None])), "|O"),
    "gzip twice": (gzip.compress(gzip.compress(GOOD)), "gzip"),
    "bzip2": (bz2.compress(GOOD, 1), "bzip2"),
    "xz": (lzma.compress(GOOD, preset=0), "xz"),
    "zip": (b"PK\x03\x04" + bytes(30), ".npz"),
    "bare floats": (noise(500, "f4").tobytes(), "--raw"),
    "bare integers": (np.arange(500, dtype="i2").tobytes(), "--raw"),
    "zeros": (bytes(64), "--raw"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_are_refused_with_their_cause(tmp_path, name):
    data, cause = BAD[name]
    (tmp_path / "bad").write_bytes(data)
    message = refusal("bad", cwd=tmp_path)
    assert cause in message and message.startswith("truesum: bad: ")
    assert cause in refusal(data=data)


def test_options_that_do_not_fit_the_file(tmp_path):
    assert "multiple of 4" in refusal("--raw", "f32", data=bytes(6))
    assert "leave out --raw" in refusal("--raw", "f64", data=GOOD, status=2)
    assert "summed whole" in refusal("-c", 1, data=GOOD, status=2)
    assert "int64" in refusal("--dtype", "i64", data=GOOD, status=2)
    (tmp_path / "x.npy").touch()
    assert "truncated" in refusal(tmp_path / "x.npy")
    (tmp_path / "x.gz").write_bytes(gzip.compress(GOOD))
    assert "--raw" in refusal("--raw", "u8", tmp_path / "x.gz", status=2)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", [1e100, 1.0, 3.0])
    np.save("b.npy", [-1e100, 2.0**-40])
    return tmp_path


def test_saved_sums_merge_exactly(folder):
    assert value("--save", "a.sum", "a.npy") == "1e+100"
    value("--save", "b.sum", "b.npy")
    joined = (folder / "a.sum").read_bytes() + (folder / "b.sum").read_bytes()
    assert hex_value(data=joined) == 4 + 2**-40
    assert hex_value("--mean", data=joined) == nearest(Fraction(4 + 2**-40) / 5, "f64")
    value("--save", "whole.sum", "b.npy", "a.npy")
    value("--save", "a.sum", "a.sum", "b.sum")
    assert (folder / "a.sum").read_bytes() == (folder / "whole.sum").read_bytes()
    piped = run("--save", "-", "a.sum").out.encode(errors="surrogateescape")
    assert piped == (folder / "a.sum").read_bytes()


def test_squares_and_plain_sums_do_not_mix(folder):
    value("--norm", "--parse", "f64", "--save", "squares", data="3\n")
    value("--save", "plain", "a.npy")
    assert value("--norm", "squares", "-", data=npy([4.0])).endswith("\n5  total")
    assert "mix" in refusal("squares", "plain")
    assert "mix" in refusal("a.npy", "squares")
    assert "--norm" in refusal("--norm", "plain")


def test_a_damaged_saved_sum_is_refused(folder):
    value("--save", "a.sum", "a.npy")
    saved = (folder / "a.sum").read_bytes()
    assert "truncated" in refusal(data=saved[:-1])
    assert "checksum" in refusal(data=saved[:99] + b"\x01" + saved[100:])
    assert "goes on" in refusal(data=saved + b"\n")


def test_saving_loses_nothing(folder):
    value("--save", "a.sum", "a.npy")
    (folder / "text").write_text("1\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    refusal("--save", "a.sum", "b.npy", "absent.npy")
    assert "overwrite" in refusal("--save", "a.npy", "b.npy", status=2)
    assert "overwrite" in refusal("--parse", "f64", "--save", "text", "text", status=2)
    assert "cannot save" in refusal("--save", "absent/a.sum", "a.npy")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_saving_replaces_the_file_whole(folder):
    value("--save", "a.sum", "a.npy")
    os.chmod("a.sum", 0o640)
    os.link("a.sum", "old")
    os.symlink("a.sum", "link")
    value("--save", "link", "b.npy")
    assert (value("old"), value("a.sum")) == ("1e+100", "-1e+100")
    assert os.stat("a.sum").st_mode & 0o777 == 0o640


def test_saving_writes_through_dangling_links(folder):
    os.mkdir("deep")
    os.symlink("deep/second", "first")
    os.symlink("a.sum", "deep/second")
    value("--save", "first", "a.npy")
    assert os.path.islink("first") and os.path.islink("deep/second")
    assert value("deep/a.sum") == "1e+100"
    os.symlink("loop", "loop")
    assert "cannot save" in refusal("--save", "loop", "a.npy")
    assert os.path.islink("loop")


@pytest.mark.parametrize("fault", ["full disk", "closed pipe", "size limit", "terminated"])
@pytest.mark.parametrize("name", ["old.sum", "new.sum"])
def test_a_run_that_fails_late_changes_no_file(folder, fault, name):
    value("--save", "old.sum", "a.npy")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    reader, writer = os.pipe()
    # So many rows fill the pipe, which holds the run between writing and renaming.
    command = [COMMAND, "--save", name, *["./" * 500 + "b.npy"] * 200]

    def limit_size():
        if fault == "size limit":
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with open("/dev/full", "wb") as full, open(reader, "rb") as pipe, open(writer, "wb"):
        out = full if fault == "full disk" else writer
        with subprocess.Popen(
            command, stdout=out, stderr=subprocess.DEVNULL, preexec_fn=limit_size
        ) as process:
            if fault in ("closed pipe", "terminated"):
                assert pipe.read(1)
            if fault == "closed pipe":
                pipe.close()
            if fault == "terminated":
                process.terminate()
    signals = {"closed pipe": signal.SIGPIPE, "terminated": signal.SIGTERM}
    assert process.returncode == -signals.get(fault, -1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.gpu
@pytest.mark.parametrize(
    "dtype, args",
    [
        ("<f4", ["--dtype", "f64"]),
        (">f8", ["--mean", "--skip-nan"]),
        (">f2", ["--norm", "--dtype", "f64"]),
        (">i4", []),
        (">c8", []),
    ],
)
def test_the_gpu_gives_the_same_bits(tmp_path, dtype, args):
    x = noise(5_000_003, dtype)
    if dtype == ">c8":
        x.imag = x.real[::-1] * 3
    if "--skip-nan" in args:
        x[::1001] = math.nan
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "empty.npy", x[:0])
    command = ["--json", *args, "x.npy", "empty.npy", "-"]
    options = {"cwd": tmp_path, "data": npy(x[:1001])}
    on_gpu = value("--device", "cuda", *command, **options)
    assert on_gpu == value(*command, **options)
    if dtype == "<f4":
        assert float(json.loads(on_gpu)["files"][0]["value"]) == math.fsum(x.tolist())


def test_a_forgotten_name_after_save_does_not_cost_the_first_file(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for file in files:
        file.write_text("1\n")
    assert "would overwrite" in refusal("--parse", "f64", "--save", *files, status=2)
    assert files[0].read_text() == "1\n"
