//! The fields that the community repository requires of a CSV, for its page in the console.
//!
//! The pipeline also runs the validators of operator-sdk, which check what is in these fields.

use super::{COMMUNITY, Submission};
use crate::catalog::decode::base64;
use crate::finding::{Doubt, Findings, declare_rules};
use crate::rules::bundle::place;
use crdvet_base::semver::Version;
use crdvet_base::wording::{code, count};
use crdvet_yaml::Node;

declare_rules! {
    /// A CSV that is submitted to the community repository lacks a field of its listing, or has too little in one.
    ///
    /// It needs a `displayName` and a `provider.name` of at least 3 characters, a `description` of at least 20, a
    /// semantic `version`, an icon in base64, a maintainer and a link.
    SUBMISSION_LISTING = Error "submission-listing" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {description: Makes widgets.}",
    good "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {description: Makes widgets and keeps them running.}";
}

/// Each text, and the fewest characters that it may have.
const TEXTS: [(&str, usize); 3] = [
    ("spec.displayName", 3),
    ("spec.description", 20),
    ("spec.provider.name", 3),
];

/// Each list that needs an entry, and the keys of one.
const LISTS: [(&str, [&str; 2]); 3] = [
    ("spec.icon", ["base64data", "mediatype"]),
    ("spec.maintainers", ["name", "email"]),
    ("spec.links", ["name", "url"]),
];

pub fn check(submission: &Submission<'_>, out: &mut Findings) {
    if !submission.community_requires("check_required_fields") {
        return;
    }
    let csv = submission.csv.root;
    for (path, fewest) in TEXTS {
        check_text(csv, path, fewest, out);
    }
    for (path, keys) in LISTS {
        check_list(csv, path, keys, out);
    }
    let version = at(csv, "spec.version").map_or("", Node::text);
    if Version::parse(version).is_err() {
        let message = "the pipeline needs a semantic version here".to_owned();
        report(
            csv,
            "spec.version",
            message,
            "write one such as `1.0.0`".to_owned(),
            out,
        );
    }
    for icon in at(csv, "spec.icon").map_or(&[][..], Node::items) {
        check_icon_data(icon, out);
    }
}

/// Unlike OLM, the pipeline finds a key only in its exact letter case.
fn at<'n>(csv: &'n Node, path: &str) -> Option<&'n Node> {
    csv.at(&path.split('.').collect::<Vec<_>>())
}

fn check_text(csv: &Node, path: &str, fewest: usize, out: &mut Findings) {
    let length = at(csv, path).map_or(0, |text| text.text().chars().count());
    if length >= fewest {
        return;
    }
    let message = if length == 0 {
        format!("the pipeline needs `{path}`")
    } else {
        format!("`{path}` has only {}", count(length, "character"))
    };
    report(
        csv,
        path,
        message,
        format!("write at least {fewest} characters"),
        out,
    );
}

fn check_list(csv: &Node, path: &str, keys: [&str; 2], out: &mut Findings) {
    let entries = at(csv, path).map_or(&[][..], Node::items);
    if entries.is_empty() {
        let [first, second] = keys;
        let message = format!("the pipeline needs an entry in `{path}`");
        report(
            csv,
            path,
            message,
            format!("add one with `{first}` and `{second}`"),
            out,
        );
    }
    for entry in entries {
        for key in keys {
            if entry.field(key).is_none() {
                let message = format!("this entry of `{path}` has no `{key}`");
                report(entry, key, message, format!("set `{key}`"), out);
            }
        }
    }
}

fn check_icon_data(icon: &Node, out: &mut Findings) {
    let Some(written) = icon.field("base64data") else {
        return;
    };
    let data: String = written.text().split_whitespace().collect();
    if data.is_empty() || base64(&data).is_none() {
        let message = format!(
            "the icon's {} is not an image in base64",
            code("base64data")
        );
        let help = "write what `base64 -w0 icon.png` prints".to_owned();
        report(icon, "base64data", message, help, out);
    }
}

/// Puts the place in doubt, so that operator-sdk's validators do not report the same mistake.
fn report(object: &Node, path: &str, message: String, help: String, out: &mut Findings) {
    out.add(&SUBMISSION_LISTING, place(object, path), message)
        .help(help);
    let mut node = object;
    for key in path.split('.') {
        let Some(child) = node.get(key) else {
            out.doubt_absence(node, key, Doubt::Missing);
            return;
        };
        node = child;
    }
    out.doubt(node, Doubt::Invalid);
}
