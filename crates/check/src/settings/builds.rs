//! What the user has chosen about the builds of `check`.

use std::path::PathBuf;

use crdvet_base::build::Permission;

#[derive(Clone, Debug, Default)]
pub struct BuildSettings {
    /// Whether the run builds kustomizations and charts at all.
    pub is_on: bool,
    /// These are built as well as those that the run finds.
    pub named: Vec<NamedBuild>,
    /// Only a flag gives these, since `crdvet.toml` comes with the files that are being checked.
    pub permissions: Vec<Permission>,
    /// Whether a kustomization may load a file from outside its own folder.
    pub loads_any_file: bool,
}

/// One `[[build]]` of `crdvet.toml`.
#[derive(Clone, Debug)]
pub struct NamedBuild {
    pub path: PathBuf,
    pub values: Vec<PathBuf>,
    /// Where it is written, as in `crdvet.toml:12`.
    pub origin: String,
}
