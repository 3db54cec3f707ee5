"""Mutants of built-in objects, as creates and as updates. The server's own OpenAPI says what may be added."""

from __future__ import annotations

import contextlib
import copy
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any

from mutate import VALUES, slots, tweak
from server import Server

Json = dict[str, Any]

SEEDS = Path(__file__).with_name("seeds.yaml")
MUTANTS_PER_OBJECT = 10
STRUCTURE_SEEDS = Path(__file__).with_name("structure_seeds.yaml")
# These are never stored: the server would call a webhook or an APIService, and a Namespace is slow to delete.
NEVER_STORED = re.compile(".*WebhookConfiguration|APIService|Namespace|ResourceQuota|LimitRange|.*Review")
# Rejections that depend on one cluster's set-up, which are never errors.
SET_UP = re.compile(
    "cluster policy|failed to allocate|already allocated|not in the valid range|not configured on|for dual|admin access"
)
TEXTS = [
    *("", "a", "main", "web", "A_b", "a.b", "a-", "1", "/a", "../a", "a/b", "*", "None", "10%", "200%", "a" * 64),
    *("192.0.2.1", "127.0.0.1", "192.0.2.0/25", "2001:db8::1", "example.com/a", "cpu", "metadata.name", "limits.cpu"),
]
NUMBERS = [0, 0, 1, 1, 2, -1, 80, 101, 512, 700, 30080, 65536, 200_000]
LEAVES: dict[str, list[Any]] = {
    "Quantity": [0, 1, 0.5, "100m", "1Ki", "1Mi", "3Gi", "-1", "1e3", "1k", "1 Gi"],
    "IntOrString": [*NUMBERS, *TEXTS],
    "Time": ["2006-01-02T15:04:05Z", "2006-01-02"],
    "MicroTime": ["2006-01-02T15:04:05.000000Z", "2006-01-02T15:04:05Z"],
    "FieldsV1": [{}],
    "RawExtension": [{}, {"a": 1}, "a", []],
    "boolean": [True, True, False],
    "integer": NUMBERS,
}
MAP_KEYS = ["app", "a b", "cpu", "memory", "storage", "hugepages-2Mi", "example.com/card", "job-name"]
# Set by the server, which does not read them as part of the object.
UNTOUCHED = ("status", "managedFields", "resourceVersion", "uid", "namespace", "deletionTimestamp", "selfLink")


def has_impossible_node_port(body: Json) -> bool:
    spec = body.get("spec")
    if not isinstance(spec, dict) or spec.get("type") not in ("NodePort", "LoadBalancer"):
        return False
    ports = spec.get("ports")
    for port in ports if isinstance(ports, list) else []:
        number = port.get("nodePort") if isinstance(port, dict) else None
        if isinstance(number, int) and not 0 <= number <= 65535:
            return True
    return False


class Mutator:
    def __init__(self, definitions: Json, originals: list[Json], random: Random) -> None:
        self.definitions, self.random = definitions, random
        self.seen: dict[str, list[Any]] = defaultdict(list)
        for holder, key in slots(originals):
            if isinstance(key, str):
                self.seen[key].append(holder[key])

    def structs(self, value: Any, schema: Json) -> Iterator[tuple[Json, Json]]:
        """Each object in the value that has fields, with their schemas."""
        schema = self.definitions[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema
        if isinstance(value, list) and "items" in schema:
            for item in value:
                yield from self.structs(item, schema["items"])
        elif isinstance(value, dict) and "properties" in schema:
            yield value, schema["properties"]
            for key in value:
                yield from self.structs(value[key], schema["properties"].get(key, {}))

    def invent(self, key: str, schema: Json, depth: int = 0) -> Any:
        random, name = self.random, (schema.get("$ref") or schema["type"]).split(".")[-1]
        if self.seen[key] and random.random() < 0.3:
            return copy.deepcopy(random.choice(self.seen[key]))
        if name in LEAVES:
            return random.choice(LEAVES[name])
        if "$ref" in schema:
            struct = self.definitions[schema["$ref"].split("/")[-1]]
            fields, required = struct.get("properties", {}), struct.get("required", [])
            chance = 1.5 / (len(fields) + depth) if fields else 0
            chosen = [
                it for it in fields if it not in UNTOUCHED and random.random() < (0.95 if it in required else chance)
            ]
            return {it: self.invent(it, fields[it], depth + 1) for it in chosen}
        if name == "array":
            return [
                self.invent("", schema["items"] | {"description": schema.get("description", "")}, depth)
                for _ in range(random.choice([0, 1, 1, 1, 2]))
            ]
        if name == "object":
            return {random.choice(MAP_KEYS): self.invent("", schema["additionalProperties"])}
        choices = re.findall(r'["`\']([A-Z][A-Za-z0-9]+|linux|windows)["`\']', schema.get("description", ""))
        return random.choice(
            choices if choices and random.random() < 0.8 else TEXTS if random.random() < 0.5 else ["a"]
        )

    def change(self, root: Json, schema: Json) -> str:
        operation = self.random.choice(["drop", "retype", "tweak", "tweak", "set", "set", "set", "set", "set"])
        if operation == "set":
            holder, fields = self.random.choice(list(self.structs(root, schema)))
            key = self.random.choice([it for it in fields if it not in UNTOUCHED])
            holder[key] = self.invent(key, fields[key])
            return f"set {key}"
        holder, key = self.random.choice(list(slots(root)))
        if operation == "drop":
            del holder[key]
        else:
            holder[key] = (
                tweak(holder[key], self.random) if operation == "tweak" else copy.deepcopy(self.random.choice(VALUES))
            )
        return f"{operation} {key}"

    def mutate(self, original: Json, schema: Json) -> tuple[Json, str]:
        mutant = copy.deepcopy(original)
        changes = [self.change(mutant, schema) for _ in range(self.random.choice([1, 1, 1, 2]))]
        return mutant | {key: original[key] for key in ("apiVersion", "kind")}, "; ".join(changes)


class BuiltIns:
    def __init__(self, binary: Path, server: Server, random: Random, *, may_miss: bool = False) -> None:
        self.binary, self.server, self.random, self.may_miss = binary, server, random, may_miss
        self.folder = Path(tempfile.mkdtemp(prefix="crdvet-differential-"))
        self.tried = self.rejected = self.false_errors = self.missed = 0
        document = server.call("GET", "/openapi/v2")[1]
        self.definitions: Json = document["definitions"]
        # By apiVersion and kind: where it is created, and its schema.
        self.endpoints: dict[tuple[str, str], tuple[str, Json]] = {}
        for path, methods in document["paths"].items():
            target = methods.get("post", {}).get("x-kubernetes-group-version-kind")
            if target and target["kind"] != "CustomResourceDefinition" and "{name}" not in path:
                key = f"{target['group']}/{target['version']}".lstrip("/"), target["kind"]
                self.endpoints[key] = (
                    path.replace("{namespace}", "default"),
                    methods["post"]["responses"]["200"]["schema"],
                )

    def rejection(self, method: str, path: str, body: Json) -> str | None:
        # A dry run does not ask the allocator, which alone rejects a node port that is out of range.
        dry_run = "" if has_impossible_node_port(body) else "dryRun=All&"
        status, reply = self.server.call(method, f"{path}?{dry_run}fieldValidation=Strict", body)
        # A name that is taken has passed validation.
        return None if status in (200, 201, 409) else str(reply["message"])

    @contextlib.contextmanager
    def stored(self, path: str, original: Json) -> Iterator[Json]:
        status, reply = self.server.call("POST", path, original)
        if status != 201:
            raise RuntimeError(f"cannot store the object: {reply['message'][:200]}")
        path += f"/{original['metadata']['name']}"
        try:
            yield reply
        finally:
            self.server.call("DELETE", f"{path}?propagationPolicy=Background")
            status, left = self.server.call("GET", path)
            if status == 200:
                self.server.call("PUT", path, left | {"metadata": left["metadata"] | {"finalizers": []}})

    def try_creates(self, original: Json, mutator: Mutator) -> None:
        path, schema = self.endpoints[original["apiVersion"], original["kind"]]
        mutants = [mutator.mutate(original, schema) for _ in range(MUTANTS_PER_OBJECT)]
        self.compare([(body, change, self.rejection("POST", path, body)) for body, change in mutants])

    def try_updates(self, original: Json, mutator: Mutator) -> None:
        """The old side is the manifest, or the object as the server returns it."""
        path, schema = self.endpoints[original["apiVersion"], original["kind"]]
        name = f"differential-{self.random.getrandbits(32):x}"
        original = original | {"metadata": original["metadata"] | {"name": name}}
        with self.stored(path, original) as stored:
            cases = []
            # A replaced Job must keep what the server generated for it.
            start = original | {"spec": stored["spec"]} if original["kind"] == "Job" else original
            for _ in range(MUTANTS_PER_OBJECT):
                body, change = mutator.mutate(start, schema)
                body["metadata"] = original["metadata"] | {"resourceVersion": stored["metadata"]["resourceVersion"]}
                cases.append((body, change, self.rejection("PUT", f"{path}/{name}", body)))
        old = self.folder / f"{name}.json"
        old.write_text(json.dumps(self.random.choice([stored, start]), indent=1))
        self.compare(cases, "--old", str(old))

    def compare(self, cases: list[tuple[Json, str, str | None]], *flags: str) -> None:
        files = {}
        for body, change, rejection in cases:
            if not SET_UP.search(rejection or ""):
                self.tried += 1
                file = self.folder / f"{self.tried}.json"
                file.write_text(json.dumps(body, indent=1))
                files[str(file)] = change, rejection
        if not files:
            return
        command = [str(self.binary), "lint", "--builtin", "-o", "json", "--kube-version", f"1.{self.server.minor}"]
        done = subprocess.run([*command, *flags, *files], capture_output=True, check=False)
        errors = {
            it["file"]: it["message"] for it in json.loads(done.stdout)["diagnostics"] if it["severity"] == "error"
        }
        for name, (change, rejection) in files.items():
            self.rejected += rejection is not None
            if rejection is None and name in errors:
                self.false_errors += 1
                print(f"false error: {name} ({change}): {errors[name]}", *flags)
            elif rejection is not None and name not in errors:
                self.missed += 1
                if not self.may_miss:
                    print(f"missed: {name} ({change}): {rejection[:500]}", *flags)

    def run(self, seeds: Iterable[Json], corpus: Iterable[Json], count: int) -> bool:
        """Half of the mutants come from the seeds, and a fifth are updates. Says whether all verdicts agreed."""

        def usable(objects: Iterable[Json]) -> list[Json]:
            # A Pod's verdict also depends on admission plugins.
            known = (it for it in objects if (it["apiVersion"], it["kind"]) in self.endpoints and it["kind"] != "Pod")
            return [it | {"metadata": {k: v for k, v in it["metadata"].items() if k not in UNTOUCHED}} for it in known]

        own, real = usable(seeds), usable(corpus)
        mutator = Mutator(self.definitions, own, self.random)
        while self.tried < count:
            is_own = not real or self.random.random() < 0.5
            original = self.random.choice(own if is_own else real)
            can_store = is_own and not self.may_miss and not NEVER_STORED.fullmatch(original["kind"])
            path = self.endpoints[original["apiVersion"], original["kind"]][0]
            if can_store and self.random.random() < 0.4 and not self.rejection("POST", path, original):
                self.try_updates(original, mutator)
            else:
                self.try_creates(original, mutator)
        print(
            f"{self.tried} mutants, {self.rejected} rejected by the server: {self.false_errors} false errors, {self.missed} missed"
        )
        return not self.false_errors and (self.may_miss or not self.missed)
