//! The CSV's name and version, and the releases that it upgrades from.

use super::{CSV, place};
use crate::bundle::fields::{at, items};
use crate::bundle::{Bundle, Csv, PACKAGE, Range, Remark};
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
    if csv.name().is_empty() {
        out.add(
            &CSV_NAME,
            place(csv.root, "metadata.name"),
            "the CSV has no name",
        )
        .help("set `metadata.name`, as in `my-operator.v1.2.3`");
    }
    let named = |path| at(csv.root, path).map(|node| (node, Severity::Error));
    let skipped = items(csv.root, "spec.skips")
        .iter()
        .map(|node| (node, Severity::Warning));
    for (node, severity) in named("metadata.name")
        .into_iter()
        .chain(named("spec.replaces"))
        .chain(skipped)
    {
        if let Some(why) = valid_name(node.text())
            .err()
            .filter(|_| !node.text().is_empty())
        {
            out.add(
                &CSV_NAME,
                node,
                format!("{} is no name for a CSV: {why}", code(node.text())),
            )
            .severity(severity)
            .help("write one like `my-operator.v1.2.3`");
        }
    }
    let edges = at(csv.root, "spec.replaces")
        .into_iter()
        .map(|node| (node, "replaces"));
    for (node, verb) in edges.chain(
        items(csv.root, "spec.skips")
            .iter()
            .map(|node| (node, "skips")),
    ) {
        if node.text() == csv.name() && !csv.name().is_empty() {
            out.add(&REPLACES_ITSELF, node, format!("the CSV {verb} itself"))
                .help("name an earlier release here");
        }
    }
    check_version(csv, out);
    at(csv.root, "spec.release").inspect(|release| check_release(bundle, csv, release, out));
    csv.annotation("olm.skipRange")
        .filter(|it| !it.text().is_empty())
        .inspect(|it| check_skip_range(csv, it, out));
}

fn valid_name(name: &str) -> NameCheck {
    names::dns_subdomain(name).and_then(|()| names::label_value(name))
}

fn check_version(csv: Csv<'_>, out: &mut Findings) {
    let Some(node) = at(csv.root, "spec.version") else {
        out.add(
            &CSV_VERSION_FORM,
            place(csv.root, "spec.version"),
            "the CSV has no version, so no catalog can list it",
        )
        .help("set `spec.version`, as in `1.2.3`");
        return;
    };
    let shown = code(node.text());
    match (
        Version::parse(node.text()),
        Version::parse_tolerant(node.text().trim()),
    ) {
        (Ok(_), _) => {}
        (_, Ok(fixed)) => {
            let message =
                format!("{shown} is no semantic version, so no catalog can list the bundle");
            out.add(&CSV_VERSION_FORM, node, message)
                .help(format!("write {}", code(fixed)));
        }
        (_, Err(why)) => {
            out.add(
                &CSV_VERSION,
                node,
                format!("{shown} is no semantic version: {why}"),
            )
            .help("write one like `1.2.3` or `1.2.3-rc.1`");
            out.doubt(node, Doubt::Invalid);
        }
    }
}

fn check_release(bundle: &Bundle, csv: Csv<'_>, node: &Node, out: &mut Findings) {
    let release = node.text();
    if release.contains('+') || Version::parse(&format!("0.0.0-{release}")).is_err() {
        out.add(&CSV_RELEASE, node, format!("{} is not a valid release", code(release))).help(
            "write letters, digits and hyphens, with dots between parts and no leading zero in a number",
        );
        return;
    }
    if let Some(substitute) = csv
        .annotation("olm.substitutesFor")
        .filter(|it| !it.text().is_empty())
    {
        out.add(
            &CSV_RELEASE,
            node,
            "a CSV cannot have both `release` and `olm.substitutesFor`",
        )
        .related(At::key(substitute), "set here")
        .help("remove the annotation, which `release` supersedes");
    }
    if let Some(version) =
        at(csv.root, "spec.version").filter(|version| version.text().contains('+'))
    {
        out.add(
            &CSV_RELEASE,
            node,
            "a CSV cannot have both `release` and a version with build metadata",
        )
        .related(version, "the version")
        .help("remove the `+` and what follows it from the version");
        return;
    }
    let (Some(package), Some(version)) = (bundle.annotation(PACKAGE), csv.version()) else {
        return;
    };
    let expected = format!("{}-v{version}-{release}", package.unquoted());
    if csv.name() != expected && !csv.name().is_empty() {
        out.add(
            &CSV_RELEASE,
            place(csv.root, "metadata.name"),
            "the name is not that of the CSV's release",
        )
        .related(node, "the release")
        .help(format!("name it {}", code(expected)));
    }
}

fn check_skip_range(csv: Csv<'_>, node: &Node, out: &mut Findings) {
    let mut report = |rule, verdict: &str, remark: Remark| {
        out.add(
            rule,
            At::inside(node, remark.span),
            format!("`olm.skipRange` {verdict}: {}", remark.why),
        )
        .help(remark.help);
    };
    let range = match Range::parse(node.text()) {
        Ok(range) => range,
        Err(remark) => return report(&SKIP_RANGE, "does not parse", remark),
    };
    if let Some(remark) = range.surprise.clone() {
        report(
            &SKIP_RANGE_MEANING,
            &format!("means {}", code(&range)),
            remark,
        );
    } else if let Some(version) = csv.version().filter(|version| range.contains(version)) {
        out.add(
            &SKIP_RANGE_MEANING,
            node,
            format!(
                "`olm.skipRange` holds the CSV's own version, {}",
                code(&version)
            ),
        )
        .help(format!("end it with {}", code(format!("<{version}"))));
    }
}
