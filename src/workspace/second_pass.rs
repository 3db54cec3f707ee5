//! The second pass: all that is no CRD is given out, or counted as skipped.

use std::collections::BTreeSet;

use globset::GlobSet;
use rayon::prelude::*;

use super::classify::{Class, objects};
use super::first_pass::Pending;
use super::typos::{self, Typo};
use super::unparsed::Unparsed;
use super::{Manifest, Object, Scan};
use crate::config::Settings;
use crate::finding::{Outcome, Severity, Skip, Skipped};
use crdvet_base::failure::Failure;
use crdvet_base::source;
use crdvet_kube::builtin::BuiltIn;
use crdvet_yaml::{File, SyntaxError};

/// The kinds whose resources a run checks.
#[derive(Clone)]
pub struct Kinds<'k> {
    by_group: BTreeSet<(&'k str, &'k str)>,
    by_kind: BTreeSet<(&'k str, &'k str)>,
    /// The groups in which a resource with no CRD is an error.
    required: Option<&'k GlobSet>,
    is_every_group_required: bool,
    /// Set if the run could check built-in kinds, to whether it does.
    builtin: Option<bool>,
    /// Whether an object that does not parse is an error, whatever its kind.
    reports_any_unparsed_object: bool,
}

impl<'k> Kinds<'k> {
    /// From groups and kinds.
    pub fn new(known: impl Iterator<Item = (&'k str, &'k str)>) -> Self {
        let by_group: BTreeSet<_> = known.collect();
        let by_kind = by_group
            .iter()
            .map(|&(group, kind)| (kind, group))
            .collect();
        Self {
            by_group,
            by_kind,
            required: None,
            is_every_group_required: false,
            builtin: None,
            reports_any_unparsed_object: false,
        }
    }

    /// Adds those that `lint`'s settings ask for.
    pub fn with_settings(self, settings: &'k Settings) -> Self {
        Self {
            required: Some(&settings.require_crds),
            builtin: Some(settings.builtin),
            reports_any_unparsed_object: true,
            ..self
        }
    }

    /// The old side of an update is only compared with, so only these kinds have to parse there.
    pub fn for_old_objects(&self) -> Self {
        Self {
            reports_any_unparsed_object: false,
            ..self.clone()
        }
    }

    pub fn reports_any_unparsed_object(&self) -> bool {
        self.reports_any_unparsed_object
    }

    /// Makes a pass give out all custom resources, of known kinds or not.
    pub fn with_every_group(self) -> Self {
        Self {
            is_every_group_required: true,
            ..self
        }
    }

    pub fn has_builtin(&self) -> bool {
        self.builtin == Some(true)
    }

    pub fn has(&self, group: &str, kind: &str) -> bool {
        self.by_group.contains(&(group, kind))
    }

    pub fn requires(&self, group: &str) -> bool {
        self.is_every_group_required || self.required.is_some_and(|groups| groups.is_match(group))
    }

    pub fn in_group<'a>(&'a self, group: &'a str) -> impl Iterator<Item = &'a str> {
        paired_with(&self.by_group, group)
    }

    pub fn groups_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        paired_with(&self.by_kind, kind)
    }
}

fn paired_with<'a>(
    pairs: &'a BTreeSet<(&'a str, &'a str)>,
    first: &'a str,
) -> impl Iterator<Item = &'a str> {
    pairs
        .range((first, "")..)
        .take_while(move |pair| pair.0 == first)
        .map(|pair| pair.1)
}

/// What is to be checked in one batch of a file, beside its CRDs.
pub struct Rest<'b> {
    pub home: &'b Manifest<'b>,
    pub file: &'b File,
    pub unparsed: Vec<(&'b SyntaxError, Severity)>,
    /// Those of a kind that has a CRD, or must have one.
    pub resources: Vec<Object<'b>>,
    pub builtins: Vec<Object<'b>>,
    /// They are counted as skipped too.
    pub typos: Vec<(Object<'b>, Typo<'b>)>,
}

impl Scan<'_> {
    /// Without `kinds` the run checks no resource, so a walked file with no CRD in it is not even parsed.
    /// Batches that one thread visits in a row share a `State`.
    pub fn read_rest<State: Default>(
        &self,
        kinds: Option<&Kinds<'_>>,
        visit: impl Fn(&mut State, &Rest<'_>, &mut Outcome) + Sync,
    ) -> Outcome {
        let read_batch = |state: &mut State, manifest: &Manifest<'_>, file: &File| {
            let mut outcome = Outcome::default();
            let rest = sort(
                manifest,
                file,
                kinds.filter(|_| !manifest.is_reference),
                &mut outcome,
            );
            if manifest.is_reference {
                return Outcome {
                    failures: rest.unusable("CRDs"),
                    ..Outcome::default()
                };
            }
            visit(state, &rest, &mut outcome);
            outcome
        };
        let read_file = |state: &mut State, (manifest, batches): &(&Manifest<'_>, Vec<Pending>)| {
            let reads_all =
                !manifest.surroundings.is_walked || kinds.is_some() && !manifest.is_reference;
            let (wanted, unwanted): (Vec<_>, Vec<_>) =
                batches.iter().partition(|pending| match pending {
                    Pending::Text(_, was_parsed) => reads_all || *was_parsed,
                    Pending::Parsed(_) => true,
                });
            let mut outcome = Outcome::default();
            if !unwanted.is_empty() && !manifest.is_reference {
                outcome.skip_file(Skip::OtherFile, &manifest.name);
            }
            let text = match wanted.first() {
                None => return outcome,
                Some(Pending::Parsed(file)) => file.text.clone(),
                Some(Pending::Text(..)) => match manifest.text() {
                    Ok(text) => text,
                    Err(failure) => return failure.into(),
                },
            };
            let read = |state: &mut State, pending: &&Pending| match pending {
                Pending::Parsed(file) => read_batch(state, manifest, file),
                Pending::Text(batch, _) => read_batch(
                    state,
                    manifest,
                    &File::of_batch(&manifest.name, &text, batch),
                ),
            };
            outcome.absorb(match &wanted[..] {
                [only] => read(state, only),
                all => Outcome::join(all.par_iter().map_init(State::default, read).collect()),
            });
            outcome
        };
        Outcome::join(
            self.pending
                .par_iter()
                .map_init(State::default, read_file)
                .collect(),
        )
    }
}

fn sort<'b>(
    home: &'b Manifest<'b>,
    file: &'b File,
    kinds: Option<&'b Kinds<'b>>,
    out: &mut Outcome,
) -> Rest<'b> {
    let mut rest = Rest {
        home,
        file,
        unparsed: Vec::new(),
        resources: Vec::new(),
        builtins: Vec::new(),
        typos: Vec::new(),
    };
    rest.sort_errors(kinds, out);
    for object in objects(file, &home.surroundings) {
        let (group, kind) = object.group_and_kind();
        let lacks_metadata =
            home.surroundings.is_walked && !typos::is_meant_for_a_cluster(object.node);
        let (why, typo) = match (object.class(), kinds) {
            (Class::Crd, _) => continue,
            (Class::Skipped(Skip::Catalog), _) => {
                out.skip_file(Skip::Catalog, &file.name);
                continue;
            }
            (Class::Skipped(why), _) => (why, None),
            (_, None) => (Skip::OtherKind, None),
            (Class::BuiltIn, Some(kinds)) => {
                // A kubeconfig has `apiVersion: v1` and no `metadata` too, but no server has its kind.
                let configures_a_tool = lacks_metadata && BuiltIn::of(object.node).is_none();
                let why = home
                    .why_no_whole_object(object)
                    .or(configures_a_tool.then_some(Skip::OtherKind));
                if why.is_none() && kinds.has_builtin() {
                    rest.builtins.push(object);
                    continue;
                }
                out.counts.unchecked_builtins +=
                    usize::from(why.is_none() && kinds.builtin.is_some());
                (
                    why.filter(|_| kinds.has_builtin())
                        .unwrap_or(Skip::OtherKind),
                    None,
                )
            }
            (Class::Untyped, Some(kinds)) => {
                (Skip::OtherKind, typos::in_type_fields(object, kinds))
            }
            (Class::Resource, Some(kinds)) if lacks_metadata => (
                Skip::OtherKind,
                typos::in_metadata(object).filter(|_| kinds.has(group, kind)),
            ),
            (Class::Resource, Some(kinds)) if kinds.has(group, kind) || kinds.requires(group) => {
                rest.resources.push(object);
                continue;
            }
            (Class::Resource, Some(kinds)) => (Skip::NoCrd, typos::in_type(object, kinds)),
        };
        out.skipped.push(Skipped::object(why, file, object.node));
        rest.typos.extend(typo.map(|typo| (object, typo)));
    }
    if file.errors.is_empty()
        && file
            .documents
            .iter()
            .all(|document| document.objects().is_empty())
    {
        out.skip_file(Skip::OtherFile, &file.name);
    }
    rest
}

impl Manifest<'_> {
    /// A scaffold has patches that its kustomization lists only in comments, so names count too.
    fn why_no_whole_object(&self, object: Object<'_>) -> Option<Skip> {
        let is_named_patch = self.walked.as_ref().is_some_and(|path| {
            let words = path.to_string_lossy().to_lowercase();
            words
                .split(|it: char| !it.is_alphanumeric())
                .any(|word| matches!(word, "patch" | "patches"))
        });
        if self.surroundings.is_patch
            || is_named_patch
            || self.surroundings.is_walked && object.node.get("$patch").is_some()
        {
            return Some(Skip::Fragment);
        }
        self.surroundings.is_fixture.then_some(Skip::Fixture)
    }
}

impl Rest<'_> {
    fn sort_errors(&mut self, kinds: Option<&Kinds<'_>>, out: &mut Outcome) {
        let (file, surroundings) = (self.file, &self.home.surroundings);
        let mut has_counted_template = false;
        for error in &file.errors {
            let unparsed = Unparsed::new(file, error, surroundings);
            if let Some(chart) = surroundings
                .chart
                .as_deref()
                .filter(|_| kinds.is_some() && unparsed.is_template())
            {
                let chart = source::display(chart);
                out.notes.push(format!(
                    "`{chart}` is a chart whose templates are not YAML yet; check them with `helm template --include-crds {chart} | crdvet lint -`"
                ));
            }
            match unparsed.fate(kinds) {
                Ok(severity) => self.unparsed.push((error, severity)),
                Err(Skip::Template) if std::mem::replace(&mut has_counted_template, true) => {}
                Err(why) => out.skipped.push(Skipped::unparsed(why, file, error)),
            }
        }
    }

    /// For a file that is only compared with, whose faults would leave other things unchecked.
    pub(super) fn unusable(&self, what: &str) -> Vec<Failure> {
        let errors = self
            .unparsed
            .iter()
            .filter(|(_, severity)| *severity == Severity::Error);
        let name = &self.file.name;
        errors
            .map(|(it, _)| {
                Failure::new(format!(
                    "cannot read the {what} in `{name}`: {}",
                    it.message
                ))
            })
            .collect()
    }
}
