"""Times steps with many draws, and rates and loads at many ports, on one thread. Prints a Markdown table.

Usage: python3 benches/draws.py target/release/ptxc [--seconds S] [WORD ...], with Yosys installed.

Each family grows until a size has no answer within the time. The last column then says what stopped it.
"""

import argparse
import json
from collections.abc import Sequence

from timing import program, row, run_once, table

FAMILIES: list[tuple[str, Sequence[int]]] = [
    ("measure benches/models/many_flips.ptx -D K={}", [64, 128, 256]),
    ("measure benches/models/head_of_line.ptx -D N={}", [12, 16, 18, 20]),
    ("measure benches/models/arrivals.ptx -D N={}", [6, 8, 10]),
    ("measure benches/models/two_choices.ptx -D K={}", [10, 14, 18]),
    ("measure benches/models/bursts.ptx -D K={}", [8, 12, 16]),
    ("audit examples/lottery.ptx -D VIPS=0 -D K={}", [32, 128, 512]),
    ("audit benches/designs/buffered.v -D N={}", [4, 8]),
    ("audit examples/lottery.ptx -D VIPS=0 --load 0.05 -D K={}", [16, 20, 21]),
    ("audit examples/verilog/round_robin.v --load 0.05 -D N={}", [16, 17, 18]),
    ("audit examples/verilog/matrix.sv --load 0.05 -D N={}", [10, 16]),
    ("audit benches/models/bursts.ptx --under bursts -D K={}", [4, 6, 8]),
    ("audit examples/verilog/round_robin.v --load 0.02 --simulate 1e6 -D N={}", [32, 64]),
]


def reasons(output: str) -> str:
    """Why parts of a measure's or an audit's report are undecided."""
    report = json.loads(output)
    parts = [report, *report.get("measures", []), *report.get("undecided", [])]
    # A simulation is not meant to settle a bias.
    return "; ".join(sorted({part["reason"] for part in parts if "reason" in part and part.get("part") != "biased"}))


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
            cost = run_once([options.ptxc, *task.split(), *flags], (0, 1, 3))
            row(f"`{task}`", f"{cost.processor_seconds:.2f}", f"{cost.megabytes:.0f}", reasons(cost.output))
            if reasons(cost.output):
                break


if __name__ == "__main__":
    main()
