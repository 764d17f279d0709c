//! The queries of docs/queries.md, against what we know of the [site](super::site).

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use slurm_lab::Prometheus;

use super::site::FLOOD;
use super::{exactly, hours_of, read};

const QUESTIONS: usize = 21;

struct Answer {
    /// The label that tells the rows apart.
    label: &'static str,
    rows: Vec<(&'static str, RangeInclusive<f64>)>,
    allows_other_rows: bool,
}

impl Answer {
    fn within(label: &'static str, rows: &[(&'static str, RangeInclusive<f64>)]) -> Self {
        Self {
            label,
            rows: rows.to_vec(),
            allows_other_rows: false,
        }
    }

    fn exact(label: &'static str, rows: &[(&'static str, f64)]) -> Self {
        let rows: Vec<_> = (rows.iter())
            .map(|&(row, value)| (row, exactly(value)))
            .collect();
        Self::within(label, &rows)
    }

    fn among_others(self) -> Self {
        Self {
            allows_other_rows: true,
            ..self
        }
    }
}

fn answer(question: &str) -> Answer {
    match question {
        "Can I get 8 GPUs now?" => Answer::exact("partition", &[("old", 1.0)]),
        "How many GPUs of each model are free to take?" => Answer::exact(
            "model",
            &[("a100", 2.0), ("h100", 0.0), ("t4", 0.0), ("v100", 8.0)],
        ),
        "How many GPUs are stranded?" => Answer::exact("model", &[("a100", 3.0)]),
        "Why are jobs waiting?" => Answer::exact(
            "cause",
            &[
                ("capacity", 2.0),
                ("invalid", 1.0),
                ("limit", 1.0),
                ("maintenance", 1.0),
            ],
        ),
        "What should we add?" => Answer::exact("like", &[("h1", 2.0)]),
        // These started at once, and so lie in the bucket of one second.
        "What is the 95th-percentile wait in each partition?" => Answer::within(
            "partition",
            &[
                ("cpu", exactly(0.95)),
                ("gpu", exactly(0.95)),
                ("measured", 0.9..=60.0),
                ("real", 0.9..=60.0),
            ],
        ),
        // Prometheus has seen a series at 0 only if one of its jobs had to wait, or came later.
        "How long do large jobs wait?" => {
            Answer::within("size", &[("1", 0.0..=5.0)]).among_others()
        }
        "How long do jobs wait in each QOS?" => {
            Answer::within("qos", &[("normal", 0.0..=5.0)]).among_others()
        }
        "What was each account billed in each partition?" => {
            Answer::within("account", &[("physics", hours_of(4.0))]).among_others()
        }
        "How much of an owner's nodes do guests use?" => Answer::exact(
            "partition",
            &[("owned", 5.0 / 8.0), ("cpu", 0.0), ("gpu", 0.0)],
        )
        .among_others(),
        "How many CPU hours did drains cost?" => {
            Answer::within("reason", &[("ECC", 8.0 / 60.0..=80.0 / 60.0)]).among_others()
        }
        "What share of jobs fail?" => Answer::exact("", &[("", 0.5)]),
        "Which account is at its limit?" => Answer::exact("account", &[("physics", 1.0)]),
        "How close is each user to a limit?" => Answer::exact("user", &[("mail", 4.0 / 6.0)]),
        "How many hours are left in each budget?" => {
            Answer::within("account", &[("arts", 9_999_990.0..=10_000_000.0)])
        }
        "Who holds the GPUs?" => {
            Answer::exact("user", &[("daemon", 9.0), ("mail", 2.0)]).among_others()
        }
        "Which jobs hardly use their GPUs?" => Answer::exact("account", &[("root", 0.25)]),
        "How many GPU hours did we lose, and to what?" => {
            Answer::within("cause", &[("failed", hours_of(1.0))])
        }
        // The job that ran longest mostly slept.
        "Which accounts use the least of their CPUs?" => {
            Answer::within("account", &[("root", 0.0..=0.5)])
        }
        "Which nodes keep failing?" => Answer::exact("node_name", &[("g3", 1.0), ("r1", 2.0)]),
        // Prometheus extrapolates a counter a little beyond its samples.
        "Who is flooding the controller with RPCs?" => {
            let calls = FLOOD as f64;
            Answer::within("user", &[("mail", calls * 0.95..=calls * 1.3)]).among_others()
        }
        _ => panic!("give {question:?} an expected answer"),
    }
}

pub fn wrong_answers(prometheus: &Prometheus) -> Vec<String> {
    let page = read("docs/queries.md");
    let sections: Vec<&str> = page.split("\n## ").skip(1).collect();
    assert_eq!(sections.len(), QUESTIONS);
    let check = |section: &&str| {
        let question = section.lines().next().unwrap();
        let expected = answer(question);
        let samples = prometheus
            .query(promql_blocks(section).next().unwrap())
            .unwrap();
        let found: BTreeMap<_, _> = samples
            .iter()
            .map(|sample| (sample.label(expected.label), sample.value))
            .collect();
        let right = (expected.allows_other_rows || samples.len() == expected.rows.len())
            && (expected.rows.iter())
                .all(|(row, range)| found.get(row).is_some_and(|value| range.contains(value)));
        (!right).then(|| format!("{question} {found:?}"))
    };
    sections.iter().filter_map(check).collect()
}

pub fn promql_blocks(markdown: &str) -> impl Iterator<Item = &str> {
    markdown
        .split("```promql\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap())
}
