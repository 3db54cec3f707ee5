//! Finds a login where `podman login` and `docker login` leave it.
//!
//! No error here may quote a configuration file or a helper's output, since both hold secrets.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use crdvet_base::image::{DOCKER_HUB, RegistryReference, canonical_registry, io_reason};
use crdvet_base::limits::TIMEOUTS_FOR_A_HELPER;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use serde_json::{Value, json};

use crate::container_config::{self, docker_folder, path_from_env, podman_folder};
use crate::process::{Process, ProcessOptions};

/// Docker keeps Docker Hub's login under this key.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// CI systems put the text of a `config.json` in this variable.
const INLINE_CONFIG_VARIABLE: &str = "DOCKER_AUTH_CONFIG";

/// A secret for a registry. It does not implement `Debug`, so that it cannot be printed by
/// accident.
pub enum Credential {
    Password {
        user: String,
        password: String,
    },
    /// An OAuth 2 refresh token, which the token service exchanges for a registry token.
    IdentityToken(String),
    /// What a token service would grant. It goes to the registry as it is.
    RegistryToken(String),
}

pub struct Login {
    pub credential: Credential,
    /// The name of the file or variable that gave the credential.
    pub source: String,
}

#[derive(Default)]
pub struct CredentialLookup {
    pub login: Option<Login>,
    /// Why a file or a helper was skipped. A public image needs no login, so this is shown only if
    /// the registry denies access.
    pub first_problem: Option<String>,
}

/// Searches the user's configurations in order, and stops at the first with a login for the image.
pub fn find(reference: &RegistryReference, timeout: Duration) -> CredentialLookup {
    let mut lookup = CredentialLookup::default();
    for source in config_sources() {
        let name = source.name();
        match source
            .read()
            .and_then(|text| from_config(&text, reference, timeout))
        {
            Ok(Some(credential)) => {
                lookup.login = Some(Login {
                    credential,
                    source: name,
                });
                break;
            }
            Ok(None) => {}
            Err(reason) => {
                if lookup.first_problem.is_none() {
                    lookup.first_problem = Some(format!("`{name}` was skipped: {reason}"));
                }
            }
        }
    }
    lookup
}

/// A place that holds a configuration in the format of Docker's `config.json`.
enum ConfigSource {
    File(PathBuf),
    /// The text of [`INLINE_CONFIG_VARIABLE`].
    Inline(String),
}

impl ConfigSource {
    fn name(&self) -> String {
        match self {
            Self::File(file) => file.display().to_string(),
            Self::Inline(_) => INLINE_CONFIG_VARIABLE.to_owned(),
        }
    }

    fn read(self) -> Result<String, String> {
        match self {
            Self::File(file) => {
                container_config::read_text(&file).map_err(|error| io_reason(&error))
            }
            Self::Inline(text) => Ok(text),
        }
    }
}

/// Lists the configurations, the one that takes precedence first.
fn config_sources() -> Vec<ConfigSource> {
    let mut sources = Vec::new();
    // A file that the user named is listed even if it is missing, so that this is reported.
    if let Some(file) = path_from_env("REGISTRY_AUTH_FILE") {
        sources.push(ConfigSource::File(file));
    }
    if let Ok(text) = env::var(INLINE_CONFIG_VARIABLE)
        && !text.trim().is_empty()
    {
        sources.push(ConfigSource::Inline(text));
    }
    for file in default_config_files() {
        if file.exists() {
            sources.push(ConfigSource::File(file));
        }
    }
    sources
}

/// Lists Podman's files and then Docker's. Docker's comes first if `DOCKER_CONFIG` names its
/// folder.
fn default_config_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    if let Some(folder) = podman_runtime_folder() {
        files.push(folder.join("auth.json"));
    }
    if let Some(folder) = podman_folder() {
        files.push(folder.join("auth.json"));
    }
    if let Some(folder) = docker_folder() {
        let file = folder.join("config.json");
        if path_from_env("DOCKER_CONFIG").is_some() {
            files.insert(0, file);
        } else {
            files.push(file);
        }
    }
    files
}

fn podman_runtime_folder() -> Option<PathBuf> {
    if let Some(folder) = path_from_env("XDG_RUNTIME_DIR") {
        return Some(folder.join("containers"));
    }
    // With no login session, as in a CI container, Podman uses a folder named after the user's id.
    let user_id = linux_user_id()?;
    Some(Path::new("/run/containers").join(user_id.to_string()))
}

#[cfg(target_os = "linux")]
fn linux_user_id() -> Option<u32> {
    use std::os::unix::fs::MetadataExt;
    Some(std::fs::metadata("/proc/self").ok()?.uid())
}

#[cfg(not(target_os = "linux"))]
fn linux_user_id() -> Option<u32> {
    None
}

/// A credential, or `None` if there is none for the image, or the reason why it cannot be read.
type CredentialResult = Result<Option<Credential>, String>;

/// Gets the image's credential from one configuration. An empty user and password count as none.
fn from_config(text: &str, reference: &RegistryReference, timeout: Duration) -> CredentialResult {
    let config: Value = serde_json::from_str(text).map_err(|error| {
        format!(
            "it is not JSON at line {}, column {}",
            error.line(),
            error.column()
        )
    })?;
    match choose_credential(&config, reference, timeout)? {
        Some(Credential::Password { user, password }) if user.is_empty() && password.is_empty() => {
            Ok(None)
        }
        credential => Ok(credential),
    }
}

/// Chooses among a configuration's three sections: `credHelpers`, `credsStore` and `auths`.
fn choose_credential(
    config: &Value,
    reference: &RegistryReference,
    timeout: Duration,
) -> CredentialResult {
    let host_key = if reference.registry == DOCKER_HUB {
        DOCKER_HUB_KEY
    } else {
        &reference.registry
    };
    let auth = best_entry(config, "auths", reference).unwrap_or(ConfigEntry {
        key: host_key,
        value: &Value::Null,
    });
    if let Some(token) = auth.value.get("registrytoken").and_then(non_empty_string) {
        return Ok(Some(Credential::RegistryToken(token.to_owned())));
    }
    let from_auths = from_auths_entry(&auth);

    if let Some(entry) = best_entry(config, "credHelpers", reference) {
        // An entry with an empty helper turns the store off for this registry.
        return match non_empty_string(entry.value) {
            Some(helper) => from_helper(helper, entry.key, timeout),
            None => from_auths,
        };
    }
    let Some(store) = config.get("credsStore").and_then(non_empty_string) else {
        return from_auths;
    };
    // Only Podman writes a key with a repository's path, and Podman does not use the store.
    let key_has_path = auth.key.trim_end_matches('/').contains('/') && !auth.key.contains("://");
    if key_has_path && !matches!(from_auths, Ok(None)) {
        return from_auths;
    }
    match from_helper(store, host_key, timeout) {
        Ok(None) if auth.key != host_key => from_helper(store, auth.key, timeout),
        // A configuration that is mounted into a container may name a store that is not there.
        Err(_) if matches!(from_auths, Ok(Some(_))) => from_auths,
        from_store => from_store,
    }
}

fn from_auths_entry(entry: &ConfigEntry<'_>) -> CredentialResult {
    // The `docker_credential` crate knows neither repository paths nor empty fields. It gets a
    // configuration with only this entry, and only the fields that are set.
    let key = entry.key;
    let mut fields = entry.value.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| non_empty_string(value).is_some());
    let config = json!({"auths": {key: fields}}).to_string();
    match docker_credential::get_credential_from_reader(config.as_bytes(), key) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(Some(Credential::Password { user, password }))
        }
        Ok(DockerCredential::IdentityToken(token)) => Ok(Some(Credential::IdentityToken(token))),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        Err(CredentialRetrievalError::CredentialMismatchError) => Err(format!(
            "the `auth` of `{key}` contradicts its `username` and `password`"
        )),
        Err(_) => Err(format!(
            "the `auth` of `{key}` is not `user:password` in base64"
        )),
    }
}

/// Runs `docker-credential-HELPER get`. The `docker_credential` crate can do so too, but would wait
/// for the helper for ever.
fn from_helper(helper: &str, key: &str, timeout: Duration) -> CredentialResult {
    let program = format!("docker-credential-{helper}");
    let options = ProcessOptions {
        time_limit: timeout * TIMEOUTS_FOR_A_HELPER,
        stdin: key,
        may_prompt: true,
    };
    let mut process = Process::start(Command::new(&program).arg("get"), &options)
        .map_err(|_| format!("`{program}` cannot be run"))?;
    let output = process.finish().map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => {
            format!("`{program}` {error} (a higher `--pull-timeout` gives it longer)")
        }
        _ => format!("`{program}` {error}"),
    })?;
    if output.status.success()
        && let Some(credential) = parse_helper_output(&output.stdout)
    {
        return Ok(Some(credential));
    }
    if String::from_utf8_lossy(&output.stdout).contains("credentials not found") {
        return Ok(None);
    }
    Err(format!("`{program}` failed"))
}

fn parse_helper_output(stdout: &[u8]) -> Option<Credential> {
    let reply: Value = serde_json::from_slice(stdout).ok()?;
    let user = reply.get("Username")?.as_str()?.to_owned();
    let secret = reply.get("Secret")?.as_str()?.to_owned();
    if user == "<token>" {
        return Some(Credential::IdentityToken(secret));
    }
    Some(Credential::Password {
        user,
        password: secret,
    })
}

fn non_empty_string(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// An entry of `auths` or `credHelpers`. Its key names a registry, and perhaps a path in it.
struct ConfigEntry<'a> {
    key: &'a str,
    value: &'a Value,
}

/// Returns the entry of a section whose key is most specific to the image. Of equals, the last
/// wins.
fn best_entry<'a>(
    config: &'a Value,
    section: &str,
    reference: &RegistryReference,
) -> Option<ConfigEntry<'a>> {
    let mut best = None;
    let mut best_specificity = Specificity::Url;
    for (key, value) in config.get(section)?.as_object()? {
        if let Some(specificity) = specificity(key, reference)
            && specificity >= best_specificity
        {
            best = Some(ConfigEntry { key, value });
            best_specificity = specificity;
        }
    }
    best
}

/// How closely a key names an image, from the loosest to the closest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Specificity {
    /// A URL names only a host. Its path is that of the API, as in `/v1/`.
    Url,
    Host,
    /// The key names the first so many bytes of the repository's path.
    Path(usize),
}

/// Returns how closely a key names the image, or `None` if it is for other images.
fn specificity(key: &str, reference: &RegistryReference) -> Option<Specificity> {
    let host_and_path = match key.split_once("://") {
        Some((_scheme, rest)) => rest,
        None => key,
    };
    let (host, path) = host_and_path.split_once('/').unwrap_or((host_and_path, ""));
    if canonical_registry(host) != reference.registry {
        return None;
    }
    if key.contains("://") {
        return Some(Specificity::Url);
    }
    let path = path.trim_end_matches('/');
    if path.is_empty() {
        return Some(Specificity::Host);
    }
    let rest = reference.repository.strip_prefix(path)?;
    if rest.is_empty() || rest.starts_with('/') {
        return Some(Specificity::Path(path.len()));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the user name, or the token, that the configuration has for the image.
    fn user(config: &Value, image: &str) -> Result<Option<String>, String> {
        let reference = RegistryReference::parse(image).unwrap();
        let credential = from_config(&config.to_string(), &reference, Duration::ZERO)?;
        Ok(credential.map(|credential| match credential {
            Credential::Password { user, .. } => user,
            Credential::IdentityToken(token) | Credential::RegistryToken(token) => token,
        }))
    }

    #[test]
    fn the_most_specific_path_wins() {
        let keys = [
            "quay.io/team/a",
            "quay.io",
            "quay.io/team",
            "http://old.example/v2/",
            DOCKER_HUB_KEY,
            "a.example/x",
        ];
        let auths: Value = keys
            .into_iter()
            .map(|key| (key, json!({"username": key, "password": "p"})))
            .collect();
        for (image, expected) in [
            ("quay.io/team/a", Some("quay.io/team/a")),
            ("quay.io/team/ab", Some("quay.io/team")),
            ("quay.io/teams/a", Some("quay.io")),
            ("old.example/a", Some("http://old.example/v2/")),
            ("team/a", Some(DOCKER_HUB_KEY)),
            ("a.example/y", None),
            ("quay.io:8443/team/a", None),
            ("quay.io.example/team/a", None),
        ] {
            assert_eq!(
                user(&json!({"auths": auths}), image).unwrap().as_deref(),
                expected,
                "{image}"
            );
        }
    }

    #[test]
    fn empty_fields_are_absent() {
        let config = json!({"auths": {"quay.io": {"auth": "bWU6cHc=", "identitytoken": ""}}, "credsStore": ""});
        assert_eq!(user(&config, "quay.io/a"), Ok(Some("me".to_owned())));
        assert_eq!(user(&config, "other.example/a"), Ok(None));
    }

    #[test]
    fn a_broken_entry_is_not_quoted() {
        let problem = user(
            &json!({"auths": {"quay.io": {"auth": "me:hunter2"}}}),
            "quay.io/a",
        )
        .unwrap_err();
        assert_eq!(
            problem,
            "the `auth` of `quay.io` is not `user:password` in base64"
        );
    }
}
