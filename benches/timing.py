"""Times a child process, and prints Markdown tables."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    # User and system time, of the command and its children.
    processor_seconds: float
    megabytes: float
    status: int
    output: str

    def __str__(self) -> str:
        time = f"{self.wall_seconds:.2f} s" if self.wall_seconds >= 0.1 else f"{self.wall_seconds * 1000:.1f} ms"
        return f"{time}, {self.megabytes:.0f} MB"


def run_once(command: Sequence[str | Path], exits: Iterable[int] = (0,)) -> Cost:
    """Runs in the repository's root, and ends the benchmark unless the exit status is one of `exits`."""
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=errors, text=True) as child:
            assert child.stdout is not None
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - started
        if child.returncode not in exits:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} ended with {child.returncode}:\n{errors.read()}{output}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, child.returncode, output)


def median(command: Sequence[str | Path], exits: Iterable[int] = (0,), runs: int = 3) -> Cost:
    """The run with the median processor time."""
    costs = [run_once(command, exits) for _ in range(runs)]
    middle = statistics.median_low(cost.processor_seconds for cost in costs)
    return next(cost for cost in costs if cost.processor_seconds == middle)


def program(path: str) -> str:
    """For an argument that names a program, since commands run in another folder."""
    return str(Path(path).resolve())


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))
