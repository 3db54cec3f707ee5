#!/usr/bin/env python3
"""Copy recorded cases into testdata/conformance, less the real programs' own messages.

tools/copy_cases.py CASES_FOLDER
"""

from __future__ import annotations

import gzip
import json
import sys
from pathlib import Path

# The other suites hold other people's files.
GENERATED = (
    "bundles cel-compile cel-cost cel-eval crd-v1 crd-v1beta1 kube-versions optional resources yaml "
    "edges fbc installs objects updates misses alike renders markers wiring "
    "submissions templates kinds policies"
)
TARGET = Path(__file__).resolve().parent.parent / "testdata/conformance"


def main(cases: Path) -> None:
    for suite in GENERATED.split():
        lines = []
        with next(cases.rglob(f"{suite}.jsonl")).open(encoding="utf-8") as source:
            for line in source:
                case = json.loads(line)
                del case["causes"]
                lines.append(json.dumps(case) + "\n")
        (TARGET / f"{suite}.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
