//! The rules about a CustomResourceDefinition: what the API server demands of one on create, and
//! what it accepts but will hurt later.
//!
//! [`check`] runs them all. The errors mirror `ValidateCustomResourceDefinition` in
//! apiextensions-apiserver's `pkg/apis/apiextensions/validation`, and the upstream functions that
//! these files name are in that repository.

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
mod simple_path;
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
use crdvet_kube::crd::{Api, Crd, Version, VersionSpec};
use crdvet_kube::schema::{Schema, Site};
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

/// What the rules about one schema need to know about the CRD that holds it.
#[derive(Clone, Copy)]
struct SchemaContext {
    api: Api,
    kube: KubeVersion,
    /// Whether the server demands a structural schema. It always does in v1. In v1beta1 it does
    /// only if the CRD turns pruning on or uses an `x-kubernetes-*` extension.
    must_be_structural: bool,
    /// The field of a v1beta1 CRD that makes the server demand a structural schema.
    structural_cause: Option<NodeId>,
    /// Whether the server prunes unknown fields from resources.
    prunes: bool,
    /// Whether the status subresource is enabled for this schema.
    has_status: bool,
}

impl SchemaContext {
    fn new(
        crd: &Crd<'_>,
        root: &RootSchema<'_, '_>,
        kube: KubeVersion,
        structural_cause: Option<NodeId>,
    ) -> Self {
        Self {
            api: crd.api,
            kube,
            must_be_structural: crd.api == Api::V1 || structural_cause.is_some(),
            structural_cause,
            prunes: !crd.preserves_unknown_fields,
            has_status: root.has_status,
        }
    }

    /// Whether the site is inside `allOf`, `anyOf`, `oneOf` or `not` of a structural schema.
    /// `type`, `default` and the extensions are forbidden there, which `combinators` reports, so
    /// the other rules ignore them.
    fn is_in_structural_branch(self, site: &Site<'_, '_>) -> bool {
        self.must_be_structural && site.combinator.is_some()
    }
}

/// Returns the context in which a CRD is checked. A v1beta1 CRD is checked against the last release
/// that accepted it, whatever the target is.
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
type SiteCheck = fn(&Site<'_, '_>, SchemaContext, &mut Findings);

/// The checks that run once on every CRD. They get the user's target, and not the result of
/// [`checked_in`].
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
    (columns::RULES, |crd, _, out| columns::check(crd, out)),
    (subresources::RULES, |crd, _, out| {
        subresources::check(crd, out)
    }),
];

/// The checks that run once on a CRD that has a `spec`, which is their second argument.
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

/// The checks that run on every schema in a version's tree of schemas.
static SITE_CHECKS: &[Check<SiteCheck>] = &[
    (ALWAYS, keywords::check),
    (ALWAYS, types::check_names),
    (ALWAYS, check_structure),
    (root::RULES, root::check_keywords),
    (extensions::RULES, extensions::check_values),
    (lists::RULES, lists::check),
    (strings::RULES, strings::check),
    (bounds::RULES, bounds::check),
    (values::RULES, values::check),
    (defaults::RULES, defaults::check),
];

/// Those of [`SITE_CHECKS`] whose errors depend on the server's version.
static VERSIONED_SITE_CHECKS: &[Check<SiteCheck>] = &[
    (ALWAYS, check_structure),
    (strings::RULES, strings::check),
    (defaults::RULES, defaults::check),
];

/// Checks an object that is meant as a CRD. `model` is `None` if its `apiVersion` or `kind` is
/// wrong.
pub fn check_object(root: &Node, model: Option<&Crd<'_>>, target: Context, out: &mut Findings) {
    match model {
        Some(crd) => check(crd, target, out),
        None => check_api_version(root, out),
    }
}

/// Runs every CRD rule that is turned on, the CEL rules included.
pub fn check(crd: &Crd<'_>, target: Context, out: &mut Findings) {
    let context = checked_in(crd, target);
    let start = out.mark();
    for check in out.plan(CRD_CHECKS) {
        check(crd, target, out);
    }
    if let Some(spec) = object_field(crd.root, "spec") {
        for check in out.plan(SPEC_CHECKS) {
            check(crd, spec, context.kube, out);
        }
    }
    check_schemas(crd, context, out);
    out.prefer_markers(start, crd.is_generated());
}

/// Runs only the checks in which an older server may reject what OLM sends and a newer one accepts.
/// The CRD is v1, and has passed [`check`].
pub fn check_for_older_server(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    let site_checks = out.plan(VERSIONED_SITE_CHECKS);
    let mut last_schema = None;
    for root in root_schemas(crd) {
        // Versions often repeat a schema.
        if last_schema == Some(root.schema.node) {
            continue;
        }
        last_schema = Some(root.schema.node);
        let schema_context = SchemaContext::new(crd, &root, context.kube, None);
        root.schema.walk(&mut |site| {
            for check in &site_checks {
                check(site, schema_context, out);
            }
        });
        super::cel::check(root.schema, context, out);
    }
}

/// Returns the value under `key` if it is an object.
fn object_field<'a>(parent: &'a Node, key: &str) -> Option<&'a Node> {
    parent.get(key).filter(|value| value.as_map().is_some())
}

/// One `openAPIV3Schema` of a CRD.
struct RootSchema<'s, 'a> {
    schema: &'s Schema<'a>,
    /// `None` for the schema that all versions of a v1beta1 CRD share.
    version: Option<&'s Version<'a>>,
    has_status: bool,
}

/// Lists the shared schema of a v1beta1 CRD, and then each version's own.
fn root_schemas<'s, 'a>(crd: &'s Crd<'a>) -> Vec<RootSchema<'s, 'a>> {
    let any_has_status = crd.version_specs().any(VersionSpec::has_status);
    let has_subresources_per_version = crd
        .versions
        .iter()
        .any(|version| version.own.subresources.is_some());
    let mut roots = Vec::new();
    if let Some(schema) = &crd.shared.schema {
        roots.push(RootSchema {
            schema,
            version: None,
            has_status: any_has_status,
        });
    }
    for version in &crd.versions {
        let Some(schema) = &version.own.schema else {
            continue;
        };
        let has_status = if has_subresources_per_version {
            version.own.has_status()
        } else {
            any_has_status
        };
        roots.push(RootSchema {
            schema,
            version: Some(version),
            has_status,
        });
    }
    roots
}

fn check_schemas(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    let structural_cause = v1beta1::structural_cause(crd).map(Node::id);
    let site_checks = out.plan(SITE_CHECKS);
    // Versions often repeat a schema, and a copy of a schema with no findings has none either.
    // Skipping the copy saves compiling and trying its CEL rules again, which is the slowest part
    // of checking a CRD.
    let mut last_clean = None;
    for root in root_schemas(crd) {
        let inputs = (root.has_status, root.schema.node);
        if last_clean == Some(inputs) {
            continue;
        }
        let schema_context = SchemaContext::new(crd, &root, context.kube, structural_cause);
        let start = out.mark();
        root.schema.walk(&mut |site| {
            for check in &site_checks {
                check(site, schema_context, out);
            }
        });
        // CEL comes after the other checks because, like the server, it compiles rules only where
        // the schema is valid.
        super::cel::check(root.schema, context, out);
        if let Some(version) = root.version
            && version.served
            && out.wants(guards::RULES)
        {
            guards::check(crd, version.name, root.schema, context.kube, out);
        }
        let is_clean = out.mark() == start;
        last_clean = if is_clean { Some(inputs) } else { None };
    }
}

/// Checks that a schema is structural: each field has a type, and the combinators only restrict
/// values. Mirrors `ValidateStructural` in `pkg/apiserver/schema`.
fn check_structure(site: &Site<'_, '_>, context: SchemaContext, out: &mut Findings) {
    if !context.must_be_structural {
        return;
    }
    let start = out.mark();
    if let Some(combinator) = site.combinator {
        combinators::check_branch(site, combinator, context, out);
    } else {
        types::check_structure(site, out);
        extensions::check_structure(site, out);
        root::check_meta_fields(site, context.api, out);
        if site.is_root() {
            combinators::check_completeness(site.schema, out);
        }
    }
    if let Some(cause) = context.structural_cause {
        for finding in out.since(start) {
            finding.related(
                At::Node(cause),
                "v1beta1 demands a structural schema because of this",
            );
        }
    }
}
