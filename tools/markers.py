#!/usr/bin/env python3
"""Print the table of controller-gen's markers, from its own registry.

tools/markers.py CONTROLLER_GEN > crates/check/src/gosource/markers/table.txt

The first line is the program's version. Each other line has a marker's name, the declarations that it
may be on, and its arguments as NAME:TYPE. A value has no name, and `?` marks what may be left out.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections import defaultdict
from typing import Any

GENERATORS = ["crd", "object", "rbac:roleName=any", "webhook", "applyconfiguration"]


def type_name(argument: dict[str, Any]) -> str:
    if argument["type"] == "slice":
        return "[]" + type_name(argument["itemType"])
    # The registry has no name for the type of a float.
    return str(argument["type"] or "number")


def describe(argument: dict[str, Any]) -> str:
    return f"{argument['name']}:{type_name(argument)}{'?' if argument['optional'] else ''}"


def main(program: str) -> None:
    print(subprocess.check_output([program, "--version"], text=True).split()[-1])
    targets: dict[str, set[str]] = defaultdict(set)
    arguments: dict[str, list[str]] = {}
    for category in json.loads(subprocess.check_output([program, *GENERATORS, "-wwww"])):
        for marker in category["markers"]:
            targets[marker["name"]].add(marker["target"])
            arguments[marker["name"]] = [describe(argument) for argument in marker.get("fields") or []]
    # This marker has a parser of its own, which reads its whole value as JSON.
    arguments["default"] = [":json"]
    for name in sorted(targets):
        print(name, ",".join(sorted(targets[name])), *arguments[name])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
