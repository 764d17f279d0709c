//! Each module of `src/` uses only those below it. `docs/architecture.md` draws the same order.

use std::fs;
use std::path::{Path, PathBuf};

/// Each module, with the others that it may use.
const LAYERS: &[(&str, &str)] = &[
    ("testing", ""),
    ("model", ""),
    ("exposition", "model"),
    ("server", ""),
    ("process", "model"),
    ("analysis", "model"),
    ("ledger", "model exposition"),
    ("slurm", "model process"),
    ("metrics", "model exposition process analysis ledger"),
    (
        "publish",
        "model exposition process analysis ledger metrics",
    ),
    ("web", "model process analysis ledger publish server"),
    ("settings", "model process metrics server"),
    ("cli", "model process slurm metrics server settings"),
    (
        "refresh",
        "model process analysis ledger slurm metrics publish settings",
    ),
];

/// They put the parts together.
const TOP: &[&str] = &["daemon", "lib", "main"];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(
            path.extension()
                .filter(|kind| *kind == "rs")
                .map(|_| path.into()),
        ),
    }
}

/// What follows each `crate::`. A list in braces, or a climb by `super::`, would hide a module, so
/// it comes back as it stands and is refused.
fn modules_used(code: &str, depth: usize) -> Vec<&str> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let paths = code
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let paths = paths.flat_map(|line| line.split("crate::").skip(1));
    let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '{';
    let names = paths.map(|path| path.split(|c| !is_name(c)).next().unwrap());
    let climbs = code.contains(&"super::".repeat(depth));
    names.chain(climbs.then_some("super")).collect()
}

#[test]
fn no_module_uses_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = Vec::new();
    for file in sources(&root) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let module = path.iter().next().unwrap().to_str().unwrap();
        if TOP.contains(&module) {
            continue;
        }
        let layer = LAYERS.iter().find(|(name, _)| *name == module);
        let (_, below) = layer.unwrap_or_else(|| panic!("give {module} a place in LAYERS"));
        let allowed = |used: &str| {
            below
                .split(' ')
                .chain([module, "testing"])
                .any(|name| name == used)
        };
        let depth = path.iter().count() - usize::from(path.ends_with("mod"));
        let code = fs::read_to_string(&file).unwrap();
        for used in modules_used(&code, depth)
            .into_iter()
            .filter(|used| !allowed(used))
        {
            wrong.push(format!("src/{}.rs uses {used}", path.display()));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_layer_may_use_only_earlier_ones() {
    for (place, (module, below)) in LAYERS.iter().enumerate() {
        for used in below.split_whitespace() {
            let is_earlier = LAYERS[..place].iter().any(|(name, _)| *name == used);
            assert!(is_earlier, "{module} may not use {used}");
        }
    }
}
