//! `-b docker` and `-b podman`, played by scripts: the real ones need a daemon or privileges.

use super::support::{Sandbox, TestImage};

const SAVES: &str = "cat saved.tar";
const FAILS: &str = "echo Trying >&2; echo 'Error: manifest unknown' >&2; exit 125";

fn with_tool(program: &str, pull: &str, save: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("saved.tar", TestImage::greeting("hello").saved("localhost/widget:latest"));
    sandbox.install(program, &format!("echo \"$@\" >>calls\ncase $1 in pull) {pull};; save) {save};; esac"));
    sandbox
}

#[test]
fn the_tool_pulls_and_saves() {
    for (program, flag) in [("docker", ""), ("podman", "--tls-verify=false ")] {
        let sandbox = with_tool(program, "echo Pulling", SAVES);
        let run = sandbox.pulls(&format!("localhost/widget -b {program} --skip-tls-verify"), "hello");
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
        (FAILS, FAILS, "`docker pull` failed (Error: manifest unknown), and no local copy"),
        (":", FAILS, "`docker save` failed"),
        (":", "exec yes", "the output of `docker save`"),
    ] {
        with_tool("docker", pull, save).cannot_pull("localhost/widget -b docker", cause);
    }
    Sandbox::new().cannot_pull("localhost/widget -b docker", "cannot run `docker`").says("-b none");
}
