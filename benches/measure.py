"""Times `ptxc measure` on one thread, from text to answer, beside Storm. Prints a Markdown table.

Usage: python3 benches/measure.py target/release/ptxc [--runs N] [WORD ...], with stormpy installed.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from timing import program, row, run_once, table

ROOT = Path(__file__).resolve().parent.parent
# Each tool's own precision is one in a million.
TOLERANCE = Fraction(1, 100_000)


def herman(size: int) -> str:
    """Every state is initial, and the answer is the mean over them."""
    modules = [
        f"module node{i} x{i}: [0..1];"
        f" [step] x{i}=x{(i - 1) % size} -> 1/2: (x{i}'=0) + 1/2: (x{i}'=1);"
        f" [step] x{i}!=x{(i - 1) % size} -> (x{i}'=x{(i - 1) % size}); endmodule"
        for i in range(size)
    ]
    tokens = "+".join(f"(x{i}=x{(i - 1) % size} ? 1 : 0)" for i in range(size))
    return "\n".join(
        ["dtmc", *modules, "init true endinit", f'label "done" = {tokens}=1;', "rewards true: 1; endrewards"]
    )


def leader_sync(size: int, values: int) -> str:
    winner = "|".join(f"u{i}" for i in range(size))
    counter = f"""module counter c: [1..{size - 1}];
        [read] true -> (c'=min(c+1, {size - 1}));
        [decide] true -> (c'=({winner}) ? c : 1);
        [stay] true -> true;
    endmodule"""

    def node(i: int) -> str:
        picks = " + ".join(f"1/{values}: (s{i}'=1)&(m{i}'={n})&(v{i}'={n})&(u{i}'=true)" for n in range(values))
        heard = f"v{(i + 1) % size}"
        unique = f"(u{i}'=u{i} & m{i}!={heard})"
        return f"""module node{i} s{i}: [0..3]; u{i}: bool; v{i}: [0..{values - 1}]; m{i}: [0..{values - 1}];
            [pick] s{i}=0 -> {picks};
            [read] s{i}=1 & c<{size - 1} -> {unique}&(v{i}'={heard})&(m{i}'=u{i} ? m{i} : 0);
            [read] s{i}=1 & c={size - 1} -> {unique}&(v{i}'=0)&(m{i}'=u{i} ? 0 : m{i})&(s{i}'=2);
            [decide] s{i}=2 -> (s{i}'=({winner}) ? 3 : 0)&(u{i}'=false)&(v{i}'=0)&(m{i}'=0);
            [stay] s{i}=3 -> true;
        endmodule"""

    done = "&".join(f"s{i}=3" for i in range(size))
    rounds = "rewards [pick] true: 1; endrewards"
    return "\n".join(["dtmc", counter, *map(node, range(size)), f'label "done" = {done};', rounds])


def consensus(size: int, barrier: int = 2) -> str:
    top, done = 2 * (barrier + 1) * size, "&".join(f"pc{i}=3" for i in range(size))

    def node(i: int) -> str:
        return f"""module node{i} pc{i}: [0..3]; coin{i}: bool;
            [] pc{i}=0 -> 1/2: (coin{i}'=false)&(pc{i}'=1) + 1/2: (coin{i}'=true)&(pc{i}'=1);
            [] pc{i}=1 & !coin{i} & counter>0 -> (counter'=counter-1)&(pc{i}'=2);
            [] pc{i}=1 & coin{i} & counter<{top} -> (counter'=counter+1)&(pc{i}'=2)&(coin{i}'=false);
            [] pc{i}=2 & counter<={size} -> (pc{i}'=3);
            [] pc{i}=2 & counter>={top - size} -> (pc{i}'=3)&(coin{i}'=true);
            [] pc{i}=2 & counter>{size} & counter<{top - size} -> (pc{i}'=0);
            [stay] pc{i}=3 -> true;
        endmodule"""

    heads = "&".join(f"coin{i}" for i in range(size))
    labels = [f'label "done" = {done};', f'label "heads" = {done}&{heads};', "rewards true: 1; endrewards"]
    return "\n".join(["mdp", f"global counter: [0..{top}] init {top // 2};", *map(node, range(size)), *labels])


@dataclass(frozen=True)
class Peer:
    model: Callable[[], str]
    # In the order of ptxc's least and most values, or one for both.
    queries: str
    exact: bool = False


STEPS = 'R=? [F "done"]'
PEERS = {
    "herman": Peer(lambda: herman(15), STEPS),
    "leader_sync": Peer(lambda: leader_sync(5, 8), STEPS, exact=True),
    "consensus": Peer(
        lambda: consensus(6), 'Pmin=? [F "heads"]; Pmax=? [F "heads"]; Rmin=? [F "done"]; Rmax=? [F "done"]'
    ),
}
TASKS = [
    ("examples/herman.ptx -D K=15 --measure steps", "herman"),
    ("examples/herman.ptx -D K=15 --measure steps --reduce none", "herman"),
    ("benches/models/leader_sync.ptx -D N=5 -D K=8 --exact", "leader_sync"),
    ("examples/consensus.ptx -D N=6 --measure all_heads --measure steps", "consensus"),
    ("examples/consensus.ptx -D N=10 --measure all_heads --measure steps", None),
]


def ask_storm(peer: Peer) -> None:
    """Runs in a process of its own. Python's start and the import are not timed."""
    import stormpy

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.prism")
        path.write_text(peer.model(), encoding="utf-8")
        started = time.process_time()
        program = stormpy.parse_prism_program(str(path))
    queries = stormpy.parse_properties(peer.queries, program)
    model = stormpy.build_model[stormpy.Rational if peer.exact else float](program, queries)
    environment = stormpy.environments.exact() if peer.exact else stormpy.environments.sound()
    results = [stormpy.model_checking(model, it, only_initial_states=True, environment=environment) for it in queries]
    seconds, starts = time.process_time() - started, list(model.initial_states)
    values = [sum(Fraction(str(result.get_value(start))) for start in starts) / len(starts) for result in results]
    print(json.dumps({"seconds": seconds, "states": model.nr_states, "values": list(map(str, values))}))


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    states: int
    values: list[Fraction]


def run_ptxc(ptxc: str, arguments: str) -> Run:
    cost = run_once([ptxc, "measure", *arguments.split(), "--threads", "1", "--json"])
    measures = json.loads(cost.output)["measures"]
    values = [Fraction(it["results"][0][extreme]["lower"]) for it in measures for extreme in ("least", "most")]
    return Run(cost.processor_seconds, cost.megabytes, max(it["states"] for it in measures), values)


def run_storm(peer: str) -> Run:
    cost = run_once([sys.executable, program(__file__), "storm", peer])
    answer = json.loads(cost.output.splitlines()[-1])
    return Run(answer["seconds"], cost.megabytes, answer["states"], list(map(Fraction, answer["values"])))


def median(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def cells(runs: list[Run]) -> list[str]:
    times = ", ".join(f"{run.seconds:.2f}" for run in runs)
    return [f"{runs[0].states:,}", times, f"{max(run.megabytes for run in runs):.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxc", help="the path of a release build")
    parser.add_argument("words", nargs="*", help="run only the tasks that mention one of these")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_intermixed_args()
    if options.ptxc == "storm":
        return ask_storm(PEERS[options.words[0]])
    headings = ["`ptxc measure`", "states", "s", "MB", "Storm's states", "s", "MB", "ratio of medians"]
    table(*headings)
    theirs: dict[str, list[Run]] = {}
    for arguments, peer in TASKS:
        if options.words and not any(word in arguments for word in options.words):
            continue
        ours = [run_ptxc(program(options.ptxc), arguments) for _ in range(options.runs)]
        compared = [""] * 4
        if peer is not None:
            runs = theirs[peer] = theirs.get(peer) or [run_storm(peer) for _ in range(options.runs)]
            expected = runs[0].values * (len(ours[0].values) // len(runs[0].values))
            tolerance = 0 if PEERS[peer].exact else TOLERANCE
            if any(abs(a - b) > tolerance * b for a, b in zip(ours[0].values, expected, strict=True)):
                sys.exit(f"{arguments}: ptxc gives {ours[0].values}, and Storm {expected}")
            compared = [*cells(runs), f"{median(runs) / median(ours):.1f}"]
        row(f"`{arguments}`", *cells(ours), *compared)


if __name__ == "__main__":
    main()
