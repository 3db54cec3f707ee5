//! List types that demand unique items.

use std::collections::HashSet;

use super::SPEC;
use super::pair::Pair;
use super::shape::size_range;
use super::witness::{list, with_field};
use crate::finding::{Findings, declare_rules};
use crdvet_base::wording::{code, series};
use crdvet_kube::schema::{Schema, Type};
use crdvet_yaml::Node;

declare_rules! {
    /// A list's type or map keys now forbid items that could appear together.
    ///
    /// A further map key is no finding, since items that differed before still do.
    UNIQUENESS_REQUIRED = Error "uniqueness-required" in Other(SPEC),
    bad "old: {type: array, items: {type: string}}\nnew: {type: array, items: {type: string}, x-kubernetes-list-type: set}",
    good "old: {type: array, items: {type: string}, x-kubernetes-list-type: set}\nnew: {type: array, items: {type: string}}";
}

const TYPE: &str = "x-kubernetes-list-type";
const KEYS: &str = "x-kubernetes-list-map-keys";

fn keys<'a>(schema: &Schema<'a>) -> HashSet<&'a str> {
    schema.list_map_keys.iter().map(Node::text).collect()
}

pub fn check(pair: &Pair<'_, '_>, out: &mut Findings) {
    let (old, new) = (pair.old.schema, pair.new.schema);
    let (keyword, demand) = match (old.list_type, new.list_type) {
        (Some("set" | "map"), Some("set")) => return,
        (_, Some("set")) => (TYPE, "be unique".to_owned()),
        (_, Some("map")) => (
            KEYS,
            format!(
                "differ in {}",
                series(new.list_map_keys.iter().map(|key| code(key.text())), "or")
            ),
        ),
        _ => return,
    };
    let now = keys(new);
    // The fields in which two old items could differ and still have the same new keys.
    let mut spare: Vec<_> = match (old.list_type, old.items.as_deref()) {
        (Some("map"), _) => old.list_map_keys.iter().map(Node::text).collect(),
        (_, items) => items.into_iter().flat_map(Schema::property_names).collect(),
    };
    spare.retain(|name| !now.contains(name));
    let was_unique = matches!(old.list_type, Some("set" | "map"));
    let most = *size_range(old, |schema| [None, schema.max_items]).end();
    if was_unique && spare.is_empty() || most < 2 || !pair.shares(Type::Array) {
        return;
    }
    let (at, was) = match old.list_type {
        Some("map") => (pair.old.at(KEYS), "the old keys"),
        Some("set") => (pair.old.at(TYPE), "they had only to differ somehow"),
        _ => (pair.old.at(TYPE), "they could repeat"),
    };
    let places = [
        at,
        pair.new.at(if old.list_type == new.list_type {
            KEYS
        } else {
            TYPE
        }),
    ];
    pair.report(
        out,
        &UNIQUENESS_REQUIRED,
        places,
        format!("the items of {} must now {demand}", pair.name()),
        was,
    )
    .help("keep the old list type and keys, or make the change in a new version")
    .show_tighter(clashes(pair, &spare, was_unique), &pair.breaking(keyword));
}

/// Lists whose first two items are equal, or differ only in one of the spare fields.
fn clashes(pair: &Pair<'_, '_>, spare: &[&str], was_unique: bool) -> Vec<Node> {
    let (builder, item_fit) = (pair.builder(), pair.fit().items());
    let Some(item) = builder.sample(item_fit) else {
        return Vec::new();
    };
    let varied = spare.iter().take(8).filter_map(|name| {
        let field = item_fit?.field(name)?;
        let value = builder.sample(Some(field))?;
        let [one, other] = match <[Node; 2]>::try_from(builder.distinct(field, &value, &[], 2)) {
            Ok(values) => values.map(Some),
            Err(_) => [None, Some(value)],
        };
        Some([with_field(&item, name, one), with_field(&item, name, other)])
    });
    let twins = (!was_unique).then(|| [item.clone(), item.clone()]);
    let padded = |[first, second]: [Node; 2]| {
        let mut items = builder.list(pair.fit(), Some(first), 2)?.items().to_vec();
        *items.get_mut(1)? = second;
        Some(list(items))
    };
    twins.into_iter().chain(varied).filter_map(padded).collect()
}
