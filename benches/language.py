"""Times models with queues and parts of the library on one thread, beside the same ones written out by hand.

Usage: python3 benches/language.py target/release/ptxc [--runs N]
The target is the same time, within the noise of a run. It fails if the two differ in what they print.
"""

import argparse
import sys
from pathlib import Path

from timing import program, row, run_once, table

# A twin that is `reworked` does the same in fewer operations, which no expansion of the text would find.
PAIRS = [
    ("benches/models/buffer.ptx", "by_hand", "build"),
    ("benches/models/fifo.ptx", "by_hand", "build"),
    ("benches/models/islip_queues.ptx", "by_hand", "measure --simulate 1000000"),
    ("examples/patient_lru.ptx", "by_hand", "build -D K=6"),
    ("examples/pim.ptx", "by_hand", "measure -D K=10"),
    ("examples/rotating.ptx", "by_hand", "verify --for-all K"),
    ("examples/patient_lru.ptx", "reworked", "build -D K=6"),
    ("examples/pim.ptx", "reworked", "measure -D K=10"),
]
MOST_RATIO = 1.25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", help="the path of a release build")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    slow = []
    table("model", "command", "seconds", "twin", "its seconds", "ratio")
    for model, folder, command in PAIRS:
        twins = [model, f"benches/models/{folder}/{Path(model).name}"]
        commands = [[program(options.ptxc), *command.split(), twin, "--threads=1"] for twin in twins]
        # In turn, so that a change in the machine's load falls on both.
        rounds = [[run_once(command) for command in commands] for _ in range(options.runs)]
        if rounds[0][0].output != rounds[0][1].output:
            sys.exit(f"{model} and its twin differ:\n{rounds[0][0].output}{rounds[0][1].output}")
        ours, by_hand = (min(costs[side].processor_seconds for costs in rounds) for side in (0, 1))
        row(f"`{Path(model).stem}`", f"`{command}`", f"{ours:.2f}", folder, f"{by_hand:.2f}", f"{ours / by_hand:.2f}")
        if ours > MOST_RATIO * by_hand:
            slow.append(model)
    if slow:
        sys.exit(f"more than {MOST_RATIO} times as slow: {', '.join(slow)}")


if __name__ == "__main__":
    main()
