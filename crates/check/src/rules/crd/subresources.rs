//! The paths of the scale subresource. Mirrors `ValidateCustomResourceDefinitionSubresources`.

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{code, one_of};
use crdvet_kube::crd::Crd;
use crdvet_yaml::Node;

declare_rules! {
    /// A path of the scale subresource is missing or leads to the wrong part of the resource.
    ///
    /// `specReplicasPath` lies under `.spec` and `statusReplicasPath` under `.status`. The optional
    /// `labelSelectorPath` may lie under either.
    SCALE_SUBRESOURCE = Error "scale-subresource" in Version,
    bad "subresources:\n  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .replicas}",
    good "subresources:\n  scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}";
}

/// What the server demands of one key of `subresources.scale`.
struct ScalePath {
    key: &'static str,
    is_required: bool,
    allowed_prefixes: &'static [&'static str],
    /// The argument of `// +kubebuilder:subresource:scale` that sets the key.
    marker_argument: &'static str,
    example: &'static str,
}

const SCALE_PATHS: [ScalePath; 3] = [
    ScalePath {
        key: "specReplicasPath",
        is_required: true,
        allowed_prefixes: &[".spec."],
        marker_argument: "specpath",
        example: ".spec.replicas",
    },
    ScalePath {
        key: "statusReplicasPath",
        is_required: true,
        allowed_prefixes: &[".status."],
        marker_argument: "statuspath",
        example: ".status.replicas",
    },
    ScalePath {
        key: "labelSelectorPath",
        is_required: false,
        allowed_prefixes: &[".spec.", ".status."],
        marker_argument: "selectorpath",
        example: ".status.selector",
    },
];

pub fn check(crd: &Crd<'_>, out: &mut Findings) {
    for spec in crd.version_specs() {
        if let Some(subresources) = spec.subresources
            && let Some(scale) = subresources.field("scale")
        {
            for path in &SCALE_PATHS {
                check_path(scale, path, out);
            }
        }
    }
}

fn check_path(scale: &Node, path: &ScalePath, out: &mut Findings) {
    let ScalePath {
        key,
        is_required,
        allowed_prefixes,
        marker_argument,
        example,
    } = *path;
    let written = scale.text_of(key);
    if written.is_empty() && !is_required {
        return;
    }
    if allowed_prefixes
        .iter()
        .any(|prefix| written.starts_with(prefix))
    {
        return;
    }
    let message = if written.is_empty() {
        format!("the scale subresource has no `{key}`")
    } else {
        format!(
            "`{key}` is {}, but must start with {}",
            code(written),
            one_of(allowed_prefixes)
        )
    };
    let marker = format!(
        "write, for example, `{marker_argument}={example}` in `// +kubebuilder:subresource:scale`"
    );
    out.add(&SCALE_SUBRESOURCE, At::field(scale, key), message)
        .help(format!("write, for example, `{key}: {example}`"))
        .marker(marker);
}
