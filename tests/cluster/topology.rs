//! The topology is read as it was configured, and only when it may have changed.

use slurm_lab::{Cluster, Exporter, eventually};

use crate::expect::settles;
use crate::exporter;

const REQUEST: &str = "REQUEST_TOPO_INFO";

fn reading(cluster: &Cluster) -> Exporter {
    let exporter = exporter(cluster)
        .args("--log.level=debug")
        .env("SLURM_TOPO_LEN", "20")
        .start();
    settles(&exporter, "slurm_up 1");
    exporter
}

/// Waits until the log's latest account of the topologies has these words, in this order.
#[track_caller]
fn has_read(exporter: &Exporter, expected: &str) {
    eventually("the topology", || {
        let log = exporter.log();
        let (_, latest) = log
            .rsplit_once("the topologies are Ok")
            .ok_or(log.clone())?;
        let words = latest
            .lines()
            .next()
            .unwrap_or_default()
            .split([' ', ',', '(', ')', '{', '}', '"']);
        let is_value = |word: &&str| !word.ends_with(':') && word.contains(char::is_alphanumeric);
        let values = words.filter(is_value).filter(|word| {
            ![
                "[Topology",
                "[Switch",
                "Switch",
                "[Block",
                "Block",
                "Topology",
            ]
            .contains(word)
        });
        let found = Vec::from_iter(values).join(" ");
        (found == expected).then_some(()).ok_or(found)
    });
}

#[test]
fn a_site_without_a_topology_is_not_asked_for_one() {
    let cluster = Cluster::start();
    has_read(&reading(&cluster), "default Flat");
    assert_eq!(cluster.rpc_counts().of(REQUEST), 0);
}

#[test]
fn a_tree_is_read_again_only_after_a_reconfiguration() {
    let leaves = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n";
    let cluster = (Cluster::builder().nodes("n[1-4]"))
        .conf("TopologyPlugin=topology/tree")
        .file("topology.conf", leaves)
        .start();
    let exporter = reading(&cluster);
    has_read(&exporter, "default Tree a 0 n[1-2] b 0 n[3-4]");
    // Within the second of a change, Slurm cannot say that there has been no other.
    eventually("ten refreshes without a request", || {
        let before = cluster.rpc_counts().of(REQUEST);
        (0..10).for_each(|_| _ = exporter.fresh());
        cluster.rpc_counts().of(REQUEST) == before
    });

    let joined = format!("{leaves}SwitchName=top Switches=a,b\n");
    cluster.reconfigure(|config| _ = config.file("topology.conf", &joined));
    has_read(&exporter, "default Tree a 0 n[1-2] b 0 n[3-4] top 1 n[1-4]");
}

#[cfg(slurm_since = "24.11")]
#[test]
fn blocks_come_in_order_with_their_sizes() {
    let blocks = "BlockName=z Nodes=n[1-2]\nBlockName=y Nodes=n[3-4]\nBlockName=x Nodes=n[5-6]\n\
                  BlockName=w Nodes=n[7-8]\nBlockSizes=2,8\n";
    let cluster = (Cluster::builder().nodes("n[1-8]"))
        .conf("TopologyPlugin=topology/block")
        .file("topology.conf", blocks)
        .start();
    has_read(
        &reading(&cluster),
        "default Blocks z n[1-2] y n[3-4] x n[5-6] w n[7-8] [2 8]",
    );
}

#[cfg(slurm_since = "25.05")]
#[test]
fn every_topology_of_a_yaml_file_is_read_with_the_default_first() {
    let yaml = "
- topology: racks
  block:
    block_sizes: [2]
    blocks:
      - { block: r1, nodes: 'n[1-2]' }
      - { block: r2, nodes: 'n[3-4]' }
- topology: loose
  flat: true
- topology: fabric
  cluster_default: true
  tree:
    switches:
      - { switch: s, nodes: 'n[1-4]' }
";
    let cluster = (Cluster::builder().nodes("n[1-4]"))
        .partition("main Nodes=ALL Default=YES Topology=racks")
        .file("topology.yaml", yaml)
        .start();
    has_read(
        &reading(&cluster),
        "fabric Tree s 0 n[1-4] racks Blocks r1 n[1-2] r2 n[3-4] [2] loose Flat",
    );
}

#[test]
fn the_settings_that_bear_on_placement_follow_a_reconfiguration() {
    let cluster = Cluster::start();
    let exporter = reading(&cluster);
    let has = |settings: &str| {
        eventually("the settings", || {
            let log = exporter.log();
            let latest = log
                .lines()
                .rfind(|line| line.contains("the configuration is"));
            let latest = latest.unwrap_or_default().to_owned();
            latest.contains(settings).then_some(()).ok_or(latest)
        })
    };
    has(
        "is_topology_optional: false, max_switch_wait: 300, complete_wait: 0, \
         reduces_completing_fragmentation: false, backfills: true, job_submit_plugins: [], \
         enforces_gres_binding: false, validates_preferences: true",
    );

    let can_bind = cfg!(slurm_since = "23.11");
    cluster.reconfigure(|config| {
        config.set(
            "TopologyParam=topooptional\nCompleteWait=7\nJobSubmitPlugins=all_partitions,require_timelimit
             SchedulerParameters=Reduce_Completing_Frag,max_switch_wait=45,ignore_prefer_validation",
        );
        if can_bind {
            config.set("SelectTypeParameters=CR_Core_Memory,ENFORCE_BINDING_GRES");
        }
    });
    has(&format!(
        "is_topology_optional: true, max_switch_wait: 45, complete_wait: 7, \
         reduces_completing_fragmentation: true, backfills: true, \
         job_submit_plugins: [\"all_partitions\", \"require_timelimit\"], enforces_gres_binding: {can_bind}, \
         validates_preferences: false"
    ));
}
