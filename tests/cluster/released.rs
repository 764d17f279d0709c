//! What was released keeps working. `tests/released.txt` lists it, and only ever grows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs, io};

use slurm_lab::{Cluster, Page};

use crate::expect::settles;
use crate::exporter;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

fn list() -> String {
    fs::read_to_string(Path::new(TESTS).join("released.txt")).unwrap()
}

/// The rest of each line that begins with `kind`.
fn released(kind: &str) -> Vec<String> {
    let list = list();
    let entries = list.lines().filter_map(|line| line.split_once(' '));
    let entries = entries.filter(|(first, _)| *first == kind);
    let entries: Vec<String> = entries.map(|(_, rest)| rest.to_owned()).collect();
    assert!(!entries.is_empty(), "no {kind} was released");
    entries
}

/// Fails if a released entry is not among `current`. `RECORD_RELEASE` appends the new ones.
#[track_caller]
fn keeps(kind: &str, current: &BTreeSet<String>) {
    if env::var_os("RECORD_RELEASE").is_some() {
        let known = list();
        let lines = current.iter().map(|entry| format!("{kind} {entry}\n"));
        let new: String = lines.filter(|line| !known.contains(line)).collect();
        let path = Path::new(TESTS).join("released.txt");
        let mut file = fs::File::options().append(true).open(path).unwrap();
        io::Write::write_all(&mut file, new.as_bytes()).unwrap();
    }
    let mut lost = released(kind);
    lost.retain(|entry| !current.contains(entry));
    assert!(lost.is_empty(), "released, but gone or changed: {lost:#?}");
}

/// Each family of a page with its type and all its labels: `slurm_x gauge {a,b}`.
fn families(page: &Page) -> Vec<String> {
    let mut labels: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for sample in page.samples() {
        let family = match page.kind(&sample.name) {
            Some(_) => Some(sample.name.as_str()),
            None => sample.name.strip_suffix("_bucket"),
        };
        if let Some(family) = family {
            let names = sample.labels.keys().map(String::as_str);
            labels.entry(family).or_default().extend(names);
        }
    }
    let describe = |(family, labels): (&str, BTreeSet<&str>)| {
        let labels = Vec::from_iter(labels).join(",");
        format!("{family} {} {{{labels}}}", page.kind(family).unwrap())
    };
    labels.into_iter().map(describe).collect()
}

#[test]
fn every_family_keeps_its_collector_type_and_labels() {
    let mut current = BTreeSet::new();
    for file in fs::read_dir(Path::new(TESTS).join("golden")).unwrap() {
        let path = file.unwrap().path();
        let collector = path.file_stem().unwrap().to_str().unwrap();
        let page = Page::new(&fs::read_to_string(&path).unwrap());
        let named = |family| format!("{collector} {family}");
        current.extend(families(&page).into_iter().map(named));
    }
    // The exporter's own figures differ from run to run, so the golden page lacks them.
    let own = families(&exporter(&Cluster::start()).once());
    let is_own = |family: &String| {
        ["slurm_up ", "slurm_exporter_", "process_"]
            .iter()
            .any(|prefix| family.starts_with(prefix))
    };
    let named = |family| format!("exporter {family}");
    current.extend(own.into_iter().filter(is_own).map(named));
    keeps("family", &current);
}

#[test]
fn every_flag_keeps_its_variable_and_default() {
    let command = slurm_exporter::cli::command();
    let describe = |flag: &clap::Arg| {
        let variable = flag.get_env().unwrap_or_default().to_string_lossy();
        let defaults = flag.get_default_values().iter();
        let default: String = defaults
            .map(|value| format!("={}", value.to_string_lossy()))
            .collect();
        format!("--{}{default} {variable}", flag.get_long().unwrap())
    };
    keeps("flag", &command.get_arguments().map(describe).collect());
}

#[test]
fn every_command_line_is_still_accepted() {
    let cluster = Cluster::start();
    for line in released("accepts") {
        let finished = slurm_lab::Finished::run(
            cluster
                .command(crate::BINARY)
                .args(line.split(' '))
                .arg("--once"),
        );
        assert!(finished.status.success(), "{line}: {finished:?}");
    }
}

#[test]
fn every_route_still_answers() {
    let cluster = Cluster::start();
    cluster.hold("");
    let exporter = exporter(&cluster).start();
    settles(&exporter, "slurm_up 1");
    for route in released("route") {
        assert_eq!(exporter.get(&route).status, 200, "{route}");
    }
}
