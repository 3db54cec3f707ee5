//! Dependencies on the catalog's own packages and APIs.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{BLOBS, PackageSubject};
use crate::bundle::{INSTALL_MODES, Range};
use crate::catalog::{Api, BundleBlob, Catalog, Dependency};
use crate::finding::{Findings, declare_rules};
use crdvet_base::semver::Version;
use crdvet_base::wording::{code, one_of};

declare_rules! {
    /// A bundle depends on a package or a kind that the catalog has, but in no version that will do.
    ///
    /// OLM cannot install the bundle unless another catalog has what it needs. A package or kind that the
    /// catalog does not have at all is not reported. A `versionRange` that does not parse is.
    UNSATISFIED_DEPENDENCY = Warning "unsatisfied-dependency" in Other(BLOBS),
    bad "schema: olm.bundle\nname: lamp.v1.2.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.2.0}}\n- {type: olm.package.required, value: {packageName: lamp, versionRange: '>=2.0.0'}}",
    good "schema: olm.bundle\nname: lamp.v1.2.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.2.0}}\n- {type: olm.package.required, value: {packageName: bulb, versionRange: '>=2.0.0'}}";
}

/// The versions in which a catalog has each package, and each group and kind.
#[derive(Default)]
pub struct AvailableVersions<'c> {
    packages: HashMap<&'c str, BTreeSet<&'c Version>>,
    kinds: HashMap<(&'c str, &'c str), BTreeSet<&'c str>>,
    /// The versions of each package that may support each install mode. A bundle that does not
    /// state its modes counts for all.
    packages_by_mode: HashMap<(&'c str, &'static str), BTreeSet<&'c Version>>,
    /// The same for the bundles that provide each API.
    apis_by_mode: HashSet<(&'c Api, &'static str)>,
}

/// What the bundles that state their install modes depend on. Few have a dependency, and the modes of
/// all else need no index.
#[derive(Default)]
struct Needed<'c> {
    packages: HashSet<&'c str>,
    apis: HashSet<&'c Api>,
}

impl<'c> Needed<'c> {
    fn in_catalog(catalog: &'c Catalog) -> Self {
        let mut needed = Self::default();
        let bundles = catalog
            .packages
            .values()
            .flat_map(|package| &package.bundles);
        for bundle in bundles.filter(|bundle| bundle.install_modes.is_some()) {
            for (_, dependency) in &bundle.requires {
                match dependency {
                    Dependency::Package { name, .. } => needed.packages.insert(name),
                    Dependency::Api(api) => needed.apis.insert(api),
                };
            }
        }
        needed
    }
}

/// Why a dependency cannot be met.
struct Shortfall {
    /// This ends the sentence "the bundle needs …".
    description: String,
    help: String,
}

impl<'c> AvailableVersions<'c> {
    pub fn of(catalog: &'c Catalog) -> Self {
        let mut available = Self::default();
        let needed = Needed::in_catalog(catalog);
        for package in catalog.packages.values() {
            if package.is_partial {
                continue;
            }
            let versions = package.bundles.iter().filter_map(BundleBlob::version);
            available.packages.insert(&package.name, versions.collect());
            for bundle in &package.bundles {
                for api in &bundle.provides {
                    let versions = available.kinds.entry((&api.group, &api.kind)).or_default();
                    versions.insert(&api.version);
                }
                available.add_install_modes(&package.name, bundle, &needed);
            }
        }
        available
    }

    fn add_install_modes(&mut self, package: &'c str, bundle: &'c BundleBlob, needed: &Needed<'_>) {
        let modes = match &bundle.install_modes {
            Some((_, modes)) if !modes.is_empty() => &modes[..],
            _ => &INSTALL_MODES[..],
        };
        if needed.packages.contains(package) {
            for &mode in modes {
                let versions = self.packages_by_mode.entry((package, mode)).or_default();
                versions.extend(bundle.version());
            }
        }
        for api in bundle
            .provides
            .iter()
            .filter(|api| needed.apis.contains(api))
        {
            self.apis_by_mode
                .extend(modes.iter().map(|&mode| (api, mode)));
        }
    }

    /// Returns each install mode that some bundle which meets the dependency may support.
    pub(super) fn install_modes_of(&self, dependency: &Dependency) -> Vec<&'static str> {
        let mut modes = INSTALL_MODES.to_vec();
        match dependency {
            Dependency::Api(api) => modes.retain(|&mode| self.apis_by_mode.contains(&(api, mode))),
            Dependency::Package { name, range } => {
                let Ok(range) = Range::parse(range) else {
                    return Vec::new();
                };
                modes.retain(|&mode| {
                    let versions = self.packages_by_mode.get(&(name.as_str(), mode));
                    versions.is_some_and(|versions| has_one_in(&range, versions))
                });
            }
        }
        modes
    }

    fn missing_api(&self, api: &Api) -> Option<Shortfall> {
        let versions = self.kinds.get(&(&api.group, &api.kind))?;
        if versions.contains(&*api.version) {
            return None;
        }
        Some(Shortfall {
            description: format!("{}, which no bundle in the catalog provides", code(api)),
            help: format!(
                "require {}, or add a bundle that provides this version",
                one_of(versions)
            ),
        })
    }

    fn missing_package(&self, name: &str, range: &str) -> Option<Shortfall> {
        let needed = format!("{} in the range {}", code(name), code(range));
        let range = match Range::parse(range) {
            Ok(range) => range,
            Err(remark) => {
                return Some(Shortfall {
                    description: format!("{needed}, which does not parse: {}", remark.why),
                    help: remark.help.into(),
                });
            }
        };
        let versions = self.packages.get(name)?;
        let oldest = versions.first()?;
        let newest = versions.last()?;
        if has_one_in(&range, versions) {
            return None;
        }
        Some(Shortfall {
            description: format!("{needed}, which no bundle in the catalog meets"),
            help: format!(
                "add such a bundle, or widen the range; the catalog has {oldest} to {newest}"
            ),
        })
    }
}

fn has_one_in(range: &Range, versions: &BTreeSet<&Version>) -> bool {
    let Some(oldest) = versions.first() else {
        return false;
    };
    for (low, high) in range.bounds() {
        for version in versions.range::<&Version, _>(low.unwrap_or(oldest)..) {
            if high.is_some_and(|high| *version > high) {
                break;
            }
            if range.contains(version) {
                return true;
            }
        }
    }
    false
}

pub fn check(subject: &PackageSubject<'_>, out: &mut Findings) {
    for bundle in &subject.package.bundles {
        for (position, dependency) in &bundle.requires {
            let shortfall = match dependency {
                Dependency::Api(api) => subject.available.missing_api(api),
                Dependency::Package { name, range } => {
                    subject.available.missing_package(name, range)
                }
            };
            if let Some(Shortfall { description, help }) = shortfall {
                let at = subject.at(&bundle.location, &format!("properties/{position}/value"));
                let message = format!("{} needs {description}", code(&bundle.name));
                out.add(&UNSATISFIED_DEPENDENCY, at, message).help(help);
            }
        }
    }
}
