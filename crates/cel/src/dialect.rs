//! Which syntax and functions an expression may use, given who will run it.

use crate::error::{CompileError, CompileResult, Span};
use crate::library::{Availability, Overload};
use crdvet_base::kube::{Feature, KubeVersion};

/// Who will run an expression. That decides its syntax, its functions and its costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A rule of a CRD that is sent to a server of this release.
    Kubernetes(KubeVersion),
    /// An `olm.constraint`, which has the standard library and `semver_compare`.
    Olm,
}

impl Dialect {
    pub(crate) fn is_olm(self) -> bool {
        self == Self::Olm
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        match self {
            Self::Kubernetes(version) => version.has(feature),
            Self::Olm => matches!(feature, Feature::GlobalMatches | Feature::SurrogateCheck),
        }
    }

    /// Whether an expression in this dialect may call the overload.
    pub(crate) fn offers(self, overload: &Overload) -> bool {
        match overload.availability {
            Availability::Standard => true,
            Availability::Kubernetes => !self.is_olm(),
            Availability::Since(feature) => self.has(feature),
            Availability::Olm => self.is_olm(),
        }
    }

    pub(crate) fn offers_any(self, overloads: &[Overload]) -> bool {
        overloads.iter().any(|overload| self.offers(overload))
    }

    /// The dialect's name in a message.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Kubernetes(_) => "Kubernetes",
            Self::Olm => "OLM",
        }
    }

    /// Fails if the dialect lacks the feature. `what` names the construct that needs it.
    pub(crate) fn require(self, feature: Feature, span: Span, what: &str) -> CompileResult<()> {
        if self.has(feature) {
            return Ok(());
        }
        if self.is_olm() {
            let message = format!("OLM does not offer {what}");
            return Err(CompileError::type_error(span, message));
        }
        Err(CompileError::too_new(span, what, feature))
    }
}
