//! The JSON Schemas of `--schema-location`, for the kinds that have no CRD. Each stands in for one
//! version of a CRD.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use rayon::prelude::*;

use super::crd_model::CrdTree;
use super::object::{ObjectPosition, may_have_crd};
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
use crdvet_kube::schema::{Schema, json_schema};
use crdvet_yaml::{File, Map, Node, Text, Value};

#[derive(Default)]
pub struct FallbackSchemas {
    models: BTreeMap<SchemaKey, CrdModel>,
    /// The size of all schemas together, with their `$ref`s written out.
    values: usize,
    pub notes: Vec<String>,
}

/// A place that gave something other than a schema.
struct BadReply {
    subject: SchemaKey,
    name: String,
    reason: String,
}

impl FallbackSchemas {
    /// Looks up only the kinds that the project's files use and `known` lacks. The first location
    /// that has a schema wins.
    pub(super) fn find(project: &Project, known: &KnownKinds) -> Result<Self, Failure> {
        let settings = project.settings();
        let source = &**project.source();
        let mut schemas = Self::default();
        if settings.schema_locations.is_empty() {
            return Ok(schemas);
        }
        let templates = schemas.usable_templates(source, settings)?;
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
                bad_replies.extend(schemas.add_reply(subject, reply)?);
            }
            wanted.retain(|subject| !schemas.models.contains_key(subject));
        }
        schemas.notes.extend(downloader.take_notes());
        schemas.report_bad_replies(&bad_replies)?;
        Ok(schemas)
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
                Ok(file) => {
                    self.add(subject, file)?;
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

    fn add(&mut self, subject: &SchemaKey, file: File) -> Result<(), Failure> {
        let name = file.name.clone();
        if file
            .documents
            .iter()
            .all(|document| document.root.entries().is_empty())
        {
            self.notes.push(format!(
                "the schema `{name}` is empty, so it accepts every field"
            ));
        }
        let unchecked = Cell::<BTreeSet<Text>>::default();
        let file = file.edited(|root| {
            let (adapted, keywords) = json_schema::adapt(root);
            unchecked.set(keywords);
            *root = adapted;
        });
        let unchecked = unchecked.take();
        if !unchecked.is_empty() {
            let keywords = series(unchecked.iter().map(code), "and");
            self.notes.push(format!(
                "what `{name}` says with {keywords} was not checked in full"
            ));
        }
        for document in file.documents.iter() {
            self.values += document.root.weight() + 7 * count_objects(&document.root);
        }
        if self.values > SCHEMA_VALUES {
            let limit = grouped(SCHEMA_VALUES as u64);
            let message =
                format!("with `{name}`, the schemas hold more than the limit of {limit} values");
            return Err(Failure::new(message)
                .help("check fewer kinds at once, or name their CRDs with `--crds`"));
        }
        let tree = CrdTree {
            file,
            position: ObjectPosition::default(),
            role: FileRole::default(),
            schema_of: Some(subject.clone()),
        };
        if let Some(model) = CrdModel::read(tree) {
            self.models.insert(subject.clone(), model);
        }
        Ok(())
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
            if self.models.contains_key(subject) {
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
        self.models
            .keys()
            .map(|subject| (&*subject.group, &*subject.kind))
    }

    /// Returns the schema of the resource's kind and version, in the form of a CRD.
    pub fn model_for(&self, resource: Object<'_>) -> Option<&CrdModel> {
        self.models.get(&SchemaKey::new(
            resource.node.text_of("apiVersion"),
            resource.node.text_of("kind"),
        )?)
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
    if all.len() > SCHEMA_KINDS {
        let limit = grouped(SCHEMA_KINDS as u64);
        return Err(Failure::new(format!(
            "more than the limit of {limit} kinds need a schema"
        ))
        .help("check fewer files at once, or name their CRDs with `--crds`"));
    }
    Ok(all.into_iter().collect())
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
