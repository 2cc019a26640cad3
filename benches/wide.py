"""Times `ptxc audit` on wide arbiters, on one thread, beside ABC's `pdr`, and prints a Markdown table.

ptxc finds every part of the audit for all ports. ABC is given the right bound of the first port, as ptxc exports it,
and only confirms that. Yosys's share of ptxc's time is measured on the export, and left out.

Usage: python3 benches/wide.py target/release/ptxc
"""

import argparse
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from timing import median, program, row, run_once, table

ABC = "berkeley-abc"
DESIGNS = Path(__file__).resolve().parent.parent / "tests" / "circuits" / "wide"


@dataclass(frozen=True)
class Task:
    design: str
    parameters: tuple[str, ...]
    has_rival: bool = False
    flags: tuple[str, ...] = ()


TASKS = [
    Task("tree", ("N=32",), has_rival=True),
    Task("boots", ("N=32",), has_rival=True),
    Task("oldest_first", ("N=12",), has_rival=True),
    Task("oldest_first", ("N=16",)),
    Task("oldest_packet", ("N=8",)),
    Task("baton", ("N=32",)),
    Task("packets", ("N=16", "BEATS=4"), has_rival=True, flags=("--last", "true")),
    Task("boots", ("N=64",)),
    Task("packets", ("N=32", "BEATS=4"), flags=("--last", "true")),
    Task("packets", ("N=8", "BEATS=0")),
    Task("weighted", ("N=16",)),
]


def pdr(question: Path, patience: int) -> tuple[float, bool]:
    """The time to prove the first bad state unreachable, and whether that ended."""
    cost = run_once([ABC, "-c", f"read {question}; cone -s -O 0; scleanup; pdr -T {patience}"])
    if "was asserted" in cost.output:
        raise SystemExit(f"ABC refutes the bound that ptxc found:\n{cost.output}")
    return cost.processor_seconds, "Property proved" in cost.output


def cells_of(ptxc: str, task: Task, patience: int) -> list[str]:
    defines = [word for parameter in task.parameters for word in ("-D", parameter)]
    audit = [ptxc, "audit", f"{DESIGNS / task.design}.v", *defines, *task.flags, "--threads", "1"]
    whole = median([*audit, "--json"], (0, 1))
    port = json.loads(whole.output)["ports"][0]
    # A wait is the simpler count, so ABC gets that one wherever it has a bound.
    kind = "overtakes" if port["wait"] is None else "wait"
    with tempfile.TemporaryDirectory() as folder:
        question = Path(folder) / "question.aig"
        bound = [] if port[kind] is None else [f"--max-{kind}", str(port[kind])]
        reading = median([*audit, *bound, "--emit", "aiger", "-o", str(question)])
        seconds = whole.processor_seconds - reading.processor_seconds
        cells = [f"`{task.design}.v`", " ".join(task.parameters), f"{kind} {port[kind]}" if bound else "no bound"]
        cells += [f"{seconds:.2f}", f"{whole.megabytes:.0f}"]
        if not task.has_rival or shutil.which(ABC) is None:
            return [*cells, "", ""]
        rival, is_proved = pdr(question, patience)
    over = "" if is_proved else "> "
    return [*cells, f"{over}{rival:.1f}", f"{over}{rival / seconds:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help="only the tasks on these designs")
    parser.add_argument("--patience", type=int, default=60, help="the seconds after which ABC gives up")
    arguments = parser.parse_intermixed_args()
    headings = ["design", "size", "first port", "s", "MB", "`pdr`, s", "ratio"]
    table(*headings)
    for task in TASKS:
        if not arguments.designs or task.design in arguments.designs:
            row(*cells_of(arguments.ptxc, task, arguments.patience))


if __name__ == "__main__":
    main()
