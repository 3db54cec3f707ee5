//! Runs each fuzz target on its seeds. The targets are a package of their own, which `cargo test`
//! does not build.

#[path = "../../fuzz/src/lib.rs"]
mod targets;

use targets::{commands, parsers};

fn read(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn the_input_is_split_at_the_first_separator() {
    assert_eq!(commands::halves(b"a\n===\nb"), (&b"a\n"[..], &b"b"[..]));
    assert_eq!(commands::halves(b"b"), (&b""[..], &b"b"[..]));
}

/// Each target asserts its own properties, and fails by a panic.
#[test]
fn each_target_accepts_its_seeds() {
    let two_crds = [
        read("testdata/diff/old.yaml"),
        read("testdata/diff/new.yaml"),
    ];
    commands::document(&two_crds.join(&b"---\n"[..]));
    commands::document(&read("testdata/crds/broken.yaml"));
    let suite = [
        read("testdata/suites/volumes.crd.yaml"),
        read("testdata/suites/volumes.suite.yaml"),
    ];
    commands::suite(&suite.join(&b"===\n"[..]));
    commands::catalog(&read("testdata/catalog/two-heads/lamp/catalog.yaml"));
    commands::baseline(&read("testdata/baseline/1.json"));
    for seed in ["built", "kustomize-fails", "helm-fails"] {
        commands::builds(&read(&format!("fuzz/seeds/builds-{seed}.txt")));
    }
    commands::builtin(&read("fuzz/seeds/builtin.yaml"));
    commands::policies(&read("fuzz/seeds/policies.yaml"));
    let submitted = [
        read("fuzz/seeds/submission.txt"),
        read("testdata/bundle/metadata/annotations.yaml"),
        read("testdata/bundle/manifests/widget.clusterserviceversion.yaml"),
        Vec::new(),
    ];
    commands::submission(&submitted.join(&b"===\n"[..]));
    commands::reference(br##"{"properties": {"spec": {"$ref": "#/properties/spec"}}}"##);
    commands::reference(&read("fuzz/seeds/reference-schema.txt"));
    commands::reference(&read("fuzz/seeds/reference-template.txt"));

    parsers::cel(b"self.lo.all(x, x.m.matches(self.s))");
    parsers::range(b">=1.0.0 <2.x\n1.2.3");
    parsers::layer(&[0; 1024]);
    parsers::json(&read("testdata/baseline/1.json"));
    let types = [
        b"// +groupName=example.com\n".to_vec(),
        read("testdata/operator/api/v1/gadget_types.go"),
    ]
    .concat();
    for cut in (0..=types.len()).step_by(100) {
        parsers::go(&types[..types.len() - cut]);
    }
}
