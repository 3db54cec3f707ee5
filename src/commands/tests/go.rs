//! The rules about Go types, on small modules in memory.

use super::examples::assert_examples_hold;
use super::lint_files;
use crdvet_check::finding::{Diagnostic, ExampleOf, Outcome};
use crdvet_check::rules;
use crdvet_check::settings::Settings;

pub const TYPES: &str = "api/v1/types.go";
pub const CRD: &str = "config/crd/bases/example.com_things.yaml";

/// In the Go of a test, `V:` stands for `+kubebuilder:validation:`, and `'` around a tag for a
/// backtick. The text is the fields of `Spec`, and may go on to further types.
pub fn go_file(fields: &str) -> String {
    let fields = fields
        .replace("V:", "+kubebuilder:validation:")
        .replace("'json", "`json")
        .replace("\"'", "\"`");
    format!(
        "// +groupName=example.com
package v1

import (
	\"k8s.io/apimachinery/pkg/api/resource\"
	metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"
)

type Thing struct {{
	metav1.TypeMeta `json:\",inline\"`
	metav1.ObjectMeta `json:\"metadata,omitempty\"`
	// +required
	Spec Spec `json:\"spec\"`
}}

type Spec struct {{
{fields}
}}
"
    )
}

/// `spec` has the keys of that field's schema that come before `type`, each with a comma after it.
pub fn crd_file(generator: &str, spec: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations: {{controller-gen.kubebuilder.io/version: {generator}}}
  name: things.example.com
spec:
  group: example.com
  names: {{kind: Thing, plural: things}}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        properties:
          metadata: {{type: object}}
          spec: {{{spec} type: object}}
        required: [spec]
        type: object
"
    )
}

fn lint_module(files: &[(&str, &str)], settings: &Settings) -> Outcome {
    lint_files(
        &[&[("go.mod", "module example.com/m")], files].concat(),
        ".",
        settings,
    )
}

fn found_with(generator: &str, fields: &str, spec: &str) -> Vec<Diagnostic> {
    let files = [
        (TYPES, &*go_file(fields)),
        (CRD, &crd_file(generator, spec)),
    ];
    lint_module(&files, &Settings::default()).diagnostics
}

/// Returns the rules about markers that the Go breaks, whatever the CRD has.
fn marker_rules(generator: &str, fields: &str) -> Vec<&'static str> {
    let rules = found_with(generator, fields, "")
        .into_iter()
        .map(|found| found.rule);
    rules.filter(|rule| rule.starts_with("marker-")).collect()
}

/// Returns what the finding of a stale CRD says of its first difference.
fn first_difference(generator: &str, fields: &str, spec: &str) -> String {
    let found = found_with(generator, fields, spec);
    let stale = found.iter().find(|found| found.rule == "stale-crd");
    stale
        .map_or("", |found| found.message.split_once(": ").unwrap().1)
        .to_owned()
}

#[test]
fn each_bad_example_breaks_its_rule_and_each_good_one_does_not() {
    for rule in rules::members(rules::go::FAMILIES)
        .filter(|rule| matches!(rule.examples, ExampleOf::GoFields))
    {
        let spec = match rule.id {
            "go-zero-becomes-default" => "properties: {enabled: {default: true, type: boolean}},",
            "go-required-omitted" => "properties: {paused: {type: boolean}}, required: [paused],",
            "go-empty-struct" => {
                "properties: {proxy: {properties: {host: {minLength: 1, type: string}}, required: [host], type: object}},"
            }
            "go-duration-unchecked" => "properties: {timeout: {type: string}},",
            _ => "",
        };
        let settings = Settings {
            conventions: true,
            ..Settings::default()
        };
        assert_examples_hold(rule, |example| {
            let example = &example.replace("\n\ntype ", "\n}\ntype ");
            let example = example.trim_end_matches('}');
            lint_module(
                &[
                    (TYPES, &go_file(example)),
                    (CRD, &crd_file("v0.21.0", spec)),
                ],
                &settings,
            )
            .diagnostics
        });
    }
}

#[test]
fn the_release_of_controller_gen_decides_which_markers_it_reads() {
    let items = "// V:items:MaxLength=5\nA []string 'json:\"a\"'";
    assert_eq!(marker_rules("v0.14.0", items), ["marker-too-new"]);
    assert_eq!(marker_rules("v0.15.0", items), [""; 0]);
    assert_eq!(marker_rules("(devel)", items), [""; 0]);

    let invented = "// V:Colour=red\nA string 'json:\"a\"'";
    assert_eq!(marker_rules("v0.21.0", invented), ["marker-unknown"]);
    assert_eq!(marker_rules("v0.99.0", invented), [""; 0]);
    let misspelt = "// V:MaxLenght=5\nA string 'json:\"a\"'";
    assert_eq!(marker_rules("v0.99.0", misspelt), ["marker-unknown"]);
}

#[test]
fn a_marker_that_would_change_nothing_is_not_reported() {
    for fields in [
        "// V:optional\nA string 'json:\"a,omitempty\"'",
        "// V:type=string\nA string 'json:\"a\"'",
        "A *B 'json:\"a,omitempty\"'\n}\n\n// +optional\ntype B struct {",
        "A string 'json:\"a\"'\n\n// V:MaxLength=5\n// B string 'json:\"b\"'",
        "// V:MaxLength=5\n// V:MaxLength=5\nA string 'json:\"a\"'",
    ] {
        assert_eq!(marker_rules("v0.21.0", fields), [""; 0], "{fields}");
    }
}

#[test]
fn a_marker_is_suggested_only_where_controller_gen_accepts_it() {
    let help = |fields| {
        let found = found_with("v0.21.0", fields, "");
        let unknown = found
            .into_iter()
            .find(|found| found.rule == "marker-unknown")
            .unwrap();
        (unknown.help.unwrap(), unknown.fix.map(|fix| fix.is_safe))
    };
    let (on_named_slice, is_safe) =
        help("// V:maxItems=5\nA L 'json:\"a\"'\n}\ntype L []string\ntype B struct {");
    assert!(
        on_named_slice.ends_with("MaxItems=5` on the type `L`"),
        "{on_named_slice}"
    );
    assert_eq!(is_safe, Some(false));
    let (on_number, is_safe) = help("// V:maxLength=5\nA int32 'json:\"a\"'");
    assert!(
        on_number.ends_with("does not accept that on this type"),
        "{on_number}"
    );
    assert_eq!(is_safe, None);
}

#[test]
fn required_is_judged_as_the_crds_own_controller_gen_judges_it() {
    let fields = "// +required\nA *string 'json:\"a,omitempty\"'";
    let optional = "properties: {a: {type: string}},";
    assert_eq!(
        first_difference("v0.16.0", fields, optional),
        "`spec.a` is required only in Go"
    );
    assert_eq!(first_difference("v0.15.0", fields, optional), "");
    assert_eq!(first_difference("(devel)", fields, optional), "");
}

#[test]
fn what_a_later_step_may_have_added_is_not_called_stale() {
    let fields = "A string 'json:\"a,omitempty\"'";
    let sorted = "properties: {a: {maxLength: 5, type: string}},";
    assert_eq!(
        first_difference("v0.21.0", fields, sorted),
        "`spec.a` has `maxLength: 5` only in the CRD"
    );
    let appended = "properties: {a: {type: string, maxLength: 5}},";
    assert_eq!(first_difference("v0.21.0", fields, appended), "");

    let in_install = [
        (TYPES, &*go_file(fields)),
        ("dist/install.yaml", &crd_file("v0.21.0", sorted)),
    ];
    assert_eq!(
        lint_module(&in_install, &Settings::default()).diagnostics,
        []
    );
}

#[test]
fn only_the_generators_own_copy_must_follow_the_go() {
    let go = go_file("A string 'json:\"a,omitempty\"'");
    let fresh = &*crd_file("v0.21.0", "properties: {a: {type: string}},");
    let old = &*crd_file("v0.21.0", "");
    let stale_files = |files: &[(&str, &str)]| -> Vec<String> {
        let found =
            lint_module(&[&[(TYPES, &*go)], files].concat(), &Settings::default()).diagnostics;
        let stale = found.into_iter().filter(|found| found.rule == "stale-crd");
        stale.map(|found| found.place.unwrap().file).collect()
    };
    let in_chart = "chart/crds/example.com_things.yaml";
    assert_eq!(stale_files(&[(CRD, fresh), (in_chart, old)]), [""; 0]);
    assert_eq!(stale_files(&[(CRD, old), (in_chart, old)]), [CRD]);
    assert_eq!(
        stale_files(&[("releases/1.2/example.com_things.yaml", old)]),
        [""; 0]
    );
}

#[test]
fn a_type_that_holds_itself_or_writes_itself_is_not_called_stale() {
    let tree = "A *Spec 'json:\"a,omitempty\"'";
    assert_eq!(
        first_difference("v0.21.0", tree, "properties: {a: {type: object}},"),
        ""
    );
    let text = "A B 'json:\"a,omitempty\"'\n}\nfunc (b *B) MarshalText() ([]byte, error) {}\ntype B struct {\nC int 'json:\"c\"'";
    assert_eq!(
        first_difference("v0.21.0", text, "properties: {a: {type: string}},"),
        ""
    );
}

#[test]
fn the_rest_of_the_module_can_show_that_a_finding_does_no_harm() {
    let go = go_file("A *metav1.Duration 'json:\"a,omitempty\"'").replace(
        "\t// +required",
        "\tStatus Spec `json:\"status,omitempty\"`\n\t// +required",
    );
    let schema = "properties: {a: {type: string}},";
    let status = format!("          status: {{{schema} type: object}}\n        required");
    let crd = crd_file("v0.21.0", schema).replace("        required", &status);
    let rules_with = |controller: &str| -> Vec<_> {
        let files = [(TYPES, &*go), (CRD, &crd), ("controller/a.go", controller)];
        let found = lint_module(&files, &Settings::default()).diagnostics;
        found.into_iter().map(|found| found.rule).collect()
    };
    assert_eq!(
        rules_with(""),
        ["go-status-subresource", "go-duration-unchecked"]
    );
    let webhook = "// +kubebuilder:webhook:path=/a,mutating=false,failurePolicy=fail,sideEffects=None,\
                   groups=example.com,resources=things,verbs=create;update,versions=v1,name=a.b.c,admissionReviewVersions=v1";
    assert_eq!(
        rules_with(&format!("{webhook}\nFor(&v1.Thing{{}})")),
        [""; 0]
    );
    let writes_status = format!("{webhook}\nFor(&v1.Thing{{}})\nr.Status().Update(ctx, thing)");
    assert_eq!(rules_with(&writes_status), ["go-status-subresource"]);
}

#[test]
fn go_that_does_not_parse_is_a_gap_and_no_stale_crd() {
    let go = go_file("A string 'json:\"a\"' ) (");
    let crd = crd_file("v0.21.0", "properties: {b: {type: string}},");
    let outcome = lint_module(&[(TYPES, &go), (CRD, &crd)], &Settings::default());
    assert_eq!(outcome.diagnostics, []);
    assert!(
        outcome.gaps[0].starts_with("some Go types of `Thing`"),
        "{:?}",
        outcome.gaps
    );
}

#[test]
fn an_ignore_comment_covers_its_field_or_its_whole_type() {
    let field = "// V:MaxLenght=5\nA string 'json:\"a\"'";
    for fields in [
        format!("// crdvet: ignore[marker-unknown]\n{field}"),
        format!("// +crdvet:ignore[marker-unknown]\n{field}"),
        format!("{field} // crdvet: ignore[marker-unknown]"),
        format!(
            "B B 'json:\"b\"'\n}}\n\n//crdvet:ignore[marker-unknown]\ntype B struct {{\n{field}"
        ),
    ] {
        assert_eq!(marker_rules("v0.21.0", &fields), [""; 0], "{fields}");
    }
    let on_another = format!("B string 'json:\"b\"' // crdvet: ignore[marker-unknown]\n{field}");
    assert_eq!(marker_rules("v0.21.0", &on_another), ["marker-unknown"]);
}

#[test]
fn the_cost_help_names_markers_that_controller_gen_accepts() {
    let cost = |fields: &str, property: &str| {
        let found = found_with(
            "v0.21.0",
            fields,
            &format!("properties: {{a: {{{property}}}}},"),
        );
        found
            .into_iter()
            .find(|found| found.rule == "cel-cost")
            .unwrap()
    };
    let marker = |rule: &str| format!("// V:XValidation:rule=\"{rule}\"\n");
    let list = |items: &str, rule: &str| {
        format!("items: {items}, type: array, x-kubernetes-validations: [{{rule: \"{rule}\"}}]")
    };

    let rule = "self.all(x, x.contains(x))";
    let fields = format!(
        "{}A L 'json:\"a,omitempty\"'\n}}\ntype L []string\ntype B struct {{",
        marker(rule)
    );
    let help = cost(&fields, &list("{type: string}", rule)).help.unwrap();
    assert_eq!(help.matches("on the type `L`").count(), 2, "{help}");

    let rule = "self.all(x, type(x) == string && x.contains(x))";
    let fields = format!(
        "{}A []resource.Quantity 'json:\"a,omitempty\"'",
        marker(rule)
    );
    let help = cost(&fields, &list("{x-kubernetes-int-or-string: true}", rule))
        .help
        .unwrap();
    assert!(
        help.contains("items:XIntOrString` with `// +kubebuilder:validation:items:MaxLength="),
        "{help}"
    );

    let rule = "self.matchLabels.all(x, self.matchLabels[x].contains(self.matchLabels[x]))";
    let fields = format!(
        "{}A *metav1.LabelSelector 'json:\"a,omitempty\"'",
        marker(rule)
    );
    let selector = format!(
        "properties: {{matchLabels: {{additionalProperties: {{type: string}}, type: object}}}}, type: object, \
         x-kubernetes-validations: [{{rule: \"{rule}\"}}]"
    );
    let found = cost(&fields, &selector);
    assert!(found.help.unwrap().starts_with("no marker can set") && found.fix.is_none());
}
