//! Leads from a place in built output to the place in the sources that it came from.

use std::path::Path;
use std::sync::Arc;

use super::helm::{self, CHART_FILE};
use super::kustomize::{self, Kustomization, Tree};
use super::snippet::Spot;
use super::{BuildInfo, Sources};
use crate::finding::At;
use crdvet_base::build::Tool;
use crdvet_base::source;
use crdvet_yaml::{File, Link, Node, NodePath};

/// With `buildMetadata: [originAnnotations]`, Kustomize puts each object's file here.
const ORIGIN_ANNOTATION: &str = "config.kubernetes.io/origin";

pub enum SourceMap {
    Build(Arc<BuildInfo>),
    /// Someone else built it, and only its comments and annotations say from what.
    Pipe,
}

/// A finding's place in a built object.
pub struct BuiltPlace<'b> {
    pub object: &'b Node,
    /// The steps from the object to the value.
    pub links: &'b [Link<'b>],
    at: &'b At,
    /// The CEL rule that the value breaks, if it breaks one.
    pub cel_rule: Option<&'b str>,
}

pub struct Traced {
    pub spot: Spot,
    /// If this is false, the spot is only the nearest that is sure, so the built lines are shown too.
    pub is_exact: bool,
    /// A place that the value passed on its way, with a label.
    pub passes: Option<(Spot, &'static str)>,
}

impl Traced {
    pub fn exact(spot: Spot) -> Self {
        Self {
            spot,
            is_exact: true,
            passes: None,
        }
    }

    pub fn rough(spot: Spot) -> Self {
        Self {
            is_exact: false,
            ..Self::exact(spot)
        }
    }

    #[must_use]
    pub fn passing(mut self, spot: Spot, label: &'static str) -> Self {
        self.passes = Some((spot, label));
        self
    }
}

impl<'b> BuiltPlace<'b> {
    pub fn node(&self) -> &'b Node {
        self.links.last().map_or(self.object, |link| link.node())
    }

    /// The keys on the way to the value, without the positions in lists.
    pub fn keys(&self) -> Vec<&'b str> {
        let entries = self.links.iter().filter_map(|link| link.entry());
        entries.map(|entry| entry.key.as_str()).collect()
    }

    pub fn missing_key(&self) -> Option<&'b str> {
        match self.at {
            At::Missing(_, key) => Some(key),
            _ => None,
        }
    }

    pub fn is_about_key(&self) -> bool {
        matches!(self.at, At::Key(_) | At::Span(..))
    }

    /// Returns the same place in a source's node that stands for the built one.
    pub fn at(&self, written: &Node) -> At {
        match self.at {
            At::Key(_) | At::Span(..) => At::key(written),
            At::Missing(_, key) => At::Missing(written.id(), key.clone()),
            At::Inside(_, part) if written == self.node() => At::inside(written, part.clone()),
            _ => written.into(),
        }
    }
}

impl SourceMap {
    pub fn build(&self) -> Option<&BuildInfo> {
        match self {
            Self::Build(info) => Some(info),
            Self::Pipe => None,
        }
    }

    /// `file` is the built file, and `path` leads to the node of `at` if that is in a tree. For a
    /// build there is always an answer, if only the kustomization or the chart as a whole.
    pub fn trace(
        &self,
        sources: &Sources,
        file: &File,
        at: &At,
        path: Option<&NodePath<'_>>,
        cel_rule: Option<&str>,
    ) -> Option<Traced> {
        let place = path.map(|path| {
            let (object, links) = path.object();
            BuiltPlace {
                object,
                links,
                at,
                cel_rule,
            }
        });
        let offset = match (path, at) {
            (Some(path), _) => path.document.root.span.map_or(0, |span| span.start),
            (None, At::Text(_, span)) => span.start,
            (None, _) => 0,
        };
        let template = || sources.charts.source_comment_before(file, offset as usize);

        let Self::Build(info) = self else {
            let place = place?;
            return trace_by_annotation(sources, &place)
                .or_else(|| helm::trace::in_any_chart(sources, &template()?, &place));
        };
        let target = &info.target;
        if target.tool == Tool::Helm {
            let traced = template().and_then(|template| {
                helm::trace::in_chart(sources, target, &template, place.as_ref())
            });
            let chart_file = || sources.files.plain(&target.folder.join(CHART_FILE));
            return traced.or_else(|| Some(Traced::rough(Spot::whole(&chart_file()?))));
        }
        let root = sources.files.kustomization(&target.folder)?;
        let traced = place.and_then(|place| trace_in_kustomization(sources, &root, &place));
        Some(traced.unwrap_or_else(|| Traced::rough(Spot::whole(&root.file))))
    }
}

fn trace_in_kustomization(
    sources: &Sources,
    root: &Kustomization,
    place: &BuiltPlace<'_>,
) -> Option<Traced> {
    let tracking = sources.files.tracking(root);
    kustomize::trace::trace(&sources.files, &tracking.objects, place)
}

/// The annotation's path starts at the kustomization that was built, and does not say which that
/// was. So each that fits is asked, and their answer counts only if they agree.
fn trace_by_annotation(sources: &Sources, place: &BuiltPlace<'_>) -> Option<Traced> {
    let annotation = place
        .object
        .at(&["metadata", "annotations", ORIGIN_ANNOTATION])?;
    let parsed = crdvet_yaml::parse(annotation.text());
    let origin = &parsed.documents.first()?.root;
    if origin.field("repo").is_some() {
        return None;
    }
    let path = origin.field("path").or(origin.field("configuredIn"))?;

    let mut answers = Vec::new();
    for root in &sources.repository_around(Path::new(".")).kustomizations {
        let asks_for_annotations = root.root.as_ref().is_some_and(|root| {
            let options = root.items_of("buildMetadata");
            options
                .iter()
                .any(|option| option.text() == "originAnnotations")
        });
        let file = source::absolute(&root.resolve(&sources.files, path.text()));
        if asks_for_annotations
            && Tree::of(&sources.files, root.clone())
                .inputs()
                .contains(&file)
        {
            answers.extend(trace_in_kustomization(sources, root, place));
        }
    }
    // A kustomization that did not write the value has only a rough answer.
    if answers.iter().any(|answer| answer.is_exact) {
        answers.retain(|answer| answer.is_exact);
    }
    let first = answers.pop()?;
    if answers.iter().any(|other| other.spot.at != first.spot.at) {
        return None;
    }
    Some(first)
}
