//! What stops a CRD before the server validates it: a wrong `apiVersion`, a field that does not
//! decode, a field that the target release does not have yet, and a request that is too large.

use crate::finding::{At, Findings, Severity, declare_rules};
use crate::rules::{Context, structure};
use crdvet_base::kube::Feature;
use crdvet_base::kube::limits::{ETCD_BYTES, REQUEST_BYTES};
use crdvet_base::wording::code;
use crdvet_kube::crd::{self, Api, Crd};
use crdvet_kube::schema::meta::{DecodeError, DecodeErrorKind};
use crdvet_kube::schema::{Role, Site};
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

/// Reports the wrong `apiVersion` or `kind` of a document that is meant as a CRD, but that
/// `Crd::read` refuses.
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

/// Reports unknown fields, values of the wrong type, and fields that are too new for the target
/// release.
pub fn check(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    for error in crd.api.meta_schema().check(crd.root) {
        report_decode_error(&error, crd.api, context, out);
    }
    if crd.api != Api::V1 {
        return;
    }
    check_gated_status_fields(crd, context, out);
    // `selectableFields` is the newest field of `spec`, so a release that has it has all the others.
    if !context.kube.has(Feature::SelectableFields) {
        check_gated_fields(crd, context, out);
    }
}

fn report_decode_error(error: &DecodeError<'_>, api: Api, context: Context, out: &mut Findings) {
    // In a bundle, a key in the wrong letter case is read as the field that it stands for.
    if let DecodeErrorKind::UnknownKey { key, .. } = error.kind
        && let Some(meant) = error.read_as()
    {
        let finding = structure::report_case(error.node, key, meant, out);
        if is_case_sensitive_in_bundle(&error.pointer) {
            finding
                .severity(Severity::Error)
                .note("the bundle's tools find a CRD by this key as written");
        }
        return;
    }

    let has_lenient_decoder = is_below_lenient_decoder(&error.pointer);
    let advice = match error.kind {
        DecodeErrorKind::UnknownKey {
            key, suggestion, ..
        } => {
            // In v1beta1 those decoders also ignore letter case, so the key works as it is meant
            // to.
            let differs_only_in_case =
                suggestion.is_some_and(|name| key.eq_ignore_ascii_case(name));
            if api == Api::V1beta1 && has_lenient_decoder && differs_only_in_case {
                return;
            }
            unknown_key_advice(api, key, &error.pointer)
        }
        _ => bad_value_advice(&error.pointer, error.node),
    };
    let mut dropped_by = context.dropped_by();
    if dropped_by.is_none() && has_lenient_decoder {
        dropped_by = Some("the server");
    }
    let finding = structure::report(error, dropped_by, out);
    if let Some(finding) = finding
        && let Some(advice) = advice
    {
        finding.help(advice);
    }
}

/// Returns the keys of a path, without its list indexes.
fn keys_of(pointer: &Pointer) -> impl Iterator<Item = &str> {
    pointer.steps().iter().filter_map(|step| match step {
        Step::Key(key) => Some(key.as_str()),
        Step::Index(_) => None,
    })
}

/// Whether the path is one by which `opm` finds an owned CRD, or by which OLM's install plan waits
/// for it. They look these keys up exactly as written.
fn is_case_sensitive_in_bundle(pointer: &Pointer) -> bool {
    const PATHS: [&str; 8] = [
        "metadata",
        "metadata.name",
        "spec",
        "spec.group",
        "spec.names",
        "spec.names.kind",
        "spec.names.plural",
        "spec.versions",
    ];
    let without_indexes: Pointer = keys_of(pointer).map(Step::from).collect();
    let path = without_indexes.to_string();
    PATHS.iter().any(|known| known.eq_ignore_ascii_case(&path))
}

/// Whether the path leads below a schema keyword whose Go type has its own `UnmarshalJSON`, such as
/// `JSONSchemaPropsOrArray` for `items`. Those drop an unknown field without reporting it.
fn is_below_lenient_decoder(pointer: &Pointer) -> bool {
    let mut keys = keys_of(pointer).skip_while(|&key| key != "openAPIV3Schema");
    while let Some(keyword) = keys.next() {
        match keyword {
            "items" | "additionalProperties" | "additionalItems" | "dependencies" => {
                return keys.next().is_some();
            }
            "properties" | "patternProperties" | "definitions" => {
                // The next key is a name that the author chose, and no keyword even if it is
                // `items`.
                keys.next();
            }
            _ => {}
        }
    }
    false
}

/// Returns help for an unknown key that comes from v1beta1, or from another dialect of JSON Schema.
fn unknown_key_advice(api: Api, key: &str, pointer: &Pointer) -> Option<&'static str> {
    if api == Api::V1
        && let Some(advice) = v1beta1_key_advice(key, pointer)
    {
        return Some(advice);
    }
    let (_, steps_above) = pointer.steps().split_last()?;
    if !steps_above.contains(&Step::from("openAPIV3Schema")) {
        return None;
    }
    let advice = match key {
        "x-kubernetes-validations" if api == Api::V1beta1 => {
            "CEL rules need `apiextensions.k8s.io/v1`"
        }
        "const" => "write an `enum` of one value",
        "examples" => "write `example`, with one value",
        "if" | "then" | "else" | "contains" | "propertyNames" => {
            "write the condition as a CEL rule in `x-kubernetes-validations`"
        }
        "$comment" | "deprecated" | "readOnly" | "writeOnly" => "say it in `description`",
        "x-kubernetes-patch-strategy" | "x-kubernetes-patch-merge-key" => {
            "custom resources merge by `x-kubernetes-list-type` and `x-kubernetes-list-map-keys`"
        }
        _ => return None,
    };
    Some(advice)
}

/// Says where v1 has a field that a v1 CRD still has in its v1beta1 place.
fn v1beta1_key_advice(key: &str, pointer: &Pointer) -> Option<&'static str> {
    /// The length of the path `spec.KEY`.
    const IN_SPEC: usize = 2;
    /// The length of the path `spec.conversion.KEY`.
    const IN_CONVERSION: usize = 3;
    let advice = match (key, pointer.steps().len()) {
        ("validation", IN_SPEC) => {
            "that is v1beta1's; in v1, write the schema under `spec.versions[].schema`"
        }
        ("version", IN_SPEC) => "that is v1beta1's; in v1, list the version under `spec.versions`",
        ("subresources" | "additionalPrinterColumns", IN_SPEC) => {
            "in v1, this belongs in each entry of `spec.versions`"
        }
        ("webhookClientConfig", IN_CONVERSION) => "in v1, write it as `webhook.clientConfig`",
        ("conversionReviewVersions", IN_CONVERSION) => "in v1, write it under `webhook`",
        _ => return None,
    };
    Some(advice)
}

/// Returns help for a keyword whose value is written as another draft of JSON Schema has it.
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

/// A field of a CRD that came with a feature gate.
struct GatedField {
    key: &'static str,
    /// From this release on the server decodes the field, and drops it while the gate is off.
    decoded_since: Feature,
    /// From this release on the field takes effect.
    enabled_since: Feature,
}

const SELECTABLE_FIELDS: GatedField = GatedField {
    key: "selectableFields",
    decoded_since: Feature::SelectableFieldsField,
    enabled_since: Feature::SelectableFields,
};

/// The server ignores the status of a CRD that it is sent, so only the decoding matters.
const OBSERVED_GENERATION: GatedField = GatedField {
    key: "observedGeneration",
    decoded_since: Feature::ObservedGenerationField,
    enabled_since: Feature::ObservedGenerationField,
};

const VALIDATIONS: GatedField = GatedField {
    key: "x-kubernetes-validations",
    decoded_since: Feature::ValidationRulesField,
    enabled_since: Feature::ValidationRules,
};

/// The gated fields of an entry of `x-kubernetes-validations`.
const RULE_FIELDS: [GatedField; 4] = [
    GatedField {
        key: "messageExpression",
        decoded_since: Feature::MessageExpression,
        enabled_since: Feature::MessageExpression,
    },
    GatedField {
        key: "reason",
        decoded_since: Feature::RuleReasonAndFieldPath,
        enabled_since: Feature::RuleReasonAndFieldPath,
    },
    GatedField {
        key: "fieldPath",
        decoded_since: Feature::RuleReasonAndFieldPath,
        enabled_since: Feature::RuleReasonAndFieldPath,
    },
    GatedField {
        key: "optionalOldSelf",
        decoded_since: Feature::OptionalOldSelfField,
        enabled_since: Feature::OptionalOldSelf,
    },
];

fn check_gated_status_fields(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    let Some(status) = crd.root.get("status") else {
        return;
    };
    let is_strict = context.dropped_by().is_none();
    OBSERVED_GENERATION.check(status, is_strict, context, out);
    for condition in status.items_of("conditions") {
        OBSERVED_GENERATION.check(condition, is_strict, context, out);
    }
}

fn check_gated_fields(crd: &Crd<'_>, context: Context, out: &mut Findings) {
    let is_strict = context.dropped_by().is_none();
    for version in &crd.versions {
        SELECTABLE_FIELDS.check(version.node, is_strict, context, out);
        if let Some(schema) = &version.own.schema {
            schema.walk(&mut |site| check_gated_rule_fields(site, context, out));
        }
    }
}

fn check_gated_rule_fields(site: &Site<'_, '_>, context: Context, out: &mut Findings) {
    if site.schema.validations.is_empty() {
        return;
    }
    let has_lenient_decoder = site
        .ancestry()
        .any(|ancestor| matches!(ancestor.role, Role::Items | Role::Values));
    let is_strict = context.dropped_by().is_none() && !has_lenient_decoder;
    if !context.kube.has(Feature::ValidationRules) {
        VALIDATIONS.check(site.schema.node, is_strict, context, out);
        return;
    }
    for rule in site.schema.validations {
        for field in &RULE_FIELDS {
            field.check(rule, is_strict, context, out);
        }
    }
}

impl GatedField {
    /// Reports the field if `parent` has it and the target release does not. `is_strict` says
    /// whether an unknown field in this place is rejected, and not dropped.
    fn check(&self, parent: &Node, is_strict: bool, context: Context, out: &mut Findings) {
        if context.kube.has(self.enabled_since) {
            return;
        }
        let Some(value) = parent.get(self.key) else {
            return;
        };
        let is_rejected = is_strict && !context.kube.has(self.decoded_since);
        let (severity, effect) = if is_rejected {
            (Severity::Error, "is rejected")
        } else {
            (Severity::Warning, "is dropped")
        };
        let release = self.enabled_since.since();
        let message = format!(
            "`{}` {effect}, since it needs Kubernetes {release}",
            self.key
        );
        out.add(&FIELD_TOO_NEW, At::key(value), message)
            .severity(severity)
            .help(format!(
                "remove it, or support only Kubernetes {release} and later"
            ));
    }
}

/// Reports a CRD that is too large for a request, or for etcd.
pub fn check_size(root: &Node, out: &mut Findings) {
    // This estimate is far cheaper than writing the JSON. It is above the real size, except for
    // text that is mostly escapes.
    const BYTES_PER_WEIGHT: usize = 96;
    if root.weight() * BYTES_PER_WEIGHT < ETCD_BYTES {
        return;
    }
    let size = root.to_string().len();
    let (severity, limit) = if size > REQUEST_BYTES {
        (Severity::Error, "the 3 MiB that the server accepts")
    } else if size > ETCD_BYTES {
        (Severity::Warning, "the 1.5 MiB that etcd stores by default")
    } else {
        return;
    };
    let message = format!("the CRD is {} KiB as JSON, over {limit}", size / 1024);
    let help = "shorten the descriptions (controller-gen has `crd:maxDescLen`), \
        or drop versions that are no longer served";
    out.add(
        &CRD_TOO_LARGE,
        At::path(root, &["metadata", "name"]),
        message,
    )
    .severity(severity)
    .help(help);
}
