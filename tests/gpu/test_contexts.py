"""A program may use a CUDA context of its own, or destroy one."""

import subprocess
import sys

import pytest

PROGRAM = """
import ctypes, truesum
cuda = ctypes.CDLL("libcuda.so.1")

def add_up():
    total, part = truesum.Accumulator(device="cuda:0"), truesum.Accumulator().add([1.5, 2.0])
    total += part
    total += total
    assert float(total.sum()) == 7

add_up()
for _ in range(2):
    context = ctypes.c_void_p()
    assert cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    add_up()
    add_up()
    assert cuda.cuCtxDestroy_v2(context) == 0
    add_up()
"""


@pytest.mark.gpu
def test_accumulators_share_nothing_between_contexts():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
