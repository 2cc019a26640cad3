"""Times `ptxc measure --simulate` on one thread, beside a simulator of the same switch in plain Rust.

Usage: python3 benches/simulate.py target/release/ptxc [--steps N], with rustc installed.
The target is at most 5 times its time, however the model is written, in memory that does not grow with the steps.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from timing import median, program, row, run_once, table

EXAMPLE = "examples/traffic/output_queues.ptx"
STYLES = ("argmin", "forall", "round_robins", "values", "queues")
MOST_RATIO = 5
# The plain simulator has no interval of its own, and drops no warm-up.
TOLERANCE = 0.002


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", help="the path of a release build")
    parser.add_argument("--steps", type=int, default=1_000_000)
    options = parser.parse_args()
    models = [EXAMPLE, *(f"benches/models/islip_{style}.ptx" for style in STYLES)]
    slow = []
    table("model", "steps", "ptxc", "MB", "estimate", "plain Rust", "estimate", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        peer = Path(folder) / "switch"
        run_once(["rustc", "--edition=2024", "-Copt-level=3", "benches/peers/switch.rs", "-o", peer])
        for model, steps in [*((model, options.steps) for model in models), (EXAMPLE, 10 * options.steps)]:
            ours = median([program(options.ptxc), "measure", model, f"--simulate={steps}", "--threads=1", "--json"])
            theirs = median([peer, str(steps)])
            value = float(json.loads(ours.output)["measures"][0]["results"][0]["estimate"]["value"])
            expected = float(theirs.output)
            if abs(value - expected) > TOLERANCE:
                sys.exit(f"after {steps} steps, {model} gives {value}, and the plain simulator {expected}")
            ratio = ours.processor_seconds / theirs.processor_seconds
            row(
                f"`{Path(model).stem}`",
                f"{steps:,}",
                f"{ours.processor_seconds:.2f}",
                f"{ours.megabytes:.0f}",
                f"{value:.4f}",
                f"{theirs.processor_seconds:.2f}",
                f"{expected:.4f}",
                f"{ratio:.1f}",
            )
            if ratio > MOST_RATIO:
                slow.append(model)
    if slow:
        sys.exit(f"more than {MOST_RATIO} times as slow: {', '.join(slow)}")


if __name__ == "__main__":
    main()
