"""Writes seeded random models twice, as .ptx and as PRISM, and compares `ptxc measure` with Storm's exact engine.

Usage: measures.py PTXC [SEEDS]
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any

import stormpy

PRECISION = Fraction(1, 1_000_000)
# Storm has no exact long-run average for every model, so that one is its sound engine's.
AVERAGE_TOLERANCE = Fraction(1, 100_000)

# The same thing in ptxc's language and in PRISM's, where `@` stands for the number of the process.
Both = tuple[str, str]


@dataclass
class Rule:
    guard: Both
    # The value of the process's own input that it needs, if any.
    asked: bool | None
    branches: list[tuple[Fraction, int]]


class Model:
    """Processes with one variable `x` each, which may read how many have each value, and their neighbour's."""

    def __init__(self, seed: int) -> None:
        self.random = draw = random.Random(seed)
        self.size, self.values = draw.choice([(2, 4), (3, 3), (3, 4), (4, 3)])
        self.schedule = draw.choice(["synchronous", "synchronous", "interleaved", "any"])
        self.load = draw.choice([None, Fraction(1, 3)]) if self.schedule != "any" else None
        self.is_ring = draw.random() < 0.3
        # Without a rule for the last value a process can get stuck, so that chances are not all 0 or 1.
        moving = range(self.values - draw.randint(0, 1))
        self.rules = [self.rule(value, self.condition()) for value in moving if draw.random() < 0.7]
        self.rules += [self.rule(value, None) for value in moving if value == 0 or draw.random() < 0.9]

    def count(self, value: int) -> Both:
        terms = "+".join(f"(x{i}={value} ? 1 : 0)" for i in range(self.size))
        return f"count(p in proc: node[p].x == {value})", f"({terms})"

    def condition(self, least_value: int = 0) -> Both:
        value = self.random.randrange(least_value, self.values)
        if self.random.random() < 0.3:
            own = ("node[prev(i)].x", "left@") if self.is_ring else ("node[i].x", "x@")
            return f"{own[0]} == {value}", f"{own[1]}={value}"
        (ptx, prism), least = self.count(value), self.random.randint(1, 2)
        return f"{ptx} >= {least}", f"{prism}>={least}"

    def rule(self, value: int, more: Both | None) -> Rule:
        guard = (f"x == {value} && {more[0]}", f"x@={value} & {more[1]}") if more else (f"x == {value}", f"x@={value}")
        targets = {(value + 1) % self.values, *self.random.choices(range(self.values), k=self.random.randint(0, 2))}
        weights = {target: self.random.randint(1, 4) for target in sorted(targets)}
        asked = self.random.choice([True, False]) if more and self.schedule != "any" else None
        return Rule(guard, asked, [(Fraction(weight, sum(weights.values())), to) for to, weight in weights.items()])

    def ptx(self) -> str:
        def line(rule: Rule) -> str:
            asked = {None: "", True: " && req[i]", False: " && !req[i]"}[rule.asked]
            return f"when {rule.guard[0]}{asked} -> " + " | ".join(f"{p}: {{ x' = {x}; }}" for p, x in rule.branches)

        inputs = "" if self.schedule == "any" else "input req[proc];"
        load = f"load coins drives req {{ for p in proc {{ if flip({self.load}) {{ emit req[p]; }} }} }}"
        head = f"model random; processes {self.size}; schedule {self.schedule}; {inputs} {load if self.load else ''}"
        return "\n".join([head, f"process node[i] {{ var x: 0..{self.values - 1} = 0;", *map(line, self.rules), "}"])

    def first_rules(self, asked: bool) -> list[tuple[str, str]]:
        """Guards that exclude each other, each with its branches. `?` stands for a factor of the probability."""
        commands, earlier = [], "true"
        for rule in self.rules:
            if rule.asked in (None, asked):
                updates = " + ".join(f"?*{chance}: (x@'={x})" for chance, x in rule.branches)
                commands.append((f"{earlier} & {rule.guard[1]}", updates))
                earlier += f" & !({rule.guard[1]})"
        return [*commands, (earlier, "?: true")]

    def commands(self) -> list[str]:
        if self.schedule == "any":
            branches = (" + ".join(f"{chance}: (x@'={x})" for chance, x in rule.branches) for rule in self.rules)
            return [f"[] {rule.guard[1]} -> {updates};" for rule, updates in zip(self.rules, branches, strict=True)]
        action, high, low = "[step]" if self.schedule == "synchronous" else "[]", *map(self.first_rules, (True, False))
        if self.load is None:
            return [f"{action} {guard} -> {updates.replace('?', '1')};" for guard, updates in high + low]
        asks, rests = str(self.load), str(1 - self.load)
        return [
            f"{action} {a[0]} & {b[0]} -> {a[1].replace('?', asks)} + {b[1].replace('?', rests)};"
            for a, b in product(high, low)
        ]

    def each(self, text: str) -> list[str]:
        return [text.replace("@", str(i)).replace("#", str((i - 1) % self.size)) for i in range(self.size)]

    def prism(self) -> str:
        head = f"formula left@ = x#; module node@ x@: [0..{self.values - 1}];"
        modules = self.each("\n".join([head, *self.commands(), "endmodule"]))
        if self.schedule == "any":
            # Storm's own loop in a deadlock earns no reward.
            enabled = " | ".join(guard for rule in self.rules for guard in self.each(rule.guard[1]))
            modules.append(f"module idle unused: bool; [] !({enabled}) -> true; endmodule")
        return "\n".join(["mdp", *modules, ""])


def run_ptxc(path: Path, *flags: str) -> Any:
    command = [sys.argv[1], "measure", str(path), "--json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["measures"]


def storm_value(model: Any, query: Any, environment: Any) -> Fraction | None:
    """`None` is infinity."""
    text = str(stormpy.model_checking(model, query, environment=environment).get_value(model.initial_states[0]))
    return None if "inf" in text else Fraction(text)


def compare(seed: int, folder: Path, seen: Counter[str]) -> None:
    model = Model(seed)
    goal, rival, amount = model.condition(1), model.condition(1), model.count(model.random.randrange(model.values))
    last = model.random.randint(1, 6)
    questions = {
        "ever": (f"chance {goal[0]}", 'P#=? [F "goal"]'),
        "soon": (f"chance {goal[0]} within {last}", f'P#=? [F<={last} "goal"]'),
        "first": (f"chance {goal[0]} before {rival[0]}", 'P#=? [!"rival" U "goal"]'),
        "cost": (f"total {amount[0]} / 2 until {goal[0]}", 'R#=? [F "goal"]'),
        "rate": (f"average {amount[0]} / 2", "R#=? [LRA]"),
    }
    under = "under coins" if model.load else ""
    measures = "".join(f"\nmeasure {name} for i in proc {under}: {ptx};" for name, (ptx, _) in questions.items())
    labels = f'label "goal" = {goal[1]}; label "rival" = {rival[1]}; rewards true: {amount[1]}/2; endrewards'
    ptx, prism = folder / "model.ptx", folder / "model.prism"
    ptx.write_text(model.ptx() + measures)
    prism.write_text(model.prism() + labels.replace("@", "0"))
    program = stormpy.parse_prism_program(prism)
    options = stormpy.BuilderOptions(build_full=True)
    exact, rounded = (stormpy.build_model[number](program, options=options) for number in (stormpy.Rational, float))
    for found, bounded in zip(run_ptxc(ptx, "--exact"), run_ptxc(ptx, "--reduce", "none"), strict=True):
        for extreme, aim in [("least", "min"), ("most", "max")]:
            [query] = stormpy.parse_properties(questions[found["name"]][1].replace("#", aim), program)
            is_average = found["name"] == "rate"
            if is_average:
                expected = storm_value(rounded, query, stormpy.environments.sound())
            else:
                expected = storm_value(exact, query, stormpy.environments.exact())
            context = f"seed {seed}, {extreme} {found['name']}: Storm gives {expected}\n{found}\n{ptx.read_text()}"
            for result, bounds in zip(found["results"], bounded["results"], strict=True):
                if expected is None:
                    assert result[extreme] == bounds[extreme] == {"lower": "inf", "upper": "inf"}, context
                    continue
                value, same, lower, upper = map(Fraction, [*result[extreme].values(), *bounds[extreme].values()])
                assert lower <= value == same <= upper <= lower + PRECISION * value, context
                assert abs(value - expected) <= (AVERAGE_TOLERANCE if is_average else 0), context
            seen["infinite" if expected is None else "whole" if value.denominator == 1 else found["name"]] += 1


def main() -> None:
    seen: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(int(sys.argv[2]) if len(sys.argv) > 2 else 40):
            compare(seed, Path(scratch), seen)
    assert len(seen) == 7, seen
    print(f"{seen.total()} values agree with Storm: {dict(seen)}")


main()
