"""Times reductions of many layouts beside the fastest peer: on the GPU, or else on one CPU core.

The exit status is 1 if a result of ours is wrong.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterable
from typing import Any

from shapebench import harness, layouts, statistics
from shapebench.reduction import Reduction

NAMED_GROUPS = {
    "programs": layouts.in_programs,
    "statistics": statistics.cases,
    "hard": statistics.hard_cases,
}


def measure(cases: Iterable[Reduction], options: argparse.Namespace) -> list[dict[str, Any]]:
    rows = []
    for case in cases:
        if not re.search(options.match, str(case)):
            continue
        ours, *peers = harness.median_times([case.ours(), *case.peers()], options.rounds)
        rows.append(harness.report(str(case), ours, min(peers), case.is_right(case.ours()())))
    harness.summarize(rows)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    groups = "'programs', 'statistics', 'hard', or seeds (programs 7)"
    add("groups", nargs="*", default=["programs", "7"], help=groups)
    add("--count", type=int, default=120, help="random layouts for each seed (120)")
    add("--statistics", action="store_true", help="give the random layouts those, and not sums")
    options = harness.set_up(parser, rounds=9)
    at_random = statistics.at_random if options.statistics else layouts.at_random
    results = {}
    for group in options.groups:
        named = NAMED_GROUPS.get(group)
        cases = named() if named else at_random(int(group), options.count)
        results[group] = measure(cases, options)
    if options.json:
        options.json.write_text(json.dumps(results) + "\n")
    return int(not all(row["right"] for rows in results.values() for row in rows))


if __name__ == "__main__":
    sys.exit(main())
