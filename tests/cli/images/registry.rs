//! Pulls from a real registry.

use std::fs;

use super::support::{Certificate, Registry, Sandbox, TestImage, digest};

#[test]
fn every_form_of_manifest_and_layer() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::plain(&sandbox) else {
        return;
    };
    for (name, flags) in [
        ("oci", ""),
        ("docker", "--format v2s2"),
        ("zstd", "--dest-compress-format zstd"),
        ("chunked", "--dest-compress-format zstd:chunked"),
    ] {
        sandbox.pulls(
            &registry.push(
                &TestImage::greeting(name),
                &format!("team/{name}:v1"),
                flags,
            ),
            name,
        );
    }
}

#[test]
fn tags_digests_and_what_is_missing() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::plain(&sandbox) else {
        return;
    };
    let image = TestImage::greeting("hello");
    let name = registry.push(&image, "team/widget", "--preserve-digests");
    let pinned = digest(&image.manifest());
    for reference in [
        name.clone(),
        format!("docker://{name}@{pinned}"),
        format!("{name}:ignored@{pinned}"),
    ] {
        sandbox.pulls(&reference, "hello");
    }
    sandbox.pulls(
        &format!("{} --use-http=true", name.replace("127.0.0.1", "localhost")),
        "hello",
    );
    sandbox.cannot_pull(&format!("{name}:v2"), "has no tag `v2` in `team/widget`");
    sandbox.cannot_pull(
        &format!("{name}@{}", digest(b"other")),
        "has no manifest sha256:",
    );
}

#[test]
fn an_index_gives_an_image_and_not_its_attestation() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::plain(&sandbox) else {
        return;
    };
    let index = |platforms: &[&'static str]| {
        TestImage::index(
            &platforms
                .iter()
                .map(|name| (*name, TestImage::greeting(name)))
                .collect::<Vec<_>>(),
        )
    };
    let all = index(&["unknown/unknown", "linux/arm64", "linux/amd64"]);
    sandbox.pulls(&registry.push(&all, "widget:all", ""), "linux/amd64");
    sandbox.pulls(
        &registry.push(
            &index(&["unknown/unknown", "linux/s390x"]),
            "widget:one",
            "",
        ),
        "linux/s390x",
    );
}

#[test]
fn a_layer_that_rots_in_storage_is_caught() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::plain(&sandbox) else {
        return;
    };
    let image = TestImage::greeting("hello");
    let name = registry.push(&image, "widget:v1", "--preserve-digests");
    let hex = &image.layer_digest(1)["sha256:".len()..];
    let stored = sandbox.path(&format!(
        "storage/docker/registry/v2/blobs/sha256/{}/{hex}/data",
        &hex[..2]
    ));
    let mut bytes = fs::read(&stored).unwrap();
    bytes[20] ^= 1;
    fs::write(stored, bytes).unwrap();
    sandbox.cannot_pull(&name, "layer 2 of 2 is corrupt: its digest is");
}

#[test]
fn each_way_to_trust_a_certificate() {
    for certificate in [Certificate::FromAuthority, Certificate::SelfSigned] {
        let sandbox = Sandbox::new();
        let Some(registry) = Registry::private(&sandbox, certificate) else {
            return;
        };
        let name = registry.push(&TestImage::greeting("hello"), "widget:v1", "");
        sandbox.log_in(".docker/config.json", &registry.host);

        sandbox
            .cannot_pull(&format!("{name} --root-ca stranger.crt"), "is not trusted")
            .says("--root-ca");
        sandbox.cannot_pull(
            &format!("{name} --root-ca htpasswd"),
            "`htpasswd` holds no PEM certificate",
        );
        sandbox.cannot_pull(&format!("{name} --use-http"), "leave out `--use-http`");
        let misnamed = name.replace("127.0.0.1", "localhost");
        sandbox.cannot_pull(
            &format!("{misnamed} --root-ca ca.crt"),
            "is not for that name",
        );
        sandbox.pulls(&format!("{name} --root-ca ca.crt"), "hello");
        sandbox.pulls(&format!("{name} --skip-tls-verify"), "hello");
        for folder in [".config/containers", ".docker"] {
            let file = format!("{folder}/certs.d/{}/ca.crt", registry.host);
            sandbox.write(&file, sandbox.read("ca.crt"));
            sandbox.pulls(&name, "hello");
            fs::remove_file(sandbox.path(&file)).unwrap();
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_systems_roots_count_beside_the_users() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::private(&sandbox, Certificate::FromAuthority) else {
        return;
    };
    let name = registry.push(&TestImage::greeting("hello"), "widget:v1", "");
    let mut client = Sandbox::new();
    client.log_in(".docker/config.json", &registry.host);
    client.write("stranger.crt", sandbox.read("stranger.crt"));
    client.set("SSL_CERT_DIR", client.path("system"));
    client.write("system/ca.crt", sandbox.read("stranger.crt"));
    client.cannot_pull(&name, "is not trusted");
    client.write("system/ca.crt", sandbox.read("ca.crt"));
    client.pulls(&name, "hello");
    client.pulls(&format!("{name} --root-ca stranger.crt"), "hello");
}

#[test]
fn a_client_certificate_comes_from_certs_d() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::private(&sandbox, Certificate::Mutual) else {
        return;
    };
    sandbox.log_in(".docker/config.json", &registry.host);
    let name = format!("{}/widget:v1", registry.host);
    sandbox.cannot_pull(&format!("{name} --root-ca ca.crt"), "client certificate");

    let folder = format!(".config/containers/certs.d/{}", registry.host);
    for file in ["client.cert", "client.key"] {
        sandbox.write(&format!("{folder}/{file}"), sandbox.read(file));
    }
    registry.push(
        &TestImage::greeting("hello"),
        "widget:v1",
        &format!("--dest-cert-dir {folder}"),
    );
    sandbox.pulls(&format!("{name} --root-ca ca.crt"), "hello");
    sandbox.pulls(&format!("{name} --skip-tls-verify"), "hello");
}

#[test]
fn each_place_that_a_login_is_kept() {
    let server = Sandbox::new();
    let Some(registry) = Registry::private(&server, Certificate::FromAuthority) else {
        return;
    };
    let name = registry.push(&TestImage::greeting("hello"), "team/widget:v1", "");
    let arguments = format!("{name} --root-ca {}", server.path("ca.crt").display());
    for (file, variable) in [
        (".docker/config.json", None),
        ("run/containers/auth.json", None),
        (".config/containers/auth.json", None),
        (
            "elsewhere/config.json",
            Some(("DOCKER_CONFIG", "elsewhere")),
        ),
        (
            "pull-secret.json",
            Some(("REGISTRY_AUTH_FILE", "pull-secret.json")),
        ),
    ] {
        let mut sandbox = Sandbox::new();
        if let Some((variable, value)) = variable {
            sandbox.set(variable, value);
        }
        sandbox.log_in(file, &format!("{}/team", registry.host));
        sandbox.pulls(&arguments, "hello");
    }

    let sandbox = Sandbox::new();
    sandbox.log_in(
        ".docker/config.json",
        &format!("{}/other-team", registry.host),
    );
    sandbox
        .cannot_pull(&arguments, "denied access to `team/widget` without a login")
        .says("podman login");
    let wrong =
        serde_json::json!({"auths": {&registry.host: {"username": "robot", "password": "wrong"}}});
    sandbox.write(".docker/config.json", wrong.to_string());
    sandbox
        .cannot_pull(&arguments, "with the login from")
        .says(".docker/config.json");
}
