//! The JSON Schemas of `--schema-location`, for the kinds that have no CRD. Each stands in for one version of a CRD.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

use super::{Kinds, Model, Object, Rest, Scan, Surroundings};
use crate::config::Settings;
use crate::crd::{Api, Crd, Version, VersionSpec};
use crate::document::{File, Node, Text, Value};
use crate::failure::Failure;
use crate::fetch::{Address, Fetcher, Subject, Template};
use crate::limits::{SCHEMA_BYTES, SCHEMA_KINDS};
use crate::schema::{Schema, json_schema};
use crate::source::Source;
use crate::wording::{code, grouped, series};

#[derive(Default)]
pub struct Schemas {
    files: BTreeMap<Subject, File>,
    surroundings: Surroundings,
    pub notes: Vec<String>,
}

impl Schemas {
    /// Looks up only what the scanned files use and `known` lacks. The first location that has a schema wins.
    pub fn find(
        source: &dyn Source,
        scan: &Scan<'_>,
        known: Kinds<'_>,
        settings: &Settings,
    ) -> Result<Self, Failure> {
        let mut templates = Vec::new();
        for location in &settings.schema_locations {
            let release = settings.kube.and_then(|range| range.schema_release());
            templates.extend(Template::expand(location, release)?);
        }
        for Template { base, .. } in templates.iter().filter(|it| !it.is_remote()) {
            source.kind(Path::new(base)).map_err(|error| source.unreadable(Path::new(base), &error))?;
        }
        let mut wanted = if templates.is_empty() { Vec::new() } else { unknown_kinds(scan, known)? };
        let (mut schemas, mut fetcher) = (Self::default(), Fetcher::new(&settings.downloads));
        for template in &templates {
            let places = wanted.iter().map(|subject| template.fill(subject));
            let found: Vec<_> = if template.is_remote() {
                let addresses = places.map(|url| Address::parse(&url, settings.downloads.pull.use_http));
                let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
                addresses.iter().map(Address::name).zip(fetcher.schemas(&addresses)?).collect()
            } else {
                places.map(|path| read(source, Path::new(&path))).collect::<Result<_, _>>()?
            };
            for (subject, (name, bytes)) in std::mem::take(&mut wanted).into_iter().zip(found) {
                match bytes {
                    Some(bytes) => schemas.add(subject, name, bytes)?,
                    None => wanted.push(subject),
                }
            }
        }
        schemas.notes.extend(fetcher.notes);
        Ok(schemas)
    }

    fn add(&mut self, subject: Subject, name: String, bytes: Vec<u8>) -> Result<(), Failure> {
        let failure = |cause: &str| {
            Failure::new(format!("cannot read the schema `{name}`: {cause}"))
                .help("a schema location names JSON Schemas; for CRDs, use `--crds`")
        };
        if bytes.len() > SCHEMA_BYTES {
            return Err(failure(&format!("it is larger than the limit of {} MiB", SCHEMA_BYTES >> 20)));
        }
        let file = File::parse(&name, bytes);
        match (&file.errors[..], &file.documents[..]) {
            ([error, ..], _) => {
                return Err(failure(&format!(
                    "line {}: {}",
                    file.text.line_of(error.span.start),
                    error.message
                )));
            }
            ([], [only]) if only.root.as_map().is_some() && only.root.text_of("kind").is_empty() => {}
            _ => return Err(failure("it is not a JSON Schema")),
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
            self.notes.push(format!("what `{name}` says with {keywords} was not checked in full"));
        }
        self.files.insert(subject, file);
        Ok(())
    }

    pub fn kinds(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.keys().map(|subject| (&*subject.group, &*subject.kind))
    }

    pub fn models(&self) -> BTreeMap<&Subject, Model<'_>> {
        let models = self.files.iter().filter_map(|(subject, file)| {
            let document = file.documents.first()?;
            let object = Object { file, document, node: &document.root, surroundings: &self.surroundings };
            Some((subject, Model { object, crd: as_crd(subject, &document.root) }))
        });
        models.collect()
    }
}

fn read(source: &dyn Source, path: &Path) -> Result<(String, Option<Vec<u8>>), Failure> {
    Ok((source.name(path), source.exists(path).then(|| source.read(path, SCHEMA_BYTES)).transpose()?))
}

fn unknown_kinds(scan: &Scan<'_>, known: Kinds<'_>) -> Result<Vec<Subject>, Failure> {
    let (kinds, all) = (known.with_every_group(), Mutex::new(BTreeSet::new()));
    scan.read_rest(Some(&kinds), |(), rest, _| {
        let types: BTreeSet<_> = types_in(rest).collect();
        let subjects = types.into_iter().filter_map(|[api_version, kind]| Subject::new(api_version, kind));
        let is_unknown =
            |it: &Subject| !kinds.has(&it.group, &it.kind) && !super::classify::is_built_in(&it.group);
        all.lock().unwrap_or_else(PoisonError::into_inner).extend(subjects.filter(is_unknown));
    });
    let all = all.into_inner().unwrap_or_else(PoisonError::into_inner);
    if all.len() > SCHEMA_KINDS {
        let limit = grouped(SCHEMA_KINDS as u64);
        return Err(Failure::new(format!("more than the limit of {limit} kinds need a schema"))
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
            let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
            value.and_then(|it| it.split_whitespace().next()).unwrap_or_default().trim_matches(['"', '\''])
        })
    });
    rest.resources.iter().map(|object| KEYS.map(|key| object.node.text_of(key))).chain(unparsed)
}

/// A schema does not say whether `status` is a subresource. It nearly always is, unless it is required.
fn as_crd<'a>(Subject { group, version, kind }: &'a Subject, root: &'a Node) -> Crd<'a> {
    static STATUS: LazyLock<Node> = LazyLock::new(|| {
        Value::Map([("status", Value::Map(Default::default()).into())].into_iter().collect()).into()
    });
    let schema = Schema::read(root);
    let subresources = (!schema.requires("status")).then_some(&*STATUS);
    let own = VersionSpec { schema: Some(schema), subresources, ..VersionSpec::default() };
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
