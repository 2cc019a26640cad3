"""Times questions about models that are too large to list, in processor seconds on one thread.

The first table has refutations, each of which should take less than a second. The second has audits of a model beside
those of the same design in Verilog, which should take at least half as long. It exits with 1 if a target is missed.

Usage: python3 benches/large.py target/release/ptxc
"""

import argparse
import sys

from timing import median, program, row, table

MODELS = "tests/models"
REFUTATIONS = [
    f"check {MODELS}/crossbar.ptx -D N=16",
    f"check {MODELS}/crossbar.ptx -D N=16 --notion all",
    f"group {MODELS}/crossbar.ptx -D N=16",
    "check examples/islip.ptx -D N=8 -D M=8",
    f"check {MODELS}/voq.ptx -D N=8",
    f"group {MODELS}/voq.ptx -D N=8",
]
AUDITS = [
    ("latched", "-D K=16"),
    ("latched", "-D K=32"),
    ("two_level", "-D G=4 -D S=4"),
    ("two_level", "-D G=8 -D S=8"),
]


def seconds(ptxc: str, task: str) -> float:
    return median([ptxc, *task.split(), "--threads", "1", "--json"], (0, 1)).processor_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    ptxc, is_met = parser.parse_args().ptxc, True
    table("command", "s")
    for task in REFUTATIONS:
        taken = seconds(ptxc, task)
        is_met &= taken < 1
        row(f"`{task}`", f"{taken:.2f}")
    print()
    table("design", "size", "model, s", "Verilog, s", "ratio")
    for design, size in AUDITS:
        model = seconds(ptxc, f"audit {MODELS}/{design}.ptx {size}")
        verilog = seconds(ptxc, f"audit benches/designs/{design}.v {size}")
        is_met &= model <= 2 * verilog
        row(f"`{design}`", size.replace("-D ", ""), f"{model:.2f}", f"{verilog:.2f}", f"{model / verilog:.1f}")
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
