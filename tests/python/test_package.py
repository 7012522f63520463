"""Importing, settings, facts about the machine, and the extension's binary interface."""

import multiprocessing
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import truesum
from backends import need
from truesum import _native

ROOT = Path(__file__).parents[2]


def test_import_and_host_sums_load_no_array_library_and_no_driver():
    program = """
import array, sys, truesum
assert truesum.sum([0.1] * 10) == truesum.sum(array.array("d", [0.1] * 10)) == 1
assert truesum.Accumulator().add([1, 2]).mean() == 1.5
assert truesum.classic.METHODS and truesum.mpi.all_reduce
assert not {"numpy", "torch", "cupy", "jax", "dask", "mpi4py"} & set(sys.modules)
assert "libcuda" not in open("/proc/self/maps").read()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_the_extension_exports_only_its_entry_point():
    command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", _native.__file__]
    assert subprocess.check_output(command, text=True).split() == ["PyInit__native"]


def test_the_stub_names_all_that_the_extension_has():
    stub = Path(_native.__file__).with_name("_native.pyi").read_text()
    for name in dir(_native):
        if not name.startswith("__"):
            assert any(f"\n{start}{name}" in stub for start in ("", "def ", "class ")), name


def test_the_thread_count():
    default = truesum.get_num_threads()
    truesum.set_num_threads(3)
    assert truesum.get_num_threads() == truesum.info()["threads"] == 3
    with pytest.raises(ValueError, match="-1"):
        truesum.set_num_threads(-1)
    truesum.set_num_threads(0)
    assert truesum.get_num_threads() == default


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_sum():
    x = np.ones(2_000_000)
    assert truesum.sum(x) == len(x)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int(truesum.sum(x) != len(x)))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_info_names_the_gpus_or_the_reason():
    facts = truesum.info()
    assert facts["version"] == truesum.__version__
    assert facts["cpu_path"] in ("portable", "avx2", "avx512", "neon")
    assert bool(facts["gpus"]) != bool(facts["no_gpu_reason"])
    if not facts["gpus"]:
        for call in (truesum.tune, lambda: truesum.Accumulator("cuda")):
            with pytest.raises(RuntimeError) as caught:
                call()
            assert str(caught.value) == facts["no_gpu_reason"]


def test_a_classic_method_needs_a_known_name_and_a_gpu():
    x = np.ones(4, np.float32)
    with pytest.raises(ValueError, match="the methods are chunked_atomic, .*unrolled"):
        truesum.classic.sum(x, "fast")
    with pytest.raises(ValueError, match="needs a GPU"):
        truesum.classic.sum(x, "kahan")


def test_classic_methods_take_any_librarys_contiguous_float32(on_gpu):
    x = on_gpu.put(np.ones((100, 50), np.float32))
    for method in truesum.classic.METHODS:
        assert on_gpu.get(truesum.classic.sum(x, method)) == 5000
    with pytest.raises(TypeError, match="takes float32"):
        truesum.classic.sum(on_gpu.put(np.ones(3)), "kahan")
    if not on_gpu.name.startswith("jax"):
        with pytest.raises(ValueError, match="contiguous"):
            truesum.classic.sum(x[:, ::2], "kahan")


def test_the_plain_sum_reads_every_element():
    assert _native._plain_sum(np.ones(100_003, np.float32), 2) == 100_003


@pytest.mark.heavy
def test_our_dlpack_structs_match_pytorchs_header():
    include = Path(need("torch").__file__).parent / "include"
    same_place = {
        ("dl_tensor", "DLTensor"): "data=data device_type=device device_id=device.device_id "
        "ndim=ndim code=dtype.code bits=dtype.bits lanes=dtype.lanes shape=shape strides=strides "
        "byte_offset=byte_offset",
        ("dl_versioned", "DLManagedTensorVersioned"): "major=version flags=flags tensor=dl_tensor",
        ("dl_exchange", "DLPackExchangeAPI"): "major=header.version "
        "borrow=dltensor_from_py_object_no_sync current_stream=current_work_stream",
    }
    claims = ["offsetof(DLManagedTensor, dl_tensor) == 0"]
    for (ours, theirs), fields in same_place.items():
        claims.append(f"sizeof({ours}) == sizeof({theirs})")
        for mine, other in (field.split("=") for field in fields.split()):
            claims.append(f"offsetof({ours}, {mine}) == offsetof({theirs}, {other})")
    for name in ("CPU", "CUDA", "CUDA_Host", "CUDA_Managed", "Int", "UInt", "Float", "Bfloat"):
        claims.append(f"DL_{name.upper()} == (int)kDL{name.replace('_', '')}")
    claims += ["DL_COMPLEX == (int)kDLComplex", "DL_BOOL == (int)kDLBool"]
    source = '#include "python/native/dlpack.h"\n#include <ATen/dlpack.h>\n'
    source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    command = ["cc", "-fsyntax-only", f"-I{ROOT}", f"-I{include}", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
