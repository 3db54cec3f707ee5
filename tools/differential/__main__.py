"""Compare crdvet's verdicts with a real API server's, on mutants of CRDs, resources and built-in objects.

It also compares updates, and the objects that admission policies see.

Use a scratch server: objects are created on it and deleted again. The corpus is any folders of YAML. Needs PyYAML.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from random import Random

from built_ins import SEEDS, STRUCTURE_SEEDS, BuiltIns
from corpus import objects, read
from crds import Crds
from policies import Policies
from server import Server
from updates import Updates

SUBJECTS = ("crds", "builtin", "structure", "policies", "updates")
FOLDERS_OF_BUILT_INS = 300


def agrees(subject: str, options: argparse.Namespace) -> bool:
    server, random = Server(options.server, options.token, options.authority), Random(options.seed)
    folders = sorted({path.parent for root in options.corpus for path in root.rglob("*.y*ml")})
    random.shuffle(folders)
    binary = options.binary.resolve()
    print(f"== {subject}")
    if subject == "crds":
        return Crds(binary, server, random).run(folders, options.count)
    if subject == "builtin":
        corpus = (found for folder in folders[:FOLDERS_OF_BUILT_INS] for found in objects(folder))
        return BuiltIns(binary, server, random).run(read([SEEDS]), corpus, options.count)
    if subject == "structure":
        return BuiltIns(binary, server, random, may_miss=True).run(read([STRUCTURE_SEEDS]), [], options.count)
    if subject == "policies":
        return Policies(binary, server, random).compare_views(read([SEEDS, STRUCTURE_SEEDS]), options.count)
    return Updates(binary, server, random).run(options.count)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("corpus", type=Path, nargs="*")
    parser.add_argument("--server", required=True, help="its URL; one up to 1.21 is given v1beta1 CRDs")
    parser.add_argument("--token", type=Path, required=True, help="file with a bearer token")
    parser.add_argument("--authority", type=Path, required=True, help="file with the server's certificate")
    parser.add_argument("--only", choices=SUBJECTS, action="append", help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000, help="for each subject")
    options = parser.parse_args()
    verdicts = [agrees(subject, options) for subject in options.only or SUBJECTS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
