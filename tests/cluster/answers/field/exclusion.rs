//! Jobs that keep others off more than they use.

use slurm_lab::MAIL;

use super::{explained, waiting};
use crate::answers::scheduler::{ORDINARY_USER, cluster, user};
use crate::pages::dry_run::Seen::{Pending, Started};
use crate::pages::dry_run::verdicts::check;
use crate::watching;

#[test]
fn the_users_of_one_account_share_the_nodes_of_its_label() {
    let cluster = (cluster().nodes("n1"))
        .conf("MCSPlugin=mcs/account\nMCSParameters=enforced,select")
        .start();
    user(&cluster, ORDINARY_USER).allocate("-A lab -c2");
    cluster.as_user(MAIL).allocate("-A lab -c2");
    #[rustfmt::skip]
    check(&cluster, &watching(&cluster), &[
        ("-A lab -c4", "starts", "on n1", Started),
        ("-A other", "waits", "one user or group", Pending),
    ]);
    let job = waiting(&cluster, "-A other");
    explained(&cluster, job, "capacity", &["one user or group"]);
    let job = waiting(&cluster, "-A lab -c5");
    let answer = explained(&cluster, job, "capacity", &["Ask for 4 CPUs"]);
    assert!(!super::text(&answer).contains("one user"), "{answer}");
}

#[test]
fn without_a_plugin_for_labels_a_job_keeps_no_node_for_one() {
    let cluster = cluster().nodes("n1").start();
    user(&cluster, ORDINARY_USER).allocate("-c2");
    let case = ("--exclusive=mcs", "starts", "on n1", Started);
    check(&cluster, &watching(&cluster), &[case]);
}

#[cfg(slurm_since = "24.11")]
#[test]
fn a_job_that_keeps_its_block_needs_one_without_jobs() {
    let blocks = "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockSizes=2,4\n";
    let cluster = (cluster().nodes("n[1-4]"))
        .conf("TopologyPlugin=topology/block")
        .file("topology.conf", blocks)
        .partition("main Nodes=ALL Default=YES")
        .partition("racks Nodes=ALL ExclusiveTopo=YES")
        .start();
    let rows = |rows: &str| crate::answers::startable::rows_hold(&cluster, rows);
    rows("racks cpu 1 2\nmain cpu 8 4");
    cluster.allocate("-w n1");
    rows("racks cpu 1 1");
    let exporter = watching(&cluster);
    #[rustfmt::skip]
    check(&cluster, &exporter, &[
        ("-N2 --exclusive=topo", "starts", "n[3-4]", Started),
        ("-N3 --exclusive=topo", "waits", "that another job uses", Pending),
    ]);
    cluster.as_user(MAIL).allocate("--exclusive=topo");
    rows("main cpu 8 1\nracks cpu 1 0");
    let job = waiting(&cluster, "--exclusive=topo");
    explained(&cluster, job, "capacity", &["whole switches or blocks"]);
}
