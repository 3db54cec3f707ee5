//! Whether a document reaches the server's validation at all.

use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::{Context, structure};
use crdvet_base::kube::Feature;
use crdvet_base::kube::limits::{ETCD_BYTES, REQUEST_BYTES};
use crdvet_base::wording::code;
use crdvet_kube::crd::{self, Api, Crd};
use crdvet_kube::schema::meta::DecodeErrorKind;
use crdvet_yaml::{Node, Pointer, Step};

declare_rules! {
    /// A CRD has an `apiVersion` or `kind` that no server knows.
    CRD_API_VERSION = Error "crd-api-version" in Crd,
    bad "apiVersion: apiextensions.k8s.io/v2",
    good "apiVersion: apiextensions.k8s.io/v1";

    /// A CRD uses a field that the target Kubernetes version lacks.
    ///
    /// A server that does not know the field rejects it under strict field validation. One that knows
    /// it behind a feature gate drops it, and then this is a warning.
    FIELD_TOO_NEW = Error "field-too-new" in Described,
    bad "`selectableFields`, checked with `--kube-version 1.29`.",
    good "`selectableFields`, checked with `--kube-version 1.31`.";

    /// A CRD is too large to send or to store.
    ///
    /// The server accepts requests of up to 3 MiB. Past 1.5 MiB, which is what etcd stores unless it is
    /// set up otherwise, this is a warning. Sizes are those of the CRD as JSON.
    CRD_TOO_LARGE = Error "crd-too-large" in Described,
    bad "A CRD that embeds several pod templates, with all their descriptions, in each version.",
    good "The same CRD, generated with `crd:maxDescLen=0`.";
}

/// For a document that is meant as a CRD, and that `Crd::read` does not take.
pub fn check_api_version(root: &Node, out: &mut Findings) {
    let (key, expected) = if Api::of(root).is_some() {
        ("kind", crd::KIND)
    } else {
        ("apiVersion", "apiextensions.k8s.io/v1")
    };
    let message = match root.field(key) {
        Some(value) => format!("{} is not the `{key}` of a CRD", code(value.unquoted())),
        None => format!("the CRD has no `{key}`"),
    };
    out.add(&CRD_API_VERSION, At::field(root, key), message)
        .help(format!("write `{key}: {expected}`"));
}

pub fn check(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    let dropped_by = context.dropped_by();
    for fault in crd.api.meta_schema().check(crd.root) {
        if let (DecodeErrorKind::UnknownKey { key, .. }, Some(meant)) =
            (&fault.kind, fault.read_as())
        {
            let finding = structure::report_case(fault.node, key, meant, out);
            if is_looked_up_exactly(&fault.pointer) {
                finding
                    .severity(Severity::Error)
                    .note("the bundle's tools find a CRD by this key as written");
            }
            continue;
        }
        let is_unreported = is_decoded_apart(&fault.pointer);
        let advice = match fault.kind {
            DecodeErrorKind::UnknownKey {
                key,
                suggestion: Some(name),
                ..
            } if crd.api == Api::V1beta1 && is_unreported && key.eq_ignore_ascii_case(name) => {
                continue;
            }
            DecodeErrorKind::UnknownKey { key, .. } => {
                unknown_key_advice(crd.api, key, &fault.pointer)
            }
            _ => bad_value_advice(&fault.pointer, fault.node),
        };
        let dropped_by = dropped_by.or(is_unreported.then_some("the server"));
        if let (Some(finding), Some(advice)) = (structure::report(&fault, dropped_by, out), advice)
        {
            finding.help(advice);
        }
    }
    if crd.api == Api::V1 && !context.kube.has(Feature::SelectableFields) {
        check_newer_fields(crd, context, out);
    }
}

/// The keys by which `opm` finds an owned CRD, and the install plan waits for it.
fn is_looked_up_exactly(pointer: &Pointer) -> bool {
    const PATHS: &str = "metadata metadata.name spec spec.group spec.names spec.names.kind spec.names.plural spec.versions";
    let keys = pointer
        .steps()
        .iter()
        .filter(|step| matches!(step, Step::Key(_)));
    let path = keys.cloned().collect::<Pointer>().to_string();
    PATHS
        .split(' ')
        .any(|known| known.eq_ignore_ascii_case(&path))
}

/// Whether the way leads through a schema keyword with a decoder of its own, which reports no unknown field.
fn is_decoded_apart(pointer: &Pointer) -> bool {
    let keys = pointer.steps().iter().filter_map(|step| {
        if let Step::Key(key) = step {
            Some(&**key)
        } else {
            None
        }
    });
    let mut keys = keys.skip_while(|&key| key != "openAPIV3Schema").peekable();
    while let Some(keyword) = keys.next() {
        match keyword {
            "items" | "additionalProperties" | "additionalItems" | "dependencies" => {
                return keys.peek().is_some();
            }
            "properties" | "patternProperties" | "definitions" => drop(keys.next()),
            _ => {}
        }
    }
    false
}

fn unknown_key_advice(api: Api, key: &str, pointer: &Pointer) -> Option<&'static str> {
    let in_schema = pointer
        .steps()
        .iter()
        .rev()
        .skip(1)
        .any(|step| *step == "openAPIV3Schema".into());
    Some(match (api, key, pointer.steps().len()) {
        (Api::V1, "validation", 2) => {
            "that is v1beta1's; in v1, write the schema under `spec.versions[].schema`"
        }
        (Api::V1, "version", 2) => {
            "that is v1beta1's; in v1, list the version under `spec.versions`"
        }
        (Api::V1, "subresources" | "additionalPrinterColumns", 2) => {
            "in v1, this belongs in each entry of `spec.versions`"
        }
        (Api::V1, "webhookClientConfig", 3) => "in v1, write it as `webhook.clientConfig`",
        (Api::V1, "conversionReviewVersions", 3) => "in v1, write it under `webhook`",
        _ if !in_schema => return None,
        (Api::V1beta1, "x-kubernetes-validations", _) => "CEL rules need `apiextensions.k8s.io/v1`",
        (_, "const", _) => "write an `enum` of one value",
        (_, "examples", _) => "write `example`, with one value",
        (_, "if" | "then" | "else" | "contains" | "propertyNames", _) => {
            "write the condition as a CEL rule in `x-kubernetes-validations`"
        }
        (_, "$comment" | "deprecated" | "readOnly" | "writeOnly", _) => "say it in `description`",
        (_, "x-kubernetes-patch-strategy" | "x-kubernetes-patch-merge-key", _) => {
            "custom resources merge by `x-kubernetes-list-type` and `x-kubernetes-list-map-keys`"
        }
        _ => return None,
    })
}

fn bad_value_advice(pointer: &Pointer, value: &Node) -> Option<&'static str> {
    let Some(Step::Key(key)) = pointer.steps().last() else {
        return None;
    };
    Some(match &**key {
        "exclusiveMinimum" if value.as_number().is_some() => {
            "write the bound as `minimum`, with `exclusiveMinimum: true`"
        }
        "exclusiveMaximum" if value.as_number().is_some() => {
            "write the bound as `maximum`, with `exclusiveMaximum: true`"
        }
        "required" if value.as_bool().is_some() => {
            "list the field's name under `required` in the object that holds it"
        }
        "type" if value.as_list().is_some() => {
            "give one type; for null add `nullable: true`, or use `x-kubernetes-int-or-string: true`"
        }
        _ => return None,
    })
}

fn check_newer_fields(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    let kube = context.kube;
    let mut check =
        |holder: &Node, key: &str, known: Feature, enabled: Feature, is_unreported: bool| {
            let Some(value) = holder.get(key).filter(|_| !kube.has(enabled)) else {
                return;
            };
            let is_rejected = !kube.has(known) && !is_unreported && context.dropped_by().is_none();
            let fate = if is_rejected {
                "is rejected"
            } else {
                "is dropped"
            };
            out.add(
                &FIELD_TOO_NEW,
                At::key(value),
                format!(
                    "`{key}` {fate}, since it needs Kubernetes {}",
                    enabled.since()
                ),
            )
            .severity(if is_rejected {
                Severity::Error
            } else {
                Severity::Warning
            })
            .help(format!(
                "remove it, or support only Kubernetes {} and later",
                enabled.since()
            ));
        };
    for version in &crd.versions {
        check(
            version.node,
            "selectableFields",
            Feature::SelectableFieldsField,
            Feature::SelectableFields,
            false,
        );
        let Some(schema) = &version.own.schema else {
            continue;
        };
        schema.walk(&mut |site| {
            if site.schema.validations.is_empty() {
                return;
            }
            use crdvet_kube::schema::Role::{Items, Values};
            let is_unreported = site
                .ancestry()
                .any(|site| matches!(site.role, Items | Values));
            check(
                site.schema.node,
                "x-kubernetes-validations",
                Feature::ValidationRulesField,
                Feature::ValidationRules,
                is_unreported,
            );
            for rule in site
                .schema
                .validations
                .iter()
                .filter(|_| kube.has(Feature::ValidationRules))
            {
                check(
                    rule,
                    "messageExpression",
                    Feature::MessageExpression,
                    Feature::MessageExpression,
                    is_unreported,
                );
                check(
                    rule,
                    "reason",
                    Feature::RuleReasonAndFieldPath,
                    Feature::RuleReasonAndFieldPath,
                    is_unreported,
                );
                check(
                    rule,
                    "fieldPath",
                    Feature::RuleReasonAndFieldPath,
                    Feature::RuleReasonAndFieldPath,
                    is_unreported,
                );
                check(
                    rule,
                    "optionalOldSelf",
                    Feature::OptionalOldSelfField,
                    Feature::OptionalOldSelf,
                    is_unreported,
                );
            }
        });
    }
}

pub fn check_size(root: &Node, out: &mut Findings) {
    // Far cheaper than writing the JSON, and above its size for all but text that is mostly escapes.
    if root.weight() * 96 < ETCD_BYTES {
        return;
    }
    let size = root.to_string().len();
    let (severity, limit) = match size {
        _ if size > REQUEST_BYTES => (Severity::Error, "the 3 MiB that the server accepts"),
        _ if size > ETCD_BYTES => (Severity::Warning, "the 1.5 MiB that etcd stores by default"),
        _ => return,
    };
    out.add(&CRD_TOO_LARGE, At::path(root, &["metadata", "name"]), format!("the CRD is {} KiB as JSON, over {limit}", size >> 10))
        .severity(severity)
        .help("shorten the descriptions (controller-gen has `crd:maxDescLen`), or drop versions that are no longer served");
}
