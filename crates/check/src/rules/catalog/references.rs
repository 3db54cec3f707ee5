//! Names that one blob gives and another must have, and names that two blobs share.

use std::collections::{HashMap, HashSet};

use super::{BLOBS, PackageSubject, entry_place};
use crate::catalog::{BlobLocation, BundleBlob, Package};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{Help, closest, code, count, one_of, suggest_or};

declare_rules! {
    /// A catalog has the same package, channel, bundle, entry or version twice.
    ///
    /// opm reads all files below the folder as one catalog, so a copy or a template among them counts. A
    /// package may have one `olm.deprecations` blob, and that one entry for each reference.
    CATALOG_DUPLICATE = Error "catalog-duplicate" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- name: lamp.v1.2.0\n- name: lamp.v1.2.0",
    good "schema: olm.channel\nname: fast\nentries:\n- name: lamp.v1.2.0";

    /// A blob names a package that has no `olm.package` blob.
    UNKNOWN_PACKAGE = Error "unknown-package" in Other(BLOBS),
    bad "schema: olm.channel\nname: stable\npackage: lamb",
    good "schema: olm.channel\nname: stable\npackage: lamp";

    /// A package's `defaultChannel` is not one of its channels.
    UNKNOWN_DEFAULT_CHANNEL = Error "unknown-default-channel" in Other(BLOBS),
    bad "schema: olm.package\nname: lamp\ndefaultChannel: alpha",
    good "schema: olm.package\nname: lamp\ndefaultChannel: stable";

    /// A channel's entry names a bundle that has no `olm.bundle` blob.
    ///
    /// Only `replaces` and `skips` may name a bundle that the catalog lacks.
    ENTRY_WITHOUT_BUNDLE = Error "entry-without-bundle" in Other(BLOBS),
    bad "schema: olm.channel\nname: fast\nentries:\n- name: lamp.v2.0.0",
    good "schema: olm.channel\nname: fast\nentries:\n- name: lamp.v1.2.0";

    /// A bundle is an entry of no channel.
    ///
    /// It is not enough that an entry replaces or skips it.
    BUNDLE_WITHOUT_CHANNEL = Error "bundle-without-channel" in Other(BLOBS),
    bad "schema: olm.channel\nname: stable\nentries:\n- {name: lamp.v1.1.0, replaces: lamp.v1.0.0}\n- {name: lamp.v1.2.0, replaces: lamp.v1.1.0}",
    good "schema: olm.channel\nname: stable\nentries:\n- {name: lamp.v1.0.0}\n- {name: lamp.v1.1.0, replaces: lamp.v1.0.0}\n- {name: lamp.v1.2.0, replaces: lamp.v1.1.0}";
}

pub fn check(subject: &PackageSubject<'_>, out: &mut Findings) {
    check_duplicates(subject, out);
    if subject.package.is_partial {
        return;
    }
    if subject.package.declarations.is_empty() {
        report_unknown_package(subject, out);
        return;
    }
    check_default_channel(subject, out);
    check_entries(subject, out);
}

/// A blob, as far as it can be the same as another.
struct NamedBlob<'a> {
    /// What a message calls it, before its name.
    noun: &'static str,
    name: &'a str,
    /// The key that holds the name.
    key: &'static str,
    location: &'a BlobLocation,
}

impl<'a> NamedBlob<'a> {
    fn new(noun: &'static str, name: &'a str, location: &'a BlobLocation) -> Self {
        Self {
            noun,
            name,
            key: "name",
            location,
        }
    }
}

fn named_blobs(package: &Package) -> Vec<NamedBlob<'_>> {
    let mut blobs = Vec::new();
    for declaration in &package.declarations {
        blobs.push(NamedBlob::new(
            "package",
            &package.name,
            &declaration.location,
        ));
    }
    for channel in &package.channels {
        blobs.push(NamedBlob::new("channel", &channel.name, &channel.location));
    }
    for bundle in &package.bundles {
        blobs.push(NamedBlob::new("bundle", &bundle.name, &bundle.location));
    }
    for deprecations in &package.deprecations {
        blobs.push(NamedBlob {
            noun: "deprecations of",
            name: &package.name,
            key: "package",
            location: &deprecations.location,
        });
    }
    blobs
}

fn check_duplicates(subject: &PackageSubject<'_>, out: &mut Findings) {
    let mut first_locations = HashMap::new();
    for NamedBlob {
        noun,
        name,
        key,
        location,
    } in named_blobs(subject.package)
    {
        let Some(&first) = first_locations.get(&(noun, name)) else {
            first_locations.insert((noun, name), location);
            continue;
        };
        let message = format!("there is a second blob for the {noun} {}", code(name));
        out.add(&CATALOG_DUPLICATE, subject.at(location, key), message)
            .related(subject.at(first, key), "the first")
            .help(
                "merge the two, or remove one; name a copy or a template in an `.indexignore` file",
            );
        // A second file with the package is a copy, so its other blobs repeat the same mistake.
        if noun == "package" && first.file != location.file {
            return;
        }
    }
    check_duplicate_versions(subject, out);
}

fn check_duplicate_versions(subject: &PackageSubject<'_>, out: &mut Findings) {
    let mut first_with_version = HashMap::new();
    for bundle in &subject.package.bundles {
        let Some((property, version)) = &bundle.version else {
            continue;
        };
        let mut version = version.to_string();
        if !bundle.release.is_empty() {
            version += &format!("-{}", bundle.release);
        }
        let (first, first_property) = *first_with_version
            .entry(version.clone())
            .or_insert((bundle, *property));
        if first.name == bundle.name {
            continue;
        }
        let message = format!(
            "{} and {} both have the version {}",
            code(&first.name),
            code(&bundle.name),
            code(version)
        );
        out.add(
            &CATALOG_DUPLICATE,
            version_place(subject, bundle, *property),
            message,
        )
        .related(
            version_place(subject, first, first_property),
            "the other bundle",
        )
        .help("write each bundle's own version, as its CSV has it");
    }
}

fn version_place(subject: &PackageSubject<'_>, bundle: &BundleBlob, property: usize) -> At {
    subject.at(
        &bundle.location,
        &format!("properties/{property}/value/version"),
    )
}

fn report_unknown_package(subject: &PackageSubject<'_>, out: &mut Findings) {
    // Each unknown package takes a pass over the others, so their number is bounded.
    const COMPARED_PACKAGES: usize = 1000;
    let name = &subject.package.name;
    let locations = subject.package.locations();
    let Some(first) = locations.first() else {
        return;
    };
    let packages = subject.catalog.packages.values().take(COMPARED_PACKAGES);
    let declared = packages.filter(|package| !package.declarations.is_empty());
    let help = suggest_or(
        name,
        closest(name, declared.map(|package| &*package.name)),
        format!("add a blob with `schema: olm.package`, `name: {name}` and a `defaultChannel`"),
    );
    let message = format!("there is no `olm.package` blob for {}", code(name));
    let finding = out
        .add(&UNKNOWN_PACKAGE, subject.at(first, "package"), message)
        .help(help);
    if locations.len() > 1 {
        finding.note(format!(
            "{} name this package",
            count(locations.len(), "blob")
        ));
    }
}

fn check_default_channel(subject: &PackageSubject<'_>, out: &mut Findings) {
    let package = subject.package;
    let default = subject.package.default_channel();
    let names: Vec<&str> = package
        .channels
        .iter()
        .map(|channel| &*channel.name)
        .collect();
    let Some(declaration) = package.declarations.first() else {
        return;
    };
    if default.is_empty() || names.contains(&default) {
        return;
    }
    let help = match names.len() {
        0 => format!(
            "add a blob with `schema: olm.channel`, `package: {}` and `name: {default}`",
            package.name
        ),
        _ => format!("write {}", one_of(names)),
    };
    let message = format!(
        "the package {} has no channel {}",
        code(&package.name),
        code(default)
    );
    out.add(
        &UNKNOWN_DEFAULT_CHANNEL,
        subject.at(&declaration.location, "defaultChannel"),
        message,
    )
    .help(help);
}

fn check_entries(subject: &PackageSubject<'_>, out: &mut Findings) {
    let package = subject.package;
    let mut listed = HashSet::new();
    for channel in &package.channels {
        listed.extend(channel.entries.iter().map(|entry| entry.name.as_str()));
    }
    let unlisted: Vec<_> = package
        .bundles
        .iter()
        .filter(|bundle| !listed.contains(&*bundle.name))
        .collect();

    // A misspelt entry also leaves its bundle in no channel, which is the same mistake.
    let mut misspelt_bundles = HashSet::new();
    let mut reported = HashSet::new();
    for channel in &package.channels {
        for (position, entry) in channel.entries.iter().enumerate() {
            let name = entry.name.as_str();
            if name.is_empty() || package.bundle(name).is_some() || !reported.insert(name) {
                continue;
            }
            let meant = closest(name, unlisted.iter().map(|bundle| &*bundle.name));
            misspelt_bundles.extend(meant);
            let help = match meant {
                Some(meant) => Help::from(format!(
                    "did you mean {}, which is in no channel?",
                    code(meant)
                ))
                .replacing(name, meant),
                None if subject.is_template => {
                    "add an `olm.bundle` with its image, or remove the entry".into()
                }
                None => "add the blob that `opm render` prints for its image, or remove the entry"
                    .into(),
            };
            let message = format!(
                "there is no `olm.bundle` blob for {} in {}",
                code(name),
                code(&package.name)
            );
            let at = entry_place(subject.locate, channel, position, "name");
            out.add(&ENTRY_WITHOUT_BUNDLE, at, message).help(help);
        }
    }

    // With no channel at all, the missing default channel was reported, and a channel that could
    // not be read may list any bundle.
    if package.channels.is_empty() || package.channels.iter().any(|channel| !channel.is_readable) {
        return;
    }
    for bundle in unlisted {
        if misspelt_bundles.contains(&*bundle.name) {
            continue;
        }
        let message = format!("{} is in no channel", code(&bundle.name));
        out.add(
            &BUNDLE_WITHOUT_CHANNEL,
            subject.at(&bundle.location, "name"),
            message,
        )
        .help(format!(
            "add `- name: {}` to the `entries` of a channel, or remove the bundle",
            bundle.name
        ));
    }
}
