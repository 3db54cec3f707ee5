//! Probes and lifecycle hooks.

use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{TextFormat, ensure, text_format};
use crdvet_base::names::NameCheck;

const HEADER: TextFormat = text_format(header_name, "write it like `X-My-Header`");

fn header_name(name: &str) -> NameCheck {
    let is_allowed = name
        .chars()
        .all(|next| next.is_ascii_alphanumeric() || next == '-');
    ensure(is_allowed, "it may hold only letters, digits and `-`")
}

pub fn check<'a>(container: Field<'a>, pod: Field<'a>) {
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.find(name) else {
            continue;
        };
        if let Some((kind, handler)) =
            probe.exactly_one_of(&["exec", "httpGet", "tcpSocket", "grpc"])
        {
            action(kind, handler);
        }
        let grace = probe.get("terminationGracePeriodSeconds");
        if name == "readinessProbe" {
            grace.forbidden_given(&[], "in a readiness probe, which stops nothing");
        } else {
            grace.at_least(1);
            probe.get("successThreshold").unless_zero().within(1..=1);
        }
        probe.not_negative(&["initialDelaySeconds", "timeoutSeconds", "periodSeconds"]);
        probe.not_negative(&["successThreshold", "failureThreshold"]);
    }
    // 1.29 drops `sleep` behind its feature gate, and then drops a hook that is left empty.
    let drops_empty_hooks = container.kube().minor() == 29;
    for hook in container
        .get("lifecycle")
        .set_fields(&["postStart", "preStop"])
    {
        if drops_empty_hooks && hook.is_zero() {
            continue;
        }
        match hook.exactly_one_of(&["exec", "httpGet", "tcpSocket", "sleep"]) {
            Some(("sleep", handler)) => sleep(
                handler.get("seconds"),
                pod.get("terminationGracePeriodSeconds"),
            ),
            Some((kind, handler)) => action(kind, handler),
            None => {}
        }
    }
}

fn action(kind: &str, action: Field<'_>) {
    if kind == "exec" {
        action.requires(&["command"]);
        return;
    }
    action.get("port").required().port_or_name();
    action
        .get("scheme")
        .unless_zero()
        .one_of(&["HTTP", "HTTPS"]);
    for header in action.items_of("httpHeaders") {
        header.get("name").required().has_format(HEADER);
    }
}

fn sleep<'a>(seconds: Field<'a>, grace: Field<'a>) {
    if !seconds.target_is_at_least(33) {
        seconds.required();
    }
    let length = seconds.at_least(0).int().unwrap_or(0);
    let most = grace.int().unwrap_or(30);
    if length > most {
        let predicate =
            format!("is {length}, longer than the pod's grace period of {most} seconds");
        seconds.reject_given(
            &[grace],
            predicate,
            "shorten it, or raise `terminationGracePeriodSeconds`",
        );
    }
}
