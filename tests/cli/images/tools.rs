//! `-b docker` and `-b podman`, played by scripts: the real ones need a daemon or privileges.

use super::support::{Sandbox, TestImage};

const SAVES: &str = "cat saved.tar";
const FAILS: &str = "echo Trying >&2; echo 'Error: manifest unknown' >&2; exit 125";

fn with_tool(program: &str, pull: &str, save: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "saved.tar",
        TestImage::greeting("hello").saved("localhost/widget:latest"),
    );
    sandbox.install(
        program,
        &format!("echo \"$@\" >>calls\ncase $1 in pull) {pull};; save) {save};; esac"),
    );
    sandbox
}

#[test]
fn the_tool_pulls_and_saves() {
    for (program, flag) in [("docker", ""), ("podman", "--tls-verify=false ")] {
        let sandbox = with_tool(program, "echo Pulling", SAVES);
        let run = sandbox.pulls(
            &format!("localhost/widget -b {program} --skip-tls-verify"),
            "hello",
        );
        assert!(!run.text.contains("local copy") && !run.text.contains("Pulling"));
        assert_eq!(
            sandbox.read("calls"),
            format!("pull {flag}localhost/widget:latest\nsave localhost/widget:latest\n")
        );
    }
}

#[test]
fn a_failed_pull_falls_back_on_the_local_copy() {
    with_tool("podman", FAILS, SAVES).pulls("localhost/widget --image-builder podman", "hello").says(
        "used podman's local copy of `localhost/widget:latest`: `podman pull` failed (Error: manifest unknown)",
    );
}

#[test]
fn each_failure_is_named() {
    for (pull, save, cause) in [
        (
            FAILS,
            FAILS,
            "`docker pull` failed (Error: manifest unknown), and no local copy",
        ),
        (":", FAILS, "`docker save` failed"),
        (":", "exec yes", "the output of `docker save`"),
    ] {
        with_tool("docker", pull, save).cannot_pull("localhost/widget -b docker", cause);
    }
    Sandbox::new()
        .cannot_pull("localhost/widget -b docker", "cannot run `docker`")
        .says("-b none");
}

/// The registry has an older image under the name of the local build.
fn before_a_push() -> Sandbox {
    let sandbox = with_tool("docker", "cp pushed.tar saved.tar", SAVES);
    sandbox.write(
        "pushed.tar",
        TestImage::greeting("old").saved("localhost/widget:latest"),
    );
    sandbox
}

#[test]
fn a_local_build_is_checked_and_not_replaced() {
    for when in ["never", "missing"] {
        let sandbox = before_a_push();
        sandbox
            .pulls(
                &format!("localhost/widget -b docker --pull {when}"),
                "hello",
            )
            .says("used docker's local copy")
            .says("has the digest sha256:");
        assert_eq!(sandbox.read("calls"), "save localhost/widget:latest\n");
    }
    before_a_push()
        .pulls("localhost/widget -b docker", "old")
        .says("used the registry's")
        .says("`--pull never`");
}

#[test]
fn a_missing_image_is_pulled_only_if_that_is_allowed() {
    let sandbox = before_a_push();
    std::fs::remove_file(sandbox.path("saved.tar")).unwrap();
    sandbox.cannot_pull(
        "localhost/widget -b docker --pull never",
        "`docker save` failed",
    );
    sandbox.cannot_pull("localhost:1/widget --pull never", "needs a tool");
    sandbox
        .pulls("localhost/widget -b docker --pull missing", "old")
        .says("used the registry's");
}

#[test]
fn a_tool_that_floods_is_ended() {
    for (pull, save, action) in [("exec yes", SAVES, "pull"), (":", "exec yes >&2", "save")] {
        let cause = format!("`docker {action}` printed more than the limit of 32 MiB");
        with_tool("docker", pull, save).cannot_pull("localhost/widget -b docker", &cause);
    }
}

#[test]
fn a_tool_that_hangs_is_ended() {
    with_tool("docker", ":", "head -c 700 saved.tar; exec sleep 600").cannot_pull(
        "localhost/widget -b docker --pull-timeout 1",
        "`docker save` did not finish within 15 s",
    );
}
