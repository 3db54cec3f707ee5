//! `initialCRDPatches`: JSON Patch, in which a step `name=v1` also picks the item of a list that has that value.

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
    Move(&'a str),
    Copy(&'a str),
    Test(&'a Node),
}

/// An error has the patch that does not apply, and why.
pub fn apply<'a>(original: &Node, patches: &[Patch<'a>]) -> Result<Node, (&'a Node, String)> {
    let (mut patched, mut budget) = (original.clone(), VALUES);
    for patch in patches {
        patch
            .apply(&mut patched, &mut budget)
            .map_err(|why| (patch.node, why))?;
    }
    Ok(patched)
}

impl Patch<'_> {
    fn apply(&self, root: &mut Node, budget: &mut usize) -> Result<(), String> {
        let path = steps(self.path)?;
        let value = match self.operation {
            Operation::Remove => return remove(root, &path).map(drop),
            Operation::Test(value) if find(root, &path)? == value => return Ok(()),
            Operation::Test(value) => {
                return Err(format!("the value there is not {}", code(value)));
            }
            Operation::Add(value) | Operation::Replace(value) => value.clone(),
            Operation::Move(from) => remove(root, &steps(from)?)?,
            Operation::Copy(from) => find(root, &steps(from)?)?.clone(),
        };
        // Each copy of a value into itself can double the tree's size and depth.
        let too_large = || {
            format!(
                "the patches add more than the limit of {} values",
                grouped(VALUES as u64)
            )
        };
        *budget = budget.checked_sub(value.weight()).ok_or_else(too_large)?;
        if path.len() + depth(&value) > NESTING {
            return Err(format!(
                "the result nests deeper than the limit of {NESTING} levels"
            ));
        }
        match self.operation {
            Operation::Replace(_) => find(root, &path).map(|old| *old = value),
            _ => add(root, &path, value),
        }
    }
}

fn depth(value: &Node) -> usize {
    value
        .children()
        .map(|child| depth(child) + 1)
        .max()
        .unwrap_or_default()
}

fn steps(pointer: &str) -> Result<Vec<String>, String> {
    let steps = pointer
        .strip_prefix('/')
        .ok_or_else(|| format!("{} does not start with `/`", code(pointer)))?;
    Ok(steps
        .split('/')
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect())
}

fn missing(step: &str) -> String {
    format!("the CRD has no {} there", code(step))
}

fn position(items: &[Node], step: &str) -> Option<usize> {
    match step.split_once('=') {
        Some((key, value)) => items
            .iter()
            .position(|item| item.get(key).is_some_and(|it| it.unquoted() == value)),
        None => step.parse().ok(),
    }
}

fn find<'n>(root: &'n mut Node, path: &[String]) -> Result<&'n mut Node, String> {
    path.iter().try_fold(root, |node, step| {
        let child = match &mut node.value {
            Value::Map(map) => map.get_mut(step),
            Value::List(items) => position(items, step).and_then(|index| items.get_mut(index)),
            _ => None,
        };
        child.ok_or_else(|| missing(step))
    })
}

fn add(root: &mut Node, path: &[String], value: Node) -> Result<(), String> {
    let Some((last, above)) = path.split_last() else {
        return Ok(());
    };
    match &mut find(root, above)?.value {
        Value::Map(map) => map.insert(last, value),
        Value::List(items) if last == "-" => items.push(value),
        Value::List(items) => {
            let index = position(items, last).filter(|index| *index <= items.len());
            items.insert(index.ok_or_else(|| missing(last))?, value);
        }
        _ => {
            return Err(format!(
                "{} would go into what is neither an object nor a list",
                code(last)
            ));
        }
    }
    Ok(())
}

fn remove(root: &mut Node, path: &[String]) -> Result<Node, String> {
    let removed = find(root, path)?.clone();
    if let Some((last, above)) = path.split_last() {
        match &mut find(root, above)?.value {
            Value::Map(map) => map.retain(|key, _| key != last),
            Value::List(items) => drop(position(items, last).map(|index| items.remove(index))),
            _ => {}
        }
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
