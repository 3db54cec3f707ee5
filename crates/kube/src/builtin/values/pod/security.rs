//! Security contexts, host namespaces and the pod's OS. Whether a cluster allows privilege is not
//! known here.

use super::{containers, profiles};
use crate::builtin::values::checks::unique;
use crate::builtin::values::field::Field;
use crate::builtin::values::formats::{SUBDOMAIN, TextFormat, ensure, text_format};
use crdvet_base::names::{self, NameCheck};

const SYSCTL: TextFormat = text_format(names::sysctl, "write it like `net.core.somaxconn`");
const WINDOWS_USER: TextFormat = text_format(
    windows_user,
    r"write it like `ContainerUser` or `NT AUTHORITY\SYSTEM`",
);
const HOST_PROCESS: &[&str] = &["securityContext", "windowsOptions", "hostProcess"];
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
        .one_of(if spec.target_is_at_least(35) {
            &["Recursive", "MountOption"]
        } else {
            &["Recursive"]
        });
    sysctls(context, spec);
    let host_pid = spec.get("hostPID");
    let host_users = spec.get("hostUsers");
    if host_pid.is_true() {
        spec.get("shareProcessNamespace")
            .unless_zero()
            .forbidden_given(&[host_pid], "when `hostPID` is true");
    }
    if host_users.is_false() {
        for field in spec.set_fields(&["hostNetwork", "hostPID", "hostIPC"]) {
            field
                .unless_zero()
                .forbidden_given(&[host_users], "when `hostUsers` is false");
        }
    }
    if let Some(os) = spec.find("os") {
        let name = os.get("name").required_one_of(&["linux", "windows"]);
        if name.text() == "windows" {
            forbid_linux_fields(spec, name);
        }
    }
    host_processes(spec);
}

fn forbid_linux_fields<'a>(spec: Field<'a>, os_name: Field<'a>) {
    let linux_fields = [
        spec.get("hostPID").unless_zero(),
        spec.get("hostIPC").unless_zero(),
        spec.at(&["securityContext", "sysctls"]).unless_zero(),
        spec.get("hostUsers"),
        spec.get("shareProcessNamespace"),
        spec.get("resources"),
    ];
    for field in linux_fields {
        field.forbidden_given(&[os_name], "in a Windows pod");
    }
}

pub fn check_container<'a>(context: Field<'a>, spec: Field<'a>) {
    common(context, spec);
    let mount = context.get("procMount").one_of(&["Default", "Unmasked"]);
    let host_users = spec.get("hostUsers");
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
            .filter(|capability| capability.text() == "CAP_SYS_ADMIN");
        for power in admin.chain(context.find("privileged").filter(|flag| flag.is_true())) {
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
        "windows" => {
            for field in context.set_fields(LINUX_ONLY) {
                field.forbidden_given(&[os], "in a Windows pod");
            }
        }
        _ => {}
    }
    for id in context
        .set_fields(&["runAsUser", "runAsGroup", "fsGroup"])
        .chain(context.items_of("supplementalGroups"))
    {
        id.within(0..=i32::MAX.into());
    }
    profiles::check_fields(context);
    if let Some(windows) = context.find("windowsOptions") {
        windows.get("gmsaCredentialSpecName").has_format(SUBDOMAIN);
        if let Some(credentials) = windows.find("gmsaCredentialSpec") {
            credentials.required().at_most_bytes(64 << 10);
        }
        windows.get("runAsUserName").has_format(WINDOWS_USER);
    }
}

fn sysctls<'a>(context: Field<'a>, spec: Field<'a>) {
    let names = context.items_of("sysctls").map(|sysctl| sysctl.get("name"));
    for name in names.clone() {
        name.required().has_format(SYSCTL);
        if spec.target_is_at_least(29)
            && let Some(flag) = host_flag_for_sysctl(name.text())
            && let Some(shared) = spec.find(flag)
            && shared.is_true()
        {
            name.reject_given(
                &[shared],
                format!("would change the node, since {} is true", shared.key()),
                "remove this sysctl",
            );
        }
    }
    unique(names);
}

/// Returns the pod's field that shares with the node the namespace which a sysctl belongs to.
fn host_flag_for_sysctl(name: &str) -> Option<&'static str> {
    const IPC_PARAMETERS: [&str; 10] = [
        "sem",
        "shm",
        "shmall",
        "shmmax",
        "shmmni",
        "shm_rmid_forced",
        "msg",
        "msgmax",
        "msgmnb",
        "msgmni",
    ];
    let dotted = name.replace('/', ".");
    match dotted.split_once('.')? {
        ("net", _) => Some("hostNetwork"),
        ("fs", rest) if rest.starts_with("mqueue.") => Some("hostIPC"),
        ("kernel", rest) if IPC_PARAMETERS.contains(&rest) => Some("hostIPC"),
        _ => None,
    }
}

/// A container inherits the pod's setting unless it has its own.
fn is_host_process(container: Field<'_>, spec: Field<'_>) -> bool {
    let flag = container
        .node
        .at(HOST_PROCESS)
        .or(spec.node.at(HOST_PROCESS));
    flag.is_some_and(|flag| flag.as_bool() == Some(true))
}

fn host_processes(spec: Field<'_>) {
    let has_any = containers(spec).any(|container| is_host_process(container, spec));
    for container in containers(spec) {
        let contradicts_pod = match (spec.node.at(HOST_PROCESS), container.node.at(HOST_PROCESS)) {
            (Some(of_pod), Some(own)) => of_pod != own,
            _ => false,
        };
        if contradicts_pod || (has_any && !is_host_process(container, spec)) {
            let predicate = "must be the same for the pod and all its containers";
            container.at(HOST_PROCESS).reject_given(
                &[spec.at(HOST_PROCESS)],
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
    ensure(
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
            ensure(
                is_netbios || is_dns,
                "its domain is neither a NetBIOS nor a DNS name",
            )?;
            user
        }
        None => text,
    };
    ensure(
        user.len() <= 104 && !user.trim_matches(['.', ' ']).is_empty(),
        "its user is blank or over 104 characters long",
    )?;
    ensure(
        !user.contains(|next| r#""/\:;|=,+*?<>@[]"#.contains(next)),
        "its user holds punctuation that Windows forbids",
    )
}
