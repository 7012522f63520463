"""truesum_device.cuh in kernels, as each compiler builds them. CuPy launches them all."""

import ctypes
import math

import numpy as np
import pytest
from header_cases import (
    ACC_WORDS,
    CELL_BYTES,
    HERE,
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
from backends import need
from oracle import FLOATS, assert_same_bits, exact_sum

pytestmark = [pytest.mark.gpu, pytest.mark.heavy, needs_nvcc]
each_type = pytest.mark.parametrize("dtype", FLOATS)

NVCC_OPTIONS = {
    "nvcc": ["-arch=native"],
    "fast math": ["-arch=native", "--use_fast_math"],
    "oldest card": ["-arch=compute_75", "-ftz=true"],
}
BLOCKS = [(1,), (2,), (31,), (32,), (33,), (5, 7, 3), (1, 1, 64), (16, 16), (999,), (32, 32)]
SHARED_CELLS = 8


class Kernels:
    def __init__(self, compiler, folder):
        self.cupy = need("cupy")
        options = ("-std=c++17", f"-I{truesum.get_include()}")
        if compiler == "nvrtc":
            code = (HERE / "kernels.cu").read_text()
            self.module = self.cupy.RawModule(code=code, options=options)
        else:
            path = folder / "kernels.fatbin"
            run(
                "nvcc",
                *options,
                *NVCC_OPTIONS[compiler],
                "-fatbin",
                HERE / "kernels.cu",
                "-o",
                path,
            )
            self.module = self.cupy.RawModule(path=str(path))

    def launch(self, name, dtype, blocks, block, *arguments):
        """Arrays are copied to the device and back."""
        hosts = [
            a.reshape(-1).view(np.uint8) if isinstance(a, np.ndarray) else a for a in arguments
        ]
        given = [np.int32(a) if isinstance(a, int) else self.cupy.asarray(a) for a in hosts]
        self.module.get_function(f"{name}_{dtype}")((blocks,), block, tuple(given))
        for host, device in zip(hosts, given, strict=True):
            if isinstance(host, np.ndarray):
                host[:] = device.get()

    def round(self, cells, dtype):
        out = np.empty(len(cells), dtype)
        self.launch("finish", dtype, len(cells), (1,), cells, out)
        return out

    def merge(self, cells, dtype, terms):
        acc = np.zeros(ACC_WORDS, np.int64)
        self.launch("merge", dtype, 1, (len(cells),), acc, cells, terms)
        return acc


@pytest.fixture(scope="module", params=[*NVCC_OPTIONS, "nvrtc"])
def kernels(request, tmp_path_factory):
    return Kernels(request.param, tmp_path_factory.mktemp("header"))


def empty_cells(count, dtype):
    return np.zeros((count, CELL_BYTES[dtype]), np.uint8)


def shuffled(rows):
    """Terms and their keys, among NaNs whose keys are negative."""
    x = np.concatenate([rows, np.full_like(rows[:1], math.nan)]).ravel()
    keys = np.repeat(np.int32([*range(len(rows)), -1]), rows.shape[1])
    order = np.random.default_rng(0).permutation(x.size)
    return x[order], keys[order], x.size


@each_type
def test_cells_in_global_memory(kernels, dtype):
    rows = table(dtype, 3001)
    for blocks, block in (3, (5, 7, 3)), (500, (256,)):
        cells = empty_cells(len(rows), dtype)
        kernels.launch("scatter", dtype, blocks, block, cells, *shuffled(rows))
        assert_same_bits(kernels.round(cells, dtype), sums(rows))
    for first in range(0, len(rows), 3):
        acc = kernels.merge(cells[first : first + 3], dtype, rows.shape[1])
        check_accumulator(acc, rows[first : first + 3])


@each_type
def test_cells_in_shared_memory(kernels, dtype):
    rows, out = table(dtype, 3001), np.empty(SHARED_CELLS, dtype)
    for first in range(0, len(rows), SHARED_CELLS):
        some = rows[first : first + SHARED_CELLS]
        for block in (11, 3), (1024,):
            kernels.launch("scatter_in_shared", dtype, 1, block, out, *shuffled(some))
            assert_same_bits(out[: len(some)], sums(some))


@each_type
@pytest.mark.parametrize("n", [8, 3001])
def test_sums_of_warps_and_blocks(kernels, dtype, n):
    rows = table(dtype, n)
    want = sums(rows)
    for block in BLOCKS:
        threads = math.prod(block)
        by_block, by_warp = np.empty((2, len(rows), threads), dtype)
        cells = empty_cells(len(rows), dtype)
        kernels.launch("rows", dtype, 1, block, rows, len(rows), n, by_block, by_warp, cells)
        assert_same_bits(by_block, np.repeat(want[:, None], threads, 1))
        assert_same_bits(kernels.round(cells, dtype), want)
        for warp in {0, (threads - 1) // 32}:
            got = by_warp[:, 32 * warp : 32 * warp + 32]
            share = sums(rows[:, np.arange(n) % threads // 32 == warp])
            assert_same_bits(got, np.repeat(share[:, None], got.shape[1], 1))


@each_type
def test_one_thread_outgrows_a_double(kernels, dtype):
    """Small terms, between large ones that cancel. With float16 that takes thousands."""
    large = np.full(2**15, heaviest(dtype)[0])
    x = np.concatenate([large, np.full(999, 3 * 2.0**-24, dtype), -large])[None]
    out, cell = np.empty((2, 1), dtype), empty_cells(1, dtype)
    kernels.launch("rows", dtype, 1, (1,), x, 1, x.size, *out, cell)
    assert_same_bits([*out, kernels.round(cell, dtype)], [sums(x)] * 3)


@each_type
def test_a_cell_takes_sums_of_its_most_terms(kernels, dtype):
    for x in heaviest(dtype)[[0, 1, 2], None]:
        cell = empty_cells(1, dtype)
        kernels.launch("repeat", dtype, 2**10, (2**8,), cell, x, 2**14, 0)
        assert accumulated(kernels.merge(cell, dtype, 1)) == exact_sum(x) * 2**32


def test_a_cell_takes_its_most_terms(tmp_path):
    kernels, x = Kernels("nvrtc", tmp_path), np.float32([2**-23 - 2])
    cell = empty_cells(1, "float32")
    kernels.launch("repeat", "float32", 2**10, (2**8,), cell, x, 2**14, 1)
    assert_same_bits(kernels.round(cell, "float32"), x * np.float32(2**32))


@pytest.mark.parametrize("example", ["weighted_histogram.cu", "rms_norm.cu"])
def test_the_examples(example, tmp_path):
    options = ["-std=c++17", "-arch=native", f"-I{truesum.get_include()}"]
    run("nvcc", *options, ROOT / "examples" / example, "-o", tmp_path / "example")
    assert "same bits" in run(tmp_path / "example")


def test_load_inline(torch, tmp_path):
    source = """
        #include <cuda_bf16.h>
        #include <truesum_device.cuh>
        __global__ void kernel(__nv_bfloat16 *x) {
            truesum::sum<__nv_bfloat16> mine;
            mine.add(x[threadIdx.x]);
            x[threadIdx.x] = truesum::block_sum(mine);
        }
        extern "C" void total(__nv_bfloat16 *x, int n) { kernel<<<1, n>>>(x); }
    """
    need("torch.utils.cpp_extension").load_inline(
        "total",
        cpp_sources="",
        cuda_sources=source,
        extra_include_paths=[truesum.get_include()],
        build_directory=str(tmp_path),
        is_python_module=False,
        no_implicit_headers=True,
    )
    x = torch.tensor([1e30, 3, -1e30], dtype=torch.bfloat16, device="cuda")
    ctypes.CDLL(tmp_path / "total.so").total(ctypes.c_void_p(x.data_ptr()), len(x))
    assert x.tolist() == [3, 3, 3]
