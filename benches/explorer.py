"""Times the explorer on six models, beside Storm's floating-point build or Rumur. Prints a Markdown table.

Usage: python3 benches/explorer.py target/release/ptxc [--runs N] [WORD ...], with stormpy and rumur installed.

Every run's wall time is printed, and ratios are of medians. ptxc is timed from text to result. Storm is timed without
Python's start and the parsing, and builds on one thread only. Rumur is timed without compiling its verifier.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import herman, leader_sync
from storm import lottery
from timing import program, row, run_once, table
from verify import compile_murphi

THREADS = (1, 2)


def csma(stations: int, doublings: int = 3, frame: int = 3) -> str:
    """The same model as models/csma.ptx."""

    def station(i: int) -> str:
        def draw(collisions: int) -> str:
            picks = (f"1/{2**collisions}: (p{i}'=3)&(w{i}'={slots})" for slots in range(2**collisions))
            return f"[] p{i}=2 & c{i}={collisions} -> {' + '.join(picks)};"

        return f"""module station{i} p{i}: [0..4]; s{i}: [0..{frame}]; c{i}: [0..{doublings}];
            w{i}: [0..{2**doublings - 1}];
            [] p{i}=0 & !carrier & !jammed & senders<{stations} -> (p{i}'=1)&(senders'=senders+1);
            [] p{i}=1 & senders=1 & !jammed & s{i}<{frame} -> (s{i}'=s{i}+1)&(carrier'=true);
            [] p{i}=1 & s{i}={frame} -> (p{i}'=4)&(s{i}'=0)&(c{i}'=0)&(senders'=0)&(carrier'=false);
            [] p{i}=1 & senders>0 & (senders>1 | jammed) ->
                (p{i}'=2)&(c{i}'=min(c{i}+1,{doublings}))&(senders'=senders-1)&(jammed'=senders>1);
            {" ".join(map(draw, range(1, doublings + 1)))}
            [] p{i}=3 & w{i}>0 -> (w{i}'=w{i}-1);
            [] p{i}=3 & w{i}=0 -> (p{i}'=0);
        endmodule"""

    shared = f"global senders: [0..{stations}]; global carrier: bool; global jammed: bool;"
    return "\n".join(["mdp", shared, *map(station, range(stations))])


@dataclass(frozen=True)
class Task:
    arguments: str
    # A model for Storm, or the name and number of processes of one for Rumur.
    peer: Callable[[], str] | tuple[str, int]


TASKS = [
    Task("build examples/weighted_ageing.ptx", lambda: lottery(22)),
    Task("verify examples/filter_lock.ptx -D K=8 --property mutex", ("filter_lock", 8)),
    Task("verify examples/filter_lock.ptx -D K=9 --property mutex", ("filter_lock", 9)),
    Task("build benches/models/csma.ptx", lambda: csma(4)),
    Task("build benches/models/leader_sync.ptx -D N=6 -D K=6", lambda: leader_sync(6, 6)),
    Task("build examples/herman.ptx -D K=15", lambda: herman(15)),
    Task("verify examples/german.ptx -D K=5 --property fresh", ("german", 5)),
]


@dataclass(frozen=True)
class Runs:
    seconds: list[float]
    states: int

    def __str__(self) -> str:
        return " ".join(f"{seconds:.2f}" for seconds in self.seconds)


def time_ptxc(ptxc: str, task: Task, threads: int, runs: int) -> Runs:
    costs = [run_once([ptxc, *task.arguments.split(), "--json", "--threads", str(threads)], [0]) for _ in range(runs)]
    report = json.loads(costs[0].output)
    return Runs([cost.wall_seconds for cost in costs], report.get("properties", [report])[0]["states"])


def time_storm(model: str, runs: int) -> Runs:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.prism")
        path.write_text(model, encoding="utf-8")
        outputs = [run_once([sys.executable, "benches/storm.py", str(path), "double"], [0]).output for _ in range(runs)]
    reports = [json.loads(output.splitlines()[-1]) for output in outputs]
    return Runs([report["seconds"] for report in reports], reports[0]["states"])


def time_rumur(model: str, processes: int, threads: int, runs: int) -> Runs:
    with tempfile.TemporaryDirectory() as folder:
        verifier = compile_murphi(model, processes, threads, Path(folder))
        costs = [run_once([verifier], [0]) for _ in range(runs)]
    return Runs([cost.wall_seconds for cost in costs], int(re.findall(r"(\d+) states, \d+ rules", costs[0].output)[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", type=program, help="the path of a release build")
    parser.add_argument("words", nargs="*", help="run only the tasks that mention one of these")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_intermixed_args()
    table("command", "threads", "states", "ptxc, s", "peer", "its states", "peer, s", "ratio")
    ratios: dict[int, list[float]] = {threads: [] for threads in THREADS}
    for task in TASKS:
        if options.words and not any(word in task.arguments for word in options.words):
            continue
        if isinstance(task.peer, tuple):
            peer, theirs = "Rumur", [time_rumur(*task.peer, threads, options.runs) for threads in THREADS]
        else:
            peer, theirs = "Storm", [time_storm(task.peer(), options.runs)] * len(THREADS)
        for threads, other in zip(THREADS, theirs, strict=True):
            ours = time_ptxc(str(Path(options.ptxc).resolve()), task, threads, options.runs)
            ratio = statistics.median(other.seconds) / statistics.median(ours.seconds)
            ratios[threads].append(ratio)
            row(
                f"`{task.arguments}`",
                threads,
                f"{ours.states:,}",
                ours,
                peer,
                f"{other.states:,}",
                other,
                f"{ratio:.1f}",
            )
    for threads in THREADS:
        row("geometric mean", threads, *[""] * 5, f"{statistics.geometric_mean(ratios[threads]):.1f}")


if __name__ == "__main__":
    main()
