//! What the server accepts, and still fails in use.

use serde_json::{Value, json};

use crate::skips::WIDGET;
use crate::support::{CRD, Scratch};

fn lint(files: &[(&str, &str)]) -> Vec<String> {
    Scratch::new(files).run("lint . -o json").findings()
}

/// The CRD with this schema of `spec`.
fn with_spec(schema: &str) -> String {
    format!(
        "{}          spec: {schema}\n",
        CRD.split_once("          spec:\n").unwrap().0
    )
}

fn first(text: &str) -> Value {
    Scratch::new(&[("a.yaml", text)])
        .run("lint . -o json")
        .json()["diagnostics"][0]
        .clone()
}

#[test]
fn the_size_for_kubectl_apply_is_exact() {
    // `kubectl` 1.34 applies the first and fails on the second. It writes `<` in six bytes.
    let sized = |more: usize| {
        with_spec(&format!(
            "{{type: object, description: '<{}'}}",
            "a".repeat(FITTING + more)
        ))
    };
    const FITTING: usize = 261_670;
    assert_eq!(first(&sized(0)), Value::Null);
    let found = first(&sized(1));
    assert!(
        found["message"]
            .as_str()
            .unwrap()
            .contains("takes 262,145 bytes"),
        "{found}"
    );
    assert!(
        found["notes"][0]
            .as_str()
            .unwrap()
            .starts_with("descriptions are 99%"),
        "{found}"
    );
    let exempt = "metadata:\n  annotations: {argocd.argoproj.io/sync-options: 'Prune=false,ServerSideApply=true'}\n";
    assert_eq!(
        first(&sized(1).replacen("metadata:\n", exempt, 1)),
        Value::Null
    );
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "bundle");
    scratch.write("bundle/manifests/widgets.crd.yaml", sized(1));
    assert_eq!(scratch.run("lint . --strict").status, 0);
}

#[test]
fn a_resource_is_too_large_to_apply_then_to_store_then_to_send() {
    let sized =
        |kib: usize| WIDGET.replace("image: a", &format!("image: {}", "a".repeat(kib << 10)));
    let [a, b, c, d] = [255, 257, 1600, 3100].map(sized);
    assert_eq!(
        lint(&[
            (
                "crd.yaml",
                &with_spec("{type: object, properties: {image: {type: string}}}")
            ),
            ("a.yaml", &a),
            ("b.yaml", &b),
            ("c.yaml", &c),
            ("d.yaml", &d)
        ]),
        [
            "warning too-large-to-apply b.yaml:4",
            "warning resource-too-large c.yaml:4",
            "error resource-too-large d.yaml:4"
        ]
    );
}

#[test]
fn a_chart_counts_a_template_twice_and_an_ignored_file_not_at_all() {
    let mut state = 1u64;
    let letter = |_| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        char::from(b'a' + (state >> 60) as u8)
    };
    let noise: String = (0..760 << 10).map(letter).collect();
    let findings = |path: &str, ignored: &str| {
        lint(&[
            ("crd.yaml", CRD),
            ("chart/Chart.yaml", "name: a"),
            ("chart/.helmignore", ignored),
            (path, &noise),
        ])
    };
    assert_eq!(findings("chart/files/a.txt", ""), [""; 0]);
    assert_eq!(
        findings("chart/templates/a.txt", ""),
        ["warning chart-too-large chart/Chart.yaml:null"]
    );
    assert_eq!(findings("chart/templates/a.txt", "*.txt"), [""; 0]);
}

#[test]
fn server_side_apply_minds_null_only_where_the_server_keeps_it() {
    let crd = with_spec(
        "{type: object, properties: {a: {type: string}, defaulted: {type: string, default: a}, \
         nullable: {type: string, nullable: true}, any: {x-kubernetes-preserve-unknown-fields: true}, \
         list: {type: array, items: {type: object, additionalProperties: {type: integer}}}}}",
    );
    let nulls = "  a:\n  defaulted:\n  nullable:\n  any:\n  list:\n  - b:\n";
    let resource = WIDGET
        .replace("  image: a\n", nulls)
        .replace("  name: a", "  name: a\n  labels:");
    assert_eq!(
        lint(&[("crd.yaml", &crd), ("a.yaml", &resource)]),
        [
            "warning null-not-applied a.yaml:7",
            "warning null-not-applied a.yaml:12"
        ]
    );
    let repeated =
        "{type: integer, x-kubernetes-validations: [{rule: self > 0}, {rule: self > 0}]}";
    assert_eq!(
        first(&with_spec(&format!(
            "{{type: array, maxItems: 1, items: {repeated}}}"
        ))),
        Value::Null
    );
}

#[test]
fn shared_names_are_an_error_only_where_they_are_installed_together() {
    let widgets = CRD.replace(
        "    plural: widgets",
        "    plural: widgets\n    shortNames: [w]",
    );
    for names in [
        "shortNames: [w]",
        "shortNames: [widget]",
        "singular: widgets",
        "listKind: WidgetList",
        "listKind: Widget",
    ] {
        let wagons = CRD.replace("idget", "agon").replace(
            "    plural: wagons",
            &format!("    plural: wagons\n    {names}"),
        );
        assert_eq!(
            lint(&[
                ("a.yaml", &widgets),
                ("b.yaml", &wagons),
                ("c.yaml", &wagons)
            ]),
            ["warning name-conflict b.yaml:10"]
        );
        let together = lint(&[("a.yaml", &format!("{wagons}---\n{widgets}"))]);
        assert!(
            matches!(&together[..], [only] if only.starts_with("error name-conflict")),
            "{together:?}"
        );
        assert_eq!(
            lint(&[
                ("a.yaml", &widgets),
                ("b.yaml", &wagons.replace("example.com", "example.org"))
            ]),
            [""; 0]
        );
    }
    let scratch = Scratch::new(&[]);
    scratch.copy("bundle", "bundle");
    scratch.write(
        "bundle/manifests/x.yaml",
        CRD.replace("idget", "agon").replace(
            "    plural: wagons",
            "    plural: wagons\n    singular: widget",
        ),
    );
    for command in ["lint .", "bundle validate bundle"] {
        let found = scratch.run(&format!("{command} -o json")).findings();
        assert!(
            found.contains(&"error name-conflict bundle/manifests/x.yaml:10".to_owned()),
            "{found:?}"
        );
    }
}

#[test]
fn an_unguarded_field_is_reported_unless_the_rule_means_to_require_it() {
    let fields = "mode: {type: string}, min: {type: integer}, max: {type: integer}, level: {type: string, default: a}, \
        kind: {type: string, enum: [A, B]}, tls: {type: object, properties: {ca: {type: string}}}, \
        ports: {type: array, maxItems: 9, items: {type: object, properties: {name: {type: string, maxLength: 9}}}}";
    for (rules, field) in [
        ("self.mode != 'a' || self.min > 0", Some("mode")),
        ("self.min > 0 || self.mode != 'a'", Some("mode")),
        ("self.min <= self.max", Some("min")),
        ("self.mode == oldSelf.mode", Some("mode")),
        ("!has(self.tls.ca) || self.kind == 'A'", Some("tls")),
        ("!has(self.tls) || self.tls.ca != 'a'", Some("ca")),
        ("self.kind != 'B' || self.mode != 'a'", Some("mode")),
        (
            "!has(self.ports) || self.ports.all(p, p.name != 'a')",
            Some("name"),
        ),
        ("self.min > 0", None),
        ("self.level != 'a' || self.min > 0 || self.max > 0", None),
        ("self.kind != 'B' || size(self.mode) > 0", None),
        ("self.level != 'b' && self.kind != 'B'", None),
        ("!has(self.mode) || self.mode != 'a'", None),
        ("self.?mode.orValue('') != 'a'", None),
        ("self.mode != 'a'\"}, {rule: \"has(self.mode)", None),
    ] {
        let schema = format!(
            "{{type: object, required: [kind], properties: {{{fields}}}, x-kubernetes-validations: [{{rule: \"{rules}\"}}]}}"
        );
        let found = first(&with_spec(&schema));
        let named = found["message"]
            .as_str()
            .and_then(|message| message.split('`').nth(1));
        assert_eq!(
            (named, found["rule"] == "cel-unguarded-field"),
            (field, field.is_some()),
            "{rules}: {found}"
        );
        if field.is_some() && !rules.contains("oldSelf") {
            let (_, resource) = found["notes"][0]
                .as_str()
                .unwrap()
                .split_once('\n')
                .unwrap();
            let errors = lint(&[("crd.yaml", &with_spec(&schema)), ("a.yaml", resource)]);
            assert!(
                errors[0].starts_with("error resource-rule a.yaml"),
                "{rules}: {resource}"
            );
        }
    }
}

#[test]
fn a_column_is_reported_only_if_it_is_certainly_blank() {
    let spec = "{type: object, properties: {size: {type: integer}, name: {type: string}, free: {type: object, x-kubernetes-preserve-unknown-fields: true}, \
        items: {type: array, items: {type: object, properties: {a: {type: string}}}}}}";
    for (ty, path, help) in [
        ("string", ".spec.size", json!(null)),
        ("date", ".metadata.creationTimestamp", json!(null)),
        ("string", ".spec.free.any.thing", json!(null)),
        ("string", ".spec.items[?(@.a==\"x\")].a", json!(null)),
        ("string", ".spec.Name", json!("did you mean `name`?")),
        (
            "string",
            ".spec.items.a",
            json!("pick an item, as in `.spec.items[0].a`"),
        ),
        (
            "date",
            ".metadata.creationTimeStamp",
            json!("did you mean `creationTimestamp`?"),
        ),
        ("integer", ".spec.name", json!("write `type: string`")),
    ] {
        let column = format!(
            "    additionalPrinterColumns: [{{name: A, type: {ty}, jsonPath: '{path}'}}]\n    subresources:"
        );
        assert_eq!(
            first(&with_spec(spec).replace("    subresources:", &column))["help"],
            help,
            "{path}"
        );
    }
}
