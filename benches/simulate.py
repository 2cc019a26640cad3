"""Times `ptxc measure --simulate` on one thread, beside a simulator of the same switch in plain Rust.

Usage: python3 benches/simulate.py target/release/ptxc [--steps N], with rustc installed.
The target is at most 5 times its time, in memory that does not grow with the steps.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from timing import median, program, row, run_once, table

MODEL = "examples/traffic/output_queues.ptx"
# The plain simulator has no interval of its own, and drops no warm-up.
TOLERANCE = 0.002


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", help="the path of a release build")
    parser.add_argument("--steps", type=int, default=1_000_000)
    options = parser.parse_args()
    table("steps", "`ptxc measure --simulate`", "estimate", "plain Rust", "estimate", "ratio of processor times")
    with tempfile.TemporaryDirectory() as folder:
        peer = Path(folder) / "switch"
        run_once(["rustc", "--edition=2024", "-Copt-level=3", "benches/peers/switch.rs", "-o", peer])
        for steps in (options.steps, 10 * options.steps):
            ours = median([program(options.ptxc), "measure", MODEL, f"--simulate={steps}", "--threads=1", "--json"])
            theirs = median([peer, str(steps)])
            value = float(json.loads(ours.output)["measures"][0]["results"][0]["estimate"]["value"])
            expected = float(theirs.output)
            if abs(value - expected) > TOLERANCE:
                sys.exit(f"after {steps} steps, ptxc gives {value}, and the plain simulator {expected}")
            ratio = ours.processor_seconds / theirs.processor_seconds
            row(f"{steps:,}", ours, f"{value:.4f}", theirs, f"{expected:.4f}", f"{ratio:.1f}")


if __name__ == "__main__":
    main()
