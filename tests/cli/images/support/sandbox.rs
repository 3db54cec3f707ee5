//! Runs programs with a home of their own, and none of the machine's logins or proxies.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

pub const USER: &str = "robot";
pub const PASSWORD: &str = "hunter2-secret";
/// `USER:PASSWORD` in base64.
pub const BASIC_LOGIN: &str = "cm9ib3Q6aHVudGVyMi1zZWNyZXQ=";

pub struct Sandbox {
    home: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

impl Sandbox {
    pub fn new() -> Self {
        Self {
            home: tempfile::tempdir().unwrap(),
            variables: Vec::new(),
        }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn log_in(&self, file: &str, registry: &str) {
        self.write(
            file,
            json!({"auths": {registry: {"auth": BASIC_LOGIN}}}).to_string(),
        );
    }

    /// Puts a shell script on crdvet's `PATH`, which holds nothing else.
    pub fn install(&self, program: &str, script: &str) {
        // Copied by another process. A file that this one has open cannot be run while other tests
        // fork.
        self.write(
            "script",
            format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"),
        );
        fs::set_permissions(self.path("script"), fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir_all(self.path("bin")).unwrap();
        self.tool(&format!("cp script bin/{program}"));
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.home.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("HOME", self.home.path())
            .env("XDG_RUNTIME_DIR", self.path("run"));
        command
    }

    /// Runs another program, which must succeed. Spaces part the arguments.
    pub fn tool(&self, line: &str) {
        let mut words = line.split_whitespace();
        let output = self
            .command(words.next().unwrap())
            .args(words)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    pub fn crdvet(&self, line: &str) -> Run {
        let mut command = self.command(env!("CARGO_BIN_EXE_crdvet"));
        command
            .env("PATH", self.path("bin"))
            .envs(self.variables.clone());
        let output = command.args(line.split_whitespace()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let text = format!("{stdout}{stderr}");
        assert!(
            !text.contains(PASSWORD) && !text.contains(BASIC_LOGIN),
            "a secret was printed: {text}"
        );
        Run {
            code: output.status.code(),
            stdout,
            text,
        }
    }

    fn unpack(&self, arguments: &str) -> Run {
        let _ = fs::remove_dir_all(self.path("out"));
        self.crdvet(&format!(
            "bundle unpack --skip-validation --out out {arguments}"
        ))
    }

    /// Checks that a `TestImage::greeting` arrives whole.
    #[track_caller]
    pub fn pulls(&self, arguments: &str, greeting: &str) -> Run {
        let run = self.unpack(arguments).exits(0);
        assert_eq!(self.read("out/greeting"), greeting);
        assert_eq!(fs::read_dir(self.path("out")).unwrap().count(), 1);
        run
    }

    #[track_caller]
    pub fn cannot_pull(&self, arguments: &str, cause: &str) -> Run {
        let run = self.unpack(arguments).exits(2).says(cause);
        assert!(!self.path("out").exists());
        run
    }
}

pub struct Run {
    code: Option<i32>,
    stdout: String,
    /// Standard output, then standard error.
    pub text: String,
}

impl Run {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.text.contains(words),
            "`{words}` is not in: {}",
            self.text
        );
        self
    }
}
