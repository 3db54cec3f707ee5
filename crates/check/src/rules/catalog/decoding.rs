//! Values that opm's decoder rejects, and keys that it drops.

use super::BLOBS;
use crate::catalog::decode::{self, field, items, text};
use crate::catalog::shape::{self, Fields, Shape};
use crate::catalog::{BUNDLE, OBJECT};
use crate::finding::{At, Doubt, Findings, declare_rules};
use crdvet_base::wording::{Help, closest, code, did_you_mean, is_one_typo_from, is_sure_typo};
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
    if text(root, "schema") != BUNDLE {
        return;
    }
    for property in items(root, "properties") {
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

/// Looks up the shape that the value under `key` names, and warns if that is a misspelt name.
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

/// Checks the value of an `olm.bundle.object`. Returns whether nothing in it is left to check,
/// which is usual and spares decoding its base64 a second time.
fn check_object(value: &Node, out: &mut Findings) -> bool {
    let Some(data) = field(value, "data") else {
        return false;
    };
    let Some(bytes) = decode::bytes(data) else {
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

/// Says what a value must be, if it does not have the shape. What is inside it is not looked at.
fn expected_type(node: &Node, shape: Shape) -> Option<&'static str> {
    let (fits, expected) = match shape {
        Shape::Any => return None,
        Shape::Text => (node.as_str().is_some(), "a string"),
        Shape::Bool => (node.as_bool().is_some(), "`true` or `false`"),
        Shape::Int32 => {
            let fits = decode::integer(node).is_some_and(|number| i32::try_from(number).is_ok());
            (fits, "a whole number of 32 bits")
        }
        Shape::Int64 => (decode::integer(node).is_some(), "a whole number"),
        Shape::Bytes => (decode::bytes(node).is_some(), "base64, padded with `=`"),
        Shape::List(_) => (node.as_list().is_some(), "a list"),
        Shape::TextMap | Shape::Object(_) => (node.as_map().is_some(), "an object"),
    };
    if fits || node.is_null() {
        return None;
    }
    Some(expected)
}

/// Checks a value and all that is in it. `key` is the value's key, or empty for an item of a list.
fn check_value(node: &Node, shape: Shape, key: &str, out: &mut Findings) {
    if let Some(expected) = expected_type(node, shape) {
        report_wrong_type(node, shape, key, expected, out);
        return;
    }
    match shape {
        Shape::List(item_shape) => {
            for item in node.items() {
                check_value(item, *item_shape, "", out);
            }
        }
        Shape::TextMap => {
            for entry in node.entries() {
                check_value(&entry.value, Shape::Text, &entry.key, out);
            }
        }
        Shape::Object(fields) => {
            for entry in node.entries() {
                check_key(node, entry, fields, out);
            }
        }
        _ => {}
    }
}

fn report_wrong_type(node: &Node, shape: Shape, key: &str, expected: &str, out: &mut Findings) {
    let subject = if key.is_empty() {
        "this item".to_owned()
    } else {
        code(key)
    };
    let is_scalar = node.as_list().is_none() && node.as_map().is_none();
    let help = match shape {
        Shape::Text if is_scalar => Help::quote(),
        Shape::List(_) => "start each item with `- `, or put `[` and `]` around them".into(),
        Shape::Object(fields) => {
            let keys: Vec<_> = fields.iter().map(|(key, _)| code(key)).collect();
            format!(
                "write an object; its keys are {}",
                crdvet_base::wording::series(keys, "and")
            )
            .into()
        }
        _ => format!("write {expected}").into(),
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
        check_value(&entry.value, *shape, &entry.key, out);
        return;
    }
    // Looking for the key that was meant takes a pass over the object, so a huge one is left alone.
    const KEYS: usize = 100;
    if out.wants(&[&CATALOG_MISSPELT_KEY])
        && object.entries().len() <= KEYS
        && let Some(meant) = closest(&entry.key, fields.iter().map(|(known, _)| *known))
        && field(object, meant).is_none()
    {
        let is_sure = is_sure_typo(&entry.key, meant, fields.iter().map(|(known, _)| *known));
        out.add(
            &CATALOG_MISSPELT_KEY,
            At::key(&entry.value),
            format!("opm drops the key {}", code(&entry.key)),
        )
        .help(did_you_mean(&entry.key, meant).sure_if(is_sure));
    }
}
