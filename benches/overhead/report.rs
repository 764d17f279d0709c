//! The results, as two Markdown tables.

use crate::cost::{Cost, Payer};

#[derive(Default)]
pub struct Report {
    costs: Vec<String>,
    ratios: Vec<String>,
}

impl Report {
    pub fn cost(&mut self, reader: &str, cost: Cost, payer: Payer) {
        let memory = |field| {
            payer
                .memory(field)
                .map_or_else(String::new, |mib| format!("{mib:.0}"))
        };
        let row = format!(
            "| {reader} | {:.3} | {:.3} | {:.1} | {} | {} |",
            cost.client,
            cost.controller,
            cost.rpcs,
            memory("VmHWM"),
            memory("VmRSS"),
        );
        eprintln!("    {row}");
        self.costs.push(row);
    }

    pub fn ratio(&mut self, what: &str, [ours, theirs]: [f64; 2], target: f64) {
        let ratio = ours / theirs;
        let verdict = if ratio <= target { "met" } else { "**missed**" };
        let row =
            format!("| {what} | {ours:.3} | {theirs:.3} | {ratio:.2} | {target:.2} | {verdict} |");
        eprintln!("    {row}");
        self.ratios.push(row);
    }

    pub fn print(&self) {
        println!(
            "\n| One round | Client CPU, s | Controller CPU, s | RPCs | Peak MiB | Resting MiB |"
        );
        println!("|---|--:|--:|--:|--:|--:|\n{}", self.costs.join("\n"));
        println!("\n| Target | Exporter | Reference | Ratio | At most | |");
        println!("|---|--:|--:|--:|--:|---|\n{}", self.ratios.join("\n"));
    }
}
