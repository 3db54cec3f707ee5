#!/usr/bin/env python3
"""Write the tables of built-in kinds and their fields from real API servers' OpenAPI.

    kubectl get --raw /openapi/v2 > default/1.34.json   # a server with its default flags
    kubectl get --raw /openapi/v2 > all/1.34.json       # --runtime-config=api/all=true --feature-gates=AllAlpha=true,AllBeta=true
    tools/builtin_schemas.py default all crates/kube/src/builtin/tables

Give both documents for each release that has a server. The lines are sorted, so that crdvet finds one by
binary search and loads nothing. Each ends in the first and the last minor release that has the kind or
field: `-` for no bound, and `26-29` where only the servers on either side of a gap were asked.
"""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Types with a decoder of their own. A CRD has its own checks.
DECODED_BY_HAND = {
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "Time": "time",
    "MicroTime": "micro-time",
    "FieldsV1": "any",
    "RawExtension": "any",
    "CustomResourceDefinition": "any",
}
# Where a gap between servers hides a kind's first or last release, k8s.io/api's lifecycle markers give it.
FIRST_IN_A_GAP = {
    "authentication.k8s.io/v1 SelfSubjectReview": 28,
    "certificates.k8s.io/v1 CertificateSigningRequest": 19,
    "events.k8s.io/v1 Event": 19,
    "flowcontrol.apiserver.k8s.io/v1 FlowSchema": 29,
    "flowcontrol.apiserver.k8s.io/v1 PriorityLevelConfiguration": 29,
    "flowcontrol.apiserver.k8s.io/v1beta1 FlowSchema": 20,
    "flowcontrol.apiserver.k8s.io/v1beta1 PriorityLevelConfiguration": 20,
    "flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema": 26,
    "flowcontrol.apiserver.k8s.io/v1beta3 PriorityLevelConfiguration": 26,
    "networking.k8s.io/v1 Ingress": 19,
    "networking.k8s.io/v1 IngressClass": 19,
    "node.k8s.io/v1 RuntimeClass": 20,
}
LAST_IN_A_GAP = {
    "autoscaling/v2beta2 HorizontalPodAutoscaler": 25,
    "flowcontrol.apiserver.k8s.io/v1beta1 FlowSchema": 25,
    "flowcontrol.apiserver.k8s.io/v1beta1 PriorityLevelConfiguration": 25,
    "flowcontrol.apiserver.k8s.io/v1beta2 FlowSchema": 28,
    "flowcontrol.apiserver.k8s.io/v1beta2 PriorityLevelConfiguration": 28,
    "storage.k8s.io/v1beta1 CSIStorageCapacity": 26,
}


def read(folder: str) -> dict[int, Json]:
    return {int(path.name.split(".")[1]): json.loads(path.read_bytes()) for path in Path(folder).glob("1.*.json")}


def short(definition: str) -> str:
    """`io.k8s.api.apps.v1.Deployment` is `apps.v1.Deployment`."""
    return DECODED_BY_HAND.get(definition.rpartition(".")[2]) or ".".join(definition.split(".")[-3:])


def kinds(document: Json) -> Iterator[tuple[str, str, str]]:
    """Each built-in kind that can be created: its apiVersion and name, its definition, and its scope."""
    for path, methods in document["paths"].items():
        post = methods.get("post", {})
        target = post.get("x-kubernetes-group-version-kind")
        if not target or "{name}" in path:
            continue
        parameters = (
            document["parameters"][p["$ref"].split("/")[-1]] if "$ref" in p else p for p in post["parameters"]
        )
        definition = next(p["schema"]["$ref"] for p in parameters if p["in"] == "body").split("/")[-1]
        if definition.startswith(("io.k8s.api.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator.")):
            api_version = f"{target['group']}/{target['version']}".lstrip("/")
            yield f"{api_version} {target['kind']}", definition, "namespace" if "{namespace}" in path else "cluster"


def shape(schema: Json, reached: list[str]) -> str:
    if "$ref" in schema:
        reached.append(schema["$ref"].split("/")[-1])
        return short(reached[-1])
    if "items" in schema:
        return "[]" + shape(schema["items"], reached)
    if "additionalProperties" in schema:
        return "{}" + shape(schema["additionalProperties"], reached)
    names = {"string": "string", "byte": "bytes", "boolean": "bool", "int32": "int32", "int64": "int64"}
    return names[schema.get("format") or schema["type"]]


def fields(document: Json) -> Iterator[tuple[str, str]]:
    """Each type that a kind holds, with each of its fields and that field's shape."""
    reached, seen = [definition for _, definition, _ in kinds(document)], set()
    while reached:
        definition = reached.pop()
        if definition not in seen and "." in short(definition):
            seen.add(definition)
            for name, schema in document["definitions"][definition].get("properties", {}).items():
                yield short(definition), f"{name} {shape(schema, reached)}"


def life(seen: set[int], asked: set[int], name: str = "") -> str:
    """The bounds of what the servers `seen` have, of all those `asked`."""

    def between(low: int, high: int, known: dict[str, int]) -> str:
        return (
            str(known[name]) if known.get(name, 0) in range(low, high + 1) else f"{low}-{high}".removesuffix(f"-{low}")
        )

    first, last = min(seen), max(seen)
    before, after = [minor for minor in asked if minor < first], [minor for minor in asked if minor > last]
    since = between(max(before) + 1, first, FIRST_IN_A_GAP) if before else "-"
    until = between(last, min(after) - 1, LAST_IN_A_GAP) if after else "-"
    return f"{since} {until}"


def kind_lines(default: dict[int, Json], everything: dict[int, Json]) -> Iterator[str]:
    """`apiVersion kind type scope`, the releases that can serve it, and those that do by default, if any."""
    offered: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    served: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    for documents, table in ((default, served), (default, offered), (everything, offered)):
        for minor, document in documents.items():
            for name, definition, scope in kinds(document):
                table[name, short(definition), scope].add(minor)
    for kind, minors in offered.items():
        by_default = [life(served[kind], set(default), kind[0])] if kind in served else []
        yield " ".join([*kind, life(minors, set(default), kind[0]), *by_default])


def field_lines(documents: list[tuple[int, Json]]) -> Iterator[str]:
    """`type field shape`, and the releases that have it, of those that have the type."""
    with_type: dict[str, set[int]] = defaultdict(set)
    with_field: dict[tuple[str, str], set[int]] = defaultdict(set)
    for minor, document in documents:
        for holder, field in fields(document):
            with_type[holder].add(minor)
            with_field[holder, field].add(minor)
    for (holder, field), minors in with_field.items():
        yield f"{holder} {field} {life(minors, with_type[holder])}"


def main(default_folder: str, all_folder: str, output: str) -> None:
    default, everything = read(default_folder), read(all_folder)
    tables = {"kinds": kind_lines(default, everything), "fields": field_lines([*default.items(), *everything.items()])}
    for name, lines in tables.items():
        Path(output, f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
