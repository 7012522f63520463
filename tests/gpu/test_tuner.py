"""The autotuner on a real card. tests/c/test_tuning.c covers its cache in depth."""

import itertools
import os
import subprocess
import sys

import pytest

import truesum

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu

GEOMETRIES = list(itertools.product((128, 256, 512, 1024), (1, 2, 3, 4, 6, 8, 16), (False, True)))


def hidden_total(n, dtype, spread):
    """Shuffled pairs that cancel, around three values whose sum lies just above a tie."""
    generator = torch.Generator("cuda").manual_seed(n)
    half = torch.randn(n // 2, device="cuda", generator=generator)
    half *= 2.0 ** torch.randint(
        -spread, spread + 1, half.shape, device="cuda", generator=generator
    )
    eps = torch.finfo(dtype).eps
    rest = torch.tensor([1, eps / 2, eps**2], dtype=dtype, device="cuda")
    x = torch.cat([half.to(dtype), -half.to(dtype), rest])
    return x[torch.randperm(len(x), device="cuda", generator=generator)], 1 + eps


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16", "float16"])
@pytest.mark.parametrize("n", [400_000, 13_107_201])
@pytest.mark.parametrize("wide", [False, True])
def test_no_geometry_changes_a_bit(dtype, n, wide):
    x, expected = hidden_total(n, getattr(torch, dtype), wide * (10 if dtype == "float16" else 100))
    try:
        for geometry in GEOMETRIES:
            truesum._native._force_geometry(*geometry)
            assert truesum.sum(x).item() == expected, geometry
    finally:
        truesum._native._force_geometry()


def test_tuning_is_saved_only_when_asked_for_and_survives_damage(tmp_path):
    def run(*command):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    bench = ["truesum", "bench", "--sizes", "409600,3276800", "--rounds", "1", "--data", "wide"]
    run(*bench)
    assert "untuned" in run("truesum", "info").stdout
    assert not list(tmp_path.iterdir())

    tuning = run(sys.executable, "-c", "import truesum; truesum.tune()")
    assert "[10/10]" in tuning.stdout + tuning.stderr
    (cache,) = (tmp_path / "truesum").iterdir()
    assert f"tuned by {cache}" in run("truesum", "info").stdout
    assert "is the true sum" in run(*bench).stdout

    cache.write_bytes(cache.read_bytes()[:-20])
    assert "is damaged" in run("truesum", "info").stdout
    assert "is the true sum" in run(*bench).stdout
