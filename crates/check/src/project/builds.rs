//! Builds a project's kustomizations and charts, and adds each output to it as a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::input_file::Storage;
use super::{InputFile, Project, ProjectFile};
use crate::builds::{
    Build, BuildInfo, BuildResult, BuildTarget, Output, SourceMap, Sources, plan_builds, run_build,
    run_build_in_revision,
};
use crdvet_base::build::Builder;
use crdvet_base::failure::Failure;
use crdvet_base::source::Source;
use crdvet_yaml::Content;

/// Returns the git revision that a folder is compared with, if there is one.
pub type RevisionOf<'r> = &'r (dyn Fn(&Path) -> Option<Arc<dyn Source>> + Sync);

/// What one target gives now, and what it gave in the revision.
struct Outputs {
    now: Vec<Output>,
    old: Vec<Output>,
}

impl Project {
    /// Builds, on all cores, the kustomizations and charts that the files belong to. `paths` are
    /// those that the files were found at.
    ///
    /// Where there is a revision, what it builds joins the project's old side.
    pub fn add_builds(
        &mut self,
        paths: &[PathBuf],
        files: &[Arc<ProjectFile>],
        builder: &dyn Builder,
        revision_of: RevisionOf<'_>,
    ) -> Result<Vec<Build>, Failure> {
        let sources = self.engine.sources.clone();
        let targets = Vec::from_iter(plan_builds(&sources, self.settings(), paths, files)?);
        let outputs: Vec<_> = targets
            .par_iter()
            .with_max_len(1)
            .map(|target| self.build(target, builder, revision_of(&target.folder)))
            .collect();

        self.lookup.take();
        let mut builds = Vec::new();
        for Outputs { now, old } in outputs {
            for Output { info, result } in now {
                let info = Arc::new(info);
                let result = result.map(|text| {
                    let input = built_file(&info, "built", text);
                    sources.add_map(&input.name, SourceMap::Build(info.clone()));
                    self.files.push(input)
                });
                builds.push(Build { info, result });
            }
            for Output { info, result } in old {
                if let (BuildResult::Built(text), Some(old_side)) = (result, &mut self.old_side) {
                    let input = built_file(&Arc::new(info), "built from the revision", text);
                    old_side.files.push(input);
                }
            }
        }
        Ok(builds)
    }

    fn build(
        &self,
        target: &BuildTarget,
        builder: &dyn Builder,
        revision: Option<Arc<dyn Source>>,
    ) -> Outputs {
        let sources = &self.engine.sources;
        let settings = self.settings();
        let now = run_build(sources, settings, builder, target);
        let mut old = Vec::new();
        if let Some(revision) = revision {
            let revision = Sources::new(revision);
            old = run_build_in_revision(sources, &revision, settings, builder, target)
                .unwrap_or_else(|| now.iter().filter_map(Output::copy_if_built).collect());
        }
        Outputs { now, old }
    }
}

/// The file's path is in the folder that was built, since a resource gets the nearest copy of its CRD.
/// It is the same for the revision's output, since that is how an object finds its old self.
fn built_file(info: &Arc<BuildInfo>, state: &str, text: Arc<Content>) -> InputFile {
    let name = info.name();
    let path = info
        .target
        .folder
        .join(format!("<{}>", name.replace('/', " ")));
    let mut input = InputFile::new(format!("{name} ({state})"), path, Storage::Text(text));
    input.role.built = Some(info.clone());
    input
}
