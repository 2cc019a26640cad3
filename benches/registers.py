"""Times `ptxc equiv` on growing register automata, and prints a Markdown table.

Usage: python3 benches/registers.py target/release/ptxc
"""

import argparse
import math
import statistics
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from timing import run_once

RUNS = 3

States = dict[str, Iterable[int]]
# From, tag, operation, register, to.
Transition = tuple[str, str, str, int, str]


def document(states: States, transitions: Iterable[Transition]) -> str:
    """DEQ's XML for an automaton that starts in `q0`."""
    lines = ["<dra><states>"]
    for name, registers in states.items():
        held = "".join(f"<register>{register}</register>" for register in registers)
        lines.append(f"<state><id>{name}</id><available-registers>{held}</available-registers></state>")
    lines.append("</states><initial-state>q0</initial-state><transitions>")
    lines.extend(
        f"<transition><from>{source}</from><input>{tag}</input><op>{operation}</op>"
        f"<register>{register}</register><to>{target}</to></transition>"
        for source, tag, operation, register, target in transitions
    )
    return "\n".join([*lines, "</transitions></dra>"])


def filling(n: int, tag: str, operation: str, backwards: bool) -> tuple[list[int], States, list[Transition]]:
    """States `q0` to `qn`, which fill the registers one by one, and the order in which they do."""
    order = sorted(range(1, n + 1), reverse=backwards)
    states: States = {f"q{i}": order[:i] for i in range(n + 1)}
    return order, states, [(f"q{i}", tag, operation, order[i], f"q{i + 1}") for i in range(n)]


def stack(n: int, second: bool) -> str:
    order, states, transitions = filling(n, "push", "LFresh", second)
    transitions += [(f"q{i + 1}", "pop", "Read", order[i], f"q{i}") for i in range(n)]
    return document(states, transitions)


def glolo(n: int, second: bool) -> str:
    order, states, transitions = filling(n, "input", "GFresh", backwards=False)
    transitions.append((f"q{n}", "input", "LFresh" if second else "GFresh", n, "end"))
    return document(states | {"end": order}, transitions)


def cpt(n: int, second: bool) -> str:
    order, states, transitions = filling(n, "populate", "LFresh", second)
    transitions += [(f"q{i}", "populate", "Read", j, f"q{i}") for i in range(n) for j in order[:i]]
    transitions += [(f"q{n}", f"t{i}", "LFresh", i, f"q{n}") for i in order]
    transitions += [(f"q{n}", f"t{i}", "Read", j, f"q{n}") for i in order for j in order]
    return document(states, transitions)


def pool(n: int, second: bool) -> str:
    """Up to two of n clients leave and are replaced. The sides refill in opposite orders, so all n! matchings arise."""
    order, states, transitions = filling(n, "enter", "LFresh", backwards=False)
    for i in order:
        states[f"less{i}"] = [held for held in order if held != i]
        transitions += [(f"q{n}", "leave", "Read", i, f"less{i}"), (f"less{i}", "enter", "LFresh", i, f"q{n}")]
        for j in order[i:]:
            both = f"less{i}_{j}"
            states[both] = [held for held in order if held not in (i, j)]
            filled, still_free = (j, i) if second else (i, j)
            transitions += [(f"less{i}", "leave", "Read", j, both), (f"less{j}", "leave", "Read", i, both)]
            transitions.append((both, "enter", "LFresh", filled, f"less{still_free}"))
    return document(states, transitions)


@dataclass
class Family:
    name: str
    automaton: Callable[[int, bool], str]
    sizes: tuple[int, ...]


FAMILIES = [
    Family("Stack", stack, (250, 500, 1000, 2000)),
    Family("GloLo", glolo, (200, 500, 1000, 2000)),
    Family("Cpt", cpt, (50, 100, 200, 400)),
    Family("Pool", pool, (25, 50, 100, 150)),
]


def measure(ptxc: Path, family: Family, n: int, folder: Path) -> float:
    """The least processor time of a few runs, each of which must answer "equivalent"."""
    files = [folder / "first.xml", folder / "second.xml"]
    for file, second in zip(files, (False, True), strict=True):
        file.write_text(family.automaton(n, second), encoding="utf-8")
    return min(run_once([ptxc.resolve(), "equiv", "--threads", "1", *files]).processor_seconds for _ in range(RUNS))


def main() -> None:
    parser = argparse.ArgumentParser(description="Times `ptxc equiv` on growing register automata.")
    parser.add_argument("ptxc", type=Path, help="the path of a release build")
    ptxc = parser.parse_args().ptxc.resolve()
    print("| family | registers: seconds | exponent |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for family in FAMILIES:
            times = [measure(ptxc, family, n, Path(folder)) for n in family.sizes]
            fit = statistics.linear_regression([math.log(n) for n in family.sizes], [math.log(t) for t in times])
            cells = ", ".join(f"{n}: {time:.2f}" for n, time in zip(family.sizes, times, strict=True))
            print(f"| {family.name} | {cells} | {fit.slope:.1f} |", flush=True)


if __name__ == "__main__":
    main()
