//! Walks the old and the new schema of a version side by side, wherever an old resource could hold
//! a value.

use super::pair::{SchemaPair, VersionChange};
use super::schema_side::{ImpliedSchemas, SchemaSide};
use crdvet_kube::schema::{Role, Site, Type};
use crdvet_yaml::Node;

/// Parents are visited before their children. The root comes last, so that what is reported only
/// once for a version gets a failing example in `spec`.
pub fn walk<'a>(
    change: &VersionChange<'_, 'a>,
    old_version: &'a Node,
    new_version: &'a Node,
    visit: &mut impl FnMut(&SchemaPair<'_, 'a>),
) {
    let Some(implied) = ImpliedSchemas::read() else {
        return;
    };
    let old = SchemaSide::root(change.upgrade.old, old_version, &implied);
    let new = SchemaSide::root(change.upgrade.new, new_version, &implied);
    let site = Site {
        schema: new.schema,
        role: Role::Root,
        parent: None,
        combinator: None,
    };
    let root = SchemaPair {
        old,
        new,
        site,
        parent: None,
        version_change: change,
        implied: &implied,
    };
    walk_children(&root, visit);
    visit(&root);
}

fn walk_children<'a>(pair: &SchemaPair<'_, 'a>, visit: &mut impl FnMut(&SchemaPair<'_, 'a>)) {
    if pair.both_accept(Type::Object) {
        for name in pair.old_field_names() {
            if let (Some(old), Some(new)) = (pair.old_field(name), pair.new_field(name)) {
                walk_child(pair, Role::Property(name), old, new, visit);
            }
        }
        let is_map = pair.old.schema.values().is_some() || pair.new.schema.values().is_some();
        if is_map
            && let (Some(old), Some(new)) = (
                pair.old.other_keys(pair.implied),
                pair.new.other_keys(pair.implied),
            )
        {
            walk_child(pair, Role::Values, old, new, visit);
        }
    }
    if pair.both_accept(Type::Array) {
        walk_child(
            pair,
            Role::Items,
            pair.old.items(pair.implied),
            pair.new.items(pair.implied),
            visit,
        );
    }
}

fn walk_child<'a>(
    parent: &SchemaPair<'_, 'a>,
    role: Role<'a>,
    old: SchemaSide<'_, 'a>,
    new: SchemaSide<'_, 'a>,
    visit: &mut impl FnMut(&SchemaPair<'_, 'a>),
) {
    // Where neither side says anything, nothing below differs either.
    if !old.is_written() && !new.is_written() {
        return;
    }
    let site = Site {
        schema: new.schema,
        role,
        parent: Some(&parent.site),
        combinator: None,
    };
    let pair = SchemaPair {
        old,
        new,
        site,
        parent: Some(parent),
        version_change: parent.version_change,
        implied: parent.implied,
    };
    visit(&pair);
    // Most of a schema stays the same from one release to the next.
    if !old.means_the_same_as(&new) {
        walk_children(&pair, visit);
    }
}
