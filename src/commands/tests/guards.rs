//! `cel-unguarded-field`, where the rest of a rule hides the read for some values.

use serde_json::json;

use super::examples::{crd, lint_text, root, version};
use crdvet_check::settings::Settings;

const FIELDS: &str = "enabled: {type: boolean}, size: {type: integer}, \
    replicas: {type: integer, default: 1}, shards: {type: integer, default: 1}, \
    fixed: {type: integer, default: 1, enum: [1, 3]}, debug: {type: boolean, default: false}, \
    image: {type: string, default: a, maxLength: 20}, tier: {type: string, default: low, enum: [low, high]}, \
    zones: {type: array, default: [], maxItems: 9, items: {type: string}}, \
    labels: {type: object, default: {}, maxProperties: 9, additionalProperties: {type: string}}, \
    tls: {type: object}, legacy: {type: string}";

/// The field that is reported for the rule, if any. The finding's example must be one that the rule
/// fails on.
fn reported_field(rule: &str) -> Option<String> {
    let spec = format!(
        "{{type: object, properties: {{{FIELDS}}}, x-kubernetes-validations: [{{rule: \"{rule}\"}}]}}"
    );
    let crd = crd(json!([version(root(&spec))]));
    let found = lint_text(&format!("{crd:#}"), &Settings::default());
    let finding = found.first()?;
    assert_eq!(finding.rule, "cel-unguarded-field", "{rule}: {found:#?}");

    let (_, resource) = finding.notes[0].split_once('\n').unwrap();
    let with_resource = lint_text(
        &format!("---\n{crd}\n---\n{resource}"),
        &Settings::default(),
    );
    assert!(
        with_resource
            .iter()
            .any(|finding| finding.rule == "resource-rule"),
        "{rule}: {with_resource:#?}"
    );
    finding.message.split('`').nth(1).map(str::to_owned)
}

#[test]
fn a_read_that_other_operands_hide_for_default_values_is_reported() {
    for rule in [
        "!self.enabled || self.replicas % 2 == 1",
        "self.replicas < 100 || !self.enabled",
        "!self.enabled || self.replicas <= self.shards",
        "!self.enabled || !self.debug",
        "!self.enabled || self.tier in ['low']",
        "!self.enabled || !self.image.startsWith('x/')",
        "!self.enabled || size(self.image) < 10",
        "!self.enabled || size(self.zones) <= 2",
        "!self.enabled || size(self.labels) == 0",
        "!self.enabled || self.replicas < 3 || self.shards < 5 || !self.debug",
        "!has(self.tls) || !self.enabled || has(self.legacy)",
        "!(self.enabled && self.replicas > 3)",
        "self.replicas > 3 ? !self.enabled : true",
    ] {
        assert_eq!(reported_field(rule).as_deref(), Some("enabled"), "{rule}");
    }
}

#[test]
fn a_read_that_is_guarded_never_reached_or_meant_to_require_the_field_is_not() {
    for rule in [
        "!has(self.enabled) || !self.enabled || self.replicas % 2 == 1",
        "!self.enabled || self.fixed % 2 == 1",
        "self.enabled || self.replicas % 2 == 1",
        "self.replicas < 3 || self.size > 0",
        "self.size > self.replicas",
    ] {
        assert_eq!(reported_field(rule), None, "{rule}");
    }
}
