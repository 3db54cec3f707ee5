//! The JSON Schemas of `--schema-location`, for the kinds that have no CRD. Each stands in for one version of a CRD.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use super::schema_file::{self, NotASchema};
use super::{Kinds, Model, Object, Rest, Scan, Surroundings};
use crate::config::Settings;
use crdvet_base::failure::Failure;
use crdvet_base::limits::{SCHEMA_BYTES, SCHEMA_KINDS};
use crdvet_base::remote::Answer;
use crdvet_base::schema_location::SchemaKey;
use crdvet_base::schema_location::Template;
use crdvet_base::source::Source;
use crdvet_base::wording::{code, grouped, series};
use crdvet_io::fetch::{Address, Fetcher};
use crdvet_kube::crd::{Api, Crd, Version, VersionSpec};
use crdvet_kube::schema::{Schema, json_schema};
use crdvet_yaml::{File, Node, Text, Value};

#[derive(Default)]
pub struct Schemas {
    files: BTreeMap<SchemaKey, File>,
    surroundings: Surroundings,
    pub notes: Vec<String>,
}

/// What one place gave for one kind.
struct Candidate {
    /// The path, or the URL without its query.
    name: String,
    answer: Answer,
}

/// A place that gave something other than a schema.
struct BadReply {
    subject: SchemaKey,
    name: String,
    reason: String,
}

impl Schemas {
    /// Looks up only what the scanned files use and `known` lacks. The first location that has a schema wins.
    pub fn find(
        source: &dyn Source,
        scan: &Scan<'_>,
        known: Kinds<'_>,
        settings: &Settings,
    ) -> Result<Self, Failure> {
        let mut schemas = Self::default();
        if settings.schema_locations.is_empty() {
            return Ok(schemas);
        }
        let templates = schemas.usable_templates(source, settings)?;
        let mut wanted = unknown_kinds(scan, known)?;
        let mut fetcher = Fetcher::new(&settings.downloads);
        let mut bad_replies = Vec::new();
        for template in &templates {
            let candidates = if template.is_remote() {
                download_candidates(&mut fetcher, template, &wanted, settings)?
            } else {
                read_candidates(source, template, &wanted)?
            };
            for (subject, Candidate { name, answer }) in wanted.iter().cloned().zip(candidates) {
                match answer {
                    Answer::Found(bytes) => match schema_file::parse(&name, &bytes) {
                        Ok(file) => schemas.add(subject, file),
                        Err(fault) => {
                            let reason = reason_to_go_on(&name, fault)?;
                            bad_replies.push(BadReply {
                                subject,
                                name,
                                reason,
                            });
                        }
                    },
                    Answer::Unusable(reason) => bad_replies.push(BadReply {
                        subject,
                        name,
                        reason,
                    }),
                    Answer::Missing => {}
                }
            }
            wanted.retain(|subject| !schemas.files.contains_key(subject));
        }
        schemas.notes.extend(fetcher.notes);
        schemas.report_bad_replies(&bad_replies)?;
        Ok(schemas)
    }

    /// Each place to look, in order. As in kubeconform, a folder that does not exist only has no schemas.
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

    fn add(&mut self, subject: SchemaKey, file: File) {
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
        self.files.insert(subject, file);
    }

    /// A bad reply is a note if a later location had the schema. Otherwise it is a failure: the kind may well
    /// have a schema there, so skipping its resources would be a wrong pass.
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
            if self.files.contains_key(subject) {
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

    pub fn kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files
            .keys()
            .map(|subject| (&*subject.group, &*subject.kind))
    }

    pub fn models(&self) -> BTreeMap<&SchemaKey, Model<'_>> {
        let models = self.files.iter().filter_map(|(subject, file)| {
            let document = file.documents.first()?;
            let object = Object {
                file,
                document,
                node: &document.root,
                surroundings: &self.surroundings,
            };
            Some((
                subject,
                Model {
                    object,
                    crd: as_crd(subject, &document.root),
                },
            ))
        });
        models.collect()
    }
}

/// One for each subject, in order.
fn download_candidates(
    fetcher: &mut Fetcher<'_>,
    template: &Template,
    subjects: &[SchemaKey],
    settings: &Settings,
) -> Result<Vec<Candidate>, Failure> {
    let mut addresses = Vec::new();
    for subject in subjects {
        addresses.push(Address::parse(
            &template.fill(subject),
            settings.downloads.pull.use_http,
        )?);
    }
    let answers = fetcher.schemas(&addresses, &check_download)?;
    let candidates = addresses.iter().zip(answers);
    Ok(candidates
        .map(|(address, answer)| Candidate {
            name: address.name(),
            answer,
        })
        .collect())
}

fn check_download(bytes: &[u8]) -> Result<(), String> {
    match schema_file::parse("", bytes) {
        Ok(_) => Ok(()),
        Err(fault) => Err(fault.reason()),
    }
}

/// One for each subject, in order.
fn read_candidates(
    source: &dyn Source,
    template: &Template,
    subjects: &[SchemaKey],
) -> Result<Vec<Candidate>, Failure> {
    let mut candidates = Vec::new();
    for subject in subjects {
        let path = PathBuf::from(template.fill(subject));
        let mut answer = Answer::Missing;
        if source.exists(&path) {
            answer = Answer::Found(source.read(&path, SCHEMA_BYTES)?);
        }
        candidates.push(Candidate {
            name: source.name(&path),
            answer,
        });
    }
    Ok(candidates)
}

/// Says why a file on disk is passed over, unless it is a schema that is broken or too large.
///
/// That one ends the run. A later location would hide a slip in the schema that the user is editing.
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

fn unknown_kinds(scan: &Scan<'_>, known: Kinds<'_>) -> Result<Vec<SchemaKey>, Failure> {
    let (kinds, all) = (known.with_every_group(), Mutex::new(BTreeSet::new()));
    scan.read_rest(Some(&kinds), |(), rest, _| {
        let types: BTreeSet<_> = types_in(rest).collect();
        let subjects = types
            .into_iter()
            .filter_map(|[api_version, kind]| SchemaKey::new(api_version, kind));
        let is_unknown = |it: &SchemaKey| {
            !kinds.has(&it.group, &it.kind) && !super::classify::is_built_in(&it.group)
        };
        all.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(subjects.filter(is_unknown));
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

/// Each `apiVersion` and `kind`. Those of a document that does not parse decide whether that is an error.
fn types_in<'b>(rest: &Rest<'b>) -> impl Iterator<Item = [&'b str; 2]> {
    const KEYS: [&str; 2] = ["apiVersion", "kind"];
    let unparsed = rest.unparsed.iter().map(|(error, _)| {
        let text = rest.file.text.get(error.lost.range()).unwrap_or_default();
        KEYS.map(|key| {
            let value = text
                .lines()
                .find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
            value
                .and_then(|it| it.split_whitespace().next())
                .unwrap_or_default()
                .trim_matches(['"', '\''])
        })
    });
    rest.resources
        .iter()
        .map(|object| KEYS.map(|key| object.node.text_of(key)))
        .chain(unparsed)
}

/// A schema does not say whether `status` is a subresource. It nearly always is, unless it is required.
fn as_crd<'a>(
    SchemaKey {
        group,
        version,
        kind,
    }: &'a SchemaKey,
    root: &'a Node,
) -> Crd<'a> {
    static STATUS: LazyLock<Node> = LazyLock::new(|| {
        Value::Map(
            [("status", Value::Map(Default::default()).into())]
                .into_iter()
                .collect(),
        )
        .into()
    });
    let schema = Schema::read(root);
    let subresources = (!schema.requires("status")).then_some(&*STATUS);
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
