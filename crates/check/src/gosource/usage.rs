//! What the rest of a module does with its kinds. This is a search of the text, since parsing a
//! whole module would take seconds.

use std::collections::HashSet;

use super::markers::ParsedMarker;
use crdvet_yaml::Node;

#[derive(Default)]
pub struct Usage {
    /// The names that follow a package's name in a composite literal, as in `v1.Backup{}`.
    constructed: HashSet<String>,
    /// The kinds that have a controller which writes to a status subresource.
    with_status_writer: HashSet<String>,
    /// The group and the resource of each admission webhook that a write must pass.
    with_webhook: HashSet<(String, String)>,
}

impl Usage {
    pub(super) fn add_file(&mut self, text: &str) {
        let writes_status = text.contains(".Status().");
        for line in text.lines() {
            if let Some(comment) = line.trim_start().strip_prefix("//") {
                self.add_webhook(comment.trim());
                continue;
            }
            for (brace, _) in line.match_indices('{') {
                let before_name = line[..brace].trim_end_matches(is_in_name);
                let Some(before_dot) = before_name.strip_suffix('.') else {
                    continue;
                };
                let name = &line[before_name.len()..brace];
                self.constructed.insert(name.to_owned());
                if writes_status && before_dot.trim_end_matches(is_in_name).ends_with("For(&") {
                    self.with_status_writer.insert(name.to_owned());
                }
            }
        }
    }

    fn add_webhook(&mut self, comment: &str) {
        if !comment.starts_with("+kubebuilder:webhook:") {
            return;
        }
        let Some(webhook) = ParsedMarker::parse(comment).and_then(|marker| marker.read_value())
        else {
            return;
        };
        if !webhook
            .text_of("failurePolicy")
            .eq_ignore_ascii_case("fail")
        {
            return;
        }
        let names = |key| {
            webhook
                .items_of(key)
                .iter()
                .map(Node::text)
                .take(MOST_NAMES)
        };
        for group in names("groups") {
            for resource in names("resources") {
                self.with_webhook
                    .insert((group.to_owned(), resource.to_owned()));
            }
        }
    }

    /// Whether the module has code for the kind, and none that needs its status subresource.
    pub fn does_without_status_subresource(&self, kind: &str) -> bool {
        self.constructed.contains(kind) && !self.with_status_writer.contains(kind)
    }

    /// Whether each write is decoded by a webhook in Go before the server stores it.
    pub fn has_webhook(&self, group: &str, plural: &str) -> bool {
        self.with_webhook
            .contains(&(group.to_owned(), plural.to_owned()))
    }
}

/// Each group of a webhook is paired with each of its resources, so both lists are cut here.
const MOST_NAMES: usize = 50;

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
