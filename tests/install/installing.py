"""Runs commands as a user would: outside the checkout, and with none of its settings."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, cwd="/", stdin=None, **environment):
    """Returns the output. A variable given as None is removed."""
    dropped = {"PYTHONPATH": None, "MAKEFLAGS": None, "MAKELEVEL": None}
    variables = {**os.environ, "TRUESUM_CUDA_ARCHS": "local", **dropped, **environment}
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        input=stdin,
        env={name: str(value) for name, value in variables.items() if value is not None},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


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
