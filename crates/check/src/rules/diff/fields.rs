//! The rules about the fields of an object, and the check for those that were removed.

use super::pair::SchemaPair;
use super::schema_side::SchemaSide;
use super::{SPEC, defaults, free_form, required};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{closest, code};
use crdvet_kube::admit::{Violation, ViolationKind};
use crdvet_kube::samples::SampleTarget;
use crdvet_kube::schema::Type;
use crdvet_yaml::{Node, Step};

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

pub fn check(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    defaults::check(pair, out);
    if pair.both_accept(Type::Object) {
        check_removed(pair, out);
        required::check(pair, out);
        free_form::check(pair, out);
    }
}

/// Whether the harm is that this key of the pair's object is pruned or rejected.
pub fn is_loss_of_key(pair: &SchemaPair<'_, '_>, key: &str, harm: &Violation) -> bool {
    matches!(
        harm.kind,
        ViolationKind::UnknownField | ViolationKind::Denied
    ) && harm.path.steps().get(pair.depth()..) == Some(&[Step::from(key)])
}

fn check_removed(pair: &SchemaPair<'_, '_>, out: &mut Findings) {
    let added = pair.added_field_names();
    for name in pair.old_field_names() {
        let (Some(old), None) = (pair.old_field(name), pair.new_field(name)) else {
            continue;
        };
        // An added field with a similar name is likely the same field, renamed.
        let beside = match closest(name, added.iter().copied()) {
            Some(new_name) => format!(" beside {}", code(new_name)),
            None => String::new(),
        };
        // The object is built only if an example is looked for, which a schema with many removals
        // runs out of.
        let object = std::iter::once_with(|| object_with_field(pair, name, old)).flatten();
        let message = format!("{} was removed", pair.field_name(name));
        pair.report(
            out,
            &FIELD_REMOVED,
            At::Missing(pair.new.written.id(), name.into()),
            message,
        )
        .old_place(At::key(old.written), "it was here")
        .help(format!(
            "keep the field{beside} and mark it as deprecated, or remove it only in a new version"
        ))
        .with_example(object, &|harm| is_loss_of_key(pair, name, harm));
    }
}

fn object_with_field(
    pair: &SchemaPair<'_, '_>,
    name: &str,
    field: SchemaSide<'_, '_>,
) -> Option<Node> {
    let builder = pair.builder();
    // The plainest embedded resource has these two already.
    if pair.old.is_resource && matches!(name, "apiVersion" | "kind") {
        return builder.object(pair.target(), 0);
    }
    let value = builder.sample(SampleTarget::of(field.schema))?;
    builder.object_with(pair.target(), name, value)
}
