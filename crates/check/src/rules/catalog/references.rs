//! Names that one blob gives and another must have, and names that two blobs share.

use std::collections::{HashMap, HashSet};

use super::{BLOBS, Subject, entry_place};
use crate::catalog::{Home, Listing};
use crate::finding::{Findings, declare_rules};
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

pub fn check(subject: &Subject<'_>, out: &mut Findings) {
    check_duplicates(subject, out);
    if subject.package.is_partial {
        return;
    }
    if subject.package.declarations.is_empty() {
        return report_unknown_package(subject, out);
    }
    check_default_channel(subject, out);
    check_entries(subject, out);
}

fn check_duplicates(subject: &Subject<'_>, out: &mut Findings) {
    let package = subject.package;
    let blobs = (package
        .declarations
        .iter()
        .map(|it| ("package", &package.name, &it.home, "name")))
    .chain(
        package
            .channels
            .iter()
            .map(|it| ("channel", &it.name, &it.home, "name")),
    )
    .chain(
        package
            .bundles
            .iter()
            .map(|it| ("bundle", &it.name, &it.home, "name")),
    )
    .chain(
        package
            .deprecations
            .iter()
            .map(|it| ("deprecations of", &package.name, &it.home, "package")),
    );
    let mut seen: HashMap<_, &Home> = HashMap::new();
    for (noun, name, home, key) in blobs {
        let first = *seen.entry((noun, name)).or_insert(home);
        if std::ptr::eq(first, home) {
            continue;
        }
        let message = format!("there is a second blob for the {noun} {}", code(name));
        out.add(&CATALOG_DUPLICATE, subject.at(home, key), message)
            .related(subject.at(first, key), "the first")
            .help(
                "merge the two, or remove one; name a copy or a template in an `.indexignore` file",
            );
        // The rest are the blobs of that copy.
        if noun == "package" && first.file != home.file {
            return;
        }
    }
    let mut versions = HashMap::new();
    for bundle in &package.bundles {
        let Some((position, version)) = &bundle.version else {
            continue;
        };
        let dash = if bundle.release.is_empty() { "" } else { "-" };
        let version = format!("{version}{dash}{}", bundle.release);
        let (first, first_position): (&Listing, _) = *versions
            .entry(version.clone())
            .or_insert((bundle, position));
        if first.name != bundle.name {
            let at =
                |home, position| subject.at(home, &format!("properties/{position}/value/version"));
            let message = format!(
                "{} and {} both have the version {}",
                code(&first.name),
                code(&bundle.name),
                code(version)
            );
            out.add(&CATALOG_DUPLICATE, at(&bundle.home, position), message)
                .related(at(&first.home, first_position), "the other bundle")
                .help("write each bundle's own version, as its CSV has it");
        }
    }
}

fn report_unknown_package(subject: &Subject<'_>, out: &mut Findings) {
    let name = &subject.package.name;
    let Some((_, home)) = subject.package.homes().next() else {
        return;
    };
    let declared = subject
        .catalog
        .packages
        .values()
        .take(1000)
        .filter(|it| !it.declarations.is_empty());
    let help = suggest_or(
        name,
        closest(name, declared.map(|package| &*package.name)),
        format!("add a blob with `schema: olm.package`, `name: {name}` and a `defaultChannel`"),
    );
    let message = format!("there is no `olm.package` blob for {}", code(name));
    let finding = out
        .add(&UNKNOWN_PACKAGE, subject.at(home, "package"), message)
        .help(help);
    let blobs = subject.package.homes().count();
    finding
        .notes
        .extend((blobs > 1).then(|| format!("{} name this package", count(blobs, "blob"))));
}

fn check_default_channel(subject: &Subject<'_>, out: &mut Findings) {
    let package = subject.package;
    let default = subject.package.default_channel();
    let names = || package.channels.iter().map(|channel| &*channel.name);
    let Some(declaration) = package.declarations.first() else {
        return;
    };
    if default.is_empty() || names().any(|name| name == default) {
        return;
    }
    let help = match names().len() {
        0 => format!(
            "add a blob with `schema: olm.channel`, `package: {}` and `name: {default}`",
            package.name
        ),
        _ => format!("write {}", one_of(names())),
    };
    let message = format!(
        "the package {} has no channel {}",
        code(&package.name),
        code(default)
    );
    out.add(
        &UNKNOWN_DEFAULT_CHANNEL,
        subject.at(&declaration.home, "defaultChannel"),
        message,
    )
    .help(help);
}

fn check_entries(subject: &Subject<'_>, out: &mut Findings) {
    let package = subject.package;
    let entries = || {
        package
            .channels
            .iter()
            .flat_map(|it| it.entries.iter().enumerate().map(move |entry| (it, entry)))
    };
    let listed: HashSet<_> = entries().map(|(_, (_, entry))| &*entry.name).collect();
    let unlisted: Vec<_> = package
        .bundles
        .iter()
        .filter(|bundle| !listed.contains(&*bundle.name))
        .collect();
    let mut meant = HashSet::new();
    let mut reported = HashSet::from([""]);
    for (channel, (position, entry)) in
        entries().filter(|(_, (_, it))| package.bundle(&it.name).is_none())
    {
        if !reported.insert(&entry.name) {
            continue;
        }
        let near = closest(&entry.name, unlisted.iter().map(|bundle| &*bundle.name));
        meant.extend(near);
        let help = match near {
            Some(near) => Help::from(format!(
                "did you mean {}, which is in no channel?",
                code(near)
            ))
            .replacing(&entry.name, near),
            None => {
                "add the blob that `opm render` prints for its image, or remove the entry".into()
            }
        };
        let message = format!(
            "there is no `olm.bundle` blob for {} in {}",
            code(&entry.name),
            code(&package.name)
        );
        out.add(
            &ENTRY_WITHOUT_BUNDLE,
            entry_place(subject.locate, channel, position, "name"),
            message,
        )
        .help(help);
    }
    // With no channel at all, the default one was reported.
    if package.channels.is_empty() || package.channels.iter().any(|channel| !channel.is_whole) {
        return;
    }
    for bundle in unlisted
        .into_iter()
        .filter(|bundle| !meant.contains(&*bundle.name))
    {
        let message = format!("{} is in no channel", code(&bundle.name));
        out.add(
            &BUNDLE_WITHOUT_CHANNEL,
            subject.at(&bundle.home, "name"),
            message,
        )
        .help(format!(
            "add `- name: {}` to the `entries` of a channel, or remove the bundle",
            bundle.name
        ));
    }
}
