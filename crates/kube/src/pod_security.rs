//! The Pod Security Standards, as the admission plugin enforces them on a pod.
//!
//! Each function follows one or two of the `check_*.go` files in pod-security-admission's `policy`.

use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::code;
use crdvet_yaml::{ABSENT, Node};

pub const ENFORCE_LABEL: &str = "pod-security.kubernetes.io/enforce";
const VERSION_LABEL: &str = "pod-security.kubernetes.io/enforce-version";

/// The first release that has the plugin turned on.
const FIRST_ENFORCING: KubeVersion = KubeVersion::v1(23);

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
/// Each with the first minor version of the standard that allows it.
const SAFE_SYSCTLS: [(&str, u16); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];
const SELINUX_TYPES: [(&str, u16); 4] = [
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

/// Where a container has a probe or a hook, each of which may name a host and a port.
pub const HANDLER_PATHS: [&[&str]; 5] = [
    &["livenessProbe"],
    &["readinessProbe"],
    &["startupProbe"],
    &["lifecycle", "postStart"],
    &["lifecycle", "preStop"],
];

/// What a Namespace enforces, if that is more than `privileged`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// If this is false, the level is `baseline`.
    pub is_restricted: bool,
    /// The minor version of the standard.
    minor: u16,
}

impl Policy {
    /// Reads a Namespace's labels. The server rejects a Namespace whose labels do not parse.
    pub fn of(labels: &Node, kube: KubeVersion) -> Option<Self> {
        let is_restricted = match labels.text_of(ENFORCE_LABEL) {
            "baseline" => false,
            "restricted" => true,
            _ => return None,
        };
        let minor = match labels.text_of(VERSION_LABEL) {
            "" | "latest" => kube.minor(),
            version => version.strip_prefix("v1.")?.parse().ok()?,
        };
        (kube >= FIRST_ENFORCING).then_some(Self {
            is_restricted,
            minor: minor.min(kube.minor()),
        })
    }
}

/// One way in which a pod breaks the policy.
pub struct Breach<'n> {
    /// The value, or the pod or container that lacks it.
    pub node: &'n Node,
    /// The keys from that node to the value that it must have. This is empty for a forbidden value.
    pub missing: &'static [&'static str],
    /// What is wrong, as a clause.
    pub problem: String,
    /// What to write.
    pub remedy: String,
}

/// `template` is a Pod, or a workload's template of one.
pub fn breaches(template: &Node, policy: Policy) -> Vec<Breach<'_>> {
    let spec = template.field("spec").unwrap_or(&ABSENT);
    let lists = ["initContainers", "containers", "ephemeralContainers"];
    let mut pod = Pod {
        policy,
        spec,
        annotations: template.at(&["metadata", "annotations"]).unwrap_or(&ABSENT),
        containers: lists.iter().flat_map(|key| spec.items_of(key)).collect(),
        found: Vec::new(),
    };
    pod.check_host_access();
    pod.check_volumes();
    pod.check_privileges();
    pod.check_capabilities();
    pod.check_profiles();
    pod.check_selinux();
    pod.check_sysctls();
    if policy.is_restricted {
        pod.check_user();
        pod.check_required_settings();
    }
    pod.found
}

struct Pod<'n> {
    policy: Policy,
    spec: &'n Node,
    annotations: &'n Node,
    containers: Vec<&'n Node>,
    found: Vec<Breach<'n>>,
}

fn in_context<'n>(holder: &'n Node, keys: &[&str]) -> Option<&'n Node> {
    holder
        .field("securityContext")?
        .at(keys)
        .filter(|value| !value.is_null())
}

impl<'n> Pod<'n> {
    fn forbid(&mut self, node: &'n Node, problem: String, remedy: impl Into<String>) {
        self.found.push(Breach {
            node,
            missing: &[],
            problem,
            remedy: remedy.into(),
        });
    }

    /// Returns what the pod's `securityContext` and each container's have under the keys.
    fn settings(&self, keys: &[&str]) -> Vec<&'n Node> {
        let holders = [self.spec]
            .into_iter()
            .chain(self.containers.iter().copied());
        holders
            .filter_map(|holder| in_context(holder, keys))
            .collect()
    }

    /// From 1.25, the controls that only Linux has do not apply to a Windows pod.
    fn is_held_to_linux_controls(&self) -> bool {
        let is_windows = self
            .spec
            .at(&["os", "name"])
            .is_some_and(|os| os.text() == "windows");
        self.policy.is_restricted && !(is_windows && self.policy.minor >= 25)
    }

    /// From 1.35, some controls do not apply to a pod that has user ids of its own.
    fn is_relaxed_by_user_namespace(&self) -> bool {
        self.policy.minor >= 35
            && self.spec.field("hostUsers").and_then(Node::as_bool) == Some(false)
    }

    fn check_host_access(&mut self) {
        for key in ["hostNetwork", "hostPID", "hostIPC"] {
            if let Some(flag) = self.spec.field(key)
                && flag.as_bool() == Some(true)
            {
                self.forbid(flag, format!("`{key}` is true"), "remove it");
            }
        }
        for container in self.containers.clone() {
            for port in container.items_of("ports") {
                if let Some(host_port) = port.field("hostPort")
                    && host_port.as_i64() != Some(0)
                {
                    self.forbid(
                        host_port,
                        "a container has a `hostPort`".to_owned(),
                        "remove it",
                    );
                }
            }
            if self.policy.minor < 34 {
                continue;
            }
            for handler in HANDLER_PATHS.iter().filter_map(|path| container.at(path)) {
                for action in ["httpGet", "tcpSocket"] {
                    if let Some(host) = handler.at(&[action, "host"])
                        && !host.text().is_empty()
                    {
                        let problem = "a probe or a hook names a `host`".to_owned();
                        self.forbid(
                            host,
                            problem,
                            "remove it, so that the pod's own address is used",
                        );
                    }
                }
            }
        }
    }

    /// A volume that names no source becomes an `emptyDir`.
    fn check_volumes(&mut self) {
        for volume in self.spec.items_of("volumes") {
            for source in volume.entries() {
                let key = &*source.key;
                let is_forbidden = if self.policy.is_restricted {
                    key != "name" && !RESTRICTED_VOLUMES.contains(&key)
                } else {
                    key == "hostPath"
                };
                if is_forbidden && !source.value.is_null() {
                    let problem = format!(
                        "the volume {} has the type {}",
                        code(volume.text_of("name")),
                        code(key)
                    );
                    self.forbid(
                        &source.value,
                        problem,
                        "use a `persistentVolumeClaim` or an `emptyDir`",
                    );
                }
            }
        }
    }

    fn check_privileges(&mut self) {
        for keys in [&["privileged"][..], &["windowsOptions", "hostProcess"]] {
            for flag in self.settings(keys) {
                if flag.as_bool() == Some(true) {
                    self.forbid(flag, format!("`{}` is true", keys.join(".")), "remove it");
                }
            }
        }
        if self.policy.is_restricted || !self.is_relaxed_by_user_namespace() {
            for mount in self.settings(&["procMount"]) {
                if mount.text() != "Default" {
                    self.forbid(
                        mount,
                        format!("`procMount` is {}", code(mount.text())),
                        "remove it",
                    );
                }
            }
        }
        if self.is_held_to_linux_controls() && self.policy.minor >= 8 {
            for flag in self.settings(&["allowPrivilegeEscalation"]) {
                if flag.as_bool() == Some(true) {
                    self.forbid(
                        flag,
                        "`allowPrivilegeEscalation` is true".to_owned(),
                        "write `false`",
                    );
                }
            }
        }
    }

    fn check_capabilities(&mut self) {
        let mut allowed = &BASELINE_CAPABILITIES[..];
        // The restricted control takes the place of the baseline's, even for a pod that it passes over.
        if self.policy.is_restricted && self.policy.minor >= 22 {
            if !self.is_held_to_linux_controls() {
                return;
            }
            allowed = &["NET_BIND_SERVICE"];
        }
        for capability in self
            .settings(&["capabilities", "add"])
            .into_iter()
            .flat_map(Node::items)
        {
            if !allowed.contains(&capability.text()) {
                let problem = format!(
                    "a container adds the capability {}",
                    code(capability.text())
                );
                self.forbid(capability, problem, "remove it");
            }
        }
    }

    /// Checks the profiles of AppArmor and seccomp, each of which was first set by an annotation.
    fn check_profiles(&mut self) {
        let mut keys = vec!["appArmorProfile"];
        let is_seccomp_a_field = self.policy.minor >= 19;
        if is_seccomp_a_field && (!self.policy.is_restricted || self.is_held_to_linux_controls()) {
            keys.push("seccompProfile");
        }
        for key in keys {
            for profile in self.settings(&[key, "type"]) {
                if !matches!(profile.text(), "RuntimeDefault" | "Localhost") {
                    self.forbid(
                        profile,
                        format!("`{key}` is {}", code(profile.text())),
                        "write `RuntimeDefault`",
                    );
                }
            }
        }

        for annotation in self.annotations.entries() {
            let profile = annotation.value.text();
            let is_forbidden = if annotation
                .key
                .starts_with("container.apparmor.security.beta.kubernetes.io/")
            {
                !profile.is_empty()
            } else {
                !is_seccomp_a_field
                    && self.is_seccomp_annotation(&annotation.key)
                    && profile != "docker/default"
            };
            if is_forbidden && profile != "runtime/default" && !profile.starts_with("localhost/") {
                let problem = format!("an annotation sets the profile {}", code(profile));
                self.forbid(&annotation.value, problem, "write `runtime/default`");
            }
        }
    }

    fn is_seccomp_annotation(&self, key: &str) -> bool {
        match key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/") {
            Some(name) => self
                .containers
                .iter()
                .any(|container| container.text_of("name") == name),
            None => key == "seccomp.security.alpha.kubernetes.io/pod",
        }
    }

    fn check_selinux(&mut self) {
        for options in self.settings(&["seLinuxOptions"]) {
            for key in ["type", "user", "role"] {
                let Some(value) = options.field(key).filter(|value| !value.text().is_empty())
                else {
                    continue;
                };
                if key != "type" || !self.allows(&SELINUX_TYPES, value.text()) {
                    self.forbid(
                        value,
                        format!("the SELinux {key} is {}", code(value.text())),
                        "remove it",
                    );
                }
            }
        }
    }

    fn check_sysctls(&mut self) {
        for sysctl in in_context(self.spec, &["sysctls"]).map_or(&[][..], Node::items) {
            if let Some(name) = sysctl.field("name")
                && !self.allows(&SAFE_SYSCTLS, name.text())
            {
                self.forbid(
                    name,
                    format!("the pod sets the sysctl {}", code(name.text())),
                    "remove it",
                );
            }
        }
    }

    fn allows(&self, allowed_since: &[(&str, u16)], value: &str) -> bool {
        allowed_since
            .iter()
            .any(|&(name, since)| name == value && since <= self.policy.minor)
    }

    fn check_user(&mut self) {
        if self.is_relaxed_by_user_namespace() {
            return;
        }
        for flag in self.settings(&["runAsNonRoot"]) {
            if flag.as_bool() == Some(false) {
                self.forbid(flag, "`runAsNonRoot` is false".to_owned(), "write `true`");
            }
        }
        for user in self.settings(&["runAsUser"]) {
            if user.as_i64() == Some(0) && self.policy.minor >= 23 {
                self.forbid(
                    user,
                    "`runAsUser` is 0".to_owned(),
                    "remove it, or name another user",
                );
            }
        }
    }

    /// Checks the four settings that `restricted` asks for, where the others only forbid.
    fn check_required_settings(&mut self) {
        let is_linux = self.is_held_to_linux_controls();
        let minor = self.policy.minor;
        if !self.is_relaxed_by_user_namespace() {
            self.require_of_pod(&["securityContext", "runAsNonRoot"], "runAsNonRoot: true");
        }
        if is_linux && minor >= 19 {
            self.require_of_pod(
                &["securityContext", "seccompProfile"],
                "seccompProfile: {type: RuntimeDefault}",
            );
        }
        for container in self.containers.clone() {
            if is_linux
                && minor >= 8
                && in_context(container, &["allowPrivilegeEscalation"]).is_none()
            {
                let keys = &["securityContext", "allowPrivilegeEscalation"];
                self.require_of_container(container, keys, "allowPrivilegeEscalation: false");
            }
            let dropped =
                in_context(container, &["capabilities", "drop"]).map_or(&[][..], Node::items);
            if is_linux
                && minor >= 22
                && !dropped.iter().any(|capability| capability.text() == "ALL")
            {
                let keys = &["securityContext", "capabilities", "drop"];
                self.require_of_container(container, keys, "capabilities: {drop: [ALL]}");
            }
        }
    }

    /// The pod may set this for all its containers, or each for itself.
    fn require_of_pod(&mut self, keys: &'static [&'static str], setting: &str) {
        let is_set_by = |holder: &Node| holder.at(keys).is_some_and(|value| !value.is_null());
        if !is_set_by(self.spec) && !self.containers.iter().all(|container| is_set_by(container)) {
            self.found.push(Breach {
                node: self.spec,
                missing: keys,
                problem: format!("the pod lacks `{setting}`"),
                remedy: "add that to the pod's `securityContext`".to_owned(),
            });
        }
    }

    fn require_of_container(
        &mut self,
        container: &'n Node,
        keys: &'static [&'static str],
        setting: &str,
    ) {
        self.found.push(Breach {
            node: container,
            missing: keys,
            problem: format!(
                "the container {} lacks `{setting}`",
                code(container.text_of("name"))
            ),
            remedy: "add that to the container's `securityContext`".to_owned(),
        });
    }
}
