"""Which nvcc a build takes, and which cards its code serves."""

import re
import shutil
import struct
import sys

import pytest
from installing import ROOT, attempt, run

CARDS = [75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121, 130]
# These take no machine code that was made for another card.
EMBEDDED_CARDS = {87, 88, 101, 110}
PTX, MACHINE_CODE = 1, 2

COMPILE_A_KERNEL = f"""
cmake_minimum_required(VERSION 3.20)
set(TRUESUM_CUDA ON)
include("{ROOT}/cmake/nvcc.cmake")
file(WRITE kernel.cu "#include <cuda_fp16.h>\\n__global__ void kernel() {{}}")
execute_process(COMMAND ${{nvcc}} -fatbin ${{nvcc_flags}} kernel.cu COMMAND_ERROR_IS_FATAL ANY)
"""

# What glibc 2.42 adds to math.h, and CUDA's headers before 13.2 contradict.
NEW_MATH_H = """
#include_next <math.h>
#ifdef __USE_GNU
extern "C" double rsqrt(double) noexcept(true);
extern "C" float rsqrtf(float) noexcept(true);
#endif
"""


@pytest.fixture(scope="module")
def nvcc():
    found = attempt("sh", ROOT / "cmake/find_nvcc.sh", "all").stdout.strip()
    return found or pytest.skip("needs nvcc")


def compile_a_kernel(folder, *settings, **environment):
    (folder / "script.cmake").write_text(COMPILE_A_KERNEL)
    return attempt("cmake", *settings, "-P", "script.cmake", cwd=folder, **environment)


def contents(fatbin):
    """The kind and the architecture of each entry."""
    data, entries = fatbin.read_bytes(), set()
    [offset] = struct.unpack_from("<6xH", data)
    while offset < len(data):
        kind, header_size, size, arch = struct.unpack_from("<H2xIQ12xI", data, offset)
        entries.add((kind, arch))
        offset += header_size + size
    return entries


def runs_on(card, kind, arch):
    if kind == PTX or card == arch:
        return arch <= card
    return arch // 10 == card // 10 and arch < card and card not in EMBEDDED_CARDS


@pytest.mark.parametrize(
    "archs, processor", [("all", "x86_64"), ("all", "aarch64"), ("75,90", "x86_64")]
)
def test_every_card_has_code_that_it_can_run(nvcc, tmp_path, archs, processor):
    settings = f"-DTRUESUM_CUDA_ARCHS={archs}", f"-DCMAKE_SYSTEM_PROCESSOR={processor}"
    result = compile_a_kernel(tmp_path, *settings)
    assert result.returncode == 0, result.stderr
    entries = contents(tmp_path / "kernel.fatbin")
    assert [card for card in CARDS if not any(runs_on(card, *entry) for entry in entries)] == []
    assert ((MACHINE_CODE, 87) in entries) == (processor == "aarch64")


def test_a_glibc_newer_than_nvcc(nvcc, tmp_path):
    (tmp_path / "math.h").write_text(NEW_MATH_H)
    result = compile_a_kernel(tmp_path, CPATH=tmp_path)
    assert result.returncode == 0, result.stderr
    if re.search(r"release (12\.|13\.[01],)", run(nvcc, "--version")):
        plain = attempt(nvcc, "-std=c++17", "-ptx", "kernel.cu", cwd=tmp_path, CPATH=tmp_path)
        assert "rsqrt" in plain.stderr


def test_a_gcc_newer_than_nvcc(nvcc, tmp_path):
    result = compile_a_kernel(tmp_path, NVCC_APPEND_FLAGS="-Xcompiler=-U__GNUC__,-D__GNUC__=99")
    assert "unsupported GNU version" not in result.stderr
    assert result.returncode == 0, result.stderr


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def fake_nvcc(folder, release, works=True):
    return write_program(
        folder / "nvcc",
        f"""case $1 in
        --version) echo "Cuda compilation tools, release {release}, V{release}.1" ;;
        --list-gpu-code) echo sm_75 sm_80 sm_90 ;;
        *) {"true" if works else "echo a header is amiss; false"} ;;
        esac""",
    )


def fake_machine(folder, card, driver, *compilers):
    """The environment of a machine with this card, and these compilers first on its PATH."""
    smi = f'if [ $# = 0 ]; then echo "| CUDA Version: {driver} |"; else echo {card}; fi'
    programs = [write_program(folder / "smi/nvidia-smi", smi), *compilers]
    folders = [str(program.parent) for program in programs]
    tools = [shutil.which("cmake").removesuffix("/cmake"), "/usr/bin", "/bin"]
    return {
        "PATH": ":".join(folders + tools),
        **dict.fromkeys(["CUDACXX", "CUDA_HOME", "CUDA_PATH"]),
    }


@pytest.mark.parametrize(
    "card, driver, archs, chosen",
    [
        ("9.0", "13.0", "auto", "13.2"),
        ("9.0", "12.4", "auto", "12.8"),
        ("9.0", "12.4", "local", "12.8"),
        ("9.0", "12.4", "all", "13.2"),  # for other machines
        ("6.1", "12.4", "auto", "13.2"),  # this card can run no kernel anyway
    ],
)
def test_the_first_nvcc_that_suits_is_taken(tmp_path, card, driver, archs, chosen):
    compilers = [fake_nvcc(tmp_path / "broken", "12.9", works=False)]
    compilers += [fake_nvcc(tmp_path / release, release) for release in ("11.8", "13.2", "12.8")]
    machine = fake_machine(tmp_path, card, driver, *compilers)
    result = compile_a_kernel(tmp_path, f"-DTRUESUM_CUDA_ARCHS={archs}", **machine)
    assert f"by {tmp_path}/{chosen}/nvcc" in result.stdout


@pytest.mark.parametrize(
    "driver, works, reason", [("12.4", True, "runs only CUDA 12"), ("13.0", False, "is amiss")]
)
def test_if_none_suits_the_error_says_why_and_what_to_do(tmp_path, driver, works, reason):
    only = fake_nvcc(tmp_path / "only", "13.0", works)
    machine = fake_machine(tmp_path, "9.0", driver) | {"CUDACXX": only}
    make = "make", "run", f"BUILD={tmp_path}/build", "compile=true"
    write_program(tmp_path / "build/truesum", "true")  # stands in for what is not compiled
    result = attempt(*make, cwd=ROOT, **machine)
    assert result.returncode != 0
    assert reason in " ".join(result.stderr.split())
    assert "TRUESUM_CUDA=OFF" in result.stderr
    good = fake_nvcc(tmp_path / "good", "12.4")
    assert f"by {good}" in run(*make, cwd=ROOT, **machine | {"CUDACXX": good})
    assert "CPU-only" in run(*make, cwd=ROOT, TRUESUM_CUDA="OFF", **machine)


def test_with_no_nvcc_the_build_is_for_the_cpu(tmp_path):
    assert "CPU-only" in run("cmake", "-S", ROOT, "-B", tmp_path, CUDACXX=tmp_path / "absent")


@pytest.mark.parametrize("works", [True, False])
def test_pip_fetches_a_compiler_only_if_the_machines_cannot_compile(tmp_path, works):
    program = "import truesum_backend as b; print(b.get_requires_for_build_wheel())"
    environment = {"CUDACXX": fake_nvcc(tmp_path, "12.8", works), "PYTHONPATH": ROOT / "cmake"}
    requirements = run(sys.executable, "-c", program, cwd=ROOT, **environment)
    assert ("nvidia-cuda-nvcc" in requirements) != works
