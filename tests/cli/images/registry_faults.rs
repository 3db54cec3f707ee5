//! Registries that are dead, busy, slow or lying.

use std::net::TcpListener;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use serde_json::json;

use super::support::{Answer, Sandbox, StandIn, TestImage, descriptor, digest};

fn serve(image: TestImage) -> StandIn {
    StandIn::start(move |asked| Answer::from(&image, asked))
}

/// A registry with a fault in its answer for the first layer.
fn with_layer(answer: impl Fn(usize) -> Option<Answer> + Send + Sync + 'static) -> StandIn {
    let layer = TestImage::greeting("hello").layer_digest(0);
    StandIn::registry(move |asked| {
        asked
            .path
            .ends_with(&layer)
            .then(|| answer(asked.earlier))?
    })
}

#[test]
fn a_dead_registry() {
    // A port that is in use for a connection stays ours, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connection = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let host = connection.local_addr().unwrap();
    Sandbox::new().cannot_pull(
        &format!("{host}/a:v1"),
        &format!("cannot connect to {host}: connection refused"),
    );
}

#[test]
fn a_busy_registry_is_tried_again() {
    let registry = StandIn::registry(|asked| {
        [429, 503, 500]
            .get(asked.earlier)
            .map(|status| Answer::status(*status, "Retry-After: 0"))
    });
    Sandbox::new().pulls(&registry.image(), "hello");
    let registry = with_layer(|earlier| {
        (earlier == 0).then_some(Answer::Cut("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n1"))
    });
    Sandbox::new().pulls(&registry.image(), "hello");
}

#[test]
fn a_dropped_connection_is_not_taken_for_tls() {
    let registry = StandIn::registry(|asked| (asked.earlier == 0).then_some(Answer::Cut("")));
    Sandbox::new().pulls(&registry.image(), "hello");
}

#[test]
fn retries_are_bounded() {
    for (status, header, attempts, cause) in [
        (502, "Retry-After: 0", 4, "answered 502 Bad Gateway"),
        (429, "Retry-After: 3600", 1, "rate limit"),
        (418, "", 1, "answered 418"),
    ] {
        let registry = StandIn::start(move |_| Answer::status(status, header));
        Sandbox::new().cannot_pull(&registry.image(), cause);
        assert_eq!(registry.requests().len(), attempts);
    }
}

#[test]
fn silence_before_the_answer_times_out() {
    let registry = StandIn::start(|_| Answer::Stall(""));
    Sandbox::new().cannot_pull(
        &format!("{} --pull-timeout 1", registry.image()),
        "sent nothing for 1 s",
    );
}

#[test]
fn silence_in_a_layer_times_out() {
    let registry = with_layer(|_| {
        Some(Answer::Stall(
            "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n1",
        ))
    });
    Sandbox::new().cannot_pull(
        &format!("{} --pull-timeout 1", registry.image()),
        "sent nothing for 1 s",
    );
}

#[test]
fn an_endless_answer_is_cut_off() {
    let registry = StandIn::start(|_| Answer::Endless(1 << 20));
    Sandbox::new().cannot_pull(
        &registry.image(),
        "the manifest is larger than the limit of 4 MiB",
    );
    let registry = with_layer(|_| Some(Answer::Endless(1 << 10)));
    Sandbox::new().cannot_pull(
        &registry.image(),
        "layer 1 of 2 is corrupt: its size is not",
    );
}

#[test]
fn manifest_size_on_both_sides() {
    let padded = |size: usize| {
        let mut manifest = TestImage::greeting("hello").manifest();
        manifest.resize(size, b' ');
        StandIn::registry(move |asked| {
            asked
                .path
                .ends_with("/v1")
                .then(|| Answer::ok(manifest.clone()))
        })
    };
    Sandbox::new().pulls(&padded(4 << 20).image(), "hello");
    Sandbox::new().cannot_pull(&padded((4 << 20) + 1).image(), "limit of 4 MiB");
}

#[test]
fn an_image_past_a_limit_is_not_downloaded() {
    for (pointer, size, cause) in [
        (
            "/layers/0/size",
            128 << 20,
            "its layers take 129 MiB, past the limit of 128 MiB",
        ),
        (
            "/config/size",
            (4 << 20) + 1,
            "configuration is larger than the limit of 4 MiB",
        ),
    ] {
        let mut image = TestImage::greeting("hello");
        *image.root.pointer_mut(pointer).unwrap() = json!(size);
        let registry = serve(image);
        Sandbox::new().cannot_pull(&registry.image(), cause);
        assert_eq!(registry.requests().len(), 1);
    }
}

#[test]
fn nested_indexes_on_both_sides() {
    let nested = |depth| {
        (0..depth).fold(TestImage::greeting("hello"), |inner, _| {
            TestImage::index(&[("linux/amd64", inner)])
        })
    };
    Sandbox::new().pulls(&serve(nested(32)).image(), "hello");
    Sandbox::new().cannot_pull(&serve(nested(33)).image(), "limit of 32 manifests");
}

#[test]
fn every_digest_is_verified() {
    let image = TestImage::index(&[("linux/amd64", TestImage::greeting("hello"))]);
    for target in image.contents().into_keys() {
        let mut contents = image.contents();
        let bytes = contents.get_mut(&target).unwrap();
        // In JSON this leaves the document well formed.
        let at = bytes
            .windows(9)
            .position(|word| word == b"mediaType")
            .unwrap_or(4);
        bytes[at] ^= 0x20;
        let registry = StandIn::start(move |asked| {
            Answer::ok(contents[asked.path.rsplit('/').next().unwrap()].clone())
        });
        let name = format!("{}@{}", registry.image(), digest(&image.manifest()));
        Sandbox::new()
            .cannot_pull(&name, "is corrupt: its digest is")
            .says(&format!("not {}", &target[..19]));
    }
    let header = format!("Docker-Content-Digest: {}\r\n", digest(b"other"));
    let registry = StandIn::start(move |_| Answer::Whole(200, header.clone(), image.manifest()));
    Sandbox::new().cannot_pull(&registry.image(), "the manifest is corrupt");
}

#[test]
fn what_is_no_image_is_named() {
    let website = StandIn::start(|_| Answer::ok("<html>"));
    Sandbox::new().cannot_pull(&website.image(), "the manifest is not JSON");
    let mut image = TestImage::greeting("hello");
    image.root["layers"][1] = descriptor("text/plain", b"no tar");
    image.blobs.insert(digest(b"no tar"), b"no tar".to_vec());
    Sandbox::new().cannot_pull(
        &serve(image).image(),
        "layer 2 of 2: it is corrupt, or not a tar archive",
    );
}

#[test]
fn a_redirect_loop_ends() {
    let registry = StandIn::start(|_| Answer::status(302, "Location: /again"));
    Sandbox::new().cannot_pull(&registry.image(), "redirected more than 10 times");
}

#[test]
fn a_foreign_layer_is_not_fetched() {
    let elsewhere = StandIn::registry(|_| None);
    let mut image = TestImage::greeting("hello");
    let layer = image.layer_digest(0);
    image.root["layers"][0]["urls"] = json!([format!("http://{}/{layer}", elsewhere.host)]);
    image.blobs.remove(&layer);
    Sandbox::new()
        .cannot_pull(&serve(image).image(), "lacks layer 1 of 2")
        .says("not followed");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn layers_are_fetched_side_by_side() {
    let waiting = Mutex::new(0);
    let arrival = Condvar::new();
    // No blob is sent until all three have been asked for.
    let registry = StandIn::registry(move |asked| {
        asked.path.contains("/blobs/").then_some(())?;
        let mut waiting = waiting.lock().unwrap();
        *waiting += 1;
        arrival.notify_all();
        let wait =
            arrival.wait_timeout_while(waiting, Duration::from_secs(15), |waiting| *waiting < 3);
        wait.unwrap().1.timed_out().then(|| Answer::status(409, ""))
    });
    Sandbox::new().pulls(&registry.image(), "hello");
}

#[test]
fn loopback_needs_neither_system_roots_nor_the_proxy() {
    let registry = StandIn::registry(|_| None);
    let proxy = StandIn::start(|_| Answer::status(403, ""));
    let mut sandbox = Sandbox::new();
    // Loading an empty set of roots is an error, so a pull that works has not loaded them.
    sandbox.set("SSL_CERT_DIR", "missing");
    sandbox.set("HTTP_PROXY", format!("http://{}", proxy.host));
    sandbox.pulls(&registry.image(), "hello");
    assert_eq!((registry.requests().len(), proxy.requests().len()), (4, 0));
}

#[test]
fn another_host_is_reached_through_the_proxy() {
    let proxy = StandIn::registry(|_| None);
    let mut sandbox = Sandbox::new();
    sandbox.set("http_proxy", format!("http://{}", proxy.host));
    for flag in ["--use-http", "--skip-tls", "-s"] {
        sandbox.pulls(&format!("registry.invalid/widget:v1 {flag}"), "hello");
    }
    assert_eq!(
        proxy.requests()[0].path,
        "http://registry.invalid/v2/widget/manifests/v1"
    );

    let proxy = StandIn::start(|_| Answer::status(407, ""));
    sandbox.set(
        "HTTPS_PROXY",
        format!("http://robot:{}@{}", super::support::PASSWORD, proxy.host),
    );
    sandbox.cannot_pull(
        "registry.invalid/widget:v1 --skip-tls-verify",
        "the proxy in `HTTPS_PROXY`",
    );
    assert_eq!(proxy.requests()[0].path, "registry.invalid:443");
}

#[test]
fn a_host_without_tls_is_named() {
    let plain = StandIn::registry(|_| None);
    let location = format!("Location: https://{}/", plain.host);
    let registry = StandIn::start(move |_| Answer::status(307, &location));
    Sandbox::new()
        .cannot_pull(
            &format!("{} --skip-tls-verify", registry.image()),
            "does not speak TLS",
        )
        .says("--use-http");
}

#[test]
fn retry_after_may_be_a_date() {
    let busy_until = |time: &str| {
        let headers = format!(
            "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\nRetry-After: Sun, 06 Nov 1994 {time} GMT"
        );
        StandIn::registry(move |asked| {
            (asked.earlier == 0 && asked.path.ends_with("v1"))
                .then(|| Answer::status(429, &headers))
        })
    };
    for time in ["08:49:38", "08:00:00"] {
        Sandbox::new().pulls(&busy_until(time).image(), "hello");
    }
    Sandbox::new().cannot_pull(&busy_until("08:49:48").image(), "429");
}
