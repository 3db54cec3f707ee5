//! Runs the tool for one target, and says what came of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::diagnosis::{Diagnosis, NotBuiltReason};
use super::helm::{self, Chart};
use super::kustomize::{self, Tree, Usage};
use super::{BuildInfo, BuildResult, BuildTarget, Sources};
use crate::settings::Settings;
use crdvet_base::build::{
    BuildReply, BuildRequest, Builder, FileCopies, HelmOptions, KustomizeOptions, Permission, Tool,
    ToolOptions,
};
use crdvet_base::failure::Failure;
use crdvet_base::kube::KubeVersion;
use crdvet_base::limits::{DOCUMENT_BYTES, FILE_BYTES};
use crdvet_base::source::{self, EntryKind, Source};
use crdvet_kube::builtin::BuiltIn;
use crdvet_yaml::Content;

pub struct Output {
    pub info: BuildInfo,
    pub result: BuildResult<Arc<Content>>,
}

impl Output {
    pub fn copy_if_built(&self) -> Option<Self> {
        let BuildResult::Built(text) = &self.result else {
            return None;
        };
        Some(Self {
            info: self.info.clone(),
            result: BuildResult::Built(text.clone()),
        })
    }
}

struct Runner<'r> {
    sources: &'r Sources,
    settings: &'r Settings,
    builder: &'r dyn Builder,
    target: &'r BuildTarget,
    /// Whether the files are not on disk, so that the tool needs copies of them.
    needs_copies: bool,
}

/// There are several outputs if a chart renders differently for some of the Kubernetes versions.
pub fn run_build(
    sources: &Sources,
    settings: &Settings,
    builder: &dyn Builder,
    target: &BuildTarget,
) -> Vec<Output> {
    let runner = Runner {
        sources,
        settings,
        builder,
        target,
        needs_copies: false,
    };
    runner.run()
}

/// Builds the target as a git revision has it. Returns `None` if its files are the same there, so
/// that it would only give the same output again.
pub fn run_build_in_revision(
    now: &Sources,
    revision: &Sources,
    settings: &Settings,
    builder: &dyn Builder,
    target: &BuildTarget,
) -> Option<Vec<Output>> {
    if copies_for(now, target) == copies_for(revision, target) {
        return None;
    }
    let runner = Runner {
        sources: revision,
        settings,
        builder,
        target,
        needs_copies: true,
    };
    Some(runner.run())
}

impl Runner<'_> {
    fn run(&self) -> Vec<Output> {
        match self.target.tool {
            Tool::Kustomize => Vec::from_iter(self.run_kustomize()),
            Tool::Helm => self.run_helm(),
        }
    }

    fn run_kustomize(&self) -> Option<Output> {
        let tree = Tree::in_folder(&self.sources.files, &self.target.folder)?;
        let mut info = BuildInfo {
            inputs: tree.inputs(),
            ..BuildInfo::of(self.target)
        };
        let mut result = self
            .build_tree(&tree)
            .unwrap_or_else(BuildResult::Incomplete);
        // No server gets what is built for a bundle, so all that matters is that it builds. Its parts
        // are built by themselves too, and the bundle is checked as one.
        if tree.root.has_csv() && matches!(result, BuildResult::Built(_)) {
            result = BuildResult::Built(Content::decode(Vec::new(), FILE_BYTES));
            info.inputs = BTreeSet::from([source::absolute(&tree.root.path)]);
        }
        Some(Output { info, result })
    }

    fn build_tree(&self, tree: &Tree) -> Result<BuildResult<Arc<Content>>, Failure> {
        let files = &self.sources.files;
        let allowed = &self.settings.builds.permissions;
        let needs = Vec::from_iter(tree.needs());
        if needs.iter().any(|need| !allowed.contains(need)) {
            return Ok(stopped(NotBuiltReason::NotAllowed(needs)));
        }
        if !tree.root.has_usable_name(files) {
            return Ok(stopped(NotBuiltReason::FileName));
        }
        // For `helmCharts`, Kustomize downloads each chart into the folder that it builds.
        let mut copies = None;
        if self.needs_copies || needs.contains(&Permission::HelmCharts) {
            copies = Some(copies_for(self.sources, self.target));
        }
        let build = |loads_any_file| {
            self.builder.build(&BuildRequest {
                folder: &self.target.folder,
                options: ToolOptions::Kustomize(KustomizeOptions {
                    permissions: allowed,
                    loads_any_file,
                }),
                copies: copies.as_ref(),
            })
        };
        let mut reply = build(self.settings.builds.loads_any_file)?;
        // Flux lets a kustomization load any file.
        if let BuildReply::Rejected { stderr, .. } = &reply
            && stderr.contains(kustomize::failure::OUTSIDE_FOLDER)
            && self.is_built_by_flux()
        {
            reply = build(true)?;
        }
        Ok(match reply {
            BuildReply::Built(output) => BuildResult::Built(Content::decode(output, FILE_BYTES)),
            BuildReply::ToolMissing => stopped(NotBuiltReason::ToolMissing),
            BuildReply::Rejected { stderr, .. } => {
                stopped(kustomize::failure::diagnose(files, tree, &stderr))
            }
        })
    }

    fn is_built_by_flux(&self) -> bool {
        let folder = &self.target.folder;
        let repository = self.sources.repository_around(folder);
        !repository
            .flux_overlays_on(&self.sources.files, folder)
            .is_empty()
    }

    /// A chart may ask for the Kubernetes version, so it is built for each one. Neighbouring
    /// versions with the same output share it.
    fn run_helm(&self) -> Vec<Output> {
        let chart = Chart::read(&*self.sources.files.source, &self.target.folder);
        let hints = chart.hints();
        let allows_remote = self
            .settings
            .builds
            .permissions
            .contains(&Permission::Remote);
        let skips_schemas = hints.has_remote_schema && !allows_remote;
        let mut outputs: Vec<Output> = Vec::new();
        for kube in self.settings.targets().versions() {
            let result = self
                .build_chart(&chart, kube, skips_schemas)
                .unwrap_or_else(BuildResult::Incomplete);
            if let Some(last) = outputs.last_mut()
                && is_same_result(&last.result, &result)
            {
                last.info.kube = last.info.kube.map(|range| range.extended_to(kube));
                continue;
            }
            let mut info = BuildInfo {
                kube: Some(kube.into()),
                probed_apis: hints.probed_apis.clone(),
                skips_schemas,
                ..BuildInfo::of(self.target)
            };
            info.inputs = match &result {
                BuildResult::Built(output) => {
                    helm::rendered_files(self.sources, self.target, output)
                }
                _ => chart.paths(),
            };
            outputs.push(Output { info, result });
        }
        if let [only] = &mut outputs[..] {
            only.info.kube = None;
        }
        outputs
    }

    fn build_chart(
        &self,
        chart: &Chart,
        kube: KubeVersion,
        skips_schemas: bool,
    ) -> Result<BuildResult<Arc<Content>>, Failure> {
        if helm::is_library(&self.sources.files, &chart.folder) {
            return Ok(stopped(NotBuiltReason::Library));
        }
        let api_versions = served_apis(kube);
        let mut copies = None;
        if self.needs_copies {
            copies = Some(copies_for(self.sources, self.target));
        }
        let build = |prints_invalid_output| {
            self.builder.build(&BuildRequest {
                folder: &self.target.folder,
                options: ToolOptions::Helm(HelmOptions {
                    kube,
                    api_versions: &api_versions,
                    values: &self.target.values,
                    skips_schemas,
                    prints_invalid_output,
                }),
                copies: copies.as_ref(),
            })
        };
        let stderr = match build(false)? {
            BuildReply::Built(output) => {
                return Ok(BuildResult::Built(Content::decode(output, FILE_BYTES)));
            }
            BuildReply::ToolMissing => return Ok(stopped(NotBuiltReason::ToolMissing)),
            BuildReply::Rejected { stderr, .. } => stderr,
        };
        let failure = helm::failure::HelmFailure {
            sources: self.sources,
            target: self.target,
            chart,
            stderr: &stderr,
            kube_is_given: self.settings.kube.is_some(),
        };
        let invalid_output = || match build(true) {
            Ok(BuildReply::Rejected { stdout, .. }) => stdout,
            _ => Vec::new(),
        };
        Ok(stopped(failure.diagnose(invalid_output)))
    }
}

fn stopped<T>(why: impl Into<Diagnosis>) -> BuildResult<T> {
    BuildResult::Stopped(why.into())
}

fn is_same_result(one: &BuildResult<Arc<Content>>, other: &BuildResult<Arc<Content>>) -> bool {
    match (one, other) {
        (BuildResult::Built(one), BuildResult::Built(other)) => ***one == ***other,
        (BuildResult::Stopped(one), BuildResult::Stopped(other)) => match (one, other) {
            (Diagnosis::Fault(one), Diagnosis::Fault(other)) => one.spot.at == other.spot.at,
            (Diagnosis::NotBuilt(one), Diagnosis::NotBuilt(other)) => one.reason == other.reason,
            (Diagnosis::FaultInChartFiles, Diagnosis::FaultInChartFiles) => true,
            _ => false,
        },
        _ => false,
    }
}

/// Returns what a cluster would tell Helm that it serves. Without a cluster Helm knows of no kinds,
/// and a chart that asks for one falls back to an API that was removed long ago.
fn served_apis(kube: KubeVersion) -> Vec<String> {
    let mut apis = BTreeSet::new();
    for kind in BuiltIn::all().filter(|kind| kind.is_served_in(kube)) {
        apis.insert(kind.api_version.to_owned());
        apis.insert(format!("{}/{}", kind.api_version, kind.kind));
    }
    apis.into_iter().collect()
}

/// Reads all the files that a build of the target needs.
fn copies_for(sources: &Sources, target: &BuildTarget) -> FileCopies {
    let source = &*sources.files.source;
    let mut paths = target.values.clone();
    if target.tool == Tool::Helm {
        paths.extend(Chart::read(source, &target.folder).paths());
    } else if let Some(tree) = Tree::in_folder(&sources.files, &target.folder) {
        paths.extend(tree.inputs());
        for kustomization in &tree.kustomizations {
            for chart_home in kustomization.references_of(Usage::ChartHome) {
                paths.extend(files_below(source, &chart_home.path));
            }
        }
    }
    let mut copies = FileCopies::new();
    for path in paths {
        if source.is_file(&path)
            && let Ok(content) = source.bytes(&path, DOCUMENT_BYTES)
        {
            copies.insert(source::absolute(&path), content);
        }
    }
    copies
}

fn files_below(source: &dyn Source, folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    source.walk(folder, |path, entry| {
        if entry.kind == EntryKind::File {
            paths.push(path.to_owned());
        }
        !entry.is_link && entry.name != ".git"
    });
    paths
}
