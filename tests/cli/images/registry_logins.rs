//! Tokens and credential helpers, and where a secret must not go. No run may print one: see
//! `Sandbox`.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::support::{Answer, Asked, BASIC_LOGIN, PASSWORD, Sandbox, StandIn, USER};

const DOCKER_CONFIG: &str = ".docker/config.json";

fn has_login(asked: &Asked) -> bool {
    asked.authorization == Some(format!("Basic {BASIC_LOGIN}"))
}

fn challenge(host: &str) -> Answer {
    Answer::status(
        401,
        &format!(r#"WWW-Authenticate: Bearer realm="http://{host}/token",service="test""#),
    )
}

/// A registry that is its own token service, and grants a token to those whom `admits` admits.
fn with_tokens(admits: fn(&Asked) -> bool) -> StandIn {
    StandIn::registry(move |asked| {
        if asked.path.starts_with("/token") {
            let token = json!({"token": "", "access_token": "granted"}).to_string();
            return Some(if admits(asked) {
                Answer::ok(token)
            } else {
                Answer::status(401, "")
            });
        }
        (asked.authorization.as_deref() != Some("Bearer granted")).then(|| challenge(&asked.host))
    })
}

/// A registry that wants the password, and then gives `answer`.
fn with_password(
    answer: impl Fn(&Asked) -> Option<Answer> + Send + Sync + 'static,
) -> (StandIn, Sandbox) {
    let refusal = || Some(Answer::status(401, "WWW-Authenticate: Basic realm=test"));
    let registry = StandIn::registry(move |asked| {
        if has_login(asked) {
            answer(asked)
        } else {
            refusal()
        }
    });
    let sandbox = Sandbox::new();
    sandbox.log_in(DOCKER_CONFIG, &registry.host);
    (registry, sandbox)
}

#[test]
fn an_anonymous_token_is_fetched_once() {
    let registry = with_tokens(|asked| asked.authorization.is_none());
    Sandbox::new().pulls(&registry.image(), "hello");
    let paths: Vec<_> = registry
        .requests()
        .into_iter()
        .map(|asked| asked.path)
        .collect();
    assert_eq!(
        paths[1],
        "/token?scope=repository%3Ateam%2Fwidget%3Apull&service=test"
    );
    assert_eq!(paths.len(), 6);
}

#[test]
fn a_password_buys_a_token() {
    let registry = with_tokens(has_login);
    let sandbox = Sandbox::new();
    sandbox.cannot_pull(&registry.image(), "without a login");
    sandbox.log_in(DOCKER_CONFIG, &registry.host);
    sandbox.pulls(&registry.image(), "hello");
}

#[test]
fn an_identity_token_is_posted() {
    let registry = with_tokens(|asked| {
        asked.path == "/token" && asked.body.ends_with(&format!("&refresh_token={PASSWORD}"))
    });
    let sandbox = Sandbox::new();
    sandbox.write(
        DOCKER_CONFIG,
        json!({"auths": {&registry.host: {"identitytoken": PASSWORD}}}).to_string(),
    );
    sandbox.pulls(&registry.image(), "hello");
}

#[test]
fn an_expired_token_is_renewed() {
    let granted = AtomicUsize::new(0);
    let registry = StandIn::registry(move |asked| {
        if asked.path.starts_with("/token") {
            return Some(Answer::ok(
                json!({"token": granted.fetch_add(1, Ordering::SeqCst).to_string()}).to_string(),
            ));
        }
        let has_expired =
            asked.path.contains("/blobs/") && asked.authorization.as_deref() == Some("Bearer 0");
        (asked.authorization.is_none() || has_expired).then(|| challenge(&asked.host))
    });
    Sandbox::new().pulls(&registry.image(), "hello");
}

#[test]
fn credential_helpers() {
    let registry = with_tokens(has_login);
    let sandbox = Sandbox::new();
    let login = json!({"Username": USER, "Secret": PASSWORD});
    sandbox.install(
        "docker-credential-good",
        &format!("test \"$(cat)\" = {} && echo '{login}'", registry.host),
    );
    sandbox.install(
        "docker-credential-bad",
        &format!("cat; echo {PASSWORD}; echo {PASSWORD} >&2; exit 1"),
    );
    sandbox.install(
        "docker-credential-empty",
        "cat; echo credentials not found in native keychain; exit 1",
    );
    sandbox.install("docker-credential-flood", &format!("exec yes {PASSWORD}"));
    sandbox.install("docker-credential-hang", "exec sleep 600");
    let configure = |config: serde_json::Value| sandbox.write(DOCKER_CONFIG, config.to_string());

    configure(json!({"credsStore": "good", "auths": {&registry.host: {}}}));
    sandbox.pulls(&registry.image(), "hello");
    configure(json!({"credsStore": "bad", "credHelpers": {&registry.host: "good"}}));
    sandbox.pulls(&registry.image(), "hello");
    for (store, cause) in [
        ("bad", "`docker-credential-bad` failed"),
        ("missing", "`docker-credential-missing` cannot be run"),
        ("empty", "without a login"),
        (
            "flood",
            "`docker-credential-flood` printed more than the limit",
        ),
    ] {
        configure(json!({"credsStore": store}));
        sandbox.cannot_pull(&registry.image(), cause);
    }
    configure(json!({"credsStore": "hang"}));
    sandbox.cannot_pull(
        &format!("{} --pull-timeout 1", registry.image()),
        "did not finish within 3 s",
    );
}

#[test]
fn a_broken_auth_file_matters_only_for_a_private_image() {
    let sandbox = Sandbox::new();
    sandbox.write(DOCKER_CONFIG, format!("{{\n{PASSWORD}"));
    sandbox.pulls(&with_tokens(|_| true).image(), "hello");
    sandbox.cannot_pull(
        &with_tokens(has_login).image(),
        "config.json` was skipped: it is not JSON at line 2",
    );
}

#[test]
fn an_auth_file_saved_on_windows() {
    let (registry, sandbox) = with_password(|_| None);
    let text = format!("\u{feff}{}\r\n", sandbox.read(DOCKER_CONFIG));
    for bytes in [
        text.clone().into_bytes(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        sandbox.write(DOCKER_CONFIG, bytes);
        sandbox.pulls(&registry.image(), "hello");
    }
}

#[test]
fn a_redirect_carries_no_login() {
    let storage = StandIn::registry(|_| None);
    // The same host name with another port, then another name.
    for host in [storage.host.clone(), storage.other_name()] {
        let (registry, sandbox) = with_password(move |asked| {
            Some(Answer::status(
                307,
                &format!("Location: http://{host}{}", asked.path),
            ))
        });
        sandbox.pulls(&registry.image(), "hello");
    }
    assert_eq!(
        storage
            .requests()
            .iter()
            .filter(|asked| asked.authorization.is_none())
            .count(),
        8
    );
}

#[test]
fn a_host_reached_by_a_redirect_cannot_ask_for_the_login() {
    let storage = StandIn::start(|asked| challenge(&asked.host));
    let location = format!("Location: http://{}/signed?key={PASSWORD}", storage.host);
    let (registry, sandbox) = with_password(move |_| Some(Answer::status(307, &location)));
    sandbox.cannot_pull(
        &registry.image(),
        &format!("{} denied access", storage.host),
    );
    assert_eq!(
        storage
            .requests()
            .iter()
            .map(|asked| &asked.authorization)
            .collect::<Vec<_>>(),
        [&None; 2]
    );
}

#[test]
fn a_host_reached_by_a_redirect_gets_a_token_of_its_own() {
    let redirect_to = |mirror: &StandIn| {
        let host = mirror.host.clone();
        move |asked: &Asked| {
            Some(Answer::status(
                307,
                &format!(
                    "Location: http://{host}{}",
                    asked.path.replace("team", "copy")
                ),
            ))
        }
    };
    let public =
        with_tokens(|asked| asked.authorization.is_none() && asked.path.contains("copy%2Fwidget"));
    let (registry, sandbox) = with_password(redirect_to(&public));
    sandbox.pulls(&registry.image(), "hello");
    assert!(!public.requests().iter().any(has_login));

    let private = with_tokens(has_login);
    let registry = StandIn::registry(redirect_to(&private));
    sandbox.log_in(DOCKER_CONFIG, &private.host);
    sandbox.pulls(&registry.image(), "hello");
    assert!(
        registry
            .requests()
            .iter()
            .all(|asked| asked.authorization.is_none())
    );
}

#[test]
fn a_challenges_scopes_are_kept() {
    let registry = StandIn::registry(|asked| {
        let scopes = "repository:proxy/widget:pull repository:team/widget:pull";
        let header = format!(r#"WWW-Authenticate: Bearer realm="/token",scope="{scopes}""#);
        if asked.path.starts_with("/token") {
            return Some(Answer::ok(r#"{"token": "granted"}"#));
        }
        if asked.authorization.is_none() {
            return Some(Answer::status(401, &header));
        }
        None
    });
    Sandbox::new().pulls(&registry.image(), "hello");
    let query = "scope=repository%3Aproxy%2Fwidget%3Apull&scope=repository%3Ateam%2Fwidget%3Apull";
    assert_eq!(registry.requests()[1].path, format!("/token?{query}"));
}

#[test]
fn the_store_wins_over_a_stale_entry() {
    let registry = with_tokens(has_login);
    let sandbox = Sandbox::new();
    let host = &registry.host;
    let login = json!({"Username": USER, "Secret": PASSWORD});
    sandbox.install(
        "docker-credential-good",
        &format!("cat >/dev/null; echo '{login}'"),
    );
    sandbox.install(
        "docker-credential-empty",
        "cat; echo credentials not found in native keychain; exit 1",
    );
    let stale = json!({"auth": "b2xkOm9sZA=="});
    let current = json!({"auth": BASIC_LOGIN});
    for config in [
        json!({"credsStore": "good", "auths": {host: stale}}),
        json!({"credsStore": "missing", "auths": {host: current}}),
        json!({"credsStore": "empty", "auths": {format!("{host}/team"): current}}),
        json!({"credsStore": "empty", "auths": {host: current}, "credHelpers": {host: ""}}),
    ] {
        sandbox.write(DOCKER_CONFIG, config.to_string());
        sandbox.pulls(&registry.image(), "hello");
    }
    sandbox.write(
        DOCKER_CONFIG,
        json!({"credsStore": "empty", "auths": {host: current}}).to_string(),
    );
    sandbox.cannot_pull(&registry.image(), "without a login");
}

#[test]
fn dockers_variable_wins_over_its_file() {
    let (registry, mut sandbox) = with_password(|_| None);
    let config = |host: &str, auth: &str| json!({"auths": {host: {"auth": auth}}}).to_string();
    sandbox.set(
        "DOCKER_AUTH_CONFIG",
        config("other.example", "b2xkOm9sZA=="),
    );
    sandbox.pulls(&registry.image(), "hello");
    sandbox.set("DOCKER_AUTH_CONFIG", config(&registry.host, "b2xkOm9sZA=="));
    sandbox.cannot_pull(
        &registry.image(),
        "with the login from `DOCKER_AUTH_CONFIG`",
    );
    sandbox.write(DOCKER_CONFIG, "{}");
    sandbox.set("DOCKER_AUTH_CONFIG", config(&registry.host, BASIC_LOGIN));
    sandbox.pulls(&registry.image(), "hello");
    sandbox.set("DOCKER_AUTH_CONFIG", PASSWORD);
    sandbox.cannot_pull(
        &registry.image(),
        "`DOCKER_AUTH_CONFIG` was skipped: it is not JSON",
    );
}

#[test]
fn a_registry_token_needs_no_token_service() {
    let registry = with_tokens(|_| false);
    let sandbox = Sandbox::new();
    sandbox.write(
        DOCKER_CONFIG,
        json!({"auths": {&registry.host: {"registrytoken": "granted"}}}).to_string(),
    );
    sandbox.pulls(&registry.image(), "hello");
    assert!(
        registry
            .requests()
            .iter()
            .all(|asked| !asked.path.starts_with("/token"))
    );
}

#[test]
fn a_named_token_host_gets_the_login() {
    let service = with_tokens(has_login);
    let realm = service.other_name();
    let host = service.other_name();
    let registry =
        StandIn::registry(move |asked| asked.authorization.is_none().then(|| challenge(&realm)));
    let sandbox = Sandbox::new();
    sandbox.log_in(DOCKER_CONFIG, &registry.host);
    let help = format!("pass `--token-host {host}`");
    sandbox.cannot_pull(
        &format!("{} --token-host localhost", registry.image()),
        &help,
    );
    sandbox.pulls(
        &format!("{} --token-host {}", registry.image(), host.to_uppercase()),
        "hello",
    );
}

#[test]
fn a_token_service_on_another_host_gets_no_login() {
    let service = with_tokens(has_login);
    let realm = service.other_name();
    let registry = StandIn::start(move |_| challenge(&realm));
    let sandbox = Sandbox::new();
    sandbox.log_in(DOCKER_CONFIG, &registry.host);
    sandbox.cannot_pull(
        &registry.image(),
        &format!("wants its login sent to http://{}", service.other_name()),
    );
    assert_eq!(
        service
            .requests()
            .iter()
            .map(|asked| &asked.authorization)
            .collect::<Vec<_>>(),
        [&None]
    );
}

#[test]
fn a_registrys_words_are_quoted_only_if_it_was_sent_no_secret() {
    let echo = |asked: &Asked| {
        let message = format!("\u{1b}[2Jyou sent {:?}", asked.authorization);
        Answer::Whole(
            409,
            String::new(),
            json!({"errors": [{"message": message}]})
                .to_string()
                .into_bytes(),
        )
    };
    Sandbox::new().cannot_pull(
        &StandIn::start(echo).image(),
        "answered 409 Conflict ( [2Jyou sent None)",
    );
    let (registry, sandbox) = with_password(move |asked| Some(echo(asked)));
    sandbox.cannot_pull(&registry.image(), "answered 409 Conflict");
}
