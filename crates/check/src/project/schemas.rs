//! The JSON Schemas for the kinds that have no CRD: those of `--schema-location`, and then those that
//! comments name. Each stands in for one version of a CRD.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use rayon::prelude::*;

use super::crd_model::CrdTree;
use super::object::{ObjectPosition, may_have_crd};
use super::schema_comments::{self, SchemaAddress};
use super::schema_file::{self, NotASchema};
use super::{
    CrdModel, FileRole, KnownKinds, Object, ObjectBatch, Project, RequiredGroups, WantedKinds,
};
use crate::settings::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::limits::{SCHEMA_BYTES, SCHEMA_KINDS, SCHEMA_VALUES};
use crdvet_base::remote::{Answer, SchemaReply};
use crdvet_base::schema_location::{SchemaKey, Template};
use crdvet_base::source::Source;
use crdvet_base::wording::{code, grouped, series};
use crdvet_kube::crd::{Api, Crd, Version, VersionSpec};
use crdvet_kube::schema::{FullSchema, Schema, json_schema};
use crdvet_yaml::{File, Map, Node, Value};

#[derive(Default)]
pub struct FallbackSchemas {
    by_kind: BTreeMap<SchemaKey, FallbackSchema>,
    /// The schemas that comments name. Two files may name different ones for the same kind.
    by_comment: BTreeMap<SchemaKey, BTreeMap<SchemaAddress, FallbackSchema>>,
    /// The size of all schemas together.
    values: usize,
    pub notes: Vec<String>,
}

pub struct FallbackSchema {
    pub model: CrdModel,
    /// This is set if the schema says more than a CRD can.
    pub full: Option<FullSchema>,
}

/// A place that gave something other than a schema.
struct BadReply {
    subject: SchemaKey,
    name: String,
    reason: String,
}

impl FallbackSchemas {
    /// Looks up only the kinds that the project's files use and `known` lacks.
    pub(super) fn find(project: &Project, known: &KnownKinds) -> Result<Self, Failure> {
        let mut schemas = Self::default();
        if !project.settings().schema_locations.is_empty() {
            schemas.search_locations(project, known)?;
        }
        let mut commented = schema_comments::find(project, known);
        commented.retain(|(subject, _)| !schemas.by_kind.contains_key(subject));
        if !commented.is_empty() {
            schemas.follow_comments(project, commented)?;
        }
        Ok(schemas)
    }

    fn follow_comments(
        &mut self,
        project: &Project,
        commented: BTreeSet<(SchemaKey, SchemaAddress)>,
    ) -> Result<(), Failure> {
        limit_kinds(commented.len())?;
        for found in schema_comments::read(project, commented, &check_download, &mut self.notes)? {
            if let Some(schema) = self.adapt(&found.subject, &found.name, &found.bytes)? {
                self.by_comment
                    .entry(found.subject)
                    .or_default()
                    .insert(found.address, schema);
            }
        }
        Ok(())
    }

    /// The first location that has a schema wins.
    fn search_locations(&mut self, project: &Project, known: &KnownKinds) -> Result<(), Failure> {
        let source = &**project.source();
        let templates = self.usable_templates(source, project.settings())?;
        let mut wanted = unknown_kinds(project, known)?;
        let mut downloader = project.remote().downloader();
        let mut bad_replies = Vec::new();
        for template in &templates {
            let replies = if template.is_remote() {
                let urls: Vec<_> = wanted
                    .iter()
                    .map(|subject| template.fill(subject))
                    .collect();
                downloader.schemas(&urls, &check_download)?
            } else {
                read_local_schemas(source, template, &wanted)?
            };
            for (subject, reply) in wanted.iter().zip(replies) {
                bad_replies.extend(self.add_reply(subject, reply)?);
            }
            wanted.retain(|subject| !self.by_kind.contains_key(subject));
        }
        self.notes.extend(downloader.take_notes());
        self.report_bad_replies(&bad_replies)
    }

    /// Adds the schema in a reply, or returns why the reply is not one.
    fn add_reply(
        &mut self,
        subject: &SchemaKey,
        reply: SchemaReply,
    ) -> Result<Option<BadReply>, Failure> {
        let reason = match reply.answer {
            Answer::Missing => return Ok(None),
            Answer::Unusable(reason) => reason,
            Answer::Found(bytes) => match schema_file::parse(&reply.name, &bytes) {
                Ok(_) => {
                    if let Some(schema) = self.adapt(subject, &reply.name, &bytes)? {
                        self.by_kind.insert(subject.clone(), schema);
                    }
                    return Ok(None);
                }
                Err(fault) => reason_to_go_on(&reply.name, fault)?,
            },
        };
        Ok(Some(BadReply {
            subject: subject.clone(),
            name: reply.name,
            reason,
        }))
    }

    /// Returns each place to look, in order. As in kubeconform, a folder that does not exist only
    /// has no schemas.
    fn usable_templates(
        &mut self,
        source: &dyn Source,
        settings: &Settings,
    ) -> Result<Vec<Template>, Failure> {
        let release = settings.kube.and_then(|range| range.schema_release());
        let mut templates = Vec::new();
        for location in &settings.schema_locations {
            for template in Template::expand(location, release)? {
                if template.is_remote() {
                    templates.push(template);
                    continue;
                }
                let folder = Path::new(&template.base);
                match source.kind(folder) {
                    Ok(_) => templates.push(template),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {
                        let note = format!(
                            "the schema location `{}` does not exist",
                            source.name(folder)
                        );
                        if !self.notes.contains(&note) {
                            self.notes.push(note);
                        }
                    }
                    Err(error) => return Err(source.unreadable(folder, &error)),
                }
            }
        }
        Ok(templates)
    }

    /// Turns the bytes of a schema into the CRD that it stands in for.
    fn adapt(
        &mut self,
        subject: &SchemaKey,
        name: &str,
        bytes: &[u8],
    ) -> Result<Option<FallbackSchema>, Failure> {
        let file = File::parse(name, bytes);
        if file
            .documents
            .iter()
            .all(|document| document.root.entries().is_empty())
        {
            self.notes.push(format!(
                "the schema `{name}` is empty, so it accepts every field"
            ));
        }
        let is_complete = Cell::new(true);
        let adapted = file.edited(|root| {
            let adapted = json_schema::adapt(root);
            is_complete.set(adapted.is_complete);
            *root = adapted.schema;
        });
        self.count_values(&adapted)?;
        let mut full = None;
        if !is_complete.get() {
            let original = File::parse(name, bytes);
            self.count_values(&original)?;
            full = self.compile_in_full(original);
        }
        let tree = CrdTree {
            file: adapted,
            position: ObjectPosition::default(),
            role: FileRole::default(),
            schema_of: Some(subject.clone()),
        };
        Ok(CrdModel::read(tree).map(|model| FallbackSchema { model, full }))
    }

    /// Adds a tree that is kept for the whole run to the size of all schemas.
    fn count_values(&mut self, file: &File) -> Result<(), Failure> {
        for document in file.documents.iter() {
            self.values += document.root.weight() + 7 * count_objects(&document.root);
        }
        if self.values > SCHEMA_VALUES {
            let limit = grouped(SCHEMA_VALUES as u64);
            let message = format!(
                "with `{}`, the schemas hold more than the limit of {limit} values",
                file.name
            );
            return Err(Failure::new(message)
                .help("check fewer kinds at once, or name their CRDs with `--crds`"));
        }
        Ok(())
    }

    /// Compiles a schema that says more than a CRD can, and notes what is left unchecked even so.
    fn compile_in_full(&mut self, file: File) -> Option<FullSchema> {
        let name = file.name.clone();
        let root = &file.documents.first()?.root;
        let definitions = ["definitions", "$defs"]
            .into_iter()
            .filter_map(|key| root.get(key));
        if definitions
            .map(Node::to_string)
            .any(|text| text.contains("x-kubernetes-validations"))
        {
            self.notes.push(format!(
                "the CEL rules that `{name}` has behind a `$ref` were not run"
            ));
        }
        match FullSchema::compile(file) {
            Ok(full) => Some(full),
            Err(why) => {
                self.notes
                    .push(format!("`{name}` was not checked in full, since {why}"));
                None
            }
        }
    }

    /// A bad reply is a note if a later location had the schema. Otherwise it is a failure: the
    /// kind may well have a schema there, so skipping its resources would be a wrong pass.
    fn report_bad_replies(&mut self, bad_replies: &[BadReply]) -> Result<(), Failure> {
        let mut passed_over = Vec::new();
        let mut fatal = Vec::new();
        let mut kinds_without_schema = BTreeSet::new();
        for BadReply {
            subject,
            name,
            reason,
        } in bad_replies
        {
            let description = format!("`{name}` ({reason})");
            if self.by_kind.contains_key(subject) {
                passed_over.push(description);
            } else {
                fatal.push(description);
                kinds_without_schema.insert(code(&subject.kind));
            }
        }
        if !fatal.is_empty() {
            let kinds = series(kinds_without_schema, "and");
            let message = format!(
                "cannot read the schema of {kinds} from {}",
                series(fatal, "or")
            );
            return Err(Failure::new(message).help(
                "a schema location names JSON Schemas, as raw files; for CRDs, use `--crds`",
            ));
        }
        if !passed_over.is_empty() {
            self.notes.push(format!(
                "a later schema location was used in place of {}",
                series(passed_over, "and")
            ));
        }
        Ok(())
    }

    /// Each group and kind that has a schema.
    pub(super) fn kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        self.by_kind
            .keys()
            .chain(self.by_comment.keys())
            .map(|subject| (&*subject.group, &*subject.kind))
    }

    /// Returns the schema for a resource in the file at `path`.
    pub fn for_resource(&self, resource: Object<'_>, path: &Path) -> Option<&FallbackSchema> {
        let subject = SchemaKey::new(
            resource.node.text_of("apiVersion"),
            resource.node.text_of("kind"),
        )?;
        if let Some(schema) = self.by_kind.get(&subject) {
            return Some(schema);
        }
        let named = self.by_comment.get(&subject)?;
        // A build drops the comments of its sources. If those all name one schema, that is the one.
        if resource.role.built.is_some() && named.len() == 1 {
            return named.values().next();
        }
        named.get(&schema_comments::address_for(resource, path)?)
    }
}

fn count_objects(node: &Node) -> usize {
    usize::from(node.as_map().is_some()) + node.children().map(count_objects).sum::<usize>()
}

fn check_download(bytes: &[u8]) -> Result<(), String> {
    match schema_file::parse("", bytes) {
        Ok(_) => Ok(()),
        Err(fault) => Err(fault.reason()),
    }
}

/// Returns one reply for each subject, in order.
fn read_local_schemas(
    source: &dyn Source,
    template: &Template,
    subjects: &[SchemaKey],
) -> Result<Vec<SchemaReply>, Failure> {
    let mut replies = Vec::new();
    for subject in subjects {
        let path = PathBuf::from(template.fill(subject));
        let mut answer = Answer::Missing;
        if source.exists(&path) {
            answer = Answer::Found(source.read(&path, SCHEMA_BYTES)?);
        }
        replies.push(SchemaReply {
            name: source.name(&path),
            answer,
        });
    }
    Ok(replies)
}

/// Says why a file on disk is passed over, unless it is a schema that is broken or too large.
///
/// That one ends the run. A later location would hide a slip in the schema that the user is
/// editing.
fn reason_to_go_on(name: &str, fault: NotASchema) -> Result<String, Failure> {
    let cause = match fault {
        NotASchema::WebPage | NotASchema::OtherData => return Ok(fault.reason()),
        NotASchema::TooLarge => fault.reason(),
        NotASchema::Syntax { line, message } => format!("line {line}: {message}"),
    };
    Err(
        Failure::new(format!("cannot read the schema `{name}`: {cause}"))
            .help("a schema location names JSON Schemas; for CRDs, use `--crds`"),
    )
}

/// Returns the kinds that the project's resources have, and that no CRD defines.
fn unknown_kinds(project: &Project, known: &KnownKinds) -> Result<Vec<SchemaKey>, Failure> {
    let wanted = WantedKinds {
        required_groups: RequiredGroups::All,
        ..WantedKinds::only(known)
    };
    let all = Mutex::new(BTreeSet::new());
    let files: Vec<_> = project.files().own_files().collect();
    files.par_iter().for_each(|file| {
        file.visit_objects(Some(&wanted), |batch, _| {
            let mut subjects = kinds_in(batch);
            subjects.retain(|subject| {
                !known.has(&subject.group, &subject.kind) && may_have_crd(&subject.group)
            });
            all.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(subjects);
        });
    });
    let all = all.into_inner().unwrap_or_else(PoisonError::into_inner);
    limit_kinds(all.len())?;
    Ok(all.into_iter().collect())
}

fn limit_kinds(kind_count: usize) -> Result<(), Failure> {
    if kind_count > SCHEMA_KINDS {
        let limit = grouped(SCHEMA_KINDS as u64);
        return Err(Failure::new(format!(
            "more than the limit of {limit} kinds need a schema"
        ))
        .help("check fewer files at once, or name their CRDs with `--crds`"));
    }
    Ok(())
}

/// Returns the kinds in a batch. That of a document which does not parse counts too, since a schema
/// for it decides whether the syntax error is reported.
fn kinds_in(batch: &ObjectBatch<'_>) -> Vec<SchemaKey> {
    let mut written = BTreeSet::new();
    for resource in &batch.resources {
        written.insert((
            resource.node.text_of("apiVersion"),
            resource.node.text_of("kind"),
        ));
    }
    for (error, _) in &batch.unparsed {
        let text = batch.file.text.get(error.lost.range()).unwrap_or_default();
        written.insert((
            top_level_value(text, "apiVersion"),
            top_level_value(text, "kind"),
        ));
    }
    written
        .into_iter()
        .filter_map(|(api_version, kind)| SchemaKey::new(api_version, kind))
        .collect()
}

/// Reads the value of a key that is not indented, in a text that does not parse.
fn top_level_value<'t>(text: &'t str, key: &str) -> &'t str {
    let after_key = text
        .lines()
        .find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
    let value = after_key.unwrap_or_default().split_whitespace().next();
    value.unwrap_or_default().trim_matches(['"', '\''])
}

/// Makes a CRD with one version of a JSON Schema.
pub(super) fn as_crd<'a>(subject: &'a SchemaKey, root: &'a Node) -> Crd<'a> {
    static WITH_STATUS: LazyLock<Node> = LazyLock::new(|| {
        let mut subresources = Map::default();
        subresources.insert("status", Value::Map(Map::default()).into());
        Value::Map(subresources).into()
    });
    let SchemaKey {
        group,
        version,
        kind,
    } = subject;
    let schema = Schema::read(root);
    // A schema does not say whether `status` is a subresource. It nearly always is, unless it is
    // required.
    let subresources = if schema.requires("status") {
        None
    } else {
        Some(&*WITH_STATUS)
    };
    let own = VersionSpec {
        schema: Some(schema),
        subresources,
        ..VersionSpec::default()
    };
    Crd {
        root,
        api: Api::V1,
        name: "",
        group,
        kind,
        plural: "",
        scope: "Namespaced",
        preserves_unknown_fields: false,
        versions: vec![Version {
            node: root,
            name: version,
            served: true,
            storage: true,
            deprecated: false,
            own,
        }],
        shared: VersionSpec::default(),
    }
}
