//! Which installations the build script accepts. It decides from a version number and a file name,
//! so these installations hold nothing else, and an accepted one fails later, in bindgen.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const ACCEPTED: &str = "error: cannot read Slurm's headers";
const MIXED: &str = "Mixing them would corrupt memory";
const WARNING: &str = "cargo::metadata=warning=";

fn installation(year: u32, month: u32, soname: u32) -> TempDir {
    let prefix = TempDir::new().unwrap();
    let (headers, lib) = (
        prefix.path().join("include/slurm"),
        prefix.path().join("lib64"),
    );
    fs::create_dir_all(&headers).unwrap();
    fs::create_dir(&lib).unwrap();
    fs::write(headers.join("slurm.h"), "#error not a real header\n").unwrap();
    let number = format!("#define SLURM_VERSION_NUMBER 0x{year:02x}{month:02x}03\n");
    fs::write(headers.join("slurm_version.h"), number).unwrap();
    let library = format!("libslurm.so.{soname}.0.0");
    fs::write(lib.join(&library), "").unwrap();
    symlink(library, lib.join("libslurm.so")).unwrap();
    prefix
}

/// All that the build script prints before it fails.
fn build(variables: &[(&str, &Path)]) -> String {
    let out_dir = TempDir::new().unwrap();
    let output = Command::new(env!("SLURM_SYS_BUILD"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("OUT_DIR", out_dir.path())
        .env_remove("SLURM_PREFIX")
        .env_remove("SLURM_INCLUDE_DIR")
        .env_remove("SLURM_LIB_DIR")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn build_for(year: u32, month: u32, soname: u32) -> String {
    build(&[("SLURM_PREFIX", installation(year, month, soname).path())])
}

#[track_caller]
fn assert_says(output: &str, expected: &str) {
    assert!(output.contains(expected), "no {expected:?} in:\n{output}");
}

#[test]
fn a_checked_release_is_accepted_without_a_warning() {
    for (year, month, soname) in [(22, 5, 38), (24, 11, 42), (26, 5, 45)] {
        let output = build_for(year, month, soname);
        assert_says(&output, ACCEPTED);
        assert!(!output.contains(WARNING), "{output}");
    }
}

#[test]
fn an_older_release_is_refused() {
    assert_says(
        &build_for(21, 8, 37),
        "error: Slurm 21.08.3 is too old: the oldest supported release is 22.05",
    );
}

#[test]
fn a_newer_release_is_accepted_with_a_warning() {
    let output = build_for(40, 5, 73);
    assert_says(&output, &format!("{WARNING}Slurm 40.05.3 is newer than"));
    assert_says(&output, ACCEPTED);
}

#[test]
fn headers_and_a_library_of_different_releases_are_refused() {
    for (year, month, soname) in [(22, 5, 42), (24, 11, 38), (26, 5, 73), (40, 5, 45)] {
        assert_says(&build_for(year, month, soname), MIXED);
    }
}

#[test]
fn each_folder_can_be_named_apart_from_the_prefix() {
    let (old, new) = (installation(22, 5, 38), installation(24, 11, 42));
    let prefix = ("SLURM_PREFIX", old.path());
    let headers = ("SLURM_INCLUDE_DIR", &*new.path().join("include"));
    let library = ("SLURM_LIB_DIR", &*new.path().join("lib64"));
    assert_says(&build(&[prefix, headers]), MIXED);
    assert_says(&build(&[prefix, library]), MIXED);
    assert_says(&build(&[prefix, headers, library]), ACCEPTED);
}

#[test]
fn a_wrong_prefix_never_falls_back_to_the_systems_slurm() {
    let empty = TempDir::new().unwrap();
    assert_says(
        &build(&[("SLURM_PREFIX", empty.path())]),
        "error: slurm/slurm.h is not in",
    );
    assert_says(
        &build(&[("SLURM_PREFIX", Path::new("vendor/slurm"))]),
        "error: SLURM_PREFIX must be an absolute path",
    );
}

#[test]
fn a_library_whose_name_hides_its_release_is_refused() {
    let prefix = installation(24, 11, 42);
    let lib = prefix.path().join("lib64");
    fs::rename(lib.join("libslurm.so.42.0.0"), lib.join("libslurm.so")).unwrap();
    assert_says(
        &build(&[("SLURM_PREFIX", prefix.path())]),
        "should be a link to libslurm.so.N",
    );
}
