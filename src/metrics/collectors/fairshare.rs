//! Fair share.

use std::collections::BTreeMap;

use crate::analysis::answers::fairshare::{FairShare, fair_shares};
use crate::analysis::view::View;
use crate::exposition::{Family, Writer};
use crate::metrics::Collector;
use crate::model::privacy::PrivateData;
use crate::model::snapshot::Source;

pub const COLLECTOR: Collector = Collector {
    name: "fairshare",
    about: "Fair share of each association; needs slurmdbd and the multifactor priority plugin",
    sources: &[Source::Accounting],
    families: &[&FACTOR, &SHARES, &USAGE],
    gauges,
    ..Collector::EMPTY
};

const FACTOR: Family<3> = Family {
    name: "slurm_fairshare_factor",
    help: "sshare's FairShare, from 0 to 1; Fair Tree gives one to users only. `user` is empty for the account itself, and only an association tied to a partition has `partition`.",
    labels: [
        ("account", "physics"),
        ("user", "user1"),
        ("partition", "gpu"),
    ],
    example: "0.25",
    query: "bottomk(10, slurm_fairshare_factor)",
    // sshare lists every association, whether it has jobs or not.
    public_despite: PrivateData::JOBS,
    ..Family::GAUGE
};

const SHARES: Family<3> = Family {
    name: "slurm_fairshare_shares_ratio",
    help: "sshare's NormShares: the part of the cluster, or under Fair Tree of its parent, that an association is due.",
    query: r#"slurm_fairshare_shares_ratio{user=""}"#,
    ..FACTOR
};

const USAGE: Family<3> = Family {
    name: "slurm_fairshare_usage_ratio",
    help: "sshare's EffectvUsage: the part that it has used, on the same scale as its shares.",
    query: r#"slurm_fairshare_usage_ratio{user=""} / slurm_fairshare_shares_ratio"#,
    ..FACTOR
};

fn gauges(view: &View<'_>, out: &mut Writer) {
    let rows: BTreeMap<[&str; 3], FairShare<'_>> = (fair_shares(view).into_iter())
        .map(|row| {
            (
                [
                    &*row.association.account,
                    &row.association.user,
                    &row.association.partition,
                ],
                row,
            )
        })
        .collect();
    let mut fill = |family, figure: fn(&FairShare<'_>) -> Option<f64>| {
        let mut series = out.family(family);
        for (labels, row) in &rows {
            match figure(row) {
                Some(figure) if row.association.partition.is_empty() => {
                    series.sample_without_last(labels, figure)
                }
                Some(figure) => series.sample(labels, figure),
                None => {}
            }
        }
    };
    fill(&FACTOR, |row| row.factor);
    fill(&SHARES, |row| row.shares);
    fill(&USAGE, |row| row.usage);
}
