//! Finds the marker that was meant by a comment which controller-gen does not read.

use std::cmp::Reverse;

use super::table::{Definition, ParsedMarker};

/// No marker's name is longer, even with a few slips in it.
const LONGEST_NAME: usize = 80;
/// A name this long is still recognizable with two typos.
const LONG_NAME: usize = 20;

/// Names that people make up, each with the last part of the real one.
const SYNONYMS: [(&str, &str); 7] = [
    ("max", "maximum"),
    ("min", "minimum"),
    ("regex", "pattern"),
    ("regexp", "pattern"),
    ("maxlen", "maxlength"),
    ("minlen", "minlength"),
    ("unique", "uniqueitems"),
];

/// What is wrong with the way that a marker is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    NoPlus,
    LetterCase,
    Space,
    /// The name is right, and what follows it is not, as with `:` for `=`.
    Separator,
    Name,
}

pub struct Respelling {
    pub definition: &'static Definition,
    /// The whole marker as it was meant, from its `+`.
    pub marker: String,
    pub slip: Slip,
    /// Whether no other marker can have been meant.
    pub is_sure: bool,
}

/// How far a written name is from a known one. The closer one is the lower.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Same,
    /// A part such as `validation:` is missing.
    Shortened,
    OneTypo,
    /// Only the last part is right, as in `kubebuilder:validation:Default`.
    OtherPrefix,
    TwoTypos,
    Synonym,
}

/// `comment` is the text after the `//`.
pub fn respell(comment: &str) -> Option<Respelling> {
    let body = comment.trim_start_matches(['+', ' ', '\t']);
    let mut matches = Vec::new();
    for name_end in possible_name_ends(body) {
        let (name, rest) = body.split_at(name_end);
        let written = WrittenName::new(name);
        for definition in Definition::all() {
            if let Some(distance) = written.distance_from(definition)
                && let Some(marker) = join(definition, rest)
            {
                matches.push((distance, name, definition, marker));
            }
        }
    }
    // Of two names that are as close, the longer leaves less to be taken for a value. Of two markers
    // that do the same, such as `+default` and `+kubebuilder:default`, kubebuilder's was meant.
    matches.sort_by_key(|(distance, name, definition, _)| {
        (
            *distance,
            Reverse(name.len()),
            !definition.name.starts_with("kubebuilder:"),
        )
    });
    let mut matches = matches.into_iter();
    let (distance, name, definition, marker) = matches.next()?;
    let has_rival = matches.any(|(other_distance, other_name, other, _)| {
        (other_distance, other_name) == (distance, name)
            && last_part_of(other) != last_part_of(definition)
    });
    Some(Respelling {
        definition,
        marker,
        slip: slip_of(comment, name, definition),
        is_sure: distance <= Distance::OtherPrefix && !has_rival,
    })
}

/// A name ends before its `=`, or else at any colon or space before that.
fn possible_name_ends(body: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    for (offset, character) in body.char_indices() {
        if offset > LONGEST_NAME {
            return ends;
        }
        let is_in_name = character.is_alphanumeric() || matches!(character, '-' | '_');
        if !is_in_name && body[..offset].ends_with(char::is_alphanumeric) {
            ends.push(offset);
        }
        if matches!(character, '"' | '`') {
            return ends;
        }
    }
    if body.ends_with(char::is_alphanumeric) {
        ends.push(body.len());
    }
    ends
}

/// Leaves only the letters and digits, in lower case.
fn letters(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

fn last_part_of(definition: &Definition) -> String {
    letters(definition.name.rsplit(':').next().unwrap_or_default())
}

/// Completes a first part that was cut short, as in `kube:validation:Enum`.
fn with_whole_prefix(name: &str) -> String {
    match name.split_once(':') {
        Some((first, rest)) if first.starts_with("kube") && "kubebuilder".starts_with(first) => {
            format!("kubebuilder:{rest}")
        }
        _ => name.to_owned(),
    }
}

struct WrittenName {
    letters: String,
    /// The last part, if the parts before it are `kubebuilder` and at most `validation` and `items`.
    last_part: Option<String>,
    is_of_items: bool,
}

impl WrittenName {
    fn new(name: &str) -> Self {
        let name = &with_whole_prefix(name);
        let (prefix, last_part) = name.rsplit_once(':').unwrap_or_default();
        let prefix = letters(prefix);
        let before_items = prefix.strip_suffix("items").unwrap_or(&prefix);
        let has_usual_prefix = matches!(before_items, "kubebuilder" | "kubebuildervalidation");
        Self {
            letters: letters(name),
            last_part: has_usual_prefix.then(|| letters(last_part)),
            is_of_items: before_items != prefix,
        }
    }

    fn distance_from(&self, definition: &Definition) -> Option<Distance> {
        let known = letters(definition.name);
        if self.letters == known {
            return Some(Distance::Same);
        }
        if let Some(rest) = known.strip_prefix("kubebuildervalidation") {
            let without_validation = self.letters.strip_prefix("kubebuilder");
            let without_kubebuilder = self.letters.strip_prefix("validation");
            if without_validation.or(without_kubebuilder) == Some(rest) {
                return Some(Distance::Shortened);
            }
        }
        let mut typos = usize::MAX;
        if self.letters.len().abs_diff(known.len()) <= 2 {
            typos = strsim::osa_distance(&self.letters, &known);
        }
        let known_last_part = last_part_of(definition);
        let last_part = self
            .last_part
            .as_deref()
            .filter(|_| self.is_of_items == definition.is_of_items());
        if last_part == Some(&known_last_part) {
            return Some(Distance::OtherPrefix);
        }
        if typos == 1 {
            return Some(Distance::OneTypo);
        }
        if typos == 2 && known.len() >= LONG_NAME {
            return Some(Distance::TwoTypos);
        }
        SYNONYMS
            .contains(&(last_part?, &known_last_part))
            .then_some(Distance::Synonym)
    }
}

/// Writes the marker with what followed its name. Returns None if that is not what it takes.
fn join(definition: &Definition, rest: &str) -> Option<String> {
    let name = definition.name;
    let value = rest.trim_start().trim_start_matches([':', '=', ' ', '\t']);
    let has_no_value = matches!(value, "" | "." | "," | ";");
    let marker = if has_no_value || (definition.is_flag() && value == "true") {
        format!("+{name}")
    } else if definition.is_flag() || value.len() == rest.len() {
        return None;
    } else if definition.has_arguments() {
        let (key, after_key) = value.split_once([':', '='])?;
        format!(
            "+{name}:{}={}",
            key.trim(),
            after_key.trim_start_matches(['=', ' '])
        )
    } else {
        format!("+{name}={value}")
    };
    let is_readable = ParsedMarker::parse(&marker)?.read_value().is_some();
    // After a space, only a value that the marker takes tells it from prose.
    let is_plainly_marker = rest.trim_start().starts_with('=');
    (is_readable || is_plainly_marker).then_some(marker)
}

fn slip_of(comment: &str, name: &str, definition: &Definition) -> Slip {
    let Some(after_plus) = comment.strip_prefix('+') else {
        return Slip::NoPlus;
    };
    let before_equals = after_plus.split('=').next().unwrap_or_default();
    if name.replace(char::is_whitespace, "") == definition.name {
        let has_space = name != definition.name
            || before_equals.starts_with(char::is_whitespace)
            || (after_plus.contains('=') && before_equals.ends_with(char::is_whitespace));
        return if has_space {
            Slip::Space
        } else {
            Slip::Separator
        };
    }
    if name.eq_ignore_ascii_case(definition.name) {
        return Slip::LetterCase;
    }
    Slip::Name
}

#[cfg(test)]
mod tests {
    /// `V:` stands for `kubebuilder:validation:`. A guess ends in `?`.
    fn meant(comment: &str) -> String {
        match super::respell(&comment.replace("V:", super::super::VALIDATION)) {
            Some(found) => {
                let marker = found.marker.replace(super::super::VALIDATION, "V:");
                format!("{marker}{}", if found.is_sure { "" } else { "?" })
            }
            None => String::new(),
        }
    }

    #[test]
    fn finds_what_was_meant() {
        for (comment, expected) in [
            ("+kubebuilder:validtaion:Maximum=2", "+V:Maximum=2"),
            ("+kube:validation:Enum=a", "+V:Enum=a"),
            ("+k8s:validation:maxLength=2", ""),
            ("+V:maxlength=2", "+V:MaxLength=2"),
            ("+V:MixLength=2", "+V:MaxLength=2?"),
            ("+V:MaxItems:3", "+V:MaxItems=3"),
            ("+V:MaxItems = 3", "+V:MaxItems=3"),
            ("+V:Pattern:`^a=b$`", "+V:Pattern=`^a=b$`"),
            (
                "+V:XValidation:rule:\"self == 1\"",
                "+V:XValidation:rule=\"self == 1\"",
            ),
            ("+kubebuilder:items:MaxLength=5", "+V:items:MaxLength=5"),
            ("+kubebuilder:validation=Required", "+V:Required"),
            ("+V:Default=a", "+kubebuilder:default=a"),
            ("+kubebuilder:listType=set", "+listType=set"),
            ("+V:Regex=`a`", "+V:Pattern=`a`?"),
            ("+ optional", "+optional"),
            (
                "+kubebuilder:subresources:status",
                "+kubebuilder:subresource:status",
            ),
            ("+groupGoName=A", ""),
            ("+k8s:listType=set", ""),
            ("+immutable", ""),
            ("+optional, unless the site is large", ""),
        ] {
            assert_eq!(meant(comment), expected, "{comment}");
        }
    }
}
