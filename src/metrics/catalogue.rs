//! Keeps `docs/metrics.md` equal to the declarations.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::{env, fs};

use strum::IntoEnumIterator;

use super::compat::Profile;
use super::{COLLECTORS, exporter};
use crate::exposition::{Declaration, Declares, Kind, Scope, labels};

const INTRODUCTION: &str = "\
# Metrics

<!-- Generated from src/metrics/. Run `UPDATE_DOCS=1 cargo test --lib catalogue` after a change. -->

[How the figures are defined](definitions.md) gives the rules that all families share: states,
causes, node classes and what is absent when. Each section below is a collector, which
`--no-collector.NAME` turns off and `/metrics?collect[]=NAME` selects.
";

fn scopes(family: &Declaration) -> &[Scope] {
    if family.scopes.is_empty() {
        &[Scope::Cluster]
    } else {
        family.scopes
    }
}

fn declarations(families: &[&dyn Declares]) -> Vec<Declaration> {
    families
        .iter()
        .flat_map(|family| family.declarations())
        .collect()
}

fn describe(family: &Declaration, text: &mut String) {
    let names: Vec<String> = scopes(family)
        .iter()
        .map(|&scope| format!("`{}`", family.name_in(scope)))
        .collect();
    let scope_labels: Vec<String> = family
        .scopes
        .iter()
        .filter_map(|scope| Some(format!("`{}`", scope.label()?.0)))
        .collect();
    let scope_label =
        (!scope_labels.is_empty()).then(|| format!("{} as in the name", scope_labels.join(" or ")));
    let labels: Vec<String> = scope_label
        .into_iter()
        .chain(family.labels.iter().map(|(name, _)| format!("`{name}`")))
        .collect();
    let labels = if labels.is_empty() {
        "none".to_owned()
    } else {
        labels.join(", ")
    };
    let help = family.help.replace("SCOPE", "scope");

    let scope = *scopes(family)
        .iter()
        .find(|scope| scope.label().is_some())
        .unwrap_or(&Scope::Cluster);
    let histogram = family.kind == Kind::Histogram;
    let pairs = scope
        .label()
        .into_iter()
        .chain(family.labels.iter().copied())
        .chain(histogram.then_some(("le", "60")));
    let pairs: Vec<String> = pairs
        .map(|(name, value)| format!("{name}=\"{value}\""))
        .collect();
    let pairs = if pairs.is_empty() {
        String::new()
    } else {
        format!("{{{}}}", pairs.join(","))
    };
    let sample = format!(
        "{}{}{pairs} {}",
        family.name_in(scope),
        if histogram { "_bucket" } else { "" },
        family.example
    );

    let (names, kind, query) = (names.join(", "), family.kind.label(), family.query);
    write!(text, "\n### {names}\n\n{help}\n\nType: {kind}. Labels: {labels}.\n\n```\n{sample}\n```\n```promql\n{query}\n```\n").unwrap();
}

fn catalogue() -> String {
    let mut text = INTRODUCTION.to_owned();
    text.push_str("\n| Collector | What it exports |\n|---|---|\n");
    for collector in COLLECTORS {
        writeln!(
            text,
            "| [`{0}`](#{0}) | {1} |",
            collector.name, collector.about
        )
        .unwrap();
    }
    text.push_str("| [always on](#the-exporter) | The exporter's own state |\n");
    for collector in COLLECTORS {
        write!(text, "\n## {}\n", collector.name).unwrap();
        declarations(collector.families)
            .iter()
            .for_each(|family| describe(family, &mut text));
    }
    text.push_str(
        "\n## The exporter\n\nThese, and the usual `process_*` families, are on every page.\n",
    );
    declarations(exporter::FAMILIES)
        .iter()
        .for_each(|family| describe(family, &mut text));
    text
}

#[test]
fn the_catalogue_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/metrics.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, catalogue()).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == catalogue(),
        "run `UPDATE_DOCS=1 cargo test --lib catalogue`"
    );
}

#[test]
fn each_label_says_which_private_data_it_carries() {
    let profiles = Profile::iter().flat_map(|profile| profile.collectors(&[]));
    let collectors = COLLECTORS.iter().copied().chain(profiles);
    let lists = collectors.map(|collector| collector.families);
    for family in lists.chain([exporter::FAMILIES]).flat_map(declarations) {
        let of_scopes = family.scopes.iter().filter_map(|scope| scope.label());
        for (label, _) in of_scopes.chain(family.labels) {
            assert!(
                labels::hidden_by(label).is_some(),
                "decide in src/exposition/labels.rs what hides {label}, a label of {}",
                family.name
            );
        }
    }
}

#[test]
fn each_family_is_declared_once_and_in_full() {
    let mut names = BTreeSet::new();
    let all = COLLECTORS
        .iter()
        .flat_map(|collector| declarations(collector.families));
    for family in &Vec::from_iter(all.chain(declarations(exporter::FAMILIES))) {
        assert!(
            family.help.ends_with('.') && !family.help.contains(['\n', '\\']),
            "help of {}",
            family.name
        );
        assert!(
            scopes(family)
                .iter()
                .any(|&scope| family.query.contains(&family.name_in(scope))),
            "query of {}",
            family.name
        );
        for &scope in scopes(family) {
            assert!(
                names.insert(family.name_in(scope)),
                "{} is declared twice",
                family.name
            );
        }
    }
}
