//! `--crds` with URLs, archives and images.

use serde_json::Value;

use super::site::cache_entries;
use super::{CRD, NONE, TYPO, findings, with_lamps};
use crate::images::support::{Answer, PASSWORD, StandIn, TestImage, digest, gzip, tar};

fn chart(path: &str, text: impl AsRef<[u8]>) -> Vec<u8> {
    gzip(&tar(&[
        ("lamp/Chart.yaml", &b"name: lamp"[..]),
        (&format!("lamp/{path}"), text.as_ref()),
    ]))
}

#[test]
fn a_url_is_named_without_its_query_and_serves_an_offline_run() {
    let server = StandIn::start(|_| Answer::ok(CRD));
    let sandbox = with_lamps();
    let url = format!("http://{}/install.yaml", server.host);
    let crds = format!("--crds {url}?token={PASSWORD}");
    sandbox
        .crdvet(&format!("lint good.yaml {crds} --offline"))
        .exits(2)
        .says("is not in the cache");
    let pin = format!("to pin it, add `@{}`", digest(CRD.as_bytes()));
    sandbox
        .crdvet(&format!("lint bad.yaml {crds}"))
        .exits(1)
        .says(&format!("{url}:17"))
        .says(&pin);
    assert_eq!(
        findings(&sandbox, &format!("good.yaml {crds} --offline")),
        NONE
    );
    assert_eq!(
        findings(&sandbox, &format!("bad.yaml {crds} --offline")),
        TYPO
    );
    sandbox
        .crdvet(&format!(
            "lint good.yaml {crds} --offline --cache-dir other"
        ))
        .exits(2);
    assert_eq!(server.requests().len(), 1);
    assert!(
        !std::fs::read_to_string(&cache_entries(&sandbox)[0])
            .unwrap()
            .contains(PASSWORD)
    );
}

#[test]
fn a_pinned_url_is_verified_and_never_asked_again() {
    let server = StandIn::start(|_| Answer::ok(CRD));
    let sandbox = with_lamps();
    let pinned = |text: &str| {
        format!(
            "bad.yaml --crds http://{}/a@{}",
            server.host,
            digest(text.as_bytes())
        )
    };
    assert_eq!(findings(&sandbox, &pinned(CRD)), TYPO);
    assert_eq!(
        findings(&sandbox, &format!("{} --refresh", pinned(CRD))),
        TYPO
    );
    assert_eq!(server.requests().len(), 1);
    sandbox
        .crdvet(&format!("lint {}", pinned("other")))
        .exits(2)
        .says("does not have the digest that pins it");
    assert_eq!(cache_entries(&sandbox).len(), 1);
}

#[test]
fn a_download_that_fails_names_its_cause() {
    let server = StandIn::start(|asked| match &*asked.path {
        "/page" => Answer::ok("\n<!DOCTYPE html><p>kind: CustomResourceDefinition"),
        "/empty" => Answer::ok(""),
        "/broken" => Answer::ok(format!("{CRD}  a: [")),
        "/chart.tgz" => Answer::ok("no archive"),
        "/private" => Answer::status(401, "WWW-Authenticate: Basic realm=test"),
        "/loop" => Answer::status(302, "Location: /loop"),
        "/large" => Answer::Stall("HTTP/1.1 200 OK\r\nContent-Length: 134217729\r\n\r\n"),
        "/silent" => Answer::Stall("HTTP/1.1 200 OK\r\nContent-Length: 134217728\r\n\r\n"),
        _ => Answer::status(404, ""),
    });
    let sandbox = with_lamps();
    sandbox.log_in(".docker/config.json", &server.host);
    for (path, cause) in [
        ("page", "this is a web page"),
        ("empty", "there is no CRD in"),
        ("broken", "cannot read the CRDs in"),
        ("chart.tgz", "cannot unpack"),
        ("private", "answered 401"),
        ("loop", "redirected more than 10 times"),
        ("large", "larger than the limit of 128 MiB"),
        ("silent --pull-timeout 1", "sent nothing for 1 s"),
        ("gone", "has no such file"),
    ] {
        sandbox
            .crdvet(&format!(
                "lint good.yaml --crds http://{}/{path}",
                server.host
            ))
            .exits(2)
            .says(cause);
    }
    assert!(
        server
            .requests()
            .iter()
            .all(|asked| asked.authorization.is_none())
    );
    assert_eq!(
        cache_entries(&sandbox).len(),
        1,
        "only the 404 is remembered"
    );
}

#[test]
fn a_cache_that_cannot_be_written_is_a_note() {
    let server = StandIn::start(|_| Answer::ok(CRD));
    let sandbox = with_lamps();
    let line = format!(
        "lint good.yaml --crds http://{}/a --cache-dir bad.yaml",
        server.host
    );
    sandbox
        .crdvet(&line)
        .exits(0)
        .says("downloads are not cached in `bad.yaml`");
}

#[test]
fn a_chart_gives_its_crds_wherever_it_keeps_them() {
    let labelled = CRD.replace(
        "spec:\n  group",
        "  labels:\n    {{- include \"labels\" . | nindent 4 }}\nspec:\n  group",
    );
    let template = format!("{{{{- if .Values.crds }}}}\n{labelled}{{{{- end }}}}\n");
    let sandbox = with_lamps();
    for (archive, place) in [
        (
            chart("crds/lamp.yaml", CRD),
            "lamp.tgz/lamp/crds/lamp.yaml:17",
        ),
        (
            chart("charts/a.tgz", chart("crds/lamp.yaml", CRD)),
            "charts/a.tgz/lamp/crds/lamp.yaml:17",
        ),
        (
            chart("templates/lamp.yaml", template.replace('\n', "\r\n")),
            "lamp/templates/lamp.yaml:20",
        ),
    ] {
        sandbox.write("lamp.tgz", &archive);
        sandbox
            .crdvet("lint bad.yaml --crds lamp.tgz")
            .exits(1)
            .says(place);
        let server = StandIn::start(move |asked| match &*asked.path {
            "/latest" => Answer::status(302, "Location: /stored"),
            _ => Answer::ok(archive.clone()),
        });
        assert_eq!(
            findings(
                &sandbox,
                &format!("bad.yaml --crds http://{}/latest", server.host)
            ),
            TYPO
        );
    }
    let optional = template.replace(
        "              host",
        "{{ if .Values.host }}\n              host",
    );
    sandbox.write("lamp.tgz", chart("templates/lamp.yaml", optional));
    sandbox
        .crdvet("lint bad.yaml --crds lamp.tgz")
        .exits(2)
        .says("cannot be read until it is rendered");
    sandbox.write("lamp.tgz", chart("values.yaml", "a: 1"));
    sandbox
        .crdvet("lint bad.yaml --crds lamp.tgz")
        .exits(2)
        .says("there is no CRD in `lamp.tgz`");
}

fn bundle() -> TestImage {
    TestImage::new(
        &[tar(&[
            ("manifests/lamp.yaml", CRD),
            ("metadata/annotations.yaml", "{}"),
        ])],
        &Value::Null,
    )
}

#[test]
fn a_pinned_image_is_pulled_once() {
    let image = bundle();
    let sandbox = with_lamps();
    let pin = digest(&image.manifest());
    let registry = StandIn::start(move |asked| Answer::from(&image, asked));
    let tagged = registry.image();
    let pinned = format!("{}@{pin}", registry.image());
    sandbox
        .crdvet(&format!("lint bad.yaml --crds {tagged}"))
        .exits(1)
        .says("widget:v1/manifests/lamp.yaml")
        .says(&pin);
    assert_eq!(
        findings(&sandbox, &format!("bad.yaml --crds {pinned}")),
        TYPO
    );
    let requests = registry.requests().len();
    assert_eq!(
        findings(&sandbox, &format!("bad.yaml --crds {pinned}")),
        TYPO
    );
    sandbox
        .crdvet(&format!(
            "test --valid good.yaml --invalid bad.yaml --offline --crds {tagged}"
        ))
        .exits(0);
    assert_eq!(registry.requests().len(), requests);
}

#[test]
fn a_name_with_no_tag_is_a_path() {
    with_lamps()
        .crdvet("lint good.yaml --crds localhost/crds")
        .exits(2)
        .says("`localhost/crds` does not exist");
}

#[test]
fn the_configuration_names_them_from_its_own_folder() {
    let server = StandIn::start(|_| Answer::ok(CRD));
    let sandbox = with_lamps();
    sandbox.write("lamp.tgz", chart("crds/lamp.yaml", CRD));
    let layout = bundle().write_layout(&sandbox).replace("oci:", "oci:../");
    for location in [
        layout,
        "../lamp.tgz".to_owned(),
        format!("http://{}/a", server.host),
    ] {
        sandbox.write(
            "ci/crdvet.toml",
            format!("crds = ['{location}']\ncache-dir = 'cache'"),
        );
        assert_eq!(findings(&sandbox, "bad.yaml --config ci/crdvet.toml"), TYPO);
    }
    sandbox.write(
        "crdvet.toml",
        format!("crds = ['http://{}/a']\noffline = true", server.host),
    );
    assert_eq!(findings(&sandbox, "bad.yaml --cache-dir ci/cache"), TYPO);
    sandbox
        .crdvet("lint bad.yaml")
        .exits(2)
        .says("the run is offline");
    assert_eq!(findings(&sandbox, "bad.yaml --offline=false"), TYPO);
}
