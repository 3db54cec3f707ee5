//! Checks the CSV's name and version, and the releases that it upgrades from.

use super::{CSV, place};
use crate::bundle::fields::{at, items};
use crate::bundle::{Bundle, Csv, PACKAGE, Range};
use crate::finding::{At, Doubt, Findings, Severity, declare_rules};
use crdvet_base::names::{self, NameCheck};
use crdvet_base::semver::Version;
use crdvet_base::wording::code;
use crdvet_yaml::Node;

declare_rules! {
    /// The CSV's name, or the one in `replaces`, is missing or not valid.
    ///
    /// OLM also uses it as a label's value, so it has at most 63 lower-case letters, digits, `-` and `.`.
    /// In `skips`, a name that no CSV can have is a warning.
    CSV_NAME = Error "csv-name" in Other(CSV),
    bad "metadata: {name: widget.v1.1.0+build5}",
    good "metadata: {name: widget.v1.1.0-build5}";

    /// The CSV's version does not parse.
    CSV_VERSION = Error "csv-version" in Other(CSV),
    bad "spec: {version: 1.1.0.1}",
    good "spec: {version: 1.1.0-1}";

    /// The CSV's version is missing, or is not written in full.
    ///
    /// OLM drops a leading `v` or zero and adds missing numbers, but `opm validate` does not, so the bundle
    /// can enter no catalog.
    CSV_VERSION_FORM = Error "csv-version-form" in Other(CSV),
    bad "spec: {version: v1.1.0}",
    good "spec: {version: 1.1.0}";

    /// `spec.release` is not valid, or the CSV is not named for it.
    ///
    /// It has the form of a pre-release, in at most 20 characters. The CSV must be named
    /// `PACKAGE-vVERSION-RELEASE`, and cannot have `olm.substitutesFor` or a version with build metadata.
    CSV_RELEASE = Error "csv-release" in Other(CSV),
    bad "metadata: {name: widget.v1.1.0}\nspec: {release: '2'}",
    good "metadata: {name: widget-v1.1.0-2}\nspec: {release: '2'}";

    /// A CSV replaces or skips itself.
    REPLACES_ITSELF = Warning "replaces-itself" in Other(CSV),
    bad "metadata: {name: widget.v1.1.0}\nspec: {replaces: widget.v1.1.0}",
    good "metadata: {name: widget.v1.1.0}\nspec: {replaces: widget.v1.0.0}";

    /// `olm.skipRange` does not parse.
    ///
    /// The grammar is that of `blang/semver`: whole versions with no `v`, spaces between comparisons,
    /// `||` between alternatives, and `x` as a wildcard. It has no `~`, `^` or comma.
    SKIP_RANGE = Error "skip-range" in Other(CSV),
    bad "metadata:\n  annotations:\n    olm.skipRange: '>=1.0, <1.1'",
    good "metadata:\n  annotations:\n    olm.skipRange: '>=1.0.0 <1.1.0'";

    /// `olm.skipRange` parses, but does not mean what it seems to, or holds the CSV's own version.
    ///
    /// In `1.0.0 - 1.1.0` the dash is skipped, so a version would have to equal both.
    SKIP_RANGE_MEANING = Warning "skip-range-meaning" in Other(CSV),
    bad "metadata:\n  annotations:\n    olm.skipRange: 1.0.0 - 1.0.9",
    good "metadata:\n  annotations:\n    olm.skipRange: '>=1.0.0 <=1.0.9'";
}

pub fn check(bundle: &Bundle, csv: Csv<'_>, out: &mut Findings) {
    check_names(csv, out);
    check_edges_to_itself(csv, out);
    check_version(csv, out);
    if let Some(release) = at(csv.root, "spec.release") {
        check_release(bundle, csv, release, out);
    }
    if let Some(skip_range) = csv.non_empty_annotation("olm.skipRange") {
        check_skip_range(csv, skip_range, out);
    }
}

/// Checks the CSV's own name, and the names that it replaces and skips.
fn check_names(csv: Csv<'_>, out: &mut Findings) {
    if csv.name().is_empty() {
        out.add(
            &CSV_NAME,
            place(csv.root, "metadata.name"),
            "the CSV has no name",
        )
        .help("set `metadata.name`, as in `my-operator.v1.2.3`");
    }
    for path in ["metadata.name", "spec.replaces"] {
        if let Some(name) = at(csv.root, path) {
            check_name(name, Severity::Error, out);
        }
    }
    for name in items(csv.root, "spec.skips") {
        check_name(name, Severity::Warning, out);
    }
}

fn check_name(node: &Node, severity: Severity, out: &mut Findings) {
    let name = node.text();
    if name.is_empty() {
        return;
    }
    if let Err(why) = validate_csv_name(name) {
        let message = format!("{} is no name for a CSV: {why}", code(name));
        out.add(&CSV_NAME, node, message)
            .severity(severity)
            .help("write one like `my-operator.v1.2.3`");
    }
}

/// Mirrors `parseCSVNameFormat` in `operator-sdk`.
fn validate_csv_name(name: &str) -> NameCheck {
    names::dns_subdomain(name)?;
    names::label_value(name)
}

fn check_edges_to_itself(csv: Csv<'_>, out: &mut Findings) {
    const HELP: &str = "name an earlier release here";
    if csv.name().is_empty() {
        return;
    }
    if let Some(replaced) = at(csv.root, "spec.replaces")
        && replaced.text() == csv.name()
    {
        out.add(&REPLACES_ITSELF, replaced, "the CSV replaces itself")
            .help(HELP);
    }
    for skipped in items(csv.root, "spec.skips") {
        if skipped.text() == csv.name() {
            out.add(&REPLACES_ITSELF, skipped, "the CSV skips itself")
                .help(HELP);
        }
    }
}

fn check_version(csv: Csv<'_>, out: &mut Findings) {
    let Some(node) = at(csv.root, "spec.version") else {
        let message = "the CSV has no version, so no catalog can list it";
        out.add(&CSV_VERSION_FORM, place(csv.root, "spec.version"), message)
            .help("set `spec.version`, as in `1.2.3`");
        return;
    };
    let text = node.text();
    if Version::parse(text).is_ok() {
        return;
    }
    // A catalog needs the strict form, but OLM alone would accept what the tolerant parser does.
    match Version::parse_tolerant(text.trim()) {
        Ok(version) => {
            let message = format!(
                "{} is no semantic version, so no catalog can list the bundle",
                code(text)
            );
            out.add(&CSV_VERSION_FORM, node, message)
                .help(format!("write {}", code(version)));
        }
        Err(why) => {
            let message = format!("{} is no semantic version: {why}", code(text));
            out.add(&CSV_VERSION, node, message)
                .help("write one like `1.2.3` or `1.2.3-rc.1`");
            out.doubt(node, Doubt::Invalid);
        }
    }
}

/// Checks `spec.release`, and what it demands of the CSV's other fields.
fn check_release(bundle: &Bundle, csv: Csv<'_>, release: &Node, out: &mut Findings) {
    let text = release.text();
    // A release has the form of a version's pre-release part.
    if text.contains('+') || Version::parse(&format!("0.0.0-{text}")).is_err() {
        let message = format!("{} is not a valid release", code(text));
        out.add(&CSV_RELEASE, release, message).help(
            "write letters, digits and hyphens, with dots between parts and no leading zero in a number",
        );
        return;
    }
    if let Some(substitutes_for) = csv.non_empty_annotation("olm.substitutesFor") {
        let message = "a CSV cannot have both `release` and `olm.substitutesFor`";
        out.add(&CSV_RELEASE, release, message)
            .related(At::key(substitutes_for), "set here")
            .help("remove the annotation, which `release` supersedes");
    }
    if let Some(version) = at(csv.root, "spec.version")
        && version.text().contains('+')
    {
        let message = "a CSV cannot have both `release` and a version with build metadata";
        out.add(&CSV_RELEASE, release, message)
            .related(version, "the version")
            .help("remove the `+` and what follows it from the version");
        return;
    }

    let (Some(package), Some(version)) = (bundle.annotation(PACKAGE), csv.version()) else {
        return;
    };
    let expected_name = format!("{}-v{version}-{text}", package.unquoted());
    if !csv.name().is_empty() && csv.name() != expected_name {
        let message = "the name is not that of the CSV's release";
        out.add(&CSV_RELEASE, place(csv.root, "metadata.name"), message)
            .related(release, "the release")
            .help(format!("name it {}", code(expected_name)));
    }
}

fn check_skip_range(csv: Csv<'_>, node: &Node, out: &mut Findings) {
    let range = match Range::parse(node.text()) {
        Ok(range) => range,
        Err(error) => {
            let message = format!("`olm.skipRange` does not parse: {}", error.why);
            out.add(&SKIP_RANGE, At::inside(node, error.span), message)
                .help(error.help);
            return;
        }
    };
    if let Some(surprise) = &range.surprise {
        let at = At::inside(node, surprise.span.clone());
        let message = format!("`olm.skipRange` means {}: {}", code(&range), surprise.why);
        out.add(&SKIP_RANGE_MEANING, at, message)
            .help(surprise.help);
        return;
    }
    if let Some(version) = csv.version()
        && range.contains(&version)
    {
        let message = format!(
            "`olm.skipRange` holds the CSV's own version, {}",
            code(&version)
        );
        out.add(&SKIP_RANGE_MEANING, node, message)
            .help(format!("end it with {}", code(format!("<{version}"))));
    }
}
