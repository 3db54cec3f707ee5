//! Tells test suites from other YAML. A suite has no `kind`, so only its keys give it away.

use crdvet_base::wording::closest;
use crdvet_yaml::Node;

/// Whether a document is meant as a suite, even if one of its keys is misspelt or misplaced.
pub fn is_suite(root: &Node) -> bool {
    if root.get("spec").is_some() {
        return false;
    }
    if let Some(tests) = root.get("tests")
        && (has_test_lists(tests) || root.get("crdName").is_some())
    {
        return true;
    }
    // The lists of tests may be at the top level, or under a misspelt `tests`.
    has_key_like(root, &["crdName"])
        && (has_test_lists(root) || root.children().any(has_test_lists))
}

fn has_test_lists(object: &Node) -> bool {
    has_key_like(object, &["onCreate", "onUpdate"])
}

/// Whether the object has one of the keys, perhaps with a typo.
fn has_key_like(object: &Node, keys: &[&str]) -> bool {
    object
        .entries()
        .iter()
        .any(|entry| closest(&entry.key, keys.iter().copied()).is_some())
}

/// Whether a file's text is worth parsing in the search for suites.
pub fn may_hold_suites(text: &str) -> bool {
    ["crdName", "onCreate", "onUpdate"]
        .iter()
        .any(|key| memchr::memmem::find(text.as_bytes(), key.as_bytes()).is_some())
}

/// Whether a text that does not parse was probably meant as a suite.
pub fn looks_like_suite(text: &str) -> bool {
    text.contains("crdName") && (text.contains("onCreate") || text.contains("onUpdate"))
}
