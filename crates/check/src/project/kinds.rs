//! Which kinds have a CRD or a schema, and which objects a reading of the files is after.

use std::collections::{BTreeMap, BTreeSet};

use globset::GlobSet;

use crate::settings::Settings;
use crdvet_yaml::Text;

/// A set of groups and kinds that can be searched by either, to tell what a misspelt one was meant
/// to be.
#[derive(Default)]
pub struct KnownKinds {
    kinds_by_group: BTreeMap<Text, BTreeSet<Text>>,
    groups_by_kind: BTreeMap<Text, BTreeSet<Text>>,
}

impl<'k> Extend<(&'k str, &'k str)> for KnownKinds {
    fn extend<All: IntoIterator<Item = (&'k str, &'k str)>>(&mut self, groups_and_kinds: All) {
        for (group, kind) in groups_and_kinds {
            self.kinds_by_group
                .entry(group.into())
                .or_default()
                .insert(kind.into());
            self.groups_by_kind
                .entry(kind.into())
                .or_default()
                .insert(group.into());
        }
    }
}

impl<'k> FromIterator<(&'k str, &'k str)> for KnownKinds {
    fn from_iter<All: IntoIterator<Item = (&'k str, &'k str)>>(groups_and_kinds: All) -> Self {
        let mut known = Self::default();
        known.extend(groups_and_kinds);
        known
    }
}

impl KnownKinds {
    pub fn is_empty(&self) -> bool {
        self.kinds_by_group.is_empty()
    }

    pub fn has(&self, group: &str, kind: &str) -> bool {
        self.kinds_by_group
            .get(group)
            .is_some_and(|kinds| kinds.contains(kind))
    }

    pub fn kinds_in<'k>(&'k self, group: &str) -> impl Iterator<Item = &'k str> + use<'k> {
        self.kinds_by_group
            .get(group)
            .into_iter()
            .flatten()
            .map(|kind| &**kind)
    }

    pub fn groups_of<'k>(&'k self, kind: &str) -> impl Iterator<Item = &'k str> + use<'k> {
        self.groups_by_kind
            .get(kind)
            .into_iter()
            .flatten()
            .map(|group| &**group)
    }
}

/// The objects that a reading of a file hands out. All others count as skipped.
#[derive(Clone, Copy)]
pub struct WantedKinds<'k> {
    pub known: &'k KnownKinds,
    pub required_groups: RequiredGroups<'k>,
    pub built_in: BuiltInKinds,
    /// Whether an object that does not parse is an error, whatever its kind.
    pub reports_any_unparsed_object: bool,
    /// Whether the patches of those kinds are wanted too.
    pub checks_patches: bool,
    /// Whether a note says how to check a chart, as a run that builds none needs.
    pub mentions_charts: bool,
}

/// The groups whose resources are wanted even if their kind is not known.
#[derive(Clone, Copy)]
pub enum RequiredGroups<'k> {
    None,
    Matching(&'k GlobSet),
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltInKinds {
    /// The command never checks them.
    Ignored,
    /// The command would check them with `--builtin`, so the summary counts them.
    Counted,
    Checked,
}

impl<'k> WantedKinds<'k> {
    /// Wants the resources of these kinds, and nothing else.
    pub fn only(known: &'k KnownKinds) -> Self {
        Self {
            known,
            required_groups: RequiredGroups::None,
            built_in: BuiltInKinds::Ignored,
            reports_any_unparsed_object: false,
            checks_patches: false,
            mentions_charts: false,
        }
    }

    /// Wants all that `lint` checks under these settings.
    pub fn by_settings(known: &'k KnownKinds, settings: &'k Settings) -> Self {
        Self {
            known,
            required_groups: RequiredGroups::Matching(&settings.require_crds),
            built_in: if settings.builtin || !settings.policies.is_empty() {
                BuiltInKinds::Checked
            } else {
                BuiltInKinds::Counted
            },
            reports_any_unparsed_object: true,
            checks_patches: true,
            mentions_charts: !settings.builds.is_on,
        }
    }

    pub fn requires(&self, group: &str) -> bool {
        match self.required_groups {
            RequiredGroups::None => false,
            RequiredGroups::Matching(groups) => groups.is_match(group),
            RequiredGroups::All => true,
        }
    }
}
