"""Times truesum and its peers on a GPU, checks the bits, and judges each ratio against its target.

The exit status is 1 if a result of ours is wrong or a case fails. A missed target is only reported.
"""

import importlib
import json
import multiprocessing
import os
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

from gpubench import options as command_line
from gpubench import report

CRASHES_PER_GROUP = 2


def work(options: Namespace, groups: list[str], done: set[tuple[str, str]], to: Connection) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if "integer" in groups:
        os.environ["TRUESUM_CUDA_PATH"] = "integer"
    try:
        importlib.import_module("gpubench.worker").run(options, groups, done, to.send)
        to.send(("finished", None))
    except Exception as error:
        to.send(("crashed", f"{type(error).__name__}: {error}"))


def messages(
    options: Namespace, groups: list[str], done: set[tuple[str, str]]
) -> Iterator[tuple[str, Any]]:
    """What a new worker says. A fault spoils CUDA for a whole process, so it gets its own."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=work, args=(options, groups, done, sender))
    worker.start()
    sender.close()
    try:
        while receiver.poll(options.patience):
            yield receiver.recv()
        yield "crashed", f"no answer in {options.patience} s"
    except EOFError:
        worker.join()
        yield "crashed", f"the process ended with status {worker.exitcode}"
    finally:
        worker.kill()
        worker.join()


class Session:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.machine: report.Record = {}
        self.cases: list[report.Record] = []

    def record(self, case: report.Record) -> None:
        report.judge(case)
        self.cases.append(case)
        print(report.word_case(case), flush=True)
        results = self.machine | {"rounds": self.options.rounds, "cases": self.cases}
        self.options.json.write_text(json.dumps(results, indent=1) + "\n")

    def run_worker(self, groups: list[str]) -> str | None:
        """Gives the group in which the worker crashed, or None if it finished."""
        case, candidate = None, ""
        done = {(case["group"], case["name"]) for case in self.cases}
        for kind, content in messages(self.options, groups, done):
            if kind == "machine":
                self.machine = content
            elif kind == "case":
                case, candidate, began = content, "", time.monotonic()
            elif kind == "trying":
                candidate = content.partition("/")[0]
            elif kind == "result":
                self.record(case | content | {"seconds": round(time.monotonic() - began, 2)})
            elif kind == "finished":
                return None
            elif case is None:
                sys.exit(f"cannot start: {content}")
            else:
                break
        if candidate and not report.is_exact(candidate):
            print(f"{candidate} crashed, and is left out from here on: {content}", flush=True)
            self.options.without.append(candidate)
            return ""
        self.record(case | {"failure": f"{candidate or 'the case'} crashed: {content}"})
        return case["group"]

    def run(self, groups: list[str]) -> None:
        crashes: list[str] = []
        while groups and (crashed := self.run_worker(groups)) is not None:
            crashes.append(crashed)
            if crashed and crashes.count(crashed) == CRASHES_PER_GROUP:
                print(f"giving up the rest of {crashed}", flush=True)
                groups = [group for group in groups if group != crashed]


def main() -> int:
    options = command_line.parse(__doc__)
    options.json.parent.mkdir(parents=True, exist_ok=True)
    session = Session(options)
    with tempfile.TemporaryDirectory() as cache:
        # The defaults are what is timed, and the user's own tuning is left alone.
        os.environ["XDG_CACHE_HOME"] = cache
        session.run([group for group in options.groups if group != "integer"])
        session.run([group for group in options.groups if group == "integer"])
    print(session.machine.get("gpu"), session.machine.get("versions"))
    print(report.word_summary(session.cases))
    return int(any(report.has_failed(case) or report.wrong_rows(case) for case in session.cases))


if __name__ == "__main__":
    sys.exit(main())
