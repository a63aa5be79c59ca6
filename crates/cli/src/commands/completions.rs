//! `franker completions`.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use super::Command;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  source <(franker completions bash)
  franker completions zsh > ~/.zfunc/_franker
  franker completions fish > ~/.config/fish/completions/franker.fish";

/// Print the script that makes a shell complete franker's commands and flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        // Not straight to standard output, where a closed pipe would make it panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "franker", &mut script);
        output::print(&script).map(|_| ExitCode::SUCCESS)
    }
}
