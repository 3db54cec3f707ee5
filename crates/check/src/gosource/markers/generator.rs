//! The release of controller-gen that wrote a CRD, which decides the markers that it read.

use super::table::{self, Definition, Target};

/// controller-gen's releases are all 0.x, so this holds the minor and the patch number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Generator(Option<(u32, u32)>);

impl Generator {
    /// Reads the CRD's annotation. That of a build from source, such as `(devel)`, names no release.
    pub fn named(version: &str) -> Self {
        let numbers = version
            .strip_prefix("v0.")
            .and_then(|rest| rest.split_once('.'));
        Self(numbers.and_then(|(minor, patch)| Some((minor.parse().ok()?, patch.parse().ok()?))))
    }

    /// Returns None if the release is not known.
    pub fn is_at_least(self, minor: u32, patch: u32) -> Option<bool> {
        Some(self.0? >= (minor, patch))
    }

    /// Whether it may read markers that the table lacks.
    pub fn may_be_newer_than_table(self) -> bool {
        self.0.is_none() || self.0 > Self::named(table::version()).0
    }

    /// Whether it reads a marker of the table. Returns None if that depends on an unknown release.
    pub fn knows(self, marker: &Definition, target: Target) -> Option<bool> {
        match first_release(marker, target) {
            Some((minor, patch)) => self.is_at_least(minor, patch),
            None => Some(true),
        }
    }

    /// Returns the first release that reads a marker, as in `0.16.0`.
    pub fn first_to_know(marker: &Definition, target: Target) -> String {
        let (minor, patch) = first_release(marker, target).unwrap_or((2, 0));
        format!("0.{minor}.{patch}")
    }
}

/// Returns the release that added a marker, if that came after 0.2.0. The registry does not say, so
/// these are from the history of `pkg/crd/markers`.
fn first_release(marker: &Definition, target: Target) -> Option<(u32, u32)> {
    if marker.is_of_items() {
        return Some((15, 0));
    }
    let is_on_type = target == Target::Type;
    Some(match marker.short_name() {
        "kubebuilder:default" | "kubebuilder:skip" => (2, 2),
        "kubebuilder:pruning:PreserveUnknownFields" if is_on_type => (4, 1),
        "kubebuilder:pruning:PreserveUnknownFields"
        | "EmbeddedResource"
        | "XEmbeddedResource"
        | "XPreserveUnknownFields" => (2, 3),
        "listMapKey" | "listType" | "mapType" | "structType" if is_on_type => (9, 1),
        "listMapKey" | "listType" | "mapType" | "structType" => (2, 5),
        "kubebuilder:unservedversion" => (2, 8),
        "MaxProperties" | "MinProperties" => (4, 1),
        "Schemaless" => (5, 0),
        "kubebuilder:deprecatedversion" => (6, 0),
        "XIntOrString" => (7, 0),
        "XValidation" => (9, 0),
        "kubebuilder:metadata" => (11, 0),
        "kubebuilder:example" => (11, 3),
        "default" | "required" => (16, 0),
        "kubebuilder:selectablefield" => (16, 4),
        "kubebuilder:title" if is_on_type => (20, 0),
        "kubebuilder:title" => (18, 0),
        "AtMostOneOf" | "ExactlyOneOf" => (19, 0),
        "AtLeastOneOf" | "k8s:optional" | "k8s:required" => (20, 0),
        "k8s:enum" | "k8s:immutable" | "kubebuilder:externalDocs" => (21, 0),
        _ => return None,
    })
}
