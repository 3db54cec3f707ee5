//! Holds a value to a schema's keywords, with the oddities of the server's validator.

use std::collections::{HashMap, HashSet};

use super::pairs::Pairs;
use super::{Endpoint, Violation, ViolationKind, Violations, scalars};
use crate::schema::{Additional, Schema, Type};
use crdvet_base::format::{self, Format};
use crdvet_base::kube::KubeVersion;
use crdvet_base::limits::STEPS;
use crdvet_base::wording::{Help, code, count, grouped, one_of};
use crdvet_yaml::{Node, NodeId, Number, Pointer, Text, Value};

/// The server builds its validator in two slightly different ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A `default` in a CRD. Unknown formats stay in the schema, and int-or-string is not enforced.
    Default,
    Resource,
}

pub fn validate(
    value: &Node,
    schema: &Schema<'_>,
    purpose: Purpose,
    kube: KubeVersion,
) -> Vec<Violation> {
    Validator::new(purpose, kube).run(value, schema)
}

/// A write of `status` validates only that. With `ratchet`, what is unchanged is not validated.
pub(super) fn validate_write(
    resource: &Node,
    schema: &Schema<'_>,
    is_status: bool,
    ratchet: Option<&Pairs<'_>>,
    &Endpoint {
        kube,
        is_exhaustive,
        ..
    }: &Endpoint<'_, '_, '_>,
) -> Vec<Violation> {
    let mut validator = Validator {
        ratchet,
        is_exhaustive,
        ..Validator::new(Purpose::Resource, kube)
    };
    if !is_status {
        return validator.run(resource, schema);
    }
    validator.path.push("status");
    let status = resource.get("status").zip(schema.property("status"));
    status
        .map(|(status, schema)| validator.run(status, schema))
        .unwrap_or_default()
}

pub(super) struct Validator<'p> {
    pub purpose: Purpose,
    pub kube: KubeVersion,
    pub path: Pointer,
    violations: Violations,
    /// Inside a branch, where the first violation is all that counts.
    is_probing: bool,
    is_exhaustive: bool,
    ratchet: Option<&'p Pairs<'p>>,
    pub steps: usize,
    /// The strings of each long `enum` that has been met twice.
    pub long_enums: HashMap<NodeId, Option<HashSet<Text>>>,
    /// The limit that ended the check.
    pub refusal: Option<Violation>,
}

impl Validator<'_> {
    fn new(purpose: Purpose, kube: KubeVersion) -> Self {
        Self {
            purpose,
            kube,
            path: Pointer::default(),
            violations: Violations::default(),
            is_probing: false,
            is_exhaustive: false,
            ratchet: None,
            steps: 0,
            long_enums: HashMap::new(),
            refusal: None,
        }
    }

    fn run(mut self, value: &Node, schema: &Schema<'_>) -> Vec<Violation> {
        self.check(value, schema);
        // What was found beside a part that could not be checked may rest on that part.
        self.refusal
            .map_or_else(|| self.violations.finish(), |refusal| vec![refusal])
    }

    pub fn report(
        &mut self,
        kind: ViolationKind,
        schema: &Schema<'_>,
        keyword: &str,
        predicate: String,
    ) -> &mut Option<Help> {
        &mut self
            .violations
            .add(Violation::new(kind, &self.path, predicate).against(schema, keyword))
            .help
    }

    pub fn format(&self, schema: &Schema<'_>) -> Option<&'static Format> {
        let enforced = |format: &&Format| match self.purpose {
            Purpose::Default => format.exists_in(self.kube),
            Purpose::Resource => format.checks_resources_in(self.kube),
        };
        if schema.format.is_empty() {
            None
        } else {
            format::named(schema.format).filter(enforced)
        }
    }

    /// Counts a step, and tells whether there is reason to take it.
    fn goes_on(&mut self) -> bool {
        self.steps += 1;
        if self.steps > STEPS && self.refusal.is_none() {
            let predicate = format!(
                "takes more than the limit of {} steps to check",
                grouped(STEPS as u64)
            );
            let refusal = Violation::new(ViolationKind::Limit, &Pointer::default(), predicate);
            self.refusal = Some(refusal.help("use fewer items, or fewer branches in their schema"));
        }
        let is_settled = self.is_probing && !self.violations.items().is_empty();
        self.refusal.is_none() && !is_settled && !self.violations.has_overflowed()
    }

    fn check(&mut self, value: &Node, schema: &Schema<'_>) {
        if !self.goes_on() || self.ratchet.is_some_and(|pairs| pairs.is_unchanged(value)) {
            return;
        }
        if !self.check_type(value, schema) && !self.is_exhaustive {
            return;
        }
        let before = self.violations.items().len();
        scalars::check_enum(self, value, schema);
        match &value.value {
            Value::Null => return,
            // One message is enough for a scalar that is not among the allowed ones.
            Value::Bool(_) | Value::Number(_) | Value::String(_)
                if self.violations.items().len() > before && !self.is_exhaustive =>
            {
                return;
            }
            Value::Bool(_) => {}
            Value::Number(number) => scalars::check_number(self, *number, schema),
            Value::String(text) => {
                scalars::check_string(self, text, schema);
                self.check_hidden_format(text, schema, before);
            }
            Value::List(items) => self.check_list(items, schema),
            Value::Map(_) => self.check_object(value, schema),
        }
        // Inside a branch the server pairs no values, so nothing there is excused.
        let ratchet = self.ratchet.take();
        self.check_combinators(value, schema);
        self.ratchet = ratchet;
    }

    /// A string of the wrong length or pattern gets no word on its format, unless all is to be listed.
    fn check_hidden_format(&mut self, text: &str, schema: &Schema<'_>, before: usize) {
        let found = self.violations.items().get(before..).unwrap_or_default();
        let is_hidden = self.is_exhaustive
            && found
                .last()
                .is_some_and(|last| last.kind != ViolationKind::Format);
        if let Some(format) = self
            .format(schema)
            .filter(|format| is_hidden && !(format.holds)(text))
        {
            let predicate = format!(
                "is {}, which is not of the format `{}`",
                code(text),
                format.name
            );
            self.report(ViolationKind::Format, schema, "format", predicate);
        }
    }

    fn check_type(&mut self, value: &Node, schema: &Schema<'_>) -> bool {
        let int_or_string = schema.int_or_string && self.purpose == Purpose::Resource;
        let accepts = |ty| {
            if int_or_string {
                matches!(ty, Type::Integer | Type::String)
            } else {
                schema.ty == ty
            }
        };
        let has_format = !schema.format.is_empty()
            && (self.purpose == Purpose::Default || self.format(schema).is_some());
        let untyped = schema.ty == Type::Unset && !int_or_string;
        // With a format, the server accepts any string or list unless the type is numeric, and compares the
        // format with the Go type of anything else.
        let loose = has_format && !accepts(Type::Integer) && !accepts(Type::Number);
        let fits = match &value.value {
            _ if schema.ty == Type::Invalid || untyped && !has_format => true,
            Value::Null => schema.nullable || untyped,
            Value::Bool(_) => accepts(Type::Boolean),
            Value::Number(Number::Int(_)) => accepts(Type::Integer) || accepts(Type::Number),
            Value::Number(number) => {
                accepts(Type::Number)
                    || accepts(Type::Integer) && scalars::is_whole(number.as_f64())
            }
            Value::String(_) => accepts(Type::String) || loose,
            Value::List(_) => accepts(Type::Array) || loose,
            Value::Map(_) => accepts(Type::Object),
        };
        if !fits {
            let expected = match schema.ty {
                _ if int_or_string => "an integer or a string".to_owned(),
                Type::Unset => {
                    format!(
                        "text, since the schema has the format {} and no type",
                        code(schema.format)
                    )
                }
                Type::Integer if matches!(value.as_number(), Some(Number::BigInt(_))) => {
                    "within the range of int64".to_owned()
                }
                ty => ty.described().to_owned(),
            };
            let keyword = if int_or_string {
                "x-kubernetes-int-or-string"
            } else {
                "type"
            };
            let help = self.report(
                ViolationKind::Type,
                schema,
                keyword,
                format!("is {}, but must be {expected}", value.describe()),
            );
            *help = match (&value.value, schema.ty) {
                (Value::Null, _) => Some("give it a value, or leave it out".into()),
                (Value::Bool(_) | Value::Number(_), Type::String) => {
                    Some("put it in quotes".into())
                }
                (Value::String(text), Type::Integer | Type::Number)
                    if text.parse::<f64>().is_ok() =>
                {
                    Some("remove the quotes".into())
                }
                (Value::String(text), Type::Boolean) if text.parse::<bool>().is_ok() => {
                    Some("remove the quotes".into())
                }
                _ => None,
            };
        }
        fits
    }

    /// `noun` names what is counted, and `keywords` are those of the least and the most.
    pub fn check_count(
        &mut self,
        size: usize,
        noun: &str,
        bounds: [Option<i64>; 2],
        keywords: [&str; 2],
        schema: &Schema<'_>,
    ) -> bool {
        let signed = i64::try_from(size).unwrap_or(i64::MAX);
        let (kind, keyword, bound, relation, verb) = match bounds {
            [_, Some(most)] if signed > most => (
                ViolationKind::TooMany,
                keywords[1],
                most,
                "at most",
                "remove",
            ),
            [Some(least), _] if signed < least => (
                ViolationKind::TooFew,
                keywords[0],
                least,
                "no fewer than",
                "add",
            ),
            _ => return true,
        };
        let predicate = format!("has {}, and may have {relation} {bound}", count(size, noun));
        let gap = usize::try_from(signed.abs_diff(bound)).unwrap_or(usize::MAX);
        *self.report(kind, schema, keyword, predicate) =
            Some(format!("{verb} {}", count(gap, noun)).into());
        false
    }

    fn check_list(&mut self, items: &[Node], schema: &Schema<'_>) {
        self.check_count(
            items.len(),
            "item",
            [schema.min_items, schema.max_items],
            ["minItems", "maxItems"],
            schema,
        );
        let Some(item_schema) = &schema.items else {
            return;
        };
        for (index, item) in items.iter().enumerate() {
            if !self.goes_on() {
                return;
            }
            self.path.push(index);
            self.check(item, item_schema);
            self.path.pop();
        }
    }

    fn check_object(&mut self, object: &Node, schema: &Schema<'_>) {
        let bounds = [schema.min_properties, schema.max_properties];
        self.check_count(
            object.entries().len(),
            "key",
            bounds,
            ["minProperties", "maxProperties"],
            schema,
        );
        self.steps += schema.required.len();
        for required in schema
            .required
            .iter()
            .filter(|required| object.get(required.text()).is_none())
        {
            if !self.goes_on() {
                return;
            }
            let name = required.text();
            let violation = Violation::new(
                ViolationKind::Required(name.into()),
                &self.path,
                format!("lacks the required field {}", code(name)),
            );
            self.violations.add(Violation {
                keyword: Some(required.id()),
                ..violation
            });
        }
        for entry in object.entries() {
            if !self.goes_on() {
                return;
            }
            self.path.push(&*entry.key);
            if let Some(field) = schema.child(&entry.key) {
                self.check(&entry.value, field);
            } else if matches!(schema.additional, Additional::Denied) {
                self.report(
                    ViolationKind::Denied,
                    schema,
                    "additionalProperties",
                    "is not allowed: the schema accepts no further keys".to_owned(),
                );
            }
            self.path.pop();
        }
    }

    fn check_combinators(&mut self, value: &Node, schema: &Schema<'_>) {
        if schema.branches().next().is_none() || !self.goes_on() {
            return;
        }
        schema
            .all_of
            .iter()
            .for_each(|branch| self.check(value, branch));
        for (keyword, branches) in [("anyOf", &schema.any_of), ("oneOf", &schema.one_of)] {
            let failures: Vec<_> = branches
                .iter()
                .filter_map(|branch| self.first_violation(value, branch))
                .collect();
            let matches = branches.len() - failures.len();
            if matches == 0 && !branches.is_empty() {
                let predicate = format!(
                    "fits none of the {} of `{keyword}`",
                    count(branches.len(), "alternative")
                );
                // The server passes on the best branch's errors, and those decide whether CEL still runs.
                let kind = if failures.iter().all(Violation::blocks_cel) {
                    ViolationKind::Type
                } else {
                    ViolationKind::Combinator
                };
                *self.report(kind, schema, keyword, predicate) =
                    Some(self.alternatives(&failures).into());
            } else if keyword == "oneOf" && matches > 1 {
                self.report(
                    ViolationKind::Combinator,
                    schema,
                    keyword,
                    format!("fits {matches} alternatives of `oneOf`, and may fit only one"),
                );
            }
        }
        if schema
            .not
            .as_ref()
            .is_some_and(|not| self.first_violation(value, not).is_none())
        {
            self.report(
                ViolationKind::Combinator,
                schema,
                "not",
                "fits what the schema forbids with `not`".to_owned(),
            );
        }
    }

    fn first_violation(&mut self, value: &Node, branch: &Schema<'_>) -> Option<Violation> {
        let outer = (
            std::mem::take(&mut self.violations),
            std::mem::replace(&mut self.is_probing, true),
        );
        self.check(value, branch);
        let found = std::mem::take(&mut self.violations);
        (self.violations, self.is_probing) = outer;
        found.finish().into_iter().next()
    }

    fn alternatives(&self, failures: &[Violation]) -> String {
        let missing = |failure: &Violation| match &failure.kind {
            ViolationKind::Required(name) if failure.path == self.path => Some(name.clone()),
            _ => None,
        };
        if let Some(names) = failures.iter().map(missing).collect::<Option<Vec<_>>>() {
            return format!("add {}", one_of(names));
        }
        let reason = |failure: &Violation| {
            if failure.path == self.path {
                format!("it {}", failure.predicate)
            } else {
                failure.sentence("")
            }
        };
        format!(
            "fix one of these: {}",
            failures
                .iter()
                .take(4)
                .map(reason)
                .collect::<Vec<_>>()
                .join("; ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crdvet_yaml::testing::node;

    fn kinds(steps: usize, value: &str, schema: &str) -> Vec<ViolationKind> {
        let (value, schema) = (node(value), node(schema));
        let validator = Validator {
            steps: STEPS - steps,
            ..Validator::new(Purpose::Resource, KubeVersion::DEFAULT)
        };
        let found = validator.run(&value, &Schema::read(&schema));
        found.into_iter().map(|violation| violation.kind).collect()
    }

    #[test]
    fn running_out_of_steps_gives_no_verdict() {
        let schema = "not: {items: {type: integer}}";
        assert_eq!(kinds(7, "[1, a]", schema), []);
        assert_eq!(kinds(6, "[1, a]", schema), [ViolationKind::Limit]);
    }

    #[test]
    fn a_long_enum_is_the_same_each_time() {
        let values: String = (0..100).map(|index| format!("v{index},")).collect();
        let schema = format!("items: {{enum: [{values} 7]}}");
        assert_eq!(
            kinds(STEPS, "[x, v99, '7', 7, v0]", &schema),
            [ViolationKind::Enum, ViolationKind::Enum]
        );
    }
}
