//! Builds and drives `probe.c`.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use slurm_lab::Cluster;

pub struct Probe {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Probe {
    pub fn start(cluster: &Cluster) -> Self {
        let binary = cluster.sandbox().dir().join("probe");
        if !binary.exists() {
            let source = cluster.sandbox().write("probe.c", include_str!("probe.c"));
            let mut args = format!("-O2 -o {} {}", binary.display(), source.display());
            if let Ok(prefix) = env::var("SLURM_PREFIX") {
                args += &format!(" -I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib");
            }
            cluster.run("cc", args + " -lslurm");
        }
        let mut command = cluster.command(binary);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.expect("cannot start the probe");
        let answers = BufReader::new(child.stdout.take().expect("stdout is piped"));
        Self { child, answers }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Returns when it has carried the command out.
    pub fn ask(&mut self, command: &str) {
        let input = self.child.stdin.as_mut().expect("stdin is piped");
        writeln!(input, "{command}").expect("the probe has gone");
        let answered = self.answers.read_line(&mut String::new());
        assert!(
            answered.is_ok_and(|length| length > 0),
            "the probe failed at `{command}`"
        );
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
