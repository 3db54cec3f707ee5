//! Reads a suite, and lists where it departs from the format.

use super::patch::{Operation, Patch};
use super::written::Objects;
use super::{Fault, Part, Script, Suite, Test, Written};
use crdvet_base::wording::{closest, code, did_you_mean, one_of};
use crdvet_yaml::Node;

/// openshift/api's suites have an `apiVersion` only so that controller-gen can walk past them.
const SUITE_KEYS: &[&str] = &[
    "apiVersion",
    "name",
    "crdName",
    "version",
    "featureGates",
    "tests",
];
const LISTS: &[&str] = &["onCreate", "onUpdate"];
const CREATE_KEYS: &[&str] = &["name", "initial", "expected", "expectedError"];
const UPDATE_KEYS: &[&str] = &[
    "name",
    "initial",
    "updated",
    "expected",
    "expectedError",
    "expectedStatusError",
    "initialCRDPatches",
];
const PATCH_KEYS: &[&str] = &["op", "path", "from", "value"];

impl<'a> Suite<'a> {
    pub fn read(root: &'a Node) -> Self {
        let mut reader = Reader::default();
        reader.check_keys(root, "a suite", SUITE_KEYS);
        reader.require(
            root,
            "the suite",
            "crdName",
            "add it, with the CRD's `metadata.name`",
        );
        let (crd_name, version) = (
            reader.string(root, "crdName"),
            reader.string(root, "version"),
        );
        let gates = reader.list(root, "featureGates");
        let feature_gates = gates
            .iter()
            .filter_map(|gate| reader.as_string(gate, "a feature gate"))
            .collect();
        let mut tests = Vec::new();
        if let Some(lists) = root
            .field("tests")
            .filter(|lists| reader.check_keys(lists, "`tests`", LISTS))
        {
            for list in LISTS {
                let nodes = reader.list(lists, list).iter().enumerate();
                tests.extend(nodes.map(|(index, node)| reader.test(node, list, index)));
            }
        }
        if tests.is_empty() && reader.faults.iter().all(|fault| fault.is_harmless) {
            let at = root.get("tests").unwrap_or(root);
            reader.faults.push(Fault::new(
                at,
                "the suite has no test",
                "add one to `tests.onCreate` or `tests.onUpdate`",
            ));
        }
        Self {
            crd_name,
            version,
            feature_gates,
            tests,
            faults: reader.faults,
        }
    }
}

#[derive(Default)]
struct Reader<'a> {
    faults: Vec<Fault<'a>>,
    objects: Objects<'a>,
}

impl<'a> Reader<'a> {
    fn test(&mut self, node: &'a Node, list: &str, index: usize) -> Test<'a> {
        let before = self.faults.len();
        let script = self
            .script(node, list == "onUpdate")
            .filter(|_| self.faults.len() == before);
        let name = node.field("name");
        Test {
            anchor: name.unwrap_or(node),
            name: name.map_or_else(|| format!("{list}[{index}]"), Node::unquoted),
            script,
        }
    }

    fn script(&mut self, test: &'a Node, is_update: bool) -> Option<Script<'a>> {
        let (what, keys) = if is_update {
            ("an `onUpdate` test", UPDATE_KEYS)
        } else {
            ("an `onCreate` test", CREATE_KEYS)
        };
        self.check_keys(test, what, keys).then_some(())?;
        self.require(
            test,
            "the test",
            "initial",
            "add it, with the resource to create",
        );
        if is_update {
            self.require(
                test,
                "the test",
                "updated",
                "add it, with the resource that replaces `initial`",
            );
        }
        let [initial, updated, expected] =
            ["initial", "updated", "expected"].map(|key| self.object(test, key));
        let [error, status_error] =
            ["expectedError", "expectedStatusError"].map(|key| self.string(test, key));
        if let Some(status_error) = status_error.filter(|_| is_update && error.is_some()) {
            let message =
                "`expectedStatusError` is never checked, since `expectedError` ends the test";
            self.faults.push(Fault::new(
                status_error,
                message,
                "remove one of them, or make two tests",
            ));
        }
        let patches = self
            .list(test, "initialCRDPatches")
            .iter()
            .filter_map(|patch| self.patch(patch))
            .collect();
        Some(Script {
            initial: initial?,
            updated,
            expected,
            error,
            status_error,
            patches,
        })
    }

    fn patch(&mut self, node: &'a Node) -> Option<Patch<'a>> {
        self.check_keys(node, "a patch", PATCH_KEYS).then_some(())?;
        let operations = ["add", "remove", "replace", "move", "copy", "test"];
        let help = format!("use {}", one_of(operations));
        self.require(node, "the patch", "op", &help);
        self.require(
            node,
            "the patch",
            "path",
            "add it, with a JSON Pointer into the CRD",
        );
        let (name, path) = (self.string(node, "op")?, self.string(node, "path")?.text());
        let mut operand = |key, help| {
            if node.get(key).is_none() {
                self.require(node, "the patch", key, help);
            }
            node.get(key)
        };
        let operation = match name.text() {
            "remove" => Operation::Remove,
            "add" => Operation::Add(operand("value", "add the value to insert")?),
            "replace" => Operation::Replace(operand("value", "add the new value")?),
            "test" => Operation::Test(operand("value", "add the value to compare with")?),
            "move" => Operation::Move(operand("from", "add the path to move")?.text()),
            "copy" => Operation::Copy(operand("from", "add the path to copy")?.text()),
            other => {
                self.faults.push(Fault::new(
                    name,
                    format!("{} is no operation of a patch", code(other)),
                    help,
                ));
                return None;
            }
        };
        Some(Patch {
            node,
            path,
            operation,
        })
    }

    /// Returns whether it is an object at all.
    fn check_keys(&mut self, object: &'a Node, what: &str, known: &[&str]) -> bool {
        if object.as_map().is_none() {
            let message = format!(
                "{what} must be an object, but this is {}",
                object.describe()
            );
            self.faults.push(Fault::new(
                object,
                message,
                format!("give it the keys {}", one_of(known)),
            ));
            return false;
        }
        for entry in object
            .entries()
            .iter()
            .filter(|entry| !known.contains(&&*entry.key))
        {
            let key = &*entry.key;
            let help = match closest(key, known.iter().copied()) {
                Some(meant) => did_you_mean(key, meant),
                None if known == SUITE_KEYS && LISTS.contains(&key) => {
                    "indent it under `tests`, or its tests never run".into()
                }
                None if known == CREATE_KEYS && UPDATE_KEYS.contains(&key) => {
                    "move the test to `onUpdate`".into()
                }
                None => format!("use {}", one_of(known)).into(),
            };
            // Some of openshift/api's suites have this spelling, which its harness does not read.
            let is_harmless = known == SUITE_KEYS && key == "featureGate";
            let message = match is_harmless {
                true => "`featureGate` has no effect".to_owned(),
                false => format!("{} is not a key of {what}", code(key)),
            };
            self.faults.push(Fault {
                part: Part::Key,
                is_harmless,
                ..Fault::new(&entry.value, message, help)
            });
        }
        true
    }

    /// A key that is there, but misspelt, has been reported already.
    fn require(&mut self, object: &'a Node, whose: &str, key: &str, help: &str) {
        let is_misspelt = || {
            object
                .entries()
                .iter()
                .any(|it| it.key != key && closest(&it.key, [key]).is_some())
        };
        if set_field(object, key).is_none() && !is_misspelt() {
            self.faults
                .push(Fault::new(object, format!("{whose} lacks `{key}`"), help));
        }
    }

    fn object(&mut self, test: &'a Node, key: &str) -> Option<Written<'a>> {
        self.objects
            .read(key, set_field(test, key)?)
            .map_err(|fault| self.faults.push(fault))
            .ok()
    }

    fn string(&mut self, object: &'a Node, key: &str) -> Option<&'a Node> {
        set_field(object, key).filter(|value| self.as_string(value, &code(key)).is_some())
    }

    fn as_string(&mut self, value: &'a Node, what: &str) -> Option<&'a str> {
        if value.as_str().is_none() {
            let message = format!("{what} is {}, but must be a string", value.describe());
            self.faults
                .push(Fault::new(value, message, "put it in quotes"));
        }
        value.as_str()
    }

    fn list(&mut self, object: &'a Node, key: &str) -> &'a [Node] {
        if let Some(value) = object.field(key).filter(|value| value.as_list().is_none()) {
            let message = format!("`{key}` is {}, but must be a list", value.describe());
            self.faults
                .push(Fault::new(value, message, "start each item with `- `"));
        }
        object.items_of(key)
    }
}

/// As in Go, an empty string is as good as none.
fn set_field<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    object
        .field(key)
        .filter(|value| value.as_str().is_none_or(|text| !text.trim().is_empty()))
}
