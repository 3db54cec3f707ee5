//! Requests and limits.

use std::collections::{BTreeMap, HashSet};

use super::{Pod, containers};
use crate::builtin::values::checks::unique;
use crate::builtin::values::field::Field;
use crate::builtin::values::shapes::{LABEL, Name, demand, shape};
use crdvet_base::names::{self, NameCheck};
use crdvet_cel::Quantity;

const RESOURCE: Name = shape(
    resource_name,
    "write `cpu`, `memory`, `ephemeral-storage`, `hugepages-2Mi`, or a name like `example.com/gpu`",
);
const POD_RESOURCE: Name = shape(
    |name| {
        demand(
            matches!(name, "cpu" | "memory") || is_huge_pages(name),
            "a pod as a whole has no such resource",
        )
    },
    "write `cpu`, `memory` or `hugepages-2Mi`, or move it to a container",
);

fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// Whether something other than Kubernetes offers the resource.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

fn resource_name(name: &str) -> NameCheck {
    names::qualified_name(name)?;
    let is_standard = matches!(name, "cpu" | "memory" | "ephemeral-storage") || is_huge_pages(name);
    demand(
        is_standard || name.contains('/'),
        "a container has no such resource",
    )?;
    // A quota puts `requests.` before the name.
    let fits_a_quota = || {
        !name.starts_with("requests.") && names::qualified_name(&format!("requests.{name}")).is_ok()
    };
    demand(
        !is_extended(name) || fits_a_quota(),
        "it could not be named in a quota",
    )
}

pub fn check_container<'a>(container: Field<'a>, pod: &Pod<'a>) {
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

fn requirements(resources: Field<'_>, names: Name) {
    let (limits, requests) = (resources.get("limits"), resources.get("requests"));
    amounts(limits.entries().chain(requests.entries()), names);
    for (name, request) in requests.entries() {
        let (limit, is_exact) = (limits.get(name), is_extended(name) || is_huge_pages(name));
        let predicate = |relation| {
            format!(
                "is {}, but must be {relation} its limit of {}",
                request.shown(),
                limit.shown()
            )
        };
        match limit.amount() {
            None if is_exact => limit.lack(
                &[request],
                "for a resource that cannot be overcommitted",
                &request.shown(),
            ),
            most @ Some(_) if is_exact && request.amount() != most => {
                request.reject_given(
                    &[limit],
                    predicate("equal to"),
                    "remove the request, which defaults to the limit",
                );
            }
            most @ Some(_) if request.amount() > most => {
                request.reject_given(
                    &[limit],
                    predicate("at most"),
                    "lower the request, or raise the limit",
                );
            }
            _ => {}
        }
    }
}

fn amounts<'a>(entries: impl Iterator<Item = (&'a str, Field<'a>)>, names: Name) {
    let (mut pages, mut has_basics) = (None, false);
    for (name, value) in entries {
        value.keyed(name, names).not_negative_amount();
        has_basics |= matches!(name, "cpu" | "memory");
        let thousandths = value.amount().unwrap_or(0);
        if is_extended(name) && thousandths % 1000 != 0 {
            value.reject(
                format!("is {}, but must be a whole number", value.shown()),
                "round it up",
            );
        }
        if let Some(size) = name.strip_prefix("hugepages-") {
            pages = Some(value);
            let page = Quantity::parse(size)
                .map(Quantity::thousandths)
                .filter(|page| *page > 0 && page % 1000 == 0);
            if value.since(22)
                && page
                    .is_none_or(|page| thousandths.saturating_add(999) / 1000 % (page / 1000) != 0)
            {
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
    if let Some(pages) = pages.filter(|_| !has_basics) {
        pages.reject(
            "needs a request or a limit of `cpu` or `memory` beside it",
            "add one for `memory`",
        );
    }
}

fn claims<'a>(resources: Field<'a>, pod: &Pod<'a>) {
    let (mut uses, mut names) = (HashSet::new(), HashSet::new());
    for claim in resources.items_of("claims") {
        let (name, request) = (
            claim.get("name"),
            claim.get("request").nonzero().named(LABEL).text(),
        );
        pod.claims.resolve(name, pod.spec);
        // Without `request` it uses the whole claim.
        let overlaps =
            uses.contains(&(name.text(), "")) || request.is_empty() && names.contains(name.text());
        if !uses.insert((name.text(), request)) || overlaps {
            name.reject(
                format!("is {}, which an earlier item already uses", name.shown()),
                "remove one of them",
            );
        }
        names.insert(name.text());
    }
}

pub fn pod_level(pod: &Pod<'_>) {
    amounts(pod.spec.get("overhead").entries(), RESOURCE);
    let Some(resources) = pod.spec.find("resources") else {
        return;
    };
    resources
        .get("claims")
        .forbidden_given(&[], "for the pod as a whole");
    requirements(resources, POD_RESOURCE);
    let lists = [pod.spec.get("containers"), pod.spec.get("initContainers")];
    for bound in ["requests", "limits"] {
        let needs = total(pod.spec, bound);
        for (name, own) in resources
            .get(bound)
            .entries()
            .filter(|(name, _)| bound == "requests" || is_huge_pages(name))
        {
            if own.amount() < needs.get(name).copied() {
                own.reject_given(
                    &lists,
                    format!("is {}, less than the containers' together", own.shown()),
                    "raise it, or lower theirs",
                );
            }
        }
    }
    let limits = resources.get("limits");
    for (name, limit) in pod
        .spec
        .items_of("containers")
        .flat_map(|it| it.at(&["resources", "limits"]).entries())
    {
        if let Some(most) = limits
            .find(name)
            .filter(|most| limit.amount() > most.amount())
        {
            limit.reject_given(
                &[most],
                format!(
                    "is {}, above the pod's limit of {}",
                    limit.shown(),
                    most.shown()
                ),
                "lower it, or raise the pod's",
            );
        }
    }
}

/// The most that the containers need at one time. An init container runs beside the sidecars before it.
fn total<'a>(spec: Field<'a>, bound: &str) -> BTreeMap<&'a str, i128> {
    let (mut running, mut peak) = (BTreeMap::new(), BTreeMap::new());
    let init_count = spec.get("initContainers").count();
    for (index, container) in containers(spec).enumerate() {
        let stays = index >= init_count || container.node.text_of("restartPolicy") == "Always";
        for (name, value) in container.at(&["resources", bound]).entries() {
            let now = running
                .get(name)
                .copied()
                .unwrap_or(0_i128)
                .saturating_add(value.amount().unwrap_or(0));
            peak.entry(name)
                .and_modify(|most: &mut i128| *most = now.max(*most))
                .or_insert(now);
            if stays {
                running.insert(name, now);
            }
        }
    }
    peak
}
