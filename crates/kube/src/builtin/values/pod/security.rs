//! Security contexts, host namespaces and the pod's OS. Whether a cluster allows privilege is not known here.

use super::{containers, profiles};
use crate::builtin::values::checks::unique;
use crate::builtin::values::field::Field;
use crate::builtin::values::shapes::{Name, SUBDOMAIN, demand, shape};
use crdvet_base::names::{self, NameCheck};

const SYSCTL: Name = shape(names::sysctl, "write it like `net.core.somaxconn`");
const WINDOWS_USER: Name = shape(
    windows_user,
    r"write it like `ContainerUser` or `NT AUTHORITY\SYSTEM`",
);
/// The fields of a pod's or a container's security context that Windows has no use for.
const LINUX_ONLY: &[&str] = &[
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxChangePolicy",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "supplementalGroupsPolicy",
];

pub fn check_pod(spec: Field<'_>) {
    let context = spec.get("securityContext");
    common(context, spec);
    context
        .get("fsGroupChangePolicy")
        .one_of(&["Always", "OnRootMismatch"]);
    context
        .get("supplementalGroupsPolicy")
        .one_of(&["Merge", "Strict"]);
    context
        .get("seLinuxChangePolicy")
        .one_of(if spec.since(35) {
            &["Recursive", "MountOption"]
        } else {
            &["Recursive"]
        });
    sysctls(context, spec);
    let (host_pid, host_users) = (spec.get("hostPID"), spec.get("hostUsers"));
    if host_pid.is_true() {
        spec.get("shareProcessNamespace")
            .nonzero()
            .forbidden_given(&[host_pid], "when `hostPID` is true");
    }
    let host_namespaces = |keys| spec.each(keys).map(Field::nonzero);
    if host_users.is_false() {
        for field in host_namespaces(&["hostNetwork", "hostPID", "hostIPC"]) {
            field.forbidden_given(&[host_users], "when `hostUsers` is false");
        }
    }
    if let Some(os) = spec
        .find("os")
        .map(|os| os.get("name").required_one_of(&["linux", "windows"]))
        && os.text() == "windows"
    {
        let shared =
            host_namespaces(&["hostPID", "hostIPC"]).chain([context.get("sysctls").nonzero()]);
        for field in shared.chain(spec.each(&["hostUsers", "shareProcessNamespace", "resources"])) {
            field.forbidden_given(&[os], "in a Windows pod");
        }
    }
    host_processes(spec);
}

pub fn check_container<'a>(context: Field<'a>, spec: Field<'a>) {
    common(context, spec);
    let (mount, host_users) = (
        context.get("procMount").one_of(&["Default", "Unmasked"]),
        spec.get("hostUsers"),
    );
    if mount.text() == "Unmasked" && !host_users.is_false() {
        mount.reject_given(
            &[host_users],
            "is `Unmasked`, which needs a user namespace",
            "set the pod's `hostUsers: false`",
        );
    }
    let escalation = context.get("allowPrivilegeEscalation");
    if escalation.is_false() {
        let admin = context
            .get("capabilities")
            .items_of("add")
            .filter(|it| it.text() == "CAP_SYS_ADMIN");
        for power in admin.chain(context.find("privileged").filter(|it| it.is_true())) {
            power.reject_given(
                &[escalation],
                "contradicts `allowPrivilegeEscalation: false`",
                "remove one of them",
            );
        }
    }
}

/// What the contexts of pods and containers share.
fn common<'a>(context: Field<'a>, spec: Field<'a>) {
    if !context.is_set() {
        return;
    }
    let os = spec.at(&["os", "name"]);
    match os.text() {
        "linux" => context
            .get("windowsOptions")
            .forbidden_given(&[os], "in a Linux pod"),
        "windows" => context
            .each(LINUX_ONLY)
            .for_each(|field| field.forbidden_given(&[os], "in a Windows pod")),
        _ => {}
    }
    for id in context
        .each(&["runAsUser", "runAsGroup", "fsGroup"])
        .chain(context.items_of("supplementalGroups"))
    {
        id.within(0..=i32::MAX.into());
    }
    profiles::check_fields(context);
    if let Some(windows) = context.find("windowsOptions") {
        windows.get("gmsaCredentialSpecName").named(SUBDOMAIN);
        windows
            .find("gmsaCredentialSpec")
            .map(|it| it.required().at_most_bytes(64 << 10));
        windows.get("runAsUserName").named(WINDOWS_USER);
    }
}

fn sysctls<'a>(context: Field<'a>, spec: Field<'a>) {
    let names = context.items_of("sysctls").map(|sysctl| sysctl.get("name"));
    for name in names.clone() {
        let dotted = name.required().named(SYSCTL).text().replace('/', ".");
        let is_ipc = dotted.starts_with("fs.mqueue.")
            || dotted.strip_prefix("kernel.").is_some_and(|rest| {
                matches!(
                    rest,
                    "sem"
                        | "shm"
                        | "shmall"
                        | "shmmax"
                        | "shmmni"
                        | "shm_rmid_forced"
                        | "msg"
                        | "msgmax"
                        | "msgmnb"
                        | "msgmni"
                )
            });
        let shared = if is_ipc {
            spec.find("hostIPC")
        } else {
            spec.find("hostNetwork")
                .filter(|_| dotted.starts_with("net."))
        };
        if let Some(shared) = shared.filter(|shared| shared.is_true() && spec.since(29)) {
            name.reject_given(
                &[shared],
                format!("would change the node, since {} is true", shared.key()),
                "remove this sysctl",
            );
        }
    }
    unique(names);
}

fn host_processes(spec: Field<'_>) {
    const FLAG: &[&str] = &["securityContext", "windowsOptions", "hostProcess"];
    let of_pod = spec.node.at(FLAG);
    let is_host = |container: &Field<'_>| {
        container
            .node
            .at(FLAG)
            .or(of_pod)
            .and_then(|it| it.as_bool())
            == Some(true)
    };
    let has_any = containers(spec).any(|container| is_host(&container));
    for container in containers(spec) {
        let differs = of_pod
            .zip(container.node.at(FLAG))
            .is_some_and(|(pod, own)| pod != own);
        if differs || has_any && !is_host(&container) {
            let predicate = "must be the same for the pod and all its containers";
            container.at(FLAG).reject_given(
                &[spec.at(FLAG)],
                predicate,
                "set it once, in the pod's `securityContext`",
            );
        }
    }
    if has_any && !spec.get("hostNetwork").is_true() {
        spec.get("hostNetwork")
            .reject("must be true for host processes", "set `hostNetwork: true`");
    }
}

fn windows_user(text: &str) -> NameCheck {
    demand(
        !text.contains(|next: char| next.is_ascii_control()),
        "it holds a control character",
    )?;
    let user = match text.split_once('\\') {
        Some((domain, user)) => {
            let is_netbios = (1..=15).contains(&domain.chars().count())
                && !domain.starts_with('.')
                && !domain.contains(['/', ':', '*', '?', '"', '<', '>', '|']);
            let is_dns = domain.len() < 256
                && domain
                    .split('.')
                    .all(|part| names::dns_label(&part.to_ascii_lowercase()).is_ok());
            demand(
                is_netbios || is_dns,
                "its domain is neither a NetBIOS nor a DNS name",
            )?;
            user
        }
        None => text,
    };
    demand(
        user.len() <= 104 && !user.trim_matches(['.', ' ']).is_empty(),
        "its user is blank or over 104 characters long",
    )?;
    demand(
        !user.contains(|next| r#""/\:;|=,+*?<>@[]"#.contains(next)),
        "its user holds punctuation that Windows forbids",
    )
}
