"""Builds a PRISM model in Storm, and prints the seconds that it took as JSON.

Usage: python3 benches/storm.py FILE double|exact|bisimulation. The last is for the ageing lottery alone.
"""

import json
import sys
import time

CLIENTS = 4


def command(letter: int, cap: int) -> str:
    """The PRISM command for the input letter whose bits say who asks."""
    asking = [client for client in range(CLIENTS) if letter >> client & 1]
    total = "+".join([*(f"a{client}" for client in asking), str(len(asking))])

    def branch(winner: int) -> str:
        ages = (f"(a{c}'={0 if c == winner else f'min(a{c}+1,{cap})'})" for c in asking)
        return f"(a{winner}+1)/({total}):(g'={winner + 1})&" + "&".join(ages)

    return f"[r{letter}] true -> " + (" + ".join(map(branch, asking)) or "(g'=0)") + ";"


def lottery(cap: int) -> str:
    """The same model as examples/weighted_ageing.ptx."""
    ages = [f"a{client}:[0..{cap}] init 0;" for client in range(CLIENTS)]
    commands = [command(letter, cap) for letter in range(1 << CLIENTS)]
    labels = [f'label "g{client}" = g={client};' for client in range(1, CLIENTS + 1)]
    return "\n".join(["mdp", "module arbiter", f"g:[0..{CLIENTS}] init 0;", *ages, *commands, "endmodule", *labels])


def main() -> None:
    import stormpy

    program, job = stormpy.parse_prism_program(sys.argv[1]), sys.argv[2]
    options = stormpy.BuilderOptions()
    options.set_build_all_labels()
    options.set_build_choice_labels(job == "bisimulation")
    queries = ";".join(f'Pmax=? [F "g{c + 1}"]' for c in range(CLIENTS))
    emitted = stormpy.parse_properties(queries, program) if job == "bisimulation" else []
    started = time.perf_counter()
    model = stormpy.build_model[stormpy.Rational if job == "exact" else float](program, options=options)
    if job == "bisimulation":
        by_action = stormpy.transformations.BisimulationOptions()
        by_action.action_sensitive = True
        stormpy.transformations.perform_bisimulation(model, emitted, options=by_action)
    print(json.dumps({"seconds": time.perf_counter() - started, "states": model.nr_states}))


if __name__ == "__main__":
    main()
