//! A chart whose release is too large for Helm to store.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::finding::{At, Findings, declare_rules};
use crate::workspace::Chart;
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

const SECRET_BYTES: usize = 1 << 20;

/// The parts of a release that grow with the chart, in Helm's order.
fn write_release(chart: &Chart, out: &mut impl Write) -> io::Result<()> {
    let (templates, files): (Vec<_>, Vec<_>) = chart
        .files
        .iter()
        .partition(|(name, _)| name.starts_with("templates/"));
    for (name, bytes) in templates.iter().chain(&files) {
        match &**name {
            // These are stored as the values that they hold.
            "values.yaml" | "Chart.yaml" => {
                let mut lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
                lines.try_for_each(|line| {
                    if line.starts_with(b"#") {
                        Ok(())
                    } else {
                        out.write_all(line)
                    }
                })?;
            }
            _ => serde_json::to_writer(
                &mut *out,
                &json!({"name": name, "data": STANDARD.encode(bytes)}),
            )?,
        }
    }
    let is_partial = |name: &str| {
        name.rsplit('/')
            .next()
            .is_some_and(|it| it.starts_with('_'))
    };
    for (name, bytes) in templates.iter().filter(|(name, _)| !is_partial(name)) {
        serde_json::to_writer(
            &mut *out,
            &format!("---\n# Source: {name}\n{}", String::from_utf8_lossy(bytes)),
        )?;
    }
    Ok(())
}

fn stored_size(chart: &Chart, level: Compression) -> usize {
    let mut packed = io::BufWriter::new(GzEncoder::new(Vec::new(), level));
    let packed = write_release(chart, &mut packed).and_then(|()| packed.into_inner()?.finish());
    packed.map_or(0, |packed| packed.len().div_ceil(3) * 4)
}

pub fn check(chart: &Chart, out: &mut Findings) {
    let sizes = || chart.files.iter().map(|(name, bytes)| (bytes.len(), name));
    let total: usize = sizes().map(|(size, _)| size).sum();
    // Most charts are far below, which shows without packing, or with quick packing.
    if 4 * total <= SECRET_BYTES || stored_size(chart, Compression::new(3)) <= SECRET_BYTES {
        return;
    }
    let size = stored_size(chart, Compression::best());
    let Some((_, largest)) = sizes().max().filter(|_| size > SECRET_BYTES) else {
        return;
    };
    let message = format!(
        "`helm install` fails on this chart: its release takes about {} KiB, and Helm's Secret holds 1024 KiB",
        size >> 10
    );
    out.add(&CHART_TOO_LARGE, At::file(&chart.name), message).note(format!("the largest file is {}", code(largest))).help(
        "drop the CRDs' descriptions with `crd:maxDescLen=0`, split the chart, or list what it does not need in `.helmignore`",
    );
}
