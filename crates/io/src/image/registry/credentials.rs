//! Finds a login where `podman login` and `docker login` leave it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use serde_json::{Value, json};

use crate::child::{Child, Terms};
use crate::image::error::reason;
use crate::image::reference::{DOCKER_HUB, Remote, canonical_registry};
use crdvet_base::limits::TIMEOUTS_FOR_A_HELPER;

/// Docker keeps Docker Hub's login under this name.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// Holds what `config.json` would, as CI systems set it.
const AUTH_VARIABLE: &str = "DOCKER_AUTH_CONFIG";

/// Not `Debug`, so that it cannot be printed by accident.
pub enum Credential {
    Login(DockerCredential),
    /// What a token service would grant. It goes to the registry as it is.
    RegistryToken(String),
}

#[derive(Default)]
pub struct Lookup {
    /// The login, and the file or variable that gave it.
    pub found: Option<(Credential, String)>,
    /// Why a file or helper was skipped. A public image needs neither, so this waits for a refusal.
    pub problem: Option<String>,
}

/// The first configuration that has a login for the repository wins.
pub fn find(remote: &Remote, timeout: Duration) -> Lookup {
    let read = |file: PathBuf| {
        (
            file.display().to_string(),
            read_text(&file).map_err(|error| reason(&error)),
        )
    };
    let named = variable("REGISTRY_AUTH_FILE").map(read);
    let inline = env::var(AUTH_VARIABLE)
        .ok()
        .filter(|text| !text.trim().is_empty());
    let inline = inline.map(|text| (AUTH_VARIABLE.to_owned(), Ok(text)));
    let usual = auth_files().filter(|file| file.exists()).map(read);
    let mut lookup = Lookup::default();
    for (name, text) in named.into_iter().chain(inline).chain(usual) {
        match text.and_then(|text| from_config(&text, remote, timeout)) {
            Ok(Some(credential)) => {
                return Lookup {
                    found: Some((credential, name)),
                    ..lookup
                };
            }
            Ok(None) => {}
            Err(why) => {
                lookup
                    .problem
                    .get_or_insert(format!("`{name}` was skipped: {why}"));
            }
        }
    }
    lookup
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

pub fn podman_folder() -> Option<PathBuf> {
    Some(
        variable("XDG_CONFIG_HOME")
            .or_else(|| Some(env::home_dir()?.join(".config")))?
            .join("containers"),
    )
}

pub fn docker_folder() -> Option<PathBuf> {
    variable("DOCKER_CONFIG").or_else(|| Some(env::home_dir()?.join(".docker")))
}

fn auth_files() -> impl Iterator<Item = PathBuf> {
    let docker = docker_folder().map(|folder| folder.join("config.json"));
    let (docker_first, docker_last) = if variable("DOCKER_CONFIG").is_some() {
        (docker, None)
    } else {
        (None, docker)
    };
    let runtime = variable("XDG_RUNTIME_DIR")
        .map(|folder| folder.join("containers"))
        .or_else(runtime_fallback);
    let podman = [runtime, podman_folder()]
        .into_iter()
        .flatten()
        .map(|folder| folder.join("auth.json"));
    docker_first.into_iter().chain(podman).chain(docker_last)
}

/// Where Podman logs in when there is no login session, as in a CI container.
#[cfg(target_os = "linux")]
fn runtime_fallback() -> Option<PathBuf> {
    use std::os::unix::fs::MetadataExt;
    Some(format!("/run/containers/{}", fs::metadata("/proc/self").ok()?.uid()).into())
}

#[cfg(not(target_os = "linux"))]
fn runtime_fallback() -> Option<PathBuf> {
    None
}

pub fn read_text(file: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(file)?).0.into_owned())
}

/// An error never quotes the file or a helper's output.
fn from_config(
    text: &str,
    remote: &Remote,
    timeout: Duration,
) -> Result<Option<Credential>, String> {
    let config: Value = serde_json::from_str(text).map_err(|error| {
        format!(
            "it is not JSON at line {}, column {}",
            error.line(),
            error.column()
        )
    })?;
    let host_key = if remote.registry == DOCKER_HUB {
        DOCKER_HUB_KEY
    } else {
        &remote.registry
    };
    let entry_in = |section: &str| best_entry(config.get(section)?, remote);
    let (key, entry) = entry_in("auths").unwrap_or((host_key, &Value::Null));
    if let Some(token) = entry.get("registrytoken").and_then(filled) {
        return Ok(Some(Credential::RegistryToken(token.to_owned())));
    }
    let written = from_entry(key, entry);
    // Only Podman writes a key with a path, and it knows nothing of the store.
    let is_podmans =
        key.trim_end_matches('/').contains('/') && !key.contains("://") && written != Ok(None);
    let store = config
        .get("credsStore")
        .and_then(filled)
        .filter(|_| !is_podmans);
    let login = match (
        entry_in("credHelpers").map(|(key, helper)| (key, filled(helper))),
        store,
    ) {
        (Some((key, Some(helper))), _) => from_helper(helper, key, timeout),
        (None, Some(store)) => match from_helper(store, host_key, timeout) {
            Ok(None) if key != host_key => from_helper(store, key, timeout),
            // A configuration that is mounted into a container names a store that is not there.
            Err(_) if matches!(written, Ok(Some(_))) => written,
            stored => stored,
        },
        _ => written,
    };
    let is_empty = |it: &DockerCredential| {
        *it == DockerCredential::UsernamePassword(String::new(), String::new())
    };
    Ok(login?
        .filter(|login| !is_empty(login))
        .map(Credential::Login))
}

fn from_entry(key: &str, entry: &Value) -> Result<Option<DockerCredential>, String> {
    // `docker_credential` knows neither repository paths nor empty fields, so it gets only what applies.
    let mut fields = entry.as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| filled(value).is_some());
    let reduced = json!({"auths": {key: fields}}).to_string();
    match docker_credential::get_credential_from_reader(reduced.as_bytes(), key) {
        Ok(credential) => Ok(Some(credential)),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        Err(CredentialRetrievalError::CredentialMismatchError) => Err(format!(
            "the `auth` of `{key}` contradicts its `username` and `password`"
        )),
        Err(_) => Err(format!(
            "the `auth` of `{key}` is not `user:password` in base64"
        )),
    }
}

/// `docker_credential` would wait for a helper for ever.
fn from_helper(
    helper: &str,
    key: &str,
    timeout: Duration,
) -> Result<Option<DockerCredential>, String> {
    let program = format!("docker-credential-{helper}");
    let terms = Terms {
        time: timeout * TIMEOUTS_FOR_A_HELPER,
        input: key,
        may_prompt: true,
    };
    let mut child = Child::start(Command::new(&program).arg("get"), &terms)
        .map_err(|_| format!("`{program}` cannot be run"))?;
    let (status, output) = child.finish().map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => {
            format!("`{program}` {error} (a higher `--pull-timeout` gives it longer)")
        }
        _ => format!("`{program}` {error}"),
    })?;
    let reply: Value = serde_json::from_slice(&output).unwrap_or_default();
    let field = |name| reply.get(name)?.as_str().filter(|_| status.success());
    match field("Username").zip(field("Secret")) {
        Some(("<token>", token)) => Ok(Some(DockerCredential::IdentityToken(token.to_owned()))),
        Some((user, secret)) => Ok(Some(DockerCredential::UsernamePassword(
            user.to_owned(),
            secret.to_owned(),
        ))),
        None if String::from_utf8_lossy(&output).contains("credentials not found") => Ok(None),
        None => Err(format!("`{program}` failed")),
    }
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The entry whose key names the longest part of the repository's path.
fn best_entry<'a>(entries: &'a Value, remote: &Remote) -> Option<(&'a str, &'a Value)> {
    let specificity = |key: &str| {
        // A key that is a URL names a host: its path is the API's, as in `/v1/`.
        let (is_url, key) = key
            .split_once("://")
            .map_or((false, key), |(_, rest)| (true, rest));
        let (host, path) = key.split_once('/').unwrap_or((key, ""));
        let path = if is_url {
            ""
        } else {
            path.trim_end_matches('/')
        };
        let covers =
            path.is_empty() || format!("{}/", remote.repository).starts_with(&format!("{path}/"));
        (covers && canonical_registry(host) == remote.registry).then_some((path.len(), !is_url))
    };
    let ranked = entries
        .as_object()?
        .iter()
        .filter_map(|(key, entry)| Some((specificity(key)?, key, entry)));
    ranked
        .max_by_key(|(rank, ..)| *rank)
        .map(|(_, key, entry)| (key.as_str(), entry))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(config: &Value, image: &str) -> Result<Option<String>, String> {
        Ok(from_config(
            &config.to_string(),
            &Remote::parse(image).unwrap(),
            Duration::ZERO,
        )?
        .map(|credential| match credential {
            Credential::Login(
                DockerCredential::UsernamePassword(user, _) | DockerCredential::IdentityToken(user),
            )
            | Credential::RegistryToken(user) => user,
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
