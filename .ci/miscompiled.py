"""Fails if optimised MIR reads a Boolean that nothing assigns, which is how rustc 1.95 miscompiles a comparison.

Usage: python3 .ci/miscompiled.py FILE.mir ...
"""

import re
import sys
from pathlib import Path


def unassigned(function: str) -> set[str]:
    booleans = set(re.findall(r"let (?:mut )?(_\d+): bool;", function))
    read = set(re.findall(r"(?:copy |move |&)(_\d+)\b", function))
    assigned = set(re.findall(r"^\s*(_\d+) = ", function, re.MULTILINE))
    return booleans & read - assigned


def main() -> None:
    text = "".join(Path(path).read_text(encoding="utf-8") for path in sys.argv[1:])
    functions = re.split(r"^(?=fn )", text, flags=re.MULTILINE)[1:]
    faulty = [function.partition("\n")[0] for function in functions if unassigned(function)]
    print(*faulty, f"{len(faulty)} of {len(functions)} functions are miscompiled", sep="\n")
    sys.exit(bool(faulty) or not functions)


if __name__ == "__main__":
    main()
