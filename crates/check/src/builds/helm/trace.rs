//! Finds the line of a template, or of a values file, that wrote a value of a rendered object.
//!
//! The keys on the way to the value are followed down the template's outline. A line counts only if
//! it is the one line that fits, since a wrong line is worse than none.

use std::path::Path;

use super::outline::{Part, PartKind, PlacedLine};
use super::scan::{HOLE, fits};
use super::templates::{TemplateSource, chart_name};
use super::values::{ValuesLayer, is_blank, values_layers};
use crate::builds::kustomize::ObjectId;
use crate::builds::matching::{follow, is_part_of, is_scalar};
use crate::builds::snippet::{Snippet, Spot};
use crate::builds::source_map::{BuiltPlace, Traced};
use crate::builds::{BuildTarget, Sources};
use crate::finding::At;
use crdvet_base::build::Tool;
use crdvet_yaml::{File, Link, Node};

/// How far below an item or a document its lines are compared. That reaches a container's ports and
/// a CRD's versions, and spares the schemas.
const LEVELS_COMPARED: usize = 3;

/// For a pipe, whose comments give the chart's name and not its folder.
pub fn in_any_chart(sources: &Sources, name: &str, place: &BuiltPlace<'_>) -> Option<Traced> {
    let files = &sources.files;
    let mut charts = sources.repository_around(Path::new(".")).charts.clone();
    charts.retain(|chart| {
        let has_name = chart_name(files, chart).as_deref() == name.split('/').next();
        (has_name || name.starts_with("crds/"))
            && TemplateSource::find(files, chart, name).is_some()
    });
    let [folder] = &charts[..] else {
        return None;
    };
    let target = BuildTarget {
        tool: Tool::Helm,
        folder: folder.clone(),
        values: Vec::new(),
    };
    in_chart(sources, &target, name, Some(place))
}

/// `name` is what the document's `# Source:` comment says. There is no `place` if the document does
/// not parse.
pub fn in_chart(
    sources: &Sources,
    target: &BuildTarget,
    name: &str,
    place: Option<&BuiltPlace<'_>>,
) -> Option<Traced> {
    let files = &sources.files;
    let template = TemplateSource::find(files, &target.folder, name)?;
    if template.is_packaged {
        let archive = File::plain(files.source.name(&template.path), Vec::new());
        return Some(Traced::rough(Spot::whole(&archive)));
    }
    if template.is_verbatim {
        let file = files.parsed(&template.path)?;
        return Some(in_verbatim_file(&file, place).unwrap_or(Traced::rough(Spot::whole(&file))));
    }
    let file = files.plain(&template.path)?;
    let traced = place.and_then(|place| {
        let tracer = Tracer {
            place,
            values: values_layers(
                sources,
                &target.values,
                &template.charts,
                &template.values_keys,
            ),
        };
        tracer.trace(&sources.charts.outline(files, &target.folder, &file))
    });
    Some(traced.unwrap_or(Traced::rough(Spot::whole(&file))))
}

fn in_verbatim_file(file: &File, place: Option<&BuiltPlace<'_>>) -> Option<Traced> {
    let Some(place) = place else {
        return Some(Traced::exact(Spot::in_text(
            file,
            file.errors.first()?.span.range(),
        )));
    };
    let id = ObjectId::of(place.object);
    let objects = Snippet::objects(file);
    let object = objects
        .iter()
        .find(|object| ObjectId::of(object.node()) == id)?;
    match follow(object.node(), place.object, place.links) {
        (written, []) => Some(Traced::exact(object.spot_at(place.at(written)))),
        _ => None,
    }
}

/// A way down the outline: a document, and then one part for each link so far.
type Route<'p> = Vec<&'p Part>;

/// The parts of an outline that may have written the value.
#[derive(Default)]
struct Candidates<'p> {
    /// The lines that have the value's own key or dash, or the whole value in brackets.
    lines: Vec<&'p Part>,
    /// The actions that print a part of the object above the value, each with the number of links
    /// that lead to that part.
    outputs: Vec<(&'p Part, usize)>,
}

struct Tracer<'t> {
    place: &'t BuiltPlace<'t>,
    values: Vec<ValuesLayer>,
}

impl Tracer<'_> {
    fn trace(&self, documents: &[Part]) -> Option<Traced> {
        let mut candidates = Candidates::default();
        for document in documents {
            self.descend(&mut vec![document], documents.len() > 1, &mut candidates);
        }
        // A key that is written out beats one that an action prints.
        let has_literal_key =
            |part: &&Part| !matches!(&part.kind, PartKind::Key(key) if key.contains(HOLE));
        if candidates.lines.iter().any(has_literal_key) {
            candidates.lines.retain(has_literal_key);
        }
        // A named template may be included in two branches.
        candidates
            .lines
            .dedup_by(|one, other| spot_of(one).at == spot_of(other).at);

        let is_always_rendered = |part: &Part| part.line.line.blocks.is_empty();
        let sure_line = match candidates.lines[..] {
            [only] if is_always_rendered(only) => Some(only),
            _ => None,
        };
        if sure_line.is_none() {
            let mut found = Vec::new();
            for &(output, depth) in &candidates.outputs {
                found.extend(self.copied_by(output, depth));
            }
            for line in &candidates.lines {
                found.extend(self.printed_by(line));
            }
            found.dedup_by(|one, other| one.spot.at == other.spot.at);
            if found.len() == 1 {
                return found.pop();
            }
        }
        match (&candidates.lines[..], &candidates.outputs[..]) {
            ([line], _) => Some(
                self.printed_by(line)
                    .unwrap_or(Traced::exact(spot_of(line))),
            ),
            ([], [(output, _)]) => Some(Traced::rough(spot_of(output))),
            _ => None,
        }
    }

    /// Follows the next link from the last part of the route, in each way that fits.
    fn descend<'p>(
        &self,
        route: &mut Route<'p>,
        has_other_documents: bool,
        found: &mut Candidates<'p>,
    ) {
        let depth = route.len() - 1;
        let Some(&part) = route.last() else { return };
        let Some(link) = self.place.links.get(depth) else {
            if value_fits(part, self.place.node())
                && self.is_possible(route, part, has_other_documents)
            {
                found.lines.push(part);
            }
            return;
        };
        if !part.value.is_empty() && self.is_possible(route, part, has_other_documents) {
            if part.value.trim_matches(HOLE).is_empty() {
                found.outputs.push((part, depth));
            } else if part.value.starts_with(['{', '[']) && value_fits(part, self.built_at(depth)) {
                found.lines.push(part);
            }
        }
        for child in &part.children {
            let is_on_the_way = match (&child.kind, link) {
                (PartKind::Key(key), Link::Field(entry)) => fits(key, &entry.key),
                (PartKind::Item, Link::Item(..)) => true,
                _ => false,
            };
            if is_on_the_way {
                route.push(child);
                self.descend(route, has_other_documents, found);
                route.pop();
            } else if child.kind == PartKind::Output
                && self.is_possible(route, child, has_other_documents)
            {
                found.outputs.push((child, depth));
            }
        }
    }

    /// Returns the built value that the first links lead to.
    fn built_at(&self, depth: usize) -> &Node {
        let link = depth
            .checked_sub(1)
            .and_then(|last| self.place.links.get(last));
        link.map_or(self.place.object, |link| link.node())
    }

    /// Whether the built object has all that would be rendered together with `last`, in each item and
    /// document on the route. That is what tells one container from another.
    fn is_possible(&self, route: &[&Part], last: &Part, has_other_documents: bool) -> bool {
        route.iter().enumerate().all(|(depth, part)| {
            let has_rivals = part.kind == PartKind::Item || (depth == 0 && has_other_documents);
            !has_rivals || is_rendered_as(part, self.built_at(depth), &last.line, 0)
        })
    }

    /// Finds the value in the values files, if the line does nothing but print it.
    fn printed_by(&self, part: &Part) -> Option<Traced> {
        let place = self.place;
        let has_printed_key = matches!(&part.kind, PartKind::Key(key) if key.contains(HOLE));
        let prints_only =
            !part.value.is_empty() && part.value.trim_matches([HOLE, '"', '\'']).is_empty();
        if !is_scalar(place.node()) {
            let mut outputs = part
                .children
                .iter()
                .filter(|child| child.kind == PartKind::Output);
            let printer = match (outputs.next(), part.children.len()) {
                (Some(output), 1) => output,
                _ if prints_only => part,
                _ => return None,
            };
            // The key itself is the template's, even if all that is under it is not.
            if place.is_about_key() && !has_printed_key {
                return None;
            }
            return self.copied_by(printer, place.links.len());
        }
        if !prints_only || (place.is_about_key() && !has_printed_key) {
            return None;
        }
        // In `{{ .schedule }}` or `{{ $job.schedule }}`, the key is known although the item is not.
        let action = part
            .line
            .line
            .last_action
            .split([' ', '|'])
            .next()
            .unwrap_or_default();
        let mut wanted_key = action
            .rsplit_once('.')
            .map(|(_, key)| key)
            .filter(|key| !key.is_empty());
        if has_printed_key {
            wanted_key = place.keys().last().copied();
        }
        let spot = self.find_in_values(&part.line, &|key, node| {
            let has_key = wanted_key.is_none_or(|wanted| wanted == key);
            (has_key && node == place.node()).then_some(node)
        })?;
        Some(Traced::exact(spot).passing(spot_of(part), "rendered here"))
    }

    /// Finds the value in a part of the values that an action such as `toYaml` copies.
    fn copied_by(&self, output: &Part, depth: usize) -> Option<Traced> {
        let place = self.place;
        let rest = place.links.get(depth..)?;
        let spot = self.find_in_values(&output.line, &|_, node| {
            let (written, []) = follow(node, self.built_at(depth), rest) else {
                return None;
            };
            let agrees = if is_scalar(written) {
                written == place.node()
            } else {
                !is_blank(written) && is_part_of(written, place.node())
            };
            agrees.then_some(written)
        })?;
        Some(Traced::exact(spot).passing(spot_of(output), "rendered here"))
    }

    /// Searches the values that a line may print, at any depth. `pick` gets each with its key, and
    /// returns the node to show if it fits. There is an answer only if exactly one does.
    fn find_in_values(
        &self,
        line: &PlacedLine,
        pick: &dyn for<'n> Fn(&str, &'n Node) -> Option<&'n Node>,
    ) -> Option<Spot> {
        for layer in &self.values {
            let mut pending = Vec::new();
            for path in line.values() {
                let key = path.last().map_or("", String::as_str);
                pending.extend(layer.get(path).map(|node| (key, node)));
            }
            let mut found: Vec<At> = Vec::new();
            while let Some((key, node)) = pending.pop() {
                if let Some(at) = pick(key, node).map(|picked| self.place.at(picked))
                    && !found.contains(&at)
                {
                    found.push(at);
                }
                if found.len() > 1 {
                    return None;
                }
                pending.extend(
                    node.entries()
                        .iter()
                        .map(|entry| (&*entry.key, &entry.value)),
                );
                pending.extend(node.items().iter().map(|item| (key, item)));
            }
            if let Some(at) = found.pop() {
                return Some(layer.root.spot_at(at));
            }
        }
        None
    }
}

fn spot_of(part: &Part) -> Spot {
    Spot::on_line(&part.line.file, part.line.line.number)
}

/// Whether what follows a part's key on its line can have become the built value.
fn value_fits(part: &Part, built: &Node) -> bool {
    let value = part.value.as_str();
    // These start a text of several lines, an anchor or a tag.
    if value.is_empty() || value.starts_with(['|', '>', '&', '*', '!']) {
        return true;
    }
    if value.contains(HOLE) {
        let pattern = value.trim_matches(['"', '\'']);
        let has_escapes = pattern.contains(['\\', '"', '\'']);
        return has_escapes || built.as_str().is_none_or(|text| fits(pattern, text));
    }
    let parsed = crdvet_yaml::parse(value);
    let Some(document) = parsed.documents.first() else {
        return true;
    };
    // A plain text may go on in the next lines.
    let is_start_of_text = built
        .as_str()
        .is_some_and(|text| text.starts_with(&format!("{value} ")));
    document.root == *built || is_start_of_text
}

/// Whether the built value has all the lines of the part that come with the line `witness`.
fn is_rendered_as(part: &Part, built: &Node, witness: &PlacedLine, level: usize) -> bool {
    if !value_fits(part, built) {
        return false;
    }
    // The lines under a key that has a text are that text.
    if !part.value.is_empty() || built.as_str().is_some() || level == LEVELS_COMPARED {
        return true;
    }
    let mut children = part
        .children
        .iter()
        .filter(|child| child.line.comes_with(witness));
    children.all(|child| match &child.kind {
        PartKind::Key(key) if key.contains(HOLE) => true,
        PartKind::Key(key) => built
            .get(key)
            .is_some_and(|value| is_rendered_as(child, value, witness, level + 1)),
        PartKind::Item => {
            let mut items = built.items().iter();
            items.any(|item| is_rendered_as(child, item, witness, level + 1))
        }
        PartKind::Document | PartKind::Output => true,
    })
}
