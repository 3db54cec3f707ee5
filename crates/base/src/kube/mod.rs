//! Kubernetes versions and what each one gates.

mod feature;
pub mod limits;
mod priority;
mod range;

use std::fmt;
use std::str::FromStr;

pub use feature::Feature;
pub use priority::api_priority;
pub use range::{KubeRange, describe_versions};

/// A Kubernetes minor release, `1.N`. Patch releases never change a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubeVersion(u16);

impl KubeVersion {
    /// The first release with `apiextensions.k8s.io/v1`.
    pub const OLDEST: Self = Self(16);
    /// The last release with `apiextensions.k8s.io/v1beta1`.
    pub const LAST_WITH_V1BETA1: Self = Self(21);
    /// The newest release whose verdicts were recorded from a server.
    pub const DEFAULT: Self = Self(34);
    /// The newest release whose source was read.
    pub const NEWEST: Self = Self(37);

    pub const fn v1(minor: u16) -> Self {
        Self(minor)
    }

    pub const fn minor(self) -> u16 {
        self.0
    }

    /// Whether a server of this release, with default feature gates, has the feature.
    pub const fn has(self, feature: Feature) -> bool {
        let (first, last) = feature.minors();
        first <= self.0 && self.0 <= last
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "1.{}", self.0)
    }
}

impl FromStr for KubeVersion {
    type Err = String;

    /// Reads `1.31`, and what `kubectl version` prints: `v1.31.2`, `v1.31.2-eks-1`.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let numbers = text.strip_prefix('v').unwrap_or(text);
        if let Some(after_major) = numbers.strip_prefix("1.")
            && let Some(minor) = after_major.split(['.', '-', '+']).next()
            && let Ok(minor) = minor.parse()
        {
            return Ok(Self(minor));
        }
        Err(format!(
            "`{text}` is not a Kubernetes version such as {}",
            Self::DEFAULT
        ))
    }
}
