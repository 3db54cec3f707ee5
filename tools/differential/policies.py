"""Compares the object that crdvet shows an admission policy with the one that a real server does.

The answer to a dry run is the object as admission saw it. A policy that asserts each of its values and keys must
therefore deny nothing.
"""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable, Iterator
from typing import Any

from built_ins import BuiltIns, Mutator

Json = dict[str, Any]

# The name of a Pod's token volume ends in random characters.
RANDOM_NAME = "kube-api-access-"


def assertions(value: Any, path: str) -> Iterator[str]:
    """Yields an expression for each value, and for the size of each list and object.

    A null is left out, since storage turns an empty list into one after admission.
    """
    if isinstance(value, dict):
        yield f"size({path}) == {len(value)}"
        for key, member in value.items():
            yield from assertions(member, f"{path}[{json.dumps(key, ensure_ascii=False)}]")
    elif isinstance(value, list):
        yield f"size({path}) == {len(value)}"
        for index, item in enumerate(value):
            yield from assertions(item, f"{path}[{index}]")
    elif value is not None and not str(value).startswith(RANDOM_NAME):
        yield f"{path} == {json.dumps(value, ensure_ascii=False)}"


def differs_from_admission(body: Json, stored: Json) -> bool:
    """Whether the name is random, or storage has given a Job the labels of its template after admission."""
    is_named = stored["metadata"].get("name") == (body.get("metadata") or {}).get("name")
    if body["kind"] == "Job":
        return not is_named or not (body["spec"]["template"].get("metadata") or {}).get("labels")
    return not is_named


def policy_and_binding(expressions: list[str]) -> Json:
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "same"}}
    everything = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}
    policy = {
        "matchConstraints": {"resourceRules": [everything]},
        "validations": [{"expression": expression} for expression in expressions],
    }
    binding = {"policyName": "same", "validationActions": ["Deny"]}
    items = [
        header | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        header | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    ]
    return {"apiVersion": "v1", "kind": "List", "items": items}


class Policies(BuiltIns):
    def compare_views(self, seeds: Iterable[Json], count: int) -> bool:
        """Says whether no accepted mutant was denied."""
        # No controller runs, so the account that a Pod needs has to be made here.
        self.server.call("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
        originals = [seed for seed in seeds if (seed["apiVersion"], seed["kind"]) in self.endpoints]
        mutator = Mutator(self.definitions, originals, self.random)
        asserted = not_run = 0
        while self.tried < count:
            original = self.random.choice(originals)
            path, schema = self.endpoints[original["apiVersion"], original["kind"]]
            body, change = mutator.mutate(original, schema)
            status, stored = self.server.call("POST", f"{path}?dryRun=All&fieldValidation=Strict", body)
            if status != 201 or differs_from_admission(body, stored):
                continue
            self.tried += 1
            # What this holds depends on the client, so it is only counted.
            stored["metadata"]["managedFields"] = None
            expressions = list(assertions(stored, "object"))
            report = self.lint(body, expressions)
            asserted += len(expressions)
            not_run += report["summary"]["policyExpressionsNotRun"]
            errors = [found["message"] for found in report["diagnostics"] if found["severity"] == "error"]
            if errors:
                self.false_errors += 1
                print(f"false denial: {self.folder}/{self.tried}.json ({change}):", *errors[:3], sep="\n  ")
        print(f"{self.tried} objects, {asserted} expressions, {not_run} not run: {self.false_errors} falsely denied")
        return not self.false_errors

    def lint(self, body: Json, expressions: list[str]) -> Json:
        manifest = self.folder / f"{self.tried}.json"
        manifest.write_text(json.dumps(body, indent=1))
        policies = self.folder / f"{self.tried}-policy.json"
        policies.write_text(json.dumps(policy_and_binding(expressions), indent=1))
        command = [str(self.binary), "lint", "-o", "json", "--kube-version", f"1.{self.server.minor}"]
        done = subprocess.run([*command, "--policies", policies, manifest], capture_output=True, check=False)
        report: Json = json.loads(done.stdout)
        return report
