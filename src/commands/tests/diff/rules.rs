//! Changes to CEL rules.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::changes::assert_patches;
use super::{extra, findings, run, with_definition, with_spec};
use crdvet_base::kube::KubeVersion;
use crdvet_check::settings::Settings;
use crdvet_kube::admit::Endpoint;
use crdvet_kube::admit::Write::Create;
use crdvet_yaml::testing::node;

const FIELDS: &str = "
mode: {type: string, enum: [a, b, c]}
level: {type: integer, maximum: 100}
name: {type: string, maxLength: 20}
ports:
  type: array
  maxItems: 4
  items: {type: object, properties: {port: {type: integer}, host: {type: string, maxLength: 9}}}";

/// A `spec` with those rules, which `;` separates. One that starts with `?` has `optionalOldSelf`.
fn with_rules(rules: &str) -> Value {
    let entry = |rule: &str| match rule.strip_prefix('?') {
        Some(rule) => json!({"rule": rule, "optionalOldSelf": true}),
        None => json!({"rule": rule}),
    };
    let rules: Vec<_> = rules.split_terminator(';').map(entry).collect();
    with_spec(
        json!({"type": "object", "properties": node(FIELDS).to_json(), "x-kubernetes-validations": rules}),
    )
}

#[test]
fn a_looser_rule_is_silent_and_the_way_back_is_not() {
    let looser = [
        [
            "self.mode == 'a' ? self.level > 1 : true",
            "has(self.mode) && self.mode == 'a' ? self.level > 1 : true",
        ],
        [
            "self.name.startsWith('a')",
            "!has(self.name) || self.name.startsWith('a')",
        ],
        ["self.level < 5", "self.?level.orValue(0) < 5"],
        ["self.level < 5", "self.level <= 7"],
        ["size(self.ports) == 1", "self.ports.size() > 0"],
        ["self.mode == 'a'", "self.mode in ['b', 'a']"],
        [
            "self.level < size(self.name)",
            "size(self.name) >= self.level",
        ],
        [
            "self.ports.all(p, p.port > 0)",
            "self.ports.all(q, !has(q.port) || q.port > 0)",
        ],
        [
            "self.ports.exists(p, p.port == 80)",
            "self.ports.exists(p, p.port >= 80)",
        ],
        [
            "self.ports.all(a, self.ports.exists_one(b, a.port == b.port))",
            "self.ports.all(a, !has(a.port) || self.ports.exists_one(b, has(b.port) && a.port == b.port))",
        ],
        [
            "self.ports.filter(p, p.host == 'a').size() <= 1",
            "self.ports.filter(p, has(p.host) && p.host == 'a').size() <= 2",
        ],
        [
            "self.level == oldSelf.level",
            "!has(oldSelf.level) || self.level >= oldSelf.level",
        ],
    ];
    assert_patches(
        with_rules,
        &looser.map(|[old, new]| [old, new, "", "rule-changed"]),
    );
}

#[test]
fn another_spelling_is_silent() {
    let same = [
        [
            "self.level > 1 && self.name != ''",
            "self.name != \"\";self.level >= 2 // why",
        ],
        [
            "!(has(self.mode) && has(self.name))",
            "has(self.mode) ? !has(self.name) : true",
        ],
        [
            "self.ports.all(p, p.port != 1)",
            "!self.ports.exists(p, p.port == 1)",
        ],
        ["", "!has(self.level) || self.level < 200"],
        ["", "self.?name.orValue('').size() <= 20"],
        [
            "",
            "has(self.mode) == has(oldSelf.mode) || has(self.mode) || has(oldSelf.mode)",
        ],
    ];
    assert_patches(with_rules, &same.map(|[old, new]| [old, new, "", ""]));
}

#[test]
fn a_transition_rule_is_shown_by_an_update() {
    let immutable = "!has(oldSelf.mode) || has(self.mode) && self.mode == oldSelf.mode";
    assert_patches(
        with_rules,
        &[
            ["", immutable, "rule-changed", ""],
            [
                "self.level >= oldSelf.level",
                "self.level <= oldSelf.level",
                "rule-changed",
                "rule-changed",
            ],
            [
                "",
                "?!oldSelf.hasValue() || has(oldSelf.value().name) == has(self.name)",
                "rule-changed",
                "",
            ],
            // It held only on updates, and now holds on creates too.
            [
                "self.level > 1 && self == oldSelf",
                "self.level > 1",
                "rule-changed",
                "?rule-changed",
            ],
        ],
    );
    let found = run(
        &with_rules(""),
        &with_rules(immutable),
        None,
        &Settings::default(),
    );
    let pair = extra(&found[0], "updateWitness").unwrap();
    assert_ne!(pair["old"]["spec"]["mode"], pair["new"]["spec"]["mode"]);
}

#[test]
fn a_rule_about_a_new_field_is_silent() {
    for rule in [
        "self.?added.orValue([]).all(x, x > 0)",
        "self.?added.optMap(x, size(x) > 1).orValue(true)",
        "self.?added == oldSelf.?added",
        "?!oldSelf.hasValue() || has(oldSelf.value().added) == has(self.added)",
        "!has(self.ports) || self.ports.all(p, !has(p.added) || has(p.host))",
        "!has(self.ports) || size(self.ports.filter(p, has(p.added))) <= 1",
    ] {
        let mut new = with_rules(rule);
        let fields = &mut new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
            ["properties"];
        fields["added"] = json!({"type": "array", "maxItems": 3, "items": {"type": "integer"}});
        fields["ports"]["items"]["properties"]["added"] = json!({"type": "integer"});
        assert_eq!(findings(&with_rules(""), &new), "", "{rule}");
    }
}

#[test]
fn a_changed_rule_is_shown_beside_the_one_it_came_from() {
    let old = with_rules("self.level > 1;self.name.startsWith('a');self.mode != 'c'");
    let new = with_rules("self.name.startsWith('ab');size(self.ports) == 2;self.level > 2");
    let found = run(&old, &new, None, &Settings::default());
    let from = |found: &crdvet_check::finding::Diagnostic| {
        let pointer = found.related[0].place.pointer.as_deref().unwrap();
        old.pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or("none")
            .to_owned()
    };
    assert_eq!(
        found.iter().map(from).collect::<Vec<_>>(),
        ["self.name.startsWith('a')", "none", "self.level > 1"]
    );
}

fn conditions(atoms: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::sample::select(atoms)
        .prop_map(String::from)
        .prop_recursive(2, 5, 2, |inner| {
            (0..6, inner.clone(), inner.clone(), inner).prop_map(|(form, a, b, c)| match form {
                0 => format!("({a} && {b})"),
                1 | 2 => format!("({a} || {b})"),
                3 => format!("!({a})"),
                4 => format!("(({a}) == ({b}))"),
                _ => format!("({a} ? {b} : {c})"),
            })
        })
}

/// Two rules of one outline, so that one often follows from the other.
fn rule_pairs() -> impl Strategy<Value = [String; 2]> {
    let of_spec = &[
        "has(self.level)",
        "self.level > 1",
        "self.level <= 2",
        "self.?mode.orValue('a') == 'a'",
        "self.mode != 'b'",
    ];
    let of_port = &[
        "has(p.port)",
        "p.port == 1",
        "p.port < 2",
        "p.port == self.level",
        "has(self.level)",
    ];
    let outlines = [
        "self.ports.all(p, _)",
        "!self.ports.exists(p, _)",
        "self.ports.exists(p, _)",
        "self.ports.exists_one(p, _)",
        "size(self.ports.filter(p, _)) < 2",
    ];
    let edited = |atoms| {
        (
            conditions(atoms),
            conditions(atoms),
            prop::sample::select(&["", "||", "&&"][..]),
        )
            .prop_map(|(a, b, join)| {
                [
                    if join.is_empty() {
                        b
                    } else {
                        format!("({b} {join} {a})")
                    },
                    a,
                ]
            })
    };
    let in_macro = (edited(of_port), prop::sample::select(outlines.to_vec()));
    prop_oneof![
        edited(of_spec),
        in_macro.prop_map(
            |(bodies, outline)| bodies.map(|body| outline.replace(", _", &format!(", {body}")))
        ),
    ]
}

/// For each of a set of small resources, whether the CRD accepts it.
fn verdicts(crd: &Value) -> Vec<bool> {
    let ports = [
        "",
        "ports: []",
        "ports: [{}]",
        "ports: [{port: 1}]",
        "ports: [{port: 2}, {}]",
        "ports: [{port: 1}, {port: 0}]",
        "ports: [{port: 2}, {port: 3}]",
    ];
    let levels = ["", "level: 1,", "level: 2,", "level: 3,"];
    let scalars = levels
        .iter()
        .flat_map(|level| ["", "mode: a,", "mode: b,"].map(|mode| format!("{level}{mode}")));
    let specs = scalars.flat_map(|fields| {
        ports.map(|ports| format!("{{metadata: {{name: a}}, spec: {{{fields}{ports}}}}}"))
    });
    with_definition(crd, "v1", |definition| {
        let rules = std::sync::OnceLock::new();
        let endpoint = Endpoint {
            rules: Some(&rules),
            ..Endpoint::new(definition, KubeVersion::DEFAULT)
        };
        specs
            .map(|spec| endpoint.write(&node(&spec), Create).violations.is_empty())
            .collect()
    })
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_rule_that_rejects_more_is_never_silent(rules in rule_pairs()) {
        let crds = rules.clone().map(|rule| with_rules(&rule));
        let accepted = crds.each_ref().map(verdicts);
        for (old, new) in [(0, 1), (1, 0)] {
            let breaks = accepted[old].iter().zip(&accepted[new]).any(|(&before, &now)| before && !now);
            prop_assert!(!breaks || !findings(&crds[old], &crds[new]).is_empty(), "{:?}", rules);
        }
    }
}
