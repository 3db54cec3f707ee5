//! CRDs that the server accepts one by one, and cannot serve together.

use std::collections::HashMap;

use crate::finding::{At, Families, Findings, Severity, declare_rules};
use crdvet_base::wording::code;
use crdvet_kube::crd::Crd;
use crdvet_yaml::Node;

pub static FAMILIES: Families = &[RULES];

declare_rules! {
    /// Two CRDs of one group share a kind, a list kind, a plural, a singular or a short name.
    ///
    /// The server creates both, and never serves the later one. It is an error within one bundle or one
    /// file, and a warning between files, which may never be installed together.
    NAME_CONFLICT = Error "name-conflict" in Described,
    bad "`widgets.example.com` and `wagons.example.com`, both with the short name `w`.",
    good "The same two, with the short names `wg` and `wn`.";
}

/// A name that a CRD takes in its group.
#[derive(Clone)]
pub struct Claim {
    /// The key under `spec.names`.
    key: &'static str,
    /// The position in the list, for a short name.
    position: Option<usize>,
    name: String,
}

impl Claim {
    /// Kinds and resources are named apart, so a kind never conflicts with a plural.
    fn is_kind(&self) -> bool {
        matches!(self.key, "kind" | "listKind")
    }

    fn noun(&self) -> &'static str {
        match self.key {
            "listKind" => "list kind",
            "shortNames" => "short name",
            key => key,
        }
    }

    /// Returns where the name is written, or the `kind` that the server derives it from.
    fn place_in(&self, crd: &Node) -> At {
        let names = crd.at(&["spec", "names"]).unwrap_or(crd);
        let mut written = names.field(self.key);
        if let Some(position) = self.position {
            written = written.and_then(|list| list.items().get(position));
        }
        match written {
            Some(name) => name.into(),
            None => At::field(names, "kind"),
        }
    }
}

/// `names` is a CRD's `spec.names`. The server derives the names that are left out from the kind.
fn claims_of(names: &Node) -> Vec<Claim> {
    let mut claims = Vec::new();
    let kind = names.text_of("kind");
    if kind.is_empty() {
        return claims;
    }
    let defaults = [
        ("kind", String::new()),
        ("plural", String::new()),
        ("singular", kind.to_lowercase()),
        ("listKind", format!("{kind}List")),
    ];
    for (key, default) in defaults {
        let name = match names.text_of(key) {
            "" => default,
            written => written.to_owned(),
        };
        claims.push(Claim {
            key,
            position: None,
            name,
        });
    }
    for (position, name) in names.items_of("shortNames").iter().enumerate() {
        claims.push(Claim {
            key: "shortNames",
            position: Some(position),
            name: name.text().to_owned(),
        });
    }
    claims.retain(|claim| !claim.name.is_empty());
    claims
}

/// A CRD that wants a name which an earlier one has taken.
pub struct Conflict<Owner> {
    pub earlier: Owner,
    earlier_claim: Claim,
    later_claim: Claim,
}

/// The names that some CRDs have taken, as the server's `NamingConditionController` hands them out.
/// An `Owner` is whatever the caller knows a CRD by.
pub struct TakenNames<Owner> {
    /// The key is the group, whether the name is a kind, and the name.
    taken: HashMap<(String, bool, String), (Owner, Claim)>,
}

impl<Owner> Default for TakenNames<Owner> {
    fn default() -> Self {
        Self {
            taken: HashMap::new(),
        }
    }
}

impl<Owner: Copy> TakenNames<Owner> {
    /// Gives a CRD those of its names that are free, and returns its first conflict. `is_rival`
    /// says whether the owner of a name is another CRD, and not this one or a copy of it.
    pub fn claim(
        &mut self,
        crd: Owner,
        group: &str,
        names: &Node,
        mut is_rival: impl FnMut(Owner) -> bool,
    ) -> Option<Conflict<Owner>> {
        let mut conflict = None;
        for claim in claims_of(names) {
            let key = (group.to_owned(), claim.is_kind(), claim.name.clone());
            let (earlier, earlier_claim) = self
                .taken
                .entry(key)
                .or_insert_with(|| (crd, claim.clone()));
            if conflict.is_none() && is_rival(*earlier) {
                conflict = Some(Conflict {
                    earlier: *earlier,
                    earlier_claim: earlier_claim.clone(),
                    later_claim: claim,
                });
            }
        }
        conflict
    }
}

impl<Owner> Conflict<Owner> {
    /// `earlier` and `later` are the roots of the two CRDs.
    pub fn report(
        &self,
        earlier: &Node,
        later: &Node,
        are_installed_together: bool,
        out: &mut Findings,
    ) {
        let (severity, effect) = if are_installed_together {
            (Severity::Error, "so one of the two CRDs is never served")
        } else {
            (
                Severity::Warning,
                "so a cluster with both CRDs serves only one",
            )
        };
        let claim = &self.later_claim;
        let message = format!(
            "the {} {} is also the {} of {}, {effect}",
            claim.noun(),
            code(&claim.name),
            self.earlier_claim.noun(),
            code(earlier.at(&["metadata", "name"]).map_or("", Node::text))
        );
        out.add(&NAME_CONFLICT, claim.place_in(later), message)
            .severity(severity)
            .related(self.earlier_claim.place_in(earlier), "taken here")
            .help(format!(
                "give one of them another {}, or move it to another group",
                claim.noun()
            ));
    }
}

/// Checks the CRDs of one bundle.
pub fn check_bundled<'c>(crds: impl Iterator<Item = &'c Crd<'c>>, out: &mut Findings) {
    if !out.wants(RULES) {
        return;
    }
    let mut taken = TakenNames::default();
    for crd in crds {
        let Some(names) = crd.root.at(&["spec", "names"]) else {
            continue;
        };
        if let Some(conflict) =
            taken.claim(crd, crd.group, names, |other| !is_duplicate(crd, other))
        {
            conflict.report(conflict.earlier.root, crd.root, true, out);
        }
    }
}

/// Whether two CRDs of a bundle define the same API, for which bundles have a rule of their own.
fn is_duplicate(crd: &Crd<'_>, other: &Crd<'_>) -> bool {
    if other.name == crd.name || other.plural == crd.plural {
        return true;
    }
    other.kind == crd.kind
        && crd
            .versions
            .iter()
            .any(|version| other.version(version.name).is_some())
}
