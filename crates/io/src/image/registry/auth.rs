//! Answers a registry's challenge: with a password, or with a token from its token service.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use docker_credential::DockerCredential;
use indicatif::ProgressBar;
use reqwest::header::{HeaderValue, WWW_AUTHENTICATE};
use reqwest::{StatusCode, Url};
use serde_json::Value;

use super::credentials::{self, Credential, Lookup};
use super::failure;
use super::http::{self, Http, Reply, Request};
use crate::image::reference::{Remote, canonical_registry};
use crate::image::{ImageError, PullOptions};

const TOKEN_BYTES: u64 = 1 << 20;

/// The login for one host.
pub struct Login<'a> {
    remote: Remote,
    options: &'a PullOptions,
    /// Filled at the first challenge: a helper can be slow, or ask for a passphrase.
    lookup: OnceCell<Lookup>,
    /// The token service that the login was kept from.
    withheld_from: RefCell<Option<Url>>,
}

impl<'a> Login<'a> {
    pub fn new(remote: Remote, options: &'a PullOptions) -> Self {
        Self {
            remote,
            options,
            lookup: OnceCell::new(),
            withheld_from: RefCell::default(),
        }
    }

    /// For the host that a redirect led to. It gets only a login of its own, and none in the clear.
    pub fn redirected_to(&self, url: &Url) -> Self {
        let mut remote = self.remote.clone();
        remote.registry = canonical_registry(&failure::host(url));
        if let Some(repository) = url
            .path()
            .strip_prefix("/v2/")
            .and_then(|path| path.rsplitn(3, '/').nth(2))
        {
            repository.clone_into(&mut remote.repository);
        }
        let lookup = if is_private_line(url) {
            OnceCell::new()
        } else {
            Lookup::default().into()
        };
        Self {
            lookup,
            ..Self::new(remote, self.options)
        }
    }

    fn lookup(&self) -> &Lookup {
        self.lookup
            .get_or_init(|| credentials::find(&self.remote, self.options.timeout))
    }

    /// The `Authorization` header that `refusal` asks for.
    pub async fn answer(
        &self,
        http: &Http<'_>,
        refusal: &Reply,
    ) -> Result<HeaderValue, ImageError> {
        let headers = refusal
            .headers
            .get_all(WWW_AUTHENTICATE)
            .iter()
            .filter_map(|header| header.to_str().ok());
        let challenges: Vec<Challenge> = headers.flat_map(parse_challenges).collect();
        let offered = |scheme: &str| {
            challenges
                .iter()
                .find(|challenge| challenge.scheme == scheme)
        };
        let credential = match &self.lookup().found {
            Some((Credential::RegistryToken(token), _)) => return secret_header("Bearer", token),
            Some((Credential::Login(login), _)) => Some(login),
            None => None,
        };
        match (offered("bearer"), credential) {
            (Some(challenge), _) => {
                self.fetch_token(http, &refusal.url, challenge, credential)
                    .await
            }
            (None, Some(DockerCredential::UsernamePassword(user, password)))
                if offered("basic").is_some() =>
            {
                basic(user, password)
            }
            (None, Some(_)) => Err(failure::at(
                &refusal.url,
                "asks for a kind of login that is not supported",
            )
            .with_help("pull with `-b docker` or `-b podman`")),
            (None, None) => Err(self.denied()),
        }
    }

    async fn fetch_token(
        &self,
        http: &Http<'_>,
        registry: &Url,
        challenge: &Challenge,
        mut credential: Option<&DockerCredential>,
    ) -> Result<HeaderValue, ImageError> {
        let realm = challenge
            .parameters
            .get("realm")
            .and_then(|realm| registry.join(realm).ok());
        let mut realm = realm
            .ok_or_else(|| failure::at(registry, "asks for a token but names no token service"))?;
        http::check_referral(registry, &realm, true)?;
        if credential.is_some() && !may_see_login(registry, &realm, &self.options.token_hosts) {
            self.withheld_from.replace(Some(realm.clone()));
            credential = None;
        }
        // A proxy may know the repository by another name, which only its challenge has.
        let own = format!("repository:{}:pull", self.remote.repository);
        let asked = challenge
            .parameters
            .get("scope")
            .into_iter()
            .flat_map(|scopes| scopes.split_whitespace());
        let scopes: Vec<_> = asked
            .filter(|scope| *scope != own)
            .chain([own.as_str()])
            .collect();
        let service = challenge
            .parameters
            .get("service")
            .map(|service| ("service", service.as_str()));
        let (mut authorization, mut form) = (None, None);
        if let Some(DockerCredential::IdentityToken(token)) = credential {
            let scopes = scopes.join(" ");
            let fields = [("scope", scopes.as_str())]
                .into_iter()
                .chain(service)
                .chain([
                    ("grant_type", "refresh_token"),
                    ("client_id", "crdvet"),
                    ("refresh_token", token),
                ]);
            let mut encoder = realm.clone();
            encoder.query_pairs_mut().clear().extend_pairs(fields);
            form = encoder.query().map(str::to_owned);
        } else {
            realm.query_pairs_mut().extend_pairs(
                scopes
                    .into_iter()
                    .map(|scope| ("scope", scope))
                    .chain(service),
            );
            if let Some(DockerCredential::UsernamePassword(user, password)) = credential {
                authorization = Some(basic(user, password)?);
            }
        }

        let progress = ProgressBar::hidden();
        let authorizations = authorization
            .map(|header| (realm.origin(), header))
            .into_iter()
            .collect();
        let request = Request {
            authorizations,
            form,
            ..Request::new(realm, TOKEN_BYTES, &progress)
        };
        let reply = http.send(&request).await.map_err(|failure| failure.error)?;
        match reply.status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Err(self.denied()),
            status if !status.is_success() => {
                return Err(
                    failure::status(&reply, credential.is_none()).context("no token was granted")
                );
            }
            _ => {}
        }
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let token = ["token", "access_token"]
            .iter()
            .filter_map(|key| body.get(key)?.as_str())
            .find(|token| !token.is_empty());
        secret_header(
            "Bearer",
            token.ok_or_else(|| failure::at(&reply.url, "answered with no token"))?,
        )
    }

    /// Registries give the same answer for a private repository and for one that does not exist.
    pub fn denied(&self) -> ImageError {
        let Remote {
            registry,
            repository,
            ..
        } = &self.remote;
        let log_in = format!("`docker login {registry}` or `podman login {registry}`");
        if let Some(service) = self.withheld_from.borrow().as_ref() {
            let (fault, remedy) = match is_private_line(service) {
                true => (
                    "is another site",
                    format!("pass `--token-host {}`", failure::host(service)),
                ),
                false => (
                    "has no TLS",
                    "pull with `-b docker` or `-b podman`".to_owned(),
                ),
            };
            let service = service.origin().ascii_serialization();
            return ImageError::new(format_args!(
                "{registry} wants its login sent to {service}, which {fault}"
            ))
            .with_help(format_args!("if you trust that service, {remedy}"));
        }
        match self
            .lookup
            .get()
            .map(|lookup| (&lookup.found, &lookup.problem))
        {
            Some((Some((_, origin)), _)) => ImageError::new(format_args!(
                "{registry} denied access to `{repository}` with the login from `{origin}`"
            ))
            .with_help(format_args!(
                "check the name, or log in again with {log_in}"
            )),
            Some((None, Some(problem))) => ImageError::new(format_args!(
                "{registry} wants a login for `{repository}`, and {problem}"
            ))
            .with_help(format_args!("fix that, or log in with {log_in}")),
            _ => ImageError::new(format_args!(
                "{registry} denied access to `{repository}` without a login"
            ))
            .with_help(format_args!("check the name, or log in with {log_in}")),
        }
    }
}

/// Whether nobody on the way can read what is sent there.
fn is_private_line(url: &Url) -> bool {
    url.scheme() == "https" || http::is_loopback(url)
}

/// A login is for the registry's host, and for the token hosts that the user named. Over TLS it is also for the
/// rest of its site, since Docker Hub, GitLab and others grant tokens on a sibling host.
fn may_see_login(registry: &Url, realm: &Url, token_hosts: &[String]) -> bool {
    /// The name that one owner has registered, by the public suffix list.
    fn site(url: &Url) -> Option<&str> {
        psl::domain_str(url.domain()?)
    }
    if is_private_line(realm) && token_hosts.contains(&failure::host(realm)) {
        return true;
    }
    let is_secure = |url: &Url| url.scheme() == "https";
    if registry.host() == realm.host() {
        return is_secure(realm) || !is_secure(registry);
    }
    is_secure(registry)
        && is_secure(realm)
        && site(registry).is_some()
        && site(registry) == site(realm)
}

fn basic(user: &str, password: &str) -> Result<HeaderValue, ImageError> {
    secret_header("Basic", &STANDARD.encode(format!("{user}:{password}")))
}

fn secret_header(scheme: &str, secret: &str) -> Result<HeaderValue, ImageError> {
    let mut header = HeaderValue::from_str(&format!("{scheme} {secret}"))
        .map_err(|_| ImageError::new("the registry's token cannot be sent in a header"))?;
    header.set_sensitive(true);
    Ok(header)
}

/// The scheme and the parameters' names are in lower case.
struct Challenge {
    scheme: String,
    parameters: BTreeMap<String, String>,
}

/// Reads `Bearer realm="…",service="…", Basic realm="…"` (RFC 9110, section 11.6.1).
fn parse_challenges(header: &str) -> Vec<Challenge> {
    let mut challenges: Vec<Challenge> = Vec::new();
    let mut rest = header;
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        if rest.is_empty() {
            return challenges;
        }
        let (name, after) = rest.split_at(rest.find([' ', '\t', ',', '=']).unwrap_or(rest.len()));
        let name = name.to_ascii_lowercase();
        rest = after.trim_start();
        let Some(after) = rest.strip_prefix('=') else {
            challenges.push(Challenge {
                scheme: name,
                parameters: BTreeMap::new(),
            });
            continue;
        };
        let value;
        (value, rest) = split_value(after.trim_start());
        if let Some(challenge) = challenges.last_mut() {
            challenge.parameters.insert(name, value);
        }
    }
}

fn split_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once(',').unwrap_or((text, ""));
        return (value.trim().to_owned(), rest);
    };
    let mut letters = quoted.chars();
    let mut value = String::new();
    while let Some(letter) = letters.next().filter(|letter| *letter != '"') {
        value.extend(if letter == '\\' {
            letters.next()
        } else {
            Some(letter)
        });
    }
    (value, letters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_challenges() {
        let header = r#"Basic realm="a \"b\"", BEARER Realm="https://a/t?x=1,2",service = plain ,scope="open"#;
        let read: Vec<_> = parse_challenges(header)
            .iter()
            .map(|found| format!("{} {:?}", found.scheme, found.parameters))
            .collect();
        let bearer =
            r#"bearer {"realm": "https://a/t?x=1,2", "scope": "open", "service": "plain"}"#;
        assert_eq!(read, [r#"basic {"realm": "a \"b\""}"#, bearer]);
    }

    #[test]
    fn a_login_stays_on_the_registrys_site() {
        for (registry, realm, expected) in [
            (
                "https://registry-1.docker.io",
                "https://auth.docker.io/token",
                true,
            ),
            (
                "https://registry.gitlab.com",
                "https://gitlab.com/jwt/auth",
                true,
            ),
            ("http://127.0.0.1:5000", "http://127.0.0.1:5001/token", true),
            (
                "https://registry.example",
                "http://registry.example/token",
                false,
            ),
            (
                "https://a.one.example",
                "https://a.other.example/token",
                false,
            ),
            ("http://a.one.example", "https://b.one.example/token", false),
            (
                "https://registry.one.co.uk",
                "https://auth.one.co.uk/token",
                true,
            ),
            ("https://one.co.uk", "https://other.co.uk/token", false),
            (
                "https://one.github.io",
                "https://other.github.io/token",
                false,
            ),
            (
                "https://1.dkr.ecr.us-east-1.amazonaws.com",
                "https://a.s3.amazonaws.com/token",
                false,
            ),
            (
                "https://registry.one.example",
                "https://tokens.example/token",
                true,
            ),
            (
                "https://registry.one.example",
                "https://tokens.example:8443/token",
                false,
            ),
            (
                "https://registry.one.example",
                "https://a.tokens.example/token",
                false,
            ),
            (
                "https://registry.one.example",
                "http://tokens.example/token",
                false,
            ),
            ("https://192.0.2.1", "https://198.51.2.1/token", false),
        ] {
            let (from, to) = (Url::parse(registry).unwrap(), Url::parse(realm).unwrap());
            assert_eq!(
                may_see_login(&from, &to, &["tokens.example".into()]),
                expected,
                "{registry} to {realm}"
            );
        }
    }
}
