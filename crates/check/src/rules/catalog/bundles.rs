//! What an `olm.bundle` blob must have.

use super::fields::{CATALOG_MISSING_FIELD, require, require_package};
use super::{BLOBS, place_in};
use crate::catalog::decode::{field, items, properties, text};
use crate::catalog::{OBJECT, PACKAGE, pull_spec};
use crate::finding::{Doubt, Findings, declare_rules};
use crdvet_base::semver::Version;
use crdvet_base::wording::{code, is_one_typo_from};
use crdvet_yaml::Node;

declare_rules! {
    /// A bundle in a catalog does not have exactly one `olm.package` property that names its package.
    ///
    /// That property gives the bundle its version.
    CATALOG_PACKAGE_PROPERTY = Error "catalog-package-property" in Other(BLOBS),
    bad "schema: olm.bundle\nname: lamp.v1.0.0\nproperties:\n- {type: olm.package, value: {packageName: bulb, version: 1.0.0}}",
    good "schema: olm.bundle\nname: lamp.v1.0.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.0.0}}";

    /// The `version` or `release` in a bundle's `olm.package` property is not valid.
    ///
    /// A version has three numbers and no `v`. A release has up to 20 characters, shaped like a
    /// pre-release. With one, the version has no `+build`, and the name is `PACKAGE-vVERSION-RELEASE`.
    CATALOG_VERSION = Error "catalog-version" in Other(BLOBS),
    bad "schema: olm.bundle\nname: lamp.v1.0.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: v1.0.0}}",
    good "schema: olm.bundle\nname: lamp.v1.0.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.0.0}}";

    /// A bundle's `image`, or one of its `relatedImages`, is not an image name.
    ///
    /// No image is pulled. A related image may be empty.
    CATALOG_IMAGE = Error "catalog-image" in Other(BLOBS),
    bad "schema: olm.bundle\nname: lamp.v1.0.0\nimage: https://example.com/lamp-bundle:v1.0.0",
    good "schema: olm.bundle\nname: lamp.v1.0.0\nimage: example.com/lamp-bundle:v1.0.0";
}

const RELEASE_BYTES: usize = 20;

pub fn check(root: &Node, out: &mut Findings) {
    require_package(root, "the bundle", out);
    require(
        root,
        "the bundle",
        "name",
        "add `name`, with the name of its CSV",
        out,
    );
    if properties(root, OBJECT).next().is_none() {
        require(
            root,
            "the bundle",
            "image",
            "add `image`, with the name of the bundle's image",
            out,
        );
    }
    check_image(root, out);
    for related in items(root, "relatedImages") {
        check_image(related, out);
    }
    for property in items(root, "properties") {
        if !has_value(property) {
            require(
                property,
                "the property",
                "value",
                "add `value`, or remove the property",
                out,
            );
        }
    }
    let mut package_properties = properties(root, PACKAGE);
    let Some(first) = package_properties.next() else {
        report_no_package(root, out);
        return;
    };
    for further in package_properties {
        out.add(
            &CATALOG_PACKAGE_PROPERTY,
            place_in(further, "type"),
            "the bundle has a second `olm.package` property",
        )
        .related(place_in(first, "type"), "the first")
        .help("remove one; to depend on another package, write `type: olm.package.required`");
    }
    match field(first, "value") {
        Some(value) => check_package_property(root, value, out),
        None if has_value(first) => {
            out.add(
                &CATALOG_MISSING_FIELD,
                place_in(first, "value"),
                "the `olm.package` property has no `value`",
            )
            .help("add `packageName` and `version` under `value`");
        }
        None => {}
    }
}

fn check_image(holder: &Node, out: &mut Findings) {
    if let Some(image) = field(holder, "image")
        && !image.text().is_empty()
        && let Err(why) = pull_spec::check(image.text())
    {
        let message = format!("{} is not an image name: {why}", code(image.text()));
        out.add(&CATALOG_IMAGE, image, message)
            .help("write it like `example.com/team/lamp:v1.0.0`, or with `@sha256:` and a digest");
    }
}

/// To opm, `value: null` is a value.
fn has_value(property: &Node) -> bool {
    property
        .entries()
        .iter()
        .any(|entry| entry.key.eq_ignore_ascii_case("value"))
}

fn report_no_package(root: &Node, out: &mut Findings) {
    const MESSAGE: &str = "the bundle has no `olm.package` property";
    let all = items(root, "properties");
    let mut types = all.iter().filter_map(|property| field(property, "type"));
    if let Some(misspelt) = types.find(|written| is_one_typo_from(written.text(), PACKAGE)) {
        out.add(&CATALOG_PACKAGE_PROPERTY, misspelt, MESSAGE)
            .help("write `olm.package`");
        out.doubt(misspelt, Doubt::Missing);
        return;
    }
    let package = match text(root, "package") {
        "" => "NAME",
        name => name,
    };
    let finding = out.add(
        &CATALOG_PACKAGE_PROPERTY,
        place_in(root, "properties"),
        MESSAGE,
    );
    finding.help(format!(
        "under `properties`, add `{{type: olm.package, value: {{packageName: {package}, version: VERSION}}}}`"
    ));
    for property in all {
        finding.because(place_in(property, "type"));
    }
}

fn check_package_property(root: &Node, value: &Node, out: &mut Findings) {
    const OWNER: &str = "the `olm.package` property";
    let package = text(root, "package");
    if let Some(name) = require(
        value,
        OWNER,
        "packageName",
        "add `packageName`, equal to `package`",
        out,
    ) && !package.is_empty()
        && name.text() != package
    {
        let message = format!(
            "{OWNER} names {}, and the bundle is in {}",
            code(name.text()),
            code(package)
        );
        out.add(&CATALOG_PACKAGE_PROPERTY, name, message)
            .related(place_in(root, "package"), "the bundle's package")
            .help("write the same name in both places");
    }
    let Some(version) = require(
        value,
        OWNER,
        "version",
        "add `version`, with the CSV's version",
        out,
    ) else {
        return;
    };
    if let Err(why) = Version::parse(version.text()) {
        let fixed = Version::parse_tolerant(version.text().trim())
            .map_or("1.2.3".to_owned(), |version| version.to_string());
        out.add(
            &CATALOG_VERSION,
            version,
            format!("{} is not a version: {why}", code(version.text())),
        )
        .help(format!("write it like {}", code(fixed)));
    } else if let Some(release) =
        field(value, "release").filter(|release| !release.text().is_empty())
    {
        check_release(root, version, release, out);
    }
}

fn check_release(root: &Node, version: &Node, release: &Node, out: &mut Findings) {
    let written = release.text();
    let package = text(root, "package");
    let name = text(root, "name");
    let expected = format!("{package}-v{}-{written}", version.text());
    if written.len() > RELEASE_BYTES
        || written.contains('+')
        || Version::parse(&format!("0.0.0-{written}")).is_err()
    {
        out.add(&CATALOG_VERSION, release, format!("{} is not a release", code(written))).help(
            "write up to 20 letters, digits and hyphens, in parts joined by dots, with no leading zero in a number",
        );
    } else if version.text().contains('+') {
        out.add(
            &CATALOG_VERSION,
            version,
            "a version cannot have both a `+build` and a `release`",
        )
        .related(release, "the release")
        .help("remove the part from `+` on");
    } else if name != expected && !name.is_empty() && !package.is_empty() {
        let message = format!(
            "a bundle with a `release` must be named {}",
            code(&expected)
        );
        out.add(&CATALOG_VERSION, place_in(root, "name"), message)
            .related(release, "the release")
            .help("rename the bundle and its channel entries, or remove `release`");
    }
}
