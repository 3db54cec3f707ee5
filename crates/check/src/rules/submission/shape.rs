//! What `ci.yaml` and `release-config.yaml` may hold, after the pipeline's schemas of them.

use std::collections::HashSet;

use crate::finding::{At, Doubt, Findings, Rule};
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_yaml::Node;

pub enum Shape {
    Boolean,
    Text,
    OneOf(&'static [&'static str]),
    List {
        item: &'static Shape,
        needs_item: bool,
        is_unique: bool,
    },
    Object {
        fields: &'static [(&'static str, Shape)],
        required: &'static [&'static str],
        allows_other_keys: bool,
    },
}

const SET_OF_NAMES: Shape = Shape::List {
    item: &Shape::Text,
    needs_item: true,
    is_unique: true,
};

pub const CI: Shape = Shape::Object {
    fields: &[
        (
            "updateGraph",
            Shape::OneOf(&["replaces-mode", "semver-mode"]),
        ),
        (
            "reviewers",
            Shape::List {
                item: &Shape::Text,
                needs_item: true,
                is_unique: false,
            },
        ),
        ("merge", Shape::Boolean),
        ("cert_project_id", Shape::Text),
        ("fbc", CI_CATALOGS),
    ],
    required: &[],
    allows_other_keys: true,
};

const CI_CATALOGS: Shape = Shape::Object {
    fields: &[
        ("enabled", Shape::Boolean),
        (
            "version_promotion_strategy",
            Shape::OneOf(&["review-needed", "always", "never"]),
        ),
        (
            "catalog_mapping",
            Shape::List {
                item: &CI_MAPPING,
                needs_item: false,
                is_unique: false,
            },
        ),
    ],
    required: &[],
    allows_other_keys: false,
};

const CI_MAPPING: Shape = Shape::Object {
    fields: &[
        ("template_name", Shape::Text),
        ("catalog_names", SET_OF_NAMES),
        ("type", Shape::OneOf(&["olm.template.basic", "olm.semver"])),
    ],
    required: &["template_name", "catalog_names", "type"],
    allows_other_keys: true,
};

pub const RELEASE_CONFIG: Shape = Shape::Object {
    fields: &[
        ("merge", Shape::Boolean),
        (
            "catalog_templates",
            Shape::List {
                item: &RELEASE_TEMPLATE,
                needs_item: true,
                is_unique: true,
            },
        ),
    ],
    required: &["catalog_templates"],
    allows_other_keys: false,
};

const RELEASE_TEMPLATE: Shape = Shape::Object {
    fields: &[
        ("template_name", Shape::Text),
        ("channels", SET_OF_NAMES),
        ("defaultChannel", Shape::Text),
        ("replaces", Shape::Text),
        ("skips", SET_OF_NAMES),
        ("skipRange", Shape::Text),
    ],
    required: &["template_name", "channels"],
    allows_other_keys: true,
};

impl Shape {
    /// Reports what does not fit, and puts it in doubt. `label` is what a message calls the value.
    pub fn check(&self, value: &Node, label: &str, rule: &'static Rule, out: &mut Findings) {
        if let Some((wanted, help)) = self.other_type_than(value) {
            let message = format!("{label} must be {wanted}, not {}", value.describe());
            out.add(rule, value, message).help(help);
            out.doubt(value, Doubt::Undecodable);
            return;
        }
        match *self {
            Self::OneOf(words) if !words.contains(&value.text()) => {
                let meant = closest(value.text(), words.iter().copied());
                let help = suggest_or(value.text(), meant, format!("write {}", one_of(words)));
                out.add(
                    rule,
                    value,
                    format!("{label} cannot be {}", code(value.text())),
                )
                .help(help);
                out.doubt(value, Doubt::Invalid);
            }
            Self::List {
                item,
                needs_item,
                is_unique,
            } => {
                if needs_item && value.items().is_empty() {
                    out.add(rule, value, format!("{label} must not be empty"))
                        .help("add an entry");
                }
                let mut seen = HashSet::new();
                for entry in value.items() {
                    item.check(entry, &format!("an entry of {label}"), rule, out);
                    if is_unique && !seen.insert(entry.to_string()) {
                        out.add(rule, entry, format!("{label} has this entry twice"))
                            .help("remove one of them");
                    }
                }
            }
            Self::Object {
                fields,
                required,
                allows_other_keys,
            } => {
                for entry in value.entries() {
                    if let Some((key, shape)) = fields.iter().find(|(key, _)| entry.key == *key) {
                        shape.check(&entry.value, &code(key), rule, out);
                    } else if !allows_other_keys {
                        let known: Vec<_> = fields.iter().map(|(key, _)| *key).collect();
                        let meant = closest(&entry.key, known.iter().copied());
                        let help =
                            suggest_or(&entry.key, meant, format!("use only {}", one_of(known)));
                        let message = format!("{label} has no key {}", code(&entry.key));
                        out.add(rule, At::key(&entry.value), message).help(help);
                        if let Some(meant) = meant {
                            out.doubt_absence(value, meant, Doubt::Undecodable);
                        }
                    }
                }
                for key in required.iter().filter(|key| value.get(key).is_none()) {
                    out.add(
                        rule,
                        At::field(value, key),
                        format!("{label} lacks `{key}`"),
                    )
                    .help(format!("set `{key}`"));
                }
            }
            Self::Boolean | Self::Text | Self::OneOf(_) => {}
        }
    }

    /// Returns the type that the value should have and how to write it, unless it has that type.
    fn other_type_than(&self, value: &Node) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Boolean if value.as_bool().is_none() => {
                Some(("a boolean", "write `true` or `false`, with no quotes"))
            }
            Self::Text | Self::OneOf(_) if value.as_str().is_none() => Some((
                "a string",
                "write one value, in quotes if it looks like a number",
            )),
            Self::List { .. } if value.as_list().is_none() => Some((
                "a list",
                "write the entries in brackets, as in `[one, other]`",
            )),
            Self::Object { .. } if value.as_map().is_none() => {
                Some(("an object", "write keys with their values"))
            }
            _ => None,
        }
    }
}
