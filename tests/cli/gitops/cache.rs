//! When the cached copy of a URL is used, replaced and dropped.

use std::fs;

use super::site::{Site, cache_entries, outage};
use super::{CRD, with_lamps};
use crate::images::support::{Answer, PASSWORD, Sandbox, digest, gzip, tar};

const STOOD_IN: &str = "the cache was used instead";
const OLD_DATE: &str = "Wed, 01 Jan 2020 00:00:00 GMT";

/// `bad.yaml` fails against `CRD`, and passes against this one.
fn lenient_crd() -> String {
    CRD.replace("watts", "wats")
}

/// A site, a sandbox, and the command that checks `bad.yaml` against the site's `/crds`.
fn set_up() -> (Site, Sandbox, String) {
    let site = Site::start();
    let lint = format!("lint bad.yaml --crds {}", site.url("/crds"));
    (site, with_lamps(), lint)
}

#[test]
fn a_changed_file_is_noticed_on_the_next_run() {
    let (site, sandbox, lint) = set_up();
    for headers in [
        "",
        &format!("Last-Modified: {OLD_DATE}"),
        "Cache-Control: max-age=3600, no-cache",
    ] {
        site.put("/crds", Answer::ok_with(headers, lenient_crd()));
        sandbox.crdvet(&lint).exits(0);
        site.put("/crds", Answer::ok(CRD));
        sandbox.crdvet(&lint).exits(1);
    }
}

#[test]
fn a_server_can_confirm_the_copy() {
    let (site, sandbox, lint) = set_up();
    site.put(
        "/crds",
        Answer::ok_with(&format!("ETag: \"one\"\nLast-Modified: {OLD_DATE}"), CRD),
    );
    sandbox.crdvet(&lint).exits(1);
    site.put("/crds", Answer::status(304, ""));
    for _ in 0..2 {
        sandbox.crdvet(&lint).exits(1);
        assert_eq!(site.last_request().if_none_match.unwrap(), "\"one\"");
        assert_eq!(site.last_request().if_modified_since.unwrap(), OLD_DATE);
    }
    // `--refresh` sends no condition, so a 304 is then no answer.
    sandbox
        .crdvet(&format!("{lint} --refresh"))
        .exits(2)
        .says("answered 304");
    assert_eq!(site.last_request().if_none_match, None);

    site.put("/crds", Answer::status(304, "Cache-Control: max-age=86400"));
    sandbox.crdvet(&lint).exits(1);
    let requests = site.requests().len();
    sandbox.crdvet(&lint).exits(1);
    assert_eq!(site.requests().len(), requests);
}

#[test]
fn a_date_in_the_second_of_the_download_is_not_relied_on() {
    let (site, sandbox, lint) = set_up();
    site.put(
        "/crds",
        Answer::ok_with(&format!("Date: {OLD_DATE}\nLast-Modified: {OLD_DATE}"), CRD),
    );
    sandbox.crdvet(&lint).exits(1);
    sandbox.crdvet(&lint).exits(1);
    assert_eq!(site.last_request().if_modified_since, None);
}

#[test]
fn max_age_saves_the_request_until_it_is_used_up() {
    let (site, sandbox, lint) = set_up();
    site.put(
        "/crds",
        Answer::ok_with("Cache-Control: max-age=86400", CRD),
    );
    sandbox.crdvet(&lint).exits(1);
    site.put(
        "/crds",
        Answer::ok_with("Cache-Control: max-age=86400\nAge: 86400", lenient_crd()),
    );
    sandbox.crdvet(&lint).exits(1).says("came from the cache");
    assert_eq!(site.requests().len(), 1);
    sandbox.crdvet(&format!("{lint} --refresh")).exits(0);
    sandbox.crdvet(&lint).exits(0);
    assert_eq!(site.requests().len(), 3);
}

#[test]
fn no_store_leaves_no_copy_unless_the_url_is_pinned() {
    let (site, sandbox, lint) = set_up();
    site.put("/crds", Answer::ok(lenient_crd()));
    sandbox.crdvet(&lint).exits(0);
    site.put("/crds", Answer::ok_with("Cache-Control: no-store", CRD));
    sandbox.crdvet(&lint).exits(1);
    sandbox
        .crdvet(&format!("{lint} --offline"))
        .exits(2)
        .says("`no-store`");
    let pinned = format!("{lint}@{}", digest(CRD.as_bytes()));
    sandbox.crdvet(&pinned).exits(1);
    sandbox.crdvet(&format!("{pinned} --offline")).exits(1);
}

#[test]
fn a_redirect_is_followed_on_every_run() {
    let (site, sandbox, lint) = set_up();
    let headers = "Cache-Control: max-age=86400\nETag: \"same\"";
    site.put("/v1", Answer::ok_with(headers, lenient_crd()));
    site.put("/v2", Answer::ok_with(headers, CRD));
    site.put("/crds", Answer::status(302, "Location: /v1"));
    sandbox.crdvet(&lint).exits(0);
    sandbox.crdvet(&lint).exits(0);
    assert_eq!(site.last_request().if_none_match.unwrap(), "\"same\"");
    site.put("/crds", Answer::status(302, "Location: /v2"));
    sandbox.crdvet(&lint).exits(1);
    assert_eq!(site.last_request().if_none_match, None);
}

#[test]
fn a_bad_answer_fails_and_never_replaces_the_copy() {
    let (site, sandbox, lint) = set_up();
    site.put("/crds", Answer::ok(CRD));
    sandbox.crdvet(&lint).exits(1);
    for bad in [
        b"<html>Back soon</html>".to_vec(),
        b"{\"message\": \"cannot list CustomResourceDefinition objects\"}".to_vec(),
        format!("{CRD}  a: [").into_bytes(),
        gzip(&tar(&[("readme.yaml", "a: 1")])),
        gzip(b"no archive"),
        Vec::new(),
    ] {
        site.put(
            "/crds",
            Answer::ok_with("Cache-Control: max-age=86400", bad),
        );
        sandbox.crdvet(&lint).exits(2);
        sandbox.crdvet(&format!("{lint} --offline")).exits(1);
    }
    site.put("/crds", Answer::ok(CRD));
    sandbox.crdvet(&lint).exits(1);
}

#[test]
fn an_old_copy_stands_in_for_a_server_that_cannot_answer() {
    let site = Site::start();
    let sandbox = with_lamps();
    let path = format!("/crds?token={PASSWORD}");
    let lint = format!("lint bad.yaml --crds {}", site.url(&path));
    site.put(&path, Answer::ok(CRD));
    sandbox.crdvet(&lint).exits(1);
    for answer in [Answer::Cut(""), outage(429), outage(500), outage(503)] {
        site.put(&path, answer);
        sandbox.crdvet(&lint).exits(1).says(STOOD_IN);
    }
    sandbox
        .crdvet(&format!("{lint} --refresh"))
        .exits(2)
        .says("503");
    site.put(&path, Answer::Stall(""));
    sandbox
        .crdvet(&format!("{lint} --pull-timeout 1"))
        .exits(1)
        .says("timed out")
        .says(STOOD_IN);
}

#[test]
fn no_copy_stands_in_for_a_refusal() {
    let (site, sandbox, lint) = set_up();
    site.put("/crds", Answer::ok(lenient_crd()));
    sandbox.crdvet(&lint).exits(0);
    for status in [400, 401, 403] {
        site.put("/crds", Answer::status(status, ""));
        sandbox
            .crdvet(&lint)
            .exits(2)
            .says(&format!("answered {status}"));
    }
}

#[test]
fn a_deleted_file_does_not_come_back() {
    let (site, sandbox, lint) = set_up();
    for status in [404, 410] {
        site.put("/crds", Answer::ok(lenient_crd()));
        sandbox.crdvet(&lint).exits(0);
        site.put("/crds", Answer::status(status, ""));
        sandbox.crdvet(&lint).exits(2).says("has no such file");
        site.put("/crds", outage(503));
        sandbox.crdvet(&lint).exits(2);
        sandbox
            .crdvet(&format!("{lint} --offline"))
            .exits(2)
            .says("has no such file");
    }
}

#[test]
fn a_pinned_file_that_was_missing_is_asked_for_again() {
    let (site, sandbox, lint) = set_up();
    let pinned = format!("{lint}@{}", digest(CRD.as_bytes()));
    sandbox.crdvet(&pinned).exits(2);
    site.put("/crds", Answer::ok(CRD));
    sandbox.crdvet(&pinned).exits(1);
}

#[test]
fn a_damaged_entry_counts_as_none() {
    let (site, sandbox, lint) = set_up();
    site.put("/crds", Answer::ok(CRD));
    sandbox.crdvet(&lint).exits(1);
    site.put("/crds", outage(503));
    let path = cache_entries(&sandbox).remove(0);
    let entry = fs::read_to_string(&path).unwrap();
    for damaged in [&entry.replace("watts", "wats"), &entry[1..], ""] {
        fs::write(&path, damaged).unwrap();
        sandbox.crdvet(&lint).exits(2).says("503");
    }
}
