//! How `--schema-location` goes from one place to the next, and what it caches.

use super::schemas::{PATH, TEMPLATE, schema};
use super::site::{Site, outage};
use super::{CRD, TYPO, findings, with_lamps};
use crate::images::support::{Answer, PASSWORD};

const LAMP: &str = "/example.com/lamp_v1.json";
/// The last of the layouts that are tried below a base URL.
const LAMP_IN_LAST_LAYOUT: &str = "/master-standalone/lamp-example-v1.json";
const BAD_REPLIES: [&str; 4] = [
    "<html>Back soon</html>",
    "{\"message\": \"try later\"}",
    "{\"type\": ",
    "",
];

#[test]
fn a_query_is_sent_as_written_and_never_printed() {
    let query = format!("?ref=a/b&token={PASSWORD}");
    for (location, served) in [
        (format!("/{TEMPLATE}"), LAMP),
        ("/".to_owned(), LAMP_IN_LAST_LAYOUT),
    ] {
        let site = Site::start();
        let sandbox = with_lamps();
        let lint = format!(
            "lint bad.yaml --schema-location {}{query}",
            site.url(&location)
        );
        site.put(&format!("{served}{query}"), Answer::ok(schema()));
        sandbox.crdvet(&lint).exits(1).says(&format!("{served}:4"));
        // The sandbox fails any run that prints the password.
        for answer in [
            Answer::ok(format!("{{a: *{PASSWORD}}}")),
            Answer::status(403, ""),
        ] {
            site.put(&format!("{served}{query}"), answer);
            sandbox.crdvet(&lint).exits(2).says(served);
        }
    }
}

#[test]
fn a_bad_reply_fails_the_run_and_never_replaces_the_copy() {
    let site = Site::start();
    let sandbox = with_lamps();
    // With this CRD the run has something to check, so only the bad reply can fail it.
    sandbox.write(
        "other.yaml",
        CRD.replace("Lamp", "Fan").replace("lamps", "fans"),
    );
    let lint = format!(
        "lint bad.yaml other.yaml --schema-location {}",
        site.url("")
    );
    site.put(LAMP, Answer::ok(schema()));
    sandbox.crdvet(&lint).exits(1);
    for bad in BAD_REPLIES {
        site.put(LAMP, Answer::ok_with("Cache-Control: max-age=86400", bad));
        sandbox
            .crdvet(&lint)
            .exits(2)
            .says(&format!("schema of `Lamp` from `{}`", site.url(LAMP)));
        sandbox.crdvet(&format!("{lint} --offline")).exits(1);
    }
    site.put(LAMP, Answer::ok(schema()));
    sandbox.crdvet(&lint).exits(1);
}

#[test]
fn a_later_location_makes_up_for_a_bad_reply_offline_too() {
    let site = Site::start();
    let sandbox = with_lamps();
    sandbox.write(PATH, schema());
    let first = format!(
        "lint bad.yaml --schema-location {}/{TEMPLATE}",
        site.url("")
    );
    for bad in BAD_REPLIES {
        site.put(LAMP, Answer::ok(bad));
        for flag in ["", "--offline"] {
            let run = sandbox.crdvet(&format!("{first} --schema-location schemas {flag}"));
            run.exits(1).says(&format!(
                "a later schema location was used in place of `{}`",
                site.url(LAMP)
            ));
            sandbox
                .crdvet(&format!("{first} {flag}"))
                .exits(2)
                .says("cannot read the schema");
        }
    }
}

#[test]
fn every_bad_reply_is_named() {
    let site = Site::start();
    let sandbox = with_lamps();
    site.put(LAMP, Answer::ok("<html>"));
    site.put(
        LAMP_IN_LAST_LAYOUT,
        Answer::ok("{\"message\": \"try later\"}"),
    );
    sandbox
        .crdvet(&format!(
            "lint good.yaml --schema-location {}",
            site.url("")
        ))
        .exits(2)
        .says(&format!("{LAMP}` (it is a web page"))
        .says(&format!("{LAMP_IN_LAST_LAYOUT}` (it is not a JSON Schema)"));
}

#[test]
fn a_schema_that_was_missing_is_asked_for_again_and_its_old_copy_is_gone() {
    let site = Site::start();
    let sandbox = with_lamps();
    let lint = format!(
        "lint bad.yaml --schema-location {}/{TEMPLATE}",
        site.url("")
    );
    site.put(LAMP, Answer::ok(schema()));
    sandbox.crdvet(&lint).exits(1);
    for answer in [
        Answer::status(404, "Cache-Control: max-age=86400"),
        outage(503),
    ] {
        site.put(LAMP, answer);
        sandbox
            .crdvet(&lint)
            .exits(2)
            .says("no CRD or schema location has `Lamp`");
    }
    site.put(LAMP, Answer::ok(schema()));
    sandbox.crdvet(&lint).exits(1);
}

#[test]
fn layouts_that_the_server_lacks_do_not_stop_a_run_without_it() {
    let site = Site::start();
    let sandbox = with_lamps();
    let lint = format!("lint bad.yaml --schema-location {}", site.url(""));
    site.put(LAMP, Answer::status(404, "Cache-Control: no-store"));
    site.put(LAMP_IN_LAST_LAYOUT, Answer::ok(schema()));
    sandbox.crdvet(&lint).exits(1);
    sandbox.crdvet(&format!("{lint} --offline")).exits(1);
    for asked in site.requests() {
        site.put(&asked.path, outage(503));
    }
    let run = sandbox.crdvet(&lint).exits(1);
    assert_eq!(run.text.matches("the cache was used instead").count(), 1);
}

#[test]
fn a_file_url_names_a_folder_or_a_template() {
    let sandbox = with_lamps();
    sandbox.write(PATH, schema());
    let folder = format!("file://{}", sandbox.path("schemas").display());
    for location in [format!("{folder}/{TEMPLATE}"), folder] {
        assert_eq!(
            findings(&sandbox, &format!("bad.yaml --schema-location {location}")),
            TYPO
        );
        sandbox.write(
            "ci/crdvet.toml",
            format!("schema-location = ['{location}']"),
        );
        assert_eq!(findings(&sandbox, "bad.yaml --config ci/crdvet.toml"), TYPO);
    }
}

#[test]
fn a_missing_folder_is_a_note() {
    let sandbox = with_lamps();
    sandbox.write(PATH, schema());
    let run = sandbox.crdvet("lint good.yaml --schema-location absent --schema-location schemas");
    run.exits(0)
        .says("the schema location `absent` does not exist");
}

#[test]
fn a_local_schema_with_a_syntax_error_is_not_passed_over() {
    let sandbox = with_lamps();
    sandbox.write(PATH, schema());
    let lint = "lint good.yaml --schema-location own --schema-location schemas";
    sandbox.write(&format!("own{LAMP}"), "{\"type\": ");
    sandbox.crdvet(lint).exits(2).says("line 1");
    sandbox.write(&format!("own{LAMP}"), "{\"message\": \"try later\"}");
    sandbox
        .crdvet(lint)
        .exits(0)
        .says("a later schema location was used");
}

#[test]
fn master_skips_the_folders_of_releases() {
    let sandbox = with_lamps();
    sandbox.write("schemas/v1.37.0-standalone/lamp-example-v1.json", "{}");
    sandbox.write(&format!("schemas{LAMP_IN_LAST_LAYOUT}"), schema());
    let lint = "lint bad.yaml --schema-location schemas --kube-version";
    sandbox.crdvet(&format!("{lint} master")).exits(1);
    sandbox
        .crdvet(&format!("{lint} 1.37"))
        .exits(0)
        .says("is empty, so it accepts every field");
}
