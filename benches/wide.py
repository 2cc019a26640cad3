"""Times `ptxc audit` on wide arbiters, on one thread, beside ABC's `pdr`, and prints a Markdown table.

ptxc finds every part of the audit for all ports. ABC is given the right bound of the first port, as ptxc exports it,
and only confirms that. Yosys's share of ptxc's time is measured on the export, and left out.

Usage: python3 benches/wide.py target/release/ptxc
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

RUNS = 3
ABC = "berkeley-abc"
DESIGNS = Path(__file__).resolve().parent.parent / "tests" / "circuits" / "wide"


@dataclass(frozen=True)
class Task:
    design: str
    parameters: tuple[str, ...]
    has_rival: bool = False


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: int
    output: str


TASKS = [
    Task("tree", ("N=32",), has_rival=True),
    Task("boots", ("N=32",), has_rival=True),
    Task("packets", ("N=16", "BEATS=4"), has_rival=True),
    Task("boots", ("N=64",)),
    Task("packets", ("N=32", "BEATS=4")),
    Task("weighted", ("N=16",)),
]


def once(command: list[str]) -> Cost:
    """Processor time, user and system, and peak memory, of the command and its children."""
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            raise SystemExit(f"{' '.join(command)} exits with {child.returncode}")
        output.seek(0)
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, output.read())


def median(command: list[str]) -> Cost:
    costs = [once(command) for _ in range(RUNS)]
    seconds = statistics.median(cost.seconds for cost in costs)
    return Cost(seconds, max(cost.megabytes for cost in costs), costs[0].output)


def pdr(question: Path, patience: int) -> tuple[float, bool]:
    """The time to prove the first bad state unreachable, and whether that ended."""
    cost = once([ABC, "-c", f"read {question}; cone -s -O 0; scleanup; pdr -T {patience}"])
    if "was asserted" in cost.output:
        raise SystemExit(f"ABC refutes the bound that ptxc found:\n{cost.output}")
    return cost.seconds, "Property proved" in cost.output


def row(ptxc: str, task: Task, patience: int) -> list[str]:
    defines = [word for parameter in task.parameters for word in ("-D", parameter)]
    audit = [ptxc, "audit", f"{DESIGNS / task.design}.v", *defines, "--threads", "1"]
    whole = median([*audit, "--json"])
    port = json.loads(whole.output)["ports"][0]
    # A wait is the simpler count, so ABC gets that one wherever it has a bound.
    kind = "overtakes" if port["wait"] is None else "wait"
    with tempfile.TemporaryDirectory() as folder:
        question = Path(folder) / "question.aig"
        reading = median([*audit, f"--max-{kind}", str(port[kind]), "--emit", "aiger", "-o", str(question)])
        seconds = whole.seconds - reading.seconds
        cells = [f"`{task.design}.v`", " ".join(task.parameters), f"{kind} {port[kind]}"]
        cells += [f"{seconds:.2f}", str(whole.megabytes)]
        if not task.has_rival or shutil.which(ABC) is None:
            return [*cells, "", ""]
        rival, is_proved = pdr(question, patience)
    over = "" if is_proved else "> "
    return [*cells, f"{over}{rival:.1f}", f"{over}{rival / seconds:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", help="the path of a release build")
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help="only the tasks on these designs")
    parser.add_argument("--patience", type=int, default=60, help="the seconds after which ABC gives up")
    arguments = parser.parse_args()
    headings = ["design", "size", "first port", "s", "MB", "`pdr`, s", "ratio"]
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for task in TASKS:
        if not arguments.designs or task.design in arguments.designs:
            print(f"| {' | '.join(row(arguments.ptxc, task, arguments.patience))} |", flush=True)


if __name__ == "__main__":
    main()
