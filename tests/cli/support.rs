//! Scratch folders, and runs of the binary in them.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

pub const CRD: &str = include_str!("../../testdata/bundle/manifests/widgets.crd.yaml");
pub const BROKEN_CRD: &str = include_str!("../../testdata/crds/broken.yaml");

/// A CRD with one bound, one plain rule and one transition rule.
pub const VOLUME_CRD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: volumes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: volumes, kind: Volume}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations: [{rule: '!has(self.size) || self.size != 3'}]
            properties:
              size: {type: integer, maximum: 5}
              zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
";

/// A document of five lines, with the `spec` on the last.
pub fn volume(metadata: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: example.com/v1\nkind: Volume\nmetadata: {{{metadata}}}\nspec: {{{spec}}}\n"
    )
}

pub struct Scratch(tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        for (name, text) in files.iter() {
            scratch.write(name, text);
        }
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Copies a folder of `testdata` to `to`.
    pub fn copy(&self, from: &str, to: &str) {
        let from = testdata(from);
        for entry in walkdir::WalkDir::new(&from)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
        {
            let below = entry.path().strip_prefix(&from).unwrap();
            self.write(
                &format!("{to}/{}", below.display()),
                fs::read(entry.path()).unwrap(),
            );
        }
    }

    /// The binary, with this folder as its working folder and home, and no other environment but
    /// `PATH`.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crdvet"));
        command
            .current_dir(self.path())
            .env_clear()
            .env("HOME", self.path())
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    /// The arguments are split at spaces.
    pub fn run(&self, arguments: &str) -> Run {
        Run::of(self.command().args(arguments.split(' ')))
    }

    /// Runs it with this text on standard input.
    pub fn pipe(&self, input: &str, arguments: &str) -> Run {
        Run::of(self.command().args(arguments.split(' ')).write_stdin(input))
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }
}

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("testdata")
        .join(name)
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in {}", self.transcript()))
    }

    /// "severity rule file:line" for each diagnostic of a JSON report.
    pub fn findings(&self) -> Vec<String> {
        let report = self.json();
        let brief = |found: &Value| {
            let text = |key: &str| found[key].as_str().unwrap_or_default();
            format!(
                "{} {} {}:{}",
                text("severity"),
                text("rule"),
                text("file"),
                found["line"]
            )
        };
        report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(brief)
            .collect()
    }

    /// All that the user sees, for snapshots.
    pub fn transcript(&self) -> String {
        let stderr = if self.stderr.is_empty() {
            String::new()
        } else {
            format!("--- stderr\n{}", self.stderr)
        };
        format!("{}{stderr}--- exit {}", self.stdout, self.status)
    }
}

/// Runs git in the folder, once for each line of arguments.
pub fn git(scratch: &Scratch, folder: &str, lines: &[&str]) {
    for line in lines {
        let mut git = std::process::Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(scratch.path().join(folder));
        git.args(
            "-c user.name=a -c user.email=a@example.com -c protocol.file.allow=always".split(' '),
        );
        let output = git.args(line.split(' ')).output().unwrap();
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
