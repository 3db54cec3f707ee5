//! Images on disk.

use super::support::{Sandbox, TestImage, gzip, has_programs, tar};

#[test]
fn what_skopeo_writes() {
    if !has_programs(&["skopeo"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let source = TestImage::greeting("hello").write_layout(&sandbox);
    for target in [
        "oci:folder",
        "oci-archive:oci.tar:v1",
        "docker-archive:docker.tar:widget:v1",
    ] {
        sandbox.tool(&format!(
            "skopeo --insecure-policy --tmpdir . copy {source} {target}"
        ));
        sandbox.pulls(target, "hello");
    }

    let mut archive = std::fs::read(sandbox.path("docker.tar")).unwrap();
    let at = archive
        .windows(5)
        .position(|word| word == b"hello")
        .unwrap();
    archive[at] = b'j';
    sandbox.write("docker.tar", archive);
    sandbox.cannot_pull("docker-archive:docker.tar", "layer 2 of 2 is corrupt");
}

#[test]
fn a_compressed_archive() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "saved.tar.gz",
        gzip(&TestImage::greeting("hello").saved("widget:latest")),
    );
    for reference in [
        "docker-archive:saved.tar.gz",
        "docker-archive:saved.tar.gz:docker.io/library/widget",
    ] {
        sandbox.pulls(reference, "hello");
    }
}

#[test]
fn one_of_several_images_is_picked_by_name() {
    let sandbox = Sandbox::new();
    let first = TestImage::greeting("first");
    let second = TestImage::greeting("second");
    sandbox.write(
        "two.tar",
        tar(&TestImage::layout(&[("v1", &first), ("v2", &second)])),
    );
    sandbox.pulls("oci-archive:two.tar:v2", "second");
    sandbox
        .cannot_pull("oci-archive:two.tar", "it holds 2 images")
        .says("one of: v1, v2");
    sandbox.cannot_pull("oci-archive:two.tar:v3", "no image named `v3`");
}

#[test]
fn the_wrong_thing_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "oci.tar",
        tar(&TestImage::layout(&[("v1", &TestImage::greeting("hello"))])),
    );
    sandbox.write("text.tar", "not a tar");
    sandbox.write("empty.tar", "");
    sandbox.tool("mkfifo fifo");
    for (reference, cause) in [
        ("oci-archive:missing.tar", "no such file"),
        ("oci-archive:text.tar", "not a tar archive"),
        ("oci-archive:empty.tar", "it has no `index.json`"),
        ("oci-archive:fifo", "not a regular file"),
        ("oci-archive:.", "use `oci:`"),
        ("oci:oci.tar", "use `oci-archive:`"),
        ("docker-archive:oci.tar", "use `oci-archive:`"),
    ] {
        sandbox.cannot_pull(reference, cause);
    }
}
