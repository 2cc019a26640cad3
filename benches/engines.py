"""Times `--engine auto` against each engine alone, in processor seconds on one thread, and prints a Markdown table.

`auto` should take at most three times as long as the best engine, plus 0.2 s. The exit status is 1 if it takes more, or
if two engines come to different verdicts. An engine that has no answer within that time is cut short.

Usage: python3 benches/engines.py target/release/ptxc [WORD ...]
"""

import argparse
import sys

from timing import program, row, run_once, table

ENGINES = ["explicit", "symbolic", "sat"]
FACTOR, ALLOWANCE = 3, 0.2
UNDECIDED = 3
EXAMPLES, WIDE, DESIGNS = "examples/verilog", "tests/circuits/wide", "benches/designs"
TASKS = [
    *(f"audit {EXAMPLES}/{name}.v" for name in ("masked", "rotating_pointer", "shared_bus", "wrapping_pointer")),
    f"audit {EXAMPLES}/lottery.v --random noise --index winner:valid",
    *(f"audit {EXAMPLES}/round_robin.v -D N={ports}" for ports in (4, 16, 64)),
    *(f"audit {EXAMPLES}/matrix.sv -D N={ports}" for ports in (4, 6, 7)),
    f"verify {EXAMPLES}/round_robin.v --spec {EXAMPLES}/served.ptx",
    f"check {EXAMPLES}/matrix.sv -D N=6 --start uniform",
    f"group {EXAMPLES}/round_robin.v -D N=16 --start uniform",
    *(f"audit {DESIGNS}/{name}.v" for name in ("stepping", "owner", "locks_up")),
    f"audit {DESIGNS}/owner.v --load 1/4",
    f"audit {WIDE}/boots.v -D N=5",
    f"audit {WIDE}/boots.v -D N=64",
    f"audit {WIDE}/tree.v -D N=32",
    f"audit {WIDE}/packets.v -D N=16 -D BEATS=4",
    f"audit {WIDE}/weighted.v -D N=4",
    f"audit {WIDE}/weighted.v -D N=16",
    f"audit {WIDE}/oldest_first.v -D N=12",
    f"audit {WIDE}/baton.v -D N=32",
    f"audit {WIDE}/compared.v -D W=24",
    f"verify {WIDE}/boots.v --spec {WIDE}/served.ptx -D N=48",
    f"group {WIDE}/tree.v -D N=32 --start uniform",
    f"check {WIDE}/packets.v -D N=32 -D BEATS=4 --ports req,last,gnt --group Ck --start uniform",
]


def is_partial(output: str, whole: str) -> bool:
    """A finding sets the exit status even where the engine has left other parts open."""
    return "time limit" in output or output.count('"reason"') > whole.count('"reason"')


def compare(ptxc: str, task: str) -> bool:
    command = [ptxc, *task.split(), "--threads", "1", "--json"]
    auto = run_once(command, (0, 1))
    # An engine that needs longer than `auto` is not the best.
    patience = ["--timeout", f"{auto.wall_seconds * 1.5 + 1:.1f}"]
    alone = [run_once([*command, "--engine", engine, *patience], (0, 1, UNDECIDED)) for engine in ENGINES]
    finished = [cost for cost in alone if cost.status != UNDECIDED and not is_partial(cost.output, auto.output)]
    best = min(cost.processor_seconds for cost in [auto, *finished])
    is_met = auto.processor_seconds <= FACTOR * best + ALLOWANCE and all(it.status == auto.status for it in finished)
    times = [f"{'' if cost in finished else '> '}{cost.processor_seconds:.2f}" for cost in alone]
    ratio = f"{auto.processor_seconds / best:.1f}{'' if is_met else ', missed'}"
    row(f"`{task}`", *times, f"{auto.processor_seconds:.2f}", ratio)
    return is_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    parser.add_argument("words", nargs="*", metavar="WORD", help="run only the tasks that mention one of these")
    options = parser.parse_args()
    table("command", *ENGINES, "auto", "auto against the best")
    tasks = [task for task in TASKS if not options.words or any(word in task for word in options.words)]
    results = [compare(options.ptxc, task) for task in tasks]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
