//! How a stored object differs from the one that a test expects.

use crdvet_yaml::{Node, Pointer, Step, Value};

/// A test cannot know these, or its harness supplies them.
const GENERATED_METADATA: [&str; 11] = [
    "name",
    "generateName",
    "namespace",
    "uid",
    "generation",
    "resourceVersion",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

pub struct Difference<'n> {
    pub path: Pointer,
    pub stored: Option<&'n Node>,
    pub expected: Option<&'n Node>,
}

/// Leaves a resource with the `metadata` that counts in a comparison. The server stores no empty field there.
pub fn drop_generated_metadata(resource: &mut Node) {
    let Some(fields) = resource.as_map_mut() else {
        return;
    };
    fields.retain(|key, value| {
        let Some(metadata) = value.as_map_mut().filter(|_| key == "metadata") else {
            return true;
        };
        metadata.retain(|key, value| {
            !GENERATED_METADATA.contains(&key) && value.children().next().is_some()
        });
        true
    });
}

/// The first `most` of them, and how many there are.
pub fn differences<'n>(
    stored: &'n Node,
    expected: &'n Node,
    most: usize,
) -> (Vec<Difference<'n>>, usize) {
    let (mut found, mut total) = (Vec::new(), 0);
    compare(
        Some(stored),
        Some(expected),
        &mut Pointer::default(),
        &mut |path, stored, expected| {
            total += 1;
            if found.len() < most {
                found.push(Difference {
                    path: path.clone(),
                    stored,
                    expected,
                });
            }
        },
    );
    (found, total)
}

fn compare<'n>(
    stored: Option<&'n Node>,
    expected: Option<&'n Node>,
    path: &mut Pointer,
    report: &mut impl FnMut(&Pointer, Option<&'n Node>, Option<&'n Node>),
) {
    let parts: Vec<(Step, _, _)> = match (stored.map(|it| &it.value), expected.map(|it| &it.value))
    {
        (Some(Value::Map(stored)), Some(Value::Map(expected))) => {
            let unexpected = stored
                .entries()
                .iter()
                .filter(|entry| expected.get(&entry.key).is_none());
            let keys = expected
                .entries()
                .iter()
                .chain(unexpected)
                .map(|entry| &*entry.key);
            keys.map(|key| (key.into(), stored.get(key), expected.get(key)))
                .collect()
        }
        (Some(Value::List(stored)), Some(Value::List(expected))) => {
            let indexes = 0..stored.len().max(expected.len());
            indexes
                .map(|index| (index.into(), stored.get(index), expected.get(index)))
                .collect()
        }
        _ if stored == expected => return,
        _ => return report(path, stored, expected),
    };
    for (step, stored, expected) in parts {
        path.push(step);
        compare(stored, expected, path, report);
        path.pop();
    }
}
