//! Validates a value against the OpenAPI keywords of a schema, with the oddities of the server's
//! validator.
//!
//! The server's validator is kube-openapi's `validate` package. This file has the walk over the
//! value and the keywords of lists and objects. Each other group of keywords has a file of its own.

mod combinators;
mod enums;
mod numbers;
mod sizes;
mod strings;
mod types;

use std::collections::HashMap;

use super::pairs::Pairs;
use super::{Violation, ViolationKind, Violations};
use crate::schema::{Additional, Schema};
use crdvet_base::kube::KubeVersion;
use crdvet_base::limits::STEPS;
use crdvet_base::wording::{code, grouped};
use crdvet_yaml::{Node, NodeId, Pointer, Value};
use enums::LongEnum;
pub use numbers::to_go_int;
use sizes::SizeLimits;

/// What is being validated. The server builds its validator in a slightly different way for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A `default` in a CRD. Unknown formats stay in the schema, and int-or-string is not enforced.
    Default,
    Resource,
}

/// Returns the keywords that the value breaks. It does not prune, apply defaults or run CEL rules.
pub fn validate(
    value: &Node,
    schema: &Schema<'_>,
    purpose: Purpose,
    kube: KubeVersion,
) -> Vec<Violation> {
    Validator::new(purpose, kube).run(value, schema)
}

/// The state of validating one value.
pub(super) struct Validator<'p> {
    /// Whether a value that breaks one keyword is still checked against the others.
    pub is_exhaustive: bool,
    /// In an update that the server ratchets, the pairs that say which values are unchanged. Those
    /// are not checked.
    pub ratchet: Option<&'p Pairs<'p>>,
    purpose: Purpose,
    kube: KubeVersion,
    /// The path of the value that is being checked.
    path: Pointer,
    violations: Violations,
    /// This is set inside a branch of `anyOf`, `oneOf` or `not`, where only the first violation
    /// counts.
    stops_at_first_violation: bool,
    /// The work done so far, which may not pass [`STEPS`].
    steps: usize,
    /// The long enums that strings were checked against, by the node of their schema.
    long_enums: HashMap<NodeId, LongEnum>,
    /// The violation that names the limit, if one of crdvet's limits ended the check.
    exceeded_limit: Option<Violation>,
}

impl Validator<'_> {
    pub fn new(purpose: Purpose, kube: KubeVersion) -> Self {
        Self {
            is_exhaustive: false,
            ratchet: None,
            purpose,
            kube,
            path: Pointer::default(),
            violations: Violations::default(),
            stops_at_first_violation: false,
            steps: 0,
            long_enums: HashMap::new(),
            exceeded_limit: None,
        }
    }

    /// Validates the value and returns its violations.
    pub fn run(mut self, value: &Node, schema: &Schema<'_>) -> Vec<Violation> {
        self.check(value, schema);
        match self.exceeded_limit {
            // The other violations are dropped, because they may depend on the part that could not
            // be checked.
            Some(violation) => vec![violation],
            None => self.violations.finish(),
        }
    }

    /// Validates only one field of the object, if both the object and its schema have that field.
    pub fn run_on_property(
        mut self,
        object: &Node,
        schema: &Schema<'_>,
        name: &str,
    ) -> Vec<Violation> {
        let (Some(value), Some(property)) = (object.get(name), schema.property(name)) else {
            return Vec::new();
        };
        self.path.push(name);
        self.run(value, property)
    }

    /// Records that the current value breaks a keyword, and returns the violation so that the
    /// caller can add help.
    fn report(
        &mut self,
        kind: ViolationKind,
        schema: &Schema<'_>,
        keyword: &str,
        predicate: String,
    ) -> &mut Violation {
        let violation = Violation::new(kind, &self.path, predicate).against(schema, keyword);
        self.violations.add(violation)
    }

    /// Counts one step of work. Returns false if the check should stop, because of a limit or
    /// because the branch that is being tried has already failed.
    fn take_step(&mut self) -> bool {
        self.steps += 1;
        if self.steps > STEPS && self.exceeded_limit.is_none() {
            self.exceeded_limit = Some(too_many_steps());
        }
        let branch_has_failed =
            self.stops_at_first_violation && !self.violations.items().is_empty();
        self.exceeded_limit.is_none() && !branch_has_failed && !self.violations.has_overflowed()
    }

    /// Checks a value and all that is below it.
    fn check(&mut self, value: &Node, schema: &Schema<'_>) {
        if !self.take_step() {
            return;
        }
        if self.ratchet.is_some_and(|pairs| pairs.is_unchanged(value)) {
            return;
        }
        let has_right_type = self.check_type(value, schema);
        if !has_right_type && !self.is_exhaustive {
            return;
        }

        let violations_before = self.violations.items().len();
        self.check_enum(value, schema);
        let breaks_enum = self.violations.items().len() > violations_before;
        let is_scalar = !matches!(value.value, Value::List(_) | Value::Map(_));
        // One message is enough for a scalar that is not among the allowed values.
        if breaks_enum && is_scalar && !self.is_exhaustive {
            return;
        }

        match &value.value {
            Value::Null => return,
            Value::Bool(_) => {}
            Value::Number(number) => self.check_number(*number, schema),
            Value::String(text) => self.check_string(text, schema),
            Value::List(items) => self.check_list(items, schema),
            Value::Map(_) => self.check_object(value, schema),
        }

        // The server pairs no values inside a branch, so ratcheting excuses nothing there.
        let ratchet = self.ratchet.take();
        self.check_combinators(value, schema);
        self.ratchet = ratchet;
    }

    fn check_list(&mut self, items: &[Node], schema: &Schema<'_>) {
        self.check_size(items.len(), SizeLimits::of_list(schema), schema);
        let Some(item_schema) = &schema.items else {
            return;
        };
        for (index, item) in items.iter().enumerate() {
            if !self.take_step() {
                return;
            }
            self.path.push(index);
            self.check(item, item_schema);
            self.path.pop();
        }
    }

    fn check_object(&mut self, object: &Node, schema: &Schema<'_>) {
        self.check_size(
            object.entries().len(),
            SizeLimits::of_object(schema),
            schema,
        );

        self.steps += schema.required.len();
        for required in schema.required {
            let name = required.text();
            if object.get(name).is_some() {
                continue;
            }
            if !self.take_step() {
                return;
            }
            let predicate = format!("lacks the required field {}", code(name));
            let mut violation =
                Violation::new(ViolationKind::Required(name.into()), &self.path, predicate);
            violation.keyword = Some(required.id());
            self.violations.add(violation);
        }

        for entry in object.entries() {
            if !self.take_step() {
                return;
            }
            self.path.push(&*entry.key);
            if let Some(field_schema) = schema.child(&entry.key) {
                self.check(&entry.value, field_schema);
            } else if matches!(schema.additional, Additional::Denied) {
                let predicate = "is not allowed: the schema accepts no further keys".to_owned();
                self.report(
                    ViolationKind::Denied,
                    schema,
                    "additionalProperties",
                    predicate,
                );
            }
            self.path.pop();
        }
    }
}

fn too_many_steps() -> Violation {
    let limit = grouped(STEPS as u64);
    let predicate = format!("takes more than the limit of {limit} steps to check");
    Violation::new(ViolationKind::Limit, &Pointer::default(), predicate)
        .help("use fewer items, or fewer branches in their schema")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crdvet_yaml::testing::node;

    fn kinds(steps_left: usize, value: &str, schema: &str) -> Vec<ViolationKind> {
        let value = node(value);
        let schema = node(schema);
        let validator = Validator {
            steps: STEPS - steps_left,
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
