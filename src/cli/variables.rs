//! The environment variables that stand in for flags. A misspelt one could leave the port open, so
//! it stops the start as a misspelt flag does.

use std::ffi::OsString;

use clap::Command;

const PREFIX: &str = "SLURM_EXPORTER_";

pub fn variable(flag: &str) -> String {
    format!("{PREFIX}{}", normalised(flag))
}

fn normalised(name: &str) -> String {
    name.to_uppercase().replace(['.', '-'], "_")
}

/// Fails, naming the nearest real one, if a variable with our prefix stands for no flag.
pub fn check(
    command: &Command,
    environment: impl Iterator<Item = (OsString, OsString)>,
) -> Result<(), String> {
    let flags = command.get_arguments().filter_map(|flag| flag.get_long());
    let known: Vec<String> = flags.map(variable).collect();
    for (name, value) in environment {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let meant = normalised(&name);
        let Some(rest) = meant.strip_prefix(PREFIX) else {
            continue;
        };
        let is_known = known.iter().any(|known| *known == name);
        if is_known || value.trim().is_empty() || is_from_kubernetes(&meant, &value) {
            continue;
        }
        let likeness = |known: &&String| strsim::sorensen_dice(rest, &known[PREFIX.len()..]);
        let nearest = (known.iter()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        return Err(format!(
            "the environment sets {name}, which stands for no flag. The nearest variable is {}",
            nearest.expect("there are flags")
        ));
    }
    Ok(())
}

/// Kubernetes describes each Service to every pod, in variables that begin with the Service's name.
fn is_from_kubernetes(name: &str, value: &str) -> bool {
    let has_port_number =
        (name.split("_PORT_").skip(1)).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    name.ends_with("_SERVICE_HOST")
        || name.contains("_SERVICE_PORT")
        || has_port_number
        || (name.ends_with("_PORT") && value.contains("://"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(assignment: &str) -> Result<(), String> {
        let (name, value) = assignment.split_once('=').unwrap();
        let environment = [(name.into(), value.into())];
        check(&crate::cli::command(), environment.into_iter())
    }

    #[test]
    fn a_misspelling_names_the_variable_that_was_meant() {
        for (assignment, meant) in [
            ("SLURM_EXPORTER_WEB_CONFIG=web.yml", "WEB_CONFIG_FILE"),
            ("SLURM_EXPORTER_CONFIG_FILE=web.yml", "WEB_CONFIG_FILE"),
            ("slurm_exporter_web.config.file=web.yml", "WEB_CONFIG_FILE"),
            ("SLURM_EXPORTER_NO_COLLECTOR_JOBS=true", "NO_COLLECTOR_JOB"),
            ("SLURM_EXPORTER_LISTEN_ADDRESS=:1", "WEB_LISTEN_ADDRESS"),
        ] {
            let error = outcome(assignment).unwrap_err();
            assert!(error.ends_with(&format!(" {PREFIX}{meant}")), "{error}");
        }
        assert!(outcome("SLURM_EXPORTER_PORT=9400").is_err());
    }

    #[test]
    fn real_and_empty_variables_and_those_of_kubernetes_pass() {
        for rest in [
            "WEB_CONFIG_FILE=web.yml",
            "WEB_CONFIG= ",
            "SERVICE_HOST=10.0.0.1",
            "SERVICE_PORT_METRICS=9341",
            "PORT=tcp://10.0.0.1:9341",
            "PORT_9341_TCP_PROTO=tcp",
            "CANARY_SERVICE_PORT=9341",
            "CANARY_PORT=tcp://10.0.0.2:9341",
        ] {
            assert_eq!(outcome(&format!("{PREFIX}{rest}")), Ok(()));
        }
    }
}
