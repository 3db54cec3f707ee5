//! Values that opm's decoder rejects, and keys that it drops.

use super::BLOBS;
use crate::catalog::decode::{self, field, items, text};
use crate::catalog::shape::{self, Fields, Shape};
use crate::catalog::{BUNDLE, OBJECT};
use crate::finding::{At, Doubt, Findings, declare_rules};
use crdvet_base::wording::{closest, code, did_you_mean, is_one_typo_from};
use crdvet_yaml::{self as document, Entry, Node};

declare_rules! {
    /// A value in a catalog has the wrong type.
    ///
    /// opm decodes OLM's blobs, and the bundle properties that it knows, into Go types. An icon and an
    /// `olm.bundle.object` must be base64, and the latter must hold JSON or YAML.
    CATALOG_FIELD_TYPE = Error "catalog-field-type" in Other(BLOBS),
    bad "schema: olm.package\nname: lamp\ndescription: [A lamp]",
    good "schema: olm.package\nname: lamp\ndescription: A lamp";

    /// A key, schema or property type in a catalog is a typo away from one that opm knows.
    ///
    /// opm drops an unknown key without a word, and takes an unknown schema or type for someone else's.
    /// Letter case makes no difference in a key.
    CATALOG_MISSPELT_KEY = Warning "catalog-misspelt-key" in Other(BLOBS),
    bad "schema: olm.package\nname: lamp\ndescripton: A lamp",
    good "schema: olm.package\nname: lamp\ndescription: A lamp";
}

pub fn check(root: &Node, out: &mut Findings) {
    let Some(shape) = shape_named(root, "schema", shape::BLOBS, out) else {
        return;
    };
    check_value(root, shape, "the blob", out);
    for property in items(root, "properties")
        .iter()
        .filter(|_| text(root, "schema") == BUNDLE)
    {
        let shape = shape_named(property, "type", shape::PROPERTY_VALUES, out);
        let Some((shape, value)) = shape.zip(field(property, "value")) else {
            continue;
        };
        let is_checked = text(property, "type") == OBJECT && check_object(value, out);
        if !is_checked {
            check_value(value, shape, "value", out);
        }
    }
}

fn shape_named(object: &Node, key: &str, table: Fields, out: &mut Findings) -> Option<Shape> {
    let name = field(object, key)?;
    let shape = shape::find(table, name.text());
    if shape.is_none()
        && let Some((meant, _)) = table
            .iter()
            .find(|(known, _)| is_one_typo_from(name.text(), known))
    {
        out.add(
            &CATALOG_MISSPELT_KEY,
            name,
            format!("opm does not know the {key} {}", code(name.text())),
        )
        .help(did_you_mean(name.text(), meant));
    }
    shape
}

/// Whether the value is all checked. In the usual case it is, and its base64 is decoded only once.
fn check_object(value: &Node, out: &mut Findings) -> bool {
    let Some((data, bytes)) = field(value, "data").and_then(|it| Some((it, decode::bytes(it)?)))
    else {
        return false;
    };
    // opm takes what starts like JSON on trust, and reads only the first document of YAML.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        let file = document::File::parse("", bytes);
        let first_end = file
            .documents
            .first()
            .map_or(u32::MAX, |first| first.extent.end);
        if let Some(error) = file
            .errors
            .iter()
            .find(|error| error.lost.start < first_end)
        {
            let message = format!("`data` decodes to neither JSON nor YAML: {}", error.message);
            out.add(&CATALOG_FIELD_TYPE, data, message)
                .help("render the bundle again with `opm render`");
        }
    }
    value.entries().len() == 1
}

/// `key` is the nearest one above the value.
fn check_value(node: &Node, shape: Shape, key: &str, out: &mut Findings) {
    let expected = match shape {
        _ if node.is_null() => return,
        Shape::Text if node.as_str().is_none() => "a string",
        Shape::Bool if node.as_bool().is_none() => "`true` or `false`",
        Shape::Integer(bits)
            if decode::integer(node).is_none_or(|it| !matches!(it >> (bits - 1), 0 | -1)) =>
        {
            if bits == 32 {
                "a whole number of 32 bits"
            } else {
                "a whole number"
            }
        }
        Shape::Bytes if decode::bytes(node).is_none() => "base64, padded with `=`",
        Shape::List(_) if node.as_list().is_none() => "a list",
        Shape::TextMap | Shape::Object(_) if node.as_map().is_none() => "an object",
        Shape::List(item) => {
            return node
                .items()
                .iter()
                .for_each(|it| check_value(it, *item, "", out));
        }
        Shape::TextMap => {
            return node
                .entries()
                .iter()
                .for_each(|it| check_value(&it.value, Shape::Text, &it.key, out));
        }
        Shape::Object(fields) => {
            return node
                .entries()
                .iter()
                .for_each(|it| check_key(node, it, fields, out));
        }
        _ => return,
    };
    let subject = if key.is_empty() {
        "this item".to_owned()
    } else {
        code(key)
    };
    let is_scalar = node.as_list().is_none() && node.as_map().is_none();
    let help = match shape {
        Shape::Text if is_scalar => "put it in quotes".to_owned(),
        Shape::List(_) => "start each item with `- `, or put `[` and `]` around them".to_owned(),
        Shape::Object(fields) => {
            let keys: Vec<_> = fields.iter().map(|(key, _)| code(key)).collect();
            format!(
                "write an object; its keys are {}",
                crdvet_base::wording::series(keys, "and")
            )
        }
        _ => format!("write {expected}"),
    };
    out.add(
        &CATALOG_FIELD_TYPE,
        node,
        format!("{subject} must be {expected}, not {}", node.describe()),
    )
    .help(help);
    out.doubt(node, Doubt::Undecodable);
}

fn check_key(object: &Node, entry: &Entry, fields: Fields, out: &mut Findings) {
    if let Some((_, shape)) = fields
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(&entry.key))
    {
        return check_value(&entry.value, *shape, &entry.key, out);
    }
    // Each look for the key that was meant takes a pass over the object.
    const KEYS: usize = 100;
    if out.wants(&[&CATALOG_MISSPELT_KEY])
        && object.entries().len() <= KEYS
        && let Some(meant) = closest(&entry.key, fields.iter().map(|(known, _)| *known))
        && field(object, meant).is_none()
    {
        out.add(
            &CATALOG_MISSPELT_KEY,
            At::key(&entry.value),
            format!("opm drops the key {}", code(&entry.key)),
        )
        .help(did_you_mean(&entry.key, meant));
    }
}
