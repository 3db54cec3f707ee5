//! Finds a chart whose release is too large for Helm to store.

use std::io::{self, BufWriter, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::builds::helm::{Chart, ChartFile};
use crate::finding::{At, Findings, declare_rules};
use crdvet_base::wording::code;

declare_rules! {
    /// A Helm chart is too large for the Secret that holds its release.
    ///
    /// Helm stores the chart's files and the rendered manifests as JSON, with gzip and then base64, and a
    /// Secret may have 1 MiB. So a CRD under `templates/` counts twice, and one under `crds/` once. Each
    /// template is assumed to render to its own text, and what subcharts render is not counted.
    CHART_TOO_LARGE = Warning "chart-too-large" in Described,
    bad "A chart with 12 MB of CRDs under `templates/`.",
    good "The same CRDs generated with `crd:maxDescLen=0`, or split over two charts.";
}

const SECRET_BYTES: usize = 1024 * 1024;

pub fn check(chart: &Chart, out: &mut Findings) {
    let Some(size) = oversized_release(chart) else {
        return;
    };
    let Some(largest) = own_files(chart).max_by_key(|file| file.content.len()) else {
        return;
    };
    let message = format!(
        "`helm install` fails on this chart: its release takes about {} KiB, and Helm's Secret holds 1024 KiB",
        size / 1024
    );
    let help = "drop the CRDs' descriptions with `crd:maxDescLen=0`, split the chart, \
        or list what it does not need in `.helmignore`";
    out.add(&CHART_TOO_LARGE, At::file(&chart.name), message)
        .note(format!(
            "the largest file is {}",
            code(&largest.path_in_chart)
        ))
        .help(help);
}

/// A release does not store the files of subcharts.
fn own_files(chart: &Chart) -> impl Iterator<Item = &ChartFile> {
    let files = chart.files.iter();
    files.filter(|file| !file.path_in_chart.starts_with("charts/"))
}

/// Returns the size of the chart's release if it does not fit in a Secret.
fn oversized_release(chart: &Chart) -> Option<usize> {
    // The best compression is slow and most charts are far below the limit, so two cheaper
    // estimates come first.
    let chart_bytes: usize = own_files(chart).map(|file| file.content.len()).sum();
    if 4 * chart_bytes <= SECRET_BYTES {
        return None;
    }
    if stored_size(chart, Compression::new(3)).ok()? <= SECRET_BYTES {
        return None;
    }
    let size = stored_size(chart, Compression::best()).ok()?;
    if size <= SECRET_BYTES {
        return None;
    }
    Some(size)
}

/// Returns the size of the release after gzip and base64.
fn stored_size(chart: &Chart, level: Compression) -> io::Result<usize> {
    let mut encoder = BufWriter::new(GzEncoder::new(Vec::new(), level));
    write_release(chart, &mut encoder)?;
    let compressed = encoder.into_inner()?.finish()?;
    Ok(compressed.len().div_ceil(3) * 4)
}

/// Writes the parts of a release that grow with the chart. They come in Helm's order, because the
/// order affects how well they compress.
fn write_release(chart: &Chart, out: &mut impl Write) -> io::Result<()> {
    let (templates, other_files): (Vec<_>, Vec<_>) = own_files(chart)
        .map(|file| (&file.path_in_chart, &file.content))
        .partition(|(name, _)| name.starts_with("templates/"));
    for (name, bytes) in templates.iter().chain(&other_files) {
        if matches!(name.as_str(), "values.yaml" | "Chart.yaml") {
            write_values(bytes, out)?;
        } else {
            let file = json!({"name": name, "data": STANDARD.encode(bytes)});
            serde_json::to_writer(&mut *out, &file)?;
        }
    }
    for (name, bytes) in &templates {
        if !is_partial(name) {
            let manifest = format!("---\n# Source: {name}\n{}", String::from_utf8_lossy(bytes));
            serde_json::to_writer(&mut *out, &manifest)?;
        }
    }
    Ok(())
}

/// Approximates a file that Helm stores as parsed values, by dropping comments and indentation.
fn write_values(yaml: &[u8], out: &mut impl Write) -> io::Result<()> {
    for line in yaml.split(|byte| *byte == b'\n') {
        let line = line.trim_ascii();
        if !line.starts_with(b"#") {
            out.write_all(line)?;
        }
    }
    Ok(())
}

/// Whether a template is a partial such as `_helpers.tpl`, which renders no manifest of its own.
fn is_partial(path: &str) -> bool {
    let file_name = path.rsplit('/').next().unwrap_or(path);
    file_name.starts_with('_')
}
