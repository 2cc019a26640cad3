"""Times weak symmetry and `--for-all` on one thread, beside SPIN if it is installed, and prints Markdown tables.

Usage: python3 benches/beyond.py target/release/ptxc
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from timing import median, program, row, table
from verify import EXAMPLES

SPIN_PROCESSES = 20
SUM_OF_IDS = """
int total;
active [{k}] proctype adder() {{
  d_step {{ total = total + _pid + 1; assert(total <= {k} * ({k} + 1) / 2) }};
  end: false
}}
"""

# The model, its constants, the states that Chu and Jaffar's tool visits, and whether the unreduced search is run.
WEAK: list[tuple[str, str, int | None, bool]] = [
    ("sum_of_ids", "K=20", 212, True),
    ("sum_of_ids", "K=40", 822, False),
    ("sum_of_ids", "K=100", 5052, False),
    ("readers_writers", "READERS=8 WRITERS=4", 1987, False),
    ("readers_writers", "READERS=10 WRITERS=5", 4231, False),
    ("readers_writers", "READERS=20 WRITERS=10", None, False),
    ("bakery", "K=3", 65, True),
    ("bakery", "K=4", 182, True),
    ("bakery", "K=5", 505, True),
    ("bakery", "K=6", 1423, True),
]
PROTOCOLS = EXAMPLES.parent / "tests" / "every_k"
FOR_ALL = [
    (EXAMPLES / "german.ptx", "coherent"),
    (EXAMPLES / "german.ptx", "fresh"),
    (PROTOCOLS / "szymanski.ptx", "mutex"),
    (PROTOCOLS / "burns.ptx", "mutex"),
    (PROTOCOLS / "queue_lock.ptx", "mutex"),
    (EXAMPLES / "semaphore.ptx", "mutex"),
    (EXAMPLES / "mesi.ptx", "swmr"),
    (EXAMPLES / "elimination.ptx", "elected"),
    (EXAMPLES / "aloha.ptx", "served"),
]


def verify(ptxc: str, model: Path, arguments: list[str]) -> tuple[float, int, int]:
    """The time, the states expanded and the steps pruned, for a property that has to hold."""
    cost = median([ptxc, "verify", model, *arguments, "--threads", "1", "--json"])
    seconds, output = cost.processor_seconds, cost.output
    result = json.loads(output)["properties"][0]
    if result["verdict"] != "holds":
        raise SystemExit(f"{model} {' '.join(arguments)}:\n{output}")
    return seconds, result["states"], result.get("pruned", 0)


def spin() -> tuple[float, int]:
    """The time of SPIN's compiled verifier alone on the sum of ids, and the states that it stores."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.pml").write_text(SUM_OF_IDS.format(k=SPIN_PROCESSES), encoding="utf-8")
        for command in (["spin", "-a", "model.pml"], ["cc", "-O2", "-DSAFETY", "-o", "pan", "pan.c"]):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        cost = median([Path(folder, "pan")])
    seconds, output = cost.processor_seconds, cost.output
    states = re.search(r"(\d+) states, stored", output)
    if states is None or "errors: 0" not in output:
        raise SystemExit(f"SPIN did not verify the sum of ids:\n{output}")
    return seconds, int(states[1])


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    table(*headings)
    for cells in rows:
        row(*cells)
    print()


def weak_row(ptxc: str, model: str, constants: str, published: int | None, unreduced: bool) -> list[str]:
    defines = [word for constant in constants.split() for word in ("-D", constant)]
    path = EXAMPLES / f"{model}.ptx"
    seconds, states, pruned = verify(ptxc, path, [*defines, "--reduce", "weak"])
    cells = [f"`{model}`", constants, f"{states:,}", f"{states + pruned:,}", f"{seconds:.3f}"]
    cells.append("" if published is None else f"{published:,}")
    if not unreduced:
        return [*cells, "", ""]
    seconds, states, _ = verify(ptxc, path, [*defines, "--reduce", "none"])
    return [*cells, f"{states:,}", f"{seconds:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    ptxc = parser.parse_args().ptxc
    headings = ["model", "size", "expanded", "visited", "s", "Chu and Jaffar, visited", "`none`, states", "`none`, s"]
    print_table(headings, [weak_row(ptxc, *task) for task in WEAK])
    if shutil.which("spin") is not None:
        seconds, states = spin()
        print(f"SPIN on the sum of ids, K={SPIN_PROCESSES}: {states:,} states in {seconds:.2f} s\n")
    rows = [
        [f"`{path.stem}`", f"`{claim}`", f"{verify(ptxc, path, ['--property', claim, '--for-all', 'K'])[0]:.3f}"]
        for path, claim in FOR_ALL
    ]
    print_table(["model", "property", "s"], rows)


if __name__ == "__main__":
    main()
