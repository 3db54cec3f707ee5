//! A set is the objects that are applied together: a bundle, what one overlay or chart builds, or one
//! stream.
//!
//! [`ObjectSet`] indexes them for the rules in `rules::set`, so that no rule compares each object with
//! each other one. `names` finds an object by its name or by a near miss, `rbac` says what an account
//! may do, and `workload` finds the pods that a selector selects. A stream's trees are not kept, so
//! its set is made from an [`Outline`] of each batch.
//!
//! An empty namespace is the one that the set is installed in, which may be any.

mod names;
mod outline;
mod rbac;
mod workload;

use std::cell::Cell;
use std::collections::HashMap;

pub use names::{Miss, Named, is_typo_of};
pub use outline::{Outline, digest_of};
pub use rbac::{Account, Binding, Rbac, Rights, Role, WrittenRule};
pub use workload::{Workload, Workloads};

use crate::bundle::fields::{at, field, items, text};
use crate::bundle::{BundleObject, Csv, built};
use crate::project::group_and_version;
use crdvet_base::limits::SET_STEPS;
use crdvet_kube::crd;
use crdvet_yaml::Node;
use names::{NameIndex, has_other_letter};

/// An API group and a kind.
pub type KindKey<'k> = (&'k str, &'k str);

pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
pub const SERVICE: KindKey<'_> = ("", "Service");
pub const SERVICE_ACCOUNT: KindKey<'_> = ("", "ServiceAccount");
pub const DEPLOYMENT: KindKey<'_> = ("apps", "Deployment");
pub const CRD: KindKey<'_> = (crd::GROUP, crd::KIND);

#[derive(Clone, Copy)]
pub struct SetObject<'s> {
    pub node: &'s Node,
    pub kind: KindKey<'s>,
    pub namespace: &'s str,
    pub name: &'s str,
    /// This is equal for objects that are written alike.
    pub digest: u64,
    /// This is false for an object that has an error of its own, or is encrypted. Only its name is
    /// then relied on.
    pub is_readable: bool,
}

impl<'s> SetObject<'s> {
    fn new(node: &'s Node, digest: u64, is_readable: bool) -> Self {
        Self {
            node,
            kind: (group_and_version(node).0, node.text_of("kind")),
            namespace: text(node, "metadata.namespace"),
            name: text(node, "metadata.name"),
            digest,
            is_readable,
        }
    }

    /// OLM puts each object in the operator's namespace, and reads some kinds whatever their
    /// `apiVersion` says.
    pub fn of_manifest(manifest: BundleObject<'s>, is_readable: bool) -> Self {
        let mut object = Self::new(manifest.root, 0, is_readable);
        object.namespace = "";
        if let Some(api_version) = built::typed_api_version(manifest.kind()) {
            object.kind.0 = api_version.split_once('/').map_or("", |(group, _)| group);
        }
        if object.kind != CRD && manifest.kind() != crate::bundle::CSV_KIND {
            object.digest = digest_of(manifest.root);
        }
        object
    }
}

/// A CRD in the set.
#[derive(Clone, Copy)]
pub struct ShippedCrd<'s> {
    pub object: SetObject<'s>,
    pub group: &'s str,
    pub kind: &'s str,
    pub plural: &'s str,
}

/// Counts the comparisons that no index saves. Past the limit, each question gets the answer that
/// leads to no finding.
#[derive(Default)]
pub struct Steps(Cell<usize>);

impl Steps {
    /// Returns false past the limit.
    pub fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().saturating_add(steps));
        !self.are_used_up()
    }

    pub fn are_used_up(&self) -> bool {
        self.0.get() > SET_STEPS
    }
}

pub struct ObjectSet<'s> {
    /// This is set for a bundle. A bundle is all that its operator gets, where a stream may rely on
    /// others.
    pub csv: Option<Csv<'s>>,
    pub objects: Vec<SetObject<'s>>,
    pub workloads: Workloads<'s>,
    pub rbac: Rbac<'s>,
    pub crds: Vec<ShippedCrd<'s>>,
    pub steps: &'s Steps,
    crds_by_resource: HashMap<(&'s str, &'s str), usize>,
    crds_by_group: HashMap<&'s str, Vec<usize>>,
    names: NameIndex<'s>,
}

impl<'s> ObjectSet<'s> {
    pub fn new(objects: Vec<SetObject<'s>>, csv: Option<Csv<'s>>, steps: &'s Steps) -> Self {
        let mut set = Self {
            csv,
            workloads: Workloads::new(&objects, csv),
            rbac: Rbac::new(&objects, csv, steps),
            crds: Vec::new(),
            steps,
            crds_by_resource: HashMap::new(),
            crds_by_group: HashMap::new(),
            names: NameIndex::default(),
            objects: Vec::new(),
        };
        for &object in &objects {
            if let Some(name) = at(object.node, "metadata.name") {
                set.names
                    .add(object.kind, object.namespace, name, Some(object));
            }
            if object.kind == CRD {
                set.add_crd(object);
            }
        }
        if let Some(csv) = csv {
            set.add_names_of_strategy(csv);
        }
        set.objects = objects;
        set
    }

    fn add_crd(&mut self, object: SetObject<'s>) {
        let crd = ShippedCrd {
            object,
            group: text(object.node, "spec.group"),
            kind: text(object.node, "spec.names.kind"),
            plural: text(object.node, "spec.names.plural"),
        };
        if crd.group.is_empty()
            || crd.plural.is_empty()
            || self.crd(crd.group, crd.plural).is_some()
        {
            return;
        }
        let position = self.crds.len();
        self.crds_by_resource
            .insert((crd.group, crd.plural), position);
        self.crds_by_group
            .entry(crd.group)
            .or_default()
            .push(position);
        self.crds.push(crd);
    }

    /// Adds the accounts and the Deployments that OLM creates from the CSV.
    fn add_names_of_strategy(&mut self, csv: Csv<'s>) {
        for path in [
            "spec.install.spec.permissions",
            "spec.install.spec.clusterPermissions",
        ] {
            for name in items(csv.root, path)
                .iter()
                .filter_map(|entry| field(entry, "serviceAccountName"))
            {
                self.names.add(SERVICE_ACCOUNT, "", name, None);
            }
        }
        for name in csv
            .deployments()
            .iter()
            .filter_map(|entry| field(entry, "name"))
        {
            self.names.add(DEPLOYMENT, "", name, None);
        }
    }

    /// Returns the readable objects of a kind.
    pub fn of_kind(&self, kind: KindKey<'_>) -> impl Iterator<Item = SetObject<'s>> {
        let objects = self.objects.iter().copied();
        objects.filter(move |object| object.kind == kind && object.is_readable)
    }

    pub fn crd(&self, group: &str, plural: &str) -> Option<ShippedCrd<'s>> {
        self.crds
            .get(*self.crds_by_resource.get(&(group, plural))?)
            .copied()
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.crds_by_group.contains_key(group)
    }

    /// Returns none past the limit on work.
    pub fn crds_of_group(&self, group: &str) -> impl Iterator<Item = &ShippedCrd<'s>> {
        let positions = self
            .crds_by_group
            .get(group)
            .filter(|positions| self.steps.spend(positions.len()));
        positions
            .into_iter()
            .flatten()
            .filter_map(|&position| self.crds.get(position))
    }

    /// Returns the CRD of the group whose plural was meant by a name that no CRD has: its kind, its
    /// singular, or a typo.
    pub fn crd_meant_by(&self, group: &str, resource: &str) -> Option<ShippedCrd<'s>> {
        if self.crd(group, resource).is_some() {
            return None;
        }
        let lower_case = resource.to_ascii_lowercase();
        // A wrong plural is the kind with `s` or `es` after it, as in `policys`.
        let stems = [
            Some(&*lower_case),
            lower_case.strip_suffix('s'),
            lower_case.strip_suffix("es"),
        ];
        let meant = self.crds_of_group(group).find(|crd| {
            stems
                .iter()
                .flatten()
                .any(|stem| crd.kind.eq_ignore_ascii_case(stem))
                // A group often has kinds that differ in one letter, such as `vmagents` and `vlagents`.
|| (is_typo_of(resource, crd.plural) && !has_other_letter(resource, crd.plural))
        });
        meant.copied()
    }

    pub fn find(&self, kind: KindKey<'s>, namespace: &str, name: &str) -> Option<Named<'s>> {
        self.names.find(kind, namespace, name)
    }

    /// Returns the object that a reference just misses. There is none if the reference finds one.
    pub fn near_miss(&self, kind: KindKey<'s>, namespace: &str, name: &str) -> Option<Miss<'s>> {
        self.names.near_miss(kind, namespace, name)
    }

    /// Whether one text is the other with the prefix that this set's names have.
    pub fn differ_by_prefix(&self, one: &str, other: &str) -> bool {
        self.names.differ_by_prefix(one, other)
    }
}
