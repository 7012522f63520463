"""What of truesum_device.cuh needs no GPU: cells on the host, and that it compiles."""

import ctypes
import shutil
from pathlib import Path

import numpy as np
import pytest
from header_cases import (
    ACC_WORDS,
    CELL_BYTES,
    HERE,
    INCLUDE,
    ROOT,
    accumulated,
    check_accumulator,
    heaviest,
    needs_nvcc,
    run,
    sums,
    table,
)

import truesum
from oracle import FLOATS, assert_same_bits, exact_sum, rounded

STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]
TRAPS = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
each_type = pytest.mark.parametrize("dtype", FLOATS)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    if not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    path = tmp_path_factory.mktemp("header") / "host.so"
    options = ["-std=c++17", "-O2", "-pedantic", *STRICT, *TRAPS, "-shared", "-fPIC"]
    run("c++", *options, f"-I{truesum.get_include()}", HERE / "host.cpp", "-o", path)
    library = ctypes.CDLL(path)
    return lambda name, dtype, *arguments: library[f"{name}_{dtype}"](
        *(value.ctypes if isinstance(value, np.ndarray) else value for value in arguments)
    )


def cell_of(call, x):
    cell = np.zeros(CELL_BYTES[x.dtype.name] // 8, np.int64)
    call("add", x.dtype, cell, x, x.size)
    return cell


def total_of(call, cell, dtype):
    out = np.empty((), dtype)
    call("round", dtype, cell, out)
    return out


@each_type
def test_the_size_of_a_cell(call, dtype):
    assert call("size", dtype) == CELL_BYTES[dtype]


@each_type
@pytest.mark.parametrize("n", [8, 3001])
def test_a_cell_rounds_once(call, dtype, n):
    rows = table(dtype, n)
    assert_same_bits([total_of(call, cell_of(call, row), dtype) for row in rows], sums(rows))


@each_type
def test_cells_merge_into_an_accumulator(call, dtype):
    for row in table(dtype, 100):
        acc = np.zeros(ACC_WORDS, np.int64)
        for part in np.split(row, 4):
            call("merge", dtype, acc, cell_of(call, part), part.size)
        check_accumulator(acc, row)


@each_type
def test_a_cell_has_room_for_its_terms(call, dtype):
    """Equal terms move the words by equal steps, so a product stands in for 2^32 adds."""
    for x in heaviest(dtype)[:, None]:
        full = np.array([word * 2**32 for word in cell_of(call, x).tolist()], np.int64)
        total, acc = exact_sum(x) * 2**32, np.zeros(ACC_WORDS, np.int64)
        assert_same_bits(total_of(call, full, dtype), np.array(rounded(total, dtype), dtype))
        call("merge", dtype, acc, full, 1)
        assert accumulated(acc) == total
        assert np.abs(acc).max() <= 2**31


@needs_nvcc
def test_nothing_in_it_flushes_subnormals(tmp_path):
    options = ["-std=c++17", "-arch=sm_75", "--use_fast_math", "-Werror=all-warnings"]
    run("nvcc", *options, f"-I{INCLUDE}", "-ptx", HERE / "kernels.cu", "-o", tmp_path / "out.ptx")
    assert ".ftz" not in (tmp_path / "out.ptx").read_text()


@needs_nvcc
@pytest.mark.parametrize("example", ["weighted_histogram.cu", "rms_norm.cu"])
def test_the_examples_compile(example, tmp_path):
    options = ["-std=c++17", "-Werror=all-warnings", f"-Xcompiler={','.join(STRICT[:2])},-Werror"]
    run("nvcc", *options, f"-I{INCLUDE}", "-c", ROOT / "examples" / example, "-o", tmp_path / "o")


@needs_nvcc
def test_nvrtc_needs_no_other_header():
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    if not (found := sorted(toolkit.glob("lib*/libnvrtc.so*"))):
        pytest.skip(f"there is no NVRTC in {toolkit}")
    nvrtc, program = ctypes.CDLL(found[0]), ctypes.c_void_p()
    source = (HERE / "kernels.cu").read_text()
    for header, name in ("cuda_fp16.h", "__half"), ("cuda_bf16.h", "__nv_bfloat16"):
        source = source.replace(f"#include <{header}>", f"struct {name} {{ short bits; }};")
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None)
    options = [b"-std=c++17", b"-arch=compute_90", f"-I{INCLUDE}".encode()]
    status = nvrtc.nvrtcCompileProgram(program, 3, (ctypes.c_char_p * 3)(*options))
    size = ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0 and not log.value, log.value.decode()
