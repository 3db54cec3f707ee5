//! Small modules in memory, and the text that each place of a CRD leads to.

use std::collections::BTreeMap;

use super::{Focus, GoSource};
use crdvet_base::source::Memory;
use crdvet_yaml::{File, Step};

const SPEC: &str = "spec/versions/0/schema/openAPIV3Schema/properties/spec";

const KIND: &str = r#"// +groupName=example.com
package v1

import (
    "example.com/m/api/shared"
    other "example.com/m/api/v2"
    . "example.com/m/api/dot"
    corev1 "k8s.io/api/core/v1"
    metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MARKERS
type Thing struct {
    metav1.TypeMeta `json:",inline"`
    Spec Spec `json:"spec"`
}
"#;

#[derive(Clone)]
struct Module(BTreeMap<String, Vec<u8>>);

/// `'` stands for a backtick in the Go.
fn module(go: &str, spec: &str) -> Module {
    let crd = format!(
        "kind: CustomResourceDefinition
metadata: {{name: things.example.com, annotations: {{controller-gen.kubebuilder.io/version: v0.21.0}}}}
spec:
  group: example.com
  names: {{kind: Thing, plural: things}}
  scope: Namespaced
  versions:
  - name: v1
    storage: true
    schema: {{openAPIV3Schema: {{type: object, properties: {{kind: {{}}, spec: {{type: object, {spec}}}}}}}}}
"
    );
    let module = Module(BTreeMap::new()).with("go.mod", "module example.com/m // ours\n");
    module
        .with("api/v1/types.go", &format!("{KIND}\n{go}"))
        .with("config/crd.yaml", &crd)
}

impl Module {
    fn with(mut self, name: &str, text: &str) -> Self {
        let text = if name.ends_with(".go") {
            text.replace('\'', "`")
        } else {
            text.to_owned()
        };
        self.0.insert(name.to_owned(), text.into());
        self
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.0[name].clone()).unwrap()
    }

    #[track_caller]
    fn edit(&self, name: &str, from: &str, to: &str) -> Self {
        assert!(self.text(name).contains(from), "{from}");
        self.clone().with(name, &self.text(name).replace(from, to))
    }

    fn go(&self, from: &str, to: &str) -> Self {
        self.edit("api/v1/types.go", from, to)
    }

    fn crd(&self, from: &str, to: &str) -> Self {
        self.edit("config/crd.yaml", from, to)
    }

    /// The Go file and its text. A path that starts with `.` is below the schema of `spec`, and `.a` is a property.
    fn find(&self, path: &str, focus: Focus<'_>) -> Option<(String, String)> {
        let path = path
            .strip_prefix('.')
            .map_or(path.to_owned(), |_| SPEC.to_owned() + path);
        let path = path.replace("./", "/").replace('.', "/properties/");
        let (name, bytes) = self
            .0
            .iter()
            .find(|(name, _)| name.ends_with("crd.yaml"))
            .unwrap();
        let file = File::parse(name, bytes.clone());
        let step = |part: &str| part.parse().map_or(Step::from(part), Step::Index);
        let pointer = path
            .split('/')
            .filter(|part| !part.is_empty())
            .map(step)
            .collect();
        let (node, rest) = file.documents[0].root.descend(&pointer);
        assert!(rest.is_empty(), "no {path}");
        let go = GoSource::new(std::sync::Arc::new(Memory::new(self.0.clone())), None);
        let origin = go.origin(name, &file.locate(node.id()).unwrap(), focus)?;
        Some((origin.file, origin.text[origin.range].to_owned()))
    }

    fn focused(&self, path: &str, focus: Focus<'_>) -> String {
        self.find(path, focus)
            .map(|(_, text)| text)
            .unwrap_or_default()
    }

    fn file_of(&self, path: &str) -> String {
        self.find(path, Focus::Whole)
            .map(|(file, _)| file)
            .unwrap_or_default()
    }

    /// An empty text stands for no Go line.
    #[track_caller]
    fn has(&self, expected: &[(&str, &str)]) {
        for (path, text) in expected {
            assert_eq!(self.focused(path, Focus::Whole), *text, "{path}");
        }
    }
}

fn simple() -> Module {
    module(
        r#"type Spec struct { A string 'json:"a"' }"#,
        "properties: {a: {type: string}}",
    )
}

#[test]
fn follows_pointers_slices_maps_aliases_and_inlined_structs() {
    let go = r#"
type (
    Spec struct {
        *Base 'json:",inline"'
        Named Leaves 'yaml:"x" json:"named,omitempty"'
        Deep *map[string][][2]*Alias "json:\"deep\""
        Hidden string 'json:"-"'
        Dash string 'json:"-,"'
        Untagged string
    }
    Base struct { Inner 'json:""' }
)
type Inner struct { Near int 'json:"near"' }
type Leaves []Leaf
type Alias = Leaf
type Leaf struct { Vein string 'json:"vein"'; Next *Leaf 'json:"next"' }"#;
    let leaf = "{properties: {vein: {}, next: {}}}";
    let deep = format!("{{additionalProperties: {{items: {{items: {leaf}}}}}}}");
    module(
        go,
        &format!(
            "properties: {{near: {{}}, '-': {{}}, Untagged: {{}}, named: {{items: {leaf}}}, deep: {deep}}}"
        ),
    )
    .has(&[
        ("./", "Spec"),
        (".near", "Near"),
        (".-", "Dash"),
        (".Untagged", ""),
        (".named/items", "Named"),
        (".named/items.vein", "Vein"),
        (".deep/additionalProperties/items/items.next", "Next"),
        ("spec/versions/0/schema/openAPIV3Schema", "Thing"),
        ("spec/versions/0/schema/openAPIV3Schema.kind", "metav1.TypeMeta"),
    ]);
}

fn with_packages() -> Module {
    let go = r#"type Spec struct {
        A common.T 'json:"a"'
        B other.T 'json:"b"'
        C Dotted 'json:"c"'
    }"#;
    let declare = |package, ty, field| {
        format!("package {package}\ntype {ty} struct {{ {field} int 'json:\"x\"' }}")
    };
    module(
        go,
        "properties: {a: &x {properties: {x: {}}}, b: *x, c: *x}",
    )
    .with("api/shared/t.go", &declare("common", "T", "InShared"))
    .with("api/v2/t.go", &declare("v2", "T", "InV2"))
    .with("api/dot/t.go", &declare("dot", "Dotted", "InDot"))
}

#[test]
fn follows_imports_by_package_name_alias_and_dot() {
    with_packages().has(&[(".a.x", "InShared"), (".b.x", "InV2"), (".c.x", "InDot")]);
    assert_eq!(with_packages().file_of(".b.x"), "api/v2/t.go");
}

#[test]
fn another_module_is_followed_only_if_go_would_read_it_from_here() {
    let nested = with_packages().with("api/v2/go.mod", "module \"example.com/m/api/v2\"");
    nested.has(&[(".b.x", "B")]);
    nested
        .edit(
            "go.mod",
            "\n",
            "\nreplace (\n\texample.com/m/api/v2 v0.1.0 => ./api/v2\n)",
        )
        .has(&[(".b.x", "InV2")]);
    nested
        .with("go.work", "go 1.24\nuse (\n\t.\n\tapi/v2\n)")
        .has(&[(".b.x", "InV2")]);
}

#[test]
fn stops_at_the_last_field_that_the_user_owns() {
    let go = r#"type Spec struct {
        corev1.Container 'json:",inline"'
        // +kubebuilder:validation:MaxItems=3
        Pods []corev1.PodSpec 'json:"pods"'
    }"#;
    let pod = "{properties: {hostname: {maxLength: 9}}}";
    let module = module(
        go,
        &format!("properties: {{image: {{}}, pods: {{maxItems: 3, items: {pod}}}}}"),
    )
    .with(
        "vendor/k8s.io/api/core/v1/types.go",
        "package v1\ntype PodSpec struct { Hostname string 'json:\"hostname\"' }",
    );
    module.has(&[
        (".image", "corev1.Container"),
        (".pods/items.hostname/maxLength", "Pods"),
        (".pods/maxItems", "+kubebuilder:validation:MaxItems=3"),
    ]);
    module
        .go(
            "corev1.Container",
            "corev1.Volume 'json:\"\"'\ncorev1.Container",
        )
        .has(&[(".image", "Spec")]);
}

#[test]
fn a_keyword_leads_to_the_marker_that_gives_its_value() {
    let go = r#"type Spec struct {
        // +kubebuilder:validation:MaxLength=5

        // A has a doc comment too.
        //+kubebuilder:default:="a;b"
        // +required
        A Short 'json:"a"' // +kubebuilder:validation:MinLength=1
        // +listType=map
        // +listMapKey=x
        // +listMapKey=y
        // +kubebuilder:validation:items:MaxProperties=2
        // +kubebuilder:default={{y: 1, x: "p q"}}
        B []struct{} 'json:"b"'
        // +kubebuilder:validation:Schemaless
        // +kubebuilder:pruning:PreserveUnknownFields
        C Short 'json:"c"'
    }
    // +kubebuilder:validation:Format=far

    // +kubebuilder:validation:MaxLength=9

    // +kubebuilder:validation:Enum={"a;b",c}
    // +kubebuilder:validation:Pattern='^[a-z]{1,3}\d"$'
    type Short string"#;
    let spec = r#"required: [a, b], properties: {
        a: {allOf: [{maxLength: 9}, {maxLength: 5}], default: a;b, enum: [a;b, c], pattern: '^[a-z]{1,3}\d"$', format: far},
        b: {minLength: 1, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [x, "y"], default: [{x: p q, "y": 1}],
            items: {maxProperties: 2}},
        c: {x-kubernetes-preserve-unknown-fields: true}}"#;
    let module = module(go, spec);
    module.has(&[
        (
            ".a/allOf/0/maxLength",
            "+kubebuilder:validation:MaxLength=9",
        ),
        (
            ".a/allOf/1/maxLength",
            "+kubebuilder:validation:MaxLength=5",
        ),
        (".a/default", r#"+kubebuilder:default:="a;b""#),
        (".a/enum/1", "c"),
        (".a/format", "A"),
        ("./required/0", "+required"),
        ("./required/1", "B"),
        (".b/minLength", "B"),
        (".b/x-kubernetes-list-type", "+listType=map"),
        (".b/x-kubernetes-list-map-keys/1", "+listMapKey=y"),
        (
            ".b/default/0/x",
            r#"+kubebuilder:default={{y: 1, x: "p q"}}"#,
        ),
        (
            ".b/items/maxProperties",
            "+kubebuilder:validation:items:MaxProperties=2",
        ),
        (
            ".c/x-kubernetes-preserve-unknown-fields",
            "+kubebuilder:pruning:PreserveUnknownFields",
        ),
    ]);
    assert_eq!(module.focused(".a/pattern", Focus::Part(&(6..11))), "{1,3}");
    assert_eq!(
        module.focused(".c", Focus::Missing("type")),
        "+kubebuilder:validation:Schemaless"
    );
}

fn with_rules() -> Module {
    let go = r#"
    // +kubebuilder:validation:XValidation:message="a, b",rule="self.a == \"\u00e9é\" && self.b", reason=FieldValueInvalid
    // +kubebuilder:validation:XValidation:rule=true,message=one
    // +kubebuilder:validation:XValidation:rule='true',message=two
    // +kubebuilder:validation:ExactlyOneOf=a;b
    type Spec struct {
        // +k8s:immutable
        A string 'json:"a"'
    }"#;
    let spec = r#"x-kubernetes-validations: [
        {rule: 'self.a == "éé" && self.b', message: 'a, b', reason: FieldValueInvalid},
        {rule: 'true', message: two},
        {rule: '(has(self.a)?1:0)+(has(self.b)?1:0) == 1'},
        {rule: '!has(oldSelf.a) || has(self.a)'},
        {rule: 'true', message: one},
        {rule: 'false'}],
      properties: {a: {x-kubernetes-validations: [{rule: self == oldSelf}]}}"#;
    module(go, spec)
}

#[test]
fn a_part_of_a_rule_is_found_behind_escapes() {
    let part =
        |range| with_rules().focused("./x-kubernetes-validations/0/rule", Focus::Part(&range));
    assert_eq!([part(10..16), part(20..26)], [r#"\"\u00e9é\""#, "self.b"]);
}

#[test]
fn each_rule_has_its_own_marker() {
    with_rules().has(&[
        ("./x-kubernetes-validations/0/message", r#""a, b""#),
        ("./x-kubernetes-validations/0/reason", "FieldValueInvalid"),
        ("./x-kubernetes-validations/1/rule", "`true`"),
        (
            "./x-kubernetes-validations/2/rule",
            "+kubebuilder:validation:ExactlyOneOf=a;b",
        ),
        ("./x-kubernetes-validations/3/rule", "+k8s:immutable"),
        (
            "./x-kubernetes-validations/4",
            "+kubebuilder:validation:XValidation:rule=true,message=one",
        ),
        ("./x-kubernetes-validations/5/rule", "Spec"),
        (".a/x-kubernetes-validations/0/rule", "+k8s:immutable"),
    ]);
    with_rules()
        .go("self.b", "self.c")
        .has(&[("./x-kubernetes-validations/0/rule", "")]);
}

#[test]
fn names_columns_and_subresources_lead_to_the_kinds_markers() {
    let markers = r#"// +kubebuilder:resource:scope=Namespaced,shortName=t;th
// +kubebuilder:printcolumn:name="A",type=string,JSONPath='.a'
// +kubebuilder:printcolumn:name="B",type=date,JSONPath=".b",priority=1
// +kubebuilder:subresource:scale:specpath=.spec.n,statuspath=.status.n
// +kubebuilder:metadata:labels="a=b"
// +kubebuilder:unservedversion"#;
    let version = "served: false
    additionalPrinterColumns: [{name: A, type: string, jsonPath: .a}, {name: B, type: date, jsonPath: .b, priority: 1}]
    subresources: {scale: {specReplicasPath: .spec.n, statusReplicasPath: .status.n}}
    storage: true";
    let module = simple()
        .go("// MARKERS", markers)
        .crd("storage: true", version)
        .crd("plural: things", "plural: things, shortNames: [t, th]")
        .crd("  scope:", "  conversion: {strategy: Webhook}\n  scope:")
        .crd("annotations:", "labels: {a: b, c: d}, annotations:");
    module.has(&[
        ("spec/group", "+groupName=example.com"),
        ("spec/scope", "Namespaced"),
        ("spec/names/shortNames/1", "th"),
        ("spec/names/plural", "Thing"),
        ("spec/conversion/strategy", ""),
        ("metadata/labels/a", "\"a=b\""),
        ("metadata/labels/c", ""),
        ("spec/versions/0/served", "+kubebuilder:unservedversion"),
        (
            "spec/versions/0/additionalPrinterColumns/1/jsonPath",
            "\".b\"",
        ),
        ("spec/versions/0/additionalPrinterColumns/0/type", "string"),
        (
            "spec/versions/0/subresources/scale/statusReplicasPath",
            ".status.n",
        ),
    ]);
    module
        .go("scope=Namespaced", "scope=Cluster")
        .has(&[("spec/scope", "")]);
    module
        .go("\".b\"", "\".c\"")
        .has(&[("spec/versions/0/additionalPrinterColumns/1/jsonPath", "")]);
    module
        .crd("served: false", "served: true")
        .has(&[("spec/versions/0/served", "")]);
}

#[test]
fn go_that_has_changed_since_gives_no_line() {
    let marker = "// +kubebuilder:validation:MaxLength=5\n";
    let module = simple()
        .go("A string", &format!("\n{marker}A string"))
        .crd("type: string", "maxLength: 5");
    module
        .go("=5", "=6")
        .has(&[(".a/maxLength", ""), (".a", "A")]);
    module.go("json:\"a\"", "json:\"b\"").has(&[(".a", "")]);
    module
        .crd("maxLength: 5", "items: {}")
        .has(&[(".a/items", "")]);
    assert_eq!(
        module
            .crd("maxLength: 5", "")
            .focused(".a", Focus::Missing("maxLength")),
        ""
    );
    assert_eq!(
        module
            .crd("a: {maxLength: 5}", "")
            .focused("./", Focus::Missing("a")),
        ""
    );
    // A keyword with no marker may come from a patch, unless the struct has changed too.
    module.go(marker, "").has(&[(".a/maxLength", "A")]);
    module
        .go(marker, "B int 'json:\"b\"'\n")
        .has(&[(".a/maxLength", "")]);
}

#[test]
fn the_group_the_version_and_the_kind_must_all_match() {
    simple().has(&[(".a", "A")]);
    for (from, to) in [
        ("=example.com", "=sub.example.com"),
        ("package v1", "package v2"),
        ("type Thing", "type Other"),
        ("// MARKERS", "// +kubebuilder:skipversion"),
        ("package v1", "// +kubebuilder:skip\npackage v1"),
        ("// +groupName", "//go:build ignore\n\n// +groupName"),
        ("A string", "A string ]"),
    ] {
        simple().go(from, to).has(&[(".a", "")]);
    }
    simple()
        .go("package v1", "// +versionName=v1\npackage api")
        .has(&[(".a", "A")]);
    simple().crd("controller-gen", "other").has(&[(".a", "")]);
    simple()
        .with("api/v1/linux.go", "package v1\ntype Spec struct{}")
        .has(&[(".a", "")]);
    simple()
        .with("api/v1/a_test.go", "package v1\ntype Spec struct{}")
        .has(&[(".a", "A")]);
}

#[test]
fn of_two_packages_the_one_that_fits_and_is_nearest_counts() {
    let copy = simple().text("api/v1/types.go");
    assert_eq!(simple().with("old/v1/types.go", &copy).file_of(".a"), "");
    assert_eq!(
        simple()
            .with("old/v1/types.go", &copy.replace("\"a\"", "\"b\""))
            .file_of(".a"),
        "api/v1/types.go"
    );
    assert_eq!(
        simple().with("config/v1/types.go", &copy).file_of(".a"),
        "config/v1/types.go"
    );
    assert_eq!(
        simple().with("testdata/v1/types.go", &copy).file_of(".a"),
        "api/v1/types.go"
    );
}

#[test]
fn a_module_beside_the_crd_is_found() {
    let moved = |(name, text): (String, _)| {
        (
            if name.ends_with("yaml") {
                name
            } else {
                format!("op/{name}")
            },
            text,
        )
    };
    assert_eq!(
        Module(simple().0.into_iter().map(moved).collect()).file_of(".a"),
        "op/api/v1/types.go"
    );
}

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let text = with_rules().text("api/v1/types.go");
    let utf16 = [0xfeff]
        .into_iter()
        .chain(text.encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    let broken = text.replace("// MARKERS", "func f() { x := := 1 }\n");
    for bytes in [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n").into(),
        utf16,
        broken.into(),
    ] {
        let mut module = with_rules();
        module.0.insert("api/v1/types.go".into(), bytes);
        module.has(&[(
            "./x-kubernetes-validations/2/rule",
            "+kubebuilder:validation:ExactlyOneOf=a;b",
        )]);
    }
}

#[test]
fn cycles_and_deep_types_end() {
    let spec = "properties: {a: {items: {}}}";
    module("type Spec Loop\ntype Loop Spec", spec).has(&[(".a", "")]);
    module(
        "type Spec struct { *Spec 'json:\"\"'; A int 'json:\"a\"' }",
        spec,
    )
    .has(&[(".a", "A")]);
    module(&format!("type Spec {}int", "*".repeat(5000)), spec).has(&[(".a", "")]);
}
