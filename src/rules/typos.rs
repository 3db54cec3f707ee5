//! Objects that a slip in `apiVersion`, `kind` or `metadata` keeps from being checked.

use crate::finding::{At, Findings, declare_rules};
use crate::workspace::{Typo, group_and_version};
use crdvet_base::wording::{Help, code, did_you_mean};
use crdvet_yaml::Node;

declare_rules! {
    /// A resource has no known CRD, and its kind or group is one typo away from one that has.
    ///
    /// The resource is not checked. It is a warning, since a cluster may have a CRD of that name.
    MISSPELT_KIND = Warning "misspelt-kind" in Resource("type: object"),
    bad "kind: Widgte",
    good "kind: Widget";

    /// An object looks like a resource of a known CRD, but lacks `apiVersion`, `kind` or `metadata`.
    ///
    /// It is not checked, and no cluster accepts it. It is a warning, since the file may be a snippet,
    /// or meant for some other tool.
    INCOMPLETE_RESOURCE = Warning "incomplete-resource" in Resource("type: object"),
    bad "apiVersion: null\napiversion: example.com/v1",
    good "apiVersion: example.com/v1";
}

pub fn report(object: &Node, typo: &Typo<'_>, out: &mut Findings) {
    const FATE: &str = "so it was not checked";
    let (group, version) = group_and_version(object);
    let unknown = || {
        format!(
            "no CRD defines {} in {}, {FATE}",
            code(object.text_of("kind")),
            code(group)
        )
    };
    match *typo {
        Typo::Kind { meant } => {
            out.add(&MISSPELT_KIND, At::field(object, "kind"), unknown())
                .help(did_you_mean(object.text_of("kind"), meant));
        }
        Typo::Group { meant } => {
            out.add(&MISSPELT_KIND, At::field(object, "apiVersion"), unknown())
                .help(did_you_mean(
                    object.text_of("apiVersion"),
                    &format!("{meant}/{version}"),
                ));
        }
        Typo::Incomplete { key, written, kind } => {
            let subject = kind.unwrap_or("object");
            let (at, has, help) = match written {
                Some(it) => (
                    At::key(&it.value),
                    format!("{} in place of", code(&it.key)),
                    Help::from(format!("write `{key}`")).replacing(&it.key, key),
                ),
                None => (
                    At::field(object, key),
                    "no".to_owned(),
                    format!("add `{key}`").into(),
                ),
            };
            out.add(
                &INCOMPLETE_RESOURCE,
                at,
                format!("the {subject} has {has} `{key}`, {FATE}"),
            )
            .help(help);
        }
    }
}
