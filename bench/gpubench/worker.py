"""The process that does the timing. It tells its parent each step, in case it does not survive."""

import dataclasses
import datetime
import importlib.metadata
import re
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import torch

import truesum

from . import groups, peers, timing

Send = Callable[[tuple[str, Any]], None]


def describe_machine(options: Namespace) -> dict[str, Any]:
    versions = {"truesum": truesum.__version__, "CUDA": torch.version.cuda}
    for package in importlib.metadata.distributions():
        if re.fullmatch(r"torch|jax|triton|cupy.*", package.name or ""):
            versions[package.name] = package.version
    if options.peers.exists():
        number = peers.library(options.peers).peers_cub_version()
        versions["CUB"] = f"{number // 100000}.{number // 100 % 1000}.{number % 100}"
    date = datetime.datetime.now(datetime.UTC).date().isoformat()
    return {"gpu": torch.cuda.get_device_name(), "date": date, "versions": versions}


def run_case(build: Callable[[], timing.Case], options: Namespace, send: Send) -> dict[str, Any]:
    try:
        case = build()
        case.candidates = [
            c for c in case.candidates if c.name.partition("/")[0] not in options.without
        ]
        rows, skipped = timing.measure(case, options.rounds, lambda name: send(("trying", name)))
    except timing.DeviceLostError:
        raise
    except Exception as error:
        return {"failure": timing.describe_failure(error)}
    targets = [dataclasses.asdict(target) for target in case.targets]
    measured = {"rows": rows, "skipped": skipped, "targets": targets}
    return case.facts | {"cache": case.cache, "unit": case.unit} | measured


def run(options: Namespace, names: list[str], done: set[tuple[str, str]], send: Send) -> None:
    """Runs the cases of the named groups, except those that are done."""
    if not torch.cuda.is_available():
        raise RuntimeError("PyTorch sees no GPU")
    send(("machine", describe_machine(options)))
    for group in names:
        for name, build in getattr(groups, group)(options):
            if (group, name) not in done and re.search(options.match, f"{group} {name}"):
                send(("case", {"group": group, "name": name}))
                send(("result", run_case(build, options, send)))
