//! The launcher, and upgrades of Slurm under a running exporter.
//!
//! Only one Slurm is installed, so these tests copy it to prefixes of their own. `packaging/check`
//! makes a real upgrade.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use slurm_lab::{Cluster, Exporter, ExporterBuilder, Release, eventually};

use crate::BINARY;
use crate::expect::{expect, settles};

const RESTARTING: &str = "Slurm was upgraded; restarting";

/// The universal package, with a binary for the installed release only.
fn launcher(cluster: &Cluster) -> ExporterBuilder {
    let folder = |name: &str| cluster.sandbox().folder(name, 0o755);
    let binaries = folder(&format!("usr/lib/slurm-exporter/{}", Release::installed()));
    let _ = symlink(BINARY, binaries.join("slurm-exporter"));
    let launcher = folder("usr/bin").join("slurm-exporter");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/launcher");
    cluster.run("cp", [Path::new(source), &launcher]);
    Exporter::builder(launcher, cluster)
        .env("SLURM_PREFIX", "")
        .env("SLURM_LIB_DIR", "")
}

fn soname() -> String {
    format!("libslurm.so.{}", slurm_sys::SONAME)
}

fn installed_plugins(cluster: &Cluster) -> PathBuf {
    let config = cluster.scontrol("show config");
    let mut lines = config.lines();
    let folder = lines.find_map(|line| line.strip_prefix("PluginDir")?.split("= ").nth(1));
    folder.unwrap().into()
}

/// A prefix with a copy of the installed libslurm.
fn install(cluster: &Cluster, name: &str) -> PathBuf {
    let plugins = installed_plugins(cluster);
    let lib = cluster.sandbox().folder(format!("{name}/lib"), 0o755);
    fs::copy(plugins.with_file_name(soname()), lib.join(soname())).unwrap();
    symlink(plugins, lib.join("slurm")).unwrap();
    cluster.sandbox().dir().join(name)
}

/// All that the launcher reads of a library is its version.
fn add_future_library(prefix: &Path) {
    fs::create_dir_all(prefix.join("lib")).unwrap();
    fs::write(prefix.join("lib/libslurm.so.99"), "39.05.2\0").unwrap();
}

fn point(link: &Path, target: &Path) {
    let new = link.with_extension("new");
    symlink(target, &new).unwrap();
    fs::rename(new, link).unwrap();
}

fn has_loaded(exporter: &Exporter, prefix: &Path) -> bool {
    let maps = fs::read_to_string(format!("/proc/{}/maps", exporter.pid())).unwrap();
    let library = prefix.join("lib").join(soname());
    maps.contains(&format!("{}\n", library.display()))
}

#[track_caller]
fn restarts_once_and_reads_slurm(exporter: &Exporter) {
    let url = eventually("the exporter to listen again", || {
        let log = exporter.log();
        Exporter::announced_url(log.split_once(RESTARTING)?.1.rsplit_once('\n')?.0)
    });
    eventually("a page from the new process", || {
        let page = slurm_lab::get(&format!("{url}/metrics")).unwrap();
        page.body.contains("\nslurm_up 1\n")
    });
    assert_eq!(exporter.log_lines(RESTARTING), 1);
    assert_eq!(exporter.exit_status(), None);
}

#[test]
fn the_launcher_finds_slurm_wherever_it_is() {
    let cluster = Cluster::start();
    let found = |builder: ExporterBuilder| builder.args("--version").run();
    expect(&launcher(&cluster).once(), "slurm_up 1");

    let future = cluster.sandbox().folder("my slurm", 0o755);
    add_future_library(&future);
    let bin = cluster.sandbox().folder("my slurm/bin", 0o755);
    cluster.run("cp", [Path::new("/bin/true"), &bin.join("sinfo")]);
    for (variable, value) in [
        ("SLURM_PREFIX", future.join("")),
        ("SLURM_LIB_DIR", future.join("lib")),
        ("LD_LIBRARY_PATH", future.join("lib")),
        ("PATH", format!("{}:/usr/bin:/bin", bin.display()).into()),
    ] {
        let finished = found(launcher(&cluster).env(variable, value));
        assert_eq!(finished.status.code(), Some(1), "{variable}: {finished:?}");
        for words in [
            "found Slurm 39.05.2".to_owned(),
            format!("only for {}.", Release::installed()),
            format!("SLURM_PREFIXES='{}' packaging/build", future.display()),
        ] {
            assert!(finished.stderr.contains(&words), "{variable}: {finished:?}");
        }
    }

    let finished = found(launcher(&cluster).env("SLURM_PREFIX", "/nowhere"));
    assert_eq!(finished.status.code(), Some(1), "{finished:?}");
    assert!(finished.stderr.contains("no libslurm in /nowhere/lib"));
}

#[test]
fn of_two_sonames_the_launcher_takes_that_of_the_plugins() {
    let cluster = Cluster::start();
    let prefix = install(&cluster, "slurm");
    add_future_library(&prefix);
    let exporter = launcher(&cluster).env("SLURM_PREFIX", &prefix).start();
    settles(&exporter, "slurm_up 1");
    assert!(has_loaded(&exporter, &prefix));
}

#[test]
fn a_replaced_library_restarts_a_binary_without_the_launcher() {
    let cluster = Cluster::start();
    let (prefix, patched) = (install(&cluster, "slurm"), install(&cluster, "patched"));
    let exporter = Exporter::builder(BINARY, &cluster)
        .env("LD_LIBRARY_PATH", prefix.join("lib"))
        .start();
    expect(&exporter.fresh(), "slurm_up 1");
    assert_eq!(exporter.log_lines(RESTARTING), 0);

    let library = |prefix: &Path| prefix.join("lib").join(soname());
    fs::rename(library(&patched), library(&prefix)).unwrap();
    restarts_once_and_reads_slurm(&exporter);
    assert!(has_loaded(&exporter, &prefix));
}

#[test]
fn replaced_plugins_restart_it_too() {
    let cluster = Cluster::start();
    let (installed, link) = (
        installed_plugins(&cluster),
        cluster.sandbox().dir().join("plugins"),
    );
    point(&link, &installed);
    let conf = fs::read_to_string(cluster.slurm_conf()).unwrap();
    let conf = format!("{conf}PluginDir={}\n", link.display());
    let exporter = Exporter::builder(BINARY, &cluster)
        .env("SLURM_CONF", cluster.sandbox().write("own.conf", conf))
        .start();
    settles(&exporter, "slurm_up 1");

    let copy = cluster.sandbox().dir().join("copy");
    cluster.run("cp", [Path::new("-r"), &installed, &copy]);
    point(&link, &copy);
    restarts_once_and_reads_slurm(&exporter);
}

#[test]
fn it_goes_on_serving_until_it_can_use_the_new_slurm() {
    let cluster = Cluster::start();
    let (old, new) = (install(&cluster, "old"), install(&cluster, "new"));
    let current = cluster.sandbox().dir().join("current");
    point(&current, &old);
    let exporter = launcher(&cluster).env("SLURM_PREFIX", &current).start();
    settles(&exporter, "slurm_up 1");

    let future = cluster.sandbox().dir().join("future");
    add_future_library(&future);
    point(&current, &future);
    eventually("a complaint", || exporter.log_lines("39.05.2") > 0);
    expect(&exporter.fresh(), "slurm_up 1");
    assert!(has_loaded(&exporter, &old));

    point(&current, &new);
    restarts_once_and_reads_slurm(&exporter);
    assert!(has_loaded(&exporter, &new));
    assert_eq!(exporter.log_lines("39.05.2"), 1);
}
