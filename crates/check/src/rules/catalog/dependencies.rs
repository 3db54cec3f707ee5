//! Dependencies on the catalog's own packages and APIs.

use std::collections::{BTreeSet, HashMap};

use super::{BLOBS, Subject};
use crate::bundle::Range;
use crate::catalog::{Catalog, Listing, Need};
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
pub struct Offers<'c> {
    packages: HashMap<&'c str, BTreeSet<&'c Version>>,
    kinds: HashMap<(&'c str, &'c str), BTreeSet<&'c str>>,
}

impl<'c> Offers<'c> {
    pub fn of(catalog: &'c Catalog) -> Self {
        let mut offers = Self::default();
        for package in catalog
            .packages
            .values()
            .filter(|package| !package.is_partial)
        {
            offers.packages.insert(
                &package.name,
                package
                    .bundles
                    .iter()
                    .filter_map(Listing::version)
                    .collect(),
            );
            for api in package.bundles.iter().flat_map(|bundle| &bundle.provides) {
                offers
                    .kinds
                    .entry((&api.group, &api.kind))
                    .or_default()
                    .insert(&api.version);
            }
        }
        offers
    }

    /// What is needed and why it cannot be had, and help.
    fn shortfall(&self, need: &Need) -> Option<(String, String)> {
        match need {
            Need::Api(api) => {
                let versions = self
                    .kinds
                    .get(&(&api.group, &api.kind))
                    .filter(|it| !it.contains(&*api.version))?;
                let help = format!(
                    "require {}, or add a bundle that provides this version",
                    one_of(versions)
                );
                Some((
                    format!("{}, which no bundle in the catalog provides", code(api)),
                    help,
                ))
            }
            Need::Package { name, range } => {
                let needed = format!("{} in the range {}", code(name), code(range));
                let range = match Range::parse(range) {
                    Ok(range) => range,
                    Err(remark) => {
                        return Some((
                            format!("{needed}, which does not parse: {}", remark.why),
                            remark.help.into(),
                        ));
                    }
                };
                let versions = self.packages.get(&**name)?;
                let (oldest, newest) = versions.first().zip(versions.last())?;
                let is_met = range.bounds().any(|(low, high)| {
                    let above = versions.range::<&Version, _>(low.unwrap_or(oldest)..);
                    above
                        .take_while(|it| high.is_none_or(|high| **it <= high))
                        .any(|it| range.contains(it))
                });
                let help = format!(
                    "add such a bundle, or widen the range; the catalog has {oldest} to {newest}"
                );
                (!is_met).then(|| {
                    (
                        format!("{needed}, which no bundle in the catalog meets"),
                        help,
                    )
                })
            }
        }
    }
}

pub fn check(subject: &Subject<'_>, out: &mut Findings) {
    for bundle in &subject.package.bundles {
        for (position, need) in &bundle.requires {
            let Some((what, help)) = subject.offers.shortfall(need) else {
                continue;
            };
            let at = subject.at(&bundle.home, &format!("properties/{position}/value"));
            out.add(
                &UNSATISFIED_DEPENDENCY,
                at,
                format!("{} needs {what}", code(&bundle.name)),
            )
            .help(help);
        }
    }
}
