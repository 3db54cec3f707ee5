//! Says why a run checked nothing.

use crate::config::Settings;
use crate::finding::{Outcome, Skip, Skipped};
use crate::workspace::Workspace;
use crdvet_base::failure::Failure;
use crdvet_base::wording::code;

pub fn nothing_to_check(
    place: &str,
    workspace: &Workspace<'_>,
    settings: &Settings,
    outcome: &Outcome,
) -> Failure {
    let own: Vec<_> = workspace.manifests().collect();
    let skipped = |why| outcome.skipped.iter().find(|it| it.why == why);
    let has_references = workspace.has_references();
    let builtin_help = || {
        (outcome.counts.unchecked_builtins > 0)
            .then(|| "`--builtin` checks built-in kinds".to_owned())
    };
    match (&own[..], skipped(Skip::NoCrd)) {
        ([], _) if skipped(Skip::Excluded).or(skipped(Skip::Fixture)).is_some() => {
            Failure::new(format!("every file in {place} is excluded or a fixture"))
                .help("name a file to check it all the same")
        }
        ([], _) => Failure::new(format!("there is no YAML or JSON file in {place}")),
        ([only], _) if only.walked.is_none() && skipped(Skip::OtherFile).is_some() => {
            Failure::new(format!("{place} is empty"))
        }
        (
            _,
            Some(Skipped {
                kind, api_version, ..
            }),
        ) if !settings.schema_locations.is_empty() => Failure::new(format!(
            "no CRD or schema location has {} in {}",
            code(kind),
            code(api_version)
        ))
        .help("check the resource's `kind` and `apiVersion`, and the location's template"),
        (
            _,
            Some(Skipped {
                kind, api_version, ..
            }),
        ) if has_references => {
            let group = api_version.split('/').next().unwrap_or_default();
            Failure::new(format!(
                "no CRD of `--crds` defines {} in {}",
                code(kind),
                code(group)
            ))
            .help("check the resource's `kind` and `apiVersion`, or name its CRD too")
        }
        (_, Some(_)) => Failure::new(format!(
            "there is no CRD in {place}, so its resources could not be checked"
        ))
        .help("name their CRDs with `--crds PATH`"),
        _ if skipped(Skip::Encrypted).is_some() => Failure::new(format!(
            "sops encrypted the `apiVersion` or `kind` of what is in {place}"
        ))
        .help("encrypt only the secret fields, with sops' `--encrypted-regex`"),
        _ if skipped(Skip::Fragment).is_some() => {
            Failure::new(format!("there are only fragments of CRDs in {place}"))
                .help("check the whole with `kustomize build … | crdvet lint -`")
        }
        _ if !has_references => Failure {
            help: builtin_help(),
            ..Failure::new(format!("there is no CRD in {place}"))
        },
        _ if outcome
            .skipped
            .iter()
            .any(|it| !it.kind.is_empty() && !it.api_version.is_empty()) =>
        {
            Failure {
                help: builtin_help(),
                ..Failure::new(format!(
                    "there is no custom resource in {place}, only objects of other kinds"
                ))
            }
        }
        _ => Failure::new(format!("there is no CRD or custom resource in {place}"))
            .help("a resource needs `apiVersion` and `kind`"),
    }
}
