#!/usr/bin/env python3
"""Write the meta-schema of a CRD, or of any object's metadata, from a real API server's OpenAPI.

    kubectl get --raw /openapi/v2 | tools/meta_schema.py v1 > crates/kube/src/crd/v1.schema.json            # 1.36
    kubectl get --raw /openapi/v2 | tools/meta_schema.py v1beta1 > crates/kube/src/crd/v1beta1.schema.json  # 1.21
    kubectl get --raw /openapi/v2 | tools/meta_schema.py metadata > crates/kube/src/admit/metadata.schema.json  # 1.34

The result says what Go can decode, and no more: `null` is accepted anywhere and nothing is required.
"""

from __future__ import annotations

import json
import sys
from typing import Any

Json = dict[str, Any]

SCHEMA: Json = {"$ref": "#/definitions/JSONSchemaProps"}
# Types with a decoder of their own, which OpenAPI leaves blank. Two of them skip a scalar in silence.
DECODED_BY_HAND: dict[str, Json] = {
    "JSON": {},
    "FieldsV1": {},
    "JSONSchemaPropsOrArray": {"if": {"type": "object"}, "then": SCHEMA, "else": {"items": SCHEMA}},
    "JSONSchemaPropsOrBool": {"type": ["object", "boolean", "null"], "if": {"type": "object"}, "then": SCHEMA},
    "JSONSchemaPropsOrStringArray": {
        "if": {"type": "object"},
        "then": SCHEMA,
        "else": {"items": {"type": ["string", "null"]}},
    },
}
FORMATS = {"date-time": "go-time", "byte": "go-bytes"}
INTEGER_BITS = {"int32": 32, "int64": 64}


def convert(schema: Json, definitions: Json) -> Json:
    """Inline every type but JSONSchemaProps, the only one that holds itself."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        short = name.rpartition(".")[2]
        if short == "JSONSchemaProps":
            return SCHEMA
        if short in DECODED_BY_HAND:
            return DECODED_BY_HAND[short]
        return convert(definitions[name], definitions)
    result: Json = {"type": [schema["type"], "null"]}
    if schema.get("format") in FORMATS:
        result["format"] = FORMATS[schema["format"]]
    if bits := INTEGER_BITS.get(schema.get("format", "")):
        result |= {"minimum": -(2 ** (bits - 1)), "maximum": 2 ** (bits - 1) - 1}
    if "items" in schema:
        result["items"] = convert(schema["items"], definitions)
    if "additionalProperties" in schema:
        result["additionalProperties"] = convert(schema["additionalProperties"], definitions)
    elif schema["type"] == "object":
        fields = schema.get("properties", {})
        result["properties"] = {name: convert(field, definitions) for name, field in fields.items()}
        result["additionalProperties"] = False
    return result


def main(target: str) -> None:
    definitions = json.load(sys.stdin)["definitions"]
    if target == "metadata":
        root = convert(definitions["io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"], definitions)
    else:
        package = f"io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.{target}"
        root = convert(definitions[f"{package}.CustomResourceDefinition"], definitions)
        root["definitions"] = {"JSONSchemaProps": convert(definitions[f"{package}.JSONSchemaProps"], definitions)}
    print(json.dumps(root, separators=(",", ":")))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
