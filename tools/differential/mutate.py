"""Small random changes to CRDs and resources: drop, retype, swap, tweak or add."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from random import Random
from typing import Any

Json = dict[str, Any]
# A list or an object, and a key or an index of it.
Slot = tuple[Any, Any]


def each(keys: list[str], values: list[Any]) -> dict[str, list[Any]]:
    return dict.fromkeys(keys, values)


VALUES: list[Any] = [
    *(None, True, False, 0, 1, -1, 1.5, 65, 2**31, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), 1e30),
    *("", "a", "A b", "1", "true", "é", "a" * 64, "a.b/c", "1h", "2006-01-02T15:04:05Z", "192.0.2.1"),
    *([], ["a"], ["a", "a"], [1], [None], [{}], {}, {"a": "b"}, {"a": None}, {"type": "string"}),
]
COUNTS: list[Any] = [0, 1, 3, -1, 100]
FLAGS: list[Any] = [True, True, False]
SCHEMAS: list[Any] = [
    *({}, {"type": "string"}, {"type": "object"}, {"required": ["a"]}, {"minLength": 1}, {"format": "date"}),
    *({"properties": {"a": {"minimum": 1}}}, {"properties": {"spec": {}}}, {"items": {"enum": [1]}}),
    *({"type": "integer", "default": "a"}, {"additionalProperties": False}, {"x-kubernetes-int-or-string": True}),
]
BRANCHES: list[Any] = [[], [{"type": "integer"}, {"type": "string"}], *([schema] for schema in SCHEMAS)]
RULES = [
    *("true", "self", "self == oldSelf", "self != ''", "self > 0", "size(self) < 9", "has(self.name)"),
    *("self.all(x, x != '')", "self.all(x, self.exists_one(y, x == y))", "self.matches('^a+$')", "self ="),
]
RULE_EXTRAS: list[Json] = [{}, {}, {"message": " "}, {"messageExpression": "'a' + self"}, {"fieldPath": ".name"}]
KEYWORDS: dict[str, list[Any]] = {
    "type": ["string", "integer", "number", "boolean", "array", "object", "null", "int"],
    "format": ["int32", "int64", "date-time", "date", "uri", "url", "email", "hostname", "byte", "duration"],
    "pattern": ["^a", "(", r"^\d+$", "(?=a)", "a{1001}", r"[\w-.]", r"\p{Lu}", "(?<n>a)"],
    "required": [[], ["a"], ["name"], ["spec"]],
    "properties": [{}, *({name: schema} for name in ("a", "kind", "metadata") for schema in SCHEMAS[:3])],
    "x-kubernetes-list-type": ["atomic", "set", "map", ""],
    "x-kubernetes-list-map-keys": [[], ["name"], ["type"], ["name", "name"]],
    "x-kubernetes-map-type": ["atomic", "granular", "set"],
    "x-kubernetes-validations": [[{"rule": rule, **extra}] for rule in RULES for extra in RULE_EXTRAS],
    **each(["default", "example", "enum", "const"], VALUES),
    **each(["minimum", "maximum", "multipleOf"], [*COUNTS, 0.5, 2**63 - 1]),
    **each(["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"], COUNTS),
    **each(["nullable", "uniqueItems", "exclusiveMinimum", "x-kubernetes-int-or-string"], FLAGS),
    **each(["x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource"], FLAGS),
    **each(["items", "not", "additionalProperties", "additionalItems"], [*SCHEMAS, True, False]),
    **each(["allOf", "anyOf", "oneOf"], BRANCHES),
    **each(["definitions", "dependencies", "patternProperties"], [{}, {"a": {}}]),
    **each(["$ref", "$schema", "id", "title", "description"], ["", "a"]),
}
FIELDS: dict[str, list[Any]] = {
    "labels": [{"a": "b"}, {"a b": "c"}, {"a": "b c"}, {"a": 1}],
    "finalizers": [["a"], ["a/b/c"]],
    "ownerReferences": [[{}], [{"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "1"}]],
    "selectableFields": [[{"jsonPath": path}] for path in (".spec", ".kind", ".spec.name", ".metadata.name")],
    "scale": [{}, {"specReplicasPath": ".spec.a", "statusReplicasPath": ".status.a"}],
    "conversion": [{}, {"strategy": "None"}, {"strategy": "Webhook"}],
    **each(["deprecated", "preserveUnknownFields", "storage"], FLAGS),
    **each(["generateName", "deprecationWarning", "listKind", "shortNames", "status", "extra"], VALUES),
}


def slots(value: Any) -> Iterator[Slot]:
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys:
        yield value, key
        yield from slots(value[key])


def mutate(original: Json, random: Random) -> tuple[Json, str]:
    """A changed copy and what changed. `apiVersion` and `kind` stay, since they choose the endpoint."""
    mutant = copy.deepcopy(original)
    changes = [change(mutant, random) for _ in range(random.choice([1, 1, 2, 3]))]
    return mutant | {key: original[key] for key in ("apiVersion", "kind")}, "; ".join(changes)


def change(root: Json, random: Random) -> str:
    every = [slot for slot in slots(root) if slot[1] != "description"]
    holder, key = random.choice(every)
    operation = random.choice(["drop", "retype", "swap", "tweak", "add", "add", "add"])
    if operation == "drop":
        del holder[key]
    elif operation == "swap":
        other, other_key = random.choice(every)
        holder[key], other[other_key] = copy.deepcopy(other[other_key]), copy.deepcopy(holder[key])
    elif operation == "tweak":
        holder[key] = tweak(holder[key], random)
    elif operation == "add" and isinstance(holder, dict):
        is_schema = root.get("kind") == "CustomResourceDefinition" and "type" in holder and "name" not in holder
        table = KEYWORDS if is_schema else FIELDS
        key = random.choice([*table, *["default"] * 6] if is_schema else list(table))
        holder[key] = copy.deepcopy(random.choice(table[key]))
    else:
        holder[key] = copy.deepcopy(random.choice(VALUES))
    return f"{operation} {key}"


def tweak(value: Any, random: Random) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return random.choice([value + 1, value - 1, -value, value * 1000, value + 0.5])
    if isinstance(value, str):
        cut = random.randrange(len(value) + 1)
        return value[:cut] + random.choice(["", " ", "-", ".", "A", "("]) + value[cut + 1 :]
    if isinstance(value, list):
        return value + copy.deepcopy(value[:1])
    return value
