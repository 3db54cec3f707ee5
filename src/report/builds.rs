//! How reports name the kustomizations and charts that a run built, or did not.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::json;

use super::count_all;
use crdvet_base::build::Tool;
use crdvet_base::wording::{count, series};
use crdvet_check::builds::NotBuiltReason;
use crdvet_check::finding::{BuildStatus, BuildSummary, ObjectContext, Section};

/// A longer list of names ends with a count of the rest.
const SHOWN_NAMES: usize = 3;

/// The text lists each build, and only if the run is verbose.
pub fn section(builds: &[BuildSummary], is_verbose: bool) -> Section {
    let mut entries = Vec::new();
    let mut text = String::new();
    for build in builds {
        let mut entry = json!({"name": build.name, "path": build.path, "values": build.values, "tool": build.tool.name()});
        let (fields, line) = match &build.status {
            BuildStatus::Built => (json!({"status": "built"}), format!("built {}", build.name)),
            BuildStatus::Failed => (
                json!({"status": "failed"}),
                format!("failed to build {}", build.name),
            ),
            BuildStatus::NotBuilt(why) => {
                let message = why.reason.explain(build.tool);
                let mut line = format!("did not build {}, {message}", build.name);
                if let Some(detail) = &why.detail {
                    line += &format!(": {detail}");
                }
                let fields = json!({
                    "status": "notBuilt",
                    "reason": why.reason.key(),
                    "message": message,
                    "detail": why.detail,
                });
                (fields, line)
            }
        };
        super::json::extend(&mut entry, fields);
        entries.push(entry);
        if is_verbose {
            text += &line.replace(char::is_control, " ");
            text.push('\n');
        }
    }
    Section {
        key: "builds",
        json: entries.into(),
        text,
    }
}

/// Returns a line for each reason for which something was not built.
pub fn gaps(builds: &[BuildSummary]) -> Vec<String> {
    let built: HashSet<_> = builds
        .iter()
        .filter(|build| is_built(build))
        .map(|build| &build.path)
        .collect();
    let mut paths_by_reason: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for build in builds {
        let BuildStatus::NotBuilt(why) = &build.status else {
            continue;
        };
        // A chart that needs a value is covered once some values file gives it.
        if why.reason == NotBuiltReason::RequiredValue && built.contains(&build.path) {
            continue;
        }
        let paths = paths_by_reason
            .entry((build.tool, &why.reason))
            .or_default();
        paths.insert(&build.path);
    }
    let mut gaps = Vec::new();
    for ((tool, reason), paths) in paths_by_reason {
        let names = some_names(&Vec::from_iter(paths.iter().copied()));
        let subject = count(paths.len(), tool.noun());
        gaps.push(super::printable(&format!(
            "{subject}, {}: {names}",
            reason.explain(tool)
        )));
    }
    gaps
}

fn is_built(build: &BuildSummary) -> bool {
    matches!(build.status, BuildStatus::Built)
}

/// Returns a text such as "2 kustomizations and 1 chart", which is empty if nothing was built.
pub fn describe_built(builds: &[BuildSummary]) -> String {
    let counts = [Tool::Kustomize, Tool::Helm].map(|tool| {
        let built = builds
            .iter()
            .filter(|build| build.tool == tool && is_built(build));
        let paths: HashSet<_> = built.map(|build| &build.path).collect();
        (paths.len(), tool.noun())
    });
    count_all(&counts)
}

/// Returns a text such as "in Deployment/web, as built from overlays/dev and overlays/prod".
pub fn describe_context(context: &ObjectContext) -> String {
    let builds: Vec<_> = context.builds.iter().map(String::as_str).collect();
    match (context.object.as_str(), some_names(&builds).as_str()) {
        (object, "") => format!("in {object}"),
        ("", builds) => format!("in the build of {builds}"),
        (object, builds) => format!("in {object}, as built from {builds}"),
    }
}

fn some_names(names: &[&str]) -> String {
    let mut shown: Vec<_> = names.iter().map(|name| (*name).to_owned()).collect();
    if shown.len() > SHOWN_NAMES + 1 {
        shown.truncate(SHOWN_NAMES);
        shown.push(format!("{} more", names.len() - SHOWN_NAMES));
    }
    series(shown, "and")
}
