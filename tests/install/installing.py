"""Runs commands as a user would: outside the checkout, and with none of its settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SUM = "import truesum; print(truesum.sum([1e100, 1.0, -1e100]))"
# For the tests of packaging alone: no kernels, no vector code and no optimiser.
QUICK_BUILD = {
    "TRUESUM_CUDA": "OFF",
    "CMAKE_ARGS": "-DTRUESUM_PORTABLE_ONLY=ON",
    "SKBUILD_CMAKE_BUILD_TYPE": "Debug",
}


def attempt(*command, cwd="/", stdin=None, **environment):
    """Returns the finished process. A variable given as None is removed."""
    dropped = {"PYTHONPATH": None, "MAKEFLAGS": None, "MAKELEVEL": None}
    variables = {**os.environ, "TRUESUM_CUDA_ARCHS": "local", **dropped, **environment}
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        input=stdin,
        env={name: str(value) for name, value in variables.items() if value is not None},
        capture_output=True,
        text=True,
    )


def run(*command, **options):
    """Returns the output of a command that must succeed."""
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pip(python, *arguments, **environment):
    return run(sys.executable, "-m", "pip", "--python", python, *arguments, **environment)


def pkg_config(lib, *options, package="truesum"):
    path = lib / "pkgconfig"
    return run("pkg-config", "--cflags", "--libs", *options, package, PKG_CONFIG_PATH=path).split()


def check_command(command):
    assert command.read_bytes().startswith(b"\x7fELF")
    assert float(run(command, stdin="1e100\n1\n-1e100\n")) == 1


def check_device_header(folder):
    """Its CUDA part is compiled only where there is an nvcc."""
    compiler = ["nvcc", "-M", "-x", "cu"] if shutil.which("nvcc") else ["c++", "-fsyntax-only"]
    run(*compiler, "-std=c++17", f"-I{folder}", ROOT / "tests/device_header/host.cpp")


def install_and_sum(folder, *source, base=sys.executable, **environment):
    """Installs into a new virtual environment, and returns the package's folder there."""
    python = folder / "bin/python"
    run(base, "-m", "venv", "--without-pip", folder)
    pip(python, "install", "--no-cache-dir", *source, **environment)
    assert run(python, "-c", SUM) == "1.0\n"
    check_command(folder / "bin/truesum")
    assert len(pip(python, "list", "--format=freeze").splitlines()) == 1, "it has no dependencies"
    return next(folder.glob("lib/*/site-packages/truesum"))


def dynamic_entries(binary, tag):
    lines = run("readelf", "--dynamic", binary).splitlines()
    return {line.split("[")[1].rstrip("]") for line in lines if f"({tag})" in line}


def defined_symbols(binary, *options):
    lines = run("nm", "--defined-only", *options, binary).splitlines()
    return {line.split()[2] for line in lines if len(line.split()) == 3}


def needs_beyond_libc(binary):
    """Before glibc 2.34, threads and dlopen were separate files of the C library."""
    parts = ("libc.so", "libpthread.so", "libdl.so", "ld-linux")
    return {name for name in dynamic_entries(binary, "NEEDED") if not name.startswith(parts)}
