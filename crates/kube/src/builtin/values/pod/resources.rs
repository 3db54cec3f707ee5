//! Requests and limits.

use std::collections::{BTreeMap, HashSet};

use super::{Pod, containers};
use crate::builtin::values::checks::unique;
use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{LABEL, TextFormat, ensure, text_format};
use crdvet_base::names::{self, NameCheck};
use crdvet_cel::Quantity;

pub const RESOURCE: TextFormat = text_format(
    resource_name,
    "write `cpu`, `memory`, `ephemeral-storage`, `hugepages-2Mi`, or a name like `example.com/gpu`",
);
const POD_RESOURCE: TextFormat = text_format(
    pod_resource_name,
    "write `cpu`, `memory` or `hugepages-2Mi`, or move it to a container",
);

fn pod_resource_name(name: &str) -> NameCheck {
    ensure(
        matches!(name, "cpu" | "memory") || is_huge_pages(name),
        "a pod as a whole has no such resource",
    )
}

pub fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// Whether something other than Kubernetes offers the resource.
pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

fn resource_name(name: &str) -> NameCheck {
    names::qualified_name(name)?;
    let is_standard = matches!(name, "cpu" | "memory" | "ephemeral-storage") || is_huge_pages(name);
    ensure(
        is_standard || name.contains('/'),
        "a container has no such resource",
    )?;
    if !is_extended(name) {
        return Ok(());
    }
    // A quota puts `requests.` before the name.
    let fits_a_quota = !name.starts_with("requests.")
        && names::qualified_name(&format!("requests.{name}")).is_ok();
    ensure(fits_a_quota, "it could not be named in a quota")
}

pub(super) fn check_container<'a>(container: Field<'a>, pod: &Pod<'a>) {
    if let Some(resources) = container.find("resources") {
        requirements(resources, RESOURCE);
        claims(resources, pod);
    }
    for policy in container.items_of("resizePolicy") {
        policy
            .get("resourceName")
            .required_one_of(&["cpu", "memory"]);
        let restart = policy
            .get("restartPolicy")
            .required_one_of(&["NotRequired", "RestartContainer"]);
        let of_pod = pod.spec.get("restartPolicy");
        if of_pod.text() == "Never" && restart.text() == "RestartContainer" {
            restart.reject_given(
                &[of_pod],
                "asks for a restart, but the pod's `restartPolicy` is `Never`",
                "write `NotRequired`",
            );
        }
    }
    unique(
        container
            .items_of("resizePolicy")
            .map(|policy| policy.get("resourceName")),
    );
}

fn requirements(resources: Field<'_>, names: TextFormat) {
    let limits = resources.get("limits");
    let requests = resources.get("requests");
    amounts(limits.entries().chain(requests.entries()), names);
    for (name, request) in requests.entries() {
        request_within_limit(name, request, limits.get(name));
    }
}

fn request_within_limit<'a>(name: &str, request: Field<'a>, limit: Field<'a>) {
    let can_be_overcommitted = !is_extended(name) && !is_huge_pages(name);
    if limit.amount().is_none() {
        if !can_be_overcommitted {
            limit.report_missing(
                &[request],
                "for a resource that cannot be overcommitted",
                &request.shown(),
            );
        }
        return;
    }
    let (relation, help) = if !can_be_overcommitted && request.amount() != limit.amount() {
        (
            "equal to",
            "remove the request, which defaults to the limit",
        )
    } else if request.amount() > limit.amount() {
        ("at most", "lower the request, or raise the limit")
    } else {
        return;
    };
    let predicate = format!(
        "is {}, but must be {relation} its limit of {}",
        request.shown(),
        limit.shown()
    );
    request.reject_given(&[limit], predicate, help);
}

pub fn amounts<'a>(entries: impl Iterator<Item = (&'a str, Field<'a>)>, names: TextFormat) {
    let mut last_huge_pages = None;
    let mut has_cpu_or_memory = false;
    for (name, value) in entries {
        value.key_has_format(name, names).not_negative_amount();
        has_cpu_or_memory |= matches!(name, "cpu" | "memory");
        let thousandths = value.amount().unwrap_or(0);
        if is_extended(name) {
            value.whole_amount();
        }
        if let Some(page_size) = name.strip_prefix("hugepages-") {
            last_huge_pages = Some(value);
            if value.target_is_at_least(22) && !is_whole_pages(thousandths, page_size) {
                value.reject(
                    format!(
                        "is {}, which is no multiple of the page size",
                        value.shown()
                    ),
                    "write it like `hugepages-2Mi: 64Mi`",
                );
            }
        }
    }
    if let Some(huge_pages) = last_huge_pages
        && !has_cpu_or_memory
    {
        huge_pages.reject(
            "needs a request or a limit of `cpu` or `memory` beside it",
            "add one for `memory`",
        );
    }
}

/// Whether an amount, rounded up to whole bytes, is a multiple of a page size such as `2Mi`.
fn is_whole_pages(thousandths: i128, page_size: &str) -> bool {
    let Some(page_thousandths) = Quantity::parse(page_size).map(Quantity::thousandths) else {
        return false;
    };
    if page_thousandths <= 0 || page_thousandths % 1000 != 0 {
        return false;
    }
    let bytes = thousandths.saturating_add(999) / 1000;
    bytes % (page_thousandths / 1000) == 0
}

fn claims<'a>(resources: Field<'a>, pod: &Pod<'a>) {
    let mut used_requests = HashSet::new();
    let mut used_claims = HashSet::new();
    for claim in resources.items_of("claims") {
        let name = claim.get("name");
        let request = claim.get("request").unless_zero().has_format(LABEL).text();
        pod.claims.resolve(name, pod.spec);
        // An item with no `request` uses the whole claim, and so overlaps any other use of it.
        let overlaps = if request.is_empty() {
            used_claims.contains(name.text())
        } else {
            used_requests.contains(&(name.text(), ""))
                || used_requests.contains(&(name.text(), request))
        };
        if overlaps {
            name.reject(
                format!("is {}, which an earlier item already uses", name.shown()),
                "remove one of them",
            );
        }
        used_requests.insert((name.text(), request));
        used_claims.insert(name.text());
    }
}

pub(super) fn pod_level(pod: &Pod<'_>) {
    amounts(pod.spec.get("overhead").entries(), RESOURCE);
    let Some(resources) = pod.spec.find("resources") else {
        return;
    };
    resources
        .get("claims")
        .forbidden_given(&[], "for the pod as a whole");
    requirements(resources, POD_RESOURCE);
    covers_containers(pod.spec, "requests");
    covers_containers(pod.spec, "limits");
    for container in pod.spec.items_of("containers") {
        for (name, limit) in container.at(&["resources", "limits"]).entries() {
            if let Some(pod_limit) = resources.get("limits").find(name)
                && limit.amount() > pod_limit.amount()
            {
                let predicate = format!(
                    "is {}, above the pod's limit of {}",
                    limit.shown(),
                    pod_limit.shown()
                );
                limit.reject_given(&[pod_limit], predicate, "lower it, or raise the pod's");
            }
        }
    }
}

/// Requires the pod's own `requests` or `limits` to be at least the total of its containers'.
fn covers_containers(spec: Field<'_>, bound: &str) {
    let totals = peak_totals(spec, bound);
    for (name, amount) in spec.at(&["resources", bound]).entries() {
        // Limits may be overcommitted, except those of huge pages.
        let must_cover = bound == "requests" || is_huge_pages(name);
        if must_cover && amount.amount() < totals.get(name).copied() {
            amount.reject_given(
                &[spec.get("containers"), spec.get("initContainers")],
                format!("is {}, less than the containers' together", amount.shown()),
                "raise it, or lower theirs",
            );
        }
    }
}

/// Returns the most of each resource that the containers need at one time. An init container runs
/// beside the sidecars that come before it.
fn peak_totals<'a>(spec: Field<'a>, bound: &str) -> BTreeMap<&'a str, i128> {
    let mut running: BTreeMap<&str, i128> = BTreeMap::new();
    let mut peaks = BTreeMap::new();
    let init_count = spec.get("initContainers").count();
    for (index, container) in containers(spec).enumerate() {
        let keeps_running =
            index >= init_count || container.node.text_of("restartPolicy") == "Always";
        for (name, value) in container.at(&["resources", bound]).entries() {
            let before = running.get(name).copied().unwrap_or(0);
            let total = before.saturating_add(value.amount().unwrap_or(0));
            let peak = peaks.entry(name).or_insert(total);
            *peak = total.max(*peak);
            if keeps_running {
                running.insert(name, total);
            }
        }
    }
    peaks
}
