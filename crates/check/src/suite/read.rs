//! Reads a suite, and lists where it does not follow the format.

use super::patch::{Operation, Patch};
use super::written::ObjectCache;
use super::{FormatProblem, NodePart, Script, Suite, Test, Written};
use crdvet_base::wording::{Help, closest, code, did_you_mean, is_sure_typo, one_of};
use crdvet_yaml::{Entry, Node};

/// openshift/api's suites have an `apiVersion` only so that controller-gen can walk past them.
const SUITE_KEYS: &[&str] = &[
    "apiVersion",
    "name",
    "crdName",
    "version",
    "featureGates",
    "tests",
];
const TEST_LISTS: &[&str] = &["onCreate", "onUpdate"];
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
const PATCH_OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

impl<'a> Suite<'a> {
    pub fn read(root: &'a Node) -> Self {
        let mut reader = Reader::default();
        reader.check_object(root, "a suite", SUITE_KEYS);
        let help = "add it, with the CRD's `metadata.name`";
        reader.require(root, "the suite", "crdName", help);
        let crd_name = reader.string_field(root, "crdName");
        let version = reader.string_field(root, "version");

        let mut feature_gates = Vec::new();
        for gate in reader.list_field(root, "featureGates") {
            if reader.check_string(gate, "a feature gate") {
                feature_gates.push(gate.text());
            }
        }

        let tests = reader.tests(root);
        // Any other problem may be the reason why no test was found.
        if tests.is_empty() && reader.problems.iter().all(|problem| problem.is_harmless) {
            let at = root.get("tests").unwrap_or(root);
            let help = "add one to `tests.onCreate` or `tests.onUpdate`";
            reader.report(at, "the suite has no test", help);
        }
        Self {
            crd_name,
            version,
            feature_gates,
            tests,
            problems: reader.problems,
        }
    }
}

/// Collects the problems of a suite while its parts are read, so that one run reports them all.
#[derive(Default)]
struct Reader<'a> {
    problems: Vec<FormatProblem<'a>>,
    objects: ObjectCache<'a>,
}

impl<'a> Reader<'a> {
    fn tests(&mut self, root: &'a Node) -> Vec<Test<'a>> {
        let mut tests = Vec::new();
        let Some(lists) = root.field("tests") else {
            return tests;
        };
        if !self.check_object(lists, "`tests`", TEST_LISTS) {
            return tests;
        }
        for list_name in TEST_LISTS {
            for (index, node) in self.list_field(lists, list_name).iter().enumerate() {
                tests.push(self.test(node, list_name, index));
            }
        }
        tests
    }

    fn test(&mut self, node: &'a Node, list_name: &str, index: usize) -> Test<'a> {
        let earlier_problems = self.problems.len();
        let mut script = self.script(node, list_name == "onUpdate");
        if self.problems.len() > earlier_problems {
            script = None;
        }
        let name = node.field("name");
        Test {
            anchor: name.unwrap_or(node),
            name: name.map_or_else(|| format!("{list_name}[{index}]"), Node::unquoted),
            script,
        }
    }

    fn script(&mut self, test: &'a Node, is_update: bool) -> Option<Script<'a>> {
        let (subject, keys) = if is_update {
            ("an `onUpdate` test", UPDATE_KEYS)
        } else {
            ("an `onCreate` test", CREATE_KEYS)
        };
        if !self.check_object(test, subject, keys) {
            return None;
        }
        let help = "add it, with the resource to create";
        self.require(test, "the test", "initial", help);
        if is_update {
            let help = "add it, with the resource that replaces `initial`";
            self.require(test, "the test", "updated", help);
        }

        let initial = self.object_field(test, "initial");
        let updated = self.object_field(test, "updated");
        let expected = self.object_field(test, "expected");
        let error = self.string_field(test, "expectedError");
        let status_error = self.string_field(test, "expectedStatusError");
        if is_update
            && error.is_some()
            && let Some(status_error) = status_error
        {
            self.report(
                status_error,
                "`expectedStatusError` is never checked, since `expectedError` ends the test",
                "remove one of them, or make two tests",
            );
        }
        let mut patches = Vec::new();
        for node in self.list_field(test, "initialCRDPatches") {
            if let Some(patch) = self.patch(node) {
                patches.push(patch);
            }
        }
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
        if !self.check_object(node, "a patch", PATCH_KEYS) {
            return None;
        }
        let op_help = format!("use {}", one_of(PATCH_OPERATIONS));
        let path_help = "add it, with a JSON Pointer into the CRD";
        self.require(node, "the patch", "op", &op_help);
        self.require(node, "the patch", "path", path_help);
        let op = self.string_field(node, "op")?;
        let path = self.string_field(node, "path")?.text();
        let operation = match op.text() {
            "remove" => Operation::Remove,
            "add" => Operation::Add(self.operand(node, "value", "add the value to insert")?),
            "replace" => Operation::Replace(self.operand(node, "value", "add the new value")?),
            "test" => {
                Operation::Test(self.operand(node, "value", "add the value to compare with")?)
            }
            "move" => Operation::Move {
                from: self.operand(node, "from", "add the path to move")?.text(),
            },
            "copy" => Operation::Copy {
                from: self.operand(node, "from", "add the path to copy")?.text(),
            },
            unknown => {
                let message = format!("{} is no operation of a patch", code(unknown));
                self.report(op, message, op_help);
                return None;
            }
        };
        Some(Patch {
            node,
            path,
            operation,
        })
    }

    /// Reads a patch's `value` or `from`. Unlike in other fields, `null` and `""` count as values.
    fn operand(&mut self, patch: &'a Node, key: &str, help: &str) -> Option<&'a Node> {
        let operand = patch.get(key);
        if operand.is_none() {
            self.require(patch, "the patch", key, help);
        }
        operand
    }

    fn object_field(&mut self, test: &'a Node, key: &str) -> Option<Written<'a>> {
        let value = non_empty_field(test, key)?;
        match self.objects.read(key, value) {
            Ok(written) => Some(written),
            Err(problem) => {
                self.problems.push(problem);
                None
            }
        }
    }

    fn string_field(&mut self, object: &'a Node, key: &str) -> Option<&'a Node> {
        let value = non_empty_field(object, key)?;
        if !self.check_string(value, &code(key)) {
            return None;
        }
        Some(value)
    }

    fn list_field(&mut self, object: &'a Node, key: &str) -> &'a [Node] {
        if let Some(value) = object.field(key)
            && value.as_list().is_none()
        {
            let message = format!("`{key}` is {}, but must be a list", value.describe());
            self.report(value, message, "start each item with `- `");
        }
        object.items_of(key)
    }

    /// Returns whether the value is a string, and reports it if not.
    fn check_string(&mut self, value: &'a Node, subject: &str) -> bool {
        if value.as_str().is_some() {
            return true;
        }
        let message = format!("{subject} is {}, but must be a string", value.describe());
        self.report(value, message, Help::quote());
        false
    }

    /// Returns whether the value is an object, and reports it if not. Also reports unknown keys.
    fn check_object(&mut self, value: &'a Node, subject: &str, known_keys: &[&str]) -> bool {
        if value.as_map().is_none() {
            let found = value.describe();
            let message = format!("{subject} must be an object, but this is {found}");
            let help = format!("give it the keys {}", one_of(known_keys));
            self.report(value, message, help);
            return false;
        }
        for entry in value.entries() {
            if !known_keys.contains(&&*entry.key) {
                self.problems.push(unknown_key(entry, subject, known_keys));
            }
        }
        true
    }

    /// Reports a missing key, unless it is only misspelt, which `check_object` has reported.
    fn require(&mut self, object: &'a Node, subject: &str, key: &str, help: &str) {
        if non_empty_field(object, key).is_some() {
            return;
        }
        let is_misspelt = object
            .entries()
            .iter()
            .any(|entry| entry.key != key && closest(&entry.key, [key]).is_some());
        if !is_misspelt {
            self.report(object, format!("{subject} lacks `{key}`"), help);
        }
    }

    fn report(&mut self, node: &'a Node, message: impl Into<String>, help: impl Into<Help>) {
        self.problems.push(FormatProblem::new(node, message, help));
    }
}

fn unknown_key<'a>(entry: &'a Entry, subject: &str, known_keys: &[&str]) -> FormatProblem<'a> {
    let key = &*entry.key;
    // Some of openshift/api's suites have this spelling, which its harness does not read.
    let is_harmless = known_keys == SUITE_KEYS && key == "featureGate";
    let message = if is_harmless {
        "`featureGate` has no effect".to_owned()
    } else {
        format!("{} is not a key of {subject}", code(key))
    };
    FormatProblem {
        node: &entry.value,
        part: NodePart::Key,
        message,
        help: unknown_key_help(key, known_keys),
        is_harmless,
    }
}

fn unknown_key_help(key: &str, known_keys: &[&str]) -> Help {
    if let Some(meant) = closest(key, known_keys.iter().copied()) {
        let is_sure = is_sure_typo(key, meant, known_keys.iter().copied());
        return did_you_mean(key, meant).sure_if(is_sure);
    }
    if known_keys == SUITE_KEYS && TEST_LISTS.contains(&key) {
        return "indent it under `tests`, or its tests never run".into();
    }
    if known_keys == CREATE_KEYS && UPDATE_KEYS.contains(&key) {
        return "move the test to `onUpdate`".into();
    }
    format!("use {}", one_of(known_keys)).into()
}

/// Returns a field unless it is `null` or blank. The harness decodes a suite into Go strings, and
/// so cannot tell an empty field from a missing one.
fn non_empty_field<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    let value = object.field(key)?;
    if value.as_str().is_some_and(|text| text.trim().is_empty()) {
        return None;
    }
    Some(value)
}
