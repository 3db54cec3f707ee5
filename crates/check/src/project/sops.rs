//! Objects that sops encrypted. They are decrypted before they reach a cluster.

use super::Object;
use crdvet_yaml::Node;

fn is_encrypted(value: &Node) -> bool {
    value.text().starts_with("ENC[AES256_GCM,data:")
}

/// sops turns a comment in a list into one more item.
fn is_encrypted_comment(item: &Node) -> bool {
    is_encrypted(item) && item.text().ends_with(",type:comment]")
}

fn collect_encrypted<'n>(node: &'n Node, found: &mut Vec<&'n Node>) {
    if is_encrypted(node) || node.items().iter().any(is_encrypted_comment) {
        found.push(node);
    }
    for child in node.children() {
        collect_encrypted(child, found);
    }
}

impl<'f> Object<'f> {
    /// Returns the `sops` key, which a `List` has once for all its items. Flux decrypts only if
    /// that has a `mac`.
    pub fn sops(&self) -> Option<&'f Node> {
        [self.node, &self.document.root]
            .into_iter()
            .filter_map(|holder| holder.get("sops"))
            .find(|sops| !sops.text_of("mac").is_empty())
    }

    pub fn is_encrypted(&self) -> bool {
        self.sops().is_some()
    }

    /// By default, sops encrypts `apiVersion` and `kind` too.
    pub(super) fn has_encrypted_type(&self) -> bool {
        self.is_encrypted()
            && ["apiVersion", "kind"]
                .iter()
                .filter_map(|key| self.node.get(key))
                .any(is_encrypted)
    }

    /// Returns the encrypted values, and the lists that get shorter when their comments are
    /// decrypted.
    pub fn encrypted_values(&self) -> Vec<&'f Node> {
        let mut values = Vec::new();
        collect_encrypted(self.node, &mut values);
        values
    }
}
