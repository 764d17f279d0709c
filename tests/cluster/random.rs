//! Seeded random clusters and workloads, checked against Slurm's tools and against themselves.

use fastrand::Rng;
use slurm_lab::{Cluster, NAMELESS, NOBODY, Page, eventually};

use crate::once;
use crate::oracle::{self, Table, add, rows, table, tres};

const MODELS: [&str; 3] = ["a100", "h100", "1g.5gb"];
const PARTITIONS: [&str; 3] = ["p0", "p1", "p2"];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn random_cluster(rng: &mut Rng) -> (Cluster, usize) {
    let (mut builder, mut count) = (Cluster::builder(), 0);
    for _ in 0..rng.usize(3..6) {
        let (first, cpus) = (count + 1, pick(rng, &[4, 8, 32]));
        count += rng.usize(1..5);
        let gres = match rng.u8(..4) {
            0 => String::new(),
            1 => "Gres=gpu:a100:2,gpu:1g.5gb:7".to_owned(),
            _ => format!("Gres=gpu:{}:{}", pick(rng, &MODELS), rng.u8(1..9)),
        };
        let memory = pick(rng, &[4000, 16384, 100_001]);
        builder = builder.nodes(&format!(
            "n[{first}-{count}] CPUs={cpus} RealMemory={memory} {gres}"
        ));
    }
    builder = builder.partition("p0 Nodes=ALL Default=YES");
    for name in &PARTITIONS[1..] {
        let first = rng.usize(1..count);
        let (last, hidden) = (rng.usize(first..=count), pick(rng, &["NO", "YES"]));
        builder = builder.partition(&format!("{name} Nodes=n[{first}-{last}] Hidden={hidden}"));
    }
    (builder.start(), count)
}

fn random_workload(rng: &mut Rng, cluster: &Cluster, nodes: usize) {
    let users = [
        Clone::clone(&**cluster),
        cluster.as_user(NOBODY),
        cluster.as_user(NAMELESS),
    ];
    for index in 0..50 {
        let gres = match rng.u8(..4) {
            0 => format!("--gres=gpu:{}", rng.u8(1..3)),
            1 => format!("--gres=gpu:{}:1", pick(rng, &MODELS)),
            _ => String::new(),
        };
        let memory = pick(rng, &["", "--mem=1536", "--mem=3001", "--mem-per-cpu=512"]);
        let size = pick(
            rng,
            &[
                "-N1",
                "-N1 -c2",
                "-N1 -c4",
                "-N2",
                "-N2 -n6",
                "-N1 --exclusive",
            ],
        );
        let args = format!("-A acct{} {size} {memory} {gres}", rng.u8(..3));
        let who = rng.usize(..users.len());
        let user = &users[who];
        // Slurm refuses whatever no node could run, and that is as good a case as any.
        if index < 25 {
            let job = user.try_allocate(format!("-p {} {args}", pick(rng, &PARTITIONS)));
            match (job, rng.u8(..8)) {
                (Ok(job), 0) => cluster.cancel(job),
                (Ok(job), 1) => _ = cluster.scontrol(format!("suspend {job}")),
                _ => {}
            }
        } else {
            let partitions = pick(rng, &["p0", "p1", "p0,p1", "p2,p1"]);
            let array = pick(rng, &["", "", "--array=1-12", "--array=0-8%2"]);
            let wait = pick(rng, &["", "", "--hold", "--begin=tomorrow"]);
            // Newer releases cannot launch a nameless user's script, and requeue it again and again.
            let wait = if who == 2 { "--hold" } else { wait };
            let _ = user.try_sbatch(format!("-p {partitions} {array} {wait} {args}"));
        }
    }
    for state in ["DRAIN", "DRAIN", "FAIL", "NoResp"] {
        let change = format!(
            "update NodeName=n{} State={state} Reason=x",
            rng.usize(1..=nodes)
        );
        cluster.try_run("scontrol", change);
    }
}

#[derive(Debug, Default, PartialEq)]
struct Truth {
    node_counts: Table,
    capacity: Table,
    allocated: Table,
    /// By scope, owner and state.
    tasks: Table,
    /// By scope, owner, state and resource.
    resources: Table,
}

/// The count of GPUs in `gpu:a100:2(IDX:0-1),gpu:1g.5gb:0` or in `gres/gpu:2`.
fn gpus(list: &str) -> f64 {
    let items = list.split(',').filter(|item| item.contains("gpu"));
    let count = |item: &str| {
        item.split('(')
            .next()?
            .rsplit([':', '='])
            .next()?
            .parse::<f64>()
            .ok()
    };
    items.filter_map(count).sum()
}

fn ask_slurm(cluster: &Cluster) -> Truth {
    let mut truth = Truth {
        node_counts: oracle::node_counts(cluster),
        ..Truth::default()
    };
    let fields = "NodeList:|,CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:";
    for row in rows(cluster, "sinfo", &format!("-h -N -p p0 -O {fields}")) {
        let cpus: Vec<f64> = row[1]
            .split('/')
            .map(|count| count.parse().unwrap())
            .collect();
        let bytes = |mib: &String| mib.parse::<f64>().unwrap() * crate::expect::MIB;
        for (resource, capacity, allocated) in [
            ("cpu", cpus[3], cpus[0]),
            ("memory", bytes(&row[2]), bytes(&row[3])),
            ("gpu", gpus(&row[4]), gpus(&row[5])),
        ] {
            add(&mut truth.capacity, &[&row[0], resource], capacity);
            add(&mut truth.allocated, &[&row[0], resource], allocated);
        }
    }
    let fields = "State:|,Partition:|,Account:|,UserId:|,tres-alloc:|,tres-per-node:|,NumNodes:";
    for row in rows(cluster, "squeue", &format!("-a -h -r -O {fields}")) {
        let state = row[0].to_lowercase();
        let user = match row[3].as_str() {
            "65534" => "nobody".to_owned(),
            "54321" => row[3].clone(),
            _ => "us".to_owned(),
        };
        let partitions = row[1].split(',').map(|name| ("partition", name));
        let mut asked = tres(&row[4]);
        let nodes = asked["node"];
        asked.insert("gpu".to_owned(), gpus(&row[5]) * nodes);
        for (scope, owner) in
            partitions.chain([("cluster", ""), ("account", &row[2]), ("user", &user)])
        {
            add(&mut truth.tasks, &[scope, owner, &state], 1.0);
            let (column, resources) = match state.as_str() {
                "pending" => ("pending", &["cpu", "memory", "gpu"][..]),
                "running" => ("allocated", &["cpu", "memory"][..]),
                "suspended" => ("allocated", &["memory"][..]),
                _ => continue,
            };
            for resource in resources {
                add(
                    &mut truth.resources,
                    &[scope, owner, column, resource],
                    asked[*resource],
                );
            }
        }
    }
    truth
}

fn read_page(page: &Page) -> Truth {
    let by_node = |name| table(page, name, &[], &["node_name", "resource"]);
    let mut seen = Truth {
        node_counts: table(
            page,
            "slurm_partition_state_node_count",
            &[],
            &["partition", "state"],
        ),
        capacity: by_node("slurm_node_resource_capacity"),
        allocated: by_node("slurm_node_resource_allocated"),
        ..Truth::default()
    };
    for scope in ["cluster", "partition", "account", "user"] {
        let owner = |sample: &slurm_lab::Sample| match sample.label(scope) {
            name if scope == "user" && !["nobody", "54321"].contains(&name) => "us".to_owned(),
            name => name.to_owned(),
        };
        for sample in page.series(&format!("slurm_{scope}_queue_jobs"), &[]) {
            add(
                &mut seen.tasks,
                &[scope, &owner(sample), sample.label("state")],
                sample.value,
            );
        }
        for sample in page.series(&format!("slurm_{scope}_queue_resource"), &[]) {
            // squeue does not show the GPUs that a job got; the nodes vouch for those.
            if let (column @ "pending", resource @ ("cpu" | "memory" | "gpu"))
            | (column @ "allocated", resource @ ("cpu" | "memory")) =
                (sample.label("state"), sample.label("resource"))
            {
                add(
                    &mut seen.resources,
                    &[scope, &owner(sample), column, resource],
                    sample.value,
                );
            }
        }
    }
    seen
}

fn check_sums(page: &Page) {
    let sums = |name: &str, filter: &[(&str, &str)], by: &[&str]| {
        table(page, &format!("slurm_{name}"), filter, by)
    };
    let kind = ["resource", "model"];
    let without_nodes = |mut table: Table| {
        table.retain(|key, _| key[0] != "node");
        table
    };
    let capacity = sums("cluster_capacity", &[], &kind);
    assert_eq!(
        without_nodes(capacity.clone()),
        sums("node_resource_capacity", &[], &kind)
    );
    assert_eq!(capacity, sums("node_class_capacity", &[], &kind));
    assert_eq!(
        capacity,
        sums("partition_capacity", &[("partition", "p0")], &kind)
    );

    let [allocated, pending] = ["allocated", "pending"].map(|state| [("state", state)]);
    let held = without_nodes(sums("cluster_queue_resource", &allocated, &kind));
    assert_eq!(
        held,
        without_nodes(sums("cluster_capacity", &allocated, &kind))
    );
    assert_eq!(held, without_nodes(sums("job_resource", &[], &kind)));
    assert_eq!(
        sums("job_blocked_resource", &[], &kind),
        sums("cluster_blocked_resource", &[], &kind)
    );
    for scope in ["cluster", "partition"] {
        let of = |family: &str| format!("{scope}_{family}");
        let by = [scope, "resource", "model"];
        assert_eq!(
            sums(&of("blocked_resource"), &[], &by),
            sums(&of("queue_resource"), &pending, &by)
        );
        assert_eq!(
            sums(&of("blocked_jobs"), &[], &[scope]),
            sums(&of("queue_jobs"), &pending, &[scope])
        );
    }
    for scope in ["account", "user", "qos"] {
        assert_eq!(
            sums(&format!("{scope}_queue_jobs"), &[], &["state"]),
            sums("cluster_queue_jobs", &[], &["state"])
        );
        for state in [&allocated, &pending] {
            let of = |scope| sums(&format!("{scope}_queue_resource"), state, &kind);
            assert_eq!(of(scope), of("cluster"));
        }
    }
}

/// `SLURM_LAB_SEED` shifts the seeds, to try other clusters.
fn check(seed: u64) {
    let shift = std::env::var("SLURM_LAB_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap());
    let mut rng = Rng::with_seed(seed + 100 * shift);
    let (cluster, nodes) = random_cluster(&mut rng);
    random_workload(&mut rng, &cluster, nodes);
    let (page, truth) = eventually("the cluster to stand still", || {
        let truth = ask_slurm(&cluster);
        let page = once(&cluster);
        (truth == ask_slurm(&cluster)).then_some((page, truth))
    });
    let seen = read_page(&page);
    for (ours, slurms) in [
        (&seen.node_counts, &truth.node_counts),
        (&seen.capacity, &truth.capacity),
        (&seen.allocated, &truth.allocated),
        (&seen.tasks, &truth.tasks),
        (&seen.resources, &truth.resources),
    ] {
        assert!(
            slurms.len() > 2,
            "the workload is too thin to test anything: {truth:?}"
        );
        let keys = ours.keys().chain(slurms.keys());
        let differing = keys.map(|key| (key, ours.get(key), slurms.get(key)));
        let differing: Vec<_> = differing
            .filter(|(_, ours, slurms)| ours != slurms)
            .collect();
        assert!(
            differing.is_empty(),
            "labels, ours and Slurm's: {differing:?}"
        );
    }
    check_sums(&page);
}

#[test]
fn first_seeds() {
    (1..=3).for_each(check);
}

#[test]
fn more_seeds() {
    (4..=6).for_each(check);
}
