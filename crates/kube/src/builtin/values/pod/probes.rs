//! Probes and lifecycle hooks.

use crate::builtin::values::field::Field;
use crate::builtin::values::shapes::{Name, demand, shape};

const HEADER: Name = shape(
    |name| {
        demand(
            name.chars()
                .all(|next| next.is_ascii_alphanumeric() || next == '-'),
            "it may hold only letters, digits and `-`",
        )
    },
    "write it like `X-My-Header`",
);

pub fn check<'a>(container: Field<'a>, pod: Field<'a>) {
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.find(name) else {
            continue;
        };
        probe
            .exactly_one_of(&["exec", "httpGet", "tcpSocket", "grpc"])
            .into_iter()
            .for_each(action);
        let grace = probe.get("terminationGracePeriodSeconds");
        if name == "readinessProbe" {
            grace.forbidden_given(&[], "in a readiness probe, which stops nothing");
        } else {
            grace.at_least(1);
            probe.get("successThreshold").nonzero().within(1..=1);
        }
        probe.not_negative(&["initialDelaySeconds", "timeoutSeconds", "periodSeconds"]);
        probe.not_negative(&["successThreshold", "failureThreshold"]);
    }
    // Where `sleep` is dropped, so is a hook that it leaves empty.
    let is_kept = |hook: &Field<'_>| !hook.is_zero() || hook.since(30) || !hook.since(29);
    for hook in container
        .get("lifecycle")
        .each(&["postStart", "preStop"])
        .filter(is_kept)
    {
        match hook.exactly_one_of(&["exec", "httpGet", "tcpSocket", "sleep"]) {
            Some(("sleep", sleep)) => self::sleep(
                sleep.get("seconds"),
                pod.get("terminationGracePeriodSeconds"),
            ),
            other => other.into_iter().for_each(action),
        }
    }
}

fn action((kind, action): (&str, Field<'_>)) {
    if kind == "exec" {
        return action.requires(&["command"]);
    }
    action.get("port").required().port_or_name();
    action.get("scheme").nonzero().one_of(&["HTTP", "HTTPS"]);
    for header in action.items_of("httpHeaders") {
        header.get("name").required().named(HEADER);
    }
}

fn sleep<'a>(seconds: Field<'a>, grace: Field<'a>) {
    if !seconds.since(33) {
        seconds.required();
    }
    let (length, most) = (
        seconds.at_least(0).int().unwrap_or(0),
        grace.int().unwrap_or(30),
    );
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
