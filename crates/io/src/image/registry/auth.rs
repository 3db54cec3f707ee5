//! Answers a registry's challenge, with a password or with a token from its token service.

use std::cell::{OnceCell, RefCell};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crdvet_base::image::{ImageError, RegistryReference, canonical_registry};
use reqwest::header::HeaderValue;
use reqwest::{StatusCode, Url};
use serde_json::Value;
use url::form_urlencoded;

use super::challenge::Challenge;
use super::credentials::{self, Credential, CredentialLookup};
use crate::http::{self, HttpError, Request, Response, host_and_port};
use crate::image::PullOptions;

const MAX_TOKEN_RESPONSE_BYTES: u64 = 1 << 20;

/// Logs in to one host.
pub struct Authenticator<'a> {
    reference: RegistryReference,
    options: &'a PullOptions,
    /// The user's login is looked up only at the first challenge, since a credential helper can be
    /// slow or ask for a passphrase.
    lookup: OnceCell<CredentialLookup>,
    /// The token service that was not trusted with the login, if there was one.
    untrusted_service: RefCell<Option<Url>>,
}

impl<'a> Authenticator<'a> {
    pub fn new(reference: RegistryReference, options: &'a PullOptions) -> Self {
        Self {
            reference,
            options,
            lookup: OnceCell::new(),
            untrusted_service: RefCell::default(),
        }
    }

    /// Returns an authenticator for the host that a redirect led to. That host gets only a login
    /// that is stored under its own name, and none over an insecure connection.
    pub fn for_redirect_target(&self, url: &Url) -> Self {
        let mut reference = self.reference.clone();
        reference.registry = canonical_registry(&host_and_port(url));
        // A registry's paths are `/v2/REPOSITORY/manifests/NAME` and `/v2/REPOSITORY/blobs/DIGEST`.
        if let Some(path) = url.path().strip_prefix("/v2/")
            && let Some(repository) = path.rsplitn(3, '/').nth(2)
        {
            reference.repository = repository.to_owned();
        }
        let mut authenticator = Self::new(reference, self.options);
        if !is_confidential(url) {
            authenticator.lookup = OnceCell::from(CredentialLookup::default());
        }
        authenticator
    }

    fn credential(&self) -> Option<&Credential> {
        let lookup = self
            .lookup
            .get_or_init(|| credentials::find(&self.reference, self.options.timeout));
        lookup.login.as_ref().map(|login| &login.credential)
    }

    /// Returns the `Authorization` header that answers a response with status 401.
    pub async fn answer(
        &self,
        client: &http::Client,
        response: &Response,
    ) -> Result<HeaderValue, ImageError> {
        let credential = self.credential();
        if let Some(Credential::RegistryToken(token)) = credential {
            return authorization_header("Bearer", token);
        }
        let challenges = Challenge::all_in(&response.headers);
        if let Some(bearer) = challenges
            .iter()
            .find(|challenge| challenge.scheme == "bearer")
        {
            let token = self
                .fetch_token(client, &response.url, bearer, credential)
                .await?;
            return authorization_header("Bearer", &token);
        }
        let offers_basic = challenges
            .iter()
            .any(|challenge| challenge.scheme == "basic");
        match credential {
            Some(Credential::Password { user, password }) if offers_basic => {
                basic_authorization(user, password)
            }
            Some(_) => {
                let error = HttpError::about_host(
                    &response.url,
                    "asks for a kind of login that is not supported",
                );
                Err(error
                    .with_help("pull with `-b docker` or `-b podman`")
                    .into())
            }
            None => Err(self.access_denied()),
        }
    }

    /// Asks the token service that a `Bearer` challenge names for a token to pull with.
    async fn fetch_token(
        &self,
        client: &http::Client,
        registry: &Url,
        challenge: &Challenge,
        mut credential: Option<&Credential>,
    ) -> Result<String, ImageError> {
        let service = token_service(registry, challenge)?;
        if credential.is_some() && !may_see_login(registry, &service, &self.options.token_hosts) {
            // The token is requested anonymously, which is enough for a public image.
            self.untrusted_service.replace(Some(service.clone()));
            credential = None;
        }

        let request = self.token_request(service, challenge, credential)?;
        let response = client.send(&request).await?;
        if matches!(
            response.status,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
        ) {
            return Err(self.access_denied());
        }
        if !response.status.is_success() {
            let sent_no_secret = credential.is_none();
            let error = ImageError::from(HttpError::from_status(&response, sent_no_secret));
            return Err(error.context("no token was granted"));
        }

        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        for key in ["token", "access_token"] {
            if let Some(token) = body.get(key).and_then(Value::as_str)
                && !token.is_empty()
            {
                return Ok(token.to_owned());
            }
        }
        Err(HttpError::about_host(&response.url, "answered with no token").into())
    }

    /// Builds the request for a token: an OAuth 2 POST for an identity token, and otherwise a GET.
    fn token_request(
        &self,
        service: Url,
        challenge: &Challenge,
        credential: Option<&Credential>,
    ) -> Result<Request<'static>, ImageError> {
        let scopes = self.scopes(challenge);
        let mut request = Request::new(service, MAX_TOKEN_RESPONSE_BYTES);

        if let Some(Credential::IdentityToken(token)) = credential {
            let mut form = form_urlencoded::Serializer::new(String::new());
            form.append_pair("scope", &scopes.join(" "));
            if let Some(service_name) = challenge.parameter("service") {
                form.append_pair("service", service_name);
            }
            form.append_pair("grant_type", "refresh_token");
            form.append_pair("client_id", "crdvet");
            form.append_pair("refresh_token", token);
            request.form = Some(form.finish());
            return Ok(request);
        }

        for scope in &scopes {
            request.url.query_pairs_mut().append_pair("scope", scope);
        }
        if let Some(service_name) = challenge.parameter("service") {
            request
                .url
                .query_pairs_mut()
                .append_pair("service", service_name);
        }
        if let Some(Credential::Password { user, password }) = credential {
            let header = basic_authorization(user, password)?;
            request.authorizations.insert(request.url.origin(), header);
        }
        Ok(request)
    }

    /// Returns the scopes to ask for: those in the challenge, and that of pulling the repository.
    ///
    /// A proxy may know the repository by another name, which only its challenge has.
    fn scopes(&self, challenge: &Challenge) -> Vec<String> {
        let pull_scope = format!("repository:{}:pull", self.reference.repository);
        let mut scopes = Vec::new();
        for scope in challenge
            .parameter("scope")
            .unwrap_or_default()
            .split_whitespace()
        {
            if scope != pull_scope {
                scopes.push(scope.to_owned());
            }
        }
        scopes.push(pull_scope);
        scopes
    }

    /// Explains why the registry denied access.
    ///
    /// Registries give the same answer for a private repository and for one that does not exist, so
    /// the help covers both.
    pub fn access_denied(&self) -> ImageError {
        let registry = &self.reference.registry;
        let repository = &self.reference.repository;
        if let Some(service) = self.untrusted_service.borrow().as_ref() {
            return login_was_withheld(registry, service);
        }
        let commands = format!("`docker login {registry}` or `podman login {registry}`");
        if let Some(lookup) = self.lookup.get() {
            if let Some(login) = &lookup.login {
                let source = &login.source;
                let message = format!(
                    "{registry} denied access to `{repository}` with the login from `{source}`"
                );
                return ImageError::new(message)
                    .with_help(format!("check the name, or log in again with {commands}"));
            }
            if let Some(problem) = &lookup.first_problem {
                let message = format!("{registry} wants a login for `{repository}`, and {problem}");
                return ImageError::new(message)
                    .with_help(format!("fix that, or log in with {commands}"));
            }
        }
        let message = format!("{registry} denied access to `{repository}` without a login");
        ImageError::new(message).with_help(format!("check the name, or log in with {commands}"))
    }
}

/// Returns the URL of the token service, which a challenge calls its realm.
fn token_service(registry: &Url, challenge: &Challenge) -> Result<Url, HttpError> {
    if let Some(realm) = challenge.parameter("realm")
        && let Ok(service) = registry.join(realm)
    {
        // A service without TLS may grant an anonymous token. `may_see_login` guards the login.
        let may_drop_tls = true;
        http::check_referral(registry, &service, may_drop_tls)?;
        return Ok(service);
    }
    Err(HttpError::about_host(
        registry,
        "asks for a token but names no token service",
    ))
}

fn login_was_withheld(registry: &str, service: &Url) -> ImageError {
    let origin = service.origin().ascii_serialization();
    let request = format!("{registry} wants its login sent to {origin}");
    if is_confidential(service) {
        let host = host_and_port(service);
        ImageError::new(format!("{request}, which is another site")).with_help(format!(
            "if you trust that service, pass `--token-host {host}`"
        ))
    } else {
        ImageError::new(format!("{request}, which has no TLS"))
            .with_help("if you trust that service, pull with `-b docker` or `-b podman`")
    }
}

fn has_tls(url: &Url) -> bool {
    url.scheme() == "https"
}

/// Whether nobody on the network can read what is sent to the URL.
fn is_confidential(url: &Url) -> bool {
    has_tls(url) || http::is_loopback(url)
}

/// Whether the registry's login may be sent to a token service.
///
/// It may go to the registry's own host, and to the hosts that the user named with `--token-host`.
/// Over TLS it may also go to the rest of the registry's site, since Docker Hub, GitLab and others
/// grant tokens on a sibling host.
fn may_see_login(registry: &Url, service: &Url, token_hosts: &[String]) -> bool {
    if is_confidential(service) && token_hosts.contains(&host_and_port(service)) {
        return true;
    }
    if registry.host() == service.host() {
        return has_tls(service) || !has_tls(registry);
    }
    let is_same_site = site(registry).is_some() && site(registry) == site(service);
    is_same_site && has_tls(registry) && has_tls(service)
}

/// Returns the domain that one owner has registered, according to the public suffix list.
fn site(url: &Url) -> Option<&str> {
    psl::domain_str(url.domain()?)
}

fn basic_authorization(user: &str, password: &str) -> Result<HeaderValue, ImageError> {
    authorization_header("Basic", &STANDARD.encode(format!("{user}:{password}")))
}

fn authorization_header(scheme: &str, secret: &str) -> Result<HeaderValue, ImageError> {
    let mut header = HeaderValue::from_str(&format!("{scheme} {secret}"))
        .map_err(|_| ImageError::new("the registry's token cannot be sent in a header"))?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use super::*;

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
            let from = Url::parse(registry).unwrap();
            let to = Url::parse(realm).unwrap();
            assert_eq!(
                may_see_login(&from, &to, &["tokens.example".into()]),
                expected,
                "{registry} to {realm}"
            );
        }
    }
}
