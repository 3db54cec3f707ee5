//! Where a submitted bundle's files lie, and which of them the pipeline refuses.

use super::{COMMUNITY, Submission};
use crate::bundle::base_name;
use crate::bundle::fields::non_empty_string;
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;

declare_rules! {
    /// A submitted bundle's folder or files are not named as the pipeline needs.
    ///
    /// The folder must be named exactly like the CSV's `spec.version`, with no `v`. The pipeline finds the
    /// CSV only as `*.clusterserviceversion.yaml` and the annotations only as `annotations.yaml`, or with `.yml`.
    /// It cannot read a manifest with a second document, even an empty one.
    SUBMISSION_LAYOUT = Error "submission-layout" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {version: 1.1.1}",
    good "operators/widget/1.1.0/manifests/widget.clusterserviceversion.yaml:\n  spec: {version: 1.1.0}";

    /// A submitted bundle holds a NetworkPolicy.
    ///
    /// The pipeline refuses it, since the OLM of older OpenShift releases cannot install one.
    SUBMISSION_NETWORK_POLICY = Error "submission-network-policy" in Other(COMMUNITY),
    bad "operators/widget/1.1.0/manifests/extra.yaml:\n  {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: widget}, spec: {podSelector: {}}}",
    good "operators/widget/1.1.0/manifests/extra.yaml:\n  {apiVersion: v1, kind: ConfigMap, metadata: {name: widget}}";
}

pub fn check(submission: &Submission<'_>, out: &mut Findings) {
    check_file_names(submission, out);
    if submission.requires("check_operator_version_directory_name") {
        check_folder_name(submission, out);
    }
    if submission.requires("check_network_policy_presence") {
        check_network_policies(submission, out);
        // That test is the only one that reads every manifest.
        check_one_document_in_each_file(submission, out);
    }
}

fn check_file_names(submission: &Submission<'_>, out: &mut Findings) {
    let csv = submission.csv;
    let name = base_name(csv.object.file);
    if !name.ends_with(".clusterserviceversion.yaml")
        && !name.ends_with(".clusterserviceversion.yml")
    {
        let message = format!("the pipeline does not find a CSV in {}", code(name));
        let wanted = format!("{}.clusterserviceversion.yaml", submission.operator.name);
        out.add(&SUBMISSION_LAYOUT, At::field(csv.root, "kind"), message)
            .help(format!("rename the file to {}", code(wanted)));
    }
    if let Some(annotations) = submission.bundle.metadata_section("annotations") {
        let name = base_name(annotations.object.file);
        if !matches!(name, "annotations.yaml" | "annotations.yml") {
            let message = format!("the pipeline does not find annotations in {}", code(name));
            out.add(&SUBMISSION_LAYOUT, annotations.value, message)
                .help("rename the file to `annotations.yaml`");
        }
    }
}

fn check_folder_name(submission: &Submission<'_>, out: &mut Findings) {
    let folder = &submission.release.folder;
    let Some(version) = non_empty_string(submission.csv.root, "spec.version") else {
        if !submission.repository.is_community() {
            let at = At::path(submission.csv.root, &["spec", "version"]);
            out.add(
                &SUBMISSION_LAYOUT,
                at,
                "the CSV has no version to match its folder",
            )
            .help(format!("write `version: {folder}`"));
        }
        return;
    };
    if version.text() != folder {
        let message = format!(
            "the version is {}, but the bundle's folder is {}",
            code(version.text()),
            code(folder)
        );
        out.add(&SUBMISSION_LAYOUT, version, message).help(format!(
            "rename the folder to {}, or correct the version",
            code(version.text())
        ));
    }
}

fn check_network_policies(submission: &Submission<'_>, out: &mut Findings) {
    for object in submission.bundle.objects() {
        if object.kind() == "NetworkPolicy"
            && object.api_version().starts_with("networking.k8s.io/")
        {
            let message = "the pipeline accepts no NetworkPolicy in a bundle";
            out.add(
                &SUBMISSION_NETWORK_POLICY,
                At::field(object.root, "kind"),
                message,
            )
            .help("remove the file, and let the operator create the policy when it starts");
        }
    }
}

fn check_one_document_in_each_file(submission: &Submission<'_>, out: &mut Findings) {
    for object in submission.bundle.objects() {
        let file = object.file;
        let is_yaml = file.name.ends_with(".yaml") || file.name.ends_with(".yml");
        let Some(start) = object.root.span.map(|span| span.range().start) else {
            continue;
        };
        if is_yaml && let Some(offset) = file.text.get(start..).and_then(|rest| rest.find("\n---"))
        {
            let marker = start + offset + 1;
            let at = At::Text(file.name.clone(), (marker..marker + "---".len()).into());
            out.add(
                &SUBMISSION_LAYOUT,
                at,
                "the pipeline cannot read a manifest with a second document",
            )
            .help("remove this line, and give any object after it a file of its own");
        }
    }
}
