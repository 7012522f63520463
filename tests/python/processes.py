"""Starting programs and MPI ranks."""

import os
import shutil
import subprocess
import sys

import pytest


def need_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def start(*command):
    return subprocess.Popen(
        [str(word) for word in command],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(*processes):
    """Their outputs, once all have succeeded."""
    try:
        outputs = [process.communicate(timeout=240) for process in processes]
    finally:
        for process in processes:
            process.terminate()
    assert not any(process.returncode for process in processes), "\n".join(map("".join, outputs))
    return [printed for printed, _ in outputs]


def run(*command):
    return finish(start(*command))[0]


def mpirun(ranks, *command):
    return run(need_program("mpirun"), "-n", ranks, *command)
