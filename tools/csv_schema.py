#!/usr/bin/env python3
"""Write what crdvet knows of a ClusterServiceVersion from its CRD, as of operator-framework/api 0.45.

    kubectl get crd clusterserviceversions.operators.coreos.com -o json > crd.json
    tools/csv_schema.py fields < crd.json > crates/kube/src/builtin/tables/csv_fields.txt
    tools/csv_schema.py server < crd.json > crates/check/src/bundle/server.schema.json

`fields` is the table of the Go types that OLM decodes a CSV into, in the format of `builtin_tables`. It refers
to a type of the built-in kinds wherever OLM's has the same fields as the newest release's, so write it again
whenever that tool has run.

`server` is an OpenAPI schema of what the API server demands once OLM has encoded the CSV again. In it, a `default`
also stands for Go's zero value.
"""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# The shape of each field, by the name of its struct and then by its own.
Structs = dict[str, dict[str, str]]

BUILT_IN_FIELDS = Path(__file__).resolve().parent.parent / "crates/kube/src/builtin/tables/fields.txt"
OBJECT_META = "meta.v1.ObjectMeta"
SCALAR_SHAPES = {
    "boolean": "bool",
    "byte": "any",  # A descriptor's `value`, which Go keeps as raw JSON.
    "date-time": "time",
    "int32": "int32",
    "int64": "int64",
    "string": "string",
}
# A CRD does not name its Go types. These are the structs that each of OLM's structs holds, by field.
STRUCT_NAMES = {
    "ClusterServiceVersion": {"spec": "ClusterServiceVersionSpec", "status": "ClusterServiceVersionStatus"},
    "ClusterServiceVersionSpec": {
        "apiservicedefinitions": "APIServiceDefinitions",
        "cleanup": "CleanupSpec",
        "customresourcedefinitions": "CustomResourceDefinitions",
        "icon": "Icon",
        "install": "NamedInstallStrategy",
        "installModes": "InstallMode",
        "links": "AppLink",
        "maintainers": "Maintainer",
        "nativeAPIs": "meta.v1.GroupVersionKind",
        "provider": "AppLink",
        "relatedImages": "RelatedImage",
        "selector": "meta.v1.LabelSelector",
        "webhookdefinitions": "WebhookDescription",
    },
    "APIServiceDefinitions": {"owned": "APIServiceDescription", "required": "APIServiceDescription"},
    "APIServiceDescription": {
        "actionDescriptors": "ActionDescriptor",
        "resources": "APIResourceReference",
        "specDescriptors": "SpecDescriptor",
        "statusDescriptors": "StatusDescriptor",
    },
    "CustomResourceDefinitions": {"owned": "CRDDescription", "required": "CRDDescription"},
    "CRDDescription": {
        "actionDescriptors": "ActionDescriptor",
        "resources": "APIResourceReference",
        "specDescriptors": "SpecDescriptor",
        "statusDescriptors": "StatusDescriptor",
    },
    "NamedInstallStrategy": {"spec": "StrategyDetailsDeployment"},
    "StrategyDetailsDeployment": {
        "clusterPermissions": "StrategyDeploymentPermissions",
        "deployments": "StrategyDeploymentSpec",
        "permissions": "StrategyDeploymentPermissions",
    },
    "StrategyDeploymentPermissions": {"rules": "rbac.v1.PolicyRule"},
    "StrategyDeploymentSpec": {"spec": "apps.v1.DeploymentSpec"},
    "WebhookDescription": {
        "objectSelector": "meta.v1.LabelSelector",
        "rules": "admissionregistration.v1.RuleWithOperations",
    },
    "ClusterServiceVersionStatus": {
        "cleanup": "CleanupStatus",
        "conditions": "ClusterServiceVersionCondition",
        "requirementStatus": "RequirementStatus",
    },
    "CleanupStatus": {"pendingDeletion": "ResourceList"},
    "ResourceList": {"instances": "ResourceInstance"},
    "RequirementStatus": {"dependents": "DependentStatus"},
}

# The CRD does not say how Go holds a field, so the next two sets name fields as `parent.field`.
# These are required, yet Go leaves them out when they are missing: pointers, and scalars with `omitempty`.
LEFT_OUT = {
    "spec.selector",
    "webhookdefinitions.sideEffects",
    "scaleIO.secretRef",
    "restartPolicyRules.action",
    "exitCodes.operator",
    "podCertificate.keyType",
    "podCertificate.signerName",
}
# These are optional, yet Go always writes them: structs that are no pointers, and have a required field.
ALWAYS_WRITTEN = {"install.spec", "template.spec"}
ZERO_VALUES: Json = {"string": "", "integer": 0, "boolean": False, "object": {}}
VALUE_KEYWORDS = ("enum", "minimum", "maximum", "maxLength")


def read_built_in_structs() -> Structs:
    """The structs of the built-in kinds, with the fields that they have in the newest release."""
    structs: Structs = defaultdict(dict)
    for line in BUILT_IN_FIELDS.read_text(encoding="utf-8").splitlines():
        struct, field, shape, _first_release, last_release = line.split()
        if last_release == "-":
            structs[struct][field] = shape
    return dict(structs)


class FieldTable:
    """Collects the structs of a CSV that the table of built-in kinds lacks, or has with other fields."""

    def __init__(self) -> None:
        self.built_in = read_built_in_structs()
        self.own: Structs = {}

    def add(self, schema: Json, struct: str) -> str:
        """Return the schema's shape. `struct` is the name of the struct that it holds, if it holds one."""
        if schema.get("x-kubernetes-int-or-string"):
            return "quantity" if "pattern" in schema else "int-or-string"
        if "items" in schema:
            return "[]" + self.add(schema["items"], struct)
        if "additionalProperties" in schema:
            return "{}" + self.add(schema["additionalProperties"], struct)
        if schema["type"] == "object":
            return self.add_struct(schema, struct)
        return SCALAR_SHAPES[schema.get("format") or schema["type"]]

    def add_struct(self, schema: Json, struct: str) -> str:
        fields = {}
        for field, field_schema in schema.get("properties", {}).items():
            if field == "metadata":  # A CRD leaves out the fields of `metadata`.
                fields[field] = OBJECT_META
            else:
                fields[field] = self.add(field_schema, self.struct_of_field(struct, field))
        if fields == self.built_in.get(struct):
            return struct
        name = f"olm.{struct}"
        if self.own.setdefault(name, fields) != fields:
            sys.exit(f"two different structs are named {struct}: correct STRUCT_NAMES")
        return name

    def struct_of_field(self, holder: str, field: str) -> str:
        """The name of the struct in a field. A struct whose Go name is not known is named after the field."""
        if field in self.built_in.get(holder, {}):
            return self.built_in[holder][field].lstrip("[]{}")
        return STRUCT_NAMES.get(holder, {}).get(field, holder + field[0].upper() + field[1:])

    def lines(self) -> list[str]:
        """OLM's types do not depend on the Kubernetes release, so no line has a first or a last one."""
        return sorted(
            f"{struct} {field} {shape} - -" for struct, fields in self.own.items() for field, shape in fields.items()
        )


def default_or_zero(schema: Json) -> Any:
    return schema.get("default", ZERO_VALUES[schema["type"]])


def server_schema(schema: Json, name: str) -> Json:
    """The part of the schema of the field `name` that decoding does not already ensure. It may be empty."""
    result = {keyword: schema[keyword] for keyword in VALUE_KEYWORDS if keyword in schema}
    if schema.get("format") == "byte":
        result |= {"type": "string", "format": "byte"}
    if schema.get("x-kubernetes-list-type", "atomic") != "atomic":
        result |= {keyword: value for keyword, value in schema.items() if keyword.startswith("x-kubernetes-list-")}

    if "items" in schema:
        items = server_schema(schema["items"], name)
        for key in result.get("x-kubernetes-list-map-keys", []):
            items.setdefault("properties", {})[key] = {"default": default_or_zero(schema["items"]["properties"][key])}
        if items:
            result["items"] = items | {"default": ZERO_VALUES[schema["items"]["type"]]}

    for key, field in schema.get("properties", {}).items():
        demands = server_schema(field, key)
        is_required = key in schema.get("required", [])
        if is_required and (field.get("type") == "array" or f"{name}.{key}" in LEFT_OUT):
            result.setdefault("required", []).append(key)
        elif not demands:
            continue
        elif is_required or f"{name}.{key}" in ALWAYS_WRITTEN or "default" in field:
            demands["default"] = default_or_zero(field)
        result.setdefault("properties", {})[key] = demands
    return result


def main(target: str) -> None:
    root = json.load(sys.stdin)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    if target == "fields":
        table = FieldTable()
        table.add(root, "ClusterServiceVersion")
        print("\n".join(table.lines()))
    else:
        # Only `spec` counts, since the server drops `status` on create.
        schema = server_schema({"properties": {"spec": root["properties"]["spec"]}}, "")
        print(json.dumps(schema, separators=(",", ":")))


if __name__ == "__main__":
    if sys.argv[1:] not in (["fields"], ["server"]):
        sys.exit(__doc__)
    main(sys.argv[1])
