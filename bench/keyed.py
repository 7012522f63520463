"""Times keyed sums beside their peers: on the GPU, or else on one CPU core.

The exit status is 1 if a case fails, or a result of ours is wrong.
"""

import argparse
import json
import re
import sys

from gpubench.timing import describe_failure
from shapebench import groups, harness
from shapebench.reduction import DEVICE

# A peer that takes this many times as long as the fastest is called only twice.
HOPELESS = 3


def measure(case: groups.Case, rounds: int) -> harness.Row:
    problem = groups.KeyedSum(case)
    is_right, peers = problem.is_right(), problem.peers()
    times = {name: min(map(harness.by_host_clock, [call] * 2)) for name, call in peers.items()}
    rivals = [name for name in peers if times[name] < HOPELESS * min(times.values())]
    ours, *theirs = harness.median_times([problem.ours, *[peers[name] for name in rivals]], rounds)
    times |= zip(rivals, theirs, strict=True)
    note = ", ".join(f"{name} {time:.0f}" for name, time in times.items())
    return harness.report(str(case), ours, min(times.values()), is_right, note) | {"peers": times}


def main() -> int:
    options = harness.set_up(argparse.ArgumentParser(description=__doc__), rounds=5)
    rows = []
    for case in groups.cases():
        if not re.search(options.match, str(case)):
            continue
        try:
            rows.append(measure(case, options.rounds))
        except Exception as error:
            failure = describe_failure(error) if DEVICE == "cuda" else repr(error)
            rows.append({"name": str(case), "right": False, "failure": failure})
            print(f"{case} FAILED: {failure}", flush=True)
        if options.json:  # after each case, so that a run that is cut short keeps its rows
            options.json.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
    harness.summarize(rows)
    return int(not all(row["right"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
