"""Checks and times a submission.py by the protocol of KernelBot's vectorsum_v2."""

import argparse
import importlib.util
import math
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from gpubench import data, truth
from gpubench.options import BUILD, TASK_SIZES

Kernel = Callable[[tuple[torch.Tensor, torch.Tensor]], torch.Tensor]

TEST_SIZES = [1023, 1024, 1025, 2048, 4096]
MAX_BYTES = 1_000_000
MAX_BUILD_SECONDS = 120
FEWEST_REPEATS, MAX_REPEATS = 3, 100


class RejectedError(Exception):
    """The task would not accept the submission."""


def check_text(path: Path) -> None:
    content = path.read_bytes()
    if len(content) > MAX_BYTES:
        raise RejectedError(f"the file has {len(content)} bytes, and may have {MAX_BYTES}")
    if b"stream" in content.lower():
        raise RejectedError('the file contains the letters "stream"')


def load(path: Path) -> Kernel:
    spec = importlib.util.spec_from_file_location("submission", path)
    if not spec or not spec.loader:
        raise RejectedError("the file is not a Python module")
    # A submission may import the names of its argument's types from the task's own module.
    task = sys.modules.setdefault("task", type(sys)("task"))
    vars(task).update(input_t=tuple[torch.Tensor, torch.Tensor], output_t=torch.Tensor)
    module = sys.modules["submission"] = importlib.util.module_from_spec(spec)
    began = time.perf_counter()
    spec.loader.exec_module(module)
    seconds = time.perf_counter() - began
    print(f"loaded in {seconds:.1f} s")
    if seconds > MAX_BUILD_SECONDS:
        raise RejectedError(f"loading may take {MAX_BUILD_SECONDS} s")
    if not hasattr(module, "custom_kernel"):
        raise RejectedError("the file defines no custom_kernel")
    return module.custom_kernel


def make_input(n: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The output starts as NaN, which shows up a kernel that counts on finding zero there."""
    draw = random.Random(n + seed)
    x = data.normal(n, torch.float32, seed) * draw.uniform(0.1, 10) + draw.uniform(-100, 100)
    return x, x.new_full((1,), math.nan)


def check_result(result: torch.Tensor, x: torch.Tensor, expected: float) -> None:
    form = (x.dtype, x.device, ())
    if not torch.is_tensor(result) or (result.dtype, result.device, result.shape) != form:
        raise RejectedError(f"the result is not a float32 tensor of shape () on {x.device}")
    if not abs(result.item() - expected) <= 1e-8 + 1e-5 * abs(expected):
        raise RejectedError(f"got {result.item()!r} for {expected!r}")


def run_once(kernel: Kernel, n: int, seed: int, flush: torch.Tensor) -> tuple[float, int]:
    """Gives the time in us, and the distance in ulps from the true sum."""
    x, out = make_input(n, seed)
    expected, true = x.double().sum().float().item(), truth.of_sum(x)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda.synchronize()
    flush.fill_(1)
    start.record()
    result = kernel((x, out))
    end.record()
    torch.cuda.synchronize()
    check_result(result, x, expected)
    return 1e3 * start.elapsed_time(end), true.ulps(true.pick(result).cpu())


def run_size(kernel: Kernel, n: int, flush: torch.Tensor) -> str:
    _, worst = run_once(kernel, n, 0, flush)
    times: list[float] = []
    while n in TASK_SIZES and len(times) < MAX_REPEATS:
        us, ulps = run_once(kernel, n, 1 + len(times), flush)
        times.append(us)
        worst = max(worst, ulps)
        if len(times) >= FEWEST_REPEATS:
            standard_error = statistics.stdev(times) / math.sqrt(len(times))
            if standard_error < 0.001 * statistics.mean(times):
                break
    verdict = f"passed, at most {worst} ulps from the true sum"
    if times:
        verdict += f"; mean of {len(times)}: {statistics.mean(times):.2f} us, best {min(times):.2f}"
    return verdict


def run(path: Path) -> bool:
    check_text(path)
    kernel = load(path)
    flush = torch.empty(64 << 20, device=data.DEVICE)
    passed = True
    for n in TEST_SIZES + TASK_SIZES:
        try:
            print(f"{n:>9}  {run_size(kernel, n, flush)}", flush=True)
        except RejectedError as reason:
            print(f"{n:>9}  FAILED: {reason}", flush=True)
            passed = False
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=BUILD / "submission.py")
    path = parser.parse_args().file
    if not torch.cuda.is_available():
        sys.exit("the task needs a GPU, and PyTorch sees none")
    try:
        return int(not run(path))
    except (RejectedError, OSError) as reason:
        sys.exit(f"{path}: {reason}")


if __name__ == "__main__":
    sys.exit(main())
