//! Moves a finding in built output to the line that a person edits.
//!
//! What `check` built is in no file, so the source takes its place in the report, in ignores and in
//! the baseline. A pipe is the user's own input, so its line stays, and the source becomes an origin.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::excerpt::built_lines;
use super::place::{Located, Places};
use super::{Engine, VerdictEntry, range_of};
use crate::builds::kustomize::ObjectId;
use crate::builds::{BuildInfo, Spot, Traced};
use crate::finding::{At, Diagnostic, Finding, ObjectContext, Origin, OriginKind, Place};
use crate::rules::resource::RESOURCE_RULE;
use crdvet_base::build::Tool;
use crdvet_base::wording::Repair;
use crdvet_yaml::Node;

/// A values file does not show which of its values go into a Secret, but its keys often do.
const PRIVATE_WORDS: [&str; 5] = ["passw", "secret", "token", "credential", "apikey"];

/// Where one place of a finding came from.
struct Source {
    traced: Traced,
    is_of_a_pipe: bool,
    is_of_a_chart: bool,
    /// Whether the built object is a Secret, although the source does not show that.
    needs_mask: bool,
}

fn locate(spot: &Spot) -> Located<'_> {
    Located::find(&spot.at, &[&spot.file])
}

impl Source {
    fn mask(&self, place: &mut Place) {
        if self.needs_mask
            && let Some(excerpt) = &mut place.excerpt
        {
            excerpt.mask_values();
        }
    }

    /// Removes a fix that may not survive the build, or whose patch would show a Secret's value.
    fn limit_fix(&self, diagnostic: &mut Diagnostic, is_quoting: bool) {
        // A template prints a value without the quotes that it has in a values file.
        if !self.traced.is_exact
            || (self.is_of_a_chart && is_quoting)
            || self.needs_mask
            || self.is_of_a_pipe
        {
            diagnostic.fix = None;
        }
    }

    fn as_origin(&self) -> Option<Origin> {
        let mut place = locate(&self.traced.spot).place()?;
        self.mask(&mut place);
        Some(Origin {
            kind: OriginKind::BuildSource,
            place,
        })
    }
}

impl Engine {
    pub(super) fn has_built_place(&self, places: &Places<'_>) -> bool {
        let mut files = places.all().filter_map(|place| place.file);
        files.any(|file| self.sources.map_of(&file.name).is_some())
    }

    fn source_of(&self, place: &Located<'_>, cel_rule: Option<&str>) -> Option<Source> {
        let file = place.file?;
        let map = self.sources.map_of(&file.name)?;
        let traced = map.trace(&self.sources, file, place.at, place.path.as_ref(), cel_rule)?;
        let is_secret = place
            .path
            .as_ref()
            .is_some_and(|path| path.object().0.text_of("kind") == "Secret");
        let source_file = &traced.spot.file;
        let shows_secret = range_of(&traced.spot.at, source_file)
            .is_some_and(|range| source_file.text.has_secret_near(&range));
        Some(Source {
            needs_mask: is_secret && !shows_secret,
            is_of_a_pipe: map.build().is_none(),
            is_of_a_chart: map
                .build()
                .is_some_and(|build| build.target.tool == Tool::Helm),
            traced,
        })
    }

    pub(super) fn traced_entry(&self, finding: Finding, checked: &Places<'_>) -> VerdictEntry {
        let rule = finding.rule.id;
        let own_source = self.source_of(&checked.own, cel_rule_of(&finding, checked));
        let other_sources: Vec<_> = checked
            .others
            .iter()
            .map(|other| self.source_of(other, None))
            .collect();
        let (shown, shown_sources) = shown_places(checked, own_source.as_ref(), &other_sources);
        // A template has no tree, so only the built object says which field a finding is about.
        let recorded = if shown.own.path.is_some() {
            &shown
        } else {
            checked
        };

        let is_quoting = finding
            .help
            .as_ref()
            .and_then(|help| help.repair.as_deref())
            == Some(&Repair::Quote);
        let mut entry = self.entry_at(finding, checked, &shown, recorded);
        let diagnostic = &mut entry.diagnostic;
        if let Some(source) = &own_source {
            source.limit_fix(diagnostic, is_quoting);
        }
        for (related, source) in diagnostic.related.iter_mut().zip(shown_sources) {
            match source {
                Some(source) if source.is_of_a_pipe => {
                    related.origins.splice(..0, source.as_origin());
                }
                Some(source) => source.mask(&mut related.place),
                None => {}
            }
        }
        match &own_source {
            Some(source) if source.is_of_a_pipe => {
                diagnostic.origins.splice(..0, source.as_origin());
                let comments = locate(&source.traced.spot).ignore_comments(rule);
                entry.ignore_comments.extend(comments);
            }
            Some(source) => {
                if let Some(place) = &mut diagnostic.place {
                    source.mask(place);
                }
                // Helm keeps a template's comments, and the rendered text has the tree to read them by.
                entry
                    .ignore_comments
                    .extend(checked.own.ignore_comments(rule));
            }
            None => {}
        }
        self.hide_other_values(&mut entry.diagnostic);
        let is_exact = own_source.is_some_and(|source| source.traced.is_exact);
        self.add_context(&mut entry, &checked.own, is_exact);
        entry
    }

    fn add_context(&self, entry: &mut VerdictEntry, checked: &Located<'_>, is_exact: bool) {
        let Some(file) = checked.file else { return };
        let Some(map) = self.sources.map_of(&file.name) else {
            return;
        };
        let mut context = ObjectContext::default();
        if let Some(path) = &checked.path {
            context.object = label_of(path.object().0);
        }
        if let Some(build) = map.build() {
            context.builds.push(build.name());
            entry.mistake = Some(mistake_of(&entry.diagnostic, checked.at, is_exact));
            let range = match checked.at {
                At::Text(_, span) => Some(span.range()),
                at => range_of(at, file),
            };
            if let Some(range) = range.filter(|_| !is_exact) {
                entry.diagnostic.notes.push(built_lines(&file.text, range));
            }
        }
        if context != ObjectContext::default() {
            entry.diagnostic.context = Some(Box::new(context));
        }
    }

    /// Says that a finding in a source file is what keeps this build from working.
    pub(crate) fn blame_build(&self, entry: &mut VerdictEntry, build: &BuildInfo) {
        entry.mistake = Some(mistake_of(&entry.diagnostic, &At::Nowhere, false));
        entry.diagnostic.context = Some(Box::new(ObjectContext {
            object: String::new(),
            builds: vec![build.name()],
        }));
    }

    /// Shows only the one line of a values file, since the next may hold a password.
    pub(super) fn hide_other_values(&self, diagnostic: &mut Diagnostic) {
        let mut places: Vec<_> = diagnostic.place.iter_mut().collect();
        places.extend(
            diagnostic
                .origins
                .iter_mut()
                .map(|origin| &mut origin.place),
        );
        for related in &mut diagnostic.related {
            places.push(&mut related.place);
            places.extend(related.origins.iter_mut().map(|origin| &mut origin.place));
        }
        for place in places {
            if let Some(excerpt) = &mut place.excerpt
                && self.sources.is_values_file(&place.file)
            {
                excerpt.drop_neighbours();
                let keys = format!(
                    "{} {}",
                    place.pointer.as_deref().unwrap_or_default(),
                    excerpt.text
                );
                let keys = keys.to_lowercase();
                if PRIVATE_WORDS.iter().any(|word| keys.contains(word)) {
                    excerpt.mask_values();
                    // A patch would show the line as it is.
                    diagnostic.fix = None;
                }
            }
        }
    }
}

/// Returns the places that the report shows, and the source of each of the related ones.
fn shown_places<'s>(
    checked: &Places<'s>,
    own_source: Option<&'s Source>,
    other_sources: &'s [Option<Source>],
) -> (Places<'s>, Vec<Option<&'s Source>>) {
    let mut shown = Places {
        own: checked.own.clone(),
        others: Vec::new(),
        labels: Vec::new(),
    };
    let mut sources = Vec::new();
    if let Some(source) = own_source.filter(|source| !source.is_of_a_pipe) {
        shown.own = locate(&source.traced.spot);
        if let Some((spot, label)) = &source.traced.passes {
            shown.others.push(locate(spot));
            shown.labels.push(label);
            sources.push(Some(source));
        }
    }
    for ((other, &label), source) in checked
        .others
        .iter()
        .zip(&checked.labels)
        .zip(other_sources)
    {
        let source = source.as_ref();
        let other = match source {
            Some(source) if source.is_of_a_pipe => other.clone(),
            Some(source) if source.traced.is_exact => locate(&source.traced.spot),
            // A label such as "first used here" would mislead at any but the exact line.
            Some(_) => continue,
            None => other.clone(),
        };
        if other.place().is_some() {
            shown.others.push(other);
            shown.labels.push(label);
            sources.push(source.filter(|source| source.traced.is_exact));
        }
    }
    (shown, sources)
}

fn cel_rule_of<'p>(finding: &Finding, checked: &Places<'p>) -> Option<&'p str> {
    if finding.rule.id != RESOURCE_RULE.id {
        return None;
    }
    let rule = checked.others.last()?.path.as_ref()?.node();
    rule.get("rule").unwrap_or(rule).as_str()
}

fn label_of(object: &Node) -> String {
    let mut id = ObjectId::of(object);
    if id.name.is_empty() {
        id.name = object
            .at(&["metadata", "generateName"])
            .map_or("", Node::text)
            .into();
    }
    id.label().trim_matches('/').to_owned()
}

/// Returns a number that is equal for the findings that one edit cures.
///
/// Each overlay may give the object another name and its lists another order, so what a message
/// quotes or counts is left out. That is safe only if the place is exact.
fn mistake_of(diagnostic: &Diagnostic, checked: &At, is_exact: bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    (diagnostic.rule, diagnostic.severity, &diagnostic.place).hash(&mut hasher);
    if !is_exact {
        (&diagnostic.message, &diagnostic.notes).hash(&mut hasher);
        return hasher.finish();
    }
    for unquoted in diagnostic.message.split('`').step_by(2) {
        let words = unquoted.replace(|character: char| character.is_ascii_digit(), "");
        words.hash(&mut hasher);
    }
    if let At::Missing(_, key) = checked {
        key.hash(&mut hasher);
    }
    for related in &diagnostic.related {
        related.place.hash(&mut hasher);
    }
    hasher.finish()
}
