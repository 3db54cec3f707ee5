//! Applies a test's `initialCRDPatches`.
//!
//! They are JSON Patch with one extension: a step such as `name=v1` picks the item of a list whose
//! `name` is `v1`.

use crdvet_base::limits::{NESTING, VALUES};
use crdvet_base::wording::{code, grouped};
use crdvet_yaml::{Node, Value};

pub struct Patch<'a> {
    pub node: &'a Node,
    pub(super) path: &'a str,
    pub(super) operation: Operation<'a>,
}

pub(super) enum Operation<'a> {
    Add(&'a Node),
    Remove,
    Replace(&'a Node),
    Move { from: &'a str },
    Copy { from: &'a str },
    Test(&'a Node),
}

/// Returns a patched copy of `original`. The error has the patch that does not apply, and the
/// reason.
pub fn apply<'a>(original: &Node, patches: &[Patch<'a>]) -> Result<Node, (&'a Node, String)> {
    let mut patched = original.clone();
    let mut values_left = VALUES;
    for patch in patches {
        if let Err(reason) = patch.apply(&mut patched, &mut values_left) {
            return Err((patch.node, reason));
        }
    }
    Ok(patched)
}

impl Patch<'_> {
    fn apply(&self, root: &mut Node, values_left: &mut usize) -> Result<(), String> {
        let path = parse_pointer(self.path)?;
        let value = match self.operation {
            Operation::Remove => {
                remove(root, &path)?;
                return Ok(());
            }
            Operation::Test(expected) => {
                if find(root, &path)? != expected {
                    return Err(format!("the value there is not {}", code(expected)));
                }
                return Ok(());
            }
            Operation::Add(value) | Operation::Replace(value) => value.clone(),
            Operation::Move { from } => remove(root, &parse_pointer(from)?)?,
            Operation::Copy { from } => find(root, &parse_pointer(from)?)?.clone(),
        };
        check_limits(&value, &path, values_left)?;
        if let Operation::Replace(_) = self.operation {
            *find(root, &path)? = value;
            return Ok(());
        }
        add(root, &path, value)
    }
}

/// Counts a new value against the limits. They are needed because each patch that copies a value
/// into itself can double the size and the depth of the tree.
fn check_limits(value: &Node, path: &[String], values_left: &mut usize) -> Result<(), String> {
    let Some(left) = values_left.checked_sub(value.weight()) else {
        let limit = grouped(VALUES as u64);
        return Err(format!(
            "the patches add more than the limit of {limit} values"
        ));
    };
    *values_left = left;
    if path.len() + depth(value) > NESTING {
        return Err(format!(
            "the result nests deeper than the limit of {NESTING} levels"
        ));
    }
    Ok(())
}

fn depth(value: &Node) -> usize {
    value
        .children()
        .map(|child| depth(child) + 1)
        .max()
        .unwrap_or_default()
}

/// Splits a JSON Pointer into its unescaped steps.
fn parse_pointer(pointer: &str) -> Result<Vec<String>, String> {
    let Some(steps) = pointer.strip_prefix('/') else {
        return Err(format!("{} does not start with `/`", code(pointer)));
    };
    Ok(steps
        .split('/')
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect())
}

fn not_found(step: &str) -> String {
    format!("the CRD has no {} there", code(step))
}

/// Returns the index that a step such as `2` or `name=v1` stands for. A number may be out of range.
fn index_of(items: &[Node], step: &str) -> Option<usize> {
    let Some((key, wanted)) = step.split_once('=') else {
        return step.parse().ok();
    };
    items.iter().position(|item| {
        item.get(key)
            .is_some_and(|value| value.unquoted() == wanted)
    })
}

fn find<'n>(root: &'n mut Node, path: &[String]) -> Result<&'n mut Node, String> {
    let mut node = root;
    for step in path {
        let child = match &mut node.value {
            Value::Map(map) => map.get_mut(step),
            Value::List(items) => index_of(items, step).and_then(|index| items.get_mut(index)),
            _ => None,
        };
        node = child.ok_or_else(|| not_found(step))?;
    }
    Ok(node)
}

fn add(root: &mut Node, path: &[String], value: Node) -> Result<(), String> {
    let Some((last, parent_path)) = path.split_last() else {
        return Ok(());
    };
    match &mut find(root, parent_path)?.value {
        Value::Map(map) => map.insert(last, value),
        Value::List(items) if last == "-" => items.push(value),
        Value::List(items) => match index_of(items, last) {
            Some(index) if index <= items.len() => items.insert(index, value),
            _ => return Err(not_found(last)),
        },
        _ => {
            return Err(format!(
                "{} would go into what is neither an object nor a list",
                code(last)
            ));
        }
    }
    Ok(())
}

/// Removes the value at `path` and returns it.
fn remove(root: &mut Node, path: &[String]) -> Result<Node, String> {
    let removed = find(root, path)?.clone();
    let Some((last, parent_path)) = path.split_last() else {
        return Ok(removed);
    };
    match &mut find(root, parent_path)?.value {
        Value::Map(map) => map.retain(|key, _| key != last),
        Value::List(items) => {
            // The index is in range, because the value was found above.
            if let Some(index) = index_of(items, last) {
                items.remove(index);
            }
        }
        _ => {}
    }
    Ok(removed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::Suite;
    use crdvet_yaml::testing::node;

    fn patched(original: &str, patches: &str) -> Result<Node, String> {
        let root = node(&format!(
            "{{crdName: a, tests: {{onUpdate: [{{initial: {{}}, updated: {{}}, initialCRDPatches: [{patches}]}}]}}}}"
        ));
        let suite = Suite::read(&root);
        apply(
            &node(original),
            &suite.tests[0].script.as_ref().unwrap().patches,
        )
        .map_err(|(_, why)| why)
    }

    #[test]
    fn applies_each_operation() {
        for (patches, result) in [
            (
                "{op: add, path: /l/-, value: 3}, {op: add, path: /l/0, value: 0}",
                "{l: [0, {k: a}, 3], a/b: 1}",
            ),
            (
                "{op: remove, path: /a~1b}, {op: remove, path: /l/k=a}",
                "{l: []}",
            ),
            (
                "{op: test, path: /a~1b, value: 1}, {op: replace, path: /l/k=a/k, value: b}",
                "{l: [{k: b}], a/b: 1}",
            ),
            (
                "{op: move, from: /l/0, path: /m}, {op: copy, from: /m/k, path: /c}",
                "{l: [], a/b: 1, m: {k: a}, c: a}",
            ),
        ] {
            assert_eq!(
                patched("{l: [{k: a}], a/b: 1}", patches),
                Ok(node(result)),
                "{patches}"
            );
        }
    }

    #[test]
    fn says_why_a_patch_does_not_apply() {
        let doubling = (0..40)
            .map(|index| format!("{{op: copy, from: /m, path: /m/k{index}}},"))
            .collect::<String>();
        for (patches, why) in [
            ("{op: remove, path: /l/1}", "has no `1`"),
            ("{op: replace, path: /x, value: 1}", "has no `x`"),
            ("{op: add, path: /l/2, value: 1}", "has no `2`"),
            ("{op: test, path: /l/0, value: 2}", "is not `2`"),
            ("{op: remove, path: l}", "does not start with `/`"),
            (&doubling, "more than the limit"),
        ] {
            assert!(
                patched("{l: [1], m: {}}", patches)
                    .unwrap_err()
                    .contains(why),
                "{patches}"
            );
        }
    }
}
