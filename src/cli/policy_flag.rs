//! `--policies`, which `lint`, `check` and `test` share.

use std::path::PathBuf;

use crdvet_check::settings::Settings;

#[derive(clap::Args, Clone)]
pub struct PolicyFlag {
    /// A file or folder with ValidatingAdmissionPolicies to apply to each object, and with their
    /// bindings, params and Namespaces
    #[arg(long, value_name = "PATH")]
    policies: Vec<PathBuf>,
}

impl PolicyFlag {
    /// The flag takes the place of the same setting in `crdvet.toml`.
    pub fn apply(self, settings: &mut Settings) {
        if !self.policies.is_empty() {
            settings.policies = self.policies;
        }
    }
}
