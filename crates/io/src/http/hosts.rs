//! Questions about a URL's host: whether it is this machine, has a proxy, or may be redirected to.

use std::env;
use std::net::IpAddr;

use reqwest::Url;

use super::HttpError;

/// Returns the host, with its port unless that is the scheme's default.
pub fn host_and_port(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    match url.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }
}

/// Returns the host if it is an IP address. An IPv4 address mapped into IPv6 is returned as IPv4.
fn ip_address(url: &Url) -> Option<IpAddr> {
    let host = url.host_str()?.trim_matches(['[', ']']);
    let address: IpAddr = host.parse().ok()?;
    Some(address.to_canonical())
}

pub fn is_loopback(url: &Url) -> bool {
    if let Some(domain) = url.domain()
        && (domain == "localhost" || domain.ends_with(".localhost"))
    {
        return true;
    }
    ip_address(url).is_some_and(|address| address.is_loopback())
}

/// Whether the host is this machine, or has a link-local address.
fn is_local(url: &Url) -> bool {
    if is_loopback(url) {
        return true;
    }
    match ip_address(url) {
        Some(IpAddr::V4(address)) => address.is_link_local() || address.is_unspecified(),
        Some(IpAddr::V6(address)) => address.is_unicast_link_local() || address.is_unspecified(),
        None => false,
    }
}

/// Fails unless the server at `from` may send the client on to `to`, by a redirect or by naming it
/// as its token service.
pub fn check_referral(from: &Url, to: &Url, may_drop_tls: bool) -> Result<(), HttpError> {
    let forbidden_place = if is_local(to) && !is_local(from) {
        "a loopback or link-local address"
    } else if from.scheme() == "https" && to.scheme() == "http" && !may_drop_tls {
        "a URL without TLS"
    } else if !matches!(to.scheme(), "http" | "https") {
        "a URL that is not HTTP"
    } else {
        return Ok(());
    };
    Err(HttpError::about_host(
        from,
        format!("referred to {forbidden_place}, which is not followed"),
    ))
}

/// Returns the name of the environment variable that may set a proxy for `url`.
///
/// Messages show this name and never the value, which may hold a password.
pub(super) fn proxy_variable(url: &Url) -> Option<String> {
    if is_loopback(url) {
        return None;
    }
    let for_scheme = format!("{}_proxy", url.scheme());
    let names = [
        for_scheme.to_uppercase(),
        for_scheme,
        "ALL_PROXY".to_owned(),
        "all_proxy".to_owned(),
    ];
    names
        .into_iter()
        .find(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        Url::parse(text).unwrap()
    }

    #[test]
    fn knows_loopback_hosts() {
        for host in ["localhost:5000", "k3d.localhost", "127.8.0.1", "[::1]:5000"] {
            assert!(is_loopback(&url(&format!("http://{host}"))), "{host}");
        }
        for host in [
            "localhost.example",
            "notlocalhost",
            "127.0.0.1.example",
            "192.0.2.1",
        ] {
            assert!(!is_loopback(&url(&format!("http://{host}"))), "{host}");
        }
    }

    #[test]
    fn a_referral_keeps_tls_and_stays_off_this_machine() {
        let allowed = |to: &str, plain| {
            check_referral(&url("https://registry.example"), &url(to), plain).is_ok()
        };
        assert!(allowed("https://cdn.example/a", false));
        assert!(allowed("http://cdn.example/a", true));
        assert!(!allowed("http://cdn.example/a", false));
        for to in [
            "https://localhost/a",
            "http://[::ffff:127.0.0.1]/a",
            "http://[fe80::1]/a",
            "file:///a",
        ] {
            assert!(!allowed(to, true), "{to}");
        }
    }
}
