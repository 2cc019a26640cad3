"""Finds the largest size of each family that has an answer in a minute, on one thread. Prints a Markdown table.

Usage: python3 benches/sizes.py target/release/ptxc [--seconds S] [WORD ...], with Yosys installed.

Each family grows until a size has no answer within the time. The last column then says what stopped it.
"""

import argparse
import json
from collections.abc import Sequence

from timing import program, row, run_once, table

FAMILIES: list[tuple[str, Sequence[int]]] = [
    ("check tests/models/crossbar.ptx -D N={}", [256, 512, 1024]),
    ("check tests/models/voq.ptx -D N={}", [128, 256, 512]),
    ("check examples/islip.ptx -D N={0} -D M={0}", [256, 512, 1024]),
    ("audit tests/models/two_level.ptx -D G={0} -D S={0}", [10, 12, 16]),
    ("audit tests/models/latched.ptx -D K={}", [64, 128, 256]),
    ("audit examples/lottery.ptx -D VIPS=0 -D K={}", [128, 1024, 2048]),
    ("audit examples/lru.ptx -D K={}", [64, 128, 256]),
    ("audit tests/circuits/wide/oldest_first.v -D N={}", [16, 20, 24, 32]),
    ("audit tests/circuits/wide/baton.v -D N={}", [48, 64, 96]),
    ("audit tests/circuits/wide/weighted.v -D N={}", [16, 24, 32, 64]),
    ("audit benches/designs/watchdog.v -D W={}", [8, 12, 16]),
    ("audit benches/designs/buffered.v -D N={}", [8, 16, 32, 64]),
    ("audit examples/verilog/round_robin.v --load 0.05 -D N={}", [16, 18, 20]),
    ("measure benches/models/many_flips.ptx -D K={}", [128, 512, 1024]),
    ("measure benches/models/head_of_line.ptx -D N={}", [16, 18, 20, 22]),
    ("measure benches/models/arrivals.ptx -D N={}", [6, 8, 10]),
    ("measure benches/models/two_choices.ptx -D K={}", [18, 22, 26]),
    ("measure benches/models/bursts.ptx -D K={}", [16, 20, 24]),
    ("audit benches/models/bursts.ptx --under bursts -D K={}", [4, 6, 8]),
]


def reasons(output: str) -> str:
    """Why a report, or parts of it, are undecided, or why the size is refused."""
    report = json.loads(output)
    if "errors" in report:
        return str(report["errors"][0]["message"])
    parts = [report, *report.get("measures", []), *report.get("undecided", [])]
    return "; ".join(sorted({part["reason"] for part in parts if "reason" in part}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    parser.add_argument("words", nargs="*", help="run only the families that mention one of these")
    parser.add_argument("--seconds", default="60", help="for each run")
    options = parser.parse_intermixed_args()
    table("command", "s", "MB", "undecided")
    for family, sizes in FAMILIES:
        if options.words and not any(word in family for word in options.words):
            continue
        for task in map(family.format, sizes):
            flags = ["--threads", "1", "--json", "--timeout", options.seconds]
            cost = run_once([options.ptxc, *task.split(), *flags], (0, 1, 2, 3))
            row(f"`{task}`", f"{cost.processor_seconds:.2f}", f"{cost.megabytes:.0f}", reasons(cost.output))
            if reasons(cost.output):
                break


if __name__ == "__main__":
    main()
