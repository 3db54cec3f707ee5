"""Write the tables of built-in kinds and their fields from Kubernetes' published API types.

    python3 tools/builtin_tables CLONES crates/kube/src/builtin/tables --newest 37

CLONES is a folder with clones of kubernetes/api, kubernetes/apimachinery and kubernetes/kube-aggregator. Each release
is read at its tag, or at HEAD if it has none yet. `tables/kinds.rs` and `tables/fields.rs` describe the columns.
"""

from __future__ import annotations

import argparse
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from go_types import Field, Release

OLDEST = 16
# The folder of each repository that has API types.
FOLDERS = {"api": ".", "apimachinery": "pkg/apis/meta/v1", "kube-aggregator": "pkg/apis/apiregistration"}

# A CRD has checks of its own, so the tables list none of its fields.
CRD_ROWS = [
    "apiextensions.k8s.io/v1 CustomResourceDefinition any cluster - - default - -",
    "apiextensions.k8s.io/v1beta1 CustomResourceDefinition any cluster - 21 default 16 22",
]
# These types have a client, but no server lets them be created.
NEVER_CREATED = re.compile(r".*\.(ComponentStatus|ImageReview|Scale|TokenRequest)|policy\..*\.Eviction")
# This kind can be created, though it has no client.
WITHOUT_CLIENT = "core.v1.Binding"
# Since this release a new beta API is off by default, unless it is a new version of one that was on.
FIRST_WITH_BETAS_OFF = 24
LATE_BETAS_THAT_ARE_ON = ("flowcontrol.v1beta3.",)
# The workload betas were turned off in 1.16, and a flag brought them back until 1.18.
OLD_WORKLOADS = re.compile(r"apps\.v1beta\d\..*|extensions\.v1beta1\.(?!Ingress).*")
LAST_WITH_OLD_WORKLOADS = 17
# The last release that could serve these alpha APIs. Their types stayed in the repository, with no marker that says so.
LAST_OF_ALPHAS = {
    "networking.v1alpha1.IPAddress": 30,
    "networking.v1alpha1.ServiceCIDR": 30,
    "node.v1alpha1.RuntimeClass": 23,
    "rbac.v1alpha1.ClusterRole": 22,
    "rbac.v1alpha1.ClusterRoleBinding": 22,
    "rbac.v1alpha1.Role": 22,
    "rbac.v1alpha1.RoleBinding": 22,
    "scheduling.v1alpha1.PriorityClass": 22,
    "storage.v1alpha1.VolumeAttachment": 22,
}


def revision(repository: Path, minor: int) -> str:
    tag = f"kubernetes-1.{minor}.0"
    listed = subprocess.run(["git", "-C", str(repository), "tag", "--list", tag], capture_output=True, check=True)
    return tag if listed.stdout else "HEAD"


def read_release(clones: Path, minor: int) -> Release:
    release = Release()
    for name, folder in FOLDERS.items():
        release.read(clones / name, revision(clones / name, minor), folder)
    release.kinds[WITHOUT_CLIENT] = ""
    return release


def life(minors: Iterable[int], all_minors: Iterable[int]) -> str:
    """Returns the columns for the first and the last release. Each is `-` where it is that of `all_minors`."""
    own, every = sorted(minors), sorted(all_minors)
    first = "-" if own[0] == every[0] else own[0]
    last = "-" if own[-1] == every[-1] else own[-1]
    return f"{first} {last}"


def minor_of(lifecycle: dict[str, str], event: str) -> int | None:
    """Reads `1, 22`, which is how a lifecycle method returns a release."""
    return int(lifecycle[event].split(", ")[1]) if event in lifecycle else None


def is_offered(struct: str, release: Release, minor: int) -> bool:
    if NEVER_CREATED.fullmatch(struct):
        return False
    if OLD_WORKLOADS.fullmatch(struct):
        return minor <= LAST_WITH_OLD_WORKLOADS
    if struct in LAST_OF_ALPHAS:
        return minor <= LAST_OF_ALPHAS[struct]
    removed = minor_of(release.lifecycles.get(struct, {}), "Removed")
    return removed is None or minor < removed


def is_on_by_default(struct: str, first_minor: int) -> bool:
    if "alpha" in struct or OLD_WORKLOADS.fullmatch(struct):
        return False
    return "beta" not in struct or first_minor < FIRST_WITH_BETAS_OFF or struct.startswith(LATE_BETAS_THAT_ARE_ON)


def kind_rows(releases: dict[int, Release], offered: dict[str, list[int]]) -> Iterator[str]:
    yield from CRD_ROWS
    for struct, minors in offered.items():
        last_release = releases[minors[-1]]
        package, _, kind = struct.rpartition(".")
        api_version = f"{last_release.groups[package]}/{package.split('.')[1]}".lstrip("/")
        scope = "cluster" if "+genclient:nonNamespaced" in last_release.kinds[struct] else "namespace"
        serving = "default" if is_on_by_default(struct, minors[0]) else "flag"
        lifecycle = last_release.lifecycles.get(struct, {})
        removed = minor_of(lifecycle, "Removed")
        # A stable API is never removed, so its deprecation asks nothing of anyone.
        deprecated = minor_of(lifecycle, "Deprecated") if removed else None
        columns = [api_version, kind, struct, scope, life(minors, releases), serving, deprecated or "-", removed or "-"]
        yield " ".join(map(str, columns))


def reachable_fields(release: Release, kinds: list[str]) -> Iterator[tuple[str, Field]]:
    waiting, seen = list(kinds), set(kinds)
    while waiting:
        struct = waiting.pop()
        for field in release.fields(struct):
            yield struct, field
            held = field.shape.lstrip("[]{}")
            if "." in held and held not in seen:
                seen.add(held)
                waiting.append(held)


def field_rows(releases: dict[int, Release], offered: dict[str, list[int]]) -> Iterator[str]:
    with_struct: dict[str, set[int]] = defaultdict(set)
    with_field: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    traits: dict[tuple[str, str, str], list[tuple[str, ...]]] = defaultdict(list)
    for minor, release in releases.items():
        kinds = [struct for struct, minors in offered.items() if minor in minors]
        for struct, field in reachable_fields(release, kinds):
            with_struct[struct].add(minor)
            with_field[struct, field.key, field.shape].add(minor)
            traits[struct, field.key, field.shape].append(field.traits)
    for identity, minors in with_field.items():
        # A field counts as required only if every release says so, which rules out a false error.
        is_required = all("required" in words for words in traits[identity])
        words = [word for word in traits[identity][-1] if word != "required" or is_required]
        yield " ".join([*identity, life(minors, with_struct[identity[0]]), *words])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--newest", type=int, required=True, help="the newest minor release")
    options = parser.parse_args()

    releases = {minor: read_release(options.clones, minor) for minor in range(OLDEST, options.newest + 1)}
    offered: dict[str, list[int]] = defaultdict(list)
    for minor, release in releases.items():
        for struct in release.kinds:
            if is_offered(struct, release, minor):
                offered[struct].append(minor)
    for name, rows in (("kinds", kind_rows(releases, offered)), ("fields", field_rows(releases, offered))):
        (options.output / f"{name}.txt").write_text("".join(f"{row}\n" for row in sorted(rows)))


if __name__ == "__main__":
    main()
