//! Rules about kustomizations and charts as such. What they build gets the rules of any object.

mod values_schema;

pub use values_schema::schema_faults;

use crate::builds::BuildFault;
use crate::builds::helm::{Chart, ChartFile};
use crate::finding::{At, Families, Findings, declare_rules};
use crdvet_base::source::Source;
use crdvet_yaml::Node;

pub static FAMILIES: Families = &[RULES];

declare_rules! {
    /// Kustomize or Helm cannot build a kustomization or a chart.
    ///
    /// The finding is at the line that causes it. A missing tool, dependency or required value is no
    /// error, and the summary lists it as not built.
    BUILD_FAILED = Error "build-failed" in Described,
    bad "A kustomization whose patch names a Deployment that its base does not have.",
    good "The same patch with the name that the base gives the Deployment.";

    /// A chart renders a document with no `apiVersion` or no `kind`.
    ///
    /// `helm template` prints it, and `helm install` fails. The usual cause is a `{{-` or `-}}` that
    /// joins the line to a comment.
    BUILT_WITHOUT_KIND = Error "built-without-kind" in Described,
    bad "A template whose `apiVersion` line is inside an `if`, and whose other lines are not.",
    good "The same template with the `if` around the whole object.";

    /// A chart's `values.schema.json` rejects one of its values.
    ///
    /// Helm then refuses to render the chart. A value that is absent or empty is left for the user of
    /// the chart to give, and is no fault.
    CHART_VALUES = Error "chart-values" in Described,
    bad "`tag: 1.5` in `values.yaml`, where the schema wants a string.",
    good "`tag: \"1.5\"` there.";

    /// A file of a chart is larger than 5 MiB.
    ///
    /// Helm does not load such a chart. A file that `.helmignore` names does not count.
    CHART_FILE_TOO_LARGE = Error "chart-file-too-large" in Described,
    bad "One file with 6 MB of CRDs under `crds/`.",
    good "A file for each of those CRDs.";
}

/// This is `MaxDecompressedFileSize` in Helm.
const HELM_FILE_BYTES: usize = 5 << 20;

pub fn report_fault(fault: &BuildFault, out: &mut Findings) {
    let finding = out.add(fault.rule, fault.spot.at.clone(), &fault.message);
    finding.help.clone_from(&fault.help);
    finding.notes.extend(fault.note.clone());
    if let Some((spot, label)) = &fault.related {
        finding.related(spot.at.clone(), *label);
    }
}

pub fn report_untyped(object: &Node, out: &mut Findings) {
    let key = if object.text_of("apiVersion").is_empty() {
        "apiVersion"
    } else {
        "kind"
    };
    let message = format!("this renders a document with no `{key}`");
    out.add(&BUILT_WITHOUT_KIND, At::field(object, key), message)
        .help("add it, or check that no `{{-` or `-}}` joins its line to the one before");
}

pub fn oversized_files(chart: &Chart) -> impl Iterator<Item = &ChartFile> {
    let files = chart.files.iter();
    files.filter(|file| file.content.len() > HELM_FILE_BYTES)
}

pub fn check_file_sizes(source: &dyn Source, chart: &Chart, out: &mut Findings) {
    for file in oversized_files(chart) {
        let at = At::file(source.name(&chart.path_of(file)));
        let message = "Helm does not load a chart with a file that is larger than 5 MiB";
        out.add(&CHART_FILE_TOO_LARGE, at, message)
            .help("split the file, or list it in `.helmignore`");
    }
}
