//! From a blob's tree to the little that the checks across blobs need.

use std::collections::HashSet;

use super::decode::{field, items, properties, text};
use super::{
    Api, BUNDLE, CHANNEL, Channel, DEPRECATIONS, Declaration, Deprecations, Encoded, Entry, Home,
    Listing, Need, OBJECT, PACKAGE, SCHEMAS,
};
use crate::bundle::Range;
use crdvet_base::semver::Version;
use crdvet_yaml::{Node, Text};

/// Each has the name of its package first.
pub enum Blob {
    Package(Text, Declaration),
    Channel(Text, Channel),
    Bundle(Text, Listing),
    Deprecations(Text, Deprecations),
    /// It is too broken to be filed. It belongs to one of these packages, if it names any.
    Lost(Vec<Text>),
    /// It has someone else's schema.
    Other,
}

impl Blob {
    /// `source` is the text that `root` was parsed from.
    pub fn read(root: &Node, source: &str, home: Home) -> Self {
        let [schema, name, package] = ["schema", "name", "package"].map(|key| text(root, key));
        let package = if schema == PACKAGE { name } else { package };
        if !schema.is_empty() && !SCHEMAS.contains(&schema) {
            return Self::Other;
        }
        let claimed =
            properties(root, PACKAGE).find_map(|(_, value)| Some(text(value?, "packageName")));
        let claimed = claimed
            .filter(|claimed| schema == BUNDLE && !claimed.is_empty())
            .unwrap_or(package);
        let is_filed = !package.is_empty() && claimed == package;
        match schema {
            PACKAGE if is_filed => {
                let default_channel = text(root, "defaultChannel").into();
                Self::Package(
                    package.into(),
                    Declaration {
                        home,
                        default_channel,
                    },
                )
            }
            CHANNEL if is_filed && !name.is_empty() => {
                Self::Channel(package.into(), channel(root, home))
            }
            BUNDLE if is_filed && !name.is_empty() => {
                Self::Bundle(package.into(), listing(root, source, home))
            }
            DEPRECATIONS if is_filed => {
                Self::Deprecations(package.into(), deprecations(root, home))
            }
            _ => Self::Lost(
                [package, claimed]
                    .into_iter()
                    .filter(|it| !it.is_empty())
                    .map(Text::from)
                    .collect(),
            ),
        }
    }

    pub fn package(&self) -> Option<&Text> {
        match self {
            Self::Package(name, _) | Self::Channel(name, _) | Self::Bundle(name, _) => Some(name),
            Self::Deprecations(name, _) => Some(name),
            Self::Lost(_) | Self::Other => None,
        }
    }
}

fn channel(root: &Node, home: Home) -> Channel {
    let entry = |node: &Node| Entry {
        name: text(node, "name").into(),
        replaces: text(node, "replaces").into(),
        skips: items(node, "skips")
            .iter()
            .map(|skipped| skipped.text().into())
            .collect(),
        skip_range: Range::parse(text(node, "skipRange")).ok(),
    };
    let has_names = |skips: &Node| {
        skips
            .as_list()
            .is_some_and(|all| all.iter().all(|it| !it.text().is_empty()))
    };
    let nodes = items(root, "entries");
    let mut names = HashSet::from([""]);
    let is_sound = |node| {
        names.insert(text(node, "name"))
            && field(node, "replaces").is_none_or(|it| it.as_str().is_some())
            && field(node, "skips").is_none_or(has_names)
    };
    let is_whole = !nodes.is_empty() && nodes.iter().all(is_sound);
    Channel {
        home,
        name: text(root, "name").into(),
        entries: nodes.iter().map(entry).collect(),
        is_whole,
    }
}

fn listing(root: &Node, source: &str, home: Home) -> Listing {
    let (name, version, release, provides, requires, objects) = Default::default();
    let mut listing = Listing {
        home,
        name,
        version,
        release,
        provides,
        requires,
        objects,
    };
    listing.name = text(root, "name").into();
    for (position, property) in items(root, "properties").iter().enumerate() {
        let Some(value) = field(property, "value") else {
            continue;
        };
        match text(property, "type") {
            PACKAGE => {
                listing.version = Version::parse(text(value, "version"))
                    .ok()
                    .map(|it| (position, it));
                listing.release = text(value, "release").into();
            }
            "olm.gvk" => listing.provides.push(api(value)),
            "olm.gvk.required" => listing.requires.push((position, Need::Api(api(value)))),
            "olm.package.required" => listing.requires.push((position, needed_package(value))),
            "olm.constraint" => add_needs(value, position, &mut listing.requires),
            OBJECT => listing
                .objects
                .extend(field(value, "data").map(|it| (position, encoded(it, source)))),
            _ => {}
        }
    }
    listing
}

fn api(value: &Node) -> Api {
    let [group, kind, version] = ["group", "kind", "version"].map(|key| text(value, key).into());
    Api {
        group,
        kind,
        version,
    }
}

fn needed_package(value: &Node) -> Need {
    Need::Package {
        name: text(value, "packageName").into(),
        range: text(value, "versionRange").into(),
    }
}

/// What a constraint demands in any case, which leaves out `any`, `not` and `cel`.
fn add_needs(constraint: &Node, position: usize, needs: &mut Vec<(usize, Need)>) {
    needs.extend(field(constraint, "package").map(|value| (position, needed_package(value))));
    needs.extend(field(constraint, "gvk").map(|value| (position, Need::Api(api(value)))));
    for inner in field(constraint, "all").map_or(&[][..], |all| items(all, "constraints")) {
        add_needs(inner, position, needs);
    }
}

fn encoded(data: &Node, source: &str) -> Encoded {
    let span = data.span.map_or(0..0, |span| span.range());
    let unquoted = span.start + 1..span.end.saturating_sub(1);
    let in_file = [span, unquoted]
        .into_iter()
        .find(|span| source.get(span.clone()) == Some(data.text()));
    in_file.map_or_else(|| Encoded::Copied(data.text().into()), Encoded::InFile)
}

fn deprecations(root: &Node, home: Home) -> Deprecations {
    let reference = |entry: &Node| {
        let part = |key| {
            field(entry, "reference")
                .map_or("", |it| text(it, key))
                .into()
        };
        (part("schema"), part("name"))
    };
    Deprecations {
        home,
        references: items(root, "entries").iter().map(reference).collect(),
    }
}
