//! A dependency is installed into the namespace of the operator that needs it, and so must support
//! the same install mode.

use super::{BLOBS, PackageSubject};
use crate::catalog::Dependency;
use crate::finding::{Findings, declare_rules};
use crdvet_base::wording::{code, series};

declare_rules! {
    /// A bundle needs another operator that supports none of its install modes.
    ///
    /// OLM installs both under one OperatorGroup, so one of them always fails with
    /// `UnsupportedOperatorGroup`. The modes are read from `olm.csv.metadata`.
    DEPENDENCY_INSTALL_MODE = Warning "dependency-install-mode" in Other(BLOBS),
    bad "schema: olm.bundle\nname: lamp.v1.0.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.0.0}}\n- {type: olm.gvk, value: {group: example.com, version: v1, kind: Bulb}}\n- {type: olm.csv.metadata, value: {installModes: [{type: AllNamespaces, supported: true}]}}\n---\nschema: olm.bundle\nname: lamp.v1.2.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.2.0}}\n- {type: olm.gvk.required, value: {group: example.com, version: v1, kind: Bulb}}\n- {type: olm.csv.metadata, value: {installModes: [{type: OwnNamespace, supported: true}]}}",
    good "schema: olm.bundle\nname: lamp.v1.0.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.0.0}}\n- {type: olm.gvk, value: {group: example.com, version: v1, kind: Bulb}}\n- {type: olm.csv.metadata, value: {installModes: [{type: AllNamespaces, supported: true}]}}\n---\nschema: olm.bundle\nname: lamp.v1.2.0\nproperties:\n- {type: olm.package, value: {packageName: lamp, version: 1.2.0}}\n- {type: olm.gvk.required, value: {group: example.com, version: v1, kind: Bulb}}\n- {type: olm.csv.metadata, value: {installModes: [{type: AllNamespaces, supported: true}]}}";
}

pub fn check(subject: &PackageSubject<'_>, out: &mut Findings) {
    for bundle in &subject.package.bundles {
        let Some((_, own_modes)) = &bundle.install_modes else {
            continue;
        };
        for (position, dependency) in &bundle.requires {
            let their_modes = subject.available.install_modes_of(dependency);
            // A dependency that the catalog cannot meet at all is another rule's matter.
            if own_modes.is_empty()
                || their_modes.is_empty()
                || their_modes.iter().any(|mode| own_modes.contains(mode))
            {
                continue;
            }
            let needed = match dependency {
                Dependency::Package { name, .. } => code(name),
                Dependency::Api(api) => format!("an operator for {}", code(api)),
            };
            let message = format!(
                "{} needs {needed}, but the two share no install mode",
                code(&bundle.name)
            );
            let at = subject.at(&bundle.location, &format!("properties/{position}/value"));
            out.add(&DEPENDENCY_INSTALL_MODE, at, message)
                .note(format!("this bundle supports {}", series(own_modes.iter().map(code), "and")))
                .help(format!(
                    "support {} too, or drop the dependency and have users install that operator first",
                    series(their_modes.iter().map(code), "or")
                ));
        }
    }
}
