//! Whatever changes, and however time passes, kept results give the page that fresh ones give.

use std::sync::Arc;

use fastrand::Rng;
use proptest::prelude::*;

use super::RenderCache;
use crate::ledger::Ledger;
use crate::metrics::{COLLECTORS, golden};
use crate::model::accounting::{Limit, LimitKind, LimitSet};
use crate::model::job::shape::{Memory, Request, ShapeRecord, Sizes};
use crate::model::job::table::{JobOptions, JobRecord, Jobs, JobsBuilder};
use crate::model::job::text::JobText;
use crate::model::job::{Job, JobState, Times};
use crate::model::node::state::{BaseState, NodeState};
use crate::model::node::{HardwareRecord, Node, Nodes, NodesBuilder, UseRecord};
use crate::model::parse::unparsed::ParseErrors;
use crate::model::reservation::{Extent, Reservation};
use crate::model::resource::Resource;
use crate::model::snapshot::{Snapshot, UserNames, keep_if_equal};
use crate::model::topology::{Layout, Switch, Topologies, Topology};
use crate::model::{fixtures, privacy::Hidden};

const HOSTS: [&str; 6] = ["n0", "n1", "n2", "n3", "n4", "n5"];

#[derive(Clone, Default)]
struct Machine {
    has_failed: bool,
    reboots: bool,
    is_in_maintenance: bool,
    weight: u64,
    spare_memory: u64,
    features: &'static str,
}

struct Task {
    job: Job,
    uid: u32,
    cpus: u16,
    tres: String,
    features: &'static str,
    partitions: &'static str,
    /// On which it runs, or on which backfill has planned it.
    node: usize,
}

struct World {
    snapshot: Snapshot,
    machines: [Machine; 6],
    tasks: Vec<Task>,
    /// Only the nodes' flags then tell of them.
    hides_reservations: bool,
    rng: Rng,
}

/// A table that the change leaves equal keeps its allocation, as in a refresh.
fn edit<T: Clone + PartialEq>(table: &mut Option<Arc<T>>, change: impl FnOnce(&mut T)) {
    let mut new = T::clone(table.as_ref().unwrap());
    change(&mut new);
    *table = Some(keep_if_equal(new, table.as_ref()));
}

impl World {
    fn change(&mut self) {
        let (rng, snapshot) = (&mut self.rng, &mut self.snapshot);
        let (now, node) = (snapshot.time, rng.usize(..HOSTS.len()));
        let (machine, task) = (&mut self.machines[node], rng.usize(..self.tasks.len() + 1));
        match rng.u8(..32) {
            0..=5 => snapshot.time += rng.choice([1, 15, 59, 60, 600, 3600]).unwrap(),
            6..=10 => self.submit(node),
            11 if task < self.tasks.len() => drop(self.tasks.remove(task)),
            12 => machine.has_failed ^= true,
            13 => match rng.u8(..3) {
                0 => machine.weight = rng.u64(1..4),
                1 => machine.spare_memory = rng.u64(..8000),
                _ => machine.features = rng.choice(["", "fast"]).unwrap(),
            },
            14 | 15 => edit(&mut snapshot.reservations, |all| {
                let start = now + rng.i64(-60..7200);
                all.truncate(rng.usize(..3));
                all.push(Reservation {
                    name: format!("r{}", all.len()),
                    start,
                    end: start + rng.i64(60..7200),
                    maintenance: rng.bool(),
                    takes_new_nodes: rng.u8(..4) == 0,
                    nodes: vec![(rng.usize(..=node), node)],
                    extent: Extent::Nodes(vec![(node, node)]),
                    ..Reservation::default()
                });
            }),
            16 => edit(&mut snapshot.partitions, |all| {
                let partition = &mut all[rng.usize(..2)];
                partition.default_time = Some(rng.u32(1..90));
                partition.state = rng.choice(["up", "up", "up", "down"]).unwrap();
                partition.nodes = vec![(rng.usize(..=node), HOSTS.len() - 1)];
            }),
            17 => edit(&mut snapshot.config, |config| {
                config.job_defaults.memory = Some(Memory::PerCpu(1000 * rng.u64(1..4)));
            }),
            18 => edit(&mut snapshot.accounting, |accounting| {
                accounting.associations[1].usage.running_jobs = rng.u32(..=10);
            }),
            19 => machine.reboots ^= true,
            20 | 21 => edit(&mut snapshot.accounting, |accounting| {
                let (kind, resource, max) = match rng.u8(..3) {
                    0 => (LimitKind::MaxWall, None, rng.u64(1..120)),
                    1 => (LimitKind::MaxJobs, None, rng.u64(1..12)),
                    _ => (LimitKind::MaxTres, Some(Resource::MEMORY), rng.u64(..4000)),
                };
                let limit = Limit {
                    kind,
                    resource,
                    max,
                };
                accounting.associations[2].limits = LimitSet::from_iter([limit]);
            }),
            22 | 23 => {
                let mut users = UserNames::clone(&snapshot.users);
                let members = [1001, 1002].into_iter().filter(|_| rng.bool());
                users.groups.insert("owners".to_owned(), members.collect());
                snapshot.users = keep_if_equal(users, Some(&snapshot.users));
                edit(&mut snapshot.partitions, |all| {
                    all[1].access.allow_groups = vec!["owners".to_owned()];
                });
            }
            // As with `scontrol update`, or an id that is used again.
            24 | 25 if task < self.tasks.len() => {
                let id = self.tasks.remove(task).job.id;
                self.submit(node);
                let mut new = self.tasks.pop().unwrap();
                new.job.id = id;
                self.tasks.insert(task, new);
            }
            26 => edit(&mut snapshot.reservations, |all| {
                all.truncate(rng.usize(..2))
            }),
            27 | 28 => machine.is_in_maintenance ^= true,
            29 | 30 => {
                let features = rng.choice(["", "fast"]).unwrap();
                (self.machines.iter_mut()).for_each(|machine| machine.features = features);
            }
            _ => edit(&mut snapshot.topology, |topologies| {
                let switch = |nodes: &[&str]| Switch {
                    name: nodes.concat(),
                    level: 0,
                    nodes: nodes.join(","),
                };
                topologies.all = vec![Topology {
                    name: "default".to_owned(),
                    layout: Layout::Tree(HOSTS.chunks(node + 1).map(switch).collect()),
                }];
            }),
        }
    }

    fn submit(&mut self, node: usize) {
        let (rng, now) = (&mut self.rng, self.snapshot.time);
        let is_free = |task: &Task| task.node != node || !task.job.ran;
        let runs = rng.bool() && self.tasks.iter().all(is_free);
        let (cpus, nodes) = (rng.u16(1..=8), if runs { 1 } else { rng.u16(1..=3) });
        let (planned, minutes) = (!runs && rng.bool(), rng.u32(1..120));
        let start = now + if planned { rng.i64(1..7200) } else { 0 };
        let id = self.tasks.last().map_or(1, |task| task.job.id + 1);
        self.tasks.push(Task {
            job: Job {
                state: [JobState::Pending, JobState::Running][usize::from(runs)],
                ran: runs,
                planned,
                priority: rng.u32(1..4),
                tasks: if runs { 1 } else { rng.u32(1..4) },
                assoc_id: 3,
                time_limit: Some(minutes).filter(|_| runs || rng.u8(..5) > 0),
                times: Times {
                    submit: now,
                    eligible: now,
                    start,
                    end: start + 60 * i64::from(minutes),
                    ..Times::default()
                },
                ..fixtures::job(id)
            },
            uid: rng.u32(1001..=1002),
            cpus,
            tres: format!("cpu={},mem={}M,node={nodes}", cpus * nodes, 1000 * nodes),
            features: rng.choice(["", "", "fast"]).unwrap(),
            partitions: rng
                .choice(&["cpu", "gpu", "cpu,gpu"][..if runs { 2 } else { 3 }])
                .unwrap(),
            node,
        });
    }

    fn nodes(&self) -> Nodes {
        let mut problems = ParseErrors::default();
        let mut builder = NodesBuilder::new(&[], &mut problems);
        for (at, machine) in self.machines.iter().enumerate() {
            let running = (self.tasks.iter()).find(|task| task.job.ran && task.node == at);
            let node = Node {
                name: HOSTS[at].to_owned(),
                weight: machine.weight,
                state: NodeState {
                    base: running.map_or(BaseState::Idle, |_| BaseState::Mixed),
                    drain: machine.has_failed,
                    reboot_requested: machine.reboots,
                    maintenance: machine.is_in_maintenance,
                    ..NodeState::default()
                },
                ..Node::default()
            };
            let hardware = HardwareRecord {
                cpus: 8,
                usable_cpus: 8,
                memory: 16000,
                usable_memory: 16000 - machine.spare_memory,
                features: machine.features.as_bytes(),
                active_features: machine.features.as_bytes(),
                ..HardwareRecord::default()
            };
            let used = UseRecord {
                cpus: Some(running.map_or(0, |task| task.cpus.into())),
                memory: Some(running.map_or(0, |_| 1000)),
                ..UseRecord::default()
            };
            builder.push(node, hardware, used);
        }
        builder.finish()
    }

    fn jobs(&self, earlier: Option<&Jobs>) -> Jobs {
        let (mut problems, models) = (ParseErrors::default(), self.nodes().known_models());
        let mut builder = JobsBuilder::new(0, &mut problems).following(earlier, &models);
        for task in &self.tasks {
            let host_if = |condition| if condition { HOSTS[task.node] } else { "" };
            let request = Request {
                sizes: Sizes {
                    cpus_per_node: task.cpus,
                    memory: Memory::PerNode(1000),
                    ..Sizes::default()
                },
                ..Request::default()
            };
            builder.push(JobRecord {
                job: task.job.clone(),
                partitions: task.partitions.as_bytes(),
                account: b"physics",
                qos: b"normal",
                uid: task.uid,
                shape: ShapeRecord {
                    tres: task.tres.as_bytes(),
                    features: task.features.as_bytes(),
                    request: (!task.job.ran).then_some(request),
                    ..ShapeRecord::default()
                },
                text: JobText {
                    hosts: host_if(task.job.ran).as_bytes(),
                    planned_hosts: host_if(task.job.planned).as_bytes(),
                    ..JobText::default()
                },
                nodes: &[(task.node, task.node)][..task.job.ran.into()],
            });
        }
        builder.finish(JobOptions {
            limit: usize::MAX,
            with_mail: false,
            count_shares: false,
        })
    }

    fn read(&mut self) -> Snapshot {
        let (nodes, jobs) = (self.nodes(), self.jobs(self.snapshot.jobs.as_deref()));
        self.snapshot.nodes = Some(keep_if_equal(nodes, self.snapshot.nodes.as_ref()));
        self.snapshot.jobs = Some(keep_if_equal(jobs, self.snapshot.jobs.as_ref()));
        let mut snapshot = self.snapshot.clone();
        snapshot.reservations.take_if(|_| self.hides_reservations);
        snapshot
    }

    fn read_afresh(&mut self) -> Snapshot {
        Snapshot {
            jobs: Some(Arc::new(self.jobs(None))),
            ..self.read()
        }
    }
}

fn page(cache: &mut RenderCache, snapshot: Snapshot) -> String {
    cache.update(snapshot, &Ledger::default());
    assert!(cache.all.iter().all(|each| each.problem().is_none()));
    let blocks = (cache.all.iter()).flat_map(|each| each.blocks(Hidden::default()));
    String::from_iter(blocks.map(|each| String::from_utf8_lossy(each.text()).into_owned()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..crate::testing::seeded() })]

    #[test]
    fn the_page_from_kept_results_is_the_page_from_scratch(seed: u64) {
        let mut world = World {
            snapshot: Snapshot {
                topology: Some(Arc::new(Topologies::default())),
                job_gpus: None,
                ..golden::snapshot()
            },
            machines: Default::default(),
            tasks: Vec::new(),
            hides_reservations: seed % 4 == 0,
            rng: Rng::with_seed(seed),
        };
        let empty = || RenderCache::empty(COLLECTORS, usize::MAX);
        let mut kept = empty();
        for step in 0..90 {
            world.change();
            let (kept, fresh) = (page(&mut kept, world.read()), page(&mut empty(), world.read_afresh()));
            let difference = kept.lines().zip(fresh.lines()).find(|(a, b)| a != b);
            prop_assert!(kept == fresh, "step {step}: {difference:?}");
        }
    }
}
