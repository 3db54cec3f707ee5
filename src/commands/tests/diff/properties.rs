//! Random schemas against themselves, against looser copies, and against each other.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{findings, with_spec};
use crdvet_yaml::testing::node;

/// A type with some of these keywords. Each choice of them can be met.
fn with_some(base: Value, keywords: &'static [&'static str]) -> impl Strategy<Value = Value> {
    subsequence(keywords, 0..=keywords.len().min(3)).prop_map(move |chosen| {
        let mut schema = base.clone();
        for keyword in chosen {
            schema
                .as_object_mut()
                .unwrap()
                .append(node(keyword).to_json().as_object_mut().unwrap());
        }
        schema
    })
}

fn schemas() -> impl Strategy<Value = Value> {
    let scalars = prop_oneof![
        with_some(
            json!({"type": "string"}),
            &[
                "minLength: 2",
                "maxLength: 9",
                "pattern: '^[a-c]+[0-9]?$'",
                "enum: [ab, abc1]",
                "nullable: true",
                "x-kubernetes-validations: [{rule: self != 'aa'}]"
            ]
        ),
        with_some(
            json!({"type": "string"}),
            &["format: date", "format: uri", "maxLength: 40"]
        ),
        with_some(
            json!({"type": "integer"}),
            &[
                "minimum: 3",
                "maximum: 90",
                "multipleOf: 4",
                "enum: [4, 8]",
                "not: {enum: [12]}"
            ]
        ),
        with_some(
            json!({"type": "number"}),
            &["{minimum: 1, exclusiveMinimum: true}", "maximum: 2.5"]
        ),
        select(vec![
            json!({"type": "boolean"}),
            json!({"x-kubernetes-int-or-string": true})
        ]),
    ];
    scalars.prop_recursive(3, 12, 3, |inner| {
        let object = (inner.clone(), inner.clone()).prop_flat_map(|(a, b)| {
            with_some(
                json!({"type": "object", "properties": {"a": a, "b": b}}),
                &["required: [a]", "minProperties: 1", "x-kubernetes-preserve-unknown-fields: true", "anyOf: [{required: [a]}, {required: [b]}]"],
            )
        });
        prop_oneof![
            2 => object,
            1 => inner.clone().prop_flat_map(|items| with_some(json!({"type": "array", "items": items}), &["minItems: 1", "maxItems: 3", "x-kubernetes-list-type: set"])),
            1 => inner.prop_flat_map(|values| with_some(json!({"type": "object", "additionalProperties": values}), &["minProperties: 1", "maxProperties: 2"])),
        ]
    })
}

/// Drops or widens the keywords that the bits pick, and adds optional fields and descriptions.
fn loosen(schema: &mut Value, bits: &mut impl Iterator<Item = bool>) {
    let keywords = schema.as_object_mut().unwrap();
    let is_closed = !keywords.contains_key("x-kubernetes-preserve-unknown-fields");
    keywords.retain(|keyword, value| {
        let acts = bits.next().unwrap();
        let widens = bits.next().unwrap();
        match keyword.as_str() {
            "items" | "additionalProperties" => loosen(value, bits),
            "properties" => {
                for field in value.as_object_mut().unwrap().values_mut() {
                    loosen(field, bits);
                }
                if acts && is_closed {
                    value["added"] = json!({"type": "object", "required": ["inner"], "properties": {"inner": {"type": "string"}}});
                }
            }
            "type" if acts && value == "integer" => *value = json!("number"),
            "type" | "nullable" | "exclusiveMinimum" | "x-kubernetes-preserve-unknown-fields" | "x-kubernetes-int-or-string" => {}
            // Without it the list is atomic, which is worth a warning.
            "x-kubernetes-list-type" => {}
            _ if !acts => {}
            "maximum" | "maxLength" | "maxItems" | "maxProperties" if widens => *value = json!(100),
            "minimum" | "minLength" | "minItems" | "minProperties" if widens => *value = json!(0),
            "multipleOf" if widens => *value = json!(2),
            "pattern" if widens => *value = json!("^[a-z0-9]*$"),
            "enum" if widens => value.as_array_mut().unwrap().insert(0, json!("other")),
            _ => return false,
        }
        true
    });
    keywords.insert("description".to_owned(), json!("changed"));
}

fn bits() -> impl Strategy<Value = Vec<bool>> {
    proptest::collection::vec(any::<bool>(), 61)
}

proptest! {
    #![proptest_config(Config { cases: 100, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_crd_against_itself_or_a_looser_copy_is_silent(schema in schemas(), bits in bits()) {
        let mut looser = schema.clone();
        loosen(&mut looser, &mut bits.into_iter().cycle());
        let old = with_spec(schema);
        let new = with_spec(looser);
        prop_assert_eq!(findings(&old, &old), "");
        prop_assert_eq!(findings(&old, &new), "", "{}", new);
    }

    /// `findings` checks each failing example.
    #[test]
    fn every_error_has_a_witness_that_holds(schema in schemas(), other in schemas(), bits in bits()) {
        let mut looser = schema.clone();
        loosen(&mut looser, &mut bits.into_iter().cycle());
        for old in [looser, other] {
            let mut found = findings(&with_spec(old.clone()), &with_spec(schema.clone()));
            // The server accepts a list for a string that has a format, so only clients show that
            // break.
            if old.to_string().contains("array") && schema.to_string().contains("format") {
                found = found.replace("!type-changed", "");
            }
            prop_assert!(!found.contains('!'), "{} from {} to {}", found, old, schema);
        }
    }
}
