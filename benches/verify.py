"""Times `ptxc verify` on one thread, beside Rumur if it is installed, and prints a Markdown table.

Usage: python3 benches/verify.py target/release/ptxc [MODEL ...]
"""

import argparse
import json
import platform
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from timing import median, program, row, table

BENCHES = Path(__file__).resolve().parent
EXAMPLES = BENCHES.parent / "examples"


@dataclass(frozen=True)
class Task:
    model: str
    processes: int
    claim: str
    reduce: str = "symmetry"
    # Whether `models` has the same model and claim in Murphi.
    has_rival: bool = False


TASKS = [
    Task("german", 6, "fresh", "auto", has_rival=True),
    Task("german", 6, "coherent"),
    Task("german", 5, "completes"),
    Task("filter_lock", 9, "mutex", has_rival=True),
    Task("semaphore", 100, "mutex", has_rival=True),
    Task("semaphore", 100, "served"),
    Task("filter_lock", 5, "starvation_free", "none"),
    Task("filter_lock", 5, "starvation_free"),
    Task("filter_lock", 7, "starvation_free"),
    Task("mesi", 16, "swmr"),
    Task("herman", 15, "converges"),
]


def compile_murphi(model: str, processes: int, threads: int, folder: Path) -> str:
    """The path of Rumur's verifier for a model in `models`."""
    murphi, source, verifier = (str(folder / name) for name in ("model.m", "verifier.c", "verifier"))
    text = (BENCHES / "models" / f"{model}.murphi").read_text(encoding="utf-8")
    Path(murphi).write_text(f"const K: {processes};\n{text}", encoding="utf-8")
    options = ["--threads", str(threads), "--scalarset-schedules", "off", "--symmetry-reduction", "heuristic"]
    subprocess.run(["rumur", *options, "--output", source, murphi], check=True, capture_output=True)
    target = ["-mcx16"] if platform.machine() == "x86_64" else []
    subprocess.run(["cc", "-O3", *target, "-o", verifier, source, "-lpthread"], check=True)
    return verifier


def rumur(task: Task) -> tuple[float, int]:
    """The time of the compiled verifier alone, and its number of states."""
    with tempfile.TemporaryDirectory() as folder:
        cost = median([compile_murphi(task.model, task.processes, 1, Path(folder))], (0, 1))
    seconds, output = cost.processor_seconds, cost.output
    states = re.search(r"(\d+) states, \d+ rules fired", output)
    if states is None or "No error found" not in output:
        raise SystemExit(f"Rumur did not verify {task.model}:\n{output}")
    return seconds, int(states[1])


def cells_of(ptxc: str, task: Task) -> list[str]:
    arguments = ["-D", f"K={task.processes}", "--property", task.claim, "--reduce", task.reduce]
    cost = median([ptxc, "verify", f"{EXAMPLES / task.model}.ptx", *arguments, "--threads", "1", "--json"], (0, 1))
    seconds, result = cost.processor_seconds, json.loads(cost.output)["properties"][0]
    cells = [f"`{task.model}`", str(task.processes), f"`{task.claim}`", task.reduce, result["verdict"]]
    cells += [f"{result['states']:,}", f"{seconds:.3f}"]
    if not task.has_rival or shutil.which("rumur") is None:
        return [*cells, "", "", ""]
    rival_seconds, rival_states = rumur(task)
    return [*cells, f"{rival_states:,}", f"{rival_seconds:.2f}", f"{rival_seconds / seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    parser.add_argument("models", nargs="*", metavar="MODEL", help="only the tasks on these models")
    arguments = parser.parse_args()
    headings = ["model", "K", "property", "`--reduce`", "verdict", "states", "s", "Rumur's states", "Rumur, s", "ratio"]
    table(*headings)
    for task in TASKS:
        if not arguments.models or task.model in arguments.models:
            row(*cells_of(arguments.ptxc, task))


if __name__ == "__main__":
    main()
