//! The scale subresource.

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::{code, one_of};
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

pub fn check(subresources: Option<&Node>, out: &mut Findings) {
    let Some(scale) = subresources.and_then(|subresources| subresources.field("scale")) else {
        return;
    };
    for (key, prefixes, argument, example) in [
        (
            "specReplicasPath",
            &[".spec."][..],
            "specpath",
            ".spec.replicas",
        ),
        (
            "statusReplicasPath",
            &[".status."],
            "statuspath",
            ".status.replicas",
        ),
        (
            "labelSelectorPath",
            &[".spec.", ".status."],
            "selectorpath",
            ".status.selector",
        ),
    ] {
        let message = match scale.text_of(key) {
            "" if key == "labelSelectorPath" => continue,
            "" => format!("the scale subresource has no `{key}`"),
            path if prefixes.iter().any(|prefix| path.starts_with(prefix)) => continue,
            path => format!(
                "`{key}` is {}, but must start with {}",
                code(path),
                one_of(prefixes)
            ),
        };
        out.add(&SCALE_SUBRESOURCE, At::field(scale, key), message)
            .help(format!("write, for example, `{key}: {example}`"))
            .marker(format!(
                "write, for example, `{argument}={example}` in `// +kubebuilder:subresource:scale`"
            ));
    }
}
