//! Decodes a ClusterServiceVersion as OLM does: keys match in any letter case, and unknown keys
//! are dropped.

use std::collections::HashSet;

use super::{Position, Recipient};
use crate::builtin::tables::{GoField, Shape, Struct, StructFields};
use crate::schema::Type;
use crate::schema::meta::{self, DecodeError, DecodeErrorKind, Expected};
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{Entry, Node, NodeId, Number, Pointer, Value};

const CSV: Shape = Shape::Struct(Struct("olm.ClusterServiceVersion"));

/// OLM's types do not depend on the cluster. Those that the CSV shares with built-in kinds are as
/// the newest release in the tables has them.
const RELEASE: KubeVersion = KubeVersion::DEFAULT;

/// Returns what OLM rejects or drops in a CSV.
///
/// A key in the wrong letter case is listed too, although OLM reads it. It is an unknown key whose
/// suggestion is the right spelling, and the paths below it have that spelling.
pub fn errors(csv: &Node) -> Vec<DecodeError<'_>> {
    let mut olm = Olm {
        stops_at_first_error: meta::is_too_large_to_list_errors(csv),
        ..Olm::default()
    };
    super::decode(csv, CSV, RELEASE, &mut olm);
    let was_cut_short = olm.is_full();

    let mut errors = olm.miscased_keys;
    // A repeated mistake is shown only where it is listed first. That should be a place with no
    // other miscased key above it.
    errors.sort_by_cached_key(|error| is_under_miscased_key(csv, &error.pointer));
    errors.extend(olm.wrong_types);
    for unknown in olm.unknown_keys {
        errors.push(unknown.into_error(&olm.miscased_fields));
    }
    if was_cut_short {
        errors.push(DecodeError::too_large(csv));
    }
    errors
}

fn is_under_miscased_key(csv: &Node, path: &Pointer) -> bool {
    let (_, unmatched_steps) = csv.descend(path);
    !unmatched_steps.is_empty()
}

#[derive(Default)]
struct Olm<'a> {
    stops_at_first_error: bool,
    miscased_keys: Vec<DecodeError<'a>>,
    /// For each of the miscased keys, its object and the field that it is read as.
    miscased_fields: HashSet<(NodeId, &'static str)>,
    wrong_types: Vec<DecodeError<'a>>,
    unknown_keys: Vec<UnknownKey<'a>>,
}

/// An unknown key whose suggestion has to wait until all keys of its object have been read.
struct UnknownKey<'a> {
    object: &'a Node,
    entry: &'a Entry,
    fields: StructFields,
    path: Pointer,
}

impl<'a> UnknownKey<'a> {
    /// Suggests the closest of the fields that the object does not set in any letter case.
    fn into_error(self, miscased_fields: &HashSet<(NodeId, &'static str)>) -> DecodeError<'a> {
        let mut names: Vec<_> = self.fields.iter().map(|field| field.name).collect();
        names.retain(|&name| !miscased_fields.contains(&(self.object.id(), name)));
        DecodeError::unknown_key(self.object, self.entry, self.path, &names)
    }
}

impl<'a> Recipient<'a> for Olm<'a> {
    fn is_full(&self) -> bool {
        let error_count =
            self.miscased_keys.len() + self.wrong_types.len() + self.unknown_keys.len();
        self.stops_at_first_error && error_count > 0
    }

    fn wrong_type(&mut self, node: &'a Node, shape: Shape, path: &Pointer) {
        self.wrong_types.push(DecodeError {
            node,
            pointer: path.clone(),
            kind: DecodeErrorKind::BadValue(expectation(node, shape)),
        });
    }

    fn unknown_key(&mut self, object: &'a Node, entry: &'a Entry, position: &Position) {
        if let Some(holder) = position.enclosing.last() {
            self.unknown_keys.push(UnknownKey {
                object,
                entry,
                fields: holder.fields,
                path: position.path.join(&*entry.key),
            });
        }
    }

    fn accepts_miscased_key(
        &mut self,
        object: &'a Node,
        entry: &'a Entry,
        field: GoField,
        position: &Position,
    ) -> bool {
        // Beside the field's right spelling, the key has no effect.
        if object.get(field.name).is_some() {
            return false;
        }
        let path = position.path.join(&*entry.key);
        self.miscased_keys
            .push(DecodeError::unknown_key(object, entry, path, &[field.name]));
        self.miscased_fields.insert((object.id(), field.name));
        true
    }

    /// Only the errors are wanted, so no decoded copy is built.
    fn keeps_field(&mut self, _: GoField, _: &Node, _: &Position) -> bool {
        false
    }
}

/// Says what a node that does not decode into `shape` must be instead.
fn expectation(node: &Node, shape: Shape) -> Expected {
    let is_string = node.as_str().is_some();
    let is_whole_number = node
        .as_number()
        .map(Number::as_f64)
        .is_some_and(|number| number.fract() == 0.0);
    match shape {
        Shape::Int32 | Shape::IntOrString if is_whole_number => {
            Expected::IntegerIn(i32::MIN.into(), i32::MAX.into())
        }
        Shape::Int64 if is_whole_number => Expected::IntegerIn(i64::MIN.into(), i64::MAX.into()),
        Shape::Quantity if is_string => Expected::Quantity,
        Shape::Time | Shape::MicroTime if is_string => Expected::Time,
        Shape::Bytes if is_string => Expected::Base64,
        Shape::Bool => Expected::Types(vec![Type::Boolean]),
        Shape::Int32 | Shape::Int64 => Expected::Types(vec![Type::Integer]),
        Shape::IntOrString => Expected::Types(vec![Type::Integer, Type::String]),
        Shape::Quantity => Expected::Types(vec![Type::String, Type::Number]),
        Shape::String | Shape::Bytes | Shape::Time | Shape::MicroTime => {
            Expected::Types(vec![Type::String])
        }
        Shape::List(_) => Expected::Types(vec![Type::Array]),
        Shape::Any | Shape::Map(_) | Shape::Struct(_) => Expected::Types(vec![Type::Object]),
    }
}

/// Moves each value whose key is in the wrong letter case to the field that OLM reads it as.
///
/// `item` is an item of the CSV's list at `list_path`, such as `spec.webhookdefinitions`.
pub fn respell_item(item: &mut Node, list_path: &str) {
    if let Some(Shape::List(items)) = shape_at(list_path) {
        respell(item, Shape::named(items));
    }
}

fn shape_at(dotted_path: &str) -> Option<Shape> {
    let mut shape = CSV;
    for key in dotted_path.split('.') {
        shape = shape.as_struct()?.in_release(RELEASE).find(key)?.shape;
    }
    Some(shape)
}

fn respell(node: &mut Node, shape: Shape) {
    match (&mut node.value, shape) {
        (Value::List(list), Shape::List(items)) => {
            for item in list {
                respell(item, Shape::named(items));
            }
        }
        (Value::Map(map), Shape::Map(values)) => {
            for (_, value) in map.iter_mut() {
                respell(value, Shape::named(values));
            }
        }
        (Value::Map(map), Shape::Struct(go_struct)) => {
            let fields = go_struct.in_release(RELEASE);
            meta::respell_struct(map, |key, value| {
                let field = fields.find(key).or_else(|| fields.find_in_any_case(key))?;
                respell(value, field.shape);
                Some(field.name)
            });
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(yaml: &str) -> Node {
        crdvet_yaml::parse(yaml).documents.pop().unwrap().root
    }

    fn error_lines(yaml: &str) -> Vec<String> {
        let csv = parse(yaml);
        errors(&csv)
            .iter()
            .map(|error| format!("{} {}", error.pointer, error.predicate()))
            .collect()
    }

    fn csv_with_pod_spec(pod_spec: &str) -> String {
        let template = format!("{{template: {{spec: {pod_spec}}}}}");
        format!("spec: {{install: {{spec: {{deployments: [{{spec: {template}}}]}}}}}}")
    }

    #[test]
    fn decodes_what_is_under_a_miscased_key() {
        assert_eq!(
            error_lines("Spec: {Keywords: 1, extra: null}"),
            [
                "Spec is an unknown field",
                "spec.Keywords is an unknown field",
                "spec.keywords is the number 1, but must be a list",
                "spec.extra is an unknown field",
            ]
        );
    }

    #[test]
    fn does_not_suggest_a_field_that_is_set_in_another_case() {
        let csv = parse("spec: {keyword: [], Keywords: []}");
        assert!(matches!(
            errors(&csv)[1].kind,
            DecodeErrorKind::UnknownKey {
                key: "keyword",
                suggestion: None,
                ..
            }
        ));
    }

    #[test]
    fn has_olms_own_pod_fields() {
        assert!(error_lines(&csv_with_pod_spec("{schedulingGroup: {}}")).is_empty());
        assert_eq!(error_lines("metadata: {clusterName: a}").len(), 1);
    }

    #[test]
    fn reads_quantities_as_the_server_does() {
        for (quantity, error_count) in [("64Mi", 0), ("'+'", 0), ("64MB", 1), ("Ei", 1)] {
            let csv = csv_with_pod_spec(&format!("{{overhead: {{cpu: {quantity}}}}}"));
            assert_eq!(error_lines(&csv).len(), error_count, "{quantity}");
        }
    }

    #[test]
    fn lists_only_the_first_error_of_a_huge_csv() {
        let csv = parse(&format!("spec: {{keywords: [{}]}}", "1,".repeat(250_000)));
        let errors = errors(&csv);
        assert_eq!(errors.len(), 2);
        assert!(matches!(errors[1].kind, DecodeErrorKind::TooLarge));
    }
}
