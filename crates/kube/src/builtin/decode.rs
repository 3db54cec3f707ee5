//! Decodes an object as the server does, before any rule on values runs.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::fault::{Fault, Faults};
use super::tables::{Life, Shape, Struct};
use super::{gates, mistakes};
use crate::admit::{Violation, ViolationKind};
use crdvet_base::gostd::time::is_rfc3339;
use crdvet_base::kube::KubeVersion;
use crdvet_cel::Quantity;
use crdvet_yaml::{Map, Node, Pointer, Step, Value};

pub struct Decoded {
    /// Without nulls, unknown fields and dropped ones. What does not decode has its zero value.
    pub object: Node,
    pub faults: Vec<Fault>,
    /// The fields that a feature gate drops.
    pub dropped: Vec<Pointer>,
    /// The fields that the release may lack, for all that its neighbours show.
    pub unconfirmed: Vec<(Pointer, Life)>,
}

struct Decoder {
    kube: KubeVersion,
    path: Pointer,
    /// The structs on the way to the value, each with the length of its path.
    holders: Vec<(Struct, usize)>,
    faults: Faults,
    dropped: Vec<Pointer>,
    unconfirmed: Vec<(Pointer, Life)>,
}

pub fn decode(object: &Node, shape: Shape, kube: KubeVersion) -> Decoded {
    let mut decoder = Decoder {
        kube,
        path: Pointer::default(),
        holders: Vec::new(),
        faults: Faults::default(),
        dropped: Vec::new(),
        unconfirmed: Vec::new(),
    };
    let object = decoder.value(object, shape);
    Decoded {
        object,
        faults: decoder.faults.finish(),
        dropped: decoder.dropped,
        unconfirmed: decoder.unconfirmed,
    }
}

impl Decoder {
    fn value(&mut self, node: &Node, shape: Shape) -> Node {
        match (&node.value, shape) {
            (Value::Null, _) => zero(shape),
            _ if self.faults.has_overflowed() => zero(shape),
            (Value::Map(map), Shape::Struct(holder)) => Value::Map(self.fields(map, holder)).into(),
            (Value::Map(map), Shape::Map(value)) => {
                let (shape, entries) = (Shape::named(value), map.entries().iter());
                Value::Map(
                    entries
                        .map(|it| (&*it.key, self.under(&*it.key, &it.value, shape)))
                        .collect(),
                )
                .into()
            }
            (Value::List(items), Shape::List(item)) => {
                let (shape, items) = (Shape::named(item), items.iter().enumerate());
                Value::List(
                    items
                        .map(|(index, item)| self.under(index, item, shape))
                        .collect(),
                )
                .into()
            }
            // No rule reads what may be anything.
            (_, Shape::Any) => zero(shape),
            _ if is_scalar_of(node, shape) => node.clone(),
            _ => {
                self.faults
                    .add(mistakes::wrong_type(node, shape, &self.path), Vec::new());
                zero(shape)
            }
        }
    }

    fn under(&mut self, step: impl Into<Step>, node: &Node, shape: Shape) -> Node {
        self.path.push(step);
        let decoded = self.value(node, shape);
        self.path.pop();
        decoded
    }

    fn fields(&mut self, map: &Map, holder: Struct) -> Map {
        let mut fields = Map::default();
        self.holders.push((holder, self.path.steps().len()));
        for entry in map.entries() {
            let key = &*entry.key;
            match holder.field(key, self.kube) {
                _ if self.faults.has_overflowed() => break,
                Some((shape, life)) if life.may_include(self.kube) => {
                    if !life.surely_includes(self.kube) {
                        self.unconfirmed.push((self.path.join(key), life));
                    }
                    let value = self.under(key, &entry.value, shape);
                    match entry.value.is_null() {
                        true => {}
                        false if gates::is_dropped(holder, key, self.kube) => {
                            self.dropped.push(self.path.join(key))
                        }
                        false => fields.insert(key, value),
                    }
                }
                Some((_, life)) => {
                    let predicate = format!(
                        "is not a field in Kubernetes {}: it {}",
                        self.kube,
                        life.history(self.kube)
                    );
                    let violation = Violation::new(
                        ViolationKind::UnknownField,
                        &self.path.join(key),
                        predicate,
                    );
                    self.faults.add(
                        violation.help(
                            "remove it, or choose a release that has it with `--kube-version`",
                        ),
                        Vec::new(),
                    );
                }
                None => self.faults.add(
                    mistakes::unknown_field(key, &self.path, &self.holders, self.kube),
                    Vec::new(),
                ),
            }
        }
        self.holders.pop();
        fields
    }
}

fn zero(shape: Shape) -> Node {
    match shape {
        Shape::Bool => Value::Bool(false).into(),
        Shape::Int32 | Shape::Int64 | Shape::IntOrString | Shape::Quantity => 0.into(),
        Shape::String | Shape::Bytes | Shape::Time | Shape::MicroTime => "".into(),
        Shape::List(_) => Value::List(Vec::new()).into(),
        Shape::Any | Shape::Map(_) | Shape::Struct(_) => Value::Map(Map::default()).into(),
    }
}

fn is_scalar_of(node: &Node, shape: Shape) -> bool {
    let is_int32 = || {
        node.as_i64()
            .is_some_and(|number| i32::try_from(number).is_ok())
    };
    match shape {
        Shape::Bool => node.as_bool().is_some(),
        Shape::Int32 => is_int32(),
        Shape::Int64 => node.as_i64().is_some(),
        Shape::String => node.as_str().is_some(),
        Shape::Bytes => bytes(node).is_some(),
        Shape::Quantity => quantity(node).is_some(),
        Shape::IntOrString => node.as_str().is_some() || is_int32(),
        Shape::Time => is_rfc3339(node.text()),
        Shape::MicroTime => {
            let fraction = node
                .text()
                .split_once(['.', ','])
                .map_or("", |(_, rest)| rest);
            is_rfc3339(node.text()) && fraction.bytes().take_while(u8::is_ascii_digit).count() == 6
        }
        Shape::Any | Shape::List(_) | Shape::Map(_) | Shape::Struct(_) => false,
    }
}

/// Go reads bytes from base64, or from a list of numbers.
pub fn bytes(node: &Node) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurposeConfig =
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    static BASE64: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT);
    let byte = |item: &Node| {
        if item.is_null() {
            Some(0)
        } else {
            item.as_i64()?.try_into().ok()
        }
    };
    match node.as_list() {
        Some(items) => items.iter().map(byte).collect(),
        None => BASE64.decode(node.as_str()?.replace(['\r', '\n'], "")).ok(),
    }
}

/// A quantity, in thousandths.
pub fn quantity(node: &Node) -> Option<i128> {
    let parsed = match &node.value {
        // The server trims the JSON text, in which a tab or a line break is an escape.
        Value::String(text) => Quantity::parse(
            text.trim_matches(|edge: char| edge.is_whitespace() && !edge.is_control()),
        ),
        Value::Number(number) => Quantity::parse(&number.to_string()),
        _ => None,
    };
    parsed.map(Quantity::thousandths)
}
