"""Times ptxc, and Storm beside it where stormpy is installed. Prints Markdown tables.

Usage: python3 benches/run.py [SECTION ...]
"""

import argparse
import importlib.util
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from storm import lottery
from timing import ROOT, Cost, row, run_once, table

PTXC = ROOT / "target/release/ptxc"
AGEING = "examples/weighted_ageing.ptx"
# A run is repeated, and the fastest kept, until the runs together have taken this long.
SECONDS_OF_REPEATS = 3
LEAST_REPEATS = 3
MOST_REPEATS = 30


def fastest(once: Callable[[], Cost]) -> Cost:
    costs = [once() for _ in range(LEAST_REPEATS)]
    while sum(cost.wall_seconds for cost in costs) < SECONDS_OF_REPEATS and len(costs) < MOST_REPEATS:
        costs.append(once())
    return min(costs, key=lambda cost: cost.wall_seconds)


def ptxc(arguments: str, exits: Iterable[int] = (0,)) -> Cost:
    return fastest(lambda: run_once([str(PTXC), *arguments.split()], exits))


def storm(cap: int, job: str) -> Cost | None:
    """Only the work itself is timed, not Python's start or the parsing."""

    def once() -> Cost:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "lottery.prism")
            path.write_text(lottery(cap), encoding="utf-8")
            cost = run_once([sys.executable, "benches/storm.py", str(path), job], [0])
        return replace(cost, wall_seconds=json.loads(cost.output.splitlines()[-1])["seconds"])

    return fastest(once) if importlib.util.find_spec("stormpy") else None


def against_storm() -> None:
    table("work", "ptxc", "Storm", "ptxc is faster by")
    small, large = (ptxc(f"build {AGEING} -D CAP={cap}") for cap in (22, 49))
    checked = ptxc(f"check {AGEING} --explore")
    for work, ours, cap, job in [
        ("`build`, CAP=22; Storm in rationals", small, 22, "exact"),
        ("`build`, CAP=49; Storm in doubles", large, 49, "double"),
        ("`check --explore`, CAP=22; Storm in doubles, with bisimulation", checked, 22, "bisimulation"),
    ]:
        theirs = storm(cap, job)
        row(work, ours, theirs or "not installed", f"{theirs.wall_seconds / ours.wall_seconds:.1f}" if theirs else "")
    row("`check --explore`, CAP=49", ptxc(f"check {AGEING} -D CAP=49 --explore"), "", "")
    time, memory = large.wall_seconds / small.wall_seconds, large.megabytes / small.megabytes
    print(f"\nFrom CAP=22 to 49, `build` takes {time:.1f} times the time and {memory:.1f} times the memory.")


def quick_answers() -> None:
    table("command", "time", "in runs of `ptxc --version`")
    unit = ptxc("--version").wall_seconds
    for arguments, status in [
        ("check examples/aloha.ptx -D K=1000", 0),
        ("check examples/lru.ptx -D K=100", 0),
        ("check examples/herman.ptx -D K=101 --group Ck", 0),
        ("check examples/lru.ptx -D K=20 -D RANDOM_START=false", 1),
        ("check examples/round_robin.ptx -D K=256", 1),
    ]:
        seconds = ptxc(arguments, [status]).wall_seconds
        row(f"`{arguments}`", f"{seconds * 1000:.1f} ms", f"{seconds / unit:.0f}")


def many_processes() -> None:
    sizes = [16, 32, 64, 128, 256]
    table("command", *(f"K={size}" for size in sizes), "exponent, K=64 to 256")
    for model in ("round_robin", "rotating"):
        for command in (f"check examples/{model}.ptx --group Ck --explore", f"group examples/{model}.ptx"):
            times = [ptxc(f"{command} -D K={size}").wall_seconds for size in sizes]
            fit = statistics.linear_regression([math.log(k) for k in sizes[2:]], [math.log(t) for t in times[2:]])
            row(f"`{command}`", *(f"{seconds * 1000:.1f} ms" for seconds in times), f"{fit.slope:.1f}")


def without_shortcut() -> None:
    table("model", "states", "`check`", "method")
    for model in ("early_coin", "hidden_moods"):
        path = f"benches/models/{model}.ptx"
        states = json.loads(run_once([str(PTXC), "build", path, "--json"], [0]).output)["states"]
        cost = ptxc(f"check {path} --json")
        row(f"`{path}`", f"{states:,}", cost, json.loads(cost.output)["method"])


Arcs = list[tuple[int, bool, int]]


def tabakov_vardi(generator: random.Random, states: int, density: float) -> Arcs:
    pairs = range(states * states)
    chosen = ((letter, generator.sample(pairs, round(states * density))) for letter in (False, True))
    return [(pair // states, letter, pair % states) for letter, sample in chosen for pair in sample]


def reduction(left: Arcs, right: Arcs, states: int) -> str:
    """Almagor's Lemma 15: `i[1]` starts one automaton and `i[2]` the other, and either may fail at any step.

    The second has lopsided probabilities, so that no exact proof settles the question.
    """
    fail = "{ q' = -2; for p in proc { emit o[p]; } }"
    rules = []
    for offset, arcs in ((0, left), (states, right)):
        for source, letter in sorted({arc[:2] for arc in arcs}):
            blocks = [f"{{ q' = {offset + arc[2]}; }}" for arc in arcs if arc[:2] == (source, letter)]
            share = len(blocks) + (2 if offset else 1)
            branches = [*(f"1/{share}: {block}" for block in blocks), f"{share - len(blocks)}/{share}: {fail}"]
            rules.append(f"when q == {offset + source} && one == two && one == {json.dumps(letter)} -> ")
            rules.append(" | ".join(branches))
    return f"""model reduction; processes 2; input i[proc]; output o[proc];
        def one = i[proc(1)]; def two = i[proc(2)];
        process main {{ var q: -2..{2 * states - 1} = -1;
        when q == -1 && one != two -> {{ q' = if one {{ 0 }} else {{ {states} }}; }}
        {" ".join(rules)} otherwise -> {fail} }}"""


def random_automata() -> None:
    table("200 states; `check --notion qualitative`", "symmetric", "undecided in 10 s", "median", "slowest")
    states, automata = 200, 20
    for rival in ("a shuffled copy", "all words"):
        for density in (1.25, 2.0, 3.0):
            generator, costs = random.Random(1), []
            for _ in range(automata):
                arcs = tabakov_vardi(generator, states, density)
                arcs += [(0, letter, generator.randrange(states)) for letter in (False, True)]
                order = [0, *generator.sample(range(1, states), states - 1)]
                shuffled = [(order[source], letter, order[target]) for source, letter, target in arcs]
                other = shuffled if rival == "a shuffled copy" else [(0, False, 0), (0, True, 0)]
                with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
                    file.write(reduction(arcs, other, states))
                    file.flush()
                    flags = ["--notion", "qualitative", "--timeout", "10", "--json"]
                    costs.append(run_once([str(PTXC), "check", file.name, *flags], [0, 1, 3]))
            verdicts = [json.loads(cost.output)["verdict"] for cost in costs]
            times = [cost.wall_seconds * 1000 for cost in costs]
            row(
                f"density {density}, against {rival}",
                f"{verdicts.count('symmetric')} of {automata}",
                verdicts.count("undecided"),
                f"{statistics.median(times):.0f} ms",
                f"{max(times):.0f} ms",
            )


SECTIONS = {
    "storm": against_storm,
    "quick": quick_answers,
    "processes": many_processes,
    "kernel": without_shortcut,
    "automata": random_automata,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Builds ptxc and times it.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; all by default")
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"no section is called {unknown[0]}")
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    for name in names:
        SECTIONS[name]()


if __name__ == "__main__":
    main()
