//! Finds the base, patch or kustomization field that set a value of a built object.
//!
//! The object's steps are asked from last to first, and then its origin. A step counts only if what
//! it writes is what was built, which keeps a wrong guess from becoming a wrong line.

use super::kustomization::{InstructionKind, env_files};
use super::objects::TrackedObject;
use super::selector::{ObjectId, Selector};
use super::steps::{Change, Step, chooses_item, split_field_path};
use crate::builds::files::SourceFiles;
use crate::builds::matching::{follow, is_part_of, is_scalar, merge_key};
use crate::builds::snippet::{Snippet, Spot, field_of};
use crate::builds::source_map::{BuiltPlace, Traced};
use crate::finding::At;
use crdvet_base::names;
use crdvet_base::source::above;
use crdvet_yaml::{Link, Node};

/// The length of the hash that a generator appends to a name, with its hyphen.
const HASH_SUFFIX_LENGTH: usize = 11;

/// Returns `None` if the object cannot be told from the others of the build.
pub fn trace(
    files: &SourceFiles,
    objects: &[TrackedObject],
    place: &BuiltPlace<'_>,
) -> Option<Traced> {
    let object = find_object(objects, place.object)?;
    let tracer = Tracer {
        files,
        objects,
        object,
        place,
    };
    tracer.trace()
}

/// Finds the object that became the built one.
fn find_object<'o>(objects: &'o [TrackedObject], built: &Node) -> Option<&'o TrackedObject> {
    let built = ObjectId::of(built);
    let mut of_kind = Vec::new();
    for object in objects {
        if let Some(id) = object.ids.last()
            && id.kind == built.kind
            && (id.group == built.group || object.is_generated)
        {
            of_kind.push((object, id));
        }
    }
    let has_name = |id: &ObjectId| {
        let rest = built.name.strip_prefix(id.name.as_str());
        rest == Some("") || rest.is_some_and(is_hash_suffix)
    };
    let mut named = of_kind.clone();
    named.retain(|(_, id)| has_name(id));
    if named.len() > 1 {
        named.retain(|(_, id)| id.namespace == built.namespace);
    }
    if named.len() > 1 {
        named.retain(|(_, id)| id.name == built.name);
    }
    // A replacement or a plugin may have changed the name, in a way that is not followed.
    if named.is_empty() {
        named = of_kind;
        named.retain(|(object, _)| object.steps.iter().any(|step| may_set_any_name(step)));
    }
    match named[..] {
        [(object, _)] => Some(object),
        _ => None,
    }
}

fn is_hash_suffix(text: &str) -> bool {
    text.len() == HASH_SUFFIX_LENGTH && text.rfind('-') == Some(0)
}

fn may_set_any_name(step: &Step) -> bool {
    match &step.change {
        Change::Replacement(path) => *path == ["metadata", "name"],
        Change::Plain(InstructionKind::Unknown | InstructionKind::Variable) => true,
        // A selector for labels is taken to match, so the name may be one that the object never got.
        Change::JsonOperation(path) => *path == ["metadata", "name"],
        _ => step.may_rename(),
    }
}

/// What one step has to do with the built value.
enum Share {
    None,
    /// The step has the value, but may only repeat what was there before it.
    Repeats(Spot),
    Sets(Traced),
}

impl Share {
    fn sets(spot: Spot) -> Self {
        Self::Sets(Traced::exact(spot))
    }
}

struct Tracer<'t> {
    files: &'t SourceFiles,
    objects: &'t [TrackedObject],
    object: &'t TrackedObject,
    place: &'t BuiltPlace<'t>,
}

impl Tracer<'_> {
    fn trace(&self) -> Option<Traced> {
        let mut earliest_repeat = None;
        let mut has_unknown_step = false;
        for step in self.object.steps.iter().rev() {
            has_unknown_step |= matches!(step.change, Change::Plain(InstructionKind::Unknown));
            match self.share_of(step) {
                Share::Sets(traced) => return Some(traced),
                Share::Repeats(spot) => earliest_repeat = Some(spot),
                Share::None => {}
            }
        }

        let origin = &self.object.origin;
        if self.object.is_generated {
            let spot = self.spot_in_generator(origin);
            let spot = spot.or(earliest_repeat).unwrap_or(origin.spot_of("name"));
            return Some(Traced::exact(spot));
        }
        let written = self.node_in_origin();
        if let Some(written) = written
            && (!is_scalar(written) || is_part_of(written, self.place.node()))
        {
            return Some(Traced::exact(origin.spot_at(self.place.at(written))));
        }
        if let Some(spot) = earliest_repeat {
            return Some(Traced::exact(spot));
        }
        if has_unknown_step {
            return None;
        }
        Some(Traced::rough(match written {
            Some(written) => origin.spot_at(written.into()),
            None => Spot::whole(origin.file()),
        }))
    }

    /// Returns what the object's own file has at the place.
    fn node_in_origin(&self) -> Option<&Node> {
        let origin = self.object.origin.node();
        match follow(origin, self.place.object, self.place.links) {
            (node, []) if !self.object.is_generated => Some(node),
            _ => None,
        }
    }

    fn share_of(&self, step: &Step) -> Share {
        let config = &step.config;
        let spot = match &step.change {
            Change::MergePatch => return self.share_of_merge_patch(config),
            Change::JsonOperation(path) => return self.share_of_operation(config, path),
            Change::Replacement(path) => return self.share_of_replacement(step, path),
            Change::Plain(InstructionKind::Generator(_)) => self.spot_in_generator(config),
            Change::Plain(InstructionKind::Namespace) => self.spot_in_namespace(config),
            Change::Plain(InstructionKind::Prefix | InstructionKind::Suffix) => {
                self.spot_in_affix(config)
            }
            Change::Plain(InstructionKind::Labels) => {
                self.spot_in_pairs(config, &["labels", "matchLabels", "selector"])
            }
            Change::Plain(InstructionKind::Annotations) => {
                self.spot_in_pairs(config, &["annotations"])
            }
            Change::Plain(InstructionKind::Replicas) => self.spot_in_replicas(config),
            Change::Plain(InstructionKind::Image) => self.spot_in_image(config),
            Change::Plain(_) => None,
        };
        spot.map_or(Share::None, Share::sets)
    }

    fn share_of_merge_patch(&self, patch: &Snippet) -> Share {
        let place = self.place;
        let (written, []) = follow(patch.node(), place.object, place.links) else {
            return Share::None;
        };
        let spot = patch.spot_at(place.at(written));
        if let Some(missing) = place.missing_key() {
            return match written.get(missing) {
                Some(removed) => Share::sets(patch.spot_at(At::key(removed))),
                None if written.text_of("$patch") == "replace" => Share::sets(spot),
                None => Share::Repeats(spot),
            };
        }
        if is_scalar(written) && !is_part_of(written, place.node()) {
            return Share::None;
        }
        let only_repeats = if written.as_map().is_some() {
            !place.is_about_key() && !self.changes_map(written)
        } else {
            self.names_its_object()
        };
        if only_repeats {
            Share::Repeats(spot)
        } else {
            Share::sets(spot)
        }
    }

    /// Whether the place is one that a patch has to repeat, to say which object or item it is for.
    fn names_its_object(&self) -> bool {
        if let [.., Link::Field(list), Link::Item(_, item), Link::Field(own)] = self.place.links {
            return merge_key(&list.key, item) == Some(&own.key);
        }
        matches!(
            self.place.keys()[..],
            ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"]
        )
    }

    /// Whether a patch's map may be why the built map is wrong as a whole. Most patches only pass
    /// through a map on their way to a deeper value.
    fn changes_map(&self, patch: &Node) -> bool {
        let in_origin = self.node_in_origin();
        patch.entries().iter().any(|entry| {
            let is_changed = in_origin.and_then(|map| map.get(&entry.key)) != Some(&entry.value);
            is_changed && self.is_cause_in_map(&entry.key, &entry.value)
        })
    }

    fn is_cause_in_map(&self, key: &str, value: &Node) -> bool {
        if let Some(rule) = self.place.cel_rule {
            let mut words = rule.split(|character: char| !character.is_alphanumeric());
            return words.any(|word| word == key);
        }
        let is_new = self
            .node_in_origin()
            .is_none_or(|map| map.get(key).is_none());
        !self.place.links.is_empty() && (is_new || is_scalar(value))
    }

    fn share_of_operation(&self, operation: &Snippet, path: &[String]) -> Share {
        let place = self.place;
        let action = operation.text_of("op");
        let value = operation.node().get("value");
        if action == "test" || !self.is_on_the_way(path, value) {
            return Share::None;
        }
        let Some((passed, rest)) = place.links.split_at_checked(path.len()) else {
            // The operation is inside the value at the place.
            let Some([key]) = path.get(place.links.len()..) else {
                return Share::None;
            };
            let is_cause = match place.missing_key() {
                Some(missing) => action == "remove" && missing == key,
                None if place.node().as_list().is_some() => true,
                None => self.is_cause_in_map(key, value.unwrap_or(place.node())),
            };
            if is_cause && !place.is_about_key() {
                return Share::sets(operation.spot_of("path"));
            }
            return Share::None;
        };
        let Some(value) = value else {
            if matches!(action, "copy" | "move") {
                return Share::sets(operation.spot_of("path"));
            }
            return Share::None;
        };
        let built = passed.last().map_or(place.object, |link| link.node());
        match follow(value, built, rest) {
            (_, []) if rest.is_empty() && place.is_about_key() => {
                Share::sets(operation.spot_of("path"))
            }
            (written, []) if !is_scalar(written) || is_part_of(written, place.node()) => {
                Share::sets(operation.spot_at(place.at(written)))
            }
            _ => Share::None,
        }
    }

    /// Whether the path of a JSON patch and that of the place agree, as far as both go.
    fn is_on_the_way(&self, path: &[String], value: Option<&Node>) -> bool {
        let mut parent = self.place.object;
        for (position, (part, link)) in path.iter().zip(self.place.links).enumerate() {
            let rest = path.get(position + 1..).unwrap_or_default();
            let agrees = match *link {
                Link::Field(entry) => entry.key == part,
                Link::Item(index, _) => may_be_item(parent.items(), index, part, rest, value),
            };
            if !agrees {
                return false;
            }
            parent = link.node();
        }
        true
    }

    fn share_of_replacement(&self, step: &Step, path: &[String]) -> Share {
        let place = self.place;
        let agrees = path
            .iter()
            .zip(place.links)
            .all(|(part, link)| match *link {
                Link::Field(entry) => entry.key == part,
                Link::Item(index, item) => chooses_item(part, index, item),
            });
        if !agrees {
            return Share::None;
        }
        if path.len() > place.links.len() || place.is_about_key() {
            // With `create`, a replacement makes the keys on its way.
            return Share::Repeats(step.config.spot());
        }
        match self.spot_of_copied_value(&step.entry) {
            Some(source) => {
                Share::Sets(Traced::exact(source).passing(step.config.spot(), "copied by this"))
            }
            None => Share::sets(step.config.spot()),
        }
    }

    /// Returns where the source of a replacement is written, if that is the very value at the place.
    fn spot_of_copied_value(&self, replacement: &Snippet) -> Option<Spot> {
        let built = self.place.node().unquoted();
        if let Some(value) = replacement.field("sourceValue") {
            return Some(value.spot());
        }
        let source = field_of(replacement.node(), "source");
        let selector = Selector::read(source);
        let mut objects = self.objects.iter();
        let object = objects.find(|object| selector.matches(&object.ids))?;
        let mut node = object.origin.node();
        for part in split_field_path(field_of(source, "fieldPath").text()) {
            let mut items = node.items().iter().enumerate();
            let item = items.find(|(index, item)| chooses_item(&part, *index, item));
            node = item.map(|(_, item)| item).or(node.get(&part))?;
        }
        if node.unquoted() != built {
            return None;
        }
        Some(object.origin.spot_at(node.into()))
    }

    fn spot_in_namespace(&self, namespace: &Snippet) -> Option<Spot> {
        let keys = self.place.keys();
        let is_namespace = keys.last() == Some(&"namespace")
            || (keys == ["metadata", "name"] && self.place.object.text_of("kind") == "Namespace");
        if is_namespace && self.place.node() == namespace.node() {
            return Some(namespace.spot());
        }
        None
    }

    /// A prefix or a suffix is at fault if the name was fine without it.
    fn spot_in_affix(&self, affix: &Snippet) -> Option<Spot> {
        let built = self.place.node().text();
        let original = match self.node_in_origin() {
            Some(written) => written.text(),
            None if self.place.keys() == ["metadata", "name"] => &self.object.ids.first()?.name,
            None => return None,
        };
        let was_extended = built != original && built.contains(original);
        if !was_extended || !built.contains(affix.text()) || names::dns_label(original).is_err() {
            return None;
        }
        // If the name has a bad character, that is in one of them. Otherwise it is too long, and the
        // outermost one made it so.
        let has_bad_character = |text: &str| {
            text.contains(|character| !matches!(character, 'a'..='z' | '0'..='9' | '-'))
        };
        if has_bad_character(built) && !has_bad_character(affix.text()) {
            return None;
        }
        Some(affix.spot())
    }

    /// `parents` are the keys of the maps to which Kustomize adds the pairs.
    fn spot_in_pairs(&self, pairs: &Snippet, parents: &[&str]) -> Option<Spot> {
        let [.., parent, key] = self.place.keys()[..] else {
            return None;
        };
        let written = pairs.node().get(key)?;
        if parents.contains(&parent) && written.unquoted() == self.place.node().unquoted() {
            return Some(pairs.spot_at(self.place.at(written)));
        }
        None
    }

    fn spot_in_replicas(&self, entry: &Snippet) -> Option<Spot> {
        let count = entry.field("count")?;
        if self.place.keys() == ["spec", "replicas"] && count.node() == self.place.node() {
            return Some(count.spot());
        }
        None
    }

    fn spot_in_image(&self, entry: &Snippet) -> Option<Spot> {
        let built = self.place.node().text();
        if self.place.keys().last() != Some(&"image")
            || self.node_in_origin() == Some(self.place.node())
        {
            return None;
        }
        let new_name = entry.field("newName");
        let name = new_name
            .as_ref()
            .map_or(entry.text_of("name"), Snippet::text);
        if !built.starts_with(name) {
            return None;
        }
        if name.trim() == name {
            for key in ["digest", "newTag", "tagSuffix"] {
                if let Some(part) = entry.field(key)
                    && built.ends_with(&part.node().unquoted())
                {
                    return Some(part.spot());
                }
            }
        }
        new_name.map(|name| name.spot())
    }

    fn spot_in_generator(&self, generator: &Snippet) -> Option<Spot> {
        match self.place.keys()[..] {
            ["data" | "binaryData", key] => self.spot_of_generated_key(generator, key),
            ["metadata", map @ ("labels" | "annotations"), _] => {
                self.spot_in_pairs(&generator.field("options")?.field(map)?, &[map])
            }
            ["metadata", key @ "namespace"] | [key @ "type"] => Some(generator.field(key)?.spot()),
            // The type of a Secret is what asks for certain keys.
            ["data"] | [] if self.place.missing_key().is_some() => {
                Some(generator.field("type")?.spot())
            }
            _ => None,
        }
    }

    fn spot_of_generated_key(&self, generator: &Snippet, key: &str) -> Option<Spot> {
        let sets_key = |line: &str| line.split_once('=').is_some_and(|(own, _)| own == key);
        for literal in generator.items_of("literals") {
            if sets_key(literal.text()) {
                return Some(literal.spot());
            }
        }
        for file in generator.items_of("files") {
            if sets_key(file.text()) || file.text().rsplit('/').next() == Some(key) {
                return Some(file.spot());
            }
        }
        let folder = above(generator.file().name.as_ref(), 1);
        for entry in env_files(generator) {
            let Some(file) = self.files.plain(&folder.join(entry.text())) else {
                continue;
            };
            let mut lines = file.text.lines();
            if let Some(position) = lines.position(|line| sets_key(line.trim_start())) {
                return Some(Spot::on_line(&file, position + 1));
            }
        }
        None
    }
}

/// Whether an index in a JSON patch may mean the built item at `index`. Other steps may have moved
/// the item since, so what the operation writes at `rest` below it counts for more.
fn may_be_item(
    items: &[Node],
    index: usize,
    part: &str,
    rest: &[String],
    value: Option<&Node>,
) -> bool {
    let written_index = part.parse::<usize>().ok();
    let Some(value) = value else {
        return written_index == Some(index);
    };
    let has_value = |index: usize| {
        let mut node = items.get(index);
        for part in rest {
            node = node.and_then(|node| match part.parse::<usize>() {
                Ok(index) if node.as_list().is_some() => node.items().get(index),
                _ if part == "-" => node.items().last(),
                _ => node.get(part),
            });
        }
        node.is_some_and(|node| is_part_of(value, node))
    };
    match written_index {
        Some(written) if written == index => has_value(index) || !(0..items.len()).any(has_value),
        Some(written) => has_value(index) && !has_value(written),
        // `-` appends, so of equal items it is the last.
        None => has_value(index) && !(index + 1..items.len()).any(has_value),
    }
}
