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
    /// The key under `spec.names`, and for a short name its position.
    key: &'static str,
    position: Option<usize>,
    /// Kinds and resources are named apart.
    pub is_kind: bool,
    pub name: String,
}

/// `names` is a CRD's `spec.names`. The server derives those that are left out from the kind.
pub fn claims(names: &Node) -> Vec<Claim> {
    let kind = names.text_of("kind");
    let single = |key, is_kind, derived: String| {
        let name = Some(names.text_of(key))
            .filter(|name| !name.is_empty())
            .map_or(derived, str::to_owned);
        Claim {
            key,
            position: None,
            is_kind,
            name,
        }
    };
    let singles = [
        single("kind", true, String::new()),
        single("plural", false, String::new()),
        single("singular", false, kind.to_lowercase()),
        single("listKind", true, format!("{kind}List")),
    ];
    let short = |(position, name): (usize, &Node)| Claim {
        key: "shortNames",
        position: Some(position),
        is_kind: false,
        name: name.text().to_owned(),
    };
    let all = singles
        .into_iter()
        .chain(names.items_of("shortNames").iter().enumerate().map(short));
    all.filter(|claim| !kind.is_empty() && !claim.name.is_empty())
        .collect()
}

impl Claim {
    fn noun(&self) -> &'static str {
        match self.key {
            "listKind" => "list kind",
            "shortNames" => "short name",
            key => key,
        }
    }

    fn at(&self, crd: &Node) -> At {
        let names = crd.at(&["spec", "names"]).unwrap_or(crd);
        let written = names
            .field(self.key)
            .and_then(|it| self.position.map_or(Some(it), |at| it.items().get(at)));
        written.map_or_else(|| At::field(names, "kind"), At::from)
    }
}

/// Each is a CRD's root with its claim.
pub fn report(
    earlier: (&Node, &Claim),
    later: (&Node, &Claim),
    are_installed_together: bool,
    out: &mut Findings,
) {
    let ((other, taken), (own, claim)) = (earlier, later);
    let other_name = code(other.at(&["metadata", "name"]).map_or("", Node::text));
    let (severity, effect) = match are_installed_together {
        true => (Severity::Error, "so one of the two CRDs is never served"),
        false => (
            Severity::Warning,
            "so a cluster with both CRDs serves only one",
        ),
    };
    let message = format!(
        "the {} {} is also the {} of {other_name}, {effect}",
        claim.noun(),
        code(&claim.name),
        taken.noun()
    );
    out.add(&NAME_CONFLICT, claim.at(own), message)
        .severity(severity)
        .related(taken.at(other), "taken here")
        .help(format!(
            "give one of them another {}, or move it to another group",
            claim.noun()
        ));
}

/// For the CRDs of one bundle.
pub fn check_bundled<'c>(crds: impl Iterator<Item = &'c Crd<'c>>, out: &mut Findings) {
    let mut taken: HashMap<_, (&Crd<'_>, Claim)> = HashMap::new();
    let is_wanted = out.wants(RULES);
    for crd in crds.filter(|_| is_wanted) {
        let mut conflict = None;
        for claim in crd
            .root
            .at(&["spec", "names"])
            .map(claims)
            .unwrap_or_default()
        {
            let key = (crd.group, claim.is_kind, claim.name.clone());
            let (other, earlier) = taken.entry(key).or_insert((crd, claim.clone()));
            // The same kind and version twice is a duplicate, which has its own rule.
            let is_duplicate = || {
                other.kind == crd.kind
                    && crd
                        .versions
                        .iter()
                        .any(|it| other.version(it.name).is_some())
            };
            if conflict.is_none()
                && other.name != crd.name
                && other.plural != crd.plural
                && !is_duplicate()
            {
                conflict = Some((other.root, earlier.clone(), claim));
            }
        }
        if let Some((other, earlier, claim)) = conflict {
            report((other, &earlier), (crd.root, &claim), true, out);
        }
    }
}
