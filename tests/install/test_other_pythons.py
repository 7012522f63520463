"""A wheel works under other Pythons than the one that built it."""

from installing import QUICK_BUILD, ROOT, install_and_sum, pip, run

# Before 3.12, None and the bools are freed if their counts reach zero, which ends the process.
MANY_CALLS = """
import array, sys, truesum

x = array.array("d", [1e100, 1, -1e100])

def calls():
    assert truesum.sum(x) == truesum.sum(list(x)) == truesum.sum(x, axis=0) == 1
    assert truesum.dot(x, x) == 2e200 and truesum.mean(iter(x)) == 1 / 3
    total = truesum.Accumulator().add(x).add(list(x))
    assert (truesum.Accumulator.from_bytes(total.to_bytes()) + total).sum() == 4
    truesum.set_num_threads(0)

def counts():
    return [sys.getrefcount(value) for value in (None, True, False)]

calls()
before = counts()
for _ in range(10_000):
    calls()
assert all(now > then - 1000 for then, now in zip(before, counts())), (before, counts())
"""

THREADS = """
import array, truesum
from concurrent.futures import ThreadPoolExecutor

inputs = [array.array("d", [1e100, *[i] * 50_000, -1e100]) for i in range(64)]
assert list(ThreadPoolExecutor(8).map(truesum.sum, inputs)) == [50_000 * i for i in range(64)]
"""


def test_a_wheel_from_a_newer_python_under_the_oldest(conda_python, tmp_path):
    """The headers of 3.12 return None without counting it, whichever ABI is asked for."""
    pip(conda_python("python=3.12"), "wheel", "--wheel-dir", tmp_path, ROOT, **QUICK_BUILD)
    [wheel] = tmp_path.glob("*-cp311-abi3-*.whl")
    install_and_sum(tmp_path / "venv", wheel, base=conda_python("python=3.11"))
    run(tmp_path / "venv/bin/python", "-c", MANY_CALLS)


def test_the_wheel_under_the_newest_python(conda_python, wheel, tmp_path):
    install_and_sum(tmp_path, wheel, base=conda_python("python-gil"))
    run(tmp_path / "bin/python", "-c", MANY_CALLS)


def test_a_free_threaded_python(conda_python, tmp_path):
    python = conda_python("python-freethreading")
    assert "free-threading" in run(python, "-VV")
    install_and_sum(tmp_path, ROOT, base=python, **QUICK_BUILD)
    run(tmp_path / "bin/python", "-c", MANY_CALLS + THREADS)
