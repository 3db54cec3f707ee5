//! The fields of an object: removed, required, no longer preserved, or defaulted differently.

use std::collections::HashSet;

use super::pair::Pair;
use super::required::{newly_required, required_with_new_default, without};
use super::stored::StoredObjectCheck;
use super::witness::{Fit, with_field};
use super::{SPEC, rename_hint};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{code, series};
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::schema::{Additional, Role, Type, is_meta_field};
use crdvet_yaml::{Node, Step, Value};

declare_rules! {
    /// A field was removed.
    ///
    /// The server prunes it from stored objects as it reads them, and `kubectl` rejects manifests that
    /// still set it. A field that `x-kubernetes-preserve-unknown-fields` still covers loses nothing.
    FIELD_REMOVED = Error "field-removed" in Other(SPEC),
    bad "old: {type: object, properties: {size: {type: integer}}}\nnew: {type: object, properties: {replicas: {type: integer}}}",
    good "old: {type: object, properties: {size: {type: integer}}}\nnew: {type: object, properties: {size: {type: integer}, replicas: {type: integer}}}";

    /// A field without a default became required, in an object that existed.
    ///
    /// That includes a required field that lost its default, and the `apiVersion` and `kind` of an object
    /// that became an embedded resource. Between two bundles a new default does not help: OLM validates every
    /// stored object before that default applies, and one that lacks the field blocks the upgrade.
    FIELD_REQUIRED = Error "field-required" in Other(SPEC),
    bad "old: {type: object}\nnew: {type: object, required: [size], properties: {size: {type: integer}}}",
    good "old: {type: object}\nnew: {type: object, required: [size], properties: {size: {type: integer, default: 1}}}";

    /// An object no longer keeps the fields that its schema does not name.
    ///
    /// It lost `x-kubernetes-preserve-unknown-fields` or `additionalProperties`, or the CRD moved from
    /// v1beta1, which kept unknown fields unless told otherwise.
    UNKNOWN_FIELDS_PRUNED = Error "unknown-fields-pruned" in Other(SPEC),
    bad "old: {type: object, x-kubernetes-preserve-unknown-fields: true}\nnew: {type: object}",
    good "old: {type: object}\nnew: {type: object, x-kubernetes-preserve-unknown-fields: true}";

    /// A free-form object gained a schema for some of its fields.
    ///
    /// Resources could hold anything under those names, and now what they hold must fit. It is a warning,
    /// since the schema most often describes what users wrote anyway.
    FREE_FIELD_TYPED = Warning "free-field-typed" in Other(SPEC),
    bad "old: {type: object, x-kubernetes-preserve-unknown-fields: true}\nnew: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {size: {type: integer}}}",
    good "old: {type: object}\nnew: {type: object, properties: {size: {type: integer}}}";

    /// A field's default was changed, added or removed.
    ///
    /// A manifest that leaves the field out now means something else. Stored objects that lack the field
    /// get the new default as soon as they are read. No default and the empty string count as the same.
    DEFAULT_CHANGED = Warning "default-changed" in Other(SPEC),
    bad "old: {type: object, properties: {size: {type: integer, default: 1}}}\nnew: {type: object, properties: {size: {type: integer, default: 3}}}",
    good "old: {type: object}\nnew: {type: object, properties: {size: {type: integer, default: 3}}}";
}

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

pub fn check(pair: &Pair<'_, '_>, out: &mut Findings) {
    check_default(pair, out);
    if pair.shares(Type::Object) {
        check_removed(pair, out);
        check_required(pair, out);
        check_required_with_default(pair, out);
        check_unknown(pair, out);
    }
}

/// Picks the loss or refusal of one key of the pair's object.
fn losing(pair: &Pair<'_, '_>, name: &str) -> impl Fn(&Violation) -> bool + use<> {
    let (depth, last) = (pair.depth(), [Step::from(name)]);
    move |harm| {
        matches!(
            harm.kind,
            ViolationKind::UnknownField | ViolationKind::Denied
        ) && harm.path.steps().get(depth..) == Some(&last)
    }
}

fn added<'a>(pair: &Pair<'_, 'a>) -> impl Iterator<Item = &'a str> {
    pair.new
        .schema
        .property_names()
        .filter(|name| pair.old.schema.property(name).is_none())
}

fn check_removed(pair: &Pair<'_, '_>, out: &mut Findings) {
    let builder = pair.builder();
    let mut candidates = None;
    for name in pair.old_field_names() {
        let Some(old) = pair
            .old_field(name)
            .filter(|_| pair.new_field(name).is_none())
        else {
            continue;
        };
        let object = std::iter::once_with(|| match name {
            "apiVersion" | "kind" if pair.old.is_resource => builder.object(pair.fit(), None, 0),
            _ => {
                let value = builder.sample(Some(Fit {
                    old: old.schema,
                    new: None,
                }))?;
                builder.object(pair.fit(), Some((name, value)), 0)
            }
        });
        let places = [
            At::key(old.written),
            At::Missing(pair.new.written.id(), name.into()),
        ];
        let hint = rename_hint(
            name,
            candidates.get_or_insert_with(|| added(pair).collect::<Vec<_>>()),
        );
        pair.report(
            out,
            &FIELD_REMOVED,
            places,
            format!("{} was removed", pair.field_name(name)),
            "it was here",
        )
        .help(format!(
            "keep the field{hint} and mark it as deprecated, or remove it only in a new version"
        ))
        .show(object.flatten(), &losing(pair, name));
    }
}

fn check_required(pair: &Pair<'_, '_>, out: &mut Findings) {
    let old = pair.old.schema;
    if pair.new.is_resource && !pair.old.is_resource {
        let message = format!(
            "{} is now an embedded resource, so it needs a valid `apiVersion` and `kind`",
            pair.name()
        );
        let objects = without(pair, "kind").chain(pair.builder().object(
            pair.fit(),
            Some(("kind", "".into())),
            0,
        ));
        pair.report(
            out,
            &FIELD_REQUIRED,
            pair.places("x-kubernetes-embedded-resource"),
            message,
            "it was a plain object",
        )
        .help("leave it a plain object, or make the change in a new version")
        .show(objects, &|harm| {
            matches!(
                harm.kind,
                ViolationKind::Metadata | ViolationKind::Required(_)
            ) && harm.path.steps().len() >= pair.depth()
        });
    }
    let was_listed: HashSet<_> = old.required.iter().map(Node::text).collect();
    let help = if pair.version_change.stored_object_check == StoredObjectCheck::BlocksUpgrade {
        "make it optional; it may have a `default`, but a default does not satisfy `required` when OLM upgrades"
    } else {
        "make it optional, or give it a `default`"
    };
    for entry in newly_required(pair) {
        let name = entry.text();
        let (at, change, was) = match old.property(name) {
            Some(field) if was_listed.contains(name) => (
                At::field(field.node, "default"),
                "is required and lost its default",
                "the default was here",
            ),
            Some(field) => (At::key(field.node), "is now required", "it was optional"),
            None => (
                pair.old.at("required"),
                "is new and required",
                "the object had no such field",
            ),
        };
        pair.report(
            out,
            &FIELD_REQUIRED,
            [at, entry.into()],
            format!("{} {change}", pair.field_name(name)),
            was,
        )
        .help(help)
        .show_tighter(without(pair, name), &|harm| {
            harm.keyword == Some(entry.id())
        });
    }
}

/// The API server fills in a new default as it reads a stored object, but OLM reads it through the old CRD.
fn check_required_with_default(pair: &Pair<'_, '_>, out: &mut Findings) {
    if pair.version_change.stored_object_check != StoredObjectCheck::BlocksUpgrade {
        return;
    }
    for entry in required_with_new_default(pair) {
        let name = entry.text();
        let (old_place, old_label) = match pair.old.schema.property(name) {
            Some(field) => (At::key(field.node), "it was optional"),
            None => (pair.old.at("required"), "the object had no such field"),
        };
        let message = format!(
            "{} is now required, and a stored object that lacks it blocks OLM's upgrade",
            pair.field_name(name)
        );
        pair.report(out, &FIELD_REQUIRED, [old_place, entry.into()], message, old_label)
            .help("keep the `default` and make the field optional; a later release can require it")
            .note("OLM validates every stored object against the new schema before the new default applies");
    }
}

fn check_unknown(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old, pair.new);
    let is_in_metadata = pair.ancestry().any(|above| {
        above.site.role == Role::Property("metadata")
            && above.parent.is_some_and(|holder| holder.new.is_resource)
    });
    let [accepted, accepts] = pair.accepts_other_keys();
    if !accepted || is_in_metadata {
        return;
    }
    let key = pair.fit().free_keys().next().unwrap_or_default();
    let holding = |value| pair.builder().object(pair.fit(), Some((&key, value)), 0);
    // Under `additionalProperties: true` a key stays, but an object under it is emptied.
    let is_emptied = new.prunes
        && matches!(new.schema.additional, Additional::Allowed)
        && old.keeps_unknown()
        && !old.schema.has_additional();
    if accepts && !is_emptied {
        return check_typed(pair, out);
    }
    let is_whole_crd = !pair.version_change.upgrade.old.prunes
        && pair.version_change.upgrade.new.prunes
        && !old.preserves
        && !old.schema.has_additional();
    if is_whole_crd && pair.version_change.has_reported_pruning.replace(true) {
        return;
    }
    let keyword = if old.schema.has_additional() || new.schema.has_additional() {
        "additionalProperties"
    } else {
        PRESERVE
    };
    let (message, was) = match old.schema.values() {
        _ if is_whole_crd => {
            let (kind, version) = (pair.version_change.kind, pair.version_change.version);
            (
                format!(
                    "{kind} {version} now prunes unknown fields, which the old CRD kept everywhere"
                ),
                "they were kept, under `preserveUnknownFields`",
            )
        }
        Some(_) => (
            format!("{} no longer accepts any key", pair.name()),
            "it was a map",
        ),
        None => (
            format!("{} no longer keeps unknown fields", pair.name()),
            "they were kept",
        ),
    };
    let help = match old.schema.values() {
        Some(_) => "keep `additionalProperties`, or make the change in a new version".to_owned(),
        None => format!(
            "write `{PRESERVE}: true`, or make sure that the schema names every field in use"
        ),
    };
    let change = pair
        .report(
            out,
            &UNKNOWN_FIELDS_PRUNED,
            pair.places(keyword),
            message,
            was,
        )
        .help(help);
    if accepts {
        let nested = with_field(&Value::Null.into(), "inner", Some("a".into()));
        change.show(holding(nested), &|harm| {
            harm.kind == ViolationKind::UnknownField && harm.path.steps().len() == pair.depth() + 2
        });
    } else {
        change.show(
            pair.builder()
                .sample(pair.fit().field(&key))
                .and_then(holding),
            &losing(pair, &key),
        );
    }
}

fn check_typed(pair: &Pair<'_, '_>, out: &mut Findings) {
    let old = pair.old;
    // Under v1beta1's blanket preserving, a further field of a described object is just a new field.
    let was_free = old.preserves || !old.prunes && old.schema.properties.is_empty();
    if !was_free || old.schema.has_additional() {
        return;
    }
    let typed: Vec<_> = added(pair)
        .filter(|name| !old.is_resource || !is_meta_field(name))
        .filter_map(|name| Some((name, pair.new.schema.property(name)?)))
        .filter(|(_, field)| field.ty != Type::Unset || field.int_or_string)
        .collect();
    let Some(&(name, field)) = typed.first() else {
        return;
    };
    let names = series(typed.iter().map(|(name, _)| code(name)), "and");
    let wrong_type = if field.ty == Type::Boolean {
        "a".into()
    } else {
        Value::Bool(true).into()
    };
    let message = format!(
        "{} accepted anything under {names}, and now has a schema there",
        pair.name()
    );
    pair.report(
        out,
        &FREE_FIELD_TYPED,
        [old.at(PRESERVE), At::key(field.node)],
        message,
        "it was free-form",
    )
    .help("check what users have there with `--resources`")
    .show(
        pair.builder()
            .object(pair.fit(), Some((name, wrong_type)), 0),
        &|harm| {
            harm.kind == ViolationKind::Type
                && harm.path.steps().get(pair.depth()..) == Some(&[name.into()])
        },
    );
}

fn check_default(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old.schema.default, pair.new.schema.default);
    // Go reads an absent string as the empty one. Kubernetes' own types gained this default on every `name`.
    if [old, new]
        .into_iter()
        .flatten()
        .all(|default| default.as_str() == Some(""))
    {
        return;
    }
    if old == new
        || !pair.old.is_written()
        || !pair
            .old_kinds()
            .into_iter()
            .any(|kind| pair.new_accepts(kind))
    {
        return;
    }
    if let (Role::Property(name), Some(parent)) = (pair.site.role, pair.parent) {
        // Every old resource has the field, or `field-required` reports the loss.
        if old.is_none() && parent.old.schema.requires(name)
            || new.is_none() && parent.new.schema.requires(name)
        {
            return;
        }
    }
    let shown = |default: &Node| code(default.unquoted());
    let change = match (old, new) {
        (Some(old), Some(new)) => format!("now defaults to {}, not {}", shown(new), shown(old)),
        (Some(old), None) => format!("no longer defaults to {}", shown(old)),
        (None, _) => format!("now defaults to {}", new.map(shown).unwrap_or_default()),
    };
    let was = if old.is_some() {
        "the old default"
    } else {
        "it had no default"
    };
    pair.report(
        out,
        &DEFAULT_CHANGED,
        pair.places("default"),
        format!("{} {change}", pair.name()),
        was,
    )
    .help("make sure that resources which leave the field out still get what they got before");
}
