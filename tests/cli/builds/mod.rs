//! `check` on kustomizations and charts, and what the other commands make of their files.

mod charts;
mod failures;
#[cfg(unix)]
mod limits;
mod overlays;
mod pipes;
mod secrets;
mod without_a_build;

use crate::support::Scratch;

/// A Deployment whose last line is line 12.
const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: example.com/web:1
";

const CONFIG_MAP: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  a: b\n";

/// A patch of that Deployment, whose `spec` starts on line 6.
fn patch(spec: &str) -> String {
    format!("apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n{spec}")
}

/// A base with the Deployment and the ConfigMap, and the overlay `prod`. `overlay` is the text of
/// its kustomization from line 3 on.
fn overlay(overlay: &str, files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new(&[
        (
            "base/kustomization.yaml",
            "resources:\n- web.yaml\n- settings.yaml\n",
        ),
        ("base/web.yaml", DEPLOYMENT),
        ("base/settings.yaml", CONFIG_MAP),
        (
            "prod/kustomization.yaml",
            &format!("resources:\n- ../base\n{overlay}"),
        ),
    ]);
    for (name, text) in files {
        scratch.write(name, text);
    }
    scratch
}

/// A chart in `chart`. The names of the files start there.
fn chart(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new(&[
        (
            "chart/Chart.yaml",
            "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        ),
        ("chart/templates/settings.yaml", CONFIG_MAP),
    ]);
    for (name, text) in files {
        scratch.write(&format!("chart/{name}"), text);
    }
    scratch
}

/// Returns the findings of `check`, as "severity rule file:line".
fn findings(scratch: &Scratch) -> Vec<String> {
    scratch.run("check -o json").findings()
}

/// Returns the status of each build, or the reason why it was not built.
fn statuses(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let report = scratch
        .run(format!("check -o json {arguments}").trim_end())
        .json();
    let builds = report["builds"].as_array().unwrap().iter();
    builds
        .map(|build| {
            let status = build["reason"].as_str().or(build["status"].as_str());
            format!("{}: {}", build["name"].as_str().unwrap(), status.unwrap())
        })
        .collect()
}
