//! Objects that accepted any key, and now prune the unknown ones or have a schema for some.

use super::fields::{FREE_FIELD_TYPED, UNKNOWN_FIELDS_PRUNED, is_loss_of_key};
use super::pair::SchemaPair;
use crate::finding::{At, Findings};
use crdvet_base::wording::{code, series};
use crdvet_kube::admit::ViolationKind;
use crdvet_kube::schema::{Additional, Role, Type, is_meta_field};
use crdvet_yaml::{Map, Node, Value};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    if !pair.old_accepts_other_keys() || is_in_metadata(pair) {
        return;
    }
    // Under `additionalProperties: true` a key stays, but an object under it is emptied.
    let empties_values = pair.new.prunes
        && matches!(pair.new.schema.additional, Additional::Allowed)
        && pair.old.keeps_unknown()
        && !pair.old.schema.has_additional();
    if pair.new_accepts_other_keys() && !empties_values {
        check_newly_typed(pair, out);
    } else {
        report_pruning(pair, out);
    }
}

/// The server decodes `metadata` itself, whatever the schema says of it.
fn is_in_metadata(pair: &SchemaPair<'_, '_>) -> bool {
    pair.ancestry().any(|above| {
        above.site.role == Role::Property("metadata")
            && above.parent.is_some_and(|parent| parent.new.is_resource)
    })
}

fn report_pruning(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old;
    let new = pair.new;
    let change = pair.version_change;
    let crd_starts_pruning = !change.upgrade.old.prunes && change.upgrade.new.prunes;
    let is_change_of_whole_crd =
        crd_starts_pruning && !old.preserves && !old.schema.has_additional();
    if is_change_of_whole_crd && change.has_reported_pruning.replace(true) {
        return;
    }

    let keyword = if old.schema.has_additional() || new.schema.has_additional() {
        "additionalProperties"
    } else {
        PRESERVE
    };
    let mut help =
        format!("write `{PRESERVE}: true`, or make sure that the schema names every field in use");
    let (message, old_label) = if is_change_of_whole_crd {
        let message = format!(
            "{} {} now prunes unknown fields, which the old CRD kept everywhere",
            change.kind, change.version
        );
        (message, "they were kept, under `preserveUnknownFields`")
    } else if old.schema.values().is_some() {
        help = "keep `additionalProperties`, or make the change in a new version".to_owned();
        (
            format!("{} no longer accepts any key", pair.name()),
            "it was a map",
        )
    } else {
        (
            format!("{} no longer keeps unknown fields", pair.name()),
            "they were kept",
        )
    };
    let reported = pair
        .report_keyword(out, &UNKNOWN_FIELDS_PRUNED, keyword, message, old_label)
        .help(help);

    let builder = pair.builder();
    let key = pair.target().unused_keys().next().unwrap_or_default();
    if pair.new_accepts_other_keys() {
        let nested = Value::Map(Map::from_iter([("inner", Node::from("a"))])).into();
        reported.with_example(builder.object_with(pair.target(), &key, nested), &|harm| {
            harm.kind == ViolationKind::UnknownField && harm.path.steps().len() == pair.depth() + 2
        });
    } else {
        let value = builder.sample_field(pair.target(), &key);
        let object = value.and_then(|value| builder.object_with(pair.target(), &key, value));
        reported.with_example(object, &|harm| is_loss_of_key(pair, &key, harm));
    }
}

fn check_newly_typed(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let old = pair.old;
    // Under v1beta1's blanket preserving, a further field of a described object is just a new
    // field.
    let was_free_form = old.preserves || (!old.prunes && old.schema.properties.is_empty());
    if !was_free_form || old.schema.has_additional() {
        return;
    }
    let mut typed = Vec::new();
    for name in pair.added_field_names() {
        let is_meta = old.is_resource && is_meta_field(name);
        if !is_meta
            && let Some(field) = pair.new.schema.property(name)
            && (field.ty != Type::Unset || field.int_or_string)
        {
            typed.push((name, field));
        }
    }
    let Some(&(name, field)) = typed.first() else {
        return;
    };

    let names = series(typed.iter().map(|(name, _)| code(name)), "and");
    let message = format!(
        "{} accepted anything under {names}, and now has a schema there",
        pair.name()
    );
    let of_wrong_type = if field.ty == Type::Boolean {
        "a".into()
    } else {
        Value::Bool(true).into()
    };
    let object = pair
        .builder()
        .object_with(pair.target(), name, of_wrong_type);
    pair.report(out, &FREE_FIELD_TYPED, At::key(field.node), message)
        .old_place(old.at(PRESERVE), "it was free-form")
        .help("check what users have there with `--resources`")
        .with_example(object, &|harm| {
            harm.kind == ViolationKind::Type
                && harm.path.steps().get(pair.depth()..) == Some(&[name.into()])
        });
}
