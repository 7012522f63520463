"""The KernelBot submission. Only the last tests need a GPU."""

import ast
import math
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).parents[2] / "bench"


@pytest.fixture(scope="module")
def submission(tmp_path_factory):
    path = tmp_path_factory.mktemp("submission") / "submission.py"
    subprocess.run([sys.executable, BENCH / "make_submission.py", path], check=True)
    return path


def test_it_obeys_the_rules_for_its_text(submission):
    content = submission.read_bytes()
    assert content.startswith(b"#!POPCORN leaderboard vectorsum_v2\n")
    assert len(content) <= 1_000_000
    assert b"stream" not in content.lower()
    assert b'#include "' not in content
    nodes = list(ast.walk(ast.parse(content)))
    imported = {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
    imported |= {alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names}
    assert imported - sys.stdlib_module_names == {"torch"}


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_it_builds_for_the_cards_of_the_task(submission, monkeypatch):
    torch = pytest.importorskip("torch")
    known = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    cards = [card for card in [(8, 0), (8, 9), (9, 0), (10, 0)] if "sm_{}{}".format(*card) in known]
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "get_device_capability", cards.__getitem__)
    custom_kernel = runpy.run_path(str(submission))["custom_kernel"]
    with pytest.raises(TypeError, match="on one GPU"):
        custom_kernel((torch.ones(4), torch.ones(1)))


@pytest.mark.gpu
def test_it_passes_the_task_exactly(submission):
    pytest.importorskip("torch")
    command = [sys.executable, BENCH / "run_submission.py", submission]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("passed, at most 0 ulps") == 11


@pytest.mark.gpu
def test_it_takes_any_size_and_alignment(submission):
    torch = pytest.importorskip("torch")
    custom_kernel = runpy.run_path(str(submission))["custom_kernel"]
    out = torch.empty(1, device="cuda")
    for n in 0, 1, 5, 8191, 8197, 1_000_003, 16_000_001:
        for offset in range(4):
            x = torch.full((n + 8,), math.nan, device="cuda")[offset : offset + n].fill_(1)
            if n > 2:
                x[0], x[-1] = 2.0**100, -(2.0**100)
            assert custom_kernel((x, out)).item() == (n - 2 if n > 2 else n), (n, offset)
