//! What Slurm's own tools say.

use std::collections::BTreeMap;

use slurm_lab::{Client, Page};

/// Sums by label values.
pub type Table = BTreeMap<Vec<String>, f64>;

/// A tool's lines, split at `|`.
#[track_caller]
pub fn rows(client: &Client, tool: &str, args: &str) -> Vec<Vec<String>> {
    let fields = |line: &str| {
        line.split('|')
            .map(|field| field.trim().to_owned())
            .collect()
    };
    client.run(tool, args).lines().map(fields).collect()
}

pub fn add(table: &mut Table, key: &[&str], amount: f64) {
    if amount != 0.0 {
        let key = key.iter().map(|part| (*part).to_owned()).collect();
        *table.entry(key).or_default() += amount;
    }
}

/// The page's sums by some labels, without the zeros.
pub fn table(page: &Page, name: &str, filter: &[(&str, &str)], by: &[&str]) -> Table {
    let mut table = Table::new();
    for sample in page.series(name, filter) {
        let key: Vec<_> = by.iter().map(|label| sample.label(label)).collect();
        add(&mut table, &key, sample.value);
    }
    table
}

/// Nodes by partition and state.
pub fn node_counts(client: &Client) -> Table {
    let mut table = Table::new();
    for row in rows(client, "sinfo", "-a -h -o %R|%T|%D") {
        add(&mut table, &[&row[0], &row[1]], row[2].parse().unwrap());
    }
    table
}

/// 1 for each node in a partition, by name and state.
pub fn node_states(client: &Client) -> Table {
    let rows = rows(client, "sinfo", "-a -h -N -o %N|%T");
    rows.into_iter().map(|row| (row, 1.0)).collect()
}

/// `cpu=2,mem=1.50G,node=1` in our units.
pub fn tres(list: &str) -> BTreeMap<String, f64> {
    let item = |item: &str| {
        let (name, amount) = item.rsplit_once('=')?;
        let power = "KMGT"
            .find(amount.chars().last()?)
            .map_or(0, |place| place + 1);
        let number: f64 = amount.trim_end_matches(char::is_alphabetic).parse().ok()?;
        let name = if name == "mem" { "memory" } else { name };
        Some((name.to_owned(), number * 1024_f64.powi(power as i32)))
    };
    list.split(',').filter_map(item).collect()
}

/// The number after `label:` in `sdiag`'s output, searched from the line that holds `section`.
pub fn sdiag_figure(sdiag: &str, section: &str, label: &str) -> Option<f64> {
    let lines = sdiag.lines().skip_while(|line| !line.contains(section));
    let mut lines = lines.take_while(|line| !line.is_empty() || section.is_empty());
    let figure = lines.find_map(|line| line.trim().strip_prefix(label)?.strip_prefix(':'))?;
    figure.split_whitespace().next()?.parse().ok()
}
