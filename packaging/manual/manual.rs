//! Prints the man page or a shell's completions, made from the exporter's own command line.

use std::env;
use std::error::Error;
use std::io::{self, Write};

use clap_complete::Shell;
use clap_mangen::Man;

const NAME: &str = "slurm-exporter";

fn main() -> Result<(), Box<dyn Error>> {
    let wanted = env::args().nth(1).ok_or("usage: manual man|SHELL")?;
    let mut command = slurm_exporter::cli::command();
    let mut out = io::stdout().lock();
    if wanted == "man" {
        // A universal package has one page for all its releases of Slurm.
        Man::new(command.version(env!("CARGO_PKG_VERSION")))
            .source(format!("{NAME} {}", env!("CARGO_PKG_VERSION")))
            .render(&mut out)?;
        out.write_all(include_bytes!("ending.roff"))?;
    } else {
        clap_complete::generate(wanted.parse::<Shell>()?, &mut command, NAME, &mut out);
    }
    Ok(out.flush()?)
}
