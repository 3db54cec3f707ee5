//! The flags that say what resources and Go types are checked against. `lint` and `check` share them.

use std::path::PathBuf;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use globset::{Glob, GlobSet};

use super::policy_flag::PolicyFlag;
use crdvet_base::failure::Failure;
use crdvet_base::remote::url_prefix;
use crdvet_check::settings::Settings;

#[derive(clap::Args, Clone)]
pub struct ResourceFlags {
    /// A file, folder, chart archive, URL or bundle image with CRDs to check resources against; its
    /// own faults are not reported
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    #[command(flatten)]
    policies: PolicyFlag,
    /// A folder, URL or kubeconform template with JSON Schemas, for the kinds that have no CRD
    #[arg(long, value_name = "TEMPLATE", value_parser = NonEmptyStringValueParser::new())]
    schema_location: Vec<String>,
    /// Fetch the schema that a `# yaml-language-server: $schema=` comment names, if its URL lies under
    /// this one
    #[arg(long, value_name = "URL", value_parser = url_prefix)]
    allow_schemas_from: Vec<String>,
    /// Treat `${VAR}` as an unknown value in named files and standard input too, as Flux fills it
    /// in later
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    allow_variables: Option<bool>,
    /// Make it an error if a resource of a matching group, such as '*.example.com', has no known
    /// CRD
    #[arg(long, value_name = "GLOB")]
    require_crds: Vec<Glob>,
    /// Check the Go types of generated CRDs against the Kubernetes API conventions; with `--against`,
    /// only their new fields
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    conventions: Option<bool>,
}

impl ResourceFlags {
    /// A flag takes the place of the same setting in `crdvet.toml`.
    pub fn apply(self, settings: &mut Settings) -> Result<(), Failure> {
        if !self.crds.is_empty() {
            settings.crds = self.crds;
        }
        self.policies.apply(settings);
        if !self.schema_location.is_empty() {
            settings.set_schema_locations(self.schema_location);
        }
        if !self.allow_schemas_from.is_empty() {
            settings.allowed_schema_urls = self.allow_schemas_from;
        }
        if !self.require_crds.is_empty() {
            let groups = GlobSet::new(self.require_crds);
            settings.require_crds =
                groups.map_err(|error| Failure::new(format!("`--require-crds`: {error}")))?;
        }
        if let Some(is_allowed) = self.allow_variables {
            settings.allow_variables = is_allowed;
            settings.note_flag_in_baseline(format!("--allow-variables={is_allowed}"));
        }
        settings.conventions = self.conventions.unwrap_or(settings.conventions);
        Ok(())
    }
}
