"""Times questions about models that are too large to list, in processor seconds on one thread.

The first table has refutations, each of which should take less than a second. The second has audits of a model beside
those of the same design in Verilog, which should take at least half as long. It exits with 1 if a target is missed.

Usage: python3 benches/large.py target/release/ptxc
"""

import argparse
import sys

from timing import median, program, row, table

MODELS = "tests/models"
SWITCHES = [
    "examples/islip.ptx -D N=4 -D M=4",
    f"{MODELS}/crossbar.ptx -D N=16",
    f"{MODELS}/voq.ptx -D N=4",
    f"{MODELS}/voq.ptx -D N=8",
    f"{MODELS}/switch.ptx -D N=8",
]
NOTIONS = ["exact", "parikh", "expected", "qualitative"]
AUDITS = [
    ("benches/designs", "latched", "-D K=32"),
    ("benches/designs", "two_level", "-D G=4 -D S=4"),
    ("benches/designs", "two_level", "-D G=8 -D S=8"),
    ("tests/circuits/wide", "tree", "-D N=32"),
    ("tests/circuits/wide", "boots", "-D N=32"),
    ("tests/circuits/wide", "weighted", "-D N=8"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    parser.add_argument("--runs", type=int, default=3, help="of each command; the median is shown")
    arguments, is_met = parser.parse_args(), True

    def seconds(task: str) -> float:
        command = [arguments.ptxc, *task.split(), "--threads", "1", "--json"]
        return median(command, (0, 1), arguments.runs).processor_seconds

    table("model: `check`; `group`", *NOTIONS)
    for switch in SWITCHES:
        taken = [[seconds(f"{verb} {switch} --notion {notion}") for verb in ("check", "group")] for notion in NOTIONS]
        is_met &= max(map(max, taken)) < 1
        row(f"`{switch.split('/')[-1]}`", *(f"{check:.2f}; {group:.2f}" for check, group in taken))
    table("design", "size", "model", "Verilog", "ratio")
    for folder, design, size in AUDITS:
        model, verilog = seconds(f"audit {MODELS}/{design}.ptx {size}"), seconds(f"audit {folder}/{design}.v {size}")
        is_met &= model <= 2 * verilog
        row(f"`{design}`", size.replace("-D ", ""), f"{model:.2f}", f"{verilog:.2f}", f"{model / verilog:.1f}")
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
