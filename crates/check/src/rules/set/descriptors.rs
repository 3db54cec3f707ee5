//! A descriptor of the CSV that just misses the field which it describes.

use std::collections::HashMap;

use super::write_instead;
use crate::bundle::Csv;
use crate::bundle::fields::{field, items, text};
use crate::finding::{At, Findings, declare_rules};
use crate::rules::bundle::{BundledCrd, CSV};
use crate::set::is_typo_of;
use crdvet_base::wording::code;
use crdvet_kube::schema::Schema;
use crdvet_yaml::Node;

declare_rules! {
    /// The path of a `specDescriptor` or a `statusDescriptor` just misses a field of its CRD.
    ///
    /// The console then leaves the field without its name and its control. A path starts inside `spec` or
    /// `status`.
    DESCRIPTOR_PATH = Warning "descriptor-path" in Other(CSV),
    bad "spec:\n  customresourcedefinitions:\n    owned:\n    - name: widgets.example.com\n      kind: Widget\n      version: v1\n      specDescriptors: [{path: spec.replicas}]",
    good "spec:\n  customresourcedefinitions:\n    owned:\n    - name: widgets.example.com\n      kind: Widget\n      version: v1\n      specDescriptors: [{path: replicas}]";
}

/// A key that an object lacks is compared with so many of its fields.
const MOST_COMPARED_FIELDS: usize = 300;

pub fn check(csv: Csv<'_>, crds: &[BundledCrd<'_>], out: &mut Findings) {
    let by_name: HashMap<_, _> = crds
        .iter()
        .filter(|crd| !crd.is_broken)
        .map(|crd| (crd.model.name, &crd.model))
        .collect();
    for entry in csv.owned_crds() {
        let Some(crd) = by_name.get(text(entry, "name")) else {
            continue;
        };
        let Some(root) = crd
            .version(text(entry, "version"))
            .and_then(|version| crd.schema(version))
        else {
            continue;
        };
        for (list, part) in [("specDescriptors", "spec"), ("statusDescriptors", "status")] {
            let Some(schema) = root.property(part) else {
                continue;
            };
            for path in items(entry, list)
                .iter()
                .filter_map(|descriptor| field(descriptor, "path"))
            {
                check_path(path, part, schema, out);
            }
        }
    }
}

fn check_path(path: &Node, part: &str, schema: &Schema<'_>, out: &mut Findings) {
    let written = path.text();
    let Some((meant, found)) = follow(written, schema).or_else(|| {
        let inside = written.strip_prefix(part)?.strip_prefix('.')?;
        follow(inside, schema)
    }) else {
        return;
    };
    if meant == written {
        return;
    }
    let message = format!(
        "`{part}` has no field {}, so this descriptor describes nothing",
        code(written)
    );
    out.add(&DESCRIPTOR_PATH, path, message)
        .related(At::key(found.node), "this field is there")
        .help(write_instead(path, &meant));
}

/// Follows a path such as `rules[0].name`. Returns it with each slip corrected, and the schema that it
/// ends at, or None if it leads to a field that resembles none.
fn follow<'s, 'a>(path: &str, mut schema: &'s Schema<'a>) -> Option<(String, &'s Schema<'a>)> {
    let mut corrected = Vec::new();
    let mut is_free_form = false;
    for step in path.split('.') {
        let (key, indexes) = step.split_at(step.find('[').unwrap_or(step.len()));
        let is_index = key.parse::<usize>().is_ok();
        // A path may leave out the index of a list.
        while let Some(item) = &schema.items {
            schema = item;
        }
        is_free_form |= schema.property(key).is_none()
            && (schema.preserve_unknown_fields
                || schema.has_additional()
                || schema.properties.is_empty());
        if is_index || is_free_form {
            corrected.push(step.to_owned());
            continue;
        }
        let mut name = key;
        if schema.property(key).is_none() {
            let mut names = schema.property_names().take(MOST_COMPARED_FIELDS);
            name = names.find(|name| name.eq_ignore_ascii_case(key) || is_typo_of(key, name))?;
        }
        schema = schema.property(name)?;
        corrected.push(format!("{name}{indexes}"));
    }
    Some((corrected.join("."), schema))
}
