//! The efficiency counters as they follow from `sacct`.

use slurm_lab::{Cluster, Exporter, Page, eventually};

use crate::expect::MIB;

#[derive(Debug, Default)]
pub struct Run {
    pub job: String,
    pub state: String,
    /// Its partition, account and user.
    owners: [String; 3],
    elapsed: f64,
    allocated_cpu: f64,
    pub used_cpu: f64,
    allocated_memory: f64,
    pub peak_memory: f64,
    pub steps: usize,
    has_ended: bool,
}

const FIELDS: &str = "JobID,State,End,Partition,Account,User,ElapsedRaw,CPUTimeRAW,TotalCPU,AllocTRES,TRESUsageInTot";

/// Every run that has started.
pub fn runs(cluster: &Cluster) -> Vec<Run> {
    let lines = cluster.run(
        "sacct",
        format!("-aDnP --noconvert -S now-1hour -o {FIELDS}"),
    );
    let mut runs: Vec<Run> = Vec::new();
    for line in lines.lines() {
        let fields: Vec<&str> = line.split('|').collect();
        let [
            job,
            state,
            end,
            partition,
            account,
            user,
            elapsed,
            cpu_time,
            total_cpu,
            given,
            used,
        ] = fields[..]
        else {
            panic!("{line}");
        };
        if let Some(run) = runs.last_mut().filter(|_| job.contains('.')) {
            run.steps += 1;
            run.peak_memory = run.peak_memory.max(memory(used));
            run.has_ended &= end != "Unknown";
        } else if !given.is_empty() {
            runs.push(Run {
                job: job.to_owned(),
                state: state.to_owned(),
                owners: [partition, account, user].map(str::to_owned),
                elapsed: elapsed.parse().unwrap(),
                allocated_cpu: cpu_time.parse().unwrap(),
                used_cpu: (total_cpu.split(':'))
                    .fold(0.0, |sum, part| 60.0 * sum + part.parse::<f64>().unwrap()),
                allocated_memory: memory(given),
                has_ended: end != "Unknown",
                ..Run::default()
            });
        }
    }
    runs
}

/// In bytes, from a list such as `cpu=1,mem=100M`.
fn memory(list: &str) -> f64 {
    let amount = list.split(',').find_map(|item| item.strip_prefix("mem="));
    let amount = amount.unwrap_or("0");
    let units = [("M", MIB), ("K", 1024.0), ("", 1.0)];
    let scaled = |(suffix, unit)| Some(amount.strip_suffix(suffix)?.parse::<f64>().ok()? * unit);
    units.into_iter().find_map(scaled).expect(amount)
}

impl Run {
    /// CPU allocated and used, then memory, as far as they were measured.
    pub fn figures(&self) -> [f64; 4] {
        match self.state.as_str() {
            "NODE_FAIL" => [0.0; 4],
            _ if self.peak_memory == 0.0 && self.used_cpu == 0.0 => [0.0; 4],
            _ if self.peak_memory == 0.0 => [self.allocated_cpu, self.used_cpu, 0.0, 0.0],
            _ => [
                self.allocated_cpu,
                self.used_cpu,
                self.allocated_memory * self.elapsed,
                self.peak_memory * self.elapsed,
            ],
        }
    }
}

/// The runs, once so many have ended and the counters are those of all but the first `earlier`.
#[track_caller]
pub fn agrees(cluster: &Cluster, exporter: &Exporter, earlier: usize, ended: usize) -> Vec<Run> {
    eventually("the counters to agree with sacct", || {
        let mut runs = runs(cluster);
        runs.retain(|run| run.has_ended);
        if runs.len() != ended {
            return Err(format!("{runs:#?}"));
        }
        compare(&runs[earlier..], &exporter.scrape()).map(|()| runs)
    })
}

pub fn compare(runs: &[Run], page: &Page) -> Result<(), String> {
    let columns = [
        ("allocated", "cpu"),
        ("used", "cpu"),
        ("allocated", "memory"),
        ("used", "memory"),
    ];
    for (at, scope) in ["partition", "account", "user"].into_iter().enumerate() {
        for (column, (kind, resource)) in columns.into_iter().enumerate() {
            let name = format!("slurm_{scope}_ended_{kind}_seconds_total");
            let mut ours = page.sum_by(scope, &name, &[("resource", resource)]);
            for run in runs {
                *ours.entry(run.owners[at].clone()).or_default() -= run.figures()[column];
            }
            // sacct cuts each run's CPU time to milliseconds.
            if ours
                .values()
                .any(|excess| excess.abs() > 0.001 * runs.len() as f64)
            {
                return Err(format!(
                    "{name} for {resource} is off by {ours:?}: {runs:#?}"
                ));
            }
        }
    }
    Ok(())
}
