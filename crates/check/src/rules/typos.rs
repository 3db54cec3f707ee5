//! Reports objects that go unchecked because of a typo in `apiVersion`, `kind` or `metadata`.

use crate::finding::{At, Findings, declare_rules};
use crate::project::{Typo, group_and_version};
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
    match *typo {
        Typo::Kind { meant } => report_misspelt(object, "kind", meant, out),
        Typo::Group { meant } => {
            let (_, version) = group_and_version(object);
            report_misspelt(object, "apiVersion", &format!("{meant}/{version}"), out);
        }
        Typo::Incomplete { key, written, kind } => {
            let subject = kind.unwrap_or("object");
            if let Some(entry) = written {
                let message = format!(
                    "the {subject} has {} in place of `{key}`, so it was not checked",
                    code(&entry.key)
                );
                out.add(&INCOMPLETE_RESOURCE, At::key(&entry.value), message)
                    .help(Help::from(format!("write `{key}`")).replacing(&entry.key, key));
            } else {
                let message = format!("the {subject} has no `{key}`, so it was not checked");
                out.add(&INCOMPLETE_RESOURCE, At::field(object, key), message)
                    .help(format!("add `{key}`"));
            }
        }
    }
}

/// Reports that the value of `key` is probably a typo for `meant`.
fn report_misspelt(object: &Node, key: &str, meant: &str, out: &mut Findings) {
    let (group, _) = group_and_version(object);
    let message = format!(
        "no CRD defines {} in {}, so it was not checked",
        code(object.text_of("kind")),
        code(group)
    );
    out.add(&MISSPELT_KIND, At::field(object, key), message)
        .help(did_you_mean(object.text_of(key), meant));
}
