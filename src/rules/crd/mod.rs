//! What the server demands of a CustomResourceDefinition on create, and what it accepts but hurts.

mod bounds;
mod columns;
mod combinators;
mod conversion;
mod decoding;
mod defaults;
mod extensions;
mod guards;
mod identity;
mod keywords;
mod lists;
mod paths;
mod root;
mod selectable;
mod serving;
mod strings;
mod subresources;
mod types;
mod v1beta1;
mod values;
mod versions;

pub use decoding::check_api_version;
pub use guards::CEL_UNGUARDED_FIELD;
pub use v1beta1::V1BETA1_REMOVED;

use super::Context;
use crate::finding::{ALWAYS, At, Check, Families, Findings};
use crdvet_base::kube::KubeVersion;
use crdvet_kube::crd::{Api, Crd, VersionSpec};
use crdvet_kube::schema::Site;
use crdvet_yaml::{Node, NodeId};

pub static FAMILIES: Families = &[
    decoding::RULES,
    identity::RULES,
    versions::RULES,
    v1beta1::RULES,
    types::RULES,
    keywords::RULES,
    root::RULES,
    combinators::RULES,
    extensions::RULES,
    lists::RULES,
    defaults::RULES,
    strings::RULES,
    bounds::RULES,
    values::RULES,
    guards::RULES,
    columns::RULES,
    selectable::RULES,
    subresources::RULES,
    paths::RULES,
    conversion::RULES,
    serving::RULES,
];

/// What the rules about one schema need to know of its CRD.
#[derive(Clone, Copy)]
struct Scope {
    api: Api,
    kube: KubeVersion,
    /// Always in v1. In v1beta1 only with pruning or an `x-kubernetes-*` extension.
    structural: bool,
    structural_because: Option<NodeId>,
    prunes: bool,
    has_status: bool,
}

impl Scope {
    /// Whether the keywords that shape a value count here. In a structural schema's branches they are errors.
    fn shapes(self, site: &Site<'_, '_>) -> bool {
        site.combinator.is_none() || !self.structural
    }
}

/// The context in which a CRD is checked: a v1beta1 one by the last server that accepted it.
pub fn checked_in(crd: &Crd<'_>, context: Context) -> Context {
    match crd.api {
        Api::V1 => context,
        Api::V1beta1 => Context {
            kube: KubeVersion::LAST_WITH_V1BETA1,
            ..context
        },
    }
}

type CrdCheck = fn(&Crd<'_>, Context, &mut Findings);
type SpecCheck = fn(&Crd<'_>, &Node, KubeVersion, &mut Findings);
type SiteCheck = fn(&Site<'_, '_>, Scope, &mut Findings);

static CRD_CHECKS: &[Check<CrdCheck>] = &[
    (ALWAYS, |crd, target, out| {
        decoding::check(crd, checked_in(crd, target), out)
    }),
    (&[&decoding::CRD_TOO_LARGE], |crd, _, out| {
        decoding::check_size(crd.root, out)
    }),
    (&[&V1BETA1_REMOVED], v1beta1::check_removal),
    (serving::RULES, serving::check),
    (paths::RULES, |crd, _, out| paths::check(crd, out)),
    (identity::RULES, |crd, _, out| identity::check(crd, out)),
    (columns::RULES, |crd, _, out| {
        crd.version_specs()
            .for_each(|it| columns::check(it.printer_columns, crd.api, out))
    }),
    (subresources::RULES, |crd, _, out| {
        crd.version_specs()
            .for_each(|it| subresources::check(it.subresources, out))
    }),
];

/// For a CRD that has a `spec`.
static SPEC_CHECKS: &[Check<SpecCheck>] = &[
    (versions::RULES, |crd, spec, _, out| {
        versions::check(crd, spec, out)
    }),
    (v1beta1::RULES, |crd, spec, _, out| {
        v1beta1::check_shared_settings(crd, spec, out)
    }),
    (conversion::RULES, |crd, spec, _, out| {
        conversion::check(crd, spec, out)
    }),
    (selectable::RULES, |crd, _, kube, out| {
        selectable::check(crd, kube, out)
    }),
];

/// For each place in a schema.
static SITE_CHECKS: &[Check<SiteCheck>] = &[
    (ALWAYS, keywords::check),
    (ALWAYS, types::check_name),
    (ALWAYS, check_structure),
    (root::RULES, |site, scope, out| {
        if site.is_root() {
            root::check_keywords(site.schema, scope, out);
        }
    }),
    (extensions::RULES, |site, scope, out| {
        if scope.shapes(site) {
            extensions::check_values(site, out);
        }
    }),
    (lists::RULES, |site, scope, out| {
        if scope.shapes(site) {
            lists::check(site, out);
        }
    }),
    (strings::RULES, strings::check),
    (bounds::RULES, bounds::check),
    (values::RULES, values::check),
    (defaults::RULES, defaults::check),
];

/// For an object that is meant as a CRD. It has no model if its `apiVersion` or `kind` is wrong.
pub fn check_object(root: &Node, model: Option<&Crd<'_>>, target: Context, out: &mut Findings) {
    match model {
        Some(crd) => check(crd, target, out),
        None => check_api_version(root, out),
    }
}

pub fn check(crd: &Crd<'_>, target: Context, out: &mut Findings) {
    let (context, mark) = (checked_in(crd, target), out.mark());
    out.plan(CRD_CHECKS)
        .into_iter()
        .for_each(|check| check(crd, target, out));
    if let Some(spec) = crd.root.get("spec").filter(|spec| spec.as_map().is_some()) {
        out.plan(SPEC_CHECKS)
            .into_iter()
            .for_each(|check| check(crd, spec, context.kube, out));
    }
    check_schemas(crd, context, out);
    out.prefer_markers(mark, crd.is_generated());
}

fn check_schemas(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    let structural_because = v1beta1::structural_because(crd).map(Node::id);
    let any_status = crd.version_specs().any(VersionSpec::has_status);
    let per_version = crd
        .versions
        .iter()
        .any(|version| version.own.subresources.is_some());
    let checks = out.plan(SITE_CHECKS);
    let mut last_clean = None;
    for (index, spec) in crd.version_specs().enumerate() {
        let Some(schema) = &spec.schema else { continue };
        let scope = Scope {
            api: crd.api,
            kube: context.kube,
            structural: crd.api == Api::V1 || structural_because.is_some(),
            structural_because,
            prunes: !crd.preserves_unknown_fields,
            has_status: if index == 0 || !per_version {
                any_status
            } else {
                spec.has_status()
            },
        };
        // Versions often repeat a schema, and a copy of a clean one is clean.
        let (subject, before) = (Some((scope.has_status, schema.node)), out.mark());
        if subject != last_clean {
            schema.walk(&mut |site| checks.iter().for_each(|check| check(site, scope, out)));
            // A stage of its own, as on the server: rules are compiled only where the schema is sound.
            super::cel::check(schema, context, out);
            let version = index
                .checked_sub(1)
                .and_then(|position| crd.versions.get(position));
            if let Some(version) = version.filter(|it| it.served && out.wants(guards::RULES)) {
                guards::check(crd, version.name, schema, context.kube, out);
            }
            last_clean = subject.filter(|_| out.mark() == before);
        }
    }
}

/// A structural schema gives each field a type, and keeps what shapes it out of the combinators.
fn check_structure(site: &Site<'_, '_>, scope: Scope, out: &mut Findings) {
    let mark = out.mark();
    match site.combinator {
        _ if !scope.structural => return,
        Some(_) => combinators::check_branch(site, scope, out),
        None => {
            types::check_structure(site, out);
            extensions::check_structure(site, out);
            root::check_meta_fields(site, scope.api, out);
            if site.is_root() {
                combinators::check_completeness(site.schema, out);
            }
        }
    }
    if let Some(cause) = scope.structural_because {
        for finding in out.since(mark) {
            finding.related(
                At::Node(cause),
                "v1beta1 demands a structural schema because of this",
            );
        }
    }
}
