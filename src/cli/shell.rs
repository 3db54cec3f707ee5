//! `crdvet completions` and `crdvet man`.

use std::process::ExitCode;

use clap::CommandFactory;

use super::{Cli, output};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  crdvet completions bash > ~/.local/share/bash-completion/completions/crdvet"
)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> ExitCode {
        // The generator panics if it cannot write, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "crdvet", &mut script);
        output::print(0, |out| out.write_all(&script))
    }
}

/// One page, with a section for each command.
pub fn man() -> ExitCode {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    output::print(0, |out| {
        let page = clap_mangen::Man::new(program.clone());
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        write_commands(&program, out)?;
        page.render_extra_section(out)
    })
}

fn write_commands(parent: &clap::Command, out: &mut dyn std::io::Write) -> std::io::Result<()> {
    for command in parent
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        if command.has_subcommands() {
            write_commands(command, out)?;
            continue;
        }
        let page = clap_mangen::Man::new(command.clone());
        let mut body = Vec::new();
        page.render_description_section(&mut body)?;
        page.render_synopsis_section(&mut body)?;
        page.render_options_section(&mut body)?;
        if command.get_after_help().is_some() {
            page.render_extra_section(&mut body)?;
        }
        let body = String::from_utf8_lossy(&body)
            .replace(".SH EXTRA\n", ".PP\n.nf\n")
            .replace(".SH DESCRIPTION\n", "")
            .replace(".SH ", ".SS ");
        writeln!(
            out,
            ".SH \"{}\"\n{body}.fi",
            command.get_bin_name().unwrap_or_default().to_uppercase()
        )?;
    }
    Ok(())
}
