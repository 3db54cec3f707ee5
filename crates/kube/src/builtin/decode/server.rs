//! Decodes an object of a built-in kind as the API server does.

use super::{Position, Recipient, violations};
use crate::builtin::fault::{FaultList, ObjectFault};
use crate::builtin::gates;
use crate::builtin::tables::{GoField, Shape};
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::{Entry, Node, Pointer};

pub struct Decoded {
    /// The object without null, unknown and gated fields. A value that does not decode has its
    /// type's zero value.
    pub object: Node,
    pub faults: Vec<ObjectFault>,
    /// The fields that the server drops because their feature gate is off.
    pub gated: Vec<Pointer>,
}

pub fn decode(object: &Node, shape: Shape, kube: KubeVersion) -> Decoded {
    let mut server = Server {
        kube,
        faults: FaultList::default(),
        gated: Vec::new(),
    };
    let object = super::decode(object, shape, kube, &mut server);
    Decoded {
        object,
        faults: server.faults.finish(),
        gated: server.gated,
    }
}

struct Server {
    kube: KubeVersion,
    faults: FaultList,
    gated: Vec<Pointer>,
}

impl Recipient<'_> for Server {
    fn is_full(&self) -> bool {
        self.faults.has_overflowed()
    }

    fn wrong_type(&mut self, node: &Node, shape: Shape, path: &Pointer) {
        self.faults
            .add(violations::wrong_type(node, shape, path).into());
    }

    fn unknown_key(&mut self, _: &Node, entry: &Entry, position: &Position) {
        let Some(holder) = position.enclosing.last() else {
            return;
        };
        let fault = match holder.fields.find_in_any_release(&entry.key) {
            Some(field) => {
                violations::field_of_another_release(field, &position.path, self.kube).into()
            }
            None => violations::unknown_field(&entry.key, holder, position),
        };
        self.faults.add(fault);
    }

    /// The server matches keys exactly.
    fn accepts_miscased_key(&mut self, _: &Node, _: &Entry, _: GoField, _: &Position) -> bool {
        false
    }

    fn keeps_field(&mut self, field: GoField, value: &Node, position: &Position) -> bool {
        if value.is_null() {
            return false;
        }
        if let Some(holder) = position.enclosing.last()
            && gates::is_dropped(holder.go_struct, field.name, self.kube)
        {
            self.gated.push(position.path.join(field.name));
            return false;
        }
        true
    }
}
