//! The URL of a repository in a registry, and whether it is reached with TLS.

use std::cell::RefCell;
use std::collections::VecDeque;

use crdvet_base::image::{DOCKER_HUB, ImageError, RegistryReference};
use reqwest::{StatusCode, Url};
use url::Origin;

use crate::http::{self, HttpError, Response};

pub struct Endpoint {
    /// The repository's URL, such as `https://quay.io/v2/example/widget/`.
    base: RefCell<Url>,
    /// The URLs to try next, in order, while the scheme of a loopback registry is still unknown.
    fallbacks: RefCell<VecDeque<Url>>,
}

impl Endpoint {
    pub fn new(reference: &RegistryReference, use_http: bool) -> Result<Self, ImageError> {
        let http_url = repository_url("http", reference)?;
        let https_url = repository_url("https", reference)?;
        let mut fallbacks = VecDeque::new();
        let base = if use_http {
            http_url
        } else if http::is_loopback(&http_url) {
            // A loopback registry is asked over HTTP first. If that seems wrong it is asked with
            // TLS, and if that is wrong too, over HTTP for good.
            fallbacks.extend([https_url, http_url.clone()]);
            http_url
        } else {
            https_url
        };
        Ok(Self {
            base: RefCell::new(base),
            fallbacks: RefCell::new(fallbacks),
        })
    }

    /// Returns the URL of a path in the repository, such as `manifests/v1`.
    pub fn url(&self, path: &str) -> Result<Url, ImageError> {
        self.base.borrow().join(path).map_err(ImageError::new)
    }

    pub fn origin(&self) -> Origin {
        self.base.borrow().origin()
    }

    pub fn has_other_scheme_to_try(&self) -> bool {
        !self.fallbacks.borrow().is_empty()
    }

    /// Moves on to the next scheme if a request's result suggests that this one is wrong, and
    /// returns whether it did. Any other result settles the scheme for the rest of the pull.
    pub fn switch_scheme_if_wrong(&self, result: &Result<Response, HttpError>) -> bool {
        let mut fallbacks = self.fallbacks.borrow_mut();
        if suggests_wrong_scheme(result)
            && let Some(next) = fallbacks.pop_front()
        {
            self.base.replace(next);
            return true;
        }
        fallbacks.clear();
        false
    }
}

fn repository_url(scheme: &str, reference: &RegistryReference) -> Result<Url, ImageError> {
    let host = if reference.registry == DOCKER_HUB {
        "registry-1.docker.io"
    } else {
        &reference.registry
    };
    let url = format!("{scheme}://{host}/v2/{}/", reference.repository);
    Url::parse(&url).map_err(|error| ImageError::new(format!("`{host}` is not a host: {error}")))
}

fn suggests_wrong_scheme(result: &Result<Response, HttpError>) -> bool {
    match result {
        // Go and nginx answer plain HTTP on a TLS port with 400.
        Ok(response) => {
            response.status == StatusCode::BAD_REQUEST && response.url.scheme() == "http"
        }
        // Other servers hang up, or send a TLS alert.
        Err(error) => error.suggests_wrong_scheme,
    }
}
