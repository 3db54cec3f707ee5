//! When the cached copy of an image under `--crds` is used, replaced and dropped.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::site::outage;
use super::{CRD, with_lamps};
use crate::images::support::{Answer, StandIn, TestImage, tar};

/// A registry with one tag, which a test moves or breaks between runs.
struct Registry {
    server: StandIn,
    /// The error is the answer to every request.
    state: Arc<Mutex<Result<TestImage, Answer>>>,
}

impl Registry {
    fn start() -> Self {
        let state = Arc::new(Mutex::new(Err(Answer::status(404, ""))));
        let served = state.clone();
        let server = StandIn::start(move |asked| match &*served.lock().unwrap() {
            Ok(image) => Answer::from(image, asked),
            Err(answer) => Answer::clone(answer),
        });
        Self { server, state }
    }

    fn push(&self, manifest: &str) {
        let image = TestImage::new(&[tar(&[("manifests/lamp.yaml", manifest)])], &Value::Null);
        *self.state.lock().unwrap() = Ok(image);
    }

    fn fail_with(&self, answer: Answer) {
        *self.state.lock().unwrap() = Err(answer);
    }

    fn lint_command(&self) -> String {
        format!("lint bad.yaml --crds {}", self.server.image())
    }

    fn blob_requests(&self) -> usize {
        self.server
            .requests()
            .iter()
            .filter(|asked| asked.path.contains("/blobs/"))
            .count()
    }
}

#[test]
fn a_tag_is_resolved_on_every_run_and_its_layers_are_fetched_once() {
    let registry = Registry::start();
    let sandbox = with_lamps();
    let lint = registry.lint_command();
    registry.push(&CRD.replace("watts", "wats"));
    sandbox.crdvet(&lint).exits(0);
    let blobs_of_one_pull = registry.blob_requests();
    sandbox.crdvet(&lint).exits(0);
    sandbox.crdvet(&lint).exits(0);
    assert_eq!(registry.blob_requests(), blobs_of_one_pull);
    sandbox.crdvet(&format!("{lint} --refresh")).exits(0);
    assert_eq!(registry.blob_requests(), 2 * blobs_of_one_pull);
    registry.push(CRD);
    sandbox.crdvet(&lint).exits(1);
}

#[test]
fn an_old_copy_stands_in_only_for_an_outage() {
    let registry = Registry::start();
    let sandbox = with_lamps();
    let lint = registry.lint_command();
    registry.push(CRD);
    sandbox.crdvet(&lint).exits(1);
    registry.push("kind: ConfigMap");
    sandbox.crdvet(&lint).exits(2).says("there is no CRD in");
    registry.fail_with(Answer::status(401, "WWW-Authenticate: Basic realm=test"));
    sandbox.crdvet(&lint).exits(2).says("denied access");
    registry.fail_with(outage(503));
    sandbox
        .crdvet(&lint)
        .exits(1)
        .says("the cache was used instead");
}

#[test]
fn a_deleted_tag_does_not_come_back() {
    let registry = Registry::start();
    let sandbox = with_lamps();
    let lint = registry.lint_command();
    for status in [404, 410] {
        registry.push(CRD);
        sandbox.crdvet(&lint).exits(1);
        registry.fail_with(Answer::status(status, ""));
        sandbox.crdvet(&lint).exits(2).says("has no tag `v1`");
        registry.fail_with(outage(503));
        sandbox.crdvet(&lint).exits(2);
        sandbox
            .crdvet(&format!("{lint} --offline"))
            .exits(2)
            .says("had no such image");
    }
}
