//! Seeded requests on seeded clusters. `DRY_RUN_SEEDS=FIRST,COUNT` runs other seeds, and prints the rates.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;

use fastrand::Rng;
use serde_json::Value;
use slurm_lab::Exporter;

use super::generator::{Request, Site, USERS, line};
use super::{Seen, dry_run, follow, options, submit, submit_and_cancel};
use crate::answers::scheduler::{self, cancel, settled_tasks};
use crate::exporter;
use crate::pages::api;

const REQUESTS_FOR_EACH_SEED: usize = 10;
/// They mostly wait for the schedulers.
const CLUSTERS_AT_ONCE: usize = 10;

/// For each kind of check, how many passed and how many were made.
#[derive(Default)]
struct Tally(Mutex<BTreeMap<&'static str, (u32, u32)>>);

struct Trial<'a> {
    seed: u64,
    site: Site,
    exporter: Exporter,
    tally: &'a Tally,
    /// The user, the options and the answer of each job that stayed pending.
    pending: Vec<(&'static str, String, Value)>,
}

impl Trial<'_> {
    fn note(&self, kind: &'static str, fault: Option<String>) {
        let mut tally = self.tally.0.lock().unwrap();
        let (passed, made) = tally.entry(kind).or_default();
        (*passed, *made) = (*passed + u32::from(fault.is_none()), *made + 1);
        if let Some(fault) = fault {
            println!(
                "WRONG {kind}, seed {}: {fault}\n{}\n",
                self.seed, self.site.description
            );
        }
    }

    fn queue(&self) -> String {
        (self.site.cluster)
            .run("squeue", "-h -o %i:%t:%N:%C:%r:%Y@%S")
            .replace('\n', " ")
    }

    fn verdict(&self, user: &str, args: &str, answer: &Value, truth: &str) {
        let fault = (answer["verdict"] != truth).then(|| {
            let (verdict, explanation) = (&answer["verdict"], &answer["explanation"]);
            format!(
                "{user}: {args} {truth}, not {verdict} {explanation}\n{}",
                self.queue()
            )
        });
        self.note("verdicts", fault);
    }

    /// Brings the cluster to rest, and the exporter up to date.
    fn rest(&self) {
        settled_tasks(&self.site.cluster);
        self.exporter.fresh();
    }

    fn ask(&mut self, rng: &mut Rng) {
        let (cluster, user) = (&self.site.cluster, USERS[rng.usize(..USERS.len())]);
        let (shell, request) = (scheduler::user(cluster, user), self.site.request(rng));
        let args = line(&request);
        self.rest();
        let answer = dry_run(&self.exporter, user, &args);
        let (seen, id) = submit(cluster, &shell, &args);
        match seen {
            Seen::Started => self.verdict(user, &args, &answer, "starts"),
            Seen::Preempted => self.verdict(user, &args, &answer, "preempts"),
            Seen::Refused => self.verdict(user, &args, &answer, "never"),
            Seen::Pending if matches!(answer["verdict"].as_str(), Some("waits" | "never")) => {
                self.pending.push((user, args.clone(), answer.clone()));
            }
            Seen::Pending => self.verdict(user, &args, &answer, "pends"),
        }
        if matches!(seen, Seen::Started | Seen::Preempted) {
            return cancel(cluster, id.as_slice());
        }
        // Following an option changes the cluster, so it is one for each request.
        let job = id.filter(|_| rng.bool());
        let (kind, answer) = match job {
            Some(id) => {
                self.exporter.fresh();
                (
                    "options of jobs",
                    api(&self.exporter, &format!("jobs/{id}")).1,
                )
            }
            None => {
                cancel(cluster, id.as_slice());
                ("options of dry runs", answer)
            }
        };
        let Some(option) = rng.choice(options(&answer)) else {
            cancel(cluster, job.as_slice());
            return self.confirm_that_nothing_helps(user, &request);
        };
        let outcome = follow(cluster, &shell, option, &args, job);
        if outcome.is_ok() {
            self.note("an option where one exists", None);
        }
        let fault =
            (outcome.err()).map(|why| format!("{user}: {args} {option} {why}\n{}", self.queue()));
        self.note(kind, fault);
        if option["by"] == "administrator" {
            self.site.set_limits();
        }
    }

    fn confirm_that_nothing_helps(&self, user: &str, request: &Request) {
        let (cluster, variants) = (&self.site.cluster, self.site.variants(request));
        let shell = scheduler::user(cluster, user);
        // After a preemption the cluster is another one.
        let mut outcomes = (variants.iter().map(line))
            .map(|args| (submit_and_cancel(cluster, &shell, &args), args));
        let first = outcomes.find(|(seen, _)| matches!(seen, Seen::Started | Seen::Preempted));
        if let Some((Seen::Started, args)) = first {
            let fault = format!(
                "{user}: {} starts as {args}\n{}",
                line(request),
                self.queue()
            );
            self.note("an option where one exists", Some(fault));
        }
    }

    /// A job waits, and is not barred for ever, if it starts on the cluster when that is empty.
    fn finish(self) {
        self.site.clear();
        for (user, args, answer) in &self.pending {
            let shell = scheduler::user(&self.site.cluster, user);
            let (seen, id) = submit(&self.site.cluster, &shell, args);
            self.verdict(
                user,
                args,
                answer,
                if seen == Seen::Started {
                    "waits"
                } else {
                    "never"
                },
            );
            cancel(&self.site.cluster, id.as_slice());
        }
    }
}

fn run(seed: u64, tally: &Tally) {
    let mut rng = Rng::with_seed(seed);
    let site = Site::start(&mut rng);
    let mut trial = Trial {
        seed,
        exporter: (exporter(&site.cluster).args("--refresh-interval=0")).start(),
        site,
        tally,
        pending: Vec::new(),
    };
    (0..REQUESTS_FOR_EACH_SEED).for_each(|_| trial.ask(&mut rng));
    trial.finish();
}

#[test]
fn sbatch_and_the_scheduler_confirm_verdicts_and_options() {
    let chosen = std::env::var("DRY_RUN_SEEDS").unwrap_or("1,1".to_owned());
    let (first, count) = chosen.split_once(',').expect("FIRST,COUNT");
    let [first, count] = [first, count].map(|number| number.parse::<u64>().expect("a number"));
    let (seeds, tally) = (Mutex::new(first..first + count), Tally::default());
    let next = || seeds.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..CLUSTERS_AT_ONCE {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    run(seed, &tally);
                    println!("after seed {seed}: {:?}", tally.0.lock().unwrap());
                }
            });
        }
    });
    let tally = tally.0.into_inner().unwrap();
    assert_eq!(
        tally["verdicts"].1 as u64,
        count * REQUESTS_FOR_EACH_SEED as u64
    );
    for (kind, (passed, made)) in &tally {
        let percent = if kind.starts_with("an option") {
            95
        } else {
            99
        };
        assert!(100 * passed >= percent * made, "{kind}: {tally:?}");
    }
}
