#!/usr/bin/env python3
"""Write the schemas of a ClusterServiceVersion from its CRD, as of operator-framework/api 0.45.

    kubectl get crd clusterserviceversions.operators.coreos.com -o json > crd.json
    tools/csv_schema.py decoder < crd.json > src/bundle/decoder.schema.json
    tools/csv_schema.py server < crd.json > src/bundle/server.schema.json

`decoder` is a meta-schema of what OLM can decode. `server` is an OpenAPI schema of what the server
demands once OLM has encoded that again, in which a `default` also stands for Go's zero value.
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from pathlib import Path

from meta_schema import Json, convert

OBJECT_META = Path(__file__).resolve().parent.parent / "crates/kube/src/admit/metadata.schema.json"
SUFFIX = "([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)"
QUANTITY: Json = {
    "type": ["string", "number", "null"],
    "pattern": rf"^ *[+-]?(([0-9]+\.?[0-9]*|\.[0-9]*){SUFFIX}?|{SUFFIX}) *$",
}
INT_OR_STRING: Json = convert({"type": "integer", "format": "int32"}, {}) | {"type": ["integer", "string", "null"]}

# The CRD does not say how Go holds a field, so these are by the names of the parent and the field.
# Required, yet not written when missing: pointers, and scalars with `omitempty`.
LEFT_OUT = {
    "spec.selector",
    "webhookdefinitions.sideEffects",
    "scaleIO.secretRef",
    "restartPolicyRules.action",
    "exitCodes.operator",
    "podCertificate.keyType",
    "podCertificate.signerName",
}
# Optional, yet always written: structs that are no pointers, and have a required field.
ALWAYS_WRITTEN = {"install.spec", "template.spec"}
ZEROS: Json = {"string": "", "integer": 0, "boolean": False, "object": {}}
DEMANDS = ("enum", "minimum", "maximum", "maxLength")


def decoder(schema: Json, name: str) -> Json:
    if name == "metadata":
        object_meta: Json = json.loads(OBJECT_META.read_text(encoding="utf-8"))
        return object_meta
    if schema.get("x-kubernetes-int-or-string"):
        return QUANTITY if "pattern" in schema else INT_OR_STRING
    if schema.get("format") == "byte":  # A descriptor's `value`, which Go keeps as raw JSON.
        return {}
    result = convert({key: schema[key] for key in ("type", "format") if key in schema}, {})
    if "items" in schema:
        result["items"] = decoder(schema["items"], "")
    if "additionalProperties" in schema:
        del result["properties"]
        result["additionalProperties"] = decoder(schema["additionalProperties"], "")
    elif "properties" in schema:
        result["properties"] = {key: decoder(field, key) for key, field in schema["properties"].items()}
    return result


def share(root: Json) -> Json:
    """Move each type that occurs twice to `definitions`, since every keyword takes time to compile."""
    uses: Counter[str] = Counter()
    names: dict[str, str] = {}
    definitions: Json = {}

    def children(schema: Json) -> list[tuple[Json, str]]:
        direct = [(schema, key) for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict)]
        return direct + [(schema["properties"], key) for key in schema.get("properties", {})]

    def count(schema: Json) -> None:
        uses[json.dumps(schema)] += 1
        if uses[json.dumps(schema)] == 1:
            for holder, key in children(schema):
                count(holder[key])

    def replace(schema: Json) -> None:
        for holder, key in children(schema):
            child, text = holder[key], json.dumps(holder[key])
            is_shared = uses[text] > 1 and ("properties" in child or "pattern" in child)
            if text not in names:
                replace(child)
            if is_shared:
                definitions.setdefault(names.setdefault(text, f"{key}{len(names)}"), child)
                holder[key] = {"$ref": f"#/definitions/{names[text]}"}

    # Not `deepcopy`, which would keep one object for the parts that are one object now.
    copy: Json = json.loads(json.dumps(root))
    count(copy)
    replace(copy)
    return copy | {"definitions": definitions}


def server(schema: Json, name: str) -> Json:
    """Only what decoding does not already ensure. Empty if that is nothing."""
    result = {key: schema[key] for key in DEMANDS if key in schema}
    if schema.get("format") == "byte":
        result |= {"type": "string", "format": "byte"}
    if schema.get("x-kubernetes-list-type", "atomic") != "atomic":
        result |= {key: value for key, value in schema.items() if key.startswith("x-kubernetes-list-")}
    if "items" in schema:
        items = server(schema["items"], name)
        for key in result.get("x-kubernetes-list-map-keys", []):
            field = schema["items"]["properties"][key]
            items.setdefault("properties", {})[key] = {"default": field.get("default", ZEROS[field["type"]])}
        if items:
            result["items"] = items | {"default": ZEROS[schema["items"]["type"]]}
    for key, field in schema.get("properties", {}).items():
        own, is_required = server(field, key), key in schema.get("required", [])
        if is_required and (field.get("type") == "array" or f"{name}.{key}" in LEFT_OUT):
            result.setdefault("required", []).append(key)
        elif not own:
            continue
        elif is_required or f"{name}.{key}" in ALWAYS_WRITTEN or "default" in field:
            own["default"] = field.get("default", ZEROS[field["type"]])
        result.setdefault("properties", {})[key] = own
    return result


def main(target: str) -> None:
    root = json.load(sys.stdin)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    if target == "decoder":
        schema = share(decoder(root, ""))
    else:  # On create, the server drops `status`.
        schema = server({"properties": {"spec": root["properties"]["spec"]}}, "")
    print(json.dumps(schema, separators=(",", ":")))


if __name__ == "__main__":
    if sys.argv[1:] not in (["decoder"], ["server"]):
        sys.exit(__doc__)
    main(sys.argv[1])
