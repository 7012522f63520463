"""Devices, threads and tuning."""

import re
from typing import Any

from . import _native
from ._codes import CPU


def parse_device(device: Any) -> int:
    """Takes None, "cpu", "cuda", "cuda:1", a GPU's index, or a PyTorch, CuPy or JAX device."""
    platform = getattr(device, "platform", None)  # which only JAX's devices have
    if device is None or platform == "cpu" or str(device) in ("cpu", "cpu:0"):
        return CPU
    if platform is not None and str(device).startswith(("cuda", "gpu")):
        # The number in its name counts the devices of all the processes in a job.
        if device.process_index != device.client.process_index():
            raise ValueError(f"{device!r} belongs to another process; use jax.local_devices()")
        return int(device.local_hardware_id)
    if str(device) == "cuda":
        return _native.current_device()
    if match := re.fullmatch(r"(?:cuda:)?([0-9]{1,6})|<CUDA Device ([0-9]+)>", str(device)):
        return int(match[1] or match[2])
    raise ValueError(f'device must be "cpu", "cuda" or such as "cuda:1", not {device!r}')


def set_num_threads(n: int) -> None:
    """Sets the most CPU threads that a call may use; 0 restores the default. No bit changes."""
    _native.set_num_threads(n)


def get_num_threads() -> int:
    """By default TRUESUM_NUM_THREADS, OMP_NUM_THREADS, or else the CPUs in the affinity mask."""
    return _native.get_num_threads()


def info() -> dict[str, Any]:
    """The version, the CPU's path and threads, and the GPUs or why there are none. Starts CUDA."""
    facts: dict[str, Any] = {
        "version": _native.VERSION,
        "cpu_path": _native.cpu_path(),
        "threads": get_num_threads(),
        "cuda_driver": None,
        "gpus": [],
        "no_gpu_reason": None,
    }
    try:
        version, count = _native.describe_driver()
        facts["cuda_driver"] = (version // 1000, version % 1000 // 10)
        facts["gpus"] = [_native.describe_card(device) for device in range(count)]
    except RuntimeError as error:
        facts["no_gpu_reason"] = str(error)
    return facts


def tune(device: Any = "cuda") -> str:
    """Times launch geometries on a GPU and keeps the best, for this process and later ones.

    It takes a few seconds, shows its progress on standard error, and returns the path of the
    cache file. No choice can change a bit of a result.
    """
    index = parse_device(device)
    if index == CPU:
        raise ValueError("only a GPU can be tuned")
    return _native.tune(index)
