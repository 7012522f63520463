"""Files of named arrays: .safetensors, .npz and records. And gzip."""

import gzip
import io
import json
import random
import struct
import zipfile

import ml_dtypes
import numpy as np
import pytest
from command import exact_sum, nearest, npy, refusal, report, rows, run, value

A, B = np.float32([1e30, 3, -1e30]), np.float32([0.5, 0.25, 0])
AB = [("b", "0.75"), ("a", "3"), ("total", "3.75")]


def with_header(header, data=b""):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + data


def tensor(begin, end, dtype="U8", shape=None):
    return {"dtype": dtype, "shape": shape or [end - begin], "data_offsets": [begin, end]}


def safetensors(arrays):
    """The data lies in the opposite order to the header's."""
    header, data = {}, b""
    for name, x in reversed(arrays.items()):
        code = {"bool": "BOOL", "bfloat16": "BF16"}.get(x.dtype.name)
        entry = tensor(
            len(data), len(data) + x.nbytes, code or f"{x.dtype.kind.upper()}{8 * x.itemsize}"
        )
        header = {name: {**entry, "shape": x.shape}, **header}
        data += x.tobytes()
    return with_header({"__metadata__": {"format": 'p"t}'}, **header}, data)


def npz(arrays, save=np.savez):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def records(arrays):
    fields = np.dtype([(name, x.dtype, x.shape) for name, x in arrays.items()])
    return npy(np.array([tuple(arrays.values())], fields), (3, 0))


def archive(members, **options):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", **options) as out:
        for name, data in members:
            out.writestr(name, data)
    return file.getvalue()


WRITERS = {
    "safetensors": safetensors,
    "npz": npz,
    "compressed npz": lambda arrays: npz(arrays, np.savez_compressed),
    "records": records,
}


@pytest.fixture(params=WRITERS)
def write(request):
    return WRITERS[request.param]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_row_for_each_array(tmp_path, write, pack):
    data = pack(write({"b": B, "a": A}))
    (tmp_path / "x").write_bytes(data)
    for source in (tmp_path / "x", "-"):
        assert rows(source, data=data) == AB
        assert value("-c", "a", source, data=data) == "3"
        assert rows("-c", "a", "-c", "b", source, data=data) == [AB[1], AB[0]]
        assert '"b", "a"' in refusal("-c", "c", source, data=data)


@pytest.mark.parametrize(
    "code", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8"]
)
def test_every_type_gives_what_it_gives_alone(write, code):
    x = np.random.default_rng(0).uniform(0, 100, (3, 5)).astype(code)
    for args in ([], ["--mean"], ["--norm"], *([["--std"]] if code != "c8" else [])):
        got = dict(rows(*args, data=write({"pad": np.uint8([1]), "x": x})))
        assert got["x"] == value(*args, data=npy(x))


def test_scalars_empty_arrays_and_nans(write):
    data = write({"s": np.array(2.5), "none": np.ones((0, 3)), "n": np.float32([1, np.nan])})
    assert rows(data=data) == [("s", "2.5"), ("none", "0"), ("n", "nan"), ("total", "nan")]
    got = report("--skip-nan", "--mean", data=data)
    assert (got["value"], got["type"], got["count"], got["skipped"]) == ("1.75", "float64", 2, 1)
    want = {"name": "n", "value": "1", "type": "float32", "count": 1, "skipped": 1}
    assert got["arrays"][2] == want
    assert rows(data=write({})) == [("total", "0")]


def test_names_stay_text(write):
    names = ["007", "total", "é😀", "a'\"\\b", "x\n1  y", "\x1b[2J", "a.b/c"]
    data = write(dict.fromkeys(names, B))
    assert [row["name"] for row in report(data=data)["arrays"]] == names
    printed = value(data=data).split("\n")
    assert len(printed) == len(names) + 1 and "".join(printed).isprintable()
    assert {value("-c", name, data=data) for name in names} == {"0.75"}


@pytest.mark.parametrize("seed", range(4))
def test_a_norm_does_not_depend_on_the_shards(tmp_path, seed):
    rng = np.random.default_rng(0)
    model = {f"w{i}": rng.normal(0, 10.0**-i, 600).astype(ml_dtypes.bfloat16) for i in range(5)}
    shards = [{} for _ in range(seed + 1)]
    pick = random.Random(seed)
    for name, x in model.items():
        owners = pick.sample(shards, pick.randint(1, len(shards)))
        for shard, part in zip(owners, np.split(x, len(owners)), strict=True):
            shard[name] = part
    paths = [tmp_path / f"model-{i}.safetensors" for i in range(len(shards))]
    for path, shard in zip(paths, shards, strict=True):
        path.write_bytes(safetensors(shard))
    args = ["--norm", "--dtype", "f64"]
    whole = np.concatenate(list(model.values())).astype("f8")
    want = {name: value(*args, data=npy(x.astype("f8"))) for name, x in model.items()}
    want["total"] = value(*args, "--save", tmp_path / "whole.sum", data=npy(whole))
    assert dict(rows(*args, "--save", tmp_path / "shards.sum", *paths)) == want
    assert (tmp_path / "shards.sum").read_bytes() == (tmp_path / "whole.sum").read_bytes()
    assert value(*args, "-c", "w3", *paths).endswith(want["w3"] + ("  total" if seed else ""))


def test_named_arrays_beside_other_files(tmp_path):
    (tmp_path / "m").write_bytes(npz({"a": A}))
    (tmp_path / "n").write_bytes(npz({"b": B}))
    assert rows("m", "-", data=npy(B), cwd=tmp_path) == [("a", "3"), ("-", "0.75"), AB[2]]
    done = run("-c", "b", "m", "n", cwd=tmp_path)
    assert done.out == "0.75  n\n0.75  total\n" and "only 1 of the 2" in done.err
    assert "overwrite" in refusal("--save", "m", "n", cwd=tmp_path, status=2)


@pytest.mark.parametrize("option", ["--by a", "--na 1", "--skip-last 1", "--strip-flags"])
def test_options_for_text_are_refused(write, option):
    assert option.split()[0] in refusal(*option.split(), data=write({"a": A}), status=2)


def test_an_array_that_wraps_is_named(write):
    done = run(data=write({"up": np.int64([2**62] * 2), "down": np.int64([-(2**62)])}))
    assert done.out.endswith(f"{2**62}  total\n") and '"up": the sum wrapped' in done.err


@pytest.mark.gpu
@pytest.mark.parametrize("operation", ["--mean", "--norm", "--std"])
def test_a_gpu_gives_the_same_rows(operation):
    x = np.random.default_rng(0).normal(5, 1, 1_500_001)
    arrays = {"x": x, "none": A[:0], "half": x.astype("f2"), "int": x.astype("i4")}
    for data in (safetensors(arrays), npz(arrays)):
        assert rows(operation, "--device", "cuda", data=data) == rows(operation, data=data)
    assert "CPU" in refusal("--device", "cuda", data=records({"a": A, "b": B}), status=2)


def test_large_arrays_on_threads(tmp_path, write):
    x = np.arange(2_500_003, dtype="f4")
    (tmp_path / "x").write_bytes(write({"x": x, "y": -x[1:-1]}))
    got = rows("--threads", 2, "--dtype", "f64", tmp_path / "x")
    assert [got[0], got[2]] == [("x", str(2_500_003 * 1_250_001)), ("total", "2500002")]


@pytest.mark.parametrize("align", [False, True])
def test_records_of_every_layout(tmp_path, align):
    fields = [("é", "u1"), (("a title", "be"), ">f8"), ("at", [("x", "f2"), ("v", "i4", (2, 3))])]
    x = np.zeros((250_000, 2), np.dtype([*fields, ("z", ">c8")], align=align), order="F")
    x["é"], x["be"], x["at"]["x"], x["at"]["v"], x["z"] = 3, 0.1, 2**-10, -1, 1 - 2j
    (tmp_path / "x").write_bytes(npy(x))
    got = dict(rows("--threads", 2, tmp_path / "x"))
    assert float(got.pop("be")) == nearest(exact_sum([0.1]) * x.size, "f64")
    del got["total"]
    assert got == {"é": "1500000", "at.x": "488.2", "at.v": "-3000000", "z": "500000-1000000j"}
    assert value("-c", "t.at.v", data=npz({"a": A, "t": x[:1]})) == "-12"


@pytest.mark.parametrize(
    "data, says",
    [
        (records({"x": np.array("text"), "b": B}), "<U4"),
        (records({"x": np.array("2024", "M8[ns]"), "b": B}), "<M8[ns]"),
        (records({"x": np.longdouble(1), "b": B}), "<f16"),
        (npz({"x": np.array([b"ab"]), "b": B}), "|S2"),
        (npz({"x": np.array([None]), "b": B}), "|O"),
        (
            with_header(
                {"x": tensor(0, 1, "F8_E4M3"), "b": tensor(1, 13, "F32", [3])}, b"1" + B.tobytes()
            ),
            "F8_E4M3",
        ),
    ],
    ids=["text", "dates", "long doubles", "bytes", "objects", "float8"],
)
def test_a_type_that_we_lack_is_named_and_can_be_left_out(data, says):
    message = refusal(data=data)
    assert says in message and '"x"' in message and "-c" in message
    assert value("-c", "b", data=data) == "0.75"


def test_archives_from_other_writers(monkeypatch):
    class Unseekable(io.BytesIO):
        def seek(self, *args):
            raise OSError

    streamed = Unseekable()
    with zipfile.ZipFile(streamed, "w") as out:
        out.comment = b"PK\5\6 is a comment"
        out.writestr("b.npy", npy(B))
        out.writestr("a.npy", npy(A), zipfile.ZIP_DEFLATED)
    assert rows(data=streamed.getvalue()) == AB
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    data = npz({"b": B, "a": A})
    assert b"PK\6\6" in data and rows(data=data) == AB


def changed(data, old, new):
    assert old in data
    return data.replace(old, new)


def npy_of(descr, shape="(1,)"):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header


ONE = json.dumps(tensor(0, 1))
TWO = archive([("a.npy", npy(A)), ("b.npy", npy(B))])
DAMAGED = {
    "huge header": (struct.pack("<Q", 2**31) + b"{}", "limit"),
    "short header": (struct.pack("<Q", 9999) + b"{}", "truncated"),
    "bad JSON": (with_header(f'{{"a": {ONE},}}', b"1"), "damaged"),
    "text after the JSON": (with_header("{} x"), "damaged"),
    "deep JSON": (with_header('{"__metadata__": ' + "[" * 99999), "damaged"),
    "half a character": (with_header(f'{{"\\ud800": {ONE}}}', b"1"), "damaged"),
    "not UTF-8": (changed(with_header({"?": tensor(0, 1)}, b"1"), b"?", b"\xff"), "damaged"),
    "no shape": (with_header({"a": {"dtype": "U8", "data_offsets": [0, 1]}}, b"1"), "damaged"),
    "negative": (with_header({"a": tensor(-1, 0)}, b"1"), "damaged"),
    "backwards": (with_header({"a": tensor(1, 0, shape=[1])}, b"1"), "offsets"),
    "wrong shape": (with_header({"a": tensor(0, 4, "F32", [2])}, b"1234"), "shape"),
    "wrapping shape": (with_header({"a": tensor(0, 0, shape=[2**32] * 2)}), "shape"),
    "far offsets": (with_header({"a": tensor(0, 2**62)}, b"1"), "truncated"),
    "farther offsets": (with_header({"a": tensor(0, 2**63 - 2)}, b"1"), "2^63"),
    "overlap": (with_header({"a": tensor(0, 2), "b": tensor(1, 3)}, b"123"), "overlap"),
    "gap": (with_header({"a": tensor(0, 1), "b": tensor(2, 3)}, b"123"), "gap"),
    "spare bytes": (with_header({"a": tensor(0, 1)}, b"12"), "goes on"),
    "one name twice": (with_header(f'{{"a": {ONE}, "a": {ONE}}}', b"1"), "twice"),
    "flipped bit": (changed(TWO, B.tobytes(), A.tobytes()), "checksum"),
    "one member twice": (changed(TWO, b"b.npy", b"a.npy"), "twice"),
    "moved member": (TWO.replace(b"a.npy", b"c.npy", 1), "not where"),
    "joined archives": (TWO + TWO, "not where"),
    "short member": (archive([("a.npy", npy(A)[:-1])]), "truncated"),
    "not an array": (archive([("a.npy", b"1,2,3,4,5,6\n")]), "magic"),
    "spreadsheet": (archive([("xl/workbook.xml", b"")]), "CSV"),
    "bzip2": (archive([("a.npy", npy(A))], compression=zipfile.ZIP_BZIP2), "method 12"),
    "pickled records": (npy(np.zeros(1, "f4,O")), "|O"),
    "huge record": (npy_of("[('a', '<f8', (99999999,))]"), "limit"),
    "wrapping record": (npy_of(f"[('a', '<f8', ({2**61},))]"), "2^63"),
    "deep records": (npy_of("[('a', " * 9999), "limit"),
    "long names": (npy_of(f"[('{'a' * 400_000}', [{'''('b', '|u1'),''' * 40_000}])]"), "limit"),
    "gzip checksum": (gzip.compress(b"1\n")[:-8] + bytes(8), "damaged"),
    "after gzip": (gzip.compress(b"1\n") + b"2\n3\n", "damaged"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_refused_with_its_cause(tmp_path, name):
    data, says = DAMAGED[name]
    (tmp_path / "x").write_bytes(data)
    assert says in refusal("x", cwd=tmp_path)
    assert says in refusal(data=data)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_is_noticed_even_outside_the_chosen_array(write, pack):
    data = pack(write({"a": A, "b": B}))
    for size in [*range(10, len(data), 23), len(data) - 1]:
        for name in "ab":
            assert "truncated" in refusal("-c", name, data=data[:size])


def test_no_changed_byte_of_an_archive_changes_its_result():
    data = npz({"b": B, "a": A}, np.savez_compressed)
    want = run(data=data).out
    for at in range(4, len(data)):
        done = run(data=data[:at] + bytes([data[at] ^ 0x11]) + data[at + 1 :])
        assert (done.status, done.out) in ((0, want), (1, "")), at


def test_gzip(tmp_path):
    text = "".join(f"{i}\n" for i in range(300_000)).encode()
    joined = gzip.compress(text[:999]) + gzip.compress(b"") + gzip.compress(text[999:]) + bytes(99)
    assert value(data=joined) == str(sum(range(300_000)))
    assert value(data=gzip.compress("k;v\na;1,5\n".encode("utf-16"))) == "1.5"
    assert value(data=gzip.compress(npy(B))) == "0.75"
    packed = gzip.compress(b"\x1f\x8b\1")
    (tmp_path / "x.bin.gz").write_bytes(packed)
    assert value("--raw", "u8", tmp_path / "x.bin.gz") == str(0x1F + 0x8B + 1)
    assert value("--raw", "u8", data=packed) == str(sum(packed))
    assert value(data=with_header("{}".ljust(0x8B1F))) == "0  total"
