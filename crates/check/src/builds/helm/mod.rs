//! What crdvet knows of Helm. Only the real program renders anything.
//!
//! - [`Chart`] has a chart's files as Helm loads them, which `helmignore` decides.
//! - `scan` cuts a template into lines and actions, and `outline` arranges those lines as the YAML
//!   that they will become. `values` finds a value in the values files.
//! - From that, [`trace`] finds the line that wrote a built value, and [`failure`] the line that
//!   keeps a chart from rendering.

mod chart;
pub mod failure;
mod helmignore;
mod outline;
mod scan;
mod templates;
pub mod trace;
pub mod values;

pub use chart::{
    CHART_FILE, Chart, ChartFile, SCHEMA_FILE, find_charts, is_library, is_subchart, values_choices,
};
pub use helmignore::HelmIgnore;
pub use templates::{Charts, rendered_files};
