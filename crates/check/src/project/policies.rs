//! The admission policies of `--policies`, with their bindings, their params and the Namespaces.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;
use self_cell::self_cell;

use super::object::objects_in;
use super::{CrdIndex, FileSet, InputFile, Object, Project, group_and_version};
use crate::rules::resource::unknown_values;
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_kube::builtin::{self, BuiltIn};
use crdvet_kube::policy::{Param, Policies, Policy};
use crdvet_yaml::{File, Node};

pub const POLICY_KIND: &str = "ValidatingAdmissionPolicy";
const BINDING_KIND: &str = "ValidatingAdmissionPolicyBinding";
const MUTATING_KIND: &str = "MutatingAdmissionPolicy";

struct ParsedFile {
    input: Arc<InputFile>,
    file: File,
}

impl ParsedFile {
    fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        objects_in(&self.file, &self.input.role)
            .into_iter()
            .map(|(_, object)| object)
    }
}

struct Loaded<'f> {
    policies: Policies<'f>,
    /// The policies and bindings that the server rejects. They are not applied.
    rejected: Vec<Object<'f>>,
    /// The file of each of the policies, in their order.
    file_of_each_policy: Vec<&'f File>,
    /// The files that have a policy or a binding, into which findings point.
    policy_files: Vec<&'f File>,
    notes: Vec<String>,
}

self_cell!(
    struct LoadedCell {
        owner: Vec<ParsedFile>,
        #[covariant]
        dependent: Loaded,
    }
);

pub struct PolicySet {
    /// All the files under the paths of `--policies`.
    pub files: FileSet,
    cell: LoadedCell,
}

impl PolicySet {
    pub(super) fn load(project: &Project) -> Self {
        let files = project.load_apart(&project.settings().policies);
        // A folder may hold much else, so only the files that name a kind of interest are parsed.
        let mut words = HashSet::from(["AdmissionPolicy".to_owned(), "Namespace".to_owned()]);
        for parsed in parse_files_with(&files, &["AdmissionPolicy"]) {
            let param_kinds = parsed
                .objects()
                .filter_map(|object| object.node.at(&["spec", "paramKind", "kind"]));
            words.extend(param_kinds.map(|kind| kind.text().to_owned()));
        }
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let cell = LoadedCell::new(parse_files_with(&files, &words), |parsed| {
            read(parsed, project, files.crds())
        });
        Self { files, cell }
    }

    pub fn policies(&self) -> &Policies<'_> {
        &self.cell.borrow_dependent().policies
    }

    pub fn policies_with_files(&self) -> impl Iterator<Item = (&Policy<'_>, &File)> {
        let loaded = self.cell.borrow_dependent();
        loaded
            .policies
            .policies
            .iter()
            .zip(loaded.file_of_each_policy.iter().copied())
    }

    pub fn rejected(&self) -> &[Object<'_>] {
        &self.cell.borrow_dependent().rejected
    }

    pub fn policy_files(&self) -> &[&File] {
        &self.cell.borrow_dependent().policy_files
    }

    /// Says which of the policies are not applied, and why.
    pub fn notes(&self) -> &[String] {
        &self.cell.borrow_dependent().notes
    }
}

/// Parses the files whose text has any of the words. One that cannot be read is left for the unit
/// of the policies to report.
fn parse_files_with(files: &FileSet, words: &[&str]) -> Vec<ParsedFile> {
    let inputs: Vec<_> = files
        .own_files()
        .map(|file| &file.input)
        .filter(|input| !input.role.is_patch)
        .collect();
    inputs
        .into_par_iter()
        .filter_map(|input| {
            let text = input.text().ok()?;
            let has_word = words.iter().any(|word| text.contains(word));
            has_word.then(|| ParsedFile {
                input: input.clone(),
                file: input.parse_text(&text),
            })
        })
        .collect()
}

fn read<'f>(files: &'f [ParsedFile], project: &Project, own_crds: &CrdIndex) -> Loaded<'f> {
    let kube = project.targets().newest();
    let mut loaded = Loaded {
        policies: Policies::default(),
        rejected: Vec::new(),
        file_of_each_policy: Vec::new(),
        policy_files: Vec::new(),
        notes: Vec::new(),
    };
    let mut bindings = Vec::new();
    let mut others = Vec::new();
    for object in files.iter().flat_map(ParsedFile::objects) {
        match object.group_and_kind() {
            ("admissionregistration.k8s.io", POLICY_KIND | BINDING_KIND)
                if !is_accepted(object.node, kube) =>
            {
                loaded.rejected.push(object);
                loaded.note_unapplied(object, "the server rejects it");
            }
            ("admissionregistration.k8s.io", POLICY_KIND) => loaded.add_policy(object, kube),
            ("admissionregistration.k8s.io", BINDING_KIND) => bindings.push(object),
            ("admissionregistration.k8s.io", MUTATING_KIND) => {
                loaded.note_unapplied(object, "only validating policies are")
            }
            _ => others.push(object),
        }
    }
    loaded.bind(&bindings);

    let param_kinds: HashSet<&str> = loaded
        .policies
        .policies
        .iter()
        .filter_map(|policy| policy.spec().at(&["paramKind", "kind"]))
        .map(Node::text)
        .collect();
    for object in others {
        if object.group_and_kind() == ("", "Namespace") {
            loaded
                .policies
                .namespaces
                .entry(object.metadata("name"))
                .or_insert(object.node);
        }
        if param_kinds.contains(object.node.text_of("kind")) {
            loaded
                .policies
                .params
                .push(read_param(object, project, own_crds));
        }
    }
    loaded
}

fn is_accepted(object: &Node, kube: KubeVersion) -> bool {
    BuiltIn::of(object).is_some_and(|kind| kind.offered.includes(kube))
        && builtin::create(object, kube).is_empty()
}

impl<'f> Loaded<'f> {
    fn note_unapplied(&mut self, object: Object<'_>, why: &str) {
        let kind = object.node.text_of("kind");
        let name = code(object.metadata("name"));
        self.notes.push(format!(
            "the {kind} {name} in `{}` is not applied, since {why}",
            object.file.name
        ));
    }

    fn add_file(&mut self, file: &'f File) {
        if !self
            .policy_files
            .iter()
            .any(|known| std::ptr::eq(*known, file))
        {
            self.policy_files.push(file);
        }
    }

    fn add_policy(&mut self, object: Object<'f>, kube: KubeVersion) {
        if self
            .policies
            .policies
            .iter()
            .any(|earlier| earlier.name() == object.metadata("name"))
        {
            self.note_unapplied(object, "an earlier one has its name");
            return;
        }
        self.add_file(object.file);
        self.file_of_each_policy.push(object.file);
        self.policies
            .policies
            .push(Policy::compile(object.node, kube));
    }

    fn bind(&mut self, bindings: &[Object<'f>]) {
        for &binding in bindings {
            let name = binding
                .node
                .at(&["spec", "policyName"])
                .map_or("", Node::text);
            match self
                .policies
                .policies
                .iter_mut()
                .find(|policy| policy.name() == name)
            {
                Some(policy) => {
                    policy.bindings.push(binding.node);
                    self.add_file(binding.file);
                }
                None => self.note_unapplied(
                    binding,
                    &format!("there is no valid policy named {}", code(name)),
                ),
            }
        }
        for policy in &self.policies.policies {
            if policy.bindings.is_empty() {
                self.notes.push(format!(
                    "the {POLICY_KIND} {} is not applied, since no binding names it",
                    code(policy.name())
                ));
            }
        }
    }
}

/// A custom resource gets the defaults of its CRD, if that is known.
fn read_param(object: Object<'_>, project: &Project, own_crds: &CrdIndex) -> Param {
    let kube = project.targets().newest();
    let mut marks = project.engine.new_findings();
    project.engine.mark_unknown_values(object, &mut marks);
    let unknowns = unknown_values(object.node, None, &marks);
    if let Some(kind) = BuiltIn::of(object.node) {
        return Param::new(object.node, kind.is_namespaced, &unknowns, kube);
    }

    let (group, kind) = object.group_and_kind();
    let (_, version) = group_and_version(object.node);
    if let Some(copies) = own_crds
        .of_kind(group, kind)
        .or(project.crds().of_kind(group, kind))
        && let Some(model) = copies.all().iter().find_map(|copy| copy.model().ok())
        && let Some(version) = model.crd().version(version)
    {
        let definition = model.crd().definition(version);
        return Param::new(
            &definition.read(object.node),
            definition.namespaced,
            &unknowns,
            kube,
        );
    }
    Param::new(
        object.node,
        !object.metadata("namespace").is_empty(),
        &unknowns,
        kube,
    )
}
