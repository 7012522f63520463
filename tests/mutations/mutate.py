"""Proves that the C tests can fail: each change in mutations.py must be caught.

The changes are made to a copy of the sources. Run: python tests/mutations/mutate.py [WORD...]
With --gpu, it makes those in gpu_mutations.py, which need nvcc and a card.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from gpu_mutations import GPU_MUTATIONS

from mutations import ASSERTION, MUTATIONS, Mutation

ROOT = Path(__file__).resolve().parents[2]
TEST_SECONDS = 120
JOBS = str(os.cpu_count())


def source_of(mutation: Mutation, root=ROOT):
    folder = "include" if mutation.file.startswith("truesum_detail/") else "src"
    return root / folder / mutation.file


def mutate(text, mutation: Mutation):
    """Any run of white space matches any other, so that reformatting breaks no entry."""
    pattern = r"\s+".join(map(re.escape, mutation.old.split()))
    changed, count = re.subn(pattern, lambda _: mutation.new, text)
    if count != 1:
        raise LookupError(f"{mutation.name}: {mutation.file} has {count} of {mutation.old!r}")
    if mutation.caught_by == ASSERTION:
        return changed
    # With the file's assertions off, the test has to find the fault by itself.
    return changed.replace("static_assert(", "static_assert(1 || ")


def build(copy, target):
    command = ["cmake", "--build", copy / "build", "--parallel", JOBS, "--target", target]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def passes(copy, test):
    built = build(copy, test)
    if built.returncode:
        sys.exit(f"{test} does not build:\n{built.stdout}")
    try:
        program = copy / "build/tests/c" / test
        return subprocess.run(program, capture_output=True, timeout=TEST_SECONDS).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def is_caught(copy, mutation: Mutation):
    path = source_of(mutation, copy)
    original = path.read_text()
    path.write_text(mutate(original, mutation))
    try:
        if mutation.caught_by == ASSERTION:
            return bool(re.search("static.assert.* failed", build(copy, "truesum_objects").stdout))
        return not passes(copy, mutation.caught_by)
    finally:
        path.write_text(original)


def configure(copy, gpu):
    for name in ("cmake", "fortran", "include", "src", "tests", "docs"):
        shutil.copytree(ROOT / name, copy / name)
    shutil.copy(ROOT / "CMakeLists.txt", copy)
    # The budgets are the same formulas on every path, and one path compiles in a tenth of the time.
    options = [f"-DTRUESUM_CUDA={gpu}", "-DTRUESUM_TESTS=ON", "-DTRUESUM_PORTABLE_ONLY=ON"]
    options += ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=-O1"]
    subprocess.run(
        ["cmake", "-S", copy, "-B", copy / "build", *options], check=True, stdout=subprocess.DEVNULL
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only changes whose name or file holds one")
    parser.add_argument("--gpu", action="store_true", help="change the GPU back end")
    arguments = parser.parse_args()
    words = arguments.words or [""]
    table = GPU_MUTATIONS if arguments.gpu else MUTATIONS
    chosen = [m for m in table if any(word in m.name or word in m.file for word in words)]
    if not chosen:
        parser.error("no change matches")
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        configure(copy, arguments.gpu)
        for test in sorted({m.caught_by for m in chosen} - {ASSERTION}):
            if not passes(copy, test):
                sys.exit(f"{test} fails with nothing changed")
        for mutation in chosen:
            caught = is_caught(copy, mutation)
            missed += not caught
            verdict = "caught" if caught else "MISSED"
            print(f"{verdict} by {mutation.caught_by}: {mutation.name}", flush=True)
    print(f"{len(chosen) - missed} of {len(chosen)} caught")
    return missed != 0


if __name__ == "__main__":
    sys.exit(main())
