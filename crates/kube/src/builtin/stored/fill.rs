//! Sets the defaults of a decoded object, at every depth.

use crate::builtin::defaults::{default_of, empty_object};
use crate::builtin::gates;
use crate::builtin::tables::{GoField, Shape, Struct};
use crate::builtin::values::is_zero;
use crdvet_base::kube::KubeVersion;
use crdvet_yaml::Node;

pub fn defaults(node: &mut Node, shape: Shape, kube: KubeVersion) {
    match shape {
        Shape::Struct(holder) if node.as_map().is_some() => {
            own_defaults(node, holder, kube);
            field_defaults(node, holder, kube);
        }
        Shape::List(items) => {
            for item in node.items_mut() {
                defaults(item, Shape::named(items), kube);
            }
        }
        _ => {}
    }
}

fn own_defaults(object: &mut Node, holder: Struct, kube: KubeVersion) {
    // The old name of this field always ends up as a copy of the new one.
    if holder.title() == "PodSpec" && !object.text_of("serviceAccountName").is_empty() {
        object.remove_at(&["serviceAccount"]);
    }
    // Each default is worked out from the fields as they were written.
    let mut additions = Vec::new();
    for field in holder.in_release(kube).iter() {
        if is_left_out(object.get(field.name), field)
            && !gates::is_dropped(holder, field.name, kube)
            && let Some(default) = default_of(holder, field.name, Some(object))
        {
            additions.push((field.name, default));
        }
    }
    for (key, default) in additions {
        object.set_at(&[key], default);
    }
}

/// Whether the server takes the field for unset. Only a pointer lets it tell a zero from that.
fn is_left_out(value: Option<&Node>, field: GoField) -> bool {
    value.is_none_or(|value| !field.is_pointer && !value.is_null() && is_zero(value))
}

fn field_defaults(object: &mut Node, holder: Struct, kube: KubeVersion) {
    for field in holder.in_release(kube).iter() {
        let is_always_there = !field.is_pointer && matches!(field.shape, Shape::Struct(_));
        if is_always_there && object.get(field.name).is_none() {
            object.set_at(&[field.name], empty_object());
        }
        let Some(value) = object.at_mut(&[field.name]) else {
            continue;
        };
        match (holder.title(), field.shape) {
            // The spec of a Job gets its own defaults only in a Job, and not in a CronJob's template.
            ("JobTemplateSpec", Shape::Struct(job)) if field.name == "spec" => {
                field_defaults(value, job, kube)
            }
            _ => defaults(value, field.shape, kube),
        }
    }
}
