//! The flags of every command that pulls an image, spelled as in `opm` and `operator-sdk`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Args, ValueEnum, value_parser};

use crdvet_io::image::{ContainerTool, PullOptions, PullPolicy};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Images")]
pub struct PullFlags {
    /// Pull with this tool, and fall back on its local copy. `none` needs no tool
    #[arg(short = 'b', long, value_enum, value_name = "TOOL", default_value_t = ImageBuilder::None)]
    image_builder: ImageBuilder,

    /// When that tool pulls. `never` checks a local build, which a pull would replace [default: always]
    #[arg(long, value_enum, value_name = "WHEN")]
    pull: Option<PullPolicy>,

    /// Use plain HTTP. A loopback registry needs no flag
    #[arg(long, go_switch())]
    use_http: bool,

    /// Trust any TLS certificate
    #[arg(long, go_switch())]
    skip_tls_verify: bool,

    /// opm's old name for `--use-http`
    #[arg(short = 's', long, hide = true, go_switch())]
    skip_tls: bool,

    /// Also trust the certificate authorities in this PEM file
    #[arg(short = 'c', long, value_name = "FILE")]
    root_ca: Option<PathBuf>,

    /// Let a registry's login go to its token service on this host, though that is another site
    #[arg(long, value_name = "HOST", value_parser = host)]
    token_host: Vec<String>,

    /// Give up on a server that is silent for this long
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    #[arg(default_value_t = PullOptions::DEFAULT_TIMEOUT_SECONDS)]
    pull_timeout: u32,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum ImageBuilder {
    None,
    Docker,
    Podman,
}

fn host(text: &str) -> Result<String, &'static str> {
    let host = text
        .trim_start_matches("https://")
        .trim_end_matches('/')
        .trim_end_matches(":443");
    let is_plain = !host.is_empty()
        && host
            .chars()
            .all(|next| next.is_ascii_alphanumeric() || ".-_:[]".contains(next));
    is_plain
        .then(|| host.to_ascii_lowercase())
        .ok_or("give a host name, such as auth.example.com")
}

impl PullFlags {
    /// Whether the user asks for a pull that a command would not make by itself.
    pub fn is_asked_for(&self) -> bool {
        self.pull.is_some_and(|policy| policy != PullPolicy::Never)
    }

    pub fn options(&self) -> PullOptions {
        PullOptions {
            tool: match self.image_builder {
                ImageBuilder::None => ContainerTool::None,
                ImageBuilder::Docker => ContainerTool::Docker,
                ImageBuilder::Podman => ContainerTool::Podman,
            },
            policy: self.pull.unwrap_or_default(),
            use_http: self.use_http || self.skip_tls,
            skip_tls_verify: self.skip_tls_verify,
            root_ca: self.root_ca.clone(),
            token_hosts: self.token_host.clone(),
            progress: true,
            timeout: Duration::from_secs(self.pull_timeout.into()),
        }
    }
}

/// Lets `--pull` stand alone, in a command that reads catalog templates.
pub fn also_for_templates(pull: Arg) -> Arg {
    pull.num_args(0..=1).default_missing_value("always").help(
        "Pull the images of templates that nothing else tells of. WHEN is when that tool pulls",
    )
}

pub trait GoSwitch {
    /// Takes `--flag=true` and `--flag=false` too, as Go programs do. Pipelines fill these from
    /// variables.
    fn go_switch(self) -> Self;
}

impl GoSwitch for Arg {
    fn go_switch(self) -> Self {
        self.action(ArgAction::Set)
            .value_parser(BoolishValueParser::new())
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .required(false)
            .default_value("false")
            .default_missing_value("true")
            .hide_default_value(true)
            .hide_possible_values(true)
    }
}
