//! What one RBAC rule allows, as the authorizer's `RuleAllows` decides.

pub const ALL: &str = "*";

/// An entry of a role's `rules`.
#[derive(Clone, Debug, Default)]
pub struct PolicyRule<'a> {
    pub groups: Vec<&'a str>,
    pub resources: Vec<&'a str>,
    pub verbs: Vec<&'a str>,
    /// `resourceNames`. A rule that has none is for every object.
    pub names: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'r> {
    pub verb: &'r str,
    pub group: &'r str,
    /// The plural, which may have a subresource after it, as in `pods/log`.
    pub resource: &'r str,
    pub object: RequestedObject<'r>,
}

#[derive(Clone, Copy, Debug)]
pub enum RequestedObject<'r> {
    /// The request names no object, as a create, a list and a watch do not.
    None,
    Named(&'r str),
    /// It names one that the caller does not know, so any of a rule's names may be it.
    Unknown,
}

impl PolicyRule<'_> {
    pub fn allows(&self, request: Request<'_>) -> bool {
        let has_object = match request.object {
            RequestedObject::None => self.names.is_empty(),
            RequestedObject::Named(name) => self.names.is_empty() || self.names.contains(&name),
            RequestedObject::Unknown => true,
        };
        has_object
            && lists(&self.verbs, request.verb)
            && lists(&self.groups, request.group)
            && self.has_resource(request.resource)
    }

    /// `*/scale` stands for that subresource of every resource. `pods/*` is no wildcard.
    fn has_resource(&self, resource: &str) -> bool {
        if lists(&self.resources, resource) {
            return true;
        }
        let Some((_, subresource)) = resource.split_once('/') else {
            return false;
        };
        self.resources
            .iter()
            .any(|listed| listed.strip_prefix("*/") == Some(subresource))
    }
}

fn lists(list: &[&str], wanted: &str) -> bool {
    list.iter().any(|&listed| listed == wanted || listed == ALL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_wildcards_subresources_and_names() {
        let allows = |resources, names: &[&str], resource, object| {
            let rule = PolicyRule {
                groups: vec!["apps"],
                resources: vec![resources],
                verbs: vec![ALL],
                names: names.to_vec(),
            };
            rule.allows(Request {
                verb: "get",
                group: "apps",
                resource,
                object,
            })
        };
        use RequestedObject::{Named, None, Unknown};
        assert!(allows("*", &[], "deployments/scale", None));
        assert!(allows("*/scale", &[], "deployments/scale", None));
        assert!(!allows("deployments", &[], "deployments/scale", None));
        assert!(!allows("deployments/*", &[], "deployments/scale", None));
        assert!(allows("*", &["a"], "deployments", Unknown));
        assert!(!allows("*", &["a"], "deployments", Named("b")));
        assert!(!allows("*", &["a"], "deployments", None));
    }
}
