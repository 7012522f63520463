"""truesum bench, tune and info."""

import json
import os
import subprocess

import pytest
from command import COMMAND

QUICK = ["--rounds", "2", "--cache", "warm"]
KINDS = ["task", "normal", "lognormal", "wide", "cancel"]
CLASSIC = ["chunked_atomic", "double_atomic", "double_last_block", "two_pass", "kahan", "unrolled"]


def truesum(*arguments, **environment):
    command = [COMMAND, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def without_gpu(*arguments, **environment):
    return truesum(*arguments, CUDA_VISIBLE_DEVICES="", **environment)


def report(*arguments):
    done = truesum("bench", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("kind", KINDS)
def test_bench_finds_the_true_sum_of_every_kind(device, kind):
    result = report("--device", device, "--data", kind, "--sizes", "1,2,3,4,1001,1e5", *QUICK)
    assert (result["data"], result["cache"], result["rounds"]) == (kind, "warm", 2)
    methods = ["read floor", "truesum", *(CLASSIC if device != "cpu" else [])]
    rows = result["results"]
    sizes = [1, 2, 3, 4, 1001, 100000]
    assert [(r["n"], r["method"]) for r in rows] == [(n, m) for n in sizes for m in methods]
    assert all(r["ulps"] == 0 and r["repeats"] for r in rows if r["method"] == "truesum")
    if device != "cpu" and kind == "cancel":
        assert all(r["ulps"] > 0 for r in rows[-len(CLASSIC) :])


@pytest.mark.parametrize("cache", ["dirty", "clean"])
def test_bench_figures_agree_with_each_other(cache):
    floor, ours = report("--sizes", "1e6", "--rounds", "1", "--cache", cache)["results"][:2]
    assert ours["gb_per_s"] == pytest.approx(4e6 / ours["us"] / 1e3, rel=0.01)
    assert ours["over_floor"] == pytest.approx(ours["us"] / floor["us"], rel=0.01)


def test_bench_falls_back_to_the_cpu_and_says_why():
    done = without_gpu("bench", "--sizes", "4096", *QUICK)
    assert done.returncode == 0
    assert "using the CPU (" in done.stderr
    assert all(words in done.stdout for words in ["GB/s", "read floor", "is the true sum"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        *((["--sizes", s], "--sizes takes") for s in ["", "0", "-4", "1.5", "4,", "1e30", "nan"]),
        (["--sizes", ",".join(["1"] * 65)], "up to 64"),
        (["--data", "odd"], "lognormal"),
        (["--cache", "hot"], "dirty, clean or warm"),
        (["--device", "cuda:x"], "cpu, cuda or cuda:N"),
        (["--rounds", "1001"], "1 to 1000"),
        (["--rounds"], "--rounds needs a value"),
        (["--fast"], "--fast is not an option"),
        (["data.npy"], "data.npy is not an option"),
        (["--mean"], "--mean is not an option"),
        (["\x1b[2J"], "\\x1b[2J is not an option"),
        (["--data", "\x1b[2J"], "not '\\x1b[2J'"),
    ],
)
def test_bench_refuses_bad_options(arguments, words):
    done = truesum("bench", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


@pytest.mark.parametrize("name", ["bench", "tune", "info"])
def test_help_and_stray_arguments(name):
    done = truesum(name, "--help")
    assert done.returncode == 0
    assert done.stdout.startswith(f"usage: truesum {name}")
    assert truesum(name, "stray").returncode == 2


def test_what_needs_a_gpu_says_so(tmp_path):
    done = without_gpu("tune", XDG_CACHE_HOME=str(tmp_path))
    assert done.returncode == 1
    assert "needs a GPU" in done.stderr
    assert not list(tmp_path.iterdir())
    done = without_gpu("bench", "--device", "cuda")
    assert (done.returncode, done.stdout) == (1, "")


def test_info_says_why_there_is_no_gpu():
    done = without_gpu("info", TRUESUM_NUM_THREADS="1")
    assert done.returncode == 0
    assert done.stdout.splitlines()[0] == truesum("--version").stdout.strip()
    assert "1 thread" in done.stdout
    assert "none: " in done.stdout
