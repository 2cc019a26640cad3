"""Times steps with many draws, and rates and loads at many ports, on one thread. Prints a Markdown table.

Usage: python3 benches/draws.py target/release/ptxc [--runs N] [WORD ...], with Yosys installed.
"""

import argparse

from timing import median, program, row, table

TASKS = [
    "measure benches/models/many_flips.ptx -D K=64",
    "measure benches/models/head_of_line.ptx -D N=12",
    "measure benches/models/head_of_line.ptx -D N=16",
    "measure examples/pim.ptx -D K=10",
    "measure examples/aloha.ptx -D K=32 --measure collisions",
    "audit examples/lottery.ptx -D K=32 -D VIPS=0",
    "audit benches/designs/buffered.v",
    "audit examples/verilog/round_robin.v -D N=16 --load 0.05",
    "audit examples/verilog/matrix.sv -D N=16 --load 0.05",
    "audit examples/lru.ptx -D K=16 --load 0.05",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    parser.add_argument("words", nargs="*", help="run only the tasks that mention one of these")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_intermixed_args()
    table("command", "s", "MB")
    for task in TASKS:
        if not options.words or any(word in task for word in options.words):
            cost = median([options.ptxc, *task.split(), "--threads", "1", "--json"], (0, 1), options.runs)
            row(f"`{task}`", f"{cost.processor_seconds:.2f}", f"{cost.megabytes:.0f}")


if __name__ == "__main__":
    main()
