"""Loads the PRISM and DRN exports in Storm, and compares what it computes with `ptxc run`.

Usage: compare.py PTXC, from the repository's root.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any

import stormpy
import stormpy.io

PTXC = sys.argv[1]

# A model's arguments, the letters of its inputs, a number of steps, and an output with its label.
CASES = [
    (["examples/round_robin.ptx", "-D", "K=2"], ["", "req[1]", "req[2]", "req[1] req[2]"], 1, "grant[1]", "grant_1"),
    (
        ["examples/aloha.ptx", "-D", "K=2", "-D", "P=1/3000000019"],
        ["", "arrive[1]", "arrive[2]", "arrive[1] arrive[2]"],
        3,
        "ack[2]",
        "ack_2",
    ),
    (
        ["examples/verilog/lottery.v", "-D", "N=2", "--ports", "req", "--random", "noise", "--index", "winner:valid"],
        ["", "req[0]", "req[1]", "req[0] req[1]"],
        2,
        "winner=0",
        "winner_0",
    ),
]


def ptxc(*arguments: str) -> str:
    return subprocess.run([PTXC, *arguments], check=True, capture_output=True, text=True).stdout


def distribution(model: list[str], word: tuple[str, ...]) -> Iterator[tuple[list[list[str]], Fraction]]:
    for entry in json.loads(ptxc("run", *model, "--input", ";".join(word), "--json"))["distribution"]:
        yield entry["outputs"], Fraction(entry["probability"])


def holds(guard: str, letter: str) -> bool:
    def is_met(literal: str) -> bool:
        return (literal.lstrip("!") in letter.split()) != literal.startswith("!")

    return guard == "any input" or any(all(map(is_met, cube.split(" & "))) for cube in guard.split(" | "))


def follow(mdp: Any, guards: dict[str, str], word: tuple[str, ...], label: str) -> tuple[Fraction, Fraction]:
    """On the actions that `word` picks: the probability of the label in the last step, and its expected count."""
    matrix, rewards = mdp.transition_matrix, mdp.reward_models[label].state_action_rewards
    masses, count = {state: Fraction(1) for state in mdp.initial_states}, Fraction(0)
    for letter in (None, *word):
        after: dict[int, Fraction] = {}
        for state, mass in masses.items():
            rows = range(matrix.get_row_group_start(state), matrix.get_row_group_end(state))
            actions = {name: row for row in rows for name in mdp.choice_labeling.get_labels_of_choice(row)}
            [row] = [row for name, row in actions.items() if letter is None or holds(guards[name], letter)]
            count += mass * Fraction(str(rewards[row]))
            for entry in matrix.get_row(row):
                after[entry.column] = after.get(entry.column, Fraction(0)) + mass * Fraction(str(entry.value))
        masses = after
    labelled = (mass for state, mass in masses.items() if label in mdp.labeling.get_labels_of_state(state))
    return sum(labelled, Fraction(0)), count


def load_prism(path: Path) -> Any:
    options = stormpy.BuilderOptions(build_full=True)
    return stormpy.build_model[stormpy.Rational](stormpy.parse_prism_program(path), options=options)


def load_drn(path: Path) -> Any:
    options = stormpy.io.DirectEncodingParserOptions()
    options.build_choice_labeling = True
    return stormpy.build_model_from_drn[stormpy.Rational](path, options=options)


def check_consensus(folder: Path) -> None:
    """The values that the PRISM benchmark suite gives for N = 2 and K = 2. An idle move would make them 0 and infinite."""
    done = '"node_1_pc_decided" & "node_2_pc_decided"'
    published = {
        f'Pmin=? [F {done} & "node_1_coin" & "node_2_coin"]': Fraction(49, 128),
        f'R{{"steps"}}min=? [F {done}]': Fraction(48),
        f'R{{"steps"}}max=? [F {done}]': Fraction(75),
    }
    for emit, load in [("prism", load_prism), ("drn", load_drn)]:
        path = folder / f"consensus.{emit}"
        ptxc("build", "examples/consensus.ptx", "--emit", emit, "-o", str(path))
        mdp = load(path)
        for text, value in published.items():
            [query] = stormpy.parse_properties(text)
            answer = Fraction(str(stormpy.model_checking(mdp, query).get_value(mdp.initial_states[0])))
            assert answer == value, (emit, text, answer)
        print(f"examples/consensus.ptx as {emit}: the published values")


def main(folder: Path) -> None:
    for model, letters, steps, signal, label in CASES:
        expected = {}
        for word in product(letters, repeat=steps):
            runs = list(distribution(model, word))
            expected[word] = (
                sum(chance for outputs, chance in runs if signal in outputs[-1]),
                sum(chance for outputs, chance in runs for letter in outputs if signal in letter),
            )
        best = max(count for _, count in expected.values())
        assert best > 0
        for emit, load in [("prism", load_prism), ("drn", load_drn)]:
            path = folder / f"model.{emit}"
            ptxc("build", *model, "--emit", emit, "-o", str(path))
            mdp, guards = load(path), dict(re.findall(r"^// action (\w+): (.*)$", path.read_text(), re.MULTILINE))
            for word, values in expected.items():
                assert follow(mdp, guards, word, label) == values, (model, emit, word)
            # In these models, seeing the state does not help, so the best scheduler is the best word.
            [query] = stormpy.parse_properties(f'R{{"{label}"}}max=? [C<={steps + 1}]')
            answer = Fraction(str(stormpy.model_checking(mdp, query).get_value(mdp.initial_states[0])))
            assert answer == best, (model, emit, answer, best)
            print(f"{model[0]} as {emit}: {len(expected)} words agree, and the best count is {answer}")


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
    check_consensus(Path(scratch))
