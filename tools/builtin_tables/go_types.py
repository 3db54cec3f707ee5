"""Reads the API types of one Kubernetes release from git, without building them."""

from __future__ import annotations

import io
import re
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

# The types that have a decoder of their own, and the shape that the tables give each.
OWN_DECODERS = {
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "Time": "time",
    "MicroTime": "micro-time",
    "FieldsV1": "any",
    "RawExtension": "any",
    "UID": "string",
    "NodeName": "string",
}
PRIMITIVES = {"string": "string", "bool": "bool", "int32": "int32", "int64": "int64", "[]byte": "bytes"}

IMPORT = re.compile(r'^\s*(?:import )?(\w+ )?"(k8s\.io/[^"]+)"$', re.MULTILINE)
STRUCT = re.compile(r"^type (\w+) struct \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
NAMED_TYPE = re.compile(r"^type (\w+) (?:= )?(?!struct|interface)(\S+)", re.MULTILINE)
FIELD = re.compile(r'\t(?:\w+\s+)?(\S+)\s+`[^`]*json:"([^"]*)"')
LIFECYCLE = re.compile(r"func \(in \*(\w+)\) APILifecycle(\w+)\(\).*\n\treturn (.*)")


@dataclass
class GoFile:
    package: str
    # The package that each imported name stands for.
    imports: dict[str, str]

    def qualify(self, name: str) -> str:
        """Returns `meta.v1.ObjectMeta` for `metav1.ObjectMeta`."""
        prefix, _, title = name.rpartition(".")
        return f"{self.imports[prefix] if prefix else self.package}.{title}"


@dataclass(frozen=True)
class Field:
    key: str
    shape: str
    # The words of the table's last columns: `pointer`, `omitempty` and `required`.
    traits: tuple[str, ...]


@dataclass
class Release:
    structs: dict[str, tuple[GoFile, str]] = field(default_factory=dict)
    named_types: dict[str, tuple[GoFile, str]] = field(default_factory=dict)
    # The API group of each package.
    groups: dict[str, str] = field(default_factory=dict)
    # The comments above each struct that has a client, and so is a kind.
    kinds: dict[str, str] = field(default_factory=dict)
    # For each struct, what its `APILifecycle…` methods return.
    lifecycles: dict[str, dict[str, str]] = field(default_factory=dict)

    def read(self, repository: Path, revision: str, folder: str) -> None:
        command = ["git", "-C", str(repository), "archive", revision, folder]
        archive = subprocess.run(command, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            for member in files:
                path = PurePosixPath(member.name)
                is_source = path.suffix == ".go" and not path.name.endswith(("_test.go", ".pb.go"))
                contents = files.extractfile(member) if is_source else None
                if contents and re.fullmatch(r"v\d\w*", path.parent.name):
                    self.read_file(package_name(str(path.parent)), contents.read().decode())

    def read_file(self, package: str, text: str) -> None:
        imports = {alias.strip() or path.split("/")[-1]: package_name(path) for alias, path in IMPORT.findall(text)}
        file = GoFile(package, imports)
        if group := re.search(r'const GroupName = "(.*)"', text):
            self.groups[package] = group[1]
        end_of_previous = 0
        for struct in STRUCT.finditer(text):
            name = f"{package}.{struct[1]}"
            self.structs[name] = file, struct[2]
            comments = text[end_of_previous : struct.start()]
            if re.search(r"\+genclient$", comments, re.MULTILINE):
                self.kinds[name] = comments
            end_of_previous = struct.end()
        for title, underlying in NAMED_TYPE.findall(text):
            self.named_types[f"{package}.{title}"] = file, underlying
        for title, event, value in LIFECYCLE.findall(text):
            self.lifecycles.setdefault(f"{package}.{title}", {})[event] = value

    def shape(self, go_type: str, file: GoFile) -> str:
        go_type = go_type.removeprefix("*")
        if go_type in PRIMITIVES:
            return PRIMITIVES[go_type]
        if go_type.startswith("[]"):
            return "[]" + self.shape(go_type[2:], file)
        if go_type.startswith("map["):
            return "{}" + self.shape(go_type.partition("]")[2], file)
        if "." in go_type and go_type.rpartition(".")[2] in OWN_DECODERS:
            return OWN_DECODERS[go_type.rpartition(".")[2]]
        name = file.qualify(go_type)
        if name.startswith("meta.") and go_type in OWN_DECODERS:
            return OWN_DECODERS[go_type]
        if name in self.named_types:
            declaring_file, underlying = self.named_types[name]
            return self.shape(underlying, declaring_file)
        return name

    def fields(self, struct: str) -> Iterator[Field]:
        """Yields the fields as JSON has them, so those of an embedded struct are among them."""
        file, body = self.structs.get(struct, (GoFile("", {}), ""))
        comments = ""
        for line in body.splitlines():
            found = FIELD.match(line)
            if not found:
                comments += line + "\n"
                continue
            go_type, tag = found.groups()
            key, *options = tag.split(",")
            if not key:
                yield from self.fields(self.shape(go_type, file))
            elif key != "-":
                yield Field(key, self.shape(go_type, file), traits(go_type, options, comments))
            comments = ""


def traits(go_type: str, options: list[str], comments: str) -> tuple[str, ...]:
    words = []
    if go_type.startswith("*"):
        words.append("pointer")
    if "omitempty" in options:
        words.append("omitempty")
    is_required = "+required" in comments or "omitempty" not in options
    if is_required and "+optional" not in comments and "+default" not in comments:
        words.append("required")
    return tuple(words)


def package_name(path: str) -> str:
    """Returns `apps.v1` for `k8s.io/api/apps/v1`."""
    return ".".join(path.split("/")[-2:])
