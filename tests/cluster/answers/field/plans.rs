//! A plan that somebody could buy.

use fastrand::Rng;
use slurm_lab::{Cluster, MAIL, Page};

use crate::answers::limits::accounted;
use crate::answers::plan::{busy, page_with_queue, takes};
use crate::answers::scheduler::{cancel, cluster, settled, waiting_with};
use crate::expect::expect;
use crate::exporter;

#[test]
fn jobs_that_divide_unevenly_get_the_exact_minimum() {
    let cluster = busy(cluster().nodes("n[1-10] CPUs=16"), "n[1-3]");
    for (args, jobs, nodes) in [
        ("-N2 -n17", 6, 7),
        ("-N3 -n25", 3, 6),
        ("-N3 -n24", 3, 5),
        ("-n5", 16, 5),
    ] {
        let array = cluster
            .as_user(MAIL)
            .sbatch(format!("--array=1-{jobs} {args}"));
        let page = page_with_queue(&cluster, &[]);
        takes(
            &cluster,
            &format!("n[1-{}]", nodes + 2),
            &format!("n[1-{}]", nodes + 3),
        );
        expect(&page, format!("slurm_node_class_needed_nodes {nodes}"));
        cancel(&cluster, &[array]);
        cluster.scontrol("update PartitionName=main Nodes=n[1-3]");
    }
}

fn small_and_large() -> Cluster {
    busy(
        (cluster().nodes("s[1-6] CPUs=4")).nodes("l[1-3] CPUs=16"),
        "s1,l1",
    )
}

#[test]
fn prices_decide_between_classes() {
    let cluster = small_and_large();
    page_with_queue(&cluster, &["--array=1-5 -c4"]);
    let plan = |prices: &str| {
        exporter(&cluster)
            .args(["--node-class.cost", prices])
            .once()
    };
    for (prices, small, large) in [
        ("4c-15g=1,16c-15g=9", 5, 0),
        ("4c-15g=9,16c-15g=1", 0, 2),
        ("4c-15g=1, 16c-15g = 3,", 1, 1),
        ("16c-15g=100", 0, 2),
    ] {
        expect(
            &plan(prices),
            format!(
                "slurm_node_class_needed_nodes{{node_class=4c-15g}} {small}
                 slurm_node_class_needed_nodes{{node_class=16c-15g}} {large}"
            ),
        );
    }
    takes(&cluster, "s1,l[1-2]", "s[1-2],l[1-2]");
}

#[test]
fn a_malformed_price_or_an_unknown_name_is_refused_with_its_cause() {
    let cluster = small_and_large();
    for (flag, words) in [
        ("--node-class.cost=4c-15g", "is not CLASS=PRICE"),
        ("--node-class.cost=4c-15g=$5", "a bare number above 0"),
        ("--node-class.cost=4c-15g=1,5", "A price has no commas"),
        (
            "--node-class.cost=4c-16g=1",
            "names \"4c-16g\", so there is no plan. The cluster has these: ",
        ),
        (
            "--plan.ignore-partitions=scavenger",
            "The cluster has these: main",
        ),
        ("--plan.ignore-qos=low", "--plan.ignore-qos names \"low\""),
    ] {
        let run = exporter(&cluster).args(["--once", flag]).run();
        assert!(
            !run.status.success() && run.stderr.contains(words),
            "{run:?}"
        );
        assert!(
            !run.stdout.contains("slurm_node_class_needed_nodes{"),
            "{flag}"
        );
    }
    let daemon = exporter(&cluster)
        .args("--node-class.cost=4c-16g=1")
        .start();
    crate::expect::settles(&daemon, "slurm_up 1\nslurm_node_class_needed_nodes absent");
    assert!(
        daemon.log().contains("so there is no plan"),
        "{}",
        daemon.log()
    );
}

#[test]
fn ignored_demand_is_in_neither_the_plan_nor_the_shortfall() {
    let cluster = accounted(
        (cluster().nodes("n[1-2]"))
            .partition("main Nodes=n1 Default=YES")
            .partition("scavenger Nodes=n1"),
        "add qos low\nadd user mail Account=guests QOS=normal,low",
    );
    cluster.allocate("--exclusive");
    page_with_queue(
        &cluster,
        &[
            "-c8 -p main,scavenger",
            "--array=1-2 -c8 -p scavenger",
            "--array=1-4 -c8 --qos=low",
        ],
    );
    for (flags, nodes) in [
        ("", 7),
        ("--plan.ignore-partitions=scavenger", 5),
        ("--plan.ignore-qos=LOW", 3),
        (
            "--plan.ignore-qos=low --plan.ignore-partitions=scavenger",
            1,
        ),
    ] {
        expect(
            &exporter(&cluster).args(flags).once(),
            format!(
                "slurm_node_class_needed_nodes {nodes}
                 slurm_node_class_shortfall_nodes {nodes}
                 slurm_cluster_blocked_jobs{{cause=capacity}} 7"
            ),
        );
    }
    assert_eq!(waiting_with(&cluster, "n[1-2]"), 6);
}

/// A name, CPUs, GiB and GPUs, as in a large GPU cluster. The GPUs' model is the name.
const KINDS: [(&str, u64, u64, u64); 5] = [
    ("c", 32, 256, 0),
    ("p", 16, 120, 2),
    ("t", 104, 512, 2),
    ("v", 96, 384, 8),
    ("w", 128, 768, 8),
];
const SPARES: u64 = 120;

/// CPUs, GiB and GPUs.
fn task(rng: &mut Rng) -> [u64; 3] {
    let gpus = [0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 4, 8][rng.usize(..14)];
    [
        rng.u64(3..=12) * gpus.max(1),
        rng.u64(5..=46) * gpus.max(1),
        gpus,
    ]
}

/// The default price of the cheapest single kind, with each task on the first node that has room.
fn price_of_first_fit(tasks: &[[u64; 3]], price: impl Fn([u64; 3]) -> f64) -> f64 {
    let on_kind = |(_, cpus, gib, gpus)| {
        let mut nodes: Vec<[u64; 3]> = Vec::new();
        for task in tasks {
            let rest = |free: &[u64; 3]| {
                Some([
                    free[0].checked_sub(task[0])?,
                    free[1].checked_sub(task[1])?,
                    free[2].checked_sub(task[2])?,
                ])
            };
            match nodes
                .iter()
                .enumerate()
                .find_map(|(at, free)| Some((at, rest(free)?)))
            {
                Some((at, free)) => nodes[at] = free,
                None => nodes.push(rest(&[cpus, gib, gpus])?),
            }
        }
        Some(nodes.len() as f64 * price([cpus, gib, gpus]))
    };
    KINDS
        .into_iter()
        .filter_map(on_kind)
        .fold(f64::INFINITY, f64::min)
}

fn planned(page: &Page, kind: &str) -> u64 {
    page.sum(
        "slurm_node_class_needed_nodes",
        &[("like", &format!("{kind}1"))],
    ) as u64
}

#[test]
fn a_mixed_gpu_queue_starts_on_a_cheap_and_steady_plan() {
    let mut builder = cluster();
    for (name, cpus, gib, gpus) in KINDS {
        let gres = if gpus > 0 {
            format!("Gres=gpu:{name}:{gpus}")
        } else {
            String::new()
        };
        builder = builder.nodes(&format!(
            "{name}[1-{SPARES}] CPUs={cpus} RealMemory={} {gres}",
            gib * 1024
        ));
    }
    let cluster = busy(builder, "c1,p1,t1,v1,w1");
    let mut rng = Rng::with_seed(2023);
    let tasks = Vec::from_iter((0..120).map(|_| task(&mut rng)));
    let submit = |[cpus, gib, gpus]: &[u64; 3]| {
        cluster
            .as_user(MAIL)
            .sbatch(format!("-c{cpus} --mem={gib}G --gres=gpu:{gpus}"))
    };
    let ids = Vec::from_iter(tasks.iter().map(submit));
    let page = page_with_queue(&cluster, &[]);
    let plan = KINDS.map(|(name, ..)| planned(&page, name));
    assert_eq!(
        KINDS.map(|(name, ..)| planned(&exporter(&cluster).once(), name)),
        plan
    );

    let all = KINDS.iter().fold([0; 3], |all, kind| {
        [all[0] + kind.1, all[1] + kind.2, all[2] + kind.3]
    });
    let price = |size: [u64; 3]| {
        (0..3)
            .map(|at| size[at] as f64 / all[at] as f64)
            .sum::<f64>()
    };
    let prices = KINDS.map(|(_, cpus, gib, gpus)| price([cpus, gib, gpus]));
    let total: f64 = plan
        .iter()
        .zip(prices)
        .map(|(&nodes, price)| nodes as f64 * price)
        .sum();
    assert!(total <= 1.1 * price_of_first_fit(&tasks, price), "{plan:?}");

    for id in [ids[0], ids[60], ids[119]] {
        cluster.scontrol(format!("hold {id}"));
        let page = exporter(&cluster).once();
        let other = KINDS.map(|(name, ..)| planned(&page, name));
        let moved = (0..KINDS.len()).map(|at| other[at].abs_diff(plan[at]) as f64 * prices[at]);
        assert!(
            moved.sum::<f64>() <= 0.1 * total,
            "one job turns {plan:?} into {other:?}"
        );
        cluster.scontrol(format!("release {id}"));
    }
    settled(&cluster, "PENDING");
    let page = exporter(&cluster).once();
    let nodes = KINDS.map(|(name, ..)| format!("{name}[1-{}]", 1 + planned(&page, name)));
    assert!(
        waiting_with(&cluster, &nodes.join(",")) <= tasks.len() / 50,
        "{nodes:?}"
    );
}
