//! A real registry: the `docker-registry` program, filled by `skopeo`.

use std::fs::File;
use std::io::Write;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::json;

use super::{PASSWORD, Sandbox, TestImage, USER};

/// `USER` and `PASSWORD`, from `htpasswd -Bbn -C 4`.
const HTPASSWD: &str = "robot:$2y$04$pg6LpnmaataXw7mNsBAbd.G.cRaPm53.zdK4YlV0U0McqovSWnqqS";

/// Whether a test that needs these programs can run. If not it says so, and in CI it fails.
pub fn has_programs(programs: &[&str]) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_missing =
        |program: &&&str| !env::split_paths(&path).any(|folder| folder.join(program).is_file());
    let Some(missing) = programs.iter().find(is_missing) else {
        return true;
    };
    assert!(
        env::var("CI").as_deref() != Ok("true"),
        "`{missing}` is not installed"
    );
    // Not `eprintln!`, which the harness hides when a test passes.
    let test = thread::current();
    let notice = format!(
        "skipped {}: `{missing}` is not installed\n",
        test.name().unwrap_or("a test")
    );
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
    false
}

/// Who signed a registry's certificate. Either way, `ca.crt` in the sandbox is the file to trust.
#[derive(Clone, Copy, PartialEq)]
pub enum Certificate {
    SelfSigned,
    FromAuthority,
    /// The registry also asks clients for one: `client.cert`, with `client.key`.
    Mutual,
}

pub struct Registry<'a> {
    sandbox: &'a Sandbox,
    process: Child,
    pub host: String,
}

impl<'a> Registry<'a> {
    pub fn plain(sandbox: &'a Sandbox) -> Option<Self> {
        has_programs(&["docker-registry", "skopeo"]).then(|| Self::start(sandbox, None))
    }

    /// With TLS and a password.
    pub fn private(sandbox: &'a Sandbox, certificate: Certificate) -> Option<Self> {
        has_programs(&["docker-registry", "skopeo", "openssl"])
            .then(|| Self::start(sandbox, Some(certificate)))
    }

    fn start(sandbox: &'a Sandbox, certificate: Option<Certificate>) -> Self {
        let mut config = json!({"version": "0.1", "http": {"addr": "127.0.0.1:0"},
                                "storage": {"filesystem": {"rootdirectory": sandbox.path("storage")}}});
        if let Some(certificate) = certificate {
            let name = make_certificates(sandbox, certificate);
            config["http"]["tls"] =
                json!({"certificate": format!("{name}.crt"), "key": format!("{name}.key")});
            if certificate == Certificate::Mutual {
                config["http"]["tls"]["clientcas"] = json!(["ca.crt"]);
            }
            sandbox.write("htpasswd", HTPASSWD);
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": "htpasswd"}});
        }
        sandbox.write("registry.yaml", config.to_string());
        let log = File::create(sandbox.path("registry.log")).unwrap();
        let mut command = sandbox.command("docker-registry");
        command
            .args(["serve", "registry.yaml"])
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        let mut registry = Self {
            sandbox,
            process: command.spawn().unwrap(),
            host: String::new(),
        };
        registry.host = registry.wait_for_address();
        registry
    }

    fn wait_for_address(&mut self) -> String {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let log = self.sandbox.read("registry.log");
            let address = log
                .split_once("listening on ")
                .and_then(|(_, rest)| rest.split_once(['"', ',']));
            if let Some((address, _)) = address {
                return address.to_owned();
            }
            assert!(
                Instant::now() < deadline && self.process.try_wait().unwrap().is_none(),
                "{log}"
            );
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Gives the full name. `flags` are for `skopeo copy`.
    pub fn push(&self, image: &TestImage, name: &str, flags: &str) -> String {
        let source = image.write_layout(self.sandbox);
        let name = format!("{}/{name}", self.host);
        let login = format!("--dest-tls-verify=false --dest-creds {USER}:{PASSWORD}");
        self.sandbox.tool(&format!(
            "skopeo --insecure-policy copy --all {login} {flags} {source} docker://{name}"
        ));
        name
    }
}

impl Drop for Registry<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Gives the name of the registry's own pair of files.
fn make_certificates(sandbox: &Sandbox, certificate: Certificate) -> &'static str {
    let make = |name: &str, file: &str, flags: &str| {
        sandbox.tool(&format!(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {file} {flags}"
        ));
    };
    make("ca", "ca.crt", "");
    make("stranger", "stranger.crt", "");
    if certificate == Certificate::SelfSigned {
        return "ca";
    }
    let signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=critical,CA:FALSE";
    make("server", "server.crt", signed);
    make("client", "client.cert", signed);
    "server"
}
